/* Bytes parked in an unlinked temporary file, so that memory does not grow with a batch. */
#ifndef PPU_PIPELINE_SPOOL_H
#define PPU_PIPELINE_SPOOL_H

#include "pipeline/report.h"

/* Zeroed is empty. The first megabytes stay in memory, so a small run needs no disk. */
struct ppu_spool {
    struct ppu_buffer start;
    uint64_t file_size;
    int fd;
    bool has_file;
};

ppu_status ppu_spool_add(struct ppu_spool *spool, struct ppu_bytes bytes, struct ppu_spot *spot,
                         struct ppu_error *err) PPU_MUST_CHECK;
/* Replaces the content of `out`. Thread-safe while nothing is being added. */
ppu_status ppu_spool_read(const struct ppu_spool *spool, struct ppu_spot spot,
                          struct ppu_buffer *out, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_spool_free(struct ppu_spool *spool);

#endif

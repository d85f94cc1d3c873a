/* A spool is an unlinked temporary file for bytes that are needed later, so that memory does not
 * grow with a batch. */
#ifndef PPU_BASE_SPOOL_H
#define PPU_BASE_SPOOL_H

#include "base/buffer.h"

struct ppu_extent {
    uint64_t offset;
    size_t size;
};

/* Zeroed is empty. The first megabytes stay in memory, so a small run needs no disk. */
struct ppu_spool {
    struct ppu_buffer start;
    uint64_t file_size;
    int fd;
    bool has_file;
};

ppu_status ppu_spool_add(struct ppu_spool *spool, struct ppu_bytes bytes, struct ppu_extent *extent,
                         struct ppu_error *err) PPU_MUST_CHECK;
/* Appends to `out`. Thread-safe while nothing is being added. */
ppu_status ppu_spool_read(const struct ppu_spool *spool, struct ppu_extent extent,
                          struct ppu_buffer *out, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_spool_free(struct ppu_spool *spool);

#endif

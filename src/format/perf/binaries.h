/* The binaries that a perf.data file names: their build ids, and where they were loaded. */
#ifndef PPU_FORMAT_PERF_BINARIES_H
#define PPU_FORMAT_PERF_BINARIES_H

#include "format/reader.h"

/* `file` and `build_id` are string ids of the reader's profile. */
struct ppu_perf_binary {
    uint32_t file;
    uint32_t build_id;
};

/* One executable range of a file in one process. */
struct ppu_perf_load {
    uint32_t file;
    uint64_t start, size, offset;
    uint32_t mapping; /* 0 until a frame lies in it. */
};

PPU_NAMED_ARRAY(ppu_perf_loads, struct ppu_perf_load);

/* Zeroed is empty. */
struct ppu_perf_binaries {
    PPU_ARRAY(struct ppu_perf_binary) listed;
    struct ppu_map build_ids; /* By file; 0 where one path had several. */
    struct ppu_perf_loads by_start;
    struct ppu_perf_loads by_offset; /* One for each range of a file, wherever it was loaded. */
};

void ppu_perf_binaries_free(struct ppu_perf_binaries *binaries);
/* Reads the output of `perf buildid-list`. */
ppu_status ppu_perf_binaries_read_ids(struct ppu_perf_binaries *binaries, struct ppu_reader *reader,
                                      struct ppu_bytes list) PPU_MUST_CHECK;
/* Reads the PERF_RECORD_MMAP lines in the output of `perf script`. */
ppu_status ppu_perf_binaries_read_loads(struct ppu_perf_binaries *binaries,
                                        struct ppu_reader *reader, struct ppu_bytes script)
    PPU_MUST_CHECK;
/* The range of `file` that holds `*address`, or NULL. `*address` is an offset in the file or else
 * an address in some process, and becomes the address that it has in the range returned. */
struct ppu_perf_load *ppu_perf_binaries_find(const struct ppu_perf_binaries *binaries,
                                             uint32_t file, bool is_offset, uint64_t *address);
/* The range's mapping in the profile, which is added on first use. */
uint32_t ppu_perf_binaries_mapping(const struct ppu_perf_binaries *binaries,
                                   struct ppu_perf_load *load, struct ppu_profile *profile);

#endif

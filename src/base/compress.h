/* Writes gzip and zstd. A large input is deflated in pieces, on all cores, into one member. */
#ifndef PPU_BASE_COMPRESS_H
#define PPU_BASE_COMPRESS_H

#include "base/buffer.h"

struct ppu_gzip_input {
    void *context;
    /* Fills `piece` up to about `size` bytes. Returns whether more follows. */
    bool (*read)(void *context, size_t size, struct ppu_buffer *piece);
};

/* Appends one gzip member, on up to `jobs` threads. Its bytes depend on the pieces alone. */
ppu_status ppu_gzip(struct ppu_gzip_input input, size_t jobs, struct ppu_buffer *out,
                    struct ppu_error *err) PPU_MUST_CHECK;
/* Appends a copy of what ppu_gzip wrote whose content starts with `prefix`, without compressing
 * again. It is still one member, and PPU_GZIP_PREFIX_COST + prefix.size bytes longer. */
void ppu_gzip_prepend(struct ppu_bytes gzipped, struct ppu_bytes prefix, struct ppu_buffer *out);
enum { PPU_GZIP_PREFIX_COST = 5 };

ppu_status ppu_zstd(struct ppu_bytes input, struct ppu_buffer *out, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif

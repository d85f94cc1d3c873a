/* A profile as the bytes of a file, in each format that can be written. */
#ifndef PPU_SINK_OUTPUT_H
#define PPU_SINK_OUTPUT_H

#include "render/render.h"

struct ppu_output_format {
    const char *name; /* Also the extension, after its dot. */
    ppu_status (*write)(const struct ppu_view *view, struct ppu_buffer *out, struct ppu_error *err);
    bool is_picture;
    bool is_text;
    bool then_zstd;
    ppu_status (*check)(struct ppu_error *err); /* Fails if a tool is missing; may be NULL. */
};

/* By `name` unless that is NULL, else by the extension of `path`. An extension that says nothing,
 * such as .pprof, gives pb.gz. PPU_USAGE for an unknown name. */
ppu_status ppu_output_choose(const char *name, const char *path,
                             const struct ppu_output_format **format, struct ppu_error *err)
    PPU_MUST_CHECK;
/* `out` must be empty. */
ppu_status ppu_output_write(const struct ppu_output_format *format, const struct ppu_view *view,
                            struct ppu_buffer *out, struct ppu_error *err) PPU_MUST_CHECK;

#endif

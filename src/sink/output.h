/* Writes a profile as the bytes of a file, in any of the output formats. */
#ifndef PPU_SINK_OUTPUT_H
#define PPU_SINK_OUTPUT_H

#include "render/render.h"

struct ppu_output_format {
    const char *name; /* It is also the extension, after its dot. */
    ppu_status (*write)(const struct ppu_view *view, struct ppu_buffer *out, struct ppu_error *err);
    bool is_picture;
    bool is_text;
    bool then_zstd;
    ppu_status (*check)(struct ppu_error *err); /* It fails without a tool. It may be NULL. */
};

/* Chooses by `name` unless that is NULL, and else by the extension of `path`. An extension that
 * says nothing, such as .pprof, gives pb.gz. An unknown name gives PPU_USAGE. */
ppu_status ppu_output_choose(const char *name, const char *path,
                             const struct ppu_output_format **format, struct ppu_error *err)
    PPU_MUST_CHECK;
/* `out` must be empty. */
ppu_status ppu_output_write(const struct ppu_output_format *format, const struct ppu_view *view,
                            struct ppu_buffer *out, struct ppu_error *err) PPU_MUST_CHECK;

#endif

/* Lists the output formats. An extension that suggests a format that we cannot write is refused, so
 * that no .png holds a pprof. */
#include "sink/output.h"

#include "base/compress.h"
#include "format/format.h"
#include "profile/codec.h"
#include "profile/pack.h"

#include <strings.h>

static ppu_status write_packed(const struct ppu_view *view, struct ppu_buffer *out,
                               struct ppu_error *err)
{
    return ppu_profile_pack(view->profile, view->jobs, out, err);
}

static ppu_status write_raw(const struct ppu_view *view, struct ppu_buffer *out,
                            struct ppu_error *err)
{
    return ppu_pprof_encode(view->profile, out, err);
}

static ppu_status write_folded(const struct ppu_view *view, struct ppu_buffer *out,
                               struct ppu_error *err)
{
    return ppu_folded_write(view->profile, view->column, out, err);
}

/* The first is the default, and a longer extension comes before its own tail. */
static const struct ppu_output_format formats[] = {
    {"pb.gz", write_packed, .is_text = false},
    {"pb", write_raw, .is_text = false},
    {"folded", write_folded, .is_text = true},
    {"collapsed", write_folded, .is_text = true},
    {"pb.zst", write_raw, .then_zstd = true},
    {"folded.zst", write_folded, .then_zstd = true},
    {"collapsed.zst", write_folded, .then_zstd = true},
    {"zst", write_raw, .then_zstd = true},
    {"html", ppu_render_page, .is_picture = true, .is_text = true},
    {"svg", ppu_render_svg, .is_picture = true, .is_text = true},
    {"dot", ppu_render_dot, .is_picture = true, .is_text = true},
    {"pdf", ppu_render_pdf, .is_picture = true, .check = ppu_render_check_pdf},
};

static bool has_extension(const char *path, const char *extension)
{
    size_t size = strlen(path);
    size_t tail = strlen(extension);
    return size > tail && path[size - tail - 1] == '.' &&
           strcasecmp(path + size - tail, extension) == 0;
}

ppu_status ppu_output_choose(const char *name, const char *path,
                             const struct ppu_output_format **format, struct ppu_error *err)
{
    static const char hint[] =
        "-format takes pb.gz, pb, folded, collapsed, pb.zst, folded.zst, html, svg, dot or pdf";
    static const char *const misleading[] = {"png", "jpg",       "json",        "txt",
                                             "htm", "folded.gz", "collapsed.gz"};
    for (size_t i = 0; i < PPU_COUNT(formats); i++) {
        if (name ? strcasecmp(name + (*name == '.'), formats[i].name) == 0
                 : has_extension(path, formats[i].name)) {
            *format = &formats[i];
            return PPU_OK;
        }
    }
    if (name) {
        return ppu_fail(err, PPU_USAGE, hint, "there is no output format \"%s\"", name);
    }
    for (size_t i = 0; i < PPU_COUNT(misleading); i++) {
        if (has_extension(path, misleading[i])) {
            return ppu_fail(err, PPU_USAGE, hint, "%s: no output format has this extension", path);
        }
    }
    *format = &formats[0];
    return PPU_OK;
}

ppu_status ppu_output_write(const struct ppu_output_format *format, const struct ppu_view *view,
                            struct ppu_buffer *out, struct ppu_error *err)
{
    if (!format->then_zstd) {
        return format->write(view, out, err);
    }
    PPU_AUTO_BUFFER plain = {0};
    PPU_TRY(format->write(view, &plain, err));
    return ppu_zstd(ppu_buffer_bytes(&plain), out, err);
}

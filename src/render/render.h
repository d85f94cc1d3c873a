/* Pictures and tables of a profile. Each function appends to `out`. */
#ifndef PPU_RENDER_RENDER_H
#define PPU_RENDER_RENDER_H

#include "base/buffer.h"
#include "base/cancel.h"
#include "profile/profile.h"

/* What is shown, and the words for the header. Any string may be NULL. Samples labelled
 * pprof::base make it a comparison. */
struct ppu_view {
    const struct ppu_profile *profile;
    size_t column;
    const char *service;
    const char *version;
    const char *type;
    const char *sources; /* Such as "cpu.out and 4 more". */
    const struct ppu_cancel *cancel;
    size_t jobs;
    const char *index_path; /* The list that the page links back to, relative to the page. */
    const char *verdict; /* For the page of `compare`: the JSON that assets/verdict.js describes. */
};

ppu_status ppu_render_page(const struct ppu_view *view, struct ppu_buffer *out,
                           struct ppu_error *err) PPU_MUST_CHECK;
/* Appends the page's data, as JSON that is safe inside a script element. Check `out` afterwards. */
ppu_status ppu_page_data_write(const struct ppu_view *view, struct ppu_buffer *out,
                               struct ppu_error *err) PPU_MUST_CHECK;
/* Gives "time", "size" or "count", which tells the page's scripts how to write an amount. */
const char *ppu_page_dimension(const char *unit);
ppu_status ppu_render_svg(const struct ppu_view *view, struct ppu_buffer *out,
                          struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_render_dot(const struct ppu_view *view, struct ppu_buffer *out,
                          struct ppu_error *err) PPU_MUST_CHECK;
/* Fails without Graphviz, which ppu_render_pdf runs. */
ppu_status ppu_render_check_pdf(struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_render_pdf(const struct ppu_view *view, struct ppu_buffer *out,
                          struct ppu_error *err) PPU_MUST_CHECK;
/* A section for a CI job page: a heading, the link (may be NULL) and the top functions. */
ppu_status ppu_render_markdown(const struct ppu_view *view, const char *link,
                               struct ppu_buffer *out, struct ppu_error *err) PPU_MUST_CHECK;

/* One row of the page that lists a folder of profiles. Paths are relative to that page. */
struct ppu_listed_profile {
    const char *service;
    const char *version;
    const char *type;
    const char *project;
    const char *labels; /* Such as "zone=us-east1-b, instance=a". */
    const char *sources;
    int64_t time_nanos;
    size_t size;
    const char *profile_path;
    const char *page_path; /* NULL when it has no page. */
};

/* Check `out` afterwards. */
void ppu_render_index_row(const struct ppu_listed_profile *row, struct ppu_buffer *out);
/* `rows` is what `count` calls of ppu_render_index_row wrote. */
ppu_status ppu_render_index(struct ppu_bytes rows, size_t count, size_t left_out,
                            struct ppu_buffer *out, struct ppu_error *err) PPU_MUST_CHECK;
/* Whether a file that starts with `head` was written by ppu_render_index. */
bool ppu_render_is_index(struct ppu_bytes head);
/* The same for any page of ours: an index or a flame graph. */
bool ppu_render_is_page(struct ppu_bytes head);

#endif

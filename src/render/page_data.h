/* The profile as the page's scripts read it; assets/model.js describes the fields. */
#ifndef PPU_RENDER_PAGE_DATA_H
#define PPU_RENDER_PAGE_DATA_H

#include "render/render.h"

/* "time", "size" or "count", which tells the scripts how to write an amount. */
const char *ppu_page_dimension(const char *unit);
/* Appends a JSON object that is safe inside a script element. Check `out` afterwards. */
ppu_status ppu_page_data_write(const struct ppu_view *view, struct ppu_buffer *out,
                               struct ppu_error *err) PPU_MUST_CHECK;

#endif

/* The wording and escaping that the pictures share. */
#ifndef PPU_RENDER_WORDS_H
#define PPU_RENDER_WORDS_H

#include "base/clock.h"
#include "render/render.h"

enum ppu_markup { PPU_MARKUP_XML, PPU_MARKUP_MARKDOWN, PPU_MARKUP_DOT };

/* Appends `text` so that it stays text, on one line. XML serves HTML and attributes too. */
void ppu_escape_markup(struct ppu_buffer *out, struct ppu_bytes text, enum ppu_markup markup);
/* The same for at most `most` characters: template arguments go first, then the end. */
void ppu_escape_shortened(struct ppu_buffer *out, struct ppu_bytes text, size_t most,
                          enum ppu_markup markup);

/* An amount, with a plus sign if it is a growth. */
struct ppu_short_text ppu_weight_text(int64_t weight, const char *unit, bool is_change);
struct ppu_short_text ppu_share_text(double part, double total);

/* "checkout · CPU" */
void ppu_view_write_title(const struct ppu_view *view, struct ppu_buffer *out,
                          enum ppu_markup markup);
/* "version 1.2 · 2025-01-31T12:00:00Z · over 30s · from cpu.out", as far as it is known. */
void ppu_view_write_facts(const struct ppu_view *view, struct ppu_buffer *out,
                          enum ppu_markup markup);

#endif

/* Names what people give in place of a profile. */
#ifndef PPU_FORMAT_FOREIGN_H
#define PPU_FORMAT_FOREIGN_H

#include "format/format.h"

/* Fails for an input whose first bytes show it to be something else. */
ppu_status ppu_foreign_check(struct ppu_bytes input, enum ppu_content *content,
                             struct ppu_error *err) PPU_MUST_CHECK;
/* Fails with the best name for an input that no reader takes. */
ppu_status ppu_foreign_describe(struct ppu_bytes input, bool is_text, enum ppu_content *content,
                                struct ppu_error *err) PPU_MUST_CHECK;
/* Whether binary data was decoded as text and written out again. `input` has been through
 * ppu_text_decode, which changed it if `was_decoded`. */
bool ppu_foreign_is_redirected(struct ppu_bytes input, bool was_decoded);

#endif

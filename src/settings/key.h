/* Fingerprints of the settings, by which journals tell whether two runs mean the same. They follow
 * from the table, so a new setting counts unless its row says otherwise. */
#ifndef PPU_SETTINGS_KEY_H
#define PPU_SETTINGS_KEY_H

#include "settings/table.h"

/* Of all that can change what a source gives. */
uint64_t ppu_settings_content_key(struct ppu_settings *settings, unsigned user);
/* Of where the uploads go, and with `of_command` also of which sources and how. */
uint64_t ppu_settings_journal_key(struct ppu_settings *settings, unsigned user, bool of_command);

#endif

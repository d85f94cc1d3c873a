/* Finds where the journals lie that the user does not name. */
#ifndef PPU_JOURNAL_STATE_H
#define PPU_JOURNAL_STATE_H

#include "journal/journal.h"

/* Gives the path of our journal of this kind and key, under XDG_STATE_HOME; the caller frees it.
 * Unless `read_only`, makes the folder, and removes the journals that nothing has been added to for
 * as long as the service keeps a profile. */
ppu_status ppu_journal_state_path(enum ppu_journal_kind kind, uint64_t key, bool read_only,
                                  char **path, struct ppu_error *err) PPU_MUST_CHECK;

#endif

/* Reads the lines of journal versions 1 and 2, which journal.c hands over. */
#ifndef PPU_JOURNAL_EARLIER_H
#define PPU_JOURNAL_EARLIER_H

#include "journal/records.h"

bool ppu_is_earlier_line(struct ppu_bytes line);
ppu_status ppu_earlier_take(struct ppu_journal *journal, struct ppu_bytes line,
                            struct ppu_error *err) PPU_MUST_CHECK;
void ppu_earlier_free(struct ppu_earlier_records *earlier);

#endif

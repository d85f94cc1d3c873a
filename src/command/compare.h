/* Reads both sides, judges them, and writes the page and the summary. */
#ifndef PPU_COMMAND_COMPARE_H
#define PPU_COMMAND_COMPARE_H

#include "command/options.h"
#include "command/report.h"
#include "compare/compare.h"

/* `comparison` needs only its options. The picture goes to `picture_path`, unless that is NULL. */
ppu_status ppu_compare(const struct ppu_stage_options *options, const char *picture_path,
                       size_t most_listed, struct ppu_comparison *comparison,
                       struct ppu_report *report, struct ppu_error *err) PPU_MUST_CHECK;

#endif

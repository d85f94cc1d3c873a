/* The `merge` command writes its sources into one file or picture. */
#ifndef PPU_COMMAND_MERGE_H
#define PPU_COMMAND_MERGE_H

#include "command/report.h"
#include "sink/output.h"

/* Merges the sources, which must be of one type, into the bytes of a file. */
ppu_status ppu_merge_sources(const struct ppu_stage_options *options,
                             const struct ppu_output_format *format, struct ppu_report *report,
                             struct ppu_buffer *out, struct ppu_error *err) PPU_MUST_CHECK;

#endif

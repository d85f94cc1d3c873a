#ifndef PPU_PIPELINE_CONVERT_H
#define PPU_PIPELINE_CONVERT_H

#include "pipeline/options.h"
#include "pipeline/report.h"
#include "sink/output.h"

/* Merges the sources, which must be of one type, into the bytes of a file. */
ppu_status ppu_convert(const struct ppu_options *options, const struct ppu_output_format *format,
                       const struct ppu_observer *observer, struct ppu_report *report,
                       struct ppu_buffer *out, struct ppu_error *err) PPU_MUST_CHECK;

#endif

#ifndef PPU_FORMAT_JSON_HERMES_H
#define PPU_FORMAT_JSON_HERMES_H

#include "format/json/v8.h"

/* Adds the trace's "samples", and widens the two times to hold them. `thread_names` leads from
 * ppu_trace_key to a string of the profile. */
ppu_status ppu_hermes_read(struct ppu_reader *reader, const struct ppu_json *root,
                           const struct ppu_map *thread_names, struct ppu_v8_changes *changes,
                           double *first_micros, double *last_micros) PPU_MUST_CHECK;

#endif

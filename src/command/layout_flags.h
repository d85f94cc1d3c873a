/* The rules of -layout, -keep_deployment and -shard. */
#ifndef PPU_COMMAND_LAYOUT_FLAGS_H
#define PPU_COMMAND_LAYOUT_FLAGS_H

#include "command/options.h"

/* PPU_USAGE for what cannot be uploaded rightly. `*gives_versions` tells that every profile brings
 * its own version. */
ppu_status ppu_layout_flags_check(const struct ppu_stage_options *options,
                                  const struct ppu_notes *notes, bool *gives_versions,
                                  struct ppu_error *err) PPU_MUST_CHECK;

#endif

/* -shard: which share of an archive this run takes, as given or as the engine that started it says.
 */
#ifndef PPU_SETTINGS_SHARD_H
#define PPU_SETTINGS_SHARD_H

#include "source/source.h"

/* Takes I/N, auto or auto/N. `*job` gets a name that all tasks of the job share, or NULL. */
ppu_status ppu_shard_parse(const char *text, struct ppu_shard *shard, const char **job,
                           struct ppu_error *err) PPU_MUST_CHECK;

#endif

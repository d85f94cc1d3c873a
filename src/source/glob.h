/* Defines what a glob means, for both -include and -layout. */
#ifndef PPU_SOURCE_GLOB_H
#define PPU_SOURCE_GLOB_H

#include "base/buffer.h"

/* Appends the regular expression for the wildcard, class or byte at `at`, and returns how many
 * bytes of the glob that took. `member_mark` is the byte between an archive and its member in the
 * paths to match. */
size_t ppu_glob_add_part(const char *at, char member_mark, struct ppu_buffer *regex);

/* A glob matches a whole path, or a tail of it after a '/' or ':'. It is not thread-safe. */
struct ppu_glob;

/* Fails with PPU_USAGE for a pattern that is no glob. Free it on failure too. */
ppu_status ppu_glob_new(const char *pattern, struct ppu_glob **glob, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_glob_free(struct ppu_glob *glob);
bool ppu_glob_matches(struct ppu_glob *glob, const char *path);

#endif

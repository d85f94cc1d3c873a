/* A folder of profiles, as the emulator and `download` keep it (docs/stored-formats.md). Several
 * processes may share one. */
#ifndef PPU_STORE_STORE_H
#define PPU_STORE_STORE_H

#include "base/file.h"
#include "cloud/messages.h"

#define PPU_STORE_MARKER "pprof-upload-store.txt"
#define PPU_STORE_PROFILES "profiles"
#define PPU_STORE_INDEX "index.html"

/* Creates the folder, or checks the version of the one that is there. */
ppu_status ppu_store_open(const char *folder, struct ppu_error *err) PPU_MUST_CHECK;

/* Appends the name that the profile's files share. It follows from the deployment, the type and
 * the time to the microsecond, and with `by_content` from the bytes too. */
ppu_status ppu_store_stem(const struct ppu_api_profile *profile, bool by_content,
                          struct ppu_buffer *stem, struct ppu_error *err) PPU_MUST_CHECK;
/* Appends what comes before the stem's last dash. */
void ppu_store_start_stem(int64_t time_nanos, const char *service, enum ppu_type type,
                          struct ppu_buffer *stem);
/* `*added` is false if a profile with this stem was there. Of several writers exactly one adds
 * it. */
ppu_status ppu_store_add(const char *folder, const char *stem,
                         const struct ppu_api_profile *profile, enum ppu_sync sync, bool *added,
                         struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_store_add_page(const char *folder, const char *stem, struct ppu_bytes page,
                              struct ppu_error *err) PPU_MUST_CHECK;

/* The stems of all whole profiles, oldest first. */
ppu_status ppu_store_list(const char *folder, struct ppu_names *stems, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Without `with_bytes`, the profile has the size of its bytes but no data. */
ppu_status ppu_store_read(const char *folder, const char *stem, bool with_bytes,
                          struct ppu_profile_visitor visitor, struct ppu_error *err) PPU_MUST_CHECK;
/* The same by the path of a .json file, without the bytes. */
ppu_status ppu_store_read_record(const char *path, struct ppu_profile_visitor visitor,
                                 struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_store_parse_record(struct ppu_bytes text, struct ppu_profile_visitor visitor,
                                  struct ppu_error *err) PPU_MUST_CHECK;
/* The name of the page that lists the store: PPU_STORE_INDEX, unless that is someone else's file.
 */
const char *ppu_store_index_name(const char *folder);
ppu_status ppu_store_write_index(const char *folder, struct ppu_error *err) PPU_MUST_CHECK;

#endif

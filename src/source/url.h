/* Profiles that are fetched over HTTP. */
#ifndef PPU_SOURCE_URL_H
#define PPU_SOURCE_URL_H

#include "base/buffer.h"
#include "base/note.h"
#include "net/source_access.h"
#include "profile/profile.h"

/* Whether a source names a URL. A file of that name wins. */
bool ppu_url_is_source(const char *source);

struct ppu_fetch {
    const char *source; /* The one field to fill in; borrowed. */
    char *url;          /* As requested, for ppu_mapping.source_url. */
    char *shown;        /* Without a password, for messages. */
    enum ppu_variant variant;
    int64_t time_nanos; /* When the reply came. */
    struct ppu_buffer body;
    char *kept_path;      /* The copy on disk, if one was made. */
    struct ppu_error err; /* Its status is PPU_OK if the fetch worked. Does not name the URL. */
};

struct ppu_fetch_options {
    const struct ppu_source_access *access;
    int64_t seconds; /* -seconds; 0 leaves the URL alone. */
    size_t max_size;
    bool keep_copy; /* Moves each body to a file in PPROF_TMPDIR, and says where. */
};

/* Fetches up to 64 at once. A fetch that fails does not fail the call or the others. */
ppu_status ppu_url_fetch_all(struct ppu_fetch *fetches, size_t count,
                             const struct ppu_fetch_options *options, const struct ppu_notes *notes,
                             struct ppu_error *err) PPU_MUST_CHECK;
void ppu_fetch_free(struct ppu_fetch *fetch);
/* Writes a profile that cannot be had again to PPROF_TMPDIR, else ~/pprof, else the temporary
 * folder, under a new name made from `stem`. The caller frees `*path`. */
ppu_status ppu_keep_copy(const char *stem, struct ppu_bytes bytes, char **path,
                         struct ppu_error *err) PPU_MUST_CHECK;

#endif

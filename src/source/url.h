/* Tells what a URL source means, and fetches several at once. */
#ifndef PPU_SOURCE_URL_H
#define PPU_SOURCE_URL_H

#include "source/source.h"

/* Tells whether a source names a URL. A file of that name wins. */
bool ppu_url_is_source(const char *source);
/* Tells whether its path ends as a file's name does, so that asking again gives the same bytes. */
bool ppu_url_is_stored_file(const char *source, const struct ppu_fetch_options *options);

/* Fill in `source`, which is borrowed, and `is_due`. */
struct ppu_fetch {
    const char *source;
    bool is_due;
    int64_t seconds; /* It takes the place of -seconds, unless it is 0. */
    unsigned attempts;
    int64_t retry_after; /* The last reply asked for this wait. */
    char *url;           /* This is what was requested. */
    char *shown;         /* This is the URL without its secrets, or NULL if it is not valid. */
    struct ppu_origin origin;
    struct ppu_buffer body;
    struct ppu_error err; /* It is PPU_OK if the fetch worked, and never names the URL. */
};

/* A listener hears of each body that is not empty, as it comes. It may be zeroed. */
struct ppu_fetch_listener {
    void (*hear)(void *context, struct ppu_fetch *fetch);
    void *context;
};

/* Fetches those that are due, up to 64 at once. One that fails does not fail the call. */
ppu_status ppu_url_fetch_due(struct ppu_fetch *fetches, size_t count,
                             const struct ppu_fetch_options *options,
                             struct ppu_fetch_listener listener,
                             const struct ppu_observer *observer, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_fetch_free(struct ppu_fetch *fetch);

#endif

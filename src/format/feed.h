/* Hands an input to a reader piece by piece, unpacked, so that it is never held whole. */
#ifndef PPU_FORMAT_FEED_H
#define PPU_FORMAT_FEED_H

#include "base/ahead.h"
#include "base/decompress.h"
#include "format/format.h"

struct ppu_feed {
    struct ppu_bytes pending; /* Stored bytes that are not handed on yet. */
    int fd;                   /* Has those that follow; -1 if there are none. */
    struct ppu_buffer block;  /* The last that were read from it. */
    size_t stored_read;       /* How many have been. */
    bool is_compressed;
    struct ppu_inflater *inflater;
    size_t unpacked;
    size_t limit; /* On what it unpacks to. */
    const struct ppu_cancel *cancel;
    struct ppu_ahead *ahead; /* Unless NULL, its thread does the unpacking. */
};

/* Borrows `start` and `fd`. The feed must not move once it has been read from. */
struct ppu_feed ppu_feed_of(struct ppu_bytes start, int fd, const struct ppu_read_options *options);
/* Ends the reading, and puts the file back to where it stood. */
ppu_status ppu_feed_rewind(struct ppu_feed *feed, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_feed_free(struct ppu_feed *feed);
/* Appends until the end, or until `out` holds `most` bytes. */
ppu_status ppu_feed_read(struct ppu_feed *feed, size_t most, struct ppu_buffer *out,
                         struct ppu_error *err) PPU_MUST_CHECK;

#endif

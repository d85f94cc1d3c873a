/* Streams tar and zip archives member by member, and never unpacks them to disk. */
#ifndef PPU_SOURCE_ARCHIVE_H
#define PPU_SOURCE_ARCHIVE_H

#include "base/buffer.h"
#include "base/cancel.h"

struct ppu_archive;

/* A stream gives the bytes of an open file, or else of the current member of an archive. With
 * neither it is empty. */
struct ppu_stream {
    int fd;
    struct ppu_archive *archive;
    const struct ppu_cancel *cancel;
};

/* Appends until the end, or until `out` holds `most` bytes. */
ppu_status ppu_stream_read(const struct ppu_stream *stream, size_t most, struct ppu_buffer *out,
                           struct ppu_error *err) PPU_MUST_CHECK;
/* Appends the rest. If `out` would pass `limit`, it gives PPU_LIMIT without holding that much. */
ppu_status ppu_stream_read_all(const struct ppu_stream *stream, size_t limit,
                               struct ppu_buffer *out, struct ppu_error *err) PPU_MUST_CHECK;

ppu_status ppu_archive_recognize(struct ppu_bytes start, const char *name, bool *is_archive,
                                 struct ppu_error *err) PPU_MUST_CHECK;
/* Takes over `start`, which was read from `rest`, and rest->fd. Free it on failure too. */
ppu_status ppu_archive_open(struct ppu_buffer *start, struct ppu_stream *rest,
                            struct ppu_archive **archive, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_archive_free(struct ppu_archive *archive);

struct ppu_member {
    const char *path; /* It is valid until the next member, and NULL after the last. */
    int64_t time_nanos;
    const char *link_target; /* It is set for a link, which has no bytes of its own. */
};

/* Moves to the next file. After an error the archive is good only for freeing. */
ppu_status ppu_archive_next(struct ppu_archive *archive, struct ppu_member *member,
                            struct ppu_error *err) PPU_MUST_CHECK;

#endif

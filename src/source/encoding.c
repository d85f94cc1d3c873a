/* Undoes an object's gzip encoding, so that the walk sees what the object is. One in memory is
 * unpacked in memory, and a large one into a temporary file. */
#include "base/file.h"
#include "base/temporary.h"
#include "format/feed.h"
#include "source/kind.h"

#include <unistd.h>

enum { MAGIC_SIZE = 4, PIECE_SIZE = 256 * 1024 };

static ppu_status rewind_file(int fd, struct ppu_error *err)
{
    return lseek(fd, 0, SEEK_SET) == 0 ? PPU_OK : ppu_fail_errno(err, "cannot rewind");
}

/* Puts `piece` and the rest of the feed in the place of the visit's file. */
static ppu_status replace_file(struct ppu_visit *visit, struct ppu_feed *feed,
                               struct ppu_buffer *piece, struct ppu_error *err)
{
    PPU_AUTO_FD plain = -1;
    PPU_TRY(ppu_file_open_unlinked(&plain, err));
    while (piece->size) {
        PPU_TRY(ppu_temporary_append(plain, ppu_buffer_bytes(piece), err));
        piece->size = 0;
        PPU_TRY(ppu_feed_read(feed, PIECE_SIZE, piece, err));
    }
    ppu_fd_close(&visit->rest.fd);
    visit->rest.fd = plain;
    plain = -1;
    return rewind_file(visit->rest.fd, err);
}

/* Only an archive or a binary is unpacked here. The readers undo a profile's gzip themselves,
 * without a second file, and a journal of 1.1.0 knows it by those encoded bytes. */
static ppu_status undo_in_file(struct ppu_visit *visit, size_t limit, struct ppu_error *err)
{
    PPU_AUTO_BUFFER magic = {0};
    PPU_TRY(ppu_stream_read(&visit->rest, MAGIC_SIZE, &magic, err));
    struct ppu_read_options options = {.cancel = visit->rest.cancel};
    PPU_AUTO(ppu_feed_free)
    struct ppu_feed feed = ppu_feed_of(ppu_buffer_bytes(&magic), visit->rest.fd, &options);
    PPU_AUTO_BUFFER start = {0};
    PPU_TRY(ppu_feed_read(&feed, PIECE_SIZE, &start, err));
    bool is_archive = false;
    PPU_TRY(ppu_archive_recognize(ppu_buffer_bytes(&start), visit->file.name, &is_archive, err));
    if (!is_archive && !ppu_bytes_starts(ppu_buffer_bytes(&start), "\177ELF")) {
        return rewind_file(visit->rest.fd, err);
    }
    /* An archive holds many inputs, and the limit is on each of them. */
    feed.limit = is_archive ? SIZE_MAX : limit;
    return replace_file(visit, &feed, &start, err);
}

ppu_status ppu_visit_undo_encoding(struct ppu_visit *visit, size_t limit, struct ppu_error *err)
{
    if (visit->rest.fd >= 0) {
        return undo_in_file(visit, limit, err);
    }
    if (!ppu_compression_of(ppu_buffer_bytes(&visit->file.data))) {
        return PPU_OK; /* The object's metadata is wrong, and its bytes may still be sound. */
    }
    PPU_AUTO_BUFFER encoded = ppu_buffer_take(&visit->file.data);
    return ppu_decompress(ppu_buffer_bytes(&encoded), limit, &visit->file.data, NULL,
                          visit->rest.cancel, err);
}

#include "format/feed.h"

#include "base/file.h"

#include <unistd.h>

enum { BLOCK_SIZE = 256 << 10, WORTH_A_THREAD = 1 << 20 };

struct ppu_feed ppu_feed_of(struct ppu_bytes start, int fd, const struct ppu_read_options *options)
{
    return (struct ppu_feed){.pending = start,
                             .fd = fd,
                             .is_compressed = ppu_compression_of(start) != NULL,
                             .limit = options->max_size ? options->max_size : SIZE_MAX,
                             .cancel = options->cancel};
}

void ppu_feed_free(struct ppu_feed *feed)
{
    ppu_ahead_stop(feed->ahead);
    ppu_buffer_free(&feed->block);
    ppu_inflater_free(feed->inflater);
}

ppu_status ppu_feed_rewind(struct ppu_feed *feed, struct ppu_error *err)
{
    ppu_ahead_stop(PPU_TAKE(feed->ahead));
    return feed->stored_read && lseek(feed->fd, -(off_t)feed->stored_read, SEEK_CUR) < 0
               ? ppu_fail_errno(err, "cannot read")
               : PPU_OK;
}

static ppu_status refill(struct ppu_feed *feed, struct ppu_error *err)
{
    if (!feed->pending.size && feed->fd >= 0) {
        feed->block.size = 0;
        PPU_TRY(ppu_fd_read_up_to(feed->fd, BLOCK_SIZE, &feed->block, feed->cancel, err));
        feed->pending = ppu_buffer_bytes(&feed->block);
        feed->stored_read += feed->block.size;
    }
    return PPU_OK;
}

/* Stored bytes go from the file straight to `out`. */
static ppu_status read_plain(struct ppu_feed *feed, size_t most, struct ppu_buffer *out,
                             struct ppu_error *err)
{
    struct ppu_bytes taken = ppu_bytes_head(feed->pending, most - out->size);
    ppu_buffer_add(out, taken);
    feed->pending = ppu_bytes_skip(feed->pending, taken.size);
    PPU_TRY(ppu_buffer_check(out, err));
    if (out->size == most || feed->fd < 0) {
        return ppu_cancel_check(feed->cancel, err);
    }
    size_t size_before = out->size;
    ppu_status status = ppu_fd_read_up_to(feed->fd, most, out, feed->cancel, err);
    feed->stored_read += out->size - size_before;
    return status;
}

/* Fills `room` as far as one step goes. */
static ppu_status unpack(struct ppu_feed *feed, struct ppu_buffer *room, struct ppu_error *err)
{
    feed->inflater = feed->inflater ? feed->inflater : ppu_inflater_new(feed->pending);
    if (!feed->inflater) {
        return ppu_out_of_memory(err);
    }
    bool has_ended = !feed->pending.size;
    PPU_TRY(ppu_inflater_step(feed->inflater, &feed->pending, room, err));
    feed->unpacked += room->size;
    if (feed->unpacked > feed->limit) {
        return ppu_unpacks_past_limit(feed->limit, err);
    }
    return has_ended && !room->size ? ppu_inflater_finish(feed->inflater, err) : PPU_OK;
}

static ppu_status read_compressed(void *context, size_t most, struct ppu_buffer *out,
                                  struct ppu_error *err)
{
    struct ppu_feed *feed = context;
    for (bool moved = true; moved && out->size < most;) {
        PPU_TRY(ppu_cancel_check(feed->cancel, err));
        PPU_TRY(refill(feed, err));
        size_t wanted = PPU_MIN(most - out->size, (size_t)BLOCK_SIZE);
        if (!ppu_buffer_reserve(out, wanted)) {
            return ppu_out_of_memory(err);
        }
        struct ppu_buffer room = {.data = out->data + out->size, .capacity = wanted};
        moved = feed->pending.size != 0;
        PPU_TRY(unpack(feed, &room, err));
        out->size += room.size;
        moved |= room.size != 0;
    }
    return PPU_OK;
}

ppu_status ppu_feed_read(struct ppu_feed *feed, size_t most, struct ppu_buffer *out,
                         struct ppu_error *err)
{
    if (out->size >= most) {
        return PPU_OK;
    }
    if (!feed->is_compressed) {
        return read_plain(feed, most, out, err);
    }
    /* Inflating a JFR recording takes longer than parsing it. Side by side, they take half the
     * time (bench/jfr.py). */
    if (!feed->ahead && feed->unpacked + (most - out->size) > WORTH_A_THREAD) {
        feed->ahead = ppu_ahead_start(read_compressed, feed);
    }
    return feed->ahead ? ppu_ahead_read(feed->ahead, most, out, err)
                       : read_compressed(feed, most, out, err);
}

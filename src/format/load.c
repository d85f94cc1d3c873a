/* Undoes compression, and parts the profiles that were appended as gzip members. */
#include "base/decompress.h"
#include "format/choose.h"
#include "format/feed.h"

/* Each wrong guess at where a profile ends costs a parse, so this keeps the time linear. */
enum { MOST_WRONG_ENDS = 8 };

void ppu_loaded_free(struct ppu_loaded *loaded)
{
    for (size_t i = 0; i < loaded->profiles.count; i++) {
        ppu_profile_free(loaded->profiles.items[i]);
    }
    free(loaded->profiles.items);
    free(loaded->chunks.items);
    *loaded = (struct ppu_loaded){0};
}

/* Stops early at a format that is read piece by piece, which undoes the last layer itself. */
static ppu_status unwrap(struct ppu_buffer *data, const struct ppu_read_options *options,
                         struct ppu_members *members, bool *is_streamed, struct ppu_error *err)
{
    size_t limit = options->max_size ? options->max_size : SIZE_MAX;
    for (unsigned layers = 0;; layers++) {
        PPU_TRY(ppu_format_is_streamed(ppu_buffer_bytes(data), -1, is_streamed, err));
        if (*is_streamed || !ppu_compression_of(ppu_buffer_bytes(data))) {
            return PPU_OK;
        }
        if (layers == PPU_MAX_NESTING) {
            return ppu_fail(err, PPU_LIMIT, "decompress it first",
                            "it is compressed more than the limit of %d times", PPU_MAX_NESTING);
        }
        PPU_AUTO_BUFFER inner = {0};
        members->count = 0;
        PPU_TRY(
            ppu_decompress(ppu_buffer_bytes(data), limit, &inner, members, options->cancel, err));
        ppu_buffer_free(data);
        *data = ppu_buffer_take(&inner);
    }
}

/* Tools such as bgzip cut one profile into many members. So a profile ends only where the next
 * member starts like one, and what lies before can be read. */
static ppu_status read_members(struct ppu_buffer *content, const struct ppu_members *members,
                               const struct ppu_read_options *options, struct ppu_loaded *loaded,
                               const struct ppu_notes *notes, struct ppu_error *err)
{
    struct ppu_bytes data = ppu_buffer_bytes(content);
    size_t start = 0, count = 1, wrong_ends = 0;
    for (size_t i = 0; i + 1 < members->count && wrong_ends < MOST_WRONG_ENDS; i++) {
        size_t end = members->items[i];
        struct ppu_bytes before = ppu_bytes_skip(ppu_bytes_head(data, end), start);
        struct ppu_bytes next = ppu_bytes_skip(ppu_bytes_head(data, members->items[i + 1]), end);
        bool is_boundary = false;
        PPU_TRY(ppu_format_is_boundary(before, next, &is_boundary, err));
        if (!is_boundary) {
            continue;
        }
        ppu_status status = ppu_format_read(before, options, loaded, notes, err);
        if (status == PPU_BAD_PROFILE || status == PPU_NOT_PROFILE) {
            wrong_ends++;
            continue;
        }
        PPU_TRY(status);
        start = end;
        count++;
    }
    ppu_status status =
        ppu_format_consume(ppu_bytes_skip(data, start), content, options, loaded, notes, err);
    if (count > 1) {
        loaded->content = PPU_CONTENT_PROFILE;
        err->status = status = status == PPU_NOT_PROFILE ? PPU_BAD_PROFILE : status;
        PPU_TRY_AT(status, err, "appended profile %zu", count);
        ppu_note(notes, "it holds %zu appended profiles; read each", count);
    }
    return status;
}

/* Whether a damaged stream is plainly no profile, like a log that is still being compressed. */
static bool starts_as_text(const struct ppu_buffer *data, const struct ppu_read_options *options)
{
    enum { BYTES_TO_JUDGE = 4096 };
    PPU_AUTO(ppu_feed_free) struct ppu_feed feed = ppu_feed_of(ppu_buffer_bytes(data), -1, options);
    PPU_AUTO_BUFFER start = {0};
    PPU_AUTO_BUFFER storage = {0};
    struct ppu_error ignored;
    if (ppu_feed_read(&feed, BYTES_TO_JUDGE, &start, &ignored) != PPU_OK) {
        return false;
    }
    struct ppu_choice choice = {.input = ppu_buffer_bytes(&start)};
    return ppu_format_choose(&choice, &storage, &ignored) == PPU_NOT_PROFILE &&
           choice.content == PPU_CONTENT_TEXT && !ppu_bytes_starts(choice.input, "{");
}

ppu_status ppu_format_load(struct ppu_buffer *data, const struct ppu_read_options *options,
                           struct ppu_loaded *loaded, const struct ppu_notes *notes,
                           struct ppu_error *err)
{
    PPU_AUTO_ARRAY struct ppu_members members = {0};
    loaded->content = PPU_CONTENT_PROFILE;
    bool is_streamed = false;
    ppu_status status = unwrap(data, options, &members, &is_streamed, err);
    if (status == PPU_BAD_PROFILE && options->needs_evidence && starts_as_text(data, options)) {
        loaded->content = PPU_CONTENT_TEXT;
        return err->status = PPU_NOT_PROFILE;
    }
    PPU_TRY(status);
    if (is_streamed) {
        return ppu_format_stream(ppu_buffer_bytes(data), -1, options, loaded, notes, err);
    }
    PPU_AUTO_BUFFER content = ppu_buffer_take(data);
    return read_members(&content, &members, options, loaded, notes, err);
}

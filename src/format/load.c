/* Undoes compression, and parts the profiles that were appended as gzip members. */
#include "base/decompress.h"
#include "format/choose.h"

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

static void drop_members(struct ppu_members *members)
{
    free(members->items);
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

ppu_status ppu_format_load(struct ppu_buffer *data, const struct ppu_read_options *options,
                           struct ppu_loaded *loaded, const struct ppu_notes *notes,
                           struct ppu_error *err)
{
    PPU_AUTO(drop_members) struct ppu_members members = {0};
    loaded->content = PPU_CONTENT_PROFILE;
    bool is_streamed = false;
    PPU_TRY(unwrap(data, options, &members, &is_streamed, err));
    if (is_streamed) {
        return ppu_format_stream(ppu_buffer_bytes(data), -1, options, loaded, notes, err);
    }
    PPU_AUTO_BUFFER content = ppu_buffer_take(data);
    return read_members(&content, &members, options, loaded, notes, err);
}

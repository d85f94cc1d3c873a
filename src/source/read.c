/* Brings the bytes of one file into memory, or spools them. The walk reads only the start of a
 * regular file, which shows what it is, and leaves the rest to a worker. */
#include "base/decompress.h"
#include "base/file.h"
#include "format/format.h"
#include "source/kind.h"

#include <sys/stat.h>

/* gzip shows what is inside within a few bytes, but zstd only after a whole block. */
enum { GZIP_START_SIZE = 8 * 1024, START_SIZE = 256 * 1024 };

/* So many files stay open for any -jobs, so that a low limit on descriptors is enough. */
enum { MOST_LEFT_OPEN = 16 };
static atomic_int left_open;

static void close_rest(struct ppu_source_file *file)
{
    if (file->has_rest) {
        ppu_fd_close(&file->rest_fd);
        file->has_rest = false;
        left_open--;
    }
}

void ppu_source_file_free(struct ppu_source_file *file)
{
    free(file->name);
    free(file->origin_error);
    free(file->needs.items);
    ppu_buffer_free(&file->data);
    close_rest(file);
    *file = (struct ppu_source_file){0};
}

/* An extra field, a name or a comment can come before the content, and each may be long. */
static bool is_plain_gzip(struct ppu_bytes start)
{
    enum { FLAGS_AT = 3, NAME_AT = 10, HAS_EXTRA_FIELD = 4, HAS_NAME = 8, HAS_COMMENT = 16 };
    char flags = start.data[FLAGS_AT];
    return ppu_bytes_starts(start, "\x1f\x8b") && !(flags & (HAS_EXTRA_FIELD | HAS_COMMENT)) &&
           (!(flags & HAS_NAME) || memchr(start.data + NAME_AT, 0, start.size / 2));
}

ppu_status ppu_visit_read_start(struct ppu_visit *visit, struct ppu_error *err)
{
    struct ppu_buffer *data = &visit->file.data;
    PPU_TRY(ppu_stream_read(&visit->rest, GZIP_START_SIZE, data, err));
    visit->is_whole = data->size < GZIP_START_SIZE;
    if (!visit->is_whole && !is_plain_gzip(ppu_buffer_bytes(data))) {
        PPU_TRY(ppu_stream_read(&visit->rest, START_SIZE, data, err));
        visit->is_whole = data->size < START_SIZE;
    }
    return PPU_OK;
}

static ppu_status over_limit(const struct ppu_source_file *file, size_t limit,
                             struct ppu_error *err)
{
    struct ppu_bytes start = ppu_bytes_head(ppu_buffer_bytes(&file->data), START_SIZE);
    if (!file->is_named && !ppu_compression_of(start) && !ppu_format_recognizes_start(start)) {
        return ppu_fail(err, PPU_NOT_PROFILE, NULL,
                        "it is larger than the limit of %zu bytes, and does not start as a profile",
                        limit);
    }
    return ppu_fail(err, PPU_LIMIT, "if it really is a profile, raise -max_input_size",
                    "it is larger than the limit of %zu bytes", limit);
}

/* `rest` is NULL if there is none. */
static ppu_status read_whole(struct ppu_source_file *file, const struct ppu_stream *rest,
                             size_t limit, struct ppu_error *err)
{
    ppu_status status = file->data.size > limit ? PPU_LIMIT
                        : rest                  ? ppu_stream_read_all(rest, limit, &file->data, err)
                                                : PPU_OK;
    return status == PPU_LIMIT ? over_limit(file, limit, err) : status;
}

ppu_status ppu_visit_read_whole(struct ppu_visit *visit, size_t limit, struct ppu_error *err)
{
    return read_whole(&visit->file, visit->is_whole ? NULL : &visit->rest, limit, err);
}

ppu_status ppu_visit_read_or_keep_open(struct ppu_visit *visit, size_t limit, struct ppu_error *err)
{
    struct stat info;
    if (visit->is_whole || visit->rest.archive || fstat(visit->rest.fd, &info) != 0 ||
        !S_ISREG(info.st_mode)) {
        return ppu_visit_read_whole(visit, limit, err);
    }
    visit->file.has_rest = true;
    visit->file.rest_fd = visit->rest.fd;
    visit->rest.fd = -1;
    bool can_stay_open = ++left_open <= MOST_LEFT_OPEN && visit->has_path;
    return can_stay_open ? PPU_OK
                         : ppu_source_file_read_rest(&visit->file, limit, visit->rest.cancel, err);
}

ppu_status ppu_source_file_read_rest(struct ppu_source_file *file, size_t limit,
                                     const struct ppu_cancel *cancel, struct ppu_error *err)
{
    if (!file->has_rest) {
        return PPU_OK;
    }
    struct ppu_stream rest = {.fd = file->rest_fd, .cancel = cancel};
    PPU_TRY(ppu_stream_read(&rest, START_SIZE, &file->data, err));
    bool has_more = file->data.size == START_SIZE;
    bool is_streamed = false;
    if (has_more) {
        PPU_TRY(ppu_format_is_streamed(ppu_buffer_bytes(&file->data), rest.fd, &is_streamed, err));
    }
    if (is_streamed) {
        return PPU_OK;
    }
    ppu_status status = read_whole(file, has_more ? &rest : NULL, limit, err);
    close_rest(file);
    return status;
}

struct ppu_spooled_file {
    struct ppu_source_file file; /* It lacks its data, which is at its path or in the spool. */
    bool has_path;
    struct ppu_extent extent;
};

void ppu_spooled_files_free(struct ppu_spooled_files *spooled)
{
    for (size_t i = spooled->taken; i < spooled->files.count; i++) {
        ppu_source_file_free(&spooled->files.items[i].file);
    }
    free(spooled->files.items);
    ppu_spool_free(&spooled->spool);
}

ppu_status ppu_spooled_files_add(struct ppu_spooled_files *spooled, struct ppu_source_file *file,
                                 bool has_path, struct ppu_error *err)
{
    struct ppu_spooled_file kept = {.file = {.name = file->name,
                                             .origin = file->origin,
                                             .origin_error = file->origin_error,
                                             .object = file->object},
                                    .has_path = has_path};
    if (!has_path) {
        PPU_TRY(ppu_spool_add(&spooled->spool, ppu_buffer_bytes(&file->data), &kept.extent, err));
    }
    if (!PPU_PUSH(spooled->files, kept)) {
        return ppu_out_of_memory(err);
    }
    file->name = NULL;
    file->origin_error = NULL;
    ppu_source_file_free(file);
    return PPU_OK;
}

ppu_status ppu_spooled_files_take(struct ppu_spooled_files *spooled,
                                  const struct ppu_source_context *context,
                                  struct ppu_source_file *file, struct ppu_error *err)
{
    const struct ppu_spooled_file *kept = &spooled->files.items[spooled->taken++];
    *file = kept->file;
    if (!context) {
        return PPU_OK;
    }
    return kept->has_path ? ppu_file_read(file->name, context->options->max_size, &file->data,
                                          context->observer->cancel, err)
                          : ppu_spool_read(&spooled->spool, kept->extent, &file->data, err);
}

/* Reads archives with libarchive. Compression around them is undone by base/decompress.c, because
 * libarchive's own filters do not verify gzip's checksum. */
#include "source/archive.h"

#include "base/clock.h"
#include "base/decompress.h"
#include "base/file.h"
#include "base/spool.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 128 * 1024, TAR_BLOCK = 512, TAR_MAGIC_AT = 257, MOST_UNSTATED = 32 << 20 };

struct ppu_archive {
    struct archive *reader;
    struct ppu_stream rest;
    struct ppu_buffer raw;
    struct ppu_bytes unread; /* This is the tail of `raw`. */
    struct ppu_inflater *inflater;
    struct ppu_buffer inflated;
    uint64_t stated_member_size; /* It is 0 if the archive states none. */
    struct ppu_error stream_failure;
};

static ppu_status report(const struct ppu_archive *archive, struct ppu_error *err)
{
    PPU_TRY(ppu_error_pass_on(&archive->stream_failure, err));
    const char *words = archive_error_string(archive->reader);
    return ppu_fail(err, PPU_BAD_PROFILE, "download or create the archive again",
                    "the archive is damaged: %s", words ? words : "it cannot be read");
}

ppu_status ppu_stream_read(const struct ppu_stream *stream, size_t most, struct ppu_buffer *out,
                           struct ppu_error *err)
{
    if (!stream->archive) {
        return stream->fd < 0 ? PPU_OK
                              : ppu_fd_read_up_to(stream->fd, most, out, stream->cancel, err);
    }
    for (la_ssize_t got = 1; got > 0 && out->size < most;) {
        if (!ppu_buffer_reserve(out, PPU_MIN(most - out->size, (size_t)4096))) {
            return ppu_out_of_memory(err);
        }
        got = archive_read_data(stream->archive->reader, out->data + out->size,
                                PPU_MIN(out->capacity, most) - out->size);
        if (got < 0) {
            return report(stream->archive, err);
        }
        out->size += (size_t)got;
    }
    return PPU_OK;
}

/* The size is not known before the end, so what may be too much goes to a file. */
static ppu_status read_through_spool(const struct ppu_stream *stream, size_t room,
                                     struct ppu_buffer *out, struct ppu_error *err)
{
    PPU_AUTO(ppu_spool_free) struct ppu_spool spool = {0};
    PPU_AUTO_BUFFER chunk = {0};
    size_t size = 0;
    do {
        chunk.size = 0;
        PPU_TRY(ppu_cancel_check(stream->cancel, err));
        PPU_TRY(ppu_stream_read(stream, CHUNK, &chunk, err));
        PPU_TRY(ppu_spool_add(&spool, ppu_buffer_bytes(&chunk), &(struct ppu_extent){0}, err));
        size += chunk.size;
    } while (chunk.size && size <= room);
    return size > room ? PPU_LIMIT : ppu_spool_read(&spool, (struct ppu_extent){0, size}, out, err);
}

ppu_status ppu_stream_read_all(const struct ppu_stream *stream, size_t limit,
                               struct ppu_buffer *out, struct ppu_error *err)
{
    struct stat info;
    bool is_file = !stream->archive && fstat(stream->fd, &info) == 0 && S_ISREG(info.st_mode);
    uint64_t stated = is_file           ? (uint64_t)info.st_size
                      : stream->archive ? stream->archive->stated_member_size
                                        : 0;
    if (stated > limit) {
        return PPU_LIMIT;
    }
    size_t trusted = stream->archive ? PPU_MIN(limit, PPU_MAX(stated, MOST_UNSTATED)) : limit;
    PPU_TRY(ppu_stream_read(stream, trusted + 1, out, err));
    return out->size > limit     ? PPU_LIMIT
           : out->size > trusted ? read_through_spool(stream, limit - out->size, out, err)
                                 : PPU_OK;
}

static bool is_zip(struct ppu_bytes start)
{
    return ppu_bytes_starts(start, "PK\3\4") || ppu_bytes_starts(start, "PK\5\6");
}

static bool is_tar(struct ppu_bytes start)
{
    return ppu_bytes_starts(ppu_bytes_skip(start, TAR_MAGIC_AT), "ustar") &&
           memchr(start.data, 0, TAR_MAGIC_AT);
}

static bool is_named_as_tar(const char *name)
{
    const char *base = ppu_path_base(name);
    return strstr(base, ".tar") || strstr(base, ".txz") || strstr(base, ".tbz");
}

ppu_status ppu_archive_recognize(struct ppu_bytes start, const char *name, bool *is_archive,
                                 struct ppu_error *err)
{
    if (!ppu_compression_of(start)) {
        bool xz_or_bzip2 = ppu_bytes_starts(start, "\xfd"
                                                   "7zXZ") ||
                           ppu_bytes_starts(start, "BZh");
        *is_archive = is_zip(start) || is_tar(start) || (xz_or_bzip2 && is_named_as_tar(name));
        return PPU_OK;
    }
    char block[TAR_BLOCK + 1];
    struct ppu_buffer inflated = {.data = block, .capacity = TAR_BLOCK};
    struct ppu_inflater *inflater = ppu_inflater_new(start);
    ppu_status status = inflater ? PPU_OK : ppu_out_of_memory(err);
    for (size_t before = 0;
         status == PPU_OK && inflated.size < TAR_BLOCK && start.size != before;) {
        before = start.size;
        status = ppu_inflater_step(inflater, &start, &inflated, err);
    }
    ppu_inflater_free(inflater);
    *is_archive = is_tar(ppu_buffer_bytes(&inflated));
    /* Damage is for the full read to report. */
    return status == PPU_NO_MEMORY ? status : PPU_OK;
}

/* Gives the next run of the archive's own bytes, which is empty at the end. */
static ppu_status pull(struct ppu_archive *archive, struct ppu_bytes *run, struct ppu_error *err)
{
    for (;;) {
        PPU_TRY(ppu_cancel_check(archive->rest.cancel, err));
        if (archive->unread.size == 0) {
            archive->raw.size = 0;
            PPU_TRY(ppu_stream_read(&archive->rest, CHUNK, &archive->raw, err));
            archive->unread = ppu_buffer_bytes(&archive->raw);
        }
        if (!archive->inflater) {
            *run = archive->unread;
            archive->unread.size = 0;
            return PPU_OK;
        }
        archive->inflated.size = 0;
        PPU_TRY(ppu_inflater_step(archive->inflater, &archive->unread, &archive->inflated, err));
        *run = ppu_buffer_bytes(&archive->inflated);
        if (run->size) {
            return PPU_OK;
        }
        if (archive->raw.size == 0) {
            return ppu_inflater_finish(archive->inflater, err);
        }
    }
}

static la_ssize_t supply(struct archive *reader, void *context, const void **data)
{
    struct ppu_archive *archive = context;
    struct ppu_bytes run;
    if (pull(archive, &run, &archive->stream_failure) != PPU_OK) {
        archive_set_error(reader, EIO, "cannot read");
        return ARCHIVE_FATAL;
    }
    *data = run.data;
    return (la_ssize_t)run.size;
}

void ppu_archive_free(struct ppu_archive *archive)
{
    if (archive) {
        archive_read_free(archive->reader);
        ppu_fd_close(&archive->rest.fd);
        ppu_inflater_free(archive->inflater);
        ppu_buffer_free(&archive->raw);
        ppu_buffer_free(&archive->inflated);
        free(archive);
    }
}

ppu_status ppu_archive_open(struct ppu_buffer *start, struct ppu_stream *rest,
                            struct ppu_archive **archive, struct ppu_error *err)
{
    struct ppu_archive *opened = *archive = ppu_calloc(1, sizeof *opened);
    if (!opened) {
        return ppu_out_of_memory(err);
    }
    opened->rest = *rest;
    rest->fd = -1;
    opened->raw = ppu_buffer_take(start);
    opened->unread = ppu_buffer_bytes(&opened->raw);
    opened->reader = archive_read_new();
    bool compressed = ppu_compression_of(opened->unread) != NULL;
    opened->inflater = compressed ? ppu_inflater_new(opened->unread) : NULL;
    if (!opened->reader ||
        (compressed && (!opened->inflater || !ppu_buffer_reserve(&opened->inflated, CHUNK)))) {
        return ppu_out_of_memory(err);
    }
    archive_read_support_filter_xz(opened->reader);
    archive_read_support_filter_bzip2(opened->reader);
    archive_read_support_format_tar(opened->reader);
    archive_read_support_format_zip(opened->reader);
    archive_read_set_format_option(opened->reader, "tar", "read_concatenated_archives", "1");
    /* A zip file's true list of members is at its end, so seek where that is possible. */
    int fd = opened->rest.fd;
    bool is_whole_zip = is_zip(opened->unread) && !rest->archive;
    int result = is_whole_zip && fd < 0
                     ? archive_read_open_memory(opened->reader, opened->raw.data, opened->raw.size)
                 : is_whole_zip && lseek(fd, 0, SEEK_SET) == 0
                     ? archive_read_open_fd(opened->reader, fd, CHUNK)
                     : archive_read_open(opened->reader, opened, NULL, supply, NULL);
    if (result != ARCHIVE_OK) {
        return report(opened, err);
    }
    return PPU_OK;
}

/* A tar's blocks of zeros and the checksum come last. */
static ppu_status verify_rest(struct ppu_archive *archive, struct ppu_error *err)
{
    /* Writers send whole blocks, so a cut often falls between members, which libarchive accepts. */
    struct archive *reader = archive->reader;
    if ((archive_format(reader) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
        archive_filter_bytes(reader, 0) == archive_read_header_position(reader)) {
        return ppu_fail(err, PPU_BAD_PROFILE,
                        "download or create the archive again; -keep_going takes what is there",
                        "the archive is damaged: it has no end mark, so it is probably truncated");
    }
    for (struct ppu_bytes run = PPU_LITERAL("-"); archive->inflater && run.size;) {
        PPU_TRY(pull(archive, &run, err));
    }
    return PPU_OK;
}

ppu_status ppu_archive_next(struct ppu_archive *archive, struct ppu_member *member,
                            struct ppu_error *err)
{
    *member = (struct ppu_member){0};
    struct archive_entry *entry = NULL;
    do {
        int result = archive_read_next_header(archive->reader, &entry);
        if (result == ARCHIVE_EOF) {
            return verify_rest(archive, err);
        }
        /* A warning is about a name that the locale cannot spell. */
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN) {
            return report(archive, err);
        }
    } while (archive_entry_filetype(entry) == AE_IFDIR);
    const char *path = archive_entry_pathname(entry);
    path = path ? path : archive_entry_pathname_utf8(entry);
    member->path = path ? path : "(unreadable name)";
    archive->stated_member_size = (uint64_t)PPU_MAX(archive_entry_size(entry), 0);
    member->link_target = archive_entry_hardlink(entry) ? archive_entry_hardlink(entry)
                                                        : archive_entry_symlink(entry);
    if (__builtin_mul_overflow(archive_entry_mtime(entry), PPU_SECOND, &member->time_nanos)) {
        member->time_nanos = 0;
    }
    return PPU_OK;
}

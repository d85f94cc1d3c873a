#include "journal/file.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define MAGIC "pprof-upload journal "
#define HEADER MAGIC "2"

enum { CHUNK = 1024 * 1024 };

struct reading {
    struct ppu_journal_file *file;
    ppu_journal_line_taker *take;
    void *context;
    size_t line_count;
    size_t whole_size;
};

static struct ppu_short_text checksum_of(struct ppu_bytes text)
{
    struct ppu_short_text sum;
    snprintf(sum.text, sizeof sum.text, "%08x", libdeflate_crc32(0, text.data, text.size));
    return sum;
}

static ppu_status take_header(struct ppu_journal_file *file, struct ppu_bytes line,
                              struct ppu_error *err)
{
    file->is_version_1 = ppu_bytes_is(line, MAGIC "1");
    if (file->is_version_1 || ppu_bytes_is(line, HEADER)) {
        return PPU_OK;
    }
    if (ppu_bytes_starts(line, MAGIC)) {
        return ppu_fail(err, PPU_FAILED, "use a newer pprof-upload",
                        "this version does not know the format of \"%.*s\"", PPU_BYTES_ARG(line));
    }
    return ppu_fail(err, PPU_FAILED, "name a new file, or the journal of an earlier run",
                    "the file is not a journal");
}

static ppu_status take_line(const struct reading *reading, struct ppu_bytes line,
                            struct ppu_error *err)
{
    line.size -= ppu_bytes_ends(line, "\r");
    if (reading->line_count == 0 || line.size == 0) {
        return reading->line_count ? PPU_OK : take_header(reading->file, line, err);
    }
    struct ppu_bytes sum = ppu_bytes_cut(&line, ' ');
    ppu_status status = ppu_bytes_is(sum, checksum_of(line).text)
                            ? reading->take(reading->context, line, err)
                            : PPU_BAD_PROFILE;
    return status != PPU_BAD_PROFILE
               ? status
               : ppu_fail(err, PPU_FAILED,
                          "restore the journal; without it, a rerun uploads everything again",
                          "line %zu of the journal is damaged", reading->line_count + 1);
}

static ppu_status take_lines(struct reading *reading, struct ppu_error *err)
{
    PPU_AUTO_BUFFER chunk = {0};
    for (bool ended = false; !ended;) {
        size_t wanted = 2 * chunk.size + CHUNK;
        PPU_TRY(ppu_fd_read_up_to(reading->file->fd, wanted, &chunk, NULL, err));
        ended = chunk.size < wanted;
        struct ppu_bytes rest = ppu_buffer_bytes(&chunk);
        while (rest.size && memchr(rest.data, '\n', rest.size)) {
            struct ppu_bytes line = ppu_bytes_cut(&rest, '\n');
            PPU_TRY(take_line(reading, line, err));
            reading->line_count++;
            reading->whole_size += line.size + 1;
        }
        if (reading->line_count == 0 &&
            !ppu_bytes_equal(rest, ppu_bytes_head(PPU_LITERAL(HEADER), rest.size))) {
            return take_header(reading->file, rest, err);
        }
        memmove(chunk.data, rest.data, rest.size);
        chunk.size = rest.size;
    }
    return PPU_OK;
}

static ppu_status write_synced(int fd, struct ppu_bytes text, bool sync, struct ppu_error *err)
{
    PPU_TRY(ppu_fd_write(fd, text, err));
    return sync && fdatasync(fd) != 0 ? ppu_fail_errno(err, "cannot sync") : PPU_OK;
}

/* The file's name must survive a crash too. */
static ppu_status start_file(struct ppu_journal_file *file, struct ppu_error *err)
{
    file->is_version_1 = false;
    PPU_TRY(write_synced(file->fd, PPU_LITERAL(HEADER "\n"), true, err));
    ppu_path_sync_name(file->path);
    return PPU_OK;
}

static ppu_status open_and_read(struct reading *reading, struct ppu_error *err)
{
    struct ppu_journal_file *file = reading->file;
    file->fd = open(file->path, (file->read_only ? O_RDONLY : O_RDWR | O_CREAT) | O_CLOEXEC, 0666);
    if (file->fd < 0) {
        return file->read_only && errno == ENOENT ? PPU_OK : ppu_fail_errno(err, "cannot open");
    }
    if (!file->read_only && flock(file->fd, LOCK_EX | LOCK_NB) != 0) {
        return errno == EWOULDBLOCK ? ppu_fail(err, PPU_FAILED, "wait for that run to end",
                                               "it is locked: another run is using it")
                                    : ppu_fail_errno(err, "cannot lock");
    }
    PPU_TRY(take_lines(reading, err));
    if (file->read_only) {
        return PPU_OK;
    }
    off_t end = (off_t)reading->whole_size;
    if (lseek(file->fd, 0, SEEK_CUR) != end &&
        (ftruncate(file->fd, end) != 0 || lseek(file->fd, end, SEEK_SET) < 0)) {
        return ppu_fail_errno(err, "cannot cut off the torn last line");
    }
    return reading->line_count ? PPU_OK : start_file(file, err);
}

ppu_status ppu_journal_file_open(struct ppu_journal_file *file, ppu_journal_line_taker *take,
                                 void *context, struct ppu_error *err)
{
    struct reading reading = {.file = file, .take = take, .context = context};
    PPU_TRY_AT(open_and_read(&reading, err), err, "the journal %s", file->path);
    return PPU_OK;
}

/* Version 2 only adds kinds of line, so a version 1 file needs no more than its header changed. */
static ppu_status append(struct ppu_journal_file *file, struct ppu_bytes line, bool sync,
                         struct ppu_error *err)
{
    if (file->is_version_1 &&
        (pwrite(file->fd, HEADER, strlen(HEADER), 0) < 0 || fdatasync(file->fd) != 0)) {
        return ppu_fail_errno(err, "cannot write");
    }
    file->is_version_1 = false;
    return write_synced(file->fd, line, sync, err);
}

ppu_status ppu_journal_file_append(struct ppu_journal_file *file, const struct ppu_buffer *text,
                                   bool sync, struct ppu_error *err)
{
    PPU_AUTO_BUFFER line = {0};
    ppu_buffer_printf(&line, "%s ", checksum_of(ppu_buffer_bytes(text)).text);
    ppu_buffer_add(&line, ppu_buffer_bytes(text));
    ppu_buffer_putc(&line, '\n');
    if (text->failed || line.failed) {
        return ppu_out_of_memory(err);
    }
    if (!file->read_only && file->failure.status == PPU_OK &&
        append(file, ppu_buffer_bytes(&line), sync, &file->failure) != PPU_OK) {
        ppu_error_prefix(&file->failure, "the journal %s", file->path);
        ppu_error_hint(&file->failure, "make room, and run the same command again");
    }
    if (file->failure.status != PPU_OK) {
        *err = file->failure;
    }
    return file->failure.status;
}

void ppu_journal_file_close(struct ppu_journal_file *file)
{
    if (file->fd >= 0 && !file->read_only) {
        fdatasync(file->fd); /* If this fails, some uploads are merely in doubt. */
    }
    ppu_fd_close(&file->fd);
}

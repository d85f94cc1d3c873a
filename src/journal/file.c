/* Reads and appends the journal's lines under two locks. flock is held for as long as the file is
 * open, by one run or by all that share it. Those take turns at appending under a lock of fcntl. */
#include "journal/file.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "pprof-upload journal "
#define HEADER MAGIC "3"

enum { CHUNK = 1024 * 1024 };

static bool is_named(const struct ppu_journal_file *file)
{
    return file->options->kind == PPU_JOURNAL_NAMED;
}

static bool is_shared(const struct ppu_journal_file *file)
{
    return file->options->kind == PPU_JOURNAL_OF_TIMES;
}

static struct ppu_short_text checksum_of(struct ppu_bytes text)
{
    struct ppu_short_text sum;
    snprintf(sum.text, sizeof sum.text, "%08x", libdeflate_crc32(0, text.data, text.size));
    return sum;
}

static ppu_status take_header(struct ppu_journal_file *file, struct ppu_bytes line,
                              struct ppu_error *err)
{
    file->has_earlier_header = ppu_bytes_is(line, MAGIC "1") || ppu_bytes_is(line, MAGIC "2");
    if (file->has_earlier_header || ppu_bytes_is(line, HEADER)) {
        return PPU_OK;
    }
    if (ppu_bytes_starts(line, MAGIC)) {
        return ppu_fail(err, PPU_FAILED, "use a newer pprof-upload",
                        "this version does not know the format of \"%.*s\"", PPU_BYTES_ARG(line));
    }
    return ppu_fail(err, PPU_FAILED, "name a new file, or the journal of an earlier run",
                    "the file is not a journal");
}

static ppu_status take_line(struct ppu_journal_file *file, struct ppu_bytes line,
                            struct ppu_error *err)
{
    line.size -= ppu_bytes_ends(line, "\r");
    if (file->line_count == 0 || line.size == 0) {
        return file->line_count ? PPU_OK : take_header(file, line, err);
    }
    struct ppu_bytes sum = ppu_bytes_cut(&line, ' ');
    ppu_status status = ppu_bytes_is(sum, checksum_of(line).text)
                            ? file->take(file->context, line, err)
                            : PPU_BAD_PROFILE;
    if (status != PPU_BAD_PROFILE) {
        return status;
    }
    /* A default journal is not synced, so a power cut can damage a line. The rest is still true. */
    return is_named(file)
               ? ppu_fail(err, PPU_FAILED,
                          "restore the journal; without it, a rerun uploads everything again",
                          "line %zu of the journal is damaged", file->line_count + 1)
               : PPU_OK;
}

/* Takes the whole lines from `whole_size` on, and leaves the file's position at its end. */
static ppu_status take_lines(struct ppu_journal_file *file, struct ppu_error *err)
{
    PPU_AUTO_BUFFER chunk = {0};
    for (bool ended = false; !ended;) {
        size_t wanted = 2 * chunk.size + CHUNK;
        PPU_TRY(ppu_fd_read_up_to(file->fd, wanted, &chunk, NULL, err));
        ended = chunk.size < wanted;
        struct ppu_bytes rest = ppu_buffer_bytes(&chunk);
        while (rest.size && memchr(rest.data, '\n', rest.size)) {
            struct ppu_bytes line = ppu_bytes_cut(&rest, '\n');
            PPU_TRY(take_line(file, line, err));
            file->line_count++;
            file->whole_size += (off_t)line.size + 1;
        }
        if (file->line_count == 0 &&
            !ppu_bytes_equal(rest, ppu_bytes_head(PPU_LITERAL(HEADER), rest.size))) {
            return take_header(file, rest, err);
        }
        memmove(chunk.data, rest.data, rest.size);
        chunk.size = rest.size;
    }
    return PPU_OK;
}

/* Only a named journal is worth a wait for the disk before each request. */
static ppu_status write_line(struct ppu_journal_file *file, struct ppu_bytes line, bool sync,
                             struct ppu_error *err)
{
    PPU_TRY(ppu_fd_write(file->fd, line, err));
    file->whole_size += (off_t)line.size;
    file->line_count++;
    return sync && is_named(file) && fdatasync(file->fd) != 0 ? ppu_fail_errno(err, "cannot sync")
                                                              : PPU_OK;
}

static ppu_status catch_up(struct ppu_journal_file *file, struct ppu_error *err)
{
    PPU_TRY(take_lines(file, err));
    if (file->options->read_only) {
        return PPU_OK;
    }
    off_t end = file->whole_size;
    if (lseek(file->fd, 0, SEEK_CUR) != end &&
        (ftruncate(file->fd, end) != 0 || lseek(file->fd, end, SEEK_SET) < 0)) {
        return ppu_fail_errno(err, "cannot cut off the torn last line");
    }
    if (file->line_count == 0) {
        file->has_earlier_header = false;
        PPU_TRY(write_line(file, PPU_LITERAL(HEADER "\n"), true, err));
        if (is_named(file)) {
            ppu_path_sync_name(file->options->path);
        }
    }
    return PPU_OK;
}

static ppu_status wait_for_turn(struct ppu_journal_file *file, struct ppu_error *err)
{
    file->has_turn =
        !TEMP_FAILURE_RETRY(fcntl(file->fd, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}));
    return file->has_turn ? PPU_OK : ppu_fail_errno(err, "cannot lock");
}

void ppu_journal_file_end_turn(struct ppu_journal_file *file)
{
    if (file->has_turn) {
        file->has_turn = false;
        fcntl(file->fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    }
}

/* The run that held the lock before us may have removed or replaced the file. */
static ppu_status open_locked(struct ppu_journal_file *file, struct ppu_error *err)
{
    for (struct stat info = {0}; !info.st_nlink;) {
        ppu_fd_close(&file->fd);
        file->fd = open(file->options->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (file->fd < 0) {
            return ppu_fail_errno(err, "cannot open");
        }
        if (flock(file->fd, is_shared(file) ? LOCK_SH : LOCK_EX | LOCK_NB) != 0) {
            return errno == EWOULDBLOCK ? ppu_fail(err, PPU_TRANSIENT, "wait for that run to end",
                                                   "it is locked: another run is using it")
                                        : ppu_fail_errno(err, "cannot lock");
        }
        if (is_named(file) || fstat(file->fd, &info) != 0) {
            break;
        }
    }
    return is_shared(file) ? wait_for_turn(file, err) : PPU_OK;
}

static ppu_status open_and_read(struct ppu_journal_file *file, struct ppu_error *err)
{
    if (!file->options->read_only) {
        PPU_TRY(open_locked(file, err));
    } else if ((file->fd = open(file->options->path, O_RDONLY | O_CLOEXEC)) < 0) {
        return errno == ENOENT ? PPU_OK : ppu_fail_errno(err, "cannot open");
    }
    return catch_up(file, err);
}

ppu_status ppu_journal_file_open(struct ppu_journal_file *file, struct ppu_error *err)
{
    ppu_status status = open_and_read(file, err);
    ppu_journal_file_end_turn(file);
    PPU_TRY_AT(status, err, "the journal %s", file->options->path);
    return PPU_OK;
}

/* A run does not depend on a journal that it did not ask for, so that one just stops growing. */
static ppu_status report_failure(struct ppu_journal_file *file, bool is_new, struct ppu_error *err)
{
    if (is_new) {
        ppu_error_prefix(&file->failure, "the journal %s", file->options->path);
        ppu_error_hint(&file->failure, "make room, and run the same command again");
    }
    if (is_named(file) || file->failure.status == PPU_NO_MEMORY) {
        return ppu_error_pass_on(&file->failure, err);
    }
    if (is_new) {
        ppu_warn(file->options->notes, "%s; a rerun may repeat what is sent from here on",
                 file->failure.message);
    }
    return PPU_OK;
}

ppu_status ppu_journal_file_begin_turn(struct ppu_journal_file *file, struct ppu_error *err)
{
    if (!is_shared(file) || file->options->read_only || file->failure.status != PPU_OK) {
        return PPU_OK;
    }
    struct stat info;
    bool has_failed = wait_for_turn(file, &file->failure) != PPU_OK;
    if (!has_failed && (fstat(file->fd, &info) != 0 || info.st_size != file->whole_size)) {
        has_failed = catch_up(file, &file->failure) != PPU_OK;
    }
    return has_failed ? report_failure(file, true, err) : PPU_OK;
}

/* Each version only adds kinds of line, so an earlier file needs only a new header. */
static ppu_status append(struct ppu_journal_file *file, struct ppu_bytes line, bool sync,
                         struct ppu_error *err)
{
    if (file->has_earlier_header &&
        (pwrite(file->fd, HEADER, strlen(HEADER), 0) < 0 || fdatasync(file->fd) != 0)) {
        return ppu_fail_errno(err, "cannot write");
    }
    file->has_earlier_header = false;
    return write_line(file, line, sync, err);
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
    bool had_failed = file->failure.status != PPU_OK;
    if (had_failed || (!file->options->read_only &&
                       append(file, ppu_buffer_bytes(&line), sync, &file->failure) != PPU_OK)) {
        PPU_TRY(report_failure(file, !had_failed, err));
    }
    ppu_status status = file->take(file->context, ppu_buffer_bytes(text), err);
    return status == PPU_BAD_PROFILE
               ? ppu_fail(err, PPU_FAILED, NULL, "the journal cannot hold the line \"%.*s\"",
                          PPU_BYTES_ARG(ppu_buffer_bytes(text)))
               : status;
}

ppu_status ppu_journal_file_filter(struct ppu_journal_file *file,
                                   bool (*keeps)(void *context, struct ppu_bytes line),
                                   void *context, struct ppu_error *err)
{
    PPU_AUTO_BUFFER old = {0};
    PPU_AUTO_BUFFER kept = {0};
    if (flock(file->fd, LOCK_EX | LOCK_NB) != 0) {
        return PPU_OK;
    }
    PPU_TRY(ppu_file_read(file->options->path, SIZE_MAX, &old, NULL, err));
    struct ppu_bytes rest = ppu_buffer_bytes(&old);
    ppu_bytes_cut(&rest, '\n');
    ppu_buffer_puts(&kept, HEADER "\n");
    while (rest.size) {
        struct ppu_bytes line = ppu_bytes_cut(&rest, '\n');
        struct ppu_bytes text = line;
        ppu_bytes_cut(&text, ' ');
        if (keeps(context, text)) {
            ppu_buffer_add(&kept, line);
            ppu_buffer_putc(&kept, '\n');
        }
    }
    PPU_TRY(ppu_buffer_check(&kept, err));
    return ppu_file_write(file->options->path, ppu_buffer_bytes(&kept), err);
}

void ppu_journal_file_close(struct ppu_journal_file *file)
{
    if (file->fd >= 0 && !file->options->read_only && is_named(file)) {
        fdatasync(file->fd); /* If this fails, some uploads are merely in doubt. */
    }
    ppu_fd_close(&file->fd);
}

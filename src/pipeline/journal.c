#include "pipeline/journal.h"

#include "base/file.h"
#include "base/text.h"
#include "cloud/api.h"
#include "profile/type.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define MAGIC "pprof-upload journal "
#define HEADER MAGIC "1"

enum { LONGEST_LINE = 4096, LONGEST_SERVICE = 255, CHECKSUM_DIGITS = 8, CHUNK = 1024 * 1024 };

/* Keys are held as 128-bit hashes, to keep the record of each upload small. */
struct entry {
    uint64_t key[2];
    int64_t value; /* A time, or a count of occurrences. */
    bool done;
};

struct table {
    PPU_ARRAY(struct entry) entries;
    struct ppu_index index;
};

struct ppu_journal {
    char *path;
    int fd;
    bool read_only;
    struct table uploads;
    struct table occurrences;
    struct ppu_map used_microseconds;
    struct ppu_names versions; /* "PROJECT SERVICE =VERSION" */
    size_t line_count;
    size_t whole_size;
    pthread_mutex_t lock;
    struct ppu_error failure;
};

void ppu_journal_close(struct ppu_journal *journal)
{
    if (!journal) {
        return;
    }
    if (journal->fd >= 0 && !journal->read_only) {
        fdatasync(journal->fd); /* If this fails, some uploads are merely in doubt. */
    }
    ppu_fd_close(&journal->fd);
    free(journal->path);
    free(journal->uploads.entries.items);
    ppu_index_free(&journal->uploads.index);
    free(journal->occurrences.entries.items);
    ppu_index_free(&journal->occurrences.index);
    ppu_map_free(&journal->used_microseconds);
    ppu_names_free(&journal->versions);
    free(journal);
}

static void drop_journal(struct ppu_journal **journal)
{
    ppu_journal_close(*journal);
}

static struct ppu_journal *new_journal(void)
{
    struct ppu_journal *journal = ppu_malloc(sizeof *journal);
    if (journal) {
        *journal =
            (struct ppu_journal){.fd = -1, .read_only = true, .lock = PTHREAD_MUTEX_INITIALIZER};
    }
    return journal;
}

static ppu_status hash_key(struct ppu_bytes key, struct entry *entry, struct ppu_error *err)
{
    struct ppu_digest digest = {{0}};
    PPU_TRY(ppu_digest_extend(&digest, key, err));
    memcpy(entry->key, digest.bytes, sizeof entry->key);
    return PPU_OK;
}

static struct entry *search(const struct table *table, const struct entry *wanted,
                            struct ppu_probe *probe)
{
    *probe = ppu_index_probe(&table->index, ppu_hash_pair(wanted->key[0], wanted->key[1]));
    for (uint32_t id; ppu_index_next(&table->index, probe, &id);) {
        if (memcmp(table->entries.items[id].key, wanted->key, sizeof wanted->key) == 0) {
            return &table->entries.items[id];
        }
    }
    return NULL;
}

/* Adds a zeroed entry for a new key. NULL when out of memory. */
static struct entry *find_entry(struct table *table, struct ppu_bytes key)
{
    struct entry wanted = {0};
    struct ppu_error ignored;
    if (hash_key(key, &wanted, &ignored) != PPU_OK || !ppu_index_reserve(&table->index, 1)) {
        return NULL;
    }
    struct ppu_probe probe;
    struct entry *found = search(table, &wanted, &probe);
    if (found) {
        return found;
    }
    if (!PPU_PUSH(table->entries, wanted)) {
        return NULL;
    }
    ppu_index_insert(&table->index, &probe, (uint32_t)table->entries.count - 1);
    return &table->entries.items[table->entries.count - 1];
}

static ppu_status damaged(const struct ppu_journal *journal, struct ppu_error *err)
{
    return ppu_fail(err, PPU_FAILED,
                    "restore the journal; without it, a rerun uploads everything again",
                    "line %zu of the journal is damaged", journal->line_count + 1);
}

/* "TIME KEY" */
static ppu_status take_upload(struct ppu_journal *journal, struct ppu_bytes rest, bool done,
                              struct ppu_error *err)
{
    struct ppu_bytes digits = ppu_bytes_cut(&rest, ' ');
    int64_t time = 0;
    for (size_t i = 0; i < digits.size; i++) {
        int digit = digits.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(time, 10, &time) ||
            __builtin_add_overflow(time, digit, &time)) {
            return damaged(journal, err);
        }
    }
    if (time == 0) {
        return damaged(journal, err);
    }
    struct entry *entry = find_entry(&journal->uploads, rest);
    if (!entry ||
        !ppu_map_put(&journal->used_microseconds, (uint64_t)(time / PPU_MICROSECOND), 1)) {
        return ppu_out_of_memory(err);
    }
    entry->value = entry->value ? entry->value : time;
    entry->done |= done;
    return PPU_OK;
}

static ppu_status take_version(struct ppu_journal *journal, struct ppu_bytes rest,
                               struct ppu_error *err)
{
    PPU_AUTO_BUFFER text = {0};
    ppu_unescape_url(&text, rest);
    PPU_TRY(ppu_buffer_check(&text, err));
    return ppu_names_add(&journal->versions, ppu_buffer_text(&text)) ? PPU_OK
                                                                     : ppu_out_of_memory(err);
}

static struct ppu_short_text checksum_of(struct ppu_bytes text)
{
    struct ppu_short_text sum;
    snprintf(sum.text, sizeof sum.text, "%08x", libdeflate_crc32(0, text.data, text.size));
    return sum;
}

static ppu_status take_header(struct ppu_bytes line, struct ppu_error *err)
{
    if (ppu_bytes_is(line, HEADER)) {
        return PPU_OK;
    }
    if (ppu_bytes_starts(line, MAGIC)) {
        return ppu_fail(err, PPU_FAILED, "use a newer pprof-upload",
                        "this version does not know the format of \"%.*s\"", PPU_BYTES_ARG(line));
    }
    return ppu_fail(err, PPU_FAILED, "name a new file, or the journal of an earlier run",
                    "the file is not a journal");
}

/* "CHECKSUM KIND ..." */
static ppu_status take_line(struct ppu_journal *journal, struct ppu_bytes line,
                            struct ppu_error *err)
{
    line.size -= ppu_bytes_ends(line, "\r");
    if (journal->line_count == 0) {
        return take_header(line, err);
    }
    if (line.size == 0) {
        return PPU_OK;
    }
    struct ppu_bytes sum = ppu_bytes_cut(&line, ' ');
    if (line.size >= LONGEST_LINE || !ppu_bytes_is(sum, checksum_of(line).text)) {
        return damaged(journal, err);
    }
    struct ppu_bytes kind = ppu_bytes_cut(&line, ' ');
    if (ppu_bytes_is(kind, "begin") || ppu_bytes_is(kind, "done")) {
        return take_upload(journal, line, ppu_bytes_is(kind, "done"), err);
    }
    return ppu_bytes_is(kind, "version") ? take_version(journal, line, err) : damaged(journal, err);
}

/* Takes the whole lines off the front of `rest`. What stays at the very end is a torn line. */
static ppu_status take_lines(struct ppu_journal *journal, struct ppu_bytes *rest,
                             struct ppu_error *err)
{
    while (rest->size && memchr(rest->data, '\n', rest->size)) {
        struct ppu_bytes line = ppu_bytes_cut(rest, '\n');
        PPU_TRY(take_line(journal, line, err));
        journal->line_count++;
        journal->whole_size += line.size + 1;
    }
    if (journal->line_count == 0 &&
        !ppu_bytes_equal(*rest, ppu_bytes_head(PPU_LITERAL(HEADER), rest->size))) {
        return take_header(*rest, err);
    }
    return rest->size < CHUNK ? PPU_OK : damaged(journal, err);
}

ppu_status ppu_journal_parse(struct ppu_bytes content, struct ppu_journal **journal,
                             size_t *whole_size, struct ppu_error *err)
{
    PPU_AUTO(drop_journal) struct ppu_journal *parsed = new_journal();
    PPU_TRY(parsed ? take_lines(parsed, &content, err) : ppu_out_of_memory(err));
    *whole_size = parsed->whole_size;
    *journal = PPU_TAKE(parsed);
    return PPU_OK;
}

static ppu_status read_file(struct ppu_journal *journal, struct ppu_error *err)
{
    PPU_AUTO_BUFFER chunk = {0};
    for (bool ended = false; !ended;) {
        PPU_TRY(ppu_fd_read_up_to(journal->fd, CHUNK, &chunk, NULL, err));
        ended = chunk.size < CHUNK;
        struct ppu_bytes rest = ppu_buffer_bytes(&chunk);
        PPU_TRY(take_lines(journal, &rest, err));
        memmove(chunk.data, rest.data, rest.size);
        chunk.size = rest.size;
    }
    if (chunk.size && !journal->read_only &&
        ftruncate(journal->fd, (off_t)journal->whole_size) != 0) {
        return ppu_fail_errno(err, "cannot cut off the torn last line");
    }
    return PPU_OK;
}

static ppu_status write_synced(struct ppu_journal *journal, struct ppu_bytes text, bool sync,
                               struct ppu_error *err)
{
    PPU_TRY(ppu_fd_write(journal->fd, text, err));
    return sync && fdatasync(journal->fd) != 0 ? ppu_fail_errno(err, "cannot sync") : PPU_OK;
}

/* The file's name must survive a crash too. */
static ppu_status start_file(struct ppu_journal *journal, struct ppu_error *err)
{
    PPU_TRY(write_synced(journal, PPU_LITERAL(HEADER "\n"), true, err));
    PPU_AUTO_FREE char *folder =
        ppu_format("%.*s.", (int)(ppu_path_base(journal->path) - journal->path), journal->path);
    if (!folder) {
        return ppu_out_of_memory(err);
    }
    PPU_AUTO_FD fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
    }
    return PPU_OK;
}

static ppu_status open_file(struct ppu_journal *journal, struct ppu_error *err)
{
    int mode = journal->read_only ? O_RDONLY : O_RDWR | O_CREAT | O_APPEND;
    journal->fd = open(journal->path, mode | O_CLOEXEC, 0666);
    if (journal->fd < 0) {
        return journal->read_only && errno == ENOENT ? PPU_OK : ppu_fail_errno(err, "cannot open");
    }
    if (!journal->read_only && flock(journal->fd, LOCK_EX | LOCK_NB) != 0) {
        return errno == EWOULDBLOCK ? ppu_fail(err, PPU_FAILED, "wait for that run to end",
                                               "it is locked: another run is using it")
                                    : ppu_fail_errno(err, "cannot lock");
    }
    PPU_TRY(read_file(journal, err));
    return journal->read_only || journal->line_count ? PPU_OK : start_file(journal, err);
}

ppu_status ppu_journal_open(const char *path, bool read_only, struct ppu_journal **journal,
                            struct ppu_error *err)
{
    PPU_AUTO(drop_journal) struct ppu_journal *opened = new_journal();
    if (opened) {
        opened->path = ppu_strdup(path);
    }
    if (!opened || !opened->path) {
        return ppu_out_of_memory(err);
    }
    opened->read_only = read_only;
    PPU_TRY_AT(open_file(opened, err), err, "the journal %s", path);
    *journal = PPU_TAKE(opened);
    return PPU_OK;
}

/* A failed write can leave half a line, which must stay the last. */
static ppu_status append(struct ppu_journal *journal, const char *text, bool sync,
                         struct ppu_error *err)
{
    char line[LONGEST_LINE + CHECKSUM_DIGITS + 2];
    snprintf(line, sizeof line, "%s %s\n", checksum_of(ppu_bytes_of(text)).text, text);
    pthread_mutex_lock(&journal->lock);
    if (!journal->read_only && journal->failure.status == PPU_OK &&
        write_synced(journal, ppu_bytes_of(line), sync, &journal->failure) != PPU_OK) {
        ppu_error_prefix(&journal->failure, "the journal %s", journal->path);
        ppu_error_hint(&journal->failure, "make room, and run the same command again");
    }
    ppu_status status = journal->failure.status;
    if (status != PPU_OK) {
        *err = journal->failure;
    }
    pthread_mutex_unlock(&journal->lock);
    return status;
}

const char *ppu_journal_version(const struct ppu_journal *journal, const char *project,
                                const char *service)
{
    char prefix[LONGEST_LINE];
    size_t size = (size_t)snprintf(prefix, sizeof prefix, "%s %s =", project, service);
    for (size_t i = 0; i < journal->versions.count; i++) {
        if (strncmp(journal->versions.items[i], prefix, size) == 0) {
            return journal->versions.items[i] + size;
        }
    }
    return NULL;
}

ppu_status ppu_journal_set_version(struct ppu_journal *journal, const char *project,
                                   const char *service, const char *version, struct ppu_error *err)
{
    PPU_AUTO_BUFFER text = {0};
    ppu_buffer_printf(&text, "version %s %s =", project, service);
    ppu_escape_url(&text, ppu_bytes_of(version), "-._:+");
    PPU_TRY(ppu_buffer_check(&text, err));
    PPU_TRY(append(journal, ppu_buffer_text(&text), true, err));
    return take_version(journal, ppu_bytes_skip(ppu_buffer_bytes(&text), strlen("version ")), err);
}

struct key {
    char text[512];
};

static struct key key_of(const char *project, const struct ppu_upload *upload)
{
    char hex[2 * sizeof upload->digest.bytes + 1];
    ppu_hex(hex, upload->digest.bytes, sizeof upload->digest.bytes);
    struct key key;
    snprintf(key.text, sizeof key.text, "%s %u %s %s %s", hex, upload->occurrence, project,
             upload->service, ppu_type_name(upload->type));
    return key;
}

ppu_status ppu_journal_look_up(struct ppu_journal *journal, const char *project,
                               struct ppu_upload *upload, struct ppu_error *err)
{
    upload->occurrence = 0;
    struct key key = key_of(project, upload);
    struct entry *count = find_entry(&journal->occurrences, ppu_bytes_of(key.text));
    if (!count) {
        return ppu_out_of_memory(err);
    }
    upload->occurrence = (uint32_t)++count->value;
    key = key_of(project, upload);
    const struct entry *entry = find_entry(&journal->uploads, ppu_bytes_of(key.text));
    if (!entry) {
        return ppu_out_of_memory(err);
    }
    if (entry->value) {
        upload->time_nanos = entry->value;
        upload->sent_before = true;
        upload->state = entry->done ? PPU_UPLOAD_ARRIVED_BEFORE : PPU_UPLOAD_NOT_SENT;
    }
    return PPU_OK;
}

ppu_status ppu_journal_find_service(const struct ppu_journal *journal, const char *project,
                                    const struct ppu_upload *upload, enum ppu_begun *begun,
                                    struct ppu_error *err)
{
    char split[LONGEST_SERVICE + 32];
    snprintf(split, sizeof split, "%s-%s", upload->service, ppu_variant_name(upload->variant));
    struct ppu_upload first = *upload;
    first.occurrence = 1;
    *begun = PPU_BEGUN_NOWHERE;
    for (int is_split = 0; is_split <= (upload->variant != 0) && journal->uploads.entries.count;
         is_split++) {
        first.service = is_split ? split : upload->service;
        struct entry wanted = {0};
        struct ppu_probe probe;
        PPU_TRY(hash_key(ppu_bytes_of(key_of(project, &first).text), &wanted, err));
        const struct entry *entry = search(&journal->uploads, &wanted, &probe);
        if (entry && entry->value) {
            *begun = is_split ? PPU_BEGUN_IN_VARIANT : PPU_BEGUN_IN_SERVICE;
        }
    }
    return PPU_OK;
}

bool ppu_journal_used_time(const struct ppu_journal *journal, int64_t time_nanos)
{
    uint32_t used;
    return ppu_map_get(&journal->used_microseconds, (uint64_t)(time_nanos / PPU_MICROSECOND),
                       &used);
}

static ppu_status record(struct ppu_journal *journal, bool begins, const char *project,
                         const struct ppu_upload *upload, struct ppu_error *err)
{
    char text[LONGEST_LINE];
    snprintf(text, sizeof text, "%s %lld %s", begins ? "begin" : "done",
             (long long)upload->time_nanos, key_of(project, upload).text);
    /* Losing a "done" only causes a resend with the same time, so the next sync is soon enough. */
    return append(journal, text, begins, err);
}

ppu_status ppu_journal_begin(struct ppu_journal *journal, const char *project,
                             const struct ppu_upload *upload, struct ppu_error *err)
{
    return record(journal, true, project, upload, err);
}

ppu_status ppu_journal_done(struct ppu_journal *journal, const char *project,
                            const struct ppu_upload *upload, struct ppu_error *err)
{
    return record(journal, false, project, upload, err);
}

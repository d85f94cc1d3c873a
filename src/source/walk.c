#include "source/walk.h"

#include "base/clock.h"
#include "base/decompress.h"
#include "base/file.h"
#include "base/text.h"
#include "source/archive.h"
#include "source/url.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

/* Enough for a whole zstd block, which must be in hand to see what is inside. */
enum { START_SIZE = 256 * 1024, LONGEST_LIST = 1 << 30 };

#define ELF_MAGIC "\177ELF"

/* A folder or an archive that is being walked. */
struct level {
    char *name;
    struct ppu_names entries;
    size_t next_entry;
    struct ppu_archive *archive;
};

struct ppu_walk {
    struct ppu_walk_options options;
    struct ppu_names listed; /* From -files_from. */
    size_t next_source;
    size_t next_in_memory;
    PPU_ARRAY(struct ppu_fetch) fetches;
    size_t next_fetch;
    PPU_ARRAY(struct level) levels;
    size_t open_archives;
    struct ppu_map seen_folders;
};

static void leave_level(struct ppu_walk *walk)
{
    struct level *level = &walk->levels.items[--walk->levels.count];
    walk->open_archives -= level->archive != NULL;
    free(level->name);
    ppu_names_free(&level->entries);
    ppu_archive_free(level->archive);
}

void ppu_walk_free(struct ppu_walk *walk)
{
    if (!walk) {
        return;
    }
    while (walk->levels.count) {
        leave_level(walk);
    }
    for (size_t i = 0; i < walk->fetches.count; i++) {
        ppu_fetch_free(&walk->fetches.items[i]);
    }
    free(walk->fetches.items);
    free(walk->levels.items);
    ppu_names_free(&walk->listed);
    ppu_map_free(&walk->seen_folders);
    free(walk);
}

size_t ppu_walk_source_count(const struct ppu_walk *walk)
{
    const struct ppu_sources *sources = walk->options.sources;
    return sources->names.count + walk->listed.count + sources->in_memory_count;
}

static const char *source_at(const struct ppu_walk *walk, size_t index)
{
    const struct ppu_names *names = &walk->options.sources->names;
    return index < names->count                        ? names->items[index]
           : index - names->count < walk->listed.count ? walk->listed.items[index - names->count]
                                                       : NULL;
}

/* A glob may match the whole path, or any tail of it that starts after a separator. */
static bool is_included(const struct ppu_walk *walk, const char *path)
{
    const struct ppu_names *globs = &walk->options.sources->include;
    for (size_t i = 0; i < globs->count; i++) {
        for (const char *tail = path; tail;
             tail = strpbrk(tail, "/:"), tail = tail ? tail + 1 : NULL) {
            int flags = strstr(globs->items[i], "**") ? 0 : FNM_PATHNAME;
            if (fnmatch(globs->items[i], tail, flags) == 0) {
                return true;
            }
        }
    }
    return globs->count == 0;
}

static ppu_status read_list(struct ppu_walk *walk, const char *path, struct ppu_error *err)
{
    PPU_AUTO_BUFFER raw = {0};
    PPU_AUTO_BUFFER decoded = {0};
    PPU_TRY(
        strcmp(path, "-") == 0
            ? ppu_fd_read_up_to(STDIN_FILENO, LONGEST_LIST, &raw, walk->options.access->cancel, err)
            : ppu_file_read(path, LONGEST_LIST, &raw, walk->options.access->cancel, err));
    struct ppu_bytes rest = ppu_buffer_bytes(&raw);
    /* Short names with a zero byte after each can look like UTF-16, but hold no line end. */
    if (memchr(rest.data, '\n', rest.size) || (rest.size && rest.data[rest.size - 1] != '\0') ||
        ppu_bytes_starts(rest, "\xff\xfe")) {
        ppu_text_decode(&rest, &decoded);
    }
    PPU_TRY(ppu_buffer_check(&decoded, err));
    /* `find -print0` separates names with zero bytes. */
    char separator = memchr(rest.data, '\0', rest.size) ? '\0' : '\n';
    while (rest.size) {
        struct ppu_bytes line = ppu_bytes_cut(&rest, separator);
        line.size -= separator == '\n' && ppu_bytes_ends(line, "\r");
        PPU_AUTO_FREE char *name = ppu_strndup(line.data, line.size);
        /* Stray spaces are forgiven, unless a file really has them in its name. */
        if (name && ppu_bytes_trim(line).size != line.size && !ppu_file_exists(name)) {
            line = ppu_bytes_trim(line);
            memcpy(name, line.data, line.size);
            name[line.size] = '\0';
        }
        if (!name || (line.size && !ppu_names_add(&walk->listed, name))) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

static ppu_status fetch_urls(struct ppu_walk *walk, const struct ppu_notes *notes,
                             struct ppu_error *err)
{
    const char *source;
    for (size_t i = 0; (source = source_at(walk, i)); i++) {
        if (ppu_url_is_source(source) &&
            !PPU_PUSH(walk->fetches, (struct ppu_fetch){.source = source})) {
            return ppu_out_of_memory(err);
        }
    }
    if (walk->fetches.count == 0) {
        return PPU_OK;
    }
    struct ppu_fetch_options options = {.access = walk->options.access,
                                        .seconds = walk->options.seconds,
                                        .max_size = walk->options.max_size,
                                        .keep_copy = true};
    PPU_TRY(ppu_url_fetch_all(walk->fetches.items, walk->fetches.count, &options, notes, err));
    size_t fetched = 0;
    for (size_t i = 0; i < walk->fetches.count; i++) {
        fetched += walk->fetches.items[i].err.status == PPU_OK;
    }
    if (walk->options.keep_going) {
        ppu_say(notes, "Fetched %zu source profiles out of %zu", fetched, walk->fetches.count);
    }
    return PPU_OK;
}

ppu_status ppu_walk_new(const struct ppu_walk_options *options, struct ppu_walk **walk,
                        const struct ppu_notes *notes, struct ppu_error *err)
{
    PPU_AUTO(ppu_walk_drop) struct ppu_walk *fresh = ppu_calloc(1, sizeof *fresh);
    if (!fresh) {
        return ppu_out_of_memory(err);
    }
    fresh->options = *options;
    if (options->sources->files_from) {
        PPU_TRY_AT(read_list(fresh, options->sources->files_from, err), err, "-files_from");
    }
    PPU_TRY(fetch_urls(fresh, notes, err));
    *walk = PPU_TAKE(fresh);
    return PPU_OK;
}

bool ppu_path_is_executable(const char *path)
{
    struct stat info;
    char magic[sizeof ELF_MAGIC - 1];
    /* Opening a pipe would disturb its writer. */
    PPU_AUTO_FD fd =
        stat(path, &info) == 0 && S_ISREG(info.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    return fd >= 0 && read(fd, magic, sizeof magic) == sizeof magic &&
           memcmp(magic, ELF_MAGIC, sizeof magic) == 0;
}

/* The functions below free the input's name when it turns out to be a container, or unwanted. */

static ppu_status enter_archive(struct ppu_walk *walk, struct ppu_stream *stream,
                                struct ppu_input *input, struct ppu_error *err)
{
    if (walk->open_archives == PPU_MAX_NESTING) {
        return ppu_fail(err, PPU_LIMIT, NULL, "archives are nested more than the limit of %d deep",
                        PPU_MAX_NESTING);
    }
    if (!PPU_RESERVE(walk->levels, 1)) {
        return ppu_out_of_memory(err);
    }
    struct level level = {0};
    struct ppu_stream rest = *stream;
    stream->fd = -1;
    PPU_TRY(ppu_archive_open(&input->data, rest, &level.archive, err));
    level.name = PPU_TAKE(input->name);
    walk->levels.items[walk->levels.count++] = level;
    walk->open_archives++;
    return PPU_OK;
}

static ppu_status read_stream(struct ppu_walk *walk, struct ppu_stream *stream, bool wanted,
                              bool has_path, struct ppu_input *input, struct ppu_error *err)
{
    size_t limit = walk->options.max_size;
    PPU_TRY(ppu_stream_read(*stream, START_SIZE, &input->data, err));
    struct ppu_bytes start = ppu_buffer_bytes(&input->data);
    bool is_archive = false;
    PPU_TRY(ppu_archive_recognize(start, input->name, &is_archive, err));
    if (is_archive) {
        return enter_archive(walk, stream, input, err);
    }
    input->is_executable = ppu_bytes_starts(start, ELF_MAGIC);
    if (input->is_executable && has_path) {
        ppu_buffer_free(&input->data);
        return PPU_OK;
    }
    if (!wanted && !input->is_executable) {
        ppu_input_free(input);
        return PPU_OK;
    }
    struct stat info;
    bool too_large = !stream->archive && fstat(stream->fd, &info) == 0 && S_ISREG(info.st_mode) &&
                     (uint64_t)info.st_size > limit;
    if (!too_large && start.size == START_SIZE) {
        PPU_TRY(ppu_stream_read(*stream, limit + 1, &input->data, err));
    }
    if (!too_large && input->data.size <= limit) {
        return PPU_OK;
    }
    start = ppu_bytes_head(ppu_buffer_bytes(&input->data), START_SIZE);
    if (!input->named && !ppu_compression_of(start) && !ppu_format_recognizes_start(start)) {
        return ppu_fail(err, PPU_NOT_PROFILE, NULL, "not a profile");
    }
    return ppu_fail(err, PPU_LIMIT, "if it really is a profile, raise -max_input_size",
                    "it is larger than the limit of %zu bytes", limit);
}

static ppu_status enter_folder(struct ppu_walk *walk, const struct stat *info,
                               struct ppu_input *input, struct ppu_error *err)
{
    /* Each folder once, however many links lead to it; that also ends every loop. */
    uint64_t identity = ppu_hash_pair(info->st_ino, info->st_dev);
    uint32_t seen;
    if (ppu_map_get(&walk->seen_folders, identity, &seen)) {
        ppu_input_free(input);
        return PPU_OK;
    }
    if (!ppu_map_put(&walk->seen_folders, identity, 1) || !PPU_RESERVE(walk->levels, 1)) {
        return ppu_out_of_memory(err);
    }
    PPU_AUTO(ppu_names_free) struct ppu_names entries = {0};
    PPU_TRY(ppu_folder_list(input->name, &entries, err));
    walk->levels.items[walk->levels.count++] =
        (struct level){.name = PPU_TAKE(input->name), .entries = entries};
    entries = (struct ppu_names){0};
    return PPU_OK;
}

static void close_stream(struct ppu_stream *stream)
{
    ppu_fd_close(&stream->fd);
}

/* A second run would otherwise count what the first one wrote. */
static bool is_own_output(const struct ppu_walk *walk, const struct stat *info)
{
    const struct ppu_sources *sources = walk->options.sources;
    for (size_t i = 0; i < PPU_COUNT(sources->own_outputs); i++) {
        struct stat output;
        if (sources->own_outputs[i] && stat(sources->own_outputs[i], &output) == 0 &&
            output.st_ino == info->st_ino && output.st_dev == info->st_dev) {
            return true;
        }
    }
    return false;
}

static ppu_status visit_path(struct ppu_walk *walk, bool wanted, struct ppu_input *input,
                             struct ppu_error *err)
{
    struct stat info;
    bool exists = stat(input->name, &info) == 0;
    if (exists && !input->named && is_own_output(walk, &info)) {
        return ppu_fail(err, PPU_NOT_PROFILE, NULL, "this command's own output");
    }
    if (exists && S_ISDIR(info.st_mode)) {
        return enter_folder(walk, &info, input, err);
    }
    bool regular = exists && S_ISREG(info.st_mode);
    if (!wanted && (!regular || access(input->name, R_OK) != 0)) {
        ppu_input_free(input);
        return PPU_OK;
    }
    if (!input->named && !regular && (exists || lstat(input->name, &info) == 0)) {
        return ppu_fail(err, PPU_NOT_PROFILE, NULL, "not a regular file");
    }
    PPU_AUTO(close_stream)
    struct ppu_stream stream = {.fd = open(input->name, O_RDONLY | O_CLOEXEC),
                                .cancel = walk->options.access->cancel};
    if (stream.fd < 0) {
        return ppu_fail_errno(err, "cannot open");
    }
    input->file_time_nanos = regular ? info.st_mtim.tv_sec * PPU_SECOND + info.st_mtim.tv_nsec : 0;
    return read_stream(walk, &stream, wanted, regular, input, err);
}

static ppu_status next_in_folder(struct ppu_walk *walk, struct level *level,
                                 struct ppu_input *input, struct ppu_error *err)
{
    if (level->next_entry == level->entries.count) {
        leave_level(walk);
        return PPU_OK;
    }
    input->name =
        ppu_format("%s%s%s", level->name, ppu_bytes_ends(ppu_bytes_of(level->name), "/") ? "" : "/",
                   level->entries.items[level->next_entry++]);
    return input->name ? visit_path(walk, is_included(walk, input->name), input, err)
                       : ppu_out_of_memory(err);
}

static ppu_status next_in_archive(struct ppu_walk *walk, struct level *level,
                                  struct ppu_input *input, struct ppu_error *err)
{
    struct ppu_member member;
    ppu_status status = ppu_archive_next(level->archive, &member, err);
    if (status != PPU_OK || !member.path) {
        input->name = status == PPU_OK ? NULL : PPU_TAKE(level->name);
        leave_level(walk);
        return status;
    }
    input->name = ppu_format("%s:%s", level->name, member.path);
    if (!input->name) {
        return ppu_out_of_memory(err);
    }
    input->file_time_nanos = member.time_nanos;
    bool wanted = is_included(walk, input->name);
    if (member.link_target && wanted) {
        return ppu_fail(err, PPU_NOT_PROFILE, NULL, "a link to %.200s", member.link_target);
    }
    struct ppu_stream stream = {
        .fd = -1, .archive = level->archive, .cancel = walk->options.access->cancel};
    return read_stream(walk, &stream, wanted, false, input, err);
}

static ppu_status take_fetched(struct ppu_walk *walk, struct ppu_input *input,
                               struct ppu_error *err)
{
    struct ppu_fetch *fetch = &walk->fetches.items[walk->next_fetch++];
    input->name = ppu_strdup(fetch->shown ? fetch->shown : "a URL");
    input->url = fetch->url;
    input->variant = fetch->variant;
    input->file_time_nanos = fetch->time_nanos;
    if (!input->name) {
        return ppu_out_of_memory(err);
    }
    if (fetch->err.status != PPU_OK) {
        *err = fetch->err;
        return err->status;
    }
    input->data = ppu_buffer_take(&fetch->body);
    return input->data.size || !fetch->kept_path
               ? PPU_OK
               : ppu_file_read(fetch->kept_path, walk->options.max_size, &input->data,
                               walk->options.access->cancel, err);
}

static ppu_status next_named(struct ppu_walk *walk, const char *source, struct ppu_input *input,
                             struct ppu_error *err)
{
    bool listed = walk->next_source++ >= walk->options.sources->names.count;
    input->named = true;
    if (walk->next_fetch < walk->fetches.count &&
        walk->fetches.items[walk->next_fetch].source == source) {
        return take_fetched(walk, input, err);
    }
    bool is_stdin = !listed && strcmp(source, "-") == 0;
    input->name = ppu_strdup(is_stdin ? "stdin" : source);
    if (!input->name) {
        return ppu_out_of_memory(err);
    }
    ppu_map_free(&walk->seen_folders);
    if (!is_stdin) {
        return visit_path(walk, !listed || is_included(walk, source), input, err);
    }
    PPU_AUTO(close_stream)
    struct ppu_stream stream = {.fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3),
                                .cancel = walk->options.access->cancel};
    return stream.fd < 0 ? ppu_fail_errno(err, "cannot read")
                         : read_stream(walk, &stream, true, false, input, err);
}

static ppu_status next_in_memory(struct ppu_walk *walk, struct ppu_input *input,
                                 struct ppu_error *err)
{
    const struct ppu_memory_source *source =
        &walk->options.sources->in_memory[walk->next_in_memory++];
    *input = (struct ppu_input){.name = ppu_strdup(source->name),
                                .file_time_nanos = ppu_clock_now(),
                                .url = source->url,
                                .variant = source->variant,
                                .named = true};
    ppu_buffer_add(&input->data, source->bytes);
    return input->name ? ppu_buffer_check(&input->data, err) : ppu_out_of_memory(err);
}

ppu_status ppu_walk_next(struct ppu_walk *walk, struct ppu_input *input, struct ppu_error *err)
{
    while (!input->name) {
        ppu_input_free(input);
        PPU_TRY(ppu_cancel_check(walk->options.access->cancel, err));
        const char *source = source_at(walk, walk->next_source);
        if (walk->levels.count) {
            struct level *level = &walk->levels.items[walk->levels.count - 1];
            PPU_TRY(level->archive ? next_in_archive(walk, level, input, err)
                                   : next_in_folder(walk, level, input, err));
        } else if (source) {
            PPU_TRY(next_named(walk, source, input, err));
        } else if (walk->next_in_memory < walk->options.sources->in_memory_count) {
            PPU_TRY(next_in_memory(walk, input, err));
        } else {
            break;
        }
    }
    return PPU_OK;
}

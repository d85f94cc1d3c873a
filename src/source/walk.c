/* Opens each source when its turn comes, and goes down into what holds more. */
#include "base/decompress.h"
#include "base/file.h"
#include "format/format.h"
#include "source/kind.h"

#include <sys/stat.h>

/* Enough for a whole zstd block, which must be in hand to see what is inside. */
enum { START_SIZE = 256 * 1024 };

/* The first that claims a source has it. */
static const struct ppu_source_kind *const kinds[] = {&ppu_memory_kind, &ppu_http_kind,
                                                      &ppu_file_kind};

struct ppu_walk {
    struct ppu_source_context context;
    void *states[PPU_COUNT(kinds)];
    struct ppu_names listed;
    PPU_ARRAY(const char *) sources; /* The named, the listed, and NULL for one in memory. */
    uint8_t *kind_of;                /* For each source. */
    size_t opened;
    PPU_ARRAY(struct ppu_container *) containers;
    size_t open_archives;
};

void ppu_input_free(struct ppu_input *input)
{
    free(input->name);
    ppu_buffer_free(&input->data);
    if (input->has_rest) {
        ppu_fd_close(&input->rest_fd);
    }
    *input = (struct ppu_input){0};
}

static void drop_entry(struct ppu_entry *entry)
{
    ppu_input_free(&entry->input);
    ppu_fd_close(&entry->rest.fd);
    if (entry->container) {
        entry->container->free(entry->container);
    }
}

static void leave_container(struct ppu_walk *walk)
{
    struct ppu_container *container = walk->containers.items[--walk->containers.count];
    walk->open_archives -= container->is_archive;
    container->free(container);
}

void ppu_walk_free(struct ppu_walk *walk)
{
    if (!walk) {
        return;
    }
    while (walk->containers.count) {
        leave_container(walk);
    }
    for (size_t i = 0; i < PPU_COUNT(kinds); i++) {
        if (walk->states[i] && kinds[i]->end) {
            kinds[i]->end(walk->states[i]);
        }
    }
    free(walk->containers.items);
    free(walk->sources.items);
    free(walk->kind_of);
    ppu_names_free(&walk->listed);
    free(walk);
}

size_t ppu_walk_source_count(const struct ppu_walk *walk)
{
    return walk->sources.count;
}

static ppu_status collect_sources(struct ppu_walk *walk, struct ppu_error *err)
{
    const struct ppu_sources *sources = walk->context.sources;
    if (sources->files_from) {
        PPU_TRY_AT(
            ppu_list_read(sources->files_from, &walk->listed, walk->context.observer->cancel, err),
            err, "-files_from");
    }
    size_t named = sources->names.count;
    size_t count = named + walk->listed.count + (sources->in_memory != NULL);
    walk->kind_of = ppu_calloc(count, sizeof *walk->kind_of);
    if (!walk->kind_of || !PPU_RESERVE(walk->sources, count)) {
        return ppu_out_of_memory(err);
    }
    for (size_t i = 0; i < count; i++) {
        const char *source = i < named                        ? sources->names.items[i]
                             : i - named < walk->listed.count ? walk->listed.items[i - named]
                                                              : NULL;
        walk->sources.items[walk->sources.count++] = source;
        while (!kinds[walk->kind_of[i]]->claims(source)) {
            walk->kind_of[i]++;
        }
    }
    return PPU_OK;
}

static ppu_status begin_kinds(struct ppu_walk *walk, struct ppu_error *err)
{
    PPU_AUTO_FREE const char **claimed = ppu_calloc(walk->sources.count, sizeof *claimed);
    if (!claimed) {
        return ppu_out_of_memory(err);
    }
    for (size_t kind = 0; kind < PPU_COUNT(kinds); kind++) {
        size_t count = 0;
        for (size_t i = 0; i < walk->sources.count; i++) {
            if (walk->kind_of[i] == kind) {
                claimed[count++] = walk->sources.items[i];
            }
        }
        PPU_TRY(count ? kinds[kind]->begin(&walk->context, claimed, count, &walk->states[kind], err)
                      : PPU_OK);
    }
    return PPU_OK;
}

ppu_status ppu_walk_new(const struct ppu_sources *sources, const struct ppu_fetch_options *options,
                        const struct ppu_observer *observer, struct ppu_walk **walk,
                        struct ppu_error *err)
{
    PPU_AUTO(ppu_walk_drop) struct ppu_walk *fresh = ppu_calloc(1, sizeof *fresh);
    if (!fresh) {
        return ppu_out_of_memory(err);
    }
    fresh->context = (struct ppu_source_context){sources, options, observer};
    PPU_TRY(collect_sources(fresh, err));
    PPU_TRY(begin_kinds(fresh, err));
    *walk = PPU_TAKE(fresh);
    return PPU_OK;
}

static ppu_status open_source(struct ppu_walk *walk, struct ppu_entry *entry, struct ppu_error *err)
{
    const struct ppu_sources *sources = walk->context.sources;
    size_t index = walk->opened++;
    const char *source = walk->sources.items[index];
    entry->is_listed = source && index >= sources->names.count;
    entry->input.is_named = true;
    entry->input.name =
        source ? ppu_source_display_name(source) : ppu_strdup(sources->in_memory->name);
    if (!entry->input.name) {
        return ppu_out_of_memory(err);
    }
    return kinds[walk->kind_of[index]]->open(walk->states[walk->kind_of[index]], source, entry,
                                             err);
}

static ppu_status open_next(struct ppu_walk *walk, struct ppu_entry *entry, struct ppu_error *err)
{
    if (!walk->containers.count) {
        return open_source(walk, entry, err);
    }
    struct ppu_container *container = walk->containers.items[walk->containers.count - 1];
    bool has_ended = false;
    ppu_status status = container->next(container, entry, &has_ended, err);
    if (has_ended) {
        leave_container(walk);
    }
    return status;
}

static ppu_status read_whole(const struct ppu_walk *walk, struct ppu_entry *entry,
                             struct ppu_error *err)
{
    struct ppu_input *input = &entry->input;
    size_t limit = walk->context.options->max_size;
    ppu_status status = input->data.size > limit ? PPU_LIMIT
                        : input->data.size < START_SIZE
                            ? PPU_OK
                            : ppu_stream_read_all(&entry->rest, limit, &input->data, err);
    if (status != PPU_LIMIT) {
        return status;
    }
    struct ppu_bytes start = ppu_bytes_head(ppu_buffer_bytes(&input->data), START_SIZE);
    if (!input->is_named && !ppu_compression_of(start) && !ppu_format_recognizes_start(start)) {
        return ppu_fail(err, PPU_NOT_PROFILE, NULL,
                        "it is larger than the limit of %zu bytes, and does not start as a profile",
                        limit);
    }
    return ppu_fail(err, PPU_LIMIT, "if it really is a profile, raise -max_input_size",
                    "it is larger than the limit of %zu bytes", limit);
}

static ppu_status read_or_keep_open(const struct ppu_walk *walk, struct ppu_entry *entry,
                                    struct ppu_error *err)
{
    struct ppu_input *input = &entry->input;
    struct stat info;
    if (input->data.size == START_SIZE && !entry->rest.archive &&
        fstat(entry->rest.fd, &info) == 0 && S_ISREG(info.st_mode)) {
        PPU_TRY(ppu_format_is_streamed(ppu_buffer_bytes(&input->data), entry->rest.fd,
                                       &input->has_rest, err));
    }
    if (!input->has_rest) {
        return read_whole(walk, entry, err);
    }
    input->rest_fd = entry->rest.fd;
    entry->rest.fd = -1;
    return PPU_OK;
}

/* Leaves an input, or a container, or nothing if the entry is not wanted. */
static ppu_status look_inside(const struct ppu_walk *walk, struct ppu_entry *entry,
                              struct ppu_error *err)
{
    struct ppu_input *input = &entry->input;
    PPU_TRY(ppu_stream_read(&entry->rest, START_SIZE, &input->data, err));
    struct ppu_bytes start = ppu_buffer_bytes(&input->data);
    bool is_archive = false;
    PPU_TRY(ppu_archive_recognize(start, input->name, &is_archive, err));
    if (is_archive) {
        return walk->open_archives < PPU_MAX_NESTING
                   ? ppu_members_open(entry, &walk->context, err)
                   : ppu_fail(err, PPU_LIMIT, NULL,
                              "archives are nested more than the limit of %d deep",
                              PPU_MAX_NESTING);
    }
    input->is_executable = ppu_bytes_starts(start, "\177ELF");
    if (input->is_executable && entry->has_path) {
        ppu_buffer_free(&input->data);
    } else if (!input->is_executable && !ppu_entry_is_included(entry, walk->context.sources)) {
        ppu_input_free(input);
    } else {
        PPU_TRY(ppu_entry_describe_stored(entry, err));
        return read_or_keep_open(walk, entry, err);
    }
    return PPU_OK;
}

static ppu_status step(struct ppu_walk *walk, struct ppu_entry *entry, struct ppu_error *err)
{
    PPU_TRY(ppu_cancel_check(walk->context.observer->cancel, err));
    PPU_TRY(open_next(walk, entry, err));
    PPU_TRY(entry->input.name ? look_inside(walk, entry, err) : PPU_OK);
    if (entry->container) {
        if (!PPU_PUSH(walk->containers, entry->container)) {
            return ppu_out_of_memory(err);
        }
        walk->open_archives += PPU_TAKE(entry->container)->is_archive;
    }
    return PPU_OK;
}

ppu_status ppu_walk_next(struct ppu_walk *walk, struct ppu_input *input, struct ppu_error *err)
{
    ppu_status status = PPU_OK;
    while (status == PPU_OK && !input->name &&
           (walk->containers.count || walk->opened < walk->sources.count)) {
        PPU_AUTO(drop_entry)
        struct ppu_entry entry = {.rest = {.fd = -1, .cancel = walk->context.observer->cancel}};
        status = step(walk, &entry, err);
        if (entry.input.name) {
            *input = entry.input;
            entry.input = (struct ppu_input){0};
        }
    }
    return status;
}

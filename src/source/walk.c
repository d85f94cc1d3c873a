/* Opens the sources in order, and goes depth first into each container: a folder, an archive or a
 * prefix of a bucket. An archive is known by its first bytes, so it may come from any kind of
 * source. */
#include "base/file.h"
#include "render/render.h"
#include "source/inner_stores.h"
#include "source/kind.h"
#include "source/stored.h"

/* The first kind that claims a source opens it. */
static const struct ppu_source_kind *const kinds[] = {&ppu_memory_kind, &ppu_bucket_kind,
                                                      &ppu_http_kind, &ppu_file_kind};

struct source {
    const char *text; /* It is NULL for a source in memory. */
    uint8_t kind;
    bool is_listed;
    enum ppu_share share;
};

struct ppu_walk {
    struct ppu_source_context context;
    void *states[PPU_COUNT(kinds)];
    struct ppu_names listed;
    PPU_ARRAY(struct source) sources;
    size_t opened;
    size_t found_archive; /* Inside an archive that was not named, this is the size of its name. */
    PPU_ARRAY(struct ppu_container *) containers;
    struct ppu_path_context paths;
    struct ppu_stores stores;
    struct ppu_inner_stores inner;
    uint64_t object; /* This is the key of the object that the open archives are in. */
};

static void drop_visit(struct ppu_visit *visit)
{
    ppu_source_file_free(&visit->file);
    ppu_fd_close(&visit->rest.fd);
    if (visit->container) {
        visit->container->free(visit->container);
    }
}

static void leave_container(struct ppu_walk *walk)
{
    struct ppu_container *container = walk->containers.items[--walk->containers.count];
    walk->paths.archive_count -= container->is_archive;
    walk->paths.is_inside = walk->containers.count > 0;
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
    ppu_include_free(&walk->context);
    ppu_layout_free(walk->paths.layout);
    ppu_stores_free(&walk->stores);
    ppu_spooled_files_free(&walk->inner.spooled);
    ppu_names_free(&walk->listed);
    free(walk);
}

size_t ppu_walk_source_count(const struct ppu_walk *walk)
{
    return walk->sources.count;
}

bool ppu_walk_left_any(const struct ppu_walk *walk)
{
    return walk->paths.foreign_count > 0;
}

static ppu_status add_source(struct ppu_walk *walk, struct source source, struct ppu_error *err)
{
    while (!kinds[source.kind]->claims(source.text)) {
        source.kind++;
    }
    if (kinds[source.kind]->is_one_file && kinds[source.kind]->is_one_file(source.text)) {
        PPU_AUTO_FREE char *name = ppu_source_display_name(source.text);
        if (!name) {
            return ppu_out_of_memory(err);
        }
        PPU_TRY(ppu_share_of(&walk->paths, name, &source.share, err));
    }
    return source.share == PPU_SHARE_THEIRS || PPU_PUSH(walk->sources, source)
               ? PPU_OK
               : ppu_out_of_memory(err);
}

static ppu_status collect_sources(struct ppu_walk *walk, struct ppu_error *err)
{
    const struct ppu_sources *sources = walk->context.sources;
    if (sources->files_from) {
        PPU_TRY_AT(
            ppu_list_read(sources->files_from, &walk->listed, walk->context.observer->cancel, err),
            err, "-files_from");
    }
    for (size_t i = 0; i < sources->names.count; i++) {
        PPU_TRY(add_source(walk, (struct source){.text = sources->names.items[i]}, err));
    }
    for (size_t i = 0; i < walk->listed.count; i++) {
        PPU_TRY(add_source(walk, (struct source){.text = walk->listed.items[i], .is_listed = true},
                           err));
    }
    return sources->in_memory ? add_source(walk, (struct source){0}, err) : PPU_OK;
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
            if (walk->sources.items[i].kind == kind) {
                claimed[count++] = walk->sources.items[i].text;
            }
        }
        if (count) {
            PPU_TRY(kinds[kind]->begin(&walk->context, claimed, count, &walk->states[kind], err));
        }
    }
    return PPU_OK;
}

ppu_status ppu_walk_new(const struct ppu_sources *sources, const struct ppu_fetch_options *options,
                        struct ppu_walk_owner owner, const struct ppu_observer *observer,
                        struct ppu_walk **walk, struct ppu_error *err)
{
    PPU_AUTO(ppu_walk_drop) struct ppu_walk *fresh = ppu_calloc(1, sizeof *fresh);
    if (!fresh) {
        return ppu_out_of_memory(err);
    }
    fresh->context = (struct ppu_source_context){
        .sources = sources, .options = options, .observer = observer, .paths = &fresh->paths};
    fresh->paths = (struct ppu_path_context){.sources = sources, .owner = owner};
    if (sources->layout) {
        PPU_TRY(ppu_layout_new(sources->layout, &fresh->paths.layout, err));
    }
    PPU_TRY(ppu_include_compile(&fresh->context, err));
    PPU_TRY(collect_sources(fresh, err));
    PPU_TRY(begin_kinds(fresh, err));
    *walk = PPU_TAKE(fresh);
    return PPU_OK;
}

static ppu_status open_source(struct ppu_walk *walk, struct ppu_visit *visit, struct ppu_error *err)
{
    const struct source *source = &walk->sources.items[walk->opened++];
    walk->paths.has_loose_profile = false;
    visit->is_listed = source->is_listed;
    visit->share = source->share;
    visit->file.is_named = true;
    visit->file.name = source->text ? ppu_source_display_name(source->text)
                                    : ppu_strdup(walk->context.sources->in_memory->name);
    return visit->file.name
               ? kinds[source->kind]->open(walk->states[source->kind], source->text, visit, err)
               : ppu_out_of_memory(err);
}

static ppu_status open_next(struct ppu_walk *walk, struct ppu_visit *visit, struct ppu_error *err)
{
    if (!walk->containers.count) {
        return open_source(walk, visit, err);
    }
    struct ppu_container *container = walk->containers.items[walk->containers.count - 1];
    bool has_ended = false;
    ppu_status status = container->next(container, visit, &has_ended, err);
    if (has_ended) {
        leave_container(walk);
    }
    return status;
}

/* Drops a file of another shard. No other shard opens an archive that is ours, so there the file
 * would be lost, which is an error. */
static ppu_status leave_to_others(const struct ppu_walk *walk, struct ppu_source_file *file,
                                  struct ppu_error *err)
{
    for (size_t i = 0; i < walk->containers.count; i++) {
        if (walk->containers.items[i]->is_ours) {
            return ppu_fail(
                err, PPU_USAGE, "name the archive as a source, or give it an ending such as .tar",
                "-shard gave its archive to this task alone, by the archive's path, but "
                "it is of another task's deployment");
        }
    }
    ppu_source_file_free(file);
    return PPU_OK;
}

static ppu_status take_input(struct ppu_walk *walk, struct ppu_visit *visit, struct ppu_error *err)
{
    struct ppu_source_file *file = &visit->file;
    struct ppu_path_context *paths = &walk->paths;
    bool is_inner = ppu_inner_stores_claim(&walk->inner, paths, file);
    if (is_inner && paths->has_loose_profile) {
        ppu_inner_stores_pass_over(&walk->inner, file);
        return PPU_OK;
    }
    PPU_TRY(ppu_visit_read_or_keep_open(visit, walk->context.options->max_size, err));
    PPU_TRY(ppu_stores_describe(&walk->stores, paths, file, visit->has_path, err));
    if (file->name && paths->layout) {
        PPU_TRY(ppu_apply_layout(paths, file, err));
    }
    if (is_inner) {
        /* The members of an archive would come out apart from the rest of their object. */
        file->object = paths->archive_count ? 0 : file->object;
        return ppu_spooled_files_add(&walk->inner.spooled, file, visit->has_path, err);
    }
    return PPU_OK;
}

/* Leaves a file, or a container, or nothing if the file is not wanted. */
static ppu_status look_inside(struct ppu_walk *walk, struct ppu_visit *visit, struct ppu_error *err)
{
    const struct ppu_sources *sources = walk->context.sources;
    struct ppu_source_file *file = &visit->file;
    PPU_TRY(ppu_visit_read_start(visit, err));
    struct ppu_bytes start = ppu_buffer_bytes(&file->data);
    bool is_archive = false;
    PPU_TRY(ppu_archive_recognize(start, file->name, &is_archive, err));
    file->is_executable = ppu_bytes_starts(start, "\177ELF");
    if (file->is_executable && visit->has_path) {
        ppu_buffer_free(&file->data);
        return PPU_OK;
    }
    if (file->is_executable) {
        return ppu_visit_read_whole(visit, walk->context.options->max_size, err);
    }
    if (!is_archive && (!ppu_visit_is_included(visit, &walk->context) ||
                        ppu_stores_pass_over(sources, file->name) || ppu_render_is_page(start))) {
        ppu_source_file_free(file);
        return PPU_OK;
    }
    if (visit->share == PPU_SHARE_THEIRS) {
        return leave_to_others(walk, file, err);
    }
    if (!is_archive) {
        return take_input(walk, visit, err);
    }
    if (!walk->paths.archive_count) {
        walk->found_archive = file->is_named ? 0 : strlen(file->name);
    }
    return walk->paths.archive_count < PPU_MAX_NESTING
               ? ppu_members_open(visit, &walk->context, err)
               : ppu_fail(err, PPU_LIMIT, NULL,
                          "archives are nested more than the limit of %d deep", PPU_MAX_NESTING);
}

static ppu_status enter_container(struct ppu_walk *walk, struct ppu_visit *visit,
                                  struct ppu_error *err)
{
    struct ppu_path_context *paths = &walk->paths;
    if (!PPU_PUSH(walk->containers, visit->container)) {
        return ppu_out_of_memory(err);
    }
    const struct ppu_container *container = PPU_TAKE(visit->container);
    paths->root = paths->is_inside ? paths->root : container->name_size;
    paths->is_inside = true;
    if (container->is_archive) {
        paths->archive_ends[paths->archive_count++] = container->name_size - 1;
    }
    return PPU_OK;
}

/* The journal lets a later run skip an object, which then counts as a loose profile. So it must
 * not learn of one that holds only other files, or the stores beside it would be passed over. */
static void set_object(const struct ppu_walk *walk, struct ppu_source_file *file)
{
    const struct ppu_path_context *paths = &walk->paths;
    bool is_recorded = file->is_named || paths->has_loose_profile ||
                       paths->sources->keeps_deployment || file->is_executable ||
                       ppu_is_in_store(file->name);
    file->object = is_recorded ? walk->object : 0;
}

static ppu_status list_needs(const struct ppu_walk *walk, struct ppu_source_file *file,
                             struct ppu_error *err)
{
    const struct ppu_sources *sources = walk->context.sources;
    return ppu_journal_list_needs(
        walk->paths.owner.journal, file->object,
        sources->layout || sources->keeps_deployment ? walk->paths.owner.deployments : NULL,
        sources->keeps_deployment ? NULL : walk->paths.owner.deployment, &file->needs, err);
}

static ppu_status step(struct ppu_walk *walk, struct ppu_visit *visit, struct ppu_error *err)
{
    struct ppu_source_file *file = &visit->file;
    PPU_TRY(ppu_cancel_check(walk->context.observer->cancel, err));
    bool is_in_archive = walk->paths.archive_count > 0;
    walk->found_archive = is_in_archive ? walk->found_archive : 0;
    if (!is_in_archive && ppu_spooled_files_any(&walk->stores.spooled)) {
        return ppu_stores_resume(&walk->stores, &walk->context, file, err);
    }
    ppu_status status = open_next(walk, visit, err);
    if (!is_in_archive) {
        walk->object = file->object;
    }
    PPU_TRY(status);
    if (file->has_arrived) {
        PPU_TRY(list_needs(walk, file, err));
        walk->paths.has_loose_profile |= !ppu_is_in_store(file->name);
    } else if (file->name) {
        PPU_TRY(look_inside(walk, visit, err));
    }
    return visit->container ? enter_container(walk, visit, err) : PPU_OK;
}

static ppu_status find_next(struct ppu_walk *walk, struct ppu_source_file *file,
                            struct ppu_error *err)
{
    if (!walk->containers.count && ppu_spooled_files_any(&walk->inner.spooled)) {
        return ppu_inner_stores_release(&walk->inner, &walk->context, file, err);
    }
    PPU_AUTO(drop_visit)
    struct ppu_visit visit = {.rest = {.fd = -1, .cancel = walk->context.observer->cancel}};
    ppu_status status = step(walk, &visit, err);
    if (visit.file.name) {
        *file = visit.file;
        file->damaged_archive = status == PPU_BAD_PROFILE ? walk->found_archive : 0;
        set_object(walk, file);
        visit.file = (struct ppu_source_file){0};
    }
    return status;
}

ppu_status ppu_walk_next(struct ppu_walk *walk, struct ppu_source_file *file, struct ppu_error *err)
{
    const struct ppu_notes *notes = &walk->context.observer->notes;
    while (!file->name && (walk->containers.count || walk->opened < walk->sources.count ||
                           ppu_spooled_files_any(&walk->stores.spooled) ||
                           ppu_spooled_files_any(&walk->inner.spooled))) {
        PPU_TRY(find_next(walk, file, err));
    }
    if (file->name) {
        ppu_stores_tell_of_flag(&walk->stores, &walk->paths, file->name, notes);
    } else {
        ppu_inner_stores_tell(&walk->inner, notes);
    }
    return PPU_OK;
}

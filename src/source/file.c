/* This kind opens files, folders and stdin, and claims whatever no other kind does. A folder is
 * read in the order of its names. What this command writes itself is left out, so that a rerun does
 * not count it. */
#include "base/file.h"
#include "base/clock.h"
#include "base/index.h"
#include "source/kind.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum reach { REACHED_BY_WALK, REACHED_BY_NAME };

struct files {
    const struct ppu_source_context *context;
    uint64_t own_outputs[PPU_MOST_OWN_OUTPUTS]; /* These are their identities, or 0 if absent. */
    struct ppu_map reached;                     /* It has the identity of each file that was met. */
    size_t repeats;
    char first_repeat[256];
};

struct folder {
    struct ppu_container container;
    struct files *files;
    char *name;
    struct ppu_names names;
    size_t next;
};

static uint64_t identity_of(const struct stat *info)
{
    return ppu_hash_pair(info->st_ino, info->st_dev);
}

static uint64_t identity_at(const char *path)
{
    struct stat info;
    return path && stat(path, &info) == 0 ? identity_of(&info) : 0;
}

/* Tells whether the file has a name of ours in the folder `output`. A list may name a file within a
 * folder of ours, so the folder that holds it counts too. */
static bool is_ours_within(const struct files *files, size_t output, struct ppu_bytes path)
{
    for (int level = 0; level < 2; level++) {
        struct ppu_bytes base = ppu_bytes_cut_last(&path, '/');
        struct ppu_path name = ppu_path_of("%.*s", (int)base.size, base.data);
        struct ppu_path folder = ppu_path_of("%.*s", (int)path.size, path.data);
        if (files->context->sources->own_outputs[output].has_name(name.text) &&
            identity_at(path.size ? folder.text : ".") == files->own_outputs[output]) {
            return true;
        }
    }
    return false;
}

static bool is_own_output(const struct files *files, const char *path, const struct stat *info,
                          bool is_listed)
{
    for (size_t i = 0; i < PPU_MOST_OWN_OUTPUTS; i++) {
        if (files->own_outputs[i] == identity_of(info) && !(is_listed && S_ISDIR(info->st_mode))) {
            return true;
        }
        if (files->own_outputs[i] && files->context->sources->own_outputs[i].has_name &&
            is_ours_within(files, i, ppu_bytes_of(path))) {
            return true;
        }
    }
    return false;
}

/* A file counts as often as it is named, and once if it is only found. A folder is read once,
 * which also ends every loop of links. */
static ppu_status check_repeat(struct files *files, const struct stat *info, bool is_argument,
                               const char *name, bool *is_repeat, struct ppu_error *err)
{
    uint32_t before = REACHED_BY_NAME;
    bool counts_again = is_argument && !S_ISDIR(info->st_mode);
    *is_repeat = ppu_map_get(&files->reached, identity_of(info), &before) &&
                 (!counts_again || before == REACHED_BY_WALK);
    if (*is_repeat && (is_argument || !S_ISDIR(info->st_mode)) && !files->repeats++) {
        snprintf(files->first_repeat, sizeof files->first_repeat, "%s", name);
    }
    return (*is_repeat && !counts_again) ||
                   ppu_map_put(&files->reached, identity_of(info),
                               counts_again ? REACHED_BY_NAME : REACHED_BY_WALK)
               ? PPU_OK
               : ppu_out_of_memory(err);
}

static ppu_status open_path(struct files *files, const char *path, struct ppu_visit *visit,
                            struct ppu_error *err);

static ppu_status next_in_folder(struct ppu_container *container, struct ppu_visit *visit,
                                 bool *has_ended, struct ppu_error *err)
{
    struct folder *folder = (struct folder *)container;
    *has_ended = folder->next == folder->names.count;
    if (*has_ended) {
        return PPU_OK;
    }
    visit->file.name = ppu_format("%s%s%s", folder->name,
                                  ppu_bytes_ends(ppu_bytes_of(folder->name), "/") ? "" : "/",
                                  folder->names.items[folder->next++]);
    return visit->file.name ? open_path(folder->files, visit->file.name, visit, err)
                            : ppu_out_of_memory(err);
}

static void free_folder(struct ppu_container *container)
{
    struct folder *folder = (struct folder *)container;
    ppu_names_free(&folder->names);
    free(folder->name);
    free(folder);
}

static ppu_status open_folder(struct files *files, struct ppu_visit *visit, struct ppu_error *err)
{
    struct folder *folder = ppu_malloc(sizeof *folder);
    if (!folder) {
        return ppu_out_of_memory(err);
    }
    *folder = (struct folder){{.next = next_in_folder, .free = free_folder}, .files = files};
    struct ppu_bytes name = ppu_bytes_of(visit->file.name);
    folder->container.name_size = name.size + !ppu_bytes_ends(name, "/");
    visit->container = &folder->container;
    PPU_TRY(ppu_folder_list(visit->file.name, &folder->names, err));
    folder->name = PPU_TAKE(visit->file.name);
    return PPU_OK;
}

static ppu_status leave_out(struct ppu_visit *visit)
{
    ppu_source_file_free(&visit->file);
    return PPU_OK;
}

/* Leaves the visit with an open file or a folder, or with nothing if the path is not wanted. */
static ppu_status open_path(struct files *files, const char *path, struct ppu_visit *visit,
                            struct ppu_error *err)
{
    struct stat info;
    bool exists = stat(path, &info) == 0;
    bool is_argument = visit->file.is_named && !visit->is_listed;
    bool is_folder = exists && S_ISDIR(info.st_mode);
    visit->has_path = exists && S_ISREG(info.st_mode);
    if (ppu_path_is_temporary(path)) {
        ppu_file_remove_if_stale(path);
        return ppu_visit_pass_over(visit, err, "an unfinished file of an earlier run");
    }
    if (exists && !is_argument && is_own_output(files, path, &info, visit->is_listed)) {
        bool is_page = ppu_bytes_ends(ppu_bytes_of(path), ".html");
        return is_page ? leave_out(visit)
                       : ppu_visit_pass_over(visit, err, "this command's own output");
    }
    /* A file that -include leaves out may still be an archive or an executable. So it is dropped
     * here only if it cannot be looked into. */
    if (!is_folder && (!visit->has_path || access(path, R_OK) != 0) &&
        !ppu_visit_is_included(visit, files->context)) {
        return leave_out(visit);
    }
    visit->file.is_forbidden = exists && access(path, R_OK) != 0 && errno == EACCES;
    if (is_folder || (visit->has_path && ppu_visit_is_included(visit, files->context))) {
        bool is_repeat = false;
        PPU_TRY(check_repeat(files, &info, is_argument, path, &is_repeat, err));
        if (is_repeat) {
            return leave_out(visit);
        }
    }
    if (is_folder) {
        return open_folder(files, visit, err);
    }
    /* A pipe or a broken link is opened only if the user named it. */
    if (!visit->file.is_named && !visit->has_path && (exists || lstat(path, &info) == 0)) {
        return ppu_visit_pass_over(visit, err, "not a regular file");
    }
    PPU_TRY(ppu_visit_find_share(visit, files->context, err));
    /* A store's record on disk is read with its profile. */
    struct ppu_stem stem;
    if (visit->share == PPU_SHARE_THEIRS ||
        (ppu_stem_parse(path, &stem) && stem.file != PPU_STORED_BYTES)) {
        return leave_out(visit);
    }
    visit->file.origin.file_time_nanos =
        visit->has_path ? info.st_mtim.tv_sec * PPU_SECOND + info.st_mtim.tv_nsec : 0;
    visit->rest.fd = open(path, O_RDONLY | O_CLOEXEC);
    return visit->rest.fd < 0 ? ppu_fail_errno(err, "cannot open") : PPU_OK;
}

static bool claims(const char *source)
{
    (void)source;
    return true;
}

static ppu_status begin(const struct ppu_source_context *context, const char *const *sources,
                        size_t count, void **state, struct ppu_error *err)
{
    (void)sources, (void)count;
    struct files *files = *state = ppu_calloc(1, sizeof *files);
    if (!files) {
        return ppu_out_of_memory(err);
    }
    files->context = context;
    for (size_t i = 0; i < PPU_MOST_OWN_OUTPUTS; i++) {
        files->own_outputs[i] = identity_at(context->sources->own_outputs[i].path);
    }
    return PPU_OK;
}

static ppu_status open_file(void *state, const char *source, struct ppu_visit *visit,
                            struct ppu_error *err)
{
    if (visit->is_listed || strcmp(source, "-") != 0) {
        return open_path(state, source, visit, err);
    }
    free(visit->file.name);
    visit->file.name = ppu_strdup("stdin");
    visit->rest.fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
    return !visit->file.name    ? ppu_out_of_memory(err)
           : visit->rest.fd < 0 ? ppu_fail_errno(err, "cannot read")
                                : PPU_OK;
}

static void end(void *state)
{
    struct files *files = state;
    if (files->repeats) {
        ppu_note(&files->context->observer->notes,
                 "counted only once %zu source(s) that were reached twice, such as %s",
                 files->repeats, files->first_repeat);
    }
    ppu_map_free(&files->reached);
    free(files);
}

const struct ppu_source_kind ppu_file_kind = {claims, begin, open_file, end, NULL};

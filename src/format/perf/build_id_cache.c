#include "format/perf/build_id_cache.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

void ppu_build_id_cache_remove(struct ppu_build_id_cache *cache)
{
    for (size_t i = cache->made.count; i-- > 0;) {
        (void)remove(cache->made.items[i]);
    }
    if (cache->folder) {
        rmdir(cache->folder);
    }
    ppu_names_free(&cache->made);
    free(PPU_TAKE(cache->folder));
}

/* Makes a link to `target`, or a folder if that is NULL, unless `name` exists. */
static ppu_status add_entry(struct ppu_build_id_cache *cache, const char *name, const char *target,
                            struct ppu_error *err)
{
    PPU_AUTO_FREE char *path = ppu_format("%s/%s", cache->folder, name);
    if (!path || !ppu_names_add(&cache->made, path)) {
        return ppu_out_of_memory(err);
    }
    if ((target ? symlink(target, path) : mkdir(path, 0700)) != 0 && errno != EEXIST) {
        return ppu_fail_errno(err, "cannot create %s", path);
    }
    return PPU_OK;
}

/* perf takes one cache only, so without a `target` the entry leads to that of the user's own. */
static ppu_status add_link(struct ppu_build_id_cache *cache, const char *name, const char *target,
                           struct ppu_error *err)
{
    char own[PATH_MAX];
    snprintf(own, sizeof own, "%s/.debug/%s", ppu_env("HOME") ? ppu_env("HOME") : "", name);
    return target || ppu_file_exists(own) ? add_entry(cache, name, target ? target : own, err)
                                          : PPU_OK;
}

static ppu_status add_binary(struct ppu_build_id_cache *cache, const char *id, const char *target,
                             struct ppu_error *err)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, ".build-id/%.2s", id);
    PPU_TRY(add_entry(cache, name, NULL, err));
    snprintf(name, sizeof name, ".build-id/%.2s/%s", id, id + 2);
    return add_link(cache, name, target, err);
}

static ppu_status open_folder(struct ppu_build_id_cache *cache, struct ppu_error *err)
{
    PPU_AUTO_FREE char *folder = ppu_format("%s/pprof-upload-XXXXXX", ppu_folder_temporary());
    if (!folder) {
        return ppu_out_of_memory(err);
    }
    if (!mkdtemp(folder)) {
        return ppu_fail_errno(err, "cannot create a folder in %s", ppu_folder_temporary());
    }
    cache->folder = PPU_TAKE(folder);
    PPU_TRY(add_entry(cache, ".build-id", NULL, err));
    return add_link(cache, "[kernel.kallsyms]", NULL, err);
}

ppu_status ppu_build_id_cache_make(struct ppu_build_id_cache *cache,
                                   const struct ppu_perf_binaries *binaries,
                                   struct ppu_reader *reader)
{
    const struct ppu_binary_finder *finder = &reader->options->binary_finder;
    for (size_t i = 0; finder->find && i < binaries->listed.count; i++) {
        const char *file = ppu_profile_text(reader->profile, binaries->listed.items[i].file);
        const char *id = ppu_profile_text(reader->profile, binaries->listed.items[i].build_id);
        const char *found = NULL;
        char absolute[PATH_MAX];
        if (*file) {
            PPU_TRY(finder->find(finder->context, file, id, &found, reader->err));
        }
        if (found && strcmp(found, file) != 0 && realpath(found, absolute)) {
            PPU_TRY(cache->folder ? PPU_OK : open_folder(cache, reader->err));
            PPU_TRY(add_binary(cache, id, absolute, reader->err));
        }
    }
    for (size_t i = 0; cache->folder && i < binaries->listed.count; i++) {
        const char *id = ppu_profile_text(reader->profile, binaries->listed.items[i].build_id);
        PPU_TRY(add_binary(cache, id, NULL, reader->err));
    }
    return PPU_OK;
}

#include "format/perf/build_id_cache.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

void ppu_build_id_cache_remove(char **cache)
{
    if (*cache) {
        ppu_folder_remove(*cache);
        free(PPU_TAKE(*cache));
    }
}

/* Makes a link to `target`, or a folder if that is NULL, unless `name` exists. */
static ppu_status add_entry(const char *cache, const char *name, const char *target,
                            struct ppu_error *err)
{
    struct ppu_path path = ppu_path_of("%s/%s", cache, name);
    if ((target ? symlink(target, path.text) : mkdir(path.text, 0700)) != 0 && errno != EEXIST) {
        return ppu_fail_errno(err, "cannot create %s", path.text);
    }
    return PPU_OK;
}

/* perf takes one cache only, so without a `target` the entry leads to that of the user's own. */
static ppu_status add_link(const char *cache, const char *name, const char *target,
                           struct ppu_error *err)
{
    struct ppu_path own = ppu_path_of("%s/.debug/%s", ppu_env("HOME") ? ppu_env("HOME") : "", name);
    return target || ppu_file_exists(own.text)
               ? add_entry(cache, name, target ? target : own.text, err)
               : PPU_OK;
}

static ppu_status add_binary(const char *cache, const char *id, const char *target,
                             struct ppu_error *err)
{
    PPU_TRY(add_entry(cache, ppu_path_of(".build-id/%.2s", id).text, NULL, err));
    return add_link(cache, ppu_path_of(".build-id/%.2s/%s", id, id + 2).text, target, err);
}

static ppu_status open_folder(char **cache, struct ppu_error *err)
{
    PPU_TRY(ppu_folder_make_unique(ppu_folder_temporary(), cache, err));
    PPU_TRY(add_entry(*cache, ".build-id", NULL, err));
    return add_link(*cache, "[kernel.kallsyms]", NULL, err);
}

ppu_status ppu_build_id_cache_make(char **cache, const struct ppu_perf_binaries *binaries,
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
            if (!*cache) {
                PPU_TRY(open_folder(cache, reader->err));
            }
            PPU_TRY(add_binary(*cache, id, absolute, reader->err));
        }
    }
    for (size_t i = 0; *cache && i < binaries->listed.count; i++) {
        const char *id = ppu_profile_text(reader->profile, binaries->listed.items[i].build_id);
        PPU_TRY(add_binary(*cache, id, NULL, reader->err));
    }
    return PPU_OK;
}

/* Finds the stores inside a source by the paths of their profiles, STORE/profiles/STEM.pb.gz. */
#include "source/inner_stores.h"

#include "base/decompress.h"
#include "store/store.h"

#include <sys/stat.h>

/* Returns what comes before "profiles/STEM.pb.gz", with its separator, or "" for any other name. */
static struct ppu_bytes store_of(const char *name)
{
    struct ppu_bytes folder = {name, (size_t)(ppu_path_base(name) - name)};
    bool is_in_store = ppu_bytes_ends(folder, "/" PPU_STORE_PROFILES "/") ||
                       ppu_bytes_ends(folder, ":" PPU_STORE_PROFILES "/");
    return ppu_bytes_head(folder, is_in_store ? folder.size - strlen(PPU_STORE_PROFILES "/") : 0);
}

/* Tells whether a source is the store or its folder of profiles. In a bucket, only names tell. */
static bool is_named(const struct ppu_names *sources, const char *store)
{
    struct ppu_path profiles = ppu_path_of("%s" PPU_STORE_PROFILES "/", store);
    const char *folders[] = {store, profiles.text};
    for (size_t i = 0; i < PPU_COUNT(folders); i++) {
        struct stat folder;
        bool is_on_disk = stat(folders[i], &folder) == 0;
        for (size_t j = 0; j < sources->count; j++) {
            const char *source = sources->items[j];
            struct stat info;
            bool is_same = is_on_disk ? stat(source, &info) == 0 && info.st_ino == folder.st_ino &&
                                            info.st_dev == folder.st_dev
                                      : strlen(source) + 1 >= strlen(folders[i]) &&
                                            ppu_bytes_starts(ppu_bytes_of(folders[i]), source);
            if (is_same) {
                return true;
            }
        }
    }
    return false;
}

bool ppu_inner_stores_claim(struct ppu_inner_stores *inner, struct ppu_path_context *paths,
                            const struct ppu_source_file *file)
{
    if (!paths->is_inside || paths->sources->keeps_deployment) {
        return false;
    }
    if (!ppu_is_in_store(file->name)) {
        struct ppu_bytes start = ppu_buffer_bytes(&file->data);
        paths->has_loose_profile = paths->has_loose_profile || ppu_compression_of(start) ||
                                   ppu_format_recognizes_start(start);
        return false;
    }
    struct ppu_bytes store = store_of(file->name);
    struct ppu_bytes below_source = ppu_bytes_skip(store, paths->root);
    if (!below_source.size || ppu_bytes_is(below_source, "./")) {
        return false;
    }
    if (!ppu_bytes_is(store, inner->last_store.text)) {
        inner->last_store = ppu_path_of("%.*s", (int)store.size, store.data);
        inner->last_is_named = is_named(&paths->sources->names, inner->last_store.text);
    }
    return !inner->last_is_named;
}

void ppu_inner_stores_pass_over(struct ppu_inner_stores *inner, struct ppu_source_file *file)
{
    if (!inner->passed_over++) {
        struct ppu_bytes store = store_of(file->name);
        inner->first_passed_over = ppu_path_of("%.*s", (int)store.size - 1, store.data);
    }
    ppu_source_file_free(file);
}

ppu_status ppu_inner_stores_release(struct ppu_inner_stores *inner,
                                    const struct ppu_source_context *context,
                                    struct ppu_source_file *file, struct ppu_error *err)
{
    bool is_wanted = !context->paths->has_loose_profile;
    PPU_TRY(ppu_spooled_files_take(&inner->spooled, is_wanted ? context : NULL, file, err));
    if (!is_wanted) {
        ppu_inner_stores_pass_over(inner, file);
    }
    return PPU_OK;
}

void ppu_inner_stores_tell(struct ppu_inner_stores *inner, const struct ppu_notes *notes)
{
    if (inner->passed_over) {
        ppu_note(notes,
                 "passed over %zu stored profile(s), such as those in %s; a store among other "
                 "profiles is read only if it is named",
                 inner->passed_over, inner->first_passed_over.text);
    }
    inner->passed_over = 0;
}

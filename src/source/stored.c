/* Gives a stored profile its type from its record, the .json file beside it, and under
 * -keep_deployment its deployment and time too. In an archive the record may come after the
 * profile, which is then spooled until the archive ends. */
#include "source/stored.h"

#include "base/file.h"
#include "store/store.h"

void ppu_stores_free(struct ppu_stores *stores)
{
    ppu_keyed_free(&stores->records);
    ppu_spooled_files_free(&stores->spooled);
}

bool ppu_stores_pass_over(const struct ppu_sources *sources, const char *name)
{
    struct ppu_stem stem;
    if (!ppu_stem_parse(name, &stem)) {
        return ppu_bytes_ends(ppu_bytes_of(name), PPU_STORE_MARKER);
    }
    return stem.file == PPU_STORED_PAGE ||
           (stem.file == PPU_STORED_RECORD && !sources->keeps_deployment);
}

struct reading {
    const struct ppu_path_context *paths;
    struct ppu_origin *origin;
};

static ppu_status take_record(void *context, const struct ppu_api_profile *profile,
                              struct ppu_error *err)
{
    const struct reading *reading = context;
    reading->origin->type = profile->type;
    if (!reading->paths->sources->keeps_deployment) {
        return PPU_OK;
    }
    reading->origin->stated_time_nanos = profile->time_nanos;
    return ppu_origin_set_deployment(reading->paths, profile->deployment.service,
                                     &profile->deployment.labels, reading->origin, err);
}

static uint64_t key_of(const struct ppu_stem *stem)
{
    return ppu_hash_text(stem->path, 0);
}

static ppu_status remember_record(struct ppu_stores *stores, const struct ppu_path_context *paths,
                                  const struct ppu_stem *stem, struct ppu_bytes text,
                                  struct ppu_error *err)
{
    struct ppu_origin origin = {0};
    PPU_TRY(ppu_store_parse_record(
        text, (struct ppu_profile_visitor){take_record, &(struct reading){paths, &origin}}, err));
    struct ppu_origin *record = PPU_FIND_OR_PUSH(stores->records, key_of(stem), origin);
    if (!record) {
        return ppu_out_of_memory(err);
    }
    *record = origin; /* An archive may have a name twice, and then the later one counts. */
    return PPU_OK;
}

static bool find_record(const struct ppu_stores *stores, const struct ppu_stem *stem,
                        struct ppu_origin *origin)
{
    const struct ppu_origin *record = PPU_FIND(stores->records, key_of(stem));
    *origin = record ? *record : *origin;
    return record != NULL;
}

static ppu_status lack_record(struct ppu_source_file *file, struct ppu_error *err)
{
    ppu_error_set(err, PPU_BAD_PROFILE,
                  "name the whole folder that `download` or the emulator wrote; -layout takes "
                  "deployments from other paths",
                  "-keep_deployment needs its .json file of a store, and there is none");
    return ppu_defer_origin_error(file, err);
}

ppu_status ppu_stores_resume(struct ppu_stores *stores, const struct ppu_source_context *context,
                             struct ppu_source_file *file, struct ppu_error *err)
{
    PPU_TRY(ppu_spooled_files_take(&stores->spooled, context, file, err));
    struct ppu_stem stem;
    return ppu_stem_parse(file->name, &stem) && find_record(stores, &stem, &file->origin)
               ? PPU_OK
               : lack_record(file, err);
}

void ppu_stores_tell_of_flag(struct ppu_stores *stores, const struct ppu_path_context *paths,
                             const char *name, const struct ppu_notes *notes)
{
    if (paths->owner.deployment && !paths->layout && !paths->sources->keeps_deployment &&
        !stores->has_told && ppu_is_in_store(name)) {
        ppu_note(notes,
                 "%s is from a store, and goes to the service %s; -keep_deployment keeps each "
                 "profile's own service, version and labels",
                 name, paths->owner.deployment->service);
        stores->has_told = true;
    }
}

ppu_status ppu_stores_describe(struct ppu_stores *stores, const struct ppu_path_context *paths,
                               struct ppu_source_file *file, bool has_path, struct ppu_error *err)
{
    bool needs_record = paths->sources->keeps_deployment;
    struct ppu_stem stem;
    if (!ppu_stem_parse(file->name, &stem)) {
        return needs_record ? lack_record(file, err) : PPU_OK;
    }
    if (stem.file != PPU_STORED_BYTES) {
        PPU_TRY(remember_record(stores, paths, &stem, ppu_buffer_bytes(&file->data), err));
        ppu_source_file_free(file);
        return PPU_OK;
    }
    struct ppu_path record = ppu_path_of("%.*s.json", (int)stem.path.size, stem.path.data);
    if (has_path && ppu_file_exists(record.text)) {
        struct reading reading = {paths, &file->origin};
        return ppu_store_read_record(record.text,
                                     (struct ppu_profile_visitor){take_record, &reading}, err);
    }
    file->origin.type = stem.type;
    if (!needs_record || find_record(stores, &stem, &file->origin)) {
        return PPU_OK;
    }
    return paths->archive_count ? ppu_spooled_files_add(&stores->spooled, file, false, err)
                                : lack_record(file, err);
}

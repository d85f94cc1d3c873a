/* Takes the files that a recorder has left in its folder. */
#include "capture/inject.h"

#include "base/file.h"
#include "format/format.h"
#include "profile/pack.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>

static bool is_empty(const char *path)
{
    struct stat info;
    return stat(path, &info) != 0 || !info.st_size;
}

ppu_status ppu_recording_collect(const struct ppu_recording *recording, const char *pattern,
                                 struct ppu_names *paths, struct ppu_error *err)
{
    PPU_AUTO(ppu_names_free) struct ppu_names names = {0};
    PPU_TRY(ppu_folder_list(recording->folder, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        if (fnmatch(pattern, names.items[i], 0) != 0) {
            continue;
        }
        struct ppu_path path = ppu_path_of("%s/%s", recording->folder, names.items[i]);
        if (is_empty(path.text)) {
            ppu_detail(recording->notes, "%s is empty: its process was a wrapper, or was killed",
                       names.items[i]);
        } else if (!ppu_names_add(paths, path.text)) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

pid_t ppu_process_of_file(const char *path)
{
    const char *name = ppu_path_base(path);
    return (pid_t)strtol(name + strcspn(name, "0123456789"), NULL, 10);
}

ppu_status ppu_recording_mark(struct ppu_recording *recording, const char *pattern,
                              struct ppu_error *err)
{
    PPU_AUTO(ppu_names_free) struct ppu_names names = {0};
    PPU_TRY(ppu_folder_list(recording->folder, &names, err));
    /* The sampled processes come in a second pass, so that no ancestor's mark replaces theirs. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < names.count; i++) {
            const char *name = names.items[i];
            pid_t process = ppu_process_of_file(name);
            if (!process || fnmatch(pattern, name, 0) != 0) {
                continue;
            }
            if (pass == 0) {
                ppu_usage_mark(&recording->usage, process, PPU_ROLE_UNSAMPLED);
                ppu_usage_mark_descendants(&recording->usage, process, PPU_ROLE_UNSAMPLED);
            } else if (!is_empty(ppu_path_of("%s/%s", recording->folder, name).text)) {
                ppu_usage_mark(&recording->usage, process, PPU_ROLE_SAMPLED);
            }
        }
    }
    return PPU_OK;
}

ppu_status ppu_recording_add_profile(struct ppu_recording *recording, const char *name,
                                     struct ppu_profile *profile, struct ppu_error *err)
{
    PPU_TRY(ppu_profile_check(profile, err));
    if (!profile->samples.count) {
        return PPU_OK;
    }
    PPU_AUTO_BUFFER content = {0};
    PPU_TRY(ppu_profile_pack(profile, 1, &content, err));
    struct ppu_path path = ppu_path_of("%s/%s.pb.gz", recording->folder, name);
    PPU_TRY(ppu_file_write(path.text, ppu_buffer_bytes(&content), err));
    return ppu_names_add(&recording->files, path.text) ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status convert(const char *path, const struct ppu_read_options *options,
                          const char *column, struct ppu_error *err)
{
    PPU_AUTO_BUFFER content = {0};
    PPU_AUTO(ppu_loaded_free) struct ppu_loaded loaded = {0};
    PPU_TRY(ppu_file_read(path, SIZE_MAX / 2, &content, options->cancel, err));
    PPU_TRY(ppu_format_read(ppu_buffer_bytes(&content), options, &loaded, NULL, err));
    struct ppu_profile *profile = loaded.profiles.items[0];
    struct ppu_column *last = &profile->columns[profile->column_count - 1];
    last->name = ppu_profile_cstring(profile, column);
    profile->period_type.name = profile->period_type.name ? last->name : 0;
    profile->default_column_name = 0;
    profile->declared_type = PPU_TYPE_UNKNOWN;
    PPU_TRY(ppu_profile_check(profile, err));
    PPU_TRY(ppu_profile_pack(profile, 1, &content, err));
    return ppu_file_write(path, ppu_buffer_bytes(&content), err);
}

ppu_status ppu_recording_collect_as(const struct ppu_recording *recording, const char *pattern,
                                    const char *column, struct ppu_names *paths,
                                    struct ppu_error *err)
{
    struct ppu_read_options options = {.has_exact_weights = true, .cancel = recording->cancel};
    PPU_AUTO(ppu_names_free) struct ppu_names found = {0};
    PPU_TRY(ppu_recording_collect(recording, pattern, &found, err));
    for (size_t i = 0; i < found.count; i++) {
        /* The copy gets a new name, since a survivor may write to the old one again. */
        struct ppu_path path = ppu_path_of("%s.pb.gz", found.items[i]);
        if (!ppu_names_add(paths, path.text)) {
            return ppu_out_of_memory(err);
        }
        if (rename(found.items[i], path.text) != 0) {
            return ppu_fail_errno(err, "cannot rename %s", found.items[i]);
        }
        PPU_TRY_AT(convert(path.text, &options, column, err), err, "%s", path.text);
    }
    return PPU_OK;
}

/* Criterion keeps its results in a folder, and prints how they differ from the last run's. So the
 * folder stays where it is, and only what this run wrote there is read. */
#include "base/file.h"
#include "base/json.h"
#include "capture/harness/collector.h"

#include <limits.h>
#include <sys/stat.h>

static bool is_in_play(const struct ppu_recording *recording)
{
    return ppu_command_mentions(recording, "bench") || ppu_command_is_launcher(recording);
}

static ppu_status read_folder(struct ppu_recording *recording, const char *folder,
                              struct ppu_error *err)
{
    PPU_AUTO(ppu_names_free) struct ppu_names names = {0};
    PPU_TRY(ppu_folder_list(folder, &names, err));
    bool is_last_run = strcmp(ppu_path_base(folder), "new") == 0;
    for (size_t i = 0; i < names.count; i++) {
        /* On the stack, the paths of a deep tree would overflow it. */
        PPU_AUTO_FREE char *path = ppu_format("%s/%s", folder, names.items[i]);
        if (!path) {
            return ppu_out_of_memory(err);
        }
        struct stat info;
        if (lstat(path, &info) == 0 && S_ISDIR(info.st_mode)) {
            PPU_TRY(read_folder(recording, path, err));
        } else if (is_last_run && ppu_harness_is_fresh(recording, path) &&
                   ppu_is_one_of(ppu_bytes_of(names.items[i]), "benchmark.json estimates.json")) {
            PPU_TRY(ppu_harness_read(recording, path, err));
        }
    }
    return PPU_OK;
}

/* `*json` stays NULL if Cargo cannot tell. */
static ppu_status ask_cargo(const struct ppu_recording *recording, json_t **json,
                            struct ppu_error *err)
{
    const char *manifest = ppu_command_flag(recording, "--manifest-path");
    const char *argv[] = {"cargo",
                          "metadata",
                          "--no-deps",
                          "--offline",
                          "--format-version=1",
                          manifest ? "--manifest-path" : NULL,
                          manifest,
                          NULL};
    PPU_AUTO_BUFFER output = {0};
    bool works = false;
    PPU_TRY(ppu_recording_ask(recording, argv, &output, &works, err));
    *json = works ? json_loadb(output.data, output.size, 0, NULL) : NULL;
    return PPU_OK;
}

/* Lists a folder once, if it exists. False when out of memory. */
static bool add_folder(struct ppu_names *folders, struct ppu_path path)
{
    char real[PATH_MAX];
    return !realpath(path.text, real) || ppu_names_count(folders, real) ||
           ppu_names_add(folders, real);
}

/* This is criterion's own order. A relative path starts at the benchmark's package. */
static ppu_status find_folders(const struct ppu_recording *recording, struct ppu_names *folders,
                               struct ppu_error *err)
{
    PPU_AUTO_JSON *cargo = NULL;
    if (ppu_command_is(recording, "cargo")) {
        PPU_TRY(ask_cargo(recording, &cargo, err));
    }
    const char *home = ppu_command_variable(recording, "CRITERION_HOME");
    const char *target = ppu_command_variable(recording, "CARGO_TARGET_DIR");
    target = target ? target : json_string_value(json_object_get(cargo, "target_directory"));
    const char *path = home ? home : target ? target : "target", *below = home ? "" : "/criterion";
    bool fits = add_folder(folders, ppu_path_of("%s%s", path, below));
    const json_t *packages = json_object_get(cargo, "packages");
    for (size_t i = 0; fits && *path != '/' && i < json_array_size(packages); i++) {
        const char *file =
            json_string_value(json_object_get(json_array_get(packages, i), "manifest_path"));
        fits =
            !file || add_folder(folders, ppu_path_of("%.*s%s%s", (int)(ppu_path_base(file) - file),
                                                     file, path, below));
    }
    return fits ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status collect(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_AUTO(ppu_names_free) struct ppu_names folders = {0};
    PPU_TRY(find_folders(recording, &folders, err));
    for (size_t i = 0; i < folders.count; i++) {
        PPU_TRY(read_folder(recording, folders.items[i], err));
    }
    return PPU_OK;
}

const struct ppu_collector ppu_criterion_collector = {is_in_play, NULL, collect};

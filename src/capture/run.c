/* One recording, from its folder to its files. */
#include "base/file.h"
#include "capture/inject.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>

#define PLAIN_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-@"

/* Not 100, so that sampling does not fall in step with the program's own timers. */
enum { USUAL_HZ = 99, FOLDER_DEPTH = 4 };

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    remove(path);
    return 0;
}

void ppu_recording_free(struct ppu_recording *recording)
{
    if (recording->folder && !recording->keeps_folder) {
        if (recording->child.has_survivors && recording->is_folder_in_environment) {
            ppu_child_bequeath_folder(&recording->child);
        } else {
            nftw(recording->folder, remove_entry, FOLDER_DEPTH, FTW_DEPTH | FTW_PHYS);
        }
    }
    ppu_child_free(&recording->child);
    ppu_names_free(&recording->files);
    ppu_names_free(&recording->heap_files);
    ppu_names_free(&recording->argv);
    ppu_names_free(&recording->env);
    free(recording->folder);
}

/* By its absolute path, since the command may change its working directory. That goes into lists
 * such as LD_PRELOAD, which have no way to quote a space or a colon. */
static ppu_status make_folder(struct ppu_recording *recording, struct ppu_error *err)
{
    char parent[PATH_MAX] = "";
    bool exists = realpath(ppu_folder_temporary(), parent) != NULL;
    bool is_plain = !parent[strspn(parent, PLAIN_BYTES)];
    PPU_AUTO_FREE char *folder =
        ppu_format("%s/pprof-upload-run-XXXXXX", is_plain ? parent : P_tmpdir);
    if (folder && (!exists || !mkdtemp(folder))) {
        return ppu_fail_errno(err, "cannot create a folder in %s",
                              exists && !is_plain ? P_tmpdir : ppu_folder_temporary());
    }
    recording->folder = PPU_TAKE(folder);
    return recording->folder ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status start(struct ppu_recording *recording, const struct ppu_recorder *recorder,
                        struct ppu_error *err)
{
    const struct ppu_run_options *options = recording->options;
    recording->recorder = recorder;
    recording->is_folder_in_environment = recorder != &ppu_perf_recorder;
    ppu_names_free(&recording->env);
    for (const char *const *name = options->hidden_variables; name && *name; name++) {
        PPU_TRY(ppu_inject_variable(recording, err, "%s", *name));
    }
    if (recorder->language) {
        PPU_TRY(ppu_inject_variable(recording, err, "PPU_RUN_HEAP%s", options->heap ? "=1" : ""));
        PPU_TRY(ppu_inject_variable(recording, err, "PPU_RUN_HZ=%zu", recording->hz));
    }
    return recorder->start(recording, err);
}

static ppu_status start_either(struct ppu_recording *recording, struct ppu_recorder_choice choice,
                               struct ppu_error *err)
{
    struct ppu_error earlier = {0};
    ppu_status status = start(recording, choice.first, err);
    if (status != PPU_OK && status != PPU_NO_MEMORY && status != PPU_INTERRUPTED &&
        choice.fallback) {
        earlier = *err;
        status = start(recording, choice.fallback, err);
        if (status != PPU_OK) {
            ppu_error_set(err, status, err->hint, "%s; %s", earlier.message, err->message);
        }
    }
    PPU_TRY(status);
    ppu_say(recording->notes, "Profiling %s with %s at %zu Hz%s%s", recording->argv.items[0],
            recording->recorder->name, recording->hz, earlier.status ? ", since " : "",
            earlier.message);
    return PPU_OK;
}

static ppu_status run_to_the_end(struct ppu_recording *recording, struct ppu_error *err)
{
    if (recording->target) {
        return ppu_target_wait(recording->target, recording->options->seconds * PPU_SECOND,
                               &recording->outcome, recording->cancel, err);
    }
    /* Several looks a period, so that one is near each sample. */
    struct ppu_child_watch watch = {recording->recorder->watch, recording,
                                    PPU_SECOND / (3 * (int64_t)recording->hz)};
    return ppu_child_run(&recording->child, watch, &recording->outcome, recording->cancel, err);
}

static bool copy_command(struct ppu_recording *recording)
{
    const struct ppu_names *command = &recording->options->command;
    bool fits = !recording->target || ppu_names_add(&recording->argv, recording->target->name.text);
    for (size_t i = 0; fits && i < command->count; i++) {
        fits = ppu_names_add(&recording->argv, command->items[i]);
    }
    return fits;
}

ppu_status ppu_record(const struct ppu_run_options *options, struct ppu_recorder_choice choice,
                      const struct ppu_target *target, const struct ppu_observer *observer,
                      struct ppu_recording *recording, struct ppu_error *err)
{
    *recording = (struct ppu_recording){.options = options,
                                        .notes = &observer->notes,
                                        .cancel = observer->cancel,
                                        .target = target,
                                        .hz = options->hz ? options->hz : USUAL_HZ,
                                        .heap_type = PPU_TYPE_HEAP_ALLOC};
    PPU_TRY(copy_command(recording) ? make_folder(recording, err) : ppu_out_of_memory(err));
    PPU_TRY(start_either(recording, choice, err));
    if (run_to_the_end(recording, err) != PPU_OK) {
        (void)recording->recorder->finish(recording, &(struct ppu_error){0});
        ppu_error_prefix(err, "%s", recording->argv.items[0]);
        return err->status;
    }
    recording->has_run = true;
    return recording->recorder->finish(recording, err);
}

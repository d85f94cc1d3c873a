/* One recording, from its folder to its files. */
#include "base/file.h"
#include "capture/inject.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define LONGEST_LOOK_INTERVAL (50 * PPU_MILLISECOND)

#define PLAIN_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-@"

/* Not 100, so that sampling does not fall in step with the program's own timers. */
enum { USUAL_HZ = 99 };

void ppu_recording_free(struct ppu_recording *recording)
{
    ppu_watch_free(&recording->watch);
    ppu_tap_free(&recording->harness.output);
    ppu_tap_free(&recording->harness.file);
    if (recording->folder && !recording->keeps_folder) {
        if (recording->child.has_survivors && recording->is_folder_in_environment) {
            ppu_child_bequeath_folder(&recording->child);
        } else {
            ppu_folder_remove(recording->folder);
        }
    }
    ppu_child_free(&recording->child);
    ppu_names_free(&recording->files);
    ppu_names_free(&recording->heap_files);
    ppu_names_free(&recording->script_line);
    ppu_names_free(&recording->argv);
    ppu_names_free(&recording->env);
    ppu_results_free(&recording->results);
    free(recording->usage.processes.items);
    free(recording->folder);
}

/* The folder has an absolute path, since the command may change its working directory. That path
 * goes into lists such as LD_PRELOAD, which have no way to quote a space or a colon. */
static ppu_status make_folder(struct ppu_recording *recording, struct ppu_error *err)
{
    char real[PATH_MAX];
    bool is_plain = !realpath(ppu_folder_temporary(), real) || !real[strspn(real, PLAIN_BYTES)];
    const char *parent = is_plain ? ppu_folder_temporary() : P_tmpdir;
    PPU_TRY(ppu_folder_make_unique(parent, &recording->folder, err));
    if (ppu_folder_is_full(recording->folder)) {
        return ppu_fail(err, PPU_FAILED, PPU_FULL_FOLDER_HINT, "the temporary folder %s is full",
                        parent);
    }
    return PPU_OK;
}

static ppu_status start(struct ppu_recording *recording, const struct ppu_recorder *recorder,
                        struct ppu_error *err)
{
    const struct ppu_run_options *options = recording->options;
    if (options->every && !recorder->cut) {
        return ppu_fail(err, PPU_USAGE,
                        "-every works with -profiler=python and perf; for a Go service, try `grab`",
                        "-every: the %s recorder gets no whole profile until the command has ended",
                        recorder->name);
    }
    recording->recorder = recorder;
    recording->is_folder_in_environment = false;
    ppu_names_free(&recording->env);
    for (const char *const *name = options->hidden_variables; name && *name; name++) {
        PPU_TRY(ppu_inject_variable(recording, err, "%s", *name));
    }
    return recorder->start(recording, err);
}

/* The causes of earlier failures are told with a later one, or with the recorder that starts. */
static ppu_status start_any(struct ppu_recording *recording, struct ppu_recorder_choice choice,
                            struct ppu_error *err)
{
    struct ppu_error earlier = {0};
    for (const struct ppu_recorder **recorder = choice.recorders; *recorder; recorder++) {
        ppu_status status = start(recording, *recorder, err);
        if (status == PPU_OK) {
            ppu_say(recording->notes, "Profiling %s with %s at %zu Hz%s%s",
                    recording->argv.items[0], (*recorder)->name, recording->hz,
                    earlier.status ? ", since " : "", earlier.message);
            return PPU_OK;
        }
        if (status == PPU_NO_MEMORY || status == PPU_INTERRUPTED) {
            break;
        }
        if (earlier.status) {
            ppu_error_set(err, status, err->hint, "%s; %s", earlier.message, err->message);
        }
        earlier = *err;
    }
    return err->status;
}

static ppu_status take_command(struct ppu_recording *recording, struct ppu_error *err)
{
    if (recording->target) {
        return ppu_names_add(&recording->argv, recording->target->name.text)
                   ? PPU_OK
                   : ppu_out_of_memory(err);
    }
    const struct ppu_names *command = &recording->options->command;
    for (size_t i = 0; i < command->count; i++) {
        if (!ppu_names_add(&recording->argv, command->items[i])) {
            return ppu_out_of_memory(err);
        }
    }
    recording->invocation = recording->interpreter = ppu_invocation_of(command);
    return ppu_invocation_follow_script(&recording->interpreter, &recording->script_line, err);
}

static ppu_status let_it_run(struct ppu_recording *recording, struct ppu_error *err)
{
    const struct ppu_recorder *recorder = recording->recorder;
    int64_t period = PPU_SECOND / (int64_t)recording->hz;
    recording->watch = (struct ppu_watch){
        .child = &recording->child,
        .cancel = recording->cancel,
        .folder = recording->folder,
        .interval =
            recorder->looks_each_period ? period : PPU_MIN(LONGEST_LOOK_INTERVAL, 5 * period),
        .visit = recorder->visit,
        .after_look = recorder->after_look,
        .context = recording};
    ppu_status status = ppu_watch_begin(&recording->watch, err);
    if (status != PPU_OK) {
        (void)recorder->finish(recording, &(struct ppu_error){0});
    }
    return status;
}

ppu_status ppu_recording_start(const struct ppu_run_options *options,
                               struct ppu_recorder_choice choice, const struct ppu_target *target,
                               const struct ppu_observer *observer, struct ppu_recording *recording,
                               struct ppu_error *err)
{
    *recording = (struct ppu_recording){.options = options,
                                        .notes = &observer->notes,
                                        .cancel = observer->cancel,
                                        .target = target,
                                        .hz = options->hz ? options->hz : USUAL_HZ,
                                        .heap_type = PPU_TYPE_HEAP_ALLOC};
    PPU_TRY(take_command(recording, err));
    PPU_TRY(make_folder(recording, err));
    PPU_TRY(start_any(recording, choice, err));
    recording->round_start = ppu_clock_steady();
    return target ? PPU_OK : let_it_run(recording, err);
}

static ppu_status measure_target(struct ppu_recording *recording, struct ppu_error *err)
{
    const struct ppu_target *target = recording->target;
    PPU_TRY(ppu_target_wait(target, recording->options->seconds * PPU_SECOND, &recording->outcome,
                            recording->cancel, err));
    struct ppu_process_usage usage = {.id = target->pid,
                                      .name = target->name,
                                      .cpu_nanos = recording->outcome.cpu_nanos,
                                      .role = PPU_ROLE_SAMPLED};
    return PPU_PUSH(recording->usage.processes, usage) ? PPU_OK : ppu_out_of_memory(err);
}

ppu_status ppu_recording_end_round(struct ppu_recording *recording, struct ppu_error *err)
{
    struct ppu_watch *watch = &recording->watch;
    int64_t now = ppu_clock_steady();
    if (recording->has_ended) {
        recording->outcome = watch->outcome;
        PPU_TRY(ppu_error_pass_on(&watch->failure, err));
    }
    recording->outcome.wall_nanos = now - recording->round_start;
    recording->round_start = now;
    pthread_mutex_lock(&watch->lock);
    ppu_status status =
        ppu_tree_end_round(&watch->tree, recording->outcome.cpu_nanos, &recording->usage, err);
    recording->was_folder_full = watch->saw_full_folder || ppu_folder_is_full(recording->folder);
    watch->saw_full_folder = false;
    pthread_mutex_unlock(&watch->lock);
    enum ppu_role role = recording->recorder->role;
    for (size_t i = 0; role != PPU_ROLE_UNSAMPLED && i < recording->usage.processes.count; i++) {
        recording->usage.processes.items[i].role = role;
    }
    return status;
}

static ppu_status finish(struct ppu_recording *recording, struct ppu_error *err)
{
    recording->has_ended = true;
    if ((recording->target ? measure_target : ppu_recording_end_round)(recording, err) != PPU_OK) {
        (void)recording->recorder->finish(recording, &(struct ppu_error){0});
        ppu_error_prefix(err, "%s", recording->argv.items[0]);
        return err->status;
    }
    recording->has_run = true;
    ppu_status status = recording->recorder->finish(recording, err);
    if (status != PPU_OK) {
        ppu_recording_blame_full_folder(recording, err);
        return status;
    }
    return ppu_harness_collect(recording, err);
}

ppu_status ppu_recording_next(struct ppu_recording *recording, struct ppu_error *err)
{
    for (size_t i = 0; i < recording->files.count; i++) {
        unlink(recording->files.items[i]);
    }
    ppu_names_free(&recording->files);
    int64_t every = recording->options->every;
    /* After a cut that failed, the round lasts until the next multiple of its length. */
    int64_t rounds = every ? (ppu_clock_steady() - recording->round_start) / every + 1 : 0;
    if (recording->target ||
        ppu_watch_wait(&recording->watch, every ? recording->round_start + rounds * every : 0)) {
        return finish(recording, err);
    }
    if (recording->recorder->cut(recording, err) != PPU_OK) {
        return ppu_watch_wait(&recording->watch, ppu_clock_steady()) ? finish(recording, err)
                                                                     : err->status;
    }
    recording->has_run = true;
    return PPU_OK;
}

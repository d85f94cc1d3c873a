#include "capture/run.h"

#include "base/file.h"
#include "capture/recorder.h"
#include "profile/columns.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define ENOUGH_OF_THE_CPU_TIME 0.8

/* Not 100, so that sampling does not fall in step with the program's own timers. */
enum { USUAL_HZ = 99, SHALLOW = 2, ROUNDING_PERIODS = 2 };

/* In the order that auto tries them. */
static const struct ppu_recorder *const recorders[] = {&ppu_perf_recorder,
                                                       &ppu_gperftools_recorder};

void ppu_recording_free(struct ppu_recording *recording)
{
    ppu_child_abandon(&recording->child);
    ppu_names_free(&recording->files);
    free(recording->argv);
    PPU_AUTO_FREE char *folder = recording->folder;
    PPU_AUTO(ppu_names_free) struct ppu_names names = {0};
    struct ppu_error ignored;
    if (!folder || recording->keeps_folder || ppu_folder_list(folder, &names, &ignored) != PPU_OK) {
        return;
    }
    for (size_t i = 0; i < names.count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, names.items[i]);
        unlink(path);
    }
    rmdir(folder);
}

static bool is_wanted(const struct ppu_recorder *recorder, const char *profiler)
{
    return !profiler || strcmp(profiler, "auto") == 0 || strcmp(profiler, recorder->name) == 0;
}

ppu_status ppu_run_options_check(const struct ppu_run_options *run, struct ppu_error *err)
{
    if (!run->command.count) {
        return ppu_fail(err, PPU_USAGE, "name it after --", "no command is given");
    }
    for (size_t i = 0; i < PPU_COUNT(recorders); i++) {
        if (is_wanted(recorders[i], run->profiler)) {
            return ppu_call_graph_check(run->call_graph, err);
        }
    }
    return ppu_fail(err, PPU_USAGE, "use auto, perf or gperftools",
                    "-profiler: there is no profiler \"%s\"", run->profiler);
}

/* By its absolute path, since the command may change its working directory. */
static ppu_status make_folder(struct ppu_recording *recording, struct ppu_error *err)
{
    char parent[PATH_MAX];
    bool exists = realpath(ppu_folder_temporary(), parent) != NULL;
    PPU_AUTO_FREE char *folder = ppu_format("%s/pprof-upload-run-XXXXXX", exists ? parent : "");
    if (folder && (!exists || !mkdtemp(folder))) {
        return ppu_fail_errno(err, "cannot create a folder in %s", ppu_folder_temporary());
    }
    recording->folder = PPU_TAKE(folder);
    return recording->folder ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status start_recorder(struct ppu_recording *recording, struct ppu_error *err)
{
    struct ppu_error earlier = {0};
    for (size_t i = 0; i < PPU_COUNT(recorders); i++) {
        if (!is_wanted(recorders[i], recording->options->profiler)) {
            continue;
        }
        ppu_status status = recorders[i]->start(recording, err);
        if (status == PPU_OK) {
            recording->recorder = recorders[i];
            ppu_say(recording->notes, "Profiling %s with %s at %zu Hz%s%s", recording->argv[0],
                    recorders[i]->name, recording->hz, earlier.status ? ", since " : "",
                    earlier.message);
            return PPU_OK;
        }
        if (status == PPU_NO_MEMORY || status == PPU_INTERRUPTED) {
            return status;
        }
        if (earlier.status) {
            ppu_error_set(err, status, err->hint, "%s; %s", earlier.message, err->message);
        }
        earlier = *err;
    }
    return earlier.status;
}

ppu_status ppu_recording_refuse_empty(const struct ppu_recording *recording, bool is_filtered,
                                      struct ppu_error *err)
{
    int64_t used = recording->outcome.cpu_nanos;
    bool was_brief = used < ROUNDING_PERIODS * PPU_SECOND / (int64_t)recording->hz;
    return ppu_fail(err, PPU_FAILED,
                    was_brief ? "that is too little for the rate: give it more work, or raise -hz"
                    : is_filtered ? "check -focus and -ignore"
                                  : recording->recorder->blind_spots,
                    "the profile has no samples, so nothing is uploaded; %s used %s of CPU time%s",
                    recording->argv[0], ppu_amount_text(used, "ns").text,
                    recording->outcome.signal_number ? " and was ended by a signal" : "");
}

/* Those that lie in a binary. The rest are inlined calls, or what a lost unwinder made up. */
static size_t count_frames(const struct ppu_profile *profile, size_t sample)
{
    size_t count = 0;
    for (size_t i = 0; i < profile->samples.items[sample].depth; i++) {
        count += profile->locations.items[ppu_sample_frames(profile, sample)[i]].mapping != 0;
    }
    return count;
}

bool ppu_recording_judge(const struct ppu_recording *recording, const struct ppu_profile *profile,
                         bool is_filtered)
{
    size_t column = ppu_column_find(profile, "cpu");
    double recorded = 0;
    double shallow = 0;
    for (size_t i = 0; i < profile->samples.count && column != PPU_NO_COLUMN; i++) {
        double nanos = (double)ppu_sample_values(profile, i)[column];
        recorded += nanos;
        shallow += count_frames(profile, i) <= SHALLOW ? nanos : 0;
    }
    if (recorded <= 0) {
        return false;
    }
    if (shallow > recorded / 2) {
        ppu_warn_of(
            recording->notes, PPU_FLAW_SHALLOW_STACKS,
            "%.0f%% of the stacks have two frames or fewer, so callers are probably missing; %s",
            100 * shallow / recorded, recording->unwinding_advice);
    }
    double used = (double)recording->outcome.cpu_nanos;
    if (recorded < ENOUGH_OF_THE_CPU_TIME * used && !is_filtered) {
        ppu_warn_of(recording->notes, PPU_FLAW_MISSING_TIME,
                    "the profile holds only %.0f%% of the command's CPU time (%s of %s); %s",
                    100 * recorded / used, ppu_amount_text((int64_t)recorded, "ns").text,
                    ppu_amount_text((int64_t)used, "ns").text, recording->recorder->blind_spots);
    }
    return true;
}

ppu_status ppu_record(const struct ppu_run_options *options, const struct ppu_observer *observer,
                      struct ppu_recording *recording, struct ppu_error *err)
{
    *recording =
        (struct ppu_recording){.options = options,
                               .notes = &observer->notes,
                               .cancel = observer->cancel,
                               .argv = ppu_calloc(options->command.count + 1, sizeof(char *)),
                               .hz = options->hz ? options->hz : USUAL_HZ};
    if (!recording->argv) {
        return ppu_out_of_memory(err);
    }
    memcpy(recording->argv, options->command.items, options->command.count * sizeof(char *));
    PPU_TRY(make_folder(recording, err));
    PPU_TRY(start_recorder(recording, err));
    if (ppu_child_run(&recording->child, &recording->outcome, recording->cancel, err) != PPU_OK) {
        (void)recording->recorder->finish(recording, &(struct ppu_error){0});
        ppu_error_prefix(err, "%s", recording->argv[0]);
        return err->status;
    }
    recording->has_run = true;
    return recording->recorder->finish(recording, err);
}

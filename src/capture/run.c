#include "capture/run.h"

#include "base/file.h"
#include "capture/keep.h"
#include "capture/recorder.h"
#include "pipeline/uploader.h"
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

struct session {
    struct ppu_recording recording;
    const struct ppu_recorder *recorder;
    const struct ppu_options *options;
    char folder[PATH_MAX];
    bool keeps_folder;
    bool is_empty;
};

static void drop_session(struct session *session)
{
    ppu_child_abandon(&session->recording.child);
    ppu_names_free(&session->recording.files);
    PPU_AUTO(ppu_names_free) struct ppu_names names = {0};
    struct ppu_error ignored;
    if (!*session->folder || session->keeps_folder ||
        ppu_folder_list(session->folder, &names, &ignored) != PPU_OK) {
        return;
    }
    for (size_t i = 0; i < names.count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", session->folder, names.items[i]);
        unlink(path);
    }
    rmdir(session->folder);
}

static bool is_wanted(const struct ppu_recorder *recorder, const char *profiler)
{
    return !profiler || strcmp(profiler, "auto") == 0 || strcmp(profiler, recorder->name) == 0;
}

static ppu_status check_options(const struct ppu_run_options *run, struct ppu_error *err)
{
    if (!run->command->count) {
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
static ppu_status make_folder(struct session *session, struct ppu_error *err)
{
    char parent[PATH_MAX];
    char folder[PATH_MAX];
    bool exists = realpath(ppu_folder_temporary(), parent) != NULL;
    snprintf(folder, sizeof folder, "%s/pprof-upload-run-XXXXXX", exists ? parent : "");
    if (!exists || !mkdtemp(folder)) {
        return ppu_fail_errno(err, "cannot create a folder in %s", ppu_folder_temporary());
    }
    memcpy(session->folder, folder, sizeof folder);
    session->recording.folder = session->folder;
    return PPU_OK;
}

static ppu_status start_recorder(struct session *session, struct ppu_error *err)
{
    struct ppu_recording *recording = &session->recording;
    struct ppu_error earlier = {0};
    for (size_t i = 0; i < PPU_COUNT(recorders); i++) {
        if (!is_wanted(recorders[i], recording->options->profiler)) {
            continue;
        }
        ppu_status status = recorders[i]->start(recording, err);
        if (status == PPU_OK) {
            session->recorder = recorders[i];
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

static ppu_status refuse_empty(struct session *session, struct ppu_error *err)
{
    const struct ppu_recording *recording = &session->recording;
    const struct ppu_filter *filter = &session->options->filter;
    int64_t used = recording->outcome.cpu_nanos;
    bool was_brief = used < ROUNDING_PERIODS * PPU_SECOND / (int64_t)recording->hz;
    session->is_empty = true;
    return ppu_fail(err, PPU_FAILED,
                    was_brief ? "that is too little for the rate: give it more work, or raise -hz"
                    : filter->focus || filter->ignore ? "check -focus and -ignore"
                                                      : session->recorder->blind_spots,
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

static ppu_status inspect(void *context, const struct ppu_profile *profile, struct ppu_error *err)
{
    struct session *session = context;
    const struct ppu_recording *recording = &session->recording;
    size_t column = ppu_column_find(profile, "cpu");
    double recorded = 0;
    double shallow = 0;
    for (size_t i = 0; i < profile->samples.count && column != PPU_NO_COLUMN; i++) {
        double nanos = (double)ppu_sample_values(profile, i)[column];
        recorded += nanos;
        shallow += count_frames(profile, i) <= SHALLOW ? nanos : 0;
    }
    if (recorded <= 0) {
        return refuse_empty(session, err);
    }
    if (shallow > recorded / 2) {
        ppu_warn(
            recording->notes,
            "%.0f%% of the stacks have two frames or fewer, so callers are probably missing; %s",
            100 * shallow / recorded, recording->unwinding_advice);
    }
    double used = (double)recording->outcome.cpu_nanos;
    bool is_filtered = session->options->filter.focus || session->options->filter.ignore;
    if (recorded < ENOUGH_OF_THE_CPU_TIME * used && !is_filtered) {
        ppu_warn(recording->notes,
                 "the profile holds only %.0f%% of the command's CPU time (%s of %s); %s",
                 100 * recorded / used, ppu_amount_text((int64_t)recorded, "ns").text,
                 ppu_amount_text((int64_t)used, "ns").text, session->recorder->blind_spots);
    }
    return PPU_OK;
}

static ppu_status deliver(struct session *session, struct ppu_uploader *uploader,
                          struct ppu_report *report, struct ppu_error *err)
{
    const struct ppu_recording *recording = &session->recording;
    if (!recording->files.count) {
        return refuse_empty(session, err);
    }
    PPU_AUTO_FREE char *name = ppu_capture_name(ppu_path_base(recording->argv[0]), "cpu-profile",
                                                ppu_clock_now() - recording->outcome.wall_nanos);
    if (!name) {
        return ppu_out_of_memory(err);
    }
    struct ppu_options options = *session->options;
    options.sources = (struct ppu_sources){.names = recording->files};
    options.read.has_no_handler_frames = true;
    options.type = "cpu";
    options.capture_name = name;
    options.capture_nanos = recording->outcome.wall_nanos;
    options.inspect = inspect;
    options.inspect_context = session;
    ppu_status status = ppu_uploader_run(uploader, &options, report, err);
    /* Once more, without the name of a file that is about to go. */
    return session->is_empty ? refuse_empty(session, err) : status;
}

static ppu_status record_and_deliver(struct session *session, struct ppu_uploader *uploader,
                                     struct ppu_report *report, struct ppu_error *err)
{
    struct ppu_recording *recording = &session->recording;
    PPU_TRY(make_folder(session, err));
    PPU_TRY(start_recorder(session, err));
    if (ppu_child_run(&recording->child, &recording->outcome, recording->cancel, err) != PPU_OK) {
        (void)session->recorder->finish(recording, &(struct ppu_error){0});
        ppu_error_prefix(err, "%s", recording->argv[0]);
        return err->status;
    }
    ppu_status status = session->recorder->finish(recording, err);
    status = status == PPU_OK ? deliver(session, uploader, report, err) : status;
    if (status != PPU_OK && !session->is_empty && !ppu_report_is_safe(report)) {
        session->keeps_folder = true;
        ppu_capture_tell_place(session->folder, err);
    }
    return status;
}

ppu_status ppu_run_command(const struct ppu_run_options *run, const struct ppu_options *options,
                           const struct ppu_observer *observer, struct ppu_report *report,
                           int *command_status, struct ppu_error *err)
{
    PPU_TRY(check_options(run, err));
    PPU_AUTO_FREE const char **argv = ppu_calloc(run->command->count + 1, sizeof *argv);
    if (!argv) {
        return ppu_out_of_memory(err);
    }
    memcpy(argv, run->command->items, run->command->count * sizeof *argv);
    struct ppu_options own = *options;
    own.sources = (struct ppu_sources){0};
    own.sinks.connection.local_sources = argv[0];
    PPU_AUTO(ppu_uploader_drop) struct ppu_uploader *uploader = NULL;
    PPU_TRY(ppu_uploader_new(&own, observer, &uploader, err));
    PPU_TRY(ppu_uploader_ready(uploader, err));
    PPU_TRY(ppu_capture_check_saving(&own.sinks, err));
    PPU_AUTO(drop_session)
    struct session session = {.recording = {.options = run,
                                            .notes = &observer->notes,
                                            .cancel = observer->cancel,
                                            .argv = argv,
                                            .hz = run->hz ? run->hz : USUAL_HZ},
                              .options = &own};
    ppu_status status = record_and_deliver(&session, uploader, report, err);
    *command_status = session.recording.outcome.status;
    return status;
}

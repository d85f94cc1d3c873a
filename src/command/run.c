/* Records a command or a process, and sends each round's profiles as a batch. What cannot be sent
 * is kept on disk, except under -every with a command, where it could fill a service's disk. */
#include "base/file.h"
#include "capture/name.h"
#include "capture/paths.h"
#include "command/capture.h"
#include "command/keep.h"
#include "command/upload.h"

/* Lets the recording judge each profile, and shorten its paths, on its way into the batch. */
struct judge {
    const struct ppu_recording *recording;
    struct ppu_consumer batch;
    bool is_filtered;
    bool found_it_empty;
};

static ppu_status process(void *context, struct ppu_finished *finished,
                          const struct ppu_notes *notes, struct ppu_error *err)
{
    struct judge *judge = context;
    if (finished->series.type == PPU_TYPE_CPU) {
        if (!ppu_profile_has_cpu_time(finished->profile)) {
            judge->found_it_empty = true;
            return ppu_fail(err, PPU_FAILED, NULL, "it is empty");
        }
        PPU_TRY(ppu_recording_judge(judge->recording, finished->profile, judge->is_filtered, err));
        PPU_TRY(ppu_recording_add_measurement(judge->recording, finished->profile, err));
    }
    PPU_TRY(ppu_recording_shorten_paths(judge->recording, finished->profile, err));
    /* The files lie in a temporary folder, whose path is of no use on a page or in a report. */
    finished->sources.items[0] = finished->capture_name;
    finished->sources.count = 1;
    return judge->batch.process(judge->batch.context, finished, notes, err);
}

static ppu_status commit(void *context, struct ppu_finished *finished, struct ppu_error *err)
{
    const struct judge *judge = context;
    return judge->batch.commit(judge->batch.context, finished, err);
}

struct session {
    const struct ppu_run_options *run;
    bool repeats;
    struct ppu_recorder_choice choice;
    struct ppu_target target;
    struct ppu_recording command;     /* It lasts through all rounds. */
    struct ppu_stage_options options; /* These include what the recorder and the target imply. */
    struct ppu_destination destination;
    struct ppu_report *report;
};

static void drop_session(struct session *session)
{
    ppu_recording_free(&session->command);
    ppu_destination_close(&session->destination);
    ppu_target_close(&session->target);
}

/* The report owns the name, since its uploads point at it. */
static const char *name_capture(struct ppu_report *report, const char *program, const char *what,
                                int64_t time)
{
    PPU_AUTO_FREE char *name = ppu_capture_name(program, what, time);
    return name ? ppu_report_keep(report, name) : NULL;
}

static ppu_status deliver(struct session *session, struct judge *judge, struct ppu_batch *batch,
                          struct ppu_error *err)
{
    const struct ppu_recording *recording = judge->recording;
    struct ppu_report *report = session->report;
    const char *program = ppu_path_base(recording->argv.items[0]);
    int64_t start_time = ppu_clock_now() - recording->outcome.wall_nanos;
    bool is_in_use = recording->heap_type == PPU_TYPE_HEAP;
    const char *heap = is_in_use ? "mem-inuse_space-profile" : "mem-alloc_space-profile";
    const char *name = name_capture(report, program, "cpu-profile", start_time);
    const char *heap_name = name_capture(report, program, heap, start_time);
    if (!name || !heap_name) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(ppu_upload_begin(&session->destination, report, batch, err));
    judge->batch = ppu_batch_consumer(batch);
    struct ppu_consumer consumer = {
        .context = judge, .uploads = judge->batch.uploads, .process = process, .commit = commit};
    struct ppu_prepare_job job = {.sources = &(struct ppu_sources){.names = recording->files},
                                  .deployment = session->destination.deployment,
                                  .type = PPU_TYPE_CPU,
                                  .capture = {name, start_time, recording->outcome.wall_nanos}};
    const struct ppu_prepare_options *options = &session->options.prepare;
    PPU_TRY(ppu_prepare(options, &job, &consumer, &report->observer, &report->source_log, err));
    job.sources = &(struct ppu_sources){.names = recording->heap_files};
    job.type = recording->heap_type;
    job.capture.name = heap_name;
    if (recording->heap_files.count) {
        PPU_TRY(ppu_prepare(options, &job, &consumer, &report->observer, &report->source_log, err));
    }
    return ppu_upload_send(&session->options, batch, report, err);
}

/* `status` tells how the recording ended. */
static ppu_status deliver_or_keep(struct session *session, struct ppu_recording *recording,
                                  ppu_status status, struct ppu_error *err)
{
    const struct ppu_filter *filter = &session->options.prepare.refine.filter;
    struct judge judge = {.recording = recording,
                          .is_filtered = ppu_filter_drops_samples(filter),
                          .found_it_empty = status == PPU_OK && !recording->files.count};
    PPU_AUTO(ppu_batch_free) struct ppu_batch batch = {0};
    if (status == PPU_OK && !judge.found_it_empty) {
        status = deliver(session, &judge, &batch, err);
        if (status == PPU_BAD_PROFILE || status == PPU_NOT_PROFILE) {
            ppu_recording_blame_full_folder(recording, err);
        }
    }
    if (judge.found_it_empty && session->repeats && ppu_recording_was_idle(recording)) {
        ppu_say(recording->notes, "It was idle, so this round has no profile");
        return PPU_OK;
    }
    if (judge.found_it_empty) {
        return ppu_recording_refuse_empty(recording, judge.is_filtered, err);
    }
    /* A long outage must not fill the disk of a service. */
    if (!session->run->every) {
        struct ppu_raw_capture raw = {.folder = recording->has_run ? recording->folder : NULL};
        recording->keeps_folder = ppu_keep(&batch, raw, status, err);
    }
    return status;
}

static ppu_status round_of_command(void *context, bool *is_last, struct ppu_error *err)
{
    struct session *session = context;
    ppu_status status = ppu_recording_next(&session->command, err);
    *is_last = session->command.has_ended;
    return deliver_or_keep(session, &session->command, status, err);
}

static ppu_status round_of_target(void *context, bool *is_last, struct ppu_error *err)
{
    struct session *session = context;
    const struct ppu_observer *observer = &session->report->observer;
    PPU_AUTO(ppu_recording_free) struct ppu_recording recording = {0};
    ppu_status status = ppu_recording_start(session->run, session->choice, &session->target,
                                            observer, &recording, err);
    if (status == PPU_OK) {
        status = ppu_recording_next(&recording, err);
    }
    *is_last = ppu_target_has_ended(&session->target);
    if (*is_last) {
        ppu_say(&observer->notes, "Process %d has ended", session->target.pid);
    }
    return *is_last && session->repeats && !recording.has_run
               ? PPU_OK
               : deliver_or_keep(session, &recording, status, err);
}

static void assume_language(struct ppu_deployment_options *deployment, const char *language)
{
    for (size_t i = 0; i < deployment->labels.count; i++) {
        if (ppu_bytes_starts(ppu_bytes_of(deployment->labels.items[i]), "language=")) {
            return;
        }
    }
    deployment->language = deployment->language ? deployment->language : language;
}

ppu_status ppu_run(const struct ppu_run_options *run, const struct ppu_repeat_options *repeat,
                   const struct ppu_stage_options *options, struct ppu_report *report,
                   int *command_status, struct ppu_error *err)
{
    PPU_AUTO(drop_session)
    struct session session = {run, repeat->every != 0, .options = *options, .report = report};
    PPU_TRY(ppu_recorder_choose(run, &session.choice, err));
    assume_language(&session.options.deliver.deployment, session.choice.recorders[0]->language);
    if (run->pid) {
        PPU_TRY(ppu_target_open((pid_t)run->pid, &session.target, err));
        session.options.prepare.refine.symbolize.root = session.target.root_path.text;
    }
    struct ppu_destination *destination = &session.destination;
    PPU_TRY(ppu_upload_open(&session.options, &report->observer, destination, err));
    if (destination->connection) {
        ppu_connection_name_sources(destination->connection,
                                    run->pid ? session.target.name.text : run->command.items[0]);
    }
    PPU_TRY(ppu_destination_ready(destination, err));
    if (run->pid) {
        return ppu_repeat(repeat, round_of_target, &session, report, err);
    }
    struct ppu_recording *command = &session.command;
    PPU_TRY(ppu_recording_start(run, session.choice, NULL, &report->observer, command, err));
    ppu_status status = ppu_repeat(repeat, round_of_command, &session, report, err);
    /* A signal may have stopped an earlier round's delivery, after the command had ended. */
    while (!command->has_ended) {
        (void)!ppu_recording_next(command, &(struct ppu_error){0});
    }
    *command_status = command->outcome.status;
    return status;
}

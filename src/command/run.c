#include "base/file.h"
#include "base/keep.h"
#include "capture/name.h"
#include "capture/recorder.h"
#include "command/capture.h"
#include "command/destination.h"

/* Lets the recording judge each profile on its way into the batch. */
struct judge {
    const struct ppu_recording *recording;
    struct ppu_receiver batch;
    bool is_filtered;
    bool found_it_empty;
};

static ppu_status process(void *context, struct ppu_finished *finished,
                          const struct ppu_notes *notes, struct ppu_error *err)
{
    struct judge *judge = context;
    judge->found_it_empty =
        !ppu_recording_judge(judge->recording, finished->profile, judge->is_filtered);
    return judge->found_it_empty ? ppu_fail(err, PPU_FAILED, NULL, "it is empty")
                                 : judge->batch.process(judge->batch.context, finished, notes, err);
}

static ppu_status commit(void *context, struct ppu_finished *finished, struct ppu_error *err)
{
    const struct judge *judge = context;
    return judge->batch.commit(judge->batch.context, finished, err);
}

static ppu_status deliver(const struct ppu_destination *destination, struct judge *judge,
                          struct ppu_report *report, struct ppu_error *err)
{
    const struct ppu_recording *recording = judge->recording;
    int64_t start_time = ppu_clock_now() - recording->outcome.wall_nanos;
    PPU_AUTO_FREE char *name =
        ppu_capture_name(ppu_path_base(recording->argv[0]), "cpu-profile", start_time);
    PPU_AUTO(ppu_batch_free) struct ppu_batch batch = {0};
    PPU_TRY(name ? ppu_destination_begin(destination, report, &batch, err)
                 : ppu_out_of_memory(err));
    judge->batch = ppu_batch_receiver(&batch);
    struct ppu_receiver receiver = {
        .context = judge, .uploads = judge->batch.uploads, .process = process, .commit = commit};
    struct ppu_prepare_job job = {.sources = &(struct ppu_sources){.names = recording->files},
                                  .deployment = destination->deployment,
                                  .type = PPU_TYPE_CPU,
                                  .capture = {name, start_time, recording->outcome.wall_nanos}};
    PPU_TRY(ppu_prepare(&destination->options->prepare, &job, &receiver, &report->observer,
                        &report->intake, err));
    return ppu_destination_send(destination, &batch, report, err);
}

ppu_status ppu_run(const struct ppu_run_options *run, const struct ppu_stage_options *options,
                   struct ppu_report *report, int *command_status, struct ppu_error *err)
{
    PPU_TRY(ppu_run_options_check(run, err));
    PPU_AUTO(ppu_destination_close) struct ppu_destination destination = {0};
    PPU_TRY(ppu_destination_open(&destination, options, &report->observer, err));
    if (destination.connection) {
        ppu_connection_name_sources(destination.connection, run->command.items[0]);
    }
    PPU_TRY(ppu_deliverer_ready(destination.deliverer, err));
    PPU_AUTO(ppu_recording_free) struct ppu_recording recording = {0};
    ppu_status status = ppu_record(run, &report->observer, &recording, err);
    *command_status = recording.outcome.status;
    const struct ppu_filter *filter = &options->prepare.refine.filter;
    struct judge judge = {.recording = &recording,
                          .is_filtered = filter->focus || filter->ignore,
                          .found_it_empty = status == PPU_OK && !recording.files.count};
    status = status == PPU_OK && !judge.found_it_empty ? deliver(&destination, &judge, report, err)
                                                       : status;
    if (judge.found_it_empty) {
        return ppu_recording_refuse_empty(&recording, judge.is_filtered, err);
    }
    if (status != PPU_OK && recording.has_run && !ppu_uploads_are_safe(&report->uploads)) {
        recording.keeps_folder = true;
        ppu_keep_tell_place(recording.folder, err);
    }
    return status;
}

/* Takes a batch from its sources to its destination, and tells the report where it went. */
#include "command/upload.h"

ppu_status ppu_upload_begin(struct ppu_destination *destination, struct ppu_report *report,
                            struct ppu_batch *batch, struct ppu_error *err)
{
    struct ppu_connection *connection = destination->connection;
    *batch = (struct ppu_batch){.destination = destination, .uploads = &report->uploads};
    report->version =
        ppu_report_keep(report, destination->has_many_versions ? "" : destination->version);
    report->project =
        connection ? ppu_report_keep(report, ppu_connection_project(connection)) : NULL;
    return report->version && (report->project || !connection) ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status summarize(const struct ppu_batch *batch, const struct ppu_report *report,
                            const char *path, struct ppu_error *err)
{
    PPU_AUTO_BUFFER text = {0};
    ppu_report_add_warnings(report, &text);
    PPU_TRY(ppu_batch_summarize(batch, &text, err));
    return ppu_summary_append(path, ppu_buffer_bytes(&text), err);
}

ppu_status ppu_upload_send(const struct ppu_stage_options *options, struct ppu_batch *batch,
                           const struct ppu_report *report, struct ppu_error *err)
{
    PPU_TRY(ppu_batch_plan(batch, err));
    ppu_status status = ppu_report_check_strictly(report, options->strict, err);
    if (status == PPU_OK) {
        status = ppu_batch_send(batch, err);
    }
    /* The uploads cannot be undone, so a failure here must not make a script repeat them. */
    struct ppu_error lesser;
    if (options->summary_file &&
        summarize(batch, report, options->summary_file, &lesser) != PPU_OK) {
        ppu_warn(&batch->destination->observer->notes, "%s", lesser.message);
    }
    return status;
}

ppu_status ppu_upload_sources(const struct ppu_stage_options *options, struct ppu_prepare_job job,
                              struct ppu_report *report, struct ppu_error *err)
{
    PPU_AUTO(ppu_destination_close) struct ppu_destination destination = {0};
    PPU_TRY(ppu_upload_open(options, &report->observer, &destination, err));
    PPU_AUTO(ppu_batch_free) struct ppu_batch batch = {0};
    PPU_TRY(ppu_upload_begin(&destination, report, &batch, err));
    struct ppu_consumer consumer = ppu_batch_consumer(&batch);
    job.deployment = destination.deployment;
    job.journal = destination.journal;
    PPU_TRY(ppu_prepare(&options->prepare, &job, &consumer, &report->observer, &report->source_log,
                        err));
    ppu_status status = ppu_upload_send(options, &batch, report, err);
    if (batch.resumed_version && !options->deliver.deployment.version &&
        !destination.has_many_versions) {
        const char *version = ppu_report_keep(report, batch.resumed_version);
        report->version = version ? version : report->version;
    }
    if (status == PPU_OK && !ppu_report_is_partial(report)) {
        ppu_journal_finish(job.journal);
    }
    return status;
}

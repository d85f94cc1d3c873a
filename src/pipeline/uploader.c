#include "pipeline/uploader.h"

#include "base/file.h"
#include "pipeline/batch.h"

struct ppu_uploader {
    const struct ppu_observer *observer;
    struct ppu_sinks sinks;
    struct ppu_journal *journal;
    struct ppu_short_text default_version;
    bool dry_run;
    int64_t last_time;
};

void ppu_uploader_free(struct ppu_uploader *uploader)
{
    if (uploader) {
        ppu_sinks_close(&uploader->sinks);
        ppu_journal_close(uploader->journal);
        free(uploader);
    }
}

static ppu_status add_label(struct ppu_pairs *labels, const char *name, const char *value,
                            struct ppu_error *err)
{
    for (size_t i = 0; i < labels->count; i++) {
        if (strcmp(labels->items[i].name, name) == 0) {
            return ppu_fail(err, PPU_USAGE, NULL, "the label %s is given twice", name);
        }
    }
    return PPU_PUSH(*labels, (struct ppu_pair){name, value}) ? PPU_OK : ppu_out_of_memory(err);
}

/* Names are kept in `report`. */
static ppu_status collect_labels(const struct ppu_options *options, const char *version,
                                 struct ppu_report *report, struct ppu_pairs *labels,
                                 struct ppu_error *err)
{
    const struct ppu_pair usual[] = {
        {"version", version}, {"zone", options->zone}, {"language", options->language}};
    for (size_t i = 0; i < PPU_COUNT(usual); i++) {
        PPU_TRY(usual[i].value && *usual[i].value
                    ? add_label(labels, usual[i].name, usual[i].value, err)
                    : PPU_OK);
    }
    for (size_t i = 0; i < options->labels.count; i++) {
        const char *text = options->labels.items[i];
        const char *equals = strchr(text, '=');
        if (!equals) {
            return ppu_fail(err, PPU_USAGE, "for example -label branch=main",
                            "-label: \"%s\" is not NAME=VALUE", text);
        }
        const char *name =
            ppu_arena_copy(&report->texts, (struct ppu_bytes){text, (size_t)(equals - text)});
        if (name && strcmp(name, "version") == 0) {
            return ppu_fail(err, PPU_USAGE, "use -service_version",
                            "-label cannot set the version");
        }
        PPU_TRY(name ? add_label(labels, name, equals + 1, err) : ppu_out_of_memory(err));
    }
    return ppu_labels_check(labels, err);
}

static void drop_batch(struct ppu_batch *batch)
{
    free(batch->labels.items);
    ppu_spool_free(&batch->spool);
}

static ppu_status check_locally(const struct ppu_options *options, const char *default_version,
                                struct ppu_error *err)
{
    PPU_TRY(ppu_options_check(options, err));
    PPU_TRY(ppu_service_check(options->service, err));
    if (options->diff_base.count && options->sinks.upload &&
        !options->sinks.connection.local_folder) {
        return ppu_fail(err, PPU_USAGE,
                        "use it with merge, info or -local; -base subtracts for an upload",
                        "-diff_base is for local outputs only, since the console would add the "
                        "base's samples in");
    }
    PPU_AUTO(ppu_report_free) struct ppu_report scratch = {0};
    PPU_AUTO(drop_batch) struct ppu_batch batch = {0};
    PPU_TRY(collect_labels(options, options->version ? options->version : default_version, &scratch,
                           &batch.labels, err));
    struct ppu_symbolizer *symbolizer = NULL;
    PPU_TRY(ppu_symbolizer_new(&options->symbolize, &symbolizer, err));
    ppu_symbolizer_free(symbolizer);
    PPU_AUTO_FD summary = -1;
    return options->summary_file ? ppu_summary_open(options->summary_file, &summary, err) : PPU_OK;
}

ppu_status ppu_uploader_new(const struct ppu_options *options, const struct ppu_observer *observer,
                            struct ppu_uploader **uploader, struct ppu_error *err)
{
    PPU_AUTO(ppu_uploader_drop) struct ppu_uploader *fresh = ppu_calloc(1, sizeof *fresh);
    if (!fresh) {
        return ppu_out_of_memory(err);
    }
    fresh->observer = observer;
    fresh->default_version = ppu_time_text(ppu_clock_now());
    fresh->dry_run = options->sinks.connection.dry_run;
    PPU_TRY(check_locally(options, fresh->default_version.text, err));
    PPU_TRY(ppu_sinks_open(&options->sinks, &observer->notes, &fresh->sinks, err));
    if (options->journal && options->sinks.upload) {
        PPU_TRY(ppu_journal_open(options->journal, fresh->dry_run, &fresh->journal, err));
    }
    *uploader = PPU_TAKE(fresh);
    return PPU_OK;
}

ppu_status ppu_uploader_ready(struct ppu_uploader *uploader, struct ppu_error *err)
{
    void *sink = ppu_sinks_find(&uploader->sinks, &ppu_upload_sink);
    return sink ? ppu_upload_ready(sink, err) : PPU_OK;
}

/* What reached an emulator has not reached Google, so a rehearsal has keys of its own. */
static ppu_status name_journal_project(struct ppu_batch *batch, const char *project,
                                       struct ppu_error *err)
{
    const struct ppu_connection_options *connection = &batch->options->sinks.connection;
    bool emulated = connection->local_folder || connection->endpoint.plaintext;
    PPU_AUTO_FREE char *name = ppu_format("%s%s", emulated ? "emulator/" : "", project);
    batch->journal_project = name ? ppu_report_keep(batch->report, name) : NULL;
    return batch->journal_project ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status settle_deployment(const struct ppu_uploader *uploader, struct ppu_batch *batch,
                                    struct ppu_error *err)
{
    const struct ppu_options *options = batch->options;
    struct ppu_report *report = batch->report;
    const char *version = options->version ? options->version : uploader->default_version.text;
    const char *project = batch->upload_sink ? ppu_upload_project(batch->upload_sink) : NULL;
    PPU_TRY(batch->journal ? name_journal_project(batch, project, err) : PPU_OK);
    const char *first = batch->journal ? ppu_journal_version(batch->journal, batch->journal_project,
                                                             options->service)
                                       : NULL;
    if (first && options->version && strcmp(first, version) != 0) {
        ppu_note(
            &batch->observer->notes,
            "kept the version \"%s\" of the journal's first run, so that one link shows it all",
            first);
    }
    report->version = ppu_report_keep(report, first ? first : version);
    report->project = project ? ppu_report_keep(report, project) : NULL;
    if (!report->version || (project && !report->project)) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(ppu_service_check(options->service, err));
    return collect_labels(options, report->version, report, &batch->labels, err);
}

static ppu_status announce(struct ppu_batch *batch, struct ppu_error *err)
{
    const struct ppu_options *options = batch->options;
    const struct ppu_report *report = batch->report;
    size_t before = ppu_report_count(report, PPU_UPLOAD_ARRIVED_BEFORE);
    if (batch->journal &&
        !ppu_journal_version(batch->journal, batch->journal_project, options->service)) {
        PPU_TRY(ppu_journal_set_version(batch->journal, batch->journal_project, options->service,
                                        report->version, err));
    }
    if (before) {
        ppu_say(&batch->observer->notes,
                "Skipping %zu profile(s) that the journal has as already uploaded", before);
    }
    if (batch->upload_sink && (!options->merge || options->merge_window)) {
        ppu_say(&batch->observer->notes, "Will upload %zu profile(s)",
                report->uploads.count - before);
    }
    return PPU_OK;
}

static ppu_status tell_outcome(struct ppu_batch *batch, struct ppu_error *err)
{
    const struct ppu_report *report = batch->report;
    PPU_TRY(batch->upload_sink ? ppu_batch_link(batch, err) : PPU_OK);
    if (batch->dry_run) {
        ppu_batch_tell_plan(batch);
    }
    /* The uploads cannot be undone, so a failure here must not make a script repeat them. */
    if (batch->options->summary_file && ppu_batch_summarize(batch, err) != PPU_OK) {
        ppu_warn(&batch->observer->notes, "%s", err->message);
    }
    if (ppu_report_count(report, PPU_UPLOAD_FAILED) == report->uploads.count) {
        return ppu_fail(err, PPU_REFUSED, NULL, "the server refused every profile");
    }
    return PPU_OK;
}

ppu_status ppu_uploader_run(struct ppu_uploader *uploader, const struct ppu_options *options,
                            struct ppu_report *report, struct ppu_error *err)
{
    void *upload_sink =
        options->sinks.upload ? ppu_sinks_find(&uploader->sinks, &ppu_upload_sink) : NULL;
    PPU_AUTO(drop_batch)
    struct ppu_batch batch = {.options = options,
                              .observer = uploader->observer,
                              .report = report,
                              .sinks = &uploader->sinks,
                              .upload_sink = upload_sink,
                              .journal = upload_sink ? uploader->journal : NULL,
                              .dry_run = uploader->dry_run,
                              .last_time = &uploader->last_time};
    PPU_TRY(settle_deployment(uploader, &batch, err));
    PPU_TRY(ppu_batch_spool(&batch, err));
    PPU_TRY(ppu_batch_plan(&batch, err));
    PPU_TRY(announce(&batch, err));
    if (ppu_batch_send(&batch, err) == PPU_OK) {
        return tell_outcome(&batch, err);
    }
    struct ppu_error lesser;
    (void)!tell_outcome(&batch, &lesser);
    ppu_batch_tell_failure(&batch);
    return err->status;
}

ppu_status ppu_uploader_deliver_trace(struct ppu_uploader *uploader, const char *name,
                                      const char *service, struct ppu_bytes trace,
                                      struct ppu_error *err)
{
    enum { LONGEST_NAME = 200 };
    PPU_AUTO_BUFFER safe_name = {0};
    ppu_path_add_safe(&safe_name, name, LONGEST_NAME);
    PPU_TRY(ppu_buffer_check(&safe_name, err));
    struct ppu_delivery delivery = {.name = ppu_buffer_text(&safe_name),
                                    .sources = name,
                                    .profile = {.deployment.service = service, .bytes = trace},
                                    .is_trace = true};
    return uploader->dry_run ? PPU_OK : ppu_sinks_deliver_locally(&uploader->sinks, &delivery, err);
}

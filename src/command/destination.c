/* Opens a destination, and takes a batch through it. Whatever can be checked without the network is
 * checked first, so that a mistake in a flag costs no time and sends nothing. */
#include "command/destination.h"

#include "base/file.h"
#include "command/layout_flags.h"

struct labels {
    struct ppu_pairs pairs;
    struct ppu_arena names;
};

static void drop_labels(struct labels *labels)
{
    free(labels->pairs.items);
    ppu_arena_free(&labels->names);
}

static ppu_status add_label(struct ppu_pairs *labels, struct ppu_pair label, struct ppu_error *err)
{
    for (size_t i = 0; i < labels->count; i++) {
        if (strcmp(labels->items[i].name, label.name) == 0) {
            return ppu_fail(err, PPU_USAGE, NULL, "the label %s is given twice", label.name);
        }
    }
    return PPU_PUSH(*labels, label) ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status collect_labels(const struct ppu_deployment_options *options, const char *version,
                                 struct labels *labels, struct ppu_error *err)
{
    const struct ppu_pair usual[] = {
        {"version", version}, {"zone", options->zone}, {"language", options->language}};
    for (size_t i = 0; i < PPU_COUNT(usual); i++) {
        if (usual[i].value && *usual[i].value) {
            PPU_TRY(add_label(&labels->pairs, usual[i], err));
        }
    }
    for (size_t i = 0; i < options->labels.count; i++) {
        const char *text = options->labels.items[i];
        const char *equals = strchr(text, '=');
        if (!equals) {
            return ppu_fail(err, PPU_USAGE, "for example -label branch=main",
                            "-label: \"%s\" is not NAME=VALUE", text);
        }
        const char *name =
            ppu_arena_copy(&labels->names, (struct ppu_bytes){text, (size_t)(equals - text)});
        if (name && strcmp(name, "version") == 0) {
            return ppu_fail(err, PPU_USAGE, "use -service_version",
                            "-label cannot set the version");
        }
        if (!name) {
            return ppu_out_of_memory(err);
        }
        PPU_TRY(add_label(&labels->pairs, (struct ppu_pair){name, equals + 1}, err));
    }
    return ppu_labels_check(&labels->pairs, err);
}

static ppu_status settle_deployment(struct ppu_destination *destination, const char *version,
                                    struct ppu_error *err)
{
    const struct ppu_deployment_options *options = &destination->options->deployment;
    PPU_AUTO(drop_labels) struct labels labels = {0};
    PPU_TRY(ppu_service_check(options->service, err));
    PPU_TRY(collect_labels(options, version, &labels, err));
    destination->version = version;
    destination->deployment = ppu_deployments_intern(
        &destination->deployments,
        &(struct ppu_deployment){.service = options->service, .labels = labels.pairs});
    return destination->deployment ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status check_locally(const struct ppu_stage_options *options, struct ppu_error *err)
{
    PPU_TRY(ppu_prepare_check(&options->prepare, &options->sources, err));
    if (options->prepare.refine.diff_base.count && options->uploads &&
        !options->connection.local_folder) {
        return ppu_fail(err, PPU_USAGE,
                        "use it with merge, info or -local; -base subtracts for an upload",
                        "-diff_base is for local outputs only, since the console would add the "
                        "base's samples in");
    }
    return options->summary_file ? ppu_summary_append(options->summary_file, PPU_LITERAL(""), err)
                                 : PPU_OK;
}

ppu_status ppu_destination_open(struct ppu_destination *destination,
                                const struct ppu_stage_options *options,
                                const struct ppu_observer *observer, struct ppu_error *err)
{
    *destination = (struct ppu_destination){.options = options,
                                            .observer = observer,
                                            .default_version = ppu_time_text(ppu_clock_now())};
    const char *given = options->deployment.version;
    PPU_TRY(settle_deployment(destination, given ? given : destination->default_version.text, err));
    PPU_TRY(
        ppu_layout_flags_check(options, &observer->notes, &destination->has_many_versions, err));
    PPU_TRY(check_locally(options, err));
    /* Without a project the credentials are sought at once, and their lack would hide a typo. */
    bool has_project = options->connection.project || options->connection.local_folder;
    if (!has_project) {
        PPU_TRY(ppu_sources_check_present(&options->sources, err));
    }
    if (options->uploads) {
        PPU_TRY(ppu_connection_open(&options->connection, &observer->notes,
                                    &destination->connection, err));
    }
    PPU_TRY(ppu_sender_open(&options->deliver, destination->connection, observer,
                            &destination->sender, err));
    const char *version = destination->version;
    PPU_TRY(ppu_sender_settle_version(destination->sender, options->deployment.service, !given,
                                      &version, err));
    if (given && strcmp(given, version) != 0 && !destination->has_many_versions) {
        ppu_note(
            &observer->notes,
            "kept the version \"%s\" of the journal's first run, so that one link shows it all",
            version);
    }
    return settle_deployment(destination, version, err);
}

void ppu_destination_close(struct ppu_destination *destination)
{
    ppu_sender_close(destination->sender);
    ppu_connection_close(destination->connection);
    ppu_deployments_free(&destination->deployments);
}

ppu_status ppu_destination_begin(const struct ppu_destination *destination,
                                 struct ppu_report *report, struct ppu_batch *batch,
                                 struct ppu_error *err)
{
    struct ppu_connection *connection = destination->connection;
    *batch = (struct ppu_batch){.sender = destination->sender, .uploads = &report->uploads};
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

ppu_status ppu_destination_send(const struct ppu_destination *destination, struct ppu_batch *batch,
                                const struct ppu_report *report, struct ppu_error *err)
{
    const struct ppu_stage_options *options = destination->options;
    PPU_TRY(ppu_batch_plan(batch, err));
    ppu_status status = ppu_report_check_strictly(report, options->strict, err);
    if (status == PPU_OK) {
        status = ppu_batch_send(batch, err);
    }
    /* The uploads cannot be undone, so a failure here must not make a script repeat them. */
    struct ppu_error lesser;
    if (options->summary_file &&
        summarize(batch, report, options->summary_file, &lesser) != PPU_OK) {
        ppu_warn(&destination->observer->notes, "%s", lesser.message);
    }
    return status;
}

ppu_status ppu_upload_sources(const struct ppu_stage_options *options, struct ppu_prepare_job job,
                              struct ppu_report *report, struct ppu_error *err)
{
    PPU_AUTO(ppu_destination_close) struct ppu_destination destination = {0};
    PPU_TRY(ppu_destination_open(&destination, options, &report->observer, err));
    PPU_AUTO(ppu_batch_free) struct ppu_batch batch = {0};
    PPU_TRY(ppu_destination_begin(&destination, report, &batch, err));
    struct ppu_consumer consumer = ppu_batch_consumer(&batch);
    job.deployment = destination.deployment;
    job.journal = ppu_sender_journal(destination.sender);
    PPU_TRY(ppu_prepare(&options->prepare, &job, &consumer, &report->observer, &report->source_log,
                        err));
    ppu_status status = ppu_destination_send(&destination, &batch, report, err);
    if (batch.resumed_version && !options->deployment.version && !destination.has_many_versions) {
        const char *version = ppu_report_keep(report, batch.resumed_version);
        report->version = version ? version : report->version;
    }
    if (status == PPU_OK && !ppu_report_is_partial(report)) {
        ppu_journal_finish(job.journal);
    }
    return status;
}

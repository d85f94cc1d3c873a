/* Opens and closes a destination. Its names are checked before anything is contacted. A named
 * journal then replaces the version with that of its first run, so that one link shows all runs. */
#include "base/file.h"
#include "deliver/steps.h"

enum { LONGEST_TRACE_NAME = 200 };

static ppu_status add_label(struct ppu_pairs *labels, struct ppu_pair label, struct ppu_error *err)
{
    for (size_t i = 0; i < labels->count; i++) {
        if (strcmp(labels->items[i].name, label.name) == 0) {
            return ppu_fail(err, PPU_USAGE, NULL, "the label %s is given twice", label.name);
        }
    }
    return PPU_PUSH(*labels, label) ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status settle_deployment(struct ppu_destination *destination, const char *version,
                                    struct ppu_error *err)
{
    const struct ppu_deployment_options *options = &destination->options->deployment;
    PPU_TRY(ppu_service_check(options->service, err));
    PPU_AUTO_ARRAY struct ppu_pairs labels = {0};
    const struct ppu_pair usual[] = {
        {"version", version}, {"zone", options->zone}, {"language", options->language}};
    for (size_t i = 0; i < PPU_COUNT(usual); i++) {
        if (usual[i].value && *usual[i].value) {
            PPU_TRY(add_label(&labels, usual[i], err));
        }
    }
    PPU_AUTO(ppu_names_free) struct ppu_names names = {0};
    for (size_t i = 0; i < options->labels.count; i++) {
        const char *text = options->labels.items[i];
        const char *equals = strchr(text, '=');
        if (!equals) {
            return ppu_fail(err, PPU_USAGE, "for example -label branch=main",
                            "-label: \"%s\" is not NAME=VALUE", text);
        }
        if (ppu_bytes_starts(ppu_bytes_of(text), "version=")) {
            return ppu_fail(err, PPU_USAGE, "use -service_version",
                            "-label cannot set the version");
        }
        if (!ppu_names_adopt(&names, ppu_strndup(text, (size_t)(equals - text)))) {
            return ppu_out_of_memory(err);
        }
        PPU_TRY(add_label(&labels, (struct ppu_pair){names.items[i], equals + 1}, err));
    }
    PPU_TRY(ppu_labels_check(&labels, err));
    destination->version = version;
    destination->deployment = ppu_deployments_intern(
        &destination->deployments,
        &(struct ppu_deployment){.service = options->service, .labels = labels});
    return destination->deployment ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status take_version_of_journal(struct ppu_destination *destination,
                                          struct ppu_error *err)
{
    const struct ppu_deployment_options *options = &destination->options->deployment;
    const char *first = NULL;
    PPU_TRY(ppu_journal_setting(destination->journal, "version", options->service, &first, err));
    if (!first) {
        destination->must_record_version = true;
        return PPU_OK;
    }
    if (options->version && strcmp(options->version, first) != 0 &&
        !destination->has_many_versions) {
        ppu_note(
            &destination->observer->notes,
            "kept the version \"%s\" of the journal's first run, so that one link shows it all",
            first);
    }
    return settle_deployment(destination, first, err);
}

ppu_status ppu_destination_open(struct ppu_destination *destination,
                                const struct ppu_connection_options *connection,
                                struct ppu_error *err)
{
    const struct ppu_deliver_options *options = destination->options;
    const char *given = options->deployment.version;
    destination->default_version = ppu_time_text(ppu_clock_now());
    PPU_TRY(settle_deployment(destination, given ? given : destination->default_version.text, err));
    if (connection) {
        PPU_TRY(ppu_connection_open(connection, &destination->observer->notes,
                                    &destination->connection, err));
    }
    struct ppu_sinks *sinks = &destination->sinks;
    struct ppu_sink_context context = {&options->sinks, destination->connection,
                                       destination->observer};
    PPU_TRY(ppu_sinks_open(&context, sinks, err));
    destination->remote = connection ? &sinks->items[sinks->count - 1] : NULL;
    PPU_TRY(ppu_destination_open_journal(destination, err));
    /* A default journal serves many runs, so there only a resumed upload keeps its version. */
    return options->journal ? take_version_of_journal(destination, err) : PPU_OK;
}

void ppu_destination_close(struct ppu_destination *destination)
{
    ppu_sinks_close(&destination->sinks);
    ppu_journal_close(destination->journal);
    ppu_connection_close(destination->connection);
    ppu_deployments_free(&destination->deployments);
    ppu_map_free(&destination->times);
}

ppu_status ppu_destination_ready(const struct ppu_destination *destination, struct ppu_error *err)
{
    for (size_t i = destination->sinks.count; i-- > 0;) {
        const struct ppu_sink *sink = &destination->sinks.items[i];
        if (sink->kind->ready && (sink->kind->is_remote || !destination->options->dry_run)) {
            PPU_TRY(sink->kind->ready(sink->state, err));
        }
    }
    return PPU_OK;
}

ppu_status ppu_destination_send_trace(const struct ppu_destination *destination, const char *name,
                                      const char *service, struct ppu_bytes trace,
                                      struct ppu_error *err)
{
    PPU_AUTO(ppu_request_free)
    struct ppu_request request = {.message = {.deployment.service = service, .bytes = trace},
                                  .is_trace = true};
    ppu_path_add_safe(&request.name_storage, name, LONGEST_TRACE_NAME);
    request.name = ppu_buffer_text(&request.name_storage);
    PPU_TRY(ppu_buffer_check(&request.name_storage, err));
    unsigned done = 0;
    return destination->options->dry_run
               ? PPU_OK
               : ppu_sinks_send_locally(&destination->sinks, &request, &done, err);
}

/* Matches the uploads of this run with the entries of the journal. One that has arrived is not sent
 * again. One in doubt is sent again with its old time: the server keeps one profile for each time,
 * so it cannot be stored twice. One that might repeat an earlier upload in any other way is
 * refused. */
#include "deliver/steps.h"

ppu_status ppu_upload_record(const struct ppu_destination *destination, size_t sink,
                             const struct ppu_upload *upload, struct ppu_journal_entry *entry,
                             struct ppu_journal_entry *other, struct ppu_error *err)
{
    if (!destination->journal) {
        return PPU_OK;
    }
    entry->time_nanos = upload->time_nanos;
    entry->service = ppu_deployment_identity(upload->series.deployment);
    entry->version = ppu_pairs_get(&upload->deployment->labels, "version");
    entry->type = upload->series.type;
    entry->is_set_apart = upload->is_set_apart;
    return ppu_journal_begin(destination->journal, sink, &upload->inputs, entry, other, err);
}

/* A version that the user did not give is the time of the run, and a rerun must keep the first. */
static ppu_status take_version(struct ppu_batch *batch, struct ppu_upload *upload,
                               const char *version, struct ppu_error *err)
{
    const struct ppu_destination *destination = batch->destination;
    const struct ppu_pairs *labels = &upload->deployment->labels;
    if (!version || destination->options->journal || destination->options->deployment.version ||
        strcmp(ppu_pairs_get(labels, "version"), destination->default_version.text) != 0) {
        return PPU_OK;
    }
    PPU_AUTO_FREE struct ppu_pair *changed = ppu_calloc(labels->count, sizeof *changed);
    if (!changed) {
        return ppu_out_of_memory(err);
    }
    for (size_t i = 0; i < labels->count; i++) {
        changed[i] = labels->items[i];
        changed[i].value = strcmp(changed[i].name, "version") == 0 ? version : changed[i].value;
    }
    struct ppu_deployment model = *upload->deployment;
    model.labels.items = changed;
    return ppu_upload_set_deployment(batch->uploads, upload, &model, err);
}

ppu_status ppu_upload_resume(struct ppu_batch *batch, struct ppu_upload *upload,
                             const struct ppu_journal_entry *entry, struct ppu_error *err)
{
    bool has_arrived = entry->outcome == PPU_OUTCOME_ARRIVED;
    upload->is_resumed = true;
    upload->time_nanos = entry->time_nanos;
    upload->entry_in_doubt = has_arrived ? 0 : entry->number;
    if (has_arrived) {
        upload->state = upload->stays_local ? PPU_UPLOAD_LOCAL_ONLY : PPU_UPLOAD_ARRIVED_BEFORE;
    }
    return take_version(batch, upload, entry->version, err);
}

/* `reason` must be a literal, since the upload keeps it. */
static ppu_status refuse_repeat(const struct ppu_destination *destination,
                                struct ppu_upload *upload, const char *reason, const char *hint,
                                struct ppu_error *err)
{
    struct ppu_sources_text sources = ppu_sources_text(&upload->sources);
    bool goes_on = destination->options->keep_going;
    ppu_notes_emit(&destination->observer->notes, goes_on ? PPU_NOTE_WARNING : PPU_NOTE_DETAIL,
                   PPU_FLAW_MAY_REPEAT, "%s: not sent: %s", sources.text, reason);
    upload->state = PPU_UPLOAD_FAILED;
    upload->problem = reason;
    return goes_on ? PPU_OK : ppu_fail(err, PPU_FAILED, hint, "%s: %s", sources.text, reason);
}

/* Looks one upload up by its first input, since prepare/ groups inputs by their earlier upload.
 * `resent` has the entries in doubt that other uploads of this run stand for. */
static ppu_status look_up(struct ppu_batch *batch, struct ppu_upload *upload,
                          struct ppu_map *resent, struct ppu_error *err)
{
    const struct ppu_destination *destination = batch->destination;
    struct ppu_journal_entry entry = {0}; /* The loop leaves the entry of the last sink here. */
    for (size_t i = 0; i < destination->sinks.count; i++) {
        entry =
            ppu_journal_find(destination->journal, i, &upload->series, upload->inputs.items[0].id);
        upload->done_sinks |= entry.outcome == PPU_OUTCOME_ARRIVED ? 1u << i : 0;
    }
    if (!entry.number) {
        return PPU_OK;
    }
    upload->is_set_apart = entry.is_set_apart;
    batch->resumed_version = entry.version;
    PPU_TRY(ppu_upload_resume(batch, upload, &entry, err));
    if (!upload->entry_in_doubt) {
        return PPU_OK;
    }
    if (entry.is_undecidable) {
        return refuse_repeat(
            destination, upload,
            "it may repeat an earlier upload, which was left in doubt and sent "
            "again without it; the journal cannot tell which of the two arrived",
            "-keep_going sends the rest, which may settle it; to send this anyway, "
            "name it alone, with -force",
            err);
    }
    /* Two uploads cannot both take the time of one entry in doubt. */
    if (ppu_map_has(resent, entry.number)) {
        return ppu_fail(err, PPU_FAILED, "first repeat that run, with its flags",
                        "%s: the journal has it in doubt as part of a merge that this run splits",
                        ppu_sources_text(&upload->sources).text);
    }
    if (upload->inputs.count < entry.input_count) {
        ppu_note(&destination->observer->notes,
                 "%s: sending it again without %zu input(s) that it had when it was left in doubt",
                 ppu_sources_text(&upload->sources).text, entry.input_count - upload->inputs.count);
    }
    return ppu_map_put(resent, entry.number, 1) ? PPU_OK : ppu_out_of_memory(err);
}

/* A merge or a difference may repeat an earlier upload whose inputs the journal does not list. */
static bool may_repeat(const struct ppu_destination *destination, const struct ppu_upload *upload)
{
    const struct ppu_deliver_options *options = destination->options;
    int64_t width = options->keep_time ? options->window : 0;
    int64_t start = width ? upload->time_nanos / width * width : 0;
    return !upload->stays_local && (options->merges || options->window || options->has_base) &&
           ppu_journal_has_unknown_upload(destination->journal, &upload->series, start,
                                          width ? start + width : INT64_MAX);
}

ppu_status ppu_batch_resume(struct ppu_batch *batch, struct ppu_error *err)
{
    if (ppu_journal_is_empty(batch->destination->journal)) {
        return PPU_OK;
    }
    struct ppu_uploads *uploads = batch->uploads;
    PPU_AUTO(ppu_map_free) struct ppu_map resent = {0};
    PPU_AUTO(ppu_map_free) struct ppu_map less_base = {0}; /* It has the series that were sent. */
    const struct ppu_deliver_options *options = batch->destination->options;
    for (size_t i = 0; i < uploads->count; i++) {
        struct ppu_upload *upload = &uploads->items[i];
        PPU_TRY(look_up(batch, upload, &resent, err));
        if (upload->is_resumed && options->has_base && options->merges && !options->window &&
            !ppu_map_put(&less_base, ppu_series_hash(&upload->series), 1)) {
            return ppu_out_of_memory(err);
        }
    }
    for (size_t i = 0; i < uploads->count; i++) {
        struct ppu_upload *upload = &uploads->items[i];
        if (upload->is_resumed) {
            continue;
        }
        PPU_TRY(take_version(batch, upload, batch->resumed_version, err));
        if (ppu_map_has(&less_base, ppu_series_hash(&upload->series))) {
            PPU_TRY(refuse_repeat(batch->destination, upload,
                                  "the base was subtracted from the merge that went before it, "
                                  "and would be subtracted twice",
                                  "send the new files by themselves, without -base", err));
        } else if (may_repeat(batch->destination, upload)) {
            PPU_TRY(
                refuse_repeat(batch->destination, upload,
                              "it may repeat an earlier upload, whose inputs the journal does "
                              "not list, and which matches none of this run",
                              "run once with exactly the files of that run; or move what it "
                              "sent away and start a new journal; -force sends everything again",
                              err));
        }
    }
    return PPU_OK;
}

/* Matches the profiles of this run with what the journal has of earlier ones. */
#include "deliver/steps.h"

uint64_t ppu_batch_earlier_delivery(void *batch, const struct ppu_series *series,
                                    const struct ppu_input_id *input)
{
    const struct ppu_deliverer *deliverer = ((struct ppu_batch *)batch)->deliverer;
    uint64_t delivery = 0;
    for (size_t i = 0; i < deliverer->sinks.count; i++) {
        struct ppu_journal_key key = ppu_journal_key_for(&deliverer->sinks.items[i], series);
        const struct ppu_journal_entry *entry = ppu_journal_find(deliverer->journal, &key, input);
        delivery = entry ? delivery * 0x9e3779b97f4a7c15u + entry->number : delivery;
        /* A heap profile may go out as allocations too, or as nothing else. */
        key.type = PPU_TYPE_HEAP_ALLOC;
        entry = series->type == PPU_TYPE_HEAP ? ppu_journal_find(deliverer->journal, &key, input)
                                              : NULL;
        delivery = entry ? delivery * 0x9e3779b97f4a7c15u + entry->number : delivery;
    }
    return delivery;
}

static struct ppu_journal_entry *find_version_1(const struct ppu_deliverer *deliverer,
                                                const struct ppu_series *series,
                                                const struct ppu_digest *chain, uint32_t occurrence,
                                                bool *is_set_apart)
{
    struct ppu_journal_key key = ppu_journal_key_for(deliverer->remote, series);
    struct ppu_journal_entry *entry =
        ppu_journal_find_version_1(deliverer->journal, &key, series->variant, chain, occurrence);
    *is_set_apart = entry && series->variant;
    return entry ? entry
                 : ppu_journal_find_version_1(deliverer->journal, &key, PPU_VARIANT_NONE, chain,
                                              occurrence);
}

bool ppu_was_sent_before(const struct ppu_deliverer *deliverer, const struct ppu_finished *finished)
{
    if (!deliverer->journal) {
        return false;
    }
    struct ppu_journal_key key = ppu_journal_key_for(deliverer->remote, &finished->series);
    return ppu_journal_find(deliverer->journal, &key, finished->inputs.items) ||
           find_version_1(deliverer, &finished->series, &finished->chain, 1, &(bool){false});
}

ppu_status ppu_upload_record(const struct ppu_deliverer *deliverer, const struct ppu_sink *sink,
                             const struct ppu_upload *upload, enum ppu_outcome outcome,
                             uint32_t *number, struct ppu_error *err)
{
    if (!deliverer->journal) {
        return PPU_OK;
    }
    struct ppu_journal_key key = ppu_journal_key_for(sink, &upload->series);
    struct ppu_input_ids inputs = {upload->history->inputs, upload->history->input_count, 0};
    struct ppu_journal_entry entry = {
        .time_nanos = upload->time_nanos, .outcome = outcome, .is_set_apart = upload->is_set_apart};
    ppu_status status = ppu_journal_add(deliverer->journal, &key, &inputs, &entry, err);
    *number = entry.number;
    return status;
}

static void follow(struct ppu_upload *upload, struct ppu_journal_entry *entry)
{
    entry->is_claimed = upload->has_old_time = true;
    upload->time_nanos = entry->time_nanos;
    if (entry->outcome == PPU_OUTCOME_ARRIVED) {
        upload->state = PPU_UPLOAD_ARRIVED_BEFORE;
    }
}

/* Writes an entry of version 1 again with its inputs, so that more can be added to them. That
 * version ran the local sinks before each upload. */
static ppu_status migrate(const struct ppu_deliverer *deliverer, struct ppu_upload *upload,
                          struct ppu_journal_entry *entry, struct ppu_error *err)
{
    follow(upload, entry);
    for (size_t i = 0; i < deliverer->sinks.count; i++) {
        const struct ppu_sink *sink = &deliverer->sinks.items[i];
        if (entry->outcome == PPU_OUTCOME_ARRIVED) {
            upload->done_sinks |= sink == deliverer->remote ? 0 : 1u << i;
            PPU_TRY(
                ppu_upload_record(deliverer, sink, upload, entry->outcome, &(uint32_t){0}, err));
        } else if (sink == deliverer->remote) {
            PPU_TRY(ppu_upload_record(deliverer, sink, upload, entry->outcome,
                                      &upload->entry_in_doubt, err));
        }
    }
    return PPU_OK;
}

/* Only the same inputs at the same time can settle a doubt. */
static ppu_status resume_entry(const struct ppu_deliverer *deliverer, struct ppu_upload *upload,
                               struct ppu_journal_entry *entry, struct ppu_error *err)
{
    bool is_in_doubt = entry->outcome == PPU_OUTCOME_UNKNOWN;
    if (is_in_doubt && entry->is_claimed) {
        return ppu_fail(err, PPU_FAILED, "first repeat that run, with its flags",
                        "%s: the journal has it in doubt as part of a merge that this run splits",
                        ppu_sources_text(&upload->sources).text);
    }
    follow(upload, entry);
    upload->is_set_apart = entry->is_set_apart;
    upload->entry_in_doubt = is_in_doubt ? entry->number : 0;
    upload->lacks_inputs = is_in_doubt && upload->history->input_count < entry->input_count;
    if (upload->lacks_inputs) {
        ppu_note(&deliverer->observer->notes,
                 "%s: sending it again without %zu input(s) that it had when it was left in doubt",
                 ppu_sources_text(&upload->sources).text,
                 entry->input_count - upload->history->input_count);
    }
    return PPU_OK;
}

static ppu_status resume(const struct ppu_deliverer *deliverer, struct ppu_upload *upload,
                         struct ppu_map *occurrences, struct ppu_error *err)
{
    struct ppu_journal_entry *entry = NULL; /* In the end that of the upload, which comes last. */
    for (size_t i = 0; i < deliverer->sinks.count; i++) {
        const struct ppu_sink *sink = &deliverer->sinks.items[i];
        struct ppu_journal_key key = ppu_journal_key_for(sink, &upload->series);
        entry = ppu_journal_find(deliverer->journal, &key, upload->history->inputs);
        upload->done_sinks |= entry && sink != deliverer->remote ? 1u << i : 0;
    }
    uint64_t content =
        ppu_hash_pair(ppu_digest_start(&upload->history->chain), ppu_series_hash(&upload->series));
    uint32_t occurrence = 0;
    ppu_map_get(occurrences, content, &occurrence);
    if (!ppu_map_put(occurrences, content, ++occurrence)) {
        return ppu_out_of_memory(err);
    }
    if (entry) {
        return resume_entry(deliverer, upload, entry, err);
    }
    entry = find_version_1(deliverer, &upload->series, &upload->history->chain, occurrence,
                           &upload->is_set_apart);
    return entry ? migrate(deliverer, upload, entry, err) : PPU_OK;
}

ppu_status ppu_batch_resume(struct ppu_batch *batch, struct ppu_error *err)
{
    const struct ppu_deliverer *deliverer = batch->deliverer;
    if (!deliverer->journal) {
        return PPU_OK;
    }
    PPU_AUTO(ppu_map_free) struct ppu_map occurrences = {0};
    bool has_new_merge = false;
    for (size_t i = 0; i < batch->uploads->count; i++) {
        struct ppu_upload *upload = &batch->uploads->items[i];
        if (upload->is_unread) {
            continue;
        }
        PPU_TRY(resume(deliverer, upload, &occurrences, err));
        has_new_merge |= !upload->has_old_time && upload->history->input_count > 1;
    }
    size_t unmatched = ppu_journal_count_unclaimed_version_1(deliverer->journal);
    if (unmatched && has_new_merge) {
        ppu_warn_of(
            &deliverer->observer->notes, PPU_FLAW_MAY_REPEAT,
            "%zu upload(s) in this version 1 journal match none of this run, and it does not "
            "list their inputs; if files were added or renamed since, the others are sent again",
            unmatched);
    }
    return PPU_OK;
}

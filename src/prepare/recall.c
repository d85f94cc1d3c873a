#include "prepare/recall.h"

#include <inttypes.h>

void ppu_recall_free(struct ppu_recall *recall)
{
    ppu_map_free(&recall->occurrences);
    free(recall->skipped.items);
    free(recall->parts.items);
}

static uint64_t content_key(const struct ppu_deployment *deployment, const struct ppu_input_id *id)
{
    return ppu_hash_pair(ppu_digest_start(&id->digest), (uintptr_t)deployment);
}

ppu_status ppu_recall_count(struct ppu_recall *recall, const struct ppu_deployment *deployment,
                            struct ppu_input_id *id, struct ppu_error *err)
{
    id->occurrence = 0;
    ppu_map_get(&recall->occurrences, content_key(deployment, id), &id->occurrence);
    return ppu_map_put(&recall->occurrences, content_key(deployment, id), ++id->occurrence)
               ? PPU_OK
               : ppu_out_of_memory(err);
}

/* Whether its files would get the numbers that they had. An equal file before it changes them. */
static bool keeps_its_numbers(const struct ppu_recall *recall, const struct ppu_object_parts *parts)
{
    PPU_AUTO(ppu_map_free) struct ppu_map within = {0};
    for (const struct ppu_object_part *part = parts->items; part < parts->items + parts->count;
         part++) {
        uint64_t key = content_key(part->series.deployment, &part->id);
        uint32_t last = 0;
        bool is_known = ppu_map_get(&within, key, &last);
        if (!is_known) {
            ppu_map_get(&recall->occurrences, key, &last);
        }
        if ((part->id.occurrence != last + 1 && !(is_known && part->id.occurrence == last)) ||
            !ppu_map_put(&within, key, part->id.occurrence)) {
            return false;
        }
    }
    return true;
}

static const struct ppu_deployment *deployment_of(void *context, struct ppu_bytes identity)
{
    const struct ppu_preparation *preparation = context;
    const struct ppu_prepare_job *job = preparation->job;
    return !job->sources->layout && !job->sources->keeps_deployment
               ? job->deployment
               : ppu_deployments_revive(&preparation->intake->deployments,
                                        job->sources->layout ? job->deployment : NULL, identity);
}

static ppu_status key_for(const struct ppu_recall *recall, const struct ppu_digest *object,
                          struct ppu_digest *key, struct ppu_error *err)
{
    *key = recall->options;
    return ppu_digest_extend(key, ppu_digest_bytes(object), err);
}

/* Any doubt, or lack of memory, is a no: the object is then simply read. */
static bool has_arrived(void *context, const struct ppu_digest *object, enum ppu_asking asking)
{
    struct ppu_recall *recall = context;
    const struct ppu_receiver *receiver = recall->preparation->receiver;
    struct ppu_object_parts *parts = &recall->skipped;
    struct ppu_digest key;
    struct ppu_error ignored;
    parts->count = 0;
    bool has = key_for(recall, object, &key, &ignored) == PPU_OK &&
               receiver->objects->find_arrived(
                   receiver->context, &key,
                   (struct ppu_deployment_finder){deployment_of, recall->preparation}, parts) &&
               (asking == PPU_ASK_AHEAD || keeps_its_numbers(recall, parts));
    if (has && asking == PPU_ASK_AND_SKIP) {
        for (size_t i = 0; i < parts->count; i++) {
            const struct ppu_object_part *part = &parts->items[i];
            recall->lacks_memory |=
                !ppu_map_put(&recall->occurrences, content_key(part->series.deployment, &part->id),
                             part->id.occurrence);
        }
    }
    return has;
}

ppu_status ppu_recall_begin(struct ppu_recall *recall, struct ppu_walk_owner *owner,
                            struct ppu_error *err)
{
    const struct ppu_preparation *preparation = recall->preparation;
    const struct ppu_prepare_options *options = preparation->options;
    const struct ppu_sources *sources = preparation->job->sources;
    /* A difference needs the bytes of its other side. */
    if (!preparation->receiver->objects || options->refine.base.count ||
        options->refine.diff_base.count || options->merging.aggregate == PPU_AGGREGATE_DELTA) {
        return PPU_OK;
    }
    PPU_AUTO_BUFFER words = {0};
    ppu_buffer_printf(&words, PPU_VERSION " %d %d %d %" PRIu32 "/%" PRIu32 " %s %s %s",
                      preparation->job->type, options->needs_times, sources->keeps_deployment,
                      sources->shard.index, sources->shard.count, owner->deployment->service,
                      options->read.unit ? options->read.unit : "",
                      sources->layout ? sources->layout : "");
    for (size_t i = 0; i < sources->include.count; i++) {
        ppu_buffer_printf(&words, "%c%s", '\0', sources->include.items[i]);
    }
    PPU_TRY(ppu_buffer_check(&words, err));
    owner->has_arrived = has_arrived;
    owner->context = recall;
    return ppu_digest_extend(&recall->options, ppu_buffer_bytes(&words), err);
}

ppu_status ppu_recall_end(struct ppu_recall *recall, struct ppu_error *err)
{
    const struct ppu_receiver *receiver = recall->preparation->receiver;
    struct ppu_digest key;
    if (recall->is_whole) {
        PPU_TRY(key_for(recall, &recall->object, &key, err));
        PPU_TRY(receiver->objects->add(receiver->context, &key, &recall->parts, err));
    }
    recall->is_whole = false;
    recall->parts.count = 0;
    return PPU_OK;
}

ppu_status ppu_recall_note(struct ppu_recall *recall, const struct ppu_source_file *input,
                           const struct ppu_object_parts *parts, struct ppu_error *err)
{
    if (!input->has_object) {
        return PPU_OK;
    }
    if (!ppu_bytes_equal(ppu_digest_bytes(&input->object), ppu_digest_bytes(&recall->object))) {
        PPU_TRY(ppu_recall_end(recall, err));
        recall->object = input->object;
        recall->is_whole = true;
    }
    recall->is_whole &= parts != NULL;
    for (size_t i = 0; recall->is_whole && i < parts->count; i++) {
        PPU_TRY(PPU_PUSH(recall->parts, parts->items[i]) ? PPU_OK : ppu_out_of_memory(err));
    }
    return PPU_OK;
}

ppu_status ppu_recall_commit(struct ppu_recall *recall, const char *name,
                             const struct ppu_object_parts *parts, struct ppu_error *err)
{
    struct ppu_preparation *preparation = recall->preparation;
    const struct ppu_receiver *receiver = preparation->receiver;
    for (const struct ppu_object_part *part = parts->items; part < parts->items + parts->count;
         part++) {
        uint64_t window = ppu_window_key(preparation, &part->series, part->time_nanos);
        uint32_t facts = 0;
        ppu_map_get(&preparation->skipped_windows, window, &facts);
        facts |= PPU_HAS_DELIVERY | (part->gives_allocations ? 0 : PPU_HAS_PLAIN_HEAP);
        PPU_TRY(ppu_map_put(&preparation->skipped_windows, window, facts) ? PPU_OK
                                                                          : ppu_out_of_memory(err));
        PPU_TRY(receiver->objects->commit_arrived(receiver->context, part, name, err));
        preparation->committed++;
    }
    return PPU_OK;
}

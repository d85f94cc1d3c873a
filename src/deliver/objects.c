/* What the journal knows of objects in buckets, so that a rerun need not fetch them. */
#include "deliver/steps.h"

/* The types that a part goes out as; the second is 0 for most. */
static enum ppu_type type_of(const struct ppu_object_part *part, size_t index)
{
    return !index ? part->series.type : part->gives_allocations ? PPU_TYPE_HEAP_ALLOC : 0;
}

static struct ppu_journal_entry *find_entry(const struct ppu_deliverer *deliverer,
                                            const struct ppu_sink *sink,
                                            const struct ppu_object_part *part, enum ppu_type type)
{
    struct ppu_journal_key key = ppu_journal_key_for(sink, &part->series);
    key.type = type;
    return ppu_journal_find(deliverer->journal, &key, &part->id);
}

/* The journal may be wrong about a destination that can be looked into. */
static bool is_still_there(const struct ppu_sink *sink, const struct ppu_object_part *part,
                           const struct ppu_journal_entry *entry)
{
    struct ppu_api_profile profile = {.type = entry->type,
                                      .deployment = *part->series.deployment,
                                      .time_nanos = entry->time_nanos};
    PPU_AUTO_FREE char *service = ppu_variant_service(
        profile.deployment.service, entry->is_set_apart ? part->series.variant : 0);
    profile.deployment.service = service;
    bool is_missing = false;
    return service &&
           sink->kind->lacks(sink->state, &profile, &is_missing, &(struct ppu_error){0}) ==
               PPU_OK &&
           !is_missing;
}

static bool has_arrived(const struct ppu_deliverer *deliverer, const struct ppu_object_part *part)
{
    for (size_t i = 0; i < 2 && type_of(part, i); i++) {
        for (size_t j = 0; j < deliverer->sinks.count; j++) {
            const struct ppu_sink *sink = &deliverer->sinks.items[j];
            const struct ppu_journal_entry *entry =
                find_entry(deliverer, sink, part, type_of(part, i));
            if (!entry || entry->outcome != PPU_OUTCOME_ARRIVED ||
                (entry->is_set_apart && !part->series.variant) ||
                (sink->kind->lacks && !is_still_there(sink, part, entry))) {
                return false;
            }
        }
    }
    return true;
}

static bool find_arrived(void *context, const struct ppu_digest *object,
                         struct ppu_deployment_finder finder, struct ppu_object_parts *parts)
{
    const struct ppu_deliverer *deliverer = ((struct ppu_batch *)context)->deliverer;
    bool is_whole = ppu_journal_find_object(deliverer->journal, object, finder, parts);
    for (size_t i = 0; is_whole && i < parts->count; i++) {
        is_whole = has_arrived(deliverer, &parts->items[i]);
    }
    return is_whole;
}

static ppu_status add(void *context, const struct ppu_digest *object,
                      const struct ppu_object_parts *parts, struct ppu_error *err)
{
    return ppu_journal_add_object(((struct ppu_batch *)context)->deliverer->journal, object, parts,
                                  err);
}

/* One upload, without bytes, stands for each entry. */
static ppu_status enlist(struct ppu_batch *batch, const struct ppu_object_part *part,
                         struct ppu_journal_entry *entry, const char *source, struct ppu_error *err)
{
    struct ppu_uploads *uploads = batch->uploads;
    uint32_t position = (uint32_t)uploads->count;
    if (!ppu_map_get(&batch->unread_entries, entry->number, &position)) {
        struct ppu_upload upload = {
            .deployment = ppu_deployments_intern(&uploads->deployments, part->series.deployment),
            .series = {part->series.deployment, entry->type, part->series.variant},
            .state = PPU_UPLOAD_ARRIVED_BEFORE,
            .time_nanos = entry->time_nanos,
            .is_set_apart = entry->is_set_apart,
            .has_old_time = true,
            .is_unread = true};
        if (!upload.deployment || !PPU_PUSH(*uploads, upload) ||
            !ppu_map_put(&batch->unread_entries, entry->number, position)) {
            return ppu_out_of_memory(err);
        }
    }
    struct ppu_source_names *sources = &uploads->items[position].sources;
    return (sources->count && sources->items[sources->count - 1] == source) ||
                   PPU_PUSH(*sources, source)
               ? PPU_OK
               : ppu_out_of_memory(err);
}

static ppu_status commit_arrived(void *context, const struct ppu_object_part *part,
                                 const char *source, struct ppu_error *err)
{
    struct ppu_batch *batch = context;
    for (size_t i = 0; i < 2 && type_of(part, i); i++) {
        PPU_TRY(
            enlist(batch, part,
                   find_entry(batch->deliverer, batch->deliverer->remote, part, type_of(part, i)),
                   source, err));
    }
    return PPU_OK;
}

const struct ppu_object_history ppu_batch_objects = {find_arrived, add, commit_arrived};

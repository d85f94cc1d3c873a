/* Gives each upload a time that no other has, because the server refuses a second profile of the
 * same microsecond. That is the present, or under -keep_time the profile's own. A time that is
 * taken, in this run or in the journal, moves on to the next free microsecond. */
#include "deliver/steps.h"

/* A search steps by a microsecond and then in doubling strides, and moves a time under 20 s. */
enum { SHORT_STEPS = 8, MOST_STEPS = 32 };

/* The server keys a profile by its time, to the microsecond. */
static uint64_t key_at(const struct ppu_upload *upload, int64_t time)
{
    const char *service = ppu_deployment_identity(upload->series.deployment);
    return ppu_hash_cstring(service, (uint64_t)(time / PPU_MICROSECOND));
}

static bool is_taken(const struct ppu_destination *destination, const struct ppu_upload *upload,
                     int64_t time)
{
    uint32_t rivals = destination->options->keeps_deployment ? 1u << upload->series.type : ~0u;
    const char *service = ppu_deployment_identity(upload->series.deployment);
    return (ppu_map_value(&destination->times, key_at(upload, time)) & rivals) ||
           (ppu_journal_types_at(destination->journal, service, time) & rivals);
}

static ppu_status take(struct ppu_destination *destination, struct ppu_upload *upload, int64_t time,
                       struct ppu_error *err)
{
    upload->time_nanos = time;
    if (!destination->options->keep_time) {
        destination->last_fresh_time = time; /* New times only rise, so the last is enough. */
        return PPU_OK;
    }
    uint64_t key = key_at(upload, time);
    return ppu_map_put(&destination->times, key,
                       ppu_map_value(&destination->times, key) | 1u << upload->series.type)
               ? PPU_OK
               : ppu_out_of_memory(err);
}

static int64_t next_microsecond(int64_t time)
{
    return (time / PPU_MICROSECOND + 1) * PPU_MICROSECOND;
}

/* `grab` saves one reply under several names, one for each view. Those files get one time, so that
 * they are known as copies when they are read again. */
static const struct ppu_upload *earlier_view(const struct ppu_uploads *uploads,
                                             const struct ppu_upload *upload)
{
    if (!upload->capture_name || !upload->stays_local) {
        return NULL;
    }
    for (const struct ppu_upload *other = uploads->items; other < upload; other++) {
        if (other->capture_name != upload->capture_name &&
            ppu_series_equal(&other->series, &upload->series)) {
            return other;
        }
    }
    return NULL;
}

ppu_status ppu_batch_stamp(struct ppu_batch *batch, struct ppu_error *err)
{
    struct ppu_destination *destination = batch->destination;
    bool keep_time = destination->options->keep_time;
    int64_t now = ppu_clock_now() / PPU_MICROSECOND * PPU_MICROSECOND;
    /* For each deployment, this has its last upload that had to move. The next starts its search
     * there, or many uploads of one time would take quadratic time. */
    PPU_AUTO(ppu_map_free) struct ppu_map last_moved = {0};
    size_t moved = 0;
    for (size_t i = 0; i < batch->uploads->count; i++) {
        struct ppu_upload *upload = &batch->uploads->items[i];
        if (upload->is_resumed) {
            continue;
        }
        const struct ppu_upload *view = earlier_view(batch->uploads, upload);
        if (view) {
            upload->time_nanos = view->time_nanos;
            continue;
        }
        int64_t time = keep_time ? upload->time_nanos
                                 : PPU_MAX(now, next_microsecond(destination->last_fresh_time));
        if (keep_time && is_taken(destination, upload, time)) {
            uint32_t last = (uint32_t)i;
            ppu_map_get(&last_moved, (uintptr_t)upload->series.deployment, &last);
            time = PPU_MAX(time, batch->uploads->items[last].time_nanos);
            if (!ppu_map_put(&last_moved, (uintptr_t)upload->series.deployment, (uint32_t)i)) {
                return ppu_out_of_memory(err);
            }
            moved++;
        }
        while (is_taken(destination, upload, time)) {
            time = next_microsecond(time);
        }
        PPU_TRY(take(destination, upload, time, err));
    }
    if (moved) {
        ppu_note(&destination->observer->notes,
                 "moved the time of %zu profile(s) by microseconds to make it unique", moved);
    }
    return PPU_OK;
}

ppu_status ppu_upload_restamp(struct ppu_destination *destination, struct ppu_upload *upload,
                              unsigned *steps, struct ppu_error *err)
{
    int64_t time = destination->options->keep_time
                       ? upload->time_nanos
                       : PPU_MAX(ppu_clock_now(), destination->last_fresh_time);
    do {
        if (++*steps > MOST_STEPS) {
            return PPU_REFUSED;
        }
        unsigned doublings = PPU_MAX(*steps, (unsigned)SHORT_STEPS) - SHORT_STEPS;
        time = next_microsecond(time + ((INT64_C(1) << doublings) - 1) * PPU_MICROSECOND / 2);
    } while (is_taken(destination, upload, time));
    return take(destination, upload, time, err);
}

/* A profile of an interval, such as Go's answer to seconds= or an earlier result of `merge`, may
 * lie between two snapshots of the same process. Their growth then holds it already. */
#include "prepare/preparation.h"

struct stretch {
    int64_t from_nanos;
    int64_t to_nanos;
};

/* From the first snapshot of each process to its last. */
struct stretches {
    struct ppu_map positions;
    PPU_ARRAY(struct stretch) all;
};

static void drop_stretches(struct stretches *stretches)
{
    ppu_map_free(&stretches->positions);
    free(stretches->all.items);
}

static uint64_t key_of(const struct ppu_input *input, enum ppu_type type)
{
    struct ppu_series series = {input->series.deployment, type, input->series.variant};
    return ppu_hash_pair(ppu_series_hash(&series), ppu_evidence_key(&input->evidence));
}

static bool extend(struct stretches *stretches, uint64_t key, int64_t time)
{
    uint32_t position = (uint32_t)stretches->all.count;
    if (!position || !ppu_map_get(&stretches->positions, key, &position)) {
        return ppu_map_put(&stretches->positions, key, position) &&
               PPU_PUSH(stretches->all, (struct stretch){time, time});
    }
    struct stretch *stretch = &stretches->all.items[position];
    *stretch =
        (struct stretch){PPU_MIN(stretch->from_nanos, time), PPU_MAX(stretch->to_nanos, time)};
    return true;
}

/* The time of such a profile is that of its end. */
static bool overlaps(const struct stretches *stretches, const struct ppu_input *input)
{
    uint32_t position;
    if (!stretches->all.count ||
        !ppu_map_get(&stretches->positions, key_of(input, input->series.type), &position)) {
        return false;
    }
    struct stretch stretch = stretches->all.items[position];
    int64_t end = input->evidence.taken;
    return stretch.from_nanos < stretch.to_nanos && end > PPU_MAX(stretch.from_nanos, 0) &&
           end - input->duration_nanos < stretch.to_nanos;
}

ppu_status ppu_check_overlaps(struct ppu_preparation *preparation, struct ppu_inputs inputs,
                              struct ppu_error *err)
{
    PPU_AUTO(drop_stretches) struct stretches stretches = {0};
    struct ppu_input *end = inputs.items + inputs.count;
    for (const struct ppu_input *input = inputs.items; input < end; input++) {
        int64_t time = input->evidence.taken;
        if (input->is_counter && ppu_is_random_vdso(input->evidence.vdso) &&
            (!extend(&stretches, key_of(input, input->series.type), time) ||
             (input->gives_allocations &&
              !extend(&stretches, key_of(input, PPU_TYPE_HEAP_ALLOC), time)))) {
            return ppu_out_of_memory(err);
        }
    }
    for (struct ppu_input *input = inputs.items; input < end; input++) {
        if (!input->is_counter && input->duration_nanos > 0 && input->columns &&
            overlaps(&stretches, input)) {
            struct ppu_named_notes named;
            ppu_warn_of(ppu_guarded_notes(&named, preparation, input->name), PPU_FLAW_COUNTED_TWICE,
                        "its interval lies between snapshots of the same process, whose growth "
                        "holds it already; leave it out, or else them");
            if (ppu_check_refusal(&named, false, err) != PPU_OK) {
                PPU_TRY(ppu_skip_failed(preparation, input->name, err));
                input->columns = 0;
                input->gives_allocations = false;
            }
        }
    }
    return PPU_OK;
}

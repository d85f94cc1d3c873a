/* Finds intervals that would count twice. A profile of an interval, such as Go's answer to seconds=
 * or an earlier result of `merge`, may lie between two snapshots of the same process. Their growth
 * then holds it already. */
#include "prepare/preparation.h"

/* Holds the times of the first and the last snapshot of one process. */
struct coverage {
    int64_t from_nanos;
    int64_t to_nanos;
};

static uint64_t key_of(const struct ppu_input *input, enum ppu_type type)
{
    struct ppu_series series = {input->series.deployment, type, input->series.variant};
    return ppu_hash_pair(ppu_series_hash(&series), ppu_evidence_key(&input->evidence));
}

/* The time of a profile of an interval is that of its end. */
static bool overlaps(const struct coverage *coverage, const struct ppu_input *input)
{
    int64_t end = input->evidence.taken;
    return coverage && coverage->from_nanos < coverage->to_nanos &&
           end > PPU_MAX(coverage->from_nanos, 0) &&
           end - input->duration_nanos < coverage->to_nanos;
}

ppu_status ppu_check_overlaps(struct ppu_preparation *preparation, struct ppu_inputs inputs,
                              struct ppu_error *err)
{
    PPU_AUTO(ppu_keyed_free) PPU_KEYED_ARRAY(struct coverage) coverages = {0};
    struct ppu_input *end = inputs.items + inputs.count;
    for (const struct ppu_input *input = inputs.items; input < end; input++) {
        int64_t time = input->evidence.taken;
        /* Only a random vDSO proves that two profiles are of one process. */
        if (!input->is_counter || !ppu_is_random_vdso(input->evidence.vdso)) {
            continue;
        }
        enum ppu_type types[] = {input->series.type, PPU_TYPE_HEAP_ALLOC};
        for (size_t i = 0; i < (input->gives_allocations ? 2 : 1); i++) {
            struct coverage *coverage =
                PPU_FIND_OR_PUSH(coverages, key_of(input, types[i]), (struct coverage){time, time});
            if (!coverage) {
                return ppu_out_of_memory(err);
            }
            coverage->from_nanos = PPU_MIN(coverage->from_nanos, time);
            coverage->to_nanos = PPU_MAX(coverage->to_nanos, time);
        }
    }
    for (struct ppu_input *input = inputs.items; input < end; input++) {
        if (!input->is_counter && input->duration_nanos > 0 && input->columns &&
            overlaps(PPU_FIND(coverages, key_of(input, input->series.type)), input)) {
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

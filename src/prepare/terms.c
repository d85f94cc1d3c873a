/* Where an input goes. Its group is that of its series and window, and of the earlier upload that
 * it was in, if any. So an upload in doubt is built again from the same inputs, and new inputs go
 * out as a further profile. */
#include "prepare/preparation.h"

static int64_t window_of(const struct ppu_merge_options *merging, const struct ppu_input *input)
{
    return merging->window   ? input->time_nanos / merging->window
           : merging->merges ? 0
                             : (int64_t)input->order;
}

struct ppu_term ppu_term_of(const struct ppu_preparation *preparation, struct ppu_input *input,
                            enum ppu_columns columns, enum ppu_type type)
{
    /* Flows that are no upload of their own go wherever the levels beside them go. */
    struct ppu_series as_sent = input->series;
    as_sent.type = type ? type : as_sent.type;
    struct ppu_sent sent = ppu_journal_look_up(preparation->job->journal, &as_sent, input->id);
    struct ppu_term term = {.key = {input->series, 0, sent.key, sent.is_complete},
                            .input = input,
                            .span = sent.span,
                            .types = (uint8_t)(type == as_sent.type ? 1u << type : 0)};
    if (sent.is_complete) {
        term.key.series = as_sent;
    } else {
        term.key.window = window_of(&preparation->options->merging, input);
        term.columns = (uint8_t)(columns & input->columns);
    }
    return term;
}

ppu_status ppu_terms_add(const struct ppu_preparation *preparation, struct ppu_terms *terms,
                         struct ppu_term term, struct ppu_error *err)
{
    if (!PPU_PUSH(*terms, term)) {
        return ppu_out_of_memory(err);
    }
    enum ppu_type type = term.types ? (enum ppu_type)__builtin_ctz(term.types) : PPU_TYPE_UNKNOWN;
    for (struct ppu_input *twin = term.input->next_twin; twin && term.types;
         twin = twin->next_twin) {
        struct ppu_term listed = {.key = term.key, .input = twin, .types = term.types};
        /* A twin that has come since the snapshot was sent has nothing to add. */
        if (ppu_term_of(preparation, twin, 0, type).key.sent == term.key.sent &&
            !PPU_PUSH(*terms, listed)) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

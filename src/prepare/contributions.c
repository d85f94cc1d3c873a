/* Gives each contribution its group key: the series, the window, and the earlier upload that the
 * input was in, if any. So an upload in doubt is built again from the same inputs, and new inputs
 * go out as a further profile. */
#include "prepare/preparation.h"

static int64_t window_of(const struct ppu_merge_options *merging, const struct ppu_input *input)
{
    return merging->window   ? input->time_nanos / merging->window
           : merging->merges ? 0
                             : (int64_t)input->order;
}

struct ppu_contribution ppu_contribution_of(const struct ppu_preparation *preparation,
                                            struct ppu_input *input, enum ppu_columns columns,
                                            enum ppu_type type)
{
    struct ppu_series as_sent = input->series;
    as_sent.type = type ? type : as_sent.type;
    struct ppu_sent sent = ppu_journal_look_up(preparation->job->journal, &as_sent, input->id);
    struct ppu_contribution contribution = {.key = {input->series, 0, sent.key, sent.is_complete},
                                            .input = input,
                                            .span = sent.span,
                                            .is_listed = type == as_sent.type,
                                            .type = type};
    /* What has arrived needs no columns, since it is only reported. */
    if (sent.is_complete) {
        contribution.key.series = as_sent;
    } else {
        contribution.key.window = window_of(&preparation->options->merging, input);
        contribution.columns = (uint8_t)(columns & input->columns);
    }
    return contribution;
}

ppu_status ppu_contributions_add(const struct ppu_preparation *preparation,
                                 struct ppu_contributions *contributions,
                                 struct ppu_contribution contribution, struct ppu_error *err)
{
    if (!PPU_PUSH(*contributions, contribution)) {
        return ppu_out_of_memory(err);
    }
    for (struct ppu_input *duplicate = contribution.input->next_duplicate;
         duplicate && contribution.is_listed; duplicate = duplicate->next_duplicate) {
        struct ppu_contribution listed = {.key = contribution.key,
                                          .input = duplicate,
                                          .is_listed = true,
                                          .type = contribution.type};
        /* A duplicate that has come since the snapshot was sent has nothing to add. */
        uint64_t sent =
            ppu_contribution_of(preparation, duplicate, 0, contribution.type).key.earlier_upload;
        if (sent == contribution.key.earlier_upload && !PPU_PUSH(*contributions, listed)) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

/* Decides when enough pairs have been run. The runs are judged only after 3, 4, 6, 9, 13... pairs,
 * and each such interim analysis is a "look". Each look spends a part of the 5% risk, so that
 * stopping early raises no false alarms. */
#include "compare/compare.h"

#include <math.h>

/* Without -fail_over, this limit decides when to stop. */
#define USUAL_LIMIT 0.05

enum { FIRST_LOOK = 3, EARLY_LOOKS = 4, MOST_PAIRS_FOR_A_CAUSE = 9 };

/* Each early look gets a risk of 1%, and all later ones together get one more. */
static double risk_of_look(size_t look)
{
    double late = (double)look + 1 - EARLY_LOOKS;
    return look < EARLY_LOOKS ? 0.01 : 0.01 / (late * (late + 1));
}

/* A total can be proven from fewer samples than it takes to tell which function has grown most. */
static bool lacks_clear_cause(const struct ppu_table *table)
{
    if (!table->total.fails || table->functions.count < 2 || !table->functions.items[1].is_listed) {
        return false;
    }
    const struct ppu_test *first = ppu_shown_test(&table->functions.items[0]);
    const struct ppu_test *second = ppu_shown_test(&table->functions.items[1]);
    double variance = 0;
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        variance += first->sides[side].variance + second->sides[side].variance;
    }
    return first->trend != PPU_SLOWER &&
           ppu_test_growth(first) - ppu_test_growth(second) < sqrt(variance);
}

/* A look gives no notes, since the last judging will give them all. */
static ppu_status judge_quietly(struct ppu_comparison *comparison, struct ppu_error *err)
{
    const struct ppu_compare_options *given = comparison->options;
    struct ppu_compare_options options = *given;
    options.fail_over = given->fail_over < 0 ? USUAL_LIMIT : given->fail_over;
    const struct ppu_notes *notes = PPU_TAKE(comparison->notes);
    comparison->options = &options;
    ppu_status status = ppu_comparison_judge(comparison, err);
    comparison->options = given;
    comparison->notes = notes;
    return status;
}

ppu_status ppu_comparison_look(struct ppu_comparison *comparison, size_t pairs, bool *is_over,
                               struct ppu_error *err)
{
    size_t look = 0, due = FIRST_LOOK;
    for (; due < pairs; due += due / 2) {
        look++;
    }
    /* If the time limit ends the runs between two looks, the last judging counts as the next. */
    comparison->paired_risk = risk_of_look(look);
    if (pairs < due) {
        return PPU_OK;
    }
    PPU_TRY(judge_quietly(comparison, err));
    size_t open = 0;
    bool lacks_cause = false;
    for (size_t i = 0; i < comparison->tables.count; i++) {
        open += ppu_runs_can_remove(comparison->tables.items[i].obstacle);
        lacks_cause |= lacks_clear_cause(&comparison->tables.items[i]);
    }
    if (comparison->verdict == PPU_REGRESSION) {
        *is_over = !lacks_cause || pairs >= MOST_PAIRS_FOR_A_CAUSE;
    } else if (open) {
        ppu_say(comparison->notes, "After %zu pairs, %zu total(s) are still open", pairs, open);
    } else {
        *is_over = true;
    }
    return PPU_OK;
}

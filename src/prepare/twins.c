/* A debug bundle often holds one snapshot in several forms, such as Go's debug=0, 1 and 2. They are
 * twins, and only one of them counts.
 *
 * Two inputs are twins if their forms differ, their totals are near, nothing shows them to be of
 * different processes, and two of these three hold: the same folder, the same moment and the same
 * total. No single one can be required, since a text has no time but that of its file. */
#include "prepare/preparation.h"

/* An archive keeps the times of its files in whole seconds. */
#define SAME_MOMENT (2 * PPU_SECOND)

enum { NEIGHBOURS = 8, NEAR_SHARE = 10 };

void ppu_make_twin(struct ppu_input *twin, struct ppu_input *kept)
{
    struct ppu_input **end = &kept->next_twin;
    while (*end) {
        end = &(*end)->next_twin;
    }
    *end = twin;
    kept->gives_allocations |= twin->gives_allocations;
    twin->columns = 0;
    twin->is_counter = false;
}

static bool could_be_one_process(const struct ppu_evidence *a, const struct ppu_evidence *b)
{
    return a->program && b->program ? ppu_evidence_key(a) == ppu_evidence_key(b)
                                    : a->instance == b->instance;
}

static bool has_form(const struct ppu_input *kept, uint8_t form)
{
    while (kept && kept->evidence.form != form) {
        kept = kept->next_twin;
    }
    return kept != NULL;
}

static bool is_twin_of(const struct ppu_input *twin, const struct ppu_input *kept)
{
    const struct ppu_evidence *a = &twin->evidence;
    const struct ppu_evidence *b = &kept->evidence;
    /* Counters in one format can be compared stack by stack, so processes.c pairs those. */
    bool are_comparable = twin->is_counter && kept->is_counter && twin->format == kept->format;
    if (!kept->columns || (twin->columns & ~kept->columns) || are_comparable ||
        twin->has_own_time > kept->has_own_time || has_form(kept, a->form) ||
        !could_be_one_process(a, b)) {
        return false;
    }
    double difference = __builtin_fabs((double)a->level - (double)b->level);
    int signs = ppu_bytes_equal(ppu_path_folder(twin->name), ppu_path_folder(kept->name)) +
                (__builtin_fabs((double)a->taken - (double)b->taken) < (double)SAME_MOMENT) +
                (a->level == b->level);
    return signs >= 2 && difference * NEAR_SHARE <= (double)PPU_MAX(a->level, b->level);
}

static int compare_by_time(const void *left, const void *right)
{
    const struct ppu_input *a = *(struct ppu_input *const *)left;
    const struct ppu_input *b = *(struct ppu_input *const *)right;
    int order = PPU_COMPARE(a->evidence.taken, b->evidence.taken);
    return order ? order : PPU_COMPARE(a, b);
}

static int compare_by_walk(const void *left, const void *right)
{
    return PPU_COMPARE(*(struct ppu_input *const *)left, *(struct ppu_input *const *)right);
}

/* Each input tries the nearest of its neighbours first. */
static void pair_neighbours(struct ppu_input_range series, bool with_own_time)
{
    for (size_t i = 0; i < series.count; i++) {
        struct ppu_input *input = series.items[i];
        bool is_snapshot = (input->columns & PPU_LEVELS) || input->is_counter;
        for (size_t step = 2; is_snapshot && input->columns && step < 2 * NEIGHBOURS + 2; step++) {
            size_t other = step % 2 ? i + step / 2 : i - step / 2;
            if (other < series.count && !input->next_twin &&
                series.items[other]->has_own_time == with_own_time &&
                is_twin_of(input, series.items[other])) {
                ppu_make_twin(input, series.items[other]);
            }
        }
    }
}

void ppu_find_twins(struct ppu_input_range series)
{
    bool has_several_forms = false;
    for (size_t i = 1; i < series.count; i++) {
        has_several_forms |= series.items[i]->evidence.form != series.items[0]->evidence.form;
    }
    /* Twins are neighbours by name or by time. The one with a time of its own is the better one to
     * keep, so those get the first choice. */
    for (int pass = 0; has_several_forms && pass < 4; pass++) {
        qsort(series.items, series.count, sizeof *series.items,
              pass % 2 ? compare_by_time : compare_by_walk);
        pair_neighbours(series, pass < 2);
    }
}

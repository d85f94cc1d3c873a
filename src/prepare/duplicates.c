/* A debug bundle often has one snapshot in several forms, such as Go's debug=0, 1 and 2. One of
 * them counts, and the others are its duplicates. Unlike copies (identities.h), they differ in
 * their bytes.
 *
 * Two inputs are one snapshot if their forms differ, their totals are within a tenth, nothing shows
 * them to be of different processes, and two of these three signs hold: the same folder, the same
 * moment and the same total. No single sign can be required, since a text has no time but that of
 * its file. */
#include "prepare/preparation.h"

/* An archive keeps the times of its files in whole seconds. */
#define SAME_MOMENT (2 * PPU_SECOND)

enum { NEIGHBOURS = 8 };

void ppu_make_duplicate(struct ppu_input *duplicate, struct ppu_input *kept)
{
    struct ppu_input **end = &kept->next_duplicate;
    while (*end) {
        end = &(*end)->next_duplicate;
    }
    *end = duplicate;
    kept->gives_allocations |= duplicate->gives_allocations;
    duplicate->columns = 0;
    duplicate->is_counter = false;
}

static bool could_be_one_process(const struct ppu_evidence *a, const struct ppu_evidence *b)
{
    return a->program && b->program ? ppu_evidence_key(a) == ppu_evidence_key(b)
                                    : a->instance == b->instance;
}

static bool has_form(const struct ppu_input *kept, uint8_t form)
{
    while (kept && kept->evidence.form != form) {
        kept = kept->next_duplicate;
    }
    return kept != NULL;
}

static bool could_be_duplicate_of(const struct ppu_input *duplicate, const struct ppu_input *kept)
{
    const struct ppu_evidence *a = &duplicate->evidence;
    const struct ppu_evidence *b = &kept->evidence;
    /* Counters in one format can be compared stack by stack, so processes.c pairs those. */
    bool are_comparable =
        duplicate->is_counter && kept->is_counter && duplicate->format == kept->format;
    if (!kept->columns || (duplicate->columns & ~kept->columns) || are_comparable ||
        duplicate->has_own_time > kept->has_own_time || has_form(kept, a->form) ||
        !could_be_one_process(a, b)) {
        return false;
    }
    double difference = __builtin_fabs((double)a->level - (double)b->level);
    return 10 * difference <= (double)PPU_MAX(a->level, b->level);
}

static bool share_a_moment(const struct ppu_input *a, const struct ppu_input *b)
{
    return __builtin_fabs((double)a->evidence.taken - (double)b->evidence.taken) <
           (double)SAME_MOMENT;
}

static int count_signs(const struct ppu_input *a, const struct ppu_input *b)
{
    return ppu_bytes_equal(ppu_path_folder(a->name), ppu_path_folder(b->name)) +
           share_a_moment(a, b) + (a->evidence.level == b->evidence.level);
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

static size_t shared_start(const char *a, const char *b)
{
    size_t size = 0;
    while (a[size] && a[size] == b[size]) {
        size++;
    }
    return size;
}

struct pass {
    int (*order)(const void *, const void *);
    bool needs_moment;
};

/* In a steady series, the snapshots before and after could be duplicates too. So the neighbour with
 * the most signs wins, then the one whose name is most alike, and then the nearest. */
static struct ppu_input *best_duplicate(struct ppu_input_range series, size_t at, struct pass pass,
                                        bool with_own_time)
{
    const struct ppu_input *input = series.items[at];
    struct ppu_input *best = NULL;
    int most_signs = 0;
    for (size_t step = 2; step < 2 * NEIGHBOURS + 2; step++) {
        /* The steps go to -1, +1, -2, +2 and so on. A position below 0 wraps past the end. */
        size_t position = step % 2 ? at + step / 2 : at - step / 2;
        struct ppu_input *other = position < series.count ? series.items[position] : NULL;
        if (!other || other->has_own_time != with_own_time ||
            !could_be_duplicate_of(input, other) ||
            (pass.needs_moment && !share_a_moment(input, other))) {
            continue;
        }
        int signs = count_signs(input, other);
        if (signs >= 2 && (signs > most_signs ||
                           (signs == most_signs && shared_start(input->name, other->name) >
                                                       shared_start(input->name, best->name)))) {
            best = other;
            most_signs = signs;
        }
    }
    return best;
}

static void pair_neighbours(struct ppu_input_range series, struct pass pass, bool with_own_time)
{
    PPU_SORT(series, pass.order);
    for (size_t i = 0; i < series.count; i++) {
        struct ppu_input *input = series.items[i];
        bool is_snapshot = (input->columns & PPU_LEVELS) || input->is_counter;
        struct ppu_input *kept = is_snapshot && input->columns && !input->next_duplicate
                                     ? best_duplicate(series, i, pass, with_own_time)
                                     : NULL;
        if (kept) {
            ppu_make_duplicate(input, kept);
        }
    }
}

void ppu_find_duplicates(struct ppu_input_range series)
{
    /* Duplicates are neighbours by time, or by name if copying has changed the files' times. */
    static const struct pass passes[] = {
        {compare_by_time, true}, {compare_by_walk, false}, {compare_by_time, false}};
    bool has_several_forms = false;
    for (size_t i = 1; i < series.count; i++) {
        has_several_forms |= series.items[i]->evidence.form != series.items[0]->evidence.form;
    }
    /* The one with a time of its own is the better one to keep, so those get the first choice. */
    for (size_t i = 0; has_several_forms && i < 2 * PPU_COUNT(passes); i++) {
        pair_neighbours(series, passes[i % PPU_COUNT(passes)], i < PPU_COUNT(passes));
    }
}

/* Finds out which snapshots of a counter are of one process, since only those may be subtracted
 * from each other. A counter never falls within a process. So where any stack has less than in the
 * snapshot before, there is a "break": a restart, or another replica of the service.
 *
 * 1. Snapshots whose binary, addresses or instance differ are of different processes. On Linux that
 *    usually settles it, since each process has its vDSO at a random address.
 * 2. Among the rest, each part of the path is tried as the name of a replica, as "web-1" is in
 *    web-1/0900.pb.gz. The part that implies the fewest processes divides them, and this step
 *    repeats within each replica.
 * 3. What is left is cut into processes at its breaks. But replicas that take turns give breaks
 *    too, so the breaks must look like restarts, or else like nothing but separate runs.
 *
 * Where none of that holds the process stays unknown, and group.c refuses the snapshots. The
 * thresholds below are heuristics. */
#include "prepare/preparation.h"

/* Within this time Go's heap and allocs are one snapshot, and no one collects a series. */
#define SAME_MOMENT PPU_SECOND
/* Replicas that are asked one after the other answer within this time. */
#define SAME_ROUND (30 * PPU_SECOND)

enum { EARLIER_PROCESSES_TRIED = 64, MOST_NESTED_PARTS = 4 };

struct search {
    struct ppu_preparation *preparation;
    ppu_status status; /* The first failure sticks, so that the questions below can be plain. */
    struct ppu_error *err;
    uint32_t process_count;
};

static int compare_times(const struct ppu_input *a, const struct ppu_input *b)
{
    int order = PPU_COMPARE(a->evidence.taken, b->evidence.taken);
    order = order ? order : PPU_COMPARE(a->time_nanos, b->time_nanos);
    return order ? order : PPU_COMPARE(a, b);
}

/* While processes are sought, `process` holds the number of the replica. */
static int compare_by_process(const void *left, const void *right)
{
    const struct ppu_input *a = *(struct ppu_input *const *)left;
    const struct ppu_input *b = *(struct ppu_input *const *)right;
    return a->process != b->process ? PPU_COMPARE(a->process, b->process) : compare_times(a, b);
}

/* Tells whether two snapshots were fetched together: as heap and as allocs, or one twice. */
static bool are_one_moment(const struct ppu_input *a, const struct ppu_input *b)
{
    bool is_same_total = a->evidence.total == b->evidence.total;
    if (a->evidence.form == b->evidence.form) {
        return is_same_total && a->has_own_time && ppu_time_between(a, b) == 0;
    }
    return ppu_time_between(a, b) < SAME_MOMENT ||
           (is_same_total && a->evidence.level == b->evidence.level &&
            ppu_time_between(a, b) < 2 * SAME_ROUND);
}

/* Tells whether `later` can be a later snapshot of the same process, so that no counter has fallen.
 * Snapshots that come too close are of two processes, unless they are one moment in two forms. */
static bool continues(struct search *search, const struct ppu_input *earlier,
                      const struct ppu_input *later)
{
    int64_t gap = ppu_time_between(earlier, later);
    bool is_too_soon = later->evidence.has_only_file_time
                           ? gap < SAME_MOMENT && earlier->evidence.total == later->evidence.total
                           : gap == 0;
    bool never_fall = false;
    if (search->status == PPU_OK && (!is_too_soon || are_one_moment(earlier, later))) {
        search->status = ppu_counters_never_fall(earlier, later, &search->preparation->spool,
                                                 &never_fall, search->err);
    }
    return never_fall;
}

static size_t count_breaks(struct search *search, struct ppu_input_range range)
{
    size_t breaks = 0;
    for (size_t i = 1; i < range.count; i++) {
        breaks += !continues(search, range.items[i - 1], range.items[i]);
    }
    return breaks;
}

/* For step 3, a course counts what happens from each snapshot of one replica to the next. */
struct course {
    size_t growths; /* In so many steps between two moments, nothing fell. */
    size_t breaks;
    size_t resumptions;    /* After so many breaks, an earlier process may go on. */
    size_t shallow_breaks; /* At so many breaks, the total fell by less than a fifth. */
    size_t odd_growths;    /* So many steps look more like a change of replica. */
    int64_t shortest_growth;
    int64_t longest_break;
};

static void add_growth(struct course *course, const struct ppu_input *earlier,
                       const struct ppu_input *later)
{
    int64_t gap = ppu_time_between(earlier, later);
    course->growths++;
    course->shortest_growth = PPU_MIN(course->shortest_growth, gap);
    course->odd_growths +=
        (gap < SAME_MOMENT && !later->evidence.has_only_file_time) ||
        !ppu_differ_only_in_digits(ppu_path_folder(earlier->name), ppu_path_folder(later->name));
}

/* Follows the snapshots from first to last. `moment` is the first snapshot of the latest moment,
 * and `firsts` has the first snapshots of the latest processes. */
static struct course trace(struct search *search, struct ppu_input_range range)
{
    struct course course = {.shortest_growth = INT64_MAX};
    const struct ppu_input *firsts[EARLIER_PROCESSES_TRIED] = {range.items[0]};
    const struct ppu_input *moment = range.items[0];
    for (size_t i = 1; i < range.count; i++) {
        const struct ppu_input *before = range.items[i - 1];
        const struct ppu_input *input = range.items[i];
        if (continues(search, before, input)) {
            if (moment != before || !are_one_moment(before, input)) {
                add_growth(&course, moment, input);
                moment = input;
            }
            continue;
        }
        bool could_resume = false;
        for (size_t j = 0; j <= course.breaks && j < PPU_COUNT(firsts) && !could_resume; j++) {
            could_resume = continues(search, firsts[j], input);
        }
        course.resumptions += could_resume;
        course.shallow_breaks += input->evidence.total / 4 > before->evidence.total / 5;
        course.longest_break = PPU_MAX(course.longest_break, ppu_time_between(before, input));
        moment = firsts[++course.breaks % PPU_COUNT(firsts)] = input;
    }
    return course;
}

/* Tells whether cutting at the breaks gives the true processes. Breaks must not outnumber growths.
 * Unless the path has named the replica, they must also look like restarts: the total falls far,
 * and nothing continues an earlier process. */
static bool is_settled(struct course course, bool is_named_by_path)
{
    if (course.growths == 0) {
        return course.resumptions == 0; /* They are separate runs. */
    }
    if (course.breaks > course.growths) {
        return false;
    }
    if (is_named_by_path || course.odd_growths) {
        return is_named_by_path;
    }
    /* One restart may look like a replica by chance. Replicas would also come in bursts. */
    bool is_rare = course.breaks == 1 && course.growths >= 3 &&
                   course.longest_break / 4 <= course.shortest_growth;
    return is_rare || (course.resumptions == 0 && course.shallow_breaks == 0);
}

/* Of one moment's snapshots, the one with the highest rank counts. One that an earlier run sent
 * must stay the one that counts, above all if the allocations go on from it. Otherwise Go's heap
 * wins over its allocs, since the heap is the one that is fetched for what is in use. */
static int rank_as_duplicate(const struct search *search, const struct ppu_input *input)
{
    struct ppu_journal *journal = search->preparation->job->journal;
    struct ppu_series growth = {input->series.deployment, PPU_TYPE_HEAP_ALLOC, PPU_VARIANT_NONE};
    bool was_sent = ppu_journal_look_up(journal, &input->series, input->id).key != 0;
    bool gave_growth = ppu_journal_look_up(journal, &growth, input->id).key != 0;
    bool is_allocs = input->evidence.form % 2;
    return 4 * gave_growth + 2 * was_sent + !is_allocs;
}

/* Numbers the processes of one replica, and leaves one snapshot of each moment. */
static void cut_at_breaks(struct search *search, struct ppu_input_range range)
{
    struct ppu_input *kept = NULL;
    bool has_duplicate = false;
    for (size_t i = 0; i < range.count; i++) {
        struct ppu_input *input = range.items[i];
        bool goes_on = kept && continues(search, range.items[i - 1], input);
        search->process_count += !goes_on;
        input->process = search->process_count;
        /* A moment has each form once. So in a quick series, a heap pairs with one allocs alone. */
        has_duplicate = goes_on && are_one_moment(kept, input) &&
                        (!has_duplicate || ppu_time_between(range.items[i - 1], input) == 0);
        if (!has_duplicate) {
            kept = input;
        } else if (rank_as_duplicate(search, input) > rank_as_duplicate(search, kept)) {
            ppu_make_duplicate(kept, input);
            kept = input;
        } else {
            ppu_make_duplicate(input, kept);
        }
    }
}

/* For step 2, a division tells how a part of the path divides the snapshots. */
struct division {
    size_t replicas;
    size_t singles;       /* So many replicas have only one snapshot. */
    size_t returns;       /* So often a replica comes back after another. */
    size_t quick_changes; /* So many changes of replica come as in one round of fetches. */
    size_t breaks;
    bool could_be_clock; /* An hour or a day of the week comes back, just as a replica does. */
    bool follows_form;   /* One name has only heaps, and another only allocs. */
};

struct replica {
    const struct ppu_input *last;
    size_t count;
    uint64_t forms; /* This is a mask of 1 << form. */
};

/* Sets each input's `process` to the number of its replica. `replicas` has room for all. */
static struct division divide(struct search *search, struct ppu_input_range range,
                              struct ppu_path_part part, struct replica *replicas)
{
    PPU_AUTO(ppu_map_free) struct ppu_map numbers = {0};
    struct division division = {0};
    struct ppu_bytes first = ppu_path_part(range.items[0]->name, part);
    bool differs_in_digits = true, has_digits = false, is_weekday = true;
    int64_t even_gap =
        ppu_time_between(range.items[0], range.items[range.count - 1]) / (int64_t)(range.count - 1);
    for (size_t i = 0; i < range.count && search->status == PPU_OK; i++) {
        struct ppu_input *input = range.items[i];
        struct ppu_bytes name = ppu_path_part(input->name, part);
        uint64_t key = ppu_hash_text(name, 0);
        input->process = (uint32_t)division.replicas;
        bool is_known = ppu_map_get(&numbers, key, &input->process);
        if (!is_known) {
            replicas[division.replicas++] = (struct replica){0};
            differs_in_digits &= ppu_differ_only_in_digits(first, name);
            has_digits |= ppu_has_two_digits_in_a_row(name);
            is_weekday &= ppu_is_weekday(name);
            search->status = ppu_map_put(&numbers, key, input->process)
                                 ? PPU_OK
                                 : ppu_out_of_memory(search->err);
        }
        replicas[input->process].count++;
        replicas[input->process].forms |= UINT64_C(1) << input->evidence.form;
        if (i && range.items[i - 1]->process != input->process) {
            int64_t gap = ppu_time_between(range.items[i - 1], input);
            division.returns += is_known;
            division.quick_changes += gap < SAME_ROUND && gap < even_gap / 4;
        }
    }
    uint64_t sole_forms = 0;
    for (size_t i = 0; i < division.replicas; i++) {
        division.singles += replicas[i].count == 1;
        sole_forms |= __builtin_popcountll(replicas[i].forms) == 1 ? replicas[i].forms : 0;
    }
    division.follows_form = __builtin_popcountll(sole_forms) > 1;
    division.could_be_clock = is_weekday || (differs_in_digits && has_digits);
    return division;
}

static size_t count_breaks_within(struct search *search, struct ppu_input_range range,
                                  struct replica *replicas)
{
    size_t breaks = 0;
    for (size_t i = 0; i < range.count; i++) {
        struct replica *replica = &replicas[range.items[i]->process];
        breaks += replica->last && !continues(search, replica->last, range.items[i]);
        replica->last = range.items[i];
    }
    return breaks;
}

/* Tells whether a part of the path names replicas, and not times or something else. Replicas and
 * their breaks together are the processes that it implies, against 1 + `breaks` for the undivided
 * snapshots. */
static bool names_replicas(struct division division, size_t count, size_t breaks)
{
    if (!division.returns) {
        /* They do not overlap in time, so each change of name must also be a break. */
        return !division.could_be_clock && division.replicas + division.breaks <= 1 + breaks;
    }
    /* A clock ticks evenly, and within one process it removes no breaks. */
    bool comes_in_rounds = 3 * division.quick_changes > division.returns;
    bool removes_most_breaks = 2 * division.breaks < breaks && 4 * division.breaks < count;
    if (division.could_be_clock && !comes_in_rounds && !removes_most_breaks) {
        return false;
    }
    /* With few stacks one replica can seem to continue another. So names that take turns all the
     * way through are believed even where they imply more processes. */
    bool takes_turns = !division.singles && 3 * division.returns >= count - division.replicas;
    return division.replicas + division.breaks < 1 + breaks ||
           (takes_turns && division.breaks <= breaks);
}

/* If a part of the path names replicas, sorts the snapshots by it. */
static bool divide_by_path(struct search *search, struct ppu_input_range range, size_t breaks)
{
    PPU_AUTO_FREE struct replica *replicas = ppu_calloc(range.count, sizeof *replicas);
    if (!replicas) {
        search->status = ppu_out_of_memory(search->err);
        return false;
    }
    struct ppu_path_part part = {0}, best = {0};
    size_t fewest = SIZE_MAX;
    do {
        struct division division = divide(search, range, part, replicas);
        if (search->status != PPU_OK || division.replicas == 1 || division.replicas >= fewest ||
            2 * division.singles > range.count || division.follows_form) {
            continue;
        }
        division.breaks = count_breaks_within(search, range, replicas);
        if (names_replicas(division, range.count, breaks) &&
            division.replicas + division.breaks < fewest) {
            fewest = division.replicas + division.breaks;
            best = part;
        }
    } while (ppu_path_next_part(range.items[0]->name, &part));
    if (fewest == SIZE_MAX) {
        return false;
    }
    divide(search, range, best, replicas);
    PPU_SORT(range, compare_by_process);
    return search->status == PPU_OK;
}

/* Leaves the snapshots without a process: as counters, which are refused, or as amounts, which add
 * up. */
static void mark_all(struct ppu_input_range range, bool is_counter)
{
    for (size_t i = 0; i < range.count; i++) {
        range.items[i]->is_counter = is_counter;
        range.items[i]->process = 0;
    }
}

/* Takes steps 2 and 3, for snapshots that step 1 cannot tell apart. */
/* NOLINTNEXTLINE(misc-no-recursion): MOST_NESTED_PARTS bounds it. */
static void tell_apart(struct search *search, struct ppu_input_range range, unsigned depth)
{
    const struct ppu_evidence *evidence = &range.items[0]->evidence;
    bool is_series = search->preparation->options->merging.aggregate == PPU_AGGREGATE_DELTA;
    size_t breaks = count_breaks(search, range);
    bool is_proven = ppu_is_random_vdso(evidence->vdso) && breaks == 0;
    bool is_one_process = is_proven || evidence->instance || range.count == 1;
    /* A Go test writes its profile as it ends, so each is a finished run. */
    if (evidence->is_of_test && !is_series && !(is_proven && range.count > 1)) {
        mark_all(range, false);
    } else if (!is_one_process && depth < MOST_NESTED_PARTS &&
               divide_by_path(search, range, breaks)) {
        while (range.count) {
            tell_apart(search, ppu_cut_process(&range), depth + 1);
        }
    } else if (is_one_process || is_series || is_settled(trace(search, range), depth > 0)) {
        cut_at_breaks(search, range);
    } else {
        mark_all(range, true);
    }
}

/* Takes step 1. A file that another tool has rewritten may lack the vDSO, and then the vDSO is
 * ignored in every snapshot of that program. Otherwise it takes the place of the build id, because
 * Go reads that from the disk, where the binary can be replaced under a running process. */
static ppu_status number_by_evidence(const struct ppu_preparation *preparation,
                                     struct ppu_input_range counters, struct ppu_error *err)
{
    PPU_AUTO(ppu_map_free) struct ppu_map lacks_vdso = {0};
    PPU_AUTO(ppu_map_free) struct ppu_map numbers = {0};
    for (size_t i = 0; i < counters.count; i++) {
        const struct ppu_evidence *evidence = &counters.items[i]->evidence;
        if (!evidence->vdso && !ppu_map_put(&lacks_vdso, evidence->program, 1)) {
            return ppu_out_of_memory(err);
        }
    }
    for (size_t i = 0; i < counters.count; i++) {
        struct ppu_input *input = counters.items[i];
        struct ppu_evidence *evidence = &input->evidence;
        bool is_lacking = ppu_map_has(&lacks_vdso, evidence->program);
        evidence->vdso = is_lacking ? 0 : evidence->vdso;
        uint64_t file = preparation->options->merging.isolates_files ? input->order : 0;
        uint64_t key = ppu_hash_pair(ppu_evidence_key(evidence), file);
        input->process = (uint32_t)numbers.index.count;
        if (!ppu_map_get(&numbers, key, &input->process) &&
            !ppu_map_put(&numbers, key, input->process)) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

/* Go's text names neither its binary nor all its frames. So it can be neither told from another
 * format's snapshots nor subtracted from them. */
static bool has_incomparable_formats(struct ppu_input_range counters)
{
    bool has_several = false, has_nameless = false;
    for (size_t i = 0; i < counters.count; i++) {
        const struct ppu_input *input = counters.items[i];
        has_several |= input->format != counters.items[0]->format;
        has_nameless |= !input->evidence.program && !input->evidence.instance;
    }
    return has_several && has_nameless;
}

ppu_status ppu_tell_processes_apart(struct ppu_preparation *preparation,
                                    struct ppu_input_range counters, struct ppu_error *err)
{
    if (!preparation->options->merging.isolates_files && has_incomparable_formats(counters)) {
        mark_all(counters, true);
        return PPU_OK;
    }
    struct search search = {preparation, number_by_evidence(preparation, counters, err), err, 0};
    PPU_SORT(counters, compare_by_process);
    while (counters.count && search.status == PPU_OK) {
        tell_apart(&search, ppu_cut_process(&counters), 0);
    }
    return search.status;
}

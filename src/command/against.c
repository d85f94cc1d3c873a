/* Each run is a `pprof-upload run` of its own, so two can go on at once, and what they save is read
 * as any stored side is. The verdict is sought only after 3, 4, 6, 9, 14... pairs. Each such look
 * spends a part of the 5% risk, so that stopping early raises no false alarms. */
#include "command/against.h"

#include "against/origin.h"
#include "base/file.h"
#include "command/destination.h"
#include "harness/measurement.h"
#include "profile/units.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#define USUAL_LIMIT 0.05 /* That decides when to stop, without -fail_over. */

/* A few short runs must name a function, so they are sampled faster than `run` does by itself. */
enum {
    USUAL_HZ = 499,
    FIRST_LOOK = 3,
    MOST_PAIRS_FOR_A_CAUSE = 9,
    LINES_SHOWN = 15,
    LARGEST_LOG = 64 << 20
};

struct range {
    double least, most;
};

/* What the runs of one side tell of how the command behaves. */
struct behaviour {
    struct range wall_nanos, cpu_nanos;
    bool waits, suits_one_core, has_results; /* As of the last run. */
};

struct trial {
    const struct ppu_against_options *against;
    const struct ppu_run_options *run;
    const struct ppu_stage_options *options;
    struct ppu_comparison *comparison;
    struct ppu_report *report;
    struct ppu_checkout checkout;
    struct ppu_sides sides;
    char program[PATH_MAX];
    struct behaviour behaviours[PPU_SIDE_COUNT];
    bool shares_core;
    size_t pairs;
    int64_t first_run_nanos; /* Of the base; 0 before it. */
};

static void drop_trial(struct trial *trial)
{
    ppu_sides_close(&trial->sides);
    ppu_checkout_free(&trial->checkout);
}

static void show_log(const struct trial *trial, enum ppu_side side)
{
    PPU_AUTO_BUFFER log = {0};
    (void)!ppu_file_read(trial->sides.sides[side].log, LARGEST_LOG, &log, NULL,
                         &(struct ppu_error){0});
    struct ppu_bytes rest = ppu_bytes_trim(ppu_buffer_bytes(&log));
    size_t start = rest.size;
    for (int lines = 0; start && (rest.data[start - 1] != '\n' || ++lines < LINES_SHOWN);) {
        start--;
    }
    for (rest = ppu_bytes_skip(rest, start); rest.size;) {
        struct ppu_bytes line = ppu_bytes_cut(&rest, '\n');
        ppu_say(&trial->report->observer.notes, "  | %.*s", (int)line.size, line.data);
    }
}

static ppu_status refuse_failure(const struct trial *trial, enum ppu_side side, const char *what,
                                 struct ppu_error *err)
{
    show_log(trial, side);
    ppu_error_set(err, PPU_FAILED, NULL, "%s failed in %s, with status %d", what,
                  trial->comparison->titles[side], trial->sides.sides[side].status);
    PPU_AUTO_BUFFER ignored = {0};
    if (side == PPU_BEFORE) {
        ppu_checkout_list_ignored(&trial->checkout, &ignored);
        ppu_error_hint(err,
                       "the base has only what its commit holds%s%s; make the rest with -build, as "
                       "in -build 'make' or 'npm ci'",
                       ignored.size ? ", and so not " : "", ppu_buffer_text(&ignored));
    }
    return PPU_FAILED;
}

/* If the working tree had files that no commit holds, the base may only lack those. That is a
 * fault of the set-up, which must not pass for good. */
static bool may_lack_base(const struct trial *trial)
{
    return trial->comparison->options->allows_no_base && trial->checkout.is_fresh;
}

static void do_without_base(struct trial *trial, const char *why)
{
    ppu_note(&trial->report->observer.notes, "nothing is compared, since %s in %s", why,
             trial->comparison->titles[PPU_BEFORE]);
    trial->comparison->lacks_base = true;
}

static ppu_status build(struct trial *trial, struct ppu_error *err)
{
    PPU_TRY(ppu_sides_aim_variables(&trial->sides, err));
    for (enum ppu_side side = 0; trial->against->build && side < PPU_SIDE_COUNT; side++) {
        ppu_say(&trial->report->observer.notes, "Building %s", trial->comparison->titles[side]);
        const char *argv[] = {"/bin/sh", "-c", trial->against->build, NULL};
        PPU_TRY(ppu_side_start(&trial->sides.sides[side], argv, -1, err));
        PPU_TRY(ppu_sides_wait(&trial->sides, INT64_MAX, err));
        if (!trial->sides.sides[side].status) {
            continue;
        }
        if (side == PPU_AFTER || !may_lack_base(trial)) {
            return refuse_failure(trial, side, "-build", err);
        }
        show_log(trial, side);
        do_without_base(trial, "-build fails");
    }
    return ppu_sides_aim(&trial->sides, &trial->run->command, err);
}

/* Where the next run of a side is saved. NULL when out of memory. */
static char *folder_of_run(const struct trial *trial, enum ppu_side side)
{
    return ppu_format("%s/%zu", trial->sides.sides[side].profiles, trial->pairs);
}

static ppu_status start_run(struct trial *trial, enum ppu_side side, int core,
                            struct ppu_error *err)
{
    const struct ppu_run_options *run = trial->run;
    const struct ppu_names *command = &trial->sides.sides[side].command;
    struct ppu_bytes names = PPU_LITERAL(PPU_PROFILER_NAMES), name = ppu_bytes_cut(&names, '|');
    for (enum ppu_profiler profiler = PPU_PROFILER_AUTO; profiler < run->profiler; profiler++) {
        name = ppu_bytes_cut(&names, '|');
    }
    struct ppu_short_text rate, profiler;
    double hz = trial->options->prepare.read.hz;
    snprintf(rate.text, sizeof rate.text, "-hz=%.0f", hz > 0 ? ceil(hz) : USUAL_HZ);
    snprintf(profiler.text, sizeof profiler.text, "-profiler=%.*s", PPU_BYTES_ARG(name));
    PPU_AUTO_FREE char *folder = folder_of_run(trial, side);
    const char *ours[] = {trial->program,
                          "run",
                          "-upload=false",
                          "-quiet",
                          "-save",
                          folder,
                          profiler.text,
                          rate.text,
                          "-call_graph",
                          run->call_graph ? run->call_graph : "auto",
                          "--"};
    PPU_AUTO_FREE const char **argv =
        ppu_calloc(PPU_COUNT(ours) + command->count + 1, sizeof *argv);
    if (!folder || !argv) {
        return ppu_out_of_memory(err);
    }
    ppu_folder_remove(folder);
    memcpy(argv, ours, sizeof ours);
    memcpy(argv + PPU_COUNT(ours), command->items, command->count * sizeof *argv);
    return ppu_side_start(&trial->sides.sides[side], argv, core, err);
}

/* A run may outlast the time limit, unless it is so much longer than the base's that it must hang.
 */
static ppu_status await_runs(struct trial *trial, struct ppu_error *err)
{
    int64_t start = ppu_clock_steady();
    int64_t most = PPU_MAX(trial->against->time_limit, 10 * (trial->first_run_nanos + PPU_SECOND));
    int64_t deadline = trial->first_run_nanos ? start + most : INT64_MAX;
    PPU_TRY(ppu_sides_wait(&trial->sides, deadline, err));
    if (ppu_clock_steady() >= deadline) {
        ppu_say(&trial->report->observer.notes, "Killed a run that had not ended after %s",
                ppu_amount_text(most, "ns").text);
    }
    if (!trial->first_run_nanos) {
        trial->first_run_nanos = ppu_clock_steady() - start;
    }
    return PPU_OK;
}

static ppu_status run_pair(struct trial *trial, struct ppu_error *err)
{
    int core = trial->shares_core ? PPU_MAX(sched_getcpu(), 0) : -1;
    enum ppu_side first = trial->first_run_nanos && ppu_random() & 1 ? PPU_AFTER : PPU_BEFORE;
    PPU_TRY(start_run(trial, first, core, err));
    if (!trial->shares_core) {
        PPU_TRY(await_runs(trial, err));
    }
    PPU_TRY(start_run(trial, !first, core, err));
    return await_runs(trial, err);
}

/* Only the first pair may warn, since all others would say the same. */
static ppu_status read_run(struct trial *trial, enum ppu_side side, bool may_warn,
                           const struct ppu_consumer *consumer, struct ppu_error *err)
{
    PPU_AUTO_FREE char *folder = folder_of_run(trial, side);
    if (!folder) {
        return ppu_out_of_memory(err);
    }
    struct ppu_report *report = trial->report;
    struct ppu_observer observer = {.cancel = report->observer.cancel};
    observer.notes = may_warn ? report->observer.notes : observer.notes;
    struct ppu_prepare_job job = {.sources = &(struct ppu_sources){.names = {&folder, 1, 1}}};
    return ppu_prepare(&trial->options->prepare, &job, consumer, &observer, &report->source_log,
                       err);
}

struct study {
    const struct trial *trial;
    bool checks_origin;
    struct behaviour *behaviour;
};

static void widen(struct range *range, int64_t value)
{
    range->least = range->most > 0 ? fmin(range->least, (double)value) : (double)value;
    range->most = fmax(range->most, (double)value);
}

static double spread_of(struct range range)
{
    return range.least > 0 ? log(range.most / range.least) : 0;
}

static ppu_status study_profile(void *context, struct ppu_finished *finished, struct ppu_error *err)
{
    const double most_waiting = 0.1;
    struct study *study = context;
    PPU_AUTO(ppu_measurement_free) struct ppu_measurement measurement = {0};
    PPU_TRY(ppu_measurement_read(finished->profile, &measurement, &(size_t){0}, err));
    widen(&study->behaviour->wall_nanos, finished->profile->duration_nanos);
    widen(&study->behaviour->cpu_nanos, measurement.cpu_nanos);
    study->behaviour->has_results |= measurement.results.all.count > 0;
    study->behaviour->waits =
        (double)measurement.waiting_nanos > most_waiting * (double)measurement.cpu_nanos;
    /* A harness's clock, threads side by side, and waits would all be changed by sharing a core. */
    study->behaviour->suits_one_core = !measurement.results.all.count &&
                                       !measurement.is_time_bound && !measurement.is_parallel &&
                                       !study->behaviour->waits;
    return study->checks_origin ? ppu_origin_check(&study->trial->sides, finished->profile,
                                                   &study->trial->report->observer.notes, err)
                                : PPU_OK;
}

/* When a command gets more or less of a core, its elapsed time changes if its work is fixed. If it
 * stops by the clock, its CPU time changes instead. */
static ppu_status study_pair(struct trial *trial, bool checks_origin, struct ppu_error *err)
{
    const double clear_spread = 0.12;
    double wall_spread = 0, cpu_spread = 0;
    bool waits = false;
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        struct behaviour *behaviour = &trial->behaviours[side];
        struct study study = {trial, checks_origin && side == PPU_BEFORE, behaviour};
        struct ppu_consumer consumer = {.context = &study, .commit = study_profile};
        PPU_TRY(read_run(trial, side, false, &consumer, err));
        wall_spread += spread_of(behaviour->wall_nanos) / PPU_SIDE_COUNT;
        cpu_spread += spread_of(behaviour->cpu_nanos) / PPU_SIDE_COUNT;
        waits |= behaviour->waits;
    }
    trial->comparison->stops_by_clock = !waits && cpu_spread > fmax(clear_spread, 2 * wall_spread);
    trial->comparison->has_fixed_work = wall_spread > cpu_spread + clear_spread;
    return PPU_OK;
}

static bool suits_one_core(const struct trial *trial)
{
    return trial->behaviours[PPU_BEFORE].suits_one_core &&
           trial->behaviours[PPU_AFTER].suits_one_core;
}

static bool has_failed(const struct trial *trial)
{
    return trial->sides.sides[PPU_BEFORE].status || trial->sides.sides[PPU_AFTER].status;
}

/* A command that fails only in the working tree leaves the comparison undecided. */
static ppu_status settle_failure(struct trial *trial, struct ppu_error *err)
{
    enum { RUN_FAILED = 125 };
    enum ppu_side side = trial->sides.sides[PPU_AFTER].status ? PPU_AFTER : PPU_BEFORE;
    if (trial->sides.sides[side].status == RUN_FAILED) {
        show_log(trial, side);
        return ppu_fail(err, PPU_FAILED, NULL, "the command could not be recorded in %s",
                        trial->comparison->titles[side]);
    }
    if (trial->sides.sides[PPU_BEFORE].status || trial->comparison->options->fail_over < 0) {
        return refuse_failure(trial, side, "the command", err);
    }
    show_log(trial, side);
    trial->comparison->failed_command = trial->comparison->titles[side];
    return PPU_OK;
}

/* These runs fill caches and build what the command builds, so their figures do not count. */
static ppu_status warm_up(struct trial *trial, struct ppu_error *err)
{
    PPU_TRY(run_pair(trial, err));
    if (has_failed(trial) && !trial->sides.sides[PPU_AFTER].status && may_lack_base(trial)) {
        show_log(trial, PPU_BEFORE);
        do_without_base(trial, "the command fails");
        return PPU_OK;
    }
    if (has_failed(trial)) {
        return settle_failure(trial, err);
    }
    /* A base without benchmarks runs none of its code, so this comes before the check of that. */
    if (trial->comparison->options->allows_no_base) {
        PPU_TRY(study_pair(trial, false, err));
        if (trial->behaviours[PPU_AFTER].has_results &&
            !trial->behaviours[PPU_BEFORE].has_results) {
            do_without_base(trial, "the harness has no benchmark");
            return PPU_OK;
        }
    }
    PPU_TRY(study_pair(trial, true, err));
    trial->shares_core = suits_one_core(trial);
    ppu_say(&trial->report->observer.notes, "Running pairs %s",
            trial->shares_core ? "at once on one core" : "in turn, in random order");
    return PPU_OK;
}

static ppu_status run_and_study_pair(struct trial *trial, struct ppu_error *err)
{
    PPU_TRY(run_pair(trial, err));
    return has_failed(trial) ? PPU_OK : study_pair(trial, false, err);
}

static ppu_status add_pair(struct trial *trial, struct ppu_error *err)
{
    PPU_TRY(run_and_study_pair(trial, err));
    /* The first pair at once shows whether the two get in each other's way, by a port or a lock. */
    if (trial->shares_core && !trial->pairs && (has_failed(trial) || !suits_one_core(trial))) {
        trial->shares_core = false;
        ppu_say(&trial->report->observer.notes,
                "The two sides cannot run at once, so they run in turn, in random order");
        PPU_TRY(run_and_study_pair(trial, err));
    }
    if (has_failed(trial)) {
        return settle_failure(trial, err);
    }
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        struct ppu_consumer consumer = ppu_comparison_consumer(trial->comparison, side);
        PPU_TRY(read_run(trial, side, !trial->pairs && side == PPU_AFTER, &consumer, err));
    }
    trial->pairs++;
    ppu_observer_progress(&trial->report->observer, PPU_PHASE_RUNNING, trial->pairs, 0);
    return PPU_OK;
}

/* One point for each of the first four looks, and one more for all later ones together. */
static double risk_of_look(size_t look)
{
    enum { EARLY_LOOKS = 4 };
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

static ppu_status take_look(struct trial *trial, bool *is_over, struct ppu_error *err)
{
    struct ppu_comparison *comparison = trial->comparison;
    const struct ppu_compare_options *given = comparison->options;
    struct ppu_compare_options options = *given;
    options.fail_over = given->fail_over < 0 ? USUAL_LIMIT : given->fail_over;
    const struct ppu_notes *notes = comparison->notes;
    comparison->options = &options;
    comparison->notes = NULL;
    ppu_status status = ppu_comparison_judge(comparison, err);
    comparison->options = given;
    comparison->notes = notes;
    PPU_TRY(status);
    size_t open = 0;
    bool lacks_cause = false;
    for (size_t i = 0; i < comparison->tables.count; i++) {
        open += ppu_runs_can_remove(comparison->tables.items[i].obstacle);
        lacks_cause |= lacks_clear_cause(&comparison->tables.items[i]);
    }
    if (comparison->verdict == PPU_REGRESSION) {
        *is_over = !lacks_cause || trial->pairs >= MOST_PAIRS_FOR_A_CAUSE;
    } else if (open) {
        ppu_say(notes, "After %zu pairs, %zu total(s) are still open", trial->pairs, open);
    } else {
        *is_over = true;
    }
    return PPU_OK;
}

static ppu_status run_until_decided(struct trial *trial, struct ppu_error *err)
{
    struct ppu_comparison *comparison = trial->comparison;
    int64_t deadline = ppu_clock_steady() + trial->against->time_limit;
    size_t looks = 0, next_look = FIRST_LOOK;
    for (bool is_over = false; !is_over && !comparison->failed_command;) {
        comparison->paired_risk = risk_of_look(looks);
        PPU_TRY(add_pair(trial, err));
        if (trial->pairs == next_look) {
            PPU_TRY(take_look(trial, &is_over, err));
            next_look += next_look / 2;
            looks++;
        }
        if (!is_over && ppu_clock_steady() >= deadline) {
            ppu_say(comparison->notes, "Stopped at the time limit of %s, after %zu pair(s)",
                    ppu_amount_text(trial->against->time_limit, "ns").text, trial->pairs);
            break;
        }
    }
    return PPU_OK;
}

/* The options of an upload of one side's runs, merged, under its commit. */
static struct ppu_stage_options upload_options(struct trial *trial, enum ppu_side side,
                                               const char *version)
{
    struct ppu_stage_options options = *trial->options;
    options.sources = (struct ppu_sources){.names = {&trial->sides.sides[side].profiles, 1, 1}};
    options.uploads = options.prepare.merging.merges = options.deliver.merges = true;
    options.deliver.is_bulk = false;
    options.deployment.version = version;
    options.summary_file = NULL;
    return options;
}

/* Wrong credentials or names should show before the runs, and not after them. */
static ppu_status check_destination(struct trial *trial, struct ppu_error *err)
{
    struct ppu_stage_options options = upload_options(trial, PPU_BEFORE, "");
    options.sources.names.count = 0;
    PPU_AUTO(ppu_destination_close) struct ppu_destination destination = {0};
    PPU_TRY(ppu_destination_open(&destination, &options, &trial->report->observer, err));
    return ppu_sender_ready(destination.sender, err);
}

static ppu_status upload_side(struct trial *trial, enum ppu_side side, struct ppu_error *err)
{
    const struct ppu_checkout *checkout = &trial->checkout;
    PPU_AUTO_FREE char *version = ppu_format(
        "%s%s", (side == PPU_BEFORE ? checkout->base_commit : checkout->head_commit).data,
        side == PPU_AFTER && checkout->has_changes ? "-dirty" : "");
    if (!version) {
        return ppu_out_of_memory(err);
    }
    struct ppu_stage_options options = upload_options(trial, side, version);
    PPU_AUTO(ppu_report_free) struct ppu_report report;
    ppu_report_init(&report, trial->report->outer);
    PPU_TRY(ppu_upload_sources(&options, ppu_named_job(&options), &report, err));
    for (size_t i = 0; i < report.uploads.links.count; i++) {
        const char *link = ppu_report_keep(trial->report, report.uploads.links.items[i]);
        if (!link || !PPU_PUSH(trial->comparison->links, link)) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

static ppu_status name_sides(struct trial *trial, struct ppu_error *err)
{
    const struct ppu_checkout *checkout = &trial->checkout;
    const char **titles = trial->comparison->titles;
    PPU_AUTO_FREE char *base =
        ppu_format("%s (%.10s)", trial->against->ref, checkout->base_commit.data);
    titles[PPU_BEFORE] = base ? ppu_report_keep(trial->report, base) : NULL;
    titles[PPU_AFTER] = "the working tree";
    if (!titles[PPU_BEFORE]) {
        return ppu_out_of_memory(err);
    }
    ppu_say(&trial->report->observer.notes, "Comparing the working tree with %s", base);
    if (!checkout->has_changes &&
        strcmp(checkout->base_commit.data, checkout->head_commit.data) == 0) {
        ppu_note(&trial->report->observer.notes,
                 "both sides are the same commit; -against HEAD~1 tests the last one");
    }
    return PPU_OK;
}

ppu_status ppu_run_against(const struct ppu_against_options *against,
                           const struct ppu_run_options *run,
                           const struct ppu_stage_options *options,
                           struct ppu_comparison *comparison, struct ppu_report *report,
                           struct ppu_error *upload_failure, struct ppu_error *err)
{
    PPU_AUTO(drop_trial)
    struct trial trial = {against, run, options, comparison, .report = report};
    const struct ppu_cancel *cancel = report->observer.cancel;
    if (readlink("/proc/self/exe", trial.program, sizeof trial.program - 1) < 0) {
        return ppu_fail_errno(err, "cannot find our own program");
    }
    PPU_TRY(ppu_checkout_find(against->ref, &trial.checkout, cancel, err));
    if (against->uploads) {
        PPU_TRY(check_destination(&trial, err));
    }
    PPU_TRY(name_sides(&trial, err));
    PPU_TRY(ppu_sides_open(&trial.sides, &trial.checkout, run->hidden_variables, cancel, err));
    PPU_TRY(build(&trial, err));
    comparison->is_paired = true;
    if (!comparison->lacks_base) {
        PPU_TRY(warm_up(&trial, err));
    }
    if (comparison->lacks_base) {
        return PPU_OK;
    }
    PPU_TRY(run_until_decided(&trial, err));
    if (against->uploads && !comparison->failed_command &&
        upload_side(&trial, PPU_BEFORE, upload_failure) == PPU_OK) {
        (void)!upload_side(&trial, PPU_AFTER, upload_failure);
    }
    return PPU_OK;
}

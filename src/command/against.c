/* Runs `compare -against`. It builds both sides, runs one pair to warm up, and then runs pairs
 * until compare/looks.c has seen enough. Each run is a `pprof-upload run` of its own, so two can go
 * on at once, and what they save is read as any stored side is. */
#include "against/behaviour.h"
#include "base/file.h"
#include "command/compare.h"
#include "profile/units.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

/* A few short runs must name a function, so they are sampled faster than `run` does by itself. */
enum { USUAL_HZ = 499 };
enum { LINES_SHOWN = 15, LARGEST_LOG = 64 << 20 };

/* A trial is one `compare -against`, from the checkout to the last pair. */
struct trial {
    const struct ppu_compare_job *job;
    struct ppu_comparison *comparison;
    struct ppu_report *report;
    struct ppu_checkout checkout;
    struct ppu_sides sides;
    char program[PATH_MAX];
    struct ppu_finished_list last_runs[PPU_SIDE_COUNT]; /* Each holds one profile. */
    struct ppu_behaviour behaviour;
    bool shares_core;
    bool has_warned;
    size_t pairs;            /* The warm-up does not count. */
    int64_t first_run_nanos; /* The base's first run took so long. It is 0 until then. */
};

static void drop_trial(struct trial *trial)
{
    ppu_finished_list_free(&trial->last_runs[PPU_BEFORE]);
    ppu_finished_list_free(&trial->last_runs[PPU_AFTER]);
    ppu_sides_close(&trial->sides);
    ppu_checkout_free(&trial->checkout);
}

static void show_log(const struct trial *trial, enum ppu_side side)
{
    PPU_AUTO_BUFFER log = {0};
    (void)!ppu_file_read(trial->sides.items[side].log.text, LARGEST_LOG, &log, NULL,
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
                  trial->comparison->titles[side], trial->sides.items[side].status);
    PPU_AUTO_BUFFER ignored = {0};
    if (side == PPU_BEFORE) {
        ppu_checkout_list_ignored(&trial->checkout, &ignored);
        ppu_error_hint(
            err,
            "the base has only what its commit holds%s%s; make the rest with -build, as "
            "in -build 'make' or 'npm ci'%s",
            ignored.size ? ", and so not " : "", ppu_buffer_text(&ignored),
            trial->job->compare->allows_no_base && !trial->checkout.is_fresh
                ? "; -allow_no_base applies only to a tree in which every file is committed"
                : "");
    }
    return PPU_FAILED;
}

/* Tells whether -allow_no_base excuses a base that fails. It does not if the working tree had files
 * that no commit holds, since the base may only lack those, and the gate would then pass for
 * good. */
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
    PPU_TRY(ppu_sides_redirect_variables(&trial->sides, err));
    for (enum ppu_side side = 0; trial->job->against->build && side < PPU_SIDE_COUNT; side++) {
        ppu_say(&trial->report->observer.notes, "Building %s", trial->comparison->titles[side]);
        const char *argv[] = {"/bin/sh", "-c", trial->job->against->build, NULL};
        PPU_TRY(ppu_side_start(&trial->sides.items[side], argv, -1, err));
        PPU_TRY(ppu_sides_wait(&trial->sides, INT64_MAX, err));
        if (!trial->sides.items[side].status) {
            continue;
        }
        if (side == PPU_AFTER || !may_lack_base(trial)) {
            return refuse_failure(trial, side, "-build", err);
        }
        show_log(trial, side);
        do_without_base(trial, "-build fails");
    }
    return ppu_sides_set_command(&trial->sides, &trial->job->run->command, err);
}

static struct ppu_path folder_of_run(const struct trial *trial, enum ppu_side side)
{
    return ppu_path_of("%s/%zu", trial->sides.items[side].profiles.text, trial->pairs);
}

static ppu_status start_run(struct trial *trial, enum ppu_side side, int core,
                            struct ppu_error *err)
{
    const struct ppu_run_options *run = trial->job->run;
    const struct ppu_names *command = &trial->sides.items[side].command;
    struct ppu_bytes names = PPU_LITERAL(PPU_PROFILER_NAMES), name = ppu_bytes_cut(&names, '|');
    for (enum ppu_profiler profiler = PPU_PROFILER_AUTO; profiler < run->profiler; profiler++) {
        name = ppu_bytes_cut(&names, '|');
    }
    struct ppu_short_text rate, profiler;
    double hz = trial->job->options->prepare.read.hz;
    snprintf(rate.text, sizeof rate.text, "-hz=%.0f", hz > 0 ? ceil(hz) : USUAL_HZ);
    snprintf(profiler.text, sizeof profiler.text, "-profiler=%.*s", PPU_BYTES_ARG(name));
    struct ppu_path folder = folder_of_run(trial, side);
    const char *ours[] = {trial->program,
                          "run",
                          "-upload=false",
                          "-quiet",
                          "-save",
                          folder.text,
                          profiler.text,
                          rate.text,
                          "-call_graph",
                          run->call_graph ? run->call_graph : "auto",
                          "--"};
    PPU_AUTO_FREE const char **argv =
        ppu_calloc(PPU_COUNT(ours) + command->count + 1, sizeof *argv);
    if (!argv) {
        return ppu_out_of_memory(err);
    }
    ppu_folder_remove(folder.text);
    memcpy(argv, ours, sizeof ours);
    memcpy(argv + PPU_COUNT(ours), command->items, command->count * sizeof *argv);
    return ppu_side_start(&trial->sides.items[side], argv, core, err);
}

/* A run may outlast the time limit. It is killed only if it also takes ten times as long as the
 * base's first run, since then it must hang. */
static ppu_status await_runs(struct trial *trial, struct ppu_error *err)
{
    int64_t start = ppu_clock_steady();
    int64_t most =
        PPU_MAX(trial->job->against->time_limit, 10 * (trial->first_run_nanos + PPU_SECOND));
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
    /* The order is random, except that the base runs first of all, to show how long a run takes. */
    enum ppu_side first = trial->first_run_nanos && ppu_random() & 1 ? PPU_AFTER : PPU_BEFORE;
    PPU_TRY(start_run(trial, first, core, err));
    if (!trial->shares_core) {
        PPU_TRY(await_runs(trial, err));
    }
    PPU_TRY(start_run(trial, !first, core, err));
    return await_runs(trial, err);
}

/* Reads the profiles of the pair that has just run. Only one run may warn, since all others would
 * say the same. */
static ppu_status read_pair(struct trial *trial, bool may_warn, struct ppu_error *err)
{
    struct ppu_report *report = trial->report;
    const struct ppu_profile *profiles[PPU_SIDE_COUNT];
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        struct ppu_path folder = folder_of_run(trial, side);
        struct ppu_observer observer = {.cancel = report->observer.cancel};
        observer.notes = may_warn && side == PPU_AFTER ? report->observer.notes : observer.notes;
        struct ppu_sources sources = {.names = {&(char *){folder.text}, 1, 1}};
        struct ppu_prepare_job job = {.sources = &sources};
        struct ppu_consumer consumer = {&trial->last_runs[side], .commit = ppu_finished_list_add};
        ppu_finished_list_free(&trial->last_runs[side]);
        PPU_TRY(ppu_prepare(&trial->job->options->prepare, &job, &consumer, &observer,
                            &report->source_log, err));
        profiles[side] = trial->last_runs[side].items->profile;
    }
    trial->has_warned |= may_warn;
    PPU_TRY(ppu_behaviour_add_pair(&trial->behaviour, profiles, err));
    trial->comparison->stops_by_clock = trial->behaviour.stops_by_clock;
    trial->comparison->has_fixed_work = trial->behaviour.has_fixed_work;
    return PPU_OK;
}

static bool has_failed(const struct trial *trial)
{
    return trial->sides.items[PPU_BEFORE].status || trial->sides.items[PPU_AFTER].status;
}

/* A command that fails only in the working tree leaves the comparison undecided. */
static ppu_status settle_failure(struct trial *trial, struct ppu_error *err)
{
    enum { RUN_FAILED = 125 }; /* `run` exits so when the fault is not the command's. */
    enum ppu_side side = trial->sides.items[PPU_AFTER].status ? PPU_AFTER : PPU_BEFORE;
    if (trial->sides.items[side].status == RUN_FAILED) {
        show_log(trial, side);
        return ppu_fail(err, PPU_FAILED, NULL, "the command could not be recorded in %s",
                        trial->comparison->titles[side]);
    }
    if (trial->sides.items[PPU_BEFORE].status || trial->comparison->options->fail_over < 0) {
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
    if (has_failed(trial) && !trial->sides.items[PPU_AFTER].status && may_lack_base(trial)) {
        show_log(trial, PPU_BEFORE);
        do_without_base(trial, "the command fails");
        return PPU_OK;
    }
    if (has_failed(trial)) {
        return settle_failure(trial, err);
    }
    PPU_TRY(read_pair(trial, false, err));
    /* A base without benchmarks runs none of its code, so this comes before the check of that. */
    const bool *has_results = trial->behaviour.has_results;
    if (trial->job->compare->allows_no_base && has_results[PPU_AFTER] && !has_results[PPU_BEFORE]) {
        do_without_base(trial, "the harness has no benchmark");
        return PPU_OK;
    }
    PPU_TRY(ppu_check_own_code(&trial->sides, trial->last_runs[PPU_BEFORE].items->profile,
                               &trial->report->observer.notes, err));
    trial->shares_core = trial->behaviour.suits_one_core;
    ppu_say(&trial->report->observer.notes, "Running pairs %s",
            trial->shares_core ? "at once on one core" : "in turn, in random order");
    return PPU_OK;
}

static ppu_status run_and_read_pair(struct trial *trial, struct ppu_error *err)
{
    PPU_TRY(run_pair(trial, err));
    return has_failed(trial) ? PPU_OK : read_pair(trial, !trial->has_warned, err);
}

static ppu_status add_pair(struct trial *trial, struct ppu_error *err)
{
    PPU_TRY(run_and_read_pair(trial, err));
    /* The first pair at once shows whether the two get in each other's way, by a port or a lock. */
    if (trial->shares_core && !trial->pairs &&
        (has_failed(trial) || !trial->behaviour.suits_one_core)) {
        trial->shares_core = false;
        ppu_say(&trial->report->observer.notes,
                "The two sides cannot run at once, so they run in turn, in random order");
        PPU_TRY(run_and_read_pair(trial, err));
    }
    if (has_failed(trial)) {
        return settle_failure(trial, err);
    }
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        struct ppu_consumer consumer = ppu_comparison_consumer(trial->comparison, side);
        PPU_TRY(consumer.commit(consumer.context, trial->last_runs[side].items, err));
    }
    trial->pairs++;
    ppu_observer_progress(&trial->report->observer, PPU_PHASE_RUNNING, trial->pairs, 0);
    return PPU_OK;
}

static ppu_status run_until_decided(struct trial *trial, struct ppu_error *err)
{
    struct ppu_comparison *comparison = trial->comparison;
    int64_t deadline = ppu_clock_steady() + trial->job->against->time_limit;
    for (bool is_over = false; !is_over && !comparison->failed_command;) {
        PPU_TRY(add_pair(trial, err));
        if (!comparison->failed_command) {
            PPU_TRY(ppu_comparison_look(comparison, trial->pairs, &is_over, err));
        }
        if (!is_over && ppu_clock_steady() >= deadline) {
            ppu_say(comparison->notes, "Stopped at the time limit of %s, after %zu pair(s)",
                    ppu_amount_text(trial->job->against->time_limit, "ns").text, trial->pairs);
            break;
        }
    }
    return PPU_OK;
}

static ppu_status name_sides(struct trial *trial, struct ppu_error *err)
{
    const struct ppu_checkout *checkout = &trial->checkout;
    const char **titles = trial->comparison->titles;
    PPU_AUTO_FREE char *base =
        ppu_format("%s (%.10s)", trial->job->against->ref, checkout->base_commit.data);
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

ppu_status ppu_run_against(const struct ppu_compare_job *job, struct ppu_comparison *comparison,
                           struct ppu_report *report, struct ppu_error *upload_failure,
                           struct ppu_error *err)
{
    const struct ppu_against_options *against = job->against;
    PPU_AUTO(drop_trial) struct trial trial = {job, comparison, .report = report};
    const struct ppu_cancel *cancel = report->observer.cancel;
    if (readlink("/proc/self/exe", trial.program, sizeof trial.program - 1) < 0) {
        return ppu_fail_errno(err, "cannot find our own program");
    }
    PPU_TRY(ppu_checkout_find(against->ref, &trial.checkout, cancel, err));
    if (against->uploads) {
        PPU_TRY(ppu_against_check_upload(job->options, &report->observer, err));
    }
    PPU_TRY(name_sides(&trial, err));
    PPU_TRY(ppu_sides_open(&trial.sides, &trial.checkout, job->run->hidden_variables, cancel, err));
    PPU_TRY(build(&trial, err));
    comparison->is_paired = true;
    if (!comparison->lacks_base) {
        PPU_TRY(warm_up(&trial, err));
    }
    if (comparison->lacks_base) {
        return PPU_OK;
    }
    PPU_TRY(run_until_decided(&trial, err));
    if (against->uploads && !comparison->failed_command) {
        upload_failure->status = ppu_against_upload(job->options, &trial.checkout, &trial.sides,
                                                    comparison, report, upload_failure);
    }
    return PPU_OK;
}

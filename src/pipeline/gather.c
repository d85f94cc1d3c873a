/* Reads all sources on all cores, and passes each on in order. */
#include "base/ordered.h"
#include "pipeline/stages.h"
#include "profile/combine.h"
#include "profile/health.h"
#include "profile/pack.h"

struct gathering {
    struct ppu_run *run;
    struct ppu_walk *walk;
    struct ppu_sums *sums;
    size_t taken;
    bool walk_failed;
    size_t done;
    struct ppu_guess first_guess; /* For -type, which suits one type only. */
    const char *first_guessed_name;
};

struct item {
    struct ppu_input input;
    const char *name;
    size_t order;
    struct ppu_error err;
    struct ppu_results results;
    struct ppu_results finished;
    bool parks;
};

bool ppu_run_sorts_by_time(const struct ppu_run *run)
{
    return run->options->merge_window || run->aggregate == PPU_AGGREGATE_DELTA ||
           (run->options->merge && run->aggregate >= PPU_AGGREGATE_LAST);
}

ppu_status ppu_run_skip(struct ppu_run *run, const char *source, struct ppu_error *err)
{
    bool about_the_run =
        err->status == PPU_NO_MEMORY || err->status == PPU_INTERRUPTED || err->status == PPU_USAGE;
    bool skips = run->options->keep_going && !about_the_run;
    if (skips) {
        ppu_warn(&run->observer->notes, "skipped %s: %s", source, err->message);
        return ppu_report_skip(run->report, source, err->message, true, err);
    }
    ppu_error_prefix(err, "%s", source);
    return err->status;
}

static bool take_input(void *context, void *argument)
{
    struct gathering *gathering = context;
    struct item *item = argument;
    if (gathering->walk_failed) {
        return false;
    }
    item->err.status = ppu_walk_next(gathering->walk, &item->input, &item->err);
    if (item->input.name) {
        item->name =
            ppu_arena_copy(&gathering->run->report->source_names, ppu_bytes_of(item->input.name));
        item->err.status = item->name ? item->err.status : ppu_out_of_memory(&item->err);
    }
    item->order = gathering->taken++;
    /* An error without a name is about the walk itself. */
    gathering->walk_failed = !item->name;
    return item->name || item->err.status != PPU_OK;
}

/* A binary further on in a folder or archive may be the one that gives it names. */
static bool waits_for_binaries(const struct ppu_run *run, const struct ppu_results *results)
{
    const char *mode = run->options->symbolize.mode;
    bool waits = mode && strstr(mode, "force");
    for (size_t i = 0; i < results->count && !(mode && strcmp(mode, "none") == 0); i++) {
        waits |= ppu_profile_has_bare_addresses(results->items[i].profile);
    }
    return waits;
}

static ppu_status read_item(struct gathering *gathering, struct item *item, struct ppu_error *err)
{
    struct ppu_run *run = gathering->run;
    PPU_TRY(ppu_classify(run, &item->input, item->name, item->order, &item->results, err));
    if (gathering->sums) {
        return PPU_OK;
    }
    item->parks = ppu_run_sorts_by_time(run) || waits_for_binaries(run, &item->results);
    for (size_t i = 0; i < item->results.count; i++) {
        struct ppu_result *result = &item->results.items[i];
        if (item->parks) {
            PPU_TRY(ppu_profile_pack(result->profile, &result->product, err));
            continue;
        }
        struct ppu_guess guess = result->guess;
        PPU_TRY(ppu_profile_compact(&result->profile, err));
        PPU_TRY(ppu_refine(run, result, &item->finished, err));
        result->guess = guess;
    }
    return PPU_OK;
}

static void work_on(void *context, void *argument)
{
    struct item *item = argument;
    if (item->err.status == PPU_OK && !item->input.is_executable) {
        item->err.status = read_item(context, item, &item->err);
    }
}

/* `go test` names its traces and coverage files *.out, like its profiles. */
static bool is_passed_over(const struct gathering *gathering, const struct item *item)
{
    return item->err.status == PPU_NOT_PROFILE &&
           (!item->input.named || (ppu_walk_source_count(gathering->walk) > 1 &&
                                   (strstr(item->err.message, "Go execution trace") ||
                                    strstr(item->err.message, "Go coverage"))));
}

static enum ppu_type family_of(enum ppu_type type)
{
    return type == PPU_TYPE_HEAP_ALLOC ? PPU_TYPE_HEAP : type;
}

static ppu_status check_one_type(struct gathering *gathering, struct ppu_guess guess,
                                 const char *name, struct ppu_error *err)
{
    if (!gathering->run->forced_type || !guess.type || guess.reason == PPU_GUESS_ASSUMED) {
        return PPU_OK;
    }
    if (!gathering->first_guessed_name) {
        gathering->first_guess = guess;
        gathering->first_guessed_name = name;
    }
    if (family_of(guess.type) == family_of(gathering->first_guess.type)) {
        return PPU_OK;
    }
    return ppu_fail(err, PPU_USAGE, "leave -type out, or run once for each type",
                    "-type cannot apply to inputs of several types: %.300s is %s and %.300s is %s",
                    gathering->first_guessed_name, ppu_type_name(gathering->first_guess.type), name,
                    ppu_type_name(guess.type));
}

static ppu_status park(struct ppu_run *run, const struct item *item,
                       const struct ppu_result *result, struct ppu_error *err)
{
    const struct ppu_profile *profile = result->profile;
    struct ppu_parked parked = {.name = item->name,
                                .url = item->input.url,
                                .format = result->format,
                                .order = item->order,
                                .time_nanos = profile->time_nanos ? profile->time_nanos
                                                                  : profile->file_time_nanos,
                                .file_time_nanos = profile->file_time_nanos,
                                .guess = result->guess,
                                .type = result->type,
                                .variant = result->variant,
                                .digest = result->digest};
    PPU_TRY(ppu_spool_add(&run->parking, ppu_buffer_bytes(&result->product), &parked.spot, err));
    return PPU_PUSH(run->parked, parked) ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status add_to_sums(struct gathering *gathering, const char *name,
                              struct ppu_result *result, struct ppu_error *err)
{
    struct ppu_run *run = gathering->run;
    struct ppu_named_notes named;
    ppu_status status =
        ppu_sums_add(gathering->sums, result, ppu_named_notes(&named, &run->repeats, NULL), err);
    bool may_skip = run->options->keep_going && gathering->sums != &run->bases;
    return status == PPU_BAD_PROFILE && may_skip ? ppu_run_skip(run, name, err) : status;
}

static ppu_status commit_item(void *context, void *argument, struct ppu_error *err)
{
    struct gathering *gathering = context;
    struct item *item = argument;
    struct ppu_run *run = gathering->run;
    ppu_observer_progress(run->observer, PPU_PHASE_READING, ++gathering->done, 0);
    if (is_passed_over(gathering, item)) {
        ppu_tell(&run->observer->notes, item->input.named ? PPU_NOTE_CHANGE : PPU_NOTE_DETAIL,
                 "skipped %s: %s", item->name, item->err.message);
        return ppu_report_skip(run->report, item->name, item->err.message, false, err);
    }
    if (item->err.status != PPU_OK) {
        *err = item->err;
        /* Without its whole base a difference would be wrong, not just incomplete. */
        if (item->name && gathering->sums == &run->bases) {
            ppu_error_prefix(err, "%s", item->name);
            return err->status;
        }
        return item->name ? ppu_run_skip(run, item->name, err) : err->status;
    }
    if (item->input.is_executable) {
        ppu_detail(&run->observer->notes, "%s is an executable; keeping it for symbols",
                   item->name);
        return ppu_symbolizer_offer(run->symbolizer, item->name,
                                    ppu_buffer_bytes(&item->input.data), item->input.named, err);
    }
    for (size_t i = 0; i < item->results.count; i++) {
        struct ppu_result *result = &item->results.items[i];
        PPU_TRY(check_one_type(gathering, result->guess, item->name, err));
        if (gathering->sums) {
            PPU_TRY(add_to_sums(gathering, item->name, result, err));
        } else if (item->parks) {
            PPU_TRY(park(run, item, result, err));
        }
    }
    return ppu_run_commit(run, &item->finished, err);
}

static void drop_item(void *argument)
{
    struct item *item = argument;
    ppu_input_free(&item->input);
    ppu_results_free(&item->results);
    ppu_results_free(&item->finished);
}

ppu_status ppu_gather(struct ppu_run *run, const struct ppu_sources *sources, struct ppu_sums *sums,
                      struct ppu_walk **walk, struct ppu_error *err)
{
    const struct ppu_options *options = run->options;
    struct ppu_walk_options how = {.sources = sources,
                                   .access = &options->access,
                                   .seconds = options->seconds,
                                   .max_size = options->read.max_size,
                                   .keep_going = options->keep_going};
    PPU_TRY(ppu_walk_new(&how, walk, &run->observer->notes, err));
    struct gathering gathering = {.run = run, .walk = *walk, .sums = sums};
    struct ppu_ordered_work work = {&gathering,  sizeof(struct item), take_input,           work_on,
                                    commit_item, drop_item,           run->observer->cancel};
    PPU_TRY(ppu_ordered_run(&work, run->jobs, err));
    return sums ? ppu_sums_settle(sums, &run->observer->notes, err) : PPU_OK;
}

/* Weighs the samples of a Firefox Profiler file: by the CPU time that each thread used since its
 * sample before, or by the interval. */
#include "format/json/firefox.h"

#include "base/clock.h"
#include "format/memory_map.h"
#include "profile/namesakes.h"
#include "profile/type.h"

#include <inttypes.h>
#include <math.h>

enum { COUNT, NANOS, NO_STACK = -1, SAMPLES_AHEAD = 16, NEWEST_VERSION = 77 };

static const char *const keys[PPU_FX_KEY_COUNT] = {PPU_FX_KEYS(PPU_JSON_KEY_TEXT)};

struct total {
    int64_t values[2];
    bool is_listed;
};

struct document {
    struct ppu_reader *reader;
    struct ppu_firefox_stacks stacks;
    double interval_nanos;
    double nanos_per_cpu_unit; /* 0 to weigh by the clock. */
    /* Of the thread being read: one for NO_STACK and for each stack, and the stacks in use. */
    PPU_ARRAY(struct total) totals;
    PPU_ARRAY(int32_t) sampled_stacks;
    double first_millis, last_millis;
    double sampled_nanos, spanned_nanos; /* Over all threads. */
};

static void free_document(struct document *document)
{
    ppu_firefox_stacks_free(&document->stacks);
    free(document->totals.items);
    free(document->sampled_stacks.items);
}

static bool starts(struct ppu_bytes input)
{
    return ppu_json_starts(input) && ppu_json_has_key(input, "\"preprocessedProfileVersion\"");
}

static const struct ppu_json *samples_column(const struct ppu_json *thread,
                                             enum ppu_firefox_key key)
{
    return ppu_json_get(ppu_json_get(thread, PPU_FX_SAMPLES), key);
}

/* samply's --per-cpu-threads lists every sample again, under a process "CPU" with the number 0. */
static bool repeats_others(const struct ppu_json *thread)
{
    const struct ppu_json *pid = ppu_json_get(thread, PPU_FX_PID);
    return ppu_bytes_is(ppu_json_text_at(thread, PPU_FX_PROCESS_NAME), "CPU") &&
           ppu_bytes_is(ppu_json_text(pid), "0");
}

/* 0 if it has no CPU times, or has them in cycles. */
static double find_cpu_unit(const struct ppu_json *meta, const struct ppu_json *threads)
{
    struct ppu_bytes unit =
        ppu_json_text_at(ppu_json_get(meta, PPU_FX_SAMPLE_UNITS), PPU_FX_CPU_DELTA);
    bool is_micros = ppu_bytes_is(unit, "\xc2\xb5s") || ppu_bytes_is(unit, "us");
    PPU_JSON_EACH (thread, threads) {
        PPU_JSON_EACH (delta, samples_column(thread, PPU_FX_CPU_DELTA)) {
            if (ppu_json_number(delta) > 0) {
                return is_micros ? PPU_MICROSECOND : ppu_bytes_is(unit, "ns");
            }
        }
    }
    return 0;
}

static ppu_status choose_clock(struct document *document, const struct ppu_json *meta,
                               const struct ppu_json *threads)
{
    struct ppu_reader *reader = document->reader;
    enum ppu_type wanted = reader->options->type;
    double unit = find_cpu_unit(meta, threads);
    if (wanted && wanted != PPU_TYPE_WALL && (wanted != PPU_TYPE_CPU || unit == 0)) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE, "name one of those with -type",
                        "it holds %s, and no %s profile", unit > 0 ? "CPU, WALL" : "WALL",
                        ppu_type_name(wanted));
    }
    if (!wanted && unit == 0) {
        ppu_note(reader->notes, "its samples have no CPU times, so it gives wall time");
    }
    document->nanos_per_cpu_unit = wanted == PPU_TYPE_WALL ? 0 : unit;
    document->interval_nanos = ppu_json_number_at(meta, PPU_FX_INTERVAL) * PPU_MILLISECOND;
    if (!(document->interval_nanos > 0)) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL, "has no sampling interval");
    }
    bool is_cpu = document->nanos_per_cpu_unit > 0;
    const char *columns[] = {"samples", "count", is_cpu ? "cpu" : "wall", "nanoseconds", NULL};
    reader->profile->declared_type = is_cpu ? PPU_TYPE_CPU : PPU_TYPE_WALL;
    ppu_profile_set_period(reader->profile, columns[2], columns[3],
                           ppu_reader_round(reader, document->interval_nanos));
    return ppu_reader_columns(reader, columns);
}

static struct total *total_of(const struct document *document, int64_t stack)
{
    return &document->totals.items[stack - NO_STACK];
}

/* Called at a thread's first sample that weighs anything. Totals are zero between threads. */
static ppu_status start_totals(struct document *document, const struct ppu_json *thread)
{
    PPU_TRY(ppu_firefox_stacks_use(&document->stacks, thread));
    while (document->totals.count <= document->stacks.columns[PPU_FX_STACK_FRAMES].count) {
        if (!PPU_PUSH(document->totals, (struct total){0})) {
            return ppu_out_of_memory(document->reader->err);
        }
    }
    return PPU_OK;
}

static inline ppu_status add_to_total(struct document *document, int64_t stack, double count,
                                      double nanos)
{
    struct ppu_reader *reader = document->reader;
    if (stack < NO_STACK || stack >= (int64_t)document->totals.count + NO_STACK) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL, "stack %" PRId64 " is not defined",
                        stack);
    }
    struct total *total = total_of(document, stack);
    if (!total->is_listed && !PPU_PUSH(document->sampled_stacks, (int32_t)stack)) {
        return ppu_out_of_memory(reader->err);
    }
    total->is_listed = true;
    int64_t *values = total->values;
    values[COUNT] = ppu_reader_sum(reader, values[COUNT], ppu_reader_round(reader, count));
    values[NANOS] = ppu_reader_sum(reader, values[NANOS], ppu_reader_round(reader, nanos));
    return PPU_OK;
}

/* A column may be null, but not short. */
static ppu_status check_columns(const struct document *document, const struct ppu_json *thread)
{
    static const enum ppu_firefox_key columns[] = {PPU_FX_WEIGHT, PPU_FX_CPU_DELTA};
    size_t count = ppu_json_count(samples_column(thread, PPU_FX_STACK));
    for (size_t i = 0; i < PPU_COUNT(columns); i++) {
        const struct ppu_json *column = samples_column(thread, columns[i]);
        if (ppu_json_is(column, PPU_JSON_ARRAY) && ppu_json_count(column) != count) {
            return ppu_fail(document->reader->err, PPU_BAD_PROFILE, NULL,
                            "has %zu samples but %zu of %s", count, ppu_json_count(column),
                            keys[columns[i]]);
        }
    }
    return PPU_OK;
}

/* A thread that sleeps gets one sample, whose weight is the number of intervals. */
static ppu_status weigh_samples(struct document *document, const struct ppu_json *thread)
{
    struct ppu_bytes kind = ppu_json_text(samples_column(thread, PPU_FX_WEIGHT_TYPE));
    bool in_millis = ppu_bytes_is(kind, "tracing-ms");
    if (kind.size && !in_millis && !ppu_bytes_is(kind, "samples")) {
        return ppu_fail(document->reader->err, PPU_BAD_PROFILE, NULL,
                        "its samples weigh %.*s, and only time is read", PPU_BYTES_ARG(kind));
    }
    const struct ppu_json *weight = ppu_json_first(samples_column(thread, PPU_FX_WEIGHT));
    const struct ppu_json *cpu = ppu_json_first(samples_column(thread, PPU_FX_CPU_DELTA));
    const struct ppu_json *coming = ppu_json_first(samples_column(thread, PPU_FX_STACK));
    for (int i = 0; i < SAMPLES_AHEAD; i++) {
        coming = ppu_json_next(coming);
    }
    PPU_JSON_EACH (stack, samples_column(thread, PPU_FX_STACK)) {
        if ((uint64_t)ppu_json_integer(coming) < document->totals.count) {
            __builtin_prefetch(total_of(document, ppu_json_integer(coming)));
        }
        coming = ppu_json_next(coming);
        double amount = ppu_json_is_number(weight) ? ppu_json_number(weight) : 1;
        double count = in_millis ? 1 : amount;
        double nanos = amount * (in_millis ? PPU_MILLISECOND : document->interval_nanos);
        document->sampled_nanos += nanos;
        if (document->nanos_per_cpu_unit > 0) {
            nanos = ppu_json_number(cpu) * document->nanos_per_cpu_unit;
            count = 1;
        }
        if (nanos != 0) {
            if (!document->sampled_stacks.count) {
                PPU_TRY(start_totals(document, thread));
            }
            PPU_TRY(add_to_total(document,
                                 ppu_json_is_number(stack) ? ppu_json_integer(stack) : NO_STACK,
                                 count, nanos));
        }
        weight = ppu_json_next(weight);
        cpu = ppu_json_next(cpu);
    }
    return PPU_OK;
}

static void measure_span(struct document *document, const struct ppu_json *thread)
{
    const struct ppu_json *deltas = samples_column(thread, PPU_FX_TIME_DELTAS);
    double now = 0, first = HUGE_VAL, last = -HUGE_VAL;
    PPU_JSON_EACH (time, deltas ? deltas : samples_column(thread, PPU_FX_TIME)) {
        now = (deltas ? now : 0) + ppu_json_number(time);
        first = PPU_MIN(first, now);
        last = PPU_MAX(last, now);
    }
    document->spanned_nanos += PPU_MAX(last - first, 0) * PPU_MILLISECOND;
    document->first_millis = PPU_MIN(document->first_millis, first);
    document->last_millis = PPU_MAX(document->last_millis, last);
}

static ppu_status read_thread(struct document *document, const struct ppu_json *thread)
{
    struct ppu_reader *reader = document->reader;
    document->sampled_stacks.count = 0;
    PPU_TRY(check_columns(document, thread));
    PPU_TRY(weigh_samples(document, thread));
    measure_span(document, thread);
    uint32_t label_set =
        ppu_reader_thread_label(reader->profile, ppu_json_text_at(thread, PPU_FX_NAME));
    for (size_t i = 0; i < document->sampled_stacks.count; i++) {
        int32_t stack = document->sampled_stacks.items[i];
        struct total *total = total_of(document, stack);
        if (stack == NO_STACK) {
            ppu_reader_push_name(reader, PPU_LITERAL("[unknown]"));
        } else {
            PPU_TRY(ppu_firefox_stacks_push(&document->stacks, stack));
        }
        ppu_reader_add_labelled_sample(reader, label_set, total->values);
        *total = (struct total){0};
    }
    return PPU_OK;
}

static void finish(const struct document *document, const struct ppu_json *meta)
{
    struct ppu_reader *reader = document->reader;
    struct ppu_profile *profile = reader->profile;
    double start = ppu_json_number_at(meta, PPU_FX_START_TIME) * PPU_MILLISECOND;
    if (!profile->time_nanos && start > 0) {
        profile->time_nanos = ppu_reader_round(reader, start);
    }
    if (document->last_millis >= document->first_millis) {
        double span = (document->last_millis - document->first_millis) * PPU_MILLISECOND;
        profile->duration_nanos =
            ppu_reader_sum(reader, profile->duration_nanos,
                           ppu_reader_round(reader, span + document->interval_nanos));
    }
    if (profile->declared_type == PPU_TYPE_WALL &&
        document->sampled_nanos < 0.75 * document->spanned_nanos) {
        ppu_warn_of(reader->notes, PPU_FLAW_MISSING_TIME,
                    "its samples cover %.0f%% of the threads' time, so waiting is missing from "
                    "the wall time; use `samply record`, or `perf record --switch-events`",
                    100 * document->sampled_nanos / document->spanned_nanos);
    }
    if (document->stacks.libraries_without_id) {
        ppu_note(reader->notes,
                 "%zu of its binaries have no build id, so the files at their paths are taken to "
                 "be those that ran",
                 document->stacks.libraries_without_id);
    }
    ppu_namesakes_separate(profile);
    ppu_memory_map_put_main_first(profile);
}

static ppu_status read_firefox(struct ppu_reader *reader)
{
    static const struct ppu_json_schema schema = {.keys = keys, .key_count = PPU_FX_KEY_COUNT};
    PPU_AUTO_BUFFER storage = {0};
    const struct ppu_json *root = NULL;
    PPU_TRY(ppu_json_read(reader, &schema, &storage, &root));
    const struct ppu_json *meta = ppu_json_get(root, PPU_FX_META);
    const struct ppu_json *threads = ppu_json_get(root, PPU_FX_THREADS);
    int64_t version = ppu_json_integer(ppu_json_get(meta, PPU_FX_VERSION));
    if (version > NEWEST_VERSION) {
        reader->is_unread_kind = true;
        return ppu_fail(reader->err, PPU_NOT_PROFILE,
                        "update pprof-upload, or record with an earlier samply or with perf",
                        "is in version %" PRId64 " of the Firefox Profiler's format, which is "
                        "newer than %d, the last that can be read",
                        version, NEWEST_VERSION);
    }
    if (!meta || !ppu_json_is(threads, PPU_JSON_ARRAY)) {
        return ppu_fail(reader->err, PPU_NOT_PROFILE, NULL,
                        "is JSON, but not a Firefox Profiler file");
    }
    PPU_AUTO(free_document)
    struct document document = {.reader = reader,
                                .stacks = {.reader = reader,
                                           .shared = ppu_json_get(root, PPU_FX_SHARED),
                                           .libraries = ppu_json_get(root, PPU_FX_LIBS)},
                                .first_millis = HUGE_VAL,
                                .last_millis = -HUGE_VAL};
    PPU_TRY(choose_clock(&document, meta, threads));
    size_t number = 0, repeats = 0;
    PPU_JSON_EACH (thread, threads) {
        if (repeats_others(thread)) {
            repeats++;
        } else {
            PPU_TRY_AT(read_thread(&document, thread), reader->err,
                       "thread %zu (in version %" PRId64 " of the format)", number, version);
        }
        number++;
    }
    if (repeats) {
        ppu_note(reader->notes, "left out %zu tracks of CPUs, which repeat the threads' samples",
                 repeats);
    }
    finish(&document, meta);
    return PPU_OK;
}

const struct ppu_input_format ppu_firefox_format = {"Firefox Profiler", starts, read_firefox};

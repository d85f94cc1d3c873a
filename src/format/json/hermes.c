/* The samples that Hermes, the engine of React Native, writes beside a trace's events. Each names a
 * row of "stackFrames". Most of its numbers are written as strings. */
#include "format/json/v8.h"

#include "format/json/intervals.h"
#include "format/json/producers.h"
#include "profile/namesakes.h"

#include <math.h>

enum { COUNT, NANOS };

struct sample {
    uint64_t thread;
    double micros;
    uint32_t call;
};

struct hermes {
    struct ppu_reader *reader;
    struct ppu_v8_changes *changes;
    struct ppu_call_tree tree;
    PPU_ARRAY(struct sample) samples;
};

static void free_hermes(struct hermes *hermes)
{
    ppu_call_tree_free(&hermes->tree);
    free(hermes->samples.items);
}

static bool read_integer(const struct ppu_json *value, int64_t *number)
{
    struct ppu_bytes text = ppu_json_text(value);
    *number = ppu_json_integer(value);
    return ppu_json_is_integer(value) || (ppu_scan_integer(&text, number) && !text.size);
}

/* 0 if there is none. */
static int64_t integer_at(const struct ppu_json *object, enum ppu_v8_key key)
{
    int64_t number;
    return read_integer(ppu_json_get(object, key), &number) ? number : 0;
}

/* A row is defined as "3", and used as 3. */
static uint64_t key_of(const struct ppu_json *id)
{
    int64_t number;
    return read_integer(id, &number) ? (uint64_t)number : ppu_hash_text(ppu_json_text(id), 0);
}

static uint32_t location_of(struct ppu_profile *profile, const struct ppu_json *row)
{
    struct ppu_script_frame frame = {.name = ppu_json_text_at(row, PPU_V8_NAME),
                                     .file = PPU_LITERAL(""),
                                     .start_line = integer_at(row, PPU_V8_FUNC_LINE),
                                     .start_column = integer_at(row, PPU_V8_FUNC_COLUMN)};
    if (ppu_bytes_is(frame.name, PPU_HERMES_ROOT)) {
        return 0;
    }
    ppu_hermes_split_name(&frame.name, &frame.file, &frame.line);
    /* A release build has addresses only. Its source map takes them as columns of line 1. */
    if (ppu_json_get(row, PPU_V8_FUNC_ADDRESS)) {
        frame.start_line = 1;
        frame.start_column = integer_at(row, PPU_V8_FUNC_ADDRESS);
    }
    return ppu_script_location(profile, frame);
}

static ppu_status find_call(const struct hermes *hermes, const struct ppu_json *id, uint32_t *call)
{
    if (!id || !ppu_call_tree_find(&hermes->tree, key_of(id), call)) {
        return ppu_fail(hermes->reader->err, PPU_BAD_PROFILE, NULL,
                        "a stack frame is used but not defined");
    }
    return PPU_OK;
}

/* `table` has ids and rows in turn. */
static ppu_status read_frames(struct hermes *hermes, const struct ppu_json *table)
{
    struct ppu_reader *reader = hermes->reader;
    for (const struct ppu_json *id = ppu_json_first(table); id;
         id = ppu_json_next(ppu_json_next(id))) {
        struct ppu_call call = {.parent = PPU_NO_PARENT,
                                .location = location_of(reader->profile, ppu_json_next(id))};
        PPU_TRY(ppu_call_tree_add(&hermes->tree, key_of(id), call, reader->err));
    }
    struct ppu_call *call = hermes->tree.calls.items;
    for (const struct ppu_json *id = ppu_json_first(table); id;
         id = ppu_json_next(ppu_json_next(id)), call++) {
        const struct ppu_json *parent = ppu_json_get(ppu_json_next(id), PPU_V8_PARENT);
        if (parent) {
            PPU_TRY(find_call(hermes, parent, &call->parent));
        }
    }
    return PPU_OK;
}

static int compare_samples(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    if (a->thread != b->thread) {
        return PPU_COMPARE(a->thread, b->thread);
    }
    return a->micros != b->micros ? PPU_COMPARE(a->micros, b->micros)
                                  : PPU_COMPARE(a->call, b->call);
}

static ppu_status list_samples(struct hermes *hermes, const struct ppu_json *samples)
{
    struct ppu_error *err = hermes->reader->err;
    PPU_JSON_EACH (json, samples) {
        const struct ppu_json *time = ppu_json_get(json, PPU_V8_TS);
        struct sample sample = {ppu_trace_key(json, PPU_V8_TID), ppu_json_number(time), 0};
        int64_t micros;
        if (read_integer(time, &micros)) {
            sample.micros = (double)micros;
        } else if (!ppu_json_is_number(time)) {
            return ppu_fail(err, PPU_BAD_PROFILE, NULL, "the time of sample %zu is no number",
                            hermes->samples.count);
        }
        PPU_TRY_AT(find_call(hermes, ppu_json_get(json, PPU_V8_STACK_FRAME), &sample.call), err,
                   "sample %zu", hermes->samples.count);
        if (!PPU_PUSH(hermes->samples, sample)) {
            return ppu_out_of_memory(err);
        }
    }
    PPU_SORT(hermes->samples, compare_samples);
    return PPU_OK;
}

/* One sampler serves all threads, so they have one interval. */
static double usual_interval(const struct hermes *hermes)
{
    enum { DEFAULT_MICROS = 10000 };
    struct ppu_intervals intervals = {0};
    const struct sample *samples = hermes->samples.items;
    for (size_t i = 1; i < hermes->samples.count; i++) {
        if (samples[i].thread == samples[i - 1].thread) {
            ppu_intervals_add(&intervals, samples[i].micros - samples[i - 1].micros);
        }
    }
    return intervals.count ? ppu_intervals_usual(&intervals) : DEFAULT_MICROS;
}

/* Weighs the samples of the thread that starts at `*next`, and moves `*next` past them. */
static void weigh_thread(struct hermes *hermes, double usual, size_t *next)
{
    struct ppu_reader *reader = hermes->reader;
    const struct sample *samples = hermes->samples.items;
    size_t first = *next, i = first;
    for (; i < hermes->samples.count && samples[i].thread == samples[first].thread; i++) {
        struct ppu_call *call = &hermes->tree.calls.items[samples[i].call];
        /* A thread that runs no script is sampled with the root alone. */
        if (!call->location) {
            hermes->changes->idle_samples++;
            continue;
        }
        double micros = i > first ? samples[i].micros - samples[i - 1].micros : usual;
        if (micros > ppu_longest_interval(usual)) {
            hermes->changes->gaps++;
            hermes->changes->gap_micros += micros - usual;
            micros = usual;
        }
        call->values[COUNT]++;
        call->values[NANOS] =
            ppu_reader_sum(reader, call->values[NANOS], ppu_reader_round(reader, micros * 1e3));
    }
    *next = i;
}

ppu_status ppu_hermes_read(struct ppu_reader *reader, const struct ppu_json *root,
                           const struct ppu_map *thread_names, struct ppu_v8_changes *changes,
                           double *first_micros, double *last_micros)
{
    PPU_AUTO(free_hermes) struct hermes hermes = {.reader = reader, .changes = changes};
    PPU_TRY(ppu_v8_use_columns(reader));
    PPU_TRY(read_frames(&hermes, ppu_json_get(root, PPU_V8_STACK_FRAMES)));
    PPU_TRY(list_samples(&hermes, ppu_json_get(root, PPU_V8_SAMPLES)));
    double usual = usual_interval(&hermes);
    for (size_t next = 0; next < hermes.samples.count;) {
        const struct sample *first = &hermes.samples.items[next];
        weigh_thread(&hermes, usual, &next);
        *first_micros = fmin(*first_micros, first->micros - usual);
        *last_micros = fmax(*last_micros, hermes.samples.items[next - 1].micros);
        uint32_t name = ppu_map_value(thread_names, first->thread);
        struct ppu_bytes text = reader->profile->strings.items[name];
        PPU_TRY(ppu_reader_spend_frames(reader, hermes.tree.calls.count + text.size));
        PPU_TRY(ppu_call_tree_add_samples(&hermes.tree, reader,
                                          ppu_reader_thread_label(reader->profile, text)));
        for (size_t i = 0; i < hermes.tree.calls.count; i++) {
            int64_t *values = hermes.tree.calls.items[i].values;
            values[COUNT] = values[NANOS] = 0;
        }
    }
    return PPU_OK;
}

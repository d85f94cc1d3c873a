/* Chrome's traces, as the Performance panel of DevTools saves them. Among their events are V8's
 * profiles, one for each thread. */
#include "format/json/v8.h"
#include "profile/namesakes.h"

#include <math.h>

#define NEARLY_ALL 0.9

enum { BYTES_TO_JUDGE = 4096 };

/* In the order in which one profile's events are used. */
enum kind { THREAD_NAME, PROFILE_START, PROFILE_CHUNK, WHOLE_PROFILE, OTHER_EVENT };

struct event {
    const struct ppu_json *json;
    enum kind kind;
    uint64_t profile; /* Numbered in the order in which they appear. */
    double micros;
};

struct span {
    double start, end;
};

struct trace {
    struct ppu_reader *reader;
    PPU_ARRAY(struct event) events;
    struct ppu_map profiles;     /* From a hash of process and id to the profile's number. */
    struct ppu_map thread_names; /* From a hash of process and thread to a string of the profile. */
    struct ppu_map best_sources; /* From the same to the best source_rank among its profiles. */
    PPU_KEYED_ARRAY(struct span) latest_spans; /* By the same, for its last profile. */
    PPU_ARRAY(struct ppu_v8_part) parts;
    struct ppu_v8_changes changes;
    size_t repeats;
    double first_micros, last_micros;
};

static void free_trace(struct trace *trace)
{
    free(trace->events.items);
    free(trace->parts.items);
    ppu_map_free(&trace->profiles);
    ppu_map_free(&trace->thread_names);
    ppu_map_free(&trace->best_sources);
    ppu_keyed_free(&trace->latest_spans);
}

static bool is_bare_array(struct ppu_bytes input)
{
    struct ppu_bytes head = ppu_bytes_trim(ppu_bytes_head(input, BYTES_TO_JUDGE));
    return ppu_bytes_starts(head, "[") && ppu_json_starts(ppu_bytes_skip(head, 1)) &&
           ppu_json_has_key(input, "\"ph\"") && ppu_json_has_key(input, "\"pid\"");
}

static bool starts(struct ppu_bytes input)
{
    return ppu_json_starts(input) ? ppu_json_has_key(input, "\"traceEvents\"")
                                  : is_bare_array(input);
}

static const struct ppu_json *data_of(const struct ppu_json *event)
{
    return ppu_json_get(ppu_json_get(event, PPU_V8_ARGS), PPU_V8_DATA);
}

/* Several profilers can sample one thread at once. The lowest rank is the trace's own. */
static uint32_t source_rank(const struct ppu_json *event)
{
    struct ppu_bytes source = ppu_json_text_at(data_of(event), PPU_V8_SOURCE);
    return !source.size || ppu_bytes_is(source, "Internal") ? 0
           : ppu_bytes_is(source, "Inspector")              ? 1
                                                            : 2;
}

static enum kind kind_of(const struct ppu_json *event)
{
    static const char *const names[] = {"thread_name", "Profile", "ProfileChunk", "CpuProfile"};
    struct ppu_bytes name = ppu_json_text_at(event, PPU_V8_NAME);
    enum kind kind = THREAD_NAME;
    while (kind < OTHER_EVENT && !ppu_bytes_is(name, names[kind])) {
        kind++;
    }
    /* A page can give its own marks these names. */
    return kind == THREAD_NAME || data_of(event) ? kind : OTHER_EVENT;
}

/* False when out of memory. */
static bool collect(struct trace *trace, const struct ppu_json *json, enum kind kind)
{
    uint64_t thread = ppu_trace_key(json, PPU_V8_TID);
    if (kind == THREAD_NAME) {
        struct ppu_bytes name = ppu_json_text_at(ppu_json_get(json, PPU_V8_ARGS), PPU_V8_NAME);
        return ppu_map_put(&trace->thread_names, thread,
                           ppu_profile_string(trace->reader->profile, name));
    }
    uint32_t best = UINT32_MAX, profile = (uint32_t)trace->events.count;
    ppu_map_get(&trace->best_sources, thread, &best);
    if (kind == PROFILE_START &&
        !ppu_map_put(&trace->best_sources, thread, PPU_MIN(best, source_rank(json)))) {
        return false;
    }
    /* Chunks come from the sampler's thread, so only the id ties them to their start. */
    uint64_t id = ppu_trace_key(json, PPU_V8_ID);
    if (kind != WHOLE_PROFILE && !ppu_map_get(&trace->profiles, id, &profile) &&
        !ppu_map_put(&trace->profiles, id, profile)) {
        return false;
    }
    return PPU_PUSH(trace->events,
                    (struct event){json, kind, profile, ppu_json_number_at(json, PPU_V8_TS)});
}

static int compare_events(const void *left, const void *right)
{
    const struct event *a = left, *b = right;
    if (a->profile != b->profile) {
        return PPU_COMPARE(a->profile, b->profile);
    }
    if (a->micros != b->micros) {
        return PPU_COMPARE(a->micros, b->micros);
    }
    return a->kind != b->kind ? PPU_COMPARE(a->kind, b->kind) : PPU_COMPARE(a->json, b->json);
}

static ppu_status list_parts(struct trace *trace, const struct event *events, size_t count)
{
    trace->parts.count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct ppu_json *data = data_of(events[i].json);
        const struct ppu_json *profile = ppu_json_get(data, PPU_V8_CPU_PROFILE);
        const struct ppu_json *deltas =
            ppu_json_get(events[i].kind == WHOLE_PROFILE ? profile : data, PPU_V8_TIME_DELTAS);
        if (profile && !PPU_PUSH(trace->parts, (struct ppu_v8_part){profile, deltas})) {
            return ppu_out_of_memory(trace->reader->err);
        }
    }
    return PPU_OK;
}

/* Older V8 does not say which profiler a profile is from, so only the times show a repeat. */
static ppu_status check_for_repeat(struct trace *trace, uint64_t thread, struct span span,
                                   bool *is_repeat)
{
    struct span *before = PPU_FIND(trace->latest_spans, thread);
    double length = span.end - span.start;
    double shared =
        before ? PPU_MIN(span.end, before->end) - PPU_MAX(span.start, before->start) : 0;
    *is_repeat = shared > NEARLY_ALL * length;
    if (*is_repeat) {
        return PPU_OK;
    }
    if (shared > (1 - NEARLY_ALL) * length) {
        ppu_warn_of(trace->reader->notes, PPU_FLAW_COUNTED_TWICE,
                    "two profilers sampled one thread at once for %.1f ms, which count twice; "
                    "record with one profiler at a time",
                    shared / 1e3);
    }
    if (before) {
        *before = span;
    }
    return PPU_FIND_OR_PUSH(trace->latest_spans, thread, span)
               ? PPU_OK
               : ppu_out_of_memory(trace->reader->err);
}

static ppu_status read_profile(struct trace *trace, const struct event *events, size_t count)
{
    struct ppu_reader *reader = trace->reader;
    uint64_t thread = ppu_trace_key(events->json, PPU_V8_TID);
    uint32_t best = ppu_map_value(&trace->best_sources, thread);
    bool is_repeat = events->kind == PROFILE_START && source_rank(events->json) > best;
    if (events->kind == PROFILE_START && !is_repeat) {
        PPU_TRY(check_for_repeat(
            trace, thread, (struct span){events->micros, events[count - 1].micros}, &is_repeat));
    }
    if (is_repeat) {
        trace->repeats++;
        return PPU_OK;
    }
    PPU_TRY(list_parts(trace, events, count));
    if (!trace->parts.count) {
        return PPU_OK;
    }
    uint32_t name = events->kind == PROFILE_CHUNK ? 0 : ppu_map_value(&trace->thread_names, thread);
    PPU_TRY(ppu_reader_spend_frames(reader, reader->profile->strings.items[name].size));
    int64_t nanos = 0;
    double start = -trace->changes.start_up_micros;
    PPU_AUTO(ppu_call_tree_free) struct ppu_call_tree tree = {0};
    PPU_TRY(ppu_v8_read_tree(reader, trace->parts.items, trace->parts.count, &tree, &trace->changes,
                             &nanos));
    uint32_t label_set =
        ppu_reader_thread_label(reader->profile, reader->profile->strings.items[name]);
    PPU_TRY(ppu_call_tree_add_samples(&tree, reader, label_set));
    /* A whole profile's event comes at its end. */
    start = events->kind == WHOLE_PROFILE ? events->micros - (double)nanos / 1e3
                                          : start + events->micros + trace->changes.start_up_micros;
    trace->first_micros = PPU_MIN(trace->first_micros, start);
    trace->last_micros = PPU_MAX(trace->last_micros, start + (double)nanos / 1e3);
    return PPU_OK;
}

static ppu_status read_profiles(struct trace *trace)
{
    struct event *events = trace->events.items;
    PPU_SORT(trace->events, compare_events);
    for (size_t first = 0, end = 0; first < trace->events.count; first = end) {
        /* A process that took over the number of another starts its ids anew. */
        end = first + 1;
        while (end < trace->events.count && events[end].profile == events[first].profile &&
               events[end].kind == PROFILE_CHUNK) {
            end++;
        }
        PPU_TRY_AT(read_profile(trace, events + first, end - first), trace->reader->err,
                   "the profile of process %.0f",
                   ppu_json_number_at(events[first].json, PPU_V8_PID));
    }
    return PPU_OK;
}

static ppu_status read_trace(struct ppu_reader *reader)
{
    struct ppu_json_schema schema = {.keys = ppu_v8_keys,
                                     .key_count = PPU_V8_KEY_COUNT,
                                     .table_key = ppu_v8_keys[PPU_V8_STACK_FRAMES],
                                     .may_lack_last_bracket = !ppu_json_starts(reader->rest)};
    PPU_AUTO_BUFFER storage = {0};
    const struct ppu_json *root = NULL;
    PPU_TRY(ppu_json_read(reader, &schema, &storage, &root));
    PPU_AUTO(free_trace)
    struct trace trace = {.reader = reader, .first_micros = HUGE_VAL, .last_micros = -HUGE_VAL};
    const struct ppu_json *listed = ppu_json_get(root, PPU_V8_TRACE_EVENTS);
    PPU_JSON_EACH (event, listed ? listed : root) {
        enum kind kind = kind_of(event);
        if (kind != OTHER_EVENT && !collect(&trace, event, kind)) {
            return ppu_out_of_memory(reader->err);
        }
    }
    PPU_TRY(read_profiles(&trace));
    if (trace.first_micros > trace.last_micros && ppu_json_get(root, PPU_V8_STACK_FRAMES)) {
        PPU_TRY(ppu_hermes_read(reader, root, &trace.thread_names, &trace.changes,
                                &trace.first_micros, &trace.last_micros));
    }
    struct ppu_profile *profile = reader->profile;
    if (trace.first_micros > trace.last_micros ||
        (!profile->samples.count && !trace.changes.idle_samples)) {
        reader->is_unread_kind = true;
        return ppu_fail(reader->err, PPU_NOT_PROFILE,
                        "record with JavaScript samples enabled, or with the category "
                        "disabled-by-default-v8.cpu_profiler; for node, use --cpu-prof",
                        "is a Chrome trace that holds no JavaScript samples");
    }
    profile->duration_nanos =
        ppu_reader_sum(reader, profile->duration_nanos,
                       ppu_reader_round(reader, (trace.last_micros - trace.first_micros) * 1e3));
    ppu_namesakes_separate(profile);
    ppu_v8_note_changes(reader->notes, &trace.changes);
    if (trace.repeats) {
        ppu_note(reader->notes, "left out %zu profile(s) of threads that were sampled twice",
                 trace.repeats);
    }
    return PPU_OK;
}

const struct ppu_input_format ppu_chrome_format = {"Chrome trace", starts, read_trace};

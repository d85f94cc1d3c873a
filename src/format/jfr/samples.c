/* Turns a chunk's tallies into samples. Keys mean nothing outside their chunk. */
#include "base/clock.h"
#include "format/jfr/recording.h"

enum { RECENT_FRAMES = 4096 };

/* Spares most frames the look-ups of their function and location. */
struct recent_frame {
    const struct ppu_profile *profile;
    uint64_t method;
    int32_t line;
    uint32_t location;
};

/* What the chunk's keys stand for in one family's profile. */
struct ids {
    struct ppu_map functions;
    struct ppu_map label_sets;
};

struct namer {
    struct ppu_jfr_recording *recording;
    struct ppu_jfr_chunk *chunk;
    const struct ppu_jfr_type *stack_type, *thread_type, *state_type, *sleep_type;
    struct ids ids_by_family[PPU_JFR_FAMILY_COUNT];
    struct ids *ids;             /* Of the family at hand, */
    struct ppu_profile *profile; /* and its profile. */
    struct ppu_buffer name;
    struct recent_frame *recent; /* By hash. */
};

static void free_namer(struct namer *namer)
{
    for (size_t i = 0; i < PPU_JFR_FAMILY_COUNT; i++) {
        ppu_map_free(&namer->ids_by_family[i].functions);
        ppu_map_free(&namer->ids_by_family[i].label_sets);
    }
    ppu_buffer_free(&namer->name);
    free(namer->recent);
}

static uint32_t add_function(struct namer *namer, struct ppu_bytes name, struct ppu_bytes file)
{
    uint32_t id = ppu_profile_string(namer->profile, name.size ? name : PPU_LITERAL("[unknown]"));
    return ppu_profile_function(
        namer->profile, (struct ppu_function){id, id, ppu_profile_string(namer->profile, file), 0});
}

static uint32_t name_method(struct namer *namer, const struct ppu_jfr_record *method)
{
    struct ppu_buffer *text = &namer->recording->text;
    text->size = 0;
    ppu_jfr_add_text(namer->chunk, method, PPU_JFR_CLASS, text);
    size_t class_end = text->size;
    ppu_jfr_add_text(namer->chunk, method, PPU_JFR_NAME, text);
    size_t name_end = text->size;
    ppu_jfr_add_text(namer->chunk, method, PPU_JFR_DESCRIPTOR, text);
    struct ppu_bytes all = ppu_buffer_bytes(text);
    struct ppu_bytes class_name = ppu_bytes_head(all, class_end),
                     name = ppu_bytes_skip(ppu_bytes_head(all, name_end), class_end),
                     descriptor = ppu_bytes_skip(all, name_end);
    /* async-profiler gives native code a return type without a name, and its library as class. */
    if (!class_name.size || ppu_bytes_ends(descriptor, ")L;")) {
        return add_function(namer, name, class_name);
    }
    namer->name.size = 0;
    ppu_java_add_method_name(&namer->name, class_name, name, descriptor);
    return add_function(namer, ppu_buffer_bytes(&namer->name), PPU_LITERAL(""));
}

static uint32_t add_location(struct namer *namer, uint32_t function, int32_t line_number)
{
    struct ppu_line line = {.function = function, .line = PPU_MAX(line_number, 0)};
    return ppu_profile_location(namer->profile, (struct ppu_location){.line_count = 1}, &line);
}

static ppu_status push_frame(struct namer *namer, const struct ppu_jfr_type *method_type,
                             uint64_t key, int32_t line)
{
    struct recent_frame *recent =
        &namer->recent[ppu_hash_pair(key, (uint32_t)line) % RECENT_FRAMES];
    if (recent->profile != namer->profile || recent->method != key || recent->line != line) {
        uint32_t function;
        if (!ppu_map_get(&namer->ids->functions, key, &function)) {
            struct ppu_jfr_record method = ppu_jfr_look_up(namer->chunk, method_type, key);
            function = ppu_remember_id(namer->profile, &namer->ids->functions, key,
                                       name_method(namer, &method));
            PPU_TRY(ppu_jfr_charge_look_ups(namer->recording));
        }
        *recent =
            (struct recent_frame){namer->profile, key, line, add_location(namer, function, line)};
    }
    ppu_reader_push(namer->recording->reader, recent->location);
    return PPU_OK;
}

/* The field that leads from a frame to its method; NULL if the stack has no such frames. */
static const struct ppu_jfr_field *method_field(const struct ppu_jfr_field *frames)
{
    return frames && frames->is_array ? ppu_jfr_field_of(frames->type, PPU_JFR_METHOD) : NULL;
}

static ppu_status push_frames(struct namer *namer, const struct ppu_jfr_record *stack)
{
    const struct ppu_jfr_field *frames = ppu_jfr_field_of(stack->type, PPU_JFR_FRAMES);
    const struct ppu_jfr_field *method = method_field(frames);
    if (!method) {
        return PPU_OK;
    }
    struct ppu_jfr_cursor cursor =
        ppu_jfr_cursor_at(namer->chunk->bytes, stack->values[PPU_JFR_FRAMES]);
    size_t count = ppu_jfr_count(&cursor);
    PPU_TRY(ppu_reader_spend_frames(namer->recording->reader, count));
    for (struct ppu_jfr_record frame = {.type = frames->type}; count; count--) {
        if (frames->is_pooled) {
            frame = ppu_jfr_look_up(namer->chunk, frames->type, ppu_jfr_varint(&cursor));
            PPU_TRY(ppu_jfr_charge_look_ups(namer->recording));
        } else {
            ppu_jfr_record_read(namer->chunk, &cursor, &frame);
        }
        PPU_TRY(push_frame(namer, method->type, frame.values[PPU_JFR_METHOD],
                           (int32_t)frame.values[PPU_JFR_LINE]));
    }
    return PPU_OK;
}

static uint32_t thread_label(struct namer *namer, uint64_t key)
{
    uint32_t label_set = 0;
    if (ppu_map_get(&namer->ids->label_sets, key, &label_set)) {
        return label_set;
    }
    struct ppu_jfr_record thread = ppu_jfr_look_up(namer->chunk, namer->thread_type, key);
    namer->name.size = 0;
    ppu_jfr_add_text(namer->chunk, &thread, PPU_JFR_JAVA_NAME, &namer->name);
    if (!namer->name.size) {
        ppu_jfr_add_text(namer->chunk, &thread, PPU_JFR_OS_NAME, &namer->name);
    }
    label_set = ppu_reader_thread_label(namer->profile, ppu_buffer_bytes(&namer->name));
    return ppu_remember_id(namer->profile, &namer->ids->label_sets, key, label_set);
}

static struct ppu_bytes state_of(struct namer *namer, const struct ppu_jfr_tally *tally)
{
    struct ppu_jfr_record state =
        ppu_jfr_look_up(namer->chunk, namer->state_type, tally->site.state);
    namer->name.size = 0;
    ppu_jfr_add_text(namer->chunk, &state, PPU_JFR_NAME, &namer->name);
    return ppu_buffer_bytes(&namer->name);
}

/* Fills in the count and the amount. */
static void weigh(struct ppu_jfr_recording *recording, enum ppu_jfr_family family,
                  const struct ppu_jfr_tally *tally, int64_t *values)
{
    struct ppu_reader *reader = recording->reader;
    struct ppu_jfr_result *result = &recording->results[family];
    enum ppu_type type = result->profile->declared_type;
    int64_t period = ppu_jfr_period(recording, family);
    values[0] = ppu_reader_round(reader, tally->count);
    values[1] = tally->amount;
    if (family == PPU_JFR_CPU_TIME || family == PPU_JFR_LOCKS) {
        double nanos_per_tick = PPU_SECOND / (double)recording->chunk->header.ticks_per_second;
        values[1] = ppu_reader_round(reader, (double)tally->amount * nanos_per_tick);
    } else if (type == PPU_TYPE_CPU || type == PPU_TYPE_WALL) {
        if (!period && reader->options->hz > 0) {
            period = ppu_reader_round(reader, PPU_SECOND / reader->options->hz);
        }
        values[1] = ppu_reader_multiply(reader, values[0], period);
        result->untimed += period ? 0 : tally->events;
    }
    /* A sample that comes late stands for several periods. */
    if (family == PPU_JFR_CPU_TIME) {
        period = values[1] / tally->events;
        result->period = result->period && result->period < period ? result->period : period;
    } else {
        result->period = PPU_MAX(result->period, period);
    }
}

/* Copies the stack that was built to the end of `frames`, for a sample that is added later. */
static struct ppu_sample keep_stack(struct ppu_reader *reader, struct ppu_jfr_frames *frames,
                                    uint32_t label_set)
{
    struct ppu_sample kept = {frames->count, (uint32_t)reader->stack.count, label_set};
    for (size_t i = 0; i < kept.depth; i++) {
        if (!PPU_PUSH(*frames, reader->stack.items[i])) {
            ppu_profile_fail(reader->profile, PPU_PROFILE_NO_MEMORY);
        }
    }
    return kept;
}

static ppu_status add_to_timeline(struct namer *namer, const struct ppu_jfr_tally *tally)
{
    struct ppu_jfr_timeline *timeline = namer->recording->timeline;
    struct ppu_reader *reader = namer->recording->reader;
    struct ppu_jfr_record thread =
        ppu_jfr_look_up(namer->chunk, namer->thread_type, tally->site.thread);
    struct ppu_jfr_stack stack = {
        keep_stack(reader, &timeline->frames, thread_label(namer, tally->site.thread)),
        thread.values[PPU_JFR_IS_VIRTUAL] ? 0 : (int64_t)thread.values[PPU_JFR_OS_THREAD]};
    if (!PPU_PUSH(timeline->stacks, stack)) {
        return ppu_out_of_memory(reader->err);
    }
    PPU_TRY(ppu_profile_check(reader->profile, reader->err));
    return ppu_profile_check(namer->profile, reader->err);
}

static ppu_status add_tally(struct namer *namer, enum ppu_jfr_family family,
                            const struct ppu_jfr_tally *tally)
{
    struct ppu_reader *reader = namer->recording->reader;
    struct ppu_jfr_result *result = &namer->recording->results[family];
    result->profile = result->profile ? result->profile : ppu_jfr_profile_new(family);
    if (!result->profile) {
        return ppu_out_of_memory(reader->err);
    }
    namer->profile = result->profile;
    namer->ids = &namer->ids_by_family[family];
    struct ppu_jfr_record stack =
        ppu_jfr_look_up(namer->chunk, namer->stack_type, tally->site.stack);
    reader->stack.count = 0;
    PPU_TRY(push_frames(namer, &stack));
    if (family == PPU_JFR_TIMELINE) {
        return add_to_timeline(namer, tally);
    }
    if (!reader->stack.count) {
        uint32_t unknown = add_function(namer, PPU_LITERAL(""), PPU_LITERAL(""));
        ppu_reader_push(reader, add_location(namer, unknown, 0));
    }
    uint32_t label_set = thread_label(namer, tally->site.thread);
    result->events += tally->events;
    result->truncated += stack.values[PPU_JFR_TRUNCATED] ? tally->events : 0;
    int64_t values[2];
    weigh(namer->recording, family, tally, values);
    /* Blocks of malloc get their samples at the end, when it is known which of them were freed. */
    struct ppu_jfr_native_heap *heap = &namer->recording->native_heap;
    if (family != PPU_JFR_UNFREED) {
        ppu_profile_add_sample(namer->profile, reader->stack.items, reader->stack.count, label_set,
                               values);
    } else if (!PPU_PUSH(heap->stacks, keep_stack(reader, &heap->frames, label_set))) {
        return ppu_out_of_memory(reader->err);
    }
    PPU_TRY(ppu_profile_check(reader->profile, reader->err));
    PPU_TRY(ppu_jfr_charge_look_ups(namer->recording));
    return ppu_profile_check(namer->profile, reader->err);
}

/* Gives a record without a type if the stack is empty. */
static struct ppu_jfr_record innermost_method(struct namer *namer, uint64_t stack_key)
{
    struct ppu_jfr_record stack = ppu_jfr_look_up(namer->chunk, namer->stack_type, stack_key);
    const struct ppu_jfr_field *frames = ppu_jfr_field_of(stack.type, PPU_JFR_FRAMES);
    const struct ppu_jfr_field *method = method_field(frames);
    struct ppu_jfr_cursor cursor =
        ppu_jfr_cursor_at(namer->chunk->bytes, stack.values[PPU_JFR_FRAMES]);
    if (!method || !ppu_jfr_count(&cursor)) {
        return (struct ppu_jfr_record){0};
    }
    struct ppu_jfr_record frame = {.type = frames->type};
    if (frames->is_pooled) {
        frame = ppu_jfr_look_up(namer->chunk, frames->type, ppu_jfr_varint(&cursor));
    } else {
        ppu_jfr_record_read(namer->chunk, &cursor, &frame);
    }
    return ppu_jfr_look_up(namer->chunk, method->type, frame.values[PPU_JFR_METHOD]);
}

/* GraalVM's native images sample every thread by the wall clock. Early releases tell the thread's
 * state. Later ones call every thread runnable, so only the call that it is in shows a wait. */
static bool is_waiting(struct namer *namer, const struct ppu_jfr_tally *tally)
{
    static const struct {
        const char *class_start, *methods;
    } waits[] = {
        {"com/oracle/svm/",
         "pthread_cond_wait pthread_cond_timedwait sem_wait nanosleep park park0 "
         "condWait condTimedWait"},
        {"sun/nio/ch/EPoll", "wait"},
        {"sun/nio/ch/KQueue", "poll"},
        {"sun/nio/ch/Net", "accept poll"},
    };
    struct ppu_bytes state = state_of(namer, tally);
    if (state.size && !ppu_is_one_of(state, "STATE_RUNNABLE STATE_DEFAULT")) {
        return true;
    }
    struct ppu_jfr_record method = innermost_method(namer, tally->site.stack);
    struct ppu_buffer *text = &namer->name;
    text->size = 0;
    ppu_jfr_add_text(namer->chunk, &method, PPU_JFR_CLASS, text);
    size_t class_size = text->size;
    for (size_t i = 0; i < class_size; i++) {
        if (text->data[i] == '.') {
            text->data[i] = '/';
        }
    }
    ppu_jfr_add_text(namer->chunk, &method, PPU_JFR_NAME, text);
    struct ppu_bytes both = ppu_buffer_bytes(text);
    for (size_t i = 0; i < PPU_COUNT(waits); i++) {
        if (ppu_bytes_starts(both, waits[i].class_start) &&
            ppu_is_one_of(ppu_bytes_skip(both, class_size), waits[i].methods)) {
            return true;
        }
    }
    return false;
}

/* async-profiler may write wall-clock samples as execution samples. Beside CPU samples, they are
 * those that tell the thread's state. Where waiting threads have an event of their own, they are
 * the samples of running threads, as the JDK's are, and count for both types. */
static ppu_status add_execution_tally(struct namer *namer, const struct ppu_jfr_tally *tally)
{
    const struct ppu_jfr_settings *settings = &namer->recording->settings;
    if (!settings->is_async_profiler && !settings->has_wall_sampler && is_waiting(namer, tally)) {
        namer->recording->waiting_samples += tally->events;
        return ppu_jfr_charge_look_ups(namer->recording);
    }
    if (!ppu_jfr_samples_wall_only(settings)) {
        struct ppu_bytes state =
            settings->has_wall_sampler ? state_of(namer, tally) : PPU_LITERAL("");
        bool is_wall = state.size && !ppu_bytes_is(state, "STATE_DEFAULT");
        return add_tally(namer, is_wall ? PPU_JFR_WALL : PPU_JFR_EXECUTION, tally);
    }
    if (namer->sleep_type && ppu_bytes_is(state_of(namer, tally), "STATE_RUNNABLE")) {
        namer->recording->has_cpu_by_wall_clock = true;
        PPU_TRY(add_tally(namer, PPU_JFR_EXECUTION, tally));
    }
    return add_tally(namer, PPU_JFR_WALL, tally);
}

/* Each chunk lists the live objects anew, so the last list is the one that holds. */
static void forget_older_snapshot(struct ppu_jfr_recording *recording, enum ppu_jfr_family family)
{
    if (recording->tallies[family].list.count) {
        ppu_profile_free(recording->results[family].profile);
        recording->results[family] = (struct ppu_jfr_result){0};
    }
}

ppu_status ppu_jfr_samples_add(struct ppu_jfr_recording *recording)
{
    const struct ppu_jfr_metadata *metadata = &recording->chunk->metadata;
    struct ppu_error *err = recording->reader->err;
    PPU_AUTO(free_namer)
    struct namer namer = {.recording = recording,
                          .chunk = recording->chunk,
                          .stack_type = ppu_jfr_type_by_name(metadata, "jdk.types.StackTrace"),
                          .thread_type = ppu_jfr_type_by_name(metadata, "java.lang.Thread"),
                          .state_type = ppu_jfr_type_by_name(metadata, "jdk.types.ThreadState"),
                          .sleep_type = ppu_jfr_type_by_name(metadata, PPU_JFR_SLEEP_EVENT)};
    namer.recent = ppu_calloc(RECENT_FRAMES, sizeof *namer.recent);
    if (!namer.recent) {
        return ppu_out_of_memory(err);
    }
    forget_older_snapshot(recording, PPU_JFR_LIVE);
    forget_older_snapshot(recording, PPU_JFR_DATADOG_LIVE);
    for (enum ppu_jfr_family family = 0; family < PPU_JFR_FAMILY_COUNT; family++) {
        const struct ppu_jfr_tallies *tallies = &recording->tallies[family];
        for (size_t i = 0; i < tallies->list.count; i++) {
            const struct ppu_jfr_tally *tally = &tallies->list.items[i];
            PPU_TRY(family == PPU_JFR_EXECUTION ? add_execution_tally(&namer, tally)
                                                : add_tally(&namer, family, tally));
        }
    }
    ppu_jfr_native_heap_settle(&recording->native_heap);
    PPU_TRY(ppu_buffer_check(&recording->text, err));
    return ppu_buffer_check(&namer.name, err);
}

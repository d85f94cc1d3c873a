/* Adds up a chunk's events by stack and thread. */
#include "base/clock.h"
#include "format/jfr/recording.h"
#include "format/jfr/repeats.h"

enum { CHECKPOINT_ID = 1 }; /* 0 is the metadata, which is read already. */

struct event {
    struct ppu_jfr_recording *recording;
    enum ppu_jfr_family family;
    struct ppu_jfr_record record;
    const uint8_t *start; /* Its fields start here. */
    struct ppu_jfr_repeats *repeats;
};

struct ppu_jfr_event_kind {
    const char *name;
    enum ppu_jfr_family family;
    /* One is set. `weigh` is for events that only add to their tally, whatever their time. */
    struct ppu_jfr_weight (*weigh)(const struct event *event);
    ppu_status (*read)(const struct event *event);
    enum ppu_jfr_sampler sampler; /* Only the kinds of the timeline have one. */
};

/* A negative size or duration is a fault of the JVM's counters or clock. */
static int64_t number(const struct event *event, enum ppu_jfr_role role)
{
    return PPU_MAX((int64_t)event->record.values[role], 0);
}

static inline struct ppu_jfr_tally *tally_of(const struct event *event, enum ppu_jfr_family family)
{
    const uint64_t *values = event->record.values;
    struct ppu_jfr_site site = {values[PPU_JFR_STACK], values[PPU_JFR_THREAD],
                                values[PPU_JFR_STATE]};
    struct ppu_jfr_tallies *tallies = &event->recording->tallies[family];
    if (!ppu_index_reserve(&tallies->index, 1) || !PPU_RESERVE(tallies->list, 1)) {
        return NULL;
    }
    uint64_t hash = ppu_hash_pair(site.stack, site.thread);
    struct ppu_probe probe =
        ppu_index_probe(&tallies->index, site.state ? ppu_hash_pair(hash, site.state) : hash);
    for (uint32_t id; ppu_index_next(&tallies->index, &probe, &id);) {
        const struct ppu_jfr_site *known = &tallies->list.items[id].site;
        if (known->stack == site.stack && known->thread == site.thread &&
            known->state == site.state) {
            return &tallies->list.items[id];
        }
    }
    ppu_index_insert(&tallies->index, &probe, (uint32_t)tallies->list.count);
    tallies->list.items[tallies->list.count] = (struct ppu_jfr_tally){.site = site};
    return &tallies->list.items[tallies->list.count++];
}

static inline void add_to(struct ppu_reader *reader, struct ppu_jfr_tally *tally,
                          struct ppu_jfr_weight weight)
{
    tally->events++;
    tally->count += weight.count;
    tally->amount = ppu_reader_sum(reader, tally->amount, weight.amount);
}

static ppu_status add(const struct event *event, struct ppu_jfr_weight weight)
{
    struct ppu_reader *reader = event->recording->reader;
    struct ppu_jfr_tally *tally = tally_of(event, event->family);
    if (!tally) {
        return ppu_out_of_memory(reader->err);
    }
    add_to(reader, tally, weight);
    return PPU_OK;
}

static ppu_status count_up(const struct event *event, int64_t *counter, int64_t more)
{
    *counter = ppu_reader_sum(event->recording->reader, *counter, more);
    return PPU_OK;
}

/* An idle thread's samples may come as one event with their number. */
static struct ppu_jfr_weight weigh_sample(const struct event *event)
{
    return (struct ppu_jfr_weight){(double)PPU_MAX(number(event, PPU_JFR_WEIGHT), 1), 0};
}

static struct ppu_jfr_weight weigh_cpu_time(const struct event *event)
{
    return (struct ppu_jfr_weight){1, number(event, PPU_JFR_SAMPLING_PERIOD)};
}

static ppu_status read_sampled_allocation(const struct event *event)
{
    struct ppu_jfr_recording *recording = event->recording;
    struct ppu_jfr_allocator *thread =
        ppu_jfr_allocator(&recording->first_samples, event->record.values[PPU_JFR_THREAD]);
    struct ppu_jfr_tally *tally = tally_of(event, event->family);
    if (!thread || !tally) {
        return ppu_out_of_memory(recording->reader->err);
    }
    int64_t ticks = number(event, PPU_JFR_START_TIME), bytes = number(event, PPU_JFR_WEIGHT);
    if (!thread->has_sample || ticks < thread->ticks) {
        thread->has_sample = true;
        thread->ticks = ticks;
        thread->bytes = bytes;
        thread->tally = (size_t)(tally - recording->tallies[event->family].list.items);
    }
    recording->has_sampled_allocations = true;
    add_to(recording->reader, tally, (struct ppu_jfr_weight){0, bytes});
    return PPU_OK;
}

/* A JVM that records from its start tells of its main thread's start too. */
static ppu_status read_thread_start(const struct event *event)
{
    struct ppu_jfr_allocator *thread = ppu_jfr_allocator(
        &event->recording->first_samples, event->record.values[PPU_JFR_STARTED_THREAD]);
    if (!thread) {
        return ppu_out_of_memory(event->recording->reader->err);
    }
    thread->is_settled = true;
    return PPU_OK;
}

/* The recording's start is in milliseconds, and may be a little before that of its first chunk. */
static ppu_status read_active_recording(const struct event *event)
{
    int64_t chunk_start = event->recording->chunk->header.start_nanos - PPU_SECOND;
    event->recording->first_samples.has_its_start |=
        number(event, PPU_JFR_RECORDING_START) >= chunk_start / PPU_MILLISECOND;
    return PPU_OK;
}

/* The object that needed a new buffer stands for all that will fill it. */
static struct ppu_jfr_weight weigh_new_buffer(const struct event *event)
{
    int64_t buffer = number(event, PPU_JFR_TLAB_SIZE), object = number(event, PPU_JFR_SIZE);
    return (struct ppu_jfr_weight){object && buffer > object ? (double)buffer / (double)object : 1,
                                   buffer ? buffer : object};
}

static struct ppu_jfr_weight weigh_object(const struct event *event)
{
    return (struct ppu_jfr_weight){1, number(event, PPU_JFR_SIZE)};
}

static struct ppu_jfr_weight weigh_weighted_object(const struct event *event)
{
    double weight = ppu_jfr_real(&event->record, PPU_JFR_WEIGHT);
    weight = weight > 0 ? weight : 1;
    return (struct ppu_jfr_weight){
        weight,
        ppu_reader_round(event->recording->reader, weight * (double)number(event, PPU_JFR_SIZE))};
}

/* Following each block takes memory, so it is done only on request. */
static ppu_status follow_block(const struct event *event, int64_t size)
{
    struct ppu_jfr_recording *recording = event->recording;
    struct ppu_jfr_native_heap *heap = &recording->native_heap;
    if (recording->reader->options->type != PPU_TYPE_HEAP) {
        return PPU_OK;
    }
    struct ppu_jfr_heap_call call = {number(event, PPU_JFR_START_TIME),
                                     event->record.values[PPU_JFR_ADDRESS], size, 0};
    if (size) {
        struct ppu_jfr_tally *tally = tally_of(event, PPU_JFR_UNFREED);
        if (!tally) {
            return ppu_out_of_memory(recording->reader->err);
        }
        tally->events++;
        call.stack = (uint32_t)heap->stacks.count +
                     (uint32_t)(tally - recording->tallies[PPU_JFR_UNFREED].list.items);
    }
    return PPU_PUSH(heap->calls, call) ? PPU_OK : ppu_out_of_memory(recording->reader->err);
}

static ppu_status read_malloc(const struct event *event)
{
    PPU_TRY(follow_block(event, number(event, PPU_JFR_SIZE)));
    return add(event, weigh_object(event));
}

static ppu_status read_free(const struct event *event)
{
    event->recording->native_heap.has_frees = true;
    return follow_block(event, 0);
}

static ppu_status read_wait(const struct event *event)
{
    return add(event, (struct ppu_jfr_weight){1, number(event, PPU_JFR_DURATION)});
}

static ppu_status read_park(const struct event *event)
{
    return event->recording->reader->options->counts_parks
               ? read_wait(event)
               : count_up(event, &event->recording->parks_left_out, 1);
}

static ppu_status read_native_sample(const struct event *event)
{
    return count_up(event, &event->recording->native_samples, 1);
}

static ppu_status read_lost_samples(const struct event *event)
{
    return count_up(event, &event->recording->lost_samples, number(event, PPU_JFR_WEIGHT));
}

static ppu_status read_data_loss(const struct event *event)
{
    return count_up(event, &event->recording->lost_bytes, number(event, PPU_JFR_SIZE));
}

static ppu_status read_load(const struct event *event)
{
    double share = ppu_jfr_real(&event->record, PPU_JFR_USER_LOAD) +
                   ppu_jfr_real(&event->record, PPU_JFR_SYSTEM_LOAD);
    if (share >= 0) {
        event->recording->load.shares += PPU_MIN(share, 1);
        event->recording->load.readings++;
    }
    return PPU_OK;
}

static ppu_status read_processors(const struct event *event)
{
    event->recording->load.processors = number(event, PPU_JFR_PROCESSORS);
    return PPU_OK;
}

/* A setting is read after all other events, since its text may lie in a pool that comes later. */
static ppu_status put_setting_off(const struct event *event)
{
    struct ppu_jfr_recording *recording = event->recording;
    uint32_t offset = (uint32_t)((const char *)event->start - recording->chunk->bytes.data);
    return PPU_PUSH(recording->setting_offsets, offset) ? PPU_OK
                                                        : ppu_out_of_memory(recording->reader->err);
}

static ppu_status read_datadog_settings(const struct event *event)
{
    struct ppu_reader *reader = event->recording->reader;
    int64_t *periods = event->recording->datadog_periods;
    periods[PPU_JFR_DATADOG_CPU] =
        ppu_reader_multiply(reader, number(event, PPU_JFR_CPU_INTERVAL), PPU_MILLISECOND);
    periods[PPU_JFR_DATADOG_WALL] =
        ppu_reader_multiply(reader, number(event, PPU_JFR_WALL_INTERVAL), PPU_MILLISECOND);
    periods[PPU_JFR_DATADOG_ALLOC] = number(event, PPU_JFR_ALLOC_INTERVAL);
    return PPU_OK;
}

static const struct ppu_jfr_event_kind kinds[] = {
    {"jdk.CPUTimeSample", PPU_JFR_CPU_TIME, .weigh = weigh_cpu_time},
    {"jdk.ExecutionSample", PPU_JFR_EXECUTION, .weigh = weigh_sample},
    {"jdk.ObjectAllocationSample", PPU_JFR_SAMPLED_ALLOC, .read = read_sampled_allocation},
    {"jdk.ObjectAllocationInNewTLAB", PPU_JFR_TLAB_ALLOC, .weigh = weigh_new_buffer},
    {"jdk.ObjectAllocationOutsideTLAB", PPU_JFR_TLAB_ALLOC, .weigh = weigh_object},
    {"jdk.JavaMonitorEnter", PPU_JFR_LOCKS, .read = read_wait},
    {"jdk.ThreadPark", PPU_JFR_LOCKS, .read = read_park},
    {"profiler.WallClockSample", PPU_JFR_WALL, .weigh = weigh_sample},
    {PPU_JFR_SLEEP_EVENT, PPU_JFR_WALL, .weigh = weigh_sample},
    {"profiler.LiveObject", PPU_JFR_LIVE, .weigh = weigh_object},
    {"profiler.Malloc", PPU_JFR_MALLOC, .read = read_malloc},
    {"profiler.Free", PPU_JFR_UNFREED, .read = read_free},
    {"datadog.ExecutionSample", PPU_JFR_DATADOG_CPU, .weigh = weigh_sample},
    {"datadog.MethodSample", PPU_JFR_DATADOG_WALL, .weigh = weigh_sample},
    {"datadog.ObjectSample", PPU_JFR_DATADOG_ALLOC, .weigh = weigh_weighted_object},
    {"datadog.HeapLiveObject", PPU_JFR_DATADOG_LIVE, .weigh = weigh_weighted_object},
    {.name = "datadog.DatadogProfilerConfig", .read = read_datadog_settings},
    {.name = "jdk.ActiveSetting", .read = put_setting_off},
    {.name = "jdk.ActiveRecording", .read = read_active_recording},
    {.name = "jdk.ThreadStart", .read = read_thread_start},
    {.name = "jdk.NativeMethodSample", .read = read_native_sample},
    {.name = "jdk.CPUTimeSamplesLost", .read = read_lost_samples},
    {.name = "jdk.CPULoad", .read = read_load},
    {.name = "jdk.CPUInformation", .read = read_processors},
    {.name = "jdk.DataLoss", .read = read_data_loss},
};

static ppu_status read_moment(const struct event *event)
{
    struct ppu_jfr_recording *recording = event->recording;
    struct ppu_reader *reader = recording->reader;
    struct ppu_jfr_tally *tally = tally_of(event, PPU_JFR_TIMELINE);
    if (!tally) {
        return ppu_out_of_memory(reader->err);
    }
    const struct ppu_jfr_header *header = &recording->chunk->header;
    double tick = PPU_SECOND / (double)header->ticks_per_second;
    double ticks = (double)number(event, PPU_JFR_START_TIME) - (double)header->start_ticks;
    /* Each of the chunk's tallies will become one stack, in their order. */
    size_t stack = recording->timeline->stacks.count +
                   (size_t)(tally - recording->tallies[PPU_JFR_TIMELINE].list.items);
    struct ppu_jfr_moment moment = {
        ppu_reader_sum(reader, header->start_nanos, ppu_reader_round(reader, ticks * tick)),
        ppu_reader_round(reader, (double)number(event, PPU_JFR_SAMPLING_PERIOD) * tick),
        (uint32_t)stack, event->record.type->reader->sampler};
    return PPU_PUSH(recording->timeline->moments, moment) ? PPU_OK : ppu_out_of_memory(reader->err);
}

static const struct ppu_jfr_event_kind timeline_kinds[] = {
    {.name = "jdk.ExecutionSample", .read = read_moment, .sampler = PPU_JFR_IN_JAVA},
    {.name = "jdk.NativeMethodSample", .read = read_moment, .sampler = PPU_JFR_IN_NATIVE},
    {.name = "jdk.CPUTimeSample", .read = read_moment, .sampler = PPU_JFR_ON_CPU},
};

/* `repeat` is where to remember what the event adds, or NULL. */
static ppu_status decode_event(struct event *event, const struct ppu_jfr_type *type,
                               struct ppu_jfr_cursor *cursor, struct ppu_jfr_repeat *repeat)
{
    struct ppu_jfr_recording *recording = event->recording;
    if (type != event->record.type) {
        event->record = (struct ppu_jfr_record){.type = type};
    }
    event->family = type->reader->family;
    event->start = cursor->at;
    ppu_jfr_record_read(recording->chunk, cursor, &event->record);
    if (cursor->failed) {
        return PPU_OK;
    }
    if (type->reader->read) {
        return type->reader->read(event);
    }
    struct ppu_jfr_tally *tally = tally_of(event, event->family);
    if (!tally) {
        return ppu_out_of_memory(recording->reader->err);
    }
    struct ppu_jfr_weight weight = type->reader->weigh(event);
    add_to(recording->reader, tally, weight);
    if (repeat) {
        repeat->tally = (size_t)(tally - recording->tallies[event->family].list.items);
        repeat->weight = weight;
    }
    return PPU_OK;
}

/* Deals with the events that need no decoding, which are nearly all of a large recording. Else
 * gives false, and perhaps a place for decode_event to fill. */
static inline bool read_undecoded(const struct event *event, const struct ppu_jfr_type *type,
                                  struct ppu_jfr_cursor fields, struct ppu_jfr_repeat **repeat)
{
    struct ppu_jfr_recording *recording = event->recording;
    if (!type || !type->reader) {
        return true;
    }
    enum ppu_jfr_family family = type->reader->family;
    /* These are not used beside the sampled ones. */
    if (family == PPU_JFR_TLAB_ALLOC && recording->has_sampled_allocations) {
        recording->results[family].events++;
        return true;
    }
    if (!type->reader->weigh || !ppu_jfr_repeats_find(event->repeats, type, fields, repeat)) {
        return false;
    }
    add_to(recording->reader, &recording->tallies[family].list.items[(*repeat)->tally],
           (*repeat)->weight);
    return true;
}

static ppu_status refuse_event(const struct ppu_jfr_recording *recording, uint64_t offset)
{
    return ppu_fail(recording->reader->err, PPU_BAD_PROFILE, PPU_JFR_DAMAGE_HINT,
                    "the event at byte %zu is damaged", (size_t)offset);
}

static ppu_status read_all(struct ppu_jfr_recording *recording, struct ppu_jfr_repeats *repeats)
{
    struct ppu_jfr_chunk *chunk = recording->chunk;
    struct ppu_bytes bytes = chunk->bytes;
    struct event event = {.recording = recording, .repeats = repeats};
    for (uint64_t offset = PPU_JFR_HEADER_SIZE, size; offset < bytes.size; offset += size) {
        struct ppu_jfr_cursor head = ppu_jfr_cursor_at(bytes, offset);
        const uint8_t *start = head.at;
        size = ppu_jfr_varint(&head);
        if (size <= (size_t)(head.at - start) || size > bytes.size - offset) {
            return refuse_event(recording, offset);
        }
        head.end = start + size;
        uint64_t id = ppu_jfr_varint(&head);
        const struct ppu_jfr_type *type =
            id > CHECKPOINT_ID ? ppu_jfr_type_by_id(&chunk->metadata, id) : NULL;
        struct ppu_jfr_repeat *repeat = NULL;
        if (head.failed) {
            return refuse_event(recording, offset);
        }
        if (id != CHECKPOINT_ID && read_undecoded(&event, type, head, &repeat)) {
            continue;
        }
        /* A copy, so that `head` can stay in registers. */
        struct ppu_jfr_cursor fields = head;
        PPU_TRY(type ? decode_event(&event, type, &fields, repeat)
                     : ppu_jfr_checkpoint_read(chunk, &fields, recording->reader->err));
        if (fields.failed) {
            return refuse_event(recording, offset);
        }
    }
    return PPU_OK;
}

/* Readings come at even intervals, so their mean holds for the chunk. */
static void add_chunks_load(struct ppu_jfr_recording *recording)
{
    struct ppu_jfr_load *load = &recording->load;
    if (load->readings && load->processors) {
        double elapsed = (double)recording->chunk->header.duration_nanos;
        load->cpu_nanos +=
            load->shares / (double)load->readings * (double)load->processors * elapsed;
        load->elapsed_nanos += elapsed;
    }
    load->shares = 0;
    load->readings = 0;
}

ppu_status ppu_jfr_events_read(struct ppu_jfr_recording *recording)
{
    const struct ppu_jfr_event_kind *wanted = recording->timeline ? timeline_kinds : kinds;
    size_t count = recording->timeline ? PPU_COUNT(timeline_kinds) : PPU_COUNT(kinds);
    for (size_t i = 0; i < count; i++) {
        struct ppu_jfr_type *type =
            ppu_jfr_type_by_name(&recording->chunk->metadata, wanted[i].name);
        if (type) {
            type->reader = &wanted[i];
        }
    }
    recording->setting_offsets.count = 0;
    PPU_AUTO_FREE struct ppu_jfr_repeats *repeats = ppu_calloc(1, sizeof *repeats);
    if (!repeats) {
        return ppu_out_of_memory(recording->reader->err);
    }
    repeats->chunk_end =
        (const uint8_t *)recording->chunk->bytes.data + recording->chunk->bytes.size;
    ppu_jfr_first_samples_begin_chunk(recording);
    PPU_TRY(read_all(recording, repeats));
    add_chunks_load(recording);
    PPU_TRY(ppu_jfr_settings_read(recording));
    return ppu_jfr_first_samples_leave_out(recording);
}

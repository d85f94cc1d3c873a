/* Adds up a chunk's events by stack and thread. */
#include "base/clock.h"
#include "format/jfr/recording.h"

enum { METADATA_ID, CHECKPOINT_ID };

struct event {
    struct ppu_jfr_recording *recording;
    enum ppu_jfr_family family;
    struct ppu_jfr_record record;
    uint64_t type_id;
    const uint8_t *start; /* Of its fields. */
};

struct ppu_jfr_event_kind {
    const char *name;
    ppu_status (*read)(const struct event *event);
    enum ppu_jfr_family family;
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

static inline ppu_status add(const struct event *event, double count, int64_t amount)
{
    struct ppu_reader *reader = event->recording->reader;
    struct ppu_jfr_tally *tally = tally_of(event, event->family);
    if (!tally) {
        return ppu_out_of_memory(reader->err);
    }
    tally->events++;
    tally->count += count;
    tally->amount = ppu_reader_sum(reader, tally->amount, amount);
    return PPU_OK;
}

static ppu_status count_up(const struct event *event, int64_t *counter, int64_t more)
{
    *counter = ppu_reader_sum(event->recording->reader, *counter, more);
    return PPU_OK;
}

/* An idle thread's samples may come as one event with their number. */
static ppu_status read_sample(const struct event *event)
{
    return add(event, (double)PPU_MAX(number(event, PPU_JFR_WEIGHT), 1), 0);
}

static ppu_status read_cpu_time(const struct event *event)
{
    return add(event, 1, number(event, PPU_JFR_SAMPLING_PERIOD));
}

static ppu_status remember_if_first(const struct event *event)
{
    struct ppu_jfr_recording *recording = event->recording;
    struct ppu_jfr_first_allocation this = {number(event, PPU_JFR_START_TIME),
                                            number(event, PPU_JFR_WEIGHT)};
    uint64_t thread = event->record.values[PPU_JFR_THREAD];
    uint32_t known = (uint32_t)recording->first_allocations.count;
    if (ppu_map_get(&recording->first_allocation_by_thread, thread, &known)) {
        struct ppu_jfr_first_allocation *first = &recording->first_allocations.items[known];
        *first = this.ticks < first->ticks ? this : *first;
        return PPU_OK;
    }
    return PPU_PUSH(recording->first_allocations, this) &&
                   ppu_map_put(&recording->first_allocation_by_thread, thread, known)
               ? PPU_OK
               : ppu_out_of_memory(recording->reader->err);
}

static ppu_status read_sampled_allocation(const struct event *event)
{
    PPU_TRY(remember_if_first(event));
    return add(event, 0, number(event, PPU_JFR_WEIGHT));
}

/* The object that needed a new buffer stands for all that will fill it. */
static ppu_status read_new_buffer(const struct event *event)
{
    int64_t buffer = number(event, PPU_JFR_TLAB_SIZE), object = number(event, PPU_JFR_SIZE);
    return add(event, object && buffer > object ? (double)buffer / (double)object : 1,
               buffer ? buffer : object);
}

static ppu_status read_object(const struct event *event)
{
    return add(event, 1, number(event, PPU_JFR_SIZE));
}

static ppu_status read_weighted_object(const struct event *event)
{
    double weight = ppu_jfr_real(&event->record, PPU_JFR_WEIGHT);
    weight = weight > 0 ? weight : 1;
    return add(
        event, weight,
        ppu_reader_round(event->recording->reader, weight * (double)number(event, PPU_JFR_SIZE)));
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
    return read_object(event);
}

static ppu_status read_free(const struct event *event)
{
    event->recording->native_heap.has_frees = true;
    return follow_block(event, 0);
}

static ppu_status read_wait(const struct event *event)
{
    return add(event, 1, number(event, PPU_JFR_DURATION));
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

/* Its text may lie in a pool that comes later. */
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
    {"jdk.CPUTimeSample", read_cpu_time, PPU_JFR_CPU_TIME},
    {"jdk.ExecutionSample", read_sample, PPU_JFR_EXECUTION},
    {"jdk.ObjectAllocationSample", read_sampled_allocation, PPU_JFR_SAMPLED_ALLOC},
    {"jdk.ObjectAllocationInNewTLAB", read_new_buffer, PPU_JFR_TLAB_ALLOC},
    {"jdk.ObjectAllocationOutsideTLAB", read_object, PPU_JFR_TLAB_ALLOC},
    {"jdk.JavaMonitorEnter", read_wait, PPU_JFR_LOCKS},
    {"jdk.ThreadPark", read_park, PPU_JFR_LOCKS},
    {"profiler.WallClockSample", read_sample, PPU_JFR_WALL},
    {"profiler.LiveObject", read_object, PPU_JFR_LIVE},
    {"profiler.Malloc", read_malloc, PPU_JFR_MALLOC},
    {"profiler.Free", read_free, PPU_JFR_UNFREED},
    {"datadog.ExecutionSample", read_sample, PPU_JFR_DATADOG_CPU},
    {"datadog.MethodSample", read_sample, PPU_JFR_DATADOG_WALL},
    {"datadog.ObjectSample", read_weighted_object, PPU_JFR_DATADOG_ALLOC},
    {"datadog.HeapLiveObject", read_weighted_object, PPU_JFR_DATADOG_LIVE},
    {.name = "datadog.DatadogProfilerConfig", .read = read_datadog_settings},
    {.name = "jdk.ActiveSetting", .read = put_setting_off},
    {.name = "jdk.NativeMethodSample", .read = read_native_sample},
    {.name = "jdk.CPUTimeSamplesLost", .read = read_lost_samples},
    {.name = "jdk.DataLoss", .read = read_data_loss},
};

static ppu_status read_event(struct event *event, uint64_t id, struct ppu_jfr_cursor *cursor)
{
    struct ppu_jfr_chunk *chunk = event->recording->chunk;
    if (id == METADATA_ID || id == CHECKPOINT_ID) {
        return id == METADATA_ID
                   ? PPU_OK
                   : ppu_jfr_checkpoint_read(chunk, cursor, event->recording->reader->err);
    }
    /* Most events have the type of the one before. */
    if (id != event->type_id) {
        event->record = (struct ppu_jfr_record){.type = ppu_jfr_type_by_id(&chunk->metadata, id)};
        event->type_id = id;
    }
    const struct ppu_jfr_type *type = event->record.type;
    if (!type || !type->reader) {
        return PPU_OK;
    }
    event->family = type->reader->family;
    /* These can be most of a recording, and are not used beside the sampled ones. */
    if (event->family == PPU_JFR_TLAB_ALLOC && event->recording->first_allocations.count) {
        event->recording->results[event->family].events++;
        return PPU_OK;
    }
    event->start = cursor->at;
    ppu_jfr_record_read(chunk, cursor, &event->record);
    return cursor->failed ? PPU_OK : type->reader->read(event);
}

static ppu_status read_all(struct ppu_jfr_recording *recording)
{
    struct ppu_bytes bytes = recording->chunk->bytes;
    struct event event = {.recording = recording};
    for (size_t offset = PPU_JFR_HEADER_SIZE; offset < bytes.size;) {
        struct ppu_jfr_cursor cursor = ppu_jfr_cursor_at(bytes, offset);
        const uint8_t *start = cursor.at;
        uint64_t size = ppu_jfr_varint(&cursor);
        bool fits = size > (uint64_t)(cursor.at - start) && size <= bytes.size - offset;
        if (fits) {
            cursor.end = start + size;
            PPU_TRY(read_event(&event, ppu_jfr_varint(&cursor), &cursor));
        }
        if (!fits || cursor.failed) {
            return ppu_fail(recording->reader->err, PPU_BAD_PROFILE, PPU_JFR_DAMAGE_HINT,
                            "the event at byte %zu is damaged", offset);
        }
        offset += size;
    }
    return PPU_OK;
}

ppu_status ppu_jfr_events_read(struct ppu_jfr_recording *recording)
{
    for (size_t i = 0; i < PPU_COUNT(kinds); i++) {
        struct ppu_jfr_type *type =
            ppu_jfr_type_by_name(&recording->chunk->metadata, kinds[i].name);
        if (type) {
            type->reader = &kinds[i];
        }
    }
    recording->setting_offsets.count = 0;
    PPU_TRY(read_all(recording));
    return ppu_jfr_settings_read(recording);
}

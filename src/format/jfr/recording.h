/* What the steps of reading a recording share. For each chunk, events.c adds up the events by
 * stack and thread, and samples.c names those. At the end, profiles.c picks among the results. */
#ifndef PPU_FORMAT_JFR_RECORDING_H
#define PPU_FORMAT_JFR_RECORDING_H

#include "format/jfr/chunk.h"
#include "format/jfr/timeline.h"
#include "format/reader.h"

/* IntelliJ's build of async-profiler writes the wall-clock samples of waiting threads as these. */
#define PPU_JFR_SLEEP_EVENT "profiler.WallClockSleeping"

/* Events that can be added up. Families of one profile type measure the same thing, so only one
 * is used: the first here. */
enum ppu_jfr_family {
    PPU_JFR_CPU_TIME,
    PPU_JFR_DATADOG_CPU,
    PPU_JFR_EXECUTION,
    PPU_JFR_DATADOG_WALL,
    PPU_JFR_WALL,
    PPU_JFR_DATADOG_ALLOC,
    PPU_JFR_SAMPLED_ALLOC,
    PPU_JFR_TLAB_ALLOC,
    PPU_JFR_MALLOC,
    PPU_JFR_DATADOG_LIVE,
    PPU_JFR_LIVE,
    PPU_JFR_UNFREED,
    PPU_JFR_LOCKS,
    PPU_JFR_TIMELINE, /* These are listed one by one instead. */
    PPU_JFR_FAMILY_COUNT,
};

/* Keys in one chunk's pools. */
struct ppu_jfr_site {
    uint64_t stack;
    uint64_t thread;
    uint64_t state;
};

struct ppu_jfr_tally {
    struct ppu_jfr_site site;
    int64_t events;
    double count;   /* Of samples, objects or waits. */
    int64_t amount; /* Bytes or ticks; 0 where the period gives the time. */
};

struct ppu_jfr_tallies {
    PPU_ARRAY(struct ppu_jfr_tally) list;
    struct ppu_index index;
};

/* A family over all chunks. */
struct ppu_jfr_result {
    struct ppu_profile *profile; /* With a count and an amount. NULL without events. */
    int64_t events;
    int64_t truncated; /* Events whose stacks were cut. */
    int64_t untimed;   /* Events whose period is not known. */
    int64_t period;
};

/* How the samplers were set. A chunk that does not tell keeps those of the one before. */
struct ppu_jfr_settings {
    int64_t jdk_period;
    /* async-profiler's. */
    bool is_async_profiler;
    char event[64];
    int64_t interval;
    int64_t wall_interval;
    bool has_wall_sampler;
    int64_t alloc_interval;
    int64_t malloc_interval;
};

/* A call of malloc, or with a size of 0 of free. */
struct ppu_jfr_heap_call {
    int64_t ticks;
    uint64_t address;
    int64_t size;
    uint32_t stack; /* In ppu_jfr_native_heap.stacks. */
};

struct ppu_jfr_native_heap {
    PPU_ARRAY(struct ppu_jfr_heap_call) calls; /* The unfreed blocks, then this chunk's calls. */
    PPU_ARRAY(struct ppu_sample) stacks;
    struct ppu_jfr_frames frames;
    bool has_frees;
};

struct ppu_jfr_span {
    int64_t start;
    int64_t end;
    unsigned families; /* A bit for each that has events in it. */
};

/* What jdk.CPULoad tells of the CPU time that the JVM used. */
struct ppu_jfr_load {
    int64_t processors; /* A chunk that does not tell keeps those of the one before. */
    /* Of the chunk being read. Each reading is a share of all processors. */
    double shares;
    int64_t readings;
    /* Of the chunks with readings. */
    double cpu_nanos, elapsed_nanos;
};

struct ppu_jfr_allocator {
    uint64_t thread;
    bool is_settled; /* It began within the recording, or its first sample has been judged. */
    bool has_sample;
    /* Of its first sample. */
    int64_t ticks;
    int64_t bytes;
    size_t tally;
};

/* What first_samples.c knows of the recording that the chunk belongs to. */
struct ppu_jfr_first_samples {
    PPU_KEYED_ARRAY(struct ppu_jfr_allocator) threads;
    bool has_its_start;       /* The recording began in a chunk that was read. */
    bool tells_thread_starts; /* jdk.ThreadStart is enabled. */
    /* Of all recordings in the file. */
    int64_t left_out;
    int64_t bytes_left_out;
};

struct ppu_jfr_recording {
    struct ppu_reader *reader;
    struct ppu_jfr_timeline *timeline;                    /* If not NULL, only this is read. */
    struct ppu_jfr_chunk *chunk;                          /* The one being read, */
    struct ppu_jfr_tallies tallies[PPU_JFR_FAMILY_COUNT]; /* and its events. */
    PPU_ARRAY(uint32_t) setting_offsets;
    bool chunk_has_settings;
    struct ppu_buffer text; /* Scratch. */

    struct ppu_jfr_settings settings;
    int64_t datadog_periods[PPU_JFR_FAMILY_COUNT];
    struct ppu_jfr_result results[PPU_JFR_FAMILY_COUNT];
    struct ppu_jfr_native_heap native_heap;
    PPU_ARRAY(struct ppu_jfr_span) spans; /* Of the chunks. */
    struct ppu_jfr_first_samples first_samples;
    struct ppu_jfr_load load;
    bool has_sampled_allocations;
    bool has_cpu_by_wall_clock;
    int64_t parks_left_out;
    int64_t native_samples;
    int64_t waiting_samples;
    int64_t lost_samples;
    int64_t lost_bytes;
};

/* Counts the work that references to shared values cause against the limit on frames. */
static inline ppu_status ppu_jfr_charge_look_ups(struct ppu_jfr_recording *recording)
{
    enum { BYTES_LIKE_A_FRAME = 16 };
    size_t frames = recording->chunk->bytes_looked_up / BYTES_LIKE_A_FRAME;
    recording->chunk->bytes_looked_up %= BYTES_LIKE_A_FRAME;
    return ppu_reader_spend_frames(recording->reader, frames);
}

/* events.c */
ppu_status ppu_jfr_events_read(struct ppu_jfr_recording *recording) PPU_MUST_CHECK;

/* settings.c */
ppu_status ppu_jfr_settings_read(struct ppu_jfr_recording *recording) PPU_MUST_CHECK;
/* What a sample of the family stands for, in nanoseconds or bytes; 0 if that is not known. */
int64_t ppu_jfr_period(const struct ppu_jfr_recording *recording, enum ppu_jfr_family family);
/* Whether async-profiler sampled on something other than a clock, such as cache misses. */
bool ppu_jfr_counts_no_time(const struct ppu_jfr_settings *settings);
bool ppu_jfr_samples_wall_only(const struct ppu_jfr_settings *settings);

/* first_samples.c */
/* Forgets the threads, unless the chunk goes on from the one before. */
void ppu_jfr_first_samples_begin_chunk(struct ppu_jfr_recording *recording);
/* NULL when out of memory. */
struct ppu_jfr_allocator *ppu_jfr_allocator(struct ppu_jfr_first_samples *first, uint64_t thread);
/* Takes the samples that cover the time before the recording out of the chunk's tallies. */
ppu_status ppu_jfr_first_samples_leave_out(struct ppu_jfr_recording *recording) PPU_MUST_CHECK;

/* names.c. Appends the name, without the ids that generated classes get anew in each run. */
void ppu_java_add_method_name(struct ppu_buffer *out, struct ppu_bytes class_name,
                              struct ppu_bytes method, struct ppu_bytes descriptor);

/* samples.c */
ppu_status ppu_jfr_samples_add(struct ppu_jfr_recording *recording) PPU_MUST_CHECK;

/* native_heap.c. Forgets the blocks that have been freed. */
void ppu_jfr_native_heap_settle(struct ppu_jfr_native_heap *heap);
void ppu_jfr_native_heap_add_samples(const struct ppu_jfr_native_heap *heap,
                                     struct ppu_profile *profile);

/* profiles.c. An empty profile with the family's type and columns; NULL when out of memory. */
struct ppu_profile *ppu_jfr_profile_new(enum ppu_jfr_family family) PPU_MUST_CHECK;
ppu_status ppu_jfr_profiles_emit(struct ppu_jfr_recording *recording) PPU_MUST_CHECK;

#endif

/* A profile is pprof's tables, held as arrays and joined by index.
 *
 * Entry 0 of strings is "", and entry 0 of mappings, functions, locations and label_sets is a
 * blank that means "none". Mapping 1 is the main binary. A table may hold duplicates and unused
 * entries; a merge removes the former and the encoder the latter.
 *
 * The functions that add to a profile return the id of an equal entry if there is one. A failure
 * sticks and gives id 0, so build freely and call ppu_profile_check at the end. Adding moves
 * the arrays, but never the bytes of a string. A profile belongs to one thread at a time. */
#ifndef PPU_PROFILE_PROFILE_H
#define PPU_PROFILE_PROFILE_H

#include "base/alloc.h"
#include "base/arena.h"
#include "base/index.h"

enum { PPU_MAX_COLUMNS = 64, PPU_MAX_STACK_DEPTH = 1 << 20 };

/* These are the values of the API's ProfileType. */
enum ppu_type {
    PPU_TYPE_UNKNOWN = 0,
    PPU_TYPE_CPU = 1,
    PPU_TYPE_WALL = 2,
    PPU_TYPE_HEAP = 3,
    PPU_TYPE_THREADS = 4,
    PPU_TYPE_CONTENTION = 5,
    PPU_TYPE_PEAK_HEAP = 6,
    PPU_TYPE_HEAP_ALLOC = 7,
};
enum { PPU_TYPE_COUNT = PPU_TYPE_HEAP_ALLOC + 1 };

/* Variants are Go profiles that share a type but must not be added up. */
enum ppu_variant {
    PPU_VARIANT_NONE,
    PPU_VARIANT_MUTEX,
    PPU_VARIANT_BLOCK,
    PPU_VARIANT_GOROUTINE,
    PPU_VARIANT_THREADCREATE,
    PPU_VARIANT_GOROUTINE_LEAK,
};
enum { PPU_VARIANT_COUNT = PPU_VARIANT_GOROUTINE_LEAK + 1 };

/* Tells since when a format counts allocations and contention, if a profile has no duration. */
enum ppu_counting {
    PPU_COUNTS_SINCE_RECORDING,
    PPU_COUNTS_SINCE_START_IF_TIMED, /* Runtimes state a time, and converters do not. */
    PPU_COUNTS_SINCE_START,
};

/* In the structs below, names, files, keys and units are string ids. */
struct ppu_column {
    uint32_t name;
    uint32_t unit;
};

/* A mapping of this size at offset 0 is a whole loaded binary, not a piece of its file. */
#define PPU_WHOLE_IMAGE_SIZE (UINT64_C(1) << 32)

struct ppu_mapping {
    uint64_t start;
    uint64_t limit;
    uint64_t offset;
    uint32_t file;
    uint32_t build_id;
    uint32_t source_url; /* These addresses hold at this server. It is never encoded. */
    uint32_t inode;      /* A memory map may tell its low bits. It is never encoded. */
    bool has_functions;
    bool has_filenames;
    bool has_line_numbers;
    bool has_inline_frames;
    bool has_stand_in_names; /* The binary, if found, replaces them. It is never encoded. */
};

struct ppu_function {
    uint32_t name;
    uint32_t system_name;
    uint32_t file;
    int64_t start_line;
};

struct ppu_line {
    uint32_t function;
    uint32_t column;
    int64_t line;
};

struct ppu_location {
    uint64_t address;
    uint32_t mapping;
    uint32_t first_line; /* This indexes `lines`. The innermost inlined function comes first. */
    uint32_t line_count; /* It is 0 for a bare address. */
    bool is_folded;
    bool may_be_signal_handler; /* Only its name can tell. It is never encoded. */
};

/* A label is a text if `text` is not 0, and else a number. */
struct ppu_label {
    uint32_t key;
    uint32_t text;
    uint32_t unit;
    int64_t number;
};

struct ppu_label_set {
    uint32_t first; /* This indexes `labels`. */
    uint32_t count;
};

struct ppu_sample {
    size_t first_frame; /* This indexes `frames`. The leaf comes first. */
    uint32_t depth;
    uint32_t label_set;
};

struct ppu_profile {
    struct ppu_column columns[PPU_MAX_COLUMNS];
    size_t column_count;
    uint32_t default_column_name;
    struct ppu_column period_type;
    int64_t period;
    int64_t time_nanos;
    int64_t duration_nanos;
    uint32_t drop_frames;
    uint32_t keep_frames;
    uint32_t doc_url;
    PPU_ARRAY(uint32_t) comments;

    /* The input's format or place told these. They are never encoded. */
    enum ppu_type declared_type;
    enum ppu_variant variant;
    enum ppu_counting counting;
    uint64_t content_id;     /* This hashes the uncompressed bytes that it was read from. */
    bool has_derived_time;   /* Its last column is ours: the counts times the period. */
    int64_t file_time_nanos; /* The oldest input was written then. It is 0 if unknown. */

    PPU_ARRAY(struct ppu_bytes) strings; /* Each has a zero byte after it. */
    PPU_ARRAY(struct ppu_mapping) mappings;
    PPU_ARRAY(struct ppu_function) functions;
    PPU_ARRAY(struct ppu_line) lines;
    PPU_ARRAY(struct ppu_location) locations;
    PPU_ARRAY(struct ppu_label) labels;
    PPU_ARRAY(struct ppu_label_set) label_sets;
    PPU_ARRAY(uint32_t) frames; /* These location ids lie in the order of their samples. */
    PPU_ARRAY(struct ppu_sample) samples;
    PPU_ARRAY(int64_t) values; /* Each sample has column_count of them. */

    /* The rest is private. An index catches up with its table when it is next used. */
    struct ppu_arena arena;
    struct ppu_index string_index, mapping_index, function_index, location_index, label_set_index,
        sample_index;
    struct ppu_match *match; /* It maps entries to another profile, and goes with the indexes. */
    enum ppu_profile_fault {
        PPU_PROFILE_SOUND,
        PPU_PROFILE_NO_MEMORY,
        PPU_PROFILE_OVERFLOW,
        PPU_PROFILE_TOO_DEEP,
        PPU_PROFILE_TOO_WIDE,
    } fault;
};

/* Returns NULL when out of memory. */
struct ppu_profile *ppu_profile_new(void) PPU_MUST_CHECK;
void ppu_profile_free(struct ppu_profile *profile);
static inline void ppu_profile_drop(struct ppu_profile **profile)
{
    ppu_profile_free(*profile);
}
#define PPU_AUTO_PROFILE PPU_AUTO(ppu_profile_drop) struct ppu_profile

/* Reports the first failure of the functions below: no memory, a sum that overflows, or too many
 * frames or columns. */
ppu_status ppu_profile_check(const struct ppu_profile *profile, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Records a failure, unless one is recorded. Returns id 0. */
uint32_t ppu_profile_fail(struct ppu_profile *profile, enum ppu_profile_fault fault);

uint32_t ppu_profile_string(struct ppu_profile *profile, struct ppu_bytes text);
uint32_t ppu_profile_cstring(struct ppu_profile *profile, const char *text);
/* Appends a column, which is 0 in the samples that exist. Returns its position. */
size_t ppu_profile_add_column(struct ppu_profile *profile, const char *name, const char *unit);
void ppu_profile_set_period(struct ppu_profile *profile, const char *name, const char *unit,
                            int64_t period);
/* Appends the mapping, even if an equal one exists. */
uint32_t ppu_profile_add_mapping(struct ppu_profile *profile, struct ppu_mapping mapping);
/* Gives the first mapping of the same piece of a binary, wherever that was loaded. */
uint32_t ppu_profile_mapping(struct ppu_profile *profile, struct ppu_mapping mapping);
uint32_t ppu_profile_function(struct ppu_profile *profile, struct ppu_function function);
/* Reads address, mapping, is_folded and line_count from `location`. `lines` may not point into
 * the profile, here and below; nor may `labels`, `frames` or `values`. */
uint32_t ppu_profile_location(struct ppu_profile *profile, struct ppu_location location,
                              const struct ppu_line *lines);
/* Does the same with the hash in hand, so that a caller can prefetch location_index first. */
uint32_t ppu_profile_hashed_location(struct ppu_profile *profile, uint64_t hash,
                                     const struct ppu_location *location,
                                     const struct ppu_line *lines);
/* Gives the location of a frame that is known by name only. */
uint32_t ppu_profile_frame(struct ppu_profile *profile, struct ppu_bytes name,
                           struct ppu_bytes file, int64_t line);
/* Replaces a location's lines in place. */
void ppu_profile_set_lines(struct ppu_profile *profile, uint32_t location,
                           const struct ppu_line *lines, size_t count);
/* Sorts `labels` into the order that makes equal sets equal. */
uint32_t ppu_profile_label_set(struct ppu_profile *profile, struct ppu_label *labels, size_t count);
/* Finds the set without adding it, or returns false. `spare` is room for `count` labels. */
bool ppu_profile_find_label_set(const struct ppu_profile *profile, struct ppu_label *labels,
                                size_t count, struct ppu_label *spare, uint32_t *id);
/* Adds `values` to the sample with this stack (leaf first) and these labels. */
void ppu_profile_add_sample(struct ppu_profile *profile, const uint32_t *frames, size_t depth,
                            uint32_t label_set, const int64_t *values);
/* Does the same with the hash in hand, so that a caller can prefetch sample_index first. */
void ppu_profile_add_hashed_sample(struct ppu_profile *profile, uint64_t hash,
                                   const uint32_t *frames, size_t depth, uint32_t label_set,
                                   const int64_t *values);
void ppu_profile_add_comment(struct ppu_profile *profile, struct ppu_bytes text);
/* Call this after editing table entries in place, and before adding again. Frees memory too. */
void ppu_profile_forget_indexes(struct ppu_profile *profile);

static inline const char *ppu_profile_text(const struct ppu_profile *profile, uint32_t string)
{
    return profile->strings.items[string].data;
}

static inline int64_t *ppu_sample_values(const struct ppu_profile *profile, size_t sample)
{
    return profile->values.items + sample * profile->column_count;
}

static inline uint32_t *ppu_sample_frames(const struct ppu_profile *profile, size_t sample)
{
    return profile->frames.items + profile->samples.items[sample].first_frame;
}

static inline struct ppu_line *ppu_location_lines(const struct ppu_profile *profile,
                                                  uint32_t location)
{
    return profile->lines.items + profile->locations.items[location].first_line;
}

/* Returns false if a sum overflows. */
static inline bool ppu_values_add(int64_t *sums, const int64_t *values, size_t count)
{
    bool overflows = false;
    for (size_t i = 0; i < count; i++) {
        overflows |= __builtin_add_overflow(sums[i], values[i], &sums[i]);
    }
    return !overflows;
}

static inline void ppu_sample_add(struct ppu_profile *profile, size_t sample, const int64_t *values)
{
    if (!ppu_values_add(ppu_sample_values(profile, sample), values, profile->column_count)) {
        ppu_profile_fail(profile, PPU_PROFILE_OVERFLOW);
    }
}

static inline bool ppu_sample_is_zero(const struct ppu_profile *profile, size_t sample)
{
    const int64_t *values = ppu_sample_values(profile, sample);
    for (size_t i = 0; i < profile->column_count; i++) {
        if (values[i]) {
            return false;
        }
    }
    return true;
}

#endif

/* What every reader works with: a cursor over the input, the profile, and the stack being built. */
#ifndef PPU_FORMAT_READER_H
#define PPU_FORMAT_READER_H

#include "format/format.h"
#include "format/scan.h"

struct ppu_reader {
    struct ppu_bytes input; /* All of it, with any lines above the header. */
    struct ppu_bytes above; /* The comments and log lines above the header. */
    struct ppu_bytes rest;  /* What is not read yet. */
    struct ppu_bytes line;  /* The current line, trimmed. */
    const char *line_start; /* Where it starts, before its indentation. */
    size_t line_number;
    struct ppu_buffer *holder; /* If not NULL, it has the input, and what is read may be freed. */
    bool has_wiped;            /* Some of what was read is gone. */
    struct ppu_feed *feed;     /* If not NULL, it gives the input, and the above are empty. */
    size_t fed_size;           /* How much of it has been taken. */
    uint64_t fed_id;           /* The fingerprint of all that it gave, if the reader took one. */
    const struct ppu_input_format *format;
    const struct ppu_read_options *options;
    const struct ppu_notes *notes;
    struct ppu_error *err;
    struct ppu_profile *profile;
    PPU_ARRAY(struct ppu_profile *) emitted;
    struct ppu_loaded *loaded;

    PPU_ARRAY(uint32_t) stack;
    PPU_ARRAY(struct ppu_label) labels; /* Of the sample being built. */
    struct ppu_map addresses;           /* Address to location. */
    struct ppu_map frame_texts;         /* Keyed 64-bit hash of a frame's text to location. */
    struct ppu_map
        mappings; /* For a format that names a binary at each frame. It chooses the key. */
    size_t frames_spelled_out;
    double rounding_debt;
    bool has_plain_weights; /* See struct ppu_loaded. */
    bool is_unread_kind;    /* What PPU_NOT_PROFILE refused is a profile all the same. */
    bool rounded;
    bool hid_runtime_frames;
};

/* One row of the table of formats. */
struct ppu_input_format {
    const char *name;
    /* Whether a profile starts right here. `input` runs on to the end of what is known. */
    bool (*starts)(struct ppu_bytes input);
    /* Reads one profile, and leaves in reader->rest any that is appended to it. */
    ppu_status (*read)(struct ppu_reader *reader);
};

extern const struct ppu_input_format ppu_chrome_format, ppu_contention_format, ppu_firefox_format,
    ppu_cpu_binary_format, ppu_folded_format, ppu_go_count_format, ppu_go_dump_format,
    ppu_heap_format, ppu_ior_format, ppu_java_format, ppu_jemalloc_format, ppu_jfr_format,
    ppu_perf_data_format, ppu_perf_script_format, ppu_speedscope_format, ppu_symbolized_format,
    ppu_threadz_format, ppu_v8_format;

/* Tells damaged folded stacks from a table in which many lines happen to end in a number. */
bool ppu_folded_is_nearly_all_stacks(struct ppu_bytes text);
ppu_status ppu_ior_check_options(const struct ppu_read_options *options, struct ppu_error *err)
    PPU_MUST_CHECK;

/* Whether the input is a perf.data that perf can read from its own file. `fd` has what follows
 * `start`, or is -1. */
bool ppu_perf_data_is_read_in_place(struct ppu_bytes start, int fd);

void ppu_reader_free(struct ppu_reader *reader);
/* For an input with several profiles: takes over a finished one, and sets `*profile` to NULL.
 * reader->profile follows those emitted, unless it is left without columns. */
ppu_status ppu_reader_emit(struct ppu_reader *reader, struct ppu_profile **profile) PPU_MUST_CHECK;
/* Moves to the next line that is not blank. False at the end. */
bool ppu_reader_next(struct ppu_reader *reader);
/* Puts the current line back. */
void ppu_reader_unread(struct ppu_reader *reader);
/* Fails with the current line's number and text. */
ppu_status ppu_reader_expected(struct ppu_reader *reader, const char *what) PPU_MUST_CHECK;

/* Gives the profile these columns: name, unit, name, unit, NULL. If an earlier part of the same
 * document gave it columns, they must be the same. */
ppu_status ppu_reader_columns(struct ppu_reader *reader, const char *const *names_and_units)
    PPU_MUST_CHECK;

static inline void ppu_reader_push(struct ppu_reader *reader, uint32_t location)
{
    if (!PPU_PUSH(reader->stack, location)) {
        ppu_profile_fail(reader->profile, PPU_PROFILE_NO_MEMORY);
    }
}

/* Stores an id of the profile under `key`, and returns it. A lack of memory fails the profile. */
uint32_t ppu_remember_id(struct ppu_profile *profile, struct ppu_map *map, uint64_t key,
                         uint32_t id);
void ppu_reader_push_address(struct ppu_reader *reader, uint64_t address);
/* Pushes the location that this text gave before, if any. Else fills `key` for
 * ppu_reader_push_new. */
bool ppu_reader_push_known(struct ppu_reader *reader, struct ppu_bytes text, uint64_t *key);
void ppu_reader_push_new(struct ppu_reader *reader, uint64_t key, uint32_t location);
void ppu_reader_push_name(struct ppu_reader *reader, struct ppu_bytes name);
/* For formats that list the root first. */
void ppu_reader_reverse_stack(struct ppu_reader *reader);
/* A location with one line. Reads address and mapping from `at`. */
uint32_t ppu_reader_location(struct ppu_reader *reader, struct ppu_location at,
                             struct ppu_bytes name, struct ppu_bytes file, int64_t line);
void ppu_reader_label(struct ppu_reader *reader, struct ppu_label label);
void ppu_reader_text_label(struct ppu_reader *reader, const char *key, struct ppu_bytes text);
/* The label set that names a thread; 0 for an empty name. */
uint32_t ppu_reader_thread_label(struct ppu_profile *profile, struct ppu_bytes name);
/* Adds a sample with the stack and labels built so far, and clears both. */
void ppu_reader_add_sample(struct ppu_reader *reader, const int64_t *values);
/* The same with a label set that many samples share. */
void ppu_reader_add_labelled_sample(struct ppu_reader *reader, uint32_t label_set,
                                    const int64_t *values);

/* For formats in which a few bytes can stand for a deep stack: caps the frames spelled out in
 * proportion to the input, which keeps time and memory linear. */
ppu_status ppu_reader_spend_frames(struct ppu_reader *reader, size_t count) PPU_MUST_CHECK;

/* These record an overflow in the profile. */
int64_t ppu_reader_multiply(struct ppu_reader *reader, int64_t a, int64_t b);
int64_t ppu_reader_truncate(struct ppu_reader *reader, double value);

static inline int64_t ppu_reader_sum(struct ppu_reader *reader, int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum)
               ? ppu_profile_fail(reader->profile, PPU_PROFILE_OVERFLOW)
               : sum;
}

static inline int64_t ppu_reader_round(struct ppu_reader *reader, double value)
{
    /* Most are whole already, and round() is a call. */
    bool is_whole = __builtin_fabs(value) < 0x1p63 && (double)(int64_t)value == value;
    return is_whole ? (int64_t)value : ppu_reader_truncate(reader, __builtin_round(value));
}

/* Rounds, and carries the difference to the next call so that the total holds. */
int64_t ppu_reader_round_weight(struct ppu_reader *reader, double weight);

#endif

/* Reads a profile in any known format, told by content alone. */
#ifndef PPU_FORMAT_FORMAT_H
#define PPU_FORMAT_FORMAT_H

#include "base/buffer.h"
#include "base/cancel.h"
#include "base/note.h"
#include "profile/profile.h"

enum { PPU_MAX_NESTING = 4 }; /* It limits layers of compression, and archives within archives. */

/* Sets `*path` to the file that has this build id, or to NULL. Reading perf.data needs the
 * binaries, to unwind its stacks. */
struct ppu_binary_finder {
    ppu_status (*find)(void *context, const char *recorded_path, const char *build_id,
                       const char **path, struct ppu_error *err);
    /* Gets ready to name addresses in it. May be NULL. */
    void (*preload)(void *context, const char *recorded_path, const char *build_id);
    void *context;
};

/* Zeroed gives the defaults. */
struct ppu_read_options {
    const char *unit;           /* -unit: what the weights of folded stacks are. */
    double hz;                  /* -hz: turns counts into time. */
    const char *fields;         /* -fields, for ior. */
    struct ppu_bytes ior_names; /* The content of the -ior_names file. */
    size_t max_size;            /* -max_input_size, for what a converter prints; 0 for none. */
    enum ppu_type type;         /* -type, for a reader that offers several; 0 for its default. */
    bool counts_parks;          /* -jfr_parks. */
    bool needs_evidence;        /* Text that only resembles a profile counts as none. */
    bool has_no_handler_frames; /* The gperftools that recorded it left them out itself. */
    bool has_exact_weights;     /* Our recorder wrote it, so no long time delta is a gap. */
    const bool *skipped_chunks; /* NULL, or for each chunk of a JFR file whether to leave it out. */
    size_t chunk_count;
    struct ppu_binary_finder binary_finder;
    const struct ppu_cancel *cancel;
};

/* PPU_USAGE for options that no input could make right. */
ppu_status ppu_read_options_check(const struct ppu_read_options *options, struct ppu_error *err)
    PPU_MUST_CHECK;

/* What an input turned out to be. */
enum ppu_content {
    PPU_CONTENT_PROFILE,        /* Read, or damaged. */
    PPU_CONTENT_OTHER,          /* Plainly no profile. */
    PPU_CONTENT_EMPTY,          /* Nothing but white space. */
    PPU_CONTENT_TEXT,           /* Lines of a log, a document or the like. */
    PPU_CONTENT_GO_TEST_OUTPUT, /* A trace or coverage file, which `go test` also names *.out. */
    PPU_CONTENT_UNREAD_PROFILE, /* Of a kind, in a compression or at a depth that is not read. */
};

/* Zeroed is empty. An input holds several profiles if its format has several types, or if they
 * were appended to each other. */
struct ppu_loaded {
    PPU_ARRAY(struct ppu_profile *) profiles;
    /* A JFR file is known by the fingerprints of its chunks, since dumps share them. */
    PPU_ARRAY(uint64_t) chunks;
    const char *format;       /* A static name such as "pprof", to show. */
    bool has_plain_weights;   /* The format gives the last column a unit, but no meaning. */
    enum ppu_content content; /* Set on failure too. */
};

void ppu_loaded_free(struct ppu_loaded *loaded);

/* Decompresses and reads. It frees `data` on the way, unless it has chunks. PPU_NOT_PROFILE means
 * that no reader takes the input; a damaged or empty one gives PPU_BAD_PROFILE. Free `loaded`
 * either way. Messages and notes leave the file's name to the caller. Thread-safe. */
ppu_status ppu_format_load(struct ppu_buffer *data, const struct ppu_read_options *options,
                           struct ppu_loaded *loaded, const struct ppu_notes *notes,
                           struct ppu_error *err) PPU_MUST_CHECK;
/* Whether the input, once unpacked, is in a format that is read piece by piece. `fd` is a regular
 * file that holds what follows `start`, or -1. Its position is kept. */
ppu_status ppu_format_is_streamed(struct ppu_bytes start, int fd, bool *is_streamed,
                                  struct ppu_error *err) PPU_MUST_CHECK;
/* Loads such an input, and keeps the position too. */
ppu_status ppu_format_stream(struct ppu_bytes start, int fd, const struct ppu_read_options *options,
                             struct ppu_loaded *loaded, const struct ppu_notes *notes,
                             struct ppu_error *err) PPU_MUST_CHECK;
/* ppu_format_load for borrowed bytes that are not compressed. Appends at least one profile to
 * `loaded`, or none on failure. `options` may be NULL. */
ppu_status ppu_format_read(struct ppu_bytes input, const struct ppu_read_options *options,
                           struct ppu_loaded *loaded, const struct ppu_notes *notes,
                           struct ppu_error *err) PPU_MUST_CHECK;
/* The same, but a reader may free `holder`, in which `input` lies, or wipe the bytes that it has
 * read. */
ppu_status ppu_format_consume(struct ppu_bytes input, struct ppu_buffer *holder,
                              const struct ppu_read_options *options, struct ppu_loaded *loaded,
                              const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;
/* Whether some reader would take an input that starts with these 64 KiB or so. */
bool ppu_format_recognizes_start(struct ppu_bytes start);

/* Appends one column as folded stacks: summed, sorted, and escaped. */
ppu_status ppu_folded_write(const struct ppu_profile *profile, size_t column,
                            struct ppu_buffer *out, struct ppu_error *err) PPU_MUST_CHECK;

#endif

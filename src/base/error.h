/* Failures: a category that drives retries and exit codes, plus words for the user. */
#ifndef PPU_BASE_ERROR_H
#define PPU_BASE_ERROR_H

#include <stdbool.h>

#define PPU_MUST_CHECK __attribute__((warn_unused_result))
#define PPU_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define PPU_COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
    PPU_OK = 0,
    PPU_FAILED,      /* None of the categories below. */
    PPU_NO_MEMORY,   /* Never skipped, not even under -keep_going. */
    PPU_USAGE,       /* The command line or an argument is wrong. */
    PPU_IO,          /* A file could not be read or written. */
    PPU_BAD_PROFILE, /* Meant to be a profile, but damaged or unusable. */
    PPU_NOT_PROFILE, /* Plainly something else; skipped in folders and archives. */
    PPU_LIMIT,       /* Over a stated limit. */
    PPU_AUTH,        /* Credentials are missing, broken or were rejected. */
    PPU_TRANSIENT,   /* Trying again may help. */
    PPU_REFUSED,     /* A server said no, and will say so again. */
    PPU_INTERRUPTED, /* A signal asked us to stop. */
} ppu_status;

/* Owned by the caller and filled without allocating. Never holds a secret. */
struct ppu_error {
    ppu_status status;
    char message[1024];
    char hint[512];
    bool found_nothing; /* A source could be reached, and holds nothing. */
};

/* `hint` may be NULL. The arguments may point into `err` itself. */
void ppu_error_set(struct ppu_error *err, ppu_status status, const char *hint, const char *format,
                   ...) PPU_PRINTF(4, 5);
/* Like ppu_error_set, and appends ": " and the words for errno. */
void ppu_error_set_errno(struct ppu_error *err, const char *format, ...) PPU_PRINTF(2, 3);
/* Puts "CONTEXT: " before the message. */
void ppu_error_prefix(struct ppu_error *err, const char *format, ...) PPU_PRINTF(2, 3);
/* Adds `failure` to `err`, which holds one already unless `status` is PPU_OK. Returns its status.
 */
ppu_status ppu_error_join(struct ppu_error *err, ppu_status status,
                          const struct ppu_error *failure);
/* Copies a failure that was kept for later into `err`, if there is one, and returns its status. */
static inline ppu_status ppu_error_pass_on(const struct ppu_error *kept, struct ppu_error *err)
{
    if (kept->status != PPU_OK) {
        *err = *kept;
    }
    return kept->status;
}

/* Replaces the hint. */
void ppu_error_hint(struct ppu_error *err, const char *format, ...) PPU_PRINTF(2, 3);

/* Macros, so that compilers and analyzers see which status comes back. */
#define ppu_fail(err, status, ...)                                                                 \
    (ppu_error_set((err), (status), __VA_ARGS__), (ppu_status)(status))
#define ppu_fail_errno(err, ...) (ppu_error_set_errno((err), __VA_ARGS__), (ppu_status)PPU_IO)
#define ppu_out_of_memory(err) ppu_fail((err), PPU_NO_MEMORY, (const char *)0, "out of memory")

#define PPU_TRY(call)                                                                              \
    do {                                                                                           \
        ppu_status ppu_try_status = (call);                                                        \
        if (ppu_try_status != PPU_OK) {                                                            \
            return ppu_try_status;                                                                 \
        }                                                                                          \
    } while (0)

/* PPU_TRY that says what was being done: PPU_TRY_AT(call, err, "reading %s", path). */
#define PPU_TRY_AT(call, err, ...)                                                                 \
    do {                                                                                           \
        ppu_status ppu_try_status = (call);                                                        \
        if (ppu_try_status != PPU_OK) {                                                            \
            ppu_error_prefix((err), __VA_ARGS__);                                                  \
            return ppu_try_status;                                                                 \
        }                                                                                          \
    } while (0)

#endif

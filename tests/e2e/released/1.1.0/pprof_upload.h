/* libpprofupload: profiles units of work inside a C or C++ program, and hands each profile to
 * hooks, one of which uploads it to Google Cloud Profiler.
 *
 * Results: a function that returns int gives 0 on success. On failure it gives -1 and fills
 * `error`, which may be NULL.
 * Ownership: arguments are borrowed for the call, and copied where they are needed later. Only
 * `context` pointers are kept. Nothing that the library returns needs to be freed.
 * Threads: any function may be called from any thread at any time, but not from a signal handler,
 * nor in the child of a fork. Callbacks must not throw.
 * The process: the library never exits, prints or sets environment variables. From the first
 * capture on, it handles SIGPROF; no other signal is touched. */
#ifndef PPROF_UPLOAD_H
#define PPROF_UPLOAD_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pprof_upload_error {
    char message[1024]; /* What failed, and where. */
    char hint[512];     /* What to try; may be empty. */
};

/* Each kind has a registry of its own. */
enum pprof_upload_kind {
    PPROF_UPLOAD_PROFILE = 0, /* Built in: "upload", "save" and "exec". */
    PPROF_UPLOAD_TRACE = 1    /* Built in: "save" and "exec". */
};

/* Makes hooks. Its callbacks return 0, or else fill `error`, which is never NULL. Calls of one
 * hook never overlap. Fields may be added at the end, where zero is the default. */
struct pprof_upload_factory {
    size_t size; /* sizeof(struct pprof_upload_factory) */
    void *context;
    /* Makes a hook from the options of pprof_upload_enable, which are never NULL and last only for
     * the call. If this is NULL, the hook is `context`. */
    int (*open)(void *context, const char *const *options, void **hook,
                struct pprof_upload_error *error);
    /* Takes one record, on the thread that ended or submitted it. `name` and `data` last only for
     * the call. A profile is symbolized, gzipped pprof. */
    int (*write)(void *hook, const char *name, const void *data, size_t size,
                 struct pprof_upload_error *error);
    /* Follows the last write of a hook that was replaced or disabled. May be NULL. */
    void (*close)(void *hook);
};

/* Registers a factory for good. A second of the same kind and name is an error. */
int pprof_upload_register(enum pprof_upload_kind kind, const char *name,
                          const struct pprof_upload_factory *factory,
                          struct pprof_upload_error *error);
/* Enables a hook, or replaces its options; after a failure the old ones stay. `options` is NULL,
 * or a list that ends with NULL, such as {"project_id=my-project", "service=worker", NULL}.
 * An unknown name is an error. */
int pprof_upload_enable(enum pprof_upload_kind kind, const char *name, const char *const *options,
                        struct pprof_upload_error *error);
/* An unknown name is an error; a hook that is not enabled is none. */
int pprof_upload_disable(enum pprof_upload_kind kind, const char *name,
                         struct pprof_upload_error *error);

/* Begins a unit of work, whose id has up to 127 bytes. If a profile hook is enabled, this starts
 * to record the CPU time of the whole process. To begin while a unit is open is an error. */
int pprof_upload_begin(const char *id, struct pprof_upload_error *error);
/* Ends the unit with this id, hands its profile to every enabled profile hook as "prof<id>", and
 * waits for them. One that fails does not stop the others, and `error` joins their errors. The
 * unit has ended either way. */
int pprof_upload_end(const char *id, struct pprof_upload_error *error);
/* Hands a record, unchanged, to every enabled trace hook as "trace_prof<id>". */
int pprof_upload_trace(const char *id, const void *data, size_t size,
                       struct pprof_upload_error *error);

/* Uploads a profile in any format that pprof-upload reads. `options` are those of the "upload"
 * hook. `link`, unless NULL, gets the link to the result, or "" if `link_size` is too small;
 * 4096 is enough. */
int pprof_upload_send(const char *const *options, const void *data, size_t size, char *link,
                      size_t link_size, struct pprof_upload_error *error);

/* `listener` hears one line for each warning and each change to a profile, on any thread and on
 * several at once. NULL, the default, discards them. A call that is under way may still use the
 * listener that this replaces. */
void pprof_upload_listen(void (*listener)(void *context, const char *line), void *context);

#ifdef __cplusplus
}
#endif

#endif

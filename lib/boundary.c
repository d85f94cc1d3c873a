/* Errors and notes, as they cross the public boundary. */
#include "base/text.h"
#include "library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static struct listener {
    void (*hear)(void *context, const char *line);
    void *context;
} current;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void pprof_upload_listen(void (*listener)(void *context, const char *line), void *context)
{
    pthread_mutex_lock(&lock);
    current = (struct listener){listener, context};
    pthread_mutex_unlock(&lock);
}

static void emit(void *context, const struct ppu_note *note)
{
    (void)context;
    pthread_mutex_lock(&lock);
    struct listener listener = current;
    pthread_mutex_unlock(&lock);
    if (listener.hear && note->level >= PPU_NOTE_CHANGE) {
        listener.hear(listener.context, note->text);
    }
}

const struct ppu_observer ppu_library_observer = {.notes = {emit, NULL}};

int ppu_library_result(ppu_status status, const struct ppu_error *err,
                       struct pprof_upload_error *error)
{
    if (status == PPU_OK) {
        return 0;
    }
    if (error) {
        snprintf(error->message, sizeof error->message, "%s", err->message);
        snprintf(error->hint, sizeof error->hint, "%s", err->hint);
    }
    return -1;
}

ppu_status ppu_library_status(int result, const struct pprof_upload_error *error,
                              struct ppu_error *err)
{
    if (result == 0) {
        return PPU_OK;
    }
    /* A hook may have filled a field to its last byte. */
    ppu_error_set(err, PPU_FAILED, NULL, "%.*s", (int)sizeof error->message,
                  *error->message ? error->message : "it failed");
    ppu_error_hint(err, "%.*s", (int)sizeof error->hint, error->hint);
    return PPU_FAILED;
}

/* gRPC's log belongs to the whole process, so a program that already uses gRPC, or a user who asks
 * for the log, keeps it. The functions are looked up because gRPC's versions differ in them. */
static void silence_grpc(void)
{
    enum { ABOVE_ERRORS = 13 }; /* What GRPC_VERBOSITY=NONE sets. */
    int (*is_in_use)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "grpc_is_initialized");
    void (*set_verbosity)(int) = (void (*)(int))dlsym(RTLD_DEFAULT, "gpr_set_log_verbosity");
    if (is_in_use && set_verbosity && !is_in_use() && !ppu_env("GRPC_VERBOSITY")) {
        set_verbosity(ABOVE_ERRORS);
    }
}

void ppu_library_silence_grpc(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, silence_grpc);
}

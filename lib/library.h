/* What the files of libpprofupload share. */
#ifndef PPU_LIB_LIBRARY_H
#define PPU_LIB_LIBRARY_H

#include "settings/table.h"

#pragma GCC visibility push(default)
#include "pprof_upload.h"
#pragma GCC visibility pop

/* boundary.c: what crosses the public boundary. */

/* This observer passes notes to the listener of pprof_upload_listen. */
extern const struct ppu_observer ppu_library_observer;
/* Turns a status into the 0 or -1 and the error of the public API. */
int ppu_library_result(ppu_status status, const struct ppu_error *err,
                       struct pprof_upload_error *error);
/* The reverse, for what a hook returns. */
ppu_status ppu_library_status(int result, const struct pprof_upload_error *error,
                              struct ppu_error *err) PPU_MUST_CHECK;

/* Call before gRPC is used. */
void ppu_library_silence_grpc(void);

/* sink_hooks.c: the built-in sinks as hooks. */

/* A record is what a hook gets: a trace or a finished profile. A profile is packed into `bytes`
 * only when something needs them, which the built-in hooks usually do not. */
struct ppu_record {
    const char *name;
    const struct ppu_finished *finished; /* NULL for a trace. */
    struct ppu_bytes bytes;
    struct ppu_buffer packed;
    size_t warning_count; /* About the profile. */
};

/* Fills in record->bytes, unless that is done. */
ppu_status ppu_record_pack(struct ppu_record *record, struct ppu_error *err) PPU_MUST_CHECK;
/* It is zeroed if there is none. Its hooks have no write function, and use the call below. */
struct pprof_upload_factory ppu_sink_hook_factory(enum pprof_upload_kind kind, const char *name);
ppu_status ppu_sink_hook_write(void *hook, struct ppu_record *record, struct ppu_error *err)
    PPU_MUST_CHECK;

/* hooks.c: the two registries. */

bool ppu_hooks_any_enabled(enum pprof_upload_kind kind);
/* Calls every enabled hook, whichever of them fail. `err` joins their errors. */
ppu_status ppu_hooks_write(enum pprof_upload_kind kind, struct ppu_record *record,
                           struct ppu_error *err) PPU_MUST_CHECK;

/* timers.c: sends SIGPROF to each thread as it uses CPU time. These are POSIX timers, which unlike
 * setitimer's end at an exec. One caller at a time. */

/* Stop them after a failure too. */
ppu_status ppu_timers_start(int64_t period, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_timers_stop(void);

/* sampler.c: gperftools in this process. One capture at a time, and one thread at a time. */

ppu_status ppu_sampler_start(struct ppu_error *err) PPU_MUST_CHECK;
/* Appends the profile, in gperftools' format. */
ppu_status ppu_sampler_stop(struct ppu_buffer *profile, struct ppu_error *err) PPU_MUST_CHECK;

#endif

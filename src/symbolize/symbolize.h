/* Gives bare addresses their names, from local binaries or from the server that was profiled. */
#ifndef PPU_SYMBOLIZE_SYMBOLIZE_H
#define PPU_SYMBOLIZE_SYMBOLIZE_H

#include "base/note.h"
#include "net/source_access.h"
#include "profile/profile.h"
#include "symbolize/demangle.h"

/* -symbolize. Zeroed is the default. */
struct ppu_symbolize_mode {
    bool skips_local;
    bool skips_remote;
    bool force;
    enum ppu_demangling demangling;
};

/* False for an unknown mode. */
bool ppu_symbolize_mode_parse(const char *text, struct ppu_symbolize_mode *mode);

/* Zeroed gives the defaults. Everything pointed at must outlive the symbolizer. */
struct ppu_symbolize_options {
    struct ppu_symbolize_mode mode;
    const char *binary;   /* -binary */
    const char *build_id; /* -buildid */
    const char *root;     /* What the recorded paths start from, if not from ours. */
    const struct ppu_source_access *access;
};

/* Remembers binaries and addresses from one profile to the next. */
struct ppu_symbolizer;

/* Cheap: nothing is opened until it is needed. */
ppu_status ppu_symbolizer_new(const struct ppu_symbolize_options *options,
                              struct ppu_symbolizer **symbolizer, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_symbolizer_free(struct ppu_symbolizer *symbolizer);
/* Offers an ELF file found among the sources. If `named`, the user gave it directly and it serves
 * as -binary does; otherwise it only matches by build id. `content` is empty for a file on disk,
 * and holds the bytes of an archive member. */
ppu_status ppu_symbolizer_offer(struct ppu_symbolizer *symbolizer, const char *path,
                                struct ppu_bytes content, bool named, struct ppu_error *err)
    PPU_MUST_CHECK;
/* A ppu_binary_finder whose context is the symbolizer, which owns `*path`. Thread-safe. */
ppu_status ppu_symbolizer_find_binary(void *context, const char *recorded_path,
                                      const char *build_id, const char **path,
                                      struct ppu_error *err) PPU_MUST_CHECK;
void ppu_symbolizer_preload(void *context, const char *recorded_path, const char *build_id);
/* Edits the profile's locations in place, demangles, and drops a signal handler's frames. What
 * cannot be found is a note, not an error. Thread-safe. */
ppu_status ppu_symbolize(struct ppu_symbolizer *symbolizer, struct ppu_profile *profile,
                         const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;

/* Its last step, in signal_frames.c. Where a location that may be a signal handler's proves to be
 * one, it is taken out from under the leaves. In a profile without any name they all are, as in
 * pprof. */
void ppu_drop_signal_frames(struct ppu_profile *profile, const struct ppu_notes *notes);

#endif

/* Profiles services that serve Go's net/http/pprof, all at the same time. */
#ifndef PPU_CAPTURE_GRAB_H
#define PPU_CAPTURE_GRAB_H

#include "capture/tunnel.h"
#include "pipeline/options.h"
#include "pipeline/report.h"

/* Those that take time come first, so that they are first to be requested. */
enum ppu_grab_view {
    PPU_GRAB_CPU,
    PPU_GRAB_TRACE,
    PPU_GRAB_MUTEX,
    PPU_GRAB_BLOCK,
    PPU_GRAB_INUSE_SPACE,
    PPU_GRAB_INUSE_OBJECTS,
    PPU_GRAB_ALLOC_SPACE,
    PPU_GRAB_ALLOC_OBJECTS,
    PPU_GRAB_GOROUTINE,
    PPU_GRAB_VIEWS,
};

/* Owns its lists, and borrows its strings. */
struct ppu_grab_options {
    const char *url;
    struct ppu_tunnel_options tunnel;
    int64_t wait;
    bool master;
    bool heapster;
    struct ppu_names components; /* NAME=PATH_OR_URL */
    bool views[PPU_GRAB_VIEWS];
    const char *service_prefix;
};

struct ppu_grab_options ppu_grab_options_default(void);
void ppu_grab_options_free(struct ppu_grab_options *grab);

/* Always saves, and uploads too if `options` names a project or a local folder. Whatever could be
 * fetched is delivered, even if the rest fails. */
ppu_status ppu_grab(const struct ppu_grab_options *grab, const struct ppu_options *options,
                    const struct ppu_observer *observer, struct ppu_report *report,
                    struct ppu_error *err) PPU_MUST_CHECK;

#endif

/* Profiles services that serve Go's net/http/pprof, all at the same time. */
#ifndef PPU_CAPTURE_GRAB_H
#define PPU_CAPTURE_GRAB_H

#include "capture/tunnel.h"

/* The views that take time come first, so that they are requested first. */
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
    /* The interval of allocations and contention; 0 gives the totals since the process began. */
    int64_t counter_seconds;
    const char *service_prefix;
};

#endif

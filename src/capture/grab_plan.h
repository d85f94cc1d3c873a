/* What a grab fetches, and what becomes of each reply. */
#ifndef PPU_CAPTURE_GRAB_PLAN_H
#define PPU_CAPTURE_GRAB_PLAN_H

#include "capture/grab.h"
#include "source/url.h"

/* One view of one component. */
struct ppu_grab_item {
    const char *component;
    const char *what; /* The middle of its file name. */
    const char *service;
    const char *type;   /* NULL for a trace. */
    const char *column; /* The one to draw, or NULL. */
    size_t request;
    bool uploads; /* False if an earlier view already uploads the same profile. */
};

/* Zeroed is empty. */
struct ppu_grab_plan {
    PPU_ARRAY(struct ppu_grab_item) items;
    PPU_ARRAY(const char *) requests; /* Whole URLs, or paths under the base. */
    struct ppu_arena texts;
};

/* PPU_USAGE for options that cannot be right. Contacts no one. */
ppu_status ppu_grab_plan_make(const struct ppu_grab_options *grab, struct ppu_grab_plan *plan,
                              struct ppu_error *err) PPU_MUST_CHECK;
void ppu_grab_plan_free(struct ppu_grab_plan *plan);
/* The URL for a request, which lives as long as the plan. NULL when out of memory. */
const char *ppu_grab_plan_url(struct ppu_grab_plan *plan, const char *base, const char *request);

#endif

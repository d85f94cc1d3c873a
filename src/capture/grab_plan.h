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
    enum ppu_type type; /* 0 for a trace. */
    const char *column; /* The one to draw, or NULL. */
    size_t request;
    bool is_interval; /* A counter whose growth the server is asked for. */
    bool uploads;     /* False if an earlier view already uploads the same profile. */
};

/* Zeroed is empty. */
struct ppu_grab_plan {
    PPU_ARRAY(struct ppu_grab_item) items;
    PPU_ARRAY(const char *) requests; /* Whole URLs, or paths under the base. */
    unsigned variants;                /* Has the bit 1 << variant for each one asked for. */
    struct ppu_arena texts;
};

/* PPU_USAGE for options that cannot be right. Contacts no one. */
ppu_status ppu_grab_plan_make(const struct ppu_grab_options *grab, struct ppu_grab_plan *plan,
                              struct ppu_error *err) PPU_MUST_CHECK;
void ppu_grab_plan_free(struct ppu_grab_plan *plan);
/* The URL for a request, which lives as long as the plan. NULL when out of memory. */
const char *ppu_grab_plan_url(struct ppu_grab_plan *plan, const char *base, const char *request);

/* Fill in the options and the observer, and make the plan. */
struct ppu_grab_session {
    const struct ppu_grab_options *grab;
    const struct ppu_fetch_options *fetching;
    const struct ppu_observer *observer;
    struct ppu_grab_plan plan;
    struct ppu_tunnel tunnel;
    const char *health_url;    /* NULL if each component has a whole URL. */
    struct ppu_fetch *fetches; /* One for each request of the plan. */
};

/* Opens any tunnel, and waits until the components answer. */
ppu_status ppu_grab_reach(struct ppu_grab_session *session, struct ppu_error *err) PPU_MUST_CHECK;
/* Opens the tunnel again if it has ended. */
ppu_status ppu_grab_reach_again(struct ppu_grab_session *session, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Makes all requests at once. One that fails does not fail the call. */
ppu_status ppu_grab_fetch(struct ppu_grab_session *session, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_grab_reply(const struct ppu_grab_session *session, const struct ppu_grab_item *item,
                          struct ppu_bytes *body, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_grab_session_free(struct ppu_grab_session *session);

#endif

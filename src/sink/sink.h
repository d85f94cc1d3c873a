/* A sink takes uploads: the API, a folder (-save) or a command (-exec). A new kind is one file, and
 * one row in registry.c. */
#ifndef PPU_SINK_SINK_H
#define PPU_SINK_SINK_H

#include "base/observer.h"
#include "connection/connection.h"
#include "profile/finished.h"
#include "render/render.h"

struct ppu_sink_options {
    double rate; /* This caps the requests in a minute, unless it is 0. */
    const char *save_folder;
    const char *save_picture; /* It is html, svg, dot or pdf. NULL stands for html. */
    const char *exec_command;
};

/* What it points at must outlive the sinks. */
struct ppu_sink_context {
    const struct ppu_sink_options *options;
    struct ppu_connection *connection; /* If it is NULL, nothing is uploaded. */
    const struct ppu_observer *observer;
};

/* A request is an upload or a trace, as a sink gets it. It owns its buffers, and borrows the
 * rest. */
struct ppu_request {
    const char *name; /* It is safe as a file name. */
    struct ppu_sources_text sources;
    /* Its bytes are gzipped pprof, or a trace. The remote sink fills in its project. */
    struct ppu_api_profile message;
    const struct ppu_profile *profile; /* The bytes hold this profile. It may be NULL. */
    size_t column;                     /* A picture draws this column. */
    bool is_trace;
    bool is_in_doubt; /* An earlier run sent it, so a taken time means that it arrived. */
    struct ppu_buffer name_storage, byte_storage;
};

void ppu_request_free(struct ppu_request *request);
/* The view may need `*unpacked`, which the caller frees. */
ppu_status ppu_request_view(const struct ppu_request *request, struct ppu_profile **unpacked,
                            struct ppu_view *view, struct ppu_error *err) PPU_MUST_CHECK;

/* The remote sink tells here how one request went. It must start zeroed. */
struct ppu_send_result {
    char name[512];
    unsigned attempts;
    bool may_have_arrived;
    bool time_is_taken;    /* On success an earlier attempt took it, and else another profile. */
    bool is_about_profile; /* The failure is about this profile, so others may pass. */
};

struct ppu_sink {
    const struct ppu_sink_kind *kind;
    void *state;
    char journal_name[96]; /* It has no spaces and no secrets. */
};

struct ppu_sink_kind {
    const char *name;
    bool is_remote; /* It takes no traces, and what it takes cannot be undone. */
    /* Checks the options, and leaves sink->state NULL if they do not ask for this sink. */
    ppu_status (*open)(const struct ppu_sink_context *context, struct ppu_sink *sink,
                       struct ppu_error *err);
    /* Fails if a request would. A remote sink needs this call first; a local one may lack it. */
    ppu_status (*ready)(void *state, struct ppu_error *err);
    /* Several threads may call this at once. */
    ppu_status (*send)(void *state, const struct ppu_request *request,
                       struct ppu_send_result *result, struct ppu_error *err);
    void (*close)(void *state);
};

extern const struct ppu_sink_kind ppu_save_sink, ppu_exec_sink, ppu_upload_sink;

enum { PPU_MOST_SINKS = 8 };

/* Holds the sinks that are on. The remote one is the last. */
struct ppu_sinks {
    struct ppu_sink items[PPU_MOST_SINKS];
    size_t count;
};

/* Fails with PPU_USAGE if no sink is on. */
ppu_status ppu_sinks_open(const struct ppu_sink_context *context, struct ppu_sinks *sinks,
                          struct ppu_error *err) PPU_MUST_CHECK;
void ppu_sinks_close(struct ppu_sinks *sinks);
/* Hands the request to every local sink that is not in the mask `*done`, whichever of them fail,
 * and adds those that took it. `err` joins their errors. */
ppu_status ppu_sinks_send_locally(const struct ppu_sinks *sinks, const struct ppu_request *request,
                                  unsigned *done, struct ppu_error *err) PPU_MUST_CHECK;
/* Sets sink->journal_name from the kind and a hash of `target`. */
ppu_status ppu_sink_set_journal_name(struct ppu_sink *sink, const char *target,
                                     struct ppu_error *err) PPU_MUST_CHECK;
/* Tells whether -save gives files such names. */
bool ppu_save_has_name(const char *name);

#endif

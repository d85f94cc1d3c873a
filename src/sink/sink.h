/* Destinations. A new one is a file and a row in registry.c. */
#ifndef PPU_SINK_SINK_H
#define PPU_SINK_SINK_H

#include "base/observer.h"
#include "connection/connection.h"
#include "render/render.h"

struct ppu_sink_options {
    double rate; /* Requests a minute; 0 for no cap. */
    const char *save_folder;
    const char *save_picture; /* html, svg, dot or pdf; NULL for html. */
    const char *exec_command;
};

/* What it points at must outlive the sinks. */
struct ppu_sink_context {
    const struct ppu_sink_options *options;
    struct ppu_connection *connection; /* NULL uploads nothing. */
    const struct ppu_observer *observer;
};

/* Borrows everything. */
struct ppu_delivery {
    const char *name;    /* Safe as a file name. */
    const char *sources; /* In words. */
    /* Its bytes are gzipped pprof, or a trace. Its project is the upload's to fill in. */
    struct ppu_api_profile message;
    const struct ppu_profile *profile; /* What the bytes hold, or NULL if that is not at hand. */
    size_t column;                     /* The one to draw. */
    bool is_trace;
    bool was_sent_before;
};

/* The view may need `*unpacked`, which the caller frees. */
ppu_status ppu_delivery_view(const struct ppu_delivery *delivery, struct ppu_profile **unpacked,
                             struct ppu_view *view, struct ppu_error *err) PPU_MUST_CHECK;

/* What a remote sink has to tell. Start from zeroed. */
struct ppu_receipt {
    char name[512];
    unsigned attempts;
    bool may_have_arrived;
    bool time_is_taken;    /* On success by this profile's earlier attempt, else by another. */
    bool is_about_profile; /* The failure is, so others may pass. */
};

struct ppu_sink {
    const struct ppu_sink_kind *kind;
    void *state;
    char destination[96]; /* Tells it from others in a journal. No spaces, and no secrets. */
};

struct ppu_sink_kind {
    const char *name;
    bool is_remote; /* It takes no traces, and what it takes cannot be undone. */
    /* Checks the options, and leaves sink->state NULL if they do not ask for this sink. */
    ppu_status (*open)(const struct ppu_sink_context *context, struct ppu_sink *sink,
                       struct ppu_error *err);
    /* Fails if a delivery would. A remote sink needs this call first; a local one may lack it. */
    ppu_status (*ready)(void *state, struct ppu_error *err);
    /* Thread-safe. */
    ppu_status (*deliver)(void *state, const struct ppu_delivery *delivery,
                          struct ppu_receipt *receipt, struct ppu_error *err);
    void (*close)(void *state);
};

extern const struct ppu_sink_kind ppu_save_sink, ppu_exec_sink, ppu_upload_sink;

enum { PPU_MOST_SINKS = 8 };

/* The sinks that are on; the remote one is the last. Zeroed is none. */
struct ppu_sinks {
    struct ppu_sink items[PPU_MOST_SINKS];
    size_t count;
};

/* PPU_USAGE if none is on. */
ppu_status ppu_sinks_open(const struct ppu_sink_context *context, struct ppu_sinks *sinks,
                          struct ppu_error *err) PPU_MUST_CHECK;
void ppu_sinks_close(struct ppu_sinks *sinks);
/* Hands the delivery to every local sink that is not in the mask `*done`, whichever of them fail,
 * and adds those that took it. `err` joins their errors. */
ppu_status ppu_sinks_deliver_locally(const struct ppu_sinks *sinks,
                                     const struct ppu_delivery *delivery, unsigned *done,
                                     struct ppu_error *err) PPU_MUST_CHECK;
/* Sets sink->destination from the kind and a hash of `target`. */
ppu_status ppu_sink_name_destination(struct ppu_sink *sink, const char *target,
                                     struct ppu_error *err) PPU_MUST_CHECK;
/* Whether -save gives files such names. */
bool ppu_save_has_name(const char *name);

#endif

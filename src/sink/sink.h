/* Destinations. A new one is a file and a row in registry.c. */
#ifndef PPU_SINK_SINK_H
#define PPU_SINK_SINK_H

#include "render/render.h"
#include "sink/connection.h"

struct ppu_sink_options {
    bool upload;
    struct ppu_connection_options connection;
    double rate; /* Requests a minute; 0 for no cap. */
    const char *save_folder;
    const char *save_picture; /* html, svg, dot or pdf; NULL for html. */
    const char *exec_command;
};

/* Borrows everything. */
struct ppu_delivery {
    const char *name;    /* Safe as a file name. */
    const char *sources; /* In words. */
    /* Its bytes are gzipped pprof, or a trace. Its project is the upload's to fill in. */
    struct ppu_api_profile profile;
    size_t column; /* The one to draw. */
    bool is_trace;
    bool sent_before;
};

/* `profile` is the delivery's bytes, unpacked. */
struct ppu_view ppu_delivery_view(const struct ppu_delivery *delivery,
                                  const struct ppu_profile *profile);

/* What the upload has to tell. Start from zeroed. */
struct ppu_receipt {
    char name[512];
    unsigned attempts;
    bool may_have_arrived;
    bool others_may_pass; /* The failure is about this profile alone. */
};

struct ppu_sink_kind {
    const char *name;
    bool is_remote; /* It takes no traces, and what it takes cannot be undone. */
    bool (*is_on)(const struct ppu_sink_options *options);
    /* Checks the options, which must outlive the sink, as must `notes`. */
    ppu_status (*open)(const struct ppu_sink_options *options, const struct ppu_notes *notes,
                       void **sink, struct ppu_error *err);
    /* Thread-safe. */
    ppu_status (*deliver)(void *sink, const struct ppu_delivery *delivery,
                          struct ppu_receipt *receipt, struct ppu_error *err);
    void (*close)(void *sink);
};

extern const struct ppu_sink_kind ppu_upload_sink, ppu_save_sink, ppu_exec_sink;

enum { PPU_SINK_KINDS = 3 };

/* The sinks that are on, by their row in the registry. Zeroed is none. */
struct ppu_sinks {
    void *open[PPU_SINK_KINDS];
};

/* PPU_USAGE if none is on. */
ppu_status ppu_sinks_open(const struct ppu_sink_options *options, const struct ppu_notes *notes,
                          struct ppu_sinks *sinks, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_sinks_close(struct ppu_sinks *sinks);
/* NULL if that sink is off. */
void *ppu_sinks_find(const struct ppu_sinks *sinks, const struct ppu_sink_kind *kind);
bool ppu_sinks_any_local(const struct ppu_sinks *sinks);
/* Hands the delivery to every local sink, whichever of them fail. `err` joins their errors. */
ppu_status ppu_sinks_deliver_locally(const struct ppu_sinks *sinks,
                                     const struct ppu_delivery *delivery, struct ppu_error *err)
    PPU_MUST_CHECK;

/* These take an open upload sink. */
const char *ppu_upload_project(void *sink);
/* Waits for the credentials. Call it before the first delivery. */
ppu_status ppu_upload_ready(void *sink, struct ppu_error *err) PPU_MUST_CHECK;
/* The console's link or, under -local, that of the page of `stored_name`, else of the index. */
void ppu_upload_link(void *sink, const struct ppu_api_profile *profile, const char *stored_name,
                     struct ppu_buffer *link);

#endif

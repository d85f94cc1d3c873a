/* A destination is where a command sends its batches: one deployment, one connection, and one
 * sender with its sinks and journal. ppu_upload_sources, at the end, is the whole `upload` command.
 */
#ifndef PPU_COMMAND_DESTINATION_H
#define PPU_COMMAND_DESTINATION_H

#include "command/report.h"

/* Zeroed is closed. It must not move while it is open. */
struct ppu_destination {
    const struct ppu_stage_options *options;
    const struct ppu_observer *observer;
    struct ppu_connection *connection; /* NULL if nothing is uploaded. */
    struct ppu_sender *sender;
    const struct ppu_deployment *deployment; /* The one that the options give. */
    struct ppu_deployments deployments;
    struct ppu_short_text default_version;
    const char *version;
    bool has_many_versions; /* Paths or stores give them, and `version` is not used. */
};

/* Checks the options and names, opens the sinks and the journal, and starts to connect. `options`
 * and `observer` must outlive it. Close it on failure too. */
ppu_status ppu_destination_open(struct ppu_destination *destination,
                                const struct ppu_stage_options *options,
                                const struct ppu_observer *observer, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_destination_close(struct ppu_destination *destination);
/* Starts a batch whose outcome goes to `report`. Free it on failure too. */
ppu_status ppu_destination_begin(const struct ppu_destination *destination,
                                 struct ppu_report *report, struct ppu_batch *batch,
                                 struct ppu_error *err) PPU_MUST_CHECK;
/* Plans and sends it, unless -strict objects, and writes the summary. */
ppu_status ppu_destination_send(const struct ppu_destination *destination, struct ppu_batch *batch,
                                const struct ppu_report *report, struct ppu_error *err)
    PPU_MUST_CHECK;

/* Opens a destination, prepares the sources of `job` for it, and sends them. Nothing is sent unless
 * every source is good, or -keep_going is on. */
ppu_status ppu_upload_sources(const struct ppu_stage_options *options, struct ppu_prepare_job job,
                              struct ppu_report *report, struct ppu_error *err) PPU_MUST_CHECK;

#endif

/* Prepares profiles and hands them to the sinks. One uploader, with one token and one connection,
 * can serve several runs. */
#ifndef PPU_PIPELINE_UPLOADER_H
#define PPU_PIPELINE_UPLOADER_H

#include "pipeline/options.h"
#include "pipeline/report.h"

struct ppu_uploader;

/* Checks the options and names, opens the sinks and the journal, and starts to connect. `options`
 * and `observer` must outlive the uploader. */
ppu_status ppu_uploader_new(const struct ppu_options *options, const struct ppu_observer *observer,
                            struct ppu_uploader **uploader, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_uploader_free(struct ppu_uploader *uploader);
static inline void ppu_uploader_drop(struct ppu_uploader **uploader)
{
    ppu_uploader_free(*uploader);
}

/* Waits until the credentials have given a token. Optional: for failing before a long capture. */
ppu_status ppu_uploader_ready(struct ppu_uploader *uploader, struct ppu_error *err) PPU_MUST_CHECK;
/* Nothing is sent unless every source is good, or -keep_going is on. `options` may be a changed
 * copy of the uploader's (sources, type, service and so on), but its sinks and journal are not
 * looked at again, except for `sinks.upload`. `report` must be empty, and is filled on failure too.
 */
ppu_status ppu_uploader_run(struct ppu_uploader *uploader, const struct ppu_options *options,
                            struct ppu_report *report, struct ppu_error *err) PPU_MUST_CHECK;
/* Hands an execution trace to the local sinks. */
ppu_status ppu_uploader_deliver_trace(struct ppu_uploader *uploader, const char *name,
                                      const char *service, struct ppu_bytes trace,
                                      struct ppu_error *err) PPU_MUST_CHECK;

#endif

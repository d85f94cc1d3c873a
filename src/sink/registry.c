#include "sink/sink.h"

static const struct ppu_sink_kind *const kinds[PPU_SINK_KINDS] = {&ppu_upload_sink, &ppu_save_sink,
                                                                  &ppu_exec_sink};

ppu_status ppu_sinks_open(const struct ppu_sink_options *options, const struct ppu_notes *notes,
                          struct ppu_sinks *sinks, struct ppu_error *err)
{
    bool any = false;
    for (size_t i = 0; i < PPU_SINK_KINDS; i++) {
        if (kinds[i]->is_on(options)) {
            PPU_TRY(kinds[i]->open(options, notes, &sinks->open[i], err));
            any = true;
        }
    }
    return any ? PPU_OK
               : ppu_fail(err, PPU_USAGE, "add -save DIR or -exec COMMAND",
                          "with -upload=false the profile would go nowhere");
}

void ppu_sinks_close(struct ppu_sinks *sinks)
{
    for (size_t i = 0; i < PPU_SINK_KINDS; i++) {
        if (sinks->open[i]) {
            kinds[i]->close(sinks->open[i]);
        }
    }
    *sinks = (struct ppu_sinks){0};
}

void *ppu_sinks_find(const struct ppu_sinks *sinks, const struct ppu_sink_kind *kind)
{
    for (size_t i = 0; i < PPU_SINK_KINDS; i++) {
        if (kinds[i] == kind) {
            return sinks->open[i];
        }
    }
    return NULL;
}

bool ppu_sinks_any_local(const struct ppu_sinks *sinks)
{
    for (size_t i = 0; i < PPU_SINK_KINDS; i++) {
        if (sinks->open[i] && !kinds[i]->is_remote) {
            return true;
        }
    }
    return false;
}

ppu_status ppu_sinks_deliver_locally(const struct ppu_sinks *sinks,
                                     const struct ppu_delivery *delivery, struct ppu_error *err)
{
    ppu_status status = PPU_OK;
    for (size_t i = 0; i < PPU_SINK_KINDS; i++) {
        struct ppu_error failure;
        if (!sinks->open[i] || kinds[i]->is_remote ||
            kinds[i]->deliver(sinks->open[i], delivery, NULL, &failure) == PPU_OK) {
            continue;
        }
        ppu_error_prefix(&failure, "-%s", kinds[i]->name);
        if (status == PPU_OK) {
            *err = failure;
            status = failure.status;
        } else {
            ppu_error_set(err, status, err->hint, "%s; %s", err->message, failure.message);
        }
    }
    return status;
}

#include "base/file.h"
#include "deliver/steps.h"

enum { LONGEST_TRACE_NAME = 200 };

void ppu_deliverer_close(struct ppu_deliverer *deliverer)
{
    if (deliverer) {
        ppu_sinks_close(&deliverer->sinks);
        ppu_journal_close(deliverer->journal);
        free(deliverer->journal_path);
        ppu_map_free(&deliverer->times);
        free(deliverer);
    }
}

static void drop_deliverer(struct ppu_deliverer **deliverer)
{
    ppu_deliverer_close(*deliverer);
}

ppu_status ppu_deliverer_open(const struct ppu_deliver_options *options,
                              struct ppu_connection *connection,
                              const struct ppu_observer *observer, struct ppu_deliverer **deliverer,
                              struct ppu_error *err)
{
    PPU_AUTO(drop_deliverer) struct ppu_deliverer *fresh = ppu_calloc(1, sizeof *fresh);
    if (!fresh) {
        return ppu_out_of_memory(err);
    }
    *fresh =
        (struct ppu_deliverer){.options = options, .observer = observer, .connection = connection};
    struct ppu_sink_context context = {&options->sinks, connection, observer};
    PPU_TRY(ppu_sinks_open(&context, &fresh->sinks, err));
    for (size_t i = 0; i < fresh->sinks.count; i++) {
        fresh->remote = fresh->sinks.items[i].kind->is_remote ? &fresh->sinks.items[i] : NULL;
    }
    PPU_TRY(ppu_deliverer_open_journal(fresh, err));
    *deliverer = PPU_TAKE(fresh);
    return PPU_OK;
}

ppu_status ppu_deliverer_ready(struct ppu_deliverer *deliverer, struct ppu_error *err)
{
    for (size_t i = deliverer->sinks.count; i-- > 0;) {
        const struct ppu_sink *sink = &deliverer->sinks.items[i];
        if (sink->kind->ready && (sink->kind->is_remote || !deliverer->options->dry_run)) {
            PPU_TRY(sink->kind->ready(sink->state, err));
        }
    }
    return PPU_OK;
}

struct ppu_journal *ppu_deliverer_journal(const struct ppu_deliverer *deliverer)
{
    return deliverer->journal;
}

ppu_status ppu_deliverer_settle_version(struct ppu_deliverer *deliverer, const char *service,
                                        bool is_default, const char **version,
                                        struct ppu_error *err)
{
    /* Our own journals serve many runs, so only one that resumes another takes its version. */
    if (!deliverer->options->journal) {
        deliverer->default_version = is_default ? *version : NULL;
        return PPU_OK;
    }
    const char *first = NULL;
    PPU_TRY(ppu_journal_setting(deliverer->journal, "version", service, &first, err));
    deliverer->unrecorded_service = service;
    deliverer->unrecorded_version = first ? NULL : *version;
    *version = first ? first : *version;
    return PPU_OK;
}

ppu_status ppu_deliverer_send_trace(struct ppu_deliverer *deliverer, const char *name,
                                    const char *service, struct ppu_bytes trace,
                                    struct ppu_error *err)
{
    PPU_AUTO_BUFFER safe_name = {0};
    ppu_path_add_safe(&safe_name, name, LONGEST_TRACE_NAME);
    PPU_TRY(ppu_buffer_check(&safe_name, err));
    struct ppu_delivery delivery = {.name = ppu_buffer_text(&safe_name),
                                    .sources = name,
                                    .message = {.deployment.service = service, .bytes = trace},
                                    .is_trace = true};
    unsigned done = 0;
    return deliverer->options->dry_run
               ? PPU_OK
               : ppu_sinks_deliver_locally(&deliverer->sinks, &delivery, &done, err);
}

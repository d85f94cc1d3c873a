/* Opens and closes the sinks and the journal, and does what needs them but no batch. */
#include "base/file.h"
#include "deliver/steps.h"

enum { LONGEST_TRACE_NAME = 200 };

void ppu_sender_close(struct ppu_sender *sender)
{
    if (sender) {
        ppu_sinks_close(&sender->sinks);
        ppu_journal_close(sender->journal);
        free(sender->journal_path);
        ppu_map_free(&sender->times);
        free(sender);
    }
}

static void drop_sender(struct ppu_sender **sender)
{
    ppu_sender_close(*sender);
}

ppu_status ppu_sender_open(const struct ppu_deliver_options *options,
                           struct ppu_connection *connection, const struct ppu_observer *observer,
                           struct ppu_sender **sender, struct ppu_error *err)
{
    PPU_AUTO(drop_sender) struct ppu_sender *fresh = ppu_calloc(1, sizeof *fresh);
    if (!fresh) {
        return ppu_out_of_memory(err);
    }
    *fresh =
        (struct ppu_sender){.options = options, .observer = observer, .connection = connection};
    struct ppu_sink_context context = {&options->sinks, connection, observer};
    PPU_TRY(ppu_sinks_open(&context, &fresh->sinks, err));
    for (size_t i = 0; i < fresh->sinks.count; i++) {
        fresh->remote = fresh->sinks.items[i].kind->is_remote ? &fresh->sinks.items[i] : NULL;
    }
    PPU_TRY(ppu_sender_open_journal(fresh, err));
    *sender = PPU_TAKE(fresh);
    return PPU_OK;
}

ppu_status ppu_sender_ready(struct ppu_sender *sender, struct ppu_error *err)
{
    for (size_t i = sender->sinks.count; i-- > 0;) {
        const struct ppu_sink *sink = &sender->sinks.items[i];
        if (sink->kind->ready && (sink->kind->is_remote || !sender->options->dry_run)) {
            PPU_TRY(sink->kind->ready(sink->state, err));
        }
    }
    return PPU_OK;
}

struct ppu_journal *ppu_sender_journal(const struct ppu_sender *sender)
{
    return sender->journal;
}

ppu_status ppu_sender_settle_version(struct ppu_sender *sender, const char *service,
                                     bool is_default, const char **version, struct ppu_error *err)
{
    /* Our own journals serve many runs, so only one that resumes another takes its version. */
    if (!sender->options->journal) {
        sender->default_version = is_default ? *version : NULL;
        return PPU_OK;
    }
    const char *first = NULL;
    PPU_TRY(ppu_journal_setting(sender->journal, "version", service, &first, err));
    sender->unrecorded_service = service;
    sender->unrecorded_version = first ? NULL : *version;
    *version = first ? first : *version;
    return PPU_OK;
}

ppu_status ppu_sender_send_trace(struct ppu_sender *sender, const char *name, const char *service,
                                 struct ppu_bytes trace, struct ppu_error *err)
{
    PPU_AUTO(ppu_request_free)
    struct ppu_request request = {.message = {.deployment.service = service, .bytes = trace},
                                  .is_trace = true};
    ppu_path_add_safe(&request.name_storage, name, LONGEST_TRACE_NAME);
    request.name = ppu_buffer_text(&request.name_storage);
    PPU_TRY(ppu_buffer_check(&request.name_storage, err));
    unsigned done = 0;
    return sender->options->dry_run ? PPU_OK
                                    : ppu_sinks_send_locally(&sender->sinks, &request, &done, err);
}

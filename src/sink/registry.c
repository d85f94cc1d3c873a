/* Lists the sinks. The remote one comes last, so that the local ones have a profile even if its
 * upload fails. */
#include "base/digest.h"
#include "profile/pack.h"
#include "profile/type.h"
#include "sink/sink.h"

#include <inttypes.h>
#include <stdio.h>

static const struct ppu_sink_kind *const kinds[] = {&ppu_save_sink, &ppu_exec_sink,
                                                    &ppu_upload_sink};

ppu_status ppu_sinks_open(const struct ppu_sink_context *context, struct ppu_sinks *sinks,
                          struct ppu_error *err)
{
    for (size_t i = 0; i < PPU_COUNT(kinds); i++) {
        struct ppu_sink *sink = &sinks->items[sinks->count];
        sink->kind = kinds[i];
        ppu_status status = sink->kind->open(context, sink, err);
        sinks->count += sink->state != NULL;
        PPU_TRY(status);
    }
    return sinks->count ? PPU_OK
                        : ppu_fail(err, PPU_USAGE, "add -save DIR or -exec COMMAND",
                                   "with -upload=false the profile would go nowhere");
}

void ppu_sinks_close(struct ppu_sinks *sinks)
{
    for (; sinks->count; sinks->count--) {
        sinks->items[sinks->count - 1].kind->close(sinks->items[sinks->count - 1].state);
    }
}

ppu_status ppu_sink_set_journal_name(struct ppu_sink *sink, const char *target,
                                     struct ppu_error *err)
{
    struct ppu_digest digest = {{0}};
    PPU_TRY(ppu_digest_extend(&digest, ppu_bytes_of(target), err));
    snprintf(sink->journal_name, sizeof sink->journal_name, "%s/%016" PRIx64, sink->kind->name,
             ppu_digest_start(&digest));
    return PPU_OK;
}

ppu_status ppu_sinks_send_locally(const struct ppu_sinks *sinks, const struct ppu_request *request,
                                  unsigned *done, struct ppu_error *err)
{
    ppu_status status = PPU_OK;
    for (size_t i = 0; i < sinks->count; i++) {
        const struct ppu_sink *sink = &sinks->items[i];
        struct ppu_error failure;
        if (sink->kind->is_remote || *done & 1u << i) {
            continue;
        }
        if (sink->kind->send(sink->state, request, NULL, &failure) == PPU_OK) {
            *done |= 1u << i;
            continue;
        }
        ppu_error_prefix(&failure, "-%s", sink->kind->name);
        status = ppu_error_join(err, status, &failure);
    }
    return status;
}

void ppu_request_free(struct ppu_request *request)
{
    ppu_buffer_free(&request->byte_storage);
    ppu_buffer_free(&request->name_storage);
}

ppu_status ppu_request_view(const struct ppu_request *request, struct ppu_profile **unpacked,
                            struct ppu_view *view, struct ppu_error *err)
{
    const struct ppu_api_profile *message = &request->message;
    if (!request->profile) {
        PPU_TRY(ppu_profile_unpack(message->bytes, SIZE_MAX, unpacked, err));
    }
    *view = (struct ppu_view){.profile = request->profile ? request->profile : *unpacked,
                              .column = request->column,
                              .service = message->deployment.service,
                              .version = ppu_pairs_get(&message->deployment.labels, "version"),
                              .type = ppu_type_name(message->type),
                              .sources = request->sources.text};
    return PPU_OK;
}

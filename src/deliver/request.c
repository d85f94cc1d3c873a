/* Makes the request for a spooled upload: its bytes with the time put in, and a name for local
 * sinks. The name is that of its capture, or else SERVICE-TYPE-TIME. */
#include "base/file.h"
#include "deliver/steps.h"
#include "profile/pack.h"

#include <ctype.h>

enum { LONGEST_NAME = 160 };

struct ppu_api_profile ppu_upload_as_api_profile(const struct ppu_upload *upload)
{
    return (struct ppu_api_profile){.type = upload->series.type,
                                    .deployment = *upload->deployment,
                                    .duration_nanos = upload->duration_nanos,
                                    .time_nanos = upload->time_nanos};
}

static void name_upload(const struct ppu_uploads *uploads, const struct ppu_upload *upload,
                        struct ppu_buffer *name)
{
    const char *capture = upload->capture_name;
    ppu_path_add_safe(name, capture ? capture : upload->deployment->service, LONGEST_NAME);
    size_t namesakes = 0;
    for (size_t i = 0; capture && i < uploads->count; i++) {
        namesakes += uploads->items[i].capture_name == capture;
    }
    if (namesakes == 1) {
        return;
    }
    ppu_buffer_putc(name, '-');
    for (const char *c = ppu_type_name(upload->series.type); *c; c++) {
        ppu_buffer_putc(name, (char)tolower((unsigned char)*c));
    }
    if (!capture) {
        ppu_buffer_printf(name, "-%s", ppu_time_text_compact(upload->time_nanos).text);
    }
}

ppu_status ppu_request_make(const struct ppu_batch *batch, const struct ppu_upload *upload,
                            struct ppu_request *request, struct ppu_error *err)
{
    PPU_AUTO_BUFFER packed = {0};
    ppu_request_free(request);
    PPU_TRY(ppu_spool_read(&batch->spool, upload->extent, &packed, err));
    PPU_TRY(ppu_packed_stamp(ppu_buffer_bytes(&packed), upload->time_nanos, &request->byte_storage,
                             err));
    name_upload(batch->uploads, upload, &request->name_storage);
    request->sources = ppu_sources_text(&upload->sources);
    if (batch->only_profile) {
        batch->only_profile->time_nanos = upload->time_nanos;
    }
    request->name = ppu_buffer_text(&request->name_storage);
    request->message = ppu_upload_as_api_profile(upload);
    request->profile = batch->only_profile;
    request->column = upload->column;
    request->is_in_doubt = upload->entry_in_doubt != 0;
    request->message.bytes = ppu_buffer_bytes(&request->byte_storage);
    return ppu_buffer_check(&request->name_storage, err);
}

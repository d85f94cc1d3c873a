/* The sink that writes each profile, and a picture of it, to a folder. */
#include "base/file.h"
#include "profile/pack.h"
#include "profile/type.h"
#include "sink/output.h"
#include "sink/sink.h"

struct save {
    const char *folder;
    const struct ppu_output_format *picture;
    const struct ppu_notes *notes;
    const struct ppu_cancel *cancel;
};

static bool is_on(const struct ppu_sink_options *options)
{
    return options->save_folder != NULL;
}

static ppu_status open_save(const struct ppu_sink_options *options, const struct ppu_notes *notes,
                            void **sink, struct ppu_error *err)
{
    const struct ppu_output_format *picture = NULL;
    const char *name = options->save_picture ? options->save_picture : "html";
    if (ppu_output_choose(name, NULL, &picture, err) != PPU_OK || !picture->is_picture) {
        return ppu_fail(err, PPU_USAGE, "use html, svg, dot or pdf",
                        "\"%s\" is not a picture format", name);
    }
    struct save *save = ppu_malloc(sizeof *save);
    if (!save) {
        return ppu_out_of_memory(err);
    }
    *save = (struct save){options->save_folder, picture, notes, options->connection.cancel};
    *sink = save;
    return PPU_OK;
}

/* Never replaces an earlier capture: the second of a name becomes NAME-2. */
static ppu_status write_bytes(const struct save *save, const struct ppu_delivery *delivery,
                              struct ppu_buffer *stem, struct ppu_error *err)
{
    for (unsigned copy = 1;; copy++) {
        stem->size = 0;
        ppu_buffer_printf(stem, "%s/%s", save->folder, delivery->name);
        if (copy > 1) {
            ppu_buffer_printf(stem, "-%u", copy);
        }
        PPU_AUTO_FREE char *path =
            ppu_format("%s.%s", ppu_buffer_text(stem), delivery->is_trace ? "trace" : "pb.gz");
        if (!path || stem->failed) {
            return ppu_out_of_memory(err);
        }
        bool created = false;
        if (!ppu_file_exists(path)) {
            PPU_TRY(ppu_file_create(path, delivery->profile.bytes, &created, err));
        }
        if (created) {
            ppu_say(save->notes, "Saved %s", path);
            return PPU_OK;
        }
    }
}

static ppu_status deliver(void *sink, const struct ppu_delivery *delivery,
                          struct ppu_receipt *receipt, struct ppu_error *err)
{
    (void)receipt;
    const struct save *save = sink;
    PPU_AUTO_BUFFER path = {0};
    PPU_TRY(ppu_folder_make(save->folder, err));
    PPU_TRY(write_bytes(save, delivery, &path, err));
    if (delivery->is_trace) {
        return PPU_OK;
    }
    PPU_AUTO_PROFILE *profile = NULL;
    PPU_TRY(ppu_profile_unpack(delivery->profile.bytes, SIZE_MAX, &profile, err));
    struct ppu_view view = ppu_delivery_view(delivery, profile);
    view.cancel = save->cancel;
    PPU_AUTO_BUFFER picture = {0};
    PPU_TRY(ppu_output_write(save->picture, &view, &picture, err));
    ppu_buffer_printf(&path, ".%s", save->picture->name);
    PPU_TRY(ppu_buffer_check(&path, err));
    PPU_TRY(ppu_file_write(ppu_buffer_text(&path), ppu_buffer_bytes(&picture), err));
    ppu_say(save->notes, "Saved %s", ppu_buffer_text(&path));
    return PPU_OK;
}

struct ppu_view ppu_delivery_view(const struct ppu_delivery *delivery,
                                  const struct ppu_profile *profile)
{
    return (struct ppu_view){.profile = profile,
                             .column = delivery->column,
                             .service = delivery->profile.deployment.service,
                             .version =
                                 ppu_pairs_get(&delivery->profile.deployment.labels, "version"),
                             .type = ppu_type_name(delivery->profile.type),
                             .sources = delivery->sources};
}

const struct ppu_sink_kind ppu_save_sink = {"save", false, is_on, open_save, deliver, free};

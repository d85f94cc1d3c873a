/* This sink writes each profile, and a picture of it, to a folder. */
#include "base/file.h"
#include "base/path.h"
#include "sink/output.h"
#include "sink/sink.h"

#include <fnmatch.h>
#include <unistd.h>

struct save {
    const char *folder;
    const struct ppu_output_format *picture;
    const struct ppu_observer *observer;
};

bool ppu_save_has_name(const char *name)
{
    return fnmatch("*-*-2[0-9][0-9][0-9][01][0-9][0-3][0-9]T??????.??????Z*", name, 0) == 0;
}

static ppu_status open_save(const struct ppu_sink_context *context, struct ppu_sink *sink,
                            struct ppu_error *err)
{
    const struct ppu_sink_options *options = context->options;
    const struct ppu_output_format *picture = NULL;
    const char *name = options->save_picture ? options->save_picture : "html";
    if (!options->save_folder) {
        return PPU_OK;
    }
    if (ppu_output_choose(name, NULL, &picture, err) != PPU_OK || !picture->is_picture) {
        return ppu_fail(err, PPU_USAGE, "use html, svg, dot or pdf",
                        "\"%s\" is not a picture format", name);
    }
    struct save *save = sink->state = ppu_malloc(sizeof *save);
    if (!save) {
        return ppu_out_of_memory(err);
    }
    *save = (struct save){options->save_folder, picture, context->observer};
    return ppu_sink_set_journal_name(sink, save->folder, err);
}

static ppu_status ready(void *state, struct ppu_error *err)
{
    const struct save *save = state;
    if (save->picture->check) {
        PPU_TRY(save->picture->check(err));
    }
    PPU_TRY(ppu_folder_make(save->folder, err));
    return access(save->folder, W_OK | X_OK) == 0
               ? PPU_OK
               : ppu_fail_errno(err, "cannot write to %s", save->folder);
}

/* Never replaces a file: the second of a name becomes NAME-2. Gives the path for its picture. */
static ppu_status write_bytes(const struct save *save, const struct ppu_request *request,
                              struct ppu_path *picture, struct ppu_error *err)
{
    struct ppu_path stem = ppu_path_of("%s/%s", save->folder, request->name);
    for (unsigned copy = 2;; copy++) {
        struct ppu_path path =
            ppu_path_of("%s.%s", stem.text, request->is_trace ? "trace" : "pb.gz");
        *picture = ppu_path_of("%s.%s", stem.text, save->picture->name);
        bool created = false;
        if (!ppu_file_exists(path.text) && !ppu_file_exists(picture->text)) {
            PPU_TRY(
                ppu_file_create(path.text, request->message.bytes, PPU_SYNC_NOW, &created, err));
        }
        if (created) {
            ppu_say(&save->observer->notes, "Saved %s", path.text);
            return PPU_OK;
        }
        stem = ppu_path_of("%s/%s-%u", save->folder, request->name, copy);
    }
}

static ppu_status send_request(void *state, const struct ppu_request *request,
                               struct ppu_send_result *result, struct ppu_error *err)
{
    (void)result;
    const struct save *save = state;
    struct ppu_path path;
    PPU_TRY(ppu_folder_make(save->folder, err));
    PPU_TRY(write_bytes(save, request, &path, err));
    if (request->is_trace) {
        return PPU_OK;
    }
    PPU_AUTO_PROFILE *unpacked = NULL;
    struct ppu_view view;
    PPU_TRY(ppu_request_view(request, &unpacked, &view, err));
    view.cancel = save->observer->cancel;
    PPU_AUTO_BUFFER picture = {0};
    PPU_TRY(ppu_output_write(save->picture, &view, &picture, err));
    PPU_TRY(ppu_file_write(path.text, ppu_buffer_bytes(&picture), err));
    ppu_say(&save->observer->notes, "Saved %s", path.text);
    return PPU_OK;
}

const struct ppu_sink_kind ppu_save_sink = {"save", false, open_save, ready, send_request, free};

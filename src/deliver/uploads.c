/* Keeps the list of uploads. It owns every text and deployment that they point at, so a report can
 * outlive the batch and the destination. */
#include "deliver/uploads.h"

void ppu_upload_free(struct ppu_upload *upload)
{
    free(upload->sources.items);
    free(upload->inputs.items);
}

ppu_status ppu_upload_set_deployment(struct ppu_uploads *uploads, struct ppu_upload *upload,
                                     const struct ppu_deployment *model, struct ppu_error *err)
{
    const struct ppu_deployment *interned = ppu_deployments_intern(&uploads->deployments, model);
    upload->deployment = interned ? interned : upload->deployment;
    return interned ? PPU_OK : ppu_out_of_memory(err);
}

void ppu_uploads_free(struct ppu_uploads *uploads)
{
    for (size_t i = 0; i < uploads->count; i++) {
        ppu_upload_free(&uploads->items[i]);
    }
    free(uploads->items);
    ppu_keyed_free(&uploads->links);
    ppu_deployments_free(&uploads->deployments);
    ppu_arena_free(&uploads->texts);
    *uploads = (struct ppu_uploads){0};
}

size_t ppu_uploads_count(const struct ppu_uploads *uploads, enum ppu_upload_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < uploads->count; i++) {
        count += uploads->items[i].state == state;
    }
    return count;
}

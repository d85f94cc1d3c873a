#include "deliver/uploads.h"

void ppu_uploads_free(struct ppu_uploads *uploads)
{
    for (size_t i = 0; i < uploads->count; i++) {
        free(uploads->items[i].sources.items);
        free(uploads->items[i].inputs.items);
    }
    free(uploads->items);
    free(uploads->links.items);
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

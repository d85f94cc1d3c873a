/* This kind opens bytes that the caller has in memory, as `grab` and the library do. */
#include "base/clock.h"
#include "source/kind.h"

/* A source in memory has no name. */
static bool claims(const char *source)
{
    return !source;
}

static ppu_status begin(const struct ppu_source_context *context, const char *const *sources,
                        size_t count, void **state, struct ppu_error *err)
{
    (void)sources, (void)count, (void)err;
    *state = (void *)context->sources->in_memory;
    return PPU_OK;
}

static ppu_status open_memory(void *state, const char *source, struct ppu_visit *visit,
                              struct ppu_error *err)
{
    (void)source;
    const struct ppu_memory_source *memory = state;
    visit->file.origin = memory->origin;
    visit->file.origin.file_time_nanos = ppu_clock_now();
    ppu_buffer_add(&visit->file.data, memory->bytes);
    return ppu_buffer_check(&visit->file.data, err);
}

const struct ppu_source_kind ppu_memory_kind = {claims, begin, open_memory, NULL, NULL};

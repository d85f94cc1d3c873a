/* Finds the blocks that malloc gave and free never took. */
#include "format/jfr/recording.h"

static int compare_calls(const void *left, const void *right)
{
    const struct ppu_jfr_heap_call *a = left, *b = right;
    if (a->address != b->address) {
        return PPU_COMPARE(a->address, b->address);
    }
    return a->ticks != b->ticks ? PPU_COMPARE(a->ticks, b->ticks) : PPU_COMPARE(b->size, a->size);
}

/* Each thread's events come in batches, so the order in the file is not the order in time. */
void ppu_jfr_native_heap_settle(struct ppu_jfr_native_heap *heap)
{
    struct ppu_jfr_heap_call *calls = heap->calls.items;
    PPU_SORT(heap->calls, compare_calls);
    size_t kept = 0;
    for (size_t i = 0; i < heap->calls.count; i++) {
        bool is_last = i + 1 == heap->calls.count || calls[i + 1].address != calls[i].address;
        if (is_last && calls[i].size) {
            calls[kept++] = calls[i];
        }
    }
    heap->calls.count = kept;
}

void ppu_jfr_native_heap_add_samples(const struct ppu_jfr_native_heap *heap,
                                     struct ppu_profile *profile)
{
    for (size_t i = 0; i < heap->calls.count; i++) {
        const struct ppu_jfr_heap_call *block = &heap->calls.items[i];
        const struct ppu_sample *stack = &heap->stacks.items[block->stack];
        ppu_profile_add_sample(profile, heap->frames.items + stack->first_frame, stack->depth,
                               stack->label_set, (const int64_t[]){1, block->size});
    }
}

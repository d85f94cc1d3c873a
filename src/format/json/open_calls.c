#include "format/json/open_calls.h"

void ppu_open_calls_free(struct ppu_open_calls *calls)
{
    ppu_call_tree_free(&calls->tree);
    free(calls->stack.items);
    ppu_keyed_free(&calls->balances);
}

ppu_status ppu_open_calls_open(struct ppu_open_calls *calls, uint32_t location)
{
    struct ppu_call_balance *balance = PPU_FIND(calls->balances, location);
    if (balance && balance->early_at < calls->now) {
        balance->unclosed += (int64_t)balance->closed_early;
        balance->closed_early = 0;
    }
    if (balance && balance->closed_early) {
        balance->closed_early--;
    } else if (!PPU_PUSH(calls->stack, (struct ppu_open_call){.location = location})) {
        return ppu_out_of_memory(calls->reader->err);
    }
    return PPU_OK;
}

bool ppu_open_calls_close(struct ppu_open_calls *calls, uint32_t location)
{
    if (!calls->stack.count || calls->stack.items[calls->stack.count - 1].location != location) {
        return false;
    }
    calls->stack.count--;
    calls->placed = PPU_MIN(calls->placed, calls->stack.count);
    return true;
}

/* Calls enter the tree only here, so the stacks between events of one moment never do. */
ppu_status ppu_open_calls_innermost(struct ppu_open_calls *calls, struct ppu_call **call)
{
    struct ppu_call_tree *tree = &calls->tree;
    uint32_t parent =
        calls->placed ? calls->stack.items[calls->placed - 1].position : PPU_NO_PARENT;
    for (; calls->placed < calls->stack.count; calls->placed++) {
        struct ppu_open_call *open = &calls->stack.items[calls->placed];
        uint64_t key = (uint64_t)parent << 32 | open->location;
        if (!ppu_call_tree_find(tree, key, &open->position)) {
            open->position = (uint32_t)tree->calls.count;
            struct ppu_call added = {.parent = parent, .location = open->location};
            PPU_TRY(ppu_call_tree_add(tree, key, added, calls->reader->err));
        }
        parent = open->position;
    }
    *call = &tree->calls.items[parent];
    return PPU_OK;
}

ppu_status ppu_open_calls_count(struct ppu_open_calls *calls, uint32_t location, bool opens)
{
    struct ppu_call_balance *balance =
        PPU_FIND_OR_PUSH(calls->balances, location, (struct ppu_call_balance){0});
    if (!balance) {
        return ppu_out_of_memory(calls->reader->err);
    }
    balance->is_ever_opened |= opens;
    balance->unclosed += opens ? 1 : -1;
    return PPU_OK;
}

/* The closing is either one too many, or came before its opening. */
static ppu_status take_stray_closing(struct ppu_open_calls *calls, uint32_t location)
{
    struct ppu_call_balance *balance = PPU_FIND(calls->balances, location);
    if (!balance || !balance->is_ever_opened) {
        return ppu_fail(calls->reader->err, PPU_BAD_PROFILE, NULL,
                        "it closes a frame that is never opened");
    }
    if (balance->unclosed < 0) {
        balance->unclosed++;
    } else {
        balance->closed_early++;
        balance->early_at = calls->now;
    }
    return PPU_OK;
}

ppu_status ppu_open_calls_mend(struct ppu_open_calls *calls, uint32_t location)
{
    struct ppu_open_call *stack = calls->stack.items;
    size_t inside = calls->stack.count;
    while (inside && stack[inside - 1].location != location) {
        inside--;
    }
    PPU_TRY(ppu_reader_spend_frames(calls->reader, calls->stack.count - inside));
    if (!inside) {
        return take_stray_closing(calls, location);
    }
    size_t kept = inside - 1;
    calls->placed = PPU_MIN(calls->placed, kept);
    for (; inside < calls->stack.count; inside++) {
        struct ppu_call_balance *balance = PPU_FIND(calls->balances, stack[inside].location);
        if (balance && balance->unclosed > 0) {
            balance->unclosed--;
        } else {
            stack[kept++] = stack[inside];
        }
    }
    calls->stack.count = kept;
    return PPU_OK;
}

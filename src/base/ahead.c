#include "base/ahead.h"

#include <pthread.h>

/* The ring holds what zlib inflates while one JFR chunk of the usual 12 MB is parsed. */
enum { BLOCK_SIZE = 256 << 10, BLOCK_COUNT = 40 };

struct ppu_ahead {
    ppu_produce *produce;
    void *context;
    pthread_t thread;
    struct ppu_buffer ring[BLOCK_COUNT];
    size_t offset;            /* Of the first byte that is not taken, in the oldest block. */
    struct ppu_error failure; /* It is valid once the thread has ended. */

    pthread_mutex_t lock; /* Guards the fields below. */
    pthread_cond_t changed;
    size_t filled;
    size_t taken;
    bool has_ended;
    bool is_unwanted;
};

static void *fill_blocks(void *argument)
{
    struct ppu_ahead *ahead = argument;
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->has_ended && !ahead->is_unwanted) {
        if (ahead->filled - ahead->taken == BLOCK_COUNT) {
            pthread_cond_wait(&ahead->changed, &ahead->lock);
            continue;
        }
        struct ppu_buffer *block = &ahead->ring[ahead->filled % BLOCK_COUNT];
        pthread_mutex_unlock(&ahead->lock);
        block->size = 0;
        ahead->failure.status = ahead->produce(ahead->context, BLOCK_SIZE, block, &ahead->failure);
        pthread_mutex_lock(&ahead->lock);
        ahead->has_ended = ahead->failure.status != PPU_OK || block->size < BLOCK_SIZE;
        ahead->filled++;
        pthread_cond_signal(&ahead->changed);
    }
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

struct ppu_ahead *ppu_ahead_start(ppu_produce *produce, void *context)
{
    PPU_AUTO_FREE struct ppu_ahead *ahead = ppu_malloc(sizeof *ahead);
    if (!ahead) {
        return NULL;
    }
    *ahead = (struct ppu_ahead){.produce = produce,
                                .context = context,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER};
    return pthread_create(&ahead->thread, NULL, fill_blocks, ahead) == 0 ? PPU_TAKE(ahead) : NULL;
}

/* Waits for the oldest block. NULL after the last. */
static const struct ppu_buffer *oldest_block(struct ppu_ahead *ahead)
{
    pthread_mutex_lock(&ahead->lock);
    while (ahead->taken == ahead->filled && !ahead->has_ended) {
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    }
    bool has_block = ahead->taken < ahead->filled;
    pthread_mutex_unlock(&ahead->lock);
    return has_block ? &ahead->ring[ahead->taken % BLOCK_COUNT] : NULL;
}

static void give_block_back(struct ppu_ahead *ahead)
{
    ahead->offset = 0;
    pthread_mutex_lock(&ahead->lock);
    ahead->taken++;
    pthread_cond_signal(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
}

ppu_status ppu_ahead_read(struct ppu_ahead *ahead, size_t most, struct ppu_buffer *out,
                          struct ppu_error *err)
{
    while (out->size < most) {
        const struct ppu_buffer *block = oldest_block(ahead);
        if (!block) {
            if (ahead->failure.status != PPU_OK) {
                *err = ahead->failure;
            }
            return ahead->failure.status;
        }
        struct ppu_bytes rest = ppu_bytes_skip(ppu_buffer_bytes(block), ahead->offset);
        struct ppu_bytes piece = ppu_bytes_head(rest, most - out->size);
        ppu_buffer_add(out, piece);
        PPU_TRY(ppu_buffer_check(out, err));
        ahead->offset += piece.size;
        if (piece.size == rest.size) {
            give_block_back(ahead);
        }
    }
    return PPU_OK;
}

void ppu_ahead_stop(struct ppu_ahead *ahead)
{
    if (!ahead) {
        return;
    }
    pthread_mutex_lock(&ahead->lock);
    ahead->is_unwanted = true;
    pthread_cond_signal(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    pthread_join(ahead->thread, NULL);
    for (size_t i = 0; i < BLOCK_COUNT; i++) {
        ppu_buffer_free(&ahead->ring[i]);
    }
    free(ahead);
}

#include "base/ordered.h"

#include "base/alloc.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

struct queue {
    const struct ppu_ordered_work *work;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    char *items;        /* A ring of `window` items. */
    const void **ready; /* For each item: NULL, or what tells the thread that worked on it. */
    size_t window;
    size_t taken;
    size_t committed;
    bool taking;
    bool committing;
    bool exhausted;
    ppu_status status;
    struct ppu_error *err;
};

static void *item_at(const struct queue *queue, size_t number)
{
    return queue->items + number % queue->window * queue->work->item_size;
}

/* This and the next are called with the lock held, and release it while they work. */
static void commit_oldest(struct queue *queue)
{
    const struct ppu_ordered_work *work = queue->work;
    void *item = item_at(queue, queue->committed);
    queue->committing = true;
    pthread_mutex_unlock(&queue->lock);
    ppu_status status = ppu_cancel_check(work->cancel, queue->err);
    if (status == PPU_OK && work->commit) {
        status = work->commit(work->context, item, queue->err);
    }
    if (work->drop) {
        work->drop(item);
    }
    memset(item, 0, work->item_size);
    pthread_mutex_lock(&queue->lock);
    queue->status = status;
    queue->ready[queue->committed++ % queue->window] = NULL;
    queue->committing = false;
}

static void take_and_work(struct queue *queue, const void *thread)
{
    const struct ppu_ordered_work *work = queue->work;
    size_t number = queue->taken;
    queue->taking = true;
    pthread_mutex_unlock(&queue->lock);
    bool more = work->next(work->context, item_at(queue, number));
    pthread_mutex_lock(&queue->lock);
    queue->taking = false;
    queue->exhausted = !more;
    if (!more) {
        return;
    }
    queue->taken++;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    work->work(work->context, item_at(queue, number));
    pthread_mutex_lock(&queue->lock);
    queue->ready[number % queue->window] = thread;
}

static void *serve(void *argument)
{
    struct queue *queue = argument;
    const void *self = &queue; /* On this thread's stack, so it differs from any other's. */
    pthread_mutex_lock(&queue->lock);
    while (queue->status == PPU_OK && !(queue->exhausted && queue->committed == queue->taken)) {
        size_t oldest = queue->committed % queue->window;
        bool can_take = !queue->exhausted && queue->taken - queue->committed < queue->window;
        /* An item is best committed by the thread that has it in its cache. */
        if (!queue->committing && queue->ready[oldest] &&
            (queue->ready[oldest] == self || !can_take)) {
            commit_oldest(queue);
        } else if (!queue->taking && can_take) {
            take_and_work(queue, self);
        } else {
            pthread_cond_wait(&queue->changed, &queue->lock);
            continue;
        }
        pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

ppu_status ppu_ordered_run(const struct ppu_ordered_work *work, size_t jobs, struct ppu_error *err)
{
    jobs = PPU_MAX(jobs, (size_t)1);
    PPU_AUTO_FREE char *items = ppu_calloc(2 * jobs, work->item_size);
    PPU_AUTO_FREE const void **ready = ppu_calloc(2 * jobs, sizeof *ready);
    PPU_AUTO_FREE pthread_t *threads = ppu_calloc(jobs, sizeof *threads);
    if (!items || !ready || !threads) {
        return ppu_out_of_memory(err);
    }
    struct queue queue = {.work = work,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER,
                          .items = items,
                          .ready = ready,
                          .window = 2 * jobs,
                          .err = err};
    /* A thread that cannot start only makes the work slower. */
    size_t started = 0;
    while (started + 1 < jobs && pthread_create(&threads[started], NULL, serve, &queue) == 0) {
        started++;
    }
    serve(&queue);
    for (size_t i = 0; i < started; i++) {
        pthread_join(threads[i], NULL);
    }
    for (size_t i = 0; i < queue.window && work->drop; i++) {
        work->drop(item_at(&queue, i));
    }
    return queue.status;
}

size_t ppu_core_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

/* Each item goes through four steps: `next` takes it, `work` works on it, `preview` looks ahead,
 * and `commit` ends it. Taking and committing happen in order, on one thread at a time, so the
 * result is the same for any number of threads. The other two steps run side by side.
 *
 * Items are numbered as they are taken, and those from `committed` up to `taken` lie in a ring. The
 * ring has two slots for each thread, which bounds the memory and lets a thread go on while an
 * earlier item is slow. No thread leads: each runs `serve`, and does whichever step is most
 * urgent. */
#include "base/ordered.h"

#include "base/alloc.h"
#include "base/cgroup.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

struct progress {
    enum { STAGE_BUSY, STAGE_WORKED, STAGE_READY } stage;
    const void *thread; /* The thread that had the item last. */
};

struct queue {
    const struct ppu_ordered_work *work;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    char *items;               /* A ring of `window` items. */
    struct progress *progress; /* One for each slot of the ring. */
    size_t window;
    size_t taken;
    size_t committed;
    bool taking;     /* A thread is inside `next`. */
    bool committing; /* A thread is inside `commit`. */
    bool exhausted;  /* `next` has no more items. */
    ppu_status status;
    struct ppu_error *err;
};

static void *item_at(const struct queue *queue, size_t number)
{
    return queue->items + number % queue->window * queue->work->item_size;
}

static struct progress *progress_at(const struct queue *queue, size_t number)
{
    return &queue->progress[number % queue->window];
}

/* The functions from here to `serve` are called with the lock held, and release it during
 * callbacks. This one moves the committed item to `spare`, so that its slot is free and the next
 * commit can begin while this thread drops it. */
static void commit_oldest(struct queue *queue, void *spare)
{
    const struct ppu_ordered_work *work = queue->work;
    void *item = item_at(queue, queue->committed);
    queue->committing = true;
    pthread_mutex_unlock(&queue->lock);
    ppu_status status = ppu_cancel_check(work->cancel, queue->err);
    if (status == PPU_OK && work->commit) {
        status = work->commit(work->context, item, queue->err);
    }
    memcpy(spare, item, work->item_size);
    memset(item, 0, work->item_size);
    pthread_mutex_lock(&queue->lock);
    queue->status = status;
    *progress_at(queue, queue->committed++) = (struct progress){0};
    queue->committing = false;
    if (work->drop) {
        pthread_cond_broadcast(&queue->changed);
        pthread_mutex_unlock(&queue->lock);
        work->drop(spare);
        pthread_mutex_lock(&queue->lock);
    }
}

/* A preview finds only what earlier commits have added, so one that comes too early is wasted. It
 * is put off until half of the items before it are committed. That delays only the first few items,
 * and never the oldest, so the queue cannot stall. */
static bool can_preview(const struct queue *queue, size_t number)
{
    bool has_enough_before = number <= 2 * queue->committed;
    return number < queue->taken && progress_at(queue, number)->stage == STAGE_WORKED &&
           has_enough_before;
}

static void preview(struct queue *queue, size_t number, const void *thread)
{
    progress_at(queue, number)->stage = STAGE_BUSY;
    pthread_mutex_unlock(&queue->lock);
    queue->work->preview(queue->work->context, item_at(queue, number));
    pthread_mutex_lock(&queue->lock);
    *progress_at(queue, number) = (struct progress){STAGE_READY, thread};
}

static size_t first_to_preview(const struct queue *queue)
{
    size_t number = queue->committed;
    while (number < queue->taken && !can_preview(queue, number)) {
        number++;
    }
    return number;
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
    *progress_at(queue, number) =
        (struct progress){work->preview ? STAGE_WORKED : STAGE_READY, thread};
}

struct worker {
    pthread_t thread;
    struct queue *queue;
    void *spare_item;
};

static void *serve(void *argument)
{
    const struct worker *self = argument;
    struct queue *queue = self->queue;
    pthread_mutex_lock(&queue->lock);
    while (queue->status == PPU_OK && !(queue->exhausted && queue->committed == queue->taken)) {
        const struct progress *oldest = progress_at(queue, queue->committed);
        bool can_take = !queue->exhausted && queue->taken - queue->committed < queue->window;
        size_t unseen = first_to_preview(queue);
        /* Committing comes first, since it frees a slot. It is left to the thread that has the item
         * in its cache, unless the others have nothing to take. */
        if (!queue->committing && oldest->stage == STAGE_READY &&
            (oldest->thread == self || !can_take)) {
            commit_oldest(queue, self->spare_item);
        } else if (unseen < queue->taken) {
            preview(queue, unseen, self);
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
    PPU_AUTO_FREE char *items = ppu_calloc(3 * jobs, work->item_size);
    PPU_AUTO_FREE struct progress *progress = ppu_calloc(2 * jobs, sizeof *progress);
    PPU_AUTO_FREE struct worker *workers = ppu_calloc(jobs, sizeof *workers);
    if (!items || !progress || !workers) {
        return ppu_out_of_memory(err);
    }
    struct queue queue = {.work = work,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER,
                          .items = items,
                          .progress = progress,
                          .window = 2 * jobs,
                          .err = err};
    for (size_t i = 0; i < jobs; i++) {
        workers[i].queue = &queue;
        workers[i].spare_item = items + (queue.window + i) * work->item_size;
    }
    /* A thread that cannot start only makes the work slower. */
    size_t count = 1;
    while (count < jobs &&
           pthread_create(&workers[count].thread, NULL, serve, &workers[count]) == 0) {
        count++;
    }
    serve(&workers[0]);
    for (size_t i = 1; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
    }
    for (size_t i = 0; i < queue.window && work->drop; i++) {
        work->drop(item_at(&queue, i));
    }
    return queue.status;
}

size_t ppu_core_count(void)
{
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    uint64_t quota = ppu_cgroup_cores("");
    return (size_t)PPU_MIN((uint64_t)cores, quota);
}

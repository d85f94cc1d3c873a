/* A thread's CPU time is charged to the next stack in which it is seen running, never to one in
 * which it waits. Time that no stack can fairly take is charged to none, and so ends up in the
 * profile as not sampled. */
#include "capture/python/sampler.h"

#include "base/index.h"
#include "capture/python/stack.h"

#include <unistd.h>

#define LONGEST_LOOK (300 * PPU_MICROSECOND)

/* The most uncharged time that a sample takes. More was likely used by code that we keep missing.
 */
enum { MOST_PERIODS = 6 };

struct ppu_python_sampler {
    struct ppu_profile *profile;
    int64_t period;
    int64_t remainder_nanos; /* What rounding to whole periods has left over. */
    /* From the hash of a frame. An address can pass to another function, so it is soon emptied. */
    struct ppu_map locations;
    int64_t locations_since;
    struct ppu_python_stack stack;
    PPU_ARRAY(uint32_t) frames;
};

/* What we know of a process. It may load an interpreter at any time, or exec another. */
struct search {
    struct ppu_python python;
    int64_t last_sample_time;
    int64_t next_time;
};

static struct ppu_profile *new_profile(int64_t period)
{
    struct ppu_profile *profile = ppu_profile_new();
    if (profile) {
        ppu_profile_add_column(profile, "samples", "count");
        ppu_profile_add_column(profile, "cpu", "nanoseconds");
        ppu_profile_set_period(profile, "cpu", "nanoseconds", period);
    }
    return profile;
}

struct ppu_python_sampler *ppu_python_sampler_new(int64_t period)
{
    PPU_AUTO_FREE struct ppu_python_sampler *sampler = ppu_calloc(1, sizeof *sampler);
    if (!sampler || !(sampler->profile = new_profile(period))) {
        return NULL;
    }
    sampler->period = period;
    return PPU_TAKE(sampler);
}

void ppu_python_sampler_free(struct ppu_python_sampler *sampler)
{
    if (sampler) {
        ppu_profile_free(sampler->profile);
        ppu_map_free(&sampler->locations);
        free(sampler->stack.items);
        free(sampler->frames.items);
        free(sampler);
    }
}

struct ppu_profile *ppu_python_sampler_take(struct ppu_python_sampler *sampler)
{
    struct ppu_profile *profile = new_profile(sampler->period);
    if (profile) {
        PPU_SWAP(profile, sampler->profile);
        ppu_map_free(&sampler->locations);
    }
    return profile;
}

/* False if the stack could not be read just now. Without frames, the thread runs no Python. */
static bool read_stack(struct ppu_python_sampler *sampler, struct ppu_tree_process *process,
                       pid_t thread, int64_t now)
{
    struct ppu_python_stack *stack = &sampler->stack;
    if (!process->state && (process->state = ppu_malloc(sizeof(struct search)))) {
        *(struct search *)process->state = (struct search){.last_sample_time = now};
    }
    struct search *search = process->state;
    if (!search) {
        return false;
    }
    stack->count = 0;
    bool is_read = !search->python.process || ppu_python_read_stack(&search->python, thread, stack);
    if (is_read && stack->count) {
        search->last_sample_time = now;
        search->next_time = now + 2 * sampler->period;
    } else if (now >= search->next_time) {
        /* Searching is slow, so we do it ever more rarely while it gives no sample. */
        search->next_time = now + PPU_MIN((now - search->last_sample_time) / 8, PPU_SECOND);
        if (ppu_python_find(process->id, &search->python)) {
            process->role = PPU_ROLE_SAMPLED;
            is_read = ppu_python_read_stack(&search->python, thread, stack);
        }
    }
    return is_read;
}

/* Whether the thread had a core when we woke. One that has waited longer for a core is passed over:
 * it stands where it was woken or has woken another, which is not where it uses its time. */
static bool was_running(pid_t process, struct ppu_tree_thread *thread)
{
    struct ppu_thread_switches before = thread->switches, *now = &thread->switches;
    if (!ppu_proc_thread_switches(process, thread->id, now) || !now->is_runnable) {
        return false;
    }
    /* Each turn on a core ends with one switch, so this turn has lasted since we read the times. */
    if (thread->times.turns == now->waits + now->preemptions + 1) {
        return true;
    }
    int64_t theirs = ppu_proc_thread_last_run(process, thread->id);
    if (theirs < 0) {
        return now->waits == before.waits;
    }
    /* We may have taken its core ourselves. */
    int64_t since = ppu_proc_thread_last_run(getpid(), gettid()) - theirs;
    return now->preemptions > before.preemptions && since >= 0 && since < LONGEST_LOOK;
}

static bool locate_frames(struct ppu_python_sampler *sampler, const struct ppu_python *python,
                          int64_t now)
{
    if (now - sampler->locations_since > PPU_SECOND) {
        ppu_map_free(&sampler->locations);
        sampler->locations_since = now;
    }
    sampler->frames.count = 0;
    for (size_t i = 0; i < sampler->stack.count; i++) {
        const struct ppu_python_frame *frame = &sampler->stack.items[i];
        uint64_t key = ppu_hash_bytes(frame, sizeof *frame, (uint64_t)python->process);
        uint32_t location = 0;
        if (!ppu_map_get(&sampler->locations, key, &location)) {
            location = ppu_python_locate(python, frame, sampler->profile);
            if (!location || !ppu_map_put(&sampler->locations, key, location)) {
                return false;
            }
        }
        if (!PPU_PUSH(sampler->frames, location)) {
            return false;
        }
    }
    return true;
}

static void charge(struct ppu_python_sampler *sampler, struct ppu_tree_process *process,
                   struct ppu_tree_thread *thread)
{
    int64_t nanos = thread->times.cpu_nanos - thread->charged_nanos;
    /* A new thread stands for those that came and went without being seen. */
    if (!thread->charged_nanos && thread->id != process->id) {
        nanos += process->stray_nanos;
        process->charged_nanos += process->stray_nanos;
        process->stray_nanos = 0;
    }
    thread->charged_nanos = thread->times.cpu_nanos;
    sampler->remainder_nanos +=
        PPU_MIN(nanos, thread->recent_nanos + MOST_PERIODS * sampler->period);
    int64_t count = (sampler->remainder_nanos + sampler->period / 2) / sampler->period;
    if (count > 0) {
        sampler->remainder_nanos -= count * sampler->period;
        ppu_profile_add_sample(sampler->profile, sampler->frames.items, sampler->frames.count, 0,
                               (int64_t[]){count, count * sampler->period});
    }
}

void ppu_python_sample(struct ppu_python_sampler *sampler, struct ppu_tree_process *process,
                       struct ppu_tree_thread *thread)
{
    int64_t now = ppu_clock_steady();
    if (!read_stack(sampler, process, thread->id, now) || !was_running(process->id, thread)) {
        return;
    }
    const struct search *search = process->state;
    if (sampler->stack.count) {
        if (locate_frames(sampler, &search->python, now)) {
            charge(sampler, process, thread);
        }
    } else if (thread->id == process->id ||
               thread->times.cpu_nanos > MOST_PERIODS * sampler->period) {
        /* No function used this time. A young thread is spared: it is only starting or ending. */
        thread->charged_nanos = thread->times.cpu_nanos;
    }
}

#include "capture/java/threads.h"

static const char compiler[] = "(JIT compiler)", collector[] = "(garbage collector)",
                  housekeeping[] = "(JVM)", recorder[] = "(Flight Recorder)";

/* The JVM's own threads are told by how their names start. */
static const struct {
    const char *name;
    const char *job;
} jobs[] = {
    {"C1 Compiler", compiler},
    {"C2 Compiler", compiler},
    {"JVMCI", compiler},
    {"Sweeper thread", compiler},
    {"GC Thread#", collector},
    {"G1 ", collector},
    {"ParGC Thread", collector},
    {"CMS ", collector},
    {"Shenandoah ", collector},
    {"ZWorker", collector},
    {"ZDriver", collector},
    {"ZDirector", collector},
    {"ZStat", collector},
    {"ZUn", collector},
    {"XWorker", collector},
    {"RuntimeWorker#", collector},
    {"StrDedup", collector},
    {"StringDedup", collector},
    {"VM Thread", housekeeping},
    {"VM Periodic Tas", housekeeping},
    {"Service Thread", housekeeping},
    {"Monitor Deflati", housekeeping},
    {"JFR ", recorder},
};

static const char *job_by_name(const struct ppu_java_thread *thread)
{
    for (size_t i = 0; i < PPU_COUNT(jobs); i++) {
        if (ppu_bytes_starts(ppu_bytes_of(thread->stat.name), jobs[i].name)) {
            return jobs[i].job;
        }
    }
    return NULL;
}

const char *ppu_java_thread_job(const struct ppu_java_threads *threads,
                                const struct ppu_java_thread *thread)
{
    if (strcmp(thread->stat.name, "VM Thread") != 0) {
        return job_by_name(thread);
    }
    for (size_t i = 0; i < threads->list.count; i++) {
        const struct ppu_java_thread *other = &threads->list.items[i];
        if (other->process == thread->process && job_by_name(other) == collector) {
            return housekeeping;
        }
    }
    /* The serial collector has no threads of its own, and works in this one. */
    return collector;
}

static struct ppu_java_thread *find_or_add(struct ppu_java_threads *threads, pid_t process,
                                           const struct ppu_tree_thread *seen)
{
    /* The id may be that of a thread which has ended. */
    bool is_new = seen->recent_nanos == seen->times.cpu_nanos;
    uint32_t place = (uint32_t)threads->list.count;
    bool is_listed =
        (!is_new && ppu_map_get(&threads->by_id, (uint64_t)seen->id, &place)) ||
        (PPU_PUSH(threads->list, (struct ppu_java_thread){.process = process, .id = seen->id}) &&
         ppu_map_put(&threads->by_id, (uint64_t)seen->id, place));
    return is_listed ? &threads->list.items[place] : NULL;
}

void ppu_java_threads_visit(struct ppu_java_threads *threads, pid_t process,
                            const struct ppu_tree_thread *seen)
{
    struct ppu_java_thread *thread = find_or_add(threads, process, seen);
    if (!thread) {
        threads->lacks_memory = true;
        return;
    }
    int64_t kernel_before = thread->stat.kernel_nanos;
    struct ppu_thread_stat stat = ppu_proc_thread_stat(process, seen->id);
    if (stat.state) {
        thread->stat = stat;
    }
    thread->queued_nanos = seen->times.queued_nanos;
    struct ppu_java_span span = {threads->look_times.count, seen->recent_nanos,
                                 thread->stat.kernel_nanos - kernel_before};
    threads->lacks_memory |= !PPU_PUSH(thread->spans, span);
}

void ppu_java_threads_end_look(struct ppu_java_threads *threads)
{
    threads->lacks_memory |= !PPU_PUSH(threads->look_times, ppu_clock_now());
}

void ppu_java_threads_free(struct ppu_java_threads *threads)
{
    for (size_t i = 0; i < threads->list.count; i++) {
        free(threads->list.items[i].spans.items);
    }
    free(threads->list.items);
    free(threads->look_times.items);
    ppu_map_free(&threads->by_id);
}

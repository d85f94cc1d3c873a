/* Before JDK 25, the JVM samples by the wall clock. In each period it takes up to five of the
 * threads that are in Java code, and one of those in native methods, whether that runs or is
 * blocked. It goes through both groups in turn. */
#include "capture/java/samples.h"

/* The JVM opens its file a little before it begins to sample. */
#define LONGEST_PREPARATION (250 * PPU_MILLISECOND)

enum {
    JAVA_THREADS_PER_PERIOD = 5,
    /* The JVM fails to walk many stacks, so a sample may take this many times its weight. */
    MOST_STRETCH = 12,
    DOUBTFUL_STRETCH = 2,
};

/* The native methods of these packages and classes only pass a call on to the kernel. */
static const char *const system_callers[] = {
    "java.io.File", "java.io.RandomAccessFile.", "java.io.UnixFileSystem.",
    "java.net.",    "java.lang.Process",         "sun.nio.ch.",
    "sun.nio.fs.",  "io.netty.channel.",
};

void ppu_jvm_free(struct ppu_jvm *jvm)
{
    ppu_jfr_timeline_free(&jvm->timeline);
    free(jvm->samples.items);
}

static int compare_times(const void *left, const void *right)
{
    const struct ppu_java_sample *a = left, *b = right;
    return PPU_COMPARE(a->moment.time_nanos, b->moment.time_nanos);
}

static int compare_threads(const void *left, const void *right)
{
    const struct ppu_java_sample *a = left, *b = right;
    return a->thread != b->thread ? PPU_COMPARE(a->thread, b->thread) : compare_times(a, b);
}

static pid_t id_in_samples(const struct ppu_jvm *jvm, const struct ppu_java_thread *thread)
{
    bool is_carrier = jvm->has_virtual_threads &&
                      ppu_bytes_starts(ppu_bytes_of(thread->stat.name), "ForkJoinPool-");
    return is_carrier ? PPU_JAVA_CARRIERS : thread->id;
}

static struct ppu_java_sample *first_from(const struct ppu_jvm *jvm, pid_t thread, size_t look)
{
    size_t low = 0, high = jvm->samples.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct ppu_java_sample *sample = &jvm->samples.items[middle];
        if (sample->thread < thread || (sample->thread == thread && sample->look < look)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return jvm->samples.items + low;
}

struct ppu_java_range ppu_jvm_samples_of(const struct ppu_jvm *jvm,
                                         const struct ppu_java_thread *thread, size_t first_look,
                                         size_t end_look)
{
    pid_t id = id_in_samples(jvm, thread);
    return (struct ppu_java_range){first_from(jvm, id, first_look), first_from(jvm, id, end_look)};
}

static uint32_t leaf_function(const struct ppu_jvm *jvm, const struct ppu_java_sample *sample)
{
    const struct ppu_jfr_timeline *timeline = &jvm->timeline;
    size_t leaf = timeline->stacks.items[sample->moment.stack].sample.first_frame;
    return ppu_location_lines(timeline->profile, timeline->frames.items[leaf])->function;
}

static bool is_system_call(const struct ppu_jvm *jvm, const struct ppu_java_sample *sample)
{
    const struct ppu_profile *profile = jvm->timeline.profile;
    uint32_t name = profile->functions.items[leaf_function(jvm, sample)].name;
    for (size_t i = 0; i < PPU_COUNT(system_callers); i++) {
        if (ppu_bytes_starts(profile->strings.items[name], system_callers[i])) {
            return true;
        }
    }
    return false;
}

/* Samples by the CPU clock make the others needless. */
static bool take_usable_moments(struct ppu_jvm *jvm)
{
    const struct ppu_jfr_timeline *timeline = &jvm->timeline;
    bool has_cpu_clock = false;
    for (size_t i = 0; i < timeline->moments.count; i++) {
        const struct ppu_jfr_moment *moment = &timeline->moments.items[i];
        has_cpu_clock |= moment->sampler == PPU_JFR_ON_CPU;
        jvm->first_sample_time = PPU_MIN(jvm->first_sample_time, moment->time_nanos);
    }
    if (!PPU_RESERVE(jvm->samples, timeline->moments.count + 1)) {
        return false;
    }
    for (size_t i = 0; i < timeline->moments.count; i++) {
        struct ppu_jfr_moment moment = timeline->moments.items[i];
        const struct ppu_jfr_stack *stack = &timeline->stacks.items[moment.stack];
        if (stack->sample.depth && (moment.sampler == PPU_JFR_ON_CPU) == has_cpu_clock) {
            struct ppu_java_sample sample = {.moment = moment, .thread = (pid_t)stack->thread};
            sample.is_system_call =
                moment.sampler == PPU_JFR_IN_NATIVE && is_system_call(jvm, &sample);
            jvm->has_virtual_threads |= sample.thread == PPU_JAVA_CARRIERS;
            jvm->samples.items[jvm->samples.count++] = sample;
        }
    }
    return true;
}

static void count_looks(struct ppu_jvm *jvm)
{
    size_t look = 0;
    for (size_t i = 0; i < jvm->samples.count; i++) {
        struct ppu_java_sample *sample = &jvm->samples.items[i];
        while (look < jvm->threads->look_times.count &&
               jvm->threads->look_times.items[look] < sample->moment.time_nanos) {
            look++;
        }
        sample->look = look;
    }
}

/* A sample stands for the time that the sampler takes to get round its group of threads. The
 * group's size is the length of the latest run of samples in which no thread comes twice. */
static bool weigh_by_turns(struct ppu_jvm *jvm, enum ppu_jfr_sampler sampler, int per_period)
{
    PPU_AUTO(ppu_map_free) struct ppu_map last_turns = {0};
    uint32_t turn = 0, run_start = 0;
    for (size_t i = 0; i < jvm->samples.count; i++) {
        struct ppu_java_sample *sample = &jvm->samples.items[i];
        if (sample->moment.sampler != sampler) {
            continue;
        }
        uint32_t last_turn = ppu_map_value(&last_turns, (uint64_t)sample->thread);
        if (!ppu_map_put(&last_turns, (uint64_t)sample->thread, ++turn)) {
            return false;
        }
        run_start = PPU_MAX(run_start, last_turn);
        /* Threads that each live for one sample would make the run endless. */
        double group = last_turn ? turn - run_start : 1;
        sample->weight = (double)jvm->period * PPU_MAX(group / per_period, 1);
    }
    return true;
}

/* How often a native method was sampled, and how often its thread did not run at all then. */
struct method {
    double samples, blocked;
};

static void find_blocked_samples(const struct ppu_jvm *jvm, const struct ppu_java_thread *thread,
                                 struct method *methods)
{
    const struct ppu_java_span *span = thread->spans.items, *end = span + thread->spans.count;
    struct ppu_java_range own = ppu_jvm_samples_of(jvm, thread, span->look, SIZE_MAX);
    bool is_carrier = id_in_samples(jvm, thread) == PPU_JAVA_CARRIERS;
    for (struct ppu_java_sample *sample = own.first; sample < own.end; sample++) {
        while (span < end && span->look < sample->look) {
            span++;
        }
        bool has_run = span < end && span->look == sample->look;
        bool may_have_ended = sample->look == end[-1].look + 1;
        sample->is_stray &= !has_run && (is_carrier || may_have_ended);
        if (sample->moment.sampler == PPU_JFR_IN_NATIVE && !is_carrier) {
            struct method *method = &methods[leaf_function(jvm, sample)];
            method->samples++;
            if (!has_run && !may_have_ended) {
                method->blocked++;
                sample->weight = 0;
            }
        }
    }
}

/* Waits that are shorter than a look show only in the sum: a thread's samples then stand for more
 * time than it was runnable. Java code does not block, so the excess is in native methods. */
static void discount_short_waits(const struct ppu_jvm *jvm, const struct ppu_java_thread *thread)
{
    double left = (double)thread->queued_nanos, native = 0;
    for (size_t i = 0; i < thread->spans.count; i++) {
        left += (double)thread->spans.items[i].cpu_nanos;
    }
    struct ppu_java_range own = ppu_jvm_samples_of(jvm, thread, 0, SIZE_MAX);
    for (const struct ppu_java_sample *sample = own.first; sample < own.end; sample++) {
        if (sample->moment.sampler != PPU_JFR_IN_NATIVE) {
            left -= sample->weight;
        } else if (!sample->is_system_call) {
            native += sample->weight;
        }
    }
    double share = native > 0 ? PPU_MIN(PPU_MAX(left, 0) / native, 1) : 1;
    for (struct ppu_java_sample *sample = own.first; sample < own.end; sample++) {
        if (sample->moment.sampler == PPU_JFR_IN_NATIVE && !sample->is_system_call) {
            sample->weight *= share;
            sample->room *= share * share;
        }
    }
}

static bool discount_waits(struct ppu_jvm *jvm)
{
    PPU_AUTO_FREE struct method *methods =
        ppu_calloc(jvm->timeline.profile->functions.count, sizeof *methods);
    if (!methods) {
        return false;
    }
    const struct ppu_java_thread *threads = jvm->threads->list.items;
    for (size_t i = 0; i < jvm->threads->list.count; i++) {
        if (threads[i].process == jvm->process) {
            find_blocked_samples(jvm, &threads[i], methods);
        }
    }
    for (size_t i = 0; i < jvm->samples.count; i++) {
        struct ppu_java_sample *sample = &jvm->samples.items[i];
        struct method method = methods[leaf_function(jvm, sample)];
        if (sample->moment.sampler == PPU_JFR_IN_NATIVE && method.blocked > 0) {
            sample->weight *= 1 - method.blocked / method.samples;
        }
        bool mostly_waits = method.blocked > method.samples / 2;
        sample->room = sample->weight * (mostly_waits ? DOUBTFUL_STRETCH : MOST_STRETCH);
    }
    for (size_t i = 0; i < jvm->threads->list.count; i++) {
        if (threads[i].process == jvm->process &&
            id_in_samples(jvm, &threads[i]) != PPU_JAVA_CARRIERS) {
            discount_short_waits(jvm, &threads[i]);
        }
    }
    return true;
}

bool ppu_jvm_list_samples(struct ppu_jvm *jvm)
{
    jvm->first_sample_time = jvm->timeline.start_nanos + LONGEST_PREPARATION;
    if (!take_usable_moments(jvm)) {
        return false;
    }
    PPU_SORT(jvm->samples, compare_times);
    count_looks(jvm);
    if (!weigh_by_turns(jvm, PPU_JFR_IN_JAVA, JAVA_THREADS_PER_PERIOD) ||
        !weigh_by_turns(jvm, PPU_JFR_IN_NATIVE, 1)) {
        return false;
    }
    for (size_t i = 0; i < jvm->samples.count; i++) {
        struct ppu_java_sample *sample = &jvm->samples.items[i];
        uint32_t place;
        if (ppu_map_get(&jvm->threads->by_id, (uint64_t)sample->thread, &place)) {
            sample->thread = id_in_samples(jvm, &jvm->threads->list.items[place]);
        }
        if (sample->moment.sampler == PPU_JFR_ON_CPU) {
            sample->weight = (double)PPU_MAX(sample->moment.cpu_nanos, jvm->period);
        }
        /* A sample is a stray until discount_waits finds that a look saw its thread. */
        sample->is_stray = true;
    }
    PPU_SORT(jvm->samples, compare_threads);
    return discount_waits(jvm);
}

/* What a thread used between two looks is shared among its samples of that time, or else goes to
 * their neighbours. Time that no sample has room for ends up in the profile as not sampled. */
#include "capture/java/samples.h"

#include "format/reader.h"

#define START_UP "(JVM start-up)"
/* The kernel's count of its own time lags by up to this much. */
#define KERNEL_TIME_LAG (20.0 * PPU_MILLISECOND)

enum { FARTHEST_NEIGHBOUR = 256, STRAY_STRETCH = 2 };

struct ledger {
    struct ppu_jvm *jvm;
    double *stack_nanos; /* For each of the timeline's stacks. */
    double start_up_nanos;
    double remainder_nanos; /* What rounding to whole periods has left over. */
};

/* Returns how much the sample took. */
static double give(struct ledger *ledger, struct ppu_java_sample *sample, double nanos)
{
    nanos = PPU_MIN(nanos, sample->room);
    sample->room -= nanos;
    ledger->stack_nanos[sample->moment.stack] += nanos;
    return nanos;
}

static double total_weight(struct ppu_java_range range, bool of_system_calls)
{
    double total = 0;
    for (const struct ppu_java_sample *sample = range.first; sample < range.end; sample++) {
        total += sample->is_system_call == of_system_calls ? sample->weight : 0;
    }
    return total;
}

/* Returns how much they took. */
static double share(struct ledger *ledger, struct ppu_java_range range, bool of_system_calls,
                    double nanos)
{
    double total = total_weight(range, of_system_calls), taken = 0;
    for (struct ppu_java_sample *sample = range.first; sample < range.end && total > 0; sample++) {
        if (sample->is_system_call == of_system_calls) {
            taken += give(ledger, sample, nanos * sample->weight / total);
        }
    }
    return taken;
}

static bool can_bridge(const struct ppu_java_sample *sample)
{
    return !sample->is_system_call && sample->room > 0;
}

/* Shares time in which a thread had no sample between the samples on either side of `place`. If
 * it is too much for them, the thread was in code that the JVM cannot sample, and they get none. */
static void bridge_gap(struct ledger *ledger, struct ppu_java_range all,
                       struct ppu_java_sample *place, double nanos)
{
    struct ppu_java_sample *sides[2] = {NULL, NULL};
    for (ptrdiff_t i = 0; i < FARTHEST_NEIGHBOUR && nanos >= 1; i++) {
        if (!sides[0] && i < place - all.first && can_bridge(place - i - 1)) {
            sides[0] = place - i - 1;
        }
        if (!sides[1] && i < all.end - place && can_bridge(place + i)) {
            sides[1] = place + i;
        }
    }
    double room = (sides[0] ? sides[0]->room : 0) + (sides[1] ? sides[1]->room : 0);
    for (size_t i = 0; i < PPU_COUNT(sides) && nanos <= room; i++) {
        if (sides[i]) {
            give(ledger, sides[i], nanos * sides[i]->room / room);
        }
    }
}

/* The part of the time up to this look that passed before the JVM began to sample. */
static double share_of_start_up(const struct ppu_jvm *jvm, size_t look)
{
    const int64_t *times = jvm->threads->look_times.items;
    if (times[look] <= jvm->first_sample_time) {
        return 1;
    }
    return look && times[look - 1] < jvm->first_sample_time
               ? (double)(jvm->first_sample_time - times[look - 1]) /
                     (double)(times[look] - times[look - 1])
               : 0;
}

static void charge_thread(struct ledger *ledger, const struct ppu_java_thread *thread)
{
    struct ppu_java_range all = ppu_jvm_samples_of(ledger->jvm, thread, 0, SIZE_MAX);
    double kernel_nanos = 0, gap_nanos = 0;
    struct ppu_java_sample *gap_place = all.first;
    for (size_t i = 0; i < thread->spans.count; i++) {
        struct ppu_java_span span = thread->spans.items[i];
        double start_up = share_of_start_up(ledger->jvm, span.look);
        double nanos = (double)span.cpu_nanos * (1 - start_up);
        ledger->start_up_nanos += (double)span.cpu_nanos * start_up;
        struct ppu_java_range own =
            ppu_jvm_samples_of(ledger->jvm, thread, span.look, span.look + 1);

        /* A system call gets no more than the kernel's time, so it gets nothing for a wait. */
        kernel_nanos =
            PPU_MIN(kernel_nanos, KERNEL_TIME_LAG) + (double)span.kernel_nanos * (1 - start_up);
        double calls = total_weight(own, true);
        if (calls > 0) {
            double fair = nanos * calls / (calls + total_weight(own, false));
            double in_calls = share(ledger, own, true, PPU_MIN(fair, kernel_nanos));
            kernel_nanos -= in_calls;
            nanos -= in_calls;
        }
        double taken = share(ledger, own, false, nanos);
        gap_nanos += nanos - taken;
        gap_place = own.first;
        if (taken > 0) {
            bridge_gap(ledger, all, gap_place, gap_nanos);
            gap_nanos = 0;
        }
    }
    bridge_gap(ledger, all, gap_place, gap_nanos);
}

/* No look saw the last moments of a thread, nor any of one that was short-lived. `nanos` is
 * what they used together, or negative if that is not known. */
static void charge_strays(struct ledger *ledger, double nanos)
{
    struct ppu_java_sample *samples = ledger->jvm->samples.items;
    double total = 0;
    for (size_t i = 0; i < ledger->jvm->samples.count; i++) {
        samples[i].is_stray &= !samples[i].is_system_call;
        total += samples[i].is_stray ? samples[i].weight : 0;
    }
    for (size_t i = 0; i < ledger->jvm->samples.count && total > 0; i++) {
        if (samples[i].is_stray) {
            double stretch = nanos < 0 ? 1 : PPU_MIN(nanos / total, STRAY_STRETCH);
            give(ledger, &samples[i], samples[i].weight * stretch);
        }
    }
}

static void add_sample(struct ledger *ledger, const uint32_t *frames, struct ppu_sample sample,
                       double nanos)
{
    int64_t period = ledger->jvm->period;
    ledger->remainder_nanos += nanos;
    int64_t count = (int64_t)(ledger->remainder_nanos / (double)period + 0.5);
    if (count > 0 && nanos > 0) {
        ledger->remainder_nanos -= (double)(count * period);
        ppu_profile_add_sample(ledger->jvm->timeline.profile, frames + sample.first_frame,
                               sample.depth, sample.label_set, (int64_t[]){count, count * period});
    }
}

static void add_job(struct ledger *ledger, const char *job, const char *thread_name, double nanos)
{
    struct ppu_profile *profile = ledger->jvm->timeline.profile;
    uint32_t frame = ppu_profile_frame(profile, ppu_bytes_of(job), PPU_LITERAL(""), 0);
    uint32_t label_set = ppu_reader_thread_label(profile, ppu_bytes_of(thread_name));
    add_sample(ledger, &frame, (struct ppu_sample){.depth = 1, .label_set = label_set}, nanos);
}

ppu_status ppu_jvm_charge(struct ppu_jvm *jvm, int64_t cpu_nanos, struct ppu_error *err)
{
    const struct ppu_jfr_timeline *timeline = &jvm->timeline;
    PPU_AUTO_FREE double *stack_nanos = ppu_calloc(timeline->stacks.count + 1, sizeof *stack_nanos);
    if (!stack_nanos || !ppu_jvm_list_samples(jvm)) {
        return ppu_out_of_memory(err);
    }
    ppu_profile_set_period(timeline->profile, "cpu", "nanoseconds", jvm->period);
    struct ledger ledger = {.jvm = jvm, .stack_nanos = stack_nanos};
    int64_t unseen_nanos = cpu_nanos;
    for (size_t i = 0; i < jvm->threads->list.count; i++) {
        const struct ppu_java_thread *thread = &jvm->threads->list.items[i];
        if (thread->process != jvm->process) {
            continue;
        }
        int64_t nanos = 0;
        for (size_t j = 0; j < thread->spans.count; j++) {
            nanos += thread->spans.items[j].cpu_nanos;
        }
        unseen_nanos -= nanos;
        const char *job = ppu_java_thread_job(jvm->threads, thread);
        if (job) {
            add_job(&ledger, job, thread->stat.name, (double)nanos);
        } else {
            charge_thread(&ledger, thread);
        }
    }
    charge_strays(&ledger, cpu_nanos < 0 ? -1 : (double)PPU_MAX(unseen_nanos, 0));
    add_job(&ledger, START_UP, "", ledger.start_up_nanos);
    for (size_t i = 0; i < timeline->stacks.count; i++) {
        add_sample(&ledger, timeline->frames.items, timeline->stacks.items[i].sample,
                   stack_nanos[i]);
    }
    return ppu_profile_check(timeline->profile, err);
}

/* A jdk.ObjectAllocationSample weighs all that its thread allocated since its sample before. So on
 * a JVM that was running already, a thread's first sample holds its whole earlier life. */
#include "base/clock.h"
#include "format/jfr/recording.h"

enum {
    START_UP_BYTES = 64 << 20, /* A JVM allocates less than this while it starts. */
    /* Its compiler threads, which precede any recording, allocate less than this. */
    JVM_THREADS_BYTES = 1 << 20,
    OUTLIER_FACTOR = 8,
};

void ppu_jfr_first_samples_begin_chunk(struct ppu_jfr_recording *recording)
{
    struct ppu_jfr_first_samples *first = &recording->first_samples;
    size_t count = recording->spans.count;
    int64_t gap =
        count ? recording->chunk->header.start_nanos - recording->spans.items[count - 1].end : 0;
    if (gap > PPU_SECOND || gap < -PPU_SECOND) {
        first->threads.count = 0;
        ppu_map_free(&first->threads.positions);
        first->has_its_start = first->tells_thread_starts = false;
    }
}

struct ppu_jfr_allocator *ppu_jfr_allocator(struct ppu_jfr_first_samples *first, uint64_t thread)
{
    return PPU_FIND_OR_PUSH(first->threads, thread, (struct ppu_jfr_allocator){.thread = thread});
}

static bool is_suspect(const struct ppu_jfr_allocator *thread)
{
    return thread->has_sample && !thread->is_settled;
}

/* A virtual thread's sample weighs what its carrier allocated, so its first is like any other. */
static ppu_status settle_virtual_threads(struct ppu_jfr_recording *recording)
{
    struct ppu_jfr_chunk *chunk = recording->chunk;
    const struct ppu_jfr_type *type = ppu_jfr_type_by_name(&chunk->metadata, "java.lang.Thread");
    for (size_t i = 0; i < recording->first_samples.threads.count; i++) {
        struct ppu_jfr_allocator *thread = &recording->first_samples.threads.items[i];
        if (is_suspect(thread)) {
            thread->is_settled =
                ppu_jfr_look_up(chunk, type, thread->thread).values[PPU_JFR_IS_VIRTUAL];
            PPU_TRY(ppu_jfr_charge_look_ups(recording));
        }
    }
    return PPU_OK;
}

static bool are_from_before(const struct ppu_jfr_recording *recording)
{
    const struct ppu_jfr_tallies *tallies = &recording->tallies[PPU_JFR_SAMPLED_ALLOC];
    double count = 0, bytes = 0, other_count = 0, other_bytes = 0;
    for (size_t i = 0; i < recording->first_samples.threads.count; i++) {
        const struct ppu_jfr_allocator *thread = &recording->first_samples.threads.items[i];
        count += is_suspect(thread);
        bytes += is_suspect(thread) ? (double)thread->bytes : 0;
    }
    if (recording->first_samples.has_its_start && recording->first_samples.tells_thread_starts) {
        return bytes > JVM_THREADS_BYTES;
    }
    /* The events do not tell which threads are older than the recording, so the weights must. */
    for (size_t i = 0; i < tallies->list.count; i++) {
        other_count += (double)tallies->list.items[i].events;
        other_bytes += (double)tallies->list.items[i].amount;
    }
    other_count -= count;
    other_bytes -= bytes;
    double most = other_count > 0 ? OUTLIER_FACTOR * other_bytes / other_count : START_UP_BYTES;
    return bytes > START_UP_BYTES && bytes > most * count;
}

ppu_status ppu_jfr_first_samples_leave_out(struct ppu_jfr_recording *recording)
{
    struct ppu_jfr_first_samples *first = &recording->first_samples;
    PPU_TRY(settle_virtual_threads(recording));
    bool are_false = are_from_before(recording);
    for (size_t i = 0; i < first->threads.count; i++) {
        struct ppu_jfr_allocator *thread = &first->threads.items[i];
        if (are_false && is_suspect(thread)) {
            recording->tallies[PPU_JFR_SAMPLED_ALLOC].list.items[thread->tally].amount -=
                thread->bytes;
            first->left_out++;
            first->bytes_left_out =
                ppu_reader_sum(recording->reader, first->bytes_left_out, thread->bytes);
        }
        thread->is_settled |= thread->has_sample;
    }
    /* Each chunk goes through the list, and a file can have many of both. */
    return ppu_reader_spend_frames(recording->reader, first->threads.count);
}

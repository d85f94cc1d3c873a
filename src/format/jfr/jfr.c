/* Java Flight Recorder files: a run of chunks, each complete in itself. One is held at a time. */
#include "base/digest.h"
#include "format/feed.h"
#include "format/jfr/recording.h"

#include <inttypes.h>

#define MAGIC PPU_LITERAL("FLR\0")

/* Offsets into a chunk are kept in 32 bits. */
enum { MAX_CHUNK_SIZE = INT32_MAX, VERSION_END = 8, LARGEST_USUAL_CHUNK = 32 << 20 };

enum arrival { WHOLE_CHUNK, FLUSHED_PART, UNFINISHED_CHUNK, END };

static bool starts(struct ppu_bytes input)
{
    return ppu_bytes_equal(ppu_bytes_head(input, MAGIC.size), MAGIC);
}

static void forget_tallies(struct ppu_jfr_recording *recording)
{
    for (size_t i = 0; i < PPU_JFR_FAMILY_COUNT; i++) {
        free(recording->tallies[i].list.items);
        ppu_index_free(&recording->tallies[i].index);
        recording->tallies[i] = (struct ppu_jfr_tallies){0};
    }
}

static void free_recording(struct ppu_jfr_recording *recording)
{
    forget_tallies(recording);
    for (size_t i = 0; i < PPU_JFR_FAMILY_COUNT; i++) {
        ppu_profile_free(recording->results[i].profile);
    }
    ppu_buffer_free(&recording->text);
    free(recording->native_heap.calls.items);
    free(recording->native_heap.stacks.items);
    free(recording->native_heap.frames.items);
    free(recording->setting_offsets.items);
    free(recording->spans.items);
    ppu_keyed_free(&recording->first_samples.threads);
}

static ppu_status refuse_version(const struct ppu_jfr_header *header, struct ppu_error *err)
{
    return ppu_fail(err, PPU_NOT_PROFILE,
                    "record with OpenJDK 8u262, with JDK 11 to 25, or with async-profiler",
                    "is a JFR recording in format %" PRIu64 ".%" PRIu64 "%s, and only 2.x is read",
                    header->major, header->minor,
                    header->major == 0   ? " (Oracle JDK 7 or 8)"
                    : header->major == 1 ? " (JDK 9 or 10)"
                                         : "");
}

/* Growing step by step would take more than a chunk needs. But the stated size may be wrong. */
static ppu_status make_room(struct ppu_buffer *bytes, uint64_t stated_size, struct ppu_error *err)
{
    size_t size = (size_t)PPU_MIN(stated_size, LARGEST_USUAL_CHUNK);
    if (size > bytes->capacity) {
        PPU_AUTO_BUFFER smaller = ppu_buffer_take(bytes);
        ppu_buffer_reserve(bytes, size);
        ppu_buffer_add(bytes, ppu_buffer_bytes(&smaller));
    }
    return ppu_buffer_check(bytes, err);
}

/* Reads the next chunk into `bytes`. On entry `*arrival` tells of the one before. */
static ppu_status fetch_chunk(struct ppu_reader *reader, struct ppu_feed *feed,
                              struct ppu_buffer *bytes, enum arrival *arrival)
{
    bytes->size = 0;
    PPU_TRY(ppu_feed_read(feed, PPU_JFR_HEADER_SIZE, bytes, reader->err));
    struct ppu_bytes start = ppu_bytes_head(ppu_buffer_bytes(bytes), MAGIC.size);
    bool is_chunk = ppu_bytes_equal(start, ppu_bytes_head(MAGIC, start.size));
    /* Events that were written after the last flush cannot be named. */
    if (!start.size || (!is_chunk && *arrival == FLUSHED_PART)) {
        *arrival = END;
        return PPU_OK;
    }
    if (!is_chunk) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE, PPU_JFR_DAMAGE_HINT,
                        "it does not start as a chunk");
    }
    struct ppu_jfr_header header = ppu_jfr_header_parse(ppu_buffer_bytes(bytes));
    if (bytes->size >= VERSION_END && header.major != 2) {
        return refuse_version(&header, reader->err);
    }
    *arrival = UNFINISHED_CHUNK;
    if (!header.size || !header.checkpoint_offset || !header.metadata_offset) {
        return PPU_OK;
    }
    size_t limit = PPU_MIN(feed->limit, (size_t)MAX_CHUNK_SIZE);
    if (header.size > limit) {
        return ppu_fail(reader->err, PPU_LIMIT,
                        "record with a smaller chunk size, or raise -max_input_size, up to 2 GiB",
                        "it is larger than the limit of %zu bytes", limit);
    }
    PPU_TRY(make_room(bytes, header.size, reader->err));
    PPU_TRY(ppu_feed_read(feed, (size_t)header.size, bytes, reader->err));
    if (bytes->size >= header.size) {
        *arrival = header.is_being_written ? FLUSHED_PART : WHOLE_CHUNK;
    }
    return PPU_OK;
}

static ppu_status read_chunk(struct ppu_jfr_recording *recording, struct ppu_bytes bytes)
{
    struct ppu_error *err = recording->reader->err;
    PPU_AUTO(ppu_jfr_chunk_free)
    struct ppu_jfr_chunk chunk = {.bytes = bytes, .header = ppu_jfr_header_parse(bytes)};
    PPU_TRY(ppu_jfr_chunk_open(&chunk, err));
    int64_t events_before[PPU_JFR_FAMILY_COUNT];
    for (size_t i = 0; i < PPU_JFR_FAMILY_COUNT; i++) {
        events_before[i] = recording->results[i].events;
    }
    recording->chunk = &chunk;
    ppu_status status = ppu_jfr_events_read(recording);
    status = status == PPU_OK ? ppu_jfr_samples_add(recording) : status;
    recording->chunk = NULL;
    forget_tallies(recording);
    PPU_TRY(status);
    int64_t start = chunk.header.start_nanos;
    struct ppu_jfr_span span = {start, start + chunk.header.duration_nanos, 0};
    for (size_t i = 0; i < PPU_JFR_FAMILY_COUNT; i++) {
        span.families |= recording->results[i].events > events_before[i] ? 1u << i : 0;
    }
    return PPU_PUSH(recording->spans, span) ? PPU_OK : ppu_out_of_memory(err);
}

/* A chunk that is left out still tells how the samplers were set for those after it. */
static ppu_status read_settings_only(struct ppu_jfr_recording *recording, struct ppu_bytes bytes)
{
    PPU_AUTO(free_recording)
    struct ppu_jfr_recording scratch = {.reader = recording->reader,
                                        .settings = recording->settings,
                                        .load.processors = recording->load.processors};
    memcpy(scratch.datadog_periods, recording->datadog_periods, sizeof scratch.datadog_periods);
    PPU_TRY(read_chunk(&scratch, bytes));
    recording->settings = scratch.settings;
    recording->load.processors = scratch.load.processors;
    memcpy(recording->datadog_periods, scratch.datadog_periods, sizeof scratch.datadog_periods);
    return PPU_OK;
}

static ppu_status take_chunk(struct ppu_jfr_recording *recording, struct ppu_bytes bytes,
                             size_t index)
{
    struct ppu_reader *reader = recording->reader;
    if (!PPU_PUSH(reader->loaded->chunks, ppu_fingerprint(bytes, 0))) {
        return ppu_out_of_memory(reader->err);
    }
    const struct ppu_read_options *options = reader->options;
    bool is_skipped = options->skipped_chunks &&
                      (index >= options->chunk_count || options->skipped_chunks[index]);
    return is_skipped ? read_settings_only(recording, bytes) : read_chunk(recording, bytes);
}

static ppu_status tell_of_unfinished(const struct ppu_reader *reader, enum arrival arrival,
                                     size_t number)
{
    if (arrival == UNFINISHED_CHUNK && number == 1) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE,
                        "stop the recording, or save it with `jcmd PID JFR.dump`, before it is "
                        "copied or the JVM is killed",
                        "truncated: the recording has no finished chunk");
    }
    if (arrival == UNFINISHED_CHUNK || arrival == FLUSHED_PART) {
        ppu_warn_of(reader->notes, PPU_FLAW_TRUNCATED,
                    "chunk %zu is unfinished, so %s; the JVM was killed, or the file was copied "
                    "before the recording stopped",
                    number,
                    arrival == FLUSHED_PART ? "only what was flushed of it is read"
                                            : "only those before it are read");
    }
    return PPU_OK;
}

static ppu_status read_chunks(struct ppu_jfr_recording *recording, struct ppu_feed *feed)
{
    struct ppu_reader *reader = recording->reader;
    PPU_AUTO_BUFFER bytes = {0};
    enum arrival arrival = WHOLE_CHUNK;
    for (size_t number = 1;; number++) {
        ppu_status status = fetch_chunk(reader, feed, &bytes, &arrival);
        if (status == PPU_NOT_PROFILE && number == 1) {
            reader->is_unread_kind = true;
            return status;
        }
        reader->err->status = status = status == PPU_NOT_PROFILE ? PPU_BAD_PROFILE : status;
        PPU_TRY_AT(status, reader->err, "chunk %zu", number);
        PPU_TRY(tell_of_unfinished(reader, arrival, number));
        if (arrival == END || arrival == UNFINISHED_CHUNK) {
            return PPU_OK;
        }
        reader->fed_size += reader->feed ? bytes.size : 0;
        PPU_TRY_AT(take_chunk(recording, ppu_buffer_bytes(&bytes), number - 1), reader->err,
                   "chunk %zu", number);
    }
}

static ppu_status read_jfr(struct ppu_reader *reader)
{
    PPU_AUTO(ppu_feed_free)
    struct ppu_feed in_memory = ppu_feed_of(reader->rest, -1, reader->options);
    reader->rest.size = 0;
    PPU_AUTO(free_recording) struct ppu_jfr_recording recording = {.reader = reader};
    PPU_TRY(read_chunks(&recording, reader->feed ? reader->feed : &in_memory));
    return ppu_jfr_profiles_emit(&recording);
}

ppu_status ppu_jfr_timeline_read(int fd, const struct ppu_cancel *cancel,
                                 struct ppu_jfr_timeline *timeline, const struct ppu_notes *notes,
                                 struct ppu_error *err)
{
    struct ppu_read_options options = {.cancel = cancel};
    PPU_AUTO(ppu_feed_free) struct ppu_feed feed = ppu_feed_of(PPU_LITERAL(""), fd, &options);
    PPU_AUTO(ppu_loaded_free) struct ppu_loaded loaded = {0};
    PPU_AUTO(ppu_reader_free)
    struct ppu_reader reader = {
        .feed = &feed, .options = &options, .notes = notes, .err = err, .loaded = &loaded};
    PPU_AUTO(free_recording)
    struct ppu_jfr_recording recording = {.reader = &reader, .timeline = timeline};
    struct ppu_jfr_result *result = &recording.results[PPU_JFR_TIMELINE];
    reader.profile = ppu_profile_new();
    result->profile = ppu_jfr_profile_new(PPU_JFR_TIMELINE);
    if (!reader.profile || !result->profile) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(read_chunks(&recording, &feed));
    timeline->start_nanos = recording.spans.count ? recording.spans.items[0].start : 0;
    timeline->profile = PPU_TAKE(result->profile);
    return PPU_OK;
}

void ppu_jfr_timeline_free(struct ppu_jfr_timeline *timeline)
{
    ppu_profile_free(timeline->profile);
    free(timeline->moments.items);
    free(timeline->stacks.items);
    free(timeline->frames.items);
}

const struct ppu_input_format ppu_jfr_format = {"JFR", starts, read_jfr};

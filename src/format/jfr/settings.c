/* The samplers' settings, which tell what a sample weighs. */
#include "base/clock.h"
#include "format/jfr/recording.h"
#include "profile/units.h"

#include <stdio.h>

/* What async-profiler means by an interval of 0. */
#define DEFAULT_CPU_INTERVAL (10 * PPU_MILLISECOND)
#define DEFAULT_WALL_INTERVAL (50 * PPU_MILLISECOND)

/* Gives the nanoseconds in a text such as "20 ms", and 0 for a word such as "everyChunk". */
static int64_t parse_timespan(struct ppu_bytes text)
{
    int64_t count, nanos;
    if (!ppu_scan_count(&text, &count)) {
        return 0;
    }
    struct ppu_unit unit = ppu_unit_parse(ppu_bytes_trim(text).data);
    return unit.dimension == PPU_UNIT_TIME && !__builtin_mul_overflow(count, unit.scale, &nanos)
               ? nanos
               : 0;
}

/* A chunk may come from another producer than the one before, so its settings start afresh. */
static struct ppu_jfr_settings *settings_to_change(struct ppu_jfr_recording *recording)
{
    if (!recording->chunk_has_settings) {
        recording->settings = (struct ppu_jfr_settings){0};
        recording->chunk_has_settings = true;
    }
    return &recording->settings;
}

/* `value` has a zero byte after it. */
static void apply(struct ppu_jfr_recording *recording, struct ppu_bytes owner,
                  struct ppu_bytes name, struct ppu_bytes value)
{
    struct ppu_bytes digits = value;
    int64_t number = 0;
    bool is_number = ppu_scan_count(&digits, &number);
    bool is_of_sampler = ppu_bytes_is(owner, "jdk.ExecutionSample");
    if (is_of_sampler && ppu_bytes_is(name, "period") && parse_timespan(value)) {
        settings_to_change(recording)->jdk_period = parse_timespan(value);
    } else if (is_of_sampler && ppu_bytes_is(name, "interval")) {
        settings_to_change(recording)->interval = number;
    } else if (is_of_sampler && ppu_bytes_is(name, "wall") && is_number) {
        settings_to_change(recording)->wall_interval = number;
        recording->settings.has_wall_sampler = true;
    } else if (ppu_bytes_is(owner, "jdk.ActiveRecording") && ppu_bytes_is(name, "event")) {
        settings_to_change(recording)->is_async_profiler = true;
        snprintf(recording->settings.event, sizeof recording->settings.event, "%s", value.data);
    } else if (ppu_bytes_is(owner, "jdk.ObjectAllocationInNewTLAB") &&
               ppu_bytes_is(name, "alloc")) {
        settings_to_change(recording)->alloc_interval = number;
    } else if (ppu_bytes_is(owner, "profiler.Malloc") && ppu_bytes_is(name, "nativemem")) {
        settings_to_change(recording)->malloc_interval = number;
    } else if (ppu_bytes_is(owner, "jdk.ThreadStart") && ppu_bytes_is(name, "enabled")) {
        recording->first_samples.tells_thread_starts |= ppu_bytes_is(value, "true");
    }
}

static ppu_status read_setting(struct ppu_jfr_recording *recording,
                               const struct ppu_jfr_record *event)
{
    struct ppu_jfr_chunk *chunk = recording->chunk;
    const struct ppu_jfr_type *owner =
        ppu_jfr_type_by_id(&chunk->metadata, event->values[PPU_JFR_ID]);
    struct ppu_buffer *text = &recording->text;
    text->size = 0;
    ppu_jfr_add_text(chunk, event, PPU_JFR_NAME, text);
    size_t name_size = text->size;
    ppu_jfr_add_text(chunk, event, PPU_JFR_VALUE, text);
    struct ppu_bytes both = {ppu_buffer_text(text), text->size};
    PPU_TRY(ppu_buffer_check(text, recording->reader->err));
    if (owner) {
        apply(recording, ppu_bytes_of(owner->name), ppu_bytes_head(both, name_size),
              ppu_bytes_skip(both, name_size));
    }
    return ppu_jfr_charge_look_ups(recording);
}

ppu_status ppu_jfr_settings_read(struct ppu_jfr_recording *recording)
{
    struct ppu_jfr_chunk *chunk = recording->chunk;
    struct ppu_jfr_record event = {.type =
                                       ppu_jfr_type_by_name(&chunk->metadata, "jdk.ActiveSetting")};
    recording->chunk_has_settings = false;
    for (size_t i = 0; i < recording->setting_offsets.count; i++) {
        struct ppu_jfr_cursor cursor =
            ppu_jfr_cursor_at(chunk->bytes, recording->setting_offsets.items[i]);
        ppu_jfr_record_read(chunk, &cursor, &event);
        PPU_TRY(read_setting(recording, &event));
    }
    return PPU_OK;
}

bool ppu_jfr_counts_no_time(const struct ppu_jfr_settings *settings)
{
    return *settings->event &&
           !ppu_is_one_of(ppu_bytes_of(settings->event), "cpu cpu-clock itimer ctimer wall");
}

bool ppu_jfr_samples_wall_only(const struct ppu_jfr_settings *settings)
{
    return strcmp(settings->event, "wall") == 0;
}

static int64_t wall_period(const struct ppu_jfr_settings *settings)
{
    int64_t interval = settings->has_wall_sampler ? settings->wall_interval : settings->interval;
    return interval ? interval : settings->is_async_profiler ? DEFAULT_WALL_INTERVAL : 0;
}

static int64_t execution_period(const struct ppu_jfr_settings *settings)
{
    return !settings->is_async_profiler          ? settings->jdk_period
           : ppu_jfr_counts_no_time(settings)    ? 0
           : ppu_jfr_samples_wall_only(settings) ? wall_period(settings)
           : settings->interval                  ? settings->interval
                                                 : DEFAULT_CPU_INTERVAL;
}

int64_t ppu_jfr_period(const struct ppu_jfr_recording *recording, enum ppu_jfr_family family)
{
    switch (family) {
    case PPU_JFR_EXECUTION:
        return execution_period(&recording->settings);
    case PPU_JFR_WALL:
        return wall_period(&recording->settings);
    case PPU_JFR_TLAB_ALLOC:
    case PPU_JFR_LIVE:
        return recording->settings.alloc_interval;
    case PPU_JFR_MALLOC:
    case PPU_JFR_UNFREED:
        return recording->settings.malloc_interval;
    case PPU_JFR_LOCKS:
        return 1;
    default:
        return recording->datadog_periods[family];
    }
}

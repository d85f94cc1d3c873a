/* Picks one family of events for each type of profile, and says what that leaves out. */
#include "base/clock.h"
#include "format/jfr/recording.h"
#include "profile/columns.h"
#include "profile/type.h"

#include <inttypes.h>

enum {
    COUNT,
    AMOUNT,
    EVERY_CHUNK = 0,
    JDK_THREADS_PER_PERIOD = 5,
    ORDINARY_LOST_SAMPLES = 50, /* What a JVM loses while it starts. */
};

static const struct {
    const char *count, *amount, *unit, *period, *period_unit;
} columns[] = {
    [PPU_TYPE_CPU] = {"samples", "cpu", "nanoseconds", "cpu", "nanoseconds"},
    [PPU_TYPE_WALL] = {"samples", "wall", "nanoseconds", "wall", "nanoseconds"},
    [PPU_TYPE_HEAP] = {"inuse_objects", "inuse_space", "bytes", "space", "bytes"},
    [PPU_TYPE_HEAP_ALLOC] = {"alloc_objects", "alloc_space", "bytes", "space", "bytes"},
    [PPU_TYPE_CONTENTION] = {"contentions", "delay", "nanoseconds", "contentions", "count"},
};

static const struct {
    enum ppu_type type;
    const char *events;
} families[PPU_JFR_FAMILY_COUNT] = {
    [PPU_JFR_CPU_TIME] = {PPU_TYPE_CPU, "jdk.CPUTimeSample"},
    [PPU_JFR_DATADOG_CPU] = {PPU_TYPE_CPU, "datadog.ExecutionSample"},
    [PPU_JFR_EXECUTION] = {PPU_TYPE_CPU, "jdk.ExecutionSample"},
    [PPU_JFR_DATADOG_WALL] = {PPU_TYPE_WALL, "datadog.MethodSample"},
    [PPU_JFR_WALL] = {PPU_TYPE_WALL, "wall-clock"},
    [PPU_JFR_DATADOG_ALLOC] = {PPU_TYPE_HEAP_ALLOC, "datadog.ObjectSample"},
    [PPU_JFR_SAMPLED_ALLOC] = {PPU_TYPE_HEAP_ALLOC, "jdk.ObjectAllocationSample"},
    [PPU_JFR_TLAB_ALLOC] = {PPU_TYPE_HEAP_ALLOC, "TLAB"},
    [PPU_JFR_MALLOC] = {PPU_TYPE_HEAP_ALLOC, "profiler.Malloc"},
    [PPU_JFR_DATADOG_LIVE] = {PPU_TYPE_HEAP, "datadog.HeapLiveObject"},
    [PPU_JFR_LIVE] = {PPU_TYPE_HEAP, "profiler.LiveObject"},
    [PPU_JFR_UNFREED] = {PPU_TYPE_HEAP, "profiler.Malloc"},
    [PPU_JFR_LOCKS] = {PPU_TYPE_CONTENTION, "lock"},
    [PPU_JFR_TIMELINE] = {PPU_TYPE_CPU, "CPU"},
};

struct ppu_profile *ppu_jfr_profile_new(enum ppu_jfr_family family)
{
    struct ppu_profile *profile = ppu_profile_new();
    if (profile) {
        enum ppu_type type = profile->declared_type = families[family].type;
        ppu_profile_add_column(profile, columns[type].count, "count");
        ppu_profile_add_column(profile, columns[type].amount, columns[type].unit);
    }
    return profile;
}

static int compare_spans(const void *left, const void *right)
{
    const struct ppu_jfr_span *a = left, *b = right;
    return PPU_COMPARE(a->start, b->start);
}

struct coverage {
    int64_t start, end, nanos;
};

/* Gives the time that the chunks with events of the `wanted` families cover, or all chunks. Chunks
 * of two producers overlap, and those of joined recordings leave gaps. */
static struct coverage coverage_of(const struct ppu_jfr_recording *recording, unsigned wanted)
{
    struct coverage covered = {INT64_MAX, 0, 0};
    for (size_t i = 0; i < recording->spans.count; i++) {
        const struct ppu_jfr_span *span = &recording->spans.items[i];
        if (wanted == EVERY_CHUNK || (span->families & wanted)) {
            covered.nanos += PPU_MAX(span->end - PPU_MAX(span->start, covered.end), 0);
            covered.start = PPU_MIN(covered.start, span->start);
            covered.end = PPU_MAX(covered.end, span->end);
        }
    }
    return covered;
}

/* Where settings changed, or recordings were joined, some chunks have only a family that is not
 * used. The profile then stands for the other chunks alone. */
static struct coverage time_measured_by(const struct ppu_jfr_recording *recording,
                                        enum ppu_jfr_family family, const struct ppu_notes *notes)
{
    unsigned of_its_type = 0;
    for (size_t i = 0; i < PPU_JFR_FAMILY_COUNT; i++) {
        of_its_type |= families[i].type == families[family].type ? 1u << i : 0;
    }
    struct coverage own = coverage_of(recording, 1u << family);
    int64_t sampled = coverage_of(recording, of_its_type).nanos;
    if (sampled - own.nanos <= sampled / 10) {
        return coverage_of(recording, EVERY_CHUNK);
    }
    ppu_warn_of(notes, PPU_FLAW_LOST_SAMPLES,
                "%s covers only %s of %s, since the other chunks have no %s events; split the "
                "recording with `jfr disassemble --max-chunks 1`, and give the parts",
                ppu_type_name(families[family].type), ppu_amount_text(own.nanos, "ns").text,
                ppu_amount_text(sampled, "ns").text, families[family].events);
    return own;
}

static void set_times(const struct ppu_jfr_recording *recording, enum ppu_jfr_family family,
                      const struct ppu_notes *notes)
{
    struct ppu_profile *profile = recording->results[family].profile;
    if (ppu_type_is_level(profile->declared_type)) {
        profile->time_nanos = coverage_of(recording, EVERY_CHUNK).end;
        return;
    }
    struct coverage measured = time_measured_by(recording, family, notes);
    profile->time_nanos = measured.start;
    profile->duration_nanos = measured.nanos;
}

static double total_amount(const struct ppu_profile *profile)
{
    double total = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        total += (double)ppu_sample_values(profile, i)[AMOUNT];
    }
    return total;
}

/* The CPU time that the JVM used, if most of it is in no sample; else 0. */
static double cpu_time_if_missed(const struct ppu_jfr_load *load, const struct ppu_profile *profile)
{
    /* Any JVM compiles for a while at its start, and an idle one still works a little. */
    const double ordinary_nanos = 2.0 * PPU_SECOND, ordinary_cores = 0.1;
    double cores = load->elapsed_nanos > 0 ? load->cpu_nanos / load->elapsed_nanos : 0;
    double used = PPU_MIN(cores * (double)profile->duration_nanos, load->cpu_nanos);
    double sampled = total_amount(profile);
    bool is_missed =
        cores > ordinary_cores && sampled < used / 2 && used - sampled > ordinary_nanos;
    return is_missed && used < 0x1p63 ? used : 0;
}

static void check_jdk_sampler(const struct ppu_jfr_recording *recording,
                              const struct ppu_profile *profile, const struct ppu_notes *notes)
{
    double sampled = total_amount(profile), used = cpu_time_if_missed(&recording->load, profile);
    double most = JDK_THREADS_PER_PERIOD * (double)profile->duration_nanos;
    if (used > 0) {
        ppu_warn_of(
            notes, PPU_FLAW_MISSING_TIME,
            "its samples cover %.0f%% of the %s of CPU time that jdk.CPULoad shows: the "
            "JDK samples at most %d threads at a time, misses many, and never counts native "
            "code, the collector or the compiler; record with `pprof-upload run`, "
            "async-profiler, or jdk.CPUTimeSample (JDK 25)",
            100 * sampled / used, ppu_amount_text((int64_t)used, "ns").text,
            JDK_THREADS_PER_PERIOD);
    } else if (most > 0 && sampled > 0.9 * most) {
        ppu_warn_of(notes, PPU_FLAW_LOST_SAMPLES,
                    "CPU time is probably too low: the JDK samples at most %d threads at a time, "
                    "and was at that limit; record jdk.CPUTimeSample (JDK 25), or use "
                    "async-profiler",
                    JDK_THREADS_PER_PERIOD);
    }
}

static void check_execution_samples(const struct ppu_jfr_recording *recording,
                                    const struct ppu_profile *profile,
                                    const struct ppu_notes *notes)
{
    if (recording->native_samples) {
        ppu_note(notes,
                 "CPU leaves out %" PRId64 " samples of threads in native methods, which the JDK "
                 "takes whether they run or wait",
                 recording->native_samples);
    }
    if (recording->has_cpu_by_wall_clock) {
        ppu_note(notes, "CPU is the wall-clock samples of running threads, so it includes any wait "
                        "for a core; WALL has all samples");
    }
    if (!recording->settings.is_async_profiler && !recording->results[PPU_JFR_EXECUTION].untimed) {
        check_jdk_sampler(recording, profile, notes);
    }
}

static void check_lost_samples(int64_t lost, int64_t kept, const struct ppu_notes *notes)
{
    if (lost > ORDINARY_LOST_SAMPLES && lost > kept / 10) {
        ppu_warn_of(notes, PPU_FLAW_LOST_SAMPLES,
                    "the JVM lost %" PRId64 " CPU samples and kept %" PRId64
                    "; record with a longer jdk.CPUTimeSample#throttle",
                    lost, kept);
    } else if (lost) {
        ppu_note(notes, "the JVM lost %" PRId64 " CPU samples and kept %" PRId64, lost, kept);
    }
}

static void check_family(const struct ppu_jfr_recording *recording, enum ppu_jfr_family family,
                         const struct ppu_notes *notes)
{
    const struct ppu_jfr_result *result = &recording->results[family];
    if (family == PPU_JFR_EXECUTION) {
        check_execution_samples(recording, result->profile, notes);
    } else if (family == PPU_JFR_CPU_TIME) {
        check_lost_samples(recording->lost_samples, result->events, notes);
    } else if (family == PPU_JFR_SAMPLED_ALLOC && recording->first_samples.bytes_left_out) {
        ppu_note(notes,
                 "left out the first allocation sample of %" PRId64 " thread(s), %s in all, since "
                 "the JDK charges to it what they allocated before the recording",
                 recording->first_samples.left_out,
                 ppu_amount_text(recording->first_samples.bytes_left_out, "bytes").text);
    } else if (family == PPU_JFR_LIVE) {
        ppu_warn_of(notes, PPU_FLAW_UNSCALED,
                    "HEAP holds only the live objects that async-profiler sampled, 1024 at most, "
                    "so its totals are too low; `merge -type=heap` shows its shares, and -type "
                    "picks another profile");
    } else if ((family == PPU_JFR_MALLOC || family == PPU_JFR_UNFREED) && result->period > 1) {
        ppu_warn_of(notes, PPU_FLAW_UNSCALED,
                    "only one malloc in %" PRId64 " bytes was recorded, so the totals are too low; "
                    "record with nativemem and no interval, or pick another profile with -type",
                    result->period);
    }
    if (family == PPU_JFR_MALLOC && recording->native_heap.has_frees) {
        ppu_note(notes, "HEAP_ALLOC has every malloc; -type heap gives those never freed");
    }
    if (result->truncated) {
        ppu_note(notes,
                 "%" PRId64 " of %" PRId64 " %s stacks are truncated, and lack their outermost "
                 "callers; %s keeps more",
                 result->truncated, result->events, ppu_type_name(families[family].type),
                 recording->settings.is_async_profiler
                     ? "async-profiler's jstackdepth"
                     : "-XX:FlightRecorderOptions=stackdepth=2048");
    }
}

static void warn_of_missing_time(const struct ppu_jfr_recording *recording,
                                 const struct ppu_notes *notes)
{
    if (ppu_jfr_counts_no_time(&recording->settings)) {
        ppu_warn_of(notes, PPU_FLAW_MISSING_TIME,
                    "its samples count the event %s, and are no measure of time; record with "
                    "event=cpu for that",
                    recording->settings.event);
    } else {
        ppu_warn_of(notes, PPU_FLAW_MISSING_TIME,
                    "it does not state its sampling period, so its samples are only counted; give "
                    "-hz, or record jdk.ActiveSetting too");
    }
}

static ppu_status emit(struct ppu_jfr_recording *recording, enum ppu_jfr_family family,
                       const struct ppu_notes *notes)
{
    struct ppu_jfr_result *result = &recording->results[family];
    struct ppu_profile *profile = result->profile;
    enum ppu_type type = families[family].type;
    if (family == PPU_JFR_UNFREED) {
        ppu_jfr_native_heap_add_samples(&recording->native_heap, profile);
    }
    set_times(recording, family, notes);
    check_family(recording, family, notes);
    if (result->untimed) {
        warn_of_missing_time(recording, notes);
        ppu_columns_select(profile, (const size_t[]){COUNT}, 1);
    } else {
        ppu_profile_set_period(profile, columns[type].period, columns[type].period_unit,
                               result->period);
    }
    if (family == PPU_JFR_SAMPLED_ALLOC) {
        ppu_columns_select(profile, (const size_t[]){AMOUNT}, 1);
    }
    return ppu_reader_emit(recording->reader, &result->profile);
}

/* What concerns a type that -type leaves out is not worth a line. */
static const struct ppu_notes *notes_about(const struct ppu_reader *reader, enum ppu_type type)
{
    return !reader->options->type || reader->options->type == type ? reader->notes : NULL;
}

static ppu_status check_held_types(const struct ppu_jfr_recording *recording, unsigned held)
{
    const struct ppu_reader *reader = recording->reader;
    enum ppu_type wanted = reader->options->type;
    bool has_parks_only = recording->parks_left_out && (!held || wanted == PPU_TYPE_CONTENTION);
    const char *parks_hint = "it has parked threads, which -jfr_parks counts as CONTENTION";
    if (!held) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE,
                        has_parks_only ? parks_hint
                                       : "record for longer, with -XX:StartFlightRecording="
                                         "settings=profile",
                        "the recording holds no samples of CPU, wall time, memory or locks");
    }
    if (wanted && !(held & 1u << wanted)) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE,
                        has_parks_only ? parks_hint : "name one of those with -type",
                        "it holds %s, and no %s profile", ppu_types_text(held).text,
                        ppu_type_name(wanted));
    }
    return PPU_OK;
}

ppu_status ppu_jfr_profiles_emit(struct ppu_jfr_recording *recording)
{
    struct ppu_reader *reader = recording->reader;
    if (!recording->native_heap.has_frees) {
        ppu_profile_free(PPU_TAKE(recording->results[PPU_JFR_UNFREED].profile));
        recording->results[PPU_JFR_UNFREED].events = 0;
    }
    PPU_SORT(recording->spans, compare_spans);
    unsigned held = 0;
    enum ppu_jfr_family used = 0;
    for (enum ppu_jfr_family family = 0; family < PPU_JFR_FAMILY_COUNT; family++) {
        enum ppu_type type = families[family].type;
        if (recording->results[family].events && (held & 1u << type)) {
            ppu_note(notes_about(reader, type),
                     "%s comes from its %s events; its %" PRId64 " %s events are not added to them",
                     ppu_type_name(type), families[used].events, recording->results[family].events,
                     families[family].events);
        } else if (recording->results[family].profile) {
            PPU_TRY(emit(recording, family, notes_about(reader, type)));
            held |= 1u << type;
            used = family;
        }
    }
    if (recording->waiting_samples) {
        ppu_note(notes_about(reader, PPU_TYPE_CPU),
                 "CPU leaves out %" PRId64 " samples of waiting threads, which GraalVM takes too",
                 recording->waiting_samples);
    }
    PPU_TRY(check_held_types(recording, held));
    if (recording->parks_left_out) {
        ppu_note(notes_about(reader, PPU_TYPE_CONTENTION),
                 "left out %" PRId64 " park(s), as idle pools park too; -jfr_parks counts them as "
                 "CONTENTION",
                 recording->parks_left_out);
    }
    if (recording->lost_bytes) {
        ppu_warn_of(reader->notes, PPU_FLAW_LOST_SAMPLES,
                    "the JVM dropped %" PRId64 " bytes of events; record fewer, or raise "
                    "-XX:FlightRecorderOptions=memorysize",
                    recording->lost_bytes);
    }
    return PPU_OK;
}

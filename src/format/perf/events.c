#include "format/perf/events.h"

#include "profile/columns.h"

enum { USER = 1, KERNEL = 2, HYPERVISOR = 4 };

static bool is_core_type(struct ppu_bytes name)
{
    return ppu_bytes_is(name, "cpu") || ppu_bytes_starts(name, "cpu_") ||
           ppu_bytes_starts(name, "armv") || ppu_bytes_starts(name, "apple_");
}

/* False if these are not modifiers, but the second part of a tracepoint's name. */
static bool read_modifiers(struct ppu_bytes letters, struct ppu_perf_event *event)
{
    unsigned privileges = 0;
    for (size_t i = 0; i < letters.size; i++) {
        char c = letters.data[i];
        if (!strchr("ukhIGHpPSDWebR:", c)) {
            return false;
        }
        privileges |= c == 'u' ? USER : c == 'k' ? KERNEL : c == 'h' ? HYPERVISOR : 0;
    }
    event->privileges = privileges ? privileges : event->privileges;
    return true;
}

/* NAME:MODIFIERS, NAME/TERMS/MODIFIERS, or CORE_TYPE/NAME,TERMS/MODIFIERS. */
static struct ppu_perf_event parse_name(struct ppu_bytes name)
{
    struct ppu_perf_event event = {.name = name,
                                   .plain_name = name,
                                   .core_type = PPU_LITERAL(""),
                                   .privileges = USER | KERNEL | HYPERVISOR};
    struct ppu_bytes rest = name, first = ppu_bytes_cut(&rest, '/');
    if (rest.size) {
        struct ppu_bytes terms = ppu_bytes_cut(&rest, '/'), term = ppu_bytes_cut(&terms, ',');
        read_modifiers(rest, &event);
        if (!is_core_type(first)) {
            event.plain_name = first;
        } else if (term.size && !ppu_bytes_contains(term, "=")) {
            event.core_type = first;
            event.plain_name = term;
        } else {
            event.plain_name.size -= rest.size;
        }
    }
    rest = event.plain_name;
    first = ppu_bytes_cut(&rest, ':');
    if (read_modifiers(rest, &event)) {
        event.plain_name = first;
    }
    return event;
}

static bool scan_after(struct ppu_bytes line, const char *mark, int64_t *number)
{
    return ppu_bytes_skip_past(&line, mark) && ppu_scan_count(&line, number);
}

/* `perf script --header` states either the samples a second or the events a sample. */
struct stated_rate {
    int64_t hz, period;
};

static struct stated_rate find_stated_rate(struct ppu_bytes above, struct ppu_bytes name)
{
    for (struct ppu_bytes line; (line = ppu_scan_line(&above)).size;) {
        int64_t number = 0, is_frequency = 0;
        if (ppu_scan_literal(&line, "# event : name = ") &&
            ppu_bytes_equal(ppu_bytes_head(line, name.size), name) &&
            ppu_bytes_starts(ppu_bytes_skip(line, name.size), ",") &&
            scan_after(line, "sample_freq } =", &number)) {
            scan_after(line, ", freq =", &is_frequency);
            return is_frequency ? (struct stated_rate){.hz = number}
                                : (struct stated_rate){.period = number};
        }
    }
    return (struct stated_rate){0};
}

static bool is_clock(struct ppu_bytes name)
{
    return ppu_bytes_is(name, "cpu-clock") || ppu_bytes_is(name, "task-clock");
}

static bool measures_cpu(struct ppu_bytes name)
{
    return is_clock(name) || ppu_is_one_of(name, "cycles cpu-cycles cpu_cycles");
}

static void assume_period(struct ppu_reader *reader, struct ppu_perf_event *event)
{
    struct stated_rate stated = find_stated_rate(reader->above, event->name);
    double hz = reader->options->hz > 0 ? reader->options->hz : (double)stated.hz;
    event->assumed_period = 1;
    if (hz > 0 && (measures_cpu(event->plain_name) || !event->name.size)) {
        event->assumed_period = ppu_reader_round(reader, 1e9 / hz);
        event->is_time = true;
    } else if (stated.period) {
        event->assumed_period = stated.period;
        event->is_time = is_clock(event->plain_name);
    } else if (is_clock(event->plain_name)) {
        ppu_note(reader->notes, "the samples have no period, so they are only counted; -hz gives "
                                "them a time, as does `perf script -F +period`");
    }
}

static void add_column(struct ppu_reader *reader, struct ppu_perf_event *event, int64_t period)
{
    struct ppu_profile *profile = reader->profile;
    bool is_off_cpu = event->has_period && ppu_bytes_is(event->plain_name, "offcpu-time");
    uint32_t name =
        ppu_profile_string(profile, event->is_time ? PPU_LITERAL("cpu") : event->plain_name);
    if (ppu_column_find(profile, ppu_profile_text(profile, name)) != PPU_NO_COLUMN) {
        name = ppu_profile_string(profile, event->name);
    }
    event->column = ppu_profile_add_column(profile, ppu_profile_text(profile, name),
                                           event->is_time || is_off_cpu ? "nanoseconds" : "count");
    bool is_cpu = event->is_time || measures_cpu(event->plain_name);
    if (event->is_time && !profile->period) {
        ppu_profile_set_period(profile, "cpu", "nanoseconds", period);
        profile->default_column_name = name;
    } else if (is_cpu && !profile->default_column_name) {
        profile->default_column_name = name;
    }
    if (is_cpu || (is_off_cpu && !profile->declared_type)) {
        profile->declared_type = is_cpu ? PPU_TYPE_CPU : PPU_TYPE_WALL;
    }
}

static ppu_status add_event(struct ppu_perf_events *events, struct ppu_reader *reader,
                            const struct ppu_perf_header *header)
{
    if (events->count == PPU_COUNT(events->items)) {
        return ppu_fail(reader->err, PPU_LIMIT, NULL, "has more than the limit of %zu events",
                        events->count);
    }
    struct ppu_perf_event event = parse_name(header->event);
    event.earliest = INT64_MAX;
    event.has_period = header->has_period;
    event.is_time = header->has_period && is_clock(event.plain_name);
    if (!header->has_period) {
        assume_period(reader, &event);
    }
    for (size_t i = 0; i < events->count && !event.column; i++) {
        const struct ppu_perf_event *other = &events->items[i];
        if (ppu_bytes_equal(other->plain_name, event.plain_name) &&
            other->has_period == event.has_period && other->is_time == event.is_time) {
            event.column = other->column;
        }
    }
    /* A period of something unknown says nothing: such samples are only counted. */
    if (!event.column && (event.name.size || event.is_time)) {
        add_column(reader, &event, header->has_period ? header->period : event.assumed_period);
    }
    events->items[events->count++] = event;
    return ppu_profile_check(reader->profile, reader->err);
}

ppu_status ppu_perf_events_add_sample(struct ppu_perf_events *events, struct ppu_reader *reader,
                                      const struct ppu_perf_header *header)
{
    size_t index = 0;
    while (index < events->count && !ppu_bytes_equal(events->items[index].name, header->event)) {
        index++;
    }
    if (index == events->count) {
        PPU_TRY(add_event(events, reader, header));
    }
    struct ppu_perf_event *event = &events->items[index];
    if (event->column && event->has_period != header->has_period) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL,
                        "line %zu: only some samples of %.*s have a period", reader->line_number,
                        PPU_BYTES_ARG(event->name));
    }
    if (header->has_time && header->nanos != PPU_PERF_DUMMY_TIME) {
        event->earliest = PPU_MIN(event->earliest, header->nanos);
        event->latest = PPU_MAX(event->latest, header->nanos);
    }
    int64_t values[PPU_MAX_COLUMNS];
    memset(values, 0, reader->profile->column_count * sizeof *values);
    values[event->column] = header->has_period ? header->period : event->assumed_period;
    values[0] = 1;
    ppu_reader_add_sample(reader, values);
    return PPU_OK;
}

static bool count_the_same_work(const struct ppu_perf_event *a, const struct ppu_perf_event *b)
{
    return a->column && a->column == b->column && ppu_bytes_equal(a->core_type, b->core_type) &&
           (a->privileges & b->privileges) &&
           PPU_MAX(a->earliest, b->earliest) < PPU_MIN(a->latest, b->latest);
}

void ppu_perf_events_finish(const struct ppu_perf_events *events, struct ppu_reader *reader)
{
    int64_t earliest = INT64_MAX, latest = 0;
    for (size_t i = 0; i < events->count; i++) {
        const struct ppu_perf_event *event = &events->items[i];
        earliest = PPU_MIN(earliest, event->earliest);
        latest = PPU_MAX(latest, event->latest);
        for (size_t j = 0; j < i; j++) {
            if (count_the_same_work(&events->items[j], event)) {
                ppu_warn_of(reader->notes, PPU_FLAW_COUNTED_TWICE,
                            "the events %.*s and %.*s ran together, so their column counts some "
                            "work twice; record only one of them",
                            PPU_BYTES_ARG(events->items[j].name), PPU_BYTES_ARG(event->name));
                break;
            }
        }
    }
    /* perf's clock starts at boot, so it gives a duration but no start time. */
    reader->profile->duration_nanos = PPU_MAX(latest - earliest, 0);
}

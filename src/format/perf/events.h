/* Gives each of perf's events its column, and each sample its weight. */
#ifndef PPU_FORMAT_PERF_EVENTS_H
#define PPU_FORMAT_PERF_EVENTS_H

#include "format/perf/header.h"
#include "format/reader.h"

/* One spelling of an event, such as "cpu_atom/cycles/u". Several can share a column. */
struct ppu_perf_event {
    struct ppu_bytes name;
    struct ppu_bytes plain_name; /* Without the core type and the modifiers. */
    struct ppu_bytes core_type;
    unsigned privileges; /* The levels that it counts, as bits. */
    size_t column;       /* 0 if its samples are only counted. */
    bool has_period;
    bool is_time;
    int64_t assumed_period; /* What a sample without a period weighs. */
    int64_t earliest, latest;
};

/* Zeroed is empty. */
struct ppu_perf_events {
    struct ppu_perf_event items[PPU_MAX_COLUMNS];
    size_t count;
};

/* Adds the sample that the reader has built, with the weight that its header gives. */
ppu_status ppu_perf_events_add_sample(struct ppu_perf_events *events, struct ppu_reader *reader,
                                      const struct ppu_perf_header *header) PPU_MUST_CHECK;
/* Sets the duration, and warns of events that count the same work. */
void ppu_perf_events_finish(const struct ppu_perf_events *events, struct ppu_reader *reader);

#endif

/* For formats that give each sample's time, but do not state how often they sample. */
#ifndef PPU_FORMAT_JSON_INTERVALS_H
#define PPU_FORMAT_JSON_INTERVALS_H

#include <stdbool.h>
#include <stddef.h>

enum { PPU_INTERVAL_CLASSES = 64 };

/* The times between samples in microseconds, by their power of two. Zeroed is empty. */
struct ppu_intervals {
    size_t count;
    size_t counts[PPU_INTERVAL_CLASSES];
    double sums[PPU_INTERVAL_CLASSES];
};

void ppu_intervals_add(struct ppu_intervals *intervals, double micros);
/* The sampler's interval, or 0 if nothing tells it. */
double ppu_intervals_usual(const struct ppu_intervals *intervals);
/* The longest time that a sample can stand for. Anything longer is a gap, in which the sampler took
 * no samples because the thread waited or was not watched. */
double ppu_longest_interval(double usual);

#endif

#include "format/json/intervals.h"

#include <math.h>
#include <stdint.h>

void ppu_intervals_add(struct ppu_intervals *intervals, double micros)
{
    if (micros >= 1 && micros < 0x1p63) {
        int power = PPU_INTERVAL_CLASSES - 1 - __builtin_clzll((uint64_t)micros);
        intervals->count++;
        intervals->counts[power]++;
        intervals->sums[power] += micros;
    }
}

/* A server that mostly waits has more gaps than intervals, so this is the lower quartile. */
double ppu_intervals_usual(const struct ppu_intervals *intervals)
{
    /* Samplers seldom tick slower than 16 ms. If enough are shorter, the others are all gaps. */
    enum { SHORT_CLASSES = 14, ENOUGH = 10 };
    size_t short_count = 0;
    for (size_t power = 0; power < SHORT_CLASSES; power++) {
        short_count += intervals->counts[power];
    }
    bool are_mostly_gaps = short_count <= intervals->count / 4 && short_count >= ENOUGH &&
                           short_count >= intervals->count / ENOUGH;
    size_t seen = 0;
    for (size_t power = 0; power < PPU_INTERVAL_CLASSES; power++) {
        seen += intervals->counts[power];
        if (seen > (are_mostly_gaps ? short_count : intervals->count) / 4) {
            return round(intervals->sums[power] / (double)intervals->counts[power]);
        }
    }
    return 0;
}

double ppu_longest_interval(double usual)
{
    /* On a busy machine a sampler is late by a few milliseconds, however short its interval. */
    enum { MOST_INTERVALS = 10, ORDINARY_DELAY_MICROS = 5000 };
    return usual > 0 ? fmax(MOST_INTERVALS * usual, ORDINARY_DELAY_MICROS) : HUGE_VAL;
}

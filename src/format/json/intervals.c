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
    size_t seen = 0;
    for (size_t power = 0; power < PPU_INTERVAL_CLASSES; power++) {
        seen += intervals->counts[power];
        if (seen > intervals->count / 4) {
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

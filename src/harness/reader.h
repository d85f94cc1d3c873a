/* What the readers of results share. A new harness is a file and a row in read.c. Each reader
 * returns false when out of memory. */
#ifndef PPU_HARNESS_READER_H
#define PPU_HARNESS_READER_H

#include "base/json.h"
#include "harness/results.h"

#include <math.h>

typedef bool ppu_json_reader(struct ppu_results *results, const json_t *json);
ppu_json_reader ppu_results_read_google, ppu_results_read_pytest, ppu_results_read_vitest,
    ppu_results_read_jmh, ppu_results_read_criterion_name, ppu_results_read_criterion;

/* These two take what was printed, and pass over all other lines. */
bool ppu_results_read_go(struct ppu_results *results, struct ppu_bytes text);
bool ppu_results_read_jmh_log(struct ppu_results *results, struct ppu_bytes text);

/* jmh.c */

/* `parameters` is empty, or such as "(size = 8, kind = a)". NULL when out of memory. */
struct ppu_result *ppu_jmh_add(struct ppu_results *results, struct ppu_bytes benchmark,
                               struct ppu_bytes parameters, struct ppu_bytes mode);
/* The time of one operation, from a score in a unit such as us/op or ops/s. Else NAN. */
double ppu_jmh_nanos(double score, struct ppu_bytes unit);

/* NAN for a number that no cost can be. */
static inline double ppu_figure(double value)
{
    return value >= 0 && value < 0x1p63 ? value : NAN;
}

/* NAN for a unit other than ns, us, ms, s and min. */
static inline double ppu_nanos_per(struct ppu_bytes unit)
{
    return ppu_bytes_is(unit, "ns")    ? 1
           : ppu_bytes_is(unit, "us")  ? 1e3
           : ppu_bytes_is(unit, "ms")  ? 1e6
           : ppu_bytes_is(unit, "s")   ? 1e9
           : ppu_bytes_is(unit, "min") ? 60e9
                                       : NAN;
}

static inline double ppu_number_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static inline struct ppu_bytes ppu_text_in(const json_t *object, const char *key)
{
    return ppu_bytes_of(json_string_value(json_object_get(object, key)));
}

#endif

/* Parses and shows units. Sizes are in powers of 1,024, as in pprof. An amount is shown in the
 * coarsest unit of which it has at least one. */
#include "profile/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define KIBIBYTE INT64_C(1024)

static const struct {
    const char *symbol;
    const char *name;
    struct ppu_unit unit;
} units[] = {
    /* Within a dimension, the units go from fine to coarse. */
    {"ns", "nanosecond", {PPU_UNIT_TIME, 1}},
    {"us", "microsecond", {PPU_UNIT_TIME, PPU_MICROSECOND}},
    {"ms", "millisecond", {PPU_UNIT_TIME, PPU_MILLISECOND}},
    {"s", "second", {PPU_UNIT_TIME, PPU_SECOND}},
    {"min", "minute", {PPU_UNIT_TIME, PPU_MINUTE}},
    {"h", "hour", {PPU_UNIT_TIME, PPU_HOUR}},
    {"B", "byte", {PPU_UNIT_SIZE, 1}},
    {"kB", "kilobyte", {PPU_UNIT_SIZE, KIBIBYTE}},
    {"MB", "megabyte", {PPU_UNIT_SIZE, KIBIBYTE << 10}},
    {"GB", "gigabyte", {PPU_UNIT_SIZE, KIBIBYTE << 20}},
    {"TB", "terabyte", {PPU_UNIT_SIZE, KIBIBYTE << 30}},
    {"", "count", {PPU_UNIT_COUNT, 1}},
};

static const struct {
    const char *alias;
    const char *symbol;
} aliases[] = {
    {"nanos", "ns"}, {"micros", "us"}, {"\xc2\xb5s", "us"}, {"\xce\xbcs", "us"}, {"millis", "ms"},
    {"sec", "s"},    {"secs", "s"},    {"hr", "h"},         {"hrs", "h"},        {"kib", "kB"},
    {"kbyte", "kB"}, {"kbytes", "kB"}, {"mib", "MB"},       {"mbyte", "MB"},     {"mbytes", "MB"},
    {"gib", "GB"},   {"samples", ""},  {"sample", ""},      {"objects", ""},
};

struct ppu_unit ppu_unit_parse(const char *name)
{
    for (size_t i = 0; i < PPU_COUNT(aliases); i++) {
        if (strcasecmp(name, aliases[i].alias) == 0) {
            name = aliases[i].symbol;
            break;
        }
    }
    for (size_t i = 0; i < PPU_COUNT(units); i++) {
        size_t size = strlen(units[i].name);
        if (strcasecmp(name, units[i].symbol) == 0 ||
            (strncasecmp(name, units[i].name, size) == 0 &&
             (!name[size] || strcasecmp(name + size, "s") == 0))) {
            return units[i].unit;
        }
    }
    return (struct ppu_unit){PPU_UNIT_OTHER, 1};
}

static struct ppu_short_text grouped_digits(int64_t amount)
{
    char digits[24];
    size_t size = (size_t)snprintf(digits, sizeof digits, "%lld", (long long)amount);
    struct ppu_short_text out = {{0}};
    for (size_t from = 0, to = 0; from < size; from++) {
        out.text[to++] = digits[from];
        if (digits[from] != '-' && from + 1 < size && (size - from) % 3 == 1) {
            out.text[to++] = ',';
        }
    }
    return out;
}

struct ppu_short_text ppu_amount_text(int64_t amount, const char *unit)
{
    struct ppu_unit given = ppu_unit_parse(unit);
    if (amount == 0 || (given.dimension != PPU_UNIT_TIME && given.dimension != PPU_UNIT_SIZE)) {
        return grouped_digits(amount);
    }
    double finest = (double)amount * (double)given.scale;
    double shown = finest;
    const char *symbol = "";
    for (size_t i = 0; i < PPU_COUNT(units); i++) {
        /* Seconds read better than minutes, up to an hour. */
        if (units[i].unit.dimension == given.dimension && units[i].unit.scale != PPU_MINUTE &&
            fabs(finest) >= (double)units[i].unit.scale) {
            shown = finest / (double)units[i].unit.scale;
            symbol = units[i].symbol;
        }
    }
    char number[32];
    size_t size = (size_t)snprintf(number, sizeof number, "%.2f", shown);
    while (number[size - 1] == '0') {
        size--;
    }
    size -= number[size - 1] == '.';
    struct ppu_short_text out;
    snprintf(out.text, sizeof out.text, "%.*s%s", (int)size, number, symbol);
    return out;
}

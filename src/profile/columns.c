/* Finds columns by name, and then by synonym, since each profiler has its own spelling. Totals are
 * added in 128 bits, so that an overflow is seen and never wraps around. */
#include "profile/columns.h"

#include <math.h>
#include <stdio.h>

struct ppu_short_text ppu_column_word(const char *name)
{
    static const char *const synonyms[][2] = {
        {"cpu_time", "cpu"},      {"wall_time", "wall"},        {"wallclock", "wall"},
        {"space", "inuse_space"}, {"objects", "inuse_objects"}, {"sample", "samples"},
        {"goroutine", "thread"},  {"threadcreate", "thread"},   {"goroutines", "thread"},
        {"threads", "thread"},
    };
    struct ppu_short_text word = {{0}};
    for (size_t i = 0; name[i] && i + 1 < sizeof word.text; i++) {
        char c = name[i];
        word.text[i] = (char)(c == '-' || c == ' '   ? '_'
                              : c >= 'A' && c <= 'Z' ? c - 'A' + 'a'
                                                     : c);
    }
    for (size_t i = 0; i < PPU_COUNT(synonyms); i++) {
        if (strcmp(word.text, synonyms[i][0]) == 0) {
            snprintf(word.text, sizeof word.text, "%s", synonyms[i][1]);
        }
    }
    return word;
}

size_t ppu_column_find(const struct ppu_profile *profile, const char *name)
{
    for (size_t i = 0; i < profile->column_count; i++) {
        if (strcmp(ppu_column_name(profile, i), name) == 0) {
            return i;
        }
    }
    struct ppu_short_text word = ppu_column_word(name);
    for (size_t i = 0; i < profile->column_count && strlen(name) < sizeof word.text; i++) {
        if (strcmp(ppu_column_word(ppu_column_name(profile, i)).text, word.text) == 0) {
            return i;
        }
    }
    return PPU_NO_COLUMN;
}

size_t ppu_column_default(const struct ppu_profile *profile, size_t fallback)
{
    const char *name = ppu_profile_text(profile, profile->default_column_name);
    size_t column = *name ? ppu_column_find(profile, name) : PPU_NO_COLUMN;
    return column != PPU_NO_COLUMN            ? column
           : fallback < profile->column_count ? fallback
                                              : profile->column_count - 1;
}

struct ppu_column_list ppu_columns_text(const struct ppu_profile *profile)
{
    struct ppu_column_list list = {{0}};
    for (size_t i = 0; i < profile->column_count; i++) {
        size_t used = strlen(list.text);
        const char *name = ppu_column_name(profile, i);
        snprintf(list.text + used, sizeof list.text - used, "%s%s/%s", i ? ", " : "",
                 *name ? name : "(unnamed)", ppu_column_unit(profile, i));
    }
    return list;
}

__extension__ static __int128 wide_total(const struct ppu_profile *profile, size_t column)
{
    __extension__ __int128 sum = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        sum += ppu_sample_values(profile, i)[column];
    }
    return sum;
}

bool ppu_column_total(const struct ppu_profile *profile, size_t column, int64_t *total)
{
    __extension__ __int128 sum = wide_total(profile, column);
    *total = (int64_t)sum;
    return sum == *total;
}

long double ppu_column_amount(const struct ppu_profile *profile, size_t column)
{
    return (long double)wide_total(profile, column) *
           (long double)ppu_unit_parse(ppu_column_unit(profile, column)).scale;
}

void ppu_column_multiply(struct ppu_profile *profile, size_t column, int64_t factor)
{
    for (size_t i = 0; i < profile->samples.count && factor != 1; i++) {
        int64_t *value = &ppu_sample_values(profile, i)[column];
        if (__builtin_mul_overflow(*value, factor, value)) {
            ppu_profile_fail(profile, PPU_PROFILE_OVERFLOW);
        }
    }
}

void ppu_column_scale(struct ppu_profile *profile, size_t column, long double factor)
{
    long double carried = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        int64_t *value = &ppu_sample_values(profile, i)[column];
        if (*value == 0) {
            continue;
        }
        long double exact = (long double)*value * factor + carried;
        if (fabsl(exact) >= (long double)INT64_MAX) {
            ppu_profile_fail(profile, PPU_PROFILE_OVERFLOW);
            return;
        }
        *value = (int64_t)floorl(exact + 0.5L);
        carried = exact - (long double)*value;
    }
}

void ppu_columns_select(struct ppu_profile *profile, const size_t *columns, size_t count)
{
    size_t width = profile->column_count;
    for (size_t i = 0; i < profile->samples.count; i++) {
        int64_t row[PPU_MAX_COLUMNS];
        memcpy(row, profile->values.items + i * width, width * sizeof *row);
        for (size_t j = 0; j < count; j++) {
            profile->values.items[i * count + j] = row[columns[j]];
        }
    }
    struct ppu_column before[PPU_MAX_COLUMNS];
    memcpy(before, profile->columns, sizeof before);
    for (size_t j = 0; j < count; j++) {
        profile->columns[j] = before[columns[j]];
    }
    profile->column_count = count;
    profile->values.count = profile->samples.count * count;
    const char *default_name = ppu_profile_text(profile, profile->default_column_name);
    if (ppu_column_find(profile, default_name) == PPU_NO_COLUMN) {
        profile->default_column_name = 0;
    }
}

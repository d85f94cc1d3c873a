/* Finds, adds up, scales and selects the columns of a profile. */
#ifndef PPU_PROFILE_COLUMNS_H
#define PPU_PROFILE_COLUMNS_H

#include "base/buffer.h"
#include "profile/profile.h"
#include "profile/units.h"

#define PPU_NO_COLUMN SIZE_MAX

static inline const char *ppu_column_name(const struct ppu_profile *profile, size_t column)
{
    return ppu_profile_text(profile, profile->columns[column].name);
}

static inline const char *ppu_column_unit(const struct ppu_profile *profile, size_t column)
{
    return ppu_profile_text(profile, profile->columns[column].unit);
}

/* Gives the name in lower case, with `_` for `-` and a space, and one spelling for synonyms. */
struct ppu_short_text ppu_column_word(const char *name);
/* Finds a column by its exact name, or else by a synonym. Returns PPU_NO_COLUMN if none fits. */
size_t ppu_column_find(const struct ppu_profile *profile, const char *name);
/* Returns the column that the profile names as its default, else `fallback`, else the last. */
size_t ppu_column_default(const struct ppu_profile *profile, size_t fallback);
/* Holds a text such as "samples/count, cpu/nanoseconds", which is cut off if it is long. */
struct ppu_column_list {
    char text[256];
};
struct ppu_column_list ppu_columns_text(const struct ppu_profile *profile);

/* Returns false if the sum overflows. */
bool ppu_column_total(const struct ppu_profile *profile, size_t column, int64_t *total);
/* Returns the sum in nanoseconds or bytes, so that columns in different units compare. */
long double ppu_column_amount(const struct ppu_profile *profile, size_t column);
/* An overflow is recorded in the profile. */
void ppu_column_multiply(struct ppu_profile *profile, size_t column, int64_t factor);
/* Multiplies by a fraction, and carries each rounding error to the next sample so that the total
 * comes out right. */
void ppu_column_scale(struct ppu_profile *profile, size_t column, long double factor);
/* Keeps these columns, in this order. */
void ppu_columns_select(struct ppu_profile *profile, const size_t *columns, size_t count);

#endif

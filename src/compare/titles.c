/* Names a side, a type and a trend, alike in every kind of output. */
#include "compare/dataset.h"

#include <stdio.h>

const char *ppu_trend_word(enum ppu_trend trend)
{
    return trend == PPU_SLOWER ? "slower" : trend == PPU_FASTER ? "faster" : "cannot tell";
}

struct ppu_column_list ppu_dataset_title(const struct ppu_dataset *dataset)
{
    struct ppu_column_list title;
    snprintf(title.text, sizeof title.text, dataset->variant ? "%s (%s)" : "%s%s",
             dataset->type ? ppu_type_name(dataset->type) : dataset->column,
             ppu_variant_name(dataset->variant));
    return title;
}

struct ppu_sources_text ppu_side_title(const struct ppu_comparison *comparison, enum ppu_side side)
{
    struct ppu_sources_text title;
    snprintf(title.text, sizeof title.text, "%s",
             comparison->titles[side] ? comparison->titles[side]
                                      : ppu_sources_text(&comparison->sources[side]).text);
    return title;
}

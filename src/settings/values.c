/* Finds settings by name, and turns their text into typed values. */
#include "profile/units.h"
#include "settings/table.h"

#include <math.h>

enum { LARGEST_COUNT = 1 << 22 }; /* Enough for any process id. */

static char plain(char c)
{
    return (char)(c == '-' ? '_' : c);
}

static bool has_name(const struct ppu_setting *setting, struct ppu_bytes name)
{
    if (name.size == 1 && name.data[0] == setting->letter) {
        return true;
    }
    size_t i = 0;
    while (i < name.size && plain(name.data[i]) == plain(setting->name[i])) {
        i++;
    }
    return i == name.size && !setting->name[i];
}

const struct ppu_setting *ppu_setting_find(struct ppu_bytes name, unsigned users)
{
    struct ppu_setting_cursor cursor = {0};
    const struct ppu_setting *setting;
    while ((setting = ppu_setting_next(&cursor, users)) && !has_name(setting, name)) {
    }
    return setting;
}

static bool parse_bool(const char *text, bool *value)
{
    *value = ppu_is_one_of(ppu_bytes_of(text), "1 t T true TRUE True");
    return *value || ppu_is_one_of(ppu_bytes_of(text), "0 f F false FALSE False");
}

/* Returns what follows the number, or NULL if there is none. */
static const char *parse_number(const char *text, double *value)
{
    char *end = NULL;
    *value = strtod(text, &end);
    return end != text && isfinite(*value) && *value >= 0 && *value < 0x1p60 ? end : NULL;
}

static bool parse_size(const char *text, size_t *size)
{
    double number;
    const char *suffix = parse_number(text, &number);
    if (!suffix) {
        return false;
    }
    bool is_letter = strlen(suffix) == 1 && strchr("kKmMgGtT", *suffix);
    struct ppu_unit unit = ppu_unit_parse(is_letter ? (char[]){*suffix, 'B', '\0'}
                                          : *suffix ? suffix
                                                    : "B");
    number *= (double)unit.scale;
    *size = (size_t)fmin(number, (double)(SIZE_MAX / 4));
    return unit.dimension == PPU_UNIT_SIZE && number >= 1;
}

static bool parse_choice(const char *text, const char *choices, unsigned *position)
{
    struct ppu_bytes rest = ppu_bytes_of(choices);
    for (*position = *text != '\0'; *text && rest.size; ++*position) {
        if (ppu_bytes_is_any_case(ppu_bytes_cut(&rest, '|'), text)) {
            return true;
        }
    }
    return !*text;
}

/* Returns what the value should have been, or NULL if it is good. */
static const char *parse_value(const struct ppu_setting *setting, const char *text, void *field)
{
    double number = 0;
    int64_t nanos = 0;
    const char *rest = parse_number(text, &number);
    bool is_number = rest && !*rest;
    switch (setting->kind) {
    case SETTING_COUNT:
        *(size_t *)field = is_number ? (size_t)number : 0;
        return is_number && number >= 1 && number <= LARGEST_COUNT && number == floor(number)
                   ? NULL
                   : "a whole number from 1";
    case SETTING_SECONDS:
        is_number = ppu_duration_parse(text, &nanos) && nanos % PPU_SECOND == 0;
        *(int64_t *)field = nanos / PPU_SECOND;
        return is_number ? NULL : "a whole number of seconds";
    case SETTING_SIZE:
        return parse_size(text, field) ? NULL : "a size such as 4096, 500KiB or 2GiB";
    case SETTING_DURATION:
        return ppu_duration_parse(text, field) ? NULL : "a duration such as 30s or 2m";
    case SETTING_RATE:
        *(double *)field = number;
        return is_number && (number == 0 || number >= 0.001) ? NULL
                                                             : "a number that is not negative";
    case SETTING_PERCENT:
        *(double *)field = number / 100;
        /* A bare 0.1 may well be meant as a tenth. */
        return rest && (strcmp(rest, "%") == 0 || (is_number && (number == 0 || number >= 1)))
                   ? NULL
                   : "a percentage such as 10% or 0.5%";
    case SETTING_CHOICE:
        return parse_choice(text, setting->value, field) ? NULL : setting->value;
    case SETTING_TYPE:
        *(enum ppu_type *)field = ppu_type_parse(text);
        return *(enum ppu_type *)field || !*text ? NULL : setting->value;
    case SETTING_SYMBOLIZE:
        return ppu_symbolize_mode_parse(text, field) ? NULL : setting->value;
    default:
        return parse_bool(text, field) ? NULL : "true or false";
    }
}

ppu_status ppu_setting_store(const struct ppu_setting *setting, const char *text,
                             struct ppu_settings *settings, struct ppu_error *err)
{
    void *field = ppu_setting_field(setting, settings);
    if (setting->kind == SETTING_LIST) {
        return ppu_names_add(field, text) ? PPU_OK : ppu_out_of_memory(err);
    }
    if (setting->kind == SETTING_TEXT || setting->kind == SETTING_EXACT_TEXT ||
        setting->kind == SETTING_OPTIONAL_TEXT) {
        *(const char **)field = *text || setting->kind == SETTING_EXACT_TEXT ? text : NULL;
        return PPU_OK;
    }
    const char *wanted = parse_value(setting, text, field);
    return wanted ? ppu_fail(err, PPU_USAGE, NULL, "%s%s",
                             wanted == setting->value ? "one of " : "", wanted)
                  : PPU_OK;
}

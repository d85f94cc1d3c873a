/* Finds a time within a path by a regular expression for each conversion. strptime then reads
 * it. */
#include "source/time_format.h"

#include "base/clock.h"

#include <time.h>

#define TWO_DIGITS "\\d\\d"

static const char *regex_for(char conversion, bool touches_another)
{
    static const struct {
        const char *conversions;
        const char *regex;
    } rows[] = {{"Y", "\\d{4}"},
                {"j", "\\d{3}"},
                {"s", "\\d{9,10}+"},
                {"bBh", "(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*+"},
                {"aA", "(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*+"},
                {"p", "(?i:[ap]m)"},
                {"F", "\\d{4}-\\d\\d?+-\\d\\d?+"},
                {"R", TWO_DIGITS ":" TWO_DIGITS},
                {"T", TWO_DIGITS ":" TWO_DIGITS ":" TWO_DIGITS},
                {"z", "(?:Z|[-+]" TWO_DIGITS "(?::?" TWO_DIGITS ")?+)"},
                {"%", "%"}};
    if (conversion && strchr("ymdeHIMS", conversion)) {
        /* Without a separator, 130 could be 1:30 or 13:00. */
        return touches_another ? TWO_DIGITS : "\\d\\d?+";
    }
    for (size_t i = 0; conversion && i < PPU_COUNT(rows); i++) {
        if (strchr(rows[i].conversions, conversion)) {
            return rows[i].regex;
        }
    }
    return NULL;
}

ppu_status ppu_time_format_add_regex(struct ppu_buffer *regex, struct ppu_bytes format,
                                     struct ppu_error *err)
{
    for (size_t i = 0; i < format.size; i++) {
        if (format.data[i] != '%') {
            ppu_buffer_printf(regex, "\\x%02x", (uint8_t)format.data[i]);
            continue;
        }
        bool touches_another = (i > 1 && format.data[i - 2] == '%') ||
                               (i + 2 < format.size && format.data[i + 2] == '%');
        const char *part = ++i < format.size ? regex_for(format.data[i], touches_another) : NULL;
        if (!part) {
            return ppu_fail(err, PPU_USAGE,
                            "it may have %Y %y %m %b %d %j %a %H %I %p %M %S %z %F %R %T, or %s",
                            "{time:%.*s} has an unknown conversion", PPU_BYTES_ARG(format));
        }
        ppu_buffer_puts(regex, part);
    }
    return PPU_OK;
}

static bool has_any(const char *format, const char *conversions)
{
    for (const char *at = strchr(format, '%'); at && at[1]; at = strchr(at + 2, '%')) {
        if (strchr(conversions, at[1])) {
            return true;
        }
    }
    return false;
}

ppu_status ppu_time_format_check(const char *format, struct ppu_error *err)
{
    bool has_day = has_any(format, "Fj") || (has_any(format, "mbBh") && has_any(format, "de"));
    return (has_any(format, "s") ? strcmp(format, "%s") == 0 : has_day && has_any(format, "FYy"))
               ? PPU_OK
               : ppu_fail(err, PPU_USAGE, "for example {time:%Y-%m-%d/%H%M}",
                          "{time} needs a year, a month and a day, or else %%s alone");
}

bool ppu_time_format_parse(const char *format, const char *text, int64_t *nanos)
{
    if (strcmp(format, "%s") == 0) { /* strptime would take it through the local zone. */
        return !__builtin_mul_overflow(strtoll(text, NULL, 10), PPU_SECOND, nanos) && *nanos > 0;
    }
    struct tm parsed = {0};
    const char *end = strptime(text, format, &parsed);
    struct tm settled = parsed;
    time_t seconds = timegm(&settled) - parsed.tm_gmtoff;
    return end && !*end && settled.tm_mday == parsed.tm_mday && seconds > 0 &&
           !__builtin_mul_overflow(seconds, PPU_SECOND, nanos);
}

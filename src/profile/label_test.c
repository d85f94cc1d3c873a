/* Runs a test on each set of labels once, since many samples share a set. With a key, any of its
 * expressions may match. Without one, all must. */
#include "profile/label_test.h"

#include "base/buffer.h"

#include <math.h>
#include <stdio.h>

void ppu_label_test_free(struct ppu_label_test *test)
{
    for (size_t i = 0; i < test->patterns.count; i++) {
        ppu_pattern_free(&test->patterns.items[i]);
    }
    free(test->patterns.items);
}

/* Reads "12kb" into `bound`. With no unit of its own, a number takes `unit`. */
static bool parse_bound(struct ppu_bytes text, struct ppu_unit *unit, long double *bound)
{
    struct ppu_short_text copy;
    snprintf(copy.text, sizeof copy.text, "%.*s", PPU_BYTES_ARG(text));
    size_t sign = copy.text[0] == '-' || copy.text[0] == '+';
    size_t digits = strspn(copy.text + sign, "0123456789");
    const char *unit_name = copy.text + sign + digits;
    *unit = *unit_name ? ppu_unit_parse(unit_name) : *unit;
    *bound = strtold(copy.text, NULL) * (long double)unit->scale;
    return digits && text.size < sizeof copy.text && unit->dimension != PPU_UNIT_OTHER;
}

static bool parse_range(struct ppu_bytes text, struct ppu_label_test *test)
{
    struct ppu_bytes high = text;
    struct ppu_bytes low = ppu_bytes_cut(&high, ':');
    high = low.size == text.size ? low : high;
    struct ppu_unit unit = {PPU_UNIT_COUNT, 1};
    test->least = -INFINITY;
    test->most = INFINITY;
    if (low.size && !parse_bound(low, &unit, &test->least)) {
        return false;
    }
    enum ppu_dimension low_dimension = unit.dimension;
    if (high.size && !parse_bound(high, &unit, &test->most)) {
        return false;
    }
    test->dimension = unit.dimension;
    return (low.size || high.size) &&
           (low_dimension == unit.dimension || !low.size || test->least == 0);
}

ppu_status ppu_label_test_compile(const char *text, struct ppu_label_test *test,
                                  struct ppu_error *err)
{
    struct ppu_bytes rest = ppu_bytes_of(text);
    if (ppu_bytes_contains(rest, "=")) {
        test->key = ppu_bytes_cut(&rest, '=');
    }
    test->is_range = parse_range(rest, test);
    do {
        struct ppu_bytes piece = ppu_bytes_cut(&rest, ',');
        PPU_AUTO_BUFFER expression = {0};
        /* An empty expression matches everything. A number is no expression, but may be a text. */
        ppu_buffer_puts(&expression, test->is_range ? "(?:^|:)\\Q" : piece.size ? "" : "^");
        ppu_buffer_add(&expression, piece);
        ppu_buffer_puts(&expression, test->is_range ? "\\E$" : "");
        if (expression.failed || !PPU_PUSH(test->patterns, (struct ppu_pattern){0})) {
            return ppu_out_of_memory(err);
        }
        PPU_TRY(ppu_pattern_compile(ppu_buffer_text(&expression), false,
                                    &test->patterns.items[test->patterns.count - 1], err));
    } while (rest.size);
    return PPU_OK;
}

static bool is_in_range(const struct ppu_label_test *test, const struct ppu_profile *profile,
                        const struct ppu_label *label)
{
    /* As in pprof, the key stands in for a missing unit. */
    const char *name = ppu_profile_text(profile, label->unit ? label->unit : label->key);
    bool is_bytes =
        !label->unit && (strcmp(name, "request") == 0 || strcmp(name, "alignment") == 0);
    struct ppu_unit unit = ppu_unit_parse(is_bytes ? "bytes" : name);
    bool has_unit = test->dimension != PPU_UNIT_COUNT;
    long double number = (long double)label->number * (long double)(has_unit ? unit.scale : 1);
    return (!has_unit || unit.dimension == test->dimension) && number >= test->least &&
           number <= test->most;
}

static bool set_matches(const struct ppu_label_test *test, struct ppu_pattern *pattern,
                        const struct ppu_profile *profile, struct ppu_label_set set,
                        struct ppu_buffer *subject)
{
    bool matches = false;
    for (size_t i = 0; i < set.count && !matches; i++) {
        const struct ppu_label *label = &profile->labels.items[set.first + i];
        struct ppu_bytes key = profile->strings.items[label->key];
        struct ppu_bytes text = profile->strings.items[label->text];
        if (test->key.size && !ppu_bytes_equal(key, test->key)) {
            continue;
        }
        if (!label->text) {
            matches = test->is_range && is_in_range(test, profile, label);
        } else if (test->key.size) {
            matches = ppu_pattern_matches(pattern, text);
        } else {
            subject->size = 0;
            ppu_buffer_add(subject, key);
            ppu_buffer_putc(subject, ':');
            ppu_buffer_add(subject, text);
            matches = ppu_pattern_matches(pattern, ppu_buffer_bytes(subject));
        }
    }
    return matches;
}

ppu_status ppu_label_test_run(struct ppu_label_test *test, const struct ppu_profile *profile,
                              const struct ppu_cancel *cancel, bool *passes, struct ppu_error *err)
{
    PPU_AUTO_BUFFER subject = {0};
    bool needs_all = !test->key.size;
    for (size_t i = 0; i < test->patterns.count; i++) {
        struct ppu_pattern *pattern = &test->patterns.items[i];
        pattern->cancel = cancel;
        for (size_t set = 0; set < profile->label_sets.count; set++) {
            bool is_open = i == 0 || passes[set] == needs_all;
            if (is_open) {
                passes[set] =
                    set_matches(test, pattern, profile, profile->label_sets.items[set], &subject);
            }
        }
        PPU_TRY(ppu_pattern_check(pattern, err));
    }
    return ppu_buffer_check(&subject, err);
}

#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* The steps allowed grow with the text to match, so that the time stays linear in the input. */
enum {
    STEPS_AT_START = 20000000,
    STEPS_PER_BYTE = 32,
    STEPS_AT_FIRST_TRY = 1024,
    MOST_STEPS_PER_MATCH = 1 << 20,
    HEAP_LIMIT_KIB = 16 * 1024
};

ppu_status ppu_pattern_compile(const char *text, bool whole, struct ppu_pattern *pattern,
                               struct ppu_error *err)
{
    if (!text || !*text) {
        return PPU_OK;
    }
    int code;
    PCRE2_SIZE offset;
    pattern->code =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                      whole ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0, &code, &offset, NULL);
    if (!pattern->code) {
        PCRE2_UCHAR words[128];
        pcre2_get_error_message(code, words, sizeof words);
        return ppu_fail(err, PPU_BAD_PROFILE, NULL,
                        "\"%.200s\" is not a regular expression: %s at offset %zu", text,
                        (const char *)words, offset);
    }
    pattern->match = pcre2_match_data_create(1, NULL);
    pattern->limits = pcre2_match_context_create(NULL);
    if (!pattern->match || !pattern->limits) {
        return ppu_out_of_memory(err);
    }
    /* A long list of alternatives takes a step for each. Whole patterns may come from a profile. */
    pattern->steps_left = STEPS_AT_START;
    pattern->steps_per_subject = 4 * (uint64_t)(whole ? strnlen(text, 1024) : strlen(text));
    pcre2_set_heap_limit(pattern->limits, HEAP_LIMIT_KIB);
    return PPU_OK;
}

bool ppu_pattern_matches(struct ppu_pattern *pattern, struct ppu_bytes subject)
{
    if (!pattern->code || pattern->gave_up) {
        return false;
    }
    pattern->steps_left += pattern->steps_per_subject + STEPS_PER_BYTE * (uint64_t)subject.size;
    /* PCRE2 does not tell the steps that it took, so a costly match is tried with ever more. */
    int result = PCRE2_ERROR_MATCHLIMIT;
    for (uint32_t steps = STEPS_AT_FIRST_TRY; result == PCRE2_ERROR_MATCHLIMIT; steps *= 4) {
        /* One step can scan the whole subject. */
        uint64_t cost =
            steps == STEPS_AT_FIRST_TRY ? 0 : steps * (1 + (uint64_t)subject.size / 1024);
        if (steps > MOST_STEPS_PER_MATCH || cost > pattern->steps_left ||
            ppu_cancel_requested(pattern->cancel)) {
            break;
        }
        pattern->steps_left -= cost;
        pcre2_set_match_limit(pattern->limits, steps);
        result = pcre2_match(pattern->code, (PCRE2_SPTR)subject.data, subject.size, 0, 0,
                             pattern->match, pattern->limits);
    }
    pattern->gave_up = result < 0 && result != PCRE2_ERROR_NOMATCH;
    return result >= 0;
}

ppu_status ppu_pattern_check(const struct ppu_pattern *pattern, struct ppu_error *err)
{
    PPU_TRY(ppu_cancel_check(pattern->cancel, err));
    return pattern->gave_up ? ppu_fail(err, PPU_LIMIT, "avoid nested repetition such as (a+)+",
                                       "a regular expression takes too long to match")
                            : PPU_OK;
}

void ppu_pattern_free(struct ppu_pattern *pattern)
{
    pcre2_match_context_free(pattern->limits);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    *pattern = (struct ppu_pattern){0};
}

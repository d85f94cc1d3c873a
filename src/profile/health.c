/* Measures what is wrong with a profile, and leaves it to prepare/ to warn. The share without
 * names is by weight, so that a few rare addresses do not count against a good profile. */
#include "profile/health.h"

#include "base/text.h"

#include <math.h>

struct ppu_health ppu_profile_health(const struct ppu_profile *profile)
{
    struct ppu_health health = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        int64_t bits = 0;
        for (size_t j = 0; j < profile->column_count; j++) {
            bits |= ppu_sample_values(profile, i)[j];
        }
        health.samples += bits != 0;
        health.negative_samples += bits < 0;
    }
    return health;
}

bool ppu_profile_is_empty(const struct ppu_profile *profile)
{
    size_t i = 0;
    while (i < profile->samples.count && ppu_sample_is_zero(profile, i)) {
        i++;
    }
    return i == profile->samples.count;
}

bool ppu_profile_wants_symbols(const struct ppu_profile *profile)
{
    for (size_t i = 1; i < profile->locations.count; i++) {
        const struct ppu_location *location = &profile->locations.items[i];
        if (!location->line_count ||
            profile->mappings.items[location->mapping].has_stand_in_names) {
            return true;
        }
    }
    return false;
}

/* Brackets with a space or "=" inside mark a thread, and with a source file a computed name. */
static bool is_stand_in(const struct ppu_profile *profile, const struct ppu_function *function)
{
    struct ppu_bytes whole = profile->strings.items[function->name];
    const char *name = whole.data;
    if (*name == '[') {
        return name[strlen(name) - 1] == ']' && !strpbrk(name, " =") && !function->file;
    }
    const char *digits = strncmp(name, "0x", 2) == 0 ? name + 2 : NULL;
    return !*name || (digits && !digits[strspn(digits, "0123456789abcdefABCDEF")]) ||
           ppu_bytes_is(whole, "??") || ppu_bytes_is(whole, "<unknown>") ||
           ppu_bytes_is(whole, "unknown");
}

/* Returns 0 for a named location, and else 1 plus the id of the string that tells where it lies. */
static uint32_t place_if_unnamed(const struct ppu_profile *profile, uint32_t id)
{
    const struct ppu_location *location = &profile->locations.items[id];
    const struct ppu_function *function =
        &profile->functions
             .items[location->line_count ? ppu_location_lines(profile, id)->function : 0];
    uint32_t file = profile->mappings.items[location->mapping].file;
    return !is_stand_in(profile, function)                              ? 0
           : *ppu_profile_text(profile, function->name) == '[' && !file ? function->name + 1
                                                                        : file + 1;
}

ppu_status ppu_profile_naming(const struct ppu_profile *profile, size_t column,
                              struct ppu_naming *naming, struct ppu_error *err)
{
    *naming = (struct ppu_naming){.worst_file = ""};
    PPU_AUTO_FREE uint32_t *places = ppu_calloc(profile->locations.count, sizeof *places);
    bool any = false;
    for (uint32_t id = 1; places && id < profile->locations.count; id++) {
        any |= (places[id] = place_if_unnamed(profile, id)) != 0;
    }
    PPU_AUTO_FREE double *by_place =
        ppu_calloc(any ? profile->strings.count + 1 : 0, sizeof *by_place);
    if (!places || !by_place) {
        return ppu_out_of_memory(err);
    }
    double frames = 0;
    double leaves = 0;
    for (size_t i = 0; i < profile->samples.count && any; i++) {
        double weight = fabs((double)ppu_sample_values(profile, i)[column]);
        size_t depth = profile->samples.items[i].depth;
        frames += weight * (double)depth;
        leaves += weight;
        for (size_t j = 0; j < depth; j++) {
            uint32_t place = places[ppu_sample_frames(profile, i)[j]];
            /* A leaf counts as much as all its callers. */
            by_place[place] += j ? weight / (double)depth : weight;
            naming->unnamed_frames += place ? weight : 0;
            naming->unnamed_leaves += place && j == 0 ? weight : 0;
        }
    }
    size_t worst = 1;
    for (size_t place = 1; any && place <= profile->strings.count; place++) {
        worst = by_place[place] > by_place[worst] ? place : worst;
    }
    naming->unnamed_frames /= frames > 0 ? frames : 1;
    naming->unnamed_leaves /= leaves > 0 ? leaves : 1;
    naming->worst_file = ppu_profile_text(profile, (uint32_t)worst - 1);
    return PPU_OK;
}

ppu_status ppu_profile_escape_strings(struct ppu_profile *profile, const struct ppu_notes *notes,
                                      struct ppu_error *err)
{
    PPU_AUTO_BUFFER escaped = {0};
    size_t changed = 0;
    for (size_t id = 1, count = profile->strings.count; id < count; id++) {
        if (ppu_utf8_valid(profile->strings.items[id])) {
            continue;
        }
        escaped.size = 0;
        ppu_escape_invalid_utf8(&escaped, profile->strings.items[id]);
        /* Another string may already read like the escaped one. Only a new one gets a new id. */
        size_t fresh = profile->strings.count;
        while (ppu_profile_string(profile, ppu_buffer_bytes(&escaped)) != fresh) {
            ppu_buffer_printf(&escaped, "~%zu", id);
            PPU_TRY(ppu_buffer_check(&escaped, err));
            PPU_TRY(ppu_profile_check(profile, err));
        }
        profile->strings.items[id] = profile->strings.items[fresh];
        changed++;
    }
    if (changed) {
        ppu_profile_forget_indexes(profile);
        ppu_note(notes, "escaped the bytes that are not valid UTF-8 in %zu string(s) as \\xNN",
                 changed);
    }
    return ppu_buffer_check(&escaped, err);
}

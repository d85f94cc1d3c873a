#include "profile/health.h"

#include "base/text.h"

#include <math.h>

bool ppu_profile_has_bare_addresses(const struct ppu_profile *profile)
{
    for (size_t i = 1; i < profile->locations.count; i++) {
        if (profile->locations.items[i].line_count == 0) {
            return true;
        }
    }
    return false;
}

static ppu_status weigh_bare_frames(const struct ppu_profile *profile, size_t column,
                                    struct ppu_health *health, struct ppu_error *err)
{
    PPU_AUTO_FREE double *by_mapping = ppu_calloc(profile->mappings.count, sizeof *by_mapping);
    if (!by_mapping) {
        return ppu_out_of_memory(err);
    }
    double all = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        double weight = fabs((double)ppu_sample_values(profile, i)[column]);
        all += weight * profile->samples.items[i].depth;
        for (size_t j = 0; j < profile->samples.items[i].depth; j++) {
            const struct ppu_location *location =
                &profile->locations.items[ppu_sample_frames(profile, i)[j]];
            by_mapping[location->mapping] += location->line_count ? 0 : weight;
        }
    }
    size_t worst = 0;
    for (size_t i = 0; i < profile->mappings.count && all > 0; i++) {
        health->bare_share += by_mapping[i] / all;
        worst = by_mapping[i] > by_mapping[worst] ? i : worst;
    }
    health->bare_binary = ppu_profile_text(profile, profile->mappings.items[worst].file);
    return PPU_OK;
}

ppu_status ppu_profile_health(const struct ppu_profile *profile, size_t column,
                              struct ppu_health *health, struct ppu_error *err)
{
    *health = (struct ppu_health){.bare_binary = ""};
    for (size_t i = 0; i < profile->samples.count; i++) {
        int64_t bits = 0;
        for (size_t j = 0; j < profile->column_count; j++) {
            bits |= ppu_sample_values(profile, i)[j];
        }
        health->samples += bits != 0;
        health->negative_samples += bits < 0;
    }
    return ppu_profile_has_bare_addresses(profile) ? weigh_bare_frames(profile, column, health, err)
                                                   : PPU_OK;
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

/* Turns the ids of a decoded file into positions in its tables, and refuses a profile in which
 * anything refers to what is not there. Two faults of real profilers are mended, with a note: a
 * link to a mapping that the profile lacks, and functions that all have the id 0. */
#include "profile/decode_state.h"

#include <inttypes.h>

static const char broken_hint[] =
    "the program that wrote this profile has a fault; record it again";

/* Finds a table's entries by token, in the cheapest way that its ids allow. */
struct lookup {
    const char *table;
    size_t count;
    bool ids_are_positions;
    uint32_t *dense;
    size_t dense_size;
    struct ppu_map sparse;
};

static void drop_lookup(struct lookup *lookup)
{
    free(lookup->dense);
    ppu_map_free(&lookup->sparse);
}

static uint64_t id_of(const struct ppu_decoding *decoding, uint32_t token)
{
    return token < PPU_FIRST_HUGE_TOKEN
               ? token
               : decoding->huge_ids.entries[token - PPU_FIRST_HUGE_TOKEN].key;
}

/* Returns 0 if there is no such entry. */
static inline uint32_t position_of(const struct lookup *lookup, uint32_t token)
{
    if (lookup->ids_are_positions) {
        return token <= lookup->count ? token : 0;
    }
    if (token < lookup->dense_size) {
        return lookup->dense[token];
    }
    return ppu_map_value(&lookup->sparse, token);
}

static ppu_status build_lookup(const struct ppu_decoding *decoding, const struct ppu_tokens *ids,
                               struct lookup *lookup, struct ppu_error *err)
{
    lookup->count = ids->count;
    size_t in_place = 0;
    while (in_place < ids->count && ids->items[in_place] == in_place + 1) {
        in_place++;
    }
    lookup->ids_are_positions = in_place == ids->count;
    if (lookup->ids_are_positions) {
        return PPU_OK;
    }
    lookup->dense = ppu_calloc(4 * ids->count, sizeof *lookup->dense);
    if (!lookup->dense) {
        return ppu_out_of_memory(err);
    }
    lookup->dense_size = 4 * ids->count;
    for (uint32_t position = 1; position <= ids->count; position++) {
        uint32_t token = ids->items[position - 1];
        if (token == 0) {
            return ppu_fail(err, PPU_BAD_PROFILE, broken_hint, "a %s has the reserved id 0",
                            lookup->table);
        }
        if (position_of(lookup, token)) {
            return ppu_fail(err, PPU_BAD_PROFILE, broken_hint,
                            "the %s table has the duplicate id %" PRIu64, lookup->table,
                            id_of(decoding, token));
        }
        if (token < lookup->dense_size) {
            lookup->dense[token] = position;
        } else if (!ppu_map_put(&lookup->sparse, token, position)) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

static inline ppu_status link_to(const struct ppu_decoding *decoding, const struct lookup *lookup,
                                 const char *user, uint32_t *token, struct ppu_error *err)
{
    uint32_t position = position_of(lookup, *token);
    if (!position) {
        return ppu_fail(err, PPU_BAD_PROFILE, broken_hint,
                        "a %s refers to %s id %" PRIu64 ", which the profile does not define", user,
                        lookup->table, id_of(decoding, *token));
    }
    *token = position;
    return PPU_OK;
}

static bool all_within(const uint32_t *tokens, size_t count, uint32_t last)
{
    enum { BLOCK = 64 }; /* A fixed size lets the compiler use vectors. */
    uint32_t outside = 0;
    size_t done = 0;
    for (; done + BLOCK <= count; done += BLOCK) {
        for (size_t i = 0; i < BLOCK; i++) {
            outside |= tokens[done + i] - 1 >= last;
        }
    }
    for (; done < count; done++) {
        outside |= tokens[done] - 1 >= last;
    }
    return !outside;
}

static ppu_status link_locations(struct ppu_decoding *decoding, struct ppu_error *err)
{
    struct ppu_profile *profile = decoding->profile;
    PPU_AUTO(drop_lookup) struct lookup lookup = {.table = "location"};
    PPU_TRY(build_lookup(decoding, &decoding->location_ids, &lookup, err));
    if (lookup.ids_are_positions &&
        all_within(profile->frames.items, profile->frames.count, (uint32_t)lookup.count)) {
        return PPU_OK;
    }
    for (size_t i = 0; i < profile->frames.count; i++) {
        PPU_TRY(link_to(decoding, &lookup, "sample", &profile->frames.items[i], err));
    }
    return PPU_OK;
}

static ppu_status link_mappings(struct ppu_decoding *decoding, const struct ppu_notes *notes,
                                struct ppu_error *err)
{
    struct ppu_profile *profile = decoding->profile;
    PPU_AUTO(drop_lookup) struct lookup lookup = {.table = "mapping"};
    PPU_TRY(build_lookup(decoding, &decoding->mapping_ids, &lookup, err));
    uint32_t outside = !lookup.ids_are_positions;
    for (size_t i = 1; i < profile->locations.count; i++) {
        outside |= profile->locations.items[i].mapping > (uint32_t)lookup.count;
    }
    bool repaired = false;
    for (size_t i = 1; i < profile->locations.count && outside; i++) {
        uint32_t *mapping = &profile->locations.items[i].mapping;
        if (*mapping == 1 && lookup.count == 0) {
            *mapping = 0;
            repaired = true;
        } else if (*mapping) {
            PPU_TRY(link_to(decoding, &lookup, "location", mapping, err));
        }
    }
    if (repaired) {
        ppu_note(notes, "its locations name mapping 1 but it has no mappings; cleared the links");
    }
    return PPU_OK;
}

/* Some .NET profilers write one function for each location, and leave every function id 0. */
static bool pair_functions_by_position(struct ppu_decoding *decoding)
{
    struct ppu_profile *profile = decoding->profile;
    size_t count = decoding->function_ids.count;
    if (count == 0 || count != decoding->location_ids.count) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (decoding->function_ids.items[i] || profile->locations.items[i + 1].line_count > 1) {
            return false;
        }
    }
    for (uint32_t i = 1; i <= count; i++) {
        if (profile->locations.items[i].line_count) {
            ppu_location_lines(profile, i)->function = i;
        } else {
            ppu_profile_set_lines(profile, i, &(struct ppu_line){.function = i}, 1);
        }
    }
    return true;
}

static ppu_status link_functions(struct ppu_decoding *decoding, const struct ppu_notes *notes,
                                 struct ppu_error *err)
{
    struct ppu_profile *profile = decoding->profile;
    if (pair_functions_by_position(decoding)) {
        ppu_note(notes, "every function has id 0; paired functions with locations by position");
        return ppu_profile_check(profile, err);
    }
    PPU_AUTO(drop_lookup) struct lookup lookup = {.table = "function"};
    PPU_TRY(build_lookup(decoding, &decoding->function_ids, &lookup, err));
    uint32_t outside = !lookup.ids_are_positions;
    for (size_t i = 0; i < profile->lines.count; i++) {
        outside |= profile->lines.items[i].function - 1 >= (uint32_t)lookup.count;
    }
    for (size_t i = 0; i < profile->lines.count && outside; i++) {
        PPU_TRY(link_to(decoding, &lookup, "location", &profile->lines.items[i].function, err));
    }
    return PPU_OK;
}

static ppu_status check_shape(const struct ppu_decoding *decoding, struct ppu_error *err)
{
    const struct ppu_profile *profile = decoding->profile;
    bool widths_differ =
        decoding->odd_sample ||
        (profile->samples.count && decoding->values_per_sample != profile->column_count);
    if (decoding->repeats_empty_string && (decoding->repeats_header || widths_differ)) {
        return ppu_fail(err, PPU_BAD_PROFILE,
                        "give each profile its own file, or gzip each before appending it",
                        "the file holds several raw profiles appended to each other");
    }
    if (decoding->string_count == 0) {
        return ppu_fail(err, PPU_BAD_PROFILE,
                        "the profiler was probably not stopped before the program exited",
                        "the profile has no string table, so it is probably truncated");
    }
    if (!decoding->first_string_is_empty) {
        return ppu_fail(err, PPU_BAD_PROFILE, broken_hint,
                        "the string table does not start with the empty string");
    }
    if (decoding->largest_string_index >= decoding->string_count) {
        return ppu_fail(err, PPU_BAD_PROFILE, broken_hint,
                        "string index %" PRId64 " is outside the string table of %zu entries",
                        (int64_t)decoding->largest_string_index, decoding->string_count);
    }
    if (profile->column_count == 0) {
        return ppu_fail(err, PPU_BAD_PROFILE, broken_hint, "the profile has no sample types");
    }
    if (widths_differ) {
        bool first_is_wrong = decoding->values_per_sample != profile->column_count;
        return ppu_fail(err, PPU_BAD_PROFILE, broken_hint,
                        "sample %zu has %zu values, but the profile has %zu sample types",
                        first_is_wrong ? 1 : decoding->odd_sample,
                        first_is_wrong ? decoding->values_per_sample : decoding->odd_sample_values,
                        profile->column_count);
    }
    return PPU_OK;
}

ppu_status ppu_decoding_resolve(struct ppu_decoding *decoding, const struct ppu_notes *notes,
                                struct ppu_error *err)
{
    PPU_TRY(check_shape(decoding, err));
    PPU_TRY(link_locations(decoding, err));
    PPU_TRY(link_mappings(decoding, notes, err));
    return link_functions(decoding, notes, err);
}

/* Seeded profiles that use every field, and a way to compare their content. */
#ifndef PPU_TESTS_RANDOM_PROFILE_H
#define PPU_TESTS_RANDOM_PROFILE_H

#include "base/buffer.h"
#include "check.h"
#include "profile/profile.h"

#include <stdio.h>

static inline uint64_t next_random(uint64_t *seed)
{
    uint64_t bits = *seed += 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

/* Of every varint size. */
static inline uint64_t random_width(uint64_t *seed)
{
    uint64_t shift = next_random(seed) % 64;
    return next_random(seed) >> shift;
}

static inline uint32_t random_text(struct ppu_profile *profile, uint64_t *seed)
{
    char text[256];
    int number = (int)(next_random(seed) % 200);
    snprintf(text, sizeof text, "%*d", number, number);
    return ppu_profile_cstring(profile, text);
}

/* Location `number` is the same in every profile, so that profiles overlap. */
static inline uint32_t numbered_location(struct ppu_profile *profile, uint64_t number)
{
    struct ppu_line lines[3];
    struct ppu_location location = {.address = random_width(&number)};
    location.mapping = (uint32_t)(next_random(&number) % 2);
    location.line_count = (uint32_t)(next_random(&number) % 4);
    location.is_folded = next_random(&number) % 2;
    for (size_t i = 0; i < location.line_count; i++) {
        struct ppu_function function = {.name = random_text(profile, &number)};
        function.system_name = random_text(profile, &number);
        function.file = random_text(profile, &number);
        function.start_line = (int64_t)random_width(&number);
        lines[i].function = ppu_profile_function(profile, function);
        lines[i].column = (uint32_t)random_width(&number);
        lines[i].line = (int64_t)random_width(&number);
    }
    return ppu_profile_location(profile, location, lines);
}

static inline struct ppu_profile *random_profile(uint64_t seed, size_t samples)
{
    enum { DEEPEST = 150 };
    struct ppu_profile *profile = ppu_profile_new();
    assert_non_null(profile);
    ppu_profile_add_column(profile, "samples", "count");
    ppu_profile_add_column(profile, "cpu", "nanoseconds");
    ppu_profile_set_period(profile, "cpu", "nanoseconds", 10);
    profile->time_nanos = (int64_t)(next_random(&seed) >> 2);
    profile->duration_nanos = 5;
    profile->doc_url = random_text(profile, &seed);
    ppu_profile_add_comment(profile, PPU_LITERAL("a comment"));
    struct ppu_mapping mapping = {
        .start = 4096, .limit = UINT64_MAX, .offset = 7, .has_filenames = true};
    mapping.file = ppu_profile_cstring(profile, "/bin/app");
    mapping.build_id = ppu_profile_cstring(profile, "abc");
    ppu_profile_add_mapping(profile, mapping);
    for (size_t i = 0; i < samples; i++) {
        uint32_t frames[DEEPEST];
        size_t depth = next_random(&seed) % (i % 16 ? 3 : DEEPEST);
        for (size_t j = 0; j < depth; j++) {
            frames[j] = numbered_location(profile, next_random(&seed) % (i % 16 ? 6 : 400));
        }
        struct ppu_label labels[2] = {{.key = ppu_profile_cstring(profile, "size"), .number = -3}};
        labels[0].unit = ppu_profile_cstring(profile, "bytes");
        labels[1].key = ppu_profile_cstring(profile, "who");
        labels[1].text = ppu_profile_cstring(profile, i % 2 ? "a" : "b");
        uint32_t label_set = ppu_profile_label_set(profile, labels, next_random(&seed) % 3);
        int64_t values[] = {(int64_t)(next_random(&seed) % 5) - 1, 0};
        values[1] = (int64_t)(random_width(&seed) >> 20);
        ppu_profile_add_sample(profile, frames, depth, label_set, values);
    }
    assert_int_equal(profile->fault, PPU_PROFILE_SOUND);
    return profile;
}

static inline void spell_sample(const struct ppu_profile *profile, size_t index,
                                struct ppu_buffer *out)
{
    struct ppu_sample sample = profile->samples.items[index];
    for (size_t i = 0; i < sample.depth; i++) {
        uint32_t id = ppu_sample_frames(profile, index)[i];
        struct ppu_location location = profile->locations.items[id];
        ppu_buffer_printf(
            out, "%llx %d %s", (unsigned long long)location.address, location.is_folded,
            ppu_profile_text(profile, profile->mappings.items[location.mapping].file));
        for (size_t j = 0; j < location.line_count; j++) {
            struct ppu_line line = ppu_location_lines(profile, id)[j];
            struct ppu_function function = profile->functions.items[line.function];
            ppu_buffer_printf(out, "(%s,%s,%s,%lld,%lld,%u)",
                              ppu_profile_text(profile, function.name),
                              ppu_profile_text(profile, function.system_name),
                              ppu_profile_text(profile, function.file),
                              (long long)function.start_line, (long long)line.line, line.column);
        }
    }
    struct ppu_label_set set = profile->label_sets.items[sample.label_set];
    for (size_t i = 0; i < set.count; i++) {
        struct ppu_label label = profile->labels.items[set.first + i];
        ppu_buffer_printf(out, "[%s=%s%lld%s]", ppu_profile_text(profile, label.key),
                          ppu_profile_text(profile, label.text), (long long)label.number,
                          ppu_profile_text(profile, label.unit));
    }
    for (size_t i = 0; i < profile->column_count; i++) {
        ppu_buffer_printf(out, " %lld", (long long)ppu_sample_values(profile, index)[i]);
    }
}

/* Whatever their order and ids. Samples that are all zero do not count. */
static inline void assert_same_samples(const struct ppu_profile *a, const struct ppu_profile *b)
{
    const struct ppu_profile *profiles[] = {a, b};
    struct ppu_names spelled[2] = {{0}};
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < profiles[side]->samples.count; i++) {
            PPU_AUTO_BUFFER text = {0};
            spell_sample(profiles[side], i, &text);
            assert_true(ppu_sample_is_zero(profiles[side], i) ||
                        ppu_names_add(&spelled[side], ppu_buffer_text(&text)));
        }
        ppu_names_sort(&spelled[side]);
    }
    assert_int_equal(spelled[0].count, spelled[1].count);
    for (size_t i = 0; i < spelled[0].count && i < spelled[1].count; i++) {
        assert_string_equal(spelled[0].items[i], spelled[1].items[i]);
    }
    ppu_names_free(&spelled[0]);
    ppu_names_free(&spelled[1]);
}

#endif

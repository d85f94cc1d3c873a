/* The readers, and what must hold for every profile that one accepts. */
#include "fuzz.h"

#include "base/hash.h"
#include "base/text.h"
#include "format/format.h"
#include "prepare/check.h"
#include "profile/codec.h"
#include "profile/health.h"
#include "profile/match.h"
#include "profile/merge.h"
#include "profile/pack.h"
#include "profile/trim.h"
#include "profile/type.h"
#include "render/render.h"

/* Pictures are slow, and large profiles add no paths through them. */
enum { MOST_FRAMES_DRAWN = 200, FIT_LIMIT = 250 };

/* Sums that ignore ids, order and how samples are split. They wrap around. */
struct fingerprint {
    uint64_t totals[PPU_MAX_COLUMNS];
    uint64_t weighted[PPU_MAX_COLUMNS]; /* Each value times a hash of its stack and labels. */
};

static uint64_t hash_text(const struct ppu_profile *profile, uint32_t string, uint64_t salt)
{
    struct ppu_bytes text = profile->strings.items[string];
    return ppu_hash_bytes(text.data, text.size, salt);
}

static uint64_t hash_location(const struct ppu_profile *profile, uint32_t id)
{
    const struct ppu_location *location = &profile->locations.items[id];
    /* A merge may move a mapping, and its addresses with it. */
    uint64_t hash = location->address - profile->mappings.items[location->mapping].start;
    for (size_t i = 0; i < location->line_count; i++) {
        struct ppu_line line = ppu_location_lines(profile, id)[i];
        const struct ppu_function *function = &profile->functions.items[line.function];
        hash = hash_text(profile, function->name, hash_text(profile, function->file, hash));
        hash = hash_text(profile, function->system_name, hash);
        hash = ppu_hash_pair(ppu_hash_pair(hash, (uint64_t)line.line), line.column);
    }
    return hash;
}

static uint64_t hash_labels(const struct ppu_profile *profile, uint32_t id)
{
    struct ppu_label_set set = profile->label_sets.items[id];
    uint64_t sum = 0;
    for (size_t i = 0; i < set.count; i++) {
        struct ppu_label label = profile->labels.items[set.first + i];
        uint64_t value = hash_text(profile, label.unit, (uint64_t)label.number);
        /* A key alone is no label, so a merge leaves it out. */
        if (label.text || label.number || label.unit) {
            sum += hash_text(profile, label.key, hash_text(profile, label.text, value));
        }
    }
    return sum;
}

static struct fingerprint fingerprint_of(const struct ppu_profile *profile)
{
    struct fingerprint print = {{0}, {0}};
    PPU_AUTO_FREE uint64_t *locations = ppu_calloc(profile->locations.count, sizeof *locations);
    REQUIRE(locations);
    for (uint32_t id = 0; id < profile->locations.count; id++) {
        locations[id] = hash_location(profile, id);
    }
    for (size_t i = 0; i < profile->samples.count; i++) {
        uint64_t hash = hash_labels(profile, profile->samples.items[i].label_set);
        for (size_t depth = 0; depth < profile->samples.items[i].depth; depth++) {
            hash = ppu_hash_pair(hash, locations[ppu_sample_frames(profile, i)[depth]]);
        }
        for (size_t column = 0; column < profile->column_count; column++) {
            uint64_t value = (uint64_t)ppu_sample_values(profile, i)[column];
            print.totals[column] += value;
            print.weighted[column] += value * (hash | 1);
        }
    }
    return print;
}

static void require_multiple(const struct ppu_profile *profile, const struct fingerprint *original,
                             uint64_t factor)
{
    struct fingerprint print = fingerprint_of(profile);
    for (size_t column = 0; column < PPU_MAX_COLUMNS; column++) {
        REQUIRE(print.totals[column] == factor * original->totals[column]);
        REQUIRE(print.weighted[column] == factor * original->weighted[column]);
    }
}

static void require_totals(const struct ppu_profile *profile, const struct fingerprint *original)
{
    struct fingerprint print = fingerprint_of(profile);
    REQUIRE(memcmp(print.totals, original->totals, sizeof print.totals) == 0);
}

static struct ppu_profile *decode_own(const struct ppu_buffer *encoded)
{
    struct ppu_error err;
    struct ppu_profile *profile = ppu_profile_new();
    REQUIRE(profile && ppu_pprof_decode(ppu_buffer_bytes(encoded), profile, NULL, &err) == PPU_OK);
    return profile;
}

static void check_round_trip_and_merge(const struct ppu_profile *profile,
                                       const struct fingerprint *print)
{
    struct ppu_error err;
    PPU_AUTO_BUFFER encoded = {0};
    REQUIRE(ppu_pprof_encode(profile, &encoded, &err) == PPU_OK);
    PPU_AUTO(ppu_merge_free) struct ppu_merge merge = {0};
    pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    for (uint64_t count = 1; count <= 2; count++) {
        PPU_AUTO_PROFILE *copy = decode_own(&encoded);
        require_multiple(copy, print, 1);
        REQUIRE(copy->period == profile->period && copy->time_nanos == profile->time_nanos &&
                copy->duration_nanos == profile->duration_nanos);
        if (merge.result) {
            ppu_profile_match(copy, merge.result, &lock);
        }
        if (ppu_merge_add(&merge, copy, "copy", NULL, &err) != PPU_OK) {
            REQUIRE(strstr(err.message, "overflow"));
            return;
        }
        require_multiple(merge.result, print, count);
    }
}

static void draw(const struct ppu_profile *profile, size_t column)
{
    static ppu_status (*const pictures[])(const struct ppu_view *, struct ppu_buffer *,
                                          struct ppu_error *) = {ppu_render_page, ppu_render_svg,
                                                                 ppu_render_dot};
    struct ppu_view view = {.profile = profile, .column = column};
    struct ppu_error err;
    PPU_AUTO_BUFFER out = {0};
    for (size_t i = 0; i < PPU_COUNT(pictures); i++) {
        out.size = 0;
        ppu_status status = pictures[i](&view, &out, &err);
        REQUIRE(status != PPU_NO_MEMORY);
        REQUIRE(pictures[i] == ppu_render_page || ppu_utf8_valid(ppu_buffer_bytes(&out)));
    }
    REQUIRE(ppu_render_markdown(&view, NULL, &out, &err) != PPU_NO_MEMORY);
    REQUIRE(ppu_folded_write(profile, column, &out, &err) != PPU_NO_MEMORY);
}

static void check_refining(struct ppu_profile **profile, const struct fingerprint *print)
{
    struct ppu_error err;
    struct ppu_guess guess = ppu_type_guess(*profile);
    size_t column = ppu_column_default(*profile, guess.column);
    ppu_variant_guess(*profile, guess.type);
    ppu_check_header(*profile, guess.type, 0, NULL);
    ppu_check_time_fits(*profile, guess.type, NULL);
    REQUIRE(ppu_check_names(*profile, column, NULL, &err) == PPU_OK);
    draw(*profile, column);
    if (ppu_profile_prune(profile, NULL, NULL, &err) != PPU_OK) {
        return;
    }
    REQUIRE(ppu_profile_escape_strings(*profile, NULL, &err) == PPU_OK);
    require_totals(*profile, print);
    PPU_AUTO_BUFFER packed = {0};
    struct ppu_fit_options options = {.limit = FIT_LIMIT, .column = column};
    if (ppu_profile_fit(profile, &options, &packed, NULL, &err) == PPU_OK) {
        PPU_AUTO_PROFILE *fitted = NULL;
        REQUIRE(packed.size <= FIT_LIMIT);
        REQUIRE(ppu_profile_unpack(ppu_buffer_bytes(&packed), SIZE_MAX, &fitted, &err) == PPU_OK);
        require_totals(fitted, print);
    }
}

void fuzz_check_profile(struct ppu_profile *profile)
{
    PPU_AUTO_PROFILE *owned = profile;
    if (owned->column_count == 0) {
        return;
    }
    struct fingerprint print = fingerprint_of(owned);
    check_round_trip_and_merge(owned, &print);
    /* One input in eight, to leave most of the time to the readers. */
    if (owned->frames.count <= MOST_FRAMES_DRAWN && print.totals[0] % 8 == 1) {
        check_refining(&owned, &print);
    }
}

bool fuzz_reader(struct ppu_bytes input)
{
    /* The size picks the options, so that inputs stay plain files. */
    const struct ppu_read_options choices[] = {
        {.unit = NULL},
        {.unit = "ms", .fields = "comm,pid,tid,flags,path,tracepoint"},
        {.hz = 99, .counts_parks = true, .ior_names = PPU_LITERAL("5 enter_read\n")},
        {.type = PPU_TYPE_HEAP},
    };
    PPU_AUTO(ppu_loaded_free) struct ppu_loaded loaded = {0};
    struct ppu_error err;
    bool recognized = ppu_format_recognizes_start(input);
    ppu_status status =
        ppu_format_read(input, &choices[input.size % PPU_COUNT(choices)], &loaded, NULL, &err);
    REQUIRE(status != PPU_NO_MEMORY);
    for (size_t i = 0; i < loaded.profiles.count; i++) {
        REQUIRE(recognized);
        fuzz_check_profile(PPU_TAKE(loaded.profiles.items[i]));
    }
    /* Good input may lack the type that its size happens to ask for. */
    PPU_AUTO(ppu_loaded_free) struct ppu_loaded plain = {0};
    return status == PPU_OK || (choices[input.size % PPU_COUNT(choices)].type &&
                                ppu_format_read(input, choices, &plain, NULL, &err) == PPU_OK);
}

/* Adds entries to a profile's tables. Each table has a hash index, by which an equal entry is
 * found instead of being added again; keys.h says what is equal. A decoder may append without
 * the index, which then catches up when it is next used. */
#include "profile/profile.h"

#include "profile/keys.h"

struct ppu_profile *ppu_profile_new(void)
{
    struct ppu_profile *profile = ppu_calloc(1, sizeof *profile);
    if (!profile) {
        return NULL;
    }
    /* The pools are reserved too, so that no accessor offsets a null pointer. */
    bool ready = PPU_PUSH(profile->strings, PPU_LITERAL("")) &&
                 PPU_PUSH(profile->mappings, (struct ppu_mapping){0}) &&
                 PPU_PUSH(profile->functions, (struct ppu_function){0}) &&
                 PPU_PUSH(profile->locations, (struct ppu_location){0}) &&
                 PPU_PUSH(profile->label_sets, (struct ppu_label_set){0}) &&
                 PPU_RESERVE(profile->lines, 1) && PPU_RESERVE(profile->labels, 1) &&
                 PPU_RESERVE(profile->frames, 1) && PPU_RESERVE(profile->values, 1);
    if (!ready) {
        ppu_profile_free(profile);
        return NULL;
    }
    return profile;
}

void ppu_profile_forget_indexes(struct ppu_profile *profile)
{
    ppu_index_free(&profile->string_index);
    free(PPU_TAKE(profile->match));
    ppu_index_free(&profile->mapping_index);
    ppu_index_free(&profile->function_index);
    ppu_index_free(&profile->location_index);
    ppu_index_free(&profile->label_set_index);
    ppu_index_free(&profile->sample_index);
}

void ppu_profile_free(struct ppu_profile *profile)
{
    if (!profile) {
        return;
    }
    ppu_profile_forget_indexes(profile);
    ppu_arena_free(&profile->arena);
    free(profile->comments.items);
    free(profile->strings.items);
    free(profile->mappings.items);
    free(profile->functions.items);
    free(profile->lines.items);
    free(profile->locations.items);
    free(profile->labels.items);
    free(profile->label_sets.items);
    free(profile->frames.items);
    free(profile->samples.items);
    free(profile->values.items);
    free(profile);
}

uint32_t ppu_profile_fail(struct ppu_profile *profile, enum ppu_profile_fault fault)
{
    if (profile->fault == PPU_PROFILE_SOUND) {
        profile->fault = fault;
    }
    return 0;
}

ppu_status ppu_profile_check(const struct ppu_profile *profile, struct ppu_error *err)
{
    switch (profile->fault) {
    case PPU_PROFILE_SOUND:
        break;
    case PPU_PROFILE_NO_MEMORY:
        return ppu_out_of_memory(err);
    case PPU_PROFILE_OVERFLOW:
        return ppu_fail(err, PPU_BAD_PROFILE, NULL, "a sum of sample values overflows 64 bits");
    case PPU_PROFILE_TOO_DEEP:
        return ppu_fail(err, PPU_LIMIT, NULL, "a stack is deeper than the limit of %d frames",
                        PPU_MAX_STACK_DEPTH);
    case PPU_PROFILE_TOO_WIDE:
        return ppu_fail(err, PPU_LIMIT, NULL, "the profile has more than the limit of %d columns",
                        PPU_MAX_COLUMNS);
    }
    return PPU_OK;
}

static uint32_t no_memory(struct ppu_profile *profile)
{
    return ppu_profile_fail(profile, PPU_PROFILE_NO_MEMORY);
}

typedef uint64_t entry_hash(const struct ppu_profile *profile, uint32_t id);

/* Indexes the entries that were appended directly, and makes room for one more. Of equal entries
 * only some are indexed, or a table full of duplicates would take quadratic time. */
static bool index_the_rest(struct ppu_profile *profile, struct ppu_index *index, size_t count,
                           entry_hash *hash_of)
{
    if (!ppu_index_reserve(index, count + 1 - index->count)) {
        return false;
    }
    while (index->count < count) {
        enum { MOST_WITH_ONE_HASH = 4 };
        uint32_t id = (uint32_t)index->count;
        /* A blank means "none", which no entry equals. */
        if (id == 0 && index != &profile->sample_index) {
            index->count++;
            continue;
        }
        struct ppu_probe probe = ppu_index_probe(index, hash_of(profile, id));
        size_t alike = 0;
        for (uint32_t other; ppu_index_next(index, &probe, &other);) {
            alike++;
        }
        if (alike < MOST_WITH_ONE_HASH) {
            ppu_index_insert(index, &probe, id);
        } else {
            index->count++;
        }
    }
    return true;
}

static inline bool catch_up(struct ppu_profile *profile, struct ppu_index *index, size_t count,
                            entry_hash *hash_of)
{
    return index->count == count ? ppu_index_reserve(index, 1)
                                 : index_the_rest(profile, index, count, hash_of);
}

static uint64_t hash_string_at(const struct ppu_profile *profile, uint32_t id)
{
    return ppu_hash_text(profile->strings.items[id], 0);
}

uint32_t ppu_profile_string(struct ppu_profile *profile, struct ppu_bytes text)
{
    if (text.size == 0) {
        return 0;
    }
    struct ppu_index *index = &profile->string_index;
    if (!catch_up(profile, index, profile->strings.count, hash_string_at)) {
        return no_memory(profile);
    }
    struct ppu_probe probe = ppu_index_probe(index, ppu_hash_text(text, 0));
    uint32_t id;
    while (ppu_index_next(index, &probe, &id)) {
        if (ppu_bytes_equal(profile->strings.items[id], text)) {
            return id;
        }
    }
    id = (uint32_t)profile->strings.count;
    text.data = ppu_arena_copy(&profile->arena, text);
    if (!text.data || !PPU_PUSH(profile->strings, text)) {
        return no_memory(profile);
    }
    ppu_index_insert(index, &probe, id);
    return id;
}

uint32_t ppu_profile_cstring(struct ppu_profile *profile, const char *text)
{
    return ppu_profile_string(profile, ppu_bytes_of(text));
}

size_t ppu_profile_add_column(struct ppu_profile *profile, const char *name, const char *unit)
{
    size_t width = profile->column_count;
    if (width == PPU_MAX_COLUMNS) {
        return ppu_profile_fail(profile, PPU_PROFILE_TOO_WIDE);
    }
    if (!PPU_RESERVE(profile->values, profile->samples.count)) {
        return no_memory(profile);
    }
    int64_t *values = profile->values.items;
    for (size_t i = profile->samples.count; i-- > 0;) {
        memmove(values + i * (width + 1), values + i * width, width * sizeof *values);
        values[i * (width + 1) + width] = 0;
    }
    profile->values.count += profile->samples.count;
    profile->columns[width].name = ppu_profile_cstring(profile, name);
    profile->columns[width].unit = ppu_profile_cstring(profile, unit);
    return profile->column_count++;
}

void ppu_profile_set_period(struct ppu_profile *profile, const char *name, const char *unit,
                            int64_t period)
{
    profile->period_type.name = ppu_profile_cstring(profile, name);
    profile->period_type.unit = ppu_profile_cstring(profile, unit);
    profile->period = period;
}

uint32_t ppu_profile_add_mapping(struct ppu_profile *profile, struct ppu_mapping mapping)
{
    return PPU_PUSH(profile->mappings, mapping) ? (uint32_t)profile->mappings.count - 1
                                                : no_memory(profile);
}

static uint64_t hash_mapping_at(const struct ppu_profile *profile, uint32_t id)
{
    return ppu_mapping_hash(&profile->mappings.items[id]);
}

uint32_t ppu_profile_mapping(struct ppu_profile *profile, struct ppu_mapping mapping)
{
    struct ppu_index *index = &profile->mapping_index;
    if (!catch_up(profile, index, profile->mappings.count, hash_mapping_at)) {
        return no_memory(profile);
    }
    struct ppu_probe probe = ppu_index_probe(index, ppu_mapping_hash(&mapping));
    uint32_t id;
    while (ppu_index_next(index, &probe, &id)) {
        if (ppu_same_mapping(&profile->mappings.items[id], &mapping)) {
            return id;
        }
    }
    id = ppu_profile_add_mapping(profile, mapping);
    if (id) {
        ppu_index_insert(index, &probe, id);
    }
    return id;
}

static uint64_t hash_function_at(const struct ppu_profile *profile, uint32_t id)
{
    return ppu_function_hash(&profile->functions.items[id]);
}

uint32_t ppu_profile_function(struct ppu_profile *profile, struct ppu_function function)
{
    struct ppu_index *index = &profile->function_index;
    if (!catch_up(profile, index, profile->functions.count, hash_function_at)) {
        return no_memory(profile);
    }
    struct ppu_probe probe = ppu_index_probe(index, ppu_function_hash(&function));
    uint32_t id;
    while (ppu_index_next(index, &probe, &id)) {
        if (ppu_same_function(&profile->functions.items[id], &function)) {
            return id;
        }
    }
    id = (uint32_t)profile->functions.count;
    if (!PPU_PUSH(profile->functions, function)) {
        return no_memory(profile);
    }
    ppu_index_insert(index, &probe, id);
    return id;
}

static uint64_t hash_location(const struct ppu_location *location, const struct ppu_line *lines)
{
    uint64_t hash = ppu_location_hash_start(location);
    for (size_t i = 0; i < location->line_count; i++) {
        hash = ppu_location_hash_line(hash, lines[i]);
    }
    return hash;
}

static uint64_t hash_location_at(const struct ppu_profile *profile, uint32_t id)
{
    return hash_location(&profile->locations.items[id], ppu_location_lines(profile, id));
}

static bool store_lines(struct ppu_profile *profile, struct ppu_location *location,
                        const struct ppu_line *lines, size_t count)
{
    if (count >= UINT32_MAX - profile->lines.count || !PPU_RESERVE(profile->lines, count)) {
        return false;
    }
    location->first_line = (uint32_t)profile->lines.count;
    location->line_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        profile->lines.items[profile->lines.count++] = lines[i];
    }
    return true;
}

uint32_t ppu_profile_location(struct ppu_profile *profile, struct ppu_location location,
                              const struct ppu_line *lines)
{
    return ppu_profile_hashed_location(profile, hash_location(&location, lines), &location, lines);
}

uint32_t ppu_profile_hashed_location(struct ppu_profile *profile, uint64_t hash,
                                     const struct ppu_location *location,
                                     const struct ppu_line *lines)
{
    struct ppu_index *index = &profile->location_index;
    if (!catch_up(profile, index, profile->locations.count, hash_location_at)) {
        return no_memory(profile);
    }
    struct ppu_probe probe = ppu_index_probe(index, hash);
    uint32_t id;
    while (ppu_index_next(index, &probe, &id)) {
        if (ppu_same_location(&profile->locations.items[id], ppu_location_lines(profile, id),
                              location, lines)) {
            return id;
        }
    }
    id = (uint32_t)profile->locations.count;
    struct ppu_location stored = *location;
    if (!store_lines(profile, &stored, lines, location->line_count) ||
        !PPU_PUSH(profile->locations, stored)) {
        return no_memory(profile);
    }
    ppu_index_insert(index, &probe, id);
    return id;
}

uint32_t ppu_profile_frame(struct ppu_profile *profile, struct ppu_bytes name,
                           struct ppu_bytes file, int64_t line)
{
    struct ppu_function function = {.name = ppu_profile_string(profile, name)};
    function.system_name = function.name;
    function.file = ppu_profile_string(profile, file);
    struct ppu_line only = {.function = ppu_profile_function(profile, function), .line = line};
    return ppu_profile_location(profile, (struct ppu_location){.line_count = 1}, &only);
}

void ppu_profile_set_lines(struct ppu_profile *profile, uint32_t location,
                           const struct ppu_line *lines, size_t count)
{
    ppu_index_free(&profile->location_index);
    if (location && !store_lines(profile, &profile->locations.items[location], lines, count)) {
        no_memory(profile);
    }
}

static uint64_t hash_labels(const struct ppu_label *labels, size_t count)
{
    uint64_t hash = count;
    for (size_t i = 0; i < count; i++) {
        hash = ppu_hash_pair(hash, (uint64_t)labels[i].key << 32 | labels[i].text);
        hash = ppu_hash_pair(hash + labels[i].unit, (uint64_t)labels[i].number);
    }
    return hash;
}

static uint64_t hash_label_set_at(const struct ppu_profile *profile, uint32_t id)
{
    struct ppu_label_set set = profile->label_sets.items[id];
    return hash_labels(profile->labels.items + set.first, set.count);
}

static bool same_labels(const struct ppu_label *a, const struct ppu_label *b, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (a[i].key != b[i].key || a[i].text != b[i].text || a[i].unit != b[i].unit ||
            a[i].number != b[i].number) {
            return false;
        }
    }
    return true;
}

/* Follows pprof's order: texts come before numbers, and then the key decides. */
static bool label_before(const struct ppu_profile *profile, const struct ppu_label *a,
                         const struct ppu_label *b)
{
    if (!a->text != !b->text) {
        return a->text != 0;
    }
    return ppu_bytes_compare(profile->strings.items[a->key], profile->strings.items[b->key]) < 0;
}

/* This is a merge sort, because the values of one key must keep their order and qsort may not. */
static void sort_labels(const struct ppu_profile *profile, struct ppu_label *labels, size_t count,
                        struct ppu_label *spare)
{
    for (size_t run = 1; run < count; run *= 2) {
        for (size_t start = 0; start < count; start += 2 * run) {
            size_t middle = PPU_MIN(start + run, count);
            size_t end = PPU_MIN(middle + run, count);
            for (size_t left = start, right = middle, to = start; to < end; to++) {
                bool from_right =
                    right < end &&
                    (left == middle || label_before(profile, &labels[right], &labels[left]));
                spare[to] = labels[from_right ? right++ : left++];
            }
        }
        memcpy(labels, spare, count * sizeof *labels);
    }
}

bool ppu_profile_find_label_set(const struct ppu_profile *profile, struct ppu_label *labels,
                                size_t count, struct ppu_label *spare, uint32_t *id)
{
    if (count == 0) {
        *id = 0;
        return true;
    }
    sort_labels(profile, labels, count, spare);
    struct ppu_probe probe = ppu_index_probe(&profile->label_set_index, hash_labels(labels, count));
    for (uint32_t other; ppu_index_next(&profile->label_set_index, &probe, &other);) {
        struct ppu_label_set known = profile->label_sets.items[other];
        if (known.count == count &&
            same_labels(profile->labels.items + known.first, labels, count)) {
            *id = other;
            return true;
        }
    }
    return false;
}

uint32_t ppu_profile_label_set(struct ppu_profile *profile, struct ppu_label *labels, size_t count)
{
    struct ppu_index *index = &profile->label_set_index;
    if (count >= UINT32_MAX - profile->labels.count || !PPU_RESERVE(profile->labels, count) ||
        !catch_up(profile, index, profile->label_sets.count, hash_label_set_at)) {
        return no_memory(profile);
    }
    struct ppu_label *room = profile->labels.items + profile->labels.count;
    uint32_t id = (uint32_t)profile->label_sets.count;
    if (ppu_profile_find_label_set(profile, labels, count, room, &id)) {
        return id;
    }
    struct ppu_label_set set = {(uint32_t)profile->labels.count, (uint32_t)count};
    if (!PPU_PUSH(profile->label_sets, set)) {
        return no_memory(profile);
    }
    memcpy(room, labels, count * sizeof *labels);
    profile->labels.count += count;
    ppu_index_add(index, hash_labels(labels, count), id);
    return id;
}

static uint64_t hash_sample_at(const struct ppu_profile *profile, uint32_t id)
{
    const struct ppu_sample *sample = &profile->samples.items[id];
    return ppu_sample_hash(ppu_sample_frames(profile, id), sample->depth, sample->label_set);
}

static bool append_sample(struct ppu_profile *profile, const uint32_t *frames, size_t depth,
                          uint32_t label_set, const int64_t *values)
{
    struct ppu_sample sample = {profile->frames.count, (uint32_t)depth, label_set};
    if (!PPU_RESERVE(profile->frames, depth) ||
        !PPU_RESERVE(profile->values, profile->column_count) ||
        !PPU_PUSH(profile->samples, sample)) {
        return false;
    }
    if (depth) {
        memcpy(profile->frames.items + profile->frames.count, frames, depth * sizeof *frames);
        profile->frames.count += depth;
    }
    for (size_t i = 0; i < profile->column_count; i++) {
        profile->values.items[profile->values.count++] = values[i];
    }
    return true;
}

void ppu_profile_add_hashed_sample(struct ppu_profile *profile, uint64_t hash,
                                   const uint32_t *frames, size_t depth, uint32_t label_set,
                                   const int64_t *values)
{
    struct ppu_index *index = &profile->sample_index;
    if (depth > PPU_MAX_STACK_DEPTH) {
        ppu_profile_fail(profile, PPU_PROFILE_TOO_DEEP);
        return;
    }
    if (!catch_up(profile, index, profile->samples.count, hash_sample_at)) {
        no_memory(profile);
        return;
    }
    struct ppu_probe probe = ppu_index_probe(index, hash);
    for (uint32_t id; ppu_index_next(index, &probe, &id);) {
        if (ppu_is_sample(profile, id, frames, depth, label_set)) {
            ppu_sample_add(profile, id, values);
            return;
        }
    }
    if (append_sample(profile, frames, depth, label_set, values)) {
        ppu_index_insert(index, &probe, (uint32_t)profile->samples.count - 1);
    } else {
        no_memory(profile);
    }
}

void ppu_profile_add_sample(struct ppu_profile *profile, const uint32_t *frames, size_t depth,
                            uint32_t label_set, const int64_t *values)
{
    ppu_profile_add_hashed_sample(profile, ppu_sample_hash(frames, depth, label_set), frames, depth,
                                  label_set, values);
}

void ppu_profile_add_comment(struct ppu_profile *profile, struct ppu_bytes text)
{
    uint32_t comment = ppu_profile_string(profile, text);
    if (!PPU_PUSH(profile->comments, comment)) {
        no_memory(profile);
    }
}

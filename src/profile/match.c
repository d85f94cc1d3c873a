/* Matches table by table, from the strings up to the samples, since each refers to those before it.
 * An entry is translated into the target's ids, exactly as combine.c does it, and then looked up.
 * One that refers to something unmatched contains PPU_UNMATCHED, and so equals nothing. */
#include "profile/match.h"

enum { BLOCK = 128 };

struct search {
    const struct ppu_profile *input;
    const struct ppu_profile *target;
    pthread_rwlock_t *lock;
    struct ppu_match *match;
    bool lacks_memory;
    /* These hold the translations of the current block. */
    union entry {
        struct ppu_bytes string;
        struct ppu_mapping mapping;
        struct ppu_function function;
        struct ppu_location location;
        struct ppu_sample sample;
    } block[BLOCK];
    PPU_ARRAY(struct ppu_line) lines;
    PPU_ARRAY(uint32_t) frames;
    size_t first_frame; /* `frames` starts at this position in the input. */
    PPU_ARRAY(struct ppu_label) labels;
};

/* A table tells match_table how to treat one kind of entry. `known` is a candidate's id in the
 * target, and `translate` returns the entry's hash. */
struct table {
    uint64_t (*translate)(struct search *search, size_t id, union entry *entry);
    /* These give what `is` reads of the target, to fetch it early: the entry, and its body. */
    const void *(*entry)(const struct ppu_profile *target, uint32_t known);
    const void *(*body)(const struct ppu_profile *target, uint32_t known);
    bool (*is)(const struct search *search, const union entry *entry, uint32_t known);
    bool (*begin_block)(struct search *search, size_t first, size_t count);
};

struct ppu_match *ppu_match_new(const struct ppu_profile *profile, const struct ppu_profile *target)
{
    size_t count = profile->strings.count + profile->mappings.count + profile->functions.count +
                   profile->locations.count + profile->label_sets.count + profile->samples.count;
    struct ppu_match *match = ppu_malloc(sizeof *match + count * sizeof *match->ids);
    if (match) {
        memset(match->ids, 0xff, count * sizeof *match->ids);
        match->target = target;
        match->strings = match->ids;
        match->mappings = match->strings + profile->strings.count;
        match->functions = match->mappings + profile->mappings.count;
        match->locations = match->functions + profile->functions.count;
        match->label_sets = match->locations + profile->locations.count;
        match->samples = match->label_sets + profile->label_sets.count;
        match->strings[0] = match->mappings[0] = match->locations[0] = match->label_sets[0] = 0;
    }
    return match;
}

/* Each step is done for a whole block of entries, so that their cache misses overlap. Only the
 * first candidate with the right hash is tried, since combine.c finds whatever is missed here. */
__attribute__((always_inline)) static inline void
match_table(struct search *search, struct table table, const struct ppu_index *index, uint32_t *ids,
            size_t first, size_t end)
{
    for (; first < end; first += BLOCK) {
        size_t count = PPU_MIN(end - first, (size_t)BLOCK);
        uint64_t hashes[BLOCK];
        uint32_t *known = ids + first;
        search->lines.count = 0;
        if (table.begin_block && !table.begin_block(search, first, count)) {
            return;
        }
        pthread_rwlock_rdlock(search->lock);
        for (size_t i = 0; i < count; i++) {
            hashes[i] = table.translate(search, first + i, &search->block[i]);
            ppu_index_prefetch(index, hashes[i]);
        }
        for (size_t i = 0; i < count && !search->lacks_memory; i++) {
            struct ppu_probe probe = ppu_index_probe(index, hashes[i]);
            if (ppu_index_next(index, &probe, &known[i])) {
                __builtin_prefetch(table.entry(search->target, known[i]));
            }
        }
        for (size_t i = 0; i < count && table.body; i++) {
            if (known[i] != PPU_UNMATCHED) {
                __builtin_prefetch(table.body(search->target, known[i]));
            }
        }
        for (size_t i = 0; i < count; i++) {
            if (known[i] != PPU_UNMATCHED && !table.is(search, &search->block[i], known[i])) {
                known[i] = PPU_UNMATCHED;
            }
        }
        pthread_rwlock_unlock(search->lock);
    }
}

static inline uint64_t translate_string(struct search *search, size_t id, union entry *entry)
{
    entry->string = search->input->strings.items[id];
    return ppu_hash_text(entry->string, 0);
}

static inline const void *string_at(const struct ppu_profile *target, uint32_t known)
{
    return &target->strings.items[known];
}

static inline const void *string_body(const struct ppu_profile *target, uint32_t known)
{
    return ppu_profile_text(target, known);
}

static inline bool is_string(const struct search *search, const union entry *entry, uint32_t known)
{
    return ppu_bytes_equal(entry->string, search->target->strings.items[known]);
}

static inline uint64_t translate_mapping(struct search *search, size_t id, union entry *entry)
{
    struct ppu_mapping *mapping = &entry->mapping;
    *mapping = search->input->mappings.items[id];
    mapping->file = search->match->strings[mapping->file];
    mapping->build_id = search->match->strings[mapping->build_id];
    mapping->source_url = search->match->strings[mapping->source_url];
    return ppu_mapping_hash(mapping);
}

static inline const void *mapping_at(const struct ppu_profile *target, uint32_t known)
{
    return &target->mappings.items[known];
}

static inline bool is_mapping(const struct search *search, const union entry *entry, uint32_t known)
{
    return ppu_same_mapping(&entry->mapping, &search->target->mappings.items[known]);
}

static inline uint64_t translate_function(struct search *search, size_t id, union entry *entry)
{
    struct ppu_function function = search->input->functions.items[id];
    function.name = search->match->strings[function.name];
    function.system_name = search->match->strings[function.system_name];
    function.file = search->match->strings[function.file];
    entry->function = function;
    return ppu_function_hash(&function);
}

static inline const void *function_at(const struct ppu_profile *target, uint32_t known)
{
    return &target->functions.items[known];
}

static inline bool is_function(const struct search *search, const union entry *entry,
                               uint32_t known)
{
    return ppu_same_function(&entry->function, &search->target->functions.items[known]);
}

static inline uint64_t translate_location(struct search *search, size_t id, union entry *entry)
{
    size_t first_line = search->lines.count;
    size_t line_count = search->input->locations.items[id].line_count;
    if (!PPU_RESERVE(search->lines, line_count)) {
        search->lacks_memory = true;
        return 0;
    }
    search->lines.count += line_count;
    return ppu_match_location(search->match, search->input, id, search->lines.items, first_line,
                              &entry->location);
}

static inline const void *location_at(const struct ppu_profile *target, uint32_t known)
{
    return &target->locations.items[known];
}

static inline const void *location_body(const struct ppu_profile *target, uint32_t known)
{
    return ppu_location_lines(target, known);
}

static inline bool is_location(const struct search *search, const union entry *entry,
                               uint32_t known)
{
    return ppu_same_location(&entry->location, search->lines.items + entry->location.first_line,
                             &search->target->locations.items[known],
                             ppu_location_lines(search->target, known));
}

static void match_label_set(struct search *search, size_t id)
{
    struct ppu_label_set set = search->input->label_sets.items[id];
    if (!PPU_RESERVE(search->labels, 2 * (size_t)set.count)) {
        return;
    }
    struct ppu_label *labels = search->labels.items;
    size_t count = 0;
    for (size_t i = 0; i < set.count; i++) {
        struct ppu_label label = search->input->labels.items[set.first + i];
        label.key = search->match->strings[label.key];
        label.text = search->match->strings[label.text];
        label.unit = search->match->strings[label.unit];
        if (label.key == PPU_UNMATCHED || label.text == PPU_UNMATCHED) {
            return;
        }
        if (ppu_label_settle(&label)) {
            labels[count++] = label;
        }
    }
    (void)ppu_profile_find_label_set(search->target, labels, count, labels + count,
                                     &search->match->label_sets[id]);
}

static void match_label_sets(struct search *search)
{
    for (size_t id = 1; id < search->input->label_sets.count;) {
        pthread_rwlock_rdlock(search->lock);
        for (size_t end = PPU_MIN(id + BLOCK, search->input->label_sets.count); id < end; id++) {
            match_label_set(search, id);
        }
        pthread_rwlock_unlock(search->lock);
    }
}

/* A block's stacks lie in a row, and one loop over all is much faster than one for each. */
static inline bool translate_frames(struct search *search, size_t first, size_t count)
{
    const struct ppu_sample *samples = search->input->samples.items + first;
    size_t size = samples[count - 1].first_frame + samples[count - 1].depth - samples->first_frame;
    search->first_frame = samples->first_frame;
    if (!PPU_RESERVE(search->frames, size)) {
        return false;
    }
    ppu_match_frames(search->match, ppu_sample_frames(search->input, first), size,
                     search->frames.items);
    return true;
}

static inline uint64_t translate_sample(struct search *search, size_t id, union entry *entry)
{
    struct ppu_sample sample = search->input->samples.items[id];
    sample.first_frame -= search->first_frame;
    sample.label_set = search->match->label_sets[sample.label_set];
    entry->sample = sample;
    return ppu_sample_hash(search->frames.items + sample.first_frame, sample.depth,
                           sample.label_set);
}

static inline const void *sample_at(const struct ppu_profile *target, uint32_t known)
{
    return &target->samples.items[known];
}

static inline const void *sample_body(const struct ppu_profile *target, uint32_t known)
{
    return ppu_sample_frames(target, known);
}

static inline bool is_sample(const struct search *search, const union entry *entry, uint32_t known)
{
    return ppu_is_sample(search->target, known, search->frames.items + entry->sample.first_frame,
                         entry->sample.depth, entry->sample.label_set);
}

static const struct table string_table = {
    .translate = translate_string, .entry = string_at, .body = string_body, .is = is_string};
static const struct table mapping_table = {
    .translate = translate_mapping, .entry = mapping_at, .is = is_mapping};
static const struct table function_table = {
    .translate = translate_function, .entry = function_at, .is = is_function};
static const struct table location_table = {.translate = translate_location,
                                            .entry = location_at,
                                            .body = location_body,
                                            .is = is_location};
static const struct table sample_table = {.begin_block = translate_frames,
                                          .translate = translate_sample,
                                          .entry = sample_at,
                                          .body = sample_body,
                                          .is = is_sample};

static void drop_search(struct search *search)
{
    free(search->match);
    free(search->lines.items);
    free(search->frames.items);
    free(search->labels.items);
}

void ppu_profile_match(struct ppu_profile *profile, const struct ppu_profile *target,
                       pthread_rwlock_t *lock)
{
    PPU_AUTO(drop_search)
    struct search search = {
        .input = profile, .target = target, .lock = lock, .match = ppu_match_new(profile, target)};
    struct ppu_match *match = search.match;
    if (!match || !PPU_RESERVE(search.lines, BLOCK) || !PPU_RESERVE(search.frames, BLOCK) ||
        !PPU_RESERVE(search.labels, BLOCK)) {
        return;
    }
    match_table(&search, string_table, &target->string_index, match->strings, 1,
                profile->strings.count);
    match_table(&search, mapping_table, &target->mapping_index, match->mappings, 1,
                profile->mappings.count);
    match_table(&search, function_table, &target->function_index, match->functions, 1,
                profile->functions.count);
    match_table(&search, location_table, &target->location_index, match->locations, 1,
                profile->locations.count);
    match_label_sets(&search);
    match_table(&search, sample_table, &target->sample_index, match->samples, 0,
                profile->samples.count);
    free(profile->match);
    profile->match = PPU_TAKE(search.match);
}

/* Spools an input's profile and reads it back. Beside a counter goes a sorted list of its values,
 * which lets two snapshots be compared stack by stack without their profiles. */
#include "prepare/input.h"

#include "profile/serialize.h"

struct counter {
    uint64_t key; /* This hashes the stack, its labels and the column. */
    int64_t value;
};

void ppu_inputs_free(struct ppu_inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++) {
        ppu_profile_free(inputs->items[i].profile);
        ppu_buffer_free(&inputs->items[i].serialized);
    }
    free(inputs->items);
    *inputs = (struct ppu_inputs){0};
}

static uint64_t hash_string(const struct ppu_profile *profile, uint32_t string, uint64_t salt)
{
    return ppu_hash_text(profile->strings.items[string], salt);
}

static uint64_t hash_location(const struct ppu_profile *profile, uint32_t id)
{
    const struct ppu_location *location = &profile->locations.items[id];
    uint64_t hash = location->address - profile->mappings.items[location->mapping].start;
    for (size_t i = 0; i < location->line_count; i++) {
        const struct ppu_line *line = &ppu_location_lines(profile, id)[i];
        hash = hash_string(profile, profile->functions.items[line->function].name,
                           ppu_hash_pair(hash, (uint64_t)line->line));
    }
    return hash;
}

static uint64_t hash_sample(const struct ppu_profile *profile, const uint64_t *locations,
                            size_t sample)
{
    struct ppu_label_set set = profile->label_sets.items[profile->samples.items[sample].label_set];
    uint64_t hash = 0;
    for (size_t i = 0; i < set.count; i++) {
        const struct ppu_label *label = &profile->labels.items[set.first + i];
        hash += hash_string(profile, label->key,
                            hash_string(profile, label->text, (uint64_t)label->number));
    }
    for (size_t i = 0; i < profile->samples.items[sample].depth; i++) {
        hash = ppu_hash_pair(hash, locations[ppu_sample_frames(profile, sample)[i]]);
    }
    return hash;
}

static int compare_counters(const void *left, const void *right)
{
    return PPU_COMPARE(((const struct counter *)left)->key, ((const struct counter *)right)->key);
}

/* Go lists a stack several times where it hides the frames that differ, so equal keys add up. */
static void sort_counters(struct ppu_buffer *list)
{
    struct counter *counters = (void *)list->data;
    size_t count = list->size / sizeof *counters;
    size_t kept = 0;
    if (count) {
        qsort(counters, count, sizeof *counters, compare_counters);
    }
    for (size_t i = 0; i < count; i++) {
        if (kept && counters[kept - 1].key == counters[i].key) {
            ppu_values_add(&counters[kept - 1].value, &counters[i].value, 1);
        } else {
            counters[kept++] = counters[i];
        }
    }
    list->size = kept * sizeof *counters;
}

static ppu_status list_counters(const struct ppu_profile *profile, struct ppu_buffer *list,
                                struct ppu_error *err)
{
    PPU_AUTO_FREE uint64_t *locations = ppu_calloc(profile->locations.count, sizeof *locations);
    if (!locations) {
        return ppu_out_of_memory(err);
    }
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        locations[id] = hash_location(profile, id);
    }
    uint64_t columns[PPU_MAX_COLUMNS];
    for (size_t i = 0; i < profile->column_count; i++) {
        uint64_t unit = hash_string(profile, profile->columns[i].unit, 0);
        columns[i] = ppu_column_is_level(profile, i)
                         ? 0
                         : hash_string(profile, profile->columns[i].name, unit);
    }
    for (size_t sample = 0; sample < profile->samples.count; sample++) {
        const int64_t *values = ppu_sample_values(profile, sample);
        uint64_t stack = hash_sample(profile, locations, sample);
        for (size_t i = 0; i < profile->column_count; i++) {
            if (columns[i] && values[i]) {
                struct counter counter = {stack + columns[i], values[i]};
                ppu_buffer_append(list, &counter, sizeof counter);
            }
        }
    }
    sort_counters(list);
    return ppu_buffer_check(list, err);
}

ppu_status ppu_input_serialize(struct ppu_input *input, struct ppu_error *err)
{
    PPU_AUTO_PROFILE *profile = PPU_TAKE(input->profile);
    if (input->is_counter) {
        PPU_TRY(list_counters(profile, &input->serialized, err));
    }
    input->counters.size = input->serialized.size;
    return ppu_profile_serialize(profile, &input->serialized, err);
}

ppu_status ppu_input_spool(struct ppu_input *input, struct ppu_spool *spool, struct ppu_error *err)
{
    PPU_AUTO_BUFFER serialized = ppu_buffer_take(&input->serialized);
    struct ppu_bytes both = ppu_buffer_bytes(&serialized);
    PPU_TRY(ppu_spool_add(spool, ppu_bytes_skip(both, input->counters.size), &input->spooled, err));
    return ppu_spool_add(spool, ppu_bytes_head(both, input->counters.size), &input->counters, err);
}

ppu_status ppu_input_apply_url(const struct ppu_input *input, struct ppu_profile *profile,
                               struct ppu_error *err)
{
    if (!input->url) {
        return PPU_OK;
    }
    if (profile->mappings.count == 1) {
        uint32_t made_up = ppu_profile_add_mapping(profile, (struct ppu_mapping){0});
        for (size_t i = 1; i < profile->locations.count; i++) {
            profile->locations.items[i].mapping = made_up;
        }
    }
    uint32_t source_url = ppu_profile_cstring(profile, input->url);
    for (size_t i = 1; i < profile->mappings.count; i++) {
        profile->mappings.items[i].source_url = source_url;
    }
    ppu_profile_forget_indexes(profile);
    return ppu_profile_check(profile, err);
}

ppu_status ppu_input_take_profile(struct ppu_input *input, const struct ppu_spool *spool,
                                  struct ppu_profile **profile, struct ppu_error *err)
{
    if (input->profile) {
        *profile = PPU_TAKE(input->profile);
    } else {
        PPU_AUTO_BUFFER serialized = {0};
        PPU_TRY(ppu_spool_read(spool, input->spooled, &serialized, err));
        PPU_TRY(ppu_profile_deserialize(ppu_buffer_bytes(&serialized), profile, err));
    }
    /* A URL may hold a password, so it stays out of the spool. */
    return ppu_input_apply_url(input, *profile, err);
}

ppu_status ppu_counters_never_fall(const struct ppu_input *earlier, const struct ppu_input *later,
                                   const struct ppu_spool *spool, bool *never_fall,
                                   struct ppu_error *err)
{
    *never_fall = earlier->evidence.total <= later->evidence.total &&
                  earlier->counters.size <= later->counters.size;
    if (!*never_fall || !earlier->counters.size) {
        return PPU_OK;
    }
    PPU_AUTO_BUFFER both = {0};
    PPU_TRY(ppu_spool_read(spool, earlier->counters, &both, err));
    PPU_TRY(ppu_spool_read(spool, later->counters, &both, err));
    const struct counter *before = (void *)both.data;
    const struct counter *middle = before + earlier->counters.size / sizeof *before;
    const struct counter *end = before + both.size / sizeof *before;
    for (const struct counter *after = middle; before < middle && *never_fall; before++) {
        while (after < end && after->key < before->key) {
            after++;
        }
        *never_fall = after < end && after->key == before->key && after->value >= before->value;
    }
    return PPU_OK;
}

#include "profile/combine.h"

enum { PAGE_SIZE = 4096, BATCH = 32 };

#define SWAP(a, b)                                                                                 \
    do {                                                                                           \
        __typeof__(a) swapped = (a);                                                               \
        (a) = (b);                                                                                 \
        (b) = swapped;                                                                             \
    } while (0)

/* For each table of `from`, the id in `into`; 0 until it is known. */
struct transfer {
    struct ppu_profile *into;
    const struct ppu_profile *from;
    uint32_t *strings, *mappings, *functions, *locations;
    struct ppu_index mapping_index;
    PPU_ARRAY(struct ppu_line) lines;
    PPU_ARRAY(struct ppu_label) labels;
    PPU_ARRAY(uint32_t) frames;
};

static void drop_transfer(struct transfer *transfer)
{
    free(transfer->strings);
    ppu_index_free(&transfer->mapping_index);
    free(transfer->lines.items);
    free(transfer->labels.items);
    free(transfer->frames.items);
}

static uint32_t no_memory(struct transfer *transfer)
{
    ppu_profile_fail(transfer->into, PPU_PROFILE_NO_MEMORY);
    return 0;
}

static inline uint32_t move_string(struct transfer *transfer, uint32_t id)
{
    if (!transfer->strings[id] && id) {
        transfer->strings[id] = ppu_profile_import_string(transfer->into, transfer->from, id);
    }
    return transfer->strings[id];
}

/* Leaves out the load address, which changes from run to run. */
struct mapping_key {
    uint64_t pages;
    uint64_t offset;
    uint64_t name;
};

static struct mapping_key key_of(const struct ppu_mapping *mapping)
{
    uint32_t name = mapping->build_id ? mapping->build_id
                    : mapping->file   ? mapping->file
                                      : mapping->source_url;
    return (struct mapping_key){(mapping->limit - mapping->start + PAGE_SIZE - 1) / PAGE_SIZE,
                                mapping->offset, name};
}

static uint64_t hash_key(struct mapping_key key)
{
    return ppu_hash_pair(ppu_hash_pair(key.pages, key.offset), key.name);
}

static uint32_t move_mapping(struct transfer *transfer, uint32_t id)
{
    if (transfer->mappings[id] || !id) {
        return transfer->mappings[id];
    }
    struct ppu_mapping mapping = transfer->from->mappings.items[id];
    mapping.file = move_string(transfer, mapping.file);
    mapping.build_id = move_string(transfer, mapping.build_id);
    mapping.source_url = move_string(transfer, mapping.source_url);
    struct mapping_key key = key_of(&mapping);
    struct ppu_probe probe = ppu_index_probe(&transfer->mapping_index, hash_key(key));
    for (uint32_t known; ppu_index_next(&transfer->mapping_index, &probe, &known);) {
        struct mapping_key other = key_of(&transfer->into->mappings.items[known]);
        if (other.pages == key.pages && other.offset == key.offset && other.name == key.name) {
            return transfer->mappings[id] = known;
        }
    }
    transfer->mappings[id] = ppu_profile_add_mapping(transfer->into, mapping);
    if (transfer->mappings[id]) {
        ppu_index_insert(&transfer->mapping_index, &probe, transfer->mappings[id]);
    }
    return transfer->mappings[id];
}

static inline uint32_t move_function(struct transfer *transfer, uint32_t id)
{
    if (!transfer->functions[id]) {
        struct ppu_function function = transfer->from->functions.items[id];
        function.name = move_string(transfer, function.name);
        function.system_name = move_string(transfer, function.system_name);
        function.file = move_string(transfer, function.file);
        transfer->functions[id] = ppu_profile_function(transfer->into, function);
    }
    return transfer->functions[id];
}

struct moved_location {
    struct ppu_location location; /* Its lines are in the transfer's. */
    uint64_t hash;
};

static inline bool translate_location(struct transfer *transfer, uint32_t id,
                                      struct moved_location *moved)
{
    const struct ppu_profile *from = transfer->from;
    struct ppu_location location = from->locations.items[id];
    if (!PPU_RESERVE(transfer->lines, (size_t)location.line_count + 1)) {
        return no_memory(transfer);
    }
    location.address -= from->mappings.items[location.mapping].start;
    location.mapping = transfer->mappings[location.mapping]
                           ? transfer->mappings[location.mapping]
                           : move_mapping(transfer, location.mapping);
    location.address += transfer->into->mappings.items[location.mapping].start;
    const struct ppu_line *old = from->lines.items + location.first_line;
    struct ppu_line *lines = transfer->lines.items + transfer->lines.count;
    uint64_t hash = ppu_location_hash_start(&location);
    for (size_t i = 0; i < location.line_count; i++) {
        struct ppu_line line = old[i];
        line.function = move_function(transfer, line.function);
        hash = ppu_location_hash_line(hash, line);
        lines[i] = line;
    }
    location.first_line = (uint32_t)transfer->lines.count;
    transfer->lines.count += location.line_count;
    *moved = (struct moved_location){location, hash};
    return true;
}

/* Lists the locations that count, in order of first use, which decides whose mapping is kept. */
static size_t list_used_locations(const struct ppu_profile *from, uint32_t *seen, uint32_t *used)
{
    size_t count = 0;
    for (size_t i = 0; i < from->samples.count && count + 1 < from->locations.count; i++) {
        const uint32_t *frames = ppu_sample_frames(from, i);
        size_t depth = ppu_sample_is_zero(from, i) ? 0 : from->samples.items[i].depth;
        for (size_t j = 0; j < depth; j++) {
            uint32_t id = frames[j];
            used[count] = id;
            count += !seen[id];
            seen[id] = 1;
        }
    }
    return count;
}

/* This and move_samples work in batches, so that the table's slots are on their way from memory
 * before they are needed. */
static void move_locations(struct transfer *transfer, uint32_t *used)
{
    struct ppu_profile *into = transfer->into;
    size_t total = list_used_locations(transfer->from, transfer->locations, used);
    for (size_t done = 0; done < total && !into->fault; done += BATCH) {
        struct moved_location batch[BATCH];
        size_t count = 0;
        transfer->lines.count = 0;
        while (count < BATCH && done + count < total &&
               translate_location(transfer, used[done + count], &batch[count])) {
            ppu_index_prefetch(&into->location_index, batch[count++].hash);
        }
        for (size_t i = 0; i < count; i++) {
            uint32_t likely = ppu_index_peek(&into->location_index, batch[i].hash);
            __builtin_prefetch(&into->locations.items[likely]);
        }
        for (size_t i = 0; i < count; i++) {
            transfer->locations[used[done + i]] =
                ppu_profile_hashed_location(into, batch[i].hash, &batch[i].location,
                                            transfer->lines.items + batch[i].location.first_line);
        }
    }
}

static uint32_t move_labels(struct transfer *transfer, uint32_t id)
{
    struct ppu_label_set set = transfer->from->label_sets.items[id];
    if (!PPU_RESERVE(transfer->labels, set.count)) {
        return no_memory(transfer);
    }
    size_t count = 0;
    for (size_t i = 0; i < set.count; i++) {
        struct ppu_label label = transfer->from->labels.items[set.first + i];
        label.key = move_string(transfer, label.key);
        label.text = move_string(transfer, label.text);
        label.unit = label.text ? 0 : move_string(transfer, label.unit);
        label.number = label.text ? 0 : label.number;
        /* To every pprof reader, a key with no text, number or unit is no label. */
        if (label.text || label.number || label.unit) {
            transfer->labels.items[count++] = label;
        }
    }
    return ppu_profile_label_set(transfer->into, transfer->labels.items, count);
}

struct moved_sample {
    size_t source;
    size_t first_frame;
    uint64_t hash;
    uint32_t label_set;
};

static bool translate_sample(struct transfer *transfer, size_t source, struct moved_sample *moved)
{
    struct ppu_sample sample = transfer->from->samples.items[source];
    if (!PPU_RESERVE(transfer->frames, (size_t)sample.depth + 1)) {
        return no_memory(transfer);
    }
    const uint32_t *old = ppu_sample_frames(transfer->from, source);
    const uint32_t *known = transfer->locations;
    uint32_t *frames = transfer->frames.items + transfer->frames.count;
    for (size_t i = 0; i < sample.depth; i++) {
        frames[i] = known[old[i]];
    }
    moved->source = source;
    moved->first_frame = transfer->frames.count;
    moved->label_set = sample.label_set ? move_labels(transfer, sample.label_set) : 0;
    moved->hash = ppu_sample_hash(frames, sample.depth, moved->label_set);
    transfer->frames.count += sample.depth;
    return true;
}

static void move_samples(struct transfer *transfer)
{
    const struct ppu_profile *from = transfer->from;
    struct ppu_profile *into = transfer->into;
    for (size_t next = 0; next < from->samples.count && !into->fault;) {
        struct moved_sample batch[BATCH];
        size_t count = 0;
        transfer->frames.count = 0;
        for (; next < from->samples.count && count < BATCH; next++) {
            if (!ppu_sample_is_zero(from, next) &&
                translate_sample(transfer, next, &batch[count])) {
                ppu_index_prefetch(&into->sample_index, batch[count++].hash);
            }
        }
        for (size_t i = 0; i < count; i++) {
            ppu_profile_add_hashed_sample(
                into, batch[i].hash, transfer->frames.items + batch[i].first_frame,
                from->samples.items[batch[i].source].depth, batch[i].label_set,
                ppu_sample_values(from, batch[i].source));
        }
    }
}

void ppu_profile_add_samples(struct ppu_profile *into, const struct ppu_profile *from)
{
    PPU_AUTO(drop_transfer) struct transfer transfer = {.into = into, .from = from};
    transfer.strings = ppu_calloc(from->strings.count + from->mappings.count +
                                      from->functions.count + 2 * from->locations.count + 1,
                                  sizeof(uint32_t));
    if (!transfer.strings ||
        !ppu_index_reserve(&transfer.mapping_index, into->mappings.count + from->mappings.count)) {
        no_memory(&transfer);
        return;
    }
    transfer.mappings = transfer.strings + from->strings.count;
    transfer.functions = transfer.mappings + from->mappings.count;
    transfer.locations = transfer.functions + from->functions.count;
    for (uint32_t id = 1; id < into->mappings.count; id++) {
        ppu_index_add(&transfer.mapping_index, hash_key(key_of(&into->mappings.items[id])), id);
    }
    if (into->mappings.count == 1 && from->mappings.count > 1) {
        move_mapping(&transfer, 1);
    }
    move_locations(&transfer, transfer.locations + from->locations.count);
    /* Most of the first input's samples are distinct, so spare its index the growing. */
    if (into->samples.count == 0 && !ppu_index_reserve(&into->sample_index, from->samples.count)) {
        no_memory(&transfer);
    }
    move_samples(&transfer);
}

/* An empty `into` takes over the arrays and fills them in place: it never holds more than has been
 * read, so its writes stay behind the reads. */
void ppu_profile_move_samples(struct ppu_profile *into, struct ppu_profile *from)
{
    struct ppu_profile view = *from;
    if (into->samples.count == 0) {
        SWAP(into->frames, from->frames);
        SWAP(into->samples, from->samples);
        SWAP(into->values, from->values);
        into->frames.count = into->samples.count = into->values.count = 0;
    }
    ppu_profile_add_samples(into, &view);
}

static struct ppu_column import_column(struct ppu_profile *into, const struct ppu_profile *from,
                                       struct ppu_column column)
{
    column.name = ppu_profile_import_string(into, from, column.name);
    column.unit = ppu_profile_import_string(into, from, column.unit);
    return column;
}

struct ppu_profile *ppu_profile_new_like(const struct ppu_profile *model)
{
    PPU_AUTO_PROFILE *profile = ppu_profile_new();
    if (!profile) {
        return NULL;
    }
    profile->column_count = model->column_count;
    for (size_t i = 0; i < model->column_count; i++) {
        profile->columns[i] = import_column(profile, model, model->columns[i]);
    }
    profile->period_type = import_column(profile, model, model->period_type);
    profile->default_column_name =
        ppu_profile_import_string(profile, model, model->default_column_name);
    profile->drop_frames = ppu_profile_import_string(profile, model, model->drop_frames);
    profile->keep_frames = ppu_profile_import_string(profile, model, model->keep_frames);
    profile->doc_url = ppu_profile_import_string(profile, model, model->doc_url);
    for (size_t i = 0; i < model->comments.count; i++) {
        ppu_profile_add_comment(profile, model->strings.items[model->comments.items[i]]);
    }
    profile->period = model->period;
    profile->time_nanos = model->time_nanos;
    profile->duration_nanos = model->duration_nanos;
    profile->declared_type = model->declared_type;
    profile->variant = model->variant;
    profile->has_derived_time = model->has_derived_time;
    profile->file_time_nanos = model->file_time_nanos;
    return profile->fault ? NULL : PPU_TAKE(profile);
}

ppu_status ppu_profile_copy(const struct ppu_profile *profile, struct ppu_profile **copy,
                            struct ppu_error *err)
{
    PPU_TRY(ppu_profile_check(profile, err));
    PPU_AUTO_PROFILE *fresh = ppu_profile_new_like(profile);
    if (!fresh) {
        return ppu_out_of_memory(err);
    }
    ppu_profile_add_samples(fresh, profile);
    PPU_TRY(ppu_profile_check(fresh, err));
    *copy = PPU_TAKE(fresh);
    return PPU_OK;
}

ppu_status ppu_profile_compact(struct ppu_profile **profile, struct ppu_error *err)
{
    PPU_TRY(ppu_profile_check(*profile, err));
    ppu_profile_forget_indexes(*profile);
    PPU_AUTO_PROFILE *other = ppu_profile_new_like(*profile);
    if (!other) {
        return ppu_out_of_memory(err);
    }
    ppu_profile_move_samples(other, *profile);
    SWAP(*profile, other);
    return ppu_profile_check(*profile, err);
}

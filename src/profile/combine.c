/* Adds the samples of one profile to another. Ids mean nothing across profiles, so each entry is
 * translated into the ids of `into`, and added there if no equal one exists; keys.h says what is
 * equal. Samples with the same stack and labels add up. Only what a nonzero sample uses is moved,
 * apart from the main binary's mapping, which stays first. Whatever match.c has found beforehand is
 * not looked up again. */
#include "profile/combine.h"

#include "profile/match.h"

enum { BLOCK = 32 };
/* Marks a location in the match as being in `due_locations` already. */
#define LISTED (PPU_UNMATCHED - 1)

/* Holds the state of moving the samples of `from` into `into`. */
struct transfer {
    struct ppu_profile *into;
    const struct ppu_profile *from;
    struct ppu_match *match; /* Whatever is moved is entered here. */
    PPU_ARRAY(uint32_t) due_locations;
    PPU_ARRAY(struct ppu_line) lines;
    PPU_ARRAY(struct ppu_label) labels;
    PPU_ARRAY(uint32_t) frames;
};

static void drop_transfer(struct transfer *transfer)
{
    free(transfer->match);
    free(transfer->due_locations.items);
    free(transfer->lines.items);
    free(transfer->labels.items);
    free(transfer->frames.items);
}

static uint32_t no_memory(struct transfer *transfer)
{
    return ppu_profile_fail(transfer->into, PPU_PROFILE_NO_MEMORY);
}

static inline uint32_t move_string(struct transfer *transfer, uint32_t id)
{
    uint32_t *moved = &transfer->match->strings[id];
    if (*moved == PPU_UNMATCHED) {
        *moved = ppu_profile_import_string(transfer->into, transfer->from, id);
    }
    return *moved;
}

static inline void move_mapping(struct transfer *transfer, uint32_t id)
{
    uint32_t *moved = &transfer->match->mappings[id];
    if (*moved == PPU_UNMATCHED) {
        struct ppu_mapping mapping = transfer->from->mappings.items[id];
        mapping.file = move_string(transfer, mapping.file);
        mapping.build_id = move_string(transfer, mapping.build_id);
        mapping.source_url = move_string(transfer, mapping.source_url);
        *moved = ppu_profile_mapping(transfer->into, mapping);
    }
}

static inline void move_function(struct transfer *transfer, uint32_t id)
{
    uint32_t *moved = &transfer->match->functions[id];
    if (*moved == PPU_UNMATCHED) {
        struct ppu_function function = transfer->from->functions.items[id];
        function.name = move_string(transfer, function.name);
        function.system_name = move_string(transfer, function.system_name);
        function.file = move_string(transfer, function.file);
        *moved = ppu_profile_function(transfer->into, function);
    }
}

struct moved_location {
    struct ppu_location location; /* Its lines are in the transfer's `lines`. */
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
    move_mapping(transfer, location.mapping);
    for (size_t i = 0; i < location.line_count; i++) {
        move_function(transfer, ppu_location_lines(from, id)[i].function);
    }
    moved->hash = ppu_match_location(transfer->match, from, id, transfer->lines.items,
                                     transfer->lines.count, &moved->location);
    transfer->lines.count += location.line_count;
    return true;
}

/* Adds the values of the samples that match.c found. Returns whether it found all of them. */
static bool add_matched_samples(struct transfer *transfer)
{
    const uint32_t *known = transfer->match->samples;
    const int64_t *values = transfer->from->values.items;
    int64_t *sums = transfer->into->values.items;
    size_t count = transfer->from->samples.count;
    size_t width = transfer->from->column_count;
    bool has_unmatched = false;
    bool overflows = false;
    for (size_t i = 0; i < count; i++, values += width) {
        if (i + BLOCK < count && known[i + BLOCK] != PPU_UNMATCHED) {
            __builtin_prefetch(sums + known[i + BLOCK] * width, 1);
        }
        if (known[i] == PPU_UNMATCHED) {
            has_unmatched = true;
        } else {
            overflows |= !ppu_values_add(sums + known[i] * width, values, width);
        }
    }
    if (overflows) {
        ppu_profile_fail(transfer->into, PPU_PROFILE_OVERFLOW);
    }
    return !has_unmatched;
}

static inline bool is_due(const struct transfer *transfer, size_t sample)
{
    return transfer->match->samples[sample] == PPU_UNMATCHED &&
           !ppu_sample_is_zero(transfer->from, sample);
}

/* Lists the locations that must be added. They go in the order of their first use, because the
 * first of several equal mappings is the one whose load address is kept. */
static void list_due_locations(struct transfer *transfer)
{
    const struct ppu_profile *from = transfer->from;
    uint32_t *moved = transfer->match->locations;
    uint32_t *due = transfer->due_locations.items;
    size_t unmatched = 0;
    for (size_t id = 1; id < from->locations.count; id++) {
        unmatched += moved[id] == PPU_UNMATCHED;
    }
    size_t count = 0;
    for (size_t i = 0; i < from->samples.count && count < unmatched; i++) {
        if (!is_due(transfer, i)) {
            continue;
        }
        const uint32_t *frames = ppu_sample_frames(from, i);
        for (size_t j = 0, depth = from->samples.items[i].depth; j < depth; j++) {
            if (moved[frames[j]] == PPU_UNMATCHED) {
                moved[frames[j]] = LISTED;
                due[count++] = frames[j];
            }
        }
    }
    transfer->due_locations.count = count;
}

/* This and move_samples work in blocks, so that the table's slots are on their way from memory
 * before they are needed. */
static void move_locations(struct transfer *transfer)
{
    struct ppu_profile *into = transfer->into;
    const uint32_t *due = transfer->due_locations.items;
    size_t total = transfer->due_locations.count;
    for (size_t done = 0; done < total && !into->fault; done += BLOCK) {
        struct moved_location block[BLOCK];
        size_t count = 0;
        transfer->lines.count = 0;
        while (count < BLOCK && done + count < total &&
               translate_location(transfer, due[done + count], &block[count])) {
            ppu_index_prefetch(&into->location_index, block[count++].hash);
        }
        for (size_t i = 0; i < count; i++) {
            transfer->match->locations[due[done + i]] =
                ppu_profile_hashed_location(into, block[i].hash, &block[i].location,
                                            transfer->lines.items + block[i].location.first_line);
        }
    }
}

static uint32_t move_labels(struct transfer *transfer, uint32_t id)
{
    uint32_t *moved = &transfer->match->label_sets[id];
    if (*moved != PPU_UNMATCHED) {
        return *moved;
    }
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
        if (ppu_label_settle(&label)) {
            transfer->labels.items[count++] = label;
        }
    }
    return *moved = ppu_profile_label_set(transfer->into, transfer->labels.items, count);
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
        no_memory(transfer);
        return false;
    }
    uint32_t *frames = transfer->frames.items + transfer->frames.count;
    ppu_match_frames(transfer->match, ppu_sample_frames(transfer->from, source), sample.depth,
                     frames);
    moved->source = source;
    moved->first_frame = transfer->frames.count;
    moved->label_set = move_labels(transfer, sample.label_set);
    moved->hash = ppu_sample_hash(frames, sample.depth, moved->label_set);
    transfer->frames.count += sample.depth;
    return true;
}

static void move_samples(struct transfer *transfer)
{
    const struct ppu_profile *from = transfer->from;
    struct ppu_profile *into = transfer->into;
    for (size_t next = 0; next < from->samples.count && !into->fault;) {
        struct moved_sample block[BLOCK];
        size_t count = 0;
        transfer->frames.count = 0;
        for (; next < from->samples.count && count < BLOCK; next++) {
            if (is_due(transfer, next) && translate_sample(transfer, next, &block[count])) {
                ppu_index_prefetch(&into->sample_index, block[count++].hash);
            }
        }
        for (size_t i = 0; i < count; i++) {
            ppu_profile_add_hashed_sample(
                into, block[i].hash, transfer->frames.items + block[i].first_frame,
                from->samples.items[block[i].source].depth, block[i].label_set,
                ppu_sample_values(from, block[i].source));
        }
    }
}

/* Most entries of a first input are distinct, so this spares the tables their growing. */
static bool make_room(struct ppu_profile *into, const struct ppu_profile *from, size_t locations)
{
    size_t functions = PPU_MIN(from->functions.count, 2 * locations);
    size_t strings = PPU_MIN(from->strings.count, 2 * functions);
    return PPU_RESERVE(into->strings, strings) && PPU_RESERVE(into->functions, functions) &&
           PPU_RESERVE(into->locations, locations) && PPU_RESERVE(into->lines, locations) &&
           ppu_index_reserve(&into->string_index, strings) &&
           ppu_index_reserve(&into->function_index, functions) &&
           ppu_index_reserve(&into->location_index, locations) &&
           ppu_index_reserve(&into->sample_index, from->samples.count);
}

/* Takes `match` over; it may be NULL. */
static void transfer_samples(struct ppu_profile *into, const struct ppu_profile *from,
                             struct ppu_match *match)
{
    PPU_AUTO(drop_transfer)
    struct transfer transfer = {into, from, .match = match ? match : ppu_match_new(from, into)};
    if (!transfer.match || !PPU_RESERVE(transfer.due_locations, from->locations.count)) {
        no_memory(&transfer);
        return;
    }
    if (into->mappings.count == 1 && from->mappings.count > 1) {
        move_mapping(&transfer, 1);
    }
    if (match && add_matched_samples(&transfer)) {
        return;
    }
    list_due_locations(&transfer);
    if (into->samples.count == 0 && !make_room(into, from, transfer.due_locations.count)) {
        no_memory(&transfer);
    }
    move_locations(&transfer);
    move_samples(&transfer);
}

/* An empty `into` takes over the arrays of `from` and fills them in place, which spares a copy of
 * the first input. That is safe because it never writes more entries than it has read. */
void ppu_profile_move_samples(struct ppu_profile *into, struct ppu_profile *from)
{
    struct ppu_profile view = *from;
    if (into->samples.count == 0) {
        PPU_SWAP(into->frames, from->frames);
        PPU_SWAP(into->samples, from->samples);
        PPU_SWAP(into->values, from->values);
        into->frames.count = into->samples.count = into->values.count = 0;
    }
    bool is_matched = from->match && from->match->target == into;
    transfer_samples(into, &view, is_matched ? PPU_TAKE(from->match) : NULL);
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
    transfer_samples(fresh, profile, NULL);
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
    PPU_SWAP(*profile, other);
    return ppu_profile_check(*profile, err);
}

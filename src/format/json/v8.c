/* V8's .cpuprofile (a list of nodes, or the older nested "head") and .heapprofile. */
#include "format/json/v8.h"
#include "base/text.h"

#include "format/json/intervals.h"
#include "format/json/producers.h"
#include "profile/namesakes.h"

#include <inttypes.h>

enum { COUNT, NANOS };

const char *const ppu_v8_keys[PPU_V8_KEY_COUNT] = {PPU_V8_KEYS(PPU_JSON_KEY_TEXT)};

struct known_frame {
    struct ppu_bytes packed;
    uint32_t location;
};

struct v8 {
    struct ppu_reader *reader;
    const struct ppu_v8_part *parts;
    size_t part_count;
    struct ppu_v8_changes *changes;
    struct ppu_call_tree *tree;
    PPU_ARRAY(const struct ppu_json *) nodes;   /* In step with tree->calls. */
    PPU_KEYED_ARRAY(struct known_frame) frames; /* By hash, since many nodes share a callFrame. */
    double start_up_gap;                        /* In microseconds, */
    double gaps;                                /* as is the sum of the later ones. */
};

static void free_v8(struct v8 *v8)
{
    free(v8->nodes.items);
    ppu_keyed_free(&v8->frames);
}

static bool starts(struct ppu_bytes input)
{
    return ppu_json_starts(input) &&
           (ppu_bytes_contains(input, "\"nodes\"") || ppu_bytes_contains(input, "\"head\"")) &&
           (ppu_bytes_contains(input, "\"functionName\"") ||
            ppu_bytes_contains(input, "\"timeDeltas\""));
}

/* `first` is the number that the frame gives the first line and the first column. */
static uint32_t add_location(struct ppu_reader *reader, const struct ppu_json *json, int first)
{
    struct ppu_script_frame frame = {.name = ppu_json_text_at(json, PPU_V8_FUNCTION_NAME),
                                     .file = ppu_json_text_at(json, PPU_V8_URL)};
    if ((ppu_bytes_is(frame.name, "(root)") && !frame.file.size) ||
        ppu_bytes_is(frame.file, PPU_HERMES_ROOT)) {
        return 0;
    }
    frame.line =
        ppu_reader_truncate(reader, ppu_json_number_at(json, PPU_V8_LINE_NUMBER) + (1 - first));
    struct ppu_script_frame of_hermes = frame;
    if (ppu_hermes_split_name(&of_hermes.name, &of_hermes.file, &of_hermes.line) &&
        ppu_bytes_equal(of_hermes.file, frame.file)) {
        frame = of_hermes;
    } else if (frame.file.size) {
        /* Bun's built-in functions have no file, and their places mean nothing. */
        frame.start_line = frame.line;
        frame.start_column = ppu_reader_truncate(
            reader, ppu_json_number_at(json, PPU_V8_COLUMN_NUMBER) + (1 - first));
        frame.column = (uint32_t)PPU_MAX(frame.start_column, 0);
    }
    PPU_AUTO_BUFFER local_path = {0};
    if (ppu_bytes_starts(frame.file, "file:///")) {
        ppu_unescape_url(&local_path, ppu_bytes_skip(frame.file, strlen("file://")));
        frame.file = ppu_buffer_bytes(&local_path);
    }
    if (ppu_bytes_is(frame.name, "(anonymous)") ||
        ppu_bytes_is(frame.name, "(anonymous function)")) {
        frame.name.size = 0;
    }
    return local_path.failed ? ppu_profile_fail(reader->profile, PPU_PROFILE_NO_MEMORY)
                             : ppu_script_location(reader->profile, frame);
}

/* A callFrame counts lines from 0. In the older form the node is the frame, and counts from 1. */
static uint32_t location_of(struct v8 *v8, const struct ppu_json *node)
{
    const struct ppu_json *frame = ppu_json_get(node, PPU_V8_CALL_FRAME);
    if (!ppu_json_is(frame, PPU_JSON_OBJECT)) {
        return frame ? add_location(v8->reader, frame, 0) : add_location(v8->reader, node, 1);
    }
    struct ppu_bytes packed = ppu_json_content(frame);
    const struct known_frame *known =
        PPU_FIND_OR_PUSH(v8->frames, ppu_hash_text(packed, 0),
                         (struct known_frame){packed, add_location(v8->reader, frame, 0)});
    if (!known) {
        return ppu_profile_fail(v8->reader->profile, PPU_PROFILE_NO_MEMORY);
    }
    return ppu_bytes_equal(known->packed, packed) ? known->location
                                                  : add_location(v8->reader, frame, 0);
}

static ppu_status add_node(struct v8 *v8, const struct ppu_json *node, uint32_t parent)
{
    struct ppu_error *err = v8->reader->err;
    const struct ppu_json *id = ppu_json_get(node, PPU_V8_ID);
    uint64_t key = id ? (uint64_t)ppu_json_integer(id) : ~(uint64_t)v8->nodes.count;
    uint32_t known;
    if (!ppu_json_is(node, PPU_JSON_OBJECT) || ppu_call_tree_find(v8->tree, key, &known)) {
        return ppu_fail(err, PPU_BAD_PROFILE, NULL, "node %zu is no object, or repeats an id",
                        v8->nodes.count);
    }
    if (!PPU_PUSH(v8->nodes, node)) {
        return ppu_out_of_memory(err);
    }
    return ppu_call_tree_add(
        v8->tree, key, (struct ppu_call){.parent = parent, .location = location_of(v8, node)}, err);
}

static inline ppu_status find_node(const struct v8 *v8, const struct ppu_json *id,
                                   uint32_t *position)
{
    if (!ppu_json_is_integer(id) ||
        !ppu_call_tree_find(v8->tree, (uint64_t)ppu_json_integer(id), position)) {
        return ppu_fail(v8->reader->err, PPU_BAD_PROFILE, NULL, "node %lld is used but not defined",
                        (long long)ppu_json_integer(id));
    }
    return PPU_OK;
}

static ppu_status read_nested_nodes(struct v8 *v8, const struct ppu_json *head)
{
    PPU_TRY(add_node(v8, head, PPU_NO_PARENT));
    for (uint32_t parent = 0; parent < v8->nodes.count; parent++) {
        PPU_JSON_EACH (child, ppu_json_get(v8->nodes.items[parent], PPU_V8_CHILDREN)) {
            PPU_TRY(add_node(v8, child, parent));
        }
    }
    return PPU_OK;
}

static ppu_status read_listed_nodes(struct v8 *v8)
{
    size_t count = 0;
    for (size_t i = 0; i < v8->part_count; i++) {
        count += ppu_json_count(ppu_json_get(v8->parts[i].profile, PPU_V8_NODES));
    }
    PPU_TRY(ppu_call_tree_expect(v8->tree, count, v8->reader->err));
    for (size_t i = 0; i < v8->part_count; i++) {
        PPU_JSON_EACH (node, ppu_json_get(v8->parts[i].profile, PPU_V8_NODES)) {
            PPU_TRY(add_node(v8, node, PPU_NO_PARENT));
        }
    }
    for (uint32_t node = 0; node < v8->nodes.count; node++) {
        const struct ppu_json *children = ppu_json_get(v8->nodes.items[node], PPU_V8_CHILDREN);
        const struct ppu_json *parent = ppu_json_get(v8->nodes.items[node], PPU_V8_PARENT);
        if (ppu_json_integer(parent) > 0) {
            PPU_TRY(find_node(v8, parent, &v8->tree->calls.items[node].parent));
        }
        PPU_JSON_EACH (id, children) {
            uint32_t child = 0;
            PPU_TRY(find_node(v8, id, &child));
            v8->tree->calls.items[child].parent = node;
        }
    }
    return PPU_OK;
}

/* Goes through the samples of all parts. Times are in microseconds from the start. */
struct timeline {
    const struct v8 *v8;
    size_t next_part;
    const struct ppu_json *sample, *time;
    bool has_deltas;
    double origin; /* Timestamps count from here. */
    double now;
};

static const struct ppu_json *times_of(const struct ppu_v8_part *part)
{
    return part->deltas ? part->deltas : ppu_json_get(part->profile, PPU_V8_TIMESTAMPS);
}

/* Goes on to the first sample of the next part that has any. */
static void enter_part(struct timeline *line)
{
    while (!line->sample && line->next_part < line->v8->part_count) {
        const struct ppu_v8_part *part = &line->v8->parts[line->next_part++];
        const struct ppu_json *samples = ppu_json_get(part->profile, PPU_V8_SAMPLES);
        line->sample = ppu_json_first(samples);
        line->time = ppu_json_first(times_of(part));
        line->origin = ppu_json_number(line->time);
        line->has_deltas = part->deltas != NULL;
        /* The older form may put the start of the recording before the samples' times. */
        if (!part->deltas && ppu_json_count(times_of(part)) > ppu_json_count(samples)) {
            line->time = ppu_json_next(line->time);
        }
    }
}

static inline bool advance(struct timeline *line)
{
    line->sample = ppu_json_next(line->sample);
    line->time = ppu_json_next(line->time);
    if (!line->sample) {
        enter_part(line);
    }
    if (line->sample) {
        line->now = ppu_json_number(line->time) + (line->has_deltas ? line->now : -line->origin);
    }
    return line->sample != NULL;
}

static ppu_status check_counts(const struct v8 *v8)
{
    for (const struct ppu_v8_part *part = v8->parts; part < v8->parts + v8->part_count; part++) {
        size_t samples = ppu_json_count(ppu_json_get(part->profile, PPU_V8_SAMPLES));
        size_t times = ppu_json_count(times_of(part));
        if (times != samples && (part->deltas || times != samples + 1)) {
            return ppu_fail(v8->reader->err, PPU_BAD_PROFILE, NULL, "has %zu samples but %zu times",
                            samples, times);
        }
    }
    return PPU_OK;
}

/* Gives the sampler's interval, and sets the part of the time before the first sample that is
 * start-up. */
static double measure_intervals(struct v8 *v8)
{
    /* Samples come unevenly, so a first interval has start-up in it only if it is well above. */
    enum { LEAST_INTERVALS = 5 };
    struct ppu_intervals intervals = {0};
    struct timeline line = {.v8 = v8};
    advance(&line);
    double first = line.now, before = first;
    while (advance(&line)) {
        ppu_intervals_add(&intervals, line.now - before);
        before = line.now;
    }
    double usual = ppu_intervals_usual(&intervals);
    v8->start_up_gap = usual > 0 && first >= LEAST_INTERVALS * usual ? first - usual : 0;
    return usual;
}

static bool is_idle(const struct v8 *v8, const struct ppu_call *call)
{
    const struct ppu_profile *profile = v8->reader->profile;
    if (!call->location) {
        /* Hermes samples a thread that runs no script with its root alone. */
        const struct ppu_json *node = v8->nodes.items[call - v8->tree->calls.items];
        return ppu_bytes_is(ppu_json_text_at(ppu_json_get(node, PPU_V8_CALL_FRAME), PPU_V8_URL),
                            PPU_HERMES_ROOT);
    }
    uint32_t function = ppu_location_lines(profile, call->location)->function;
    return ppu_bytes_is(profile->strings.items[profile->functions.items[function].name], "(idle)");
}

/* A sample weighs the time since the one before, or one interval after a gap. V8's clock can step
 * back; such a sample weighs nothing and the next one that much less, so the total holds. */
static ppu_status weigh_samples(struct v8 *v8)
{
    struct ppu_reader *reader = v8->reader;
    PPU_TRY(check_counts(v8));
    double usual = reader->options->has_exact_weights ? 0 : measure_intervals(v8);
    double longest = ppu_longest_interval(usual), reached = v8->start_up_gap;
    v8->changes->start_up_micros += v8->start_up_gap;
    struct timeline line = {.v8 = v8};
    for (size_t i = 0; advance(&line); i++) {
        uint32_t node = 0;
        PPU_TRY(find_node(v8, line.sample, &node));
        if (!ppu_json_is_number(line.time)) {
            return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL,
                            "the time of sample %zu is no number", i);
        }
        int64_t *values = v8->tree->calls.items[node].values;
        values[COUNT]++;
        v8->changes->out_of_order += line.now < reached;
        if (line.now - reached > longest && !is_idle(v8, &v8->tree->calls.items[node])) {
            v8->changes->gaps++;
            v8->gaps += line.now - usual - reached;
            reached = line.now - usual;
        }
        if (line.now > reached) {
            values[NANOS] = ppu_reader_sum(reader, values[NANOS],
                                           ppu_reader_round(reader, (line.now - reached) * 1e3));
            reached = line.now;
        }
    }
    v8->changes->gap_micros += v8->gaps;
    return PPU_OK;
}

/* Without times, each hit gets an equal share of the duration. */
static void weigh_hits(struct v8 *v8, double duration_nanos)
{
    double hits = 0;
    for (size_t i = 0; i < v8->nodes.count; i++) {
        hits += ppu_json_number_at(v8->nodes.items[i], PPU_V8_HIT_COUNT);
    }
    for (size_t i = 0; hits > 0 && i < v8->nodes.count; i++) {
        double count = ppu_json_number_at(v8->nodes.items[i], PPU_V8_HIT_COUNT);
        v8->tree->calls.items[i].values[COUNT] = ppu_reader_round(v8->reader, count);
        v8->tree->calls.items[i].values[NANOS] =
            ppu_reader_round(v8->reader, duration_nanos * count / hits);
    }
}

/* Returns the time of all samples, the idle ones too. */
static int64_t drop_idle(struct v8 *v8)
{
    int64_t idle = 0, nanos = 0;
    for (size_t i = 0; i < v8->nodes.count; i++) {
        int64_t *values = v8->tree->calls.items[i].values;
        nanos = ppu_reader_sum(v8->reader, nanos, values[NANOS]);
        if (is_idle(v8, &v8->tree->calls.items[i])) {
            idle = ppu_reader_sum(v8->reader, idle, values[COUNT]);
            values[COUNT] = values[NANOS] = 0;
        }
    }
    v8->changes->idle_samples = ppu_reader_sum(v8->reader, v8->changes->idle_samples, idle);
    return nanos;
}

static ppu_status read_nodes(struct v8 *v8)
{
    const struct ppu_json *head = ppu_json_get(v8->parts->profile, PPU_V8_HEAD);
    return head ? read_nested_nodes(v8, head) : read_listed_nodes(v8);
}

ppu_status ppu_v8_use_columns(struct ppu_reader *reader)
{
    static const char *const columns[] = {"samples", "count", "wall", "nanoseconds", NULL};
    reader->profile->declared_type = PPU_TYPE_WALL;
    return ppu_reader_columns(reader, columns);
}

ppu_status ppu_v8_read_tree(struct ppu_reader *reader, const struct ppu_v8_part *parts,
                            size_t part_count, struct ppu_call_tree *tree,
                            struct ppu_v8_changes *changes, int64_t *duration_nanos)
{
    PPU_AUTO(free_v8)
    struct v8 v8 = {.reader = reader,
                    .parts = parts,
                    .part_count = part_count,
                    .changes = changes,
                    .tree = tree};
    PPU_TRY(read_nodes(&v8));
    PPU_TRY(ppu_v8_use_columns(reader));
    const struct ppu_json *root = parts->profile;
    /* The older form states these in seconds, the newer in microseconds. */
    double duration =
        (ppu_json_number_at(root, PPU_V8_END_TIME) - ppu_json_number_at(root, PPU_V8_START_TIME)) *
        (ppu_json_get(root, PPU_V8_HEAD) ? 1e9 : 1e3);
    if (part_count > 1 || (ppu_json_first(ppu_json_get(root, PPU_V8_SAMPLES)) && times_of(parts))) {
        PPU_TRY(weigh_samples(&v8));
    } else {
        weigh_hits(&v8, PPU_MAX(duration, 0));
    }
    int64_t sampled =
                ppu_reader_sum(reader, drop_idle(&v8), ppu_reader_round(reader, v8.gaps * 1e3)),
            stated = ppu_reader_round(reader, duration - v8.start_up_gap * 1e3);
    *duration_nanos = PPU_MAX(stated, sampled);
    return PPU_OK;
}

void ppu_v8_note_changes(const struct ppu_notes *notes, const struct ppu_v8_changes *changes)
{
    if (changes->start_up_micros > 0) {
        ppu_note(notes, "left out the %.1f ms of start-up before the first sample",
                 changes->start_up_micros / 1e3);
    }
    if (changes->gaps) {
        ppu_note(notes,
                 "left out %.1f ms in %zu gap(s) between samples, which belong to no function",
                 changes->gap_micros / 1e3, changes->gaps);
    }
    if (changes->out_of_order) {
        ppu_note(notes, "%zu samples go back in time, and are counted with no time",
                 changes->out_of_order);
    }
    if (changes->idle_samples) {
        ppu_note(notes, "dropped %" PRId64 " (idle) samples", changes->idle_samples);
    }
}

/* V8 has already scaled selfSize up from its samples, and gives no count of objects. */
static ppu_status read_memory(struct ppu_reader *reader, const struct ppu_v8_part *whole)
{
    PPU_AUTO(ppu_call_tree_free) struct ppu_call_tree tree = {0};
    PPU_AUTO(free_v8)
    struct v8 v8 = {.reader = reader, .parts = whole, .part_count = 1, .tree = &tree};
    PPU_TRY(read_nodes(&v8));
    PPU_TRY(ppu_reader_columns(reader, (const char *const[]){"inuse_space", "bytes", NULL}));
    reader->profile->declared_type = PPU_TYPE_HEAP;
    for (size_t i = 0; i < v8.nodes.count; i++) {
        tree.calls.items[i].values[0] =
            ppu_reader_round(reader, ppu_json_number_at(v8.nodes.items[i], PPU_V8_SELF_SIZE));
    }
    ppu_namesakes_separate(reader->profile);
    return ppu_call_tree_add_samples(&tree, reader, 0);
}

/* Bun counts its microseconds from 1970, and V8 from the machine's start. */
static bool is_from_bun(const struct ppu_json *profile)
{
    const double year_2001 = 1e15;
    return ppu_json_number_at(profile, PPU_V8_START_TIME) > year_2001;
}

static ppu_status read_v8(struct ppu_reader *reader)
{
    static const struct ppu_json_schema schema = {.keys = ppu_v8_keys,
                                                  .key_count = PPU_V8_TRACE_EVENTS};
    PPU_AUTO_BUFFER storage = {0};
    const struct ppu_json *root = NULL;
    PPU_TRY(ppu_json_read(reader, &schema, &storage, &root));
    /* The inspector protocol wraps its answer in "profile". */
    const struct ppu_json *wrapped = ppu_json_get(root, PPU_V8_PROFILE);
    root = ppu_json_is(wrapped, PPU_JSON_OBJECT) ? wrapped : root;
    const struct ppu_json *head = ppu_json_get(root, PPU_V8_HEAD),
                          *nodes = ppu_json_get(root, PPU_V8_NODES);
    if (!ppu_json_is(head, PPU_JSON_OBJECT) && !ppu_json_is(nodes, PPU_JSON_ARRAY)) {
        return ppu_fail(reader->err, PPU_NOT_PROFILE, NULL,
                        "is JSON, but not a V8 or speedscope profile");
    }
    struct ppu_v8_part whole = {root, ppu_json_get(root, PPU_V8_TIME_DELTAS)};
    if (ppu_json_get(head, PPU_V8_SELF_SIZE)) {
        return read_memory(reader, &whole);
    }
    struct ppu_v8_changes changes = {0};
    int64_t nanos = 0;
    PPU_AUTO(ppu_call_tree_free) struct ppu_call_tree tree = {0};
    PPU_TRY(ppu_v8_read_tree(reader, &whole, 1, &tree, &changes, &nanos));
    if (is_from_bun(root)) {
        ppu_bun_join_wrappers(reader->profile, &tree);
    }
    /* Spelled out, the stacks take about as much memory again. */
    ppu_buffer_free(&storage);
    PPU_TRY(ppu_call_tree_add_samples(&tree, reader, 0));
    reader->profile->duration_nanos =
        ppu_reader_sum(reader, reader->profile->duration_nanos, nanos);
    ppu_namesakes_separate(reader->profile);
    ppu_v8_note_changes(reader->notes, &changes);
    return PPU_OK;
}

const struct ppu_input_format ppu_v8_format = {"V8", starts, read_v8};

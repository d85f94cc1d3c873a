/* V8's .cpuprofile (a list of nodes, or the older nested "head") and .heapprofile. */
#include "base/clock.h"
#include "format/json/call_tree.h"
#include "format/json/producers.h"

#include <inttypes.h>

enum { COUNT, NANOS };

struct v8 {
    struct ppu_reader *reader;
    const json_t *root;
    struct ppu_call_tree tree;
    PPU_ARRAY(const json_t *) nodes; /* In step with tree.calls. */
    double start_up_gap;             /* In microseconds. */
};

static void free_v8(struct v8 *v8)
{
    ppu_call_tree_free(&v8->tree);
    free(v8->nodes.items);
}

static bool starts(struct ppu_bytes input)
{
    if (!ppu_json_starts(input) ||
        ppu_bytes_contains(ppu_bytes_head(input, 4096), "\"traceEvents\"")) {
        return false;
    }
    return (ppu_bytes_contains(input, "\"nodes\"") || ppu_bytes_contains(input, "\"head\"")) &&
           (ppu_bytes_contains(input, "\"functionName\"") ||
            ppu_bytes_contains(input, "\"timeDeltas\""));
}

static double number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static const json_t *frame_of(const json_t *node)
{
    const json_t *frame = json_object_get(node, "callFrame");
    return frame ? frame : node;
}

static uint32_t add_location(struct ppu_reader *reader, const json_t *node)
{
    const json_t *frame = frame_of(node);
    struct ppu_bytes name = ppu_json_member_text(frame, "functionName"),
                     url = ppu_json_member_text(frame, "url");
    if (ppu_bytes_is(name, "(root)") && !url.size) {
        return 0;
    }
    /* A callFrame counts lines from 0, the older form from 1. */
    int64_t line = ppu_reader_truncate(reader, number(frame, "lineNumber") + (frame != node));
    line = PPU_MAX(line, 0);
    url = ppu_bytes_starts(url, "file:///") ? ppu_bytes_skip(url, strlen("file://")) : url;
    PPU_AUTO_BUFFER anonymous = {0};
    if (!name.size || ppu_bytes_is(name, "(anonymous)") ||
        ppu_bytes_is(name, "(anonymous function)")) {
        struct ppu_bytes path = url;
        struct ppu_bytes file = ppu_base_name(ppu_bytes_cut(&path, '?'));
        ppu_buffer_puts(&anonymous, "(anonymous");
        if (url.size) {
            ppu_buffer_printf(&anonymous, " %.*s:%" PRId64, PPU_BYTES_ARG(file.size ? file : url),
                              line);
        }
        ppu_buffer_putc(&anonymous, ')');
        name = ppu_buffer_bytes(&anonymous);
    }
    return anonymous.failed ? ppu_profile_fail(reader->profile, PPU_PROFILE_NO_MEMORY)
                            : ppu_profile_frame(reader->profile, name, url, line);
}

static ppu_status add_node(struct v8 *v8, const json_t *node, uint32_t parent)
{
    struct ppu_error *err = v8->reader->err;
    const json_t *id = json_object_get(node, "id");
    uint64_t key = id ? (uint64_t)json_integer_value(id) : ~(uint64_t)v8->nodes.count;
    uint32_t known;
    if (!json_is_object(node) || ppu_map_get(&v8->tree.ids, key, &known)) {
        return ppu_fail(err, PPU_BAD_PROFILE, NULL, "node %zu is no object, or repeats an id",
                        v8->nodes.count);
    }
    if (!PPU_PUSH(v8->nodes, node)) {
        return ppu_out_of_memory(err);
    }
    return ppu_call_tree_add(
        &v8->tree, key,
        (struct ppu_call){.parent = parent, .location = add_location(v8->reader, node)}, err);
}

static ppu_status find_node(const struct v8 *v8, const json_t *id, uint32_t *position)
{
    if (!json_is_integer(id) ||
        !ppu_map_get(&v8->tree.ids, (uint64_t)json_integer_value(id), position)) {
        return ppu_fail(v8->reader->err, PPU_BAD_PROFILE, NULL, "node %lld is used but not defined",
                        (long long)json_integer_value(id));
    }
    return PPU_OK;
}

static ppu_status read_nested_nodes(struct v8 *v8, const json_t *head)
{
    PPU_TRY(add_node(v8, head, PPU_NO_PARENT));
    for (uint32_t parent = 0; parent < v8->nodes.count; parent++) {
        const json_t *children = json_object_get(v8->nodes.items[parent], "children");
        for (size_t i = 0; i < json_array_size(children); i++) {
            PPU_TRY(add_node(v8, json_array_get(children, i), parent));
        }
    }
    return PPU_OK;
}

static ppu_status read_listed_nodes(struct v8 *v8, const json_t *nodes)
{
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        PPU_TRY(add_node(v8, json_array_get(nodes, i), PPU_NO_PARENT));
    }
    for (uint32_t node = 0; node < v8->nodes.count; node++) {
        const json_t *children = json_object_get(v8->nodes.items[node], "children");
        const json_t *parent = json_object_get(v8->nodes.items[node], "parent");
        if (json_integer_value(parent) > 0) {
            PPU_TRY(find_node(v8, parent, &v8->tree.calls.items[node].parent));
        }
        for (size_t i = 0; i < json_array_size(children); i++) {
            uint32_t child = 0;
            PPU_TRY(find_node(v8, json_array_get(children, i), &child));
            v8->tree.calls.items[child].parent = node;
        }
    }
    return PPU_OK;
}

static double find_start_up_gap(const struct v8 *v8, const json_t *times, size_t count,
                                bool are_deltas)
{
    size_t last = json_array_size(times) - 1, first = last + 1 - count;
    double start = json_number_value(json_array_get(times, first));
    double end = are_deltas ? 0 : json_number_value(json_array_get(times, last));
    for (size_t i = 0; are_deltas && i < count; i++) {
        end += json_number_value(json_array_get(times, i));
    }
    double origin = are_deltas ? 0 : json_number_value(json_array_get(times, 0));
    return ppu_v8_start_up_gap(v8->reader->notes, start - origin, end - start, count);
}

/* A sample weighs the time since the one before. V8's clock can step back; such a sample weighs
 * nothing and the next one that much less, so the total holds. */
static ppu_status weigh_samples(struct v8 *v8, const json_t *samples, const json_t *times,
                                bool are_deltas)
{
    struct ppu_reader *reader = v8->reader;
    /* The older form may put the start of the recording before the samples' times. */
    size_t first_time = !are_deltas && json_array_size(times) > json_array_size(samples);
    if (json_array_size(times) - first_time != json_array_size(samples)) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL, "has %zu samples but %zu times",
                        json_array_size(samples), json_array_size(times));
    }
    double now = 0, reached = are_deltas ? 0 : json_number_value(json_array_get(times, 0));
    v8->start_up_gap = find_start_up_gap(v8, times, json_array_size(samples), are_deltas);
    reached += v8->start_up_gap;
    size_t out_of_order = 0;
    for (size_t i = 0; i < json_array_size(samples); i++) {
        uint32_t node = 0;
        PPU_TRY(find_node(v8, json_array_get(samples, i), &node));
        if (!json_is_number(json_array_get(times, first_time + i))) {
            return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL,
                            "the time of sample %zu is no number", i);
        }
        now = (are_deltas ? now : 0) + json_number_value(json_array_get(times, first_time + i));
        int64_t *values = v8->tree.calls.items[node].values;
        values[COUNT]++;
        out_of_order += now < reached;
        if (now > reached) {
            values[NANOS] = ppu_reader_sum(reader, values[NANOS],
                                           ppu_reader_round(reader, (now - reached) * 1e3));
            reached = now;
        }
    }
    if (out_of_order) {
        ppu_note(reader->notes, "%zu samples go back in time, and are counted with no time",
                 out_of_order);
    }
    return PPU_OK;
}

/* Without times, each hit gets an equal share of the duration. */
static void weigh_hits(struct v8 *v8, double duration_nanos)
{
    double hits = 0;
    for (size_t i = 0; i < v8->nodes.count; i++) {
        hits += number(v8->nodes.items[i], "hitCount");
    }
    for (size_t i = 0; hits > 0 && i < v8->nodes.count; i++) {
        double count = number(v8->nodes.items[i], "hitCount");
        v8->tree.calls.items[i].values[COUNT] = ppu_reader_round(v8->reader, count);
        v8->tree.calls.items[i].values[NANOS] =
            ppu_reader_round(v8->reader, duration_nanos * count / hits);
    }
}

/* Returns the time of all samples, the idle ones too. */
static int64_t drop_idle(struct v8 *v8)
{
    int64_t idle = 0, nanos = 0;
    for (size_t i = 0; i < v8->nodes.count; i++) {
        int64_t *values = v8->tree.calls.items[i].values;
        nanos = ppu_reader_sum(v8->reader, nanos, values[NANOS]);
        if (ppu_bytes_is(ppu_json_member_text(frame_of(v8->nodes.items[i]), "functionName"),
                         "(idle)")) {
            idle = ppu_reader_sum(v8->reader, idle, values[COUNT]);
            values[COUNT] = values[NANOS] = 0;
        }
    }
    if (idle) {
        ppu_note(v8->reader->notes, "dropped %" PRId64 " (idle) samples", idle);
    }
    return nanos;
}

static ppu_status weigh_time(struct v8 *v8, bool is_nested)
{
    static const char *const columns[] = {"samples", "count", "wall", "nanoseconds", NULL};
    struct ppu_reader *reader = v8->reader;
    struct ppu_profile *profile = reader->profile;
    PPU_TRY(ppu_reader_columns(reader, columns));
    profile->declared_type = PPU_TYPE_WALL;
    const json_t *samples = json_object_get(v8->root, "samples");
    const json_t *deltas = json_object_get(v8->root, "timeDeltas");
    const json_t *times = deltas ? deltas : json_object_get(v8->root, "timestamps");
    /* The older form states these in seconds, the newer in microseconds. */
    double duration =
        (number(v8->root, "endTime") - number(v8->root, "startTime")) * (is_nested ? 1e9 : 1e3);
    if (json_array_size(samples) && times) {
        PPU_TRY(weigh_samples(v8, samples, times, deltas != NULL));
    } else {
        weigh_hits(v8, PPU_MAX(duration, 0));
    }
    int64_t sampled = drop_idle(v8),
            stated = ppu_reader_round(reader, duration - v8->start_up_gap * 1e3);
    profile->duration_nanos =
        ppu_reader_sum(reader, profile->duration_nanos, PPU_MAX(stated, sampled));
    return PPU_OK;
}

/* V8 has already scaled selfSize up from its samples, and gives no count of objects. */
static ppu_status weigh_memory(struct v8 *v8)
{
    PPU_TRY(ppu_reader_columns(v8->reader, (const char *const[]){"inuse_space", "bytes", NULL}));
    v8->reader->profile->declared_type = PPU_TYPE_HEAP;
    for (size_t i = 0; i < v8->nodes.count; i++) {
        v8->tree.calls.items[i].values[0] =
            ppu_reader_round(v8->reader, number(v8->nodes.items[i], "selfSize"));
    }
    return PPU_OK;
}

static ppu_status read_v8(struct ppu_reader *reader)
{
    PPU_AUTO_JSON *root = NULL;
    PPU_TRY(ppu_json_read(reader, &root));
    /* The inspector protocol wraps its answer in "profile". */
    const json_t *wrapped = json_object_get(root, "profile");
    PPU_AUTO(free_v8)
    struct v8 v8 = {.reader = reader, .root = json_is_object(wrapped) ? wrapped : root};
    const json_t *head = json_object_get(v8.root, "head"),
                 *nodes = json_object_get(v8.root, "nodes");
    if (!json_is_object(head) && !json_is_array(nodes)) {
        return ppu_fail(reader->err, PPU_NOT_PROFILE, NULL,
                        "is JSON, but not a V8 or speedscope profile");
    }
    PPU_TRY(head ? read_nested_nodes(&v8, head) : read_listed_nodes(&v8, nodes));
    PPU_TRY(json_object_get(head, "selfSize") ? weigh_memory(&v8) : weigh_time(&v8, head != NULL));
    return ppu_call_tree_add_samples(&v8.tree, reader);
}

const struct ppu_input_format ppu_v8_format = {"V8", starts, read_v8};

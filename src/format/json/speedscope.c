/* speedscope's JSON. Its profiles, usually one per thread, are added up. */
#include "format/json/document.h"
#include "format/json/open_calls.h"
#include "format/json/producers.h"
#include "profile/namesakes.h"
#include "profile/units.h"

#include <stdio.h>

enum key {
    EXPORTER,
    SHARED,
    FRAMES,
    NAME,
    FILE_NAME,
    LINE,
    COLUMN,
    PROFILES,
    TYPE,
    UNIT,
    START_VALUE,
    END_VALUE,
    SAMPLES,
    WEIGHTS,
    EVENTS,
    FRAME,
    AT,
    KEY_COUNT
};

static const char *const keys[KEY_COUNT] = {
    [EXPORTER] = "exporter",  [SHARED] = "shared",
    [FRAMES] = "frames",      [NAME] = "name",
    [FILE_NAME] = "file",     [LINE] = "line",
    [PROFILES] = "profiles",  [TYPE] = "type",
    [UNIT] = "unit",          [START_VALUE] = "startValue",
    [END_VALUE] = "endValue", [SAMPLES] = "samples",
    [WEIGHTS] = "weights",    [EVENTS] = "events",
    [FRAME] = "frame",        [AT] = "at",
    [COLUMN] = "col",
};

PPU_NAMED_ARRAY(locations, uint32_t);

struct document {
    struct ppu_reader *reader;
    struct locations locations; /* By frame number. */
    struct ppu_unit unit;       /* Of the profile being read. */
    bool counts_samples;        /* Whether a samples column comes before the weights. */
    bool has_two_clocks;        /* Then the columns are cpu and wall. */
    size_t column;              /* For the weights of the profile being read. */
    bool assumed_clock;
    size_t mended_events;
    struct ppu_weight_repair repair;
};

static bool starts(struct ppu_bytes input)
{
    return ppu_json_starts(input) &&
           (ppu_bytes_contains(input, "speedscope.app/file-format-schema") ||
            (ppu_bytes_contains(input, "\"startValue\"") &&
             ppu_bytes_contains(input, "\"profiles\"")) ||
            (ppu_bytes_contains(input, "\"shared\"") && ppu_bytes_contains(input, "\"frames\"")));
}

static ppu_status malformed(const struct document *document, const char *item, size_t index,
                            const char *fault)
{
    return ppu_fail(document->reader->err, PPU_BAD_PROFILE, NULL, "%s %zu %s", item, index, fault);
}

static ppu_status read_frames(struct ppu_reader *reader, const struct ppu_json *frames,
                              struct locations *locations)
{
    struct ppu_profile *profile = reader->profile;
    PPU_JSON_EACH (frame, frames) {
        struct ppu_bytes name = ppu_json_text_at(frame, NAME);
        struct ppu_bytes file = ppu_json_text_at(frame, FILE_NAME);
        int64_t line = ppu_json_integer(ppu_json_get(frame, LINE));
        int64_t column = ppu_json_integer(ppu_json_get(frame, COLUMN));
        /* Elsewhere a column may be that of a call, but on the first line it tells minified
         * functions apart. */
        uint32_t location =
            line == 1 && column > 0
                ? ppu_script_location(profile, (struct ppu_script_frame){name, file, line, column,
                                                                         line, (uint32_t)column})
                : ppu_profile_frame(profile, name.size ? name : PPU_LITERAL("(anonymous)"), file,
                                    line);
        if (!PPU_PUSH(*locations, location)) {
            return ppu_out_of_memory(reader->err);
        }
    }
    return PPU_OK;
}

static inline bool find_location(const struct document *document, const struct ppu_json *frame,
                                 uint32_t *location)
{
    int64_t index = ppu_json_integer(frame);
    if (!ppu_json_is_integer(frame) || index < 0 || (uint64_t)index >= document->locations.count) {
        return false;
    }
    *location = document->locations.items[index];
    return true;
}

static int64_t scale_weight(const struct document *document, double weight)
{
    weight *= (double)document->unit.scale;
    return document->unit.dimension == PPU_UNIT_TIME
               ? ppu_reader_round(document->reader, weight)
               : ppu_reader_round_weight(document->reader, weight);
}

static ppu_status read_sampled(struct document *document, const struct ppu_json *profile)
{
    struct ppu_reader *reader = document->reader;
    const struct ppu_json *samples = ppu_json_get(profile, SAMPLES),
                          *weights = ppu_json_get(profile, WEIGHTS);
    if (!ppu_json_is(samples, PPU_JSON_ARRAY) ||
        (ppu_json_count(samples) != ppu_json_count(weights) && !(document->repair.weight > 0))) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL, "has %zu samples but %zu weights",
                        ppu_json_count(samples), ppu_json_count(weights));
    }
    const struct ppu_json *weight = ppu_json_first(weights);
    size_t i = 0;
    for (const struct ppu_json *stack = ppu_json_first(samples); stack;
         stack = ppu_json_next(stack), weight = ppu_json_next(weight), i++) {
        if (!ppu_json_is(stack, PPU_JSON_ARRAY) || !ppu_json_is_number(weight)) {
            return malformed(document, "sample", i, "lacks a stack or a weight");
        }
        /* A frame takes at least a byte. The root comes first, so the room fills from its end. */
        size_t room = ppu_json_content(stack).size;
        if (!PPU_RESERVE(reader->stack, room)) {
            return ppu_out_of_memory(reader->err);
        }
        uint32_t *end = reader->stack.items + room, *leaf = end;
        PPU_JSON_EACH (frame, stack) {
            if (!find_location(document, frame, --leaf)) {
                return malformed(document, "sample", i, "uses a frame that is not defined");
            }
        }
        int64_t values[2] = {document->counts_samples};
        values[document->column] =
            scale_weight(document, document->repair.weight > 0 ? document->repair.weight
                                                               : ppu_json_number(weight));
        ppu_profile_add_sample(reader->profile, leaf, (size_t)(end - leaf), 0, values);
    }
    return PPU_OK;
}

static ppu_status spend(struct document *document, struct ppu_open_calls *calls, double amount)
{
    if (calls->stack.count && amount > 0) {
        struct ppu_call *call = NULL;
        PPU_TRY(ppu_open_calls_innermost(calls, &call));
        int64_t *value = &call->values[document->column];
        *value = ppu_reader_sum(document->reader, *value, scale_weight(document, amount));
    }
    return PPU_OK;
}

/* Only a profile whose events are out of order needs this pass. */
static ppu_status count_events(const struct document *document, const struct ppu_json *events,
                               struct ppu_open_calls *calls)
{
    PPU_JSON_EACH (event, events) {
        uint32_t location;
        if (find_location(document, ppu_json_get(event, FRAME), &location)) {
            PPU_TRY(ppu_open_calls_count(calls, location,
                                         ppu_bytes_is(ppu_json_text_at(event, TYPE), "O")));
        }
    }
    return PPU_OK;
}

static ppu_status read_evented(struct document *document, const struct ppu_json *profile)
{
    PPU_AUTO(ppu_open_calls_free) struct ppu_open_calls calls = {.reader = document->reader};
    const struct ppu_json *events = ppu_json_get(profile, EVENTS);
    double now = 0;
    size_t i = 0;
    for (const struct ppu_json *event = ppu_json_first(events); event;
         event = ppu_json_next(event), i++) {
        const struct ppu_json *at = ppu_json_get(event, AT);
        struct ppu_bytes type = ppu_json_text_at(event, TYPE);
        uint32_t location;
        if (!find_location(document, ppu_json_get(event, FRAME), &location)) {
            return malformed(document, "event", i, "uses a frame that is not defined");
        }
        if (!ppu_json_is_number(at) || (i && ppu_json_number(at) < now)) {
            return malformed(document, "event", i, "has no time, or goes back in time");
        }
        PPU_TRY(spend(document, &calls, ppu_json_number(at) - now));
        calls.now = now = ppu_json_number(at);
        if (ppu_bytes_is(type, "O")) {
            PPU_TRY(ppu_open_calls_open(&calls, location));
        } else if (!ppu_bytes_is(type, "C")) {
            return malformed(document, "event", i, "neither opens nor closes a frame");
        } else if (!ppu_open_calls_close(&calls, location)) {
            if (!calls.balances.count) {
                PPU_TRY(count_events(document, events, &calls));
            }
            PPU_TRY_AT(ppu_open_calls_mend(&calls, location), document->reader->err, "event %zu",
                       i);
            document->mended_events++;
        }
    }
    if (calls.stack.count) {
        ppu_note(document->reader->notes, "frames that were never closed run to the profile's end");
        PPU_TRY(spend(document, &calls, ppu_json_number_at(profile, END_VALUE) - now));
    }
    return ppu_call_tree_add_samples(&calls.tree, document->reader, 0);
}

static ppu_status choose_columns(struct document *document, const struct ppu_json *profile)
{
    struct ppu_bytes stated = ppu_json_text_at(profile, UNIT);
    const char *unit = document->reader->options->unit ? document->reader->options->unit : "";
    char copy[64];
    if (stated.size && !ppu_bytes_is(stated, "none")) {
        snprintf(copy, sizeof copy, "%.*s", PPU_BYTES_ARG(stated));
        unit = copy;
    }
    document->unit = ppu_unit_parse(unit);
    const char *columns[] = {"samples", "count", "wall", "nanoseconds", NULL};
    enum ppu_metric metric = ppu_metric_of(ppu_json_text_at(profile, NAME));
    document->assumed_clock |= document->unit.dimension == PPU_UNIT_TIME && !metric;
    if (document->has_two_clocks && document->unit.dimension == PPU_UNIT_TIME) {
        columns[0] = "cpu";
        columns[1] = "nanoseconds";
        document->counts_samples = false;
        document->column = metric != PPU_METRIC_CPU;
        return ppu_reader_columns(document->reader, columns);
    }
    columns[2] = metric == PPU_METRIC_CPU ? "cpu" : "wall";
    document->column = document->counts_samples && document->unit.dimension != PPU_UNIT_COUNT;
    if (document->unit.dimension == PPU_UNIT_SIZE) {
        columns[2] = "space";
        columns[3] = "bytes";
    } else if (document->unit.dimension == PPU_UNIT_COUNT) {
        columns[2] = NULL;
        document->counts_samples = false;
        return ppu_reader_columns(document->reader, columns);
    } else if (document->unit.dimension != PPU_UNIT_TIME) {
        return ppu_fail(document->reader->err, PPU_BAD_PROFILE, NULL, "has the unknown unit \"%s\"",
                        unit);
    }
    return ppu_reader_columns(document->reader, document->counts_samples ? columns : columns + 2);
}

static double span_of(const struct ppu_json *profile)
{
    return ppu_json_number_at(profile, END_VALUE) - ppu_json_number_at(profile, START_VALUE);
}

static bool is_empty(const struct ppu_json *profile)
{
    const struct ppu_json *samples = ppu_json_get(profile, SAMPLES);
    const struct ppu_json *items = samples ? samples : ppu_json_get(profile, EVENTS);
    return ppu_json_is(items, PPU_JSON_ARRAY) && !ppu_json_first(items);
}

static void summarize_weights(const struct ppu_json *profile, struct ppu_weight_summary *summary)
{
    const struct ppu_json *weights = ppu_json_get(profile, WEIGHTS);
    size_t samples = ppu_json_count(ppu_json_get(profile, SAMPLES));
    double total = 0;
    PPU_JSON_EACH (item, weights) {
        double weight = ppu_json_number(item);
        total += weight;
        summary->all_are_one &= weight == 1;
    }
    summary->longest_total = PPU_MAX(summary->longest_total, total);
    summary->longest_span = PPU_MAX(summary->longest_span, span_of(profile));
    summary->most_samples = PPU_MAX(summary->most_samples, samples);
    summary->counts_differ |= ppu_json_count(weights) > samples;
}

/* What must be known of all the profiles before the first is read. */
struct survey {
    bool has_samples;
    bool has_metric[PPU_METRIC_MEMORY + 1];
};

static struct survey take_survey(struct document *document, const struct ppu_json *root)
{
    const struct ppu_json *profiles = ppu_json_get(root, PROFILES);
    struct survey survey = {0};
    struct ppu_weight_summary weights = {.all_are_one = true};
    bool in_seconds = true;
    PPU_JSON_EACH (profile, profiles) {
        document->counts_samples |= ppu_bytes_is(ppu_json_text_at(profile, TYPE), "sampled");
        if (!is_empty(profile)) {
            survey.has_samples = true;
            survey.has_metric[ppu_metric_of(ppu_json_text_at(profile, NAME))] = true;
            in_seconds &= ppu_bytes_is(ppu_json_text_at(profile, UNIT), "seconds");
            summarize_weights(profile, &weights);
        }
    }
    document->has_two_clocks =
        survey.has_metric[PPU_METRIC_CPU] && survey.has_metric[PPU_METRIC_WALL];
    if (in_seconds) {
        document->repair =
            ppu_weights_repair(document->reader, ppu_json_text_at(root, EXPORTER), &weights);
    }
    return survey;
}

static ppu_status read_profile(struct document *document, const struct ppu_json *profile)
{
    struct ppu_reader *reader = document->reader;
    struct ppu_bytes type = ppu_json_text_at(profile, TYPE);
    PPU_TRY(choose_columns(document, profile));
    if (document->unit.dimension == PPU_UNIT_TIME) {
        int64_t duration = scale_weight(
            document, document->repair.duration > 0 ? document->repair.duration : span_of(profile));
        reader->profile->duration_nanos = PPU_MAX(reader->profile->duration_nanos, duration);
    }
    if (ppu_bytes_is(type, "sampled")) {
        return read_sampled(document, profile);
    }
    if (ppu_bytes_is(type, "evented")) {
        return read_evented(document, profile);
    }
    return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL, "is neither sampled nor evented");
}

static ppu_status read_speedscope(struct ppu_reader *reader)
{
    static const struct ppu_json_schema schema = {.keys = keys, .key_count = KEY_COUNT};
    PPU_AUTO_BUFFER storage = {0};
    const struct ppu_json *root = NULL;
    PPU_TRY(ppu_json_read(reader, &schema, &storage, &root));
    const struct ppu_json *profiles = ppu_json_get(root, PROFILES);
    if (!ppu_json_is(profiles, PPU_JSON_ARRAY)) {
        return ppu_fail(reader->err, PPU_NOT_PROFILE, NULL,
                        "is JSON, but not a V8 or speedscope profile");
    }
    if (!ppu_json_count(profiles)) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL,
                        "is a speedscope file without profiles");
    }
    PPU_AUTO_ARRAY struct locations locations = {0};
    PPU_TRY(read_frames(reader, ppu_json_get(ppu_json_get(root, SHARED), FRAMES), &locations));
    struct document document = {.reader = reader, .locations = locations};
    struct survey survey = take_survey(&document, root);
    bool skips_memory = survey.has_metric[PPU_METRIC_MEMORY] &&
                        (survey.has_metric[PPU_METRIC_CPU] || survey.has_metric[PPU_METRIC_WALL]);
    size_t i = 0;
    for (const struct ppu_json *profile = ppu_json_first(profiles); profile;
         profile = ppu_json_next(profile), i++) {
        bool is_memory = ppu_metric_of(ppu_json_text_at(profile, NAME)) == PPU_METRIC_MEMORY;
        /* An empty profile has no say in the columns, unless all are empty. */
        if ((!is_empty(profile) || (!survey.has_samples && i == 0)) &&
            !(is_memory && skips_memory)) {
            PPU_TRY_AT(read_profile(&document, profile), reader->err, "profile %zu", i);
        }
    }
    reader->has_plain_weights = !document.has_two_clocks;
    if (document.has_two_clocks) {
        reader->profile->declared_type = PPU_TYPE_WALL;
        reader->profile->default_column_name = reader->profile->columns[1].name;
    }
    if (skips_memory) {
        ppu_note(reader->notes, "left out Austin's memory changes; record with -m for those");
    }
    if (document.mended_events) {
        ppu_note(reader->notes,
                 "mended the stacks at %zu event(s) that close a frame which is not the innermost; "
                 "the total holds",
                 document.mended_events);
    }
    if (document.assumed_clock) {
        ppu_note(reader->notes,
                 "speedscope does not say which clock it shows, so wall time is assumed");
    }
    ppu_namesakes_separate(reader->profile);
    return ppu_dotnet_lift_markers(reader);
}

const struct ppu_input_format ppu_speedscope_format = {"speedscope", starts, read_speedscope};

#include "format/json/producers.h"

#include "profile/combine.h"

enum { PY_SPY_USUAL_HZ = 100 };

enum ppu_metric ppu_metric_of(struct ppu_bytes profile_name)
{
    if (ppu_bytes_starts(profile_name, "CPU time profile for ")) {
        return PPU_METRIC_CPU;
    }
    if (ppu_bytes_starts(profile_name, "Wall time profile for ")) {
        return PPU_METRIC_WALL;
    }
    bool is_memory = ppu_bytes_starts(profile_name, "Memory allocation profile for ") ||
                     ppu_bytes_starts(profile_name, "Memory deallocation profile for ");
    return is_memory ? PPU_METRIC_MEMORY : PPU_METRIC_UNSTATED;
}

/* rbspy's endValue is its number of processes, and they all share one list of weights. */
static struct ppu_weight_repair repair_rbspy(struct ppu_reader *reader,
                                             const struct ppu_weight_summary *summary)
{
    struct ppu_weight_repair repair = {.duration = summary->longest_total};
    if (summary->counts_differ && summary->most_samples) {
        repair.weight = summary->longest_total / (double)summary->most_samples;
        ppu_note(reader->notes,
                 "rbspy gave its processes one list of weights, so each sample weighs their mean "
                 "interval, %.3g ms",
                 repair.weight * 1e3);
    }
    return repair;
}

static struct ppu_weight_repair repair_old_py_spy(struct ppu_reader *reader,
                                                  const struct ppu_weight_summary *summary)
{
    double hz = reader->options->hz > 0 ? reader->options->hz : PY_SPY_USUAL_HZ;
    if (reader->options->hz > 0) {
        ppu_note(reader->notes, "this py-spy wrote counts as seconds; took their time from -hz");
    } else {
        ppu_note(reader->notes,
                 "this py-spy wrote counts as seconds; assumed its default of %d samples a "
                 "second, and -hz says otherwise",
                 PY_SPY_USUAL_HZ);
    }
    return (struct ppu_weight_repair){1 / hz, (double)summary->most_samples / hz};
}

struct ppu_weight_repair ppu_weights_repair(struct ppu_reader *reader, struct ppu_bytes exporter,
                                            const struct ppu_weight_summary *summary)
{
    if (ppu_bytes_starts(exporter, "rbspy")) {
        return repair_rbspy(reader, summary);
    }
    if (ppu_bytes_starts(exporter, "py-spy") && summary->all_are_one &&
        summary->longest_total > 2 * summary->longest_span) {
        return repair_old_py_spy(reader, summary);
    }
    return (struct ppu_weight_repair){0};
}

/* The marker's name, or 0. */
static uint32_t marker_at(const struct ppu_profile *profile, uint32_t location)
{
    if (!profile->locations.items[location].line_count) {
        return 0;
    }
    struct ppu_function function =
        profile->functions.items[ppu_location_lines(profile, location)->function];
    struct ppu_bytes name = profile->strings.items[function.name];
    bool is_marker = ppu_is_one_of(name, "CPU_TIME UNMANAGED_CODE_TIME BLOCKED_TIME");
    return is_marker && !function.file ? function.name : 0;
}

ppu_status ppu_dotnet_lift_markers(struct ppu_reader *reader)
{
    struct ppu_profile *profile = reader->profile;
    bool any = false;
    for (size_t i = 0; i < profile->samples.count; i++) {
        struct ppu_sample *sample = &profile->samples.items[i];
        uint32_t marker =
            sample->depth > 1 ? marker_at(profile, ppu_sample_frames(profile, i)[0]) : 0;
        if (marker) {
            struct ppu_label label = {.key = ppu_profile_cstring(profile, "state"), .text = marker};
            sample->label_set = ppu_profile_label_set(profile, &label, 1);
            sample->first_frame++;
            sample->depth--;
            any = true;
        }
    }
    if (!any) {
        return PPU_OK;
    }
    ppu_note(reader->notes, "CPU_TIME and UNMANAGED_CODE_TIME are no functions; gave their time to "
                            "their callers, with the label state");
    PPU_TRY(ppu_profile_check(profile, reader->err));
    return ppu_profile_compact(&reader->profile, reader->err);
}

static struct ppu_function *function_at(const struct ppu_profile *profile, uint32_t location)
{
    return &profile->functions
                .items[location ? ppu_location_lines(profile, location)->function : 0];
}

static uint64_t name_and_file(const struct ppu_function *function)
{
    return (uint64_t)function->name << 32 | function->file;
}

/* Only a list of parameters lies between a wrapper and its body. */
static void join_if_wrapper(struct ppu_profile *profile, uint32_t wrapper, uint32_t body)
{
    enum { MOST_LINES = 5, MOST_COLUMNS = 80 };
    struct ppu_function *function = function_at(profile, wrapper);
    if (!function->start_line ||
        name_and_file(function) != name_and_file(function_at(profile, body))) {
        return;
    }
    const struct ppu_line *from = ppu_location_lines(profile, wrapper),
                          *to = ppu_location_lines(profile, body);
    int64_t lines = to->line - from->line, columns = (int64_t)to->column - from->column;
    if ((lines > 0 && lines <= MOST_LINES) || (!lines && columns > 0 && columns <= MOST_COLUMNS)) {
        function->system_name = function->name;
        function->start_line = 0;
    }
}

void ppu_bun_join_wrappers(struct ppu_profile *profile, const struct ppu_call_tree *tree)
{
    /* An async function's wrapper calls its body, but a generator's body runs under this. */
    const char *resume = "generatorResume";
    PPU_AUTO(ppu_map_free) struct ppu_map generators = {0};
    const struct ppu_call *calls = tree->calls.items;
    for (size_t i = 0; i < tree->calls.count; i++) {
        uint32_t body = calls[i].location;
        uint32_t caller = calls[i].parent == PPU_NO_PARENT ? 0 : calls[calls[i].parent].location;
        if (!body || !caller) {
            continue;
        }
        join_if_wrapper(profile, caller, body);
        if (ppu_bytes_is(profile->strings.items[function_at(profile, caller)->name], resume)) {
            ppu_remember_id(profile, &generators, name_and_file(function_at(profile, body)), body);
        }
    }
    for (size_t i = 0; i < tree->calls.count; i++) {
        uint32_t body;
        if (ppu_map_get(&generators, name_and_file(function_at(profile, calls[i].location)),
                        &body)) {
            join_if_wrapper(profile, calls[i].location, body);
        }
    }
    ppu_profile_forget_indexes(profile);
}

bool ppu_hermes_split_name(struct ppu_bytes *name, struct ppu_bytes *file, int64_t *line)
{
    struct ppu_bytes place = *name, function = ppu_bytes_cut(&place, '(');
    if (!ppu_bytes_ends(place, ")")) {
        return false;
    }
    place.size--;
    size_t with_column = place.size;
    ppu_split_line_number(&place);
    int64_t number = place.size < with_column ? ppu_split_line_number(&place) : 0;
    if (!number) {
        return false;
    }
    *name = function;
    *file = place;
    *line = number;
    return true;
}

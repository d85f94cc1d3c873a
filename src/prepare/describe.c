/* Fills in an input's record from its profile: of which kinds its columns are, and the evidence of
 * which process it came from. */
#include "base/digest.h"
#include "base/file.h"
#include "prepare/preparation.h"
#include "profile/health.h"

static uint64_t fingerprint_text(const char *text, uint64_t seed)
{
    return *text ? ppu_fingerprint(ppu_bytes_of(text), seed) : seed;
}

static bool is_of_go_test(const struct ppu_profile *profile, struct ppu_bytes program)
{
    bool is = ppu_ends_in_one_of(program, ".test .test.exe");
    for (size_t i = 1; i < profile->functions.count && !is; i++) {
        is = ppu_bytes_starts(profile->strings.items[profile->functions.items[i].name], "testing.");
    }
    return is;
}

static int64_t total_of_flows(const struct ppu_profile *profile)
{
    int64_t total = 0;
    size_t column = profile->column_count;
    while (column && ppu_column_is_level(profile, column - 1)) {
        column--;
    }
    /* Counts come before sizes and times, so the last flow is the finest. */
    return column && ppu_column_total(profile, column - 1, &total) ? total : 0;
}

static void collect_evidence(struct ppu_input *input, const struct ppu_origin *origin)
{
    const struct ppu_profile *profile = input->profile;
    struct ppu_evidence *evidence = &input->evidence;
    const struct ppu_mapping *binary = &profile->mappings.items[profile->mappings.count > 1];
    const char *path = ppu_profile_text(profile, binary->file);
    evidence->program = fingerprint_text(ppu_path_base(path), 0);
    evidence->build =
        fingerprint_text(ppu_profile_text(profile, binary->build_id), fingerprint_text(path, 0));
    evidence->address = binary->start;
    evidence->instance = origin->instance;
    for (size_t i = 1; i < profile->mappings.count; i++) {
        const struct ppu_mapping *mapping = &profile->mappings.items[i];
        bool is_vdso = ppu_bytes_is(profile->strings.items[mapping->file], "[vdso]");
        evidence->vdso = is_vdso ? mapping->start : evidence->vdso;
    }
    evidence->total = total_of_flows(profile);
    ppu_column_total(profile, ppu_type_guess(profile).column, &evidence->level);
    evidence->is_of_test = input->is_counter && is_of_go_test(profile, ppu_bytes_of(path));
}

static bool is_counter(const struct ppu_preparation *preparation, const struct ppu_input *input,
                       const struct ppu_origin *origin, bool is_timed)
{
    const struct ppu_profile *profile = input->profile;
    /* The "ms since reset" of gperftools' and Java's text is the counter's age, and no interval. */
    bool counts_since_start = profile->counting == PPU_COUNTS_SINCE_START ||
                              (profile->counting == PPU_COUNTS_SINCE_START_IF_TIMED &&
                               !profile->duration_nanos && (is_timed || origin->instance));
    return counts_since_start && (input->columns & PPU_FLOWS) && !input->is_final &&
           !ppu_is_recording(preparation) &&
           preparation->options->merging.aggregate != PPU_AGGREGATE_SUM &&
           ppu_type_has_counters(input->series.type);
}

void ppu_input_describe(const struct ppu_preparation *preparation, struct ppu_input *input,
                        const struct ppu_origin *origin, int64_t own_time)
{
    const struct ppu_profile *profile = input->profile;
    size_t levels = ppu_profile_count_levels(profile);
    bool is_timed = own_time || origin->stated_time_nanos;
    input->id = profile->content_id;
    input->time_nanos = profile->time_nanos ? profile->time_nanos : profile->file_time_nanos;
    input->has_own_time = own_time != 0;
    input->columns = (levels ? PPU_LEVELS : 0) | (levels < profile->column_count ? PPU_FLOWS : 0);
    input->is_counter = is_counter(preparation, input, origin, is_timed);
    input->gives_allocations &= (input->columns & PPU_FLOWS) != 0;
    input->evidence.taken = own_time ? own_time : input->time_nanos;
    input->evidence.has_only_file_time = !is_timed;
    input->duration_nanos = profile->duration_nanos;
    if (levels || ppu_type_has_counters(input->series.type)) {
        input->is_empty = ppu_profile_is_empty(profile);
        collect_evidence(input, origin);
    }
}

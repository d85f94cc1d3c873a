/* What `vitest bench --outputJson` writes. Its times are in milliseconds. */
#include "harness/reader.h"

static bool add_group(struct ppu_results *results, const json_t *group)
{
    /* The group is "FILE > SUITE", and unlike `filepath` it is the same in every checkout. */
    struct ppu_bytes suite = ppu_text_in(group, "fullName");
    struct ppu_bytes file = ppu_bytes_trim(ppu_bytes_cut(&suite, '>'));
    suite = ppu_bytes_trim(suite);
    const json_t *benchmarks = json_object_get(group, "benchmarks");
    for (size_t i = 0; i < json_array_size(benchmarks); i++) {
        const json_t *benchmark = json_array_get(benchmarks, i);
        PPU_AUTO_FREE char *name =
            ppu_format("%.*s%s%s", (int)suite.size, suite.data, suite.size ? " > " : "",
                       ppu_text_in(benchmark, "name").data);
        struct ppu_result *result =
            name ? ppu_results_add(results, file, ppu_bytes_of(name), PPU_LITERAL("")) : NULL;
        if (!result) {
            return false;
        }
        result->values[PPU_NS_PER_OP] = ppu_figure(ppu_number_in(benchmark, "mean") * 1e6);
        /* One that threw is listed without figures, and vitest still ends with status 0. */
        result->has_failed = isnan(result->values[PPU_NS_PER_OP]);
    }
    return true;
}

bool ppu_results_read_vitest(struct ppu_results *results, const json_t *json)
{
    const json_t *files = json_object_get(json, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *groups = json_object_get(json_array_get(files, i), "groups");
        for (size_t j = 0; j < json_array_size(groups); j++) {
            if (!add_group(results, json_array_get(groups, j))) {
                return false;
            }
        }
    }
    return true;
}

/* Criterion's folder. BENCHMARK/new/ has the last run, with its name in benchmark.json and its
 * figures in estimates.json. The folders beside it are baselines, which count only without it. */
#include "base/hash.h"
#include "harness/reader.h"

bool ppu_results_read_criterion_name(struct ppu_results *results, const json_t *json)
{
    struct ppu_bytes folder = ppu_bytes_of(results->criterion.path);
    ppu_bytes_cut_last(&folder, '/');
    results->criterion.folder = ppu_hash_text(folder, 0);
    results->criterion.name = ppu_arena_copy(&results->texts, ppu_text_in(json, "full_id"));
    return results->criterion.name != NULL;
}

bool ppu_results_read_criterion(struct ppu_results *results, const json_t *json)
{
    struct ppu_bytes folder = ppu_bytes_of(results->criterion.path);
    ppu_bytes_cut_last(&folder, '/');
    bool is_named =
        results->criterion.name && results->criterion.folder == ppu_hash_text(folder, 0);
    bool is_new = ppu_bytes_is(ppu_bytes_cut_last(&folder, '/'), "new");
    uint64_t key = ppu_hash_text(folder, 0);
    uint32_t position = (uint32_t)results->all.count;
    if (!ppu_map_get(&results->criterion.positions, key, &position)) {
        struct ppu_bytes name =
            is_named ? ppu_bytes_of(results->criterion.name) : ppu_bytes_cut_last(&folder, '/');
        if (!ppu_results_add(results, PPU_LITERAL(""), name, PPU_LITERAL("")) ||
            !ppu_map_put(&results->criterion.positions, key, position)) {
            return false;
        }
    } else if (!is_new) {
        return true;
    }
    /* Criterion prints the slope as the time, or the mean where all samples are equally long. */
    const json_t *slope = json_object_get(json, "slope");
    const json_t *time = json_is_object(slope) ? slope : json_object_get(json, "mean");
    struct ppu_result *result = &results->all.items[position];
    result->values[PPU_NS_PER_OP] = ppu_figure(ppu_number_in(time, "point_estimate"));
    result->has_failed = isnan(result->values[PPU_NS_PER_OP]);
    return true;
}

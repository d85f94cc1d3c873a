/* Google Benchmark's JSON. Each repetition is a result. */
#include "base/file.h"
#include "base/hash.h"
#include "harness/frames.h"
#include "harness/reader.h"

static void take_figures(struct ppu_result *result, const json_t *run)
{
    struct ppu_bytes name = ppu_bytes_of(result->name);
    double unit = ppu_nanos_per(ppu_text_in(run, "time_unit"));
    double wall = ppu_figure(ppu_number_in(run, "real_time") * unit);
    double cpu = ppu_figure(ppu_number_in(run, "cpu_time") * unit);
    /* Such a benchmark works on other threads or devices, which its CPU time leaves out. */
    bool asks_for_wall =
        ppu_bytes_contains(name, "/real_time") || ppu_bytes_contains(name, "/manual_time");
    result->is_cpu_time = !asks_for_wall && isfinite(cpu);
    result->values[PPU_NS_PER_OP] = result->is_cpu_time ? cpu : wall;
    result->values[PPU_WALL_NS_PER_OP] = result->is_cpu_time ? wall : NAN;
    result->values[PPU_ALLOCS_PER_OP] = ppu_figure(ppu_number_in(run, "allocs_per_iter"));
}

bool ppu_results_read_google(struct ppu_results *results, const json_t *json)
{
    const char *program = ppu_text_in(json_object_get(json, "context"), "executable").data;
    const json_t *runs = json_object_get(json, "benchmarks");
    PPU_AUTO(ppu_map_free) struct ppu_map seen = {0};
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        struct ppu_bytes name =
            ppu_text_in(run, json_object_get(run, "run_name") ? "run_name" : "name");
        uint64_t key = ppu_hash_text(name, 0);
        /* Where only aggregates are reported, the mean keeps the benchmark from going unseen. */
        bool counts =
            !ppu_bytes_is(ppu_text_in(run, "run_type"), "aggregate") ||
            (ppu_bytes_is(ppu_text_in(run, "aggregate_name"), "mean") && !ppu_map_has(&seen, key));
        if (!counts || !name.size || json_is_true(json_object_get(run, "skipped"))) {
            continue;
        }
        struct ppu_result *result = ppu_results_add(results, ppu_bytes_of(ppu_path_base(program)),
                                                    name, ppu_google_function(name));
        if (!result || !ppu_map_put(&seen, key, 0)) {
            return false;
        }
        if (!json_is_true(json_object_get(run, "error_occurred"))) {
            take_figures(result, run);
        }
        result->has_failed = isnan(result->values[PPU_NS_PER_OP]);
    }
    return true;
}

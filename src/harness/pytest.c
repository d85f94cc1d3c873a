/* The JSON of pytest-benchmark. A test's rounds share a process, so their mean is one result. */
#include "harness/frames.h"
#include "harness/reader.h"

bool ppu_results_read_pytest(struct ppu_results *results, const json_t *json)
{
    const json_t *tests = json_object_get(json, "benchmarks");
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *test = json_array_get(tests, i);
        /* The full name is FILE::CLASS::FUNCTION[PARAMETERS]. */
        struct ppu_bytes name = ppu_text_in(test, "fullname"), own = ppu_text_in(test, "name");
        struct ppu_bytes file = ppu_bytes_cut(&name, ':');
        name = name.size ? ppu_bytes_skip(name, 1) : own;
        struct ppu_result *result = ppu_results_add(
            results, file, name, ppu_benchmark_in_frame(ppu_bytes_cut(&own, '[')).function);
        if (!result) {
            return false;
        }
        double seconds = ppu_number_in(json_object_get(test, "stats"), "mean");
        struct ppu_bytes timer = ppu_text_in(json_object_get(test, "options"), "timer");
        result->values[PPU_NS_PER_OP] = ppu_figure(seconds * 1e9);
        result->has_failed = isnan(result->values[PPU_NS_PER_OP]);
        result->is_cpu_time =
            ppu_bytes_contains(timer, "process_time") || ppu_bytes_contains(timer, "thread_time");
    }
    return true;
}

/* JMH's JSON. The iterations of a fork share a JVM, so their mean is one result. */
#include "harness/frames.h"
#include "harness/reader.h"

struct ppu_result *ppu_jmh_add(struct ppu_results *results, struct ppu_bytes benchmark,
                               struct ppu_bytes parameters, struct ppu_bytes mode)
{
    struct ppu_bytes class = benchmark, method = ppu_bytes_cut_last(&class, '.');
    PPU_AUTO_FREE char *name =
        ppu_format("%.*s%.*s/%.*s", (int)method.size, method.data, (int)parameters.size,
                   parameters.data, PPU_BYTES_ARG(mode));
    struct ppu_bytes function = ppu_is_go_benchmark(method) ? PPU_LITERAL("") : method;
    return name ? ppu_results_add(results, class, ppu_bytes_of(name), function) : NULL;
}

double ppu_jmh_nanos(double score, struct ppu_bytes unit)
{
    struct ppu_bytes above = ppu_bytes_cut(&unit, '/');
    if (ppu_bytes_is(above, "ops")) {
        return score > 0 ? ppu_figure(ppu_nanos_per(unit) / score) : NAN;
    }
    return ppu_bytes_is(unit, "op") ? ppu_figure(ppu_nanos_per(above) * score) : NAN;
}

/* An iteration is a score, or in the mode `sample` a list of scores with their counts. */
static double mean_of_fork(const json_t *fork)
{
    double sum = 0, count = 0;
    for (size_t i = 0; i < json_array_size(fork); i++) {
        const json_t *iteration = json_array_get(fork, i);
        sum += json_number_value(iteration);
        count += json_is_number(iteration);
        for (size_t j = 0; j < json_array_size(iteration); j++) {
            const json_t *bin = json_array_get(iteration, j);
            double times = json_number_value(json_array_get(bin, 1));
            sum += json_number_value(json_array_get(bin, 0)) * times;
            count += times;
        }
    }
    return count > 0 ? sum / count : NAN;
}

static void list_parameters(json_t *parameters, struct ppu_buffer *out)
{
    for (void *at = json_object_iter(parameters); at; at = json_object_iter_next(parameters, at)) {
        ppu_buffer_printf(out, "%s%s = ", out->size ? ", " : "(", json_object_iter_key(at));
        ppu_buffer_add(out, ppu_bytes_of(json_string_value(json_object_iter_value(at))));
    }
    ppu_buffer_puts(out, out->size ? ")" : "");
}

static bool add_forks(struct ppu_results *results, const json_t *benchmark)
{
    const json_t *metric = json_object_get(benchmark, "primaryMetric");
    const json_t *forks = json_object_get(metric, "rawData");
    forks = forks ? forks : json_object_get(metric, "rawDataHistogram");
    /* Before version 1.37, the name starts with a middle dot. */
    const json_t *others = json_object_get(benchmark, "secondaryMetrics");
    const json_t *bytes = json_object_get(others, "gc.alloc.rate.norm");
    bytes = bytes ? bytes : json_object_get(others, "\u00b7gc.alloc.rate.norm");
    PPU_AUTO_BUFFER parameters = {0};
    list_parameters(json_object_get(benchmark, "params"), &parameters);
    size_t count = json_array_size(forks);
    for (size_t i = 0; i < PPU_MAX(count, (size_t)1); i++) {
        struct ppu_result *result =
            ppu_jmh_add(results, ppu_text_in(benchmark, "benchmark"), ppu_buffer_bytes(&parameters),
                        ppu_text_in(benchmark, "mode"));
        if (!result) {
            return false;
        }
        double score =
            count ? mean_of_fork(json_array_get(forks, i)) : ppu_number_in(metric, "score");
        result->values[PPU_NS_PER_OP] = ppu_jmh_nanos(score, ppu_text_in(metric, "scoreUnit"));
        result->values[PPU_BYTES_PER_OP] =
            ppu_figure(mean_of_fork(json_array_get(json_object_get(bytes, "rawData"), i)));
        result->has_failed = isnan(result->values[PPU_NS_PER_OP]);
    }
    return !parameters.failed;
}

bool ppu_results_read_jmh(struct ppu_results *results, const json_t *json)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        if (!add_forks(results, json_array_get(json, i))) {
            return false;
        }
    }
    return true;
}

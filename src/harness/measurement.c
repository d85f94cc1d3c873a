#include "harness/measurement.h"

#include "harness/reader.h"

#include <math.h>
#include <stdio.h>

#define ANY_VERSION "pprof-upload run "
#define COMMENT ANY_VERSION "1: "

static const char *const metric_names[PPU_METRIC_COUNT] = {"ns", "bytes", "allocs", "wall_ns"};

/* NULL when out of memory. */
static json_t *json_of_result(const struct ppu_result *result)
{
    PPU_AUTO_JSON *json =
        json_pack("{so so so sb sb}", "package", ppu_json_cstring(result->package), "name",
                  ppu_json_cstring(result->name), "function", ppu_json_cstring(result->function),
                  "is_cpu_time", result->is_cpu_time, "failed", result->has_failed);
    for (size_t i = 0; json && i < PPU_METRIC_COUNT; i++) {
        if (isfinite(result->values[i]) &&
            json_object_set_new(json, metric_names[i], json_real(result->values[i])) != 0) {
            return NULL;
        }
    }
    return PPU_TAKE(json);
}

ppu_status ppu_measurement_write(const struct ppu_measurement *measurement,
                                 struct ppu_profile *profile, struct ppu_error *err)
{
    PPU_AUTO_JSON *results = json_array();
    for (size_t i = 0; i < measurement->results.all.count; i++) {
        if (json_array_append_new(results, json_of_result(&measurement->results.all.items[i]))) {
            return ppu_out_of_memory(err);
        }
    }
    PPU_AUTO_JSON *json =
        json_pack("{so sI sI sb sb si so}", "cpu_model", ppu_json_cstring(measurement->cpu_model),
                  "cpu_nanos", (json_int_t)measurement->cpu_nanos, "waiting_nanos",
                  (json_int_t)measurement->waiting_nanos, "is_parallel", measurement->is_parallel,
                  "is_time_bound", measurement->is_time_bound, "exit_status",
                  measurement->exit_status, "results", PPU_TAKE(results));
    PPU_AUTO_BUFFER text = {0};
    ppu_buffer_puts(&text, COMMENT);
    ppu_json_write(&text, json, JSON_COMPACT | JSON_REAL_PRECISION(9));
    PPU_TRY(ppu_buffer_check(&text, err));
    ppu_profile_add_comment(profile, ppu_buffer_bytes(&text));
    return ppu_profile_check(profile, err);
}

/* At most a year, so that no sum overflows. */
static int64_t nanos_in(const json_t *object, const char *key)
{
    return (int64_t)fmax(0, fmin(json_number_value(json_object_get(object, key)), 0x1p55));
}

static bool add_result(struct ppu_results *results, const json_t *json)
{
    struct ppu_result *result =
        ppu_results_add(results, ppu_text_in(json, "package"), ppu_text_in(json, "name"),
                        ppu_text_in(json, "function"));
    for (size_t i = 0; result && i < PPU_METRIC_COUNT; i++) {
        result->values[i] = ppu_figure(ppu_number_in(json, metric_names[i]));
    }
    if (result) {
        result->is_cpu_time = json_is_true(json_object_get(json, "is_cpu_time"));
        result->has_failed = json_is_true(json_object_get(json, "failed"));
    }
    return result != NULL;
}

static ppu_status add_comment(struct ppu_measurement *sum, struct ppu_bytes comment,
                              struct ppu_error *err)
{
    struct ppu_bytes text = ppu_bytes_skip(comment, strlen(COMMENT));
    PPU_AUTO_JSON *json =
        ppu_bytes_starts(comment, COMMENT) ? json_loadb(text.data, text.size, 0, NULL) : NULL;
    if (!json_is_object(json)) {
        return ppu_fail(err, PPU_BAD_PROFILE, "a later pprof-upload may have recorded it",
                        "its record of the run is damaged, or of a version that is too new");
    }
    snprintf(sum->cpu_model, sizeof sum->cpu_model, "%.*s",
             PPU_BYTES_ARG(ppu_text_in(json, "cpu_model")));
    sum->cpu_nanos = PPU_MIN(sum->cpu_nanos + nanos_in(json, "cpu_nanos"), INT64_MAX / 4);
    sum->waiting_nanos =
        PPU_MIN(sum->waiting_nanos + nanos_in(json, "waiting_nanos"), INT64_MAX / 4);
    sum->is_parallel |= json_is_true(json_object_get(json, "is_parallel"));
    sum->is_time_bound |= json_is_true(json_object_get(json, "is_time_bound"));
    int status = (int)json_integer_value(json_object_get(json, "exit_status"));
    sum->exit_status = status ? status : sum->exit_status;
    const json_t *results = json_object_get(json, "results");
    for (size_t i = 0; i < json_array_size(results); i++) {
        if (!add_result(&sum->results, json_array_get(results, i))) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

ppu_status ppu_measurement_read(const struct ppu_profile *profile,
                                struct ppu_measurement *measurement, size_t *count,
                                struct ppu_error *err)
{
    *count = 0;
    for (size_t i = 0; i < profile->comments.count; i++) {
        struct ppu_bytes comment = profile->strings.items[profile->comments.items[i]];
        if (ppu_bytes_starts(comment, ANY_VERSION) && ppu_bytes_contains(comment, ": {")) {
            PPU_TRY(add_comment(measurement, comment, err));
            ++*count;
        }
    }
    return PPU_OK;
}

/* With `auto`, the task's index comes from the variables of Cloud Run, Batch, Slurm or
 * Kubernetes. Exactly one of those must be set. */
#include "settings/shard.h"

#include "base/text.h"

#include <inttypes.h>

enum { MOST_SHARDS = 1000000 };

/* The variables that each engine sets for a task. */
static const struct engine {
    const char *index;
    const char *count;
    const char *job;
    const char *first;
    const char *last;
    const char *step;
} engines[] = {
    {"CLOUD_RUN_TASK_INDEX", "CLOUD_RUN_TASK_COUNT", "CLOUD_RUN_EXECUTION", NULL, NULL, NULL},
    {"BATCH_TASK_INDEX", "BATCH_TASK_COUNT", "BATCH_JOB_UID", NULL, NULL, NULL},
    {"SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_TASK_COUNT", "SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_MIN",
     "SLURM_ARRAY_TASK_MAX", "SLURM_ARRAY_TASK_STEP"},
    {"JOB_COMPLETION_INDEX", NULL, NULL, NULL, NULL, NULL},
};

static bool parse_number(struct ppu_bytes digits, uint32_t *number)
{
    *number = 0;
    for (size_t i = 0; i < digits.size; i++) {
        if (digits.data[i] < '0' || digits.data[i] > '9' || *number > MOST_SHARDS) {
            return false;
        }
        *number = *number * 10 + (uint32_t)(digits.data[i] - '0');
    }
    return digits.size > 0;
}

/* Leaves `*number` alone if the variable is not set. */
static ppu_status read_variable(const char *name, uint32_t *number, struct ppu_error *err)
{
    const char *text = name ? ppu_env(name) : NULL;
    return !text || parse_number(ppu_bytes_of(text), number)
               ? PPU_OK
               : ppu_fail(err, PPU_USAGE, NULL, "%s is \"%.50s\", which is no number of a task",
                          name, text);
}

/* Slurm's arrays may start anywhere and have a step. With auto/N the ids are taken as they are, so
 * that single tasks can be run again. */
static ppu_status count_from_zero(const struct engine *engine, struct ppu_shard *shard,
                                  struct ppu_error *err)
{
    uint32_t first = 0;
    uint32_t step = 1;
    PPU_TRY(read_variable(engine->first, &first, err));
    PPU_TRY(read_variable(engine->step, &step, err));
    uint32_t even_last = first + (shard->count - 1) * step;
    uint32_t last = even_last;
    PPU_TRY(read_variable(engine->last, &last, err));
    if (!step || last != even_last || shard->index < first || (shard->index - first) % step) {
        return ppu_fail(err, PPU_USAGE, "use a range, such as --array=0-9, or else auto/N",
                        "the ids of this array have gaps, so they do not number the shares");
    }
    shard->index = (shard->index - first) / step;
    return PPU_OK;
}

static ppu_status ask_engine(struct ppu_shard *shard, const char **job, struct ppu_error *err)
{
    const struct engine *engine = NULL;
    for (size_t i = 0; i < PPU_COUNT(engines); i++) {
        if (engine && ppu_env(engines[i].index)) {
            return ppu_fail(err, PPU_USAGE, "unset one, or give -shard I/N",
                            "both %s and %s are set", engine->index, engines[i].index);
        }
        engine = ppu_env(engines[i].index) ? &engines[i] : engine;
    }
    if (!engine) {
        return ppu_fail(err, PPU_USAGE, "outside such a job, give -shard I/N",
                        "found no task index: none of %s, %s, %s and %s is set", engines[0].index,
                        engines[1].index, engines[2].index, engines[3].index);
    }
    *job = engine->job ? ppu_env(engine->job) : NULL;
    uint32_t count = 0;
    PPU_TRY(read_variable(engine->index, &shard->index, err));
    PPU_TRY(read_variable(engine->count, &count, err));
    if (shard->count) {
        return !count || count == shard->count || engine->step
                   ? PPU_OK
                   : ppu_fail(err, PPU_USAGE, "write -shard auto",
                              "it says %" PRIu32 " shares, but %s is %" PRIu32, shard->count,
                              engine->count, count);
    }
    shard->count = count;
    return count ? count_from_zero(engine, shard, err)
                 : ppu_fail(err, PPU_USAGE, "write -shard auto/N, with the number of tasks for N",
                            "%s comes without the number of tasks", engine->index);
}

static ppu_status parse(const char *text, struct ppu_shard *shard, const char **job,
                        struct ppu_error *err)
{
    struct ppu_bytes count = ppu_bytes_of(text);
    struct ppu_bytes index = ppu_bytes_cut(&count, '/');
    bool is_auto = ppu_bytes_is(index, "auto");
    if (strcmp(text, "auto") != 0 && !((is_auto || parse_number(index, &shard->index)) &&
                                       parse_number(count, &shard->count) && shard->count)) {
        return ppu_fail(err, PPU_USAGE, "for example -shard 0/4",
                        "\"%.100s\" is not I/N, auto or auto/N", text);
    }
    if (is_auto) {
        PPU_TRY(ask_engine(shard, job, err));
    }
    return shard->index < shard->count
               ? PPU_OK
               : ppu_fail(err, PPU_USAGE, NULL,
                          "there is no share %" PRIu32 " of %" PRIu32 "; they count from 0",
                          shard->index, shard->count);
}

ppu_status ppu_shard_parse(const char *text, struct ppu_shard *shard, const char **job,
                           struct ppu_error *err)
{
    *shard = (struct ppu_shard){0};
    *job = NULL;
    PPU_TRY_AT(parse(text, shard, job, err), err, "-shard");
    return PPU_OK;
}

/* Derives what the settings imply for each other, once, so that no stage needs another's
 * options. */
#include "settings/key.h"
#include "settings/shard.h"
#include "settings/table.h"
#include "store/store.h"

#include <inttypes.h>

enum {
    MOST_THREADS = 256,
    USUAL_SECONDS = 30, /* As for net/http/pprof. */
};

static bool is_store_name(const char *name)
{
    return strcmp(name, PPU_STORE_PROFILES) == 0 ||
           ppu_bytes_ends(ppu_bytes_of(name), PPU_STORE_INDEX);
}

static void list_own_outputs(struct ppu_settings *settings)
{
    struct ppu_stage_options *stages = &settings->stages;
    const struct ppu_own_output outputs[PPU_MOST_OWN_OUTPUTS] = {
        {settings->output.path, NULL},
        {stages->connection.local_folder, is_store_name},
        {stages->deliver.sinks.save_folder, ppu_save_has_name},
        {stages->deliver.journal, NULL},
        {stages->summary_file, NULL},
        {stages->sources.files_from, NULL}};
    memcpy(stages->sources.own_outputs, outputs, sizeof outputs);
}

/* A capture must fit into its round. */
static ppu_status settle_rounds(struct ppu_settings *settings, unsigned user, struct ppu_error *err)
{
    const struct ppu_repeat_options *repeat = &settings->repeat;
    int64_t *seconds =
        user == CMD_RUN ? &settings->run.seconds : &settings->stages.prepare.fetch.seconds;
    int64_t room = PPU_MAX(repeat->every / PPU_SECOND, 1);
    if (repeat->total && !repeat->every) {
        return ppu_fail(err, PPU_USAGE, "-seconds sets the length of one capture",
                        "-for needs -every");
    }
    if (user == CMD_RUN && repeat->every && !settings->run.pid) {
        settings->run.every = repeat->every;
        /* A request that is retried for longer would hold up later rounds, and the exit: that
         * waits for two uploads at most, and Kubernetes gives it 30 seconds. */
        int64_t *retry_for = &settings->stages.connection.retry_for;
        *retry_for = PPU_MIN(*retry_for, PPU_MIN(repeat->every, 10 * PPU_SECOND));
        return repeat->total ? ppu_fail(err, PPU_USAGE, "to cut a command short, use `timeout`",
                                        "-for needs -pid")
                             : PPU_OK;
    }
    if (repeat->every && *seconds > room) {
        return ppu_fail(err, PPU_USAGE, NULL, "-seconds is longer than -every");
    }
    /* Counting costs the server nothing extra, so a counter's interval fills its round. A total
     * since the start is only saved: the console would take it for an interval. */
    if (*seconds > 0) {
        settings->grab.counter_seconds = *seconds;
    } else if (repeat->every) {
        settings->grab.counter_seconds = room;
    } else if (settings->stages.uploads) {
        settings->grab.counter_seconds = USUAL_SECONDS;
    }
    if (*seconds <= 0 && (repeat->every || settings->run.pid)) {
        *seconds = repeat->every ? PPU_MIN(room, USUAL_SECONDS) : USUAL_SECONDS;
    }
    return PPU_OK;
}

static void settle_for_user(struct ppu_settings *settings, unsigned user)
{
    struct ppu_stage_options *stages = &settings->stages;
    struct ppu_prepare_options *prepare = &stages->prepare;
    struct ppu_sink_options *sinks = &stages->deliver.sinks;
    if (user == CMD_GRAB) {
        stages->uploads &= stages->connection.project || stages->connection.local_folder;
        bool saves = !settings->repeat.every || !stages->uploads;
        sinks->save_folder = sinks->save_folder || !saves ? sinks->save_folder : ".";
    } else if (!(user & CMD_ANY)) {
        stages->uploads = user & (HOOK_UPLOAD | LIBRARY_SEND);
        prepare->jobs = 1;
    }
}

/* NULL when out of memory. */
static char *journal_of_shard(const char *pattern, uint32_t index)
{
    const char *mark = strstr(pattern, "{shard}");
    return ppu_format("%.*s%" PRIu32 "%s", (int)(mark - pattern), pattern, index,
                      mark + strlen("{shard}"));
}

/* The keys come before anything is filled in that changes from run to run, as a job's id does. */
static ppu_status settle_journal(struct ppu_settings *settings, unsigned user,
                                 struct ppu_error *err)
{
    struct ppu_stage_options *stages = &settings->stages;
    struct ppu_deliver_options *deliver = &stages->deliver;
    struct ppu_shard *shard = &stages->sources.shard;
    const char *job = NULL;
    if (settings->shard) {
        PPU_TRY(ppu_shard_parse(settings->shard, shard, &job, err));
    }
    if (user == CMD_UPLOAD) {
        /* Another release may read the same object differently. */
        stages->prepare.settings_key =
            ppu_fingerprint(PPU_LITERAL(PPU_VERSION), ppu_settings_content_key(settings, user));
        deliver->journal_key = ppu_settings_journal_key(settings, user, !deliver->keep_time) | 1;
    }
    deliver->deployment.version = deliver->deployment.version ? deliver->deployment.version : job;
    deliver->shard_count = shard->count;
    if (!settings->shard || !deliver->journal || !strstr(deliver->journal, "{shard}")) {
        return PPU_OK;
    }
    settings->journals[0] = journal_of_shard(deliver->journal, 0);
    settings->journals[1] = journal_of_shard(deliver->journal, shard->index);
    deliver->journal_of_first_shard = shard->index ? settings->journals[0] : NULL;
    deliver->journal = settings->journals[1];
    return settings->journals[0] && settings->journals[1] ? PPU_OK : ppu_out_of_memory(err);
}

static void settle_merging(struct ppu_stage_options *stages, unsigned user)
{
    struct ppu_merge_options *merging = &stages->prepare.merging;
    const struct ppu_refine_options *refine = &stages->prepare.refine;
    bool has_base = refine->base.count || refine->diff_base.count;
    if (user == CMD_INFO || user == CMD_COMPARE) {
        merging->merges = user == CMD_INFO && (has_base || merging->aggregate);
    }
    /* A base is subtracted from each input as it is, and `info` shows each as it is. */
    merging->isolates_files =
        !merging->merges && !merging->window && (has_base || user == CMD_INFO);
    merging->keeps_copies = user == CMD_COMPARE || merging->aggregate == PPU_AGGREGATE_SUM;
    stages->deliver.merges = merging->merges;
    stages->deliver.window = merging->window;
    stages->deliver.has_base = has_base;
}

ppu_status ppu_settings_settle(struct ppu_settings *settings, unsigned user,
                               const struct ppu_cancel *cancel, struct ppu_error *err)
{
    struct ppu_stage_options *stages = &settings->stages;
    struct ppu_prepare_options *prepare = &stages->prepare;
    struct ppu_deliver_options *deliver = &stages->deliver;
    if (!stages->connection.endpoint.address) {
        return ppu_fail(err, PPU_USAGE, NULL, "%sapi_addr is empty", user & CMD_ANY ? "-" : "");
    }
    settle_for_user(settings, user);
    PPU_TRY(settle_rounds(settings, user, err));
    PPU_TRY(settle_journal(settings, user, err));
    settle_merging(stages, user);
    prepare->sends_false_numbers = deliver->force;
    list_own_outputs(settings);
    prepare->jobs = PPU_MIN(prepare->jobs, (size_t)MOST_THREADS);
    prepare->fetch.max_size = prepare->read.max_size;
    prepare->fetch.storage.auth = stages->connection.auth;
    prepare->fetch.storage.auth.ca_file = stages->connection.endpoint.ca_file;
    prepare->fetch.storage.auth.retry_for = stages->connection.retry_for;
    deliver->keeps_deployment = stages->sources.keeps_deployment;
    prepare->refine.symbolize.access = &prepare->fetch.access;
    prepare->needs_times = deliver->sorts_by_time = deliver->keep_time || prepare->merging.window;
    deliver->parallel = PPU_MIN(deliver->parallel, (size_t)MOST_THREADS);
    deliver->keep_going = stages->sources.keep_going;
    deliver->is_bulk = !prepare->merging.merges || prepare->merging.window;
    deliver->dry_run = stages->connection.dry_run;
    prepare->fetch.access.cancel = prepare->read.cancel = stages->connection.cancel = cancel;
    return PPU_OK;
}

void ppu_settings_free(struct ppu_settings *settings)
{
    struct ppu_setting_cursor cursor = {0};
    for (const struct ppu_setting *setting; (setting = ppu_setting_next(&cursor, ~0u));) {
        if (setting->kind == SETTING_LIST) {
            ppu_names_free(ppu_setting_field(setting, settings));
        }
    }
    ppu_names_free(&settings->stages.sources.names);
    ppu_names_free(&settings->run.command);
    free(settings->journals[0]);
    free(settings->journals[1]);
}

/* What a batch plans, given a journal. Nothing is sent. */
#include "scratch.h"

#include "command/upload.h"
#include "journal/journal.h"
#include "settings/settings.h"

static int64_t base_time;

static const struct ppu_observer silent;

static struct ppu_settings settings_for(bool merges)
{
    struct ppu_settings settings = ppu_settings_default();
    struct ppu_stage_options *options = &settings.stages;
    options->prepare.merging.merges = merges;
    options->deliver.deployment.service = "s";
    options->connection = (struct ppu_connection_options){
        "some-project", {.address = "127.0.0.1:1", .plaintext = true}, .dry_run = true};
    options->deliver.journal = "journal";
    options->deliver.keep_time = true;
    return settings;
}

struct recording {
    struct ppu_journal *journal;
    struct ppu_journal_entry entry;
};

static ppu_status add_entry(void *context, struct ppu_finished *finished, struct ppu_error *err)
{
    struct recording *recording = context;
    return ppu_journal_begin(recording->journal, 0, &finished->inputs, &recording->entry, NULL,
                             err);
}

/* Records that the inputs, each named by one letter, went together at this microsecond. */
static void record(const char *letters, int64_t microsecond, enum ppu_outcome outcome)
{
    PPU_AUTO(ppu_settings_free) struct ppu_settings settings = settings_for(true);
    for (; *letters; letters++) {
        assert_true(ppu_names_add(&settings.stages.sources.names, (char[]){*letters, '\0'}));
    }
    struct ppu_error err;
    assert_ok(ppu_settings_settle(&settings, CMD_UPLOAD, NULL, &err), err);
    struct ppu_journal_options options = {
        .path = "journal", .sinks = {"emulator/some-project"}, .sink_count = 1};
    struct recording recording = {.entry = {.time_nanos = base_time + microsecond * PPU_MICROSECOND,
                                            .service = "s",
                                            .type = PPU_TYPE_CPU,
                                            .outcome = outcome}};
    assert_ok(ppu_journal_open(&options, &recording.journal, &err), err);
    struct ppu_prepare_job job = ppu_named_job(&settings.stages);
    job.deployment = &(struct ppu_deployment){.service = "s"};
    job.journal = recording.journal;
    PPU_AUTO(ppu_source_log_free) struct ppu_source_log source_log = {0};
    assert_ok(ppu_prepare(&settings.stages.prepare, &job,
                          &(struct ppu_consumer){&recording, .commit = add_entry}, &silent,
                          &source_log, &err),
              err);
    ppu_journal_close(recording.journal);
}

static void describe(const struct ppu_uploads *uploads, struct ppu_buffer *out)
{
    for (size_t i = 0; i < uploads->count; i++) {
        const struct ppu_upload *upload = &uploads->items[i];
        for (size_t j = 0; j < upload->sources.count; j++) {
            ppu_buffer_puts(out, ppu_path_base(upload->sources.items[j]));
        }
        ppu_buffer_printf(out, "@%lld%s ",
                          (long long)((upload->time_nanos - base_time) / PPU_MICROSECOND),
                          upload->state == PPU_UPLOAD_ARRIVED_BEFORE ? " done"
                          : upload->entry_in_doubt                   ? " again"
                                                                     : "");
    }
}

static void check_plan(bool merges, const char *expected)
{
    PPU_AUTO(ppu_settings_free) struct ppu_settings settings = settings_for(merges);
    struct ppu_stage_options *options = &settings.stages;
    struct ppu_error err;
    assert_true(ppu_names_add(&options->sources.names, "."));
    assert_ok(ppu_settings_settle(&settings, CMD_UPLOAD, NULL, &err), err);

    PPU_AUTO(ppu_destination_close) struct ppu_destination destination = {0};
    PPU_AUTO(ppu_source_log_free) struct ppu_source_log source_log = {0};
    PPU_AUTO(ppu_uploads_free) struct ppu_uploads uploads = {0};
    assert_ok(ppu_upload_open(options, &silent, &destination, &err), err);
    PPU_AUTO(ppu_batch_free) struct ppu_batch batch = {&destination, .uploads = &uploads};
    struct ppu_consumer consumer = ppu_batch_consumer(&batch);
    struct ppu_prepare_job job = ppu_named_job(options);
    job.deployment = destination.deployment;
    job.journal = destination.journal;
    assert_ok(ppu_prepare(&options->prepare, &job, &consumer, &silent, &source_log, &err), err);
    assert_ok(ppu_batch_plan(&batch, &err), err);
    PPU_AUTO_BUFFER plan = {0};
    describe(&uploads, &plan);
    assert_string_equal(ppu_buffer_text(&plan), expected);
}

/* All have the same time. */
static void write_inputs(void)
{
    base_time = ppu_clock_now() / PPU_SECOND * PPU_SECOND;
    for (int letter = 'a'; letter <= 'd'; letter++) {
        write_profile((char[]){(char)letter, '\0'}, "cpu", base_time, letter);
    }
}

TEST(equal_times_are_moved_apart)
{
    write_inputs();
    check_plan(false, "a@0 b@1 c@2 d@3 ");
}

TEST(what_was_merged_stays_together_at_its_time)
{
    write_inputs();
    record("ac", 0, PPU_OUTCOME_ARRIVED);
    record("d", 1, PPU_OUTCOME_UNKNOWN);
    check_plan(true, "ac@0 done d@1 again b@2 ");
}

TEST(what_was_refused_is_new_and_its_time_is_free)
{
    write_inputs();
    record("ab", 0, PPU_OUTCOME_NOT_ARRIVED);
    check_plan(true, "abcd@0 ");
}

TEST(the_last_entry_of_an_input_counts)
{
    write_inputs();
    record("a", 0, PPU_OUTCOME_NOT_ARRIVED);
    record("a", 2, PPU_OUTCOME_ARRIVED);
    check_plan(false, "b@0 c@1 a@2 done d@3 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(equal_times_are_moved_apart),
        IN_SCRATCH(what_was_merged_stays_together_at_its_time),
        IN_SCRATCH(what_was_refused_is_new_and_its_time_is_free),
        IN_SCRATCH(the_last_entry_of_an_input_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The built-in sinks as hooks, and pprof_upload_send. Each takes its options from the table of
 * settings, as the command line does. A hook keeps one destination open, and sends each record as a
 * batch of its own. */
#include "command/keep.h"
#include "command/upload.h"
#include "library.h"
#include "profile/pack.h"

#include <stdio.h>

struct sink_hook {
    struct ppu_settings settings;
    struct ppu_arena texts;
    struct ppu_destination destination;
};

static void drop_hook(struct sink_hook *hook)
{
    ppu_destination_close(&hook->destination);
    ppu_settings_free(&hook->settings);
    ppu_arena_free(&hook->texts);
}

static ppu_status refuse_option(unsigned user, struct ppu_bytes name, struct ppu_error *err)
{
    PPU_AUTO_BUFFER known = {0};
    struct ppu_setting_cursor cursor = {0};
    for (const struct ppu_setting *setting; (setting = ppu_setting_next(&cursor, user));) {
        ppu_buffer_printf(&known, "%s%s",
                          known.size ? ", " : "write NAME=VALUE, with one of: ", setting->name);
    }
    return ppu_fail(err, PPU_USAGE, ppu_buffer_text(&known), "there is no option \"%.*s\"",
                    PPU_BYTES_ARG(name));
}

static ppu_status take_option(unsigned user, const char *option, struct sink_hook *hook,
                              struct ppu_error *err)
{
    struct ppu_bytes name = {option, strcspn(option, "=")};
    const struct ppu_setting *setting = ppu_setting_find(name, user);
    if (!setting || !option[name.size]) {
        return refuse_option(user, name, err);
    }
    const char *value = ppu_arena_copy(&hook->texts, ppu_bytes_of(option + name.size + 1));
    ppu_status status =
        value ? ppu_setting_store(setting, value, &hook->settings, err) : ppu_out_of_memory(err);
    return status != PPU_USAGE
               ? status
               : ppu_fail(err, PPU_USAGE, NULL, "%s must be %s", setting->name, err->message);
}

static ppu_status take_options(unsigned user, const char *const *options, struct sink_hook *hook,
                               struct ppu_error *err)
{
    const struct ppu_stage_options *stages = &hook->settings.stages;
    hook->settings = ppu_settings_default();
    for (; options && *options; options++) {
        PPU_TRY(take_option(user, *options, hook, err));
    }
    PPU_TRY(ppu_settings_settle(&hook->settings, user, NULL, err));
    if (stages->uploads) {
        ppu_library_silence_grpc();
    } else if (!stages->deliver.sinks.save_folder && !stages->deliver.sinks.exec_command) {
        return ppu_fail(err, PPU_USAGE, NULL, "the option %s is missing",
                        user == HOOK_SAVE ? "dir=DIR" : "command=COMMAND");
    }
    return PPU_OK;
}

static ppu_status open_sinks(unsigned user, const char *const *options, struct sink_hook *hook,
                             struct ppu_error *err)
{
    PPU_TRY(take_options(user, options, hook, err));
    PPU_TRY(
        ppu_upload_open(&hook->settings.stages, &ppu_library_observer, &hook->destination, err));
    return ppu_destination_ready(&hook->destination, err);
}

static void close_hook(void *hook)
{
    drop_hook(hook);
    free(hook);
}

static int open_hook(void *context, const char *const *options, void **hook,
                     struct pprof_upload_error *error)
{
    struct ppu_error err;
    *hook = ppu_calloc(1, sizeof(struct sink_hook));
    ppu_status status = *hook ? open_sinks((unsigned)(uintptr_t)context, options, *hook, &err)
                              : ppu_out_of_memory(&err);
    if (status != PPU_OK && *hook) {
        close_hook(*hook);
    }
    return ppu_library_result(status, &err, error);
}

ppu_status ppu_record_pack(struct ppu_record *record, struct ppu_error *err)
{
    if (!record->bytes.data) {
        PPU_TRY(ppu_profile_pack(record->finished->profile, 1, &record->packed, err));
        record->bytes = ppu_buffer_bytes(&record->packed);
    }
    return PPU_OK;
}

static ppu_status send_record(struct sink_hook *hook, const struct ppu_record *record,
                              struct ppu_report *report, struct ppu_batch *batch,
                              struct ppu_error *err)
{
    PPU_TRY(ppu_upload_begin(&hook->destination, report, batch, err));
    report->warning_count = record->warning_count;
    PPU_TRY(ppu_batch_add(batch, record->finished, err));
    return ppu_upload_send(&hook->settings.stages, batch, report, err);
}

ppu_status ppu_sink_hook_write(void *hook, struct ppu_record *record, struct ppu_error *err)
{
    const struct ppu_destination *destination = &((struct sink_hook *)hook)->destination;
    if (!record->finished) {
        return ppu_destination_send_trace(destination, record->name,
                                          destination->deployment->service, record->bytes, err);
    }
    if (destination->connection && record->finished->profile->samples.count == 0) {
        ppu_warn(&ppu_library_observer.notes, "%s has no samples, so it is not uploaded",
                 record->name);
        return PPU_OK;
    }
    PPU_AUTO(ppu_report_free) struct ppu_report report;
    ppu_report_init(&report, &ppu_library_observer);
    PPU_AUTO(ppu_batch_free) struct ppu_batch batch = {0};
    ppu_status status = send_record(hook, record, &report, &batch, err);
    bool is_packed = status != PPU_OK && ppu_record_pack(record, &(struct ppu_error){0}) == PPU_OK;
    struct ppu_raw_capture raw = {record->name, is_packed ? record->bytes : (struct ppu_bytes){0},
                                  NULL};
    ppu_keep(&batch, raw, status, err);
    return status;
}

struct pprof_upload_factory ppu_sink_hook_factory(enum pprof_upload_kind kind, const char *name)
{
    static const struct {
        const char *name;
        bool takes_traces;
        uintptr_t user;
    } built_in[] = {
        {"upload", false, HOOK_UPLOAD},
        {"save", true, HOOK_SAVE},
        {"exec", true, HOOK_EXEC},
    };
    for (size_t i = 0; i < PPU_COUNT(built_in); i++) {
        if (strcmp(built_in[i].name, name) == 0 &&
            (kind == PPROF_UPLOAD_PROFILE || built_in[i].takes_traces)) {
            return (struct pprof_upload_factory){sizeof(struct pprof_upload_factory),
                                                 (void *)built_in[i].user, open_hook, NULL,
                                                 close_hook};
        }
    }
    return (struct pprof_upload_factory){0};
}

static ppu_status send_bytes(const char *const *options, struct ppu_bytes bytes,
                             struct ppu_report *report, struct ppu_error *err)
{
    if (!bytes.data) {
        return ppu_fail(err, PPU_USAGE, NULL, "the profile's data is NULL");
    }
    PPU_AUTO(drop_hook) struct sink_hook hook = {0};
    PPU_TRY(take_options(LIBRARY_SEND, options, &hook, err));
    struct ppu_memory_source source = {.name = "the profile", .bytes = bytes};
    struct ppu_prepare_job job = {.sources = &(struct ppu_sources){.in_memory = &source},
                                  .type = hook.settings.stages.type};
    return ppu_upload_sources(&hook.settings.stages, job, report, err);
}

int pprof_upload_send(const char *const *options, const void *data, size_t size, char *link,
                      size_t link_size, struct pprof_upload_error *error)
{
    PPU_AUTO(ppu_report_free) struct ppu_report report;
    ppu_report_init(&report, &ppu_library_observer);
    struct ppu_error err;
    ppu_status status = send_bytes(options, (struct ppu_bytes){data, size}, &report, &err);
    if (link && link_size) {
        const char *first = report.uploads.links.count ? report.uploads.links.items[0] : "";
        snprintf(link, link_size, "%s", strlen(first) < link_size ? first : "");
    }
    return ppu_library_result(status, &err, error);
}

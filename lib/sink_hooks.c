/* The built-in sinks as hooks, and the call that uploads bytes. */
#include "capture/keep.h"
#include "library.h"
#include "pipeline/uploader.h"
#include "profile/pack.h"

#include <stdio.h>

#define OPTION(field) offsetof(struct ppu_options, field)
#define CONNECTION(field) OPTION(sinks.connection.field)

enum { UPLOAD = 1 << 0, SAVE = 1 << 1, EXEC = 1 << 2, SEND = 1 << 3 };
enum { CONNECTS = UPLOAD | SEND, ALL = CONNECTS | SAVE | EXEC };

/* Named as the command's flags are. */
static const struct setting {
    const char *name;
    enum setting_kind { TEXT, EXACT_TEXT, LIST, DURATION, BOOL } kind;
    unsigned users;
    size_t offset;
} settings[] = {
    {"service", EXACT_TEXT, ALL, OPTION(service)},
    {"service_version", EXACT_TEXT, ALL, OPTION(version)},
    {"dir", TEXT, SAVE, OPTION(sinks.save_folder)},
    {"format", TEXT, SAVE, OPTION(sinks.save_picture)},
    {"command", TEXT, EXEC, OPTION(sinks.exec_command)},
    {"type", TEXT, SEND, OPTION(type)},
    {"project_id", TEXT, CONNECTS, CONNECTION(project)},
    {"zone", TEXT, CONNECTS, OPTION(zone)},
    {"language", TEXT, CONNECTS, OPTION(language)},
    {"label", LIST, CONNECTS, OPTION(labels)},
    {"local", TEXT, CONNECTS, CONNECTION(local_folder)},
    {"credentials", TEXT, CONNECTS, CONNECTION(auth.credentials)},
    {"access_token_file", TEXT, CONNECTS, CONNECTION(auth.access_token_file)},
    {"impersonate_service_account", TEXT, CONNECTS, CONNECTION(auth.impersonate_service_account)},
    {"quota_project", TEXT, CONNECTS, CONNECTION(auth.quota_project)},
    {"api_addr", EXACT_TEXT, CONNECTS, CONNECTION(endpoint.address)},
    {"plaintext", BOOL, CONNECTS, CONNECTION(endpoint.plaintext)},
    {"ca_file", TEXT, CONNECTS, CONNECTION(endpoint.ca_file)},
    {"retry_for", DURATION, CONNECTS, CONNECTION(retry_for)},
    {"call_timeout", DURATION, CONNECTS, CONNECTION(call_timeout)},
};

struct destination {
    struct ppu_options options;
    struct ppu_arena texts;
    struct ppu_uploader *uploader;
};

static void close_destination(void *hook)
{
    struct destination *destination = hook;
    if (destination) {
        ppu_uploader_free(destination->uploader);
        ppu_options_free(&destination->options);
        ppu_arena_free(&destination->texts);
        free(destination);
    }
}

static void drop_destination(struct destination **destination)
{
    close_destination(*destination);
}

static ppu_status store(const struct setting *setting, const char *value,
                        struct ppu_options *options, struct ppu_error *err)
{
    void *field = (char *)options + setting->offset;
    switch (setting->kind) {
    case LIST:
        return ppu_names_add(field, value) ? PPU_OK : ppu_out_of_memory(err);
    case DURATION:
        return ppu_duration_parse(value, field)
                   ? PPU_OK
                   : ppu_fail(err, PPU_USAGE, NULL, "%s must be a duration such as 30s or 2m",
                              setting->name);
    case BOOL:
        *(bool *)field = strcmp(value, "true") == 0;
        return *(bool *)field || strcmp(value, "false") == 0
                   ? PPU_OK
                   : ppu_fail(err, PPU_USAGE, NULL, "%s must be true or false", setting->name);
    default:
        *(const char **)field = *value || setting->kind == EXACT_TEXT ? value : NULL;
        return PPU_OK;
    }
}

static ppu_status take_option(unsigned user, const char *option, struct destination *destination,
                              struct ppu_error *err)
{
    struct ppu_bytes name = {option, strcspn(option, "=")};
    PPU_AUTO_BUFFER known = {0};
    for (size_t i = 0; i < PPU_COUNT(settings); i++) {
        if (!(settings[i].users & user)) {
            continue;
        }
        if (option[name.size] && ppu_bytes_is(name, settings[i].name)) {
            const char *value =
                ppu_arena_copy(&destination->texts, ppu_bytes_of(option + name.size + 1));
            return value ? store(&settings[i], value, &destination->options, err)
                         : ppu_out_of_memory(err);
        }
        ppu_buffer_printf(&known, "%s%s",
                          known.size ? ", " : "write NAME=VALUE, with one of: ", settings[i].name);
    }
    return ppu_fail(err, PPU_USAGE, ppu_buffer_text(&known), "there is no option \"%.*s\"",
                    PPU_BYTES_ARG(name));
}

static ppu_status open_destination(unsigned user, const char *const *texts,
                                   struct destination **opened, struct ppu_error *err)
{
    PPU_AUTO(drop_destination) struct destination *destination = ppu_calloc(1, sizeof *destination);
    if (!destination) {
        return ppu_out_of_memory(err);
    }
    struct ppu_options *options = &destination->options;
    *options = ppu_options_default();
    options->jobs = 1;
    options->sinks.upload = user & CONNECTS;
    for (; texts && *texts; texts++) {
        PPU_TRY(take_option(user, *texts, destination, err));
    }
    if (!options->sinks.upload && !options->sinks.save_folder && !options->sinks.exec_command) {
        return ppu_fail(err, PPU_USAGE, NULL, "the option %s is missing",
                        user == SAVE ? "dir=DIR" : "command=COMMAND");
    }
    if (!*options->sinks.connection.endpoint.address) {
        return ppu_fail(err, PPU_USAGE, NULL, "api_addr is empty");
    }
    if (options->sinks.upload) {
        ppu_library_silence_grpc();
    }
    PPU_TRY(ppu_uploader_new(options, &ppu_library_observer, &destination->uploader, err));
    PPU_TRY(ppu_uploader_ready(destination->uploader, err));
    PPU_TRY(ppu_capture_check_saving(&options->sinks, err));
    *opened = PPU_TAKE(destination);
    return PPU_OK;
}

static int open_hook(void *context, const char *const *options, void **hook,
                     struct pprof_upload_error *error)
{
    struct destination *destination = NULL;
    struct ppu_error err;
    ppu_status status = open_destination((unsigned)(uintptr_t)context, options, &destination, &err);
    *hook = destination;
    return ppu_library_result(status, &err, error);
}

static ppu_status deliver(struct destination *destination, const char *name, struct ppu_bytes bytes,
                          struct ppu_error *err)
{
    struct ppu_options options = destination->options;
    if (options.sinks.upload) {
        PPU_AUTO_PROFILE *profile = NULL;
        PPU_TRY(ppu_profile_unpack(bytes, SIZE_MAX, &profile, err));
        if (profile->samples.count == 0) {
            ppu_warn(&ppu_library_observer.notes, "%s has no samples, so it is not uploaded", name);
            return PPU_OK;
        }
    }
    struct ppu_memory_source source = {.name = name, .bytes = bytes};
    options.sources = (struct ppu_sources){.in_memory = &source, .in_memory_count = 1};
    options.symbolize.mode = "none"; /* That is done, once for all hooks. */
    options.capture_name = name;
    PPU_AUTO(ppu_report_free) struct ppu_report report = {0};
    ppu_status status = ppu_uploader_run(destination->uploader, &options, &report, err);
    if (status != PPU_OK && !ppu_report_is_safe(&report)) {
        ppu_capture_keep(name, bytes, err);
    }
    return status;
}

static int write_profile(void *hook, const char *name, const void *data, size_t size,
                         struct pprof_upload_error *error)
{
    struct ppu_error err;
    return ppu_library_result(deliver(hook, name, (struct ppu_bytes){data, size}, &err), &err,
                              error);
}

static int write_trace(void *hook, const char *name, const void *data, size_t size,
                       struct pprof_upload_error *error)
{
    struct destination *destination = hook;
    struct ppu_error err;
    ppu_status status =
        ppu_uploader_deliver_trace(destination->uploader, name, destination->options.service,
                                   (struct ppu_bytes){data, size}, &err);
    return ppu_library_result(status, &err, error);
}

#define FACTORY(user, write)                                                                       \
    {                                                                                              \
        sizeof(struct pprof_upload_factory), (void *)(uintptr_t)(user), open_hook, write,          \
            close_destination                                                                      \
    }

const struct pprof_upload_factory *ppu_sink_hook_factory(enum pprof_upload_kind kind,
                                                         const char *name)
{
    static const struct {
        enum pprof_upload_kind kind;
        const char *name;
        struct pprof_upload_factory factory;
    } built_in[] = {
        {PPROF_UPLOAD_PROFILE, "upload", FACTORY(UPLOAD, write_profile)},
        {PPROF_UPLOAD_PROFILE, "save", FACTORY(SAVE, write_profile)},
        {PPROF_UPLOAD_PROFILE, "exec", FACTORY(EXEC, write_profile)},
        {PPROF_UPLOAD_TRACE, "save", FACTORY(SAVE, write_trace)},
        {PPROF_UPLOAD_TRACE, "exec", FACTORY(EXEC, write_trace)},
    };
    for (size_t i = 0; i < PPU_COUNT(built_in); i++) {
        if (built_in[i].kind == kind && strcmp(built_in[i].name, name) == 0) {
            return &built_in[i].factory;
        }
    }
    return NULL;
}

static ppu_status send_bytes(const char *const *texts, struct ppu_bytes bytes,
                             struct ppu_report *report, struct ppu_error *err)
{
    if (!bytes.data) {
        return ppu_fail(err, PPU_USAGE, NULL, "the profile's data is NULL");
    }
    PPU_AUTO(drop_destination) struct destination *destination = NULL;
    PPU_TRY(open_destination(SEND, texts, &destination, err));
    struct ppu_memory_source source = {.name = "the profile", .bytes = bytes};
    struct ppu_options options = destination->options;
    options.sources = (struct ppu_sources){.in_memory = &source, .in_memory_count = 1};
    return ppu_uploader_run(destination->uploader, &options, report, err);
}

int pprof_upload_send(const char *const *options, const void *data, size_t size, char *link,
                      size_t link_size, struct pprof_upload_error *error)
{
    PPU_AUTO(ppu_report_free) struct ppu_report report = {0};
    struct ppu_error err;
    ppu_status status = send_bytes(options, (struct ppu_bytes){data, size}, &report, &err);
    if (link && link_size) {
        const char *first = report.links.count ? report.links.items[0] : "";
        snprintf(link, link_size, "%s", strlen(first) < link_size ? first : "");
    }
    return ppu_library_result(status, &err, error);
}

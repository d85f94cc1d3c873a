/* Takes the steps of an upload one by one: credentials, project, token, proxy and connection, and
 * then each bucket. A failure skips only the steps that depend on it. */
#include "command/doctor.h"

#include "gcs/listing.h"
#include "net/route.h"

#include <stdio.h>

#define CONNECT_TIME (10 * PPU_SECOND)

enum { LARGEST_TRIAL = 1024 * 1024 };

struct examination {
    const struct ppu_connection_options *options;
    ppu_finding_callback *show;
    void *context;
    struct ppu_auth *auth;
    size_t failures;
    struct ppu_error err;
};

/* Shows `finding` if the step passed, else the error. Returns whether it passed. */
static bool conclude(struct examination *exam, const char *step, ppu_status status,
                     const char *finding)
{
    bool passed = status == PPU_OK;
    exam->failures += !passed;
    exam->show(exam->context, step, passed ? PPU_PASSED : PPU_BROKEN,
               passed ? finding : exam->err.message, passed ? NULL : exam->err.hint);
    return passed;
}

static void skip(const struct examination *exam, const char *step, const char *why)
{
    exam->show(exam->context, step, PPU_NOT_CHECKED, why, NULL);
}

static void check_identity(struct examination *exam, const struct ppu_notes *notes)
{
    if (exam->options->endpoint.plaintext) {
        skip(exam, "credentials", "-plaintext sends none");
        return;
    }
    struct ppu_auth_options options = exam->options->auth;
    options.ca_file = exam->options->endpoint.ca_file;
    options.retry_for = exam->options->retry_for;
    options.notes = notes;
    options.cancel = exam->options->cancel;
    ppu_status status = ppu_auth_new(&options, &exam->auth, NULL, &exam->err);
    if (!conclude(exam, "credentials", status,
                  status == PPU_OK ? ppu_auth_source(exam->auth) : "")) {
        skip(exam, "identity", "needs credentials");
    } else if (ppu_auth_is_direct_federation(exam->auth)) {
        exam->show(exam->context, "identity", PPU_DOUBTFUL, ppu_auth_identity(exam->auth),
                   "Cloud Profiler does not support direct Workload Identity Federation; "
                   "impersonate a service account");
    } else {
        conclude(exam, "identity", PPU_OK, ppu_auth_identity(exam->auth));
    }
}

static void check_project(struct examination *exam)
{
    PPU_AUTO_BUFFER project = {0};
    const char *origin = "-project_id";
    ppu_status status = PPU_OK;
    if (exam->options->project) {
        ppu_buffer_puts(&project, exam->options->project);
    } else {
        status = ppu_auth_project(exam->auth, &project, &origin, &exam->err);
    }
    if (status == PPU_OK) {
        status = project.size ? ppu_project_check(ppu_buffer_text(&project), &exam->err)
                              : ppu_fail(&exam->err, PPU_USAGE,
                                         "pass -project_id, or set GOOGLE_CLOUD_PROJECT",
                                         "no project is given, and none was found");
    }
    char finding[512];
    snprintf(finding, sizeof finding, "%s, from %s", ppu_buffer_text(&project),
             status == PPU_OK ? origin : "");
    conclude(exam, "project", status, finding);
}

static void check_token(struct examination *exam)
{
    if (!exam->auth) {
        skip(exam, "token", "needs credentials");
        return;
    }
    PPU_AUTO(ppu_secret_free) struct ppu_buffer token = {0};
    conclude(exam, "token", ppu_auth_token(exam->auth, NULL, &token, &exam->err),
             "got an access token");
}

static bool check_proxy(struct examination *exam)
{
    const struct ppu_endpoint *endpoint = &exam->options->endpoint;
    PPU_AUTO(ppu_proxy_free) struct ppu_proxy proxy = {0};
    PPU_AUTO_BUFFER url = {0};
    PPU_AUTO(ppu_secret_free) struct ppu_buffer header = {0};
    ppu_status status = endpoint->plaintext
                            ? PPU_OK
                            : ppu_proxy_choose(endpoint->address, true, &proxy, &exam->err);
    char finding[512] = "none; connecting directly";
    if (status == PPU_OK && proxy.url.size) {
        status = ppu_proxy_for_grpc(&proxy, &url, &header, &exam->err);
        snprintf(finding, sizeof finding, "%s, from %s", ppu_buffer_text(&proxy.shown),
                 proxy.variable);
    }
    return conclude(exam, "proxy", status, finding);
}

/* gRPC tells why it cannot connect only in answer to a call, so make one that means nothing. */
static ppu_status explain_connection(struct examination *exam, struct ppu_channel *channel)
{
    PPU_AUTO_BUFFER reply = {0};
    struct ppu_refusal refusal;
    struct ppu_rpc rpc = {.method = "/pprof_upload.Doctor/Nothing",
                          .request = PPU_LITERAL(""),
                          .timeout = PPU_SECOND,
                          .cancel = exam->options->cancel};
    ppu_channel_call(channel, &rpc, &reply, &refusal);
    struct ppu_caller caller = {exam->options->endpoint.address, "",    "",   "",
                                ppu_channel_proxy(channel),      false, false};
    ppu_status status = ppu_refusal_explain(&refusal, &caller, &exam->err);
    if (status == PPU_TRANSIENT) {
        ppu_error_hint(&exam->err, "check the name lookup, firewall and proxy on the way to %s",
                       caller.address);
    }
    return status;
}

static void check_connection(struct examination *exam, const char *step)
{
    const struct ppu_connection_options *options = exam->options;
    struct ppu_channel *channel = NULL;
    ppu_status status = ppu_channel_new(&options->endpoint, &channel, &exam->err);
    if (status == PPU_OK &&
        !ppu_channel_connect(channel, options->call_timeout ? options->call_timeout : CONNECT_TIME,
                             options->cancel)) {
        status = explain_connection(exam, channel);
    }
    ppu_channel_free(channel);
    char finding[512];
    snprintf(finding, sizeof finding, "connected to %s%s", options->endpoint.address,
             options->endpoint.plaintext ? " without TLS" : ", and its certificate verifies");
    conclude(exam, step, status, finding);
}

/* Lists one page, and reads the smallest object on it. */
static ppu_status read_bucket(const struct ppu_storage_options *options, const char *source,
                              struct ppu_buffer *finding, struct ppu_error *err)
{
    PPU_AUTO(ppu_listing_free) struct ppu_listing listing = {0};
    PPU_AUTO(ppu_get_free) struct ppu_get get = {0};
    PPU_AUTO(ppu_storage_drop) struct ppu_storage *storage = NULL;
    PPU_TRY(ppu_object_parse(source, &listing.prefix, err));
    PPU_TRY(ppu_storage_new(options, &storage, err));
    ppu_status listed = ppu_listing_peek(&listing, storage, 0, &get.object, err);
    struct ppu_object other = get.object;
    for (size_t i = 1; listed == PPU_OK && other.name; i++) {
        PPU_TRY(ppu_listing_peek(&listing, storage, i, &other, err));
        get.object = other.name && other.size < get.object.size ? other : get.object;
    }
    /* One object can be read without the right to list. */
    bool may_be_object = *listing.prefix.name && !ppu_bytes_ends(ppu_bytes_of(source), "/");
    if (!(listed == PPU_REFUSED && may_be_object)) {
        PPU_TRY(listed);
    }
    get.object = listed == PPU_OK ? get.object : listing.prefix;
    if (!get.object.name) {
        return ppu_fail(err, PPU_FAILED, NULL, "it can be listed, but holds no such object");
    }
    /* Its description needs the same permission as its bytes. */
    get.kind = get.object.size > LARGEST_TRIAL ? PPU_GET_DESCRIPTION : PPU_GET_BYTES;
    PPU_TRY(ppu_storage_start(storage, &get, err));
    PPU_TRY(ppu_storage_wait(storage, &get, err));
    ppu_buffer_printf(finding, "%s: %sread %s", source, listed == PPU_OK ? "listed it, and " : "",
                      get.object.name);
    return ppu_buffer_check(finding, err);
}

static void check_bucket(struct examination *exam, struct ppu_storage_options options,
                         const char *source, const struct ppu_notes *notes)
{
    options.auth.notes = notes;
    options.auth.cancel = exam->options->cancel;
    options.auth.retry_for = PPU_SECOND;
    PPU_AUTO_BUFFER finding = {0};
    ppu_status status = read_bucket(&options, source, &finding, &exam->err);
    if (status != PPU_OK) {
        ppu_error_prefix(&exam->err, "%s", source);
    }
    conclude(exam, "bucket", status, ppu_buffer_text(&finding));
}

size_t ppu_doctor(const struct ppu_stage_options *stages, const struct ppu_notes *notes,
                  ppu_finding_callback *show, void *context)
{
    const struct ppu_connection_options *options = &stages->connection;
    struct examination exam = {.options = options, .show = show, .context = context};
    const char *last_step = options->endpoint.plaintext ? "connection" : "TLS";
    check_identity(&exam, notes);
    check_project(&exam);
    check_token(&exam);
    if (check_proxy(&exam)) {
        check_connection(&exam, last_step);
    } else {
        skip(&exam, last_step, "needs a usable proxy");
    }
    for (size_t i = 0; i < stages->sources.names.count; i++) {
        check_bucket(&exam, stages->prepare.fetch.storage, stages->sources.names.items[i], notes);
    }
    ppu_auth_free(exam.auth);
    return exam.failures;
}

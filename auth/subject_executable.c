/* A subject token from a program that the credential file names. */
#include "auth/subject.h"

#include "auth/impersonated.h"
#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"

#define VARIABLE "GOOGLE_EXTERNAL_ACCOUNT_"
#define TOKEN_TYPE "urn:ietf:params:oauth:token-type:"

enum { SHORTEST_MILLIS = 5000, USUAL_MILLIS = 30000, LONGEST_MILLIS = 120000 };

static ppu_status check(const json_t *source, struct ppu_error *err)
{
    const json_t *executable = json_object_get(source, "executable");
    PPU_REQUIRE(executable, err, "command");
    PPU_AUTO(ppu_names_free) struct ppu_names words = {0};
    ppu_status status = ppu_words_split(ppu_json_text(executable, "command"), &words, err);
    if (status == PPU_USAGE) {
        return ppu_fail(err, PPU_AUTH, "quote its words as in a shell", "command: %s",
                        err->message);
    }
    PPU_TRY(status);
    if (*words.items[0] != '/') {
        return ppu_fail(err, PPU_AUTH, NULL, "the command must start with an absolute path");
    }
    int64_t millis = ppu_json_number(executable, "timeout_millis", USUAL_MILLIS);
    if (millis < SHORTEST_MILLIS || millis > LONGEST_MILLIS) {
        return ppu_fail(err, PPU_AUTH, NULL, "timeout_millis must be from %d to %d",
                        SHORTEST_MILLIS, LONGEST_MILLIS);
    }
    return PPU_OK;
}

static const char *token_field(struct ppu_bytes type)
{
    if (ppu_bytes_is(type, TOKEN_TYPE "jwt") || ppu_bytes_is(type, TOKEN_TYPE "id_token")) {
        return "id_token";
    }
    return ppu_bytes_is(type, TOKEN_TYPE "saml2") ? "saml_response" : NULL;
}

/* PPU_REFUSED for a sound response that holds no live token. */
static ppu_status take_token(const json_t *response, bool is_saved, struct ppu_buffer *subject,
                             struct ppu_error *err)
{
    const json_t *success = json_object_get(response, "success");
    if (ppu_json_number(response, "version", 0) != 1 || !json_is_boolean(success)) {
        return ppu_fail(err, PPU_AUTH, NULL, "it needs \"version\": 1 and \"success\"");
    }
    if (json_is_false(success)) {
        PPU_REQUIRE(response, err, "code", "message");
        return ppu_fail(err, PPU_REFUSED, NULL, "%s: %s", ppu_json_text(response, "code"),
                        ppu_json_text(response, "message"));
    }
    const char *field = token_field(ppu_bytes_of(ppu_json_text(response, "token_type")));
    if (!field) {
        return ppu_fail(err, PPU_AUTH, NULL, "its token_type is not jwt, id_token or saml2");
    }
    PPU_REQUIRE(response, err, field);
    int64_t expiry = ppu_json_number(response, "expiration_time", 0);
    /* A token without an expiry is good when it is printed, but nobody knows for how long. */
    if ((expiry || is_saved) && expiry <= ppu_clock_now() / PPU_SECOND) {
        return ppu_fail(err, PPU_REFUSED, NULL, "its token has expired");
    }
    ppu_secret_set(subject, ppu_bytes_of(ppu_json_text(response, field)));
    return ppu_buffer_check(subject, err);
}

static ppu_status read_response(struct ppu_bytes text, struct ppu_buffer *subject,
                                struct ppu_error *err)
{
    PPU_AUTO_JSON *response = NULL;
    PPU_TRY(ppu_json_parse(text, &response, err));
    return take_token(response, false, subject, err);
}

/* Leaves `subject` empty when the program has to run. The file is only a cache, which a killed
 * program leaves cut off, so Google's Python library passes over one that it cannot parse too. */
static ppu_status read_saved(const char *path, struct ppu_buffer *subject, struct ppu_error *err)
{
    PPU_AUTO_SECRET saved = {0};
    PPU_AUTO_JSON *response = NULL;
    if (ppu_secret_read(path, &saved, NULL, err) != PPU_OK ||
        ppu_json_parse(ppu_buffer_bytes(&saved), &response, err) != PPU_OK) {
        return err->status == PPU_NO_MEMORY ? PPU_NO_MEMORY : PPU_OK;
    }
    ppu_status status = take_token(response, true, subject, err);
    return status == PPU_REFUSED ? PPU_OK : status;
}

/* The list ends with NULL, as exec wants it. */
static bool list_variables(const json_t *account, const json_t *executable, struct ppu_names *env)
{
    bool ok = true;
    const struct {
        const char *name;
        struct ppu_bytes value;
    } variables[] = {
        {"AUDIENCE", ppu_bytes_of(ppu_json_text(account, "audience"))},
        {"TOKEN_TYPE", ppu_bytes_of(ppu_json_text(account, "subject_token_type"))},
        {"INTERACTIVE", PPU_LITERAL("0")},
        {"IMPERSONATED_EMAIL",
         ppu_impersonation_target(ppu_json_text(account, PPU_IMPERSONATION_URL))},
        {"OUTPUT_FILE", ppu_bytes_of(ppu_json_text(executable, "output_file"))},
    };
    for (size_t i = 0; ok && i < PPU_COUNT(variables); i++) {
        struct ppu_bytes value = variables[i].value;
        ok = ppu_names_adopt(env, ppu_format(VARIABLE "%s%s%.*s", variables[i].name,
                                             value.size ? "=" : "", (int)value.size, value.data));
    }
    return ok && ppu_names_terminate(env);
}

static ppu_status run(const json_t *account, const json_t *executable, struct ppu_buffer *subject,
                      const struct ppu_cancel *cancel, struct ppu_error *err)
{
    PPU_AUTO(ppu_names_free) struct ppu_names argv = {0};
    PPU_AUTO(ppu_names_free) struct ppu_names env = {0};
    PPU_TRY(ppu_words_split(ppu_json_text(executable, "command"), &argv, err));
    if (!list_variables(account, executable, &env)) {
        return ppu_out_of_memory(err);
    }
    /* Its stderr is dropped, since nothing says that it is free of secrets. */
    struct ppu_command command = {.argv = (const char *const *)argv.items,
                                  .env = (const char *const *)env.items,
                                  .stderr_fd = PPU_STREAM_NULL,
                                  .own_group = true};
    PPU_AUTO_SECRET output = {0};
    struct ppu_exchange exchange = {
        .output = &output,
        .cancel = cancel,
        .output_limit = PPU_MOST_SECRET_BYTES,
        .timeout = ppu_json_number(executable, "timeout_millis", USUAL_MILLIS) * PPU_MILLISECOND};
    int exit_status;
    PPU_TRY(ppu_process_run(&command, &exchange, &exit_status, err));
    ppu_status status = read_response(ppu_buffer_bytes(&output), subject, err);
    const char *hint = "run the command yourself to see what it reports";
    if (exit_status != 0 && status != PPU_NO_MEMORY) {
        return ppu_fail(err, PPU_AUTH, hint, "%s exited with status %d%s%s", argv.items[0],
                        exit_status, status == PPU_REFUSED ? ": " : "",
                        status == PPU_REFUSED ? err->message : "");
    }
    if (status == PPU_AUTH || status == PPU_REFUSED) {
        return ppu_fail(err, PPU_AUTH, hint, "the response of %s: %s", argv.items[0], err->message);
    }
    return status;
}

static ppu_status fetch(const json_t *account, const json_t *source, struct ppu_auth_call *sts_call,
                        struct ppu_buffer *subject, struct ppu_error *err)
{
    if (!ppu_bytes_is(ppu_bytes_of(ppu_env(VARIABLE "ALLOW_EXECUTABLES")), "1")) {
        return ppu_fail(err, PPU_AUTH, "if you trust the file, set " VARIABLE "ALLOW_EXECUTABLES=1",
                        "the credential runs a program, which is not allowed by default");
    }
    const json_t *executable = json_object_get(source, "executable");
    const char *saved = ppu_json_text(executable, "output_file");
    if (saved) {
        PPU_TRY_AT(read_saved(saved, subject, err), err, "the output_file %s", saved);
    }
    return subject->size ? PPU_OK : run(account, executable, subject, sts_call->setup->cancel, err);
}

const struct ppu_subject_source ppu_executable_subject = {"executable", check, fetch};

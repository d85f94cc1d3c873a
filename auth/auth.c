#include "auth/auth.h"

#include "auth/credential.h"
#include "auth/gcloud.h"
#include "auth/impersonated.h"
#include "base/clock.h"
#include "base/text.h"
#include "net/route.h"

#include <pthread.h>

#define REFRESH_MARGIN (225 * PPU_SECOND)

struct ppu_auth {
    struct ppu_credential *credential;
    struct ppu_auth_setup setup;
    struct ppu_buffer source; /* Where the credential was found, in words. */
    const char *quota_project;
    const char *scope;

    pthread_mutex_t lock; /* Guards the credential's state, and all below. */
    struct ppu_token token;
    int64_t refresh_at, expires_at; /* By the steady clock. */
    struct ppu_error failure;       /* Of the last fetch, for the threads that waited for it. */
    int64_t failed_at;
    struct ppu_buffer machine_email;
    bool asked_for_email;
};

void ppu_auth_free(struct ppu_auth *auth)
{
    if (auth) {
        ppu_credential_drop(&auth->credential);
        ppu_buffer_free(&auth->setup.ca_pem);
        ppu_token_free(&auth->token);
        ppu_buffer_free(&auth->machine_email);
        pthread_mutex_destroy(&auth->lock);
        ppu_buffer_free(&auth->source);
        free(auth);
    }
}

static void drop_auth(struct ppu_auth **auth)
{
    ppu_auth_free(*auth);
}

static ppu_status check_quota_project(const char *project, struct ppu_error *err)
{
    if (project && !ppu_is_header_word(ppu_bytes_of(project))) {
        return ppu_fail(err, PPU_AUTH, NULL, "the quota project \"%.80s\" is not a project id",
                        project);
    }
    return PPU_OK;
}

/* Never the target project: naming one needs a permission that the agent role lacks. */
static ppu_status choose_quota_projects(struct ppu_auth *auth, const char *flag,
                                        struct ppu_error *err)
{
    const char *given = flag && *flag ? flag : ppu_env("GOOGLE_CLOUD_QUOTA_PROJECT");
    const struct ppu_credential *caller = auth->credential->source;
    const char *own = ppu_json_text(auth->credential->json, "quota_project_id");
    const char *callers = caller ? ppu_json_text(caller->json, "quota_project_id") : NULL;
    auth->quota_project = given ? given : own;
    auth->setup.caller_quota_project = !given && callers ? callers : auth->quota_project;
    PPU_TRY(check_quota_project(auth->quota_project, err));
    return check_quota_project(auth->setup.caller_quota_project, err);
}

ppu_status ppu_auth_new(const struct ppu_auth_options *options, struct ppu_auth **auth,
                        bool *none_found, struct ppu_error *err)
{
    PPU_AUTO(drop_auth) struct ppu_auth *fresh = ppu_calloc(1, sizeof *fresh);
    if (!fresh) {
        return ppu_out_of_memory(err);
    }
    pthread_mutex_init(&fresh->lock, NULL);
    fresh->scope = options->scope ? options->scope : PPU_SCOPE_PROFILER;
    fresh->setup.notes = options->notes;
    fresh->setup.retry_for = options->retry_for;
    fresh->setup.cancel = options->cancel;
    PPU_TRY_AT(ppu_universe_check(ppu_env("GOOGLE_CLOUD_UNIVERSE_DOMAIN"), err), err,
               "GOOGLE_CLOUD_UNIVERSE_DOMAIN");
    PPU_TRY(ppu_ca_load(options->ca_file, &fresh->setup.ca_pem, err));
    PPU_TRY(ppu_credential_search(options, &fresh->credential, &fresh->source,
                                  none_found ? none_found : &(bool){false}, err));
    if (fresh->credential->kind != &ppu_metadata_kind) {
        ppu_buffer_printf(&fresh->source, " (%s)", fresh->credential->kind->type);
    }
    const char *accounts = options->impersonate_service_account;
    if (accounts && *accounts) {
        PPU_TRY(ppu_impersonate(accounts, &fresh->credential, err));
        ppu_buffer_puts(&fresh->source, ", with -impersonate_service_account");
    }
    PPU_TRY(ppu_buffer_check(&fresh->source, err));
    PPU_TRY(choose_quota_projects(fresh, options->quota_project, err));
    ppu_detail(options->notes, "credentials from %s", ppu_buffer_text(&fresh->source));
    *auth = PPU_TAKE(fresh);
    return PPU_OK;
}

static ppu_status refresh(struct ppu_auth *auth, struct ppu_error *err)
{
    struct ppu_credential *credential = auth->credential;
    PPU_AUTO_TOKEN fresh = {0};
    ppu_status status = credential->kind->fetch(credential, &auth->setup, auth->scope, &fresh, err);
    int64_t now = ppu_clock_steady();
    /* A token file tells no expiry, so its token is good until the server rejects it. */
    bool is_valid = auth->token.value.size &&
                    (now < auth->expires_at || credential->kind == &ppu_token_file_kind);
    if (is_valid && status != PPU_OK && status != PPU_NO_MEMORY && status != PPU_INTERRUPTED) {
        ppu_detail(auth->setup.notes, "keeping the token, which is still valid: %s", err->message);
        auth->refresh_at = now + (auth->expires_at - now) / 2;
        return PPU_OK;
    }
    if (status != PPU_OK) {
        ppu_error_prefix(err, "no access token for %s", credential->identity);
        auth->failure = *err;
        auth->failed_at = now;
        return status;
    }
    ppu_token_free(&auth->token);
    auth->token = (struct ppu_token){ppu_buffer_take(&fresh.value), fresh.lifetime};
    auth->expires_at = now + fresh.lifetime;
    auth->refresh_at = auth->expires_at - PPU_MIN(REFRESH_MARGIN, fresh.lifetime / 2);
    return PPU_OK;
}

static ppu_status copy_token(struct ppu_auth *auth, int64_t asked_at, const char *rejected,
                             struct ppu_buffer *token, struct ppu_error *err)
{
    if (rejected && ppu_bytes_is(ppu_buffer_bytes(&auth->token.value), rejected)) {
        ppu_token_free(&auth->token);
    }
    if (!auth->token.value.size || ppu_clock_steady() >= auth->refresh_at) {
        if (auth->failed_at > asked_at) {
            return ppu_error_pass_on(&auth->failure, err);
        }
        PPU_TRY(refresh(auth, err));
    }
    ppu_secret_set(token, ppu_buffer_bytes(&auth->token.value));
    return ppu_buffer_check(token, err);
}

ppu_status ppu_auth_token(struct ppu_auth *auth, const char *rejected, struct ppu_buffer *token,
                          struct ppu_error *err)
{
    int64_t asked_at = ppu_clock_steady();
    pthread_mutex_lock(&auth->lock);
    ppu_status status = copy_token(auth, asked_at, rejected, token, err);
    pthread_mutex_unlock(&auth->lock);
    return status;
}

const char *ppu_auth_source(struct ppu_auth *auth)
{
    return ppu_buffer_text(&auth->source);
}

const char *ppu_auth_identity(struct ppu_auth *auth)
{
    if (auth->credential->kind != &ppu_metadata_kind) {
        return auth->credential->identity;
    }
    pthread_mutex_lock(&auth->lock);
    struct ppu_error ignored; /* The description does, if the server will not tell. */
    if (!auth->asked_for_email &&
        ppu_metadata_get(auth->credential, &auth->setup, "instance/service-accounts/default/email",
                         &auth->machine_email, &ignored) == PPU_OK) {
        ppu_buffer_text(&auth->machine_email);
    }
    auth->asked_for_email = true;
    pthread_mutex_unlock(&auth->lock);
    return auth->machine_email.size ? auth->machine_email.data : auth->credential->identity;
}

const char *ppu_auth_quota_project(const struct ppu_auth *auth)
{
    return auth->quota_project;
}

bool ppu_auth_is_direct_federation(const struct ppu_auth *auth)
{
    return auth->credential->is_direct_federation;
}

ppu_status ppu_auth_project(struct ppu_auth *auth, struct ppu_buffer *project, const char **origin,
                            struct ppu_error *err)
{
    const struct ppu_credential *root = auth ? auth->credential : NULL;
    const char *in_file = root ? ppu_json_text(root->json, "project_id") : NULL;
    while (root && root->source) {
        root = root->source;
        in_file = in_file ? in_file : ppu_json_text(root->json, "project_id");
    }
    const struct {
        const char *origin;
        const char *project;
    } stated[] = {{"GOOGLE_CLOUD_PROJECT", ppu_env("GOOGLE_CLOUD_PROJECT")},
                  {"GCLOUD_PROJECT", ppu_env("GCLOUD_PROJECT")},
                  {"the credential file", in_file},
                  {"CLOUDSDK_CORE_PROJECT", ppu_env("CLOUDSDK_CORE_PROJECT")}};
    project->size = 0;
    for (size_t i = 0; i < PPU_COUNT(stated); i++) {
        if (stated[i].project) {
            *origin = stated[i].origin;
            ppu_buffer_puts(project, stated[i].project);
            return ppu_buffer_check(project, err);
        }
    }
    *origin = "gcloud's active configuration";
    PPU_TRY(ppu_gcloud_project(project, err));
    if (!project->size && root && root->kind == &ppu_metadata_kind) {
        *origin = "the metadata server";
        return ppu_metadata_get(root, &auth->setup, "project/project-id", project, err);
    }
    return PPU_OK;
}

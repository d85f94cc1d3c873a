/* Workload Identity Federation: another provider's token, exchanged at Google's STS (RFC 8693). */
#include "auth/impersonated.h"
#include "auth/subject.h"

/* In order of priority: an AWS source has a url too. */
static const struct ppu_subject_source *const subject_sources[] = {
    &ppu_aws_subject, &ppu_file_subject, &ppu_url_subject, &ppu_executable_subject};

static ppu_status choose_source(const json_t *source, const struct ppu_subject_source **chosen,
                                struct ppu_error *err)
{
    for (size_t i = 0; i < PPU_COUNT(subject_sources); i++) {
        const char *field = subject_sources[i]->field;
        bool nested = subject_sources[i] == &ppu_executable_subject;
        if (nested ? json_is_object(json_object_get(source, field))
                   : ppu_json_text(source, field) != NULL) {
            *chosen = subject_sources[i];
            return PPU_OK;
        }
    }
    return ppu_fail(err, PPU_AUTH, "use a file, url, executable or AWS source", "%s",
                    json_object_get(source, "certificate")
                        ? "a certificate (mTLS) credential_source is not supported"
                        : "credential_source is missing, or names no source");
}

static ppu_status load(struct ppu_credential *credential, struct ppu_error *err)
{
    const json_t *json = credential->json;
    PPU_REQUIRE(json, err, "audience", "subject_token_type");
    PPU_TRY(
        ppu_auth_call_check_url(ppu_credential_url(credential, "token_url", PPU_DEFAULT_STS_URL),
                                "token_url", PPU_PEER_TOKEN_SERVICE, err));
    const json_t *source = json_object_get(json, "credential_source");
    const struct ppu_subject_source *chosen;
    PPU_TRY(choose_source(source, &chosen, err));
    PPU_TRY_AT(chosen->check(source, err), err, "credential_source");
    const char *audience = ppu_json_text(json, "audience");
    if (ppu_json_text(json, "workforce_pool_user_project") &&
        !strstr(audience, "/workforcePools/")) {
        return ppu_fail(
            err, PPU_AUTH, "remove that field",
            "workforce_pool_user_project is set, but the audience is no workforce pool");
    }
    if (ppu_json_text(json, PPU_IMPERSONATION_URL)) {
        return ppu_impersonation_load(credential, err);
    }
    credential->is_direct_federation = true;
    return ppu_credential_name(credential, ppu_format("a principal of %s", audience), err);
}

static void add_client(struct ppu_auth_call *call, const json_t *json)
{
    const char *client = ppu_json_text(json, "client_id");
    const char *secret = ppu_json_text(json, "client_secret");
    const char *user_project = ppu_json_text(json, "workforce_pool_user_project");
    if (client) {
        ppu_auth_call_basic_login(call, client, secret ? secret : "");
    } else if (user_project) {
        PPU_AUTO_BUFFER options = {0};
        PPU_AUTO_JSON *object = json_pack("{ss}", "userProject", user_project);
        ppu_json_write(&options, object, JSON_COMPACT);
        call->failed |= options.failed;
        ppu_auth_call_field(call, "options", ppu_buffer_text(&options));
    }
}

static ppu_status exchange(const struct ppu_credential *credential,
                           const struct ppu_auth_setup *setup, const char *scope,
                           struct ppu_token *token, struct ppu_error *err)
{
    const json_t *json = credential->json;
    const json_t *source = json_object_get(json, "credential_source");
    const struct ppu_subject_source *chosen;
    PPU_TRY(choose_source(source, &chosen, err));
    PPU_AUTO_AUTH_CALL call = {
        .setup = setup,
        .purpose = "exchanging the subject token",
        .hint = "check the provider's issuer, allowed audiences and attribute mapping",
        .url = ppu_credential_url(credential, "token_url", PPU_DEFAULT_STS_URL),
    };
    PPU_AUTO_SECRET subject = {0};
    PPU_TRY(chosen->fetch(json, source, &call, &subject, err));
    ppu_auth_call_field(&call, "grant_type", "urn:ietf:params:oauth:grant-type:token-exchange");
    ppu_auth_call_field(&call, "requested_token_type",
                        "urn:ietf:params:oauth:token-type:access_token");
    ppu_auth_call_field(&call, "audience", ppu_json_text(json, "audience"));
    ppu_auth_call_field(&call, "scope", scope);
    ppu_auth_call_field(&call, "subject_token_type", ppu_json_text(json, "subject_token_type"));
    ppu_auth_call_secret_field(&call, "subject_token", ppu_buffer_text(&subject));
    add_client(&call, json);
    return ppu_auth_call_send_for_token(&call, token, err);
}

static ppu_status fetch(struct ppu_credential *credential, const struct ppu_auth_setup *setup,
                        const char *scope, struct ppu_token *token, struct ppu_error *err)
{
    if (credential->is_direct_federation) {
        return exchange(credential, setup, scope, token, err);
    }
    PPU_AUTO_TOKEN federated = {0};
    PPU_TRY(exchange(credential, setup, PPU_SCOPE_PLATFORM, &federated, err));
    PPU_TRY_AT(ppu_impersonation_fetch(credential, setup, &federated, scope, token, err), err,
               "as a principal of %s", ppu_json_text(credential->json, "audience"));
    return PPU_OK;
}

const struct ppu_credential_kind ppu_external_account_kind = {"external_account", load, fetch};

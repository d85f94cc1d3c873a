#include "auth/impersonated.h"

#include "base/clock.h"
#include "base/text.h"
#include "net/headers.h"

#define ACCOUNT_PREFIX "projects/-/serviceAccounts/"

enum { SHORTEST_SECONDS = 600, USUAL_SECONDS = 3600, LONGEST_SECONDS = 43200 };

struct ppu_bytes ppu_impersonation_target(const char *url)
{
    const char *last = url ? strrchr(url, '/') : NULL;
    const char *end = last ? strstr(last, ":generateAccessToken") : NULL;
    return end ? (struct ppu_bytes){last + 1, (size_t)(end - last - 1)} : PPU_LITERAL("");
}

static int64_t lifetime_seconds(const json_t *json)
{
    return ppu_json_number(json_object_get(json, "service_account_impersonation"),
                           "token_lifetime_seconds", USUAL_SECONDS);
}

ppu_status ppu_impersonation_load(struct ppu_credential *credential, struct ppu_error *err)
{
    PPU_REQUIRE(credential->json, err, PPU_IMPERSONATION_URL);
    const char *url = ppu_json_text(credential->json, PPU_IMPERSONATION_URL);
    PPU_TRY(ppu_auth_call_check_url(url, PPU_IMPERSONATION_URL, PPU_PEER_TOKEN_SERVICE, err));
    int64_t seconds = lifetime_seconds(credential->json);
    if (seconds < SHORTEST_SECONDS || seconds > LONGEST_SECONDS) {
        return ppu_fail(err, PPU_AUTH, NULL, "token_lifetime_seconds must be from %d to %d",
                        SHORTEST_SECONDS, LONGEST_SECONDS);
    }
    struct ppu_bytes target = ppu_impersonation_target(url);
    target = target.size ? target : PPU_LITERAL("an impersonated service account");
    return ppu_credential_name(credential, ppu_strndup(target.data, target.size), err);
}

/* NULL when out of memory. */
static json_t *describe_wanted_token(const json_t *json, const char *scope)
{
    const json_t *delegates = json_object_get(json, "delegates");
    PPU_AUTO_JSON *names = json_array();
    for (size_t i = 0; i < json_array_size(delegates); i++) {
        struct ppu_bytes delegate = ppu_bytes_of(json_string_value(json_array_get(delegates, i)));
        json_t *name =
            json_sprintf("%s%.*s", ppu_bytes_starts(delegate, "projects/") ? "" : ACCOUNT_PREFIX,
                         (int)delegate.size, delegate.data);
        if (json_array_append_new(names, name) != 0) {
            return NULL;
        }
    }
    return json_pack("{s[s] so sO*}", "scope", scope, "lifetime",
                     json_sprintf("%llds", (long long)lifetime_seconds(json)), "delegates",
                     json_array_size(names) ? names : NULL);
}

/* PPU_REFUSED if the caller may not use `quota_project`, which may be NULL. */
static ppu_status generate_token(const struct ppu_credential *credential,
                                 const struct ppu_auth_setup *setup, const char *quota_project,
                                 const struct ppu_token *caller, const char *scope,
                                 struct ppu_token *token, struct ppu_error *err)
{
    PPU_AUTO_AUTH_CALL call = {
        .setup = setup,
        .purpose = "impersonating the service account",
        .hint = "check that the account exists, and that the caller may create tokens for it",
        .method = "POST",
        .url = ppu_json_text(credential->json, PPU_IMPERSONATION_URL),
    };
    PPU_AUTO_SECRET bearer = {0};
    ppu_buffer_puts(&bearer, "Bearer ");
    ppu_buffer_add(&bearer, ppu_buffer_bytes(&caller->value));
    PPU_TRY(ppu_buffer_check(&bearer, err));
    ppu_auth_call_secret_header(&call, "Authorization", ppu_buffer_text(&bearer));
    ppu_auth_call_header(&call, "Content-Type", "application/json");
    if (quota_project) {
        ppu_auth_call_header(&call, "x-goog-user-project", quota_project);
    }
    PPU_AUTO_JSON *wanted = describe_wanted_token(credential->json, scope);
    ppu_json_write(&call.body, wanted, JSON_COMPACT);
    PPU_AUTO_JSON *reply = NULL;
    ppu_status status = ppu_auth_call_send_for_json(&call, &reply, err);
    if (status != PPU_OK) {
        bool is_about_quota =
            quota_project && call.reply.status == 403 &&
            ppu_bytes_contains(ppu_buffer_bytes(&call.reply.body), "USER_PROJECT_DENIED");
        return is_about_quota ? PPU_REFUSED : status;
    }

    /* The expiry is by the server's clock, which ours may not match. */
    int64_t now = ppu_http_server_time(&call.reply);
    const char *expire_time = ppu_json_text(reply, "expireTime");
    int64_t expiry;
    int64_t seconds = expire_time && ppu_time_parse(expire_time, &expiry)
                          ? expiry / PPU_SECOND - now / PPU_SECOND
                          : lifetime_seconds(credential->json);
    PPU_TRY_AT(ppu_token_set(token, ppu_json_text(reply, "accessToken"), seconds, err), err, "%s",
               call.purpose);
    return PPU_OK;
}

ppu_status ppu_impersonation_fetch(const struct ppu_credential *credential,
                                   const struct ppu_auth_setup *setup,
                                   const struct ppu_token *caller, const char *scope,
                                   struct ppu_token *token, struct ppu_error *err)
{
    ppu_status status =
        generate_token(credential, setup, setup->caller_quota_project, caller, scope, token, err);
    if (status != PPU_REFUSED) {
        return status;
    }
    /* The quota project may be meant for the service account alone. */
    struct ppu_error without_quota;
    status = generate_token(credential, setup, NULL, caller, scope, token, &without_quota);
    if (status != PPU_OK && status != PPU_AUTH) {
        *err = without_quota;
    }
    return status;
}

static ppu_status load(struct ppu_credential *credential, struct ppu_error *err)
{
    PPU_TRY(ppu_impersonation_load(credential, err));
    json_t *source = json_object_get(credential->json, "source_credentials");
    PPU_TRY_AT(ppu_credential_from_json(source, &credential->source, err), err,
               "source_credentials");
    return PPU_OK;
}

static ppu_status fetch(struct ppu_credential *credential, const struct ppu_auth_setup *setup,
                        const char *scope, struct ppu_token *token, struct ppu_error *err)
{
    struct ppu_credential *source = credential->source;
    PPU_AUTO_TOKEN caller = {0};
    PPU_TRY(source->kind->fetch(source, setup, PPU_SCOPE_PLATFORM, &caller, err));
    PPU_TRY_AT(ppu_impersonation_fetch(credential, setup, &caller, scope, token, err), err, "as %s",
               source->identity);
    return PPU_OK;
}

const struct ppu_credential_kind ppu_impersonated_kind = {"impersonated_service_account", load,
                                                          fetch};

static bool is_account(struct ppu_bytes text)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789@.-_";
    return text.size && strspn(text.data, allowed) == text.size;
}

ppu_status ppu_impersonate(const char *accounts, struct ppu_credential **credential,
                           struct ppu_error *err)
{
    static const struct ppu_credential_kind by_flag = {"impersonation", ppu_impersonation_load,
                                                       fetch};
    PPU_AUTO_JSON *delegates = json_array();
    struct ppu_bytes account;
    for (struct ppu_bytes rest = ppu_bytes_of(accounts);;) {
        account = ppu_bytes_trim(ppu_bytes_cut(&rest, ','));
        if (!is_account(account)) {
            return ppu_fail(err, PPU_USAGE, NULL,
                            "-impersonate_service_account takes a service account's email address");
        }
        if (!rest.size) {
            break;
        }
        if (json_array_append_new(delegates, json_stringn(account.data, account.size)) != 0) {
            return ppu_out_of_memory(err);
        }
    }
    const char *override = ppu_env("CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS");
    const char *service = override ? override : PPU_DEFAULT_IAM_URL;
    PPU_AUTO_FREE char *url = ppu_format(
        "%s%sv1/" ACCOUNT_PREFIX "%.*s:generateAccessToken", service,
        ppu_bytes_ends(ppu_bytes_of(service), "/") ? "" : "/", (int)account.size, account.data);
    PPU_AUTO_JSON *json = json_pack("{sssO}", PPU_IMPERSONATION_URL, url, "delegates", delegates);
    struct ppu_credential *outer = NULL;
    PPU_TRY(ppu_credential_new(&by_flag, json, &outer, err));
    outer->source = *credential;
    *credential = outer;
    return PPU_OK;
}

#include "auth/impersonated.h"

#include "base/clock.h"
#include "base/text.h"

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
    PPU_TRY(ppu_hop_check_url(url, PPU_IMPERSONATION_URL, PPU_PEER_TOKEN_SERVICE, err));
    int64_t seconds = lifetime_seconds(credential->json);
    if (seconds < SHORTEST_SECONDS || seconds > LONGEST_SECONDS) {
        return ppu_fail(err, PPU_AUTH, NULL, "token_lifetime_seconds must be from %d to %d",
                        SHORTEST_SECONDS, LONGEST_SECONDS);
    }
    struct ppu_bytes target = ppu_impersonation_target(url);
    target = target.size ? target : PPU_LITERAL("an impersonated service account");
    return ppu_credential_name(credential, ppu_strndup(target.data, target.size), err);
}

static void write_request(struct ppu_hop *hop, const json_t *json, const char *scope)
{
    ppu_buffer_printf(&hop->body, "{\"scope\":[\"%s\"],\"lifetime\":\"%llds\"", scope,
                      (long long)lifetime_seconds(json));
    const json_t *delegates = json_object_get(json, "delegates");
    for (size_t i = 0; i < json_array_size(delegates); i++) {
        struct ppu_bytes delegate = ppu_bytes_of(json_string_value(json_array_get(delegates, i)));
        PPU_AUTO_BUFFER name = {0};
        ppu_buffer_puts(&name, ppu_bytes_starts(delegate, "projects/") ? "" : ACCOUNT_PREFIX);
        ppu_buffer_add(&name, delegate);
        hop->failed |= name.failed;
        ppu_buffer_puts(&hop->body, i ? "," : ",\"delegates\":[");
        ppu_escape_json(&hop->body, ppu_buffer_bytes(&name));
    }
    ppu_buffer_puts(&hop->body, json_array_size(delegates) ? "]}" : "}");
}

ppu_status ppu_impersonation_fetch(const struct ppu_credential *credential,
                                   const struct ppu_hop_setup *setup,
                                   const struct ppu_token *caller, const char *scope,
                                   struct ppu_token *token, struct ppu_error *err)
{
    PPU_AUTO_HOP hop = {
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
    ppu_hop_secret_header(&hop, "Authorization", ppu_buffer_text(&bearer));
    ppu_hop_header(&hop, "Content-Type", "application/json");
    write_request(&hop, credential->json, scope);
    PPU_AUTO_JSON *reply = NULL;
    PPU_TRY(ppu_hop_send_for_json(&hop, &reply, err));

    /* The expiry is by the server's clock, which ours may not match. */
    int64_t now;
    if (!ppu_http_date(&hop.reply, &now)) {
        now = ppu_clock_now();
    }
    const char *expire_time = ppu_json_text(reply, "expireTime");
    int64_t expiry;
    int64_t seconds = expire_time && ppu_time_parse(expire_time, &expiry)
                          ? expiry / PPU_SECOND - now / PPU_SECOND
                          : lifetime_seconds(credential->json);
    PPU_TRY_AT(ppu_token_set(token, ppu_json_text(reply, "accessToken"), seconds, err), err, "%s",
               hop.purpose);
    return PPU_OK;
}

static ppu_status load(struct ppu_credential *credential, struct ppu_error *err)
{
    PPU_TRY(ppu_impersonation_load(credential, err));
    json_t *source = json_object_get(credential->json, "source_credentials");
    PPU_TRY_AT(ppu_credential_from_json(source, &credential->source, err), err,
               "source_credentials");
    return PPU_OK;
}

static ppu_status fetch(struct ppu_credential *credential, const struct ppu_hop_setup *setup,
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

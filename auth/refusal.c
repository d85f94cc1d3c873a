/* Turns a token service's refusal into its own words plus the fix. */
#include "auth/call.h"
#include "net/headers.h"

#include "base/clock.h"

enum { MOST_SERVER_WORDS = 600, SHORTEST_SECRET = 4, NOTABLE_SKEW_SECONDS = 30 };

#define LOG_IN_AGAIN "run `gcloud auth application-default login`"

/* The first row whose sign is in the server's words wins. */
static const struct {
    const char *sign;
    const char *hint;
} remedies[] = {
    {"Invalid JWT Signature", "the key was deleted or rotated: create a new key for the account"},
    {"account not found", "the service account was deleted: restore it, or use another's key"},
    {"disabled_client", "the service account is disabled: enable it, or use another's key"},
    {"invalid_rapt", "your organization's session has ended: " LOG_IN_AGAIN},
    {"rapt_required", "your organization's session has ended: " LOG_IN_AGAIN},
    {"requires a quota project",
     "run `gcloud auth application-default set-quota-project PROJECT`, or give -quota_project"},
    {"permission to use project",
     "grant roles/serviceusage.serviceUsageConsumer on the quota project, or unset it"},
    {"insufficient authentication scopes",
     "give the VM or node pool the cloud-platform access scope"},
    {"SERVICE_DISABLED", "run `gcloud services enable iamcredentials.googleapis.com`"},
    {"iam.serviceAccounts.getAccessToken",
     "on the service account, grant the caller roles/iam.workloadIdentityUser (federation; map "
     "the attribute that the grant uses) or roles/iam.serviceAccountTokenCreator (all others)"},
    {"attribute condition",
     "check the provider's attribute condition against the token's claims; case matters"},
    {"invalid_target",
     "the audience must be the provider's full path with the project number, not its id: "
     "//iam.googleapis.com/projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/"
     "PROVIDER"},
    {"is stale to sign-in", "the subject token is too old: refresh the file that holds it"},
    {"Can't issue ID_TOKEN for job",
     "the credential file belongs to a job that has ended: authenticate in each job"},
};

static void add_words(struct ppu_buffer *words, const char *more)
{
    if (more && !strstr(ppu_buffer_text(words), more)) {
        ppu_buffer_printf(words, "%s%s", words->size ? ": " : "", more);
    }
}

/* OAuth errors are flat; Google's APIs nest theirs; others send what they like. */
static void collect_words(struct ppu_bytes body, struct ppu_buffer *words)
{
    PPU_AUTO_JSON *json = json_loadb(body.data, body.size, 0, NULL);
    const json_t *nested = json_object_get(json, "error");
    const json_t *details = json_object_get(nested, "details");
    add_words(words, ppu_json_text(json, "error"));
    add_words(words, ppu_json_text(json, "error_description"));
    add_words(words, ppu_json_text(json, "error_subtype"));
    add_words(words, ppu_json_text(json, "message"));
    add_words(words, ppu_json_text(nested, "status"));
    for (size_t i = 0; i < json_array_size(details); i++) {
        add_words(words, ppu_json_text(json_array_get(details, i), "reason"));
    }
    add_words(words, ppu_json_text(nested, "message"));
    /* Unknown JSON is left out, since it might hold a token. */
    if (!json) {
        ppu_buffer_add(words, ppu_bytes_trim(body));
    }
}

static size_t secret_at(struct ppu_bytes text, const struct ppu_names *secrets)
{
    for (size_t i = 0; i < secrets->count; i++) {
        size_t size = strlen(secrets->items[i]);
        if (size >= SHORTEST_SECRET && ppu_bytes_starts(text, secrets->items[i])) {
            return size;
        }
    }
    return 0;
}

static void add_without_secrets(struct ppu_buffer *out, struct ppu_bytes text,
                                const struct ppu_names *secrets)
{
    while (text.size && out->size < MOST_SERVER_WORDS) {
        size_t hidden = secret_at(text, secrets);
        if (hidden) {
            ppu_buffer_puts(out, "[secret]");
        } else {
            ppu_buffer_append(out, ppu_is_space(text.data[0]) ? " " : text.data, 1);
        }
        text = ppu_bytes_skip(text, hidden ? hidden : 1);
    }
}

static bool is_retryable(long status, const char *words)
{
    return status == 408 || status == 429 || (status >= 500 && status != 501) ||
           strstr(words, "internal_failure") || strstr(words, "server_error") ||
           strstr(words, "temporarily_unavailable");
}

static void hint_at_clock(const struct ppu_http_reply *reply, struct ppu_error *err)
{
    long long ahead = (ppu_clock_now() - ppu_http_server_time(reply)) / PPU_SECOND;
    if (llabs(ahead) < NOTABLE_SKEW_SECONDS) {
        ppu_error_hint(err, "check this machine's clock");
    } else {
        ppu_error_hint(err, "this machine's clock is %lld s %s the server's: synchronize it",
                       llabs(ahead), ahead > 0 ? "ahead of" : "behind");
    }
}

static const char *choose_hint(const struct ppu_auth_call *call, const char *words)
{
    for (size_t i = 0; i < PPU_COUNT(remedies); i++) {
        if (strstr(words, remedies[i].sign)) {
            return remedies[i].hint;
        }
    }
    return call->reply.status / 100 == 3
               ? "redirects are not followed with credentials: use the final URL"
               : call->hint;
}

ppu_status ppu_auth_call_explain_refusal(const struct ppu_auth_call *call, struct ppu_error *err)
{
    PPU_AUTO_SECRET raw = {0};
    PPU_AUTO_BUFFER safe = {0};
    collect_words(ppu_buffer_bytes(&call->reply.body), &raw);
    add_without_secrets(&safe, ppu_buffer_bytes(&raw), &call->secrets);
    if (raw.failed || safe.failed) {
        return ppu_out_of_memory(err);
    }
    const char *words = ppu_buffer_text(&safe);
    ppu_status status = is_retryable(call->reply.status, words) ? PPU_TRANSIENT : PPU_AUTH;
    ppu_error_set(err, status, status == PPU_AUTH ? choose_hint(call, words) : NULL, "HTTP %ld%s%s",
                  call->reply.status, *words ? ": " : "", words);
    if (strstr(words, "reasonable timeframe") || strstr(words, "iat and exp")) {
        hint_at_clock(&call->reply, err);
    }
    return status;
}

/* The service account that is attached to a VM, a pod or a build on Google Cloud. */
#include "auth/credential.h"

#include "base/file.h"
#include "base/text.h"
#include "net/backoff.h"
#include "net/headers.h"

#include <strings.h>

/* A new GKE pod may wait ten seconds for its server. */
enum { PATIENCE_SECONDS = 15, TRIES_IF_POSSIBLE = 3 };

/* How likely it is that a metadata server is there. */
enum likelihood { UNLIKELY, POSSIBLE, EXPECTED };

/* Sandboxes such as Cloud Run's and App Engine's show no firmware. */
static ppu_status ask_firmware(enum likelihood *likelihood, struct ppu_error *err)
{
    PPU_AUTO_BUFFER product = {0};
    ppu_status status = ppu_file_read("/sys/class/dmi/id/product_name", 4096, &product, NULL, err);
    struct ppu_bytes name = ppu_bytes_trim(ppu_buffer_bytes(&product));
    *likelihood = !name.size ? POSSIBLE : ppu_bytes_starts(name, "Google") ? EXPECTED : UNLIKELY;
    return status == PPU_NO_MEMORY ? status : PPU_OK;
}

static ppu_status probe(const char *host, bool expected, bool is_first,
                        const struct ppu_cancel *cancel, struct ppu_error *err)
{
    PPU_AUTO_FREE char *url = ppu_format("http://%s/", host);
    PPU_AUTO(ppu_names_free) struct ppu_names headers = {0};
    if (!url || !ppu_names_add(&headers, "Metadata-Flavor: Google")) {
        return ppu_out_of_memory(err);
    }
    const struct ppu_http_request request = {.url = url,
                                             .headers = &headers,
                                             .timeout = (expected || !is_first ? 2000 : 750) *
                                                        PPU_MILLISECOND,
                                             .max_size = PPU_MOST_SECRET_BYTES,
                                             .never_proxy = true,
                                             .cancel = cancel};
    PPU_AUTO_REPLY reply = {0};
    PPU_TRY(ppu_http_send(&request, &reply, err));
    /* Other clouds answer at the same address. */
    if (!expected && !ppu_bytes_is(ppu_http_header(&reply, "Metadata-Flavor"), "Google")) {
        return ppu_fail(err, PPU_AUTH, NULL, "what answers is not Google's");
    }
    return PPU_OK;
}

static ppu_status wait_for_server(const char *host, enum likelihood likelihood,
                                  const struct ppu_cancel *cancel, struct ppu_error *err)
{
    int64_t deadline = ppu_clock_steady() + PATIENCE_SECONDS * PPU_SECOND;
    for (unsigned failures = 1;; failures++) {
        ppu_status status = probe(host, likelihood == EXPECTED, failures == 1, cancel, err);
        if (status == PPU_OK || status == PPU_NO_MEMORY || status == PPU_INTERRUPTED) {
            return status;
        }
        bool is_worth_more = likelihood == EXPECTED
                                 ? ppu_clock_steady() < deadline
                                 : likelihood == POSSIBLE && failures < TRIES_IF_POSSIBLE;
        if (status != PPU_TRANSIENT || !is_worth_more) {
            return ppu_fail(err, PPU_AUTH, NULL, "at %s: %s", host, err->message);
        }
        ppu_sleep(cancel,
                  ppu_backoff(failures, 100 * PPU_MILLISECOND, PPU_SECOND / 2, ppu_random()));
    }
}

ppu_status ppu_metadata_find(struct ppu_credential **credential, const struct ppu_cancel *cancel,
                             struct ppu_error *err)
{
    const char *disabled = ppu_env("NO_GCE_CHECK");
    if (disabled && strcasecmp(disabled, "true") == 0) {
        return ppu_fail(err, PPU_AUTH, NULL, "skipped, as NO_GCE_CHECK is true");
    }
    const char *host = ppu_env("GCE_METADATA_HOST");
    enum likelihood likelihood = host ? EXPECTED : POSSIBLE;
    host = host ? host : ppu_env("GCE_METADATA_IP");
    if (!host) {
        host = PPU_DEFAULT_METADATA_HOST;
        PPU_TRY(ask_firmware(&likelihood, err));
    }
    PPU_TRY(wait_for_server(host, likelihood, cancel, err));
    PPU_AUTO_JSON *json = json_pack("{ss}", "host", host);
    return ppu_credential_new(&ppu_metadata_kind, json, credential, err);
}

static void prepare(struct ppu_auth_call *call, const struct ppu_auth_setup *setup, const char *url)
{
    *call = (struct ppu_auth_call){
        .setup = setup,
        .purpose = "asking the metadata server",
        .hint = "attach a service account to this VM, pod or build",
        .url = url,
        .peer = PPU_PEER_METADATA,
    };
    ppu_auth_call_header(call, "Metadata-Flavor", "Google");
}

ppu_status ppu_metadata_get(const struct ppu_credential *credential,
                            const struct ppu_auth_setup *setup, const char *path,
                            struct ppu_buffer *value, struct ppu_error *err)
{
    PPU_AUTO_FREE char *url = ppu_format("http://%s/computeMetadata/v1/%s",
                                         ppu_json_text(credential->json, "host"), path);
    if (!url) {
        return ppu_out_of_memory(err);
    }
    PPU_AUTO_AUTH_CALL call = {0};
    prepare(&call, setup, url);
    PPU_TRY(ppu_auth_call_send(&call, err));
    ppu_buffer_add(value, ppu_bytes_trim(ppu_buffer_bytes(&call.reply.body)));
    return ppu_buffer_check(value, err);
}

static ppu_status load(struct ppu_credential *credential, struct ppu_error *err)
{
    return ppu_credential_name(credential, ppu_strdup("this machine's service account"), err);
}

static ppu_status fetch(struct ppu_credential *credential, const struct ppu_auth_setup *setup,
                        const char *scope, struct ppu_token *token, struct ppu_error *err)
{
    PPU_AUTO_BUFFER url = {0};
    ppu_buffer_printf(
        &url, "http://%s/computeMetadata/v1/instance/service-accounts/default/token?scopes=",
        ppu_json_text(credential->json, "host"));
    ppu_escape_url(&url, ppu_bytes_of(scope), "-._~");
    PPU_TRY(ppu_buffer_check(&url, err));
    PPU_AUTO_AUTH_CALL call = {0};
    prepare(&call, setup, ppu_buffer_text(&url));
    return ppu_auth_call_send_for_token(&call, token, err);
}

const struct ppu_credential_kind ppu_metadata_kind = {"metadata server", load, fetch};

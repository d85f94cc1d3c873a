#include "auth/metadata.h"

#include "base/file.h"
#include "base/text.h"
#include "net/backoff.h"

#include <strings.h>

/* A new GKE pod may wait ten seconds for its server. */
enum { PATIENCE_SECONDS = 15 };

static ppu_status read_machine_hint(bool *on_google, struct ppu_error *err)
{
    PPU_AUTO_BUFFER product = {0};
    ppu_status status = ppu_file_read("/sys/class/dmi/id/product_name", 4096, &product, NULL, err);
    *on_google = status == PPU_OK && ppu_bytes_starts(ppu_buffer_bytes(&product), "Google");
    return status == PPU_NO_MEMORY ? status : PPU_OK;
}

static ppu_status probe(const char *host, bool expected, const struct ppu_cancel *cancel,
                        struct ppu_error *err)
{
    PPU_AUTO_FREE char *url = ppu_format("http://%s/", host);
    PPU_AUTO(ppu_names_free) struct ppu_names headers = {0};
    if (!url || !ppu_names_add(&headers, "Metadata-Flavor: Google")) {
        return ppu_out_of_memory(err);
    }
    const struct ppu_http_request request = {.url = url,
                                             .headers = &headers,
                                             .timeout = (expected ? 2000 : 750) * PPU_MILLISECOND,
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

static ppu_status wait_for_server(const char *host, bool expected, const struct ppu_cancel *cancel,
                                  struct ppu_error *err)
{
    int64_t deadline = ppu_clock_steady() + PATIENCE_SECONDS * PPU_SECOND;
    for (unsigned failures = 1;; failures++) {
        ppu_status status = probe(host, expected, cancel, err);
        if (status == PPU_OK || status == PPU_NO_MEMORY || status == PPU_INTERRUPTED) {
            return status;
        }
        if (status != PPU_TRANSIENT || !expected || ppu_clock_steady() >= deadline) {
            return ppu_fail(err, PPU_AUTH, NULL, "at %s: %s", host, err->message);
        }
        ppu_sleep(cancel, ppu_backoff(failures, 100 * PPU_MILLISECOND, PPU_SECOND / 2));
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
    bool expected = host != NULL;
    host = host ? host : ppu_env("GCE_METADATA_IP");
    if (!host) {
        host = PPU_DEFAULT_METADATA_HOST;
        PPU_TRY(read_machine_hint(&expected, err));
    }
    PPU_TRY(wait_for_server(host, expected, cancel, err));
    PPU_AUTO_JSON *json = json_pack("{ss}", "host", host);
    return ppu_credential_new(&ppu_metadata_kind, json, credential, err);
}

static void prepare(struct ppu_hop *hop, const struct ppu_hop_setup *setup, const char *url)
{
    *hop = (struct ppu_hop){
        .setup = setup,
        .purpose = "asking the metadata server",
        .hint = "attach a service account to this VM, pod or build",
        .url = url,
        .peer = PPU_PEER_METADATA,
    };
    ppu_hop_header(hop, "Metadata-Flavor", "Google");
}

ppu_status ppu_metadata_get(const struct ppu_credential *credential,
                            const struct ppu_hop_setup *setup, const char *path,
                            struct ppu_buffer *value, struct ppu_error *err)
{
    PPU_AUTO_FREE char *url = ppu_format("http://%s/computeMetadata/v1/%s",
                                         ppu_json_text(credential->json, "host"), path);
    if (!url) {
        return ppu_out_of_memory(err);
    }
    PPU_AUTO_HOP hop = {0};
    prepare(&hop, setup, url);
    PPU_TRY(ppu_hop_send(&hop, err));
    ppu_buffer_add(value, ppu_bytes_trim(ppu_buffer_bytes(&hop.reply.body)));
    return ppu_buffer_check(value, err);
}

static ppu_status load(struct ppu_credential *credential, struct ppu_error *err)
{
    return ppu_credential_name(credential, ppu_strdup("this machine's service account"), err);
}

static ppu_status fetch(struct ppu_credential *credential, const struct ppu_hop_setup *setup,
                        const char *scope, struct ppu_token *token, struct ppu_error *err)
{
    PPU_AUTO_BUFFER url = {0};
    ppu_buffer_printf(
        &url, "http://%s/computeMetadata/v1/instance/service-accounts/default/token?scopes=",
        ppu_json_text(credential->json, "host"));
    ppu_escape_url(&url, ppu_bytes_of(scope), "-._~");
    PPU_TRY(ppu_buffer_check(&url, err));
    PPU_AUTO_HOP hop = {0};
    prepare(&hop, setup, ppu_buffer_text(&url));
    return ppu_hop_send_for_token(&hop, token, err);
}

const struct ppu_credential_kind ppu_metadata_kind = {"metadata server", load, fetch};

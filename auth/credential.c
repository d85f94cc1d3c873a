#include "auth/credential.h"

#include "base/text.h"
#include "net/base64.h"

#include <openssl/evp.h>

static const struct ppu_credential_kind *const file_kinds[] = {
    &ppu_service_account_kind, &ppu_authorized_user_kind, &ppu_external_account_kind,
    &ppu_external_user_kind,   &ppu_impersonated_kind,
};

void ppu_credential_drop(struct ppu_credential **credential)
{
    struct ppu_credential *dropped = PPU_TAKE(*credential);
    if (dropped) {
        ppu_credential_drop(&dropped->source);
        ppu_json_drop(&dropped->json);
        EVP_PKEY_free(dropped->key);
        ppu_secret_free(&dropped->secret);
        free(dropped->identity);
        free(dropped);
    }
}

ppu_status ppu_credential_new(const struct ppu_credential_kind *kind, json_t *json,
                              struct ppu_credential **credential, struct ppu_error *err)
{
    PPU_AUTO_CREDENTIAL *fresh = json ? ppu_calloc(1, sizeof *fresh) : NULL;
    if (!fresh) {
        return ppu_out_of_memory(err);
    }
    fresh->kind = kind;
    fresh->json = json_incref(json);
    PPU_TRY(kind->load(fresh, err));
    *credential = PPU_TAKE(fresh);
    return PPU_OK;
}

ppu_status ppu_credential_name(struct ppu_credential *credential, char *identity,
                               struct ppu_error *err)
{
    credential->identity = identity;
    return identity ? PPU_OK : ppu_out_of_memory(err);
}

const char *ppu_credential_url(const struct ppu_credential *credential, const char *field,
                               const char *fallback)
{
    const char *url = ppu_json_text(credential->json, field);
    return url ? url : fallback;
}

ppu_status ppu_universe_check(const char *domain, struct ppu_error *err)
{
    if (domain && strcmp(domain, "googleapis.com") != 0) {
        return ppu_fail(err, PPU_AUTH, "only googleapis.com is supported",
                        "the universe \"%.80s\" is not supported", domain);
    }
    return PPU_OK;
}

ppu_status ppu_credential_from_json(json_t *json, struct ppu_credential **credential,
                                    struct ppu_error *err)
{
    if (json_object_get(json, "installed") || json_object_get(json, "web")) {
        return ppu_fail(err, PPU_AUTH,
                        "use a service account key, or run `gcloud auth application-default login`",
                        "this is an OAuth client's file, not a credential");
    }
    PPU_REQUIRE(json, err, "type");
    PPU_TRY(ppu_universe_check(ppu_json_text(json, "universe_domain"), err));
    const char *type = ppu_json_text(json, "type");
    for (size_t i = 0; i < PPU_COUNT(file_kinds); i++) {
        if (strcmp(type, file_kinds[i]->type) == 0) {
            PPU_TRY_AT(ppu_credential_new(file_kinds[i], json, credential, err), err, "%s", type);
            return PPU_OK;
        }
    }
    ppu_error_set(err, PPU_AUTH, "the supported types are",
                  "the credential type \"%.60s\" is not supported", type);
    for (size_t i = 0; i < PPU_COUNT(file_kinds); i++) {
        ppu_error_hint(err, "%s%s %s", err->hint, i ? "," : "", file_kinds[i]->type);
    }
    return PPU_AUTH;
}

ppu_status ppu_credential_parse(struct ppu_bytes content, struct ppu_credential **credential,
                                struct ppu_error *err)
{
    PPU_AUTO_SECRET utf8 = {0};
    PPU_AUTO_SECRET unwrapped = {0};
    PPU_AUTO_SECRET unwrapped_utf8 = {0};
    ppu_text_decode(&content, &utf8);
    if (ppu_base64_decode(&unwrapped, content)) {
        content = ppu_buffer_bytes(&unwrapped);
        ppu_text_decode(&content, &unwrapped_utf8);
    }
    if (utf8.failed || unwrapped.failed || unwrapped_utf8.failed) {
        return ppu_out_of_memory(err);
    }
    const char *hint = "use the JSON file exactly as Google issued it, or its base64";
    if (!ppu_bytes_starts(ppu_bytes_trim(content), "{")) {
        return ppu_fail(err, PPU_AUTH, hint, "%s",
                        content.size ? "neither JSON nor base64 of JSON" : "it is empty");
    }
    PPU_AUTO_JSON *json = NULL;
    ppu_status status = ppu_json_parse(content, &json, err);
    if (status == PPU_OK) {
        status = ppu_credential_from_json(json, credential, err);
    }
    if (status == PPU_AUTH && !*err->hint) {
        ppu_error_hint(err, "%s", hint);
    }
    return status;
}

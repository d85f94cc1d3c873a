/* A credential of any kind. A new kind is one file, and one row in credential.c. */
#ifndef PPU_AUTH_CREDENTIAL_H
#define PPU_AUTH_CREDENTIAL_H

#include "auth/call.h"

#include <openssl/types.h>

#define PPU_SCOPE_PROFILER "https://www.googleapis.com/auth/monitoring.write"
#define PPU_SCOPE_PLATFORM "https://www.googleapis.com/auth/cloud-platform"
#define PPU_DEFAULT_TOKEN_URI "https://oauth2.googleapis.com/token"
#define PPU_DEFAULT_STS_URL "https://sts.googleapis.com/v1/token"
#define PPU_DEFAULT_IAM_URL "https://iamcredentials.googleapis.com/"
#define PPU_DEFAULT_METADATA_HOST "169.254.169.254"

/* Belongs to one thread at a time. */
struct ppu_credential {
    const struct ppu_credential_kind *kind;
    json_t *json;                  /* The file; kinds without one make up their own. */
    struct ppu_credential *source; /* Who impersonates. */
    EVP_PKEY *key;
    struct ppu_buffer secret; /* A token that was read, or a refresh token that was renewed. */
    char *identity;
    bool is_direct_federation;
};

struct ppu_credential_kind {
    const char *type;
    /* Checks `json` without a request, and sets `identity`. */
    ppu_status (*load)(struct ppu_credential *credential, struct ppu_error *err);
    ppu_status (*fetch)(struct ppu_credential *credential, const struct ppu_auth_setup *setup,
                        const char *scope, struct ppu_token *token, struct ppu_error *err);
};

extern const struct ppu_credential_kind ppu_service_account_kind, ppu_authorized_user_kind,
    ppu_external_account_kind, ppu_external_user_kind, ppu_impersonated_kind, ppu_metadata_kind,
    ppu_token_file_kind;

/* Reads a credential file's content, also in UTF-16 or base64. Touches no file or network. */
ppu_status ppu_credential_parse(struct ppu_bytes content, struct ppu_credential **credential,
                                struct ppu_error *err) PPU_MUST_CHECK;
/* These two take their own reference to `json`. A NULL `json` counts as lack of memory. */
ppu_status ppu_credential_from_json(json_t *json, struct ppu_credential **credential,
                                    struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_credential_new(const struct ppu_credential_kind *kind, json_t *json,
                              struct ppu_credential **credential, struct ppu_error *err)
    PPU_MUST_CHECK;
ppu_status ppu_token_file_open(const char *path, struct ppu_credential **credential,
                               const struct ppu_cancel *cancel, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_credential_drop(struct ppu_credential **credential);
#define PPU_AUTO_CREDENTIAL PPU_AUTO(ppu_credential_drop) struct ppu_credential

/* For `load`: stores an identity that ppu_format or ppu_strdup has just returned. */
ppu_status ppu_credential_name(struct ppu_credential *credential, char *identity,
                               struct ppu_error *err) PPU_MUST_CHECK;
/* The URL in the file's `field`, else `fallback`. */
const char *ppu_credential_url(const struct ppu_credential *credential, const char *field,
                               const char *fallback);
/* NULL means the default universe. */
ppu_status ppu_universe_check(const char *domain, struct ppu_error *err) PPU_MUST_CHECK;

/* search.c takes the first place that has a credential: the flags, GOOGLE_APPLICATION_CREDENTIALS,
 * gcloud's login, the metadata server. A broken one ends the search, so that it never selects
 * another identity. `place` gets words for the user. */
ppu_status ppu_credential_search(const struct ppu_auth_options *options,
                                 struct ppu_credential **credential, struct ppu_buffer *place,
                                 bool *none_found, struct ppu_error *err) PPU_MUST_CHECK;

/* metadata.c */

/* PPU_AUTH, with a few words on why, when there is no metadata server. */
ppu_status ppu_metadata_find(struct ppu_credential **credential, const struct ppu_cancel *cancel,
                             struct ppu_error *err) PPU_MUST_CHECK;
/* Appends the value at `path`, which is relative to computeMetadata/v1/. */
ppu_status ppu_metadata_get(const struct ppu_credential *credential,
                            const struct ppu_auth_setup *setup, const char *path,
                            struct ppu_buffer *value, struct ppu_error *err) PPU_MUST_CHECK;

#endif

/* Acting as a service account, through the IAM Credentials API. */
#ifndef PPU_AUTH_IMPERSONATED_H
#define PPU_AUTH_IMPERSONATED_H

#include "auth/credential.h"

#define PPU_IMPERSONATION_URL "service_account_impersonation_url"

/* The account that an impersonation URL names; empty if it names none. `url` may be NULL. */
struct ppu_bytes ppu_impersonation_target(const char *url);
/* Checks the impersonation fields of the credential's file, and sets its identity. */
ppu_status ppu_impersonation_load(struct ppu_credential *credential, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Trades the caller's token for the account's. */
ppu_status ppu_impersonation_fetch(const struct ppu_credential *credential,
                                   const struct ppu_auth_setup *setup,
                                   const struct ppu_token *caller, const char *scope,
                                   struct ppu_token *token, struct ppu_error *err) PPU_MUST_CHECK;
/* Makes `*credential` the source of a new one. `accounts` is as gcloud takes it: any delegates and
 * then the target, joined by commas. */
ppu_status ppu_impersonate(const char *accounts, struct ppu_credential **credential,
                           struct ppu_error *err) PPU_MUST_CHECK;

#endif

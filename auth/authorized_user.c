/* The refresh token that `gcloud auth application-default login` leaves. */
#include "auth/credential.h"

static ppu_status load(struct ppu_credential *credential, struct ppu_error *err)
{
    PPU_REQUIRE(credential->json, err, "client_id", "client_secret", "refresh_token");
    PPU_TRY(
        ppu_auth_call_check_url(ppu_credential_url(credential, "token_uri", PPU_DEFAULT_TOKEN_URI),
                                "token_uri", PPU_PEER_TOKEN_SERVICE, err));
    const char *account = ppu_json_text(credential->json, "account");
    return ppu_credential_name(credential,
                               ppu_strdup(account ? account : "the user of gcloud's login"), err);
}

static ppu_status fetch(struct ppu_credential *credential, const struct ppu_auth_setup *setup,
                        const char *scope, struct ppu_token *token, struct ppu_error *err)
{
    (void)scope; /* Fixed at login. */
    PPU_AUTO_AUTH_CALL call = {
        .setup = setup,
        .purpose = "refreshing the login",
        .hint = "run `gcloud auth application-default login`; `gcloud auth login` is separate",
        .url = ppu_credential_url(credential, "token_uri", PPU_DEFAULT_TOKEN_URI),
    };
    ppu_auth_call_field(&call, "grant_type", "refresh_token");
    ppu_auth_call_field(&call, "client_id", ppu_json_text(credential->json, "client_id"));
    ppu_auth_call_secret_field(&call, "client_secret",
                               ppu_json_text(credential->json, "client_secret"));
    ppu_auth_call_secret_field(&call, "refresh_token",
                               ppu_json_text(credential->json, "refresh_token"));
    return ppu_auth_call_send_for_token(&call, token, err);
}

const struct ppu_credential_kind ppu_authorized_user_kind = {"authorized_user", load, fetch};

/* gcloud's login through Workforce Identity Federation. */
#include "auth/credential.h"

static ppu_status load(struct ppu_credential *credential, struct ppu_error *err)
{
    const json_t *json = credential->json;
    PPU_REQUIRE(json, err, "client_id", "client_secret", "refresh_token", "token_url");
    PPU_TRY(ppu_auth_call_check_url(ppu_json_text(json, "token_url"), "token_url",
                                    PPU_PEER_TOKEN_SERVICE, err));
    ppu_secret_set(&credential->secret, ppu_bytes_of(ppu_json_text(json, "refresh_token")));
    PPU_TRY(ppu_buffer_check(&credential->secret, err));
    const char *audience = ppu_json_text(json, "audience");
    return ppu_credential_name(
        credential, ppu_format("a user of %s", audience ? audience : "a workforce pool"), err);
}

/* The server may replace the refresh token, after which the old one is void. */
static ppu_status keep_renewed(struct ppu_credential *credential, struct ppu_bytes body,
                               struct ppu_error *err)
{
    PPU_AUTO_JSON *reply = NULL;
    PPU_TRY(ppu_json_parse(body, &reply, err));
    const char *renewed = ppu_json_text(reply, "refresh_token");
    if (renewed) {
        ppu_secret_set(&credential->secret, ppu_bytes_of(renewed));
    }
    return ppu_buffer_check(&credential->secret, err);
}

static ppu_status fetch(struct ppu_credential *credential, const struct ppu_auth_setup *setup,
                        const char *scope, struct ppu_token *token, struct ppu_error *err)
{
    (void)scope; /* Fixed at login. */
    PPU_AUTO_AUTH_CALL call = {
        .setup = setup,
        .purpose = "refreshing the workforce login",
        .hint = "run `gcloud auth application-default login --login-config=FILE`",
        .url = ppu_json_text(credential->json, "token_url"),
    };
    ppu_auth_call_basic_login(&call, ppu_json_text(credential->json, "client_id"),
                              ppu_json_text(credential->json, "client_secret"));
    ppu_auth_call_field(&call, "grant_type", "refresh_token");
    ppu_auth_call_secret_field(&call, "refresh_token", ppu_buffer_text(&credential->secret));
    PPU_TRY(ppu_auth_call_send_for_token(&call, token, err));
    return keep_renewed(credential, ppu_buffer_bytes(&call.reply.body), err);
}

const struct ppu_credential_kind ppu_external_user_kind = {"external_account_authorized_user", load,
                                                           fetch};

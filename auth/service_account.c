/* A service account key: a signed JWT, exchanged for a token (RFC 7523). */
#include "auth/credential.h"

#include "base/clock.h"
#include "net/base64.h"

#include <openssl/err.h>
#include <openssl/pem.h>

/* Backdating keeps a slightly fast clock from issuing the JWT in the future. */
enum { BACKDATE_SECONDS = 10, JWT_SECONDS = 3600 };

/* Secret stores escape the line ends once more, or several times. PEM has no other backslash. */
static void unescape_line_ends(struct ppu_buffer *out, const char *pem)
{
    for (bool escaped = false; *pem; escaped = *pem++ == '\\') {
        if (escaped && (*pem == 'n' || *pem == 'r')) {
            ppu_buffer_puts(out, *pem == 'n' ? "\n" : "");
        } else if (*pem != '\\') {
            ppu_buffer_putc(out, *pem);
        }
    }
}

static ppu_status load(struct ppu_credential *credential, struct ppu_error *err)
{
    PPU_REQUIRE(credential->json, err, "client_email", "private_key");
    PPU_TRY(
        ppu_auth_call_check_url(ppu_credential_url(credential, "token_uri", PPU_DEFAULT_TOKEN_URI),
                                "token_uri", PPU_PEER_TOKEN_SERVICE, err));
    PPU_AUTO_SECRET pem = {0};
    unescape_line_ends(&pem, ppu_json_text(credential->json, "private_key"));
    PPU_TRY(ppu_buffer_check(&pem, err));
    BIO *stream = BIO_new_mem_buf(ppu_buffer_text(&pem), -1);
    /* The empty passphrase keeps OpenSSL from asking for one at the terminal. */
    credential->key = stream ? PEM_read_bio_PrivateKey(stream, NULL, NULL, (char[]){""}) : NULL;
    BIO_free(stream);
    ERR_clear_error();
    if (!credential->key || !EVP_PKEY_is_a(credential->key, "RSA")) {
        return ppu_fail(err, PPU_AUTH, NULL, "private_key is not an RSA key in PEM form");
    }
    return ppu_credential_name(credential,
                               ppu_strdup(ppu_json_text(credential->json, "client_email")), err);
}

static ppu_status add_signature(EVP_PKEY *key, struct ppu_buffer *jwt, struct ppu_error *err)
{
    size_t size = (size_t)EVP_PKEY_get_size(key);
    PPU_AUTO_FREE unsigned char *signature = ppu_malloc(size);
    if (!signature || jwt->failed) {
        return ppu_out_of_memory(err);
    }
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    bool done = signer && EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, key) == 1 &&
                EVP_DigestSign(signer, signature, &size, (uint8_t *)jwt->data, jwt->size) == 1;
    EVP_MD_CTX_free(signer);
    if (!done) {
        ERR_clear_error();
        return ppu_fail(err, PPU_AUTH, "create a new key", "OpenSSL cannot sign with the key");
    }
    ppu_buffer_putc(jwt, '.');
    ppu_base64url_encode(jwt, (struct ppu_bytes){(char *)signature, size});
    return ppu_buffer_check(jwt, err);
}

static void add_part(struct ppu_buffer *jwt, const json_t *part)
{
    PPU_AUTO_BUFFER text = {0};
    ppu_json_write(&text, part, JSON_COMPACT);
    jwt->failed |= text.failed;
    ppu_base64url_encode(jwt, ppu_buffer_bytes(&text));
}

static ppu_status make_jwt(const struct ppu_credential *credential, const char *audience,
                           const char *scope, struct ppu_buffer *jwt, struct ppu_error *err)
{
    json_int_t issued = ppu_clock_now() / PPU_SECOND - BACKDATE_SECONDS;
    PPU_AUTO_JSON *header = json_pack("{ss ss ss*}", "alg", "RS256", "typ", "JWT", "kid",
                                      ppu_json_text(credential->json, "private_key_id"));
    PPU_AUTO_JSON *claims =
        json_pack("{sI sI ss ss ss}", "iat", issued, "exp", issued + JWT_SECONDS, "iss",
                  credential->identity, "scope", scope, "aud", audience);
    add_part(jwt, header);
    ppu_buffer_putc(jwt, '.');
    add_part(jwt, claims);
    return add_signature(credential->key, jwt, err);
}

static ppu_status fetch(struct ppu_credential *credential, const struct ppu_auth_setup *setup,
                        const char *scope, struct ppu_token *token, struct ppu_error *err)
{
    PPU_AUTO_AUTH_CALL call = {
        .setup = setup,
        .purpose = "exchanging the key for a token",
        .hint = "check that the key and its service account exist and are enabled",
        .url = ppu_credential_url(credential, "token_uri", PPU_DEFAULT_TOKEN_URI),
    };
    PPU_AUTO_SECRET jwt = {0};
    PPU_TRY(make_jwt(credential, call.url, scope, &jwt, err));
    ppu_auth_call_field(&call, "grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
    ppu_auth_call_secret_field(&call, "assertion", ppu_buffer_text(&jwt));
    return ppu_auth_call_send_for_token(&call, token, err);
}

const struct ppu_credential_kind ppu_service_account_kind = {"service_account", load, fetch};

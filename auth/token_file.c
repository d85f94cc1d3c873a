/* -access_token_file names a token that something else obtains, and may replace while we run. So
 * the file is read again every minute, and whenever the server rejects the token. */
#include "auth/credential.h"

#include <sys/stat.h>

enum { REREAD_SECONDS = 60 };

static ppu_status read_token(struct ppu_credential *credential, const struct ppu_cancel *cancel,
                             struct ppu_error *err)
{
    PPU_TRY(
        ppu_secret_read(ppu_json_text(credential->json, "path"), &credential->secret, cancel, err));
    struct ppu_bytes token = ppu_buffer_bytes(&credential->secret);
    if (!ppu_is_header_word(token) || ppu_bytes_starts(token, "{")) {
        return ppu_fail(err, PPU_AUTH,
                        "write the output of `gcloud auth print-access-token` to it; a JSON key "
                        "belongs in -credentials",
                        "the file does not hold one access token");
    }
    return PPU_OK;
}

static ppu_status load(struct ppu_credential *credential, struct ppu_error *err)
{
    return ppu_credential_name(credential, ppu_strdup("the owner of the access token"), err);
}

static ppu_status fetch(struct ppu_credential *credential, const struct ppu_auth_setup *setup,
                        const char *scope, struct ppu_token *token, struct ppu_error *err)
{
    (void)scope;
    /* A pipe can be read only once. */
    struct stat info;
    if (stat(ppu_json_text(credential->json, "path"), &info) == 0 && S_ISREG(info.st_mode)) {
        ppu_status status = read_token(credential, setup->cancel, err);
        /* Its writer may just have cut it short, so the old token serves meanwhile. */
        if (status == PPU_AUTH && !credential->secret.size) {
            return ppu_fail(err, PPU_TRANSIENT, "write the token to another file, and rename that",
                            "-access_token_file: the file has become empty");
        }
        PPU_TRY_AT(status, err, "-access_token_file");
    }
    return ppu_token_set(token, ppu_buffer_text(&credential->secret), REREAD_SECONDS, err);
}

const struct ppu_credential_kind ppu_token_file_kind = {"access token", load, fetch};

ppu_status ppu_token_file_open(const char *path, struct ppu_credential **credential,
                               const struct ppu_cancel *cancel, struct ppu_error *err)
{
    PPU_AUTO_JSON *json = json_pack("{so}", "path", json_string_nocheck(path));
    PPU_AUTO_CREDENTIAL *fresh = NULL;
    PPU_TRY(ppu_credential_new(&ppu_token_file_kind, json, &fresh, err));
    PPU_TRY(read_token(fresh, cancel, err));
    *credential = PPU_TAKE(fresh);
    return PPU_OK;
}

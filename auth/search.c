/* Looks for a credential in the places that Google's libraries look in, and in their order. */
#include "auth/credential.h"

#include "auth/gcloud.h"
#include "base/file.h"
#include "base/text.h"
#include "net/base64.h"

#include <errno.h>
#include <sys/stat.h>

#define VARIABLE "GOOGLE_APPLICATION_CREDENTIALS"

enum { SHORTEST_CREDENTIAL = 64 };

static ppu_status from_file(const char *path, struct ppu_credential **credential,
                            const struct ppu_cancel *cancel, struct ppu_error *err)
{
    PPU_AUTO_SECRET content = {0};
    ppu_status status = ppu_secret_read(path, &content, cancel, err);
    if (status == PPU_IO) {
        return ppu_fail(err, PPU_AUTH, "it must be the path of a JSON credential, or that JSON",
                        "%s", err->message);
    }
    PPU_TRY(status);
    return ppu_credential_parse(ppu_buffer_bytes(&content), credential, err);
}

/* `value` is a path, or the content itself. So it is never shown. */
static ppu_status from_path_or_content(const char *value, struct ppu_credential **credential,
                                       const struct ppu_cancel *cancel, struct ppu_error *err)
{
    struct ppu_bytes text = ppu_bytes_of(value);
    PPU_AUTO_SECRET decoded = {0};
    bool is_json = strchr(value, '{') && strchr(value, '"');
    bool is_base64 = ppu_base64_decode(&decoded, text) && decoded.size > SHORTEST_CREDENTIAL &&
                     memchr(decoded.data, '{', 8); /* A byte order mark may come first. */
    bool is_content = !ppu_file_exists(value) && (is_json || is_base64);
    PPU_TRY(ppu_buffer_check(&decoded, err));
    return is_content ? ppu_credential_parse(text, credential, err)
                      : from_file(value, credential, cancel, err);
}

/* A dangling link counts as present. A home folder that we may not enter does not. */
static bool is_present(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 || (errno != ENOENT && errno != ENOTDIR && errno != EACCES);
}

static ppu_status from_surroundings(struct ppu_credential **credential, struct ppu_buffer *place,
                                    bool *none_found, const struct ppu_cancel *cancel,
                                    struct ppu_error *err)
{
    struct ppu_path path = ppu_gcloud_path("application_default_credentials.json");
    const char *login = path.text;
    if (is_present(login)) {
        ppu_buffer_printf(place, "gcloud's login in %s", login);
        PPU_TRY_AT(from_file(login, credential, cancel, err), err, "%s", login);
        return PPU_OK;
    }
    ppu_buffer_puts(place, "the metadata server");
    ppu_status status = ppu_metadata_find(credential, cancel, err);
    if (status == PPU_AUTH) {
        *none_found = true;
        return ppu_fail(err, PPU_AUTH,
                        "run `gcloud auth application-default login` (`gcloud auth login` is "
                        "separate), or set " VARIABLE " to a credential file. Inside Docker on "
                        "Cloud Build, add --network=cloudbuild. -local DIR needs no account",
                        "no credentials found. Tried -credentials (not given), " VARIABLE
                        " (not set), %s (not found) and the metadata server (%s)",
                        *login ? login : "gcloud's login", err->message);
    }
    return status;
}

ppu_status ppu_credential_search(const struct ppu_auth_options *options,
                                 struct ppu_credential **credential, struct ppu_buffer *place,
                                 bool *none_found, struct ppu_error *err)
{
    const struct {
        const char *name;
        const char *value;
        ppu_status (*read)(const char *, struct ppu_credential **, const struct ppu_cancel *,
                           struct ppu_error *);
    } named[] = {
        {"-access_token_file", options->access_token_file, ppu_token_file_open},
        {"-credentials", options->credentials, from_path_or_content},
        {VARIABLE, ppu_env(VARIABLE), from_path_or_content},
    };
    if (ppu_bytes_of(options->access_token_file).size && ppu_bytes_of(options->credentials).size) {
        return ppu_fail(err, PPU_USAGE, NULL, "give -credentials or -access_token_file, not both");
    }
    for (size_t i = 0; i < PPU_COUNT(named); i++) {
        if (named[i].value && *named[i].value) {
            ppu_buffer_puts(place, named[i].name);
            PPU_TRY_AT(named[i].read(named[i].value, credential, options->cancel, err), err, "%s",
                       named[i].name);
            return PPU_OK;
        }
    }
    return from_surroundings(credential, place, none_found, options->cancel, err);
}

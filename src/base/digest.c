#include "base/digest.h"

#include <openssl/evp.h>

ppu_status ppu_digest_extend(struct ppu_digest *digest, struct ppu_bytes more,
                             struct ppu_error *err)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool done = context && EVP_DigestInit_ex(context, EVP_sha256(), NULL) &&
                EVP_DigestUpdate(context, digest->bytes, sizeof digest->bytes) &&
                EVP_DigestUpdate(context, more.data, more.size) &&
                EVP_DigestFinal_ex(context, digest->bytes, NULL);
    EVP_MD_CTX_free(context);
    return done ? PPU_OK : ppu_fail(err, PPU_FAILED, NULL, "OpenSSL cannot compute SHA-256");
}

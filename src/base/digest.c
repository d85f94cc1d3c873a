#include "base/digest.h"

#include "base/alloc.h"

#include <endian.h>
#include <openssl/evp.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t ppu_fingerprint(struct ppu_bytes bytes, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}

uint64_t ppu_fingerprint_number(uint64_t number, uint64_t seed)
{
    uint64_t little_endian = htole64(number);
    return XXH3_64bits_withSeed(&little_endian, sizeof little_endian, seed);
}

/* The state needs more alignment than malloc gives. */
struct ppu_fingerprinter {
    char room[sizeof(XXH3_state_t) + _Alignof(XXH3_state_t)];
};

static XXH3_state_t *state_of(struct ppu_fingerprinter *fingerprinter)
{
    return (void *)(fingerprinter->room + -(uintptr_t)fingerprinter % _Alignof(XXH3_state_t));
}

struct ppu_fingerprinter *ppu_fingerprinter_new(void)
{
    struct ppu_fingerprinter *fingerprinter = ppu_calloc(1, sizeof *fingerprinter);
    if (fingerprinter) {
        XXH3_64bits_reset(state_of(fingerprinter));
    }
    return fingerprinter;
}

void ppu_fingerprinter_add(struct ppu_fingerprinter *fingerprinter, struct ppu_bytes bytes)
{
    XXH3_64bits_update(state_of(fingerprinter), bytes.data, bytes.size);
}

uint64_t ppu_fingerprinter_result(struct ppu_fingerprinter *fingerprinter)
{
    return XXH3_64bits_digest(state_of(fingerprinter));
}

static void drop_context(EVP_MD_CTX **context)
{
    EVP_MD_CTX_free(*context);
}

ppu_status ppu_digest_extend_with_file(struct ppu_digest *digest, struct ppu_bytes more, int fd,
                                       struct ppu_error *err)
{
    PPU_AUTO(drop_context) EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool done = context && EVP_DigestInit_ex(context, EVP_sha256(), NULL) &&
                EVP_DigestUpdate(context, digest->bytes, sizeof digest->bytes) &&
                EVP_DigestUpdate(context, more.data, more.size);
    char block[16 << 10];
    off_t at = fd < 0 ? 0 : lseek(fd, 0, SEEK_CUR);
    for (ssize_t got; done && fd >= 0 && (got = pread(fd, block, sizeof block, at)); at += got) {
        if (got < 0) {
            return ppu_fail_errno(err, "cannot read");
        }
        done = EVP_DigestUpdate(context, block, (size_t)got);
    }
    return done && EVP_DigestFinal_ex(context, digest->bytes, NULL)
               ? PPU_OK
               : ppu_fail(err, PPU_FAILED, NULL, "OpenSSL cannot compute SHA-256");
}

ppu_status ppu_digest_extend(struct ppu_digest *digest, struct ppu_bytes more,
                             struct ppu_error *err)
{
    return ppu_digest_extend_with_file(digest, more, -1, err);
}

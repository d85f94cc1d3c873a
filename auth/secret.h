/* Holders of secrets, which are wiped when they are freed. */
#ifndef PPU_AUTH_SECRET_H
#define PPU_AUTH_SECRET_H

#include "auth/auth.h"
#include "base/json.h"

#define PPU_AUTO_SECRET PPU_AUTO(ppu_secret_free) struct ppu_buffer

enum { PPU_MOST_SECRET_BYTES = 1 << 20 };

/* Replaces the content. Check the buffer for lack of memory. */
void ppu_secret_set(struct ppu_buffer *secret, struct ppu_bytes content);
/* Replaces the content with a file's trimmed text. The error does not name the path, since people
 * put the secret itself where its path belongs. */
ppu_status ppu_secret_read(const char *path, struct ppu_buffer *secret,
                           const struct ppu_cancel *cancel, struct ppu_error *err) PPU_MUST_CHECK;
/* Whether text is fit for a header: printable ASCII without spaces, and not empty. */
bool ppu_is_header_word(struct ppu_bytes text);

/* Parses an object. The error gives a position and never quotes the text. */
ppu_status ppu_json_parse(struct ppu_bytes text, json_t **object, struct ppu_error *err)
    PPU_MUST_CHECK;
/* A member's text, or NULL if it is absent, empty or no string. `object` may be NULL. */
const char *ppu_json_text(const json_t *object, const char *name);
/* A member that is a number or a string of digits, else `fallback`. */
int64_t ppu_json_number(const json_t *object, const char *name, int64_t fallback);
/* Fails unless each member in `names`, which ends with NULL, has text. */
ppu_status ppu_json_require(const json_t *object, const char *const *names, struct ppu_error *err)
    PPU_MUST_CHECK;
#define PPU_REQUIRE(object, err, ...)                                                              \
    PPU_TRY(ppu_json_require((object), (const char *const[]){__VA_ARGS__, NULL}, (err)))

#endif

/* Where an external account gets the token that proves it to Google (AIP-4117). */
#ifndef PPU_AUTH_SUBJECT_H
#define PPU_AUTH_SUBJECT_H

#include "auth/call.h"

/* `account` is the whole file, and `source` its credential_source. `sts_call` will
 * carry the token: it lends its setup, and is told of secrets inside the token. */
struct ppu_subject_source {
    const char *field; /* The member of credential_source that selects it. */
    ppu_status (*check)(const json_t *source, struct ppu_error *err);
    ppu_status (*fetch)(const json_t *account, const json_t *source, struct ppu_auth_call *sts_call,
                        struct ppu_buffer *subject, struct ppu_error *err);
};

extern const struct ppu_subject_source ppu_aws_subject, ppu_file_subject, ppu_url_subject,
    ppu_executable_subject;

#endif

#ifndef PPU_AUTH_SEARCH_H
#define PPU_AUTH_SEARCH_H

#include "auth/credential.h"

/* Takes the first place that has a credential: the flags, GOOGLE_APPLICATION_CREDENTIALS, gcloud's
 * login, the metadata server. A broken one ends the search, so that it never selects another
 * identity. `place` gets words for the user. */
ppu_status ppu_credential_search(const struct ppu_auth_options *options,
                                 struct ppu_credential **credential, struct ppu_buffer *place,
                                 bool *none_found, struct ppu_error *err) PPU_MUST_CHECK;

#endif

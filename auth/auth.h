/* Application Default Credentials: who we are, and a token that proves it. */
#ifndef PPU_AUTH_AUTH_H
#define PPU_AUTH_AUTH_H

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/cancel.h"
#include "base/note.h"

/* Each may be NULL. The strings and the notes must outlive the ppu_auth. */
struct ppu_auth_options {
    const char *credentials;
    const char *access_token_file;
    const char *impersonate_service_account;
    const char *quota_project;
    const char *ca_file;
    const char *scope; /* NULL for that of Cloud Profiler. */
    int64_t retry_for; /* Bounds the few quick retries of each request; 0 makes none. */
    const struct ppu_notes *notes;
    const struct ppu_cancel *cancel;
};

struct ppu_auth;

/* Finds and checks the credential, without fetching a token. `*none_found`, unless NULL, is set
 * when the failure is that there is no credential anywhere, and not that one is broken. */
ppu_status ppu_auth_new(const struct ppu_auth_options *options, struct ppu_auth **auth,
                        bool *none_found, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_auth_free(struct ppu_auth *auth);

/* Replaces the content of `token` with a cached or fresh access token. `rejected`, unless NULL, is
 * a token that the server refused; if it is still the cached one, a new one is fetched.
 * Thread-safe. Release the buffer with ppu_secret_free. */
ppu_status ppu_auth_token(struct ppu_auth *auth, const char *rejected, struct ppu_buffer *token,
                          struct ppu_error *err) PPU_MUST_CHECK;
/* These wipe and free. */
void ppu_secret_free(struct ppu_buffer *secret);
void ppu_secret_names_free(struct ppu_names *secrets);

/* Words for the user, valid as long as `auth`. */
const char *ppu_auth_source(struct ppu_auth *auth);
/* An email address where one is known, else a description. */
const char *ppu_auth_identity(struct ppu_auth *auth);
/* NULL when none is configured. */
const char *ppu_auth_quota_project(const struct ppu_auth *auth);
/* Workload Identity Federation without impersonation, which Cloud Profiler does not support. */
bool ppu_auth_is_direct_federation(const struct ppu_auth *auth);

/* Looks for the project to use when none is given, and leaves `project` empty if there is none.
 * `*origin` gets static words for where it came from. With a NULL `auth` only the environment and
 * gcloud's files are consulted. Only the metadata server's credential causes a request. */
ppu_status ppu_auth_project(struct ppu_auth *auth, struct ppu_buffer *project, const char **origin,
                            struct ppu_error *err) PPU_MUST_CHECK;

#endif

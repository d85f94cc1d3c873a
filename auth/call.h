/* One request on the way to a token: its safety rules, its retries and the words for a refusal. */
#ifndef PPU_AUTH_CALL_H
#define PPU_AUTH_CALL_H

#include "auth/secret.h"
#include "net/http.h"

/* What all calls share. */
struct ppu_auth_setup {
    struct ppu_buffer ca_pem;
    const char *caller_quota_project; /* For impersonating; may be NULL. */
    int64_t retry_for;
    const struct ppu_notes *notes;
    const struct ppu_cancel *cancel;
};

struct ppu_token {
    struct ppu_buffer value;
    int64_t lifetime; /* Nanoseconds from its arrival. */
};

enum ppu_auth_peer {
    PPU_PEER_TOKEN_SERVICE, /* Plain http only on loopback. */
    PPU_PEER_SUBJECT,       /* A credential_source URL, where plain http is common. */
    PPU_PEER_METADATA,      /* Plain http, and never through a proxy. */
};

/* Set the first fields, then add to the rest with the functions below. Lack of memory sticks. */
struct ppu_auth_call {
    const struct ppu_auth_setup *setup;
    const char *purpose; /* For messages: "exchanging the key for a token". */
    const char *hint;    /* For a refusal that has no hint of its own. */
    const char *method;  /* NULL for GET. */
    const char *url;
    enum ppu_auth_peer peer;

    struct ppu_names headers;
    struct ppu_buffer body;
    struct ppu_names secrets; /* Blanked where the server echoes them. */
    struct ppu_http_reply reply;
    bool failed;
};

#define PPU_AUTO_AUTH_CALL PPU_AUTO(ppu_auth_call_free) struct ppu_auth_call
#define PPU_AUTO_TOKEN PPU_AUTO(ppu_token_free) struct ppu_token

void ppu_auth_call_free(struct ppu_auth_call *call);
void ppu_token_free(struct ppu_token *token);

/* For a secret that the call carries inside another value. */
void ppu_auth_call_hide(struct ppu_auth_call *call, const char *secret);
void ppu_auth_call_header(struct ppu_auth_call *call, const char *name, const char *value);
void ppu_auth_call_secret_header(struct ppu_auth_call *call, const char *name, const char *value);
void ppu_auth_call_basic_login(struct ppu_auth_call *call, const char *user, const char *password);
/* The first field makes the call a form POST. */
void ppu_auth_call_field(struct ppu_auth_call *call, const char *name, const char *value);
void ppu_auth_call_secret_field(struct ppu_auth_call *call, const char *name, const char *value);

/* Checks that credentials may go to the URL in a credential's `field`. */
ppu_status ppu_auth_call_check_url(const char *url, const char *field, enum ppu_auth_peer peer,
                                   struct ppu_error *err) PPU_MUST_CHECK;
/* Tries again where that may help, and fails unless the reply is 200. */
ppu_status ppu_auth_call_send(struct ppu_auth_call *call, struct ppu_error *err) PPU_MUST_CHECK;
/* Sends, and parses the reply. */
ppu_status ppu_auth_call_send_for_json(struct ppu_auth_call *call, json_t **reply,
                                       struct ppu_error *err) PPU_MUST_CHECK;
/* Sends, and reads an OAuth token reply. */
ppu_status ppu_auth_call_send_for_token(struct ppu_auth_call *call, struct ppu_token *token,
                                        struct ppu_error *err) PPU_MUST_CHECK;
/* Checks and stores a token from a reply. `value` may be NULL, which is an error. */
ppu_status ppu_token_set(struct ppu_token *token, const char *value, int64_t seconds,
                         struct ppu_error *err) PPU_MUST_CHECK;

/* Words a reply other than 200. PPU_TRANSIENT if another try may help, else PPU_AUTH. */
ppu_status ppu_auth_call_explain_refusal(const struct ppu_auth_call *call, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif

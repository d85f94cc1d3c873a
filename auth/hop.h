/* One request on the way to a token: its safety rules, its retries and the words for a refusal. */
#ifndef PPU_AUTH_HOP_H
#define PPU_AUTH_HOP_H

#include "auth/secret.h"
#include "net/http.h"

/* What all hops share. */
struct ppu_hop_setup {
    struct ppu_buffer ca_pem;
    const struct ppu_notes *notes;
    const struct ppu_cancel *cancel;
};

struct ppu_token {
    struct ppu_buffer value;
    int64_t lifetime; /* Nanoseconds from its arrival. */
};

enum ppu_hop_peer {
    PPU_PEER_TOKEN_SERVICE, /* Plain http only on loopback. */
    PPU_PEER_SUBJECT,       /* A credential_source URL, where plain http is common. */
    PPU_PEER_METADATA,      /* Plain http, and never through a proxy. */
};

/* Set the first fields, then add to the rest with the functions below. Lack of memory sticks. */
struct ppu_hop {
    const struct ppu_hop_setup *setup;
    const char *purpose; /* For messages: "exchanging the key for a token". */
    const char *hint;    /* For a refusal that has no hint of its own. */
    const char *method;  /* NULL for GET. */
    const char *url;
    enum ppu_hop_peer peer;

    struct ppu_names headers;
    struct ppu_buffer body;
    struct ppu_names secrets; /* Blanked where the server echoes them. */
    struct ppu_http_reply reply;
    bool failed;
};

#define PPU_AUTO_HOP PPU_AUTO(ppu_hop_free) struct ppu_hop
#define PPU_AUTO_TOKEN PPU_AUTO(ppu_token_free) struct ppu_token

void ppu_hop_free(struct ppu_hop *hop);
void ppu_token_free(struct ppu_token *token);

void ppu_hop_header(struct ppu_hop *hop, const char *name, const char *value);
void ppu_hop_secret_header(struct ppu_hop *hop, const char *name, const char *value);
void ppu_hop_basic_login(struct ppu_hop *hop, const char *user, const char *password);
/* The first field makes the hop a form POST. */
void ppu_hop_field(struct ppu_hop *hop, const char *name, const char *value);
void ppu_hop_secret_field(struct ppu_hop *hop, const char *name, const char *value);

/* Checks that credentials may go to the URL in a credential's `field`. */
ppu_status ppu_hop_check_url(const char *url, const char *field, enum ppu_hop_peer peer,
                             struct ppu_error *err) PPU_MUST_CHECK;
/* Retries what may pass, and fails unless the reply is 200. */
ppu_status ppu_hop_send(struct ppu_hop *hop, struct ppu_error *err) PPU_MUST_CHECK;
/* Sends, and parses the reply. */
ppu_status ppu_hop_send_for_json(struct ppu_hop *hop, json_t **reply, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Sends, and reads an OAuth token reply. */
ppu_status ppu_hop_send_for_token(struct ppu_hop *hop, struct ppu_token *token,
                                  struct ppu_error *err) PPU_MUST_CHECK;
/* Checks and stores a token from a reply. `value` may be NULL, which is an error. */
ppu_status ppu_token_set(struct ppu_token *token, const char *value, int64_t seconds,
                         struct ppu_error *err) PPU_MUST_CHECK;

/* Words a reply other than 200. PPU_TRANSIENT if another try may help, else PPU_AUTH. */
ppu_status ppu_hop_explain_refusal(const struct ppu_hop *hop, struct ppu_error *err) PPU_MUST_CHECK;

#endif

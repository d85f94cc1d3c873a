/* Calls to the API, with credentials and retries. */
#ifndef PPU_CLOUD_CLIENT_H
#define PPU_CLOUD_CLIENT_H

#include "auth/auth.h"
#include "cloud/channel.h"

/* Borrows everything. Calls on it are thread-safe. */
struct ppu_client {
    struct ppu_channel *channel;
    struct ppu_auth *auth; /* NULL sends no credentials. */
    const char *address;
    const char *project;
    int64_t retry_for;
    int64_t timeout; /* Of one attempt; 0 for each method's usual one. */
    const struct ppu_notes *notes;
    /* Unless NULL, called before each attempt; it may sleep. */
    void (*pace)(void *context);
    void *pace_context;
    const struct ppu_cancel *cancel;
};

struct ppu_call {
    const char *method;
    struct ppu_bytes request;  /* Every attempt sends these same bytes. */
    bool sent_before;          /* By an earlier run, so ALREADY_EXISTS means that it arrived. */
    bool ends_at_timeout;      /* Instead of retrying, so that the caller can ask for less. */
    const char *local_sources; /* For PPU_SOURCES_HEADER; NULL unless under -local. */
    /* The results. */
    struct ppu_buffer reply;
    unsigned attempts;
    bool may_have_arrived; /* Some attempt was sent, and ended without the server's verdict. */
    struct ppu_refusal refusal;
};

/* ALREADY_EXISTS is a success after `sent_before` or `may_have_arrived`. Otherwise another profile
 * has this time, and the call fails with that code. */
ppu_status ppu_client_call(const struct ppu_client *client, struct ppu_call *call,
                           struct ppu_error *err) PPU_MUST_CHECK;
/* Whether it was sent, and its last attempt missed the deadline. */
bool ppu_call_timed_out(const struct ppu_call *call);
/* Gets the first token ahead of the calls, and retries as they do. It needs no channel. */
ppu_status ppu_client_authorize(const struct ppu_client *client, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif

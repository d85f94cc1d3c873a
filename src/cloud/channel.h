/* One gRPC connection, and single calls on it. */
#ifndef PPU_CLOUD_CHANNEL_H
#define PPU_CLOUD_CHANNEL_H

#include "base/cancel.h"
#include "cloud/api.h"
#include "cloud/refusal.h"

struct ppu_endpoint {
    const char *address;
    const char *ca_file;
    bool plaintext;
};

struct ppu_channel;

/* Contacts no one yet. */
ppu_status ppu_channel_new(const struct ppu_endpoint *endpoint, struct ppu_channel **channel,
                           struct ppu_error *err) PPU_MUST_CHECK;
void ppu_channel_free(struct ppu_channel *channel);
/* The proxy without its password, or "" for a direct connection. */
const char *ppu_channel_proxy(struct ppu_channel *channel);
/* Starts to connect, and does not wait. */
void ppu_channel_dial(struct ppu_channel *channel);
/* Waits until the connection is up, has failed or has taken `timeout`. True if it is up. */
bool ppu_channel_connect(struct ppu_channel *channel, int64_t timeout,
                         const struct ppu_cancel *cancel);
/* Lets the next call dial anew if the connection has failed, has missed a deadline or has been idle
 * for longer than `longest_idle`. Thread-safe; calls that are under way keep their connection. */
void ppu_channel_redial(struct ppu_channel *channel, int64_t longest_idle);

enum { PPU_MOST_HEADERS = 3 };

struct ppu_rpc {
    const char *method;
    struct ppu_pair headers[PPU_MOST_HEADERS]; /* Up to the first without a name. */
    struct ppu_bytes request;
    int64_t timeout;
    const struct ppu_cancel *cancel;
};

/* Thread-safe. `refusal->code` is 0 on success. A cancelled call gets a moment to finish.
 * Returns false if the request certainly never left this process. */
bool ppu_channel_call(struct ppu_channel *channel, const struct ppu_rpc *rpc,
                      struct ppu_buffer *reply, struct ppu_refusal *refusal);

#endif

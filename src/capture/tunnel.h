/* A local port that leads to a port elsewhere, through gcloud, ssh or kubectl. */
#ifndef PPU_CAPTURE_TUNNEL_H
#define PPU_CAPTURE_TUNNEL_H

#include "base/alloc.h"

#include <sys/types.h>

struct ppu_tunnel_options {
    const char *server; /* One of these three at most. */
    const char *ssh;
    const char *kubectl;
    size_t remote_port;
    struct ppu_names arguments;
    const char *const *hidden_variables; /* Not passed on to the program; ends with NULL. */
};

/* Zeroed is none. */
struct ppu_tunnel {
    const char *program;
    unsigned port;
    pid_t leader; /* It leads the group that holds all of the tunnel's processes. */
    bool has_opened;
    int log;
    pid_t watchdog;
    int lifeline;
};

/* How many of the three ways are given. */
size_t ppu_tunnel_count_ways(const struct ppu_tunnel_options *options);
ppu_status ppu_tunnel_check(const struct ppu_tunnel_options *options, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Replaces an earlier tunnel, on the same port. Does not wait for the port to open. Close the
 * tunnel after a failure too. Its processes also end when this process does, whichever way. */
ppu_status ppu_tunnel_open(const struct ppu_tunnel_options *options, struct ppu_tunnel *tunnel,
                           struct ppu_error *err) PPU_MUST_CHECK;
/* Whether its local port has ever taken a connection. */
bool ppu_tunnel_has_opened(struct ppu_tunnel *tunnel);
bool ppu_tunnel_has_ended(const struct ppu_tunnel *tunnel);
/* Adds the last words of the tunnel's program to an error. */
void ppu_tunnel_explain(const struct ppu_tunnel *tunnel, struct ppu_error *failure);
void ppu_tunnel_close(struct ppu_tunnel *tunnel);

#endif

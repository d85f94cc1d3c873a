/* Stands in for servers and programs. The linker sends the product's calls of ppu_http_send and
 * ppu_process_run here, so a target runs a whole conversation without a socket or a child.
 *
 * A script is the replies in order, with a line "--" between them. The first line of a reply is
 * its HTTP or exit status, and perhaps a space and one header. The rest is its body. */
#ifndef PPU_TESTS_FUZZ_PEER_H
#define PPU_TESTS_FUZZ_PEER_H

#include "fuzz.h"

#include "net/http.h"

/* Never dialled. */
#define FUZZ_ORIGIN "http://127.0.0.1:1"

struct fuzz_peer {
    struct ppu_bytes script;  /* What is left of it. Requests past its end fail. */
    struct ppu_bytes headers; /* Of the last reply, as lines of "Name: value". */
    /* Unless NULL, checks a request and may change its reply. `request` is NULL for a program. */
    void (*inspect)(const struct ppu_http_request *request, struct ppu_http_reply *reply);
    size_t requests;
    bool has_program_failed;
};

/* A target sets this before it calls the product. */
extern struct fuzz_peer fuzz_peer;

/* Takes what comes before the next "--" off the script. */
struct ppu_bytes fuzz_peer_take(void);
/* Whether all of `text` is printable ASCII, spaces included. */
bool fuzz_is_printable(struct ppu_bytes text);

#endif

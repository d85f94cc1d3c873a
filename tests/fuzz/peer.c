#include "peer.h"

#include "base/process.h"

#include <stdio.h>

#define SEPARATOR "\n--\n"

struct fuzz_peer fuzz_peer;

/* The labels are the names that the linker's --wrap looks for. */
__typeof__(ppu_http_send) fuzz_http_send __asm__("__wrap_ppu_http_send");
__typeof__(ppu_http_header_at) fuzz_http_header_at __asm__("__wrap_ppu_http_header_at");
__typeof__(ppu_process_run) fuzz_process_run __asm__("__wrap_ppu_process_run");

struct ppu_bytes fuzz_peer_take(void)
{
    struct ppu_bytes piece = fuzz_peer.script;
    const char *end =
        piece.size ? memmem(piece.data, piece.size, SEPARATOR, strlen(SEPARATOR)) : NULL;
    piece.size = end ? (size_t)(end - piece.data) : piece.size;
    fuzz_peer.script = ppu_bytes_skip(fuzz_peer.script, piece.size + strlen(SEPARATOR));
    return piece;
}

bool fuzz_is_printable(struct ppu_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < ' ' || text.data[i] > '~') {
            return false;
        }
    }
    return true;
}

static void take_reply(const struct ppu_http_request *request, struct ppu_http_reply *reply)
{
    struct ppu_bytes body = fuzz_peer_take();
    struct ppu_bytes header = ppu_bytes_cut(&body, '\n');
    struct ppu_bytes digits = ppu_bytes_head(ppu_bytes_cut(&header, ' '), 3);
    char status[4] = {0};
    memcpy(status, digits.data, digits.size);
    ppu_http_reply_free(reply);
    reply->status = labs(strtol(status, NULL, 10));
    fuzz_peer.headers = header;
    ppu_buffer_add(&reply->body, body);
    if (fuzz_peer.inspect) {
        fuzz_peer.inspect(request, reply);
    }
}

/* No reply may steer a later request to another server, or put a control character into it. */
static void check_request(const struct ppu_http_request *request)
{
    struct ppu_bytes url = ppu_bytes_of(request->url);
    REQUIRE(ppu_bytes_starts(url, FUZZ_ORIGIN "/"));
    REQUIRE(fuzz_is_printable(url) && !strpbrk(request->url, " #"));
    REQUIRE(fuzz_is_printable(request->body));
    for (size_t i = 0; request->headers && i < request->headers->count; i++) {
        REQUIRE(fuzz_is_printable(ppu_bytes_of(request->headers->items[i])));
    }
    REQUIRE(!fuzz_peer.has_program_failed);
}

ppu_status fuzz_http_send(const struct ppu_http_request *request, struct ppu_http_reply *reply,
                          struct ppu_error *err)
{
    check_request(request);
    fuzz_peer.requests++;
    take_reply(request, reply);
    if (reply->status < 200) {
        ppu_http_reply_free(reply);
        return ppu_fail(err, PPU_TRANSIENT, NULL, "no reply");
    }
    return PPU_OK;
}

const char *fuzz_http_header_at(const struct ppu_http_reply *reply, const char *name, size_t index)
{
    static char text[256];
    for (struct ppu_bytes rest = fuzz_peer.headers; reply->status && rest.size;) {
        struct ppu_bytes value = ppu_bytes_cut(&rest, '\n');
        if (ppu_bytes_is(ppu_bytes_cut(&value, ':'), name) && index-- == 0) {
            value = ppu_bytes_trim(value);
            snprintf(text, sizeof text, "%.*s", PPU_BYTES_ARG(value));
            return text;
        }
    }
    return NULL;
}

ppu_status fuzz_process_run(const struct ppu_command *command, const struct ppu_exchange *exchange,
                            int *exit_status, struct ppu_error *err)
{
    (void)command;
    PPU_AUTO_REPLY reply = {0};
    take_reply(NULL, &reply);
    *exit_status = (int)reply.status;
    fuzz_peer.has_program_failed = *exit_status != 0;
    REQUIRE(exchange->output);
    ppu_buffer_add(exchange->output, ppu_buffer_bytes(&reply.body));
    return ppu_buffer_check(exchange->output, err);
}

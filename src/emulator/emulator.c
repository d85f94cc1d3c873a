#include "emulator/emulator.h"

#include "base/text.h"
#include "cloud/rpc.h"
#include "store/store.h"

#include <pthread.h>
#include <stdio.h>

#define IDLE_TIME (200 * PPU_MILLISECOND)

struct ppu_emulator {
    struct ppu_service service;
    char address[320];
    grpc_server *server;
    grpc_completion_queue *queue;
    pthread_t thread;
    pthread_mutex_t lock; /* Keeps the shutdown from overtaking a request for the next call. */
    bool stopping;
    size_t open_calls;
    bool accepting;
};

/* One call that is being served. Its address is its tag on the queue. */
struct served_call {
    enum { AWAITING_CALL, AWAITING_REQUEST, AWAITING_END } stage;
    grpc_call *call;
    grpc_call_details details;
    grpc_metadata_array headers;
    grpc_byte_buffer *request;
    grpc_byte_buffer *reply;
    grpc_slice words;
    int cancelled;
};

static void end_call(struct ppu_emulator *emulator, struct served_call *served)
{
    if (served->call) {
        grpc_call_unref(served->call);
    }
    grpc_call_details_destroy(&served->details);
    grpc_metadata_array_destroy(&served->headers);
    grpc_byte_buffer_destroy(served->request);
    grpc_byte_buffer_destroy(served->reply);
    grpc_slice_unref(served->words);
    free(served);
    emulator->open_calls--;
}

/* Without memory this does nothing, and is tried again when the server is next idle. */
static void accept_next(struct ppu_emulator *emulator)
{
    pthread_mutex_lock(&emulator->lock);
    struct served_call *served =
        emulator->accepting || emulator->stopping ? NULL : ppu_calloc(1, sizeof *served);
    if (served) {
        emulator->open_calls++;
        grpc_call_details_init(&served->details);
        emulator->accepting =
            grpc_server_request_call(emulator->server, &served->call, &served->details,
                                     &served->headers, emulator->queue, emulator->queue,
                                     served) == GRPC_CALL_OK;
        if (!emulator->accepting) {
            end_call(emulator, served);
        }
    }
    pthread_mutex_unlock(&emulator->lock);
}

static bool receive(struct served_call *served)
{
    grpc_op step = {.op = GRPC_OP_RECV_MESSAGE, .data.recv_message.recv_message = &served->request};
    served->stage = AWAITING_REQUEST;
    return grpc_call_start_batch(served->call, &step, 1, served, NULL) == GRPC_CALL_OK;
}

static struct ppu_bytes sources_of(const struct served_call *served)
{
    for (size_t i = 0; i < served->headers.count; i++) {
        const grpc_metadata *header = &served->headers.metadata[i];
        if (ppu_bytes_is(ppu_rpc_slice_bytes(&header->key), PPU_SOURCES_HEADER)) {
            return ppu_rpc_slice_bytes(&header->value);
        }
    }
    return PPU_LITERAL("");
}

static bool answer(struct ppu_emulator *emulator, struct served_call *served)
{
    PPU_AUTO_BUFFER request = {0};
    PPU_AUTO_BUFFER reply = {0};
    PPU_AUTO_BUFFER words = {0};
    struct ppu_error err;
    ppu_rpc_message_read(served->request, &request);
    enum ppu_rpc_code code =
        ppu_buffer_check(&request, &err) != PPU_OK
            ? PPU_RPC_INTERNAL
            : ppu_service_answer(&emulator->service, ppu_rpc_slice_bytes(&served->details.method),
                                 sources_of(served), ppu_buffer_bytes(&request), &reply, &err);
    ppu_escape_terminal(&words, ppu_bytes_of(code == PPU_RPC_OK ? "" : err.message));
    served->words =
        grpc_slice_from_copied_string(words.failed ? "out of memory" : ppu_buffer_text(&words));
    served->reply = ppu_rpc_message_new(ppu_buffer_bytes(&reply));
    served->stage = AWAITING_END;
    grpc_op steps[] = {
        {.op = GRPC_OP_SEND_INITIAL_METADATA},
        {.op = GRPC_OP_RECV_CLOSE_ON_SERVER,
         .data.recv_close_on_server.cancelled = &served->cancelled},
        {.op = GRPC_OP_SEND_STATUS_FROM_SERVER,
         .data.send_status_from_server = {.status = (grpc_status_code)code,
                                          .status_details = &served->words}},
        {.op = GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = served->reply},
    };
    size_t count = PPU_COUNT(steps) - (code != PPU_RPC_OK);
    return grpc_call_start_batch(served->call, steps, count, served, NULL) == GRPC_CALL_OK;
}

static void advance(struct ppu_emulator *emulator, struct served_call *served, bool success)
{
    bool goes_on = false;
    if (served->stage == AWAITING_CALL) {
        emulator->accepting = false;
        goes_on = success && receive(served);
    } else if (served->stage == AWAITING_REQUEST) {
        goes_on = success && answer(emulator, served);
    }
    if (!goes_on) {
        end_call(emulator, served);
    }
}

static void *serve(void *argument)
{
    struct ppu_emulator *emulator = argument;
    for (bool shut_down = false; !shut_down || emulator->open_calls;) {
        accept_next(emulator);
        grpc_event event =
            grpc_completion_queue_next(emulator->queue, ppu_rpc_deadline(IDLE_TIME), NULL);
        if (event.type != GRPC_OP_COMPLETE) {
            ppu_service_catch_up(&emulator->service);
        } else if (event.tag == emulator) {
            shut_down = true;
        } else {
            advance(emulator, event.tag, event.success);
        }
    }
    ppu_service_catch_up(&emulator->service);
    return NULL;
}

static void begin_shutdown(struct ppu_emulator *emulator)
{
    pthread_mutex_lock(&emulator->lock);
    emulator->stopping = true;
    grpc_server_shutdown_and_notify(emulator->server, emulator->queue, emulator);
    grpc_server_cancel_all_calls(emulator->server);
    pthread_mutex_unlock(&emulator->lock);
}

static void release(struct ppu_emulator *emulator)
{
    grpc_server_destroy(emulator->server);
    ppu_rpc_queue_free(emulator->queue);
    free(emulator);
}

ppu_status ppu_emulator_start(const struct ppu_service *service, const char *listen,
                              struct ppu_emulator **emulator, struct ppu_error *err)
{
    const char *colon = strrchr(listen, ':');
    if (!colon || colon == listen || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")]) {
        return ppu_fail(err, PPU_USAGE, "for example -listen 127.0.0.1:0",
                        "\"%s\" is not HOST:PORT", listen);
    }
    PPU_TRY(ppu_store_open(service->folder, err));
    struct ppu_emulator *fresh = ppu_calloc(1, sizeof *fresh);
    if (!fresh) {
        return ppu_out_of_memory(err);
    }
    ppu_rpc_start();
    grpc_arg args[] = {
        ppu_rpc_number_arg("grpc.max_receive_message_length", PPU_MOST_REQUEST_BYTES),
        ppu_rpc_number_arg("grpc.so_reuseport", 0)};
    *fresh = (struct ppu_emulator){
        .service = *service,
        .server = grpc_server_create(&(grpc_channel_args){PPU_COUNT(args), args}, NULL),
        .queue = grpc_completion_queue_create_for_next(NULL),
        .lock = PTHREAD_MUTEX_INITIALIZER};
    fresh->service.index_is_stale = true;
    grpc_server_register_completion_queue(fresh->server, fresh->queue, NULL);
    grpc_server_credentials *security = grpc_insecure_server_credentials_create();
    int port = grpc_server_add_http2_port(fresh->server, listen, security);
    grpc_server_credentials_release(security);
    snprintf(fresh->address, sizeof fresh->address, "%.*s:%d", (int)(colon - listen), listen, port);
    grpc_server_start(fresh->server);
    if (port == 0 || pthread_create(&fresh->thread, NULL, serve, fresh) != 0) {
        begin_shutdown(fresh);
        serve(fresh);
        release(fresh);
        return ppu_fail(err, PPU_IO, "the port may be in use; port 0 picks a free one",
                        "cannot listen on %s", listen);
    }
    *emulator = fresh;
    return PPU_OK;
}

const char *ppu_emulator_address(const struct ppu_emulator *emulator)
{
    return emulator->address;
}

void ppu_emulator_stop(struct ppu_emulator *emulator)
{
    if (emulator) {
        begin_shutdown(emulator);
        pthread_join(emulator->thread, NULL);
        release(emulator);
    }
}

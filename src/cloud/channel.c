#include "cloud/channel.h"

#include "base/clock.h"
#include "cloud/rpc.h"
#include "net/route.h"

#include <pthread.h>

#define STOP_POLL (50 * PPU_MILLISECOND)
#define STOP_GRACE (2 * PPU_SECOND)

enum { MOST_TRAILER_BYTES = 256 * 1024, MOST_REPLY_BYTES = 256 << 20 };
/* By default a server allows one ping in five minutes, and only during a call. The timeout also
 * limits how long the kernel waits for sent bytes to be acknowledged. */
enum { PING_MILLISECONDS = 6 * 60 * 1000, PING_TIMEOUT_MILLISECONDS = 20 * 1000 };

/* A channel of gRPC's core. It cannot be told to drop its connection, so it is replaced whole. */
struct core_channel {
    grpc_channel *grpc;
    size_t users; /* Its calls, and one more while it is the current one. */
    int64_t used_at;
    bool missed_deadline;
};

struct ppu_channel {
    char *address;
    char *host;
    struct ppu_proxy proxy;
    struct ppu_buffer proxy_url, proxy_header, roots;
    grpc_channel_credentials *security;
    pthread_mutex_t lock; /* Guards `current`, and the state of every core channel. */
    struct core_channel *current;
};

static void leave_core_channel(struct core_channel *core)
{
    if (core && --core->users == 0) {
        grpc_channel_destroy(core->grpc);
        free(core);
    }
}

void ppu_channel_free(struct ppu_channel *channel)
{
    if (!channel) {
        return;
    }
    leave_core_channel(channel->current);
    if (channel->security) {
        grpc_channel_credentials_release(channel->security);
    }
    ppu_proxy_free(&channel->proxy);
    ppu_buffer_free(&channel->proxy_url);
    ppu_buffer_free(&channel->proxy_header);
    ppu_buffer_free(&channel->roots);
    free(channel->address);
    free(channel->host);
    free(channel);
}

static void drop_channel(struct ppu_channel **channel)
{
    ppu_channel_free(*channel);
}

/* Without memory, the current core channel stays. */
static void replace_core_channel(struct ppu_channel *channel)
{
    struct core_channel *fresh = ppu_calloc(1, sizeof *fresh);
    if (!fresh) {
        return;
    }
    /* gRPC's own proxy logic stays off, since it reads no_proxy differently from libcurl, fails on
     * a password with "@", and connects directly when it cannot use a proxy. Instead we dial the
     * proxy, and name the API as the CONNECT target and as the TLS peer. */
    grpc_arg args[] = {
        ppu_rpc_text_arg("grpc.primary_user_agent", "pprof-upload/" PPU_VERSION),
        ppu_rpc_number_arg("grpc.enable_http_proxy", 0),
        ppu_rpc_number_arg("grpc.enable_retries", 0),
        ppu_rpc_number_arg("grpc.service_config_disable_resolution", 1),
        ppu_rpc_number_arg("grpc.max_receive_message_length", MOST_REPLY_BYTES),
        ppu_rpc_number_arg("grpc.max_metadata_size", MOST_TRAILER_BYTES),
        ppu_rpc_number_arg("grpc.use_local_subchannel_pool", 1),
        ppu_rpc_number_arg("grpc.keepalive_time_ms", PING_MILLISECONDS),
        ppu_rpc_number_arg("grpc.keepalive_timeout_ms", PING_TIMEOUT_MILLISECONDS),
        {0},
        {0},
        {0},
        {0},
    };
    size_t count = PPU_COUNT(args) - 4;
    const char *target = channel->address;
    if (channel->proxy_url.size) {
        target = ppu_buffer_text(&channel->proxy_url) + strlen("http://");
        args[count++] = ppu_rpc_text_arg("grpc.http_connect_server", channel->address);
        args[count++] = ppu_rpc_text_arg("grpc.default_authority", channel->address);
        args[count++] = ppu_rpc_text_arg("grpc.ssl_target_name_override", channel->host);
    }
    if (channel->proxy_header.size) {
        args[count++] =
            ppu_rpc_text_arg("grpc.http_connect_headers", ppu_buffer_text(&channel->proxy_header));
    }
    *fresh = (struct core_channel){
        .grpc = grpc_channel_create(target, channel->security, &(grpc_channel_args){count, args}),
        .users = 1,
        .used_at = ppu_clock_steady()};
    leave_core_channel(channel->current);
    channel->current = fresh;
}

static ppu_status choose_route(const struct ppu_endpoint *endpoint, struct ppu_channel *channel,
                               struct ppu_error *err)
{
    /* Plain text is for an emulator nearby, and never goes through a proxy. */
    if (endpoint->plaintext) {
        ppu_rpc_start();
        channel->security = grpc_insecure_credentials_create();
        return PPU_OK;
    }
    PPU_TRY(ppu_proxy_choose(channel->address, true, &channel->proxy, err));
    PPU_TRY(ppu_ca_load(endpoint->ca_file, &channel->roots, err));
    PPU_TRY(ppu_proxy_for_grpc(&channel->proxy, &channel->proxy_url, &channel->proxy_header, err));
    ppu_rpc_start();
    channel->security = grpc_ssl_credentials_create(
        channel->roots.size ? ppu_buffer_text(&channel->roots) : NULL, NULL, NULL, NULL);
    return PPU_OK;
}

ppu_status ppu_channel_new(const struct ppu_endpoint *endpoint, struct ppu_channel **channel,
                           struct ppu_error *err)
{
    PPU_AUTO(drop_channel) struct ppu_channel *fresh = ppu_calloc(1, sizeof *fresh);
    if (!fresh) {
        return ppu_out_of_memory(err);
    }
    pthread_mutex_init(&fresh->lock, NULL);
    const char *address = endpoint->address;
    bool has_port =
        strchr(address[0] == '[' && strchr(address, ']') ? strchr(address, ']') : address, ':');
    fresh->address = ppu_format("%s%s", address, has_port ? "" : ":443");
    /* gRPC sends the host as TLS's server name, which may hold no port (RFC 6066). */
    fresh->host = ppu_strndup(address, has_port ? (size_t)(strrchr(address, ':') - address)
                                                : strlen(address));
    if (!fresh->address || !fresh->host) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(choose_route(endpoint, fresh, err));
    replace_core_channel(fresh);
    if (!fresh->current) {
        return ppu_out_of_memory(err);
    }
    *channel = PPU_TAKE(fresh);
    return PPU_OK;
}

const char *ppu_channel_proxy(struct ppu_channel *channel)
{
    return ppu_buffer_text(&channel->proxy.shown);
}

void ppu_channel_dial(struct ppu_channel *channel)
{
    grpc_channel_check_connectivity_state(channel->current->grpc, 1);
}

bool ppu_channel_connect(struct ppu_channel *channel, int64_t timeout,
                         const struct ppu_cancel *cancel)
{
    grpc_completion_queue *queue = grpc_completion_queue_create_for_next(NULL);
    int64_t end = ppu_clock_steady() + timeout;
    grpc_connectivity_state state =
        grpc_channel_check_connectivity_state(channel->current->grpc, 1);
    while ((state == GRPC_CHANNEL_IDLE || state == GRPC_CHANNEL_CONNECTING) &&
           ppu_clock_steady() < end && !ppu_cancel_requested(cancel)) {
        grpc_channel_watch_connectivity_state(channel->current->grpc, state,
                                              ppu_rpc_deadline(STOP_POLL), queue, channel);
        grpc_completion_queue_next(queue, gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
        state = grpc_channel_check_connectivity_state(channel->current->grpc, 1);
    }
    ppu_rpc_queue_free(queue);
    return state == GRPC_CHANNEL_READY;
}

void ppu_channel_redial(struct ppu_channel *channel, int64_t longest_idle)
{
    pthread_mutex_lock(&channel->lock);
    const struct core_channel *core = channel->current;
    bool is_stale = core->users == 1 && ppu_clock_steady() - core->used_at > longest_idle;
    if (is_stale || core->missed_deadline ||
        grpc_channel_check_connectivity_state(core->grpc, 0) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
        replace_core_channel(channel);
    }
    pthread_mutex_unlock(&channel->lock);
}

/* Starts some steps of a call, and waits for them. Returns whether they worked. */
static bool run_steps(grpc_call *call, grpc_completion_queue *queue, const grpc_op *steps,
                      size_t count, const struct ppu_cancel *cancel)
{
    if (grpc_call_start_batch(call, steps, count, call, NULL) != GRPC_CALL_OK) {
        grpc_call_cancel_with_status(call, GRPC_STATUS_UNKNOWN,
                                     "gRPC rejects a header of the request", NULL);
        return false;
    }
    for (int64_t cancel_at = 0;;) {
        grpc_event event = grpc_completion_queue_next(queue, ppu_rpc_deadline(STOP_POLL), NULL);
        if (event.type == GRPC_OP_COMPLETE) {
            return event.success;
        }
        if (!cancel_at && ppu_cancel_requested(cancel)) {
            cancel_at = ppu_clock_steady() + STOP_GRACE;
        }
        if (cancel_at && ppu_clock_steady() > cancel_at) {
            grpc_call_cancel(call, NULL);
        }
    }
}

static bool call_on(grpc_channel *grpc, const struct ppu_rpc *rpc, struct ppu_buffer *reply,
                    struct ppu_refusal *refusal)
{
    grpc_metadata headers[PPU_MOST_HEADERS] = {0};
    size_t header_count = 0;
    for (; header_count < PPU_MOST_HEADERS && rpc->headers[header_count].name; header_count++) {
        headers[header_count].key = grpc_slice_from_static_string(rpc->headers[header_count].name);
        /* Copied, because the connection's header compression keeps values beyond the call. */
        headers[header_count].value =
            grpc_slice_from_copied_string(rpc->headers[header_count].value);
    }
    grpc_completion_queue *queue = grpc_completion_queue_create_for_next(NULL);
    grpc_call *call = grpc_channel_create_call(grpc, NULL, GRPC_PROPAGATE_DEFAULTS, queue,
                                               grpc_slice_from_static_string(rpc->method), NULL,
                                               ppu_rpc_deadline(rpc->timeout), NULL);
    grpc_byte_buffer *request = ppu_rpc_message_new(rpc->request);
    grpc_byte_buffer *response = NULL;
    grpc_metadata_array initial = {0};
    grpc_metadata_array trailers = {0};
    grpc_status_code code = GRPC_STATUS_UNKNOWN;
    grpc_slice words = grpc_empty_slice();
    grpc_op opening = {.op = GRPC_OP_SEND_INITIAL_METADATA,
                       .data.send_initial_metadata = {.count = header_count, .metadata = headers}};
    grpc_op steps[] = {
        {.op = GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = request},
        {.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT},
        {.op = GRPC_OP_RECV_INITIAL_METADATA,
         .data.recv_initial_metadata.recv_initial_metadata = &initial},
        {.op = GRPC_OP_RECV_MESSAGE, .data.recv_message.recv_message = &response},
        {.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
         .data.recv_status_on_client = {.trailing_metadata = &trailers,
                                        .status = &code,
                                        .status_details = &words}},
    };
    /* The request is handed over only once its headers are on a connection. So if they are not, it
     * was never sent, and only the last step is left: to learn why. */
    bool was_sent = run_steps(call, queue, &opening, 1, rpc->cancel);
    size_t first = was_sent ? 0 : PPU_COUNT(steps) - 1;
    run_steps(call, queue, steps + first, PPU_COUNT(steps) - first, rpc->cancel);
    *refusal = (struct ppu_refusal){0};
    ppu_refusal_set(refusal, (int)code, ppu_rpc_slice_bytes(&words));
    for (size_t i = 0; i < trailers.count; i++) {
        ppu_refusal_add_trailer(refusal, ppu_rpc_slice_bytes(&trailers.metadata[i].key),
                                ppu_rpc_slice_bytes(&trailers.metadata[i].value));
    }
    ppu_rpc_message_read(response, reply);
    for (size_t i = 0; i < header_count; i++) {
        grpc_slice_unref(headers[i].value);
    }
    grpc_slice_unref(words);
    grpc_byte_buffer_destroy(request);
    grpc_byte_buffer_destroy(response);
    grpc_metadata_array_destroy(&initial);
    grpc_metadata_array_destroy(&trailers);
    grpc_call_unref(call);
    ppu_rpc_queue_free(queue);
    return was_sent;
}

bool ppu_channel_call(struct ppu_channel *channel, const struct ppu_rpc *rpc,
                      struct ppu_buffer *reply, struct ppu_refusal *refusal)
{
    pthread_mutex_lock(&channel->lock);
    struct core_channel *core = channel->current;
    core->users++;
    pthread_mutex_unlock(&channel->lock);
    bool was_sent = call_on(core->grpc, rpc, reply, refusal);
    pthread_mutex_lock(&channel->lock);
    core->used_at = ppu_clock_steady();
    core->missed_deadline |= refusal->code == PPU_RPC_DEADLINE_EXCEEDED;
    leave_core_channel(core);
    pthread_mutex_unlock(&channel->lock);
    return was_sent;
}

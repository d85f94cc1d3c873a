/* This sink calls CreateOfflineProfile. */
#include "cloud/messages.h"
#include "sink/sink.h"

#include <pthread.h>
#include <stdio.h>

struct upload {
    struct ppu_connection *connection;
    double rate;
    struct ppu_client client;
    pthread_mutex_t lock;
    int64_t next_turn;
};

static ppu_status open_upload(const struct ppu_sink_context *context, struct ppu_sink *sink,
                              struct ppu_error *err)
{
    struct ppu_connection *connection = context->connection;
    if (!connection) {
        return PPU_OK;
    }
    struct upload *upload = sink->state = ppu_malloc(sizeof *upload);
    if (!upload) {
        return ppu_out_of_memory(err);
    }
    *upload =
        (struct upload){connection, context->options->rate, .lock = PTHREAD_MUTEX_INITIALIZER};
    /* What reached an emulator has not reached Google, so a rehearsal is recorded apart. */
    snprintf(sink->journal_name, sizeof sink->journal_name, "%s%s",
             ppu_connection_is_emulated(connection) ? "emulator/" : "",
             ppu_connection_project(connection));
    return PPU_OK;
}

/* Spaces requests evenly, retries included. */
static void wait_for_turn(void *state)
{
    struct upload *upload = state;
    pthread_mutex_lock(&upload->lock);
    int64_t now = ppu_clock_steady();
    int64_t turn = PPU_MAX(now, upload->next_turn);
    upload->next_turn = turn + (int64_t)((double)PPU_MINUTE / upload->rate);
    pthread_mutex_unlock(&upload->lock);
    ppu_sleep(upload->client.cancel, turn - now);
}

static ppu_status ready(void *state, struct ppu_error *err)
{
    struct upload *upload = state;
    PPU_TRY(ppu_connection_wait(upload->connection, &upload->client, err));
    upload->client.pace = upload->rate > 0 ? wait_for_turn : NULL;
    upload->client.pace_context = upload;
    return PPU_OK;
}

static ppu_status send_request(void *state, const struct ppu_request *request,
                               struct ppu_send_result *result, struct ppu_error *err)
{
    const struct upload *upload = state;
    struct ppu_api_profile message = request->message;
    message.deployment.project = upload->client.project;
    message.time_nanos = 0; /* The server fills this in. The time travels inside the bytes. */
    PPU_AUTO_BUFFER packed = {0};
    PPU_TRY(ppu_create_request_pack(&message, &packed, err));
    struct ppu_call call = {.method = PPU_CREATE_METHOD,
                            .request = ppu_buffer_bytes(&packed),
                            .sent_before = request->is_in_doubt};
    call.local_sources = ppu_connection_is_local(upload->connection) ? request->sources.text : NULL;
    ppu_status status = ppu_client_call(&upload->client, &call, err);
    PPU_AUTO_BUFFER name = {0};
    ppu_api_profile_name(ppu_buffer_bytes(&call.reply), &name);
    ppu_buffer_free(&call.reply);
    snprintf(result->name, sizeof result->name, "%s", ppu_buffer_text(&name));
    result->attempts = call.attempts;
    result->may_have_arrived = call.may_have_arrived;
    result->time_is_taken = call.refusal.code == PPU_RPC_ALREADY_EXISTS;
    result->is_about_profile = ppu_refusal_is_about_profile(&call.refusal);
    return status;
}

const struct ppu_sink_kind ppu_upload_sink = {"upload", true,         open_upload,
                                              ready,    send_request, free};

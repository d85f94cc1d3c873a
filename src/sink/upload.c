/* The sink that calls CreateOfflineProfile. */
#include "base/file.h"
#include "emulator/store.h"
#include "sink/sink.h"

#include <pthread.h>
#include <stdio.h>

struct upload {
    const struct ppu_sink_options *options;
    struct ppu_connection *connection;
    struct ppu_client client;
    pthread_mutex_t lock;
    int64_t next_turn;
};

static bool is_on(const struct ppu_sink_options *options)
{
    return options->upload;
}

static ppu_status open_upload(const struct ppu_sink_options *options, const struct ppu_notes *notes,
                              void **sink, struct ppu_error *err)
{
    PPU_AUTO_FREE struct upload *upload = ppu_malloc(sizeof *upload);
    if (!upload) {
        return ppu_out_of_memory(err);
    }
    *upload = (struct upload){.options = options, .lock = PTHREAD_MUTEX_INITIALIZER};
    PPU_TRY(ppu_connection_open(&options->connection, notes, &upload->connection, err));
    *sink = PPU_TAKE(upload);
    return PPU_OK;
}

static void close_upload(void *sink)
{
    ppu_connection_close(((struct upload *)sink)->connection);
    free(sink);
}

const char *ppu_upload_project(void *sink)
{
    return ppu_connection_project(((struct upload *)sink)->connection);
}

/* Spaces requests evenly, retries included. */
static void wait_for_turn(void *sink)
{
    struct upload *upload = sink;
    pthread_mutex_lock(&upload->lock);
    int64_t now = ppu_clock_steady();
    int64_t turn = PPU_MAX(now, upload->next_turn);
    upload->next_turn = turn + (int64_t)((double)PPU_MINUTE / upload->options->rate);
    pthread_mutex_unlock(&upload->lock);
    ppu_sleep(upload->client.cancel, turn - now);
}

ppu_status ppu_upload_ready(void *sink, struct ppu_error *err)
{
    struct upload *upload = sink;
    PPU_TRY(ppu_connection_wait(upload->connection, &upload->client, err));
    upload->client.pace = upload->options->rate > 0 ? wait_for_turn : NULL;
    upload->client.pace_context = upload;
    return PPU_OK;
}

static ppu_status deliver(void *sink, const struct ppu_delivery *delivery,
                          struct ppu_receipt *receipt, struct ppu_error *err)
{
    const struct upload *upload = sink;
    struct ppu_api_profile profile = delivery->profile;
    profile.deployment.project = upload->client.project;
    profile.time_nanos = 0; /* An output field; the time travels inside the bytes. */
    PPU_AUTO_BUFFER request = {0};
    PPU_TRY(ppu_create_request_pack(&profile, &request, err));
    struct ppu_call call = {.method = PPU_CREATE_METHOD,
                            .request = ppu_buffer_bytes(&request),
                            .sent_before = delivery->sent_before};
    ppu_status status = ppu_client_call(&upload->client, &call, err);
    PPU_AUTO_BUFFER name = {0};
    ppu_api_profile_name(ppu_buffer_bytes(&call.reply), &name);
    ppu_buffer_free(&call.reply);
    snprintf(receipt->name, sizeof receipt->name, "%s", ppu_buffer_text(&name));
    receipt->attempts = call.attempts;
    receipt->may_have_arrived = call.may_have_arrived;
    receipt->others_may_pass = ppu_refusal_is_about_profile(&call.refusal);
    return status;
}

void ppu_upload_link(void *sink, const struct ppu_api_profile *profile, const char *stored_name,
                     struct ppu_buffer *link)
{
    const struct upload *upload = sink;
    const char *folder = upload->options->connection.local_folder;
    if (!folder) {
        struct ppu_deployment deployment = profile->deployment;
        deployment.project = ppu_upload_project(sink);
        ppu_console_link(&deployment, profile->type, ppu_clock_now() - profile->time_nanos, link);
        return;
    }
    ppu_path_add_link(link, folder);
    if (stored_name && *stored_name) {
        ppu_buffer_printf(link, "/" PPU_STORE_PROFILES "/%s.html", ppu_path_base(stored_name));
    } else {
        ppu_buffer_printf(link, "/%s", ppu_store_index_name(folder));
    }
}

const struct ppu_sink_kind ppu_upload_sink = {"upload",    true,    is_on,
                                              open_upload, deliver, close_upload};

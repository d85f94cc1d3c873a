#include "connection/connection.h"

#include "base/file.h"
#include "base/text.h"
#include "emulator/emulator.h"
#include "store/store.h"

#include <pthread.h>

#define LOCAL_PROJECT "local-project"

struct ppu_connection {
    struct ppu_connection_options options;
    const struct ppu_notes *notes;
    struct ppu_cancel cancel; /* Ends the background work. */
    bool found_no_credentials;
    struct ppu_buffer project;
    const char *local_sources;
    struct ppu_auth *auth;
    struct ppu_channel *channel;
    struct ppu_emulator *emulator;
    pthread_t thread;
    bool thread_runs;
    struct ppu_error outcome; /* How the background work ended. */
};

static void join(struct ppu_connection *connection)
{
    if (connection->thread_runs) {
        pthread_join(connection->thread, NULL);
        connection->thread_runs = false;
    }
}

void ppu_connection_close(struct ppu_connection *connection)
{
    if (connection) {
        ppu_cancel_request(&connection->cancel, 0);
        join(connection);
        ppu_channel_free(connection->channel);
        ppu_emulator_stop(connection->emulator);
        ppu_auth_free(connection->auth);
        ppu_buffer_free(&connection->project);
        free(connection);
    }
}

static void drop_connection(struct ppu_connection **connection)
{
    ppu_connection_close(*connection);
}

static bool credentials_are_named(const struct ppu_connection_options *options)
{
    return options->auth.credentials || options->auth.access_token_file ||
           ppu_env("GOOGLE_APPLICATION_CREDENTIALS");
}

/* A dry run reads named credentials, but does not search, since that could ask the metadata server.
 */
static ppu_status find_credentials(struct ppu_connection *connection, struct ppu_error *err)
{
    const struct ppu_connection_options *options = &connection->options;
    if (connection->auth || options->endpoint.plaintext ||
        (options->dry_run && !credentials_are_named(options))) {
        return PPU_OK;
    }
    return ppu_auth_new(&options->auth, &connection->auth, &connection->found_no_credentials, err);
}

static ppu_status find_project(struct ppu_connection *connection, struct ppu_error *err)
{
    struct ppu_error no_credentials;
    ppu_status status = find_credentials(connection, &no_credentials);
    const char *origin = "";
    PPU_TRY(ppu_auth_project(connection->auth, &connection->project, &origin, err));
    bool none_found = connection->found_no_credentials;
    if (status != PPU_OK && (connection->project.size || !none_found)) {
        return ppu_error_pass_on(&no_credentials, err);
    }
    if (!connection->project.size) {
        return ppu_fail(err, PPU_USAGE,
                        "pass -project_id or set GOOGLE_CLOUD_PROJECT; -local DIR needs no project",
                        "no project is given, and none was found%s%s", none_found ? "; " : "",
                        none_found ? no_credentials.message : "");
    }
    ppu_note(connection->notes, "using the project %s, from %s",
             ppu_buffer_text(&connection->project), origin);
    return PPU_OK;
}

static ppu_status connect_now(struct ppu_connection *connection, struct ppu_error *err)
{
    struct ppu_connection_options *options = &connection->options;
    PPU_TRY(find_credentials(connection, err));
    if (options->local_folder) {
        struct ppu_service service = {.folder = options->local_folder,
                                      .sources = connection->local_sources,
                                      .notes = connection->notes};
        PPU_TRY(ppu_emulator_start(&service, "127.0.0.1:0", &connection->emulator, err));
        options->endpoint.address = ppu_emulator_address(connection->emulator);
    }
    PPU_TRY(ppu_channel_new(&options->endpoint, &connection->channel, err));
    if (options->dry_run) {
        return PPU_OK;
    }
    ppu_channel_dial(connection->channel);
    struct ppu_client client = {.auth = connection->auth,
                                .retry_for = options->retry_for,
                                .notes = connection->notes,
                                .cancel = &connection->cancel};
    return ppu_client_authorize(&client, err);
}

static void *connect_in_background(void *argument)
{
    struct ppu_connection *connection = argument;
    connection->outcome.status = connect_now(connection, &connection->outcome);
    return NULL;
}

ppu_status ppu_connection_open(const struct ppu_connection_options *options,
                               const struct ppu_notes *notes, struct ppu_connection **connection,
                               struct ppu_error *err)
{
    PPU_AUTO(drop_connection) struct ppu_connection *fresh = ppu_calloc(1, sizeof *fresh);
    if (!fresh) {
        return ppu_out_of_memory(err);
    }
    fresh->notes = notes;
    fresh->options = *options;
    fresh->options.auth.ca_file = options->endpoint.ca_file;
    fresh->options.auth.retry_for = options->retry_for;
    fresh->options.auth.notes = notes;
    fresh->cancel.parent = options->cancel;
    fresh->options.auth.cancel = &fresh->cancel;
    fresh->options.endpoint.plaintext |= options->local_folder != NULL;
    if (options->endpoint.plaintext && !options->local_folder &&
        strcmp(options->endpoint.address, PPU_API_ADDRESS) == 0) {
        return ppu_fail(err, PPU_USAGE, "give the emulator's address with -api_addr",
                        "-plaintext is for an emulator, not for " PPU_API_ADDRESS);
    }
    if (options->project || options->local_folder) {
        ppu_buffer_puts(&fresh->project, options->project ? options->project : LOCAL_PROJECT);
    } else {
        PPU_TRY(find_project(fresh, err));
    }
    PPU_TRY(ppu_buffer_check(&fresh->project, err));
    PPU_TRY(ppu_project_check(ppu_buffer_text(&fresh->project), err));
    /* The emulator starts only when it is needed, so that a bad input leaves no folder behind. */
    fresh->thread_runs = !options->local_folder &&
                         pthread_create(&fresh->thread, NULL, connect_in_background, fresh) == 0;
    *connection = PPU_TAKE(fresh);
    return PPU_OK;
}

const char *ppu_connection_project(struct ppu_connection *connection)
{
    return connection->project.data;
}

bool ppu_connection_is_emulated(const struct ppu_connection *connection)
{
    return connection->options.endpoint.plaintext;
}

bool ppu_connection_is_local(const struct ppu_connection *connection)
{
    return connection->options.local_folder != NULL;
}

const char *ppu_connection_folder_or_address(const struct ppu_connection *connection)
{
    const struct ppu_connection_options *options = &connection->options;
    return options->local_folder ? options->local_folder : options->endpoint.address;
}

void ppu_connection_name_sources(struct ppu_connection *connection, const char *sources)
{
    connection->local_sources = sources;
}

void ppu_connection_link(struct ppu_connection *connection, const struct ppu_api_profile *profile,
                         struct ppu_buffer *link)
{
    if (!connection->options.local_folder) {
        struct ppu_deployment deployment = profile->deployment;
        deployment.project = ppu_connection_project(connection);
        ppu_console_link(&deployment, profile->type, ppu_clock_now() - profile->time_nanos, link);
        return;
    }
    ppu_path_add_link(link, connection->options.local_folder);
    if (profile->name && *profile->name) {
        ppu_buffer_printf(link, "/" PPU_STORE_PROFILES "/%s.html", ppu_path_base(profile->name));
    } else {
        ppu_buffer_printf(link, "/%s", ppu_store_index_name(connection->options.local_folder));
    }
}

ppu_status ppu_connection_wait(struct ppu_connection *connection, struct ppu_client *client,
                               struct ppu_error *err)
{
    const struct ppu_connection_options *options = &connection->options;
    join(connection);
    if (!connection->channel && connection->outcome.status == PPU_OK &&
        !(options->local_folder && options->dry_run)) {
        connect_in_background(connection);
    }
    PPU_TRY(ppu_error_pass_on(&connection->outcome, err));
    *client = (struct ppu_client){.channel = connection->channel,
                                  .auth = connection->auth,
                                  .address = options->endpoint.address,
                                  .project = ppu_connection_project(connection),
                                  .retry_for = options->retry_for,
                                  .timeout = options->call_timeout,
                                  .notes = connection->notes,
                                  .cancel = &connection->cancel};
    return PPU_OK;
}

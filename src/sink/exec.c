/* This sink pipes each profile to a command. */
#include "base/process.h"
#include "profile/type.h"
#include "sink/sink.h"

struct exec {
    struct ppu_names argv;
    const struct ppu_cancel *cancel;
};

static void close_exec(void *state)
{
    ppu_names_free(&((struct exec *)state)->argv);
    free(state);
}

static ppu_status open_exec(const struct ppu_sink_context *context, struct ppu_sink *sink,
                            struct ppu_error *err)
{
    const char *command = context->options->exec_command;
    if (!command) {
        return PPU_OK;
    }
    struct exec *exec = sink->state = ppu_calloc(1, sizeof *exec);
    if (!exec) {
        return ppu_out_of_memory(err);
    }
    exec->cancel = context->observer->cancel;
    PPU_TRY_AT(ppu_words_split(command, &exec->argv, err), err, "-exec");
    return ppu_sink_set_journal_name(sink, command, err);
}

static ppu_status send_request(void *state, const struct ppu_request *request,
                               struct ppu_send_result *result, struct ppu_error *err)
{
    (void)result;
    const struct exec *exec = state;
    PPU_AUTO_FREE char *name = ppu_format("PPROF_UPLOAD_NAME=%s", request->name);
    PPU_AUTO_FREE char *type = ppu_format(
        "PPROF_UPLOAD_TYPE=%s", request->is_trace ? "TRACE" : ppu_type_name(request->message.type));
    PPU_AUTO_FREE char *service =
        ppu_format("PPROF_UPLOAD_SERVICE=%s", request->message.deployment.service);
    if (!name || !type || !service) {
        return ppu_out_of_memory(err);
    }
    /* Our stdout is for links alone. */
    struct ppu_command command = {.argv = (const char *const *)exec->argv.items,
                                  .env = (const char *[]){name, type, service, NULL},
                                  .stdout_fd = PPU_STREAM_OUR_STDERR};
    int exit_status = 0;
    PPU_TRY(ppu_process_run(
        &command, &(struct ppu_exchange){.input = request->message.bytes, .cancel = exec->cancel},
        &exit_status, err));
    return exit_status == 0 ? PPU_OK
                            : ppu_fail(err, PPU_FAILED, NULL, "%s ended with exit status %d",
                                       exec->argv.items[0], exit_status);
}

const struct ppu_sink_kind ppu_exec_sink = {"exec", false,        open_exec,
                                            NULL,   send_request, close_exec};

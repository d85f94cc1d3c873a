/* The sink that pipes each profile to a command. */
#include "base/process.h"
#include "profile/type.h"
#include "sink/sink.h"

struct exec {
    struct ppu_names argv;
    const struct ppu_cancel *cancel;
};

static bool is_on(const struct ppu_sink_options *options)
{
    return options->exec_command != NULL;
}

static void close_exec(void *sink)
{
    struct exec *exec = sink;
    if (exec) {
        ppu_names_free(&exec->argv);
        free(exec);
    }
}

static void drop_exec(struct exec **exec)
{
    close_exec(*exec);
}

static ppu_status open_exec(const struct ppu_sink_options *options, const struct ppu_notes *notes,
                            void **sink, struct ppu_error *err)
{
    (void)notes;
    PPU_AUTO(drop_exec) struct exec *exec = ppu_calloc(1, sizeof *exec);
    if (!exec) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY_AT(ppu_words_split(options->exec_command, &exec->argv, err), err, "-exec");
    exec->cancel = options->connection.cancel;
    *sink = PPU_TAKE(exec);
    return PPU_OK;
}

static ppu_status deliver(void *sink, const struct ppu_delivery *delivery,
                          struct ppu_receipt *receipt, struct ppu_error *err)
{
    (void)receipt;
    const struct exec *exec = sink;
    PPU_AUTO_FREE char *name = ppu_format("PPROF_UPLOAD_NAME=%s", delivery->name);
    PPU_AUTO_FREE char *type =
        ppu_format("PPROF_UPLOAD_TYPE=%s",
                   delivery->is_trace ? "TRACE" : ppu_type_name(delivery->profile.type));
    PPU_AUTO_FREE char *service =
        ppu_format("PPROF_UPLOAD_SERVICE=%s", delivery->profile.deployment.service);
    if (!name || !type || !service) {
        return ppu_out_of_memory(err);
    }
    /* Our stdout is for links alone. */
    struct ppu_command command = {.argv = (const char *const *)exec->argv.items,
                                  .env = (const char *[]){name, type, service, NULL},
                                  .stdout_fd = PPU_STREAM_OUR_STDERR};
    int exit_status = 0;
    PPU_TRY(ppu_process_run(
        &command, &(struct ppu_exchange){.input = delivery->profile.bytes, .cancel = exec->cancel},
        &exit_status, err));
    return exit_status == 0 ? PPU_OK
                            : ppu_fail(err, PPU_FAILED, NULL, "%s ended with exit status %d",
                                       exec->argv.items[0], exit_status);
}

const struct ppu_sink_kind ppu_exec_sink = {"exec", false, is_on, open_exec, deliver, close_exec};

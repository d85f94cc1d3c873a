/* The sink that pipes each profile to a command. */
#include "base/process.h"
#include "profile/type.h"
#include "sink/sink.h"

struct exec {
    char *words; /* The arguments, each with its zero byte. */
    PPU_ARRAY(const char *) argv;
};

static bool is_on(const struct ppu_sink_options *options)
{
    return options->exec_command != NULL;
}

static void close_exec(void *sink)
{
    struct exec *exec = sink;
    if (exec) {
        free(exec->words);
        free(exec->argv.items);
        free(exec);
    }
}

static void drop_exec(struct exec **exec)
{
    close_exec(*exec);
}

/* Quotes and backslashes group words as in a shell. Nothing is expanded. */
static ppu_status split_words(const char *text, struct exec *exec, struct ppu_error *err)
{
    char *out = exec->words;
    while (*(text += strspn(text, " \t\n"))) {
        if (!PPU_PUSH(exec->argv, out)) {
            return ppu_out_of_memory(err);
        }
        char quote = '\0';
        for (; *text && (quote || !strchr(" \t\n", *text)); text++) {
            if (*text == quote) {
                quote = '\0';
            } else if (!quote && (*text == '"' || *text == '\'')) {
                quote = *text;
            } else {
                text += *text == '\\' && text[1] &&
                        (!quote || (quote == '"' && strchr("\"\\$", text[1])));
                *out++ = *text;
            }
        }
        if (quote) {
            return ppu_fail(err, PPU_USAGE, NULL, "-exec: a %c is not closed", quote);
        }
        *out++ = '\0';
    }
    if (exec->argv.count == 0) {
        return ppu_fail(err, PPU_USAGE, NULL, "-exec: the command is empty");
    }
    return PPU_PUSH(exec->argv, NULL) ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status open_exec(const struct ppu_sink_options *options, const struct ppu_notes *notes,
                            void **sink, struct ppu_error *err)
{
    (void)notes;
    PPU_AUTO(drop_exec) struct exec *exec = ppu_calloc(1, sizeof *exec);
    if (!exec) {
        return ppu_out_of_memory(err);
    }
    exec->words = ppu_strdup(options->exec_command);
    PPU_TRY(exec->words ? split_words(options->exec_command, exec, err) : ppu_out_of_memory(err));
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
    struct ppu_command command = {.argv = exec->argv.items,
                                  .env = (const char *[]){name, type, service, NULL},
                                  .stdout_fd = PPU_STREAM_OUR_STDERR};
    int exit_status = 0;
    PPU_TRY(ppu_process_run(&command, &(struct ppu_exchange){.input = delivery->profile.bytes},
                            &exit_status, err));
    return exit_status == 0 ? PPU_OK
                            : ppu_fail(err, PPU_FAILED, NULL, "%s ended with exit status %d",
                                       exec->argv.items[0], exit_status);
}

const struct ppu_sink_kind ppu_exec_sink = {"exec", false, is_on, open_exec, deliver, close_exec};

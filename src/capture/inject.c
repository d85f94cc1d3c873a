#include "capture/inject.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

ppu_status ppu_inject_file(struct ppu_recording *recording, const char *name, const char *text,
                           struct ppu_error *err)
{
    recording->is_folder_in_environment = true;
    struct ppu_path path = ppu_path_of("%s/%s", recording->folder, name);
    PPU_TRY(ppu_file_write(path.text, ppu_bytes_of(text), err));
    return chmod(path.text, S_IRWXU) == 0 ? PPU_OK
                                          : ppu_fail_errno(err, "cannot change %s", path.text);
}

ppu_status ppu_inject_variable(struct ppu_recording *recording, struct ppu_error *err,
                               const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = NULL;
    int size = vasprintf(&text, format, args);
    va_end(args);
    return size >= 0 && ppu_names_adopt(&recording->env, text) ? PPU_OK : ppu_out_of_memory(err);
}

ppu_status ppu_inject_launcher(struct ppu_recording *recording, const char *command,
                               struct ppu_error *err)
{
    PPU_AUTO(ppu_names_free) struct ppu_names words = {0};
    if (command && *command) {
        PPU_TRY(ppu_words_split(command, &words, err));
    }
    PPU_AUTO_BUFFER quoted = {0};
    for (size_t i = 0; i < words.count; i++) {
        ppu_buffer_puts(&quoted, " '");
        for (const char *c = words.items[i]; *c; c++) {
            ppu_buffer_add(&quoted, *c == '\'' ? PPU_LITERAL("'\\''") : (struct ppu_bytes){c, 1});
        }
        ppu_buffer_putc(&quoted, '\'');
    }
    PPU_TRY(ppu_buffer_check(&quoted, err));
    return ppu_inject_variable(recording, err, "PPU_RUN_LAUNCHER=%s", ppu_buffer_text(&quoted));
}

ppu_status ppu_recording_hold(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_TRY(ppu_harness_prepare(recording, err));
    if (!ppu_names_terminate(&recording->env) || !ppu_names_terminate(&recording->argv)) {
        return ppu_out_of_memory(err);
    }
    struct ppu_child_options options = {
        (const char *const *)recording->argv.items, (const char *const *)recording->env.items,
        recording->options->ignored_signals, recording->folder, recording->harness.output.fd};
    return ppu_child_hold(&recording->child, &options, err);
}

ppu_status ppu_recording_ask(const struct ppu_recording *recording, const char *const *argv,
                             struct ppu_buffer *output, bool *works, struct ppu_error *err)
{
    /* The user's Java agents must not start for a question. */
    struct ppu_command command = {
        .argv = argv,
        .env = (const char *[]){"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", NULL},
        .stderr_fd = PPU_STREAM_NULL};
    struct ppu_exchange exchange = {
        .output = output, .timeout = PPU_MINUTE, .cancel = recording->cancel};
    int exit_status = 0;
    ppu_status status = ppu_process_run(&command, &exchange, &exit_status, err);
    *works = status == PPU_OK && exit_status == 0;
    output->size = *works ? output->size : 0;
    return status == PPU_NO_MEMORY || status == PPU_INTERRUPTED ? status
                                                                : ppu_buffer_check(output, err);
}

/* The `doctor` command prints one line for each check, as soon as that check ends. */
#include "command/doctor.h"
#include "base/text.h"
#include "cli.h"
#include "gcs/storage_api.h"

static void add_line(struct ppu_buffer *out, const char *mark, const char *step, const char *text)
{
    ppu_buffer_printf(out, "%-5s %-12s ", mark, step);
    ppu_escape_terminal(out, ppu_bytes_of(text));
    ppu_buffer_putc(out, '\n');
}

static void show(void *context, const char *step, enum ppu_step_result result, const char *finding,
                 const char *hint)
{
    static const char *const marks[] = {"ok", "warn", "FAIL", "skip"};
    PPU_AUTO_BUFFER text = {0};
    add_line(&text, marks[result], step, finding);
    if (hint && *hint) {
        add_line(&text, "", "Hint:", hint);
    }
    struct ppu_error *printing = context;
    printing->status =
        printing->status == PPU_OK ? console_print(&text, printing) : printing->status;
}

int command_doctor(struct cli *cli)
{
    struct ppu_error printing = {0};
    const struct ppu_names *buckets = &cli->settings.stages.sources.names;
    for (size_t i = 0; i < buckets->count; i++) {
        if (!ppu_is_storage_source(buckets->items[i])) {
            PPU_AUTO_FREE char *shown = ppu_source_display_name(buckets->items[i]);
            ppu_error_set(&printing, PPU_USAGE, NULL,
                          "doctor takes flags and gs:// sources only, not \"%s\"",
                          shown ? shown : "");
            return console_conclude(cli, PPU_USAGE, &printing);
        }
    }
    size_t failures = ppu_doctor(&cli->settings.stages, &cli->observer.notes, show, &printing);
    if (failures && printing.status == PPU_OK) {
        ppu_error_set(&printing, PPU_FAILED, NULL, "%zu check(s) failed", failures);
    }
    return console_conclude(cli, printing.status, &printing);
}

#include "emulator/emulator.h"
#include "cli.h"

static ppu_status serve(struct cli *cli, struct ppu_error *err)
{
    if (!cli->settings.output.path) {
        return ppu_fail(err, PPU_USAGE, NULL, "emulator needs -dir DIR");
    }
    struct ppu_service service = {.folder = cli->settings.output.path,
                                  .notes = &cli->observer.notes};
    struct ppu_emulator *emulator = NULL;
    PPU_TRY(ppu_emulator_start(
        &service, cli->settings.listen ? cli->settings.listen : "127.0.0.1:0", &emulator, err));
    PPU_AUTO_BUFFER line = {0};
    ppu_buffer_printf(&line, "%s\n", ppu_emulator_address(emulator));
    ppu_status status = console_print(&line, err);
    ppu_say(service.notes,
            "Storing profiles in %s. Upload with -api_addr %s -plaintext; Ctrl-C stops.",
            cli->settings.output.path, ppu_emulator_address(emulator));
    while (status == PPU_OK && ppu_sleep(cli->observer.cancel, PPU_HOUR)) {
    }
    ppu_emulator_stop(emulator);
    return status;
}

int command_emulator(struct cli *cli)
{
    struct ppu_error err;
    return console_conclude(cli, serve(cli, &err), &err);
}

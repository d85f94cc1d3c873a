/* Shows the rounds of -every as they end, and makes one exit status of them. */
#include "cli.h"

static void tell_round(void *context, ppu_status status, const struct ppu_error *err)
{
    struct rounds *rounds = context;
    int exit_status = outcome_tell(rounds->cli, rounds->fd, status, err);
    rounds->has_any_arrived |= exit_status == EXIT_DONE || exit_status == EXIT_PARTLY_DONE;
    rounds->has_any_failed |= exit_status != EXIT_DONE;
    rounds->cli->settings.output.open &= !rounds->has_any_arrived;
}

void rounds_begin(struct rounds *rounds, struct cli *cli, int fd)
{
    *rounds = (struct rounds){.cli = cli, .fd = fd};
    cli->settings.repeat.tell = tell_round;
    cli->settings.repeat.context = rounds;
}

int rounds_conclude(const struct rounds *rounds, ppu_status status, const struct ppu_error *err)
{
    if (status != PPU_OK || !rounds->cli->settings.repeat.every) {
        return outcome_tell(rounds->cli, rounds->fd, status, err);
    }
    return !rounds->has_any_failed   ? EXIT_DONE
           : rounds->has_any_arrived ? EXIT_PARTLY_DONE
                                     : EXIT_FAILED;
}

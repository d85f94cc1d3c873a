/* Go only prints its results, so the command's output is copied. */
#include "capture/harness/collector.h"

#include <unistd.h>

static bool is_in_play(const struct ppu_recording *recording)
{
    const char *flags = ppu_command_variable(recording, "GOFLAGS");
    bool is_go = recording->recorder == &ppu_go_recorder;
    if (ppu_command_mentions(recording, "-test.bench") ||
        (is_go &&
         (ppu_command_mentions(recording, "bench") || (flags && strstr(flags, "-bench"))))) {
        return true;
    }
    /* Other programs may print differently to a pipe than to a terminal. */
    return ppu_command_mentions(recording, "bench") && ppu_command_is_launcher(recording) &&
           (!isatty(STDOUT_FILENO) || ppu_command_mentions(recording, "go test"));
}

const struct ppu_collector ppu_go_collector = {is_in_play, ppu_harness_tap_output,
                                               ppu_harness_read_output};

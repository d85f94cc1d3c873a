/* Google Benchmark takes its flags from variables too, and writes JSON beside its usual table. */
#include "base/file.h"
#include "capture/harness/collector.h"

#define VARIABLE "BENCHMARK_OUT"

static bool is_in_play(const struct ppu_recording *recording)
{
    return recording->recorder == &ppu_perf_recorder ||
           recording->recorder == &ppu_gperftools_recorder;
}

static const char *users_file(const struct ppu_recording *recording)
{
    const char *flag = ppu_command_flag(recording, "--benchmark_out");
    return flag ? flag : ppu_command_variable(recording, VARIABLE);
}

static ppu_status prepare(struct ppu_recording *recording, struct ppu_error *err)
{
    struct ppu_tap *tap = &recording->harness.file;
    if (users_file(recording)) {
        return PPU_OK;
    }
    if (!tap->copier) {
        PPU_TRY(ppu_tap_file(tap, recording->folder, err));
    }
    /* Without the pipe, a plain file still serves for one program. */
    return ppu_command_extend(recording, VARIABLE, tap->copier ? tap->fifo : tap->copy, "", err);
}

static ppu_status collect(struct ppu_recording *recording, struct ppu_error *err)
{
    const char *theirs = users_file(recording);
    if (!theirs) {
        return ppu_harness_read_ours(recording, ppu_path_base(recording->harness.file.copy), err);
    }
    return ppu_harness_is_fresh(recording, theirs) ? ppu_harness_read(recording, theirs, err)
                                                   : PPU_OK;
}

const struct ppu_collector ppu_google_collector = {is_in_play, prepare, collect};

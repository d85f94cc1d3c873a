/* Gets a benchmark harness's own results out of a run, under any recorder. The command prints and
 * writes what it would without us. */

#include "base/file.h"
#include "capture/harness/collector.h"

#include <sys/stat.h>

enum { LARGEST_FILE = 1 << 30 };

/* JMH is first, since it may replace the results so far. */
static const struct ppu_collector *const collectors[] = {
    &ppu_jmh_collector,       &ppu_go_collector,     &ppu_google_collector,
    &ppu_criterion_collector, &ppu_pytest_collector, &ppu_vitest_collector};

static int64_t nanos_of(struct timespec time)
{
    return time.tv_sec * PPU_SECOND + time.tv_nsec;
}

bool ppu_harness_is_fresh(const struct ppu_recording *recording, const char *path)
{
    /* A cache from another machine may bring files that are dated in the future. */
    time_t now = ppu_clock_now() / PPU_SECOND;
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_mtim.tv_sec <= now &&
           info.st_mtim.tv_sec >= 0 && nanos_of(info.st_mtim) >= recording->harness.start_time;
}

ppu_status ppu_harness_read(struct ppu_recording *recording, const char *path,
                            struct ppu_error *err)
{
    PPU_AUTO_BUFFER text = {0};
    PPU_TRY(ppu_file_read(path, LARGEST_FILE, &text, NULL, err));
    return ppu_results_read(&recording->results, path, ppu_buffer_bytes(&text), err);
}

ppu_status ppu_harness_read_ours(struct ppu_recording *recording, const char *pattern,
                                 struct ppu_error *err)
{
    PPU_AUTO(ppu_names_free) struct ppu_names paths = {0};
    PPU_TRY(ppu_recording_collect(recording, pattern, &paths, err));
    for (size_t i = 0; i < paths.count; i++) {
        PPU_TRY(ppu_harness_read(recording, paths.items[i], err));
    }
    return PPU_OK;
}

ppu_status ppu_harness_tap_output(struct ppu_recording *recording, struct ppu_error *err)
{
    struct ppu_tap *tap = &recording->harness.output;
    return tap->copier ? PPU_OK : ppu_tap_output(tap, recording->folder, err);
}

ppu_status ppu_harness_read_output(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_AUTO_FREE char *copy = PPU_TAKE(recording->harness.output.copy);
    return copy && ppu_file_exists(copy) ? ppu_harness_read(recording, copy, err) : PPU_OK;
}

ppu_status ppu_harness_prepare(struct ppu_recording *recording, struct ppu_error *err)
{
    /* Files are dated by the coarse clock, which may be behind the other. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    recording->harness.start_time = nanos_of(now);
    recording->harness.in_play = 0;
    for (size_t i = 0; !recording->options->every && i < PPU_COUNT(collectors); i++) {
        if (!collectors[i]->is_in_play(recording)) {
            continue;
        }
        recording->harness.in_play |= 1U << i;
        if (collectors[i]->prepare) {
            PPU_TRY(collectors[i]->prepare(recording, err));
        }
    }
    return PPU_OK;
}

static ppu_status collect_all(struct ppu_recording *recording, struct ppu_error *err)
{
    for (size_t i = 0; i < PPU_COUNT(collectors); i++) {
        if (recording->harness.in_play & 1U << i) {
            PPU_TRY(collectors[i]->collect(recording, err));
        }
    }
    return recording->results.is_incomplete
               ? ppu_fail(err, PPU_FAILED, PPU_FEW_DIGITS_HINT, PPU_FEW_DIGITS)
               : PPU_OK;
}

ppu_status ppu_harness_collect(struct ppu_recording *recording, struct ppu_error *err)
{
    ppu_tap_close(&recording->harness.output, recording->child.has_survivors);
    ppu_tap_close(&recording->harness.file, recording->child.has_survivors);
    struct ppu_error problem = {0};
    ppu_status status = collect_all(recording, &problem);
    if (status == PPU_NO_MEMORY) {
        return ppu_error_pass_on(&problem, err);
    }
    /* With only some of the results, a slowdown in the others would pass. */
    if (status != PPU_OK) {
        ppu_note(recording->notes, "the benchmarks' results are not kept, since %s%s%s",
                 problem.message, *problem.hint ? "; " : "", problem.hint);
        ppu_results_free(&recording->results);
        recording->is_time_bound = true;
    }
    return PPU_OK;
}

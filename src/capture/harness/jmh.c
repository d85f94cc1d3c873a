/* JMH takes flags only on its command line, which a build tool or a `main` may own. So what it
 * prints is read, and its JSON only where the user asks for that. */
#include "base/file.h"
#include "capture/harness/collector.h"

#include <fcntl.h>
#include <unistd.h>

/* A jar ends with the names of its files. */
static bool is_jar_of_benchmarks(const char *path)
{
    const off_t tail_size = 4 << 20;
    PPU_AUTO_FD fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    PPU_AUTO_BUFFER tail = {0};
    return size > 0 && lseek(fd, PPU_MAX(size - tail_size, 0), SEEK_SET) >= 0 &&
           ppu_fd_read_up_to(fd, (size_t)tail_size, &tail, NULL, &(struct ppu_error){0}) ==
               PPU_OK &&
           ppu_bytes_contains(ppu_buffer_bytes(&tail), "META-INF/BenchmarkList");
}

static bool is_in_play(const struct ppu_recording *recording)
{
    /* Other programs may print differently to a pipe than to a terminal. */
    bool is_likely =
        recording->recorder == &ppu_java_recorder && !isatty(STDOUT_FILENO) &&
        (ppu_command_mentions(recording, "bench") || ppu_command_mentions(recording, "Bench"));
    return is_likely || ppu_command_mentions(recording, "jmh") ||
           ppu_command_mentions(recording, "Jmh") ||
           is_jar_of_benchmarks(ppu_command_flag(recording, "-jar"));
}

static ppu_status collect(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_TRY(ppu_harness_read_output(recording, err));
    const char *log = ppu_command_flag(recording, "-o");
    if (log && ppu_harness_is_fresh(recording, log)) {
        PPU_TRY(ppu_harness_read(recording, log, err));
    }
    const char *json = ppu_command_flag(recording, "-rff");
    json = json ? json : "jmh-result.json";
    struct ppu_results *results = &recording->results;
    if ((results->all.count && !results->is_incomplete) || !ppu_harness_is_fresh(recording, json)) {
        return PPU_OK;
    }
    /* The JSON has all digits, but leaves out the benchmarks that failed. */
    size_t failures = 0;
    for (size_t i = 0; i < results->all.count; i++) {
        if (results->all.items[i].has_failed) {
            results->all.items[failures++] = results->all.items[i];
        }
    }
    results->all.count = failures;
    PPU_TRY(ppu_harness_read(recording, json, err));
    results->is_incomplete &= results->all.count == failures;
    return PPU_OK;
}

const struct ppu_collector ppu_jmh_collector = {is_in_play, ppu_harness_tap_output, collect};

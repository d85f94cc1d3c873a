/* Google Benchmark takes its flags from variables too, and writes JSON beside its usual table. */
#include "base/file.h"
#include "base/process.h"
#include "capture/harness/collector.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define VARIABLE "BENCHMARK_OUT"

/* Even a stripped program has the library's namespace, in its imports or the names of its types. */
static bool uses_library(const char *program)
{
    static const char mangled[] = "N9benchmark";
    PPU_AUTO_BUFFER path = {0};
    if (!ppu_program_find(program, &path)) {
        return false;
    }
    PPU_AUTO_FD fd = open(ppu_buffer_text(&path), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    void *content = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    if (content == MAP_FAILED) {
        return false;
    }
    bool is_found = memmem(content, (size_t)size, mangled, strlen(mangled)) != NULL;
    munmap(content, (size_t)size);
    return is_found;
}

static bool is_in_play(const struct ppu_recording *recording)
{
    if (recording->recorder != &ppu_perf_recorder &&
        recording->recorder != &ppu_gperftools_recorder) {
        return false;
    }
    bool is_found = ppu_command_is(recording, "ctest") || ppu_command_is_launcher(recording) ||
                    ppu_command_mentions(recording, "bench");
    /* The program may follow another, such as taskset. */
    const struct ppu_names *command = &recording->options->command;
    for (size_t i = 0; !is_found && i < command->count; i++) {
        is_found = uses_library(command->items[i]);
    }
    return is_found;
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
    return ppu_command_extend(recording, VARIABLE, PPU_AT_BACK, tap->copier ? tap->fifo : tap->copy,
                              "", err);
}

static ppu_status collect(struct ppu_recording *recording, struct ppu_error *err)
{
    const char *theirs = users_file(recording);
    const char *path = theirs ? theirs : recording->harness.file.copy;
    struct stat info;
    if (!ppu_harness_is_fresh(recording, path) || stat(path, &info) != 0 || !info.st_size) {
        return PPU_OK;
    }
    /* The harness has run, even if the user chose a format that is not read, such as CSV. */
    recording->is_time_bound = true;
    return ppu_harness_read(recording, path, err);
}

const struct ppu_collector ppu_google_collector = {is_in_play, prepare, collect};

#include "fuzz.h"

#include "base/file.h"

#include <stdio.h>
#include <sys/mman.h>

/* Formats are told by content, so the readers' targets differ only in their seeds. */
static const struct fuzz_target targets[] = {
    {"pprof", fuzz_reader},
    {"folded", fuzz_reader},
    {"perf_script", fuzz_reader},
    {"heap_text", fuzz_reader},
    {"stack_text", fuzz_reader},
    {"go_text", fuzz_reader},
    {"cpu_binary", fuzz_reader},
    {"ior", fuzz_reader},
    {"jfr", fuzz_reader},
    {"json", fuzz_reader},
    {"chrome", fuzz_reader},
    {"firefox", fuzz_reader},
    {"compression", fuzz_compression},
    {"archive", fuzz_archive},
    {"credential", fuzz_credential},
    {"journal", fuzz_journal},
    {"files", fuzz_files},
    {"rpc", fuzz_rpc},
    {"words", fuzz_words},
    {"symbols", fuzz_symbols},
    {"layout", fuzz_layout},
    {"list", fuzz_list},
    {"storage", fuzz_storage},
    {"benchmarks", fuzz_benchmarks},
    {"symbolz", fuzz_symbolz},
    {"debuginfod", fuzz_debuginfod},
    {"token", fuzz_token},
    {"aws", fuzz_aws},
    {"executable", fuzz_executable},
};

const struct fuzz_target *fuzz_target_prepare(const char *name)
{
    for (size_t i = 0; name && i < PPU_COUNT(targets); i++) {
        if (strcmp(name, targets[i].name) == 0) {
            REQUIRE(clearenv() == 0 && setenv("PATH", "/dev/null", 1) == 0);
            return &targets[i];
        }
    }
    return NULL;
}

int fuzz_file_in_memory(struct ppu_bytes content, char path[FUZZ_PATH_SIZE])
{
    struct ppu_error err;
    int fd = memfd_create("input", MFD_CLOEXEC);
    REQUIRE(fd >= 0 && ppu_fd_write(fd, content, &err) == PPU_OK);
    snprintf(path, FUZZ_PATH_SIZE, "/proc/self/fd/%d", fd);
    return fd;
}

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

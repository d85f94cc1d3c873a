#include "fuzz.h"

#include <stdio.h>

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

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

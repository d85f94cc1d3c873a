/* The fuzz targets. Each feeds bytes to a parser and aborts if a promise is broken. */
#ifndef PPU_TESTS_FUZZ_H
#define PPU_TESTS_FUZZ_H

#include "profile/profile.h"

#include "base/buffer.h"

enum { FUZZ_MOST_UNPACKED = 1 << 20, FUZZ_PATH_SIZE = sizeof "/proc/self/fd/2147483647" };

struct fuzz_target {
    const char *name;
    /* Whether the input was accepted. `input` ends where its allocation ends. */
    bool (*run)(struct ppu_bytes input);
};

/* NULL for an unknown name. Also empties the environment, so that no input can start a program. */
const struct fuzz_target *fuzz_target_prepare(const char *name);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Returns the descriptor of a file with this content, which `path` names until it is closed. */
int fuzz_file_in_memory(struct ppu_bytes content, char path[FUZZ_PATH_SIZE]);
/* Passes a profile that a reader accepted through the later stages, and frees it. */
void fuzz_check_profile(struct ppu_profile *profile);

bool fuzz_reader(struct ppu_bytes input);
bool fuzz_compression(struct ppu_bytes input);
bool fuzz_archive(struct ppu_bytes input);
bool fuzz_credential(struct ppu_bytes input);
bool fuzz_journal(struct ppu_bytes input);
bool fuzz_files(struct ppu_bytes input);
bool fuzz_rpc(struct ppu_bytes input);
bool fuzz_words(struct ppu_bytes input);
bool fuzz_symbols(struct ppu_bytes input);
bool fuzz_layout(struct ppu_bytes input);
bool fuzz_list(struct ppu_bytes input);
bool fuzz_storage(struct ppu_bytes input);
bool fuzz_benchmarks(struct ppu_bytes input);
bool fuzz_symbolz(struct ppu_bytes input);
bool fuzz_debuginfod(struct ppu_bytes input);
bool fuzz_token(struct ppu_bytes input);
bool fuzz_aws(struct ppu_bytes input);
bool fuzz_executable(struct ppu_bytes input);

#endif

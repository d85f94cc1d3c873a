/* libFuzzer's entry points: fuzzer --target=NAME [OPTION...] CORPUS... */
#include "fuzz.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzz_target *target;

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    REQUIRE(*argc > 1 && ppu_bytes_starts(ppu_bytes_of((*argv)[1]), "--target="));
    target = fuzz_target_prepare(strchr((*argv)[1], '=') + 1);
    REQUIRE(target);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target->run((struct ppu_bytes){(const char *)data, size});
    return 0;
}

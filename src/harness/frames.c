#include "harness/frames.h"

#include "base/error.h"

#define GO_PREFIX "Benchmark"

bool ppu_is_harness_frame(struct ppu_bytes name, struct ppu_bytes file)
{
    static const char *const signs[] = {
        "testing.(*B).", "benchmark::internal::", "org.openjdk.jmh.",
        "criterion::",   "BenchmarkDotNet.",      "Catch::Benchmark::"};
    (void)file;
    for (size_t i = 0; i < PPU_COUNT(signs); i++) {
        if (ppu_bytes_contains(name, signs[i])) {
            return true;
        }
    }
    return false;
}

struct ppu_benchmark_frame ppu_benchmark_in_frame(struct ppu_bytes name)
{
    const char *dot =
        name.size ? memmem(name.data, name.size, "." GO_PREFIX, strlen("." GO_PREFIX)) : NULL;
    if (!dot) {
        return (struct ppu_benchmark_frame){name, PPU_LITERAL("")};
    }
    struct ppu_bytes package = ppu_bytes_head(name, (size_t)(dot - name.data));
    struct ppu_bytes function = ppu_bytes_skip(name, package.size + 1);
    package.size -= ppu_bytes_ends(package, "_test") ? strlen("_test") : 0;
    function = ppu_bytes_cut(&function, '.');
    /* The body of a range over a function is NAME-range1. */
    return (struct ppu_benchmark_frame){ppu_bytes_cut(&function, '-'), package};
}

bool ppu_is_go_benchmark(struct ppu_bytes function)
{
    return ppu_bytes_starts(function, GO_PREFIX);
}

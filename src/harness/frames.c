#include "harness/frames.h"

#include "base/alloc.h"

#include <ctype.h>

#define GO_PREFIX "Benchmark"

bool ppu_is_harness_frame(struct ppu_bytes name, struct ppu_bytes file)
{
    /* A frame has both parts of a sign. One without a symbol is named after its library. */
    static const struct {
        const char *name, *file;
    } signs[] = {
        {"testing.(*B).", NULL},
        {"benchmark::internal::", NULL},
        {"benchmark::State::", NULL},
        {"(benchmark::State&", NULL},
        {"[libbenchmark.so", NULL},
        {"org.openjdk.jmh.", NULL},
        {"criterion::", NULL},
        {"BenchmarkDotNet.", NULL},
        {"Catch::Benchmark::", NULL},
        {NULL, "tinybench/dist/"},
        {NULL, "mitata/src/"},
        /* These two do a fixed amount of work, unless they choose the count themselves. */
        {"autorange", "timeit.py"},
        {"runner", "pytest_benchmark/fixture.py"},
    };
    for (size_t i = 0; i < PPU_COUNT(signs); i++) {
        if ((!signs[i].name || ppu_bytes_contains(name, signs[i].name)) &&
            (!signs[i].file || ppu_bytes_contains(file, signs[i].file))) {
            return true;
        }
    }
    return false;
}

bool ppu_is_untimed_frame(struct ppu_bytes name)
{
    /* pytest-benchmark spins here for a second, in the first test. */
    return ppu_bytes_is(name, "compute_timer_precision");
}

struct ppu_bytes ppu_google_function(struct ppu_bytes name)
{
    const char *start = name.size ? memmem(name.data, name.size, "BM_", strlen("BM_")) : NULL;
    if (!start || (start != name.data && !strchr(": ", start[-1]))) {
        return PPU_LITERAL("");
    }
    name = ppu_bytes_skip(name, (size_t)(start - name.data));
    size_t size = 0;
    while (size < name.size &&
           (isalnum((unsigned char)name.data[size]) || name.data[size] == '_')) {
        size++;
    }
    return ppu_bytes_head(name, size);
}

/* JMH calls each method from one named METHOD_MODE_jmhStub, and runs the set-up outside that. */
static struct ppu_bytes jmh_method(struct ppu_bytes name)
{
    struct ppu_bytes whole = ppu_bytes_cut(&name, '('), stub = ppu_bytes_cut_last(&whole, '.');
    if (!ppu_bytes_ends(stub, "_jmhStub")) {
        return PPU_LITERAL("");
    }
    stub.size -= strlen("_jmhStub");
    ppu_bytes_cut_last(&stub, '_');
    return stub;
}

static struct ppu_bytes python_test(struct ppu_bytes name)
{
    struct ppu_bytes function = ppu_bytes_cut_last(&name, '.');
    return ppu_bytes_starts(function, "test") ? function : PPU_LITERAL("");
}

struct ppu_benchmark_frame ppu_benchmark_in_frame(struct ppu_bytes name)
{
    const char *dot =
        name.size ? memmem(name.data, name.size, "." GO_PREFIX, strlen("." GO_PREFIX)) : NULL;
    struct ppu_bytes method = jmh_method(name);
    if (!dot || method.size) {
        struct ppu_bytes function = method.size ? method : ppu_google_function(name);
        return (struct ppu_benchmark_frame){function.size ? function : python_test(name),
                                            PPU_LITERAL("")};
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

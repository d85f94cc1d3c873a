/* Sorts stacks by benchmark. A benchmark gets a scope as soon as a result names its function, and a
 * stack belongs to the outermost such function that it holds. */
#include "compare/dataset.h"
#include "harness/frames.h"

static uint64_t scope_key(struct ppu_bytes package, struct ppu_bytes function)
{
    uint64_t key = ppu_hash_text(function, 0);
    /* In a frame, Go writes a dot in the last part of a package's path as %2e. */
    while (package.size) {
        bool is_escaped = ppu_bytes_starts(package, "%2e");
        key = ppu_hash_pair(key, is_escaped ? '.' : (uint8_t)*package.data);
        package = ppu_bytes_skip(package, is_escaped ? strlen("%2e") : 1);
    }
    return key;
}

/* Where the package is not known or has no scope, the first scope of that function is taken. */
static struct ppu_scope *find_scope(const struct ppu_dataset *dataset,
                                    struct ppu_benchmark_frame frame)
{
    const struct ppu_map *positions = &dataset->scope_positions;
    uint32_t position;
    if (!ppu_map_get(positions, scope_key(PPU_LITERAL(""), frame.function), &position)) {
        return NULL;
    }
    ppu_map_get(positions, scope_key(frame.package, frame.function), &position);
    return &dataset->scopes.items[position];
}

struct ppu_scope *ppu_dataset_scope(const struct ppu_dataset *dataset,
                                    const struct ppu_symbols *symbols)
{
    struct ppu_scope *scope = NULL;
    for (size_t i = dataset->scopes.count > 1 ? symbols->stack.count : 0; i-- > 0;) {
        struct ppu_bytes name = symbols->table.items[symbols->stack.items[i]].name;
        if (ppu_is_untimed_frame(name)) {
            return NULL;
        }
        scope = scope ? scope : find_scope(dataset, ppu_benchmark_in_frame(name));
    }
    return scope;
}

/* Only Go's frames name their package. */
static struct ppu_benchmark_frame frame_of(const struct ppu_benchmark *benchmark)
{
    struct ppu_bytes function = ppu_bytes_of(benchmark->function);
    return (struct ppu_benchmark_frame){
        function, ppu_bytes_of(ppu_is_go_benchmark(function) ? benchmark->package : "")};
}

struct ppu_scope *ppu_dataset_scope_of(const struct ppu_dataset *dataset,
                                       const struct ppu_benchmark *benchmark)
{
    return find_scope(dataset, frame_of(benchmark));
}

/* Gives the benchmark's function a scope, unless it has one. Returns false when out of memory. */
static bool add_scope(struct ppu_dataset *dataset, const struct ppu_benchmark *benchmark)
{
    struct ppu_benchmark_frame frame = frame_of(benchmark);
    uint64_t key = scope_key(frame.package, frame.function);
    uint64_t any_package = scope_key(PPU_LITERAL(""), frame.function);
    uint32_t position = (uint32_t)dataset->scopes.count;
    if (!frame.function.size || ppu_map_has(&dataset->scope_positions, key)) {
        return true;
    }
    return PPU_PUSH(dataset->scopes, (struct ppu_scope){.benchmark = benchmark->function}) &&
           ppu_map_put(&dataset->scope_positions, key, position) &&
           (ppu_map_has(&dataset->scope_positions, any_package) ||
            ppu_map_put(&dataset->scope_positions, any_package, position));
}

ppu_status ppu_dataset_add_scopes(const struct ppu_comparison *comparison,
                                  struct ppu_dataset *dataset, struct ppu_error *err)
{
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT && dataset->metric != PPU_NO_METRIC;
         side++) {
        const struct ppu_benchmarks *benchmarks = &comparison->benchmarks[side];
        for (size_t i = 0; i < benchmarks->all.count; i++) {
            if (!add_scope(dataset, &benchmarks->all.items[i])) {
                return ppu_out_of_memory(err);
            }
        }
    }
    return PPU_OK;
}

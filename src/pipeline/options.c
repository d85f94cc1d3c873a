#include "pipeline/options.h"

#include "profile/type.h"

#include <strings.h>

enum { REQUEST_OVERHEAD = 4096 }; /* The project, service and labels travel with the bytes. */

struct ppu_options ppu_options_default(void)
{
    return (struct ppu_options){
        .read.max_size = (size_t)1 << 30,
        .merge = true,
        .service = PPU_DEFAULT_SERVICE,
        .sinks = {.upload = true,
                  .connection = {.endpoint.address = PPU_API_ADDRESS, .retry_for = 2 * PPU_MINUTE}},
        .max_upload_size = PPU_MOST_REQUEST_BYTES - REQUEST_OVERHEAD,
        .fit = true,
        .parallel = 1,
    };
}

void ppu_options_free(struct ppu_options *options)
{
    ppu_names_free(&options->sources.names);
    ppu_names_free(&options->sources.include);
    ppu_names_free(&options->access.headers);
    ppu_names_free(&options->base);
    ppu_names_free(&options->diff_base);
    ppu_names_free(&options->comments);
    ppu_names_free(&options->labels);
}

enum ppu_aggregate ppu_options_aggregate(const struct ppu_options *options)
{
    static const char *const names[] = {"sum", "mean", "last", "peak", "delta"};
    for (size_t i = 0; i < PPU_COUNT(names) && options->aggregate; i++) {
        if (strcasecmp(options->aggregate, names[i]) == 0) {
            return (enum ppu_aggregate)(PPU_AGGREGATE_SUM + i);
        }
    }
    return PPU_AGGREGATE_USUAL;
}

enum ppu_type ppu_options_type(const struct ppu_options *options)
{
    return options->type ? ppu_type_parse(options->type) : PPU_TYPE_UNKNOWN;
}

static size_t count_stdin(const struct ppu_names *names)
{
    size_t count = 0;
    for (size_t i = 0; i < names->count; i++) {
        count += strcmp(names->items[i], "-") == 0;
    }
    return count;
}

ppu_status ppu_options_check(const struct ppu_options *options, struct ppu_error *err)
{
    const char *list = options->sources.files_from;
    if (options->type && !ppu_options_type(options)) {
        return ppu_fail(err, PPU_USAGE,
                        "use cpu, wall, heap, heap_alloc, peak_heap, threads or contention",
                        "-type: there is no type \"%s\"", options->type);
    }
    if (options->aggregate && !ppu_options_aggregate(options)) {
        return ppu_fail(err, PPU_USAGE, "use sum, mean, last, peak or delta",
                        "-aggregate: there is no way called \"%s\"", options->aggregate);
    }
    if (options->base.count && options->diff_base.count) {
        return ppu_fail(err, PPU_USAGE, NULL, "-base and -diff_base cannot be used together");
    }
    if (options->normalize && !options->base.count && !options->diff_base.count) {
        return ppu_fail(err, PPU_USAGE, NULL, "-normalize needs -base or -diff_base");
    }
    if (count_stdin(&options->sources.names) + count_stdin(&options->base) +
            count_stdin(&options->diff_base) + (list && strcmp(list, "-") == 0) >
        1) {
        return ppu_fail(err, PPU_USAGE, NULL, "stdin (-) can be read only once");
    }
    PPU_TRY(ppu_read_options_check(&options->read, err));
    return ppu_filter_check(&options->filter, err);
}

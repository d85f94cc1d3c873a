#include "format/perf/preload.h"

static void *preload_each(void *argument)
{
    struct ppu_perf_preload *preload = argument;
    const struct ppu_profile *profile = preload->reader->profile;
    const struct ppu_binary_finder *finder = &preload->reader->options->binary_finder;
    for (size_t i = 0; preload->is_wanted && i < preload->binaries->listed.count; i++) {
        struct ppu_perf_binary binary = preload->binaries->listed.items[i];
        if (binary.file) {
            finder->preload(finder->context, ppu_profile_text(profile, binary.file),
                            ppu_profile_text(profile, binary.build_id));
        }
    }
    return NULL;
}

void ppu_perf_preload_start(struct ppu_perf_preload *preload)
{
    preload->is_wanted = preload->reader->options->binary_finder.preload != NULL;
    if (preload->is_wanted && pthread_create(&preload->thread, NULL, preload_each, preload) != 0) {
        preload->is_wanted = false;
    }
}

void ppu_perf_preload_stop(struct ppu_perf_preload *preload)
{
    if (atomic_exchange(&preload->is_wanted, false)) {
        pthread_join(preload->thread, NULL);
    }
}

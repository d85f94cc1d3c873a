#include "capture/recorder.h"
#include "harness/measurement.h"

#include <stdio.h>

/* On Arm the kernel gives numbers for the maker and the design, and no name. */
static void read_cpu_model(char *model, size_t size)
{
    PPU_AUTO_BUFFER text = {0};
    ppu_proc_read(&text, "cpuinfo");
    for (struct ppu_bytes rest = ppu_buffer_bytes(&text), line;
         (line = ppu_bytes_cut(&rest, '\n')).size;) {
        struct ppu_bytes key = ppu_bytes_trim(ppu_bytes_cut(&line, ':'));
        line = ppu_bytes_trim(line);
        if (ppu_bytes_is(key, "model name") || ppu_bytes_is(key, "CPU implementer") ||
            ppu_bytes_is(key, "CPU part")) {
            size_t used = strlen(model);
            snprintf(model + used, size - used, "%s%.*s", used ? " " : "", PPU_BYTES_ARG(line));
        }
    }
}

ppu_status ppu_recording_add_measurement(const struct ppu_recording *recording,
                                         struct ppu_profile *profile, struct ppu_error *err)
{
    /* A stretch of a service's life is no run, so it gets only the model. */
    struct ppu_measurement measurement = {0};
    if (!recording->target && !recording->options->every) {
        measurement =
            (struct ppu_measurement){.cpu_nanos = ppu_usage_total(&recording->usage),
                                     .waiting_nanos = recording->usage.waiting_nanos,
                                     .is_parallel = ppu_usage_is_parallel(&recording->usage),
                                     .is_time_bound = recording->is_time_bound,
                                     .exit_status = recording->outcome.status,
                                     .results = recording->results};
    }
    read_cpu_model(measurement.cpu_model, sizeof measurement.cpu_model);
    return ppu_measurement_write(&measurement, profile, err);
}

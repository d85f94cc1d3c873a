/* Records Python with a sampler that the interpreter imports as sitecustomize. */
#include "capture/inject.h"

/* Options by which Python would not import it. */
static bool is_isolated(const struct ppu_invocation *python)
{
    for (size_t i = 0; i < python->count && python->arguments[i][0] == '-'; i++) {
        const char *letters = python->arguments[i] + 1;
        char first = letters[strcspn(letters, "EIScmWX-")];
        if (first && strchr("EIScm", first)) {
            return strchr("EIS", first) != NULL;
        }
    }
    return false;
}

static bool claims(const struct ppu_invocation *invocation)
{
    struct ppu_bytes name = invocation->program;
    bool is_python = ppu_is_one_of(name, "python python3") || ppu_bytes_starts(name, "python3.");
    bool runs = invocation->count && strcmp(invocation->arguments[0], "run") == 0;
    return is_python ? !is_isolated(invocation)
                     : ppu_is_one_of(name, "pytest py.test uvx") ||
                           (runs && ppu_is_one_of(name, "uv poetry pipenv pdm hatch"));
}

static ppu_status start(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_TRY(ppu_inject_file(recording, "sitecustomize.py", ppu_inject_sitecustomize_py, err));
    PPU_TRY(ppu_inject_before(recording, "PYTHONPATH", recording->folder, ":", err));
    return ppu_recording_hold(recording, err);
}

static ppu_status finish(struct ppu_recording *recording, struct ppu_error *err)
{
    return ppu_recording_collect_as(recording, "*.folded", "ns", "cpu", &recording->files, err);
}

const struct ppu_recorder ppu_python_recorder = {
    .name = "python",
    .language = "python",
    .least_share = 0.5,
    .blind_spots = "the python recorder misses other programs, threads that run no Python, and "
                   "interpreters with -E, -I, -S or a PYTHONPATH of their own; -profiler=perf "
                   "sees those",
    .claims = claims,
    .start = start,
    .finish = finish};

/* Records Python from outside, by reading its memory. Nothing is put into the command. */
#include "capture/inject.h"
#include "capture/python/layout.h"
#include "capture/python/sampler.h"

static bool is_interpreter(struct ppu_bytes name)
{
    return ppu_is_one_of(name, "python python3") || ppu_bytes_starts(name, "python3.");
}

static bool claims(const struct ppu_invocation *invocation)
{
    struct ppu_bytes name = invocation->program;
    bool runs = invocation->count && strcmp(invocation->arguments[0], "run") == 0;
    return is_interpreter(name) || ppu_is_one_of(name, "pytest py.test uvx") ||
           (runs && ppu_is_one_of(name, "uv poetry pipenv pdm hatch"));
}

/* A launcher such as uv picks its interpreter later, so that one cannot be tried. */
static ppu_status try_interpreter(const struct ppu_recording *recording, struct ppu_error *err)
{
    struct ppu_invocation invocation = is_interpreter(recording->invocation.program)
                                           ? recording->invocation
                                           : recording->interpreter;
    return is_interpreter(invocation.program)
               ? ppu_python_try_interpreter(invocation.arguments[-1], recording->cancel, err)
               : PPU_OK;
}

static ppu_status start(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_TRY(ppu_recording_hold(recording, err));
    if (ppu_python_try_kernel(recording->child.pid, err) != PPU_OK ||
        try_interpreter(recording, err) != PPU_OK) {
        ppu_child_free(&recording->child);
        return err->status;
    }
    recording->state = ppu_python_sampler_new(PPU_SECOND / (int64_t)recording->hz);
    return recording->state ? PPU_OK : ppu_out_of_memory(err);
}

static void visit(void *context, struct ppu_tree_process *process, struct ppu_tree_thread *thread)
{
    const struct ppu_recording *recording = context;
    ppu_python_sample(recording->state, process, thread);
}

static ppu_status collect(struct ppu_recording *recording, struct ppu_error *err)
{
    pthread_mutex_lock(&recording->watch.lock);
    PPU_AUTO_PROFILE *profile = ppu_python_sampler_take(recording->state);
    pthread_mutex_unlock(&recording->watch.lock);
    return profile ? ppu_recording_add_profile(recording, "python", profile, err)
                   : ppu_out_of_memory(err);
}

static ppu_status cut(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_TRY(ppu_recording_end_round(recording, err));
    return collect(recording, err);
}

static ppu_status finish(struct ppu_recording *recording, struct ppu_error *err)
{
    ppu_status status = collect(recording, err);
    ppu_python_sampler_free(PPU_TAKE(recording->state));
    return status;
}

const struct ppu_recorder ppu_python_recorder = {
    .name = "python",
    .language = "python",
    .blind_spots = "the python recorder sees only threads that run " PPU_PYTHON_VERSIONS
                   ", in processes whose memory we may read; -profiler=perf sees the rest",
    .looks_each_period = true,
    .claims = claims,
    .start = start,
    .visit = visit,
    .cut = cut,
    .finish = finish};

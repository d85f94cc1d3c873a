/* Which recorder takes a command. */
#include "base/process.h"
#include "capture/native.h"

#include <limits.h>

static const struct ppu_recorder *const recorders[] = {
    [PPU_PROFILER_PERF] = &ppu_perf_recorder,
    [PPU_PROFILER_GPERFTOOLS] = &ppu_gperftools_recorder,
    [PPU_PROFILER_GO] = &ppu_go_recorder,
    [PPU_PROFILER_NODE] = &ppu_node_recorder,
    [PPU_PROFILER_PYTHON] = &ppu_python_recorder,
    [PPU_PROFILER_JAVA] = &ppu_java_recorder,
    [PPU_PROFILER_CARGO] = &ppu_cargo_recorder,
};

static const struct ppu_recorder *find_claimant(const struct ppu_invocation *invocation)
{
    for (size_t i = PPU_PROFILER_PERF; i < PPU_COUNT(recorders); i++) {
        if (recorders[i]->claims && recorders[i]->claims(invocation)) {
            return recorders[i];
        }
    }
    return NULL;
}

static ppu_status choose_by_command(const struct ppu_names *command,
                                    const struct ppu_recorder **recorder, struct ppu_error *err)
{
    struct ppu_invocation invocation = ppu_invocation_of(command);
    if (!ppu_program_find(invocation.arguments[-1], NULL)) {
        return PPU_OK;
    }
    *recorder = find_claimant(&invocation);
    PPU_AUTO(ppu_names_free) struct ppu_names line = {0};
    if (!*recorder) {
        PPU_TRY(ppu_invocation_follow_script(&invocation, &line, err));
        *recorder = find_claimant(&invocation);
    }
    return PPU_OK;
}

static ppu_status check_subject(const struct ppu_run_options *run, struct ppu_error *err)
{
    if (!run->pid && !run->command.count) {
        return ppu_fail(err, PPU_USAGE, "name it after --, or a running process with -pid",
                        "no command is given");
    }
    if (!run->pid) {
        return run->seconds ? ppu_fail(err, PPU_USAGE, "to cut a command short, use `timeout`",
                                       "-seconds needs -pid")
                            : PPU_OK;
    }
    if (run->command.count || run->pid > INT_MAX) {
        return ppu_fail(err, PPU_USAGE, NULL, "-pid takes a process id, and no command beside it");
    }
    return run->profiler > PPU_PROFILER_PERF
               ? ppu_fail(err, PPU_USAGE, "leave out -profiler; for a Go service, try `grab`",
                          "only perf can attach to a running process")
               : PPU_OK;
}

ppu_status ppu_recorder_choose(const struct ppu_run_options *run,
                               struct ppu_recorder_choice *choice, struct ppu_error *err)
{
    PPU_TRY(check_subject(run, err));
    PPU_TRY(ppu_call_graph_check(run->call_graph, err));
    const struct ppu_recorder *first = recorders[run->pid ? PPU_PROFILER_PERF : run->profiler];
    if (!first) {
        PPU_TRY(choose_by_command(&run->command, &first, err));
    }
    const struct ppu_recorder *perf = &ppu_perf_recorder, *gperftools = &ppu_gperftools_recorder;
    if (!first) {
        *choice = (struct ppu_recorder_choice){{perf, gperftools}};
    } else if (first == &ppu_python_recorder) {
        *choice = (struct ppu_recorder_choice){{first, perf, gperftools}};
    } else {
        *choice = (struct ppu_recorder_choice){{first}};
    }
    return run->heap && !choice->recorders[0]->has_heap
               ? ppu_fail(err, PPU_USAGE, "it works with -profiler=go, node and java",
                          "-heap: the %s recorder has no allocation profile",
                          choice->recorders[0]->name)
               : PPU_OK;
}

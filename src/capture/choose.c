/* Which recorder takes a command. */
#include "base/file.h"
#include "base/process.h"
#include "capture/native.h"

#include <fcntl.h>
#include <limits.h>

enum { LONGEST_INTERPRETER_LINE = 256 };

static const struct ppu_recorder *const recorders[] = {
    [PPU_PROFILER_PERF] = &ppu_perf_recorder,
    [PPU_PROFILER_GPERFTOOLS] = &ppu_gperftools_recorder,
    [PPU_PROFILER_GO] = &ppu_go_recorder,
    [PPU_PROFILER_NODE] = &ppu_node_recorder,
    [PPU_PROFILER_PYTHON] = &ppu_python_recorder,
    [PPU_PROFILER_JAVA] = &ppu_java_recorder,
    [PPU_PROFILER_CARGO] = &ppu_cargo_recorder,
};

struct ppu_invocation ppu_invocation_of(const struct ppu_names *command)
{
    char *const *words = command->items;
    size_t at = 0;
    if (strcmp(ppu_path_base(words[0]), "env") == 0) {
        do {
            at++;
        } while (at < command->count && (strchr(words[at], '=') || strcmp(words[at], "-S") == 0));
        at = at < command->count ? at : 0;
    }
    return (struct ppu_invocation){ppu_bytes_of(ppu_path_base(words[at])), words + at + 1,
                                   command->count - at - 1};
}

static const struct ppu_recorder *find_claimant(const struct ppu_invocation *invocation)
{
    for (size_t i = PPU_PROFILER_PERF; i < PPU_COUNT(recorders); i++) {
        if (recorders[i]->claims && recorders[i]->claims(invocation)) {
            return recorders[i];
        }
    }
    return NULL;
}

ppu_status ppu_invocation_interpreter(const struct ppu_invocation *invocation,
                                      struct ppu_names *words, struct ppu_error *err)
{
    PPU_AUTO_BUFFER path = {0};
    if (!ppu_program_find(invocation->arguments[-1], &path) || path.failed) {
        return ppu_buffer_check(&path, err);
    }
    PPU_AUTO_FD fd = open(ppu_buffer_text(&path), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    PPU_AUTO_BUFFER head = {0};
    ppu_status status = ppu_fd_read_up_to(fd, LONGEST_INTERPRETER_LINE, &head, NULL, err);
    struct ppu_bytes text = ppu_buffer_bytes(&head);
    if (status == PPU_OK && ppu_bytes_starts(text, "#!")) {
        head.size = ppu_bytes_cut(&text, '\n').size;
        status = ppu_words_split(ppu_buffer_text(&head) + strlen("#!"), words, err);
    }
    return status == PPU_NO_MEMORY ? status : PPU_OK;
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
        PPU_TRY(ppu_invocation_interpreter(&invocation, &line, err));
    }
    if (line.count) {
        invocation = ppu_invocation_of(&line);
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

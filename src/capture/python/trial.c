#include "capture/python/sampler.h"

#include "base/file.h"
#include "base/process.h"
#include "capture/child.h"
#include "capture/proc.h"
#include "capture/python/stack.h"
#include "format/folded/frame.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

/* The script tells its process id, since the program may be a wrapper, and then waits on line 3. */
static const char script[] = "import posix\n"
                             "def wait():\n"
                             "    posix.write(1, str(posix.getpid()).encode()); posix.read(0, 1)\n"
                             "wait()\n";

enum { WAITING_LINE = 3, PATIENCE_MILLISECONDS = 30000 };

ppu_status ppu_python_try_kernel(pid_t child, struct ppu_error *err)
{
    char first = 0;
    if (!ppu_python_read(child, (uintptr_t)script, &first, sizeof first)) {
        return ppu_fail_errno(err, "the python recorder may not read the command's memory");
    }
    struct ppu_thread_times times;
    if (!ppu_proc_thread_times(child, child, &times)) {
        return ppu_fail(err, PPU_FAILED, NULL, "this kernel does not tell each thread's CPU time");
    }
    return PPU_OK;
}

static bool has_known_stack(pid_t process, struct ppu_profile *profile)
{
    struct ppu_python python;
    PPU_AUTO_ARRAY struct ppu_python_stack stack = {0};
    uint32_t location = 0;
    if (ppu_python_find(process, &python) && ppu_python_read_stack(&python, process, &stack) &&
        stack.count == 2) {
        location = ppu_python_locate(&python, stack.items, profile);
    }
    return location && location == ppu_folded_python_frame(profile, PPU_LITERAL("wait"),
                                                           PPU_LITERAL("<string>"), WAITING_LINE);
}

ppu_status ppu_python_try_interpreter(const char *program, const struct ppu_cancel *cancel,
                                      struct ppu_error *err)
{
    PPU_AUTO_PROFILE *profile = ppu_profile_new();
    if (!profile) {
        return ppu_out_of_memory(err);
    }
    PPU_AUTO_FD ours = -1;
    int theirs = -1;
    PPU_TRY(ppu_socket_pair(SOCK_STREAM, &ours, &theirs, err));
    struct ppu_command command = {.argv = (const char *[]){program, "-E", "-S", "-c", script, NULL},
                                  .stdin_fd = theirs,
                                  .stdout_fd = theirs,
                                  .stderr_fd = PPU_STREAM_NULL,
                                  .own_group = true};
    pid_t started = 0;
    ppu_status status = ppu_process_start(&command, &started, err);
    close(theirs);
    if (status != PPU_OK) {
        return status == PPU_NO_MEMORY ? status : PPU_OK;
    }
    struct ppu_short_text answer = {0};
    bool has_answered = poll(&(struct pollfd){ours, POLLIN, 0}, 1, PATIENCE_MILLISECONDS) > 0 &&
                        read(ours, answer.text, sizeof answer.text - 1) > 0;
    pid_t process = has_answered ? (pid_t)strtol(answer.text, NULL, 10) : 0;
    bool is_unknown = process > 0 && !has_known_stack(process, profile);
    kill(-started, SIGKILL);
    ppu_process_wait(started);
    PPU_TRY(ppu_cancel_check(cancel, err));
    PPU_TRY(ppu_profile_check(profile, err));
    return is_unknown ? ppu_fail(err, PPU_FAILED, NULL,
                                 "the python recorder cannot read the stacks of %s: it knows the "
                                 "64-bit release builds of " PPU_PYTHON_VERSIONS,
                                 program)
                      : PPU_OK;
}

#include "capture/attach.h"

#include "base/file.h"
#include "capture/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define LOOK_INTERVAL (50 * PPU_MILLISECOND)

ppu_status ppu_target_open(pid_t pid, struct ppu_target *target, struct ppu_error *err)
{
    char path[sizeof "/proc/2147483647"];
    snprintf(path, sizeof path, "/proc/%d", pid);
    *target = (struct ppu_target){pid, open(path, O_PATH | O_CLOEXEC), .root = -1};
    target->root = target->process < 0 ? -1 : openat(target->process, "root", O_PATH | O_CLOEXEC);
    if (target->root < 0 && errno == ENOENT) {
        return ppu_fail(err, PPU_FAILED,
                        "give the id as `ps` shows it here; inside a container it has another",
                        "there is no process %d", pid);
    }
    if (target->root < 0) {
        ppu_error_set_errno(err, "cannot open %s/root", path);
        ppu_error_hint(err, PPU_ATTACH_HINT);
        return err->status;
    }
    snprintf(target->root_path.text, sizeof target->root_path.text, "/proc/self/fd/%d",
             target->root);
    PPU_AUTO_FD name = openat(target->process, "comm", O_RDONLY | O_CLOEXEC);
    ssize_t size = read(name, target->name.text, sizeof target->name.text);
    if (size <= 0) {
        return ppu_fail_errno(err, "cannot read %s/comm", path);
    }
    target->name.text[size - 1] = '\0';
    size = readlinkat(target->process, "cwd", target->working_folder, PATH_MAX - 1);
    target->working_folder[PPU_MAX(size, 0)] = '\0';
    return PPU_OK;
}

void ppu_target_close(struct ppu_target *target)
{
    if (target->pid) {
        ppu_fd_close(&target->process);
        ppu_fd_close(&target->root);
    }
}

bool ppu_target_has_ended(const struct ppu_target *target)
{
    return faccessat(target->process, "root", F_OK, 0) != 0;
}

ppu_status ppu_target_wait(const struct ppu_target *target, int64_t nanos,
                           struct ppu_child_outcome *outcome, const struct ppu_cancel *cancel,
                           struct ppu_error *err)
{
    int64_t start = ppu_clock_steady();
    int64_t used_before = ppu_proc_cpu_nanos(target->pid);
    do {
        ppu_sleep(cancel, PPU_MIN(LOOK_INTERVAL, nanos - outcome->wall_nanos));
        int64_t used = ppu_proc_cpu_nanos(target->pid) - used_before;
        outcome->cpu_nanos = PPU_MAX(outcome->cpu_nanos, used);
        outcome->wall_nanos = ppu_clock_steady() - start;
        PPU_TRY(ppu_cancel_check(cancel, err));
    } while (outcome->wall_nanos < nanos && !ppu_target_has_ended(target));
    return PPU_OK;
}

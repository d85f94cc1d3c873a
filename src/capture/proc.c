#include "capture/proc.h"

#include "base/file.h"
#include "format/scan.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST_PATH = 64, USUAL_SIZE = 4096 };

bool ppu_proc_read(struct ppu_buffer *text, const char *format, ...)
{
    char path[LONGEST_PATH] = "/proc/";
    va_list args;
    va_start(args, format);
    vsnprintf(path + strlen("/proc/"), sizeof path - strlen("/proc/"), format, args);
    va_end(args);
    text->size = 0;
    PPU_AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    /* These files come in whole lines, so a read that leaves much room has reached the end. */
    for (ssize_t size = USUAL_SIZE;
         fd >= 0 && size > USUAL_SIZE / 2 && ppu_buffer_reserve(text, USUAL_SIZE);) {
        size = read(fd, text->data + text->size, USUAL_SIZE);
        text->size += (size_t)PPU_MAX(size, 0);
    }
    return text->size > 0;
}

int64_t ppu_proc_cpu_nanos(pid_t process)
{
    clockid_t clock;
    struct timespec time;
    return clock_getcpuclockid(process, &clock) == 0 && clock_gettime(clock, &time) == 0
               ? time.tv_sec * PPU_SECOND + time.tv_nsec
               : -1;
}

void ppu_proc_name(pid_t process, struct ppu_short_text *name)
{
    char link[LONGEST_PATH], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/exe", process);
    ssize_t size = readlink(link, path, sizeof path - 1);
    if (size > 0) {
        bool is_deleted = ppu_bytes_ends((struct ppu_bytes){path, (size_t)size}, " (deleted)");
        path[(size_t)size - (is_deleted ? strlen(" (deleted)") : 0)] = '\0';
        snprintf(name->text, sizeof name->text, "%.*s", (int)sizeof name->text - 1,
                 ppu_path_base(path));
    }
}

bool ppu_proc_thread_times(pid_t process, pid_t thread, struct ppu_thread_times *times)
{
    PPU_AUTO_BUFFER text = {0};
    ppu_proc_read(&text, "%d/task/%d/schedstat", process, thread);
    struct ppu_bytes rest = ppu_buffer_bytes(&text);
    return ppu_scan_count(&rest, &times->cpu_nanos) &&
           ppu_scan_count(&rest, &times->queued_nanos) && ppu_scan_count(&rest, &times->turns);
}

int64_t ppu_proc_thread_last_run(pid_t process, pid_t thread)
{
    PPU_AUTO_BUFFER text = {0};
    ppu_proc_read(&text, "%d/task/%d/sched", process, thread);
    struct ppu_bytes rest = ppu_bytes_of(strstr(ppu_buffer_text(&text), "\nse.exec_start"));
    ppu_bytes_cut(&rest, ':');
    int64_t milliseconds = 0, nanos = 0;
    return ppu_scan_count(&rest, &milliseconds) && ppu_scan_literal(&rest, ".") &&
                   ppu_scan_count(&rest, &nanos)
               ? milliseconds * PPU_MILLISECOND + nanos
               : -1;
}

struct ppu_thread_stat ppu_proc_thread_stat(pid_t process, pid_t thread)
{
    enum { WORDS_BETWEEN_STATE_AND_KERNEL_TIME = 11 };
    struct ppu_thread_stat stat = {0};
    PPU_AUTO_BUFFER text = {0};
    ppu_proc_read(&text, "%d/task/%d/stat", process, thread);
    /* The name stands in parentheses, and may hold any byte. */
    const char *open = strchr(ppu_buffer_text(&text), '(');
    const char *close = open ? strrchr(open, ')') : NULL;
    if (!close) {
        return stat;
    }
    snprintf(stat.name, sizeof stat.name, "%.*s", (int)(close - open - 1), open + 1);
    struct ppu_bytes rest = ppu_bytes_of(close + 1);
    stat.state = *ppu_scan_word(&rest).data;
    for (int i = 0; i < WORDS_BETWEEN_STATE_AND_KERNEL_TIME; i++) {
        ppu_scan_word(&rest);
    }
    int64_t kernel, reaped_user, reaped_kernel, tick = PPU_SECOND / sysconf(_SC_CLK_TCK);
    if (ppu_scan_count(&rest, &kernel) && ppu_scan_count(&rest, &reaped_user) &&
        ppu_scan_count(&rest, &reaped_kernel)) {
        stat.kernel_nanos = kernel * tick;
        stat.reaped_nanos = (reaped_user + reaped_kernel) * tick;
    }
    return stat;
}

bool ppu_proc_thread_switches(pid_t process, pid_t thread, struct ppu_thread_switches *switches)
{
    PPU_AUTO_BUFFER text = {0};
    ppu_proc_read(&text, "%d/task/%d/status", process, thread);
    for (struct ppu_bytes rest = ppu_buffer_bytes(&text); rest.size;) {
        struct ppu_bytes line = ppu_bytes_cut(&rest, '\n');
        if (ppu_scan_literal(&line, "State:")) {
            switches->is_runnable = ppu_scan_literal(&line, "R");
        } else if (ppu_scan_literal(&line, "voluntary_ctxt_switches:")) {
            ppu_scan_count(&line, &switches->waits);
        } else if (ppu_scan_literal(&line, "nonvoluntary_ctxt_switches:")) {
            return ppu_scan_count(&line, &switches->preemptions);
        }
    }
    return false;
}

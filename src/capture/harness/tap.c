#include "capture/harness/tap.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_FOR_SURVIVORS (200 * PPU_MILLISECOND)

/* In a group of its own, `tee` gets no signal that is meant for the command. */
static ppu_status start_copier(struct ppu_tap *tap, int from, int *to, struct ppu_error *err)
{
    struct ppu_command command = {.argv = (const char *[]){"tee", tap->copy, NULL},
                                  .stdin_fd = from,
                                  .stdout_fd = tap->fifo ? PPU_STREAM_NULL : PPU_STREAM_INHERIT,
                                  .stderr_fd = PPU_STREAM_NULL,
                                  .own_group = true};
    pid_t copier = 0;
    ppu_status status = ppu_process_start(&command, &copier, err);
    if (status == PPU_OK) {
        tap->copier = copier;
        tap->fd = *to;
        *to = -1;
    }
    return status == PPU_NO_MEMORY ? status : PPU_OK;
}

ppu_status ppu_tap_output(struct ppu_tap *tap, const char *folder, struct ppu_error *err)
{
    ppu_tap_free(tap);
    tap->copy = ppu_format("%s/harness-output", folder);
    if (!tap->copy) {
        return ppu_out_of_memory(err);
    }
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return ppu_fail_errno(err, "cannot open a pipe");
    }
    PPU_AUTO_FD from = ends[0];
    PPU_AUTO_FD to = ends[1];
    return start_copier(tap, from, &to, err);
}

ppu_status ppu_tap_file(struct ppu_tap *tap, const char *folder, struct ppu_error *err)
{
    ppu_tap_free(tap);
    tap->copy = ppu_format("%s/harness-file", folder);
    tap->fifo = ppu_format("%s/harness-pipe", folder);
    if (!tap->copy || !tap->fifo) {
        return ppu_out_of_memory(err);
    }
    if (mkfifo(tap->fifo, S_IRUSR | S_IWUSR) != 0) {
        return PPU_OK;
    }
    /* Our own writing end keeps `tee` from seeing the end between two programs. */
    PPU_AUTO_FD to = open(tap->fifo, O_RDWR | O_CLOEXEC);
    PPU_AUTO_FD from = to < 0 ? -1 : open(tap->fifo, O_RDONLY | O_CLOEXEC);
    return from < 0 ? PPU_OK : start_copier(tap, from, &to, err);
}

void ppu_tap_close(struct ppu_tap *tap, bool has_survivors)
{
    /* To open a pipe that has no reader would hang. */
    if (tap->fifo) {
        unlink(tap->fifo);
    }
    if (!tap->copier) {
        return;
    }
    close(tap->fd);
    int64_t deadline = ppu_clock_steady() + TIME_FOR_SURVIVORS;
    while (has_survivors && waitpid(tap->copier, NULL, WNOHANG) == 0 &&
           ppu_clock_steady() < deadline) {
        ppu_sleep(NULL, PPU_MILLISECOND);
    }
    if (!has_survivors) {
        ppu_process_wait(tap->copier);
    }
    tap->copier = tap->fd = 0;
}

void ppu_tap_free(struct ppu_tap *tap)
{
    ppu_tap_close(tap, true);
    free(tap->copy);
    free(tap->fifo);
    *tap = (struct ppu_tap){0};
}

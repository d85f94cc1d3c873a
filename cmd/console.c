/* Everything that reaches the terminal. Text from profiles and servers is escaped here. */
#include "base/file.h"
#include "base/text.h"
#include "cli.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define REDRAW_EVERY (100 * PPU_MILLISECOND)
#define ERASE_LINE "\r\033[K"

enum { BAR_WIDTH = 24, MOST_UPLOAD_LINES = 1000, LONGEST_LINE = 2048 };

static struct {
    pthread_mutex_t lock;
    bool bar_is_shown;
    enum ppu_phase phase;
    int64_t phase_start;
    int64_t last_drawn;
} screen = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool is_fancy(void)
{
    const char *terminal = ppu_env("TERM");
    return isatty(STDERR_FILENO) && !ppu_env("NO_COLOR") &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

/* Call with the lock held. */
static void erase_bar(void)
{
    if (screen.bar_is_shown) {
        fputs(ERASE_LINE, stderr);
        screen.bar_is_shown = false;
    }
}

/* Allocates nothing, since it also reports a lack of memory. */
static void print_line(const char *colour, const char *prefix, const char *text)
{
    char storage[4 * LONGEST_LINE + 128];
    struct ppu_buffer escaped = {.data = storage, .capacity = sizeof storage - 1};
    ppu_escape_terminal(&escaped, ppu_bytes_head(ppu_bytes_of(text), LONGEST_LINE));
    bool coloured = *prefix && is_fancy();
    pthread_mutex_lock(&screen.lock);
    erase_bar();
    fprintf(stderr, "%s%s%s%s\n", coloured ? colour : "", prefix, coloured ? "\033[0m" : "",
            ppu_buffer_text(&escaped));
    pthread_mutex_unlock(&screen.lock);
}

static void emit(void *context, const struct ppu_note *note)
{
    const struct cli *cli = context;
    if (note->level == PPU_NOTE_WARNING) {
        print_line("\033[1;33m", "Warning: ", note->text);
    } else if (note->level == PPU_NOTE_CHANGE) {
        print_line("\033[36m", "Note: ", note->text);
    } else if (note->level == PPU_NOTE_STATUS ? !cli->settings.output.quiet
                                              : cli->settings.output.verbose) {
        print_line("", "", note->text);
    }
}

static void draw_bar(enum ppu_phase phase, size_t done, size_t total, int64_t elapsed)
{
    double rate = (double)done * (double)PPU_SECOND / (double)PPU_MAX(elapsed, PPU_MILLISECOND);
    if (phase == PPU_PHASE_RUNNING) {
        fprintf(stderr, ERASE_LINE "Ran %zu pair(s)", done);
        return;
    }
    if (total == 0) {
        fprintf(stderr, ERASE_LINE "%s %zu, %.0f/s", phase == PPU_PHASE_READING ? "Read" : "Listed",
                done, rate);
        return;
    }
    int filled = (int)(done * BAR_WIDTH / total);
    int64_t seconds_left = (int64_t)((double)(total - done) / rate + 0.5);
    fprintf(stderr, ERASE_LINE "[%.*s%*s] %zu/%zu, %.1f/s, %lld:%02lld left", filled,
            "########################", BAR_WIDTH - filled, "", done, total, rate,
            (long long)seconds_left / 60, (long long)seconds_left % 60);
}

static void progress(void *context, enum ppu_phase phase, size_t done, size_t total)
{
    const struct cli *cli = context;
    bool has_bar = is_fancy();
    /* Scripts written for the Go tool may read these lines. */
    bool has_line = phase == PPU_PHASE_UPLOADING &&
                    (done == total ||
                     (!isatty(STDERR_FILENO) && (total <= MOST_UPLOAD_LINES || done % 100 == 0)));
    if (has_line) {
        ppu_say(&cli->observer.notes, "Uploaded %zu profile(s)", done);
    }
    if (has_line || !has_bar || cli->settings.output.quiet) {
        return;
    }
    int64_t now = ppu_clock_steady();
    pthread_mutex_lock(&screen.lock);
    if (phase != screen.phase || !screen.phase_start) {
        screen.phase = phase;
        screen.phase_start = screen.last_drawn = now;
    }
    if (now - screen.last_drawn >= REDRAW_EVERY || phase == PPU_PHASE_RUNNING) {
        draw_bar(phase, done, total, now - screen.phase_start);
        screen.bar_is_shown = true;
        screen.last_drawn = now;
    }
    pthread_mutex_unlock(&screen.lock);
}

struct ppu_observer console_observer(const struct cli *cli)
{
    return (struct ppu_observer){.notes = {emit, (void *)cli}, .progress = progress};
}

int console_fail(const struct cli *cli, const struct ppu_error *err)
{
    print_line("\033[1;31m", "Error: ", err->message);
    if (*err->hint) {
        print_line("\033[1m", "Hint: ", err->hint);
    }
    if (err->status != PPU_USAGE) {
        return EXIT_FAILED;
    }
    PPU_AUTO_BUFFER usage = {0};
    help_write_usage(cli->command, &usage);
    bool is_default = cli->command == &commands[0];
    const char *examples = cli->command->examples;
    fprintf(stderr, "%s  for example: %.*s\n  `pprof-upload %s%s-help` lists the flags.\n",
            ppu_buffer_text(&usage), (int)strcspn(examples, "\n"), examples,
            is_default ? "" : cli->command->name, is_default ? "" : " ");
    return EXIT_USAGE;
}

static void end_bar(void)
{
    pthread_mutex_lock(&screen.lock);
    erase_bar();
    pthread_mutex_unlock(&screen.lock);
}

ppu_status console_print(const struct ppu_buffer *text, struct ppu_error *err)
{
    end_bar();
    PPU_TRY(ppu_buffer_check(text, err));
    PPU_TRY_AT(ppu_fd_write(STDOUT_FILENO, ppu_buffer_bytes(text), err), err, "stdout");
    return PPU_OK;
}

int console_conclude(const struct cli *cli, ppu_status status, const struct ppu_error *err)
{
    end_bar();
    return status != PPU_OK                      ? console_fail(cli, err)
           : ppu_report_is_partial(&cli->report) ? EXIT_PARTLY_DONE
                                                 : EXIT_DONE;
}

/* Records what Cargo runs, and not how it builds, by standing in as its runner. */
#include "base/file.h"
#include "base/text.h"
#include "capture/inject.h"
#include "capture/native.h"

#include <ctype.h>
#include <limits.h>
#include <unistd.h>

enum { LARGEST_CONFIG = 1 << 20 };

static bool claims(const struct ppu_invocation *invocation)
{
    size_t at = 0;
    while (at < invocation->count && strchr("+-", invocation->arguments[at][0])) {
        bool has_value =
            ppu_is_one_of(ppu_bytes_of(invocation->arguments[at]), "--config --color -C -Z");
        at += has_value ? 2 : 1;
    }
    return ppu_bytes_is(invocation->program, "cargo") && at < invocation->count &&
           ppu_is_one_of(ppu_bytes_of(invocation->arguments[at]), "bench test t run r nextest");
}

/* Gives the target that Cargo builds for, or NULL if that is the host. */
static const char *chosen_target(const struct ppu_names *command)
{
    const char *target = ppu_env("CARGO_BUILD_TARGET");
    for (size_t i = 1; i < command->count && strcmp(command->items[i], "--") != 0; i++) {
        if (strcmp(command->items[i - 1], "--target") == 0) {
            target = command->items[i];
        } else if (ppu_bytes_starts(ppu_bytes_of(command->items[i]), "--target=")) {
            target = command->items[i] + strlen("--target=");
        }
    }
    return target && strcmp(target, "host-tuple") == 0 ? NULL : target;
}

static ppu_status name_runner_variable(const struct ppu_recording *recording,
                                       struct ppu_buffer *name, struct ppu_error *err)
{
    struct ppu_bytes target = ppu_bytes_of(chosen_target(&recording->options->command));
    const char *rustc = ppu_env("RUSTC") ? ppu_env("RUSTC") : "rustc";
    PPU_AUTO_BUFFER version = {0};
    bool works = false;
    if (!target.size) {
        PPU_TRY(ppu_recording_ask(recording, (const char *[]){rustc, "-vV", NULL}, &version, &works,
                                  err));
    }
    for (struct ppu_bytes rest = ppu_buffer_bytes(&version); rest.size;) {
        struct ppu_bytes line = ppu_bytes_cut(&rest, '\n');
        target = ppu_bytes_is(ppu_bytes_cut(&line, ' '), "host:") ? line : target;
    }
    if (!target.size) {
        return ppu_fail(err, PPU_FAILED, "set CARGO_BUILD_TARGET, or use -profiler=perf",
                        "`%s -vV` does not tell the target", rustc);
    }
    ppu_buffer_puts(name, "CARGO_TARGET_");
    for (size_t i = 0; i < target.size; i++) {
        unsigned char c = (unsigned char)target.data[i];
        ppu_buffer_putc(name, (char)(isalnum(c) ? toupper(c) : '_'));
    }
    ppu_buffer_puts(name, "_RUNNER");
    return ppu_buffer_check(name, err);
}

/* Whether the TOML has the key `runner`: alone, as the end of a dotted key, or in an inline table.
 */
static bool sets_runner(struct ppu_bytes toml)
{
    while (toml.size) {
        struct ppu_bytes line = ppu_bytes_cut(&toml, '\n');
        line = ppu_bytes_cut(&line, '#');
        for (struct ppu_bytes key = ppu_bytes_cut(&line, '='); line.size;
             key = ppu_bytes_cut(&line, '=')) {
            while (key.size && strchr(" \t\"'", key.data[key.size - 1])) {
                key.size--;
            }
            if (ppu_bytes_ends(key, "runner") &&
                (key.size == strlen("runner") ||
                 strchr(" \t\"'.{,", key.data[key.size - sizeof "runner"]))) {
                return true;
            }
        }
    }
    return false;
}

static void warn_of_runner_in(const struct ppu_recording *recording, const char *folder,
                              const char *below, const char *variable)
{
    static const char *const names[] = {"config", "config.toml"};
    for (size_t i = 0; i < PPU_COUNT(names); i++) {
        struct ppu_path path = ppu_path_of("%s%s/%s", folder, below, names[i]);
        PPU_AUTO_BUFFER config = {0};
        if (ppu_file_read(path.text, LARGEST_CONFIG, &config, NULL, &(struct ppu_error){0}) ==
                PPU_OK &&
            sets_runner(ppu_buffer_bytes(&config))) {
            ppu_warn(recording->notes, "a runner in %s is passed over; to keep it, put it in %s",
                     path.text, variable);
        }
    }
}

/* Cargo has no stable way to tell its configuration, so this only looks for the key. */
static void warn_of_configured_runner(const struct ppu_recording *recording, const char *variable)
{
    const char *cargo_home = ppu_env("CARGO_HOME"), *home = ppu_env("HOME");
    char folder[PATH_MAX];
    for (char *end = getcwd(folder, sizeof folder) ? strchr(folder, '\0') : NULL; end;
         end = strrchr(folder, '/')) {
        *end = '\0';
        warn_of_runner_in(recording, folder, "/.cargo", variable);
        home = home && strcmp(home, folder) == 0 ? NULL : home;
    }
    if (cargo_home || home) {
        warn_of_runner_in(recording, cargo_home ? cargo_home : home, cargo_home ? "" : "/.cargo",
                          variable);
    }
}

/* The command line counts for more than our variable, so nothing would be recorded. */
static ppu_status refuse_runner_argument(const struct ppu_names *command, const char *variable,
                                         struct ppu_error *err)
{
    for (size_t i = 1; i < command->count && strcmp(command->items[i], "--") != 0; i++) {
        struct ppu_bytes word = ppu_bytes_of(command->items[i]);
        bool is_config =
            strcmp(command->items[i - 1], "--config") == 0 || ppu_bytes_starts(word, "--config=");
        if (is_config && sets_runner(word)) {
            return ppu_fail(err, PPU_USAGE, NULL,
                            "a runner in --config would replace the profiler; put it in %s",
                            variable);
        }
    }
    return PPU_OK;
}

static ppu_status prepare_sampler(struct ppu_recording *recording, struct ppu_error *err)
{
    struct ppu_error refusal;
    ppu_status status = ppu_perf_prepare_runner(recording, "dwarf", &refusal);
    if (status != PPU_FAILED) {
        return status == PPU_OK ? PPU_OK : ppu_error_pass_on(&refusal, err);
    }
    ppu_say(recording->notes, "Sampling with gperftools, since %s", refusal.message);
    return ppu_gperftools_prepare_runner(recording, err);
}

static ppu_status start(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_AUTO_BUFFER name = {0};
    PPU_TRY(name_runner_variable(recording, &name, err));
    const char *variable = ppu_buffer_text(&name);
    PPU_TRY(refuse_runner_argument(&recording->options->command, variable, err));
    if (!ppu_env(variable)) {
        warn_of_configured_runner(recording, variable);
    }
    PPU_TRY(prepare_sampler(recording, err));
    PPU_TRY(ppu_inject_launcher(recording, ppu_env(variable), err));
    PPU_TRY(ppu_inject_variable(recording, err, "%s=/bin/sh %s/native.sh", variable,
                                recording->folder));
    return ppu_recording_hold(recording, err);
}

static ppu_status finish(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_TRY(ppu_gperftools_collect(recording, err));
    return ppu_perf_collect_runs(recording, err);
}

const struct ppu_recorder ppu_cargo_recorder = {
    .name = "cargo",
    .language = "rust",
    .blind_spots = "the cargo recorder sees only the programs that Cargo runs, and no doctests; "
                   "-profiler=perf records the build too",
    .role = PPU_ROLE_LEFT_OUT,
    .claims = claims,
    .start = start,
    .finish = finish};

/* Starts and ends the processes of each side. The base must not run the user's files, so any
 * path into the user's tree, in its command or its environment, is redirected to the same file
 * in its own checkout. */
#include "against/sides.h"

#include "base/file.h"
#include "base/process.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define WAIT_STEP (5 * PPU_MILLISECOND)
#define TIME_TO_STOP (2 * PPU_SECOND)

/* Each side has its own temporary folder, so that two runs at once share no file there. Their
 * names are equally long, since the size of the environment can move a program's speed. */
static ppu_status prepare_side(const struct ppu_sides *sides, struct ppu_tree_side *side,
                               const char *prefix, const char *const *hidden_variables,
                               struct ppu_error *err)
{
    long number = side - sides->items;
    struct ppu_path temporary = ppu_path_of("%s/%ld", sides->folder, number);
    side->working_folder = ppu_path_of("%s%s%.*s", side->top.text, *prefix ? "/" : "",
                                       *prefix ? (int)strlen(prefix) - 1 : 0, prefix);
    side->profiles = ppu_path_of("%s/profiles-%ld", sides->folder, number);
    side->log = ppu_path_of("%s/log-%ld", sides->folder, number);
    bool has_memory = ppu_names_adopt(&side->env, ppu_format("TMPDIR=%s", temporary.text)) &&
                      ppu_names_adopt(&side->env, ppu_format("PPROF_TMPDIR=%s", temporary.text)) &&
                      ppu_names_adopt(&side->env, ppu_format("PWD=%s", side->working_folder.text));
    for (; has_memory && hidden_variables && *hidden_variables; hidden_variables++) {
        has_memory = ppu_names_add(&side->env, *hidden_variables);
    }
    return has_memory ? ppu_folder_make(temporary.text, err) : ppu_out_of_memory(err);
}

ppu_status ppu_sides_open(struct ppu_sides *sides, const struct ppu_checkout *checkout,
                          const char *const *hidden_variables, const struct ppu_cancel *cancel,
                          struct ppu_error *err)
{
    *sides = (struct ppu_sides){.cancel = cancel};
    PPU_TRY(ppu_folder_make_unique(ppu_folder_temporary(), &sides->folder, err));
    struct ppu_tree_side *base = &sides->items[PPU_BEFORE];
    /* Some build tools name what they make after the folder. */
    base->top = ppu_path_of("%s/base/%s", sides->folder, ppu_path_base(checkout->top.data));
    sides->items[PPU_AFTER].top = ppu_path_of("%s", checkout->top.data);
    for (size_t i = 0; i < PPU_SIDE_COUNT; i++) {
        PPU_TRY(
            prepare_side(sides, &sides->items[i], checkout->prefix.data, hidden_variables, err));
    }
    /* With one folder for what Cargo builds, both sides would run the same program. */
    bool has_memory =
        ppu_names_adopt(&base->env, ppu_format("CARGO_TARGET_DIR=%s/target", base->top.text)) &&
        ppu_names_adopt(&base->env,
                        ppu_format("CARGO_BUILD_BUILD_DIR=%s/target", base->top.text)) &&
        ppu_names_add(&base->env, "GIT_DIR") && ppu_names_add(&base->env, "GIT_WORK_TREE") &&
        ppu_names_add(&base->env, "GIT_INDEX_FILE");
    if (!has_memory) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(ppu_checkout_make(checkout, base->top.text, cancel, err));
    return ppu_file_exists(base->working_folder.text)
               ? PPU_OK
               : ppu_fail(err, PPU_FAILED, "run it from a folder that both sides have",
                          "the base has no folder %s", checkout->prefix.data);
}

bool ppu_sides_find_in_users_tree(const struct ppu_sides *sides, struct ppu_bytes path,
                                  struct ppu_path *inside)
{
    const char *top = sides->items[PPU_AFTER].top.text;
    size_t size = strlen(top);
    /* Links are resolved only until the tree is reached, since one inside it may lead out again. */
    for (size_t end = 1; ppu_bytes_starts(path, "/") && end <= path.size && end < PATH_MAX; end++) {
        char real[PATH_MAX];
        if (end < path.size && path.data[end] != '/') {
            continue;
        }
        if (!realpath(ppu_path_of("%.*s", (int)end, path.data).text, real)) {
            return false;
        }
        if (strncmp(real, top, size) == 0 && (!real[size] || real[size] == '/')) {
            *inside = ppu_path_of("%s%.*s", real + size, (int)(path.size - end), path.data + end);
            return true;
        }
    }
    return false;
}

/* Returns `text` with its paths redirected. It is a path or a list of them, maybe after "NAME=". */
static char *redirect(const struct ppu_sides *sides, const char *text)
{
    const char *theirs = sides->items[PPU_AFTER].top.text;
    PPU_AUTO_BUFFER out = {0};
    while (*text) {
        /* The tree's own path may hold a separator, as a Jenkins workspace "label=arm" does. */
        size_t length = ppu_bytes_starts(ppu_bytes_of(text), theirs) ? strlen(theirs) : 0;
        length += strcspn(text + length, "=:");
        struct ppu_path inside, ours = {""};
        if (ppu_sides_find_in_users_tree(sides, (struct ppu_bytes){text, length}, &inside)) {
            ours = ppu_path_of("%s%s", sides->items[PPU_BEFORE].top.text, inside.text);
        }
        /* What the base lacks, such as a virtual environment, stays the user's. */
        ppu_buffer_add(&out, ppu_file_exists(ours.text) ? ppu_bytes_of(ours.text)
                                                        : (struct ppu_bytes){text, length});
        text += length;
        if (*text) {
            ppu_buffer_putc(&out, *text++);
        }
    }
    return out.failed ? NULL : ppu_strdup(ppu_buffer_text(&out));
}

static bool is_changed(const struct ppu_names *env, const char *variable)
{
    size_t size = strcspn(variable, "=");
    for (size_t i = 0; i < env->count; i++) {
        if (strcspn(env->items[i], "=") == size && strncmp(env->items[i], variable, size) == 0) {
            return true;
        }
    }
    return false;
}

ppu_status ppu_sides_redirect_variables(struct ppu_sides *sides, struct ppu_error *err)
{
    struct ppu_names *env = &sides->items[PPU_BEFORE].env;
    while (sides->redirected_count) {
        free(env->items[--env->count]);
        sides->redirected_count--;
    }
    for (char **variable = environ; *variable; variable++) {
        PPU_AUTO_FREE char *redirected = redirect(sides, *variable);
        bool is_new =
            redirected && strcmp(redirected, *variable) != 0 && !is_changed(env, *variable);
        if (!redirected || (is_new && !ppu_names_add(env, redirected))) {
            return ppu_out_of_memory(err);
        }
        sides->redirected_count += is_new;
    }
    return PPU_OK;
}

ppu_status ppu_sides_set_command(struct ppu_sides *sides, const struct ppu_names *command,
                                 struct ppu_error *err)
{
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < command->count; i++) {
        has_memory = ppu_names_adopt(&sides->items[PPU_BEFORE].command,
                                     redirect(sides, command->items[i])) &&
                     ppu_names_add(&sides->items[PPU_AFTER].command, command->items[i]);
    }
    return has_memory ? ppu_sides_redirect_variables(sides, err) : ppu_out_of_memory(err);
}

ppu_status ppu_side_start(struct ppu_tree_side *side, const char *const *argv, int core,
                          struct ppu_error *err)
{
    if (!ppu_names_terminate(&side->env)) {
        return ppu_out_of_memory(err);
    }
    PPU_AUTO_FD log = open(side->log.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (log < 0) {
        return ppu_fail_errno(err, "cannot create %s", side->log.text);
    }
    struct ppu_command command = {.argv = argv,
                                  .env = (const char *const *)side->env.items,
                                  .folder = side->working_folder.text,
                                  .stdin_fd = PPU_STREAM_NULL,
                                  .stdout_fd = log,
                                  .stderr_fd = log,
                                  .own_group = true};
    /* A child inherits the cores of the thread that starts it. */
    cpu_set_t usual, one;
    CPU_ZERO(&one);
    CPU_SET((size_t)PPU_MAX(core, 0), &one);
    if (core >= 0 && (sched_getaffinity(0, sizeof usual, &usual) != 0 ||
                      sched_setaffinity(0, sizeof one, &one) != 0)) {
        return ppu_fail_errno(err, "cannot choose a core");
    }
    ppu_status status = ppu_process_start(&command, &side->process, err);
    if (core >= 0) {
        sched_setaffinity(0, sizeof usual, &usual);
    }
    return status;
}

/* The process stays a zombie, so that its id, which is also its group's, is not used again yet. */
static bool has_ended(pid_t process)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)process, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

ppu_status ppu_sides_wait(struct ppu_sides *sides, int64_t deadline, struct ppu_error *err)
{
    for (size_t i = 0; i < PPU_SIDE_COUNT; i++) {
        struct ppu_tree_side *side = &sides->items[i];
        while (side->process && !has_ended(side->process) && ppu_clock_steady() < deadline) {
            ppu_sleep(sides->cancel, WAIT_STEP);
            PPU_TRY(ppu_cancel_check(sides->cancel, err));
        }
        if (side->process) {
            /* The whole group goes, since what the process left running would disturb later runs.
             */
            kill(-side->process, SIGKILL);
            side->status = ppu_process_wait(side->process);
            side->process = 0;
        }
    }
    return PPU_OK;
}

void ppu_sides_close(struct ppu_sides *sides)
{
    for (size_t i = 0; i < PPU_SIDE_COUNT; i++) {
        if (sides->items[i].process) {
            kill(-sides->items[i].process, SIGTERM);
        }
    }
    sides->cancel = NULL; /* A stop request must not cut this wait short. */
    (void)!ppu_sides_wait(sides, ppu_clock_steady() + TIME_TO_STOP, &(struct ppu_error){0});
    for (size_t i = 0; i < PPU_SIDE_COUNT; i++) {
        ppu_names_free(&sides->items[i].command);
        ppu_names_free(&sides->items[i].env);
    }
    if (sides->folder) {
        ppu_folder_remove(sides->folder);
    }
    free(sides->folder);
}

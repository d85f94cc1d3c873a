/* Reads the recorded command's words and variables, and adds to the variables that are lists. */
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "capture/inject.h"

#include <fcntl.h>

#define SHELLS "sh bash dash zsh"

enum { LONGEST_INTERPRETER_LINE = 256 };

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

ppu_status ppu_invocation_follow_script(struct ppu_invocation *invocation, struct ppu_names *words,
                                        struct ppu_error *err)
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
    if (words->count) {
        *invocation = ppu_invocation_of(words);
    }
    return status == PPU_NO_MEMORY ? status : PPU_OK;
}

bool ppu_command_mentions(const struct ppu_recording *recording, const char *text)
{
    const struct ppu_names *command = &recording->options->command;
    for (size_t i = 0; i < command->count; i++) {
        for (const char *at = command->items[i]; (at = strstr(at, text)); at++) {
            if (at[strcspn(at, "/= ;&|\n")] != '/') {
                return true;
            }
        }
    }
    return false;
}

bool ppu_command_is(const struct ppu_recording *recording, const char *programs)
{
    return ppu_is_one_of(recording->invocation.program, programs);
}

bool ppu_command_is_launcher(const struct ppu_recording *recording)
{
    return ppu_command_is(recording, SHELLS " make gmake just task ninja tox nox") ||
           ppu_is_one_of(recording->interpreter.program, SHELLS);
}

/* What follows "NAME=" in the word, or NULL. */
static const char *value_in(const char *word, const char *name)
{
    size_t size = strlen(name);
    return strncmp(word, name, size) == 0 && word[size] == '=' ? word + size + 1 : NULL;
}

const char *ppu_command_flag(const struct ppu_recording *recording, const char *flag)
{
    const struct ppu_names *command = &recording->options->command;
    const char *value = NULL;
    for (size_t i = 1; i < command->count; i++) {
        if (ppu_bytes_is(ppu_bytes_of(command->items[i - 1]), flag)) {
            value = command->items[i];
        } else if (value_in(command->items[i], flag)) {
            value = value_in(command->items[i], flag);
        }
    }
    return value;
}

/* The last of the first `count` words that sets the variable, or NULL. */
static char **find_assignment(const struct ppu_names *words, size_t count, const char *name)
{
    while (count--) {
        if (value_in(words->items[count], name)) {
            return &words->items[count];
        }
    }
    return NULL;
}

static char **find_in_command(const struct ppu_names *command, const char *name)
{
    return find_assignment(command, command->count - ppu_invocation_of(command).count, name);
}

const char *ppu_command_variable(const struct ppu_recording *recording, const char *name)
{
    char **word = find_in_command(&recording->options->command, name);
    return word ? value_in(*word, name) : ppu_env(name);
}

ppu_status ppu_command_extend(struct ppu_recording *recording, const char *name,
                              enum ppu_list_end end, const char *ours, const char *separator,
                              struct ppu_error *err)
{
    char **word = find_in_command(&recording->argv, name);
    word = word ? word : find_assignment(&recording->env, recording->env.count, name);
    const char *theirs = word ? value_in(*word, name) : ppu_env(name);
    theirs = theirs ? theirs : "";
    PPU_AUTO_FREE char *change =
        ours ? ppu_format("%s=%s%s%s", name, end == PPU_AT_FRONT ? ours : theirs,
                          *theirs ? separator : "", end == PPU_AT_FRONT ? theirs : ours)
             : NULL;
    if (!change) {
        return ppu_out_of_memory(err);
    }
    recording->is_folder_in_environment = true;
    if (!word) {
        return ppu_names_add(&recording->env, change) ? PPU_OK : ppu_out_of_memory(err);
    }
    /* The command line may have it from the attempt with an earlier recorder. */
    if (!strstr(theirs, ours)) {
        PPU_SWAP(*word, change);
    }
    return PPU_OK;
}

/* What a command line tells of the harness that it may run. */
#include "base/file.h"
#include "base/text.h"
#include "capture/harness/collector.h"

#define SHELLS "sh bash dash zsh"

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
    return ppu_is_one_of(ppu_invocation_of(&recording->options->command).program, programs);
}

bool ppu_command_is_launcher(const struct ppu_recording *recording)
{
    if (ppu_command_is(recording, SHELLS " make gmake just task ninja tox nox")) {
        return true;
    }
    struct ppu_invocation invocation = ppu_invocation_of(&recording->options->command);
    PPU_AUTO(ppu_names_free) struct ppu_names line = {0};
    return ppu_invocation_interpreter(&invocation, &line, &(struct ppu_error){0}) == PPU_OK &&
           line.count && ppu_is_one_of(ppu_invocation_of(&line).program, SHELLS);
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

ppu_status ppu_command_extend(struct ppu_recording *recording, const char *name, const char *ours,
                              const char *separator, struct ppu_error *err)
{
    char **word = find_in_command(&recording->argv, name);
    word = word ? word : find_assignment(&recording->env, recording->env.count, name);
    const char *theirs = word ? value_in(*word, name) : ppu_env(name);
    theirs = theirs ? theirs : "";
    PPU_AUTO_FREE char *change =
        ours ? ppu_format("%s=%s%s%s", name, theirs, *theirs ? separator : "", ours) : NULL;
    if (!change) {
        return ppu_out_of_memory(err);
    }
    recording->is_folder_in_environment = true;
    if (!word) {
        return ppu_inject_variable(recording, err, "%s", change);
    }
    /* The command line may have it from the attempt with an earlier recorder. */
    if (!strstr(theirs, ours)) {
        PPU_SWAP(*word, change);
    }
    return PPU_OK;
}

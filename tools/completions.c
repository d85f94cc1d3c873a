/* Completions for bash, zsh and fish. Only the first argument can name a command. */
#include "describe.h"

enum offer { OFFER_NOTHING, OFFER_CHOICES, OFFER_FILES, OFFER_FOLDERS };

/* Whether the value may be the next argument. */
static bool takes_argument(const struct ppu_setting *flag)
{
    return flag->value && flag->kind != SETTING_OPTIONAL_TEXT;
}

static enum offer offer_for(const struct ppu_setting *flag)
{
    if (strchr(flag->value, '|')) {
        return OFFER_CHOICES;
    }
    if (strcmp(flag->value, "FILE") == 0 || strcmp(flag->value, "SOURCE") == 0) {
        return OFFER_FILES;
    }
    return strcmp(flag->value, "DIR") == 0 ? OFFER_FOLDERS : OFFER_NOTHING;
}

static void add_choices(struct ppu_buffer *out, const char *before, const struct ppu_setting *flag,
                        const char *after)
{
    ppu_buffer_puts(out, before);
    add_replacing(out, flag->value, "|", (const char *const[]){" "});
    ppu_buffer_puts(out, after);
}

static void add_command_names(struct ppu_buffer *out, const char *separator)
{
    for (size_t i = 0; i < command_count; i++) {
        ppu_buffer_printf(out, "%s%s", i ? separator : "", commands[i].name);
    }
}

static void write_bash_command(const struct command *command, struct ppu_buffer *out)
{
    struct ppu_setting_cursor cursor = {0};
    for (const struct ppu_setting *flag; (flag = ppu_setting_next(&cursor, command->bit));) {
        if (!takes_argument(flag)) {
            continue;
        }
        ppu_buffer_printf(out, "    %s:-%s) ", command->name, flag->name);
        if (offer_for(flag) == OFFER_CHOICES) {
            add_choices(out, "offer=(-W '", flag, "') ;;\n");
        } else {
            ppu_buffer_printf(out, "offer=(%s) ;;\n",
                              offer_for(flag) == OFFER_FILES     ? "-f"
                              : offer_for(flag) == OFFER_FOLDERS ? "-d"
                                                                 : "-W ''");
        }
    }
    ppu_buffer_printf(out, "    %s:*) flags='", command->name);
    cursor = (struct ppu_setting_cursor){0};
    for (const struct ppu_setting *flag; (flag = ppu_setting_next(&cursor, command->bit));) {
        ppu_buffer_printf(out, " -%s", flag->name);
    }
    ppu_buffer_puts(out, "' ;;\n");
}

void write_bash_completion(struct ppu_buffer *out)
{
    ppu_buffer_puts(out,
                    "# shellcheck shell=bash\n"
                    "_pprof_upload() {\n"
                    "    local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD-1]}\n"
                    "    local command=upload flags='' offer=(-f)\n"
                    "    # bash splits -flag=value into three words.\n"
                    "    [[ $word == = ]] && word=''\n"
                    "    [[ $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD-2]}\n"
                    "    case ${COMP_WORDS[1]} in ");
    add_command_names(out, "|");
    ppu_buffer_puts(out, ") command=${COMP_WORDS[1]} ;; esac\n"
                         "    case $command:${flag/#--/-} in\n");
    for (size_t i = 0; i < command_count; i++) {
        write_bash_command(&commands[i], out);
    }
    ppu_buffer_puts(out, "    esac\n"
                         "    if [[ $flags && $word == -* ]]; then\n"
                         "        offer=(-W \"$flags\") word=${word/#--/-}\n"
                         "    elif ((COMP_CWORD == 1)); then\n"
                         "        offer+=(-W '");
    add_command_names(out, " ");
    ppu_buffer_puts(out, "')\n"
                         "    fi\n"
                         "    mapfile -t COMPREPLY < <(compgen \"${offer[@]}\" -- \"$word\")\n"
                         "}\n"
                         "complete -o filenames -F _pprof_upload pprof-upload\n");
}

static void add_zsh_words(struct ppu_buffer *out, const char *text)
{
    add_replacing(out, text, "'[]:", (const char *const[]){"'\\''", "\\[", "\\]", "\\:"});
}

static void write_zsh_flag(const struct ppu_setting *flag, struct ppu_buffer *out)
{
    const char *joint = takes_argument(flag) ? "=" : flag->value ? "=-" : "";
    ppu_buffer_printf(out, "    '%s-%s%s[", flag->kind == SETTING_LIST ? "*" : "", flag->name,
                      joint);
    add_zsh_words(out, flag->help);
    ppu_buffer_putc(out, ']');
    if (flag->value) {
        enum offer offer = offer_for(flag);
        ppu_buffer_puts(out, takes_argument(flag) ? ":" : "::");
        add_zsh_words(out, offer == OFFER_CHOICES ? flag->name : flag->value);
        if (offer == OFFER_CHOICES) {
            add_choices(out, ":(", flag, ")");
        } else {
            ppu_buffer_puts(out, offer == OFFER_FILES     ? ":_files"
                                 : offer == OFFER_FOLDERS ? ":_files -/"
                                                          : ": ");
        }
    }
    ppu_buffer_puts(out, "'\n");
}

void write_zsh_completion(struct ppu_buffer *out)
{
    ppu_buffer_puts(out, "#compdef pprof-upload\n"
                         "local command=upload\nlocal -a flags subcommands\nsubcommands=(\n");
    for (size_t i = 0; i < command_count; i++) {
        ppu_buffer_printf(out, "  '%s:", commands[i].name);
        add_zsh_words(out, commands[i].summary);
        ppu_buffer_puts(out, "'\n");
    }
    ppu_buffer_puts(out, ")\nif ((CURRENT == 2)); then\n"
                         "  [[ $PREFIX == -* ]] || _describe command subcommands\n"
                         "elif [[ $words[2] == (");
    add_command_names(out, "|");
    ppu_buffer_puts(out, ") ]]; then\n"
                         "  command=$words[2]\n  shift words\n  ((CURRENT--))\nfi\n"
                         "case $command in\n");
    for (size_t i = 0; i < command_count; i++) {
        ppu_buffer_printf(out, "  %s) flags=(\n", commands[i].name);
        struct ppu_setting_cursor cursor = {0};
        for (const struct ppu_setting *flag; (flag = ppu_setting_next(&cursor, commands[i].bit));) {
            write_zsh_flag(flag, out);
        }
        ppu_buffer_puts(out, "  ) ;;\n");
    }
    ppu_buffer_puts(out, "esac\n_arguments -S $flags '*:source:_files'\n");
}

static void add_fish_description(struct ppu_buffer *out, const char *text)
{
    ppu_buffer_puts(out, " -d '");
    add_replacing(out, text, "'\\", (const char *const[]){"\\'", "\\\\"});
    ppu_buffer_puts(out, "'\n");
}

static void write_fish_flag(const struct ppu_setting *flag, struct ppu_buffer *out)
{
    ppu_buffer_puts(out, "complete -c pprof-upload -n '__pprof_upload_is");
    for (size_t i = 0; i < command_count; i++) {
        if (flag->users & commands[i].bit) {
            ppu_buffer_printf(out, " %s", commands[i].name);
        }
    }
    ppu_buffer_printf(out, "' -o %s", flag->name);
    if (takes_argument(flag) && offer_for(flag) == OFFER_CHOICES) {
        add_choices(out, " -x -a '", flag, "'");
    } else if (takes_argument(flag)) {
        ppu_buffer_puts(out, offer_for(flag) == OFFER_FILES ? " -r -F"
                             : offer_for(flag) == OFFER_FOLDERS
                                 ? " -x -a '(__fish_complete_directories)'"
                                 : " -x");
    }
    add_fish_description(out, flag->help);
}

void write_fish_completion(struct ppu_buffer *out)
{
    ppu_buffer_puts(out, "function __pprof_upload_is\n"
                         "    set -l given (commandline -opc)[2]\n"
                         "    contains -- \"$given\" ");
    add_command_names(out, " ");
    ppu_buffer_puts(out, "; or set given upload\n    contains -- $given $argv\nend\n");
    for (size_t i = 0; i < command_count; i++) {
        ppu_buffer_printf(out,
                          "complete -c pprof-upload -n 'test (count (commandline -opc)) = 1' -a %s",
                          commands[i].name);
        add_fish_description(out, commands[i].summary);
    }
    struct ppu_setting_cursor cursor = {0};
    for (const struct ppu_setting *flag; (flag = ppu_setting_next(&cursor, CMD_ANY));) {
        write_fish_flag(flag, out);
    }
}

/* Parses flags as Go does, and is kinder about their order and spelling. */
#include "base/file.h"
#include "cli.h"

/* `origin` is the flag or the variable, for the message. */
static ppu_status store(struct cli *cli, const struct ppu_setting *flag, const char *text,
                        const char *origin, struct ppu_error *err)
{
    ppu_status status = ppu_setting_store(flag, text, &cli->settings, err);
    return status != PPU_USAGE
               ? status
               : ppu_fail(err, PPU_USAGE, NULL, "invalid value \"%s\" for %s%s: it must be %s",
                          text, origin == flag->name ? "flag -" : "", origin, err->message);
}

/* For lists the command line replaces the variable, so those are taken last, if still empty. */
static ppu_status take_environment(struct cli *cli, bool lists, struct ppu_error *err)
{
    struct ppu_setting_cursor cursor = {0};
    for (const struct ppu_setting *flag; (flag = ppu_setting_next(&cursor, cli->command->bit));) {
        struct ppu_short_text variable = ppu_setting_variable(flag);
        const char *text = flag->users & FROM_ENV ? getenv(variable.text) : NULL;
        bool is_set = text && (*text || strcmp(flag->name, "service_version") == 0);
        if (is_set && (flag->kind == SETTING_LIST) == lists &&
            (!lists ||
             ((const struct ppu_names *)ppu_setting_field(flag, &cli->settings))->count == 0)) {
            PPU_TRY(store(cli, flag, text, variable.text, err));
        }
    }
    return PPU_OK;
}

/* "base" for --base=x; empty for a word that is no flag. */
static struct ppu_bytes flag_name_in(const char *word)
{
    const char *name = word + strspn(word, "-");
    return (struct ppu_bytes){name, name > word ? strcspn(name, "=") : 0};
}

static bool is_our_flag(const char *word)
{
    struct ppu_bytes name = flag_name_in(word);
    return strcmp(word, "--") == 0 || (name.size && ppu_setting_find(name, CMD_ANY));
}

/* Takes the flag at argv[*at], and its value. */
static ppu_status take_flag(struct cli *cli, int argc, char **argv, int *at, struct ppu_error *err)
{
    const char *text = argv[*at] + (argv[*at][1] == '-' ? 2 : 1);
    struct ppu_bytes name = {text, strcspn(text, "=")};
    const struct ppu_setting *flag = ppu_setting_find(name, cli->command->bit);
    if (!flag) {
        return suggest_flag(cli->command, name, err);
    }
    const char *next = *at + 1 < argc ? argv[*at + 1] : "";
    bool takes_a_path = ppu_is_one_of(ppu_bytes_of(flag->value), "FILE DIR SOURCE");
    if (!text[name.size] && takes_a_path && is_our_flag(next)) {
        return ppu_fail(err, PPU_USAGE, "a path that starts with a dash can follow an equals sign",
                        "-%s needs a %s, but is followed by the flag %.*s", flag->name, flag->value,
                        (int)strcspn(next, "="), next);
    }
    const char *value = text[name.size]                       ? text + name.size + 1
                        : flag->kind == SETTING_BOOL          ? "true"
                        : flag->kind == SETTING_OPTIONAL_TEXT ? ".*"
                        : *at + 1 < argc                      ? argv[++*at]
                                                              : NULL;
    if (!value) {
        return ppu_fail(err, PPU_USAGE, NULL, "flag needs an argument: -%s", flag->name);
    }
    if (strcmp(flag->name, "help") == 0 && strcmp(value, "all") == 0) {
        cli->settings.output.lists_all_flags = true;
        value = "true";
    }
    if (flag->kind == SETTING_BOOL && !text[name.size] && strcmp(next, "false") == 0) {
        return ppu_fail(err, PPU_USAGE, "a source of that name is ./false",
                        "write -%s=false, with an equals sign", flag->name);
    }
    return store(cli, flag, value, flag->name, err);
}

static ppu_status take_arguments(struct cli *cli, int argc, char **argv, int first,
                                 struct ppu_error *err)
{
    bool flags_ended = false;
    ppu_status status = PPU_OK;
    for (int at = first; at < argc; at++) {
        const char *argument = argv[at];
        bool is_run = cli->command->bit == CMD_RUN || cli->settings.against.ref;
        /* Parsing goes on after an error, so that a later -json is still obeyed. */
        struct ppu_error later;
        struct ppu_error *failure = status == PPU_OK ? err : &later;
        if (!flags_ended && strcmp(argument, "--") == 0) {
            flags_ended = true;
        } else if (!flags_ended && argument[0] == '-' && argument[1]) {
            ppu_status taken = take_flag(cli, argc, argv, &at, failure);
            status = status == PPU_OK ? taken : status;
        } else if (ppu_names_add(is_run ? &cli->settings.run.command
                                        : &cli->settings.stages.sources.names,
                                 argument)) {
            /* What follows the command to run is that command's own. */
            flags_ended |= is_run;
        } else {
            return ppu_out_of_memory(err);
        }
    }
    return status;
}

/* Returns how many words name the command. */
static int take_command(struct cli *cli, int argc, char **argv)
{
    bool is_help = argc > 1 && strcmp(argv[1], "help") == 0;
    const struct command *named = argc > 1 + is_help ? command_named(argv[1 + is_help]) : NULL;
    cli->settings.output.help = is_help;
    cli->command = named ? named : commands;
    return is_help + (named != NULL);
}

/* For a line that names no command, fails if its first source was probably meant as one. */
static ppu_status check_first_word(const struct cli *cli, bool is_help, struct ppu_error *err)
{
    const struct ppu_names *sources = &cli->settings.stages.sources.names;
    const char *word = sources->count ? sources->items[0] : "";
    if (is_help && *word) {
        const char *near = suggest_command(word);
        ppu_error_set(err, PPU_USAGE, NULL, "there is no command \"%.100s\"", word);
        ppu_error_hint(err, near ? "did you mean %s?" : "`pprof-upload help` lists them%s",
                       near ? near : "");
        return PPU_USAGE;
    }
    return command_named(word) && !ppu_file_exists(word)
               ? ppu_fail(err, PPU_USAGE, NULL,
                          "the command goes first, before any flag: pprof-upload %s FLAG...", word)
               : PPU_OK;
}

ppu_status cli_parse(struct cli *cli, int argc, char **argv, struct ppu_error *err)
{
    int words = take_command(cli, argc, argv);
    bool is_help = cli->settings.output.help;
    PPU_TRY(take_environment(cli, false, err));
    ppu_status status = take_arguments(cli, argc, argv, 1 + words, err);
    if (words == is_help) {
        PPU_TRY(check_first_word(cli, is_help, err));
    }
    PPU_TRY(status);
    PPU_TRY(take_environment(cli, true, err));
    const struct ppu_names *sources = &cli->settings.stages.sources.names;
    if (sources->count &&
        !(cli->command->bit & (CMD_UPLOAD | CMD_MERGE | CMD_INFO | CMD_COMPARE | CMD_DOCTOR))) {
        PPU_AUTO_FREE char *shown = ppu_source_display_name(sources->items[0]);
        return ppu_fail(err, PPU_USAGE, NULL, "%s takes flags only, not \"%s\"", cli->command->name,
                        shown ? shown : "");
    }
    return ppu_settings_settle(&cli->settings, cli->command->bit, cli->observer.cancel, err);
}

ppu_status cli_need_sources(const struct cli *cli, struct ppu_error *err)
{
    return cli->settings.stages.sources.names.count || cli->settings.stages.sources.files_from
               ? PPU_OK
               : ppu_fail(err, PPU_USAGE, "name a file, a folder, an archive or a URL; - is stdin",
                          "no profile is given");
}

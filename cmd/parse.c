/* Parses flags as Go does, and is kinder about their order and spelling. */
#include "cli.h"

enum { LONGEST_NAME = 40 };

static size_t edit_distance(struct ppu_bytes typed, struct ppu_bytes name)
{
    size_t row[LONGEST_NAME + 1];
    size_t size = PPU_MIN(name.size, (size_t)LONGEST_NAME);
    for (size_t j = 0; j <= size; j++) {
        row[j] = j;
    }
    for (size_t i = 0; i < typed.size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= size; j++) {
            size_t replaced =
                diagonal + ((typed.data[i] == '-' ? '_' : typed.data[i]) != name.data[j - 1]);
            diagonal = row[j];
            row[j] = PPU_MIN(replaced, PPU_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[size];
}

static ppu_status refuse_unknown(const struct cli *cli, struct ppu_bytes name,
                                 struct ppu_error *err)
{
    ppu_error_set(err, PPU_USAGE, NULL, "flag provided but not defined: -%.*s",
                  PPU_BYTES_ARG(name));
    for (size_t i = 0; i < command_count && name.size > 0; i++) {
        if (ppu_setting_find(name, commands[i].bit)) {
            ppu_error_hint(err,
                           "it belongs to `pprof-upload %s`; a command must be the first argument",
                           commands[i].name);
            return PPU_USAGE;
        }
    }
    size_t best = name.size / 3 + 2;
    struct ppu_setting_cursor cursor = {0};
    for (const struct ppu_setting *flag; (flag = ppu_setting_next(&cursor, cli->command->bit));) {
        /* The start of a name counts too, so that -projct finds -project_id. */
        size_t distance = edit_distance(name, ppu_bytes_of(flag->name));
        if (name.size > 3) {
            struct ppu_bytes rest = ppu_bytes_of(flag->name);
            size_t to_first_word = edit_distance(name, ppu_bytes_cut(&rest, '_')) + 1;
            distance = PPU_MIN(distance, to_first_word);
        }
        if (distance < best) {
            best = distance;
            ppu_error_hint(err, "did you mean -%s?", flag->name);
        }
    }
    return PPU_USAGE;
}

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

/* Takes the flag at argv[*at], and its value. */
static ppu_status take_flag(struct cli *cli, int argc, char **argv, int *at, struct ppu_error *err)
{
    const char *text = argv[*at] + (argv[*at][1] == '-' ? 2 : 1);
    struct ppu_bytes name = {text, strcspn(text, "=")};
    const struct ppu_setting *flag = ppu_setting_find(name, cli->command->bit);
    if (!flag) {
        return refuse_unknown(cli, name, err);
    }
    const char *value = text[name.size]                       ? text + name.size + 1
                        : flag->kind == SETTING_BOOL          ? "true"
                        : flag->kind == SETTING_OPTIONAL_TEXT ? ".*"
                        : *at + 1 < argc                      ? argv[++*at]
                                                              : NULL;
    if (!value) {
        return ppu_fail(err, PPU_USAGE, NULL, "flag needs an argument: -%s", flag->name);
    }
    const char *next = *at + 1 < argc ? argv[*at + 1] : "";
    if (flag->kind == SETTING_BOOL && !text[name.size] && strcmp(next, "false") == 0) {
        return ppu_fail(err, PPU_USAGE, "a source of that name is ./false",
                        "write -%s=false, with an equals sign", flag->name);
    }
    return store(cli, flag, value, flag->name, err);
}

static ppu_status take_arguments(struct cli *cli, int argc, char **argv, int first,
                                 struct ppu_error *err)
{
    bool is_run = cli->command->bit == CMD_RUN;
    bool flags_ended = false;
    ppu_status status = PPU_OK;
    for (int at = first; at < argc; at++) {
        const char *argument = argv[at];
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

ppu_status cli_parse(struct cli *cli, int argc, char **argv, struct ppu_error *err)
{
    int first = 1;
    cli->command = &commands[0];
    for (size_t i = 0; i < command_count && argc > 1; i++) {
        if (strcmp(argv[1], commands[i].name) == 0) {
            cli->command = &commands[i];
            first = 2;
        }
    }
    PPU_TRY(take_environment(cli, false, err));
    PPU_TRY(take_arguments(cli, argc, argv, first, err));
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

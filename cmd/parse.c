/* Parses flags as Go does, and is kinder about their order and spelling. */
#include "flags.h"
#include "profile/units.h"

#include <math.h>

enum { LARGEST_COUNT = 1 << 20, MOST_THREADS = 256, LONGEST_NAME = 40 };

static char plain(char c)
{
    return (char)(c == '-' ? '_' : c);
}

static bool has_name(const struct flag *flag, struct ppu_bytes name)
{
    if (name.size == 1 && name.data[0] == flag->letter) {
        return true;
    }
    size_t i = 0;
    while (i < name.size && plain(name.data[i]) == plain(flag->name[i])) {
        i++;
    }
    return i == name.size && !flag->name[i];
}

static const struct flag *find_flag(struct ppu_bytes name, unsigned command_bits)
{
    struct flag_cursor cursor = {0};
    const struct flag *flag;
    while ((flag = flag_next(&cursor, command_bits)) && !has_name(flag, name)) {
    }
    return flag;
}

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
            size_t replaced = diagonal + (plain(typed.data[i]) != plain(name.data[j - 1]));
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
        if (find_flag(name, commands[i].bit)) {
            ppu_error_hint(err,
                           "it belongs to `pprof-upload %s`; a command must be the first argument",
                           commands[i].name);
            return PPU_USAGE;
        }
    }
    size_t best = name.size / 3 + 2;
    struct flag_cursor cursor = {0};
    for (const struct flag *flag; (flag = flag_next(&cursor, cli->command->bit));) {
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

static bool parse_bool(const char *text, bool *value)
{
    static const char *const words[] = {"1", "t", "T", "true",  "TRUE",  "True",
                                        "0", "f", "F", "false", "FALSE", "False"};
    for (size_t i = 0; i < PPU_COUNT(words); i++) {
        if (strcmp(text, words[i]) == 0) {
            *value = i < PPU_COUNT(words) / 2;
            return true;
        }
    }
    return false;
}

/* Returns what follows the number, or NULL if there is none. */
static const char *parse_number(const char *text, double *value)
{
    char *end = NULL;
    *value = strtod(text, &end);
    return end != text && isfinite(*value) && *value >= 0 && *value < 0x1p60 ? end : NULL;
}

static bool parse_size(const char *text, size_t *size)
{
    double number;
    const char *suffix = parse_number(text, &number);
    if (!suffix) {
        return false;
    }
    bool is_letter = strlen(suffix) == 1 && strchr("kKmMgGtT", *suffix);
    struct ppu_unit unit = ppu_unit_parse(is_letter ? (char[]){*suffix, 'B', '\0'}
                                          : *suffix ? suffix
                                                    : "B");
    number *= (double)unit.scale;
    *size = (size_t)fmin(number, (double)(SIZE_MAX / 4));
    return unit.dimension == PPU_UNIT_SIZE && number >= 1;
}

/* Returns what the value should have been, or NULL if it is good. */
static const char *store_number(const struct flag *flag, const char *text, void *field)
{
    double number = 0;
    int64_t nanos = 0;
    const char *rest = parse_number(text, &number);
    bool is_number = rest && !*rest;
    switch (flag->kind) {
    case FLAG_COUNT:
        *(size_t *)field = is_number ? (size_t)number : 0;
        return is_number && number >= 1 && number <= LARGEST_COUNT && number == floor(number)
                   ? NULL
                   : "a whole number from 1";
    case FLAG_SECONDS:
        is_number = ppu_duration_parse(text, &nanos) && nanos % PPU_SECOND == 0;
        *(int64_t *)field = nanos / PPU_SECOND;
        return is_number ? NULL : "a whole number of seconds";
    case FLAG_SIZE:
        return parse_size(text, field) ? NULL : "a size such as 4096, 500KiB or 2GiB";
    case FLAG_DURATION:
        return ppu_duration_parse(text, field) ? NULL : "a duration such as 30s, 2m or 1h";
    case FLAG_RATE:
        *(double *)field = number;
        return is_number && (number == 0 || number >= 0.001) ? NULL
                                                             : "a number that is not negative";
    default:
        return parse_bool(text, field) ? NULL : "true or false";
    }
}

/* `origin` is the flag or the variable, for the message. */
static ppu_status store(struct cli *cli, const struct flag *flag, const char *text,
                        const char *origin, struct ppu_error *err)
{
    void *field = (char *)cli + flag->offset;
    if (flag->kind == FLAG_LIST) {
        return ppu_names_add(field, text) ? PPU_OK : ppu_out_of_memory(err);
    }
    if (flag->kind == FLAG_TEXT || flag->kind == FLAG_EXACT_TEXT ||
        flag->kind == FLAG_OPTIONAL_TEXT) {
        *(const char **)field = *text || flag->kind == FLAG_EXACT_TEXT ? text : NULL;
        return PPU_OK;
    }
    const char *wanted = store_number(flag, text, field);
    return wanted ? ppu_fail(err, PPU_USAGE, NULL, "invalid value \"%s\" for %s%s: it must be %s",
                             text, origin == flag->name ? "flag -" : "", origin, wanted)
                  : PPU_OK;
}

/* For lists the command line replaces the variable, so those are taken last, if still empty. */
static ppu_status take_environment(struct cli *cli, bool lists, struct ppu_error *err)
{
    struct flag_cursor cursor = {0};
    for (const struct flag *flag; (flag = flag_next(&cursor, cli->command->bit));) {
        struct ppu_short_text variable = flag_variable(flag);
        const char *text = flag->commands & FROM_ENV ? getenv(variable.text) : NULL;
        bool is_set = text && (*text || strcmp(flag->name, "service_version") == 0);
        if (is_set && (flag->kind == FLAG_LIST) == lists &&
            (!lists ||
             ((const struct ppu_names *)(const void *)((char *)cli + flag->offset))->count == 0)) {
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
    const struct flag *flag = find_flag(name, cli->command->bit);
    if (!flag) {
        return refuse_unknown(cli, name, err);
    }
    const char *value = text[name.size]                    ? text + name.size + 1
                        : flag->kind == FLAG_BOOL          ? "true"
                        : flag->kind == FLAG_OPTIONAL_TEXT ? ".*"
                        : *at + 1 < argc                   ? argv[++*at]
                                                           : NULL;
    if (!value) {
        return ppu_fail(err, PPU_USAGE, NULL, "flag needs an argument: -%s", flag->name);
    }
    const char *next = *at + 1 < argc ? argv[*at + 1] : "";
    if (flag->kind == FLAG_BOOL && !text[name.size] && strcmp(next, "false") == 0) {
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
        /* Parsing goes on after an error, so that a later -json is still obeyed. */
        struct ppu_error later;
        struct ppu_error *failure = status == PPU_OK ? err : &later;
        if (!flags_ended && strcmp(argument, "--") == 0) {
            flags_ended = true;
        } else if (!flags_ended && argument[0] == '-' && argument[1]) {
            ppu_status taken = take_flag(cli, argc, argv, &at, failure);
            status = status == PPU_OK ? taken : status;
        } else if (ppu_names_add(&cli->options.sources.names, argument)) {
            /* What follows the command to run is that command's own. */
            flags_ended |= cli->command->bit == CMD_RUN;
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
    struct ppu_options *options = &cli->options;
    if (!options->sinks.connection.endpoint.address) {
        return ppu_fail(err, PPU_USAGE, NULL, "-api_addr is empty");
    }
    options->jobs = PPU_MIN(options->jobs, (size_t)MOST_THREADS);
    options->parallel = PPU_MIN(options->parallel, (size_t)MOST_THREADS);
    bool takes_arguments = cli->command->bit & (CMD_UPLOAD | CMD_MERGE | CMD_INFO | CMD_RUN);
    if (!takes_arguments && options->sources.names.count) {
        return ppu_fail(err, PPU_USAGE, NULL, "%s takes flags only, not \"%s\"", cli->command->name,
                        options->sources.names.items[0]);
    }
    return PPU_OK;
}

ppu_status cli_need_sources(const struct cli *cli, struct ppu_error *err)
{
    return cli->options.sources.names.count || cli->options.sources.files_from
               ? PPU_OK
               : ppu_fail(err, PPU_USAGE, "name a file, a folder, an archive or a URL; - is stdin",
                          "no profile is given");
}

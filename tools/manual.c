/* The man page and docs/reference.md: one text in two markups. */
#include "describe.h"

struct term {
    const char *name;
    const char *meaning;
};

static const struct term exit_codes[] = {
    {"0", "All done"},
    {"1", "Failed"},
    {"2", "Wrong usage"},
    {"3", "Done in part, only under -keep_going or -every"},
    {"4", "For compare: something grew by more than -fail_over"},
    {"5", "For compare: a slowdown of over -fail_over is neither proven nor ruled out"},
    {"125", "For run: the program succeeded, but profiling or uploading it failed"},
};

/* clang-format off */
static const struct term variables[] = {
    {"GOOGLE_CLOUD_PROJECT, GCLOUD_PROJECT, CLOUDSDK_CORE_PROJECT", "The project, unless -project_id is given"},
    {"STORAGE_EMULATOR_HOST", "Stands in for Cloud Storage, and gets no credentials"},
    {"GOOGLE_APPLICATION_CREDENTIALS", "A credential file, unless -credentials is given"},
    {"GOOGLE_CLOUD_QUOTA_PROJECT", "The project whose quota is charged"},
    {"GOOGLE_CLOUD_UNIVERSE_DOMAIN", "Must be googleapis.com, if set"},
    {"GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1 lets a credential file run its command"},
    {"CLOUDSDK_CONFIG, CLOUDSDK_ACTIVE_CONFIG_NAME, HOME", "Where gcloud's login and project are found"},
    {"CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS", "The address that serves impersonation"},
    {"GCE_METADATA_HOST, GCE_METADATA_IP", "The metadata server's address"},
    {"NO_GCE_CHECK", "true skips the metadata server"},
    {"AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN, AWS_REGION, AWS_DEFAULT_REGION", "For federation from AWS"},
    {"https_proxy, http_proxy, all_proxy, no_proxy", "The proxy for every request; also in capitals"},
    {"SSL_CERT_FILE", "The roots to trust, unless -ca_file or -tls_ca is given"},
    {"PPROF_BINARY_PATH", "Folders to search for binaries"},
    {"DEBUGINFOD_URLS", "Servers to ask for debug files"},
    {"DEBUGINFOD_TIMEOUT", "Seconds for which such a server may stall (default 90)"},
    {"DEBUGINFOD_CACHE_PATH, XDG_CACHE_HOME", "Where debug files are cached"},
    {"PPROF_TMPDIR", "Where copies of fetched profiles are kept"},
    {"XDG_STATE_HOME", "Where the default journals are kept"},
    {"CLOUD_RUN_TASK_INDEX, BATCH_TASK_INDEX, SLURM_ARRAY_TASK_ID, JOB_COMPLETION_INDEX", "For -shard auto: the task's index, with the variables of its engine for the count and the job"},
    {"TMPDIR", "Where temporary files go"},
    {"CLOUD_RUN_JOB", "Tells that temporary files take up memory"},
    {"PATH", "Where helper programs such as perf and dot are found"},
    {"PPROF_UPLOAD_LIBPROFILER, LD_PRELOAD", "For run: the path of gperftools' libprofiler, and what is preloaded beside it"},
    {"GOFLAGS, NODE_OPTIONS, JAVA_TOOL_OPTIONS, GRADLE_OPTS", "For run: a recorder adds its own settings to yours"},
    {"JAVA_HOME, RUSTC, CARGO_BUILD_TARGET, CARGO_HOME", "For run: which JVM or Rust target to prepare for, and where Cargo's settings are"},
    {"PYTHONPATH", "For compare -against: in this and any other variable, a path into the working tree becomes the base's"},
    {"PWD", "For run: the folder that recorded paths are made relative to"},
    {"BROWSER", "The program that -open runs"},
    {"NO_COLOR, TERM", "NO_COLOR turns colour off; TERM=dumb also turns progress bars off"},
};
/* clang-format on */

struct markup {
    void (*heading)(struct ppu_buffer *out, unsigned level, const char *title);
    void (*paragraph)(struct ppu_buffer *out, const char *text);
    void (*code)(struct ppu_buffer *out, const char *line);
    void (*table)(struct ppu_buffer *out, const char *first_title);
    void (*row)(struct ppu_buffer *out, struct term term);
};

static void add_roff(struct ppu_buffer *out, const char *before, const char *text,
                     const char *after)
{
    ppu_buffer_puts(out, before);
    add_replacing(out, text, "\\-'\"", (const char *const[]){"\\e", "\\-", "\\(aq", "\\(dq"});
    ppu_buffer_puts(out, after);
}

static void roff_heading(struct ppu_buffer *out, unsigned level, const char *title)
{
    ppu_buffer_puts(out, level == 2 ? ".SH " : ".SS ");
    for (; *title; title++) {
        bool raise = level == 2 && *title >= 'a' && *title <= 'z';
        ppu_buffer_putc(out, (char)(raise ? *title - 'a' + 'A' : *title));
    }
    ppu_buffer_putc(out, '\n');
}

static void roff_paragraph(struct ppu_buffer *out, const char *text)
{
    add_roff(out, ".PP\n\\&", text, "\n");
}

static void roff_code(struct ppu_buffer *out, const char *line)
{
    add_roff(out, ".IP\n\\fB", line, "\\fR\n");
}

static void roff_row(struct ppu_buffer *out, struct term term)
{
    add_roff(out, ".TP\n\\fB", term.name, "\\fR\n");
    add_roff(out, "\\&", term.meaning, ".\n");
}

static void markdown_heading(struct ppu_buffer *out, unsigned level, const char *title)
{
    ppu_buffer_printf(out, "\n%.*s %s\n", (int)level, "###", title);
}

static void add_markdown(struct ppu_buffer *out, const char *text)
{
    add_replacing(out, text, "|<*", (const char *const[]){"\\|", "&lt;", "\\*"});
}

static void markdown_paragraph(struct ppu_buffer *out, const char *text)
{
    ppu_buffer_putc(out, '\n');
    add_markdown(out, text);
    ppu_buffer_putc(out, '\n');
}

static void markdown_code(struct ppu_buffer *out, const char *line)
{
    ppu_buffer_printf(out, "\n    %s\n", line);
}

static void markdown_table(struct ppu_buffer *out, const char *first_title)
{
    ppu_buffer_printf(out, "\n| %s | meaning |\n|---|---|\n", first_title);
}

static void markdown_row(struct ppu_buffer *out, struct term term)
{
    ppu_buffer_puts(out, "| `");
    add_replacing(out, term.name, "|", (const char *const[]){"\\|"});
    ppu_buffer_puts(out, "` | ");
    add_markdown(out, term.meaning);
    ppu_buffer_puts(out, " |\n");
}

static void start_table(const struct markup *markup, struct ppu_buffer *out, const char *title)
{
    if (markup->table) {
        markup->table(out, title);
    }
}

static void write_commands(const struct markup *markup, struct ppu_buffer *out)
{
    markup->heading(out, 2, "Commands");
    for (size_t i = 0; i < command_count; i++) {
        PPU_AUTO_BUFFER usage = {0};
        PPU_AUTO_BUFFER summary = {0};
        help_write_usage(&commands[i], &usage);
        usage.size -= ppu_bytes_ends(ppu_buffer_bytes(&usage), "\n");
        ppu_buffer_printf(&summary, "%s. For example:", commands[i].summary);
        markup->heading(out, 3, commands[i].name);
        markup->code(out, ppu_buffer_text(&usage));
        markup->paragraph(out, ppu_buffer_text(&summary));
        for (struct ppu_bytes rest = ppu_bytes_of(commands[i].examples); rest.size;) {
            usage.size = 0;
            ppu_buffer_add(&usage, ppu_bytes_cut(&rest, '\n'));
            markup->code(out, ppu_buffer_text(&usage));
        }
        out->failed |= usage.failed || summary.failed;
    }
}

static void add_meaning(const struct ppu_setting *flag, struct ppu_buffer *out)
{
    const char *separator = out->size ? ". For " : "For ";
    for (size_t i = 0; i < command_count; i++) {
        if (flag->users & commands[i].bit) {
            ppu_buffer_printf(out, "%s%s", separator, commands[i].name);
            separator = ", ";
        }
    }
    ppu_buffer_printf(out, ": %s", flag->help);
    if (flag->letter) {
        ppu_buffer_printf(out, "; also -%c", flag->letter);
    }
    if (flag->users & FROM_ENV) {
        ppu_buffer_printf(out, "; also %s", ppu_setting_variable(flag).text);
    }
}

/* A name may have a row for each meaning. It is listed with that of its first command. */
static bool is_main_row(const struct ppu_setting *flag)
{
    const struct ppu_setting *main_row = NULL;
    for (size_t i = 0; i < command_count && !main_row; i++) {
        main_row = ppu_setting_find(ppu_bytes_of(flag->name), commands[i].bit);
    }
    return flag == main_row;
}

static void write_flag(const struct markup *markup, const struct ppu_setting *flag,
                       struct ppu_buffer *out)
{
    PPU_AUTO_BUFFER name = {0};
    PPU_AUTO_BUFFER meaning = {0};
    ppu_buffer_printf(&name, "-%s", flag->name);
    if (flag->value) {
        ppu_buffer_printf(&name, flag->kind == SETTING_OPTIONAL_TEXT ? "[=%s]" : " %s",
                          flag->value);
    }
    add_meaning(flag, &meaning);
    struct ppu_setting_cursor cursor = {0};
    for (const struct ppu_setting *other; (other = ppu_setting_next(&cursor, CMD_ANY));) {
        if (other == flag || strcmp(other->name, flag->name) != 0) {
            continue;
        }
        add_meaning(other, &meaning);
        if (!ppu_bytes_equal(ppu_bytes_of(other->value), ppu_bytes_of(flag->value))) {
            ppu_buffer_printf(&meaning, "; takes %s", other->value ? other->value : "no value");
        }
    }
    markup->row(out, (struct term){ppu_buffer_text(&name), ppu_buffer_text(&meaning)});
    out->failed |= name.failed || meaning.failed;
}

static void write_flags(const struct markup *markup, struct ppu_buffer *out)
{
    markup->heading(out, 2, "Flags");
    markup->paragraph(out, "Write -flag=value, -flag value or --flag, and -flag=false to turn one "
                           "off. Flags may follow sources, and -- ends them. In a name, - and _ "
                           "are the same. Where a variable is named, it sets the default.");
    for (size_t group = 0; group < ppu_setting_group_count; group++) {
        markup->heading(out, 3, ppu_setting_groups[group].title);
        start_table(markup, out, "flag");
        for (size_t i = 0; i < ppu_setting_groups[group].count; i++) {
            const struct ppu_setting *flag = &ppu_setting_groups[group].settings[i];
            if (is_main_row(flag)) {
                write_flag(markup, flag, out);
            }
        }
    }
}

static void write_body(const struct markup *markup, struct ppu_buffer *out)
{
    markup->paragraph(out,
                      "pprof-upload reads profiles, merges them and uploads them to Google "
                      "Cloud Profiler. A SOURCE is a file, a folder, a tar or zip archive, a "
                      "URL, gs://BUCKET/NAME, or - for stdin. `pprof-upload help COMMAND` lists a "
                      "command's flags. The result goes to stdout; progress, notes and "
                      "errors go to stderr.");
    write_commands(markup, out);
    write_flags(markup, out);
    markup->heading(out, 2, "Exit status");
    start_table(markup, out, "status");
    for (size_t i = 0; i < PPU_COUNT(exit_codes); i++) {
        markup->row(out, exit_codes[i]);
    }
    markup->paragraph(out, "If the program that run profiles fails, run exits with its status.");
    markup->heading(out, 2, "Environment");
    start_table(markup, out, "variable");
    for (size_t i = 0; i < PPU_COUNT(variables); i++) {
        markup->row(out, variables[i]);
    }
}

void write_man_page(struct ppu_buffer *out)
{
    static const struct markup roff = {roff_heading, roff_paragraph, roff_code, NULL, roff_row};
    ppu_buffer_puts(out,
                    ".TH PPROF\\-UPLOAD 1 \"\" \"pprof\\-upload " PPU_VERSION "\"\n.nh\n.ad l\n"
                    ".SH NAME\npprof\\-upload \\- upload profiles to Google Cloud Profiler\n"
                    ".SH SYNOPSIS\n\\fBpprof\\-upload\\fR [COMMAND] [FLAG...] SOURCE...\n"
                    ".SH DESCRIPTION\n");
    write_body(&roff, out);
}

void write_reference(struct ppu_buffer *out)
{
    static const struct markup markdown = {markdown_heading, markdown_paragraph, markdown_code,
                                           markdown_table, markdown_row};
    ppu_buffer_puts(
        out, "<!-- Generated from src/settings/table.c: cmake --build build --target reference "
             "-->\n# Reference\n");
    write_body(&markdown, out);
}

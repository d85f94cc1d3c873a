/* Writes -help from the table of settings: the examples and the usual flags, or under -help=all
 * every flag. */
#include "cli.h"

enum { HELP_COLUMN = 28, WIDTH = 100 };

void help_write_usage(const struct command *command, struct ppu_buffer *out)
{
    bool is_default = command == &commands[0];
    ppu_buffer_printf(out, "Usage: pprof-upload %s %s\n", is_default ? "[upload]" : command->name,
                      command->arguments);
}

static void write_wrapped(const char *text, size_t column, struct ppu_buffer *out)
{
    for (struct ppu_bytes rest = ppu_bytes_of(text); rest.size;) {
        struct ppu_bytes word = ppu_bytes_cut(&rest, ' ');
        if (column + 1 + word.size > WIDTH) {
            ppu_buffer_putc(out, '\n');
            column = 0;
        }
        size_t gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        ppu_buffer_printf(out, "%*s%.*s", (int)gap, "", (int)word.size, word.data);
        column += gap + word.size;
    }
    ppu_buffer_putc(out, '\n');
}

static void write_flag(const struct ppu_setting *flag, struct ppu_buffer *out)
{
    size_t start = out->size;
    ppu_buffer_printf(out, "  -%s", flag->name);
    if (flag->letter && strcmp(flag->name, "help") != 0) {
        ppu_buffer_printf(out, ", -%c", flag->letter);
    }
    if (flag->value) {
        ppu_buffer_printf(out, flag->kind == SETTING_OPTIONAL_TEXT ? "[=%s]" : " %s", flag->value);
    }
    ppu_buffer_puts(out, flag->users & FROM_ENV ? " *" : "");
    size_t column = out->size - start;
    write_wrapped(flag->help, column + 1 < HELP_COLUMN ? column : WIDTH, out);
}

static void write_other_flags(const struct command *command, struct ppu_buffer *out)
{
    struct ppu_setting_cursor cursor = {0};
    size_t group = SIZE_MAX;
    for (const struct ppu_setting *flag; (flag = ppu_setting_next(&cursor, command->bit));) {
        if (ppu_is_one_of(ppu_bytes_of(flag->name), command->usual_flags)) {
            continue;
        }
        if (cursor.group != group) {
            group = cursor.group;
            ppu_buffer_printf(out, "\n%s:\n", ppu_setting_groups[group].title);
        }
        write_flag(flag, out);
    }
    ppu_buffer_putc(out, '\n');
}

void help_write(const struct command *command, bool lists_all_flags, struct ppu_buffer *out)
{
    help_write_usage(command, out);
    ppu_buffer_printf(out, "\n%s.\n\n", command->summary);
    for (struct ppu_bytes rest = ppu_bytes_of(command->examples); rest.size;) {
        struct ppu_bytes line = ppu_bytes_cut(&rest, '\n');
        ppu_buffer_printf(out, "  %.*s\n", PPU_BYTES_ARG(line));
    }
    ppu_buffer_puts(out, "\nThe usual flags:\n");
    for (struct ppu_bytes rest = ppu_bytes_of(command->usual_flags); rest.size;) {
        write_flag(ppu_setting_find(ppu_bytes_cut(&rest, ' '), command->bit), out);
    }
    if (command == &commands[0]) {
        ppu_buffer_puts(
            out,
            "\nA SOURCE is a file, a folder, a tar or zip archive, a URL, gs://…, or - for stdin.\n"
            "\nOther commands, which `pprof-upload help COMMAND` explains:\n");
        for (size_t i = 1; i < command_count; i++) {
            ppu_buffer_printf(out, "  %-10s%s\n", commands[i].name, commands[i].summary);
        }
    }
    if (lists_all_flags) {
        write_other_flags(command, out);
    } else {
        ppu_buffer_printf(out, "\n`pprof-upload %s -help=all` lists the other flags.\n",
                          command->name);
    }
    if (strstr(ppu_buffer_text(out), " * ") || strstr(ppu_buffer_text(out), " *\n")) {
        ppu_buffer_puts(out, "* A variable such as PPROF_UPLOAD_PROJECT_ID sets the default.\n");
    }
}

/* What the user may have meant by a word that we do not know. */
#include "cli.h"

enum { LONGEST_NAME = 40, TOO_FAR = 99 };

/* Counts the letters to add, drop, change or swap. */
static size_t edit_distance(struct ppu_bytes typed, struct ppu_bytes name)
{
    size_t table[LONGEST_NAME + 1][LONGEST_NAME + 1];
    if (typed.size > LONGEST_NAME || name.size > LONGEST_NAME) {
        return TOO_FAR;
    }
    for (size_t i = 0; i <= typed.size; i++) {
        for (size_t j = 0; j <= name.size; j++) {
            if (!i || !j) {
                table[i][j] = i + j;
                continue;
            }
            bool differs = (typed.data[i - 1] == '-' ? '_' : typed.data[i - 1]) != name.data[j - 1];
            bool is_swap = i > 1 && j > 1 && typed.data[i - 1] == name.data[j - 2] &&
                           typed.data[i - 2] == name.data[j - 1];
            size_t changed = is_swap ? table[i - 2][j - 2] + 1 : table[i - 1][j - 1] + differs;
            table[i][j] = PPU_MIN(changed, PPU_MIN(table[i - 1][j], table[i][j - 1]) + 1);
        }
    }
    return table[typed.size][name.size];
}

/* A short word is near many others, so it may have fewer faults. The first word of a name counts
 * too, so that -projct finds -project_id. */
static size_t distance_to(struct ppu_bytes typed, const char *name)
{
    size_t most = typed.size < 4 ? 0 : typed.size < 8 ? 1 : 2;
    struct ppu_bytes rest = ppu_bytes_of(name);
    size_t whole = edit_distance(typed, rest);
    size_t start = edit_distance(typed, ppu_bytes_cut(&rest, '_'));
    return whole <= most ? whole : start <= most && typed.size > 3 ? start + 1 : TOO_FAR;
}

static const struct ppu_setting *nearest_flag(struct ppu_bytes typed, unsigned users)
{
    const struct ppu_setting *nearest = NULL;
    size_t best = TOO_FAR;
    struct ppu_setting_cursor cursor = {0};
    for (const struct ppu_setting *flag; (flag = ppu_setting_next(&cursor, users));) {
        size_t distance = distance_to(typed, flag->name);
        nearest = distance < best ? flag : nearest;
        best = PPU_MIN(best, distance);
    }
    return nearest;
}

static void add_owners(struct ppu_bytes name, struct ppu_buffer *out)
{
    for (size_t i = 0; i < command_count; i++) {
        if (ppu_setting_find(name, commands[i].bit)) {
            ppu_buffer_printf(out, "%s%s", out->size ? ", " : "", commands[i].name);
        }
    }
}

ppu_status suggest_flag(const struct command *command, struct ppu_bytes name, struct ppu_error *err)
{
    ppu_error_set(err, PPU_USAGE, NULL, "flag provided but not defined: -%.*s",
                  PPU_BYTES_ARG(name));
    PPU_AUTO_BUFFER owners = {0};
    const struct ppu_setting *own = nearest_flag(name, command->bit);
    const struct ppu_setting *other = nearest_flag(name, CMD_ANY);
    if (name.size && ppu_setting_find(name, CMD_ANY)) {
        add_owners(name, &owners);
        ppu_error_hint(err, "it is a flag of %s, and not of %s", ppu_buffer_text(&owners),
                       command->name);
    } else if (own) {
        ppu_error_hint(err, "did you mean -%s?", own->name);
    } else if (other) {
        add_owners(ppu_bytes_of(other->name), &owners);
        ppu_error_hint(err, "did you mean -%s, a flag of %s?", other->name,
                       ppu_buffer_text(&owners));
    }
    return PPU_USAGE;
}

const char *suggest_command(const char *word)
{
    static const struct ppu_pair synonyms[] = {
        {"diff", "compare"},   {"record", "run"},      {"profile", "run"},   {"top", "info"},
        {"show", "info"},      {"view", "merge"},      {"convert", "merge"}, {"push", "upload"},
        {"send", "upload"},    {"fetch", "grab"},      {"pull", "download"}, {"check", "doctor"},
        {"serve", "emulator"}, {"version", "-version"}};
    for (size_t i = 0; i < PPU_COUNT(synonyms); i++) {
        if (strcmp(word, synonyms[i].name) == 0) {
            return synonyms[i].value;
        }
    }
    for (size_t i = 0; i <= command_count; i++) {
        const char *name = i < command_count ? commands[i].name : "help";
        if (edit_distance(ppu_bytes_of(word), ppu_bytes_of(name)) <= 1u + (strlen(name) > 6)) {
            return name;
        }
    }
    return NULL;
}

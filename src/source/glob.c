/* Turns a glob into a regular expression, part by part, which PCRE2 then matches. */
#include "source/glob.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct ppu_glob {
    pcre2_code *code;
    pcre2_match_data *match;
    size_t workspace_size;
    int workspace[];
};

/* Returns the size of a named class such as [:digit:], or 0 if none starts here. */
static size_t named_class_size(const char *at)
{
    if (strncmp(at, "[:", 2) != 0) {
        return 0;
    }
    size_t name_end = 2 + strspn(at + 2, "abcdefghijklmnopqrstuvwxyz");
    return strncmp(at + name_end, ":]", 2) == 0 ? name_end + 2 : 0;
}

/* A backslash makes the byte after it plain. */
static size_t add_byte(const char *at, struct ppu_buffer *regex)
{
    size_t size = *at == '\\' && at[1] ? 2 : 1;
    ppu_buffer_printf(regex, "\\x%02x", (uint8_t)at[size - 1]);
    return size;
}

/* Returns the size of the class at `start`, or 0 if it does not close. */
static size_t add_class(const char *start, struct ppu_buffer *regex)
{
    size_t size_before = regex->size;
    bool is_negated = start[1] == '!' || start[1] == '^';
    const char *first = start + 1 + is_negated;
    const char *at = first;
    ppu_buffer_puts(regex, is_negated ? "(?!/)[^" : "(?!/)[");
    while (*at && (*at != ']' || at == first)) {
        bool is_range = *at == '-' && at > first && at[1] != ']';
        size_t verbatim = is_range ? 1 : named_class_size(at);
        ppu_buffer_append(regex, at, verbatim);
        at += verbatim ? verbatim : add_byte(at, regex);
    }
    if (!*at) {
        regex->size = size_before;
        return 0;
    }
    ppu_buffer_putc(regex, ']');
    return (size_t)(at + 1 - start);
}

size_t ppu_glob_add_part(const char *at, char member_mark, struct ppu_buffer *regex)
{
    if (strncmp(at, "**/", 3) == 0) {
        ppu_buffer_printf(regex, "(?:.*[/\\x%02x])?", member_mark);
        return 3;
    }
    if (strncmp(at, "**", 2) == 0) {
        ppu_buffer_puts(regex, ".*");
        return 2;
    }
    if (*at == '*' || *at == '?') {
        ppu_buffer_puts(regex, *at == '*' ? "[^/]*" : "[^/]");
        return 1;
    }
    if (*at == ':') {
        ppu_buffer_printf(regex, "[:\\x%02x]", member_mark);
        return 1;
    }
    size_t size = *at == '[' ? add_class(at, regex) : 0;
    return size ? size : add_byte(at, regex);
}

void ppu_glob_free(struct ppu_glob *glob)
{
    if (glob) {
        pcre2_code_free(glob->code);
        pcre2_match_data_free(glob->match);
        free(glob);
    }
}

ppu_status ppu_glob_new(const char *pattern, struct ppu_glob **glob, struct ppu_error *err)
{
    enum { WORKSPACE_PER_BYTE = 16 };
    PPU_AUTO_BUFFER regex = {0};
    ppu_glob_add_part("**/", ':', &regex);
    for (const char *at = pattern; *at;) {
        at += ppu_glob_add_part(at, ':', &regex);
    }
    ppu_buffer_puts(&regex, "\\z");
    PPU_TRY(ppu_buffer_check(&regex, err));
    size_t workspace_size = WORKSPACE_PER_BYTE * regex.size;
    struct ppu_glob *fresh = *glob = ppu_calloc(1, sizeof *fresh + workspace_size * sizeof(int));
    if (!fresh || !(fresh->match = pcre2_match_data_create(1, NULL))) {
        return ppu_out_of_memory(err);
    }
    fresh->workspace_size = workspace_size;
    fresh->code = pcre2_compile((PCRE2_SPTR)regex.data, regex.size, PCRE2_ANCHORED | PCRE2_DOTALL,
                                &(int){0}, &(PCRE2_SIZE){0}, NULL);
    if (!fresh->code) {
        return ppu_fail(err, PPU_USAGE, NULL, "\"%.200s\" is not a glob", pattern);
    }
    return PPU_OK;
}

/* This matcher never backtracks, so no path is left out for having reached a limit on steps. */
bool ppu_glob_matches(struct ppu_glob *glob, const char *path)
{
    return pcre2_dfa_match(glob->code, (PCRE2_SPTR)path, strlen(path), 0, 0, glob->match, NULL,
                           glob->workspace, glob->workspace_size) >= 0;
}

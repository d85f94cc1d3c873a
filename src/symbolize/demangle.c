#include "symbolize/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>

/* libiberty keeps its work on the stack, in proportion to the symbol's length. */
enum { LONGEST_SYMBOL = 4096, LONGEST_NAME = 1 << 20 };

static void collect(const char *text, size_t size, void *context)
{
    struct ppu_buffer *out = context;
    if (out->size <= LONGEST_NAME) {
        ppu_buffer_append(out, text, size);
    }
}

static bool is_word_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (c & 0x80);
}

/* The length of an operator's name at `text` if it holds a bracket that pairs with nothing. */
static size_t operator_size(const char *text)
{
    static const char *const longest_first[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
                                                "<=",  ">=",  "->",  "()",  "<",  ">"};
    size_t keyword = strlen("operator");
    for (size_t i = 0; strncmp(text, "operator", keyword) == 0 && i < PPU_COUNT(longest_first);
         i++) {
        if (strncmp(text + keyword, longest_first[i], strlen(longest_first[i])) == 0) {
            return keyword + strlen(longest_first[i]);
        }
    }
    return 0;
}

static size_t operator_at(const char *text, const char *at)
{
    return *at == 'o' && (at == text || !is_word_byte(at[-1])) ? operator_size(at) : 0;
}

/* What follows the bracket that closes the one at `open`; NULL if none does. */
static const char *after_group(const char *open)
{
    size_t angles = 0;
    size_t parentheses = 0;
    for (const char *at = open; *at; at++) {
        size_t skipped = operator_at(open, at);
        if (skipped) {
            at += skipped - 1;
        } else if (*at == '(') {
            parentheses++;
        } else if (*at == ')' && parentheses) {
            parentheses--;
        } else if (*at == '<' && !parentheses) {
            angles++;
        } else if (*at == '>' && !parentheses && angles && at[-1] != '-') {
            angles--;
        }
        if (!angles && !parentheses) {
            return at + 1;
        }
    }
    return NULL;
}

static void drop_ending(struct ppu_buffer *out, const char *ending)
{
    out->size -= ppu_bytes_ends(ppu_buffer_bytes(out), ending) ? strlen(ending) : 0;
}

/* Whether the parentheses from `open` to `after` are those of a function around a local name. */
static bool are_enclosing_parameters(const char *open, const char *after)
{
    return !ppu_bytes_starts(ppu_bytes_of(open), "(anonymous namespace)") &&
           (strncmp(after, "::", 2) == 0 || strncmp(after, " const::", 8) == 0);
}

static void shorten(const char *name, bool keep_templates, bool is_rust, struct ppu_buffer *out)
{
    for (const char *at = name; *at;) {
        size_t size = operator_at(name, at);
        const char *after = *at == '<' || *at == '(' ? after_group(at) : NULL;
        /* Rust also has <Type as Trait>, which follows no name. */
        bool follows_name = at > name && (!is_rust || is_word_byte(at[-1]) || at[-1] == ':');
        if (after && *at == '<' && !keep_templates && follows_name) {
            drop_ending(out, is_rust ? "::" : " ");
            at = after;
        } else if (after && *at == '(' && !is_rust && are_enclosing_parameters(at, after)) {
            ppu_buffer_puts(out, "()");
            at = after;
        } else {
            ppu_buffer_append(out, at, PPU_MAX(size, 1));
            at += PPU_MAX(size, 1);
        }
    }
}

bool ppu_demangle(const char *symbol, enum ppu_demangling style, struct ppu_buffer *out)
{
    symbol += strncmp(symbol, "__Z", 3) == 0; /* macOS adds an underscore. */
    if (style == PPU_DEMANGLE_NONE || symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R') ||
        strlen(symbol) > LONGEST_SYMBOL) {
        return false;
    }
    PPU_AUTO_BUFFER whole = {0};
    /* Rust goes first, since its older symbols are valid C++ too. */
    bool is_rust = rust_demangle_callback(symbol, 0, collect, &whole);
    bool known = is_rust;
    if (!is_rust) {
        int options =
            DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (style == PPU_DEMANGLE_FULL ? DMGL_PARAMS : 0);
        whole.size = 0;
        known = cplus_demangle_v3_callback(symbol, options, collect, &whole);
    }
    out->size = 0;
    out->failed |= whole.failed;
    if (!known || whole.size > LONGEST_NAME) {
        return false;
    }
    if (style == PPU_DEMANGLE_FULL || (is_rust && symbol[1] == 'Z')) {
        ppu_buffer_add(out, ppu_buffer_bytes(&whole));
    } else {
        shorten(ppu_buffer_text(&whole), style == PPU_DEMANGLE_TEMPLATES, is_rust, out);
    }
    return out->size && !out->failed;
}

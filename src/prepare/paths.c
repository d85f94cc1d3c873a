/* Cuts a path into the parts that could name a process: each folder and the file's name, whole and
 * word by word. Parts count from the end, so that the source's own depth does not matter. */
#include "prepare/preparation.h"

#include <ctype.h>

enum { MOST_COMPONENTS = 16, MOST_WORDS = 12 };

/* An ending tells only how a file is stored, which may change at any time. */
static struct ppu_bytes without_endings(struct ppu_bytes path)
{
    while (ppu_ends_in_one_of(path, ".gz .zst .lz4 .pb .pprof .prof .out .txt")) {
        ppu_bytes_cut_last(&path, '.');
    }
    return path;
}

/* A colon parts an archive from its members, and so counts as a slash. */
static struct ppu_bytes component_of(const char *path, int from_end)
{
    struct ppu_bytes rest = without_endings(ppu_bytes_of(path));
    for (;; from_end--) {
        size_t start = rest.size;
        while (start && path[start - 1] != '/' && path[start - 1] != ':') {
            start--;
        }
        if (from_end == 0 || start == 0) {
            return from_end ? PPU_LITERAL("") : ppu_bytes_skip(rest, start);
        }
        rest.size = start - 1;
    }
}

/* Appends the runs of letters and digits to `words`, and gives their number. */
static int cut_words(struct ppu_bytes text, struct ppu_bytes words[MOST_WORDS])
{
    int count = 0;
    for (size_t at = 0, start = 0; at <= text.size && count < MOST_WORDS; at++) {
        if (at == text.size || !isalnum((unsigned char)text.data[at])) {
            words[count] = (struct ppu_bytes){text.data + start, at - start};
            count += at > start;
            start = at + 1;
        }
    }
    return count;
}

struct ppu_bytes ppu_path_part(const char *path, struct ppu_path_part part)
{
    struct ppu_bytes component = component_of(path, part.component);
    if (!part.word) {
        return component;
    }
    struct ppu_bytes words[MOST_WORDS];
    int count = cut_words(component, words);
    int index = part.word > 0 ? part.word - 1 : count + part.word;
    return index >= 0 && index < count ? words[index] : PPU_LITERAL("");
}

bool ppu_path_next_part(const char *path, struct ppu_path_part *part)
{
    struct ppu_bytes words[MOST_WORDS];
    int count = cut_words(component_of(path, part->component), words);
    /* The words go 0, 1, -1, 2, -2 and so on. */
    part->word = part->word > 0 ? -part->word : 1 - part->word;
    if (count < 2 || part->word > count) {
        *part = (struct ppu_path_part){part->component + 1, 0};
    }
    return part->component < MOST_COMPONENTS;
}

static struct ppu_bytes skip_digits(struct ppu_bytes text)
{
    while (text.size && isdigit((unsigned char)*text.data)) {
        text = ppu_bytes_skip(text, 1);
    }
    return text;
}

bool ppu_differ_only_in_digits(struct ppu_bytes a, struct ppu_bytes b)
{
    for (;; a = ppu_bytes_skip(a, 1), b = ppu_bytes_skip(b, 1)) {
        a = skip_digits(a);
        b = skip_digits(b);
        if (!a.size || !b.size || *a.data != *b.data) {
            return !a.size && !b.size;
        }
    }
}

bool ppu_has_two_digits_in_a_row(struct ppu_bytes part)
{
    for (size_t i = 1; i < part.size; i++) {
        if (isdigit((unsigned char)part.data[i - 1]) && isdigit((unsigned char)part.data[i])) {
            return true;
        }
    }
    return false;
}

bool ppu_is_weekday(struct ppu_bytes part)
{
    char lower[sizeof "wednesday"];
    for (size_t i = 0; i < part.size && i < sizeof lower; i++) {
        lower[i] = (char)tolower((unsigned char)part.data[i]);
    }
    return part.size < sizeof lower &&
           ppu_is_one_of((struct ppu_bytes){lower, part.size},
                         "mon tue wed thu fri sat sun monday tuesday wednesday thursday friday "
                         "saturday sunday");
}

bool ppu_path_says_allocs(const char *path)
{
    bool says = false;
    for (struct ppu_bytes word = {path, 0}; *word.data; word.data += word.size + !word.size) {
        for (word.size = 0; isalpha((unsigned char)word.data[word.size]);) {
            word.size++;
        }
        says = ppu_is_one_of(word, "alloc allocs allocations") ||
               (says && !ppu_bytes_is(word, "heap"));
    }
    return says;
}

struct ppu_bytes ppu_path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return (struct ppu_bytes){path, slash ? (size_t)(slash - path) : 0};
}

/* Tells namesakes apart. Functions of one name in one file are a family. If any two of a family lie
 * in different places, every one of them takes its place into its name. */
#include "profile/namesakes.h"

#include "base/buffer.h"

#include <inttypes.h>

#define ANONYMOUS "(anonymous"

/* Returns the file's name without its folders and its query. */
static struct ppu_bytes short_name_of(struct ppu_bytes file)
{
    struct ppu_bytes rest = file, path = ppu_bytes_cut(&rest, '?');
    struct ppu_bytes base = ppu_bytes_cut_last(&path, '/');
    return base.size ? base : file;
}

/* Gives the string that `text` holds, and empties `text`. */
static uint32_t take_string(struct ppu_profile *profile, struct ppu_buffer *text)
{
    uint32_t id = text->failed ? ppu_profile_fail(profile, PPU_PROFILE_NO_MEMORY)
                               : ppu_profile_string(profile, ppu_buffer_bytes(text));
    text->size = 0;
    return id;
}

static uint32_t spell(struct ppu_profile *profile, const struct ppu_script_frame *frame,
                      bool with_place, struct ppu_buffer *text)
{
    if (!frame->name.size && frame->file.size) {
        ppu_buffer_printf(text, ANONYMOUS " %.*s:%" PRId64,
                          PPU_BYTES_ARG(short_name_of(frame->file)), frame->start_line);
        if (with_place) {
            ppu_buffer_printf(text, ":%" PRId64, frame->start_column);
        }
        ppu_buffer_putc(text, ')');
    } else {
        ppu_buffer_add(text, frame->name.size ? frame->name : PPU_LITERAL(ANONYMOUS ")"));
        if (with_place) {
            ppu_buffer_printf(text, "@%" PRId64 ":%" PRId64, frame->start_line,
                              frame->start_column);
        }
    }
    return take_string(profile, text);
}

uint32_t ppu_script_location(struct ppu_profile *profile, struct ppu_script_frame frame)
{
    PPU_AUTO_BUFFER text = {0};
    frame.start_line = PPU_MAX(frame.start_line, 0);
    frame.start_column = PPU_MAX(frame.start_column, 0);
    struct ppu_function function = {.start_line = frame.start_line};
    function.name = spell(profile, &frame, false, &text);
    function.system_name = spell(profile, &frame, frame.start_line > 0, &text);
    function.file = ppu_profile_string(profile, frame.file);
    struct ppu_line line = {.function = ppu_profile_function(profile, function),
                            .column = frame.column,
                            .line = PPU_MAX(frame.line, 0)};
    return ppu_profile_location(profile, (struct ppu_location){.line_count = 1}, &line);
}

/* Takes the mark and the digits that follow it off the end of `text`. */
static bool cut_number(struct ppu_bytes *text, char mark)
{
    size_t end = text->size;
    while (end && text->data[end - 1] >= '0' && text->data[end - 1] <= '9') {
        end--;
    }
    if (!end || end == text->size || text->data[end - 1] != mark) {
        return false;
    }
    text->size = end - 1;
    return true;
}

/* A stem is the name that a function shares with its namesakes, in two lengths. They differ only
 * for an anonymous function, and then lack their closing parenthesis. */
struct stem {
    struct ppu_bytes with_line, without_line;
    bool is_anonymous;
};

/* Returns false for a function that ppu_script_location gave no place. */
static bool find_stem(const struct ppu_profile *profile, const struct ppu_function *function,
                      struct stem *stem)
{
    struct ppu_bytes text = profile->strings.items[function->system_name];
    stem->is_anonymous = ppu_bytes_starts(text, ANONYMOUS " ") && ppu_bytes_ends(text, ")");
    text.size -= stem->is_anonymous;
    if (function->start_line <= 0 || !cut_number(&text, ':')) {
        return false;
    }
    stem->with_line = text;
    if (!cut_number(&text, stem->is_anonymous ? ':' : '@')) {
        return false;
    }
    stem->without_line = text;
    stem->with_line = stem->is_anonymous ? stem->with_line : text;
    return true;
}

static uint64_t family_of(const struct ppu_function *function, const struct stem *stem)
{
    return ppu_hash_text(stem->with_line, function->file);
}

static void separate(struct ppu_profile *profile, bool is_one_recording)
{
    enum { HAS_NAMESAKES = 0 };
    /* This maps a family to the system name of its only function, or to HAS_NAMESAKES. */
    PPU_AUTO(ppu_map_free) struct ppu_map families = {0};
    struct stem stem;
    bool any = false;
    for (size_t i = 1; i < profile->functions.count; i++) {
        const struct ppu_function *function = &profile->functions.items[i];
        if (!find_stem(profile, function, &stem)) {
            continue;
        }
        uint64_t family = family_of(function, &stem);
        uint32_t known = function->system_name;
        ppu_map_get(&families, family, &known);
        if (function->name == function->system_name ||
            (is_one_recording && known != function->system_name)) {
            known = HAS_NAMESAKES;
            any = true;
        }
        if (!ppu_map_put(&families, family, known)) {
            ppu_profile_fail(profile, PPU_PROFILE_NO_MEMORY);
            return;
        }
    }
    if (!any) {
        return;
    }
    for (size_t i = 1; i < profile->functions.count; i++) {
        struct ppu_function *function = &profile->functions.items[i];
        if (find_stem(profile, function, &stem) &&
            ppu_map_value(&families, family_of(function, &stem)) == HAS_NAMESAKES) {
            function->name = function->system_name;
        }
    }
    ppu_profile_forget_indexes(profile);
}

void ppu_namesakes_separate(struct ppu_profile *profile)
{
    separate(profile, true);
}

void ppu_namesakes_agree(struct ppu_profile *profile)
{
    separate(profile, false);
}

void ppu_namesakes_join(struct ppu_profile *profile)
{
    PPU_AUTO_BUFFER text = {0};
    struct stem stem;
    for (size_t i = 1; i < profile->functions.count; i++) {
        struct ppu_function *function = &profile->functions.items[i];
        if (find_stem(profile, function, &stem)) {
            ppu_buffer_add(&text, stem.without_line);
            ppu_buffer_puts(&text, stem.is_anonymous ? ")" : "");
            function->name = take_string(profile, &text);
        }
    }
    ppu_profile_forget_indexes(profile);
}

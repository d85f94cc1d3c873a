#include "render/words.h"

#include "base/text.h"
#include "profile/units.h"
#include "render/names.h"

#include <stdio.h>

static bool is_special(const char *text, size_t at, enum ppu_markup markup)
{
    static const char *const special[] = {
        [PPU_MARKUP_XML] = "<>&\"'",
        [PPU_MARKUP_MARKDOWN] = "<>&\"|`*_[]\\~$@#",
        [PPU_MARKUP_DOT] = "<>&\"\\",
    };
    bool is_inner_underscore =
        text[at] == '_' && at && ppu_is_word_byte(text[at - 1]) && ppu_is_word_byte(text[at + 1]);
    return !is_inner_underscore && strchr(special[markup], text[at]);
}

void ppu_escape_markup(struct ppu_buffer *out, struct ppu_bytes text, enum ppu_markup markup)
{
    PPU_AUTO_BUFFER printable = {0};
    ppu_escape_terminal(&printable, text);
    const char *bytes = ppu_buffer_text(&printable);
    out->failed |= printable.failed;
    for (size_t i = 0; bytes[i]; i++) {
        if (strncmp(bytes + i, "\xef\xbf\xbe", 3) == 0 ||
            strncmp(bytes + i, "\xef\xbf\xbf", 3) == 0) {
            ppu_buffer_puts(out, "\xef\xbf\xbd"); /* XML forbids these two, even as references. */
            i += 2;
        } else if (!is_special(bytes, i, markup)) {
            ppu_buffer_putc(out, bytes[i]);
        } else if (markup == PPU_MARKUP_DOT && (bytes[i] == '\\' || bytes[i] == '"')) {
            ppu_buffer_printf(out, "\\%c", bytes[i]);
        } else {
            ppu_buffer_printf(out, "&#%d;", bytes[i]);
        }
    }
}

void ppu_escape_shortened(struct ppu_buffer *out, struct ppu_bytes text, size_t most,
                          enum ppu_markup markup)
{
    PPU_AUTO_BUFFER plain = {0};
    if (text.size > most && ppu_name_drop_template_arguments(&plain, text)) {
        text = ppu_buffer_bytes(&plain);
    }
    out->failed |= plain.failed;
    size_t size = 0, size_before_last = 0;
    for (size_t count = 0; count < most && size < text.size; count++) {
        size_t char_size = ppu_utf8_char_size(ppu_bytes_skip(text, size));
        size_before_last = size;
        size += PPU_MAX(char_size, 1);
    }
    ppu_escape_markup(out, ppu_bytes_head(text, size < text.size ? size_before_last : size),
                      markup);
    ppu_buffer_puts(out, size < text.size ? "…" : "");
}

struct ppu_short_text ppu_weight_text(int64_t weight, const char *unit, bool is_change)
{
    struct ppu_short_text result;
    snprintf(result.text, sizeof result.text, "%s%s", is_change && weight > 0 ? "+" : "",
             ppu_amount_text(weight, unit).text);
    return result;
}

struct ppu_short_text ppu_share_text(double part, double total)
{
    struct ppu_short_text result;
    snprintf(result.text, sizeof result.text, "%.2f%%", total > 0 ? 100 * part / total : 0);
    return result;
}

/* Has room for both sides of a comparison. */
#define LONGEST_PART 600

static void add_part(struct ppu_buffer *out, size_t start, const char *lead, const char *text,
                     enum ppu_markup markup)
{
    if (text && text[0]) {
        ppu_buffer_printf(out, "%s%s", out->size > start ? " · " : "", lead);
        ppu_escape_shortened(out, ppu_bytes_of(text), LONGEST_PART, markup);
    }
}

void ppu_view_write_title(const struct ppu_view *view, struct ppu_buffer *out,
                          enum ppu_markup markup)
{
    size_t start = out->size;
    add_part(out, start, "", view->service, markup);
    add_part(out, start, "", view->type, markup);
    ppu_buffer_puts(out, out->size > start ? " profile" : "Profile");
}

void ppu_view_write_facts(const struct ppu_view *view, struct ppu_buffer *out,
                          enum ppu_markup markup)
{
    const struct ppu_profile *profile = view->profile;
    size_t start = out->size;
    add_part(out, start, "version ", view->version, markup);
    if (profile->time_nanos) {
        add_part(out, start, "", ppu_time_text(profile->time_nanos).text, markup);
    }
    if (profile->duration_nanos) {
        add_part(out, start, "over ", ppu_amount_text(profile->duration_nanos, "nanoseconds").text,
                 markup);
    }
    add_part(out, start, "from ", view->sources, markup);
}

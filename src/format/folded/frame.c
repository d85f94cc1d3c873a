#include "format/folded/frame.h"

#include "format/scan.h"

#include <ctype.h>
#include <inttypes.h>

enum style {
    PY_SPY, /* NAME (FILE:LINE) */
    RBSPY,  /* NAME - FILE:LINE */
    AUSTIN, /* FILE:NAME:LINE */
    STYLE_COUNT
};

struct frame {
    struct ppu_bytes name, file;
    int64_t line; /* NO_LINE if none is written. */
};

enum { NO_LINE = -1 };

static struct ppu_bytes spell(enum style style, struct frame frame, struct ppu_buffer *out)
{
    static const char *const separators[] = {[PY_SPY] = " (", [RBSPY] = " - ", [AUSTIN] = ":"};
    out->size = 0;
    ppu_buffer_add(out, style == AUSTIN ? frame.file : frame.name);
    ppu_buffer_puts(out, separators[style]);
    ppu_buffer_add(out, style == AUSTIN ? frame.name : frame.file);
    /* Only Austin writes a line of 0. */
    if (frame.line > 0 || (frame.line == 0 && style == AUSTIN)) {
        ppu_buffer_printf(out, ":%" PRId64, frame.line);
    }
    ppu_buffer_puts(out, style == PY_SPY ? ")" : "");
    return ppu_buffer_bytes(out);
}

/* Code without a file has a name such as "<string>". */
static bool is_python_file(struct ppu_bytes file)
{
    return ppu_bytes_ends(file, ".py") || ppu_bytes_ends(file, ".pyx") ||
           (ppu_bytes_starts(file, "<") && ppu_bytes_ends(file, ">"));
}

/* Rules out a host and port such as 10.0.0.1:80. */
static bool is_source_file(struct ppu_bytes file)
{
    struct ppu_bytes base = ppu_base_name(file);
    const char *dot = base.size ? memrchr(base.data, '.', base.size - 1) : NULL;
    return is_python_file(file) || base.size < file.size || ppu_bytes_is(file, "unknown") ||
           (dot && isalpha((unsigned char)dot[1]));
}

static bool split(enum style style, struct ppu_bytes text, struct frame *frame)
{
    if (style == PY_SPY) {
        if (!ppu_split_parentheses(&text, &frame->file) || !ppu_bytes_ends(text, " ")) {
            return false;
        }
        frame->name = ppu_bytes_head(text, text.size - 1);
        frame->line = ppu_split_line_number(&frame->file);
        return frame->line ? is_source_file(frame->file) : is_python_file(frame->file);
    }
    frame->line = ppu_split_line_number(&text);
    const char *at = style == RBSPY ? memmem(text.data, text.size, " - ", 3)
                                    : memrchr(text.data, ':', text.size);
    if (!at) {
        return false;
    }
    struct ppu_bytes before = ppu_bytes_head(text, (size_t)(at - text.data));
    struct ppu_bytes after = ppu_bytes_skip(text, before.size + (style == RBSPY ? 3 : 1));
    frame->name = style == RBSPY ? before : after;
    frame->file = style == RBSPY ? after : before;
    return style == RBSPY ? frame->line && is_source_file(after) : is_python_file(before);
}

static uint32_t add(struct ppu_profile *profile, enum style style, struct frame frame)
{
    PPU_AUTO_BUFFER spelled = {0};
    struct ppu_function function = {.name = ppu_profile_string(profile, frame.name),
                                    .file = ppu_profile_string(profile, frame.file)};
    function.system_name = ppu_profile_string(
        profile, spell(style, (struct frame){frame.name, frame.file, NO_LINE}, &spelled));
    struct ppu_line line = {.function = ppu_profile_function(profile, function),
                            .line = frame.line};
    return spelled.failed
               ? ppu_profile_fail(profile, PPU_PROFILE_NO_MEMORY)
               : ppu_profile_location(profile, (struct ppu_location){.line_count = 1}, &line);
}

uint32_t ppu_folded_frame_add(struct ppu_profile *profile, struct ppu_bytes text)
{
    PPU_AUTO_BUFFER spelled = {0};
    for (enum style style = PY_SPY; style < STYLE_COUNT; style++) {
        struct frame frame;
        if (split(style, text, &frame) && frame.name.size &&
            ppu_bytes_equal(spell(style, frame, &spelled), text)) {
            return add(profile, style, frame);
        }
    }
    return spelled.failed ? ppu_profile_fail(profile, PPU_PROFILE_NO_MEMORY)
                          : ppu_profile_frame(profile, text, PPU_LITERAL(""), 0);
}

uint32_t ppu_folded_python_frame(struct ppu_profile *profile, struct ppu_bytes name,
                                 struct ppu_bytes file, int64_t line)
{
    return add(profile, PY_SPY, (struct frame){name, file, line});
}

struct ppu_bytes ppu_folded_frame_text(const struct ppu_profile *profile, struct ppu_line line,
                                       struct ppu_buffer *scratch)
{
    const struct ppu_function *function = &profile->functions.items[line.function];
    struct ppu_bytes system_name = profile->strings.items[function->system_name];
    struct frame frame = {profile->strings.items[function->name],
                          profile->strings.items[function->file], NO_LINE};
    bool may_be_split = frame.file.size && system_name.size > frame.name.size + frame.file.size &&
                        system_name.size <= frame.name.size + frame.file.size + strlen(" - ");
    for (enum style style = PY_SPY; may_be_split && style < STYLE_COUNT; style++) {
        if (ppu_bytes_equal(spell(style, frame, scratch), system_name)) {
            frame.line = line.line;
            return spell(style, frame, scratch);
        }
    }
    return frame.name.size ? frame.name : system_name;
}

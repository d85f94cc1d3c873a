/* Names Java methods as Google's Java agent does: java.util.Arrays.fill(int[], int). */
#include "format/jfr/recording.h"

#include "format/scan.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* An id is a whole word of these characters, right after the mark. */
static const struct {
    const char *mark;
    const char *characters;
} generated_ids[] = {
    {"$$Lambda$", DIGITS},
    {"$$", DIGITS "abcdef"},
    {"$Proxy", DIGITS},
    {"jdk.proxy", DIGITS},
    {"reflect.GeneratedMethodAccessor", DIGITS},
    {"reflect.GeneratedConstructorAccessor", DIGITS},
    {"reflect.GeneratedSerializationConstructorAccessor", DIGITS},
    {"$HibernateProxy$", DIGITS LETTERS},
    {"$MockitoMock$", DIGITS LETTERS},
    {"$ByteBuddy$", DIGITS LETTERS},
};

static size_t span_of(struct ppu_bytes text, const char *characters)
{
    size_t size = 0;
    while (size < text.size && text.data[size] && strchr(characters, text.data[size])) {
        size++;
    }
    return size;
}

/* The size of the id that starts `rest`, given what has been written before it. */
static size_t id_size(struct ppu_bytes written, struct ppu_bytes rest)
{
    for (size_t i = 0; i < PPU_COUNT(generated_ids); i++) {
        if (ppu_bytes_ends(written, generated_ids[i].mark)) {
            size_t size = span_of(rest, generated_ids[i].characters);
            return size == span_of(rest, DIGITS LETTERS) ? size : 0;
        }
    }
    return 0;
}

/* A hidden class ends in its address or hash: /123, +0x7f00/123 or .0x7f00. No part of a true
 * name starts with a digit. */
static struct ppu_bytes without_hidden_suffix(struct ppu_bytes name)
{
    for (size_t i = 0; i + 1 < name.size; i++) {
        char c = name.data[i];
        if ((c == '/' || c == '.' || c == '+') && ppu_is_digit(name.data[i + 1])) {
            return ppu_bytes_head(name, i);
        }
    }
    return name;
}

static void add_class(struct ppu_buffer *out, struct ppu_bytes name)
{
    for (struct ppu_bytes rest = without_hidden_suffix(name); rest.size;) {
        char c = rest.data[0];
        ppu_buffer_putc(out, (char)(c == '/' ? '.' : c));
        ppu_scan_advance(&rest, 1);
        /* Every mark ends in one of these. */
        if (c == '$' || c == 'y' || c == 'r') {
            ppu_scan_advance(&rest, id_size(ppu_buffer_bytes(out), rest));
        }
    }
    /* JDK 21 stopped numbering lambdas. */
    if (ppu_bytes_ends(ppu_buffer_bytes(out), "$$Lambda")) {
        ppu_buffer_putc(out, '$');
    }
}

static void add_parameter(struct ppu_buffer *out, struct ppu_bytes *descriptor)
{
    static const char codes[] = "BCDFIJSZ";
    static const char *const primitives[] = {"byte", "char", "double", "float",
                                             "int",  "long", "short",  "boolean"};
    size_t dimensions = span_of(*descriptor, "[");
    struct ppu_bytes code = ppu_bytes_head(ppu_bytes_skip(*descriptor, dimensions), 1);
    *descriptor = ppu_bytes_skip(*descriptor, dimensions + 1);
    if (ppu_bytes_is(code, "L")) {
        add_class(out, ppu_bytes_cut(descriptor, ';'));
    } else if (span_of(code, codes)) {
        ppu_buffer_puts(out, primitives[strchr(codes, code.data[0]) - codes]);
    } else {
        ppu_buffer_add(out, code);
    }
    while (dimensions--) {
        ppu_buffer_puts(out, "[]");
    }
}

void ppu_java_add_method_name(struct ppu_buffer *out, struct ppu_bytes class_name,
                              struct ppu_bytes method, struct ppu_bytes descriptor)
{
    add_class(out, class_name);
    ppu_buffer_putc(out, '.');
    ppu_buffer_add(out, method);
    if (!ppu_bytes_starts(descriptor, "(")) {
        return;
    }
    struct ppu_bytes parameters = ppu_bytes_skip(ppu_bytes_cut(&descriptor, ')'), 1);
    ppu_buffer_putc(out, '(');
    while (parameters.size) {
        add_parameter(out, &parameters);
        ppu_buffer_puts(out, parameters.size ? ", " : "");
    }
    ppu_buffer_putc(out, ')');
}

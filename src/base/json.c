#include "base/json.h"

#include "base/text.h"

/* Spares what another owner still holds. Jansson's parser bounds the depth. */
static void wipe(json_t *json)
{
    if (json->refcount != 1) {
        return;
    }
    if (json_is_string(json)) {
        explicit_bzero((char *)json_string_value(json), json_string_length(json));
    }
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        wipe(json_object_iter_value(at));
    }
    for (size_t i = 0; i < json_array_size(json); i++) {
        wipe(json_array_get(json, i));
    }
}

void ppu_json_drop(json_t **json)
{
    if (*json) {
        wipe(*json);
        json_decref(*json);
        *json = NULL;
    }
}

json_t *ppu_json_string(struct ppu_bytes text)
{
    if (ppu_utf8_valid(text)) {
        return json_stringn(text.size ? text.data : "", text.size);
    }
    PPU_AUTO_BUFFER escaped = {0};
    ppu_escape_invalid_utf8(&escaped, text);
    return escaped.failed ? NULL : json_stringn(escaped.data, escaped.size);
}

json_t *ppu_json_cstring(const char *text)
{
    return text ? ppu_json_string(ppu_bytes_of(text)) : json_null();
}

/* Jansson cuts a string into pieces only at its own escapes, so none hides a sequence from us. */
static int append(const char *data, size_t size, void *out)
{
    ppu_escape_json(out, (struct ppu_bytes){data, size});
    return 0;
}

void ppu_json_write(struct ppu_buffer *out, const json_t *json, size_t flags)
{
    if (json_dump_callback(json, append, out, flags | JSON_ENCODE_ANY) != 0) {
        out->failed = true;
    }
}

static bool is_inside(const struct ppu_json_stream *stream, enum ppu_json_container container)
{
    return stream->depth && stream->open[stream->depth - 1] == container;
}

static void separate(struct ppu_json_stream *stream)
{
    if (stream->needs_comma) {
        ppu_buffer_putc(stream->out, ',');
    }
    if (is_inside(stream, PPU_JSON_LINES)) {
        ppu_buffer_putc(stream->out, '\n');
    }
    stream->needs_comma = true;
}

void ppu_json_begin(struct ppu_json_stream *stream, const char *key,
                    enum ppu_json_container container)
{
    separate(stream);
    if (key) {
        PPU_AUTO_JSON *name = ppu_json_cstring(key);
        ppu_json_write(stream->out, name, 0);
        ppu_buffer_putc(stream->out, ':');
    }
    ppu_buffer_putc(stream->out, container == PPU_JSON_MEMBERS ? '{' : '[');
    stream->open[stream->depth++] = container;
    stream->needs_comma = false;
}

void ppu_json_end(struct ppu_json_stream *stream)
{
    ppu_buffer_putc(stream->out, is_inside(stream, PPU_JSON_MEMBERS) ? '}' : ']');
    stream->depth--;
    stream->needs_comma = true;
}

void ppu_json_put(struct ppu_json_stream *stream, json_t *json)
{
    size_t layout = JSON_COMPACT | JSON_REAL_PRECISION(10);
    separate(stream);
    ppu_json_write(stream->out, json,
                   layout | (is_inside(stream, PPU_JSON_MEMBERS) ? JSON_EMBED : 0));
    json_decref(json);
}

void ppu_json_put_written(struct ppu_json_stream *stream, struct ppu_bytes written)
{
    separate(stream);
    ppu_buffer_add(stream->out, written);
}

void ppu_json_put_integer(struct ppu_json_stream *stream, int64_t number)
{
    char text[sizeof "-9223372036854775808"];
    size_t start = sizeof text;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        text[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (number < 0) {
        text[--start] = '-';
    }
    ppu_json_put_written(stream, (struct ppu_bytes){text + start, sizeof text - start});
}

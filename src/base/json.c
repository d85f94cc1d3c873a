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

static int append(const char *data, size_t size, void *out)
{
    ppu_buffer_append(out, data, size);
    return 0;
}

void ppu_json_write(struct ppu_buffer *out, const json_t *json, size_t flags)
{
    if (json_dump_callback(json, append, out, flags) != 0) {
        out->failed = true;
    }
}

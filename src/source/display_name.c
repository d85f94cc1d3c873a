/* The one place that decides what is shown of a source. */
#include "base/file.h"
#include "gcs/storage_api.h"
#include "source/url.h"

/* Any other part of a query may be a token or a signature. */
static bool is_harmless(struct ppu_bytes pair)
{
    struct ppu_bytes name = ppu_bytes_cut(&pair, '=');
    bool is_number = pair.size > 0;
    for (size_t i = 0; i < pair.size; i++) {
        is_number &= pair.data[i] >= '0' && pair.data[i] <= '9';
    }
    return is_number && (ppu_bytes_is(name, "seconds") || ppu_bytes_is(name, "debug") ||
                         ppu_bytes_is(name, "gc"));
}

static void add_query(struct ppu_buffer *out, struct ppu_bytes query)
{
    char separator = '?';
    bool hides = false;
    for (query = ppu_bytes_cut(&query, '#'); query.size;) {
        struct ppu_bytes pair = ppu_bytes_cut(&query, '&');
        if (is_harmless(pair)) {
            ppu_buffer_printf(out, "%c%.*s", separator, PPU_BYTES_ARG(pair));
            separator = '&';
        } else {
            hides = true;
        }
    }
    if (hides) {
        ppu_buffer_printf(out, "%c...", separator);
    }
}

/* A mistyped URL holds the same secrets as a good one, so this parses loosely: a password may
 * have any character in it, and only a port of digits shows that there is none. */
static const char *after_login(const char *authority)
{
    const char *end = authority + strcspn(authority, "/?#");
    const char *at = memrchr(authority, '@', (size_t)(end - authority));
    const char *colon =
        *authority == '[' ? NULL : memchr(authority, ':', (size_t)(end - authority));
    if (!at && colon && colon + 1 + strspn(colon + 1, "0123456789") != end) {
        at = strrchr(colon, '@');
    }
    return at ? at + 1 : authority;
}

char *ppu_source_display_name(const char *source)
{
    const char *scheme_end = strstr(source, "://");
    const char *colon = source + strcspn(source, ":/");
    bool has_login = *colon == ':' && strchr(colon, '@');
    if (ppu_is_storage_source(source) ||
        (!ppu_url_is_source(source) && (!(scheme_end || has_login) || ppu_file_exists(source)))) {
        return ppu_strdup(source);
    }
    const char *authority = scheme_end == colon ? scheme_end + strlen("://") : source;
    const char *address = after_login(authority);
    size_t size = strcspn(address, "?#");
    PPU_AUTO_BUFFER name = {0};
    ppu_buffer_append(&name, source, (size_t)(authority - source));
    ppu_buffer_append(&name, address, size);
    add_query(&name, ppu_bytes_of(address[size] == '?' ? address + size + 1 : ""));
    return name.failed ? NULL : ppu_strdup(ppu_buffer_text(&name));
}

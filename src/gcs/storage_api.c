#include "gcs/storage_api.h"

#include "base/clock.h"
#include "base/text.h"
#include "net/base64.h"
#include "net/headers.h"
#include "net/uri.h"

#include <inttypes.h>
#include <pthread.h>

#define SCHEME "gs://"
#define FIELDS "name,generation,size,timeCreated,updated,crc32c"

bool ppu_is_storage_source(const char *source)
{
    return ppu_bytes_starts(ppu_bytes_of(source), SCHEME);
}

ppu_status ppu_object_parse(const char *source, struct ppu_object *object, struct ppu_error *err)
{
    const char *bucket = source + strlen(SCHEME);
    size_t size = strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-_.");
    *object = (struct ppu_object){.bucket = {bucket, size},
                                  .name = bucket + size + (bucket[size] == '/')};
    return size > strspn(bucket, ".") && strchr("/", bucket[size])
               ? PPU_OK
               : ppu_fail(err, PPU_FAILED, "write gs://BUCKET/OBJECT or gs://BUCKET/PREFIX/",
                          "a bucket's name has lower-case letters, digits, '-', '_' and '.'");
}

ppu_status ppu_storage_endpoint(const char *given, struct ppu_buffer *url, bool *is_emulated,
                                struct ppu_error *err)
{
    const char *emulator = given ? NULL : ppu_env("STORAGE_EMULATOR_HOST");
    const char *text = given ? given : emulator ? emulator : PPU_STORAGE_URL;
    PPU_AUTO_FREE char *whole = ppu_format("%s%s",
                                           strstr(text, "://") ? ""
                                           : emulator          ? "http://"
                                                               : "https://",
                                           text);
    PPU_AUTO_URI uri = {0};
    if (!whole) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY_AT(ppu_uri_parse(whole, &uri, err), err, "%s",
               emulator ? "STORAGE_EMULATOR_HOST" : "-storage_url");
    if (!emulator && !uri.tls && !ppu_host_is_loopback(uri.host)) {
        return ppu_fail(err, PPU_USAGE, "an emulator is named by STORAGE_EMULATOR_HOST",
                        "-storage_url must be https, since it gets the access token");
    }
    *is_emulated = emulator != NULL;
    ppu_uri_add_origin(url, &uri, false);
    ppu_buffer_puts(url, "/storage/v1/");
    return ppu_buffer_check(url, err);
}

static void add_escaped(struct ppu_buffer *url, const char *before, const char *text)
{
    if (text) {
        ppu_buffer_puts(url, before);
        ppu_escape_url(url, ppu_bytes_of(text), "-._~");
    }
}

void ppu_get_add_path(const struct ppu_get *get, const char *payer, struct ppu_buffer *url)
{
    const struct ppu_object *object = &get->object;
    ppu_buffer_printf(url, "b/%.*s/o", (int)object->bucket.size, object->bucket.data);
    if (get->kind == PPU_GET_LIST) {
        add_escaped(url, "?prefix=", object->name);
        add_escaped(url, "&pageToken=", get->page_token);
        add_escaped(url, "&fields=", "nextPageToken,items(" FIELDS ")");
    } else {
        add_escaped(url, "/", object->name);
        ppu_buffer_puts(url, get->kind == PPU_GET_BYTES ? "?alt=media" : "?fields=" FIELDS);
    }
    if (object->generation) {
        ppu_buffer_printf(url, "&generation=%" PRId64, object->generation);
    }
    add_escaped(url, "&userProject=", payer);
}

ppu_status ppu_get_json(const struct ppu_get *get, json_t **json, struct ppu_error *err)
{
    *json = get->body.size ? json_loadb(get->body.data, get->body.size, 0, NULL) : NULL;
    return json_is_object(*json)
               ? PPU_OK
               : ppu_fail(err, PPU_FAILED, "check the proxy, and STORAGE_EMULATOR_HOST",
                          "the reply is not the JSON of Cloud Storage");
}

/* The API writes 64-bit numbers as strings. */
static int64_t number_at(const json_t *json, const char *key)
{
    const json_t *value = json_object_get(json, key);
    return json_is_string(value) ? strtoll(json_string_value(value), NULL, 10)
                                 : json_integer_value(value);
}

static void take_crc32c(struct ppu_bytes base64, struct ppu_object *object)
{
    PPU_AUTO_BUFFER bytes = {0};
    if (!object->has_crc32c && ppu_base64_decode(&bytes, base64) && bytes.size == 4) {
        for (size_t i = 0; i < bytes.size; i++) {
            object->crc32c = object->crc32c << 8 | (uint8_t)bytes.data[i];
        }
        object->has_crc32c = true;
    }
}

static int64_t time_at(const json_t *json, const char *key, int64_t otherwise)
{
    const char *text = json_string_value(json_object_get(json, key));
    int64_t nanos = 0;
    return text && ppu_time_parse(text, &nanos) ? nanos : otherwise;
}

bool ppu_object_read(const json_t *json, struct ppu_object *object)
{
    *object = (struct ppu_object){.bucket = object->bucket,
                                  .name = json_string_value(json_object_get(json, "name")),
                                  .generation = number_at(json, "generation"),
                                  .size = number_at(json, "size")};
    object->updated_nanos = time_at(json, "updated", 0);
    object->created_nanos = time_at(json, "timeCreated", object->updated_nanos);
    take_crc32c(ppu_bytes_of(json_string_value(json_object_get(json, "crc32c"))), object);
    return object->name != NULL;
}

void ppu_object_read_headers(const struct ppu_http_reply *reply, struct ppu_object *object)
{
    /* x-goog-hash may come as one line or as two. */
    const char *hashes = NULL;
    for (size_t i = 0; (hashes = ppu_http_header_at(reply, "x-goog-hash", i)); i++) {
        struct ppu_bytes crc32c = ppu_bytes_of(strstr(hashes, "crc32c="));
        ppu_bytes_cut(&crc32c, '=');
        take_crc32c(ppu_bytes_cut(&crc32c, ','), object);
    }
    const char *generation = ppu_http_header_at(reply, "x-goog-generation", 0);
    if (!object->generation && generation) {
        object->generation = strtoll(generation, NULL, 10);
    }
    int64_t modified = 0;
    if (!object->created_nanos && ppu_http_time(reply, "Last-Modified", &modified)) {
        object->created_nanos = object->updated_nanos = modified;
    }
}

static void advise(const struct ppu_get *get, const char *words, const char *identity,
                   struct ppu_error *err)
{
    if (strcasestr(words, "requester pays")) {
        ppu_error_hint(err, "name the project that pays with -quota_project");
    } else if (strstr(words, "serviceusage") || strcasestr(words, "user project")) {
        ppu_error_hint(err, "grant roles/serviceusage.serviceUsageConsumer on the project that "
                            "-quota_project names");
    } else if (strcasestr(words, "scope")) {
        ppu_error_hint(err, "give the VM or node pool the devstorage.read_only or cloud-platform "
                            "access scope");
    } else if (get->status == 401 || get->status == 403) {
        ppu_error_hint(err, "%sgrant %s roles/storage.objectViewer on gs://%.*s",
                       identity ? "" : "no credential was sent: give one, and ",
                       identity ? identity : "it", PPU_BYTES_ARG(get->object.bucket));
    }
}

ppu_status ppu_storage_explain(const struct ppu_get *get, const struct ppu_http_reply *reply,
                               const char *identity, struct ppu_error *err)
{
    long code = reply->status;
    PPU_AUTO_JSON *json =
        reply->body.size ? json_loadb(reply->body.data, reply->body.size, 0, NULL) : NULL;
    const char *message =
        json_string_value(json_object_get(json_object_get(json, "error"), "message"));
    PPU_AUTO_BUFFER words = {0};
    ppu_buffer_add(&words, message ? ppu_bytes_of(message)
                                   : ppu_bytes_trim(ppu_buffer_bytes(&reply->body)));
    if (code == 404) {
        return get->kind == PPU_GET_LIST
                   ? ppu_fail(err, PPU_FAILED, NULL, "there is no such bucket")
               : get->object.generation
                   ? ppu_fail(err, PPU_FAILED, "run the command again",
                              "the object was replaced or deleted after it was listed")
                   : ppu_fail(err, PPU_FAILED, NULL, "there is no such object");
    }
    ppu_error_set(err, code == 408 || code == 429 || code >= 500 ? PPU_TRANSIENT : PPU_REFUSED,
                  NULL, "Cloud Storage answered %ld%s%.400s", code, words.size ? ": " : "",
                  ppu_buffer_text(&words));
    advise(get, ppu_buffer_text(&words), identity, err);
    return err->status;
}

/* Debian has this checksum only in shared libraries, which the static program cannot use. */
static uint32_t crc_table[256];

static void fill_crc_table(void)
{
    for (uint32_t byte = 0; byte < PPU_COUNT(crc_table); byte++) {
        crc_table[byte] = byte;
        for (int bit = 0; bit < 8; bit++) {
            crc_table[byte] = crc_table[byte] >> 1 ^ (crc_table[byte] & 1 ? 0x82f63b78u : 0);
        }
    }
}

uint32_t ppu_crc32c(uint32_t crc, struct ppu_bytes bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_crc_table);
    crc = ~crc;
    for (size_t i = 0; i < bytes.size; i++) {
        crc = crc >> 8 ^ crc_table[(uint8_t)crc ^ (uint8_t)bytes.data[i]];
    }
    return ~crc;
}

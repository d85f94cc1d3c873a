#include "auth/secret.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <openssl/crypto.h>

void ppu_secret_free(struct ppu_buffer *secret)
{
    if (secret->data) {
        OPENSSL_cleanse(secret->data, secret->capacity);
    }
    ppu_buffer_free(secret);
}

void ppu_secret_names_free(struct ppu_names *secrets)
{
    for (size_t i = 0; i < secrets->count; i++) {
        OPENSSL_cleanse(secrets->items[i], strlen(secrets->items[i]));
    }
    ppu_names_free(secrets);
}

void ppu_secret_set(struct ppu_buffer *secret, struct ppu_bytes content)
{
    struct ppu_buffer fresh = {0};
    ppu_buffer_add(&fresh, content);
    ppu_secret_free(secret);
    *secret = fresh;
}

ppu_status ppu_secret_read(const char *path, struct ppu_buffer *secret,
                           const struct ppu_cancel *cancel, struct ppu_error *err)
{
    PPU_AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return ppu_fail_errno(err, "cannot open the file");
    }
    PPU_AUTO_SECRET raw = {0};
    PPU_TRY(ppu_fd_read_up_to(fd, PPU_MOST_SECRET_BYTES + 1, &raw, cancel, err));
    if (raw.size > PPU_MOST_SECRET_BYTES) {
        return ppu_fail(err, PPU_AUTH, NULL, "the file is over 1 MiB, so it is no credential");
    }
    PPU_AUTO_SECRET decoded = {0};
    struct ppu_bytes text = ppu_buffer_bytes(&raw);
    ppu_text_decode(&text, &decoded);
    PPU_TRY(ppu_buffer_check(&decoded, err));
    ppu_secret_set(secret, ppu_bytes_trim(text));
    return ppu_buffer_check(secret, err);
}

bool ppu_is_header_word(struct ppu_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] <= ' ' || text.data[i] > '~') {
            return false;
        }
    }
    return text.size > 0;
}

ppu_status ppu_json_parse(struct ppu_bytes text, json_t **object, struct ppu_error *err)
{
    json_error_t problem;
    PPU_AUTO_JSON *json = json_loadb(text.data, text.size, 0, &problem);
    if (!json) {
        bool cut_short = json_error_code(&problem) == json_error_premature_end_of_input;
        return ppu_fail(err, PPU_AUTH, NULL, "not valid JSON: %s at line %d, column %d",
                        cut_short ? "it ends early" : "a syntax error", problem.line,
                        problem.column);
    }
    if (!json_is_object(json)) {
        return ppu_fail(err, PPU_AUTH, NULL, "not a JSON object");
    }
    *object = PPU_TAKE(json);
    return PPU_OK;
}

const char *ppu_json_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text && *text ? text : NULL;
}

int64_t ppu_json_number(const json_t *object, const char *name, int64_t fallback)
{
    const json_t *member = json_object_get(object, name);
    const char *text = ppu_json_text(object, name);
    if (text) {
        char *end;
        long long number = strtoll(text, &end, 10);
        return *end ? fallback : number;
    }
    double number = json_number_value(member);
    return json_is_number(member) ? (int64_t)PPU_MAX(PPU_MIN(number, 1e18), -1e18) : fallback;
}

ppu_status ppu_json_require(const json_t *object, const char *const *names, struct ppu_error *err)
{
    for (; *names; names++) {
        if (!ppu_json_text(object, *names)) {
            return ppu_fail(err, PPU_AUTH, NULL, "the field \"%s\" is missing or empty", *names);
        }
    }
    return PPU_OK;
}

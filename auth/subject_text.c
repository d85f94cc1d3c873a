/* Subject tokens from a file or a URL, as text or in a JSON field. */
#include "auth/subject.h"

static const char *format_text(const json_t *source, const char *name)
{
    return ppu_json_text(json_object_get(source, "format"), name);
}

static bool is_json(const json_t *source)
{
    return ppu_bytes_is(ppu_bytes_of(format_text(source, "type")), "json");
}

static ppu_status check_format(const json_t *source, struct ppu_error *err)
{
    const char *type = format_text(source, "type");
    if (is_json(source)) {
        PPU_REQUIRE(json_object_get(source, "format"), err, "subject_token_field_name");
    } else if (type && strcmp(type, "text") != 0) {
        return ppu_fail(err, PPU_AUTH, "use text or json", "the format \"%.40s\" is not supported",
                        type);
    }
    return PPU_OK;
}

static ppu_status extract(const json_t *source, struct ppu_bytes content,
                          struct ppu_buffer *subject, struct ppu_error *err)
{
    PPU_AUTO_JSON *json = NULL;
    if (is_json(source)) {
        const char *field = format_text(source, "subject_token_field_name");
        PPU_TRY(ppu_json_parse(content, &json, err));
        PPU_REQUIRE(json, err, field);
        content = ppu_bytes_of(ppu_json_text(json, field));
    }
    ppu_secret_set(subject, ppu_bytes_trim(content));
    PPU_TRY(ppu_buffer_check(subject, err));
    return subject->size ? PPU_OK : ppu_fail(err, PPU_AUTH, NULL, "it is empty");
}

static ppu_status fetch_file(const json_t *account, const json_t *source,
                             struct ppu_auth_call *sts_call, struct ppu_buffer *subject,
                             struct ppu_error *err)
{
    (void)account;
    const char *path = ppu_json_text(source, "file");
    PPU_AUTO_SECRET content = {0};
    ppu_status status = ppu_secret_read(path, &content, sts_call->setup->cancel, err);
    if (status == PPU_OK) {
        status = extract(source, ppu_buffer_bytes(&content), subject, err);
    }
    if (status != PPU_OK) {
        ppu_error_prefix(err, "the subject token in %s", path);
        ppu_error_hint(err, "write the identity provider's token to that file before this step");
    }
    return status;
}

static ppu_status check_url(const json_t *source, struct ppu_error *err)
{
    PPU_TRY(ppu_auth_call_check_url(ppu_json_text(source, "url"), "url", PPU_PEER_SUBJECT, err));
    return check_format(source, err);
}

static ppu_status fetch_url(const json_t *account, const json_t *source,
                            struct ppu_auth_call *sts_call, struct ppu_buffer *subject,
                            struct ppu_error *err)
{
    (void)account;
    const char *url = ppu_json_text(source, "url");
    /* Azure's tokens come from its metadata server, which no proxy can reach. */
    bool link_local = ppu_bytes_starts(ppu_bytes_of(url), "http://169.254.");
    PPU_AUTO_AUTH_CALL call = {
        .setup = sts_call->setup,
        .purpose = "fetching the subject token",
        .hint = "the credential file may be stale: create it in the job that uses it",
        .url = url,
        .peer = link_local ? PPU_PEER_METADATA : PPU_PEER_SUBJECT,
    };
    json_t *headers = json_object_get(source, "headers");
    for (void *at = json_object_iter(headers); at; at = json_object_iter_next(headers, at)) {
        const char *value = json_string_value(json_object_iter_value(at));
        ppu_auth_call_secret_header(&call, json_object_iter_key(at), value ? value : "");
    }
    PPU_TRY(ppu_auth_call_send(&call, err));
    PPU_TRY_AT(extract(source, ppu_buffer_bytes(&call.reply.body), subject, err), err,
               "the reply with the subject token");
    return PPU_OK;
}

const struct ppu_subject_source ppu_file_subject = {"file", check_format, fetch_file};
const struct ppu_subject_source ppu_url_subject = {"url", check_url, fetch_url};

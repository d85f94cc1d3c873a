/* On AWS the subject token is a signed GetCallerIdentity request, which Google sends for us. */
#include "auth/subject.h"

#include "base/clock.h"
#include "base/text.h"
#include "net/uri.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <time.h>

#define VERIFICATION_URL "regional_cred_verification_url"

struct aws {
    const json_t *source;
    const struct ppu_auth_setup *setup;
    struct ppu_buffer metadata_session; /* IMDSv2 */
    struct ppu_buffer region, key_id, secret_key, session_token;
};

struct header {
    const char *name;
    const char *value; /* The header is left out if this is empty. */
};

/* What is signed. The headers are in the order of their names. */
struct signed_request {
    const struct ppu_uri *uri;
    const char *time;
    struct header headers[4];
};

static void drop_aws(struct aws *aws)
{
    struct ppu_buffer *all[] = {&aws->metadata_session, &aws->region, &aws->key_id,
                                &aws->secret_key, &aws->session_token};
    for (size_t i = 0; i < PPU_COUNT(all); i++) {
        ppu_secret_free(all[i]);
    }
}

static ppu_status check(const json_t *source, struct ppu_error *err)
{
    PPU_REQUIRE(source, err, "environment_id", VERIFICATION_URL);
    const char *environment = ppu_json_text(source, "environment_id");
    if (strcmp(environment, "aws1") != 0) {
        return ppu_fail(err, PPU_AUTH, "only aws1 is supported",
                        "the environment \"%.40s\" is not supported", environment);
    }
    return PPU_OK;
}

static ppu_status ask_metadata(struct aws *aws, const char *method, const char *url,
                               struct ppu_buffer *answer, struct ppu_error *err)
{
    PPU_AUTO_AUTH_CALL call = {
        .setup = aws->setup,
        .purpose = "asking the AWS metadata server",
        .hint = "attach an IAM role to the instance (IMDSv2 also needs a file made with "
                "--enable-imdsv2), or set AWS_REGION, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        .method = method,
        .url = url,
        .peer = PPU_PEER_METADATA,
    };
    if (method) {
        ppu_auth_call_header(&call, "X-aws-ec2-metadata-token-ttl-seconds", "300");
    } else if (aws->metadata_session.size) {
        ppu_auth_call_secret_header(&call, "X-aws-ec2-metadata-token",
                                    ppu_buffer_text(&aws->metadata_session));
    }
    PPU_TRY(ppu_auth_call_send(&call, err));
    ppu_secret_set(answer, ppu_bytes_trim(ppu_buffer_bytes(&call.reply.body)));
    PPU_TRY(ppu_buffer_check(answer, err));
    return answer->size ? PPU_OK
                        : ppu_fail(err, PPU_AUTH, call.hint, "%s: an empty reply", call.purpose);
}

/* The reply is not quoted, since it may be a secret. */
static ppu_status refuse_reply(const char *what, struct ppu_error *err)
{
    return ppu_fail(err, PPU_AUTH,
                    "check the URLs in credential_source: another server may be answering",
                    "the AWS metadata server's reply holds no usable %s", what);
}

static ppu_status set_keys(struct aws *aws, const char *id, const char *secret, const char *token,
                           struct ppu_error *err)
{
    ppu_buffer_puts(&aws->key_id, id);
    ppu_buffer_puts(&aws->secret_key, secret);
    ppu_buffer_add(&aws->session_token, ppu_bytes_of(token));
    return aws->key_id.failed || aws->secret_key.failed || aws->session_token.failed
               ? ppu_out_of_memory(err)
               : PPU_OK;
}

static ppu_status fetch_role_keys(struct aws *aws, struct ppu_error *err)
{
    PPU_REQUIRE(aws->source, err, "url");
    const char *roles_url = ppu_json_text(aws->source, "url");
    PPU_AUTO_SECRET answer = {0};
    PPU_TRY(ask_metadata(aws, NULL, roles_url, &answer, err));
    if (!ppu_is_header_word(ppu_buffer_bytes(&answer))) {
        return refuse_reply("role name", err);
    }
    PPU_AUTO_BUFFER role_url = {0};
    ppu_buffer_printf(&role_url, "%s/", roles_url);
    ppu_escape_url(&role_url, ppu_buffer_bytes(&answer), "-._~+=,@:/");
    PPU_TRY(ppu_buffer_check(&role_url, err));
    PPU_TRY(ask_metadata(aws, NULL, ppu_buffer_text(&role_url), &answer, err));
    PPU_AUTO_JSON *keys = NULL;
    PPU_TRY_AT(ppu_json_parse(ppu_buffer_bytes(&answer), &keys, err), err, "the AWS role's keys");
    PPU_REQUIRE(keys, err, "AccessKeyId", "SecretAccessKey");
    const char *id = ppu_json_text(keys, "AccessKeyId");
    const char *token = ppu_json_text(keys, "Token");
    if (!ppu_is_header_word(ppu_bytes_of(id))) {
        return refuse_reply("AccessKeyId", err);
    }
    if (token && !ppu_is_header_word(ppu_bytes_of(token))) {
        return refuse_reply("Token", err);
    }
    return set_keys(aws, id, ppu_json_text(keys, "SecretAccessKey"), token, err);
}

/* The answer is a zone, such as us-east-2b. Its region becomes part of a host's name. */
static ppu_status fetch_region(struct aws *aws, struct ppu_error *err)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyz0123456789-";
    PPU_REQUIRE(aws->source, err, "region_url");
    struct ppu_buffer *zone = &aws->region;
    PPU_TRY(ask_metadata(aws, NULL, ppu_json_text(aws->source, "region_url"), zone, err));
    if (zone->size < 2 || strspn(ppu_buffer_text(zone), allowed) != zone->size) {
        return refuse_reply("availability zone", err);
    }
    zone->size--;
    return PPU_OK;
}

static ppu_status find_region_and_keys(struct aws *aws, struct ppu_error *err)
{
    const char *region = ppu_env(ppu_env("AWS_REGION") ? "AWS_REGION" : "AWS_DEFAULT_REGION");
    const char *id = ppu_env("AWS_ACCESS_KEY_ID");
    const char *secret = ppu_env("AWS_SECRET_ACCESS_KEY");
    const char *session_url = ppu_json_text(aws->source, "imdsv2_session_token_url");
    if (session_url && !(region && id && secret)) {
        PPU_TRY(ask_metadata(aws, "PUT", session_url, &aws->metadata_session, err));
        if (!ppu_is_header_word(ppu_buffer_bytes(&aws->metadata_session))) {
            return refuse_reply("session token", err);
        }
    }
    if (region) {
        ppu_buffer_puts(&aws->region, region);
        PPU_TRY(ppu_buffer_check(&aws->region, err));
    } else {
        PPU_TRY(fetch_region(aws, err));
    }
    return id && secret ? set_keys(aws, id, secret, ppu_env("AWS_SESSION_TOKEN"), err)
                        : fetch_role_keys(aws, err);
}

static void add_hex(struct ppu_buffer *out, const uint8_t digest[SHA256_DIGEST_LENGTH])
{
    char hex[2 * SHA256_DIGEST_LENGTH + 1];
    ppu_hex(hex, digest, SHA256_DIGEST_LENGTH);
    ppu_buffer_puts(out, hex);
}

static void add_hash(struct ppu_buffer *out, struct ppu_bytes bytes)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    out->failed |= NULL == SHA256((const uint8_t *)bytes.data, bytes.size, digest);
    add_hex(out, digest);
}

static void add_sorted_query(struct ppu_buffer *out, const char *query)
{
    PPU_AUTO(ppu_names_free) struct ppu_names pairs = {0};
    for (struct ppu_bytes rest = ppu_bytes_of(query); rest.size;) {
        struct ppu_bytes pair = ppu_bytes_cut(&rest, '&');
        out->failed |= !ppu_names_adopt(&pairs, ppu_strndup(pair.data, pair.size));
    }
    ppu_names_sort(&pairs);
    for (size_t i = 0; i < pairs.count; i++) {
        ppu_buffer_printf(out, "%s%s", i ? "&" : "", pairs.items[i]);
    }
}

static void add_canonical_hash(struct ppu_buffer *out, const struct signed_request *request,
                               struct ppu_buffer *names)
{
    PPU_AUTO_SECRET canonical = {0};
    ppu_buffer_printf(&canonical, "POST\n%s\n", request->uri->path);
    add_sorted_query(&canonical, request->uri->query);
    ppu_buffer_putc(&canonical, '\n');
    for (size_t i = 0; i < PPU_COUNT(request->headers); i++) {
        struct header header = request->headers[i];
        if (*header.value) {
            ppu_buffer_printf(&canonical, "%s:%s\n", header.name, header.value);
            ppu_buffer_printf(names, "%s%s", i ? ";" : "", header.name);
        }
    }
    ppu_buffer_printf(&canonical, "\n%s\n", ppu_buffer_text(names));
    add_hash(&canonical, PPU_LITERAL(""));
    add_hash(out, ppu_buffer_bytes(&canonical));
    out->failed |= canonical.failed || names->failed;
}

/* Replaces `key` with the HMAC of `message` under it. */
static void chain_hmac(struct ppu_buffer *key, struct ppu_bytes message)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (key->failed || !HMAC(EVP_sha256(), key->data, (int)key->size, (const uint8_t *)message.data,
                             message.size, digest, NULL)) {
        key->failed = true;
        return;
    }
    ppu_secret_set(key, (struct ppu_bytes){(char *)digest, sizeof digest});
    OPENSSL_cleanse(digest, sizeof digest);
}

/* AWS Signature Version 4. */
static ppu_status authorize(struct aws *aws, const struct signed_request *request,
                            struct ppu_buffer *authorization, struct ppu_error *err)
{
    PPU_AUTO_BUFFER scope = {0};
    PPU_AUTO_BUFFER names = {0};
    PPU_AUTO_BUFFER to_sign = {0};
    PPU_AUTO_SECRET key = {0};
    ppu_buffer_printf(&scope, "%.8s/%s/sts/aws4_request", request->time,
                      ppu_buffer_text(&aws->region));
    ppu_buffer_printf(&to_sign, "AWS4-HMAC-SHA256\n%s\n%s\n", request->time,
                      ppu_buffer_text(&scope));
    add_canonical_hash(&to_sign, request, &names);
    ppu_buffer_printf(&key, "AWS4%s", ppu_buffer_text(&aws->secret_key));
    for (struct ppu_bytes rest = ppu_buffer_bytes(&scope); rest.size;) {
        chain_hmac(&key, ppu_bytes_cut(&rest, '/'));
    }
    chain_hmac(&key, ppu_buffer_bytes(&to_sign));
    if (scope.failed || to_sign.failed || key.failed) {
        return ppu_out_of_memory(err);
    }
    ppu_buffer_printf(
        authorization, "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=",
        ppu_buffer_text(&aws->key_id), ppu_buffer_text(&scope), ppu_buffer_text(&names));
    add_hex(authorization, (const uint8_t *)key.data);
    return ppu_buffer_check(authorization, err);
}

static bool add_header(json_t *headers, const char *name, struct ppu_bytes value)
{
    return !value.size || json_array_append_new(headers, json_pack("{ss so}", "key", name, "value",
                                                                   ppu_json_string(value))) == 0;
}

static ppu_status serialize(const char *url, const struct signed_request *request,
                            struct ppu_bytes authorization, struct ppu_buffer *subject,
                            struct ppu_error *err)
{
    PPU_AUTO_JSON *object = json_pack("{so ss s[]}", "url", ppu_json_string(ppu_bytes_of(url)),
                                      "method", "POST", "headers");
    json_t *headers = json_object_get(object, "headers");
    bool whole = add_header(headers, "Authorization", authorization);
    for (size_t i = 0; whole && i < PPU_COUNT(request->headers); i++) {
        whole =
            add_header(headers, request->headers[i].name, ppu_bytes_of(request->headers[i].value));
    }
    PPU_AUTO_SECRET json = {0};
    ppu_json_write(&json, whole ? object : NULL, JSON_COMPACT);
    ppu_escape_url(subject, ppu_buffer_bytes(&json), "-._~");
    PPU_TRY(ppu_buffer_check(&json, err));
    return ppu_buffer_check(subject, err);
}

static ppu_status fetch(const json_t *account, const json_t *source, struct ppu_auth_call *sts_call,
                        struct ppu_buffer *subject, struct ppu_error *err)
{
    PPU_AUTO(drop_aws) struct aws aws = {.source = source, .setup = sts_call->setup};
    PPU_TRY(find_region_and_keys(&aws, err));
    /* A refusal may quote the signed request's headers. */
    ppu_auth_call_hide(sts_call, ppu_buffer_text(&aws.session_token));
    PPU_AUTO_BUFFER url = {0};
    const char *rest = ppu_json_text(source, VERIFICATION_URL);
    for (const char *mark; (mark = strstr(rest, "{region}")); rest = mark + strlen("{region}")) {
        ppu_buffer_append(&url, rest, (size_t)(mark - rest));
        ppu_buffer_add(&url, ppu_buffer_bytes(&aws.region));
    }
    ppu_buffer_puts(&url, rest);
    PPU_TRY(ppu_buffer_check(&url, err));

    PPU_AUTO_URI uri = {0};
    PPU_TRY_AT(ppu_uri_parse(ppu_buffer_text(&url), &uri, err), err, VERIFICATION_URL);
    PPU_AUTO_BUFFER host = {0};
    ppu_uri_add_address(&host, &uri);
    PPU_TRY(ppu_buffer_check(&host, err));
    char time[sizeof "20060102T150405Z"];
    time_t now = ppu_clock_now() / PPU_SECOND;
    strftime(time, sizeof time, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &(struct tm){0}));
    struct signed_request request = {
        &uri,
        time,
        {{"host", ppu_buffer_text(&host)},
         {"x-amz-date", time},
         {"x-amz-security-token", ppu_buffer_text(&aws.session_token)},
         {"x-goog-cloud-target-resource", ppu_json_text(account, "audience")}}};
    PPU_AUTO_SECRET authorization = {0};
    PPU_TRY(authorize(&aws, &request, &authorization, err));
    return serialize(ppu_buffer_text(&url), &request, ppu_buffer_bytes(&authorization), subject,
                     err);
}

const struct ppu_subject_source ppu_aws_subject = {"environment_id", check, fetch};

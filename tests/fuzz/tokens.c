/* The replies on the way to an access token. Each input is a script, as peer.h describes it.
 *
 * A "$" in a script stands for a secret: a new one where a reply grants it, and in a refusal
 * those that the request carried. None may come out in an error or a note. */
#include "peer.h"

#include "auth/credential.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define SECRET "S3CR3T"
#define AWS_SIGNING_KEY SECRET "signing"
#define LOGIN_SECRET SECRET "client"
#define LOGIN_TOKEN SECRET "refresh"
#define STS_URL FUZZ_ORIGIN "/token"
#define IAM_URL FUZZ_ORIGIN "/iam/a@b.test:generateAccessToken"
#define ROLES_URL FUZZ_ORIGIN "/roles"
#define SESSION_URL FUZZ_ORIGIN "/session"
#define SUBJECT_URL FUZZ_ORIGIN "/subject"
#define PROGRAM "/missing"

static const struct grant {
    const char *from;  /* The start of a URL, or the program. */
    const char *field; /* NULL for the whole body. */
    const char *secret;
} grants[] = {
    {STS_URL, "access_token", SECRET "access"},
    {STS_URL, "refresh_token", SECRET "renewed"},
    {IAM_URL, "accessToken", SECRET "impersonated"},
    {FUZZ_ORIGIN "/computeMetadata/", "access_token", SECRET "machine"},
    {SUBJECT_URL, "token", SECRET "subject"},
    {SESSION_URL, NULL, SECRET "imds"},
    {ROLES_URL "/", "SecretAccessKey", AWS_SIGNING_KEY},
    {ROLES_URL "/", "Token", SECRET "session"},
    {PROGRAM, "id_token", SECRET "oidc"},
    {PROGRAM, "saml_response", SECRET "saml"},
};

static void replace_all(struct ppu_buffer *text, const char *old, const char *new)
{
    PPU_AUTO_BUFFER before = ppu_buffer_take(text);
    for (struct ppu_bytes rest = ppu_buffer_bytes(&before); rest.size;) {
        const char *found = memmem(rest.data, rest.size, old, strlen(old));
        size_t plain = found ? (size_t)(found - rest.data) : rest.size;
        ppu_buffer_append(text, rest.data, plain);
        ppu_buffer_puts(text, found ? new : "");
        rest = ppu_bytes_skip(rest, plain + strlen(old));
    }
}

static void grant_secrets(const char *from, struct ppu_buffer *body)
{
    for (const struct grant *grant = grants; grant < grants + PPU_COUNT(grants); grant++) {
        if (!ppu_bytes_starts(ppu_bytes_of(from), grant->from)) {
            continue;
        }
        if (grant->field) {
            PPU_AUTO_FREE char *old = ppu_format("\"%s\": \"$\"", grant->field);
            PPU_AUTO_FREE char *new = ppu_format("\"%s\": \"%s\"", grant->field, grant->secret);
            REQUIRE(old && new);
            replace_all(body, old, new);
        } else if (ppu_bytes_is(ppu_buffer_bytes(body), "$")) {
            replace_all(body, "$", grant->secret);
        }
    }
}

static bool carries(const struct ppu_http_request *request, const char *secret)
{
    bool found = ppu_bytes_contains(request->body, secret);
    for (size_t i = 0; i < request->headers->count; i++) {
        found |= strstr(request->headers->items[i], secret) != NULL;
    }
    return found;
}

static void echo_secrets(const struct ppu_http_request *request, struct ppu_buffer *body)
{
    PPU_AUTO_BUFFER echo = {0};
    ppu_buffer_puts(&echo, carries(request, LOGIN_SECRET) ? LOGIN_SECRET : "");
    ppu_buffer_puts(&echo, carries(request, LOGIN_TOKEN) ? LOGIN_TOKEN : "");
    for (size_t i = 0; i < PPU_COUNT(grants); i++) {
        ppu_buffer_puts(&echo, carries(request, grants[i].secret) ? grants[i].secret : "");
    }
    replace_all(body, "$", ppu_buffer_text(&echo));
}

static void fill_in_secrets(const struct ppu_http_request *request, struct ppu_http_reply *reply)
{
    if (request && reply->status != 200) {
        echo_secrets(request, &reply->body);
    } else {
        grant_secrets(request ? request->url : PROGRAM, &reply->body);
    }
}

static void check_note(void *context, const struct ppu_note *note)
{
    (void)context;
    REQUIRE(!strstr(note->text, SECRET));
}

/* Fetches tokens until the script ends, since a credential may keep part of a reply. */
static bool fetch_tokens(struct ppu_credential *credential)
{
    const struct ppu_auth_setup setup = {.caller_quota_project = "quota",
                                         .notes = &(struct ppu_notes){.emit = check_note}};
    do {
        PPU_AUTO_TOKEN token = {0};
        struct ppu_error err;
        ppu_status status = credential->kind->fetch(credential, &setup, "scope", &token, &err);
        if (status != PPU_OK) {
            REQUIRE(status == PPU_AUTH || status == PPU_TRANSIENT);
            REQUIRE(*err.message && !strstr(err.message, SECRET) && !strstr(err.hint, SECRET));
            return false;
        }
        REQUIRE(fuzz_peer.requests && token.value.size);
        REQUIRE(fuzz_is_printable(ppu_buffer_bytes(&token.value)));
        REQUIRE(token.lifetime >= 0 && token.lifetime <= PPU_DAY);
    } while (fuzz_peer.script.size);
    return true;
}

/* Takes `file` over. `kind` is NULL where the file names it. */
static bool fetch_as(const struct ppu_credential_kind *kind, json_t *file)
{
    PPU_AUTO_JSON *owned = file;
    PPU_AUTO_CREDENTIAL *credential = NULL;
    struct ppu_error err;
    REQUIRE((kind ? ppu_credential_new(kind, owned, &credential, &err)
                  : ppu_credential_from_json(owned, &credential, &err)) == PPU_OK);
    return fetch_tokens(credential);
}

/* False for an input that spells a secret itself, which libFuzzer learns from comparisons. */
static bool begin(struct ppu_bytes input)
{
    fuzz_peer = (struct fuzz_peer){.script = input, .inspect = fill_in_secrets};
    return !ppu_bytes_contains(input, SECRET);
}

static json_t *login(const char *type)
{
    return json_pack("{ss ss ss ss ss ss}", "type", type, "client_id", "id", "client_secret",
                     LOGIN_SECRET, "refresh_token", LOGIN_TOKEN, "token_uri", STS_URL, "token_url",
                     STS_URL);
}

static json_t *external_account(json_t *source, const char *impersonation_url)
{
    return json_pack("{ss ss ss ss so ss*}", "type", "external_account", "audience", "audience",
                     "subject_token_type", "type", "token_url", STS_URL, "credential_source",
                     source, "service_account_impersonation_url", impersonation_url);
}

/* Before the replies comes the name of the credential. */
bool fuzz_token(struct ppu_bytes input)
{
    if (!begin(input)) {
        return false;
    }
    struct ppu_bytes name = fuzz_peer_take();
    if (ppu_bytes_is(name, "metadata")) {
        return fetch_as(&ppu_metadata_kind,
                        json_pack("{ss}", "host", &FUZZ_ORIGIN[strlen("http://")]));
    }
    if (ppu_bytes_is(name, "federation")) {
        json_t *source = json_pack("{ss s{ss ss}}", "url", SUBJECT_URL, "format", "type", "json",
                                   "subject_token_field_name", "token");
        return fetch_as(NULL, external_account(source, IAM_URL));
    }
    if (ppu_bytes_is(name, "impersonation")) {
        return fetch_as(NULL, json_pack("{ss ss so}", "type", "impersonated_service_account",
                                        "service_account_impersonation_url", IAM_URL,
                                        "source_credentials", login("authorized_user")));
    }
    return fetch_as(NULL, login(ppu_bytes_is(name, "workforce") ? "external_account_authorized_user"
                                                                : "authorized_user"));
}

/* Google sends this request to AWS, so its address and headers are checked as ours are. */
static void check_signed_request(struct ppu_bytes form)
{
    struct ppu_bytes value = {0};
    while (form.size && !ppu_bytes_starts(value, "subject_token=")) {
        value = ppu_bytes_cut(&form, '&');
    }
    PPU_AUTO_BUFFER subject = {0};
    PPU_AUTO_BUFFER text = {0};
    ppu_unescape_url(&subject, ppu_bytes_skip(value, strlen("subject_token=")));
    ppu_unescape_url(&text, ppu_buffer_bytes(&subject));
    PPU_AUTO_JSON *request = json_loads(ppu_buffer_text(&text), 0, NULL);
    const char *url = ppu_json_text(request, "url");
    REQUIRE(ppu_bytes_starts(ppu_bytes_of(url), "https://sts."));
    const char *region = url + strlen("https://sts.");
    size_t size = strcspn(region, "./?#@:\\% ");
    REQUIRE(size && fuzz_is_printable(ppu_bytes_of(url)));
    REQUIRE(strcmp(region + size, ".aws.test?Action=GetCallerIdentity") == 0);
    const json_t *headers = json_object_get(request, "headers");
    REQUIRE(json_array_size(headers) >= 4);
    for (size_t i = 0; i < json_array_size(headers); i++) {
        const char *header = ppu_json_text(json_array_get(headers, i), "value");
        REQUIRE(header && fuzz_is_printable(ppu_bytes_of(header)));
    }
}

static void inspect_aws(const struct ppu_http_request *request, struct ppu_http_reply *reply)
{
    REQUIRE(!carries(request, AWS_SIGNING_KEY) && !strchr(request->url, '?'));
    if (strcmp(request->url, STS_URL) == 0) {
        check_signed_request(request->body);
    }
    fill_in_secrets(request, reply);
}

/* The replies are the session token, the zone, the role's name, its keys, and that of the STS. */
bool fuzz_aws(struct ppu_bytes input)
{
    if (!begin(input)) {
        return false;
    }
    fuzz_peer.inspect = inspect_aws;
    json_t *source = json_pack(
        "{ss ss ss ss ss}", "environment_id", "aws1", "imdsv2_session_token_url", SESSION_URL,
        "region_url", FUZZ_ORIGIN "/zone", "url", ROLES_URL, "regional_cred_verification_url",
        "https://sts.{region}.aws.test?Action=GetCallerIdentity");
    return fetch_as(NULL, external_account(source, NULL));
}

/* Before the replies of the program and the STS comes the content of output_file, or "none". */
bool fuzz_executable(struct ppu_bytes input)
{
    if (!begin(input)) {
        return false;
    }
    PPU_AUTO_BUFFER saved = {0};
    ppu_buffer_add(&saved, fuzz_peer_take());
    grant_secrets(PROGRAM, &saved);
    char path[FUZZ_PATH_SIZE];
    PPU_AUTO_FD fd = fuzz_file_in_memory(ppu_buffer_bytes(&saved), path);
    (void)fd;
    REQUIRE(setenv("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1", 1) == 0);
    json_t *source = json_pack("{s{ss ss*}}", "executable", "command", PROGRAM, "output_file",
                               ppu_bytes_is(ppu_buffer_bytes(&saved), "none") ? NULL : path);
    return fetch_as(NULL, external_account(source, NULL));
}

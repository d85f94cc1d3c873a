/* Nothing here makes a request, so default addresses are checked by their value. */
#include "check.h"

#include "auth/impersonated.h"

#define USER_FIELDS                                                                                \
    "\"type\":\"authorized_user\",\"client_id\":\"i\",\"client_secret\":\"SECRET\","               \
    "\"refresh_token\":\"SECRET\""
#define EXTERNAL_FIELDS                                                                            \
    "\"type\":\"external_account\",\"audience\":\"a\",\"subject_token_type\":\"t\""

TEST(broken_files_are_refused_by_cause_and_never_quoted)
{
    static const struct {
        const char *content, *cause;
    } cases[] = {
        {"", "empty"},
        {"SECRET!", "neither JSON nor base64"},
        {"{\"a\":\"SECRET", "not valid JSON"},
        {"{\"a\":SECRET}", "line 1"},
        {"{}", "\"type\" is missing"},
        {"{\"installed\":{}}", "OAuth client"},
        {"{\"type\":\"gdch_service_account\"}", "gdch_service_account"},
        {"{\"type\":\"service_account\",\"client_email\":\"e\",\"private_key\":\"SECRET\"}", "PEM"},
        {"{" USER_FIELDS ",\"universe_domain\":\"other.test\"}", "other.test"},
        {"{" USER_FIELDS ",\"token_uri\":\"http://example.test/\"}", "plain http"},
        {"{" USER_FIELDS ",\"token_uri\":\"http://localhost:SECRET@example.test/\"}", "plain http"},
        {"{" USER_FIELDS ",\"token_uri\":\"file:///SECRET\"}", "https://"},
        {"{" EXTERNAL_FIELDS "}", "credential_source"},
        {"{" EXTERNAL_FIELDS ",\"credential_source\":{\"certificate\":{}}}", "mTLS"},
        {"{" EXTERNAL_FIELDS ",\"credential_source\":{\"executable\":{\"command\":\"x\"}}}",
         "absolute"},
        {"{" EXTERNAL_FIELDS
         ",\"credential_source\":{\"file\":\"f\",\"format\":{\"type\":\"json\"}}}",
         "subject_token_field_name"},
        {"{" EXTERNAL_FIELDS ",\"credential_source\":{\"file\":\"f\"},"
         "\"workforce_pool_user_project\":\"p\"}",
         "no workforce pool"},
        {"{\"type\":\"impersonated_service_account\",\"" PPU_IMPERSONATION_URL
         "\":\"https://example.test/\"}",
         "source_credentials"},
    };
    for (size_t i = 0; i < PPU_COUNT(cases); i++) {
        PPU_AUTO_CREDENTIAL *credential = NULL;
        struct ppu_error err;
        assert_int_not_equal(
            ppu_credential_parse(ppu_bytes_of(cases[i].content), &credential, &err), PPU_OK);
        assert_contains(err.message, cases[i].cause);
        assert_null(strstr(err.message, "SECRET"));
    }
}

TEST(impersonation_goes_to_google_by_default)
{
    unsetenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS");
    PPU_AUTO_CREDENTIAL *credential = NULL;
    struct ppu_error err;
    assert_ok(ppu_credential_parse(PPU_LITERAL("{" USER_FIELDS "}"), &credential, &err), err);
    assert_int_equal(ppu_impersonate("a/../b", &credential, &err), PPU_USAGE);
    assert_ok(ppu_impersonate("first@p.test,last@p.test", &credential, &err), err);
    assert_string_equal(credential->identity, "last@p.test");
    assert_string_equal(ppu_json_text(credential->json, PPU_IMPERSONATION_URL),
                        "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/"
                        "last@p.test:generateAccessToken");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(broken_files_are_refused_by_cause_and_never_quoted),
        cmocka_unit_test(impersonation_goes_to_google_by_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

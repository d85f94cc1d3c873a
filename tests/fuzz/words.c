/* The small parsers: encodings, times, units, addresses and the command line. */
#include "fuzz.h"

#include "base/json.h"
#include "base/text.h"
#include "cloud/api.h"
#include "cmd/cli.h"
#include "net/base64.h"
#include "net/route.h"
#include "net/uri.h"
#include "profile/units.h"

#include <jansson.h>

enum { MOST_ARGUMENTS = 16 };

static void check_encodings(struct ppu_bytes input)
{
    PPU_AUTO_BUFFER out = {0};
    PPU_AUTO_BUFFER back = {0};
    ppu_base64_encode(&out, input);
    REQUIRE(ppu_base64_decode(&back, ppu_buffer_bytes(&out)));
    REQUIRE(ppu_bytes_equal(ppu_buffer_bytes(&back), input));
    ppu_base64_decode(&back, input);

    out.size = 0;
    ppu_escape_terminal(&out, input);
    REQUIRE(ppu_utf8_valid(ppu_buffer_bytes(&out)) && !strpbrk(ppu_buffer_text(&out), "\n\r\033"));

    out.size = 0;
    PPU_AUTO_JSON *string = ppu_json_string(input);
    ppu_json_write(&out, string, 0);
    json_t *json = json_loadb(out.data, out.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    struct ppu_bytes loaded = {json_string_value(json), json_string_length(json)};
    REQUIRE(json && (!ppu_utf8_valid(input) || ppu_bytes_equal(loaded, input)));
    REQUIRE(!strchr(ppu_buffer_text(&out), '<') && !strstr(ppu_buffer_text(&out), "##["));
    json_decref(json);

    PPU_AUTO_BUFFER storage = {0};
    ppu_text_decode(&input, &storage);
}

static bool check_time(const char *text)
{
    int64_t nanos = 0;
    int64_t again = 0;
    if (!ppu_time_parse(text, &nanos)) {
        return ppu_duration_parse(text, &nanos);
    }
    if (nanos >= 0) {
        REQUIRE(ppu_time_parse(ppu_time_text_micros(nanos).text, &again));
        REQUIRE(again / PPU_MICROSECOND == nanos / PPU_MICROSECOND);
    }
    return true;
}

static bool check_addresses(const char *text, const char *second)
{
    struct ppu_error err;
    PPU_AUTO(ppu_proxy_free) struct ppu_proxy proxy = {0};
    PPU_AUTO_BUFFER url = {0};
    PPU_AUTO_BUFFER header = {0};
    /* putenv keeps no copies, unlike setenv. */
    PPU_AUTO_FREE char *proxy_variable = ppu_format("https_proxy=%s", text);
    PPU_AUTO_FREE char *exempt_variable = ppu_format("no_proxy=%s", second);
    REQUIRE(proxy_variable && exempt_variable && !putenv(proxy_variable) &&
            !putenv(exempt_variable));
    if (ppu_proxy_choose("192.0.2.1:443", true, &proxy, &err) == PPU_OK) {
        REQUIRE(!strchr(ppu_buffer_text(&proxy.shown), '@'));
        REQUIRE(ppu_proxy_for_grpc(&proxy, &url, &header, &err) != PPU_NO_MEMORY);
    }
    REQUIRE(!unsetenv("https_proxy") && !unsetenv("no_proxy"));
    PPU_AUTO_URI uri = {0};
    ppu_host_is_loopback(text);
    return ppu_uri_parse(text, &uri, &err) == PPU_OK;
}

/* Only parses: no command runs. */
static bool check_command_line(int argc, char **argv)
{
    struct cli cli = {.settings = ppu_settings_default()};
    struct ppu_error err;
    ppu_status status = cli_parse(&cli, argc, argv, &err);
    REQUIRE(cli.command && status != PPU_NO_MEMORY);
    ppu_settings_free(&cli.settings);
    return status == PPU_OK;
}

/* Each line is one word. */
bool fuzz_words(struct ppu_bytes input)
{
    check_encodings(input);
    PPU_AUTO_FREE char *copy = ppu_strndup(input.data, input.size);
    char program[] = "pprof-upload";
    char *argv[MOST_ARGUMENTS + 1] = {program};
    int argc = 1;
    REQUIRE(copy);
    for (char *rest = copy; rest && argc < MOST_ARGUMENTS;) {
        argv[argc++] = strsep(&rest, "\n");
    }
    struct ppu_error err;
    ppu_unit_parse(copy);
    free(ppu_source_display_name(copy));
    bool is_time = check_time(copy);
    bool is_address = check_addresses(copy, argv[argc - 1]);
    bool is_project = ppu_project_check(copy, &err) == PPU_OK;
    bool is_service = ppu_service_check(copy, &err) == PPU_OK;
    return check_command_line(argc, argv) || is_time || is_address || is_project || is_service;
}

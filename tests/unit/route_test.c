#include "check.h"

#include "net/route.h"
#include "net/uri.h"

static int clear_environment(void **state)
{
    (void)state;
    return clearenv();
}

static void assert_proxy(const char *address, bool tls, const char *shown)
{
    struct ppu_proxy proxy;
    struct ppu_error err;
    assert_ok(ppu_proxy_choose(address, tls, &proxy, &err), err);
    assert_string_equal(ppu_buffer_text(&proxy.shown), shown);
    ppu_proxy_free(&proxy);
}

TEST(variables_rank_by_scheme_and_case)
{
    assert_proxy("example.test", true, "");
    setenv("ALL_PROXY", "all:1", 1);
    assert_proxy("example.test", true, "http://all:1");
    setenv("HTTPS_PROXY", "HTTP://upper/", 1);
    assert_proxy("example.test", true, "http://upper:80");
    setenv("https_proxy", "http://me:p@ss@[::1]:3", 1);
    assert_proxy("example.test", true, "http://[::1]:3");
    assert_proxy("example.test", false, "http://all:1");
    assert_proxy("localhost:6060", false, "");
}

TEST(no_proxy_takes_domains_ports_and_ranges)
{
    setenv("https_proxy", "p:1", 1);
    setenv("NO_PROXY", " .a.test, b.test:8443,10.0.0.0/9 ,*.c.test,fd00::/8,[::2]:443", 1);
    const char *exempt[] = {"a.test",       "x.A.test.:1", "b.test:8443", "10.127.0.1",
                            "x.c.test:443", "[fd12::1]:5", "[::2]"};
    const char *proxied[] = {"xa.test", "b.test", "10.128.0.1", "[fe80::1]", "[::2]:1"};
    for (size_t i = 0; i < PPU_COUNT(exempt); i++) {
        assert_proxy(exempt[i], true, "");
    }
    for (size_t i = 0; i < PPU_COUNT(proxied); i++) {
        assert_proxy(proxied[i], true, "http://p:1");
    }
    setenv("no_proxy", "*", 1);
    assert_proxy("xa.test", true, "");
}

TEST(grpc_gets_the_password_in_a_header)
{
    setenv("https_proxy", "http://me:a@b%40c@p:1", 1);
    PPU_AUTO(ppu_proxy_free) struct ppu_proxy proxy = {0};
    PPU_AUTO_BUFFER url = {0};
    PPU_AUTO_BUFFER header = {0};
    struct ppu_error err;
    assert_ok(ppu_proxy_choose("example.test", true, &proxy, &err), err);
    assert_ok(ppu_proxy_for_grpc(&proxy, &url, &header, &err), err);
    assert_string_equal(ppu_buffer_text(&proxy.url), "http://me:a%40b%40c@p:1");
    assert_string_equal(ppu_buffer_text(&url), "http://p:1");
    assert_string_equal(ppu_buffer_text(&header), "Proxy-Authorization:Basic bWU6YUBiQGM=");
}

TEST(loopback_is_told_by_value)
{
    assert_true(ppu_host_is_loopback("127.9.9.9"));
    assert_true(ppu_host_is_loopback("[::1]"));
    assert_true(ppu_host_is_loopback("LocalHost"));
    assert_false(ppu_host_is_loopback("127.0.0.1.example.test"));
    assert_false(ppu_host_is_loopback("localhost.example.test"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(variables_rank_by_scheme_and_case, clear_environment),
        cmocka_unit_test_setup(no_proxy_takes_domains_ports_and_ranges, clear_environment),
        cmocka_unit_test_setup(grpc_gets_the_password_in_a_header, clear_environment),
        cmocka_unit_test(loopback_is_told_by_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "check.h"

#include "net/tls_failure.h"

static void assert_all(enum ppu_tls_failure expected, const char *const *messages)
{
    for (; *messages; messages++) {
        if (ppu_tls_failure_of(*messages) != expected) {
            fail_msg("misjudged: %s", *messages);
        }
    }
}

TEST(a_bad_certificate_is_known_in_any_wording)
{
    assert_all(PPU_TLS_SERVER_CERTIFICATE,
               (const char *const[]){
                   "last error: UNKNOWN: SSL_ERROR_SSL: error:0A000086:SSL routines::new words",
                   "OpenSSL/3.0.17: error:06880006:asn1 encoding routines::EVP lib",
                   "error:030000EA:digital envelope routines::provider signature failure",
                   "error:0200008A:rsa routines::invalid padding",
                   "error:1000007d:SSL routines:OPENSSL_internal:CERTIFICATE_VERIFY_FAILED",
                   "Peer name example.test is not in peer certificate", NULL});
}

TEST(a_fault_of_the_connection_may_pass)
{
    assert_all(PPU_TLS_OTHER,
               (const char *const[]){
                   "error:0A000438:SSL routines::tlsv1 alert internal error",
                   "error:0A000126:SSL routines::unexpected eof while reading",
                   "error:80000068:system library::Connection reset by peer",
                   "error:1C800066:Provider routines::cipher operation failed",
                   "error:10000438:SSL routines:OPENSSL_internal:TLSV1_ALERT_INTERNAL_ERROR",
                   "SSL_ERROR_SYSCALL: error:00000000:lib(0)::reason(0)", "error:030000EA",
                   "backend error:0300:", "", NULL});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_certificate_is_known_in_any_wording),
        cmocka_unit_test(a_fault_of_the_connection_may_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

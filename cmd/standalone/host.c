/* Only the static program has this file. Its libraries were built for Debian 12, and it runs on any
 * Linux, so they must neither load the host's shared code nor expect Debian's files. The linker
 * sends each call of NAME to __wrap_NAME, and __real_NAME is the library's own function. */
#include <curl/curl.h>
#include <langinfo.h>
#include <nss.h>
#include <openssl/crypto.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier) */
CURL *__real_curl_easy_init(void);
CURL *__wrap_curl_easy_init(void);
char *__real_nl_langinfo(nl_item item);
char *__wrap_nl_langinfo(nl_item item);

/* The host's nsswitch.conf and openssl.cnf may name modules, which would bring a second C library
 * into the process and crash it. "files" and "dns" are part of our own. */
__attribute__((constructor)) static void ignore_modules_of_host(void)
{
    __nss_configure_lookup("hosts", "files dns");
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
}

/* libcurl knows one place for the system's roots. These are the places that gRPC searches. */
CURL *__wrap_curl_easy_init(void)
{
    static const char *const bundles[] = {
        "/etc/ssl/certs/ca-certificates.crt",               /* Debian, Alpine, distroless */
        "/etc/pki/tls/certs/ca-bundle.crt",                 /* RHEL, Amazon Linux */
        "/etc/ssl/ca-bundle.pem",                           /* SUSE */
        "/etc/pki/tls/cacert.pem",                          /* OpenELEC */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem" /* Fedora */
    };
    CURL *easy = __real_curl_easy_init();
    for (size_t i = 0; easy && i < sizeof bundles / sizeof *bundles; i++) {
        if (access(bundles[i], R_OK) == 0) {
            curl_easy_setopt(easy, CURLOPT_CAINFO, bundles[i]);
            break;
        }
    }
    return easy;
}

/* libarchive drops a member's name that the locale cannot spell, and the host may have no files for
 * the C.UTF-8 locale that main asks for. */
char *__wrap_nl_langinfo(nl_item item)
{
    static char utf8[] = "UTF-8";
    return item == CODESET ? utf8 : __real_nl_langinfo(item);
}
/* NOLINTEND(bugprone-reserved-identifier) */

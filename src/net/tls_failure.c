#include "net/tls_failure.h"

#include "base/error.h"

#include <openssl/err.h>
#include <openssl/proverr.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>

/* Returns the code in a text such as "error:0A000086:SSL routines::...", or 0 if it has none. */
static unsigned long find_code(const char *message)
{
    enum { DIGITS = 8 };
    for (const char *at = message; (at = strstr(at, "error:"));) {
        at += strlen("error:");
        if (strspn(at, "0123456789ABCDEFabcdef") == DIGITS && at[DIGITS] == ':') {
            return strtoul(at, NULL, 16);
        }
    }
    return 0;
}

static enum ppu_tls_failure judge_protocol_error(int reason)
{
    switch (reason) {
    case SSL_R_CERTIFICATE_VERIFY_FAILED:
    case SSL_R_BAD_SIGNATURE:
    case SSL_R_WRONG_SIGNATURE_TYPE:
    case SSL_R_WRONG_CERTIFICATE_TYPE:
    case SSL_R_UNKNOWN_CERTIFICATE_TYPE:
    case SSL_R_BAD_ECC_CERT:
    case SSL_R_WRONG_CURVE:
        return PPU_TLS_SERVER_CERTIFICATE;
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_REVOKED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
        return PPU_TLS_CLIENT_CERTIFICATE;
    case SSL_R_WRONG_VERSION_NUMBER:
    case SSL_R_PACKET_LENGTH_TOO_LONG:
        return PPU_TLS_NOT_SPOKEN;
    default:
        return PPU_TLS_OTHER;
    }
}

/* The code is that of the innermost error. For a wrong signature it comes from whichever part of
 * OpenSSL did the arithmetic, and that differs by key type and by release. So the parts that report
 * faults of the connection are listed here, and any other has rejected what the server showed. */
static enum ppu_tls_failure judge_code(unsigned long code)
{
    switch (ERR_GET_LIB(code)) {
    case 0:
    case ERR_LIB_SYS:
    case ERR_LIB_BIO:
        return PPU_TLS_OTHER;
    case ERR_LIB_SSL:
        return judge_protocol_error(ERR_GET_REASON(code));
    case ERR_LIB_PROV:
        /* A record that was damaged on its way does not decrypt. */
        return ERR_GET_REASON(code) == PROV_R_CIPHER_OPERATION_FAILED ? PPU_TLS_OTHER
                                                                      : PPU_TLS_SERVER_CERTIFICATE;
    default:
        return PPU_TLS_SERVER_CERTIFICATE;
    }
}

enum ppu_tls_failure ppu_tls_failure_of(const char *message)
{
    /* gRPC checks the server's name itself, and has no code for that. Where it is built with
     * BoringSSL, whose numbers differ from OpenSSL's, the message has the code's name. On a system
     * without roots it cannot set up a connection, and says only that no address is left. */
    static const struct {
        const char *words;
        enum ppu_tls_failure failure;
    } signs[] = {{"verification check failed", PPU_TLS_SERVER_CERTIFICATE},
                 {"is not in peer certificate", PPU_TLS_SERVER_CERTIFICATE},
                 {"empty address list", PPU_TLS_SERVER_CERTIFICATE},
                 {"CERTIFICATE_VERIFY_FAILED", PPU_TLS_SERVER_CERTIFICATE},
                 {"WRONG_VERSION_NUMBER", PPU_TLS_NOT_SPOKEN}};
    for (size_t i = 0; i < PPU_COUNT(signs); i++) {
        if (strstr(message, signs[i].words)) {
            return signs[i].failure;
        }
    }
    return judge_code(find_code(message));
}

/* What every unit test needs. */
#ifndef PPU_TESTS_CHECK_H
#define PPU_TESTS_CHECK_H

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call, err)                                                                       \
    do {                                                                                           \
        if ((call) != PPU_OK) {                                                                    \
            fail_msg("%s", (err).message);                                                         \
        }                                                                                          \
    } while (0)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr((text), (part))) {                                                             \
            fail_msg("\"%s\" lacks \"%s\"", (text), (part));                                       \
        }                                                                                          \
    } while (0)

#endif

/* Fixed work for bench/gate.py, with a fifth of it in one function. A comment. */
#include <stdio.h>

enum { HOT_PERCENT = 100, USES_HELPER = 0, STEPS = 4000, TABLE_SIZE = 4096 };

static unsigned table[TABLE_SIZE];

#define STIR(value, count)                                                                         \
    for (int i = 0; i < (count); i++) {                                                            \
        (value) = table[(value) % TABLE_SIZE] += (value)*1664525 + 1013904223;                     \
    }

static __attribute__((noinline)) unsigned parse(unsigned value)
{
    STIR(value, 200 * STEPS)
    return value;
}

static __attribute__((noinline)) unsigned helper(unsigned value)
{
    STIR(value, 200 * STEPS)
    return value + 1;
}

static __attribute__((noinline)) unsigned emit(unsigned value)
{
    if (USES_HELPER) {
        return helper(value) + 1;
    }
    STIR(value, 200 * STEPS)
    return value + 2;
}

static __attribute__((noinline)) unsigned hot(unsigned value)
{
    STIR(value, HOT_PERCENT * STEPS)
    return value + 3;
}

int main(void)
{
    unsigned value = 1;
    for (int round = 0; round < 100; round++) {
        value = emit(hot(parse(value)));
    }
    printf("%u\n", value);
    return 0;
}

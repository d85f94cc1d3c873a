/* With the argument 2, hot takes a fifth of the time. */
#include <stdint.h>
#include <stdlib.h>

static volatile uint64_t state = 1;

#define SPINNER(name, multiplier)                                                                  \
    __attribute__((noinline)) static void name(long rounds)                                        \
    {                                                                                              \
        uint64_t value = state;                                                                    \
        for (long i = 0; i < rounds * 100000; i++) {                                               \
            value = (value ^ value >> 7) * (multiplier);                                           \
        }                                                                                          \
        state = value;                                                                             \
    }

SPINNER(hot, 6364136223846793005u)
SPINNER(parse, 2862933555777941757u)
SPINNER(hash, 3202034522624059733u)

int main(int argc, char **argv)
{
    long hot_rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 2;
    for (int i = 0; i < 600; i++) {
        hot(hot_rounds);
        parse(5);
        hash(3);
    }
    return 0;
}

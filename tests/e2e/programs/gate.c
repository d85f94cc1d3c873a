/* Work for `compare -against`. The names in capitals come from the compiler's flags. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#ifndef HOT
#define HOT hot
#endif
#ifndef PERCENT
#define PERCENT 100
#endif
#ifndef FIXED_SECONDS
#define FIXED_SECONDS 0
#endif
#ifndef SLEEP_MILLISECONDS
#define SLEEP_MILLISECONDS 0
#endif
#ifndef STATUS
#define STATUS 0
#endif

static volatile unsigned state = 1;

static inline __attribute__((always_inline)) void stir(long count)
{
    unsigned value = state;
    while (count--) {
        value = value * 1664525 + (value >> 7);
    }
    state = value;
}

static __attribute__((noinline)) void steady(void)
{
    stir(1000000);
}

static __attribute__((noinline)) void HOT(void)
{
    stir(10000L * PERCENT);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* With an argument, it fails while another holds that file's lock, as it would for a fixed port. */
int main(int count, char **arguments)
{
    if (count > 1 && flock(open(arguments[1], O_RDONLY), LOCK_EX | LOCK_NB) != 0) {
        return 1;
    }
    double end = now() + FIXED_SECONDS;
    for (int i = 0; i < 40 || now() < end; i++) {
        steady();
        HOT();
    }
    usleep(1000 * SLEEP_MILLISECONDS);
    if (STATUS) {
        puts("it broke");
    }
    return STATUS;
}

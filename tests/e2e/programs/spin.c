/* Burns CPU in an inlined function. Built as a program's library, or with -DPROGRAM by itself. */
#include <time.h>

void spin(void);

static volatile unsigned sink;

__attribute__((always_inline)) static inline void stir(unsigned value)
{
    sink = sink * 31 + value;
}

/* It reads the clock less often than the kernel ticks. On a busy machine each reading may end its
 * turn, and turns that fall between two ticks bring no sample. */
__attribute__((noinline)) void spin(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;) {
        for (unsigned i = 0; i < 5000000; i++) {
            stir(i);
        }
    }
}

#ifdef PROGRAM
int main(void)
{
    spin();
    return 0;
}
#endif

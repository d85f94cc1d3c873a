/* Hands over to itself by the form of exec that its argument numbers. Exits 1 if the profiling
 * timer survives that, or if an exec that fails leaves it off. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static int timer_runs(void)
{
    struct itimerval timer;
    return getitimer(ITIMER_PROF, &timer) == 0 && timer.it_interval.tv_usec != 0;
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        return timer_runs() || strcmp(argv[2], "last") != 0;
    }
    execl("/nonexistent", "x", NULL);
    if (argc != 2 || !timer_runs()) {
        return 1;
    }
    unsetenv("LD_PRELOAD"); /* So that nothing in the next program starts the timer again. */
    char *const next[] = {argv[0], argv[1], (char[]){"last"}, NULL};
    switch (argv[1][0]) {
    case '0':
        return execve(argv[0], next, environ);
    case '1':
        return execv(argv[0], next);
    case '2':
        return execvp(argv[0], next);
    case '3':
        return execvpe(argv[0], next, environ);
    case '4':
        return fexecve(open(argv[0], O_RDONLY), next, environ);
    case '5':
        return execl(argv[0], next[0], next[1], next[2], NULL);
    case '6':
        return execlp(argv[0], next[0], next[1], next[2], NULL);
    default:
        return execle(argv[0], next[0], next[1], next[2], NULL, environ);
    }
}

/* A command to profile. It burns CPU, and then does what its argument says. Link with spin.c. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void spin(void);

__attribute__((noinline)) static void work(int rounds)
{
    for (volatile int i = 0; i < rounds; i++) {
        spin();
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "forever") == 0) {
        puts("running");
        fflush(stdout);
        work(1 << 16);
    }
    work(3);
    if (strcmp(mode, "fork") == 0) {
        if (fork() == 0) {
            work(3);
            exit(0);
        }
        wait(NULL);
    } else if (strcmp(mode, "wait") == 0) {
        puts("waiting");
        fflush(stdout);
        pause();
    }
    return 0;
}

/* The profiling timer survives an exec but its handler does not, so a tick would kill the new
 * program before it has loaded gperftools. This stops the timer for each exec. The C library calls
 * its own execve directly, so every form is wrapped. */
#include "guard.h"

#include <alloca.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/time.h>
#include <unistd.h>

typedef int exec_by_name(const char *name, char *const argv[], char *const envp[]);

static exec_by_name *real_execve;
static exec_by_name *real_execvpe;
static int (*real_fexecve)(int fd, char *const argv[], char *const envp[]);

__attribute__((constructor)) static void find_all_real(void)
{
    find_real(&real_execve, "execve");
    find_real(&real_execvpe, "execvpe");
    find_real(&real_fexecve, "fexecve");
}

static struct itimerval stop_timer(void)
{
    if (!real_fexecve) {
        find_all_real();
    }
    struct itimerval before = {{0, 0}, {0, 0}};
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 0}}, &before);
    return before;
}

/* An exec that returns has failed, and the program goes on. */
static int resume_timer(const struct itimerval *before)
{
    int cause = errno;
    setitimer(ITIMER_PROF, before, NULL);
    errno = cause;
    return -1;
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
    struct itimerval before = stop_timer();
    real_execve(path, argv, envp);
    return resume_timer(&before);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
    struct itimerval before = stop_timer();
    real_execvpe(file, argv, envp);
    return resume_timer(&before);
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
    struct itimerval before = stop_timer();
    real_fexecve(fd, argv, envp);
    return resume_timer(&before);
}

EXPORTED int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

/* On the stack, because malloc is not safe here either. With no `envp`, one follows the list. */
static int exec_list(exec_by_name *exec, const char *name, const char *first, va_list *rest,
                     char *const *envp)
{
    va_list counting;
    va_copy(counting, *rest);
    size_t count = 1;
    for (const char *word = first; word; word = va_arg(counting, const char *)) {
        count++;
    }
    va_end(counting);
    char **argv = alloca(count * sizeof *argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i < count; i++) {
        argv[i] = va_arg(*rest, char *);
    }
    return exec(name, argv, envp ? envp : va_arg(*rest, char *const *));
}

static char *const *current_environment(void)
{
    static char *const empty[] = {NULL};
    return environ ? environ : empty;
}

EXPORTED int execl(const char *path, const char *arg, ...)
{
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(execve, path, arg, &rest, current_environment());
    va_end(rest);
    return result;
}

EXPORTED int execlp(const char *file, const char *arg, ...)
{
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(execvpe, file, arg, &rest, current_environment());
    va_end(rest);
    return result;
}

EXPORTED int execle(const char *path, const char *arg, ...)
{
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(execve, path, arg, &rest, NULL);
    va_end(rest);
    return result;
}

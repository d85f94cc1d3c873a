/* Calls libpprofupload as its arguments say, and prints a line for each call and each callback.
 * A step is one argument of words joined by commas, such as "enable,profile,save,dir=out". */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <pprof_upload.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_WORDS = 16, THREADS = 4, SENDERS = 8, ROUNDS = 200 };

void spin(void);

static int open_hook(void *context, const char *const *options, void **hook,
                     struct pprof_upload_error *error)
{
    (void)context;
    if (options[0] && strcmp(options[0], "refuse") == 0) {
        snprintf(error->message, sizeof error->message, "bad options");
        return 1;
    }
    *hook = strdup(options[0] ? options[0] : "plain");
    return 0;
}

/* Writes OPTION.NAME, unless its option asks for something else. */
static int write_record(void *hook, const char *name, const void *data, size_t size,
                        struct pprof_upload_error *error)
{
    if (strncmp(hook, "fail", 4) == 0) {
        snprintf(error->message, sizeof error->message, "%s", (char *)hook);
        return 1;
    }
    if (strcmp(hook, "reenter") == 0) {
        return pprof_upload_trace("again", data, size, error);
    }
    char path[256];
    snprintf(path, sizeof path, "%s.%s", (char *)hook, name);
    FILE *file = fopen(path, "w");
    return !file || fwrite(data, 1, size, file) != size || fclose(file) != 0;
}

static void close_hook(void *hook)
{
    if (strcmp(hook, "quiet") != 0) {
        printf("closed %s\n", (char *)hook);
    }
    free(hook);
}

static void hear(void *context, const char *line)
{
    printf("%s: %s\n", (char *)context, line);
}

static void on_signal(int number)
{
    (void)number;
}

static void *churn(void *failed)
{
    for (int i = 0; i < ROUNDS; i++) {
        const char *options[] = {"quiet", NULL};
        *(int *)failed |= pprof_upload_enable(PPROF_UPLOAD_TRACE, "mine", options, NULL) |
                          pprof_upload_trace("1", "x", 1, NULL) |
                          pprof_upload_disable(PPROF_UPLOAD_TRACE, "mine", NULL);
    }
    return NULL;
}

static int churn_on_threads(void)
{
    pthread_t threads[THREADS];
    int failed[THREADS] = {0};
    int result = 0;
    for (int i = 0; i < THREADS; i++) {
        pthread_create(&threads[i], NULL, churn, &failed[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        result |= failed[i];
    }
    return result;
}

static int send_file(const char *const *words, struct pprof_upload_error *error)
{
    char data[1 << 16];
    char link[4096];
    FILE *file = fopen(words[1], "r");
    if (!file) {
        return -1;
    }
    size_t size = fread(data, 1, sizeof data, file);
    fclose(file);
    int result = pprof_upload_send(words + 2, data, size, link, sizeof link, error);
    printf("link %s\n", link);
    return result;
}

static void *send_and_tell(void *words)
{
    struct pprof_upload_error error = {"", ""};
    if (send_file(words, &error) != 0) {
        printf("send failed: %s\n", error.message);
    }
    return NULL;
}

static int send_on_threads(const char *const *words)
{
    pthread_t threads[SENDERS];
    for (int i = 0; i < SENDERS; i++) {
        pthread_create(&threads[i], NULL, send_and_tell, (void *)words);
    }
    for (int i = 0; i < SENDERS; i++) {
        pthread_join(threads[i], NULL);
    }
    return 0;
}

static void *spin_twice(void *unused)
{
    spin();
    spin();
    return unused;
}

static void describe_process(void)
{
    size_t variables = 0;
    while (environ[variables]) {
        variables++;
    }
    printf("%zu variables, signals", variables);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        if (number != SIGPROF && !sigaction(number, NULL, &action) &&
            action.sa_handler != SIG_DFL) {
            printf(" %d", number);
        }
    }
    printf("\n");
}

static void act(const char *step)
{
    if (strcmp(step, "spin") == 0) {
        spin();
    } else if (strcmp(step, "listen") == 0) {
        pprof_upload_listen(hear, (void *)"heard");
    } else if (strcmp(step, "loaded") == 0) {
        puts(dlopen("libprofiler.so.0", RTLD_NOW | RTLD_NOLOAD) ? "loaded" : "not loaded");
    } else if (strcmp(step, "take-sigprof") == 0) {
        signal(SIGPROF, on_signal);
    } else if (strcmp(step, "ignore-sigchld") == 0) {
        signal(SIGCHLD, SIG_IGN);
    } else if (strcmp(step, "fork") == 0) {
        if (fork() == 0) {
            exit(0);
        }
        wait(NULL);
    } else if (strcmp(step, "thread") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, spin_twice, NULL);
        pthread_join(thread, NULL);
    } else if (strcmp(step, "exec") == 0) {
        execlp("sh", "sh", "-c", "i=0; while [ $((i += 1)) -lt 99999 ]; do :; done; echo alive",
               (char *)NULL);
    } else if (strcmp(step, "stderr") == 0) {
        fputs("our own\n", stderr);
    } else {
        describe_process();
    }
}

static int call(const char *const *words, struct pprof_upload_error *error)
{
    struct pprof_upload_factory factory = {sizeof factory, NULL, open_hook, write_record,
                                           close_hook};
    enum pprof_upload_kind kind =
        strcmp(words[1], "trace") == 0 ? PPROF_UPLOAD_TRACE : PPROF_UPLOAD_PROFILE;
    const char *verb = words[0];
    return !strcmp(verb, "register")  ? pprof_upload_register(kind, words[2], &factory, error)
           : !strcmp(verb, "enable")  ? pprof_upload_enable(kind, words[2], words + 3, error)
           : !strcmp(verb, "disable") ? pprof_upload_disable(kind, words[2], error)
           : !strcmp(verb, "begin")   ? pprof_upload_begin(words[1], error)
           : !strcmp(verb, "end")     ? pprof_upload_end(words[1], error)
           : !strcmp(verb, "trace")   ? pprof_upload_trace(words[1], "a\0b", 3, error)
           : !strcmp(verb, "send")    ? send_file(words, error)
           : !strcmp(verb, "crowd")   ? send_on_threads(words)
                                      : churn_on_threads();
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *words[MOST_WORDS + 1] = {argv[i]};
        char *rest = argv[i];
        for (size_t count = 0; rest && count < MOST_WORDS; count++) {
            words[count] = strsep(&rest, ",");
        }
        struct pprof_upload_error error = {"", ""};
        if (!words[0]) {
            return 2;
        }
        if (!words[1]) {
            act(words[0]);
        } else if (call(words, &error) != 0) {
            printf("%s failed: %s\n", words[0], error.message);
        }
    }
    return 0;
}

/* Calls every function of the first release, and prints what it hears and what it compiled with. */
#include <pprof_upload.h>
#include <stdio.h>
#include <string.h>

static int open_hook(void *context, const char *const *options, void **hook,
                     struct pprof_upload_error *error)
{
    (void)error;
    printf("open %s\n", options[0]);
    *hook = context;
    return 0;
}

static int write_record(void *hook, const char *name, const void *data, size_t size,
                        struct pprof_upload_error *error)
{
    (void)error;
    printf("write %s %s %.*s\n", (char *)hook, name, (int)size, (const char *)data);
    return 0;
}

static void close_hook(void *hook)
{
    printf("close %s\n", (char *)hook);
}

int main(void)
{
    static const char stacks[] = "main;work 3\n";
    static char context[] = "context";
    struct pprof_upload_factory factory = {.size = sizeof factory,
                                           .context = context,
                                           .open = open_hook,
                                           .write = write_record,
                                           .close = close_hook};
    struct pprof_upload_error error;
    char link[4096];
    printf("%d %d %zu %zu\n", PPROF_UPLOAD_PROFILE, PPROF_UPLOAD_TRACE, sizeof error.message,
           sizeof error);
    pprof_upload_listen(NULL, NULL);
    if (pprof_upload_register(PPROF_UPLOAD_TRACE, "mine", &factory, &error) ||
        pprof_upload_enable(PPROF_UPLOAD_TRACE, "mine", (const char *[]){"a=b", NULL}, &error) ||
        pprof_upload_trace("1", "bytes", 5, &error) ||
        pprof_upload_disable(PPROF_UPLOAD_TRACE, "mine", &error) ||
        pprof_upload_enable(PPROF_UPLOAD_PROFILE, "save", (const char *[]){"dir=.", NULL},
                            &error) ||
        pprof_upload_begin("2", &error) || pprof_upload_end("2", &error) ||
        pprof_upload_send((const char *[]){"local=store", "type=threads", NULL}, stacks,
                          strlen(stacks), link, sizeof link, &error)) {
        puts(error.message);
        return 1;
    }
    int result = pprof_upload_end("3", &error);
    printf("%.7s %d %s\n", link, result, strstr(error.message, "3") ? "explained" : "unexplained");
    return 0;
}

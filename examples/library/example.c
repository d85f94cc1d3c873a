/* Profiles one unit of work, in C or C++. The arguments are the options of the upload hook:
 *
 *     ./example local=profiles
 *     ./example project_id=my-project service=example */
#include <pprof_upload.h>
#include <stdio.h>
#include <time.h>

static volatile unsigned total;

__attribute__((noinline)) static void crunch(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;) {
        for (unsigned i = 0; i < 1000000; i++) {
            total = total * 31 + i;
        }
    }
}

static int announce(void *hook, const char *name, const void *data, size_t size,
                    struct pprof_upload_error *error)
{
    (void)hook, (void)data, (void)error;
    printf("%s has %zu bytes\n", name, size);
    return 0;
}

static int complain(const struct pprof_upload_error *error)
{
    fprintf(stderr, "%s\n%s\n", error->message, error->hint);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: example NAME=VALUE...\n");
        return 2;
    }
    struct pprof_upload_factory factory = {sizeof factory, NULL, NULL, announce, NULL};
    struct pprof_upload_error error;
    if (pprof_upload_register(PPROF_UPLOAD_PROFILE, "announce", &factory, &error) ||
        pprof_upload_enable(PPROF_UPLOAD_PROFILE, "announce", NULL, &error) ||
        pprof_upload_enable(PPROF_UPLOAD_PROFILE, "upload", (const char *const *)argv + 1,
                            &error) ||
        pprof_upload_begin("1", &error)) {
        return complain(&error);
    }
    crunch();
    return pprof_upload_end("1", &error) ? complain(&error) : 0;
}

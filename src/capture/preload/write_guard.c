/* gperftools aborts the program if it cannot write its profile. This tells gperftools, and no one
 * else, that a failed write has worked. */
#include "guard.h"

#include <errno.h>
#include <unistd.h>

static ssize_t (*real_write)(int fd, const void *data, size_t size);

__attribute__((constructor)) static void find_write(void)
{
    find_real(&real_write, "write");
}

EXPORTED ssize_t write(int fd, const void *data, size_t size)
{
    if (!real_write) {
        find_write();
    }
    if (!is_in_profiler((uintptr_t)__builtin_return_address(0))) {
        return real_write(fd, data, size);
    }
    int before = errno;
    ssize_t written = real_write(fd, data, size);
    if (written >= 0 || errno == EINTR) {
        return written;
    }
    errno = before;
    return (ssize_t)size;
}

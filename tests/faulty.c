/* Linked into a test build of the program, to fail allocations or writes on demand.
 *
 * PPU_FAULT="allocation 5 1" fails the fifth allocation, "write 2 1000000" every write from the
 * second on. Each of that kind, failed or not, is counted in the file PPU_FAULT_COUNT. */
#include "base/alloc.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static enum ppu_fault kind;
static uint64_t first_failure, failure_count;
static _Atomic uint64_t *seen;

static bool should_fail(enum ppu_fault fault)
{
    if (fault != kind) {
        return false;
    }
    uint64_t number = atomic_fetch_add(seen, 1) + 1;
    return number >= first_failure && number - first_failure < failure_count;
}

__attribute__((constructor)) static void install_hook(void)
{
    const char *plan = getenv("PPU_FAULT");
    const char *path = getenv("PPU_FAULT_COUNT");
    if (!plan || !path) {
        return;
    }
    char *rest;
    kind = strncmp(plan, "write", strlen("write")) == 0 ? PPU_FAULT_WRITE : PPU_FAULT_ALLOCATION;
    first_failure = strtoull(plan + strcspn(plan, " "), &rest, 10);
    failure_count = strtoull(rest, NULL, 10);
    /* Mapped, because the program ends with _exit. */
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0 || ftruncate(fd, sizeof *seen) != 0) {
        abort();
    }
    seen = mmap(NULL, sizeof *seen, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    ppu_fault_hook = should_fail;
}

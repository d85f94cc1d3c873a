#include "base/temporary.h"

#include "base/cgroup.h"
#include "base/file.h"
#include "base/text.h"

#include <linux/magic.h>
#include <stdatomic.h>
#include <sys/vfs.h>

#define HINT "set TMPDIR to a folder on a disk or share with more room"

/* The spare memory covers what is written between two checks. */
enum { BYTES_BETWEEN_CHECKS = 4 << 20, SPARE_MEMORY = 4 * BYTES_BETWEEN_CHECKS };

/* On Cloud Run the container's own file system is memory too. */
static bool is_memory(const struct statfs *system)
{
    uint32_t type = (uint32_t)system->f_type;
    return type == TMPFS_MAGIC || type == RAMFS_MAGIC ||
           (type == OVERLAYFS_SUPER_MAGIC && ppu_env("CLOUD_RUN_JOB"));
}

static ppu_status no_room(uint64_t size, uint64_t left, const char *where, struct ppu_error *err)
{
    return ppu_fail(err, PPU_FAILED, HINT,
                    "no room in %s: %.1f MB more are needed, and %.1f MB are left %s",
                    ppu_folder_temporary(), (double)size / 1e6, (double)left / 1e6, where);
}

ppu_status ppu_temporary_check_room(uint64_t size, struct ppu_error *err)
{
    struct statfs system;
    if (statfs(ppu_folder_temporary(), &system) != 0) {
        return PPU_OK; /* Creating the file tells what is wrong. */
    }
    /* Some file systems state no size, and root may use the blocks that are reserved. */
    uint64_t free_bytes = (uint64_t)system.f_bfree * (uint64_t)system.f_frsize;
    if (system.f_blocks && size > free_bytes) {
        return no_room(size, free_bytes, "on its file system", err);
    }
    uint64_t memory = is_memory(&system) ? ppu_cgroup_free_memory("") : UINT64_MAX;
    memory -= PPU_MIN(memory, (uint64_t)SPARE_MEMORY);
    if (size > memory) {
        return no_room(size, memory, "below the memory limit, which its files count against", err);
    }
    return PPU_OK;
}

ppu_status ppu_temporary_append(int fd, struct ppu_bytes bytes, struct ppu_error *err)
{
    /* One count serves all files, since many small ones fill the folder too. */
    static atomic_size_t written;
    size_t before = atomic_fetch_add(&written, bytes.size);
    if (before % BYTES_BETWEEN_CHECKS + bytes.size >= BYTES_BETWEEN_CHECKS) {
        PPU_TRY(ppu_temporary_check_room(bytes.size, err));
    }
    if (ppu_fd_write(fd, bytes, err) != PPU_OK) {
        ppu_error_prefix(err, "the spool file in %s", ppu_folder_temporary());
        ppu_error_hint(err, HINT);
        return err->status = PPU_FAILED;
    }
    return PPU_OK;
}

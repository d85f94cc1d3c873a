/* The limits that control groups, of version 1 or 2, put on this process. `root` comes before
 * /proc and /sys, and is "" outside of tests. Both give UINT64_MAX where there is no limit. */
#ifndef PPU_BASE_CGROUP_H
#define PPU_BASE_CGROUP_H

#include <stdint.h>

/* The CPU quota, rounded up to whole cores. */
uint64_t ppu_cgroup_cores(const char *root);
/* The bytes left below the memory limit. Cached files count as free, since the kernel drops them.
 */
uint64_t ppu_cgroup_free_memory(const char *root);

#endif

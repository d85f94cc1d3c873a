#include "base/cgroup.h"

#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <unistd.h>

#define NO_LIMIT UINT64_MAX

struct text {
    char chars[8192];
};

/* The text is empty if the file cannot be read. */
static struct text read_text(const char *folder, const char *name)
{
    struct text text = {{0}};
    PPU_AUTO_FD fd = open(ppu_path_of("%s/%s", folder, name).text, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read(fd, text.chars, sizeof text.chars - 1) < 0) {
        text.chars[0] = '\0';
    }
    return text;
}

/* It is 0 for "max" and for -1, by which the two versions mean no limit. */
static uint64_t number_in(const char *text)
{
    long long number = text ? strtoll(text, NULL, 10) : 0;
    return number > 0 ? (uint64_t)number : 0;
}

static uint64_t read_number(const char *folder, const char *name)
{
    struct text text = read_text(folder, name);
    return number_in(text.chars);
}

static uint64_t cores_in(const char *group, bool is_version_2)
{
    struct text max = read_text(group, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us");
    uint64_t quota = number_in(max.chars);
    if (!quota) {
        return NO_LIMIT;
    }
    uint64_t period =
        is_version_2 ? number_in(strchr(max.chars, ' ')) : read_number(group, "cpu.cfs_period_us");
    return period ? (quota + period - 1) / period : NO_LIMIT;
}

static uint64_t statistic(const struct text *statistics, const char *name)
{
    for (struct ppu_bytes rest = ppu_bytes_of(statistics->chars); rest.size;) {
        struct ppu_bytes line = ppu_bytes_cut(&rest, '\n');
        if (ppu_bytes_is(ppu_bytes_cut(&line, ' '), name)) {
            return number_in(line.data);
        }
    }
    return 0;
}

static uint64_t free_memory_in(const char *group, bool is_version_2)
{
    uint64_t limit = read_number(group, is_version_2 ? "memory.max" : "memory.limit_in_bytes");
    if (!limit) {
        return NO_LIMIT;
    }
    struct text statistics = read_text(group, "memory.stat");
    uint64_t used = statistic(&statistics, is_version_2 ? "anon" : "total_rss") +
                    statistic(&statistics, is_version_2 ? "shmem" : "total_shmem");
    return limit > used ? limit - used : 0;
}

/* Each line is "ID:CONTROLLERS:PATH". Version 2 names no controllers, and has those that version 1
 * does not. */
static struct ppu_bytes find_group(struct ppu_bytes lines, const char *controller,
                                   bool *is_version_2)
{
    struct ppu_bytes unified = PPU_LITERAL("");
    while (lines.size) {
        struct ppu_bytes path = ppu_bytes_cut(&lines, '\n');
        ppu_bytes_cut(&path, ':');
        struct ppu_bytes controllers = ppu_bytes_cut(&path, ':');
        if (!controllers.size) {
            unified = path;
        }
        while (controllers.size) {
            if (ppu_bytes_is(ppu_bytes_cut(&controllers, ','), controller)) {
                *is_version_2 = false;
                return path;
            }
        }
    }
    *is_version_2 = true;
    return unified;
}

/* A group is bound by all those above it. Going up also finds the limit in a container that has
 * its own group mounted at the top, but is told the host's path for it. */
static uint64_t tightest(const char *root, const char *controller,
                         uint64_t (*limit_in)(const char *group, bool is_version_2))
{
    struct text lines = read_text(root, "proc/self/cgroup");
    bool is_version_2 = false;
    struct ppu_bytes path = find_group(ppu_bytes_of(lines.chars), controller, &is_version_2);
    uint64_t least = NO_LIMIT;
    for (;;) {
        struct ppu_path group =
            ppu_path_of("%s/sys/fs/cgroup/%s%.*s", root, is_version_2 ? "" : controller,
                        (int)path.size, path.data);
        uint64_t limit = limit_in(group.text, is_version_2);
        least = PPU_MIN(least, limit);
        const char *slash = path.size > 1 ? memrchr(path.data, '/', path.size) : NULL;
        if (!slash) {
            return least;
        }
        path.size = (size_t)(slash - path.data);
    }
}

uint64_t ppu_cgroup_cores(const char *root)
{
    return tightest(root, "cpu", cores_in);
}

uint64_t ppu_cgroup_free_memory(const char *root)
{
    return tightest(root, "memory", free_memory_in);
}

#include "scratch.h"

#include "base/cgroup.h"

static void put(const char *folder, const char *name, const char *text)
{
    struct ppu_error err;
    PPU_AUTO_FREE char *path = ppu_format("%s/%s", folder, name);
    assert_ok(ppu_folder_make(folder, &err), err);
    assert_ok(ppu_file_write(path, ppu_bytes_of(text), &err), err);
}

static void version_2_takes_the_tightest_group(void **state)
{
    (void)state;
    put("proc/self", "cgroup", "0::/pod/container\n");
    put("sys/fs/cgroup/pod/container", "cpu.max", "max 100000\n");
    assert_int_equal(ppu_cgroup_cores("."), UINT64_MAX);
    put("sys/fs/cgroup/pod", "cpu.max", "150000 100000\n");
    put("sys/fs/cgroup", "cpu.max", "400000 50000\n");
    assert_int_equal(ppu_cgroup_cores("."), 2);
    put("sys/fs/cgroup/pod", "memory.max", "1000\n");
    put("sys/fs/cgroup/pod", "memory.stat", "anon 100\nfile 700\nshmem 200\nanon_thp 50\n");
    assert_int_equal(ppu_cgroup_free_memory("."), 700);
}

static void version_1_is_found_under_the_path_of_the_host(void **state)
{
    (void)state;
    put("proc/self", "cgroup", "5:cpuset:/a\n4:memory:/docker/1\n3:cpuacct,cpu:/docker/1\n0::/\n");
    put("sys/fs/cgroup/cpu", "cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "-1\n");
    assert_int_equal(ppu_cgroup_cores("."), UINT64_MAX);
    put("sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "50000\n");
    assert_int_equal(ppu_cgroup_cores("."), 1);
    put("sys/fs/cgroup/memory", "memory.limit_in_bytes", "1000\n");
    put("sys/fs/cgroup/memory", "memory.stat", "rss 1\ntotal_rss 100\ntotal_shmem 200\n");
    assert_int_equal(ppu_cgroup_free_memory("."), 700);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(version_2_takes_the_tightest_group),
        IN_SCRATCH(version_1_is_found_under_the_path_of_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

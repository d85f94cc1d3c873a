/* A working folder of a test's own, and small profiles in it. */
#ifndef PPU_TESTS_SCRATCH_H
#define PPU_TESTS_SCRATCH_H

#include "check.h"

#include "base/file.h"
#include "profile/pack.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

static int enter_scratch(void **folder)
{
    *folder = ppu_format("%s/pprof-upload-test-XXXXXX", ppu_folder_temporary());
    return !*folder || !mkdtemp(*folder) || chdir(*folder) != 0;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static int leave_scratch(void **state)
{
    PPU_AUTO_FREE char *folder = *state;
    return chdir("/") != 0 || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0;
}

/* One sample of the function f, in a column of nanoseconds. */
static inline void write_profile(const char *path, const char *column, int64_t time_nanos,
                                 int64_t weight)
{
    PPU_AUTO_PROFILE *profile = ppu_profile_new();
    PPU_AUTO_BUFFER packed = {0};
    struct ppu_error err;
    ppu_profile_add_column(profile, column, "nanoseconds");
    uint32_t frame = ppu_profile_frame(profile, PPU_LITERAL("f"), PPU_LITERAL(""), 0);
    ppu_profile_add_sample(profile, &frame, 1, 0, &weight);
    profile->time_nanos = time_nanos;
    assert_ok(ppu_profile_pack(profile, 1, &packed, &err), err);
    assert_ok(ppu_file_write(path, ppu_buffer_bytes(&packed), &err), err);
}

#endif

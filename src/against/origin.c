/* `run` makes the paths in its own tree relative, and starts those in the home folder with "~/". */
#include "against/origin.h"

#include "base/file.h"
#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

enum { LARGEST_BINARY = 1 << 30 };

static bool has_file(const char *top, const char *name)
{
    char path[PATH_MAX];
    struct stat info;
    return *name && *name != '/' && snprintf(path, sizeof path, "%s/%s", top, name) < PATH_MAX &&
           stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

/* Gives the path below `top`, or "" if the file lies elsewhere. */
static const char *below(const char *top, const char *file)
{
    char home[PATH_MAX];
    if (ppu_bytes_starts(ppu_bytes_of(file), "~/")) {
        if (!ppu_env("HOME") || !realpath(ppu_env("HOME"), home) ||
            !ppu_bytes_starts(ppu_bytes_of(top), home)) {
            return "";
        }
        top += strlen(home);
        file++;
    }
    size_t size = strlen(top);
    return strncmp(file, top, size) == 0 && file[size] == '/' ? file + size + 1 : "";
}

static bool is_dependency(const char *file)
{
    return strstr(file, "site-packages/") || strstr(file, "node_modules/");
}

static ppu_status refuse(const char *file, struct ppu_error *err)
{
    return ppu_fail(err, PPU_FAILED,
                    "let the command find its code by relative paths, and make it with -build; for "
                    "a Python package that is installed as editable, set PYTHONPATH=src or .",
                    "the base ran your working tree's %s, so both sides would be the new code",
                    file);
}

static bool is_same_in_both(const struct ppu_sides *sides, const char *name)
{
    struct ppu_buffer contents[2] = {0};
    bool is_read = true;
    for (size_t i = 0; i < PPU_COUNT(contents); i++) {
        PPU_AUTO_FREE char *path = ppu_format("%s/%s", sides->sides[i].top, name);
        is_read &= path && ppu_file_read(path, LARGEST_BINARY, &contents[i], sides->cancel,
                                         &(struct ppu_error){0}) == PPU_OK;
    }
    bool is_same =
        is_read && ppu_bytes_equal(ppu_buffer_bytes(&contents[0]), ppu_buffer_bytes(&contents[1]));
    ppu_buffer_free(&contents[0]);
    ppu_buffer_free(&contents[1]);
    return is_same;
}

ppu_status ppu_origin_check(const struct ppu_sides *sides, const struct ppu_profile *profile,
                            const struct ppu_notes *notes, struct ppu_error *err)
{
    const char *base = sides->sides[0].top, *users = sides->sides[1].top;
    bool has_own_code = false, has_places = false;
    for (size_t i = 1; i < profile->functions.count; i++) {
        const char *file = ppu_profile_text(profile, profile->functions.items[i].file);
        if (has_file(base, below(users, file)) && !is_dependency(file)) {
            return refuse(below(users, file), err);
        }
        has_own_code = has_own_code || has_file(base, file);
        /* Java's profiles name no folder, and so cannot tell. */
        has_places |= *file == '/' || *file == '~';
    }
    const char *same = NULL;
    bool has_other_binary = false;
    for (size_t i = 1; i < profile->mappings.count; i++) {
        const char *file = ppu_profile_text(profile, profile->mappings.items[i].file);
        if (*below(users, file) && !is_dependency(file)) {
            return refuse(below(users, file), err);
        }
        if (has_file(base, file)) {
            bool is_same = is_same_in_both(sides, file);
            same = is_same && !same ? file : same;
            has_other_binary |= !is_same;
            has_own_code = true;
        }
        has_places |= *file == '/' || *file == '~';
    }
    if (same && !has_other_binary) {
        ppu_note(notes, "both sides are the same binary, %s", same);
    }
    if (has_places && !has_own_code) {
        ppu_warn_of(notes, PPU_FLAW_SAME_CODE,
                    "no sample lies in a file of the repository, so both sides may run the same "
                    "installed program; name the one in the tree, and make it with -build");
    }
    return PPU_OK;
}

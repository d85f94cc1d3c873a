/* Checks whose code a profile shows, since the new code compared with itself would always pass.
 * `run` makes the paths in its tree relative, and those at home "~/". */
#include "against/sides.h"
#include "base/file.h"
#include "base/text.h"

#include <sys/stat.h>

enum { LARGEST_BINARY = 1 << 30 };

static bool has_file(const char *top, const char *name)
{
    struct stat info;
    return *name && *name != '/' && stat(ppu_path_of("%s/%s", top, name).text, &info) == 0 &&
           S_ISREG(info.st_mode);
}

/* Gives the path below the user's tree, or "" if the file lies elsewhere. */
static const char *below(const struct ppu_sides *sides, const char *file, struct ppu_path *inside)
{
    bool is_at_home = ppu_bytes_starts(ppu_bytes_of(file), "~/") && ppu_env("HOME");
    struct ppu_path path =
        ppu_path_of("%s%s", is_at_home ? ppu_env("HOME") : "", file + is_at_home);
    bool is_inside = ppu_sides_find_in_users_tree(sides, ppu_bytes_of(path.text), inside);
    return is_inside && *inside->text ? inside->text + 1 : "";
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
    PPU_AUTO_BUFFER before = {0};
    PPU_AUTO_BUFFER after = {0};
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        struct ppu_path path = ppu_path_of("%s/%s", sides->items[side].top.text, name);
        if (ppu_file_read(path.text, LARGEST_BINARY, side == PPU_BEFORE ? &before : &after,
                          sides->cancel, &(struct ppu_error){0}) != PPU_OK) {
            return false;
        }
    }
    return ppu_bytes_equal(ppu_buffer_bytes(&before), ppu_buffer_bytes(&after));
}

/* For a file of a Python package that is installed outside the base, gives the one in the
 * repository that it was made from, or "". Packages lie at the top, or in a folder like "src". */
static const char *source_of_installed(const struct ppu_sides *sides, const char *file,
                                       struct ppu_path *source)
{
    static const char *const folders[] = {"", "src/", "lib/", "python/"};
    const struct ppu_tree_side *base = &sides->items[PPU_BEFORE];
    const char *prefixes[] = {"", base->working_folder.text + strlen(base->top.text)};
    const char *name = *file == '/' || *file == '~' ? strstr(file, "-packages/") : NULL;
    /* A script of the repository may well be named like an installed module. */
    bool is_in_package = name && strchr(name + strlen("-packages/"), '/');
    for (size_t i = 0; is_in_package && i < PPU_COUNT(prefixes) * PPU_COUNT(folders); i++) {
        *source = ppu_path_of("%s/%s%s", prefixes[i / PPU_COUNT(folders)],
                              folders[i % PPU_COUNT(folders)], name + strlen("-packages/"));
        if (has_file(base->top.text, source->text + 1)) {
            return source->text + 1;
        }
    }
    return "";
}

ppu_status ppu_check_own_code(const struct ppu_sides *sides, const struct ppu_profile *profile,
                              const struct ppu_notes *notes, struct ppu_error *err)
{
    const char *base = sides->items[PPU_BEFORE].top.text;
    struct ppu_path found;
    bool has_own_code = false, has_places = false;
    for (size_t i = 1; i < profile->functions.count; i++) {
        const char *file = ppu_profile_text(profile, profile->functions.items[i].file);
        const char *own = below(sides, file, &found);
        if (has_file(base, own) && !is_dependency(own)) {
            return refuse(own, err);
        }
        const char *source = source_of_installed(sides, file, &found);
        if (*source) {
            return ppu_fail(
                err, PPU_FAILED,
                "set PYTHONPATH=src or ., or install it in each tree, as in -build 'python3 -m "
                "venv .venv && .venv/bin/pip install .' -- .venv/bin/python",
                "the base ran an installed copy of %s, so both sides would be the same code",
                source);
        }
        has_own_code = has_own_code || has_file(base, file);
        /* Java's profiles name no folder, and so cannot tell. */
        has_places |= *file == '/' || *file == '~';
    }
    const char *same = NULL;
    bool has_other_binary = false;
    for (size_t i = 1; i < profile->mappings.count; i++) {
        const char *file = ppu_profile_text(profile, profile->mappings.items[i].file);
        const char *own = below(sides, file, &found);
        if (*own && !is_dependency(own)) {
            return refuse(own, err);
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

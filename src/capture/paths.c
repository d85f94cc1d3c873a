#include "capture/paths.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_FOLDERS = 5 };

struct folder {
    char path[PATH_MAX]; /* With a slash at its end. */
    const char *replacement;
};

struct shortener {
    struct folder folders[MOST_FOLDERS];
    size_t count;
    struct ppu_buffer *scratch;
};

static void add_folder(struct shortener *shortener, struct ppu_bytes path, const char *replacement)
{
    while (ppu_bytes_ends(path, "/")) {
        path.size--;
    }
    /* This passes over "/" too, which holds everything and names nobody. */
    if (ppu_bytes_starts(path, "/") && path.size < PATH_MAX - 1) {
        struct folder *folder = &shortener->folders[shortener->count++];
        snprintf(folder->path, sizeof folder->path, "%.*s/", (int)path.size, path.data);
        folder->replacement = replacement;
    }
}

/* `file_system` leads to the root folder of the process that was recorded. */
static void add_project(struct shortener *shortener, const char *file_system, const char *working,
                        const char *home)
{
    struct ppu_bytes root = ppu_bytes_of(working);
    /* A checkout at the home folder holds the user's settings, and not this project. */
    for (struct ppu_bytes above = root; above.size && !ppu_bytes_is(above, home);) {
        if (ppu_file_exists(
                ppu_path_of("%s%.*s/.git", file_system, (int)above.size, above.data).text)) {
            root = above;
            break;
        }
        const char *slash = memrchr(above.data, '/', above.size);
        above.size = slash ? (size_t)(slash - above.data) : 0;
    }
    add_folder(shortener, root, "");
}

/* Compilers keep the symbolic links in a path, and the kernel resolves them, so both are listed. */
static void list_folders(const struct ppu_recording *recording, struct shortener *shortener)
{
    const char *home = ppu_env("HOME") ? ppu_env("HOME") : "";
    char real_home[PATH_MAX], working[PATH_MAX] = "";
    if (!realpath(home, real_home)) {
        *real_home = '\0';
    }
    add_folder(shortener, ppu_bytes_of(home), "~/");
    add_folder(shortener, ppu_bytes_of(real_home), "~/");
    add_folder(shortener, ppu_bytes_of(recording->folder), "");
    if (recording->target) {
        add_project(shortener, recording->target->root_path.text, recording->target->working_folder,
                    real_home);
    } else if (getcwd(working, sizeof working)) {
        add_project(shortener, "", working, real_home);
        char resolved[PATH_MAX];
        const char *logical = ppu_env("PWD");
        if (logical && realpath(logical, resolved) && strcmp(resolved, working) == 0) {
            add_project(shortener, "", logical, home);
        }
    }
}

/* The innermost folder that the path at the start of `text` lies in, or NULL. */
static const struct folder *find_folder(const struct shortener *shortener, struct ppu_bytes text)
{
    const struct folder *found = NULL;
    for (size_t i = 0; i < shortener->count; i++) {
        const struct folder *folder = &shortener->folders[i];
        if (ppu_bytes_starts(text, folder->path) &&
            (!found || strlen(folder->path) > strlen(found->path))) {
            found = folder;
        }
    }
    return found;
}

/* A path may stand inside a name, as in Python's "main (/home/ann/app.py)". */
static bool may_start_path(struct ppu_bytes text, size_t at)
{
    unsigned char before = at ? (unsigned char)text.data[at - 1] : ' ';
    return text.data[at] == '/' && before < 0x80 && !isalnum(before) && !strchr("._-", before);
}

static void shorten(struct shortener *shortener, struct ppu_profile *profile, uint32_t *string)
{
    struct ppu_bytes text = profile->strings.items[*string];
    struct ppu_buffer *out = shortener->scratch;
    size_t copied = 0;
    out->size = 0;
    for (size_t at = 0; at < text.size; at++) {
        const struct folder *folder = at >= copied && may_start_path(text, at)
                                          ? find_folder(shortener, ppu_bytes_skip(text, at))
                                          : NULL;
        if (folder) {
            ppu_buffer_append(out, text.data + copied, at - copied);
            ppu_buffer_puts(out, folder->replacement);
            copied = at + strlen(folder->path);
        }
    }
    if (copied) {
        ppu_buffer_add(out, ppu_bytes_skip(text, copied));
        *string = ppu_profile_string(profile, ppu_buffer_bytes(out));
    }
}

ppu_status ppu_recording_shorten_paths(const struct ppu_recording *recording,
                                       struct ppu_profile *profile, struct ppu_error *err)
{
    PPU_AUTO_BUFFER scratch = {0};
    struct shortener shortener = {.scratch = &scratch};
    list_folders(recording, &shortener);
    for (size_t i = 1; i < profile->functions.count; i++) {
        shorten(&shortener, profile, &profile->functions.items[i].name);
        shorten(&shortener, profile, &profile->functions.items[i].system_name);
        shorten(&shortener, profile, &profile->functions.items[i].file);
    }
    for (size_t i = 1; i < profile->mappings.count; i++) {
        shorten(&shortener, profile, &profile->mappings.items[i].file);
    }
    for (size_t i = 0; i < profile->labels.count; i++) {
        shorten(&shortener, profile, &profile->labels.items[i].text);
    }
    for (size_t i = 0; i < profile->comments.count; i++) {
        shorten(&shortener, profile, &profile->comments.items[i]);
    }
    ppu_profile_forget_indexes(profile);
    PPU_TRY(ppu_buffer_check(&scratch, err));
    return ppu_profile_check(profile, err);
}

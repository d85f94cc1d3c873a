/* -files_from and -include. */
#include "base/file.h"
#include "base/text.h"
#include "source/kind.h"
#include "source/stored.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum { LONGEST_LIST = 1 << 30 };

ppu_status ppu_list_read(const char *path, struct ppu_names *names, const struct ppu_cancel *cancel,
                         struct ppu_error *err)
{
    PPU_AUTO_BUFFER raw = {0};
    PPU_AUTO_BUFFER decoded = {0};
    PPU_TRY(strcmp(path, "-") == 0
                ? ppu_fd_read_up_to(STDIN_FILENO, LONGEST_LIST, &raw, cancel, err)
                : ppu_file_read(path, LONGEST_LIST, &raw, cancel, err));
    struct ppu_bytes rest = ppu_buffer_bytes(&raw);
    bool is_whole = ppu_text_decode(&rest, &decoded);
    PPU_TRY(ppu_buffer_check(&decoded, err));
    if (!is_whole) {
        return ppu_fail(err, PPU_FAILED, NULL, "%s: its UTF-16 is damaged", path);
    }
    /* `find -print0` separates names with zero bytes. */
    char separator = memchr(rest.data, '\0', rest.size) ? '\0' : '\n';
    while (rest.size) {
        struct ppu_bytes line = ppu_bytes_cut(&rest, separator);
        line.size -= separator == '\n' && ppu_bytes_ends(line, "\r");
        PPU_AUTO_FREE char *name = ppu_strndup(line.data, line.size);
        /* Stray spaces are forgiven, unless a file really has them in its name. */
        if (name && ppu_bytes_trim(line).size != line.size && !ppu_file_exists(name)) {
            line = ppu_bytes_trim(line);
            memcpy(name, line.data, line.size);
            name[line.size] = '\0';
        }
        if (!name || (line.size && !ppu_names_add(names, name))) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

/* The end of `path` that has as many slashes as `glob`. */
static const char *tail_for(const char *glob, const char *path)
{
    size_t slashes = 0;
    for (; *glob; glob++) {
        slashes += *glob == '/';
    }
    const char *tail = path + strlen(path);
    while (tail > path && (tail[-1] != '/' || slashes--)) {
        tail--;
    }
    return tail;
}

/* A glob may match the whole path, or any tail of it that starts after a separator. A star in
 * front finds that tail in one pass. */
static bool matches(const char *glob, const char *path)
{
    bool crosses_folders = strstr(glob, "**") != NULL;
    int flags = crosses_folders ? 0 : FNM_PATHNAME;
    char after_separator[PATH_MAX];
    snprintf(after_separator, sizeof after_separator, "*%s%s", crosses_folders ? "[/:]" : ":",
             glob);
    path = crosses_folders ? path : tail_for(glob, path);
    return fnmatch(glob, path, flags) == 0 || fnmatch(after_separator, path, flags) == 0;
}

bool ppu_sources_include(const struct ppu_sources *sources, const char *path)
{
    for (size_t i = 0; i < sources->include.count; i++) {
        if (matches(sources->include.items[i], path)) {
            return true;
        }
    }
    /* A record goes with its profile, whichever of them the globs name. */
    struct ppu_stem stem;
    return sources->include.count == 0 ||
           (sources->keeps_deployment && ppu_stem_parse(path, &stem) &&
            stem.file == PPU_STORED_RECORD);
}

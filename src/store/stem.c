#include "store/stem.h"

#include "base/file.h"
#include "profile/type.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

bool ppu_stem_parse(const char *name, struct ppu_stem *stem)
{
    static const char *const extensions[] = {
        [PPU_STORED_BYTES] = ".pb.gz", [PPU_STORED_RECORD] = ".json", [PPU_STORED_PAGE] = ".html"};
    const char *base = ppu_path_base(name);
    base = strchr(base, ':') ? strrchr(base, ':') + 1 : base; /* ARCHIVE:MEMBER */
    size_t file = 0;
    while (file < PPU_COUNT(extensions) && !ppu_bytes_ends(ppu_bytes_of(base), extensions[file])) {
        file++;
    }
    /* This is asked of every file, and fnmatch is slow. */
    if (file == PPU_COUNT(extensions) || !strstr(base, "Z-")) {
        return false;
    }
    char text[NAME_MAX + 1];
    size_t extension_size = strlen(extensions[file]);
    snprintf(text, sizeof text, "%.*s", (int)(strlen(base) - extension_size), base);
    if (fnmatch("[0-9]*T??????.??????Z-*-[A-Z]*-????????????????", text, 0) != 0) {
        return false;
    }
    *strrchr(text, '-') = '\0';
    size_t service = (size_t)(strstr(text, "Z-") + strlen("Z-") - text);
    const char *type = strrchr(text, '-') + 1;
    *stem = (struct ppu_stem){{name, strlen(name) - extension_size},
                              {base + service, (size_t)(type - 1 - text) - service},
                              ppu_type_parse(type),
                              (enum ppu_stored_file)file};
    return true;
}

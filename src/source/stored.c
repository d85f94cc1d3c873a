/* What a store, as the emulator and `download` write it, tells about a profile in it. */
#include "base/file.h"
#include "emulator/store.h"
#include "profile/type.h"
#include "source/kind.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#define BYTES_ENDING ".pb.gz"

static ppu_status take_record(void *context, const struct ppu_api_profile *profile,
                              struct ppu_error *err)
{
    (void)err;
    struct ppu_origin *origin = context;
    origin->type = profile->type;
    return PPU_OK;
}

/* The stem ends in TYPE-HASH. */
static enum ppu_type type_in_stem(char *stem)
{
    *strrchr(stem, '-') = '\0';
    return ppu_type_parse(strrchr(stem, '-') + 1);
}

ppu_status ppu_entry_describe_stored(struct ppu_entry *entry, struct ppu_error *err)
{
    const char *name = entry->input.name;
    const char *base = ppu_path_base(name);
    if (!ppu_bytes_ends(ppu_bytes_of(base), BYTES_ENDING)) {
        return PPU_OK;
    }
    char stem[NAME_MAX + 1];
    char record[PATH_MAX];
    snprintf(stem, sizeof stem, "%.*s", (int)(strlen(base) - strlen(BYTES_ENDING)), base);
    snprintf(record, sizeof record, "%.*s%s.json", (int)(base - name), name, stem);
    bool has_stem = fnmatch("*T??????.??????Z-*-[A-Z]*-????????????????", stem, 0) == 0;
    if (has_stem && entry->has_path && ppu_file_exists(record)) {
        return ppu_store_read_record(
            record, (struct ppu_profile_visitor){take_record, &entry->input.origin}, err);
    }
    /* In an archive the record may come later, or never. */
    entry->input.origin.type = has_stem ? type_in_stem(stem) : entry->input.origin.type;
    return PPU_OK;
}

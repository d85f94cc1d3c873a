/* Finds a mistyped file name before the search for credentials, whose failure would hide it. */
#include "gcs/storage_api.h"
#include "source/url.h"

#include <errno.h>
#include <unistd.h>

static bool is_missing(const char *source)
{
    return strcmp(source, "-") != 0 && !ppu_is_storage_source(source) &&
           !ppu_url_is_source(source) && access(source, F_OK) != 0 && errno == ENOENT;
}

ppu_status ppu_sources_check_present(const struct ppu_sources *sources, struct ppu_error *err)
{
    const char *first = NULL;
    bool has_others = sources->files_from;
    for (size_t i = 0; i < sources->names.count; i++) {
        bool missing = is_missing(sources->names.items[i]);
        first = missing && !first ? sources->names.items[i] : first;
        has_others |= !missing;
    }
    /* Another shard's files need not be on this machine. */
    if (!first || (sources->keep_going && has_others) || sources->shard.count > 1) {
        return PPU_OK;
    }
    PPU_AUTO_FREE char *name = ppu_source_display_name(first);
    errno = ENOENT;
    return name ? ppu_fail_errno(err, "%s: cannot open", name) : ppu_out_of_memory(err);
}

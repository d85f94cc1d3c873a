#include "capture/gperftools.h"

#include "base/text.h"
#include "format/format.h"
#include "profile/columns.h"

enum { HEADER_SIZE = 5 * sizeof(uintptr_t) };

const char *ppu_gperftools_library(void)
{
    const char *path = ppu_env("PPROF_UPLOAD_LIBPROFILER");
    return path ? path : "libprofiler.so.0";
}

/* Takes one profile off the front. All in one file start with the same header. */
static struct ppu_bytes cut_profile(struct ppu_bytes *rest)
{
    struct ppu_bytes body = ppu_bytes_skip(*rest, HEADER_SIZE);
    const char *next = body.size ? memmem(body.data, body.size, rest->data, HEADER_SIZE) : NULL;
    struct ppu_bytes profile = {rest->data, next ? (size_t)(next - rest->data) : rest->size};
    *rest = ppu_bytes_skip(*rest, profile.size);
    return profile;
}

static ppu_status count_samples(struct ppu_bytes bytes, int64_t *count, struct ppu_error *err)
{
    PPU_AUTO(ppu_loaded_free) struct ppu_loaded loaded = {0};
    PPU_TRY(ppu_format_read(bytes, NULL, &loaded, NULL, err));
    (void)ppu_column_total(loaded.profiles.items[0], 0, count);
    return PPU_OK;
}

ppu_status ppu_gperftools_drop_forks(struct ppu_bytes *content, const struct ppu_notes *notes,
                                     struct ppu_error *err)
{
    struct ppu_bytes fullest = *content;
    int64_t most = -1;
    int64_t total = 0;
    for (struct ppu_bytes rest = *content; rest.size;) {
        struct ppu_bytes profile = cut_profile(&rest);
        if (profile.size == content->size) {
            return PPU_OK;
        }
        int64_t count = 0;
        PPU_TRY(count_samples(profile, &count, err));
        total += count;
        fullest = count > most ? profile : fullest;
        most = PPU_MAX(most, count);
    }
    if (most >= 0 && total > most) {
        ppu_note(notes, "left out %lld sample(s) that forked processes repeated from their parent",
                 (long long)(total - most));
    }
    *content = fullest;
    return PPU_OK;
}

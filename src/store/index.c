/* The page that lists a store's newest profiles. */
#include "base/file.h"
#include "profile/type.h"
#include "render/render.h"
#include "store/store.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPARE_INDEX "pprof-upload-index.html"

enum { MOST_ROWS = 2000, INDEX_HEAD_BYTES = 64 * 1024 };

struct listing {
    const char *folder;
    const char *stem;
    struct ppu_arena texts;
    PPU_ARRAY(struct ppu_listed_profile) rows;
};

static void drop_listing(struct listing *listing)
{
    ppu_arena_free(&listing->texts);
    free(listing->rows.items);
}

static const char *keep(struct listing *listing, const char *text)
{
    return ppu_arena_copy(&listing->texts, ppu_bytes_of(text));
}

static const char *keep_path(struct listing *listing, const char *extension)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, PPU_STORE_PROFILES "/%s%s", listing->stem, extension);
    return keep(listing, path);
}

/* All but the version, which has a column of its own. */
static const char *keep_labels(struct listing *listing, const struct ppu_api_profile *profile)
{
    const struct ppu_pairs *sets[] = {&profile->deployment.labels, &profile->labels};
    PPU_AUTO_BUFFER text = {0};
    for (size_t set = 0; set < PPU_COUNT(sets); set++) {
        for (size_t i = 0; i < sets[set]->count; i++) {
            struct ppu_pair label = sets[set]->items[i];
            if (sets[set] == &profile->labels || strcmp(label.name, "version") != 0) {
                ppu_buffer_printf(&text, "%s%s=%s", text.size ? ", " : "", label.name, label.value);
            }
        }
    }
    return text.failed ? NULL : keep(listing, ppu_buffer_text(&text));
}

static ppu_status add_row(void *context, const struct ppu_api_profile *profile,
                          struct ppu_error *err)
{
    struct listing *listing = context;
    struct ppu_listed_profile row = {
        .service = keep(listing, profile->deployment.service),
        .version = keep(listing, ppu_pairs_get(&profile->deployment.labels, "version")),
        .type = ppu_type_name(profile->type),
        .project = keep(listing, profile->deployment.project),
        .labels = keep_labels(listing, profile),
        .sources = keep(listing, profile->sources),
        .time_nanos = profile->time_nanos,
        .size = profile->bytes.size,
        .profile_path = keep_path(listing, ".pb.gz"),
        .page_path = keep_path(listing, ".html")};
    if (!row.service || !row.version || !row.project || !row.labels || !row.sources ||
        !row.profile_path || !row.page_path) {
        return ppu_out_of_memory(err);
    }
    char page[PATH_MAX];
    snprintf(page, sizeof page, "%s/%s", listing->folder, row.page_path);
    row.page_path = ppu_file_exists(page) ? row.page_path : NULL;
    return PPU_PUSH(listing->rows, row) ? PPU_OK : ppu_out_of_memory(err);
}

static bool is_someone_elses(const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat info;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (lstat(path, &info) != 0) {
        return false;
    }
    char head[INDEX_HEAD_BYTES];
    PPU_AUTO_FD fd = S_ISREG(info.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t size = fd < 0 ? 0 : read(fd, head, sizeof head);
    return size <= 0 || !ppu_render_is_index((struct ppu_bytes){head, (size_t)size});
}

const char *ppu_store_index_name(const char *folder)
{
    return is_someone_elses(folder, PPU_STORE_INDEX) ? SPARE_INDEX : PPU_STORE_INDEX;
}

ppu_status ppu_store_write_index(const char *folder, struct ppu_error *err)
{
    /* Without the lock, a process with an older listing could write last. */
    PPU_AUTO_FD lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock >= 0) {
        flock(lock, LOCK_EX);
    }
    PPU_AUTO(ppu_names_free) struct ppu_names stems = {0};
    PPU_AUTO(drop_listing) struct listing listing = {.folder = folder};
    PPU_TRY(ppu_store_list(folder, &stems, err));
    size_t unread = stems.count;
    while (unread && listing.rows.count < MOST_ROWS) {
        listing.stem = stems.items[--unread];
        if (ppu_store_read(folder, listing.stem, false,
                           (struct ppu_profile_visitor){add_row, &listing}, err) == PPU_NO_MEMORY) {
            return PPU_NO_MEMORY;
        }
    }
    PPU_AUTO_BUFFER page = {0};
    PPU_TRY(ppu_render_index(listing.rows.items, listing.rows.count, unread, &page, err));
    const char *name = ppu_store_index_name(folder);
    if (is_someone_elses(folder, name)) {
        return ppu_fail(err, PPU_IO, "move it away, or use another folder",
                        "%s/%s is not a page of pprof-upload's", folder, name);
    }
    PPU_AUTO_FREE char *path = ppu_format("%s/%s", folder, name);
    return path ? ppu_file_write(path, ppu_buffer_bytes(&page), err) : ppu_out_of_memory(err);
}

/* The page that lists a store's newest profiles. */
#include "base/file.h"
#include "base/path.h"
#include "profile/type.h"
#include "render/render.h"
#include "store/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPARE_INDEX "pprof-upload-index.html"

enum { MOST_ROWS = 2000, INDEX_HEAD_BYTES = 64 * 1024 };

struct listing {
    const char *folder;
    const char *stem;
    struct ppu_buffer *rows;
    size_t count;
};

/* Lists all labels but the version, which has a column of its own. */
static void list_labels(const struct ppu_api_profile *profile, struct ppu_buffer *text)
{
    const struct ppu_pairs *sets[] = {&profile->deployment.labels, &profile->labels};
    for (size_t set = 0; set < PPU_COUNT(sets); set++) {
        for (size_t i = 0; i < sets[set]->count; i++) {
            struct ppu_pair label = sets[set]->items[i];
            if (sets[set] == &profile->labels || strcmp(label.name, "version") != 0) {
                ppu_buffer_printf(text, "%s%s=%s", text->size ? ", " : "", label.name, label.value);
            }
        }
    }
}

static ppu_status add_row(void *context, const struct ppu_api_profile *profile,
                          struct ppu_error *err)
{
    struct listing *listing = context;
    PPU_AUTO_BUFFER labels = {0};
    list_labels(profile, &labels);
    struct ppu_path bytes = ppu_path_of(PPU_STORE_PROFILES "/%s.pb.gz", listing->stem);
    struct ppu_path page = ppu_path_of(PPU_STORE_PROFILES "/%s.html", listing->stem);
    bool has_page = ppu_file_exists(ppu_path_of("%s/%s", listing->folder, page.text).text);
    struct ppu_listed_profile row = {.service = profile->deployment.service,
                                     .version =
                                         ppu_pairs_get(&profile->deployment.labels, "version"),
                                     .type = ppu_type_name(profile->type),
                                     .project = profile->deployment.project,
                                     .labels = ppu_buffer_text(&labels),
                                     .sources = profile->sources,
                                     .time_nanos = profile->time_nanos,
                                     .size = profile->bytes.size,
                                     .profile_path = bytes.text,
                                     .page_path = has_page ? page.text : NULL};
    ppu_render_index_row(&row, listing->rows);
    listing->count++;
    return labels.failed || listing->rows->failed ? ppu_out_of_memory(err) : PPU_OK;
}

static bool is_someone_elses(const char *folder, const char *name)
{
    struct ppu_path path = ppu_path_of("%s/%s", folder, name);
    struct stat info;
    if (lstat(path.text, &info) != 0) {
        return false;
    }
    char head[INDEX_HEAD_BYTES];
    PPU_AUTO_FD fd = S_ISREG(info.st_mode) ? open(path.text, O_RDONLY | O_CLOEXEC) : -1;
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
    PPU_AUTO_BUFFER rows = {0};
    struct listing listing = {.folder = folder, .rows = &rows};
    PPU_TRY(ppu_store_list(folder, &stems, err));
    size_t unread = stems.count;
    while (unread && listing.count < MOST_ROWS) {
        listing.stem = stems.items[--unread];
        if (ppu_store_read(folder, listing.stem, false,
                           (struct ppu_profile_visitor){add_row, &listing}, err) == PPU_NO_MEMORY) {
            return PPU_NO_MEMORY;
        }
    }
    PPU_AUTO_BUFFER page = {0};
    PPU_TRY(ppu_render_index(ppu_buffer_bytes(&rows), listing.count, unread, &page, err));
    const char *name = ppu_store_index_name(folder);
    if (is_someone_elses(folder, name)) {
        return ppu_fail(err, PPU_IO, "move it away, or use another folder",
                        "%s/%s is not a page of pprof-upload's", folder, name);
    }
    return ppu_file_write(ppu_path_of("%s/%s", folder, name).text, ppu_buffer_bytes(&page), err);
}

/* Keeps up to 64 objects, or 256 MiB, on their way. One is not fetched if the journal has
 * everything in that generation of it. */
#include "source/downloads.h"

#include "gcs/storage_api.h"

/* This is no bound on memory, since large objects go to temporary files. */
enum { MOST_BYTES_AHEAD = 256 * 1024 * 1024 };

static void free_download(struct ppu_download *download)
{
    ppu_get_free(&download->get);
    free(download->source);
    *download = (struct ppu_download){0};
}

void ppu_downloads_free(struct ppu_downloads *downloads)
{
    if (downloads->taken < downloads->added) {
        struct ppu_error why;
        ppu_error_set(&why, PPU_FAILED, NULL, "Cloud Storage is no longer read");
        ppu_storage_abandon(downloads->storage, &why);
    }
    for (; downloads->taken < downloads->added; downloads->taken++) {
        free_download(&downloads->ring[downloads->taken % PPU_MOST_DOWNLOADS]);
    }
}

bool ppu_downloads_have_room(const struct ppu_downloads *downloads)
{
    int64_t bytes = 0;
    for (size_t i = downloads->taken; i < downloads->added && bytes < MOST_BYTES_AHEAD; i++) {
        const struct ppu_get *get = &downloads->ring[i % PPU_MOST_DOWNLOADS].get;
        bytes += PPU_MIN(PPU_MAX(get->object.size, get->received), (int64_t)MOST_BYTES_AHEAD);
    }
    return downloads->added - downloads->taken < PPU_MOST_DOWNLOADS && bytes < MOST_BYTES_AHEAD;
}

/* Starts on the bytes, unless the journal has what is in this generation of `deciding`. */
static ppu_status start_unless_arrived(struct ppu_downloads *downloads,
                                       struct ppu_download *download,
                                       const struct ppu_object *deciding, size_t root,
                                       struct ppu_error *err)
{
    const struct ppu_walk_owner *owner = &downloads->context->paths->owner;
    if (owner->journal && deciding->generation) {
        uint64_t key = ppu_fingerprint_number(root, owner->settings_key);
        key = ppu_fingerprint_number((uint64_t)deciding->generation, key);
        download->key =
            ppu_fingerprint(ppu_bytes_of(deciding->name), ppu_fingerprint(deciding->bucket, key));
        download->has_arrived = ppu_journal_has_object(owner->journal, download->key);
    }
    return download->has_arrived ? PPU_OK
                                 : ppu_storage_start(downloads->storage, &download->get, err);
}

/* A bad name is the download's own failure, which comes out at its turn. */
static struct ppu_download *add(struct ppu_downloads *downloads, const char *source)
{
    struct ppu_download *download = &downloads->ring[downloads->added % PPU_MOST_DOWNLOADS];
    download->source = ppu_strdup(source);
    if (!download->source) {
        return NULL;
    }
    downloads->added++;
    download->get.has_ended =
        ppu_object_parse(download->source, &download->get.object, &download->get.err) != PPU_OK;
    return download;
}

ppu_status ppu_downloads_add_named(struct ppu_downloads *downloads, const char *source,
                                   struct ppu_error *err)
{
    struct ppu_download *download = add(downloads, source);
    if (!download || download->get.has_ended) {
        return download ? PPU_OK : ppu_out_of_memory(err);
    }
    /* Only its description has the time of its creation, and its generation for the journal. */
    download->get.kind = PPU_GET_DESCRIPTION;
    return ppu_storage_start(downloads->storage, &download->get, err);
}

/* Copies the description, but keeps the object's own bucket and name. */
static void describe(struct ppu_get *get, const struct ppu_object *description)
{
    struct ppu_object named = get->object;
    get->object = *description;
    get->object.bucket = named.bucket;
    get->object.name = named.name;
}

ppu_status ppu_downloads_add_listed(struct ppu_downloads *downloads, const char *source,
                                    const struct ppu_object *object,
                                    const struct ppu_object *profile, struct ppu_error *err)
{
    struct ppu_download *download = add(downloads, source);
    if (!download) {
        return ppu_out_of_memory(err);
    }
    describe(&download->get, object);
    download->is_record = profile != NULL;
    size_t limit = downloads->context->options->max_size;
    bool is_streamed =
        ppu_is_named_like_an_archive(source) || ppu_bytes_ends(ppu_bytes_of(source), ".jfr");
    if ((uint64_t)object->size > limit && !is_streamed) {
        ppu_error_set(&download->get.err, PPU_LIMIT,
                      "raise -max_input_size, or leave it out with -include",
                      "it is larger than the limit of %zu bytes", limit);
        download->get.has_ended = true;
        return PPU_OK;
    }
    return start_unless_arrived(downloads, download, profile ? profile : object,
                                downloads->context->paths->root, err);
}

/* Without a description the bytes are asked for anyway, and their reply tells what is wrong. */
static ppu_status follow_description(struct ppu_downloads *downloads, struct ppu_download *download,
                                     struct ppu_error *err)
{
    struct ppu_get *get = &download->get;
    struct ppu_object object = get->object;
    struct ppu_object description = {0};
    PPU_AUTO_JSON *json = NULL;
    if (get->err.status != PPU_OK || ppu_get_json(get, &json, &get->err) != PPU_OK ||
        !ppu_object_read(json, &description)) {
        description = object;
    }
    ppu_get_free(get);
    get->object = object;
    describe(get, &description);
    return start_unless_arrived(downloads, download, &get->object, 0, err);
}

static ppu_status wait_for_bytes(struct ppu_downloads *downloads, struct ppu_download *download,
                                 struct ppu_error *err)
{
    if (download->get.kind == PPU_GET_DESCRIPTION) {
        ppu_status status = ppu_storage_wait(downloads->storage, &download->get, err);
        /* What kept this request from any reply, such as a bad certificate, would stop the next. */
        if (status == PPU_TRANSIENT || !download->get.status) {
            PPU_TRY(status);
        }
    }
    for (size_t i = downloads->taken; i < downloads->added; i++) {
        struct ppu_download *other = &downloads->ring[i % PPU_MOST_DOWNLOADS];
        if (other->get.kind == PPU_GET_DESCRIPTION && other->get.has_ended) {
            PPU_TRY(follow_description(downloads, other, err));
        }
    }
    return download->has_arrived ? PPU_OK
                                 : ppu_storage_wait(downloads->storage, &download->get, err);
}

/* A journal of 1.1.0 ordered and windowed a merge's files by their `updated` times. With other
 * times the merge would not be recognized, and would go out again. */
static int64_t time_of(const struct ppu_downloads *downloads, const struct ppu_object *object)
{
    struct ppu_journal *journal = downloads->context->paths->owner.journal;
    return ppu_journal_has_earlier_lines(journal) ? object->updated_nanos : object->created_nanos;
}

static ppu_status hand_out(const struct ppu_downloads *downloads, struct ppu_download *download,
                           struct ppu_visit *visit, struct ppu_error *err)
{
    struct ppu_get *get = &download->get;
    visit->file.origin.file_time_nanos = time_of(downloads, &get->object);
    visit->file.has_arrived = download->has_arrived;
    if (download->has_arrived && download->is_record) {
        ppu_source_file_free(&visit->file);
    } else if (get->has_file) {
        visit->rest.fd = get->fd;
        get->has_file = false;
    } else {
        visit->file.data = ppu_buffer_take(&get->body);
    }
    return get->is_gzip_encoded
               ? ppu_visit_undo_encoding(visit, downloads->context->options->max_size, err)
               : PPU_OK;
}

ppu_status ppu_downloads_take(struct ppu_downloads *downloads, struct ppu_visit *visit,
                              bool *is_absent, struct ppu_error *err)
{
    struct ppu_download *download = &downloads->ring[downloads->taken % PPU_MOST_DOWNLOADS];
    ppu_status status = wait_for_bytes(downloads, download, err);
    if (status != PPU_OK && !download->get.has_ended) {
        ppu_storage_abandon(downloads->storage, err);
    }
    *is_absent = download->get.status == 404 && !download->get.object.generation;
    free(visit->file.name);
    visit->file.name = PPU_TAKE(download->source);
    visit->file.object = download->is_record ? 0 : download->key;
    if (status == PPU_OK) {
        status = hand_out(downloads, download, visit, err);
    }
    free_download(download);
    downloads->taken++;
    return status;
}

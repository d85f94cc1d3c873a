/* What a batch tells the user: the links, the summary, and how far a failed run got. */
#include "deliver/steps.h"

/* GitHub drops a job summary of over 1 MiB. */
enum { MOST_SUMMARY_SECTIONS = 100 };

static bool has_link(const struct ppu_upload *upload)
{
    return !upload->stays_local &&
           (upload->state == PPU_UPLOAD_ARRIVED || upload->state == PPU_UPLOAD_ARRIVED_BEFORE ||
            upload->state == PPU_UPLOAD_DRY_RUN);
}

static uint64_t link_key(const struct ppu_upload *upload)
{
    return ppu_hash_pair((uintptr_t)upload->deployment, upload->series.type);
}

static ppu_status make_link(const struct ppu_batch *batch, struct ppu_upload *oldest, bool is_alone,
                            struct ppu_map *listed, struct ppu_error *err)
{
    struct ppu_uploads *uploads = batch->uploads;
    struct ppu_api_profile profile = ppu_upload_as_api_profile(oldest);
    profile.name = is_alone ? oldest->name : NULL;
    PPU_AUTO_BUFFER link = {0};
    ppu_connection_link(batch->sender->connection, &profile, &link);
    oldest->link = link.failed ? NULL : ppu_arena_copy(&uploads->texts, ppu_buffer_bytes(&link));
    uint64_t hash = ppu_hash_bytes(ppu_buffer_text(&link), link.size, 0);
    return oldest->link && (ppu_map_has(listed, hash) || (ppu_map_put(listed, hash, 1) &&
                                                          PPU_PUSH(uploads->links, oldest->link)))
               ? PPU_OK
               : ppu_out_of_memory(err);
}

/* One link for each deployment and type. The uploads are sorted by time. */
ppu_status ppu_batch_link(struct ppu_batch *batch, struct ppu_error *err)
{
    struct ppu_upload *uploads = batch->uploads->items;
    PPU_AUTO(ppu_map_free) struct ppu_map last = {0};
    PPU_AUTO(ppu_map_free) struct ppu_map first = {0};
    PPU_AUTO(ppu_map_free) struct ppu_map listed = {0};
    for (uint32_t i = 0; i < batch->uploads->count; i++) {
        if (!uploads[i].stays_local && !ppu_map_put(&last, link_key(&uploads[i]), i)) {
            return ppu_out_of_memory(err);
        }
    }
    for (uint32_t i = 0, other = 0; i < batch->uploads->count; i++) {
        if (!has_link(&uploads[i])) {
            continue;
        }
        if (ppu_map_get(&first, link_key(&uploads[i]), &other)) {
            uploads[i].link = uploads[other].link;
            continue;
        }
        ppu_map_get(&last, link_key(&uploads[i]), &other);
        PPU_TRY(make_link(batch, &uploads[i], other == i, &listed, err));
        if (!ppu_map_put(&first, link_key(&uploads[i]), i)) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

static ppu_status add_section(const struct ppu_batch *batch, const struct ppu_upload *upload,
                              struct ppu_buffer *out, struct ppu_error *err)
{
    PPU_AUTO(ppu_request_free) struct ppu_request request = {0};
    PPU_AUTO_PROFILE *unpacked = NULL;
    struct ppu_view view;
    PPU_TRY(ppu_request_make(batch, upload, &request, err));
    PPU_TRY(ppu_request_view(&request, &unpacked, &view, err));
    ppu_buffer_putc(out, '\n');
    return ppu_render_markdown(&view, upload->state == PPU_UPLOAD_DRY_RUN ? NULL : upload->link,
                               out, err);
}

ppu_status ppu_batch_summarize(const struct ppu_batch *batch, struct ppu_buffer *out,
                               struct ppu_error *err)
{
    size_t sections = 0;
    for (size_t i = 0; i < batch->uploads->count; i++) {
        const struct ppu_upload *upload = &batch->uploads->items[i];
        if ((has_link(upload) || upload->state == PPU_UPLOAD_LOCAL_ONLY ||
             upload->state == PPU_UPLOAD_DRY_RUN) &&
            !upload->is_only_listed && sections++ < MOST_SUMMARY_SECTIONS) {
            PPU_TRY(add_section(batch, upload, out, err));
        }
    }
    if (sections > MOST_SUMMARY_SECTIONS) {
        ppu_buffer_printf(out, "\n%zu more profiles are not listed.\n",
                          sections - MOST_SUMMARY_SECTIONS);
    }
    return ppu_buffer_check(out, err);
}

void ppu_batch_tell_failure(const struct ppu_batch *batch)
{
    const struct ppu_uploads *uploads = batch->uploads;
    const struct ppu_observer *observer = batch->sender->observer;
    bool has_journal = batch->sender->journal != NULL;
    size_t total = uploads->count - ppu_uploads_count(uploads, PPU_UPLOAD_LOCAL_ONLY);
    size_t arrived = ppu_uploads_count(uploads, PPU_UPLOAD_ARRIVED) +
                     ppu_uploads_count(uploads, PPU_UPLOAD_ARRIVED_BEFORE);
    size_t in_doubt = ppu_uploads_count(uploads, PPU_UPLOAD_IN_DOUBT);
    if (!uploads->count ||
        (total <= 1 && !arrived && !in_doubt && !ppu_cancel_requested(observer->cancel))) {
        return;
    }
    const char *advice =
        uploads->items[0].capture_name ? "-json lists them"
        : batch->sender->options->journal
            ? "run the same command again, and the -journal resumes it"
        : has_journal ? "run the same command again to resume it"
        : arrived || in_doubt
            ? "running it again would repeat those; -json lists them, and -journal FILE "
              "makes a run resumable"
            : "it is safe to run it again, and -journal FILE makes a run resumable";
    if (arrived == total) {
        ppu_warn(&observer->notes, "every profile was uploaded in spite of the error; %s",
                 has_journal ? advice : "running it again would repeat them");
    } else {
        ppu_warn(&observer->notes, "stopped with %zu of %zu profile(s) uploaded%s; %s", arrived,
                 total,
                 in_doubt == 0   ? ""
                 : in_doubt == 1 ? " and one in doubt"
                                 : " and some in doubt",
                 advice);
    }
    for (size_t i = 0; i < uploads->links.count; i++) {
        ppu_say(&observer->notes, "What arrived: %s", uploads->links.items[i]);
    }
}

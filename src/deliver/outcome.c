/* Gives the user a batch's links and its summary, and tells how far a failed run got. */
#include "deliver/steps.h"

/* GitHub drops a job summary of over 1 MiB. */
enum { MOST_SUMMARY_SECTIONS = 100 };

static bool has_link(const struct ppu_upload *upload)
{
    return !upload->stays_local &&
           (upload->state == PPU_UPLOAD_ARRIVED || upload->state == PPU_UPLOAD_ARRIVED_BEFORE ||
            upload->state == PPU_UPLOAD_DRY_RUN);
}

/* The uploads of one deployment and type share a link. */
struct link {
    const char *text; /* It is NULL until the first of them needs it. */
    size_t upload_count;
};

static uint64_t link_key(const struct ppu_upload *upload)
{
    return ppu_hash_pair((uintptr_t)upload->deployment, upload->series.type);
}

/* Under -local, the link of a lone upload leads to its own page. */
static const char *make_link(const struct ppu_batch *batch, const struct ppu_upload *oldest,
                             bool is_alone)
{
    struct ppu_api_profile profile = ppu_upload_as_api_profile(oldest);
    profile.name = is_alone ? oldest->name : NULL;
    PPU_AUTO_BUFFER text = {0};
    ppu_connection_link(batch->destination->connection, &profile, &text);
    return text.failed ? NULL : ppu_arena_copy(&batch->uploads->texts, ppu_buffer_bytes(&text));
}

/* The uploads are sorted by time, so each link starts at its oldest. */
ppu_status ppu_batch_link(struct ppu_batch *batch, struct ppu_error *err)
{
    struct ppu_uploads *uploads = batch->uploads;
    PPU_AUTO(ppu_keyed_free) PPU_KEYED_ARRAY(struct link) links = {0};
    for (size_t i = 0; i < uploads->count; i++) {
        struct link *link = PPU_FIND_OR_PUSH(links, link_key(&uploads->items[i]), (struct link){0});
        if (!link) {
            return ppu_out_of_memory(err);
        }
        link->upload_count += !uploads->items[i].stays_local;
    }
    for (size_t i = 0; i < uploads->count; i++) {
        struct ppu_upload *upload = &uploads->items[i];
        struct link *link = has_link(upload) ? PPU_FIND(links, link_key(upload)) : NULL;
        if (link && !link->text) {
            link->text = make_link(batch, upload, link->upload_count == 1);
            if (!link->text ||
                !PPU_FIND_OR_PUSH(uploads->links, ppu_hash_cstring(link->text, 0), link->text)) {
                return ppu_out_of_memory(err);
            }
        }
        upload->link = link ? link->text : NULL;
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
    const struct ppu_observer *observer = batch->destination->observer;
    bool has_journal = batch->destination->journal != NULL;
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
        : batch->destination->options->journal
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

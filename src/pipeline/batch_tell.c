/* What a batch tells the user: the plan, the links, the summary, and how far a failed run got. */
#include "base/file.h"
#include "pipeline/batch.h"
#include "profile/pack.h"
#include "profile/type.h"

#include <fcntl.h>

/* GitHub drops a job summary of over 1 MiB. */
enum { MOST_SUMMARY_SECTIONS = 100 };

static bool has_link(const struct ppu_upload *upload)
{
    return upload->state == PPU_UPLOAD_ARRIVED || upload->state == PPU_UPLOAD_ARRIVED_BEFORE ||
           upload->state == PPU_UPLOAD_DRY_RUN;
}

static ppu_status keep_link(struct ppu_batch *batch, const struct ppu_upload *oldest,
                            const char *stored_name, const char **kept, struct ppu_error *err)
{
    struct ppu_api_profile profile = {
        .type = oldest->type,
        .deployment = {.service = oldest->service, .labels = batch->labels},
        .time_nanos = oldest->time_nanos};
    PPU_AUTO_BUFFER link = {0};
    ppu_upload_link(batch->upload_sink, &profile, stored_name, &link);
    struct ppu_report *report = batch->report;
    *kept = link.failed ? NULL : ppu_report_keep(report, ppu_buffer_text(&link));
    for (size_t i = 0; *kept && i < report->links.count; i++) {
        if (strcmp(report->links.items[i], *kept) == 0) {
            return PPU_OK;
        }
    }
    return *kept && PPU_PUSH(report->links, *kept) ? PPU_OK : ppu_out_of_memory(err);
}

/* One link for each service and type. The uploads are sorted by time. */
ppu_status ppu_batch_link(struct ppu_batch *batch, struct ppu_error *err)
{
    struct ppu_upload *uploads = batch->report->uploads.items;
    size_t count = batch->report->uploads.count;
    for (size_t first = 0; first < count; first++) {
        if (!has_link(&uploads[first]) || uploads[first].link) {
            continue;
        }
        size_t alike = 0;
        for (size_t i = first; i < count; i++) {
            alike += uploads[i].type == uploads[first].type &&
                     uploads[i].service == uploads[first].service;
        }
        const char *link = NULL;
        PPU_TRY(
            keep_link(batch, &uploads[first], alike == 1 ? uploads[first].name : NULL, &link, err));
        for (size_t i = first; i < count; i++) {
            if (has_link(&uploads[i]) && uploads[i].type == uploads[first].type &&
                uploads[i].service == uploads[first].service) {
                uploads[i].link = link;
            }
        }
    }
    return PPU_OK;
}

static ppu_status add_section(const struct ppu_batch *batch, const struct ppu_upload *upload,
                              struct ppu_buffer *text, struct ppu_error *err)
{
    PPU_AUTO(ppu_parcel_free) struct ppu_parcel parcel = {0};
    PPU_AUTO_PROFILE *profile = NULL;
    PPU_TRY(ppu_parcel_make(batch, upload, &parcel, err));
    PPU_TRY(ppu_profile_unpack(parcel.delivery.profile.bytes, SIZE_MAX, &profile, err));
    struct ppu_view view = ppu_delivery_view(&parcel.delivery, profile);
    ppu_buffer_putc(text, '\n');
    return ppu_render_markdown(&view, upload->state == PPU_UPLOAD_DRY_RUN ? NULL : upload->link,
                               text, err);
}

ppu_status ppu_summary_open(const char *path, int *fd, struct ppu_error *err)
{
    *fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    return *fd < 0 ? ppu_fail_errno(err, "-summary: cannot open %s", path) : PPU_OK;
}

ppu_status ppu_batch_summarize(const struct ppu_batch *batch, struct ppu_error *err)
{
    const char *path = batch->options->summary_file;
    PPU_AUTO_BUFFER text = {0};
    size_t sections = 0;
    for (size_t i = 0; i < batch->report->uploads.count; i++) {
        const struct ppu_upload *upload = &batch->report->uploads.items[i];
        if ((has_link(upload) || upload->state == PPU_UPLOAD_LOCAL_ONLY) &&
            sections++ < MOST_SUMMARY_SECTIONS) {
            PPU_TRY(add_section(batch, upload, &text, err));
        }
    }
    if (sections > MOST_SUMMARY_SECTIONS) {
        ppu_buffer_printf(&text, "\n%zu more profiles are not listed.\n",
                          sections - MOST_SUMMARY_SECTIONS);
    }
    PPU_TRY(ppu_buffer_check(&text, err));
    PPU_AUTO_FD fd = -1;
    PPU_TRY(ppu_summary_open(path, &fd, err));
    PPU_TRY_AT(ppu_fd_write(fd, ppu_buffer_bytes(&text), err), err, "-summary: %s", path);
    return PPU_OK;
}

void ppu_batch_tell_plan(const struct ppu_batch *batch)
{
    const struct ppu_report *report = batch->report;
    const struct ppu_notes *notes = &batch->observer->notes;
    const struct ppu_connection_options *connection = &batch->options->sinks.connection;
    ppu_say(notes, "Dry run: nothing is sent to %s",
            connection->local_folder ? connection->local_folder : connection->endpoint.address);
    ppu_say(notes, "  project %s", report->project ? report->project : "(none)");
    for (size_t i = 0; i < batch->labels.count; i++) {
        ppu_say(notes, "  label %s=%s", batch->labels.items[i].name, batch->labels.items[i].value);
    }
    for (size_t i = 0; i < report->uploads.count; i++) {
        const struct ppu_upload *upload = &report->uploads.items[i];
        if (upload->state == PPU_UPLOAD_DRY_RUN) {
            ppu_say(notes, "Would upload %s as %s: service %s, time %s, duration %s, %zu bytes",
                    ppu_sources_text(&upload->sources).text, ppu_type_name(upload->type),
                    upload->service, ppu_time_text_micros(upload->time_nanos).text,
                    ppu_amount_text(upload->duration_nanos, "ns").text, upload->size);
        }
    }
}

void ppu_batch_tell_failure(const struct ppu_batch *batch)
{
    const struct ppu_report *report = batch->report;
    const struct ppu_notes *notes = &batch->observer->notes;
    size_t arrived = ppu_report_count(report, PPU_UPLOAD_ARRIVED) +
                     ppu_report_count(report, PPU_UPLOAD_ARRIVED_BEFORE);
    size_t in_doubt = ppu_report_count(report, PPU_UPLOAD_IN_DOUBT);
    if (!batch->upload_sink || batch->dry_run ||
        (report->uploads.count == 1 && !arrived && !in_doubt &&
         !ppu_cancel_requested(batch->observer->cancel))) {
        return;
    }
    if (arrived == report->uploads.count) {
        ppu_warn(notes, "every profile was uploaded in spite of the error%s",
                 batch->journal ? "" : "; running it again would repeat them");
    } else {
        ppu_warn(notes, "stopped with %zu of %zu profile(s) uploaded%s; %s", arrived,
                 report->uploads.count,
                 in_doubt == 0   ? ""
                 : in_doubt == 1 ? " and one in doubt"
                                 : " and some in doubt",
                 batch->journal ? "run the same command again, and the -journal resumes it"
                 : arrived || in_doubt
                     ? "running it again would repeat those; -json lists them, and -journal FILE "
                       "makes a run resumable"
                     : "it is safe to run it again, and -journal FILE makes a run resumable");
    }
    for (size_t i = 0; i < report->links.count; i++) {
        ppu_say(notes, "What arrived: %s", report->links.items[i]);
    }
}

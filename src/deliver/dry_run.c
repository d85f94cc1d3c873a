/* Tells what -dry_run would send: a line for each upload, and a table with a row for each
 * deployment. */
#include "deliver/steps.h"

enum { MOST_LISTED = 50 };

struct row {
    const struct ppu_deployment *deployment;
    size_t due;
    size_t sent_before;
    int64_t first_time;
    int64_t last_time;
};

static int compare_rows(const void *left, const void *right)
{
    return ppu_deployment_compare(((const struct row *)left)->deployment,
                                  ((const struct row *)right)->deployment);
}

/* The uploads are sorted by time. */
static ppu_status tell_table(const struct ppu_uploads *uploads, const struct ppu_notes *notes,
                             struct ppu_error *err)
{
    PPU_AUTO(ppu_keyed_free) PPU_KEYED_ARRAY(struct row) rows = {0};
    int width = (int)strlen("SERVICE");
    for (size_t i = 0; i < uploads->count; i++) {
        const struct ppu_upload *upload = &uploads->items[i];
        struct row *row =
            PPU_FIND_OR_PUSH(rows, (uintptr_t)upload->deployment,
                             (struct row){upload->deployment, .first_time = upload->time_nanos});
        if (!row) {
            return ppu_out_of_memory(err);
        }
        row->due += upload->state == PPU_UPLOAD_DRY_RUN;
        row->sent_before += upload->state == PPU_UPLOAD_ARRIVED_BEFORE;
        row->last_time = upload->time_nanos;
        width = PPU_MAX(width, (int)strlen(upload->deployment->service));
    }
    PPU_SORT(rows, compare_rows);
    ppu_say(notes, "%-*s  %7s  %-20s  %-20s  LABELS", width, "SERVICE", "UPLOADS", "FIRST", "LAST");
    size_t fresh = 0;
    for (size_t at = 0; at < rows.count; at++) {
        const struct row *row = &rows.items[at];
        PPU_AUTO_BUFFER labels = {0};
        for (size_t i = 0; i < row->deployment->labels.count; i++) {
            const struct ppu_pair *label = &row->deployment->labels.items[i];
            ppu_buffer_printf(&labels, "%s%s=%s", i ? " " : "", label->name, label->value);
        }
        ppu_say(notes, "%-*s  %7zu  %s  %s  %s", width, row->deployment->service, row->due,
                ppu_time_text(row->first_time).text, ppu_time_text(row->last_time).text,
                ppu_buffer_text(&labels));
        PPU_TRY(ppu_buffer_check(&labels, err));
        fresh += !row->sent_before;
    }
    ppu_say(
        notes,
        "%zu new deployment(s), unless the project has them already; new ones have a daily quota",
        fresh);
    return PPU_OK;
}

ppu_status ppu_batch_tell_plan(const struct ppu_batch *batch, struct ppu_error *err)
{
    const struct ppu_uploads *uploads = batch->uploads;
    const struct ppu_notes *notes = &batch->destination->observer->notes;
    struct ppu_connection *connection = batch->destination->connection;
    ppu_say(notes, "Dry run: nothing is sent%s%s", connection ? " to " : "",
            connection ? ppu_connection_folder_or_address(connection) : "");
    ppu_say(notes, "  project %s", connection ? ppu_connection_project(connection) : "(none)");
    bool has_own_deployments = uploads->count && uploads->items[0].series.deployment->identity;
    for (size_t i = 0;
         uploads->count && !has_own_deployments && i < uploads->items[0].deployment->labels.count;
         i++) {
        const struct ppu_pair *label = &uploads->items[0].deployment->labels.items[i];
        ppu_say(notes, "  label %s=%s", label->name, label->value);
    }
    /* For an archive the table of deployments is enough, and -verbose lists each upload. */
    bool is_brief = has_own_deployments && uploads->count > MOST_LISTED;
    for (size_t i = 0; i < uploads->count; i++) {
        const struct ppu_upload *upload = &uploads->items[i];
        if (upload->state == PPU_UPLOAD_DRY_RUN) {
            ppu_tell(
                notes, is_brief ? PPU_NOTE_DETAIL : PPU_NOTE_STATUS,
                "Would upload %s as %s: service %s, time %s, duration %s, %zu bytes; totals: %s",
                ppu_sources_text(&upload->sources).text, ppu_type_name(upload->series.type),
                upload->deployment->service, ppu_time_text_micros(upload->time_nanos).text,
                upload->duration_nanos ? ppu_amount_text(upload->duration_nanos, "ns").text
                                       : "none",
                upload->size, upload->totals);
        }
    }
    return tell_table(uploads, notes, err);
}

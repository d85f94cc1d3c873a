/* `compare -against -upload` merges the runs of each side, and uploads them with that side's commit
 * as their version. */
#include "command/compare.h"
#include "command/upload.h"

static struct ppu_stage_options options_for(struct ppu_stage_options options, const char *version)
{
    options.sources = (struct ppu_sources){0};
    options.uploads = options.prepare.merging.merges = options.deliver.merges = true;
    options.deliver.is_bulk = false;
    options.deliver.deployment.version = version;
    options.summary_file = NULL;
    return options;
}

ppu_status ppu_against_check_upload(const struct ppu_stage_options *options,
                                    const struct ppu_observer *observer, struct ppu_error *err)
{
    struct ppu_stage_options upload = options_for(*options, "");
    PPU_AUTO(ppu_destination_close) struct ppu_destination destination = {0};
    PPU_TRY(ppu_upload_open(&upload, observer, &destination, err));
    return ppu_destination_ready(&destination, err);
}

ppu_status ppu_against_upload(const struct ppu_stage_options *options,
                              const struct ppu_checkout *checkout, struct ppu_sides *sides,
                              struct ppu_comparison *comparison, struct ppu_report *report,
                              struct ppu_error *err)
{
    PPU_AUTO_FREE char *head =
        ppu_format("%s%s", checkout->head_commit.data, checkout->has_changes ? "-dirty" : "");
    if (!head) {
        return ppu_out_of_memory(err);
    }
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        struct ppu_stage_options upload =
            options_for(*options, side == PPU_BEFORE ? checkout->base_commit.data : head);
        struct ppu_path folder = sides->items[side].profiles;
        upload.sources.names = (struct ppu_names){&(char *){folder.text}, 1, 1};
        PPU_AUTO(ppu_report_free) struct ppu_report own;
        ppu_report_init(&own, report->outer);
        PPU_TRY(ppu_upload_sources(&upload, ppu_named_job(&upload), &own, err));
        for (size_t i = 0; i < own.uploads.links.count; i++) {
            const char *link = ppu_report_keep(report, own.uploads.links.items[i]);
            if (!link || !PPU_PUSH(comparison->links, link)) {
                return ppu_out_of_memory(err);
            }
        }
    }
    return PPU_OK;
}

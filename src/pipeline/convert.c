#include "pipeline/convert.h"

#include "pipeline/prepare.h"
#include "profile/health.h"

static ppu_status keep_only_result(void *context, struct ppu_result *result, struct ppu_error *err)
{
    struct ppu_result *kept = context;
    if (!kept->profile) {
        *kept = *result;
        *result = (struct ppu_result){0};
        return PPU_OK;
    }
    bool same_type = kept->type == result->type;
    return ppu_fail(
        err, PPU_FAILED, "merge each type into a file of its own; an upload takes them together",
        "cannot merge profiles of different types into one file: %s is %s, and %s is %s",
        kept->sources.items[0],
        same_type ? ppu_variant_name(kept->variant) : ppu_type_name(kept->type),
        result->sources.items[0],
        same_type ? ppu_variant_name(result->variant) : ppu_type_name(result->type));
}

ppu_status ppu_convert(const struct ppu_options *options, const struct ppu_output_format *format,
                       const struct ppu_observer *observer, struct ppu_report *report,
                       struct ppu_buffer *out, struct ppu_error *err)
{
    PPU_AUTO(ppu_result_free) struct ppu_result result = {0};
    struct ppu_consumer consumer = {
        .context = &result, .accepts_unknown_type = true, .commit = keep_only_result};
    PPU_TRY(ppu_prepare(options, &consumer, observer, report, err));
    struct ppu_health health;
    PPU_TRY(ppu_profile_health(result.profile, result.column, &health, err));
    if (health.samples == 0) {
        ppu_warn(&observer->notes, "the merged profile is empty: it has no samples");
    }
    struct ppu_sources_text sources = ppu_sources_text(&result.sources);
    struct ppu_view view = {.profile = result.profile,
                            .cancel = observer->cancel,
                            .column = result.column,
                            .type = result.type ? ppu_type_name(result.type) : NULL,
                            .sources = sources.text};
    return ppu_output_write(format, &view, out, err);
}

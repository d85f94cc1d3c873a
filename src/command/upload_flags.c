/* Refuses the flags of an upload that cannot be right, before its destination is opened. So a
 * mistake in one costs no time and sends nothing. */
#include "command/upload.h"

#include "source/layout.h"

/* Shards divide the deployments among them, so -shard needs paths that give deployments, and a
 * version that all shards agree on. */
static ppu_status check_shard(const struct ppu_stage_options *options,
                              struct ppu_layout_traits traits, struct ppu_error *err)
{
    if (!traits.has_deployment) {
        return ppu_fail(err, PPU_USAGE,
                        "capture {service} or a label with -layout, or use -keep_deployment; for "
                        "one deployment, -parallel sends faster",
                        "-shard shares out deployments, but here all profiles have the same one");
    }
    if (!traits.has_version && !options->deliver.deployment.version) {
        return ppu_fail(err, PPU_USAGE, "give every task the same -service_version",
                        "-shard needs a version, since each task would take its own starting time");
    }
    if (ppu_names_count(&options->sources.names, "-")) {
        return ppu_fail(err, PPU_USAGE, "name the file or the archive instead",
                        "-shard cannot know that every task reads the same stdin");
    }
    return options->prepare.refine.base.count
               ? ppu_fail(err, PPU_USAGE, NULL, "-shard is for many deployments, and -base for one")
               : PPU_OK;
}

ppu_status ppu_upload_open(const struct ppu_stage_options *options,
                           const struct ppu_observer *observer, struct ppu_destination *destination,
                           struct ppu_error *err)
{
    const struct ppu_sources *sources = &options->sources;
    if (sources->layout && sources->keeps_deployment) {
        return ppu_fail(err, PPU_USAGE, NULL,
                        "-layout and -keep_deployment cannot be used together");
    }
    struct ppu_layout_traits traits = {.has_deployment = sources->keeps_deployment,
                                       .has_version = sources->keeps_deployment};
    if (sources->layout) {
        PPU_AUTO(ppu_layout_drop) struct ppu_layout *layout = NULL;
        PPU_TRY(ppu_layout_new(sources->layout, &layout, err));
        traits = ppu_layout_traits(layout);
    }
    if (sources->shard.count > 1) {
        PPU_TRY(check_shard(options, traits, err));
    }
    if (traits.has_time && !options->deliver.keep_time) {
        ppu_note(&observer->notes,
                 "without -keep_time, profiles are uploaded with the current time, and not "
                 "with the {time} of their paths");
    }
    PPU_TRY(ppu_prepare_check(&options->prepare, sources, err));
    if (options->prepare.refine.diff_base.count && options->uploads &&
        !options->connection.local_folder) {
        return ppu_fail(err, PPU_USAGE,
                        "use it with merge, info or -local; -base subtracts for an upload",
                        "-diff_base is for local outputs only, since the console would add the "
                        "base's samples in");
    }
    PPU_TRY(ppu_summary_append(options->summary_file, PPU_LITERAL(""), err));
    /* Without a project the credentials are sought at once, and their lack would hide a typo. */
    if (!options->connection.project && !options->connection.local_folder) {
        PPU_TRY(ppu_sources_check_present(sources, err));
    }
    *destination = (struct ppu_destination){&options->deliver, observer,
                                            .has_many_versions = traits.has_version};
    return ppu_destination_open(destination, options->uploads ? &options->connection : NULL, err);
}

/* What the numbers and frames of known producers mean. Nothing here knows JSON. */
#ifndef PPU_FORMAT_JSON_PRODUCERS_H
#define PPU_FORMAT_JSON_PRODUCERS_H

#include "format/json/call_tree.h"

/* What a speedscope profile's name says that it measures. Austin writes several for each thread. */
enum ppu_metric { PPU_METRIC_UNSTATED, PPU_METRIC_CPU, PPU_METRIC_WALL, PPU_METRIC_MEMORY };
enum ppu_metric ppu_metric_of(struct ppu_bytes profile_name);

/* The sampled profiles of a speedscope file, in their own unit. */
struct ppu_weight_summary {
    double longest_total; /* The largest sum of one profile's weights. */
    double longest_span;  /* The largest endValue - startValue. */
    size_t most_samples;
    bool all_are_one;
    bool counts_differ; /* A profile has more weights than samples. */
};

/* Zeroed means that the file is to be believed. Both are in seconds. */
struct ppu_weight_repair {
    double weight; /* Of every sample. */
    double duration;
};

/* For a file in seconds. Says what it repairs. */
struct ppu_weight_repair ppu_weights_repair(struct ppu_reader *reader, struct ppu_bytes exporter,
                                            const struct ppu_weight_summary *summary);
/* Turns the leaves with which dotnet-trace marks the kind of time into a label. */
ppu_status ppu_dotnet_lift_markers(struct ppu_reader *reader) PPU_MUST_CHECK;
/* Bun shows an async function or a generator in two places: a wrapper at its parameters, and its
 * body. This takes the place from each wrapper, so that the two do not pass for namesakes. */
void ppu_bun_join_wrappers(struct ppu_profile *profile, const struct ppu_call_tree *tree);

#define PPU_HERMES_ROOT "[root]"
/* Takes apart Hermes's "render(app.js:10:4)", which has the place of the sample or the call. */
bool ppu_hermes_split_name(struct ppu_bytes *name, struct ppu_bytes *file, int64_t *line);

#endif

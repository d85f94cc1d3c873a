/* Holds the options of each stage side by side. A stage gets only its own. */
#ifndef PPU_COMMAND_OPTIONS_H
#define PPU_COMMAND_OPTIONS_H

#include "deliver/deliver.h"
#include "prepare/prepare.h"

/* The options borrow their strings, and own their lists. */
struct ppu_stage_options {
    struct ppu_sources sources;
    enum ppu_type type;
    const char *column;
    struct ppu_prepare_options prepare;
    bool uploads;
    struct ppu_connection_options connection;
    struct ppu_deliver_options deliver;
    const char *summary_file;
    bool strict;
};

/* Gives the job of preparing what the user named. */
static inline struct ppu_prepare_job ppu_named_job(const struct ppu_stage_options *options)
{
    return (struct ppu_prepare_job){
        .sources = &options->sources, .type = options->type, .column = options->column};
}

#endif

#include "pipeline/report.h"

#include <stdio.h>

struct ppu_sources_text ppu_sources_text(const struct ppu_source_names *sources)
{
    enum { LONGEST_NAME = 200 };
    struct ppu_sources_text out = {{0}};
    if (sources->count == 0) {
        return out;
    }
    /* The end of a long path says more than its start. */
    size_t cut = PPU_MAX(strlen(sources->items[0]), (size_t)LONGEST_NAME) - LONGEST_NAME;
    int size =
        snprintf(out.text, sizeof out.text, "%s%s", cut ? "..." : "", sources->items[0] + cut);
    if (sources->count > 1) {
        snprintf(out.text + size, sizeof out.text - (size_t)size, " and %zu more",
                 sources->count - 1);
    }
    return out;
}

void ppu_report_free(struct ppu_report *report)
{
    for (size_t i = 0; i < report->uploads.count; i++) {
        free(report->uploads.items[i].sources.items);
    }
    free(report->uploads.items);
    free(report->skipped.items);
    free(report->links.items);
    ppu_arena_free(&report->source_names);
    ppu_arena_free(&report->texts);
    *report = (struct ppu_report){0};
}

const char *ppu_report_keep(struct ppu_report *report, const char *text)
{
    return ppu_arena_copy(&report->texts, ppu_bytes_of(text));
}

ppu_status ppu_report_skip(struct ppu_report *report, const char *source, const char *reason,
                           bool is_error, struct ppu_error *err)
{
    struct ppu_skipped skipped = {ppu_report_keep(report, source), ppu_report_keep(report, reason),
                                  is_error};
    return skipped.source && skipped.reason && PPU_PUSH(report->skipped, skipped)
               ? PPU_OK
               : ppu_out_of_memory(err);
}

size_t ppu_report_count(const struct ppu_report *report, enum ppu_upload_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < report->uploads.count; i++) {
        count += report->uploads.items[i].state == state;
    }
    return count;
}

bool ppu_report_is_partial(const struct ppu_report *report)
{
    for (size_t i = 0; i < report->skipped.count; i++) {
        if (report->skipped.items[i].is_error) {
            return true;
        }
    }
    return ppu_report_count(report, PPU_UPLOAD_FAILED) > 0;
}

bool ppu_report_is_safe(const struct ppu_report *report)
{
    for (size_t i = 0; i < report->uploads.count; i++) {
        const struct ppu_upload *upload = &report->uploads.items[i];
        if (upload->state != PPU_UPLOAD_ARRIVED && !upload->is_kept) {
            return false;
        }
    }
    return report->uploads.count > 0;
}

/* Points `*text`, unless that is NULL, at a copy. False when out of memory. */
static bool adopt(struct ppu_report *report, const char **text)
{
    const char *copy = *text ? ppu_report_keep(report, *text) : NULL;
    bool adopted = copy || !*text;
    *text = copy;
    return adopted;
}

static bool add_upload(struct ppu_report *report, const struct ppu_upload *original)
{
    struct ppu_upload copy = *original;
    copy.sources = (struct ppu_source_names){0};
    bool whole = adopt(report, &copy.service) && adopt(report, &copy.name) &&
                 adopt(report, &copy.link) && adopt(report, &copy.problem);
    for (size_t i = 0; whole && i < original->sources.count; i++) {
        const char *name = original->sources.items[i];
        whole = adopt(report, &name) && PPU_PUSH(copy.sources, name);
    }
    if (!whole || !PPU_PUSH(report->uploads, copy)) {
        free(copy.sources.items);
        return false;
    }
    return true;
}

ppu_status ppu_report_add(struct ppu_report *report, const struct ppu_report *part,
                          struct ppu_error *err)
{
    const char *project = report->project ? NULL : part->project;
    const char *version = report->version ? NULL : part->version;
    bool whole = adopt(report, &project) && adopt(report, &version);
    report->project = whole && project ? project : report->project;
    report->version = whole && version ? version : report->version;
    for (size_t i = 0; whole && i < part->uploads.count; i++) {
        whole = add_upload(report, &part->uploads.items[i]);
    }
    for (size_t i = 0; whole && i < part->links.count; i++) {
        const char *link = part->links.items[i];
        whole = adopt(report, &link) && PPU_PUSH(report->links, link);
    }
    return whole ? PPU_OK : ppu_out_of_memory(err);
}

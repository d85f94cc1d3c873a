/* What a run did: a small record for each upload and for each source that was left out. */
#ifndef PPU_PIPELINE_REPORT_H
#define PPU_PIPELINE_REPORT_H

#include "base/buffer.h"
#include "base/digest.h"
#include "profile/profile.h"

/* The names belong to the report; the list of them does not. */
struct ppu_source_names {
    const char **items;
    size_t count;
    size_t capacity;
};

struct ppu_sources_text {
    char text[256];
};
/* "cpu.out" or "cpu.out and 4 more". */
struct ppu_sources_text ppu_sources_text(const struct ppu_source_names *sources);

struct ppu_spot {
    uint64_t offset;
    size_t size;
};

enum ppu_upload_state {
    PPU_UPLOAD_NOT_SENT,
    PPU_UPLOAD_ARRIVED,
    PPU_UPLOAD_ARRIVED_BEFORE, /* According to the journal. */
    PPU_UPLOAD_FAILED,
    PPU_UPLOAD_IN_DOUBT,
    PPU_UPLOAD_DRY_RUN,
    PPU_UPLOAD_LOCAL_ONLY,
};

struct ppu_upload {
    struct ppu_source_names sources;
    size_t order;
    enum ppu_type type;
    enum ppu_variant variant;
    enum ppu_upload_state state;
    uint32_t column;
    uint32_t occurrence; /* Among uploads of equal content, from 1. */
    uint32_t attempts;
    bool sent_before;
    bool is_kept;             /* On disk, as a capture whose upload failed. */
    struct ppu_digest digest; /* Of the sources' bytes; only with a journal. */
    struct ppu_spot spot;     /* In the spool. */
    size_t size;              /* As sent. */
    int64_t time_nanos;
    int64_t duration_nanos;
    const char *service;
    const char *name; /* These three may be NULL. */
    const char *link;
    const char *problem;
};

struct ppu_skipped {
    const char *source;
    const char *reason;
    bool is_error; /* Not merely a file that is no profile. */
};

/* Zeroed is empty. */
struct ppu_report {
    PPU_ARRAY(struct ppu_upload) uploads;
    PPU_ARRAY(struct ppu_skipped) skipped;
    PPU_ARRAY(const char *) links; /* Each once. */
    const char *project;           /* These two may be NULL. */
    const char *version;
    struct ppu_arena source_names; /* Apart from `texts`, since another thread fills it. */
    struct ppu_arena texts;
};

void ppu_report_free(struct ppu_report *report);
/* A copy that lives as long as the report. NULL when out of memory. */
const char *ppu_report_keep(struct ppu_report *report, const char *text);
/* Lists a source that was left out. `err` is touched only without memory. */
ppu_status ppu_report_skip(struct ppu_report *report, const char *source, const char *reason,
                           bool is_error, struct ppu_error *err) PPU_MUST_CHECK;
size_t ppu_report_count(const struct ppu_report *report, enum ppu_upload_state state);
/* Whether every profile either arrived or is kept on disk, and there is at least one. */
bool ppu_report_is_safe(const struct ppu_report *report);
/* Appends copies of the uploads and links of `part`. */
ppu_status ppu_report_add(struct ppu_report *report, const struct ppu_report *part,
                          struct ppu_error *err) PPU_MUST_CHECK;
/* Whether -keep_going passed over an error. */
bool ppu_report_is_partial(const struct ppu_report *report);

#endif

/* Each upload of a batch has a record here, which the report shows. Its bytes are in the spool. */
#ifndef PPU_DELIVER_UPLOADS_H
#define PPU_DELIVER_UPLOADS_H

#include "base/spool.h"
#include "profile/finished.h"

enum ppu_upload_state {
    PPU_UPLOAD_NOT_SENT,
    PPU_UPLOAD_ARRIVED,
    PPU_UPLOAD_ARRIVED_BEFORE, /* The journal says that an earlier run sent it. */
    PPU_UPLOAD_FAILED,
    PPU_UPLOAD_IN_DOUBT, /* It was sent, and no answer tells whether it arrived. */
    PPU_UPLOAD_DRY_RUN,
    PPU_UPLOAD_LOCAL_ONLY,
};

struct ppu_upload {
    struct ppu_source_names sources;
    const struct ppu_deployment *deployment; /* It is sent under this one, which the list owns. */
    struct ppu_series series; /* It was prepared as this, which is valid only while the batch is. */
    enum ppu_upload_state state;
    uint32_t attempts; /* The API was called so often for it, retries included. */
    size_t size;
    int64_t time_nanos;
    int64_t duration_nanos;
    const char *name; /* The server's name for it, its link and its problem may each be NULL. */
    const char *link;
    const char *problem;

    /* Only the steps of the batch use the rest. */
    bool stays_local;
    bool is_set_apart;   /* It goes to the service of its variant. */
    bool is_resumed;     /* An earlier run began it, so the journal gives its time. */
    bool is_only_listed; /* It has arrived everywhere, so it has no bytes. */
    bool is_empty;
    bool has_exact_time; /* Its time is its own, and too fine to be shared by chance. */
    unsigned done_sinks; /* Bit N is set if sink N has it. */
    uint32_t column;
    uint32_t entry_in_doubt; /* This numbers the journal's entry to send again, or is 0. */
    const char *capture_name;
    size_t order;
    struct ppu_extent extent;
    const char *totals;           /* Only a dry run spells out the totals. */
    struct ppu_input_refs inputs; /* They are listed only if there is a journal. */
};

struct ppu_uploads {
    struct ppu_upload *items;
    size_t count;
    size_t capacity;
    PPU_KEYED_ARRAY(const char *) links; /* Each link is here once. */
    struct ppu_deployments deployments;
    struct ppu_arena texts;
};

void ppu_upload_free(struct ppu_upload *upload);
/* Gives the upload the list's own copy of `model`. */
ppu_status ppu_upload_set_deployment(struct ppu_uploads *uploads, struct ppu_upload *upload,
                                     const struct ppu_deployment *model, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_uploads_free(struct ppu_uploads *uploads);
size_t ppu_uploads_count(const struct ppu_uploads *uploads, enum ppu_upload_state state);

#endif

/* The record that makes a run resumable (docs/stored-formats.md). */
#ifndef PPU_PIPELINE_JOURNAL_H
#define PPU_PIPELINE_JOURNAL_H

#include "pipeline/report.h"

struct ppu_journal;

/* Creates and locks the file, and cuts off a torn last line. With `read_only` it changes nothing,
 * and a missing file is an empty journal. */
ppu_status ppu_journal_open(const char *path, bool read_only, struct ppu_journal **journal,
                            struct ppu_error *err) PPU_MUST_CHECK;
/* A journal without a file. `*whole_size` gets the size without a torn last line. */
ppu_status ppu_journal_parse(struct ppu_bytes content, struct ppu_journal **journal,
                             size_t *whole_size, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_journal_close(struct ppu_journal *journal);

/* The version that the first run for this project and service used, or NULL. */
const char *ppu_journal_version(const struct ppu_journal *journal, const char *project,
                                const char *service);
ppu_status ppu_journal_set_version(struct ppu_journal *journal, const char *project,
                                   const char *service, const char *version, struct ppu_error *err)
    PPU_MUST_CHECK;

/* Numbers the upload among those of equal content. If an earlier run began it, sets its time, and
 * its state or `sent_before`. */
ppu_status ppu_journal_look_up(struct ppu_journal *journal, const char *project,
                               struct ppu_upload *upload, struct ppu_error *err) PPU_MUST_CHECK;

enum ppu_begun { PPU_BEGUN_NOWHERE, PPU_BEGUN_IN_SERVICE, PPU_BEGUN_IN_VARIANT };

/* Whether an earlier run began an upload of this content and type, under its service or under
 * SERVICE-VARIANT. It changes nothing, so threads may call it together. */
ppu_status ppu_journal_find_service(const struct ppu_journal *journal, const char *project,
                                    const struct ppu_upload *upload, enum ppu_begun *begun,
                                    struct ppu_error *err) PPU_MUST_CHECK;
/* Whether an earlier run used a time within this microsecond. */
bool ppu_journal_used_time(const struct ppu_journal *journal, int64_t time_nanos);

/* Thread-safe. The first is on the disk when it returns. After one fails, all fail. */
ppu_status ppu_journal_begin(struct ppu_journal *journal, const char *project,
                             const struct ppu_upload *upload, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_journal_done(struct ppu_journal *journal, const char *project,
                            const struct ppu_upload *upload, struct ppu_error *err) PPU_MUST_CHECK;

#endif

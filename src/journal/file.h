/* The journal as a file: a header, and then lines with a checksum that are only appended. */
#ifndef PPU_JOURNAL_FILE_H
#define PPU_JOURNAL_FILE_H

#include "base/buffer.h"

struct ppu_journal_file {
    const char *path;
    int fd;
    bool read_only;
    bool is_version_1;
    struct ppu_error failure; /* Of a write. Half a line must stay the last, so it sticks. */
};

/* Gets a line without its checksum, and returns PPU_BAD_PROFILE if it makes no sense. */
typedef ppu_status ppu_journal_line_taker(void *context, struct ppu_bytes line,
                                          struct ppu_error *err);

/* Creates and locks the file, reads it, and cuts off a torn last line. With `read_only` it changes
 * nothing, and a missing file is empty. Close it on failure too. */
ppu_status ppu_journal_file_open(struct ppu_journal_file *file, ppu_journal_line_taker *take,
                                 void *context, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_journal_file_append(struct ppu_journal_file *file, const struct ppu_buffer *text,
                                   bool sync, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_journal_file_close(struct ppu_journal_file *file);

#endif

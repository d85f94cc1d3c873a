/* A journal's file is a header, and then lines with a checksum that are only appended. */
#ifndef PPU_JOURNAL_FILE_H
#define PPU_JOURNAL_FILE_H

#include "journal/journal.h"

#include <sys/types.h>

/* Gets a line without its checksum, and returns PPU_BAD_PROFILE if it makes no sense. */
typedef ppu_status ppu_journal_line_taker(void *context, struct ppu_bytes line,
                                          struct ppu_error *err);

/* Fill in the first three fields, set `fd` to -1, and zero the rest. */
struct ppu_journal_file {
    const struct ppu_journal_options *options;
    ppu_journal_line_taker *take;
    void *context;
    int fd;
    off_t whole_size; /* The complete lines that have been read take so many bytes. */
    size_t line_count;
    bool has_earlier_header;
    bool has_turn;
    struct ppu_error failure; /* A failed write sticks, so that a torn line stays the last. */
};

/* Creates and locks the file, takes its lines, and cuts off a torn last one. Close it on failure
 * too. */
ppu_status ppu_journal_file_open(struct ppu_journal_file *file, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Call this before appending. If runs share the file, it waits for the others, and takes the lines
 * that they have added. */
ppu_status ppu_journal_file_begin_turn(struct ppu_journal_file *file, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Lets the other runs append again. It does nothing outside a turn. */
void ppu_journal_file_end_turn(struct ppu_journal_file *file);
/* Writes the line, and takes it like any other. */
ppu_status ppu_journal_file_append(struct ppu_journal_file *file, const struct ppu_buffer *text,
                                   bool sync, struct ppu_error *err) PPU_MUST_CHECK;
/* Replaces the file with those of its lines that `keeps` wants, unless another run has it open.
 * Afterwards the file is good only for closing. */
ppu_status ppu_journal_file_filter(struct ppu_journal_file *file,
                                   bool (*keeps)(void *context, struct ppu_bytes line),
                                   void *context, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_journal_file_close(struct ppu_journal_file *file);

#endif

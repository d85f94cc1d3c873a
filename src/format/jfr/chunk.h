/* One chunk of a recording: its header, and its values as its metadata describes them. */
#ifndef PPU_FORMAT_JFR_CHUNK_H
#define PPU_FORMAT_JFR_CHUNK_H

#include "format/jfr/metadata.h"

enum { PPU_JFR_HEADER_SIZE = 68 };

struct ppu_jfr_header {
    uint64_t major;
    uint64_t minor;
    uint64_t size;
    uint64_t checkpoint_offset;
    uint64_t metadata_offset;
    int64_t start_nanos;
    int64_t duration_nanos;
    int64_t start_ticks;
    int64_t ticks_per_second;
    bool is_being_written; /* From JDK 14, the header then describes the part that was flushed. */
};

struct ppu_jfr_chunk {
    struct ppu_bytes bytes;
    struct ppu_jfr_header header;
    struct ppu_jfr_metadata metadata;
    const struct ppu_jfr_type *string_type;
    size_t bytes_looked_up; /* Many references can share one long value. */
};

/* An event or a pool's value. A role that its type lacks is 0. A string, array or struct is given
 * by its offset in the chunk, and a float by its bits. */
struct ppu_jfr_record {
    const struct ppu_jfr_type *type;
    uint64_t values[PPU_JFR_ROLE_COUNT];
};

/* What `bytes` is too short for is 0. */
struct ppu_jfr_header ppu_jfr_header_parse(struct ppu_bytes bytes);
/* Reads the metadata of a chunk that has its bytes and header. */
ppu_status ppu_jfr_chunk_open(struct ppu_jfr_chunk *chunk, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_jfr_chunk_free(struct ppu_jfr_chunk *chunk);
/* Notes where the values of a checkpoint's pools lie. `cursor` is past the event's type. */
ppu_status ppu_jfr_checkpoint_read(struct ppu_jfr_chunk *chunk, struct ppu_jfr_cursor *cursor,
                                   struct ppu_error *err) PPU_MUST_CHECK;

/* Sets the roles that record->type has. */
void ppu_jfr_record_read(const struct ppu_jfr_chunk *chunk, struct ppu_jfr_cursor *cursor,
                         struct ppu_jfr_record *record);
/* The pool's value, or a record without a type if it has none. `type` may be NULL. */
struct ppu_jfr_record ppu_jfr_look_up(struct ppu_jfr_chunk *chunk, const struct ppu_jfr_type *type,
                                      uint64_t key);
/* Appends the text of a field: a string, or the name of what it refers to. */
void ppu_jfr_add_text(struct ppu_jfr_chunk *chunk, const struct ppu_jfr_record *record,
                      enum ppu_jfr_role role, struct ppu_buffer *out);
/* The value of a field that may be an integer, a float or a double. */
double ppu_jfr_real(const struct ppu_jfr_record *record, enum ppu_jfr_role role);

#endif

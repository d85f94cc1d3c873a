/* What the formats that came before profile.proto have in common. */
#ifndef PPU_FORMAT_LEGACY_H
#define PPU_FORMAT_LEGACY_H

#include "format/reader.h"

/* The four columns of a heap profile, as ppu_reader_columns takes them. */
extern const char *const ppu_legacy_heap_columns[];

/* The places in that order of the two pairs of a count and its bytes. */
enum { PPU_HEAP_ALLOCATED = 0, PPU_HEAP_IN_USE = 2, PPU_HEAP_VALUES = 4 };

/* Sets the type, and the profiler's own frames that pprof drops for it. */
void ppu_legacy_declare(struct ppu_profile *profile, enum ppu_type type);
/* Reads "COUNT: BYTES [COUNT: BYTES]", which has what is in use first. */
bool ppu_legacy_scan_heap_counts(struct ppu_bytes *line, int64_t values[PPU_HEAP_VALUES]);
/* Estimates the true count and bytes from those sampled once every `rate` bytes on average. */
void ppu_legacy_unsample(struct ppu_reader *reader, int64_t count_and_bytes[2], int64_t rate);
void ppu_legacy_label_size(struct ppu_reader *reader, const int64_t count_and_bytes[2]);
/* Pushes "0x1 0x2 ...", the rest of the current line, each less `adjustment`. */
ppu_status ppu_legacy_push_addresses(struct ppu_reader *reader, struct ppu_bytes addresses,
                                     uint64_t adjustment) PPU_MUST_CHECK;
/* Builds the stack from "@ 0x1 0x2 ...", or from the "#" lines below it where Go wrote them. */
ppu_status ppu_legacy_read_stack(struct ppu_reader *reader, struct ppu_bytes addresses)
    PPU_MUST_CHECK;
/* Calls `read_sample` for each line up to the memory map or the next profile, then reads the map.
 */
ppu_status ppu_legacy_read_body(struct ppu_reader *reader,
                                ppu_status (*read_sample)(struct ppu_reader *, void *),
                                void *context) PPU_MUST_CHECK;
/* Names the frames of a Java profile from the lines "0xID NAME (FILE:LINE)" that end it. */
ppu_status ppu_java_read_names(struct ppu_reader *reader) PPU_MUST_CHECK;

#endif

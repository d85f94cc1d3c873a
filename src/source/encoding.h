/* Unpacks objects that are stored with `Content-Encoding: gzip`. */
#ifndef PPU_SOURCE_ENCODING_H
#define PPU_SOURCE_ENCODING_H

#include "source/kind.h"

/* The entry's bytes are either all in file.data, or all in the file rest.fd. `limit` is on what
 * one input may unpack to. */
ppu_status ppu_entry_undo_encoding(struct ppu_entry *entry, size_t limit, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif

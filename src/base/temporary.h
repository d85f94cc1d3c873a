/* Room in the temporary folder, for files that can grow large. */
#ifndef PPU_BASE_TEMPORARY_H
#define PPU_BASE_TEMPORARY_H

#include "base/buffer.h"

/* Fails if the folder is known to have no room for `size` more bytes. */
ppu_status ppu_temporary_check_room(uint64_t size, struct ppu_error *err) PPU_MUST_CHECK;
/* Appends to a file from ppu_file_open_unlinked. Where the folder is memory, it fails before the
 * kernel would kill the process. */
ppu_status ppu_temporary_append(int fd, struct ppu_bytes bytes, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif

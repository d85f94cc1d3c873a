#include "base/spool.h"

#include "base/file.h"
#include "base/temporary.h"

#include <errno.h>
#include <unistd.h>

enum { MOST_IN_MEMORY = 2 * 1024 * 1024 };

ppu_status ppu_spool_add(struct ppu_spool *spool, struct ppu_bytes bytes, struct ppu_extent *extent,
                         struct ppu_error *err)
{
    *extent = (struct ppu_extent){spool->start.size + spool->file_size, bytes.size};
    if (!spool->has_file && spool->start.size + bytes.size <= MOST_IN_MEMORY) {
        ppu_buffer_add(&spool->start, bytes);
        return ppu_buffer_check(&spool->start, err);
    }
    if (!spool->has_file) {
        PPU_TRY(ppu_file_open_unlinked(&spool->fd, err));
        spool->has_file = true;
    }
    PPU_TRY(ppu_temporary_append(spool->fd, bytes, err));
    spool->file_size += bytes.size;
    return PPU_OK;
}

ppu_status ppu_spool_read(const struct ppu_spool *spool, struct ppu_extent extent,
                          struct ppu_buffer *out, struct ppu_error *err)
{
    if (!ppu_buffer_reserve(out, extent.size)) {
        return ppu_out_of_memory(err);
    }
    struct ppu_bytes held =
        ppu_bytes_head(ppu_bytes_skip(ppu_buffer_bytes(&spool->start), extent.offset), extent.size);
    ppu_buffer_add(out, held);
    for (size_t done = held.size; done < extent.size;) {
        ssize_t got = pread(spool->fd, out->data + out->size, extent.size - done,
                            (off_t)(extent.offset + done - spool->start.size));
        if (got == 0 || (got < 0 && errno != EINTR)) {
            return ppu_fail_errno(err, "cannot read the spool file");
        }
        done += (size_t)PPU_MAX(got, 0);
        out->size += (size_t)PPU_MAX(got, 0);
    }
    return PPU_OK;
}

void ppu_spool_free(struct ppu_spool *spool)
{
    if (spool->has_file) {
        close(spool->fd);
    }
    ppu_buffer_free(&spool->start);
    *spool = (struct ppu_spool){0};
}

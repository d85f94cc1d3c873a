/* Compression and archives. */
#include "fuzz.h"

#include "base/decompress.h"
#include "base/file.h"
#include "format/format.h"
#include "source/archive.h"

#include <sys/mman.h>
#include <unistd.h>

enum { STEP = 4096, HEAD = 1024, MOST_MEMBERS = 64 };

static ppu_status inflate_in_steps(struct ppu_bytes input, struct ppu_buffer *out)
{
    struct ppu_error err;
    struct ppu_inflater *inflater = ppu_inflater_new(input);
    REQUIRE(inflater);
    ppu_status status = PPU_OK;
    for (bool moved = true; moved && status == PPU_OK && out->size <= FUZZ_MOST_UNPACKED;) {
        size_t unread = input.size;
        size_t written = out->size;
        REQUIRE(ppu_buffer_reserve(out, STEP));
        status = ppu_inflater_step(inflater, &input, out, &err);
        moved = input.size != unread || out->size != written;
    }
    status = status == PPU_OK ? ppu_inflater_finish(inflater, &err) : status;
    ppu_inflater_free(inflater);
    return status;
}

static bool load(struct ppu_bytes bytes)
{
    PPU_AUTO_BUFFER data = {0};
    PPU_AUTO(ppu_loaded_free) struct ppu_loaded loaded = {0};
    struct ppu_read_options options = {.max_size = FUZZ_MOST_UNPACKED};
    struct ppu_error err;
    ppu_buffer_add(&data, bytes);
    return ppu_format_load(&data, &options, &loaded, NULL, &err) == PPU_OK;
}

bool fuzz_compression(struct ppu_bytes input)
{
    if (!ppu_compression_of(input)) {
        return false;
    }
    PPU_AUTO_BUFFER whole = {0};
    PPU_AUTO_BUFFER stepped = {0};
    struct ppu_error err;
    ppu_status status = ppu_decompress(input, FUZZ_MOST_UNPACKED, &whole, NULL, NULL, &err);
    if (inflate_in_steps(input, &stepped) == PPU_OK && stepped.size <= FUZZ_MOST_UNPACKED) {
        REQUIRE(status == PPU_OK);
        REQUIRE(ppu_bytes_equal(ppu_buffer_bytes(&whole), ppu_buffer_bytes(&stepped)));
    }
    REQUIRE(status != PPU_OK || whole.size <= FUZZ_MOST_UNPACKED);
    return status == PPU_OK && load(input);
}

static bool is_archive(struct ppu_bytes start, const char *name)
{
    bool recognized = false;
    struct ppu_error err;
    REQUIRE(ppu_archive_recognize(start, name, &recognized, &err) == PPU_OK);
    return recognized;
}

static bool read_archive(struct ppu_buffer *start, struct ppu_stream rest, unsigned nesting)
{
    struct ppu_archive *archive = NULL;
    struct ppu_error err;
    ppu_status status = ppu_archive_open(start, &rest, &archive, &err);
    for (size_t i = 0; status == PPU_OK && i < MOST_MEMBERS; i++) {
        struct ppu_member member;
        status = ppu_archive_next(archive, &member, &err);
        if (status != PPU_OK || !member.path) {
            break;
        }
        struct ppu_stream inner = {.fd = -1, .archive = archive};
        PPU_AUTO_BUFFER content = {0};
        status = ppu_stream_read(&inner, HEAD, &content, &err);
        if (status == PPU_OK && nesting < 2 &&
            is_archive(ppu_buffer_bytes(&content), member.path)) {
            status = read_archive(&content, inner, nesting + 1) ? PPU_OK : PPU_BAD_PROFILE;
        } else if (status == PPU_OK) {
            status = ppu_stream_read(&inner, FUZZ_MOST_UNPACKED, &content, &err);
            REQUIRE(content.size <= FUZZ_MOST_UNPACKED);
        }
    }
    ppu_archive_free(archive);
    ppu_fd_close(&rest.fd);
    return status == PPU_OK;
}

bool fuzz_archive(struct ppu_bytes input)
{
    struct ppu_bytes head = ppu_bytes_head(input, HEAD);
    if (!is_archive(head, "input.tar")) {
        return false;
    }
    struct ppu_error err;
    int fd = memfd_create("archive", MFD_CLOEXEC);
    REQUIRE(fd >= 0 && ppu_fd_write(fd, input, &err) == PPU_OK);
    REQUIRE(lseek(fd, (off_t)head.size, SEEK_SET) >= 0);
    PPU_AUTO_BUFFER start = {0};
    ppu_buffer_add(&start, head);
    return read_archive(&start, (struct ppu_stream){.fd = fd}, 0);
}

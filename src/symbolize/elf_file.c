#include "symbolize/elf_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <pthread.h>
#include <strings.h>
#include <sys/stat.h>

void ppu_elf_free(struct ppu_elf *elf)
{
    if (elf) {
        ppu_dwarf_free(elf->dwarf);
        elf_end(elf->handle);
        free(elf->code_segments.items);
        free(elf->symbol_names.items);
        free(elf->symbol_ranges.items);
        ppu_keyed_free(&elf->spans);
        free(elf->frames.items);
        free(elf->path);
        free(elf);
    }
}

static void drop_elf(struct ppu_elf **elf)
{
    ppu_elf_free(*elf);
}

static void set_up_libelf(void)
{
    elf_version(EV_CURRENT);
}

static void read_sections(struct ppu_elf *elf)
{
    size_t names = 0;
    elf_getshdrstrndx(elf->handle, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf->handle, section)) && gelf_getshdr(section, &header);) {
        struct ppu_bytes name = ppu_bytes_of(elf_strptr(elf->handle, names, header.sh_name));
        elf->is_go |= ppu_is_one_of(name, ".go.buildinfo .note.go.buildid");
        if (header.sh_type == SHT_PROGBITS) {
            elf->has_code |= (header.sh_flags & SHF_EXECINSTR) != 0;
            elf->has_dwarf |=
                ppu_bytes_is(name, ".debug_info") || ppu_bytes_is(name, ".zdebug_info");
        } else if (header.sh_type == SHT_SYMTAB ||
                   (header.sh_type == SHT_DYNSYM && !elf->has_full_symbol_table)) {
            elf->symbol_section = section;
            elf->has_full_symbol_table = header.sh_type == SHT_SYMTAB;
        }
    }
}

static bool read_segments(struct ppu_elf *elf)
{
    elf->lowest_address = UINT64_MAX;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf->handle, i, &segment); i++) {
        if (segment.p_type == PT_LOAD) {
            elf->lowest_address = PPU_MIN(elf->lowest_address, segment.p_vaddr);
            elf->highest_address = PPU_MAX(elf->highest_address, segment.p_vaddr + segment.p_memsz);
            if ((segment.p_flags & PF_X) && !PPU_PUSH(elf->code_segments, segment)) {
                return false;
            }
        }
    }
    return true;
}

/* The file is mapped, so that its descriptor need not stay open. */
static bool read_headers(struct ppu_elf *elf, int fd)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_libelf);
    elf->handle = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (!elf->handle || !gelf_getehdr(elf->handle, &elf->header) ||
        (elf->header.e_type != ET_EXEC && elf->header.e_type != ET_DYN) ||
        elf_cntl(elf->handle, ELF_C_FDREAD) != 0) {
        elf_end(PPU_TAKE(elf->handle));
        return true;
    }
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(elf->handle, &id);
    if (size > 0 && size <= PPU_MOST_BUILD_ID_BYTES) {
        ppu_hex(elf->build_id, id, (size_t)size);
    }
    read_sections(elf);
    return read_segments(elf);
}

static int64_t nanos_of(struct timespec time)
{
    return PPU_MAX(PPU_MIN(time.tv_sec, INT64_MAX / PPU_SECOND - 1), 0) * PPU_SECOND + time.tv_nsec;
}

ppu_status ppu_elf_open(const char *path, struct ppu_bytes content, struct ppu_elf **elf,
                        struct ppu_error *err)
{
    PPU_AUTO(drop_elf) struct ppu_elf *fresh = ppu_calloc(1, sizeof *fresh);
    if (!fresh || !(fresh->path = ppu_strdup(path))) {
        return ppu_out_of_memory(err);
    }
    PPU_AUTO_FD fd = -1;
    struct stat info;
    if (content.size) {
        PPU_TRY(ppu_file_open_unlinked(&fd, err));
        PPU_TRY_AT(ppu_fd_write(fd, content, err), err, "a temporary copy of %s", path);
    } else if (stat(path, &info) == 0 && S_ISREG(info.st_mode)) {
        /* A profile may name a device or a pipe, which must not even be opened. */
        fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        fresh->modified_nanos = nanos_of(info.st_mtim);
        fresh->changed_nanos = nanos_of(info.st_ctim);
        fresh->inode = (uint32_t)info.st_ino;
    }
    if (fd >= 0 && !read_headers(fresh, fd)) {
        return ppu_out_of_memory(err);
    }
    *elf = PPU_TAKE(fresh);
    return PPU_OK;
}

bool ppu_build_id_equal(const char *a, const char *b)
{
    size_t common = PPU_MIN(strlen(a), strlen(b));
    const char *rest = a[common] ? a + common : b + common;
    return common && strncasecmp(a, b, common) == 0 && !rest[strspn(rest, "0")];
}

uint32_t ppu_elf_checksum(const struct ppu_elf *elf)
{
    size_t size = 0;
    const char *content = elf_rawfile(elf->handle, &size);
    return content ? libdeflate_crc32(0, content, size) : 0;
}

static bool holds_code(const struct ppu_elf *elf, uint64_t address)
{
    for (size_t i = 0; i < elf->code_segments.count; i++) {
        if (address - elf->code_segments.items[i].p_vaddr < elf->code_segments.items[i].p_memsz) {
            return true;
        }
    }
    return false;
}

static bool is_made_up(const struct ppu_mapping *mapping)
{
    return !mapping->start && !mapping->offset && (!mapping->limit || mapping->limit >= INT64_MAX);
}

static bool is_whole_image(const struct ppu_mapping *mapping)
{
    return mapping->limit - mapping->start == PPU_WHOLE_IMAGE_SIZE && !mapping->offset;
}

static uint64_t round_up(uint64_t size, uint64_t page)
{
    return (size + page - 1) & ~(page - 1);
}

bool ppu_elf_fits(const struct ppu_elf *elf, const struct ppu_mapping *mapping)
{
    uint64_t size = mapping->limit - mapping->start;
    bool fits = !elf->has_code || !size || is_made_up(mapping) || is_whole_image(mapping);
    for (uint64_t page = 4096; page <= 65536; page *= 4) {
        /* A loader first maps the room for all segments, and perf records that too. */
        fits |= !mapping->offset &&
                size == round_up(elf->highest_address, page) - (elf->lowest_address & ~(page - 1));
        /* Only the end counts, since some writers move the start back to that of the file. */
        for (size_t i = 0; i < elf->code_segments.count; i++) {
            const GElf_Phdr *segment = &elf->code_segments.items[i];
            fits |= ((mapping->start | mapping->offset) & (page - 1)) == 0 &&
                    round_up(mapping->offset + size, 4096) ==
                        round_up(segment->p_offset + segment->p_filesz, page);
        }
    }
    return fits;
}

/* Without file offsets, the mapping must be the one code segment, or start with the file. */
static bool translate_by_size(const struct ppu_elf *elf, const struct ppu_mapping *mapping,
                              uint64_t address, uint64_t *translated)
{
    if (elf->code_segments.count != 1) {
        return false;
    }
    const GElf_Phdr *segment = elf->code_segments.items;
    for (uint64_t page = 4096; page <= 65536; page *= 4) {
        uint64_t first = segment->p_vaddr & ~(page - 1);
        uint64_t end = round_up(segment->p_vaddr + segment->p_memsz, page);
        if (mapping->limit - mapping->start == end - first) {
            *translated = address - mapping->start + first;
            return holds_code(elf, *translated);
        }
    }
    *translated = address - mapping->start + elf->lowest_address;
    return mapping->offset == 0 && holds_code(elf, *translated);
}

bool ppu_elf_translate(const struct ppu_elf *elf, const struct ppu_mapping *mapping,
                       uint64_t address, uint64_t *translated)
{
    /* The kernel is linked at a fixed address and then moved, by an amount that we lack. */
    if (address > INT64_MAX) {
        return false;
    }
    *translated = address;
    if (is_made_up(mapping) || (elf->header.e_type == ET_EXEC && holds_code(elf, address))) {
        return holds_code(elf, address);
    }
    if (address < mapping->start || address >= mapping->limit) {
        return false;
    }
    if (is_whole_image(mapping)) {
        *translated = address - mapping->start + elf->lowest_address;
        return holds_code(elf, *translated);
    }
    if (!elf->has_code) {
        return translate_by_size(elf, mapping, address, translated);
    }
    uint64_t offset = address - mapping->start + mapping->offset;
    for (size_t i = 0; i < elf->code_segments.count; i++) {
        const GElf_Phdr *segment = &elf->code_segments.items[i];
        if (offset - segment->p_offset < segment->p_filesz) {
            *translated = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

/* One executable, shared library or separate debug file. */
#ifndef PPU_SYMBOLIZE_ELF_FILE_H
#define PPU_SYMBOLIZE_ELF_FILE_H

#include "profile/profile.h"
#include "symbolize/dwarf_index.h"
#include "symbolize/ranges.h"

#include <gelf.h>

enum { PPU_MOST_BUILD_ID_BYTES = 64 };

struct ppu_frame_span {
    size_t first, count;
};

struct ppu_elf {
    char *path;
    Elf *handle; /* NULL if the file is missing, or no executable or library. */
    int64_t modified_nanos;
    int64_t changed_nanos; /* Unlike the above, `cp -p` cannot set it back. */
    uint32_t inode;        /* Its low bits, as in a mapping. */
    char build_id[2 * PPU_MOST_BUILD_ID_BYTES + 1];
    bool has_dwarf;
    bool has_code; /* A separate debug file has none, and its file offsets mean nothing. */
    bool has_full_symbol_table;
    bool is_go;

    /* Private. */
    GElf_Ehdr header;
    PPU_ARRAY(GElf_Phdr) code_segments;
    uint64_t lowest_address;
    uint64_t highest_address;
    Elf_Scn *symbol_section;
    bool has_read_symbols;
    PPU_ARRAY(const char *) symbol_names;
    struct ppu_ranges symbol_ranges;
    struct ppu_dwarf *dwarf;
    PPU_KEYED_ARRAY(struct ppu_frame_span) spans; /* By address. */
    struct ppu_source_frames frames;
};

/* A file that is not usable is no error: `handle` is then NULL. Unless `content` is empty, it
 * stands in for the file. */
ppu_status ppu_elf_open(const char *path, struct ppu_bytes content, struct ppu_elf **elf,
                        struct ppu_error *err) PPU_MUST_CHECK;
void ppu_elf_free(struct ppu_elf *elf);
/* Ignores case, and the zeros with which perf pads short ids. */
bool ppu_build_id_equal(const char *a, const char *b);
/* The CRC-32 of the whole file, which is what .gnu_debuglink records. */
uint32_t ppu_elf_checksum(const struct ppu_elf *elf);

/* Where a symbol that the file defines lies, from the start of its first mapping. */
bool ppu_elf_find_symbol(const struct ppu_elf *elf, const char *name, uint64_t *offset);
/* False if loading the file cannot have given a mapping of this size. */
bool ppu_elf_fits(const struct ppu_elf *elf, const struct ppu_mapping *mapping);
/* Turns an address in the profiled process into the one that the file's tables use. False if it
 * lies outside the file's code. */
bool ppu_elf_translate(const struct ppu_elf *elf, const struct ppu_mapping *mapping,
                       uint64_t address, uint64_t *translated);
/* Does now what the first ppu_elf_find would have to. */
void ppu_elf_preload(struct ppu_elf *elf);
/* The frames at a translated address, innermost first, valid until the next call. Answers are
 * remembered. `code`, the same binary, lends its symbols if `elf` has none. */
ppu_status ppu_elf_find(struct ppu_elf *elf, struct ppu_elf *code, uint64_t address,
                        const struct ppu_source_frame **frames, size_t *count,
                        struct ppu_error *err) PPU_MUST_CHECK;

#endif

/* ELF files, their DWARF, and mangled names. */
#include "fuzz.h"

#include "symbolize/demangle.h"
#include "symbolize/elf_file.h"

enum { LOOKUPS = 128 };

static bool look_up_code(struct ppu_elf *elf)
{
    bool found = false;
    for (uint64_t i = 0; elf->code_segments.count && i < LOOKUPS; i++) {
        const GElf_Phdr *code = &elf->code_segments.items[0];
        struct ppu_mapping mapping = {.start = 0x10000, .limit = 0x20000, .offset = code->p_offset};
        uint64_t address = 0;
        const struct ppu_source_frame *frames = NULL;
        size_t count = 0;
        struct ppu_error err;
        if (ppu_elf_translate(elf, &mapping, mapping.start + i * code->p_filesz / LOOKUPS,
                              &address) &&
            ppu_elf_find(elf, elf, address, &frames, &count, &err) == PPU_OK) {
            found |= count > 0;
        }
    }
    return found;
}

bool fuzz_symbols(struct ppu_bytes input)
{
    if (!ppu_bytes_starts(input, ELFMAG)) {
        PPU_AUTO_FREE char *symbol = ppu_strndup(input.data, input.size);
        PPU_AUTO_BUFFER name = {0};
        REQUIRE(symbol);
        return ppu_demangle(symbol, (enum ppu_demangling)(input.size % PPU_DEMANGLE_NONE), &name);
    }
    struct ppu_elf *elf = NULL;
    struct ppu_error err;
    REQUIRE(ppu_elf_open("input", input, &elf, &err) == PPU_OK);
    bool found = elf->handle && look_up_code(elf);
    ppu_elf_free(elf);
    return found;
}

/* ELF files, their DWARF, mangled names, and the replies of symbol servers. */
#include "peer.h"

#include "symbolize/debuginfod.h"
#include "symbolize/demangle.h"
#include "symbolize/elf_file.h"
#include "symbolize/remote.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define BUILD_ID "0123456789abcdef"

enum { LOOKUPS = 128, ADDRESSES = 402 /* More than one GET takes. */ };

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

/* Whether a line of the script is just this address and this name. */
static bool has_line(struct ppu_bytes script, uint64_t address, const char *name)
{
    char digits[17];
    size_t count = (size_t)snprintf(digits, sizeof digits, "%.0" PRIx64, address);
    while (script.size) {
        struct ppu_bytes line = ppu_bytes_cut(&script, '\n');
        if (!ppu_bytes_starts(line, "0x")) {
            continue;
        }
        for (line = ppu_bytes_skip(line, 2); ppu_bytes_starts(line, "0");) {
            line = ppu_bytes_skip(line, 1);
        }
        if (line.size > count && strncasecmp(line.data, digits, count) == 0 &&
            ppu_is_space(line.data[count]) &&
            ppu_bytes_is(ppu_bytes_trim(ppu_bytes_skip(line, count)), name)) {
            return true;
        }
    }
    return false;
}

static void count_warning(void *count, const struct ppu_note *note)
{
    *(size_t *)count += note->level == PPU_NOTE_WARNING;
}

bool fuzz_symbolz(struct ppu_bytes input)
{
    fuzz_peer = (struct fuzz_peer){.script = input};
    uint64_t addresses[ADDRESSES];
    for (uint64_t i = 0; i < ADDRESSES; i++) {
        addresses[i] = i - 1; /* From the highest, through 0. */
    }
    PPU_AUTO(ppu_symbol_servers_free) struct ppu_symbol_servers servers = {0};
    struct ppu_symbol_server *server;
    struct ppu_error err;
    size_t warnings = 0;
    const struct ppu_notes notes = {count_warning, &warnings};
    REQUIRE(ppu_symbol_server_for(&servers, FUZZ_ORIGIN "/pprof/heap", &server, &err) == PPU_OK);
    REQUIRE(ppu_symbol_server_ask(server, NULL, addresses, ADDRESSES, &notes, &err) == PPU_OK);
    size_t requests = fuzz_peer.requests;
    REQUIRE(ppu_symbol_server_ask(server, NULL, addresses, ADDRESSES, &notes, &err) == PPU_OK);
    REQUIRE(requests && fuzz_peer.requests == requests && warnings == server->has_failed);
    bool found = false;
    for (size_t i = 0; i < ADDRESSES; i++) {
        const char *name = ppu_symbol_server_name(server, addresses[i]);
        REQUIRE(!name || (*name && strcmp(name, "??") != 0 && has_line(input, addresses[i], name)));
        found |= name != NULL;
    }
    return found && !server->has_failed;
}

/* The replies of two servers. There is no cache, since the environment names none. */
bool fuzz_debuginfod(struct ppu_bytes input)
{
    fuzz_peer = (struct fuzz_peer){.script = input};
    REQUIRE(setenv("DEBUGINFOD_URLS", FUZZ_ORIGIN "/a " FUZZ_ORIGIN "/b/", 1) == 0);
    const struct ppu_debuginfod_query query = {.build_id = BUILD_ID, .binary = "program"};
    struct ppu_elf *elf;
    struct ppu_error err;
    REQUIRE(ppu_debuginfod_find(&query, &elf, &err) == PPU_OK);
    REQUIRE(elf ? elf->handle && ppu_build_id_equal(elf->build_id, BUILD_ID)
                : fuzz_peer.requests == 2);
    bool found = elf && look_up_code(elf);
    ppu_elf_free(elf);
    return found;
}

/* The offsets come from each version's headers. They hold for all of its patch releases, but for
 * those of the runtime and the interpreter, which from 3.13 on we read from _Py_DebugOffsets. */
#include "capture/python/layout.h"

#include "base/path.h"
#include "capture/proc.h"
#include "format/scan.h"
#include "symbolize/elf_file.h"

#include <sys/uio.h>

/* clang-format off */
static const struct ppu_python_layout layouts[] = {
    /*   runtime    thread               frame            code                         string */
    { 8, 32, 0,  8, 24, 176,   0,   0, 0, 24, 32, 104,  0, 36, 40, 104, 112, 120,   0, 48, 72, 0},
    { 9, 32, 0,  8, 24, 176,   0,   0, 0, 24, 32, 104,  0, 36, 40, 104, 112, 120,   0, 48, 72, 0},
    {10, 32, 0,  8, 24, 176,   0,   0, 0, 24, 32,  96,  0, 36, 40, 104, 112, 120,   0, 48, 72, 0},
    {11, 40, 0, 16, 56, 152, 160, 304, 8, 48, 32,  56, 69, 48, 72, 112, 128, 136, 184, 48, 72, 0},
    {12, 40, 0, 72, 56, 136, 144, 240, 0,  8,  0,  56, 70, 48, 68, 112, 128, 136, 192, 40, 56, 0},
    {13,  0, 0,  0, 72, 152, 160, 240, 0,  8,  0,  56, 70, 48, 68, 112, 128, 136, 200, 40, 56, 0},
    {14,  0, 0,  0, 72, 152, 160, 240, 0,  8,  0,  56, 74, 48, 68, 112, 128, 136, 208, 40, 56, 0},
    {15,  0, 0,  0, 72, 176, 184, 264, 0,  8,  0,  56, 74, 48, 68, 112, 128, 136, 208, 40, 56, 0},
};
/* clang-format on */

bool ppu_python_read(pid_t process, uint64_t address, void *out, size_t size)
{
    struct iovec ours = {out, size};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process. */
    struct iovec theirs = {(void *)(uintptr_t)address, size};
    return process_vm_readv(process, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

static void pad_for_free_threading(struct ppu_python_layout *layout)
{
    enum { PADDING = 16 };
    layout->object_padding = PADDING;
    size_t *padded[] = {&layout->code_flags, &layout->code_first_line, &layout->code_file,
                        &layout->code_name,  &layout->code_lines,      &layout->code_instructions,
                        &layout->ascii_size, &layout->unicode_size};
    for (size_t i = 0; i < PPU_COUNT(padded); i++) {
        *padded[i] += PADDING;
    }
    /* Each thread may run its own copy of the instructions, which takes a member in each. */
    if (layout->minor >= 14) {
        layout->frame_owner += sizeof(int32_t);
        layout->code_instructions += sizeof(uint64_t);
    }
}

static bool read_debug_offsets(struct ppu_python *python)
{
    enum { FREE_THREADED = 2, FIRST_INTERPRETER = 5, NEXT = 8, FIRST_THREAD = 9 };
    uint64_t words[FIRST_THREAD + 1];
    if (!ppu_python_read(python->process, python->runtime, words, sizeof words) ||
        memcmp(words, "xdebugpy", sizeof *words) != 0) {
        return false;
    }
    python->layout.first_interpreter = words[FIRST_INTERPRETER];
    python->layout.next_interpreter = words[NEXT];
    python->layout.first_thread = words[FIRST_THREAD];
    if (words[FREE_THREADED]) {
        pad_for_free_threading(&python->layout);
    }
    return true;
}

/* Versions before 3.11 export no number, so each is told by a function that it added. */
static int minor_version_of(pid_t process, const struct ppu_elf *elf, uint64_t start)
{
    uint64_t offset = 0, version = 0;
    if (ppu_elf_find_symbol(elf, "Py_Version", &offset)) {
        bool is_read = ppu_python_read(process, start + offset, &version, sizeof version);
        return is_read && version >> 24 == 3 ? (int)(version >> 16 & 0xff) : 0;
    }
    return ppu_elf_find_symbol(elf, "PyIter_Send", &offset)                 ? 10
           : ppu_elf_find_symbol(elf, "PyThreadState_GetFrame", &offset)    ? 9
           : ppu_elf_find_symbol(elf, "PyCode_NewWithPosOnlyArgs", &offset) ? 8
                                                                            : 0;
}

static bool find_in_binary(const struct ppu_elf *elf, uint64_t start, struct ppu_python *python)
{
    if (!elf->handle || gelf_getclass(elf->handle) != ELFCLASS64 ||
        !ppu_elf_find_symbol(elf, "_PyRuntime", &python->runtime) ||
        !ppu_elf_find_symbol(elf, "PyCode_Type", &python->code_type)) {
        return false;
    }
    python->runtime += start;
    python->code_type += start;
    int minor = minor_version_of(python->process, elf, start);
    for (size_t i = 0; i < PPU_COUNT(layouts); i++) {
        if (layouts[i].minor == minor) {
            python->layout = layouts[i];
            return python->layout.first_interpreter || read_debug_offsets(python);
        }
    }
    return false;
}

/* A line of /proc/PID/maps is "START-END ACCESS OFFSET DEVICE INODE PATH". */
static bool find_in_mapping(struct ppu_bytes line, bool is_program, struct ppu_python *python)
{
    uint64_t start = 0, offset = 0;
    ppu_scan_hex(&line, &start);
    ppu_scan_word(&line);
    ppu_scan_word(&line);
    ppu_scan_hex(&line, &offset);
    ppu_scan_word(&line);
    ppu_scan_word(&line);
    line = ppu_bytes_trim(line);
    bool is_library = !offset && ppu_bytes_contains(ppu_base_name(line), "python") &&
                      !ppu_bytes_contains(line, ".cpython-");
    if (!is_program && !is_library) {
        return false;
    }
    struct ppu_path path =
        is_program ? ppu_path_of("/proc/%d/exe", python->process)
                   : ppu_path_of("/proc/%d/root%.*s", python->process, (int)line.size, line.data);
    struct ppu_elf *elf = NULL;
    bool is_found =
        ppu_elf_open(path.text, PPU_LITERAL(""), &elf, &(struct ppu_error){0}) == PPU_OK &&
        find_in_binary(elf, start, python);
    ppu_elf_free(elf);
    return is_found;
}

bool ppu_python_find(pid_t process, struct ppu_python *python)
{
    PPU_AUTO_BUFFER maps = {0};
    ppu_proc_read(&maps, "%d/maps", process);
    struct ppu_python found = {.process = process};
    /* The program itself has the lowest address. */
    for (struct ppu_bytes rest = ppu_buffer_bytes(&maps); rest.size;) {
        bool is_program = rest.size == maps.size;
        if (find_in_mapping(ppu_bytes_cut(&rest, '\n'), is_program, &found)) {
            *python = found;
            return true;
        }
    }
    return false;
}

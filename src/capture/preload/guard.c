#include "guard.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

static uintptr_t profiler_start, profiler_size;

void find_real(void *pointer_to_function, const char *name)
{
    void *symbol = dlsym(RTLD_NEXT, name);
    memcpy(pointer_to_function, &symbol, sizeof symbol);
}

static int find_segment(struct dl_phdr_info *library, size_t info_size, void *address)
{
    (void)info_size;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (uintptr_t)address - start < segment->p_memsz) {
            /* A program that has gperftools linked in shares this segment with it. */
            profiler_size = *library->dlpi_name ? segment->p_memsz : 0;
            profiler_start = start;
            return 1;
        }
    }
    return 0;
}

__attribute__((constructor)) static void find_profiler(void)
{
    void *function = dlsym(RTLD_DEFAULT, "ProfilerFlush");
    if (function) {
        dl_iterate_phdr(find_segment, function);
    } else {
        dlerror(); /* The program must not find our error there. */
    }
}

bool is_in_profiler(uintptr_t address)
{
    return address - profiler_start < profiler_size;
}

/* What the files of the library that `run` preloads beside gperftools share. */
#ifndef PPU_CAPTURE_PRELOAD_GUARD_H
#define PPU_CAPTURE_PRELOAD_GUARD_H

#include <stdbool.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

/* Finds the function that we stand in for. Call it early: dlsym is safe neither in a signal handler
 * nor in the child of a fork. */
void find_real(void *pointer_to_function, const char *name);
/* Whether the address is in gperftools' code. */
bool is_in_profiler(uintptr_t address);

#endif

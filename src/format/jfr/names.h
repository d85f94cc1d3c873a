/* Names Java methods as Google's Java agent does: java.util.Arrays.fill(int[], int). */
#ifndef PPU_FORMAT_JFR_NAMES_H
#define PPU_FORMAT_JFR_NAMES_H

#include "base/buffer.h"

/* Appends the name, without the ids that generated classes get anew in each run. */
void ppu_java_add_method_name(struct ppu_buffer *out, struct ppu_bytes class_name,
                              struct ppu_bytes method, struct ppu_bytes descriptor);

#endif

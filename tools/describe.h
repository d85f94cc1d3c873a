/* What the build derives from the tables of commands and flags. Each function appends to `out`. */
#ifndef PPU_TOOLS_DESCRIBE_H
#define PPU_TOOLS_DESCRIBE_H

#include "cmd/cli.h"

void write_man_page(struct ppu_buffer *out);
void write_reference(struct ppu_buffer *out);
void write_bash_completion(struct ppu_buffer *out);
void write_zsh_completion(struct ppu_buffer *out);
void write_fish_completion(struct ppu_buffer *out);

/* Appends `text`, with each character of `special` replaced by the entry at its position. */
void add_replacing(struct ppu_buffer *out, const char *text, const char *special,
                   const char *const *replacements);

#endif

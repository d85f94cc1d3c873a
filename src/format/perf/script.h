#ifndef PPU_FORMAT_PERF_SCRIPT_H
#define PPU_FORMAT_PERF_SCRIPT_H

#include "format/perf/binaries.h"

/* Reads reader->rest as the output of `perf script`. With `binaries`, frames keep their address. */
ppu_status ppu_perf_script_read(struct ppu_reader *reader, const struct ppu_perf_binaries *binaries)
    PPU_MUST_CHECK;
/* The last line if it has no line end and is not plainly whole; else empty. */
struct ppu_bytes ppu_perf_script_cut_line(struct ppu_bytes text);
/* Passes on a line that perf printed to stderr. */
void ppu_perf_relay_message(const struct ppu_notes *notes, struct ppu_bytes line);
/* Whether its first sample has frames as only perf writes them. */
bool ppu_perf_script_has_call_graph(struct ppu_bytes text);
/* The same, or a header with a thread, a time and an event. */
bool ppu_perf_script_is_unmistakable(struct ppu_bytes text);

#endif

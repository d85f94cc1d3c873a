/* A frame in the output of `perf script`: ADDRESS SYMBOL+OFFSET (FILE). */
#ifndef PPU_FORMAT_PERF_FRAMES_H
#define PPU_FORMAT_PERF_FRAMES_H

#include "format/perf/binaries.h"

struct ppu_perf_frames {
    struct ppu_reader *reader;
    /* NULL for text, whose addresses are dropped: nothing in it ties them to a binary. */
    const struct ppu_perf_binaries *binaries;
    bool call_graphs_hold_offsets;
    bool follows_user_frame;
};

/* Reads ahead in reader->rest. */
void ppu_perf_frames_init(struct ppu_perf_frames *frames, struct ppu_reader *reader,
                          const struct ppu_perf_binaries *binaries);
/* Pushes a line of a call graph. False for a line that is no frame. */
bool ppu_perf_frames_push(struct ppu_perf_frames *frames, struct ppu_bytes line);
/* Without a call graph the only frame ends the header, after a tracepoint's own fields. */
void ppu_perf_frames_push_from_header(struct ppu_perf_frames *frames, struct ppu_bytes rest);
/* With -F +srcline, "FILE:LINE" or "FILE[OFFSET]" follows a frame. False for another line. */
bool ppu_perf_frames_add_source_line(struct ppu_perf_frames *frames, struct ppu_bytes line);

bool ppu_perf_is_frame(struct ppu_bytes line);
bool ppu_perf_frame_names_file(struct ppu_bytes frame);

#endif

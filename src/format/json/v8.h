/* What V8's own profiles and Chrome's traces share: a tree of nodes, and samples that name them. */
#ifndef PPU_FORMAT_JSON_V8_H
#define PPU_FORMAT_JSON_V8_H

#include "format/json/call_tree.h"
#include "format/json/document.h"

#define PPU_V8_KEYS(KEY)                                                                           \
    KEY(PPU_V8_PROFILE, "profile")                                                                 \
    KEY(PPU_V8_HEAD, "head")                                                                       \
    KEY(PPU_V8_NODES, "nodes")                                                                     \
    KEY(PPU_V8_ID, "id")                                                                           \
    KEY(PPU_V8_PARENT, "parent")                                                                   \
    KEY(PPU_V8_CHILDREN, "children")                                                               \
    KEY(PPU_V8_CALL_FRAME, "callFrame")                                                            \
    KEY(PPU_V8_FUNCTION_NAME, "functionName")                                                      \
    KEY(PPU_V8_URL, "url")                                                                         \
    KEY(PPU_V8_LINE_NUMBER, "lineNumber")                                                          \
    KEY(PPU_V8_COLUMN_NUMBER, "columnNumber")                                                      \
    KEY(PPU_V8_HIT_COUNT, "hitCount")                                                              \
    KEY(PPU_V8_SELF_SIZE, "selfSize")                                                              \
    KEY(PPU_V8_SAMPLES, "samples")                                                                 \
    KEY(PPU_V8_TIME_DELTAS, "timeDeltas")                                                          \
    KEY(PPU_V8_TIMESTAMPS, "timestamps")                                                           \
    KEY(PPU_V8_START_TIME, "startTime")                                                            \
    KEY(PPU_V8_END_TIME, "endTime")                                                                \
    /* Only traces have those from here on. */                                                     \
    KEY(PPU_V8_TRACE_EVENTS, "traceEvents")                                                        \
    KEY(PPU_V8_NAME, "name")                                                                       \
    KEY(PPU_V8_PID, "pid")                                                                         \
    KEY(PPU_V8_TID, "tid")                                                                         \
    KEY(PPU_V8_TS, "ts")                                                                           \
    KEY(PPU_V8_ARGS, "args")                                                                       \
    KEY(PPU_V8_DATA, "data")                                                                       \
    KEY(PPU_V8_CPU_PROFILE, "cpuProfile")                                                          \
    KEY(PPU_V8_SOURCE, "source")                                                                   \
    KEY(PPU_V8_STACK_FRAMES, "stackFrames")                                                        \
    KEY(PPU_V8_STACK_FRAME, "sf")                                                                  \
    KEY(PPU_V8_FUNC_LINE, "funcLine")                                                              \
    KEY(PPU_V8_FUNC_COLUMN, "funcColumn")                                                          \
    KEY(PPU_V8_FUNC_ADDRESS, "funcVirtAddr")

enum ppu_v8_key { PPU_V8_KEYS(PPU_JSON_KEY_NUMBER) PPU_V8_KEY_COUNT };

extern const char *const ppu_v8_keys[PPU_V8_KEY_COUNT];

/* A .cpuprofile is one part; a trace sends a thread's profile in many. */
struct ppu_v8_part {
    const struct ppu_json *profile; /* Has the nodes and the samples. */
    const struct ppu_json *deltas;  /* Else the profile may have timestamps. */
};

/* What is told once for all the profiles of an input. Zeroed is the start. */
struct ppu_v8_changes {
    int64_t idle_samples;
    size_t out_of_order;
    double start_up_micros;
    size_t gaps;
    double gap_micros;
};

/* A hash of a trace event's process and of one other id. Ids come as numbers and as strings. */
static inline uint64_t ppu_trace_key(const struct ppu_json *event, enum ppu_v8_key member)
{
    uint64_t hash = 0;
    const struct ppu_json *ids[] = {ppu_json_get(event, PPU_V8_PID), ppu_json_get(event, member)};
    for (size_t i = 0; i < PPU_COUNT(ids); i++) {
        hash = ppu_hash_text(ppu_json_text(ids[i]),
                             ppu_hash_pair(hash, (uint64_t)ppu_json_integer(ids[i])));
    }
    return hash;
}

/* Makes the reader's profile one of samples and wall time. */
ppu_status ppu_v8_use_columns(struct ppu_reader *reader) PPU_MUST_CHECK;
/* Fills an empty tree, which does not refer to the parts. Gives the time that the samples span,
 * idle ones and gaps too. */
ppu_status ppu_v8_read_tree(struct ppu_reader *reader, const struct ppu_v8_part *parts,
                            size_t part_count, struct ppu_call_tree *tree,
                            struct ppu_v8_changes *changes, int64_t *duration_nanos) PPU_MUST_CHECK;
void ppu_v8_note_changes(const struct ppu_notes *notes, const struct ppu_v8_changes *changes);

/* hermes.c: adds the trace's "samples", and widens the two times to hold them. `thread_names` leads
 * from ppu_trace_key to a string of the profile. */
ppu_status ppu_hermes_read(struct ppu_reader *reader, const struct ppu_json *root,
                           const struct ppu_map *thread_names, struct ppu_v8_changes *changes,
                           double *first_micros, double *last_micros) PPU_MUST_CHECK;

#endif

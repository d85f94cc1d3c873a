/* The Firefox Profiler's processed format, which samply writes. Its tables are objects of columns.
 * Later versions move one table after another from the threads to "shared", and replace columns:
 *
 *   58  A function names its file through the table "sources".
 *   66  A stack has the distance to its caller, "prefixOffset".
 *   70  A frame names its library itself, and not through its function's resource.
 *   71  A frame's "flags" tell which of its cells have a value, where others had null or -1.
 *   75  So do a function's. */
#ifndef PPU_FORMAT_JSON_FIREFOX_H
#define PPU_FORMAT_JSON_FIREFOX_H

#include "format/json/document.h"

#define PPU_FX_KEYS(KEY)                                                                           \
    KEY(PPU_FX_META, "meta")                                                                       \
    KEY(PPU_FX_INTERVAL, "interval")                                                               \
    KEY(PPU_FX_START_TIME, "startTime")                                                            \
    KEY(PPU_FX_SAMPLE_UNITS, "sampleUnits")                                                        \
    KEY(PPU_FX_VERSION, "preprocessedProfileVersion")                                              \
    KEY(PPU_FX_SHARED, "shared")                                                                   \
    KEY(PPU_FX_THREADS, "threads")                                                                 \
    KEY(PPU_FX_NAME, "name")                                                                       \
    KEY(PPU_FX_PROCESS_NAME, "processName")                                                        \
    KEY(PPU_FX_PID, "pid")                                                                         \
    KEY(PPU_FX_SAMPLES, "samples")                                                                 \
    KEY(PPU_FX_STACK, "stack")                                                                     \
    KEY(PPU_FX_TIME, "time")                                                                       \
    KEY(PPU_FX_TIME_DELTAS, "timeDeltas")                                                          \
    KEY(PPU_FX_WEIGHT, "weight")                                                                   \
    KEY(PPU_FX_WEIGHT_TYPE, "weightType")                                                          \
    KEY(PPU_FX_CPU_DELTA, "threadCPUDelta")                                                        \
    KEY(PPU_FX_STACK_TABLE, "stackTable")                                                          \
    KEY(PPU_FX_PREFIX, "prefix")                                                                   \
    KEY(PPU_FX_PREFIX_OFFSET, "prefixOffset")                                                      \
    KEY(PPU_FX_FRAME, "frame")                                                                     \
    KEY(PPU_FX_FRAME_TABLE, "frameTable")                                                          \
    KEY(PPU_FX_ADDRESS, "address")                                                                 \
    KEY(PPU_FX_FUNC, "func")                                                                       \
    KEY(PPU_FX_LINE, "line")                                                                       \
    KEY(PPU_FX_FUNC_TABLE, "funcTable")                                                            \
    KEY(PPU_FX_RESOURCE, "resource")                                                               \
    KEY(PPU_FX_FILE_NAME, "fileName")                                                              \
    KEY(PPU_FX_LINE_NUMBER, "lineNumber")                                                          \
    KEY(PPU_FX_COLUMN_NUMBER, "columnNumber")                                                      \
    KEY(PPU_FX_FLAGS, "flags")                                                                     \
    KEY(PPU_FX_SOURCE, "source")                                                                   \
    KEY(PPU_FX_SOURCES, "sources")                                                                 \
    KEY(PPU_FX_SOURCE_NAME, "filename")                                                            \
    KEY(PPU_FX_RESOURCE_TABLE, "resourceTable")                                                    \
    KEY(PPU_FX_LIB, "lib")                                                                         \
    KEY(PPU_FX_LIBS, "libs")                                                                       \
    KEY(PPU_FX_PATH, "path")                                                                       \
    KEY(PPU_FX_CODE_ID, "codeId")                                                                  \
    KEY(PPU_FX_STRING_ARRAY, "stringArray")                                                        \
    KEY(PPU_FX_STRING_TABLE, "stringTable")

enum ppu_firefox_key { PPU_FX_KEYS(PPU_JSON_KEY_NUMBER) PPU_FX_KEY_COUNT };

/* An array that can be indexed. */
struct ppu_firefox_column {
    const struct ppu_json *array;
    uint32_t *offsets; /* Of its items, from `array`. */
    size_t count;
};

enum ppu_firefox_column_name {
    PPU_FX_STACK_PREFIXES,
    PPU_FX_STACK_PREFIX_OFFSETS,
    PPU_FX_STACK_FRAMES,
    PPU_FX_FRAME_FLAGS,
    PPU_FX_FRAME_LIBS,
    PPU_FX_FRAME_ADDRESSES,
    PPU_FX_FRAME_FUNCS,
    PPU_FX_FRAME_LINES,
    PPU_FX_FUNC_NAMES,
    PPU_FX_FUNC_RESOURCES,
    PPU_FX_FUNC_FILES,
    PPU_FX_FUNC_FLAGS,
    PPU_FX_FUNC_SOURCES,
    PPU_FX_FUNC_LINES,
    PPU_FX_FUNC_COLUMNS,
    PPU_FX_SOURCE_NAMES,
    PPU_FX_RESOURCE_LIBS,
    PPU_FX_LIBRARIES,
    PPU_FX_STRINGS,
    PPU_FX_COLUMN_COUNT,
};

/* A row of the stack table. */
struct ppu_firefox_call {
    uint32_t location; /* 0 until the row is looked up. */
    int32_t caller;    /* Negative if it has none. */
};

/* Turns a thread's stack numbers into frames. Set the first three, and zero the rest. */
struct ppu_firefox_stacks {
    struct ppu_reader *reader;
    const struct ppu_json *shared;
    const struct ppu_json *libraries; /* Unless each thread has its own. */
    struct ppu_firefox_column columns[PPU_FX_COLUMN_COUNT];
    struct ppu_firefox_call *calls; /* By stack number; NULL until it is needed. */
    struct ppu_map locations;       /* By frame number. */
    size_t libraries_without_id;
};

void ppu_firefox_stacks_free(struct ppu_firefox_stacks *stacks);
ppu_status ppu_firefox_stacks_use(struct ppu_firefox_stacks *stacks, const struct ppu_json *thread)
    PPU_MUST_CHECK;
/* Pushes the frames of a stack of that thread, leaf first. */
ppu_status ppu_firefox_stacks_push(struct ppu_firefox_stacks *stacks, int64_t stack) PPU_MUST_CHECK;

#endif

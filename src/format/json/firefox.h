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

enum ppu_firefox_key {
    PPU_FX_META,
    PPU_FX_INTERVAL,
    PPU_FX_START_TIME,
    PPU_FX_SAMPLE_UNITS,
    PPU_FX_VERSION,
    PPU_FX_SHARED,
    PPU_FX_THREADS,
    PPU_FX_NAME,
    PPU_FX_PROCESS_NAME,
    PPU_FX_PID,
    PPU_FX_SAMPLES,
    PPU_FX_STACK,
    PPU_FX_TIME,
    PPU_FX_TIME_DELTAS,
    PPU_FX_WEIGHT,
    PPU_FX_WEIGHT_TYPE,
    PPU_FX_CPU_DELTA,
    PPU_FX_STACK_TABLE,
    PPU_FX_PREFIX,
    PPU_FX_PREFIX_OFFSET,
    PPU_FX_FRAME,
    PPU_FX_FRAME_TABLE,
    PPU_FX_ADDRESS,
    PPU_FX_FUNC,
    PPU_FX_LINE,
    PPU_FX_FUNC_TABLE,
    PPU_FX_RESOURCE,
    PPU_FX_FILE_NAME,
    PPU_FX_LINE_NUMBER,
    PPU_FX_COLUMN_NUMBER,
    PPU_FX_FLAGS,
    PPU_FX_SOURCE,
    PPU_FX_SOURCES,
    PPU_FX_SOURCE_NAME,
    PPU_FX_RESOURCE_TABLE,
    PPU_FX_LIB,
    PPU_FX_LIBS,
    PPU_FX_PATH,
    PPU_FX_CODE_ID,
    PPU_FX_STRING_ARRAY,
    PPU_FX_STRING_TABLE,
    PPU_FX_KEY_COUNT,
};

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

#include "format/json/firefox.h"

#include "profile/namesakes.h"

#include <inttypes.h>

/* The bits of the frame table's and the function table's flags. */
enum { HAS_ADDRESS = 1 << 1, HAS_SOURCE = 1 << 3, HAS_LINE = 1 << 4, HAS_COLUMN = 1 << 5 };

void ppu_firefox_stacks_free(struct ppu_firefox_stacks *stacks)
{
    for (size_t i = 0; i < PPU_FX_COLUMN_COUNT; i++) {
        free(stacks->columns[i].offsets);
    }
    free(stacks->calls);
    ppu_map_free(&stacks->locations);
}

static const struct ppu_json *table_of(const struct ppu_firefox_stacks *stacks,
                                       const struct ppu_json *thread, enum ppu_firefox_key key)
{
    const struct ppu_json *own = ppu_json_get(thread, key);
    return own ? own : key == PPU_FX_LIBS ? stacks->libraries : ppu_json_get(stacks->shared, key);
}

static ppu_status use_column(struct ppu_firefox_stacks *stacks, enum ppu_firefox_column_name name,
                             const struct ppu_json *array)
{
    struct ppu_firefox_column *column = &stacks->columns[name];
    if (column->array == array) {
        return PPU_OK;
    }
    free(PPU_TAKE(stacks->calls));
    ppu_map_free(&stacks->locations);
    free(column->offsets);
    *column =
        (struct ppu_firefox_column){array, ppu_calloc(ppu_json_count(array), sizeof(uint32_t)), 0};
    if (!column->offsets) {
        return ppu_out_of_memory(stacks->reader->err);
    }
    PPU_JSON_EACH (item, array) {
        column->offsets[column->count++] = (uint32_t)(item - array);
    }
    return ppu_reader_spend_frames(stacks->reader, column->count);
}

ppu_status ppu_firefox_stacks_use(struct ppu_firefox_stacks *stacks, const struct ppu_json *thread)
{
    static const struct {
        enum ppu_firefox_key table, column;
    } places[] = {
        [PPU_FX_STACK_PREFIXES] = {PPU_FX_STACK_TABLE, PPU_FX_PREFIX},
        [PPU_FX_STACK_PREFIX_OFFSETS] = {PPU_FX_STACK_TABLE, PPU_FX_PREFIX_OFFSET},
        [PPU_FX_STACK_FRAMES] = {PPU_FX_STACK_TABLE, PPU_FX_FRAME},
        [PPU_FX_FRAME_FLAGS] = {PPU_FX_FRAME_TABLE, PPU_FX_FLAGS},
        [PPU_FX_FRAME_LIBS] = {PPU_FX_FRAME_TABLE, PPU_FX_LIB},
        [PPU_FX_FRAME_ADDRESSES] = {PPU_FX_FRAME_TABLE, PPU_FX_ADDRESS},
        [PPU_FX_FRAME_FUNCS] = {PPU_FX_FRAME_TABLE, PPU_FX_FUNC},
        [PPU_FX_FRAME_LINES] = {PPU_FX_FRAME_TABLE, PPU_FX_LINE},
        [PPU_FX_FUNC_NAMES] = {PPU_FX_FUNC_TABLE, PPU_FX_NAME},
        [PPU_FX_FUNC_RESOURCES] = {PPU_FX_FUNC_TABLE, PPU_FX_RESOURCE},
        [PPU_FX_FUNC_FILES] = {PPU_FX_FUNC_TABLE, PPU_FX_FILE_NAME},
        [PPU_FX_FUNC_FLAGS] = {PPU_FX_FUNC_TABLE, PPU_FX_FLAGS},
        [PPU_FX_FUNC_SOURCES] = {PPU_FX_FUNC_TABLE, PPU_FX_SOURCE},
        [PPU_FX_FUNC_LINES] = {PPU_FX_FUNC_TABLE, PPU_FX_LINE_NUMBER},
        [PPU_FX_FUNC_COLUMNS] = {PPU_FX_FUNC_TABLE, PPU_FX_COLUMN_NUMBER},
        [PPU_FX_SOURCE_NAMES] = {PPU_FX_SOURCES, PPU_FX_SOURCE_NAME},
        [PPU_FX_RESOURCE_LIBS] = {PPU_FX_RESOURCE_TABLE, PPU_FX_LIB},
    };
    for (enum ppu_firefox_column_name name = 0; name < PPU_COUNT(places); name++) {
        const struct ppu_json *table = table_of(stacks, thread, places[name].table);
        PPU_TRY(use_column(stacks, name, ppu_json_get(table, places[name].column)));
    }
    const struct ppu_json *strings = table_of(stacks, thread, PPU_FX_STRING_ARRAY);
    PPU_TRY(use_column(stacks, PPU_FX_STRINGS,
                       strings ? strings : table_of(stacks, thread, PPU_FX_STRING_TABLE)));
    PPU_TRY(use_column(stacks, PPU_FX_LIBRARIES, table_of(stacks, thread, PPU_FX_LIBS)));
    if (stacks->calls) {
        return PPU_OK;
    }
    size_t count = stacks->columns[PPU_FX_STACK_FRAMES].count;
    stacks->calls = ppu_calloc(count, sizeof *stacks->calls);
    return stacks->calls ? ppu_reader_spend_frames(stacks->reader, count)
                         : ppu_out_of_memory(stacks->reader->err);
}

static const struct ppu_json *cell_at(const struct ppu_firefox_stacks *stacks,
                                      enum ppu_firefox_column_name name, int64_t row)
{
    const struct ppu_firefox_column *column = &stacks->columns[name];
    return (uint64_t)row < column->count ? column->array + column->offsets[row] : NULL;
}

/* NULL for a row that is null, -1 or not there. */
static const struct ppu_json *cell(const struct ppu_firefox_stacks *stacks,
                                   enum ppu_firefox_column_name name, const struct ppu_json *row)
{
    return ppu_json_is_integer(row) ? cell_at(stacks, name, ppu_json_integer(row)) : NULL;
}

/* NULL if the row has flags, and `bit` is not among them. */
static const struct ppu_json *if_flagged(const struct ppu_json *flags, int bit,
                                         const struct ppu_json *value)
{
    return !flags || ppu_json_integer(flags) & bit ? value : NULL;
}

static const struct ppu_json *library_of(const struct ppu_firefox_stacks *stacks,
                                         const struct ppu_json *frame, const struct ppu_json *func)
{
    const struct ppu_json *number = cell(stacks, PPU_FX_FRAME_LIBS, frame);
    if (!number) {
        number = cell(stacks, PPU_FX_RESOURCE_LIBS, cell(stacks, PPU_FX_FUNC_RESOURCES, func));
    }
    return cell(stacks, PPU_FX_LIBRARIES, number);
}

/* Gives what the function table tells of the file and of the place in it. */
static struct ppu_script_frame source_of(const struct ppu_firefox_stacks *stacks,
                                         const struct ppu_json *func)
{
    const struct ppu_json *flags = cell(stacks, PPU_FX_FUNC_FLAGS, func);
    const struct ppu_json *file = cell(stacks, PPU_FX_FUNC_FILES, func);
    if (!file) {
        file = cell(stacks, PPU_FX_SOURCE_NAMES,
                    if_flagged(flags, HAS_SOURCE, cell(stacks, PPU_FX_FUNC_SOURCES, func)));
    }
    struct ppu_script_frame source = {.file = ppu_json_text(cell(stacks, PPU_FX_STRINGS, file))};
    /* Only the functions of scripts have a column. */
    const struct ppu_json *column =
        if_flagged(flags, HAS_COLUMN, cell(stacks, PPU_FX_FUNC_COLUMNS, func));
    if (ppu_json_is_integer(column)) {
        source.start_line =
            ppu_json_integer(if_flagged(flags, HAS_LINE, cell(stacks, PPU_FX_FUNC_LINES, func)));
        source.start_column = ppu_json_integer(column);
    }
    return source;
}

/* Each library gets a range of addresses of its own. */
static uint32_t mapping_of(struct ppu_firefox_stacks *stacks, struct ppu_bytes path,
                           struct ppu_bytes id)
{
    struct ppu_profile *profile = stacks->reader->profile;
    uint64_t key = ppu_hash_text(path, ppu_hash_text(id, 0));
    uint32_t mapping;
    if (ppu_map_get(&stacks->reader->mappings, key, &mapping)) {
        return mapping;
    }
    uint64_t start = profile->mappings.count * PPU_WHOLE_IMAGE_SIZE;
    struct ppu_mapping added = {.start = start, .limit = start + PPU_WHOLE_IMAGE_SIZE};
    added.file = ppu_profile_string(profile, path);
    added.build_id = ppu_profile_string(profile, id);
    stacks->libraries_without_id += !id.size && ppu_bytes_starts(path, "/");
    return ppu_remember_id(profile, &stacks->reader->mappings, key,
                           ppu_profile_add_mapping(profile, added));
}

/* samply names a function after its address, and leaves the true name for later. */
static ppu_status add_location(struct ppu_firefox_stacks *stacks, const struct ppu_json *frame,
                               uint32_t *location)
{
    enum { BYTES_LIKE_A_FRAME = 16 };
    struct ppu_reader *reader = stacks->reader;
    const struct ppu_json *func = cell(stacks, PPU_FX_FRAME_FUNCS, frame);
    const struct ppu_json *name =
        cell(stacks, PPU_FX_STRINGS, cell(stacks, PPU_FX_FUNC_NAMES, func));
    if (!name) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL,
                        "frame %" PRId64 " or its function is not defined",
                        ppu_json_integer(frame));
    }
    const struct ppu_json *flags = cell(stacks, PPU_FX_FRAME_FLAGS, frame);
    const struct ppu_json *library = library_of(stacks, frame, func);
    const struct ppu_json *address =
        if_flagged(flags, HAS_ADDRESS, cell(stacks, PPU_FX_FRAME_ADDRESSES, frame));
    struct ppu_script_frame source = source_of(stacks, func);
    struct ppu_bytes text = ppu_json_text(name);
    bool is_unnamed = ppu_bytes_starts(text, "0x") && ppu_is_hex(text);
    size_t looked_at = text.size + source.file.size;
    if (is_unnamed && ppu_json_is(library, PPU_JSON_OBJECT) && ppu_json_is_integer(address) &&
        (uint64_t)ppu_json_integer(address) < PPU_WHOLE_IMAGE_SIZE) {
        struct ppu_location at = {.mapping =
                                      mapping_of(stacks, ppu_json_text_at(library, PPU_FX_PATH),
                                                 ppu_json_text_at(library, PPU_FX_CODE_ID))};
        at.address =
            reader->profile->mappings.items[at.mapping].start + (uint64_t)ppu_json_integer(address);
        *location = ppu_profile_location(reader->profile, at, NULL);
        looked_at += ppu_json_content(library).size;
    } else {
        /* An address outside any library means nothing in another run. */
        source.name = is_unnamed || !text.size ? PPU_LITERAL("[unknown]") : text;
        source.line =
            ppu_json_integer(if_flagged(flags, HAS_LINE, cell(stacks, PPU_FX_FRAME_LINES, frame)));
        *location = ppu_script_location(reader->profile, source);
    }
    return ppu_map_put(&stacks->locations, (uint64_t)ppu_json_integer(frame), *location)
               ? ppu_reader_spend_frames(reader, looked_at / BYTES_LIKE_A_FRAME)
               : ppu_out_of_memory(reader->err);
}

/* -1 for a root. A row that is missing or damaged gives `stack` itself. */
static int64_t caller_of(const struct ppu_firefox_stacks *stacks, int64_t stack)
{
    const struct ppu_json *prefix = cell_at(stacks, PPU_FX_STACK_PREFIXES, stack);
    if (prefix) {
        return ppu_json_is_integer(prefix) ? PPU_MAX(ppu_json_integer(prefix), -1) : -1;
    }
    const struct ppu_json *offset = cell_at(stacks, PPU_FX_STACK_PREFIX_OFFSETS, stack);
    int64_t distance = ppu_json_integer(offset);
    if (!ppu_json_is_integer(offset) || distance < 0 || distance > stack) {
        return stack;
    }
    return distance ? stack - distance : -1;
}

static ppu_status look_up_call(struct ppu_firefox_stacks *stacks, int64_t stack)
{
    const struct ppu_json *frame = cell_at(stacks, PPU_FX_STACK_FRAMES, stack);
    int64_t caller = caller_of(stacks, stack);
    if (!ppu_json_is_integer(frame) || caller >= stack) {
        return ppu_fail(stacks->reader->err, PPU_BAD_PROFILE, NULL,
                        "stack %" PRId64 " is not defined, or comes before its caller", stack);
    }
    struct ppu_firefox_call *call = &stacks->calls[stack];
    call->caller = (int32_t)caller;
    return ppu_map_get(&stacks->locations, (uint64_t)ppu_json_integer(frame), &call->location)
               ? PPU_OK
               : add_location(stacks, frame, &call->location);
}

ppu_status ppu_firefox_stacks_push(struct ppu_firefox_stacks *stacks, int64_t stack)
{
    struct ppu_reader *reader = stacks->reader;
    for (; stack >= 0; stack = stacks->calls[stack].caller) {
        if ((size_t)stack >= stacks->columns[PPU_FX_STACK_FRAMES].count ||
            !stacks->calls[stack].location) {
            PPU_TRY(look_up_call(stacks, stack));
        }
        ppu_reader_push(reader, stacks->calls[stack].location);
    }
    return ppu_reader_spend_frames(reader, reader->stack.count);
}

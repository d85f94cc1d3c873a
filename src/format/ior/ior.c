/* Recordings of ior (I/O Riot NG): one gob value, six nested maps around a struct of counters. */
#include "format/ior/gob.h"
#include "format/reader.h"

#include <inttypes.h>
#include <stdio.h>

/* The maps, from the outermost. */
enum level { PATH, TRACEPOINT, COMM, PID, TID, FLAGS, LEVELS };
enum { MAX_TYPES = 32, MAX_FIELDS = 16, COUNTERS = 4 };

static const struct {
    const char *name;
    int64_t key_type;
} levels[LEVELS] = {{"path", PPU_GOB_STRING}, {"tracepoint", PPU_GOB_UINT},
                    {"comm", PPU_GOB_STRING}, {"pid", PPU_GOB_UINT},
                    {"tid", PPU_GOB_UINT},    {"flags", PPU_GOB_INT}};
static const char *const counter_names[COUNTERS] = {"Count", "Duration", "DurationToPrev", "Bytes"};

struct recording {
    struct ppu_reader *reader;
    enum level fields[MAX_FIELDS];
    size_t field_count;
    struct ppu_map *name_offsets; /* From a tracepoint's id to where the user's table names it. */
    struct ppu_gob_type types[MAX_TYPES];
    size_t type_count;
    size_t columns[PPU_GOB_MAX_FIELDS]; /* For each field of the struct. */
    size_t counter_count;
    struct ppu_bytes texts[LEVELS]; /* The current keys. */
    int64_t numbers[LEVELS];
};

static bool starts(struct ppu_bytes input)
{
    struct ppu_gob gob = {.rest = input};
    struct ppu_gob message = {.rest = ppu_gob_bytes(&gob)};
    return ppu_bytes_starts(input, "IORREC") ||
           (ppu_gob_int(&message) <= -64 &&
            ppu_bytes_contains(ppu_bytes_head(input, 2048), "\016DurationToPrev\001"));
}

static ppu_status parse_fields(struct recording *recording, const char *list, struct ppu_error *err)
{
    struct ppu_bytes rest = ppu_bytes_of(list && list[0] ? list : "path,tracepoint");
    while (rest.size) {
        struct ppu_bytes name = ppu_bytes_trim(ppu_bytes_cut(&rest, ','));
        enum level level = PATH;
        while (level < LEVELS && !ppu_bytes_is(name, levels[level].name)) {
            level++;
        }
        if (level < LEVELS && recording->field_count < MAX_FIELDS) {
            recording->fields[recording->field_count++] = level;
        } else if (!ppu_bytes_is(name, "count")) {
            return ppu_fail(err, PPU_USAGE,
                            "choose up to 16 from path, comm, tracepoint, pid, tid and flags",
                            "-fields cannot take \"%.*s\"", PPU_BYTES_ARG(name));
        }
    }
    return PPU_OK;
}

static ppu_status parse_names(struct recording *recording, struct ppu_bytes table,
                              struct ppu_error *err)
{
    struct ppu_reader lines = {.rest = table};
    while (ppu_reader_next(&lines)) {
        struct ppu_bytes line = lines.line;
        int64_t id;
        if (line.data[0] == '#') {
            continue;
        }
        if (!ppu_scan_count(&line, &id) || !line.size || !ppu_is_space(line.data[0])) {
            return ppu_fail(err, PPU_USAGE, NULL,
                            "-ior_names: line %zu: expected \"ID NAME\", found \"%.*s\"",
                            lines.line_number, PPU_BYTES_ARG(lines.line));
        }
        if (!ppu_map_put(recording->name_offsets, (uint64_t)id,
                         (uint32_t)(line.data - table.data))) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

ppu_status ppu_ior_check_options(const struct ppu_read_options *options, struct ppu_error *err)
{
    PPU_AUTO(ppu_map_free) struct ppu_map name_offsets = {0};
    struct recording recording = {.name_offsets = &name_offsets};
    PPU_TRY(parse_fields(&recording, options->fields, err));
    return parse_names(&recording, options->ior_names, err);
}

static const struct ppu_gob_type *find_type(const struct recording *recording, int64_t id)
{
    for (size_t i = 0; i < recording->type_count; i++) {
        if (recording->types[i].id == id) {
            return &recording->types[i];
        }
    }
    return NULL;
}

/* Whether the value has the layout that we know. Finds the column of each counter. */
static bool match_layout(struct recording *recording, int64_t id)
{
    const struct ppu_gob_type *type = find_type(recording, id);
    for (enum level level = PATH; level < LEVELS; level++) {
        if (!type || type->kind != PPU_GOB_MAP || type->key != levels[level].key_type) {
            return false;
        }
        type = find_type(recording, type->element);
    }
    if (!type || type->kind != PPU_GOB_STRUCT) {
        return false;
    }
    recording->counter_count = type->field_count;
    for (size_t i = 0; i < type->field_count; i++) {
        size_t column = 0;
        while (column < COUNTERS && !ppu_bytes_is(type->fields[i].name, counter_names[column])) {
            column++;
        }
        if (column == COUNTERS || type->fields[i].type != PPU_GOB_UINT) {
            return false;
        }
        recording->columns[i] = column;
    }
    return true;
}

static void push_path(struct ppu_reader *reader, struct ppu_bytes path)
{
    while (path.size) {
        const char *slash = memchr(path.data + 1, '/', path.size - 1);
        size_t size = slash ? (size_t)(slash - path.data) : path.size;
        ppu_reader_push_name(reader, ppu_bytes_head(path, size));
        ppu_scan_advance(&path, size);
    }
}

/* Names only the flags whose value is the same on x86 and Arm. */
static void describe_flags(char *text, size_t size, int64_t flags)
{
    static const char *const modes[] = {"O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE"};
    static const struct {
        int64_t bit;
        const char *name;
    } names[] = {{0100, "O_CREAT"},   {0200, "O_EXCL"},        {0400, "O_NOCTTY"},
                 {01000, "O_TRUNC"},  {02000, "O_APPEND"},     {04000, "O_NONBLOCK"},
                 {010000, "O_DSYNC"}, {01000000, "O_NOATIME"}, {02000000, "O_CLOEXEC"}};
    size_t used = (size_t)snprintf(text, size, "%s", flags < 0 ? "O_NONE" : modes[flags & 3]);
    flags = flags < 0 ? 0 : flags & ~INT64_C(3);
    for (size_t i = 0; i < PPU_COUNT(names); i++) {
        if (flags & names[i].bit) {
            used += (size_t)snprintf(text + used, size - used, "|%s", names[i].name);
            flags &= ~names[i].bit;
        }
    }
    if (flags) {
        snprintf(text + used, size - used, "|0%" PRIo64, (uint64_t)flags);
    }
}

static void push_field(struct recording *recording, enum level level)
{
    struct ppu_reader *reader = recording->reader;
    int64_t number = recording->numbers[level];
    uint32_t offset;
    char text[160];
    if (level == PATH) {
        push_path(reader, recording->texts[PATH]);
    } else if (level == COMM) {
        ppu_reader_push_name(reader, recording->texts[COMM].size ? recording->texts[COMM]
                                                                 : PPU_LITERAL("[unknown]"));
    } else if (level == TRACEPOINT &&
               ppu_map_get(recording->name_offsets, (uint64_t)number, &offset)) {
        struct ppu_bytes table = ppu_bytes_skip(reader->options->ior_names, offset);
        ppu_reader_push_name(reader, ppu_scan_line(&table));
    } else if (level == FLAGS) {
        describe_flags(text, sizeof text, number);
        ppu_reader_push_name(reader, ppu_bytes_of(text));
    } else {
        snprintf(text, sizeof text, "%s%" PRId64, level == TRACEPOINT ? "tracepoint_" : "", number);
        ppu_reader_push_name(reader, ppu_bytes_of(text));
    }
}

static ppu_status read_counters(struct recording *recording, struct ppu_gob *gob)
{
    int64_t values[COUNTERS] = {0};
    for (uint64_t field = 0; ppu_gob_next_field(gob, &field);) {
        uint64_t value = ppu_gob_uint(gob);
        if (field > recording->counter_count) {
            gob->failed = true;
        } else if (value > INT64_MAX) {
            ppu_profile_fail(recording->reader->profile, PPU_PROFILE_OVERFLOW);
        } else {
            values[recording->columns[field - 1]] = (int64_t)value;
        }
    }
    for (size_t i = 0; i < recording->field_count; i++) {
        push_field(recording, recording->fields[i]);
    }
    PPU_TRY(ppu_reader_spend_frames(recording->reader, recording->reader->stack.count));
    ppu_reader_reverse_stack(recording->reader);
    ppu_reader_add_sample(recording->reader, values);
    return PPU_OK;
}

static ppu_status read_maps(struct recording *recording, struct ppu_gob *gob)
{
    uint64_t entries_left[LEVELS] = {ppu_gob_uint(gob)};
    for (size_t level = PATH; !gob->failed && (level > PATH || entries_left[PATH]);) {
        if (!entries_left[level]) {
            level--;
            continue;
        }
        entries_left[level]--;
        if (levels[level].key_type == PPU_GOB_STRING) {
            recording->texts[level] = ppu_gob_bytes(gob);
        } else {
            recording->numbers[level] =
                level == FLAGS ? ppu_gob_int(gob) : (int64_t)ppu_gob_uint(gob);
        }
        if (level == FLAGS) {
            PPU_TRY(read_counters(recording, gob));
        } else {
            entries_left[++level] = ppu_gob_uint(gob);
        }
    }
    return PPU_OK;
}

static ppu_status refuse_layout(struct ppu_reader *reader, const char *sign)
{
    return ppu_fail(reader->err, PPU_BAD_PROFILE,
                    "export it as collapsed stacks with ior, and give that file",
                    "is a recording of a later ior version (%s), which is not supported", sign);
}

static ppu_status read_messages(struct recording *recording)
{
    struct ppu_reader *reader = recording->reader;
    struct ppu_gob stream = {.rest = reader->rest};
    for (;;) {
        struct ppu_gob message = {.rest = ppu_gob_bytes(&stream)};
        int64_t id = ppu_gob_int(&message);
        if (id < 0 && id > INT64_MIN && recording->type_count < MAX_TYPES) {
            recording->types[recording->type_count].id = -id;
            ppu_gob_read_type(&message, &recording->types[recording->type_count++]);
        } else if (!message.failed) {
            if (!match_layout(recording, id)) {
                return refuse_layout(reader, "a flat map or other fields");
            }
            message.failed = ppu_gob_uint(&message) != 0; /* A lone value is field 0. */
            PPU_TRY(read_maps(recording, &message));
            if (!message.failed && !message.rest.size) {
                reader->rest = stream.rest;
                return PPU_OK;
            }
            message.failed = true;
        }
        if (message.failed) {
            return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL,
                            "the ior recording of %zu bytes is %s", reader->input.size,
                            stream.failed ? "truncated" : "corrupt");
        }
    }
}

static ppu_status read_ior(struct ppu_reader *reader)
{
    static const char *const columns[] = {"count",       "count", "wall",  "nanoseconds", "gap",
                                          "nanoseconds", "bytes", "bytes", NULL};
    if (ppu_bytes_starts(reader->rest, "IORREC")) {
        return refuse_layout(reader, "it starts with IORREC");
    }
    PPU_AUTO(ppu_map_free) struct ppu_map name_offsets = {0};
    struct recording recording = {.reader = reader, .name_offsets = &name_offsets};
    PPU_TRY(parse_fields(&recording, reader->options->fields, reader->err));
    PPU_TRY(parse_names(&recording, reader->options->ior_names, reader->err));
    PPU_TRY(ppu_reader_columns(reader, columns));
    reader->profile->declared_type = PPU_TYPE_WALL;
    reader->profile->default_column_name = ppu_profile_cstring(reader->profile, "wall");
    return read_messages(&recording);
}

const struct ppu_input_format ppu_ior_format = {"ior", starts, read_ior};

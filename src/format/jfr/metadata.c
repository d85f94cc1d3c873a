#include "format/jfr/metadata.h"

#include <inttypes.h>

enum { MAX_ELEMENT_DEPTH = 32, MAX_TYPES = 65536, MAX_FIELDS = 1024, MAX_NAME_SIZE = 1024 };

static const struct {
    const char *name;
    enum ppu_jfr_role role;
} roles[] = {
    {"startTime", PPU_JFR_START_TIME},
    {"duration", PPU_JFR_DURATION},
    {"eventThread", PPU_JFR_THREAD},
    {"sampledThread", PPU_JFR_THREAD},
    {"stackTrace", PPU_JFR_STACK},
    {"state", PPU_JFR_STATE},
    {"weight", PPU_JFR_WEIGHT},
    {"samples", PPU_JFR_WEIGHT},
    {"samplesCount", PPU_JFR_WEIGHT},
    {"lostSamples", PPU_JFR_WEIGHT},
    {"size", PPU_JFR_SIZE},
    {"allocationSize", PPU_JFR_SIZE},
    {"amount", PPU_JFR_SIZE},
    {"tlabSize", PPU_JFR_TLAB_SIZE},
    {"address", PPU_JFR_ADDRESS},
    {"thread", PPU_JFR_STARTED_THREAD},
    {"recordingStart", PPU_JFR_RECORDING_START},
    {"samplingPeriod", PPU_JFR_SAMPLING_PERIOD},
    {"cpuInterval", PPU_JFR_CPU_INTERVAL},
    {"wallInterval", PPU_JFR_WALL_INTERVAL},
    {"allocInterval", PPU_JFR_ALLOC_INTERVAL},
    {"jvmUser", PPU_JFR_USER_LOAD},
    {"jvmSystem", PPU_JFR_SYSTEM_LOAD},
    {"hwThreads", PPU_JFR_PROCESSORS},
    {"id", PPU_JFR_ID},
    {"name", PPU_JFR_NAME},
    {"string", PPU_JFR_NAME},
    {"value", PPU_JFR_VALUE},
    {"javaName", PPU_JFR_JAVA_NAME},
    {"osName", PPU_JFR_OS_NAME},
    {"osThreadId", PPU_JFR_OS_THREAD},
    {"virtual", PPU_JFR_IS_VIRTUAL},
    {"truncated", PPU_JFR_TRUNCATED},
    {"frames", PPU_JFR_FRAMES},
    {"method", PPU_JFR_METHOD},
    {"lineNumber", PPU_JFR_LINE},
    {"type", PPU_JFR_CLASS},
    {"descriptor", PPU_JFR_DESCRIPTOR},
};

static const struct {
    const char *name;
    enum ppu_jfr_encoding encoding;
} primitives[] = {
    {"long", PPU_JFR_VARINT}, {"int", PPU_JFR_VARINT},    {"short", PPU_JFR_VARINT},
    {"char", PPU_JFR_VARINT}, {"boolean", PPU_JFR_BYTE},  {"byte", PPU_JFR_BYTE},
    {"float", PPU_JFR_FLOAT}, {"double", PPU_JFR_DOUBLE}, {"java.lang.String", PPU_JFR_STRING},
};

PPU_NAMED_ARRAY(strings, const char *);

struct parser {
    struct ppu_jfr_metadata *metadata;
    struct ppu_jfr_cursor cursor;
    struct strings *strings;
    struct ppu_error *err;
};

struct element {
    const char *tag;
    const char *name;
    uint64_t id; /* A class's own, or that of a field's class. */
    bool is_pooled;
    bool is_array;
};

static ppu_status read_strings(struct parser *parser)
{
    PPU_AUTO_BUFFER text = {0};
    for (size_t count = ppu_jfr_count(&parser->cursor); count && !parser->cursor.failed; count--) {
        text.size = 0;
        ppu_jfr_string(&parser->cursor, &text, &(uint64_t){0});
        /* Only descriptions, which are not used, are longer. */
        const char *copy = ppu_arena_copy(&parser->metadata->names,
                                          ppu_bytes_head(ppu_buffer_bytes(&text), MAX_NAME_SIZE));
        if (!copy || !PPU_PUSH(*parser->strings, copy)) {
            return ppu_out_of_memory(parser->err);
        }
    }
    return ppu_buffer_check(&text, parser->err);
}

static const char *next_string(struct parser *parser)
{
    uint64_t index = ppu_jfr_varint(&parser->cursor);
    if (index < parser->strings->count) {
        return parser->strings->items[index];
    }
    ppu_jfr_fail(&parser->cursor);
    return "";
}

static struct element read_attributes(struct parser *parser)
{
    struct element element = {.tag = next_string(parser), .name = ""};
    for (size_t count = ppu_jfr_count(&parser->cursor); count; count--) {
        const char *key = next_string(parser);
        const char *value = next_string(parser);
        if (strcmp(key, "name") == 0) {
            element.name = value;
        } else if (strcmp(key, "id") == 0 || strcmp(key, "class") == 0) {
            element.id = strtoull(value, NULL, 10);
        } else if (strcmp(key, "constantPool") == 0) {
            element.is_pooled = strcmp(value, "true") == 0;
        } else if (strcmp(key, "dimension") == 0) {
            element.is_array = strcmp(value, "0") != 0;
        }
    }
    return element;
}

static ppu_status add_type(struct parser *parser, const struct element *element)
{
    struct ppu_jfr_metadata *metadata = parser->metadata;
    struct ppu_jfr_type type = {.id = element->id, .name = element->name};
    for (size_t i = 0; i < PPU_COUNT(primitives); i++) {
        if (strcmp(type.name, primitives[i].name) == 0) {
            type.encoding = primitives[i].encoding;
        }
    }
    if (metadata->types.count == MAX_TYPES) {
        return ppu_fail(parser->err, PPU_LIMIT, NULL, "it declares more than the limit of %d types",
                        MAX_TYPES);
    }
    return ppu_map_put(&metadata->ids, element->id, (uint32_t)metadata->types.count) &&
                   PPU_PUSH(metadata->types, type)
               ? PPU_OK
               : ppu_out_of_memory(parser->err);
}

static ppu_status add_field(struct parser *parser, const struct element *element)
{
    struct ppu_jfr_type *owner = &parser->metadata->types.items[parser->metadata->types.count - 1];
    struct ppu_jfr_field field = {
        .type_id = element->id, .is_pooled = element->is_pooled, .is_array = element->is_array};
    for (size_t i = 0; i < PPU_COUNT(roles) && !field.role; i++) {
        if (strcmp(element->name, roles[i].name) == 0 && !ppu_jfr_field_of(owner, roles[i].role)) {
            field.role = roles[i].role;
        }
    }
    if (owner->fields.count == MAX_FIELDS) {
        return ppu_fail(parser->err, PPU_LIMIT, NULL, "%.200s has more than the limit of %d fields",
                        owner->name, MAX_FIELDS);
    }
    return PPU_PUSH(owner->fields, field) ? PPU_OK : ppu_out_of_memory(parser->err);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_ELEMENT_DEPTH bounds it. */
static ppu_status read_element(struct parser *parser, unsigned depth, bool is_in_class)
{
    struct element element = read_attributes(parser);
    bool is_class = strcmp(element.tag, "class") == 0;
    if (is_class) {
        PPU_TRY(add_type(parser, &element));
    } else if (is_in_class && strcmp(element.tag, "field") == 0) {
        PPU_TRY(add_field(parser, &element));
    }
    if (depth == MAX_ELEMENT_DEPTH) {
        ppu_jfr_fail(&parser->cursor);
    }
    for (size_t count = ppu_jfr_count(&parser->cursor); count && !parser->cursor.failed; count--) {
        PPU_TRY(read_element(parser, depth + 1, is_class));
    }
    return PPU_OK;
}

static ppu_status link_fields(struct ppu_jfr_metadata *metadata, struct ppu_error *err)
{
    for (size_t i = 0; i < metadata->types.count; i++) {
        struct ppu_jfr_type *type = &metadata->types.items[i];
        type->has_only_varints = type->encoding == PPU_JFR_STRUCT && type->fields.count;
        for (size_t j = 0; j < type->fields.count; j++) {
            struct ppu_jfr_field *field = &type->fields.items[j];
            field->type = ppu_jfr_type_by_id(metadata, field->type_id);
            if (!field->type) {
                return ppu_fail(err, PPU_BAD_PROFILE, PPU_JFR_DAMAGE_HINT,
                                "%.200s has a field of the undeclared type %" PRIu64, type->name,
                                field->type_id);
            }
            field->encoding = field->is_pooled ? PPU_JFR_VARINT : field->type->encoding;
            type->has_only_varints &= field->encoding == PPU_JFR_VARINT && !field->is_array;
            type->starts_with_time |=
                j == 0 && field->role == PPU_JFR_START_TIME && type->has_only_varints;
        }
    }
    return PPU_OK;
}

ppu_status ppu_jfr_metadata_read(struct ppu_jfr_metadata *metadata, struct ppu_jfr_cursor cursor,
                                 struct ppu_error *err)
{
    enum { SIZE, TYPE, TIME, DURATION, ID, HEAD_COUNT };
    uint64_t head[HEAD_COUNT];
    for (size_t i = 0; i < HEAD_COUNT; i++) {
        head[i] = ppu_jfr_varint(&cursor);
    }
    if (head[TYPE] != 0) {
        ppu_jfr_fail(&cursor);
    }
    PPU_AUTO_ARRAY struct strings strings = {0};
    struct parser parser = {metadata, cursor, &strings, err};
    PPU_TRY(read_strings(&parser));
    PPU_TRY(read_element(&parser, 0, false));
    if (parser.cursor.failed) {
        return ppu_fail(err, PPU_BAD_PROFILE, PPU_JFR_DAMAGE_HINT, "its metadata is damaged");
    }
    for (size_t i = 0; i < metadata->types.count; i++) {
        struct ppu_jfr_type *type = &metadata->types.items[i];
        if (type->id < PPU_JFR_LOW_IDS) {
            metadata->by_low_id[type->id] = type;
        }
    }
    return link_fields(metadata, err);
}

void ppu_jfr_metadata_free(struct ppu_jfr_metadata *metadata)
{
    for (size_t i = 0; i < metadata->types.count; i++) {
        free(metadata->types.items[i].fields.items);
        ppu_map_free(&metadata->types.items[i].pool);
    }
    free(metadata->types.items);
    ppu_map_free(&metadata->ids);
    ppu_arena_free(&metadata->names);
}

struct ppu_jfr_type *ppu_jfr_type_by_name(const struct ppu_jfr_metadata *metadata, const char *name)
{
    for (size_t i = 0; i < metadata->types.count; i++) {
        if (strcmp(metadata->types.items[i].name, name) == 0) {
            return &metadata->types.items[i];
        }
    }
    return NULL;
}

const struct ppu_jfr_field *ppu_jfr_field_of(const struct ppu_jfr_type *type,
                                             enum ppu_jfr_role role)
{
    for (size_t i = 0; type && i < type->fields.count; i++) {
        if (type->fields.items[i].role == role) {
            return &type->fields.items[i];
        }
    }
    return NULL;
}

/* The types that a chunk declares. Producers differ in ids, fields and their order, so all else
 * goes by these. */
#ifndef PPU_FORMAT_JFR_METADATA_H
#define PPU_FORMAT_JFR_METADATA_H

#include "base/arena.h"
#include "base/index.h"
#include "format/jfr/cursor.h"

/* The fields that are used, in whichever type they occur. metadata.c has their names. */
enum ppu_jfr_role {
    PPU_JFR_UNUSED,
    PPU_JFR_START_TIME,
    PPU_JFR_DURATION,
    PPU_JFR_THREAD,
    PPU_JFR_STACK,
    PPU_JFR_STATE,
    PPU_JFR_WEIGHT,
    PPU_JFR_SIZE,
    PPU_JFR_TLAB_SIZE,
    PPU_JFR_ADDRESS,
    PPU_JFR_STARTED_THREAD,
    PPU_JFR_RECORDING_START,
    PPU_JFR_SAMPLING_PERIOD,
    PPU_JFR_CPU_INTERVAL,
    PPU_JFR_WALL_INTERVAL,
    PPU_JFR_ALLOC_INTERVAL,
    PPU_JFR_USER_LOAD,
    PPU_JFR_SYSTEM_LOAD,
    PPU_JFR_PROCESSORS,
    PPU_JFR_ID,
    PPU_JFR_NAME,
    PPU_JFR_VALUE,
    PPU_JFR_JAVA_NAME,
    PPU_JFR_OS_NAME,
    PPU_JFR_OS_THREAD,
    PPU_JFR_IS_VIRTUAL,
    PPU_JFR_TRUNCATED,
    PPU_JFR_FRAMES,
    PPU_JFR_METHOD,
    PPU_JFR_LINE,
    PPU_JFR_CLASS,
    PPU_JFR_DESCRIPTOR,
    PPU_JFR_ROLE_COUNT,
};

enum ppu_jfr_encoding {
    PPU_JFR_STRUCT,
    PPU_JFR_VARINT,
    PPU_JFR_BYTE,
    PPU_JFR_FLOAT,
    PPU_JFR_DOUBLE,
    PPU_JFR_STRING,
};

struct ppu_jfr_field {
    uint64_t type_id;
    const struct ppu_jfr_type *type;
    enum ppu_jfr_role role;
    enum ppu_jfr_encoding encoding; /* Of its type, or of a key if it is pooled. */
    bool is_pooled;
    bool is_array;
};

struct ppu_jfr_type {
    uint64_t id;
    const char *name;
    enum ppu_jfr_encoding encoding;
    PPU_ARRAY(struct ppu_jfr_field) fields;
    bool starts_with_time;                   /* As a varint. */
    bool has_only_varints;                   /* As the commonest types do. */
    struct ppu_map pool;                     /* From a key to its value's offset in the chunk. */
    const struct ppu_jfr_event_kind *reader; /* For an event that is used. */
};

enum { PPU_JFR_LOW_IDS = 512 };

/* Zeroed is empty. */
struct ppu_jfr_metadata {
    PPU_ARRAY(struct ppu_jfr_type) types;
    struct ppu_map ids;                              /* To positions in `types`. */
    struct ppu_jfr_type *by_low_id[PPU_JFR_LOW_IDS]; /* The same, for the ids of most events. */
    struct ppu_arena names;
};

/* `cursor` is at the start of the metadata event. */
ppu_status ppu_jfr_metadata_read(struct ppu_jfr_metadata *metadata, struct ppu_jfr_cursor cursor,
                                 struct ppu_error *err) PPU_MUST_CHECK;
void ppu_jfr_metadata_free(struct ppu_jfr_metadata *metadata);
/* These give NULL if there is none. */
struct ppu_jfr_type *ppu_jfr_type_by_name(const struct ppu_jfr_metadata *metadata,
                                          const char *name);
const struct ppu_jfr_field *ppu_jfr_field_of(const struct ppu_jfr_type *type,
                                             enum ppu_jfr_role role);

static inline struct ppu_jfr_type *ppu_jfr_type_by_id(const struct ppu_jfr_metadata *metadata,
                                                      uint64_t id)
{
    if (id < PPU_JFR_LOW_IDS) {
        return metadata->by_low_id[id];
    }
    uint32_t position;
    return ppu_map_get(&metadata->ids, id, &position) ? &metadata->types.items[position] : NULL;
}

#define PPU_JFR_DAMAGE_HINT "the file was damaged after it was written; copy it again, as binary"

#endif

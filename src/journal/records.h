/* Holds the journal in memory. Only lines change it, whether they are read at the start or appended
 * later, so it always agrees with the file. The caller holds the lock. */
#ifndef PPU_JOURNAL_RECORDS_H
#define PPU_JOURNAL_RECORDS_H

#include "journal/file.h"

#include <pthread.h>

/* Positions in the arrays below count from 1, so that 0 is none. */
struct ppu_entry_record {
    struct ppu_journal_entry entry;
    uint64_t sink;
    uint64_t series_key;
    uint32_t replaced_by;
    uint32_t previous_at_its_time;
    bool is_absent; /* The sink was seen not to have it. */
};

struct ppu_input_record {
    uint32_t entry;
    uint32_t previous; /* That record has the same input and series key. */
    uint32_t span;
};

struct ppu_span_record {
    struct ppu_input_ref ref;
    uint32_t entry;
    uint32_t previous; /* That span has the same series key. */
};

struct ppu_journal {
    struct ppu_journal_options options;
    struct ppu_journal_file file;
    pthread_mutex_t lock;
    PPU_ARRAY(struct ppu_entry_record) entries;
    PPU_ARRAY(struct ppu_input_record) inputs;
    PPU_ARRAY(struct ppu_span_record) spans;
    PPU_ARRAY(const char *) texts;
    /* Each of these gives the position of the latest record. */
    struct ppu_map entry_by_number, entry_by_time, input_by_id, span_by_series;
    struct ppu_map text_by_content, text_by_setting, text_by_object;
    struct ppu_arena arena;
    uint32_t last_number;
    size_t upload_bytes;                 /* The lines of the entries take so many bytes. */
    struct ppu_earlier_records *earlier; /* It is NULL without lines of earlier versions. */
};

static inline void ppu_journal_unlock(struct ppu_journal **journal)
{
    if (*journal) {
        ppu_journal_file_end_turn(&(*journal)->file);
        pthread_mutex_unlock(&(*journal)->lock);
    }
}

/* Holds the lock until the end of the block, which also ends any turn at the file. The journal may
 * be NULL. */
#define PPU_JOURNAL_LOCK(journal)                                                                  \
    PPU_AUTO(ppu_journal_unlock) __attribute__((unused)) struct ppu_journal *locked = (journal);   \
    if (journal) {                                                                                 \
        pthread_mutex_lock(&(journal)->lock);                                                      \
    }

void ppu_records_free(struct ppu_journal *journal);

static inline uint64_t ppu_sink_hash(const struct ppu_journal *journal, size_t sink)
{
    return ppu_hash_cstring(journal->options.sinks[sink], 0);
}

static inline uint64_t ppu_main_sink_hash(const struct ppu_journal *journal)
{
    return ppu_sink_hash(journal, journal->options.sink_count - 1);
}

/* An input is sent once for each sink, service and type. This key stands for those three. */
static inline uint64_t ppu_series_key(uint64_t sink, struct ppu_bytes service, enum ppu_type type)
{
    return ppu_hash_text(service, ppu_hash_pair(sink, type));
}

static inline struct ppu_bytes ppu_service_of(const struct ppu_series *series)
{
    return ppu_bytes_of(ppu_deployment_identity(series->deployment));
}

/* Cuts off the text up to `separator`. Returns false unless it is a number in this base. */
bool ppu_cut_number(struct ppu_bytes *rest, char separator, int base, uint64_t *number);
/* Cuts off a word, and gives the type that it names. */
enum ppu_type ppu_cut_type(struct ppu_bytes *rest);
/* Gives the text under `key` in one of the maps of texts, or NULL. */
const char *ppu_records_text(const struct ppu_journal *journal, const struct ppu_map *map,
                             uint64_t key);

/* Takes a line of today's version. */
ppu_status ppu_records_take(struct ppu_journal *journal, struct ppu_bytes line,
                            struct ppu_error *err) PPU_MUST_CHECK;
/* Adds an entry in memory alone. It is then the last of `entries`. */
ppu_status ppu_records_add_entry(struct ppu_journal *journal, struct ppu_bytes sink,
                                 struct ppu_bytes service, struct ppu_journal_entry entry,
                                 struct ppu_error *err) PPU_MUST_CHECK;

/* Tells whether the sink has the entry's profile, or may have. */
bool ppu_records_is_live(const struct ppu_journal *journal, uint32_t entry);
/* Returns the latest record of the input whose entry is live, or NULL. */
const struct ppu_input_record *ppu_records_find(const struct ppu_journal *journal,
                                                uint64_t series_key, uint64_t id);
struct ppu_sent ppu_records_look_up(const struct ppu_journal *journal, struct ppu_bytes service,
                                    enum ppu_type type, uint64_t id);
/* Returns the position of the latest entry of this series key and microsecond. */
uint32_t ppu_records_entry_at(const struct ppu_journal *journal, uint64_t series_key, int64_t time);

/* These write to the file too, so call them within a turn. The first numbers the entry. */
ppu_status ppu_records_write_entry(struct ppu_journal *journal, size_t sink,
                                   const struct ppu_input_refs *inputs,
                                   struct ppu_journal_entry *entry, struct ppu_error *err)
    PPU_MUST_CHECK;
ppu_status ppu_records_write_input(struct ppu_journal *journal, uint32_t number,
                                   const struct ppu_input_ref *input, struct ppu_error *err)
    PPU_MUST_CHECK;
ppu_status ppu_records_write_outcome(struct ppu_journal *journal, uint32_t number,
                                     enum ppu_outcome outcome, struct ppu_error *err)
    PPU_MUST_CHECK;

/* earlier.c: reads the lines of journal versions 1 and 2. */
bool ppu_is_earlier_line(struct ppu_bytes line);
ppu_status ppu_earlier_take(struct ppu_journal *journal, struct ppu_bytes line,
                            struct ppu_error *err) PPU_MUST_CHECK;
void ppu_earlier_free(struct ppu_earlier_records *earlier);

#endif

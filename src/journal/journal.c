/* Opens and closes a journal, and takes the lock around each use of its records. A default journal
 * drops its old entries as it closes, and a named one keeps them all. */
#include "base/text.h"
#include "cloud/api.h"
#include "journal/records.h"

#include <unistd.h>

/* This size holds about 400,000 uploads. */
enum { LARGEST_DEFAULT_JOURNAL = 64 * 1024 * 1024 };

static ppu_status take_line(void *journal, struct ppu_bytes line, struct ppu_error *err)
{
    return ppu_is_earlier_line(line) ? ppu_earlier_take(journal, line, err)
                                     : ppu_records_take(journal, line, err);
}

struct expiry {
    const struct ppu_journal *journal;
    int64_t oldest_time;
    uint32_t first_position;
};

static bool is_remembered(const struct expiry *expiry, uint32_t position)
{
    return position >= expiry->first_position &&
           expiry->journal->entries.items[position - 1].entry.time_nanos >= expiry->oldest_time;
}

/* Lines about objects go too, since they would outlast what they need. */
static bool is_line_remembered(void *context, struct ppu_bytes line)
{
    const struct expiry *expiry = context;
    uint64_t number;
    uint32_t position;
    if (!ppu_is_one_of(ppu_bytes_cut(&line, ' '), "upload input arrived stored void") ||
        !ppu_cut_number(&line, ' ', 10, &number)) {
        return false;
    }
    /* An unknown entry was added by a run beside this one. */
    return !ppu_map_get(&expiry->journal->entry_by_number, number, &position) ||
           is_remembered(expiry, position);
}

/* Forgets the profiles that the server has forgotten. It waits until a quarter can go, so that the
 * file is seldom written anew. Past the size limit the older half goes too, unless it is enough to
 * drop the lines about objects, which only save time. */
static void forget_old_entries(struct ppu_journal *journal)
{
    size_t count = journal->entries.count;
    bool is_too_large = journal->file.whole_size > LARGEST_DEFAULT_JOURNAL;
    bool is_halved = is_too_large && journal->upload_bytes > LARGEST_DEFAULT_JOURNAL / 2;
    struct expiry expiry = {journal, ppu_clock_now() - PPU_RETENTION,
                            is_halved ? (uint32_t)(count + 1) / 2 + 1 : 1};
    if (is_halved) {
        ppu_warn(journal->options.notes,
                 "the journal %s is full, and forgets its older half, which a rerun would send "
                 "again; one that -journal names has no limit",
                 journal->options.path);
    }
    size_t forgotten = 0;
    for (uint32_t position = 1; position <= count; position++) {
        forgotten += !is_remembered(&expiry, position);
    }
    struct ppu_error err;
    if ((is_too_large || 4 * forgotten > count) &&
        ppu_journal_file_filter(&journal->file, is_line_remembered, &expiry, &err) != PPU_OK) {
        ppu_detail(journal->options.notes, "%s", err.message);
    }
}

static bool has_live_entry(const struct ppu_journal *journal)
{
    for (uint32_t position = 1; position <= journal->entries.count; position++) {
        if (ppu_records_is_live(journal, position)) {
            return true;
        }
    }
    return false;
}

static void free_journal(struct ppu_journal *journal)
{
    ppu_journal_file_close(&journal->file);
    ppu_earlier_free(journal->earlier);
    ppu_records_free(journal);
    free(journal);
}

void ppu_journal_finish(struct ppu_journal *journal)
{
    if (journal && journal->options.kind == PPU_JOURNAL_OF_RUN && !journal->options.read_only) {
        unlink(journal->options.path);
        journal->options.read_only = true;
    }
}

void ppu_journal_close(struct ppu_journal *journal)
{
    if (!journal) {
        return;
    }
    if (!has_live_entry(journal)) {
        ppu_journal_finish(journal);
    }
    if (journal->options.kind != PPU_JOURNAL_NAMED && !journal->options.read_only) {
        forget_old_entries(journal);
    }
    free_journal(journal);
}

ppu_status ppu_journal_open(const struct ppu_journal_options *options, struct ppu_journal **journal,
                            struct ppu_error *err)
{
    struct ppu_journal *opened = ppu_malloc(sizeof *opened);
    if (!opened) {
        return ppu_out_of_memory(err);
    }
    *opened = (struct ppu_journal){.options = *options,
                                   .file = {&opened->options, take_line, opened, .fd = -1},
                                   .lock = PTHREAD_MUTEX_INITIALIZER};
    if (ppu_journal_file_open(&opened->file, err) != PPU_OK) {
        free_journal(opened);
        return err->status;
    }
    *journal = opened;
    return PPU_OK;
}

void ppu_journal_forget_absent(struct ppu_journal *journal,
                               bool (*is_there)(void *context, const struct ppu_journal_entry *),
                               void *context)
{
    uint64_t sink = ppu_main_sink_hash(journal);
    for (size_t i = 0; i < journal->entries.count; i++) {
        struct ppu_entry_record *record = &journal->entries.items[i];
        /* Any other entry in doubt may be on its way from a run beside this one. */
        record->is_absent = record->sink == sink &&
                            (record->entry.outcome == PPU_OUTCOME_ARRIVED || record->replaced_by) &&
                            !is_there(context, &record->entry);
    }
}

static void name_setting(const struct ppu_journal *journal, const char *name, const char *service,
                         struct ppu_buffer *out)
{
    ppu_buffer_printf(out, "%s %s %s", name,
                      journal->options.sinks[journal->options.sink_count - 1], service);
}

ppu_status ppu_journal_setting(struct ppu_journal *journal, const char *name, const char *service,
                               const char **value, struct ppu_error *err)
{
    PPU_JOURNAL_LOCK(journal);
    PPU_AUTO_BUFFER text = {0};
    name_setting(journal, name, service, &text);
    *value = ppu_records_text(journal, &journal->text_by_setting,
                              ppu_hash_text(ppu_buffer_bytes(&text), 0));
    return ppu_buffer_check(&text, err);
}

ppu_status ppu_journal_set(struct ppu_journal *journal, const char *name, const char *service,
                           const char *value, struct ppu_error *err)
{
    PPU_JOURNAL_LOCK(journal);
    PPU_AUTO_BUFFER text = {0};
    name_setting(journal, name, service, &text);
    ppu_buffer_puts(&text, " =");
    ppu_escape_url(&text, ppu_bytes_of(value), "-._:+");
    return ppu_journal_file_append(&journal->file, &text, true, err);
}

bool ppu_journal_is_empty(struct ppu_journal *journal)
{
    PPU_JOURNAL_LOCK(journal);
    return !journal || journal->entries.count == 0;
}

struct ppu_sent ppu_journal_look_up(struct ppu_journal *journal, const struct ppu_series *series,
                                    uint64_t id)
{
    PPU_JOURNAL_LOCK(journal);
    return journal && journal->inputs.count
               ? ppu_records_look_up(journal, ppu_service_of(series), series->type, id)
               : (struct ppu_sent){0};
}

static struct ppu_journal_entry find(const struct ppu_journal *journal, size_t sink,
                                     struct ppu_bytes service, enum ppu_type type, uint64_t id)
{
    const struct ppu_input_record *input =
        ppu_records_find(journal, ppu_series_key(ppu_sink_hash(journal, sink), service, type), id);
    if (!input) {
        return (struct ppu_journal_entry){0};
    }
    const struct ppu_entry_record *record = &journal->entries.items[input->entry - 1];
    struct ppu_journal_entry entry = record->entry;
    entry.is_undecidable = entry.outcome == PPU_OUTCOME_UNKNOWN && record->replaced_by &&
                           ppu_records_is_live(journal, record->replaced_by);
    return entry;
}

struct ppu_journal_entry ppu_journal_find(struct ppu_journal *journal, size_t sink,
                                          const struct ppu_series *series, uint64_t id)
{
    PPU_JOURNAL_LOCK(journal);
    return journal ? find(journal, sink, ppu_service_of(series), series->type, id)
                   : (struct ppu_journal_entry){0};
}

ppu_status ppu_journal_list_spans(struct ppu_journal *journal, const struct ppu_series *series,
                                  struct ppu_input_refs *spans, struct ppu_error *err)
{
    PPU_JOURNAL_LOCK(journal);
    size_t count = journal && !journal->options.sends_again ? journal->options.sink_count : 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t position = ppu_map_value(
            &journal->span_by_series,
            ppu_series_key(ppu_sink_hash(journal, i), ppu_service_of(series), series->type));
        for (; position; position = journal->spans.items[position - 1].previous) {
            const struct ppu_span_record *record = &journal->spans.items[position - 1];
            if (ppu_records_is_live(journal, record->entry) && !PPU_PUSH(*spans, record->ref)) {
                return ppu_out_of_memory(err);
            }
        }
    }
    return PPU_OK;
}

static bool is_time_taken(const struct ppu_journal *journal, const char *service,
                          enum ppu_type type, int64_t time_nanos)
{
    uint64_t series_key = ppu_series_key(ppu_main_sink_hash(journal), ppu_bytes_of(service), type);
    uint32_t position = ppu_records_entry_at(journal, series_key, time_nanos);
    while (position && !ppu_records_is_live(journal, position)) {
        position = journal->entries.items[position - 1].previous_at_its_time;
    }
    return position != 0;
}

unsigned ppu_journal_types_at(struct ppu_journal *journal, const char *service, int64_t time_nanos)
{
    PPU_JOURNAL_LOCK(journal);
    unsigned types = 0;
    for (unsigned type = 0; journal && journal->entries.count && type < PPU_TYPE_COUNT; type++) {
        types |= is_time_taken(journal, service, (enum ppu_type)type, time_nanos) ? 1u << type : 0;
    }
    return types;
}

ppu_status ppu_journal_begin(struct ppu_journal *journal, size_t sink,
                             const struct ppu_input_refs *inputs, struct ppu_journal_entry *entry,
                             struct ppu_journal_entry *other, struct ppu_error *err)
{
    PPU_JOURNAL_LOCK(journal);
    PPU_TRY(ppu_journal_file_begin_turn(&journal->file, err));
    if (journal->options.kind != PPU_JOURNAL_OF_TIMES || entry->outcome) {
        return ppu_records_write_entry(journal, sink, inputs, entry, err);
    }
    /* Runs share this journal, so another may have begun on these inputs since we planned. Its
     * entry is the rival. */
    struct ppu_journal_entry rival = {0};
    size_t shared_count = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        struct ppu_journal_entry found =
            find(journal, sink, ppu_bytes_of(entry->service), entry->type, inputs->items[i].id);
        /* The entry that ours sends again is no rival. */
        if (!rival.number && found.number != entry->replaces) {
            rival = found;
        }
        shared_count += rival.number && found.number == rival.number;
    }
    /* Another run has taken this time for other inputs. If we sent ours and lost the reply, its
     * profile would pass for ours. */
    if (!rival.number && !entry->replaces &&
        is_time_taken(journal, entry->service, entry->type, entry->time_nanos)) {
        entry->outcome = PPU_OUTCOME_NOT_ARRIVED;
        return PPU_OK;
    }
    if (!rival.number) {
        return ppu_records_write_entry(journal, sink, inputs, entry, err);
    }
    if (shared_count != inputs->count || shared_count != rival.input_count) {
        return ppu_fail(err, PPU_FAILED, "run the same command again, and it sends the rest",
                        "another run has meanwhile sent some of its inputs");
    }
    *other = rival;
    return PPU_OK;
}

ppu_status ppu_journal_settle(struct ppu_journal *journal, uint32_t number,
                              enum ppu_outcome outcome, struct ppu_error *err)
{
    PPU_JOURNAL_LOCK(journal);
    PPU_TRY(ppu_journal_file_begin_turn(&journal->file, err));
    return ppu_records_write_outcome(journal, number, outcome, err);
}

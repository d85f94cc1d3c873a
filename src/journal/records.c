/* Reads and writes the lines of journal version 3 (docs/stored-formats.md). Records are never
 * removed. Each links to the one before it with the same key, and a look-up follows those links to
 * the latest whose entry is live: one that has arrived or is in doubt. */
#include "journal/records.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

void ppu_records_free(struct ppu_journal *journal)
{
    struct ppu_map *maps[] = {&journal->entry_by_number, &journal->entry_by_time,
                              &journal->input_by_id,     &journal->span_by_series,
                              &journal->text_by_content, &journal->text_by_setting,
                              &journal->text_by_object};
    for (size_t i = 0; i < PPU_COUNT(maps); i++) {
        ppu_map_free(maps[i]);
    }
    free(journal->entries.items);
    free(journal->inputs.items);
    free(journal->spans.items);
    free(journal->texts.items);
    ppu_arena_free(&journal->arena);
}

bool ppu_cut_number(struct ppu_bytes *rest, char separator, int base, uint64_t *number)
{
    char digits[24];
    char *end;
    struct ppu_bytes word = ppu_bytes_cut(rest, separator);
    snprintf(digits, sizeof digits, "%.*s", PPU_BYTES_ARG(word));
    *number = strtoull(digits, &end, base);
    return word.size && end == digits + word.size;
}

enum ppu_type ppu_cut_type(struct ppu_bytes *rest)
{
    struct ppu_short_text name;
    struct ppu_bytes word = ppu_bytes_cut(rest, ' ');
    snprintf(name.text, sizeof name.text, "%.*s", PPU_BYTES_ARG(word));
    return ppu_type_parse(name.text);
}

const char *ppu_records_text(const struct ppu_journal *journal, const struct ppu_map *map,
                             uint64_t key)
{
    uint32_t position = ppu_map_value(map, key);
    return position ? journal->texts.items[position - 1] : NULL;
}

static const char *keep_text(struct ppu_journal *journal, struct ppu_map *map, uint64_t key,
                             struct ppu_bytes text)
{
    const char *copy = ppu_arena_copy(&journal->arena, text);
    return copy && PPU_PUSH(journal->texts, copy) &&
                   ppu_map_put(map, key, (uint32_t)journal->texts.count)
               ? copy
               : NULL;
}

static const char *intern(struct ppu_journal *journal, struct ppu_bytes text)
{
    uint64_t key = ppu_hash_text(text, 0);
    const char *known = ppu_records_text(journal, &journal->text_by_content, key);
    return known ? known : keep_text(journal, &journal->text_by_content, key, text);
}

static uint64_t time_key(uint64_t series_key, int64_t time)
{
    return ppu_hash_pair(series_key, (uint64_t)(time / PPU_MICROSECOND));
}

uint32_t ppu_records_entry_at(const struct ppu_journal *journal, uint64_t series_key, int64_t time)
{
    return ppu_map_value(&journal->entry_by_time, time_key(series_key, time));
}

ppu_status ppu_records_add_entry(struct ppu_journal *journal, struct ppu_bytes sink,
                                 struct ppu_bytes service, struct ppu_journal_entry entry,
                                 struct ppu_error *err)
{
    struct ppu_entry_record record = {entry, .sink = ppu_hash_text(sink, 0)};
    record.entry.service = intern(journal, service);
    uint64_t series_key = record.series_key = ppu_series_key(record.sink, service, entry.type);
    uint32_t position = (uint32_t)journal->entries.count + 1;
    record.previous_at_its_time = ppu_records_entry_at(journal, series_key, entry.time_nanos);
    if (!record.entry.service || !PPU_PUSH(journal->entries, record) ||
        !ppu_map_put(&journal->entry_by_time, time_key(series_key, entry.time_nanos), position) ||
        (entry.number && !ppu_map_put(&journal->entry_by_number, entry.number, position))) {
        return ppu_out_of_memory(err);
    }
    uint32_t replaced = ppu_map_value(&journal->entry_by_number, entry.replaces);
    if (replaced) {
        journal->entries.items[replaced - 1].replaced_by = position;
    }
    journal->last_number = PPU_MAX(journal->last_number, entry.number);
    return PPU_OK;
}

/* Parses "ID", or for a counter "ID:BASELINE:PROCESS:EVIDENCE:FROM:TO:TOTAL:VARIANT". */
static bool parse_input(struct ppu_bytes word, struct ppu_input_ref *ref)
{
    uint64_t fields[8] = {0};
    size_t count = 0;
    for (; word.size && count < PPU_COUNT(fields); count++) {
        if (!ppu_cut_number(&word, ':', 16, &fields[count])) {
            return false;
        }
    }
    *ref = (struct ppu_input_ref){fields[0],
                                  {fields[1], fields[2], fields[3], (int64_t)fields[4],
                                   (int64_t)fields[5], (int64_t)fields[6],
                                   (enum ppu_variant)fields[7]}};
    return (count == 1 || count == PPU_COUNT(fields)) && fields[7] < PPU_VARIANT_COUNT;
}

static void spell_input(const struct ppu_input_ref *ref, struct ppu_buffer *out)
{
    const struct ppu_span *span = &ref->span;
    const uint64_t fields[] = {ref->id,
                               span->baseline,
                               span->process,
                               span->evidence,
                               (uint64_t)span->from_nanos,
                               (uint64_t)span->to_nanos,
                               (uint64_t)span->total,
                               span->variant};
    for (size_t i = 0; i < (span->process ? PPU_COUNT(fields) : 1); i++) {
        ppu_buffer_printf(out, "%c%" PRIx64, i ? ':' : ' ', fields[i]);
    }
}

static ppu_status take_input(struct ppu_journal *journal, uint32_t entry, struct ppu_bytes word,
                             struct ppu_error *err)
{
    struct ppu_input_ref ref;
    if (!parse_input(word, &ref)) {
        return PPU_BAD_PROFILE;
    }
    uint64_t series_key = journal->entries.items[entry - 1].series_key;
    uint64_t key = ppu_hash_pair(series_key, ref.id);
    struct ppu_input_record record = {entry, ppu_map_value(&journal->input_by_id, key), 0};
    if (ref.span.process) {
        struct ppu_span_record span = {ref, entry,
                                       ppu_map_value(&journal->span_by_series, series_key)};
        record.span = (uint32_t)journal->spans.count + 1;
        if (!PPU_PUSH(journal->spans, span) ||
            !ppu_map_put(&journal->span_by_series, series_key, record.span)) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_PUSH(journal->inputs, record) &&
                   ppu_map_put(&journal->input_by_id, key, (uint32_t)journal->inputs.count)
               ? PPU_OK
               : ppu_out_of_memory(err);
}

/* Undoes the escapes of "=TEXT". */
static struct ppu_bytes value_of(struct ppu_bytes word, struct ppu_buffer *storage)
{
    ppu_unescape_url(storage, ppu_bytes_skip(word, 1));
    return ppu_buffer_bytes(storage);
}

/* Takes "NUMBER REPLACES TIME SINK SERVICE TYPE PLACE =VERSION INPUT...". */
static ppu_status take_upload(struct ppu_journal *journal, struct ppu_bytes rest,
                              struct ppu_error *err)
{
    uint64_t number, replaces, time;
    if (!ppu_cut_number(&rest, ' ', 10, &number) || !ppu_cut_number(&rest, ' ', 10, &replaces) ||
        !ppu_cut_number(&rest, ' ', 10, &time) || !number || number > INT32_MAX) {
        return PPU_BAD_PROFILE;
    }
    struct ppu_bytes sink = ppu_bytes_cut(&rest, ' ');
    struct ppu_bytes service = ppu_bytes_cut(&rest, ' ');
    struct ppu_journal_entry entry = {(uint32_t)number, (uint32_t)replaces, (int64_t)time,
                                      .type = ppu_cut_type(&rest)};
    entry.is_set_apart = ppu_bytes_is(ppu_bytes_cut(&rest, ' '), "apart");
    struct ppu_bytes version = ppu_bytes_cut(&rest, ' ');
    PPU_AUTO_BUFFER storage = {0};
    if (ppu_bytes_starts(version, "=") &&
        (!(entry.version = intern(journal, value_of(version, &storage))) || storage.failed)) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(ppu_records_add_entry(journal, sink, service, entry, err));
    uint32_t position = (uint32_t)journal->entries.count;
    for (; rest.size; journal->entries.items[position - 1].entry.input_count++) {
        PPU_TRY(take_input(journal, position, ppu_bytes_cut(&rest, ' '), err));
    }
    return PPU_OK;
}

/* Takes "NAME SINK SERVICE =VALUE". The first such line counts. */
static ppu_status take_setting(struct ppu_journal *journal, struct ppu_bytes line,
                               struct ppu_error *err)
{
    PPU_AUTO_BUFFER storage = {0};
    struct ppu_bytes value = value_of(ppu_bytes_cut_last(&line, ' '), &storage);
    uint64_t key = ppu_hash_text(line, 0);
    return ppu_map_value(&journal->text_by_setting, key) ||
                   (!storage.failed && keep_text(journal, &journal->text_by_setting, key, value))
               ? PPU_OK
               : ppu_out_of_memory(err);
}

/* The server took the entry as new, so none of the entries before it at that time had arrived. */
static void void_replaced(struct ppu_journal *journal, const struct ppu_journal_entry *entry)
{
    for (uint32_t position;
         (position = ppu_map_value(&journal->entry_by_number, entry->replaces));) {
        struct ppu_journal_entry *replaced = &journal->entries.items[position - 1].entry;
        if (replaced->outcome != PPU_OUTCOME_UNKNOWN) {
            return;
        }
        replaced->outcome = PPU_OUTCOME_NOT_ARRIVED;
        entry = replaced;
    }
}

ppu_status ppu_records_take(struct ppu_journal *journal, struct ppu_bytes line,
                            struct ppu_error *err)
{
    struct ppu_bytes rest = line;
    struct ppu_bytes kind = ppu_bytes_cut(&rest, ' ');
    uint64_t number;
    if (ppu_bytes_is(kind, "upload")) {
        journal->upload_bytes += line.size;
        return take_upload(journal, rest, err);
    }
    if (ppu_is_one_of(kind, "version shards")) {
        return take_setting(journal, line, err);
    }
    if (ppu_bytes_is(kind, "needs") && ppu_cut_number(&rest, ' ', 16, &number)) {
        return keep_text(journal, &journal->text_by_object, number, rest) ? PPU_OK
                                                                          : ppu_out_of_memory(err);
    }
    uint32_t entry = ppu_cut_number(&rest, ' ', 10, &number)
                         ? ppu_map_value(&journal->entry_by_number, number)
                         : 0;
    if (!entry || !ppu_is_one_of(kind, "input arrived stored void")) {
        return PPU_BAD_PROFILE;
    }
    if (ppu_bytes_is(kind, "input")) {
        return take_input(journal, entry, rest, err);
    }
    journal->entries.items[entry - 1].entry.outcome =
        ppu_bytes_is(kind, "void") ? PPU_OUTCOME_NOT_ARRIVED : PPU_OUTCOME_ARRIVED;
    if (ppu_bytes_is(kind, "stored")) {
        void_replaced(journal, &journal->entries.items[entry - 1].entry);
    }
    return PPU_OK;
}

bool ppu_records_is_live(const struct ppu_journal *journal, uint32_t entry)
{
    const struct ppu_entry_record *record = &journal->entries.items[entry - 1];
    return record->entry.outcome != PPU_OUTCOME_NOT_ARRIVED && !record->is_absent;
}

const struct ppu_input_record *ppu_records_find(const struct ppu_journal *journal,
                                                uint64_t series_key, uint64_t id)
{
    uint32_t position = ppu_map_value(&journal->input_by_id, ppu_hash_pair(series_key, id));
    while (position && !ppu_records_is_live(journal, journal->inputs.items[position - 1].entry)) {
        position = journal->inputs.items[position - 1].previous;
    }
    return position && !journal->options.sends_again ? &journal->inputs.items[position - 1] : NULL;
}

struct ppu_sent ppu_records_look_up(const struct ppu_journal *journal, struct ppu_bytes service,
                                    enum ppu_type type, uint64_t id)
{
    struct ppu_sent sent = {.is_complete = true};
    for (size_t i = 0; i < journal->options.sink_count; i++) {
        const struct ppu_input_record *record =
            ppu_records_find(journal, ppu_series_key(ppu_sink_hash(journal, i), service, type), id);
        sent.is_complete &= record && journal->entries.items[record->entry - 1].entry.outcome ==
                                          PPU_OUTCOME_ARRIVED;
        if (record) {
            /* This decides the order of output, so it must not use a keyed hash. */
            sent.key = sent.key * 0x9e3779b97f4a7c15u + record->entry;
            sent.span = record->span ? journal->spans.items[record->span - 1].ref.span : sent.span;
        }
    }
    return sent;
}

ppu_status ppu_records_write_outcome(struct ppu_journal *journal, uint32_t number,
                                     enum ppu_outcome outcome, struct ppu_error *err)
{
    /* Losing "arrived" only causes a resend with the same time, so the next sync is soon enough.
     * Losing "void" could make another's profile pass for ours. */
    static const char *const words[] = {[PPU_OUTCOME_ARRIVED] = "arrived",
                                        [PPU_OUTCOME_NOT_ARRIVED] = "void",
                                        [PPU_OUTCOME_ARRIVED_AS_NEW] = "stored"};
    PPU_AUTO_BUFFER text = {0};
    ppu_buffer_printf(&text, "%s %" PRIu32, words[outcome], number);
    return ppu_journal_file_append(&journal->file, &text, outcome == PPU_OUTCOME_NOT_ARRIVED, err);
}

ppu_status ppu_records_write_entry(struct ppu_journal *journal, size_t sink,
                                   const struct ppu_input_refs *inputs,
                                   struct ppu_journal_entry *entry, struct ppu_error *err)
{
    uint32_t number = journal->last_number + 1;
    PPU_AUTO_BUFFER text = {0};
    ppu_buffer_printf(&text, "upload %" PRIu32 " %" PRIu32 " %" PRId64 " %s %s %s %s %s", number,
                      entry->replaces, entry->time_nanos, journal->options.sinks[sink],
                      entry->service, ppu_type_name(entry->type),
                      entry->is_set_apart ? "apart" : "-", entry->version ? "=" : "-");
    ppu_escape_url(&text, ppu_bytes_of(entry->version), "-._:+");
    for (size_t i = 0; i < inputs->count; i++) {
        spell_input(&inputs->items[i], &text);
    }
    PPU_TRY(ppu_journal_file_append(&journal->file, &text, !entry->outcome, err));
    entry->number = number;
    return entry->outcome ? ppu_records_write_outcome(journal, number, entry->outcome, err)
                          : PPU_OK;
}

ppu_status ppu_records_write_input(struct ppu_journal *journal, uint32_t number,
                                   const struct ppu_input_ref *input, struct ppu_error *err)
{
    PPU_AUTO_BUFFER text = {0};
    ppu_buffer_printf(&text, "input %" PRIu32, number);
    spell_input(input, &text);
    return ppu_journal_file_append(&journal->file, &text, false, err);
}

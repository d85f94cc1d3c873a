#include "journal/journal.h"

#include "base/text.h"
#include "journal/file.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <pthread.h>
#include <stdio.h>

enum { LONGEST_WORD = 4096, LONGEST_ID = 128 };

/* Entries, and their positions by a keyed hash of what they are found by. */
struct entries {
    PPU_ARRAY(struct ppu_journal_entry) all;
    struct ppu_map positions;
};

struct ppu_journal {
    struct ppu_journal_file file;
    struct entries sends;
    struct entries version_1;
    struct ppu_times times;
    struct ppu_names versions;       /* "DESTINATION SERVICE =VERSION" */
    PPU_ARRAY(const char *) objects; /* The parts of each, as they are written. */
    struct ppu_map object_positions;
    struct ppu_arena object_texts;
    pthread_mutex_t lock;
    uint32_t added;
};

static uint64_t hash_of(struct ppu_bytes word, uint64_t salt)
{
    return ppu_hash_bytes(word.data, word.size, salt);
}

static uint64_t hash_key(const struct ppu_journal_key *key)
{
    return hash_of(ppu_bytes_of(key->service), hash_of(ppu_bytes_of(key->destination), key->type));
}

static struct ppu_journal_entry *entry_at(const struct entries *entries, uint64_t hash)
{
    uint32_t position;
    return ppu_map_get(&entries->positions, hash, &position) ? &entries->all.items[position] : NULL;
}

/* 0 unless the next word is a positive number. */
static int64_t cut_number(struct ppu_bytes *rest)
{
    char digits[24];
    char *end;
    struct ppu_bytes word = ppu_bytes_cut(rest, ' ');
    snprintf(digits, sizeof digits, "%.*s", PPU_BYTES_ARG(word));
    int64_t number = strtoll(digits, &end, 10);
    return *end || number < 0 ? 0 : number;
}

/* Cuts "DESTINATION SERVICE TYPE" off `rest`, and gives the hash of that key. */
static uint64_t cut_key(struct ppu_bytes *rest, struct ppu_journal_entry *entry)
{
    char words[3][LONGEST_WORD];
    for (size_t i = 0; i < PPU_COUNT(words); i++) {
        struct ppu_bytes word = ppu_bytes_head(ppu_bytes_cut(rest, ' '), LONGEST_WORD - 1);
        snprintf(words[i], LONGEST_WORD, "%.*s", (int)word.size, word.data);
    }
    struct ppu_journal_key key = {words[0], words[1], ppu_type_parse(words[2])};
    entry->time_key = ppu_times_key(key.service, entry->time_nanos);
    entry->type = key.type;
    return hash_key(&key);
}

/* "TIME DESTINATION SERVICE TYPE PLACE INPUT..." */
static ppu_status take_send(struct ppu_journal *journal, struct ppu_bytes rest,
                            struct ppu_error *err)
{
    struct entries *sends = &journal->sends;
    struct ppu_journal_entry entry = {.time_nanos = cut_number(&rest),
                                      .number = (uint32_t)sends->all.count + 1};
    PPU_TRY(entry.time_nanos ? PPU_OK : PPU_BAD_PROFILE);
    uint64_t key = cut_key(&rest, &entry);
    entry.is_set_apart = ppu_bytes_is(ppu_bytes_cut(&rest, ' '), "apart");
    for (; rest.size; entry.input_count++) {
        if (!ppu_map_put(&sends->positions, hash_of(ppu_bytes_cut(&rest, ' '), key),
                         entry.number - 1)) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_PUSH(sends->all, entry) ? PPU_OK : ppu_out_of_memory(err);
}

/* "TIME HASH OCCURRENCE PROJECT SERVICE TYPE" */
static ppu_status take_version_1(struct ppu_journal *journal, struct ppu_bytes rest, bool is_done,
                                 struct ppu_error *err)
{
    struct entries *entries = &journal->version_1;
    struct ppu_journal_entry fresh = {.time_nanos = cut_number(&rest)};
    struct ppu_bytes chain = ppu_bytes_cut(&rest, ' ');
    uint64_t occurrence = (uint64_t)cut_number(&rest);
    PPU_TRY(fresh.time_nanos ? PPU_OK : PPU_BAD_PROFILE);
    uint64_t key = hash_of(chain, ppu_hash_pair(cut_key(&rest, &fresh), occurrence));
    if (!ppu_map_get(&entries->positions, key, &(uint32_t){0}) &&
        !(PPU_PUSH(entries->all, fresh) &&
          ppu_map_put(&entries->positions, key, (uint32_t)entries->all.count - 1))) {
        return ppu_out_of_memory(err);
    }
    if (is_done) {
        entry_at(entries, key)->outcome = PPU_OUTCOME_ARRIVED;
    }
    return PPU_OK;
}

static ppu_status take_version(struct ppu_journal *journal, struct ppu_bytes rest,
                               struct ppu_error *err)
{
    PPU_AUTO_BUFFER text = {0};
    ppu_unescape_url(&text, rest);
    PPU_TRY(ppu_buffer_check(&text, err));
    return ppu_names_add(&journal->versions, ppu_buffer_text(&text)) ? PPU_OK
                                                                     : ppu_out_of_memory(err);
}

/* "KEY PART..." */
static ppu_status take_object(struct ppu_journal *journal, struct ppu_bytes rest,
                              struct ppu_error *err)
{
    uint64_t key = hash_of(ppu_bytes_cut(&rest, ' '), 0);
    const char *parts = ppu_arena_copy(&journal->object_texts, rest);
    return parts && PPU_PUSH(journal->objects, parts) &&
                   ppu_map_put(&journal->object_positions, key,
                               (uint32_t)journal->objects.count - 1)
               ? PPU_OK
               : ppu_out_of_memory(err);
}

static ppu_status take_line(void *context, struct ppu_bytes line, struct ppu_error *err)
{
    struct ppu_journal *journal = context;
    struct ppu_bytes kind = ppu_bytes_cut(&line, ' ');
    if (ppu_bytes_is(kind, "arrived") || ppu_bytes_is(kind, "void")) {
        uint64_t position = (uint64_t)cut_number(&line) - 1;
        if (position >= journal->sends.all.count) {
            return PPU_BAD_PROFILE;
        }
        journal->sends.all.items[position].outcome =
            ppu_bytes_is(kind, "void") ? PPU_OUTCOME_NOT_ARRIVED : PPU_OUTCOME_ARRIVED;
        return PPU_OK;
    }
    if (ppu_bytes_is(kind, "begin") || ppu_bytes_is(kind, "done")) {
        return take_version_1(journal, line, ppu_bytes_is(kind, "done"), err);
    }
    return ppu_bytes_is(kind, "send")      ? take_send(journal, line, err)
           : ppu_bytes_is(kind, "object")  ? take_object(journal, line, err)
           : ppu_bytes_is(kind, "version") ? take_version(journal, line, err)
                                           : PPU_BAD_PROFILE;
}

static ppu_status take_times(struct ppu_times *times, const struct entries *entries,
                             struct ppu_error *err)
{
    for (size_t i = 0; i < entries->all.count; i++) {
        const struct ppu_journal_entry *entry = &entries->all.items[i];
        if (entry->outcome != PPU_OUTCOME_NOT_ARRIVED) {
            PPU_TRY(ppu_times_take(times, entry->time_key, entry->type, err));
        }
    }
    return PPU_OK;
}

void ppu_journal_close(struct ppu_journal *journal)
{
    if (journal) {
        ppu_journal_file_close(&journal->file);
        free(journal->sends.all.items);
        ppu_map_free(&journal->sends.positions);
        free(journal->version_1.all.items);
        ppu_map_free(&journal->version_1.positions);
        ppu_map_free(&journal->times.types);
        ppu_names_free(&journal->versions);
        free(journal->objects.items);
        ppu_map_free(&journal->object_positions);
        ppu_arena_free(&journal->object_texts);
        free(journal);
    }
}

ppu_status ppu_journal_open(const char *path, bool read_only, struct ppu_journal **journal,
                            struct ppu_error *err)
{
    struct ppu_journal *opened = ppu_malloc(sizeof *opened);
    if (!opened) {
        return ppu_out_of_memory(err);
    }
    *opened = (struct ppu_journal){.file = {.path = path, .fd = -1, .read_only = read_only},
                                   .lock = PTHREAD_MUTEX_INITIALIZER};
    if (ppu_journal_file_open(&opened->file, take_line, opened, err) != PPU_OK ||
        take_times(&opened->times, &opened->sends, err) != PPU_OK ||
        take_times(&opened->times, &opened->version_1, err) != PPU_OK) {
        ppu_journal_close(opened);
        return err->status;
    }
    *journal = opened;
    return PPU_OK;
}

const char *ppu_journal_version(const struct ppu_journal *journal, const char *destination,
                                const char *service)
{
    char prefix[LONGEST_WORD];
    size_t size = (size_t)snprintf(prefix, sizeof prefix, "%s %s =", destination, service);
    for (size_t i = 0; i < journal->versions.count; i++) {
        if (strncmp(journal->versions.items[i], prefix, size) == 0) {
            return journal->versions.items[i] + size;
        }
    }
    return NULL;
}

ppu_status ppu_journal_set_version(struct ppu_journal *journal, const char *destination,
                                   const char *service, const char *version, struct ppu_error *err)
{
    PPU_AUTO_BUFFER text = {0};
    ppu_buffer_printf(&text, "version %s %s =", destination, service);
    ppu_escape_url(&text, ppu_bytes_of(version), "-._:+");
    PPU_TRY(ppu_journal_file_append(&journal->file, &text, true, err));
    return take_version(journal, ppu_bytes_skip(ppu_buffer_bytes(&text), strlen("version ")), err);
}

static struct ppu_bytes spell_id(const struct ppu_input_id *input, char text[LONGEST_ID])
{
    size_t size = 2 * sizeof input->digest.bytes;
    ppu_hex(text, input->digest.bytes, sizeof input->digest.bytes);
    snprintf(text + size, LONGEST_ID - size, ".%" PRIu32 ".%" PRIu32 ".%" PRIx64, input->occurrence,
             input->part, input->partner);
    return ppu_bytes_of(text);
}

struct ppu_journal_entry *ppu_journal_find(const struct ppu_journal *journal,
                                           const struct ppu_journal_key *key,
                                           const struct ppu_input_id *input)
{
    char text[LONGEST_ID];
    struct ppu_journal_entry *entry =
        entry_at(&journal->sends, hash_of(spell_id(input, text), hash_key(key)));
    return entry && entry->outcome != PPU_OUTCOME_NOT_ARRIVED ? entry : NULL;
}

struct ppu_journal_entry *ppu_journal_find_version_1(const struct ppu_journal *journal,
                                                     const struct ppu_journal_key *key,
                                                     enum ppu_variant variant,
                                                     const struct ppu_digest *chain,
                                                     uint32_t occurrence)
{
    char hex[2 * sizeof chain->bytes + 1];
    char service[LONGEST_WORD];
    ppu_hex(hex, chain->bytes, sizeof chain->bytes);
    snprintf(service, sizeof service, "%s%s%s", key->service, variant ? "-" : "",
             ppu_variant_name(variant));
    uint64_t hash = hash_key(&(struct ppu_journal_key){key->destination, service, key->type});
    return entry_at(&journal->version_1,
                    hash_of(ppu_bytes_of(hex), ppu_hash_pair(hash, occurrence)));
}

/* NULL if there is no line for the object. `key` gets its word. */
static const char *parts_of(const struct ppu_journal *journal, const struct ppu_digest *object,
                            struct ppu_short_text *key)
{
    uint32_t position;
    ppu_hex(key->text, object->bytes, sizeof object->bytes / 2);
    return ppu_map_get(&journal->object_positions, hash_of(ppu_bytes_of(key->text), 0), &position)
               ? journal->objects.items[position]
               : NULL;
}

static bool parse_id(struct ppu_bytes text, struct ppu_input_id *id)
{
    char hex[2 * sizeof id->digest.bytes + 1];
    snprintf(hex, sizeof hex, "%.*s", PPU_BYTES_ARG(text));
    ppu_bytes_cut(&text, '.');
    struct ppu_bytes occurrence = ppu_bytes_cut(&text, '.');
    struct ppu_bytes part = ppu_bytes_cut(&text, '.');
    id->occurrence = (uint32_t)cut_number(&occurrence);
    id->part = (uint32_t)cut_number(&part);
    return OPENSSL_hexstr2buf_ex(id->digest.bytes, sizeof id->digest.bytes, NULL, hex, '\0');
}

/* Each part is "IDENTITY TYPE VARIANT ALLOCATIONS TIME INPUT". */
bool ppu_journal_find_object(const struct ppu_journal *journal, const struct ppu_digest *object,
                             struct ppu_deployment_finder finder, struct ppu_object_parts *parts)
{
    const char *text = parts_of(journal, object, &(struct ppu_short_text){{0}});
    for (struct ppu_bytes rest = ppu_bytes_of(text); rest.size;) {
        struct ppu_object_part part = {0};
        part.series.deployment = finder.find(finder.context, ppu_bytes_cut(&rest, ' '));
        int64_t type = cut_number(&rest);
        int64_t variant = cut_number(&rest);
        part.gives_allocations = cut_number(&rest);
        part.time_nanos = cut_number(&rest);
        part.series.type = (enum ppu_type)type;
        part.series.variant = (enum ppu_variant)variant;
        if (!part.series.deployment || !type || type >= PPU_TYPE_COUNT ||
            variant > PPU_VARIANT_GOROUTINE_LEAK ||
            !parse_id(ppu_bytes_cut(&rest, ' '), &part.id) || !PPU_PUSH(*parts, part)) {
            return false;
        }
    }
    return text != NULL;
}

/* It is only a shortcut, so it needs no sync. */
ppu_status ppu_journal_add_object(struct ppu_journal *journal, const struct ppu_digest *object,
                                  const struct ppu_object_parts *parts, struct ppu_error *err)
{
    struct ppu_short_text key;
    const char *known = parts_of(journal, object, &key);
    PPU_AUTO_BUFFER text = {0};
    ppu_buffer_printf(&text, "object %s", key.text);
    size_t start = text.size + 1;
    for (size_t i = 0; i < parts->count; i++) {
        const struct ppu_object_part *part = &parts->items[i];
        char id[LONGEST_ID];
        ppu_buffer_printf(&text, " %s %d %d %d %" PRId64 " %s",
                          ppu_deployment_identity(part->series.deployment), part->series.type,
                          part->series.variant, part->gives_allocations, part->time_nanos,
                          spell_id(&part->id, id).data);
    }
    if (known && !text.failed &&
        ppu_bytes_is(ppu_bytes_skip(ppu_buffer_bytes(&text), start), known)) {
        return PPU_OK;
    }
    pthread_mutex_lock(&journal->lock);
    ppu_status status = ppu_journal_file_append(&journal->file, &text, false, err);
    pthread_mutex_unlock(&journal->lock);
    return status;
}

size_t ppu_journal_count_unclaimed_version_1(const struct ppu_journal *journal)
{
    size_t count = 0;
    for (size_t i = 0; i < journal->version_1.all.count && !journal->sends.all.count; i++) {
        count += !journal->version_1.all.items[i].is_claimed;
    }
    return count;
}

struct ppu_times *ppu_journal_times(struct ppu_journal *journal)
{
    return &journal->times;
}

ppu_status ppu_journal_add(struct ppu_journal *journal, const struct ppu_journal_key *key,
                           const struct ppu_input_ids *inputs, struct ppu_journal_entry *entry,
                           struct ppu_error *err)
{
    PPU_AUTO_BUFFER text = {0};
    ppu_buffer_printf(&text, "send %" PRId64 " %s %s %s %s", entry->time_nanos, key->destination,
                      key->service, ppu_type_name(key->type), entry->is_set_apart ? "apart" : "-");
    for (size_t i = 0; i < inputs->count; i++) {
        char id[LONGEST_ID];
        ppu_buffer_putc(&text, ' ');
        ppu_buffer_add(&text, spell_id(&inputs->items[i], id));
    }
    pthread_mutex_lock(&journal->lock);
    ppu_status status = ppu_journal_file_append(&journal->file, &text, !entry->outcome, err);
    entry->number = status == PPU_OK ? (uint32_t)journal->sends.all.count + ++journal->added : 0;
    pthread_mutex_unlock(&journal->lock);
    return status == PPU_OK && entry->outcome
               ? ppu_journal_settle(journal, entry->number, entry->outcome, err)
               : status;
}

ppu_status ppu_journal_settle(struct ppu_journal *journal, uint32_t number,
                              enum ppu_outcome outcome, struct ppu_error *err)
{
    /* Losing "arrived" only causes a resend with the same time, so the next sync is soon enough.
     * Losing "void" could make another's profile pass for ours. */
    bool has_arrived = outcome == PPU_OUTCOME_ARRIVED;
    PPU_AUTO_BUFFER text = {0};
    ppu_buffer_printf(&text, "%s %" PRIu32, has_arrived ? "arrived" : "void", number);
    pthread_mutex_lock(&journal->lock);
    ppu_status status = ppu_journal_file_append(&journal->file, &text, !has_arrived, err);
    pthread_mutex_unlock(&journal->lock);
    return status;
}

/* Turns the entries of journal versions 1 and 2 into today's records.
 *
 * Both knew an input by the SHA-256 of its file, which cannot be turned into today's id without the
 * file. So their entries start without inputs. As a run meets a file, its inputs are added to the
 * entries that name it, and from then on they are found like any other.
 *
 * Version 2 lists the files of each upload. Version 1 has one digest of them all, so its entry can
 * only be recognized once this run has grouped the same files. */
#include "base/text.h"
#include "journal/records.h"

#include <stdio.h>

struct upload_of_version_1 {
    uint32_t entry;
    enum ppu_variant variant; /* Its service may end in this variant's name. */
};

struct file_of_input {
    struct ppu_digest digest;
    int64_t time_nanos;
};

struct ppu_earlier_records {
    uint32_t send_count;
    struct ppu_map entry_by_file;                        /* Only version 2 fills this. */
    PPU_KEYED_ARRAY(struct upload_of_version_1) uploads; /* digest_key finds each. */
    PPU_ARRAY(struct file_of_input) files;
    struct ppu_map file_by_id;
    struct ppu_map occurrences; /* Both versions numbered what had equal digests. */
};

void ppu_earlier_free(struct ppu_earlier_records *earlier)
{
    if (earlier) {
        ppu_map_free(&earlier->entry_by_file);
        ppu_keyed_free(&earlier->uploads);
        free(earlier->files.items);
        ppu_map_free(&earlier->file_by_id);
        ppu_map_free(&earlier->occurrences);
        free(earlier);
    }
}

bool ppu_is_earlier_line(struct ppu_bytes line)
{
    return ppu_is_one_of(ppu_bytes_cut(&line, ' '), "begin done send object");
}

static uint64_t digest_key(uint64_t series_key, struct ppu_bytes hex, uint64_t occurrence)
{
    return ppu_hash_text(hex, ppu_hash_pair(series_key, occurrence));
}

/* Part 0 marks the snapshot that a growth was measured from. */
static uint64_t file_key(uint64_t digest, uint64_t part, bool has_base)
{
    return ppu_hash_pair(digest, part << 1 | (part && has_base));
}

/* Takes "TIME SINK SERVICE TYPE PLACE HASH.OCCURRENCE.PART.BASE..." */
static ppu_status take_send(struct ppu_journal *journal, struct ppu_bytes rest,
                            struct ppu_error *err)
{
    uint64_t time;
    if (!ppu_cut_number(&rest, ' ', 10, &time)) {
        return PPU_BAD_PROFILE;
    }
    struct ppu_bytes sink = ppu_bytes_cut(&rest, ' ');
    struct ppu_bytes service = ppu_bytes_cut(&rest, ' ');
    struct ppu_journal_entry entry = {++journal->earlier->send_count, .time_nanos = (int64_t)time,
                                      .type = ppu_cut_type(&rest)};
    entry.is_set_apart = ppu_bytes_is(ppu_bytes_cut(&rest, ' '), "apart");
    uint64_t series_key = ppu_series_key(ppu_hash_text(sink, 0), service, entry.type);
    while (rest.size) {
        struct ppu_bytes input = ppu_bytes_cut(&rest, ' ');
        struct ppu_bytes hex = ppu_bytes_cut(&input, '.');
        uint64_t occurrence, part;
        if (!ppu_cut_number(&input, '.', 10, &occurrence) ||
            !ppu_cut_number(&input, '.', 10, &part)) {
            return PPU_BAD_PROFILE;
        }
        uint64_t key =
            file_key(digest_key(series_key, hex, occurrence), part, !ppu_bytes_is(input, "0"));
        if (!ppu_map_put(&journal->earlier->entry_by_file, key,
                         (uint32_t)journal->entries.count + 1)) {
            return ppu_out_of_memory(err);
        }
        entry.input_count += part != 0;
    }
    return ppu_records_add_entry(journal, sink, service, entry, err);
}

/* Version 1 wrote SERVICE-mutex where later ones write SERVICE and that it was set apart. */
static enum ppu_variant cut_variant(struct ppu_bytes *service, enum ppu_type type)
{
    for (enum ppu_variant variant = PPU_VARIANT_MUTEX; (int)variant < PPU_VARIANT_COUNT;
         variant++) {
        struct ppu_short_text suffix;
        snprintf(suffix.text, sizeof suffix.text, "-%s", ppu_variant_name(variant));
        if (ppu_variant_type(variant) == type && ppu_bytes_ends(*service, suffix.text)) {
            service->size -= strlen(suffix.text);
            return variant;
        }
    }
    return PPU_VARIANT_NONE;
}

/* Takes "TIME HASH OCCURRENCE SINK SERVICE TYPE". The user may have named the service with such a
 * suffix, so it gets an entry under both names. These have no numbers, and only hold the time. */
static ppu_status take_version_1(struct ppu_journal *journal, struct ppu_bytes rest, bool is_done,
                                 struct ppu_error *err)
{
    uint64_t time, occurrence;
    bool has_time = ppu_cut_number(&rest, ' ', 10, &time);
    struct ppu_bytes hex = ppu_bytes_cut(&rest, ' ');
    if (!has_time || !ppu_cut_number(&rest, ' ', 10, &occurrence)) {
        return PPU_BAD_PROFILE;
    }
    struct ppu_bytes sink = ppu_bytes_cut(&rest, ' ');
    struct ppu_bytes service = ppu_bytes_cut(&rest, ' ');
    struct ppu_journal_entry entry = {.time_nanos = (int64_t)time, .type = ppu_cut_type(&rest)};
    enum ppu_variant variant = PPU_VARIANT_NONE;
    do {
        uint64_t series_key = ppu_series_key(ppu_hash_text(sink, 0), service, entry.type);
        struct upload_of_version_1 *upload =
            PPU_FIND_OR_PUSH(journal->earlier->uploads, digest_key(series_key, hex, occurrence),
                             (struct upload_of_version_1){0, variant});
        if (!upload) {
            return ppu_out_of_memory(err);
        }
        if (!upload->entry) {
            entry.is_set_apart = variant != PPU_VARIANT_NONE;
            PPU_TRY(ppu_records_add_entry(journal, sink, service, entry, err));
            upload->entry = (uint32_t)journal->entries.count;
        }
        if (is_done) {
            journal->entries.items[upload->entry - 1].entry.outcome = PPU_OUTCOME_ARRIVED;
        }
    } while (!variant && (variant = cut_variant(&service, entry.type)));
    return PPU_OK;
}

ppu_status ppu_earlier_take(struct ppu_journal *journal, struct ppu_bytes line,
                            struct ppu_error *err)
{
    if (!journal->earlier && !(journal->earlier = ppu_calloc(1, sizeof *journal->earlier))) {
        return ppu_out_of_memory(err);
    }
    struct ppu_bytes kind = ppu_bytes_cut(&line, ' ');
    /* An object's line held only for the release that wrote it. */
    return ppu_bytes_is(kind, "object") ? PPU_OK
           : ppu_bytes_is(kind, "send")
               ? take_send(journal, line, err)
               : take_version_1(journal, line, ppu_bytes_is(kind, "done"), err);
}

bool ppu_journal_has_earlier_lines(struct ppu_journal *journal)
{
    return journal && journal->earlier && !journal->options.sends_again;
}

struct hex {
    char text[2 * sizeof(struct ppu_digest) + 1];
};

static struct hex hex_of(const struct ppu_digest *digest)
{
    struct hex hex;
    ppu_hex(hex.text, digest->bytes, sizeof digest->bytes);
    return hex;
}

/* Version 2 did not say how a counter was sent, so all its growth so far counts as sent. */
static ppu_status adopt(struct ppu_journal *journal, uint64_t series_key, uint64_t digest,
                        bool has_base, const struct ppu_input_in_file *input, struct ppu_error *err)
{
    const struct ppu_map *entries = &journal->earlier->entry_by_file;
    struct ppu_input_ref ref = input->ref;
    uint32_t entry = ppu_map_value(entries, file_key(digest, input->part, has_base));
    ref.span.baseline = PPU_UNKNOWN_BASELINE;
    if (ppu_records_find(journal, series_key, ref.id)) {
        return PPU_OK;
    }
    if (entry && ppu_records_is_live(journal, entry)) {
        PPU_TRY(ppu_records_write_input(journal, journal->entries.items[entry - 1].entry.number,
                                        &ref, err));
    }
    /* A baseline's span must reach past it, for the case that the later snapshot is gone. It is
     * filed under another id, since the snapshot itself was not part of that upload. */
    uint32_t later_entry = ppu_map_value(entries, file_key(digest, 0, false));
    ref.span.baseline = ref.id;
    ref.id = ~ref.id;
    ref.span.from_nanos = ref.span.to_nanos++;
    if (later_entry && ref.span.process && !ppu_records_find(journal, series_key, ref.id) &&
        journal->entries.items[later_entry - 1].entry.outcome == PPU_OUTCOME_ARRIVED) {
        return ppu_records_write_input(
            journal, journal->entries.items[later_entry - 1].entry.number, &ref, err);
    }
    return PPU_OK;
}

ppu_status ppu_journal_recognize_file(struct ppu_journal *journal, const struct ppu_digest *digest,
                                      bool has_base, const struct ppu_input_in_file *inputs,
                                      size_t count, struct ppu_error *err)
{
    if (!ppu_journal_has_earlier_lines(journal) || !count) {
        return PPU_OK;
    }
    PPU_JOURNAL_LOCK(journal);
    struct ppu_earlier_records *earlier = journal->earlier;
    struct hex hex = hex_of(digest);
    uint64_t key = ppu_hash_text(ppu_digest_bytes(digest), (uintptr_t)inputs->series.deployment);
    uint32_t occurrence = ppu_map_value(&earlier->occurrences, key) + 1;
    if (!ppu_map_put(&earlier->occurrences, key, occurrence)) {
        return ppu_out_of_memory(err);
    }
    for (const struct ppu_input_in_file *input = inputs; input < inputs + count; input++) {
        if (!ppu_map_put(&earlier->file_by_id, input->ref.id, (uint32_t)earlier->files.count) ||
            !PPU_PUSH(earlier->files, (struct file_of_input){*digest, input->time_nanos})) {
            return ppu_out_of_memory(err);
        }
        for (size_t i = 0; i < journal->options.sink_count; i++) {
            uint64_t series_key = ppu_series_key(
                ppu_sink_hash(journal, i), ppu_service_of(&input->series), input->series.type);
            PPU_TRY(adopt(journal, series_key,
                          digest_key(series_key, ppu_bytes_of(hex.text), occurrence), has_base,
                          input, err));
        }
    }
    return PPU_OK;
}

static int compare_times(const void *left, const void *right)
{
    const struct file_of_input *a = *(const struct file_of_input *const *)left;
    const struct file_of_input *b = *(const struct file_of_input *const *)right;
    return a->time_nanos != b->time_nanos ? PPU_COMPARE(a->time_nanos, b->time_nanos)
                                          : PPU_COMPARE(a, b);
}

/* Tells whether an entry with inputs was made from this one, and so has its series key and time. */
static bool is_recognized(const struct ppu_journal *journal, uint32_t entry)
{
    const struct ppu_entry_record *record = &journal->entries.items[entry - 1];
    uint32_t last = ppu_records_entry_at(journal, record->series_key, record->entry.time_nanos);
    return journal->entries.items[last - 1].entry.number != 0;
}

/* The digest of an upload is that of its first file, extended by that of each further one. */
static ppu_status find_upload(const struct ppu_journal *journal, uint64_t series_key,
                              const struct file_of_input **files, size_t count, uint32_t *entry,
                              struct ppu_error *err)
{
    struct ppu_digest digest = files[0]->digest;
    for (size_t i = 1; i < count; i++) {
        PPU_TRY(ppu_digest_extend(&digest, ppu_digest_bytes(&files[i]->digest), err));
    }
    struct hex hex = hex_of(&digest);
    for (uint64_t occurrence = 1; !*entry; occurrence++) {
        const struct upload_of_version_1 *upload = PPU_FIND(
            journal->earlier->uploads, digest_key(series_key, ppu_bytes_of(hex.text), occurrence));
        if (!upload) {
            break;
        }
        *entry = is_recognized(journal, upload->entry) ? 0 : upload->entry;
    }
    return PPU_OK;
}

ppu_status ppu_journal_recognize_upload(struct ppu_journal *journal,
                                        const struct ppu_series *series,
                                        const struct ppu_input_refs *inputs, struct ppu_error *err)
{
    if (!ppu_journal_has_earlier_lines(journal) || !journal->earlier->uploads.count ||
        !inputs->count) {
        return PPU_OK;
    }
    PPU_JOURNAL_LOCK(journal);
    const struct ppu_earlier_records *earlier = journal->earlier;
    PPU_AUTO_FREE const struct file_of_input **files = ppu_calloc(inputs->count, sizeof *files);
    if (!files) {
        return ppu_out_of_memory(err);
    }
    for (size_t i = 0; i < inputs->count; i++) {
        uint32_t position;
        if (!ppu_map_get(&earlier->file_by_id, inputs->items[i].id, &position)) {
            return PPU_OK;
        }
        files[i] = &earlier->files.items[position];
    }
    uint64_t series_key =
        ppu_series_key(ppu_main_sink_hash(journal), ppu_service_of(series), series->type);
    uint32_t found = 0;
    /* A plain merge took its files in the order of the walk, and a window in that of time. */
    PPU_TRY(find_upload(journal, series_key, files, inputs->count, &found, err));
    qsort(files, inputs->count, sizeof *files, compare_times);
    PPU_TRY(find_upload(journal, series_key, files, inputs->count, &found, err));
    if (!found || journal->entries.items[found - 1].is_absent) {
        return PPU_OK;
    }
    struct ppu_journal_entry entry = journal->entries.items[found - 1].entry;
    /* That version ran the local sinks before each upload. */
    size_t count = journal->options.sink_count;
    for (size_t i = entry.outcome == PPU_OUTCOME_ARRIVED ? 0 : count - 1; i < count; i++) {
        PPU_TRY(ppu_records_write_entry(journal, i, inputs, &entry, err));
    }
    return PPU_OK;
}

bool ppu_journal_has_unknown_upload(struct ppu_journal *journal, const struct ppu_series *series,
                                    int64_t from_nanos, int64_t to_nanos)
{
    if (!ppu_journal_has_earlier_lines(journal)) {
        return false;
    }
    bool has = false;
    PPU_JOURNAL_LOCK(journal);
    uint64_t series_key =
        ppu_series_key(ppu_main_sink_hash(journal), ppu_service_of(series), series->type);
    for (size_t i = 0; i < journal->earlier->uploads.count && !has; i++) {
        struct upload_of_version_1 upload = journal->earlier->uploads.items[i];
        const struct ppu_entry_record *record = &journal->entries.items[upload.entry - 1];
        has = record->series_key == series_key && record->entry.time_nanos >= from_nanos &&
              record->entry.time_nanos < to_nanos &&
              (!upload.variant || upload.variant == series->variant) && !record->is_absent &&
              !is_recognized(journal, upload.entry);
    }
    return has;
}

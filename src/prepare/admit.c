/* Admits the inputs of each file, in the order of the walk, so that ids and sums are the same for
 * any -jobs. An input gets its id, and is dropped if it is a copy. A plain amount is then added to
 * its sum, and any other input is spooled until group.c has seen them all. */
#include "prepare/reading.h"

/* Equal inputs without a time are numbered (identities.h). An object that is not fetched may have
 * one of those numbers, so such inputs get theirs last, when all objects are known. */
static bool is_numbered_last(const struct ppu_reading *reading, const struct ppu_input *input)
{
    return reading->skips_objects && !reading->needs_digests && !input->has_own_time;
}

/* The group of a plain amount is known at once, so a sum of any size needs no spool. Contention of
 * an unknown variant is the exception, since other inputs may settle whether it is mutex or
 * block. */
static bool joins_sum_at_once(const struct ppu_reading *reading, const struct ppu_input *input)
{
    const struct ppu_merge_options *merging = &reading->preparation->options->merging;
    return merging->merges && !merging->window && ppu_is_plain_amount(input) &&
           !is_numbered_last(reading, input) &&
           (input->series.variant || input->series.type != PPU_TYPE_CONTENTION);
}

ppu_status ppu_stage_inputs(const struct ppu_reading *reading, struct ppu_inputs *inputs,
                            struct ppu_error *err)
{
    for (size_t i = 0; i < inputs->count; i++) {
        struct ppu_input *input = &inputs->items[i];
        if (joins_sum_at_once(reading, input)) {
            PPU_TRY(ppu_input_apply_url(input, input->profile, err));
        } else {
            PPU_TRY(ppu_input_serialize(input, err));
        }
    }
    return PPU_OK;
}

void ppu_match_inputs(struct ppu_reading *reading, const struct ppu_inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++) {
        const struct ppu_input *input = &inputs->items[i];
        pthread_rwlock_rdlock(&reading->sums_lock);
        const struct ppu_combiner *sum =
            ppu_sum_of(reading->preparation, &(struct ppu_group_key){.series = input->series});
        pthread_rwlock_unlock(&reading->sums_lock);
        if (sum && input->profile) {
            ppu_combiner_match(sum, &reading->sums_lock,
                               &(struct ppu_addend){input, PPU_FLOWS, input->profile, NULL});
        }
    }
}

static ppu_status add_to_sum(struct ppu_preparation *preparation,
                             const struct ppu_contribution *contribution, struct ppu_error *err)
{
    struct ppu_combiner **sum =
        PPU_FIND_OR_PUSH(preparation->sums, ppu_group_hash(&contribution->key), NULL);
    if (sum && !*sum && (*sum = ppu_calloc(1, sizeof **sum))) {
        (*sum)->aggregate = preparation->options->merging.aggregate;
    }
    if (!sum || !*sum) {
        return ppu_out_of_memory(err);
    }
    struct ppu_addend addend = {contribution->input, PPU_FLOWS, contribution->input->profile, NULL};
    return ppu_add_or_skip(preparation, *sum, &addend, &contribution->input->is_added, err);
}

/* A form is one way to save a snapshot. Formats are numbered in the order in which they are met. */
static uint8_t form_of(struct ppu_reading *reading, const struct ppu_input *input)
{
    size_t format = 0;
    while (format + 1 < PPU_MOST_FORMATS && reading->formats[format] &&
           reading->formats[format] != input->format) {
        format++;
    }
    reading->formats[format] = input->format;
    /* As text, Go's allocs looks just like its heap. */
    bool is_allocs =
        input->gives_allocations ||
        (input->may_give_allocations && !input->has_own_time && ppu_path_says_allocs(input->name));
    return (uint8_t)(2 * format + is_allocs);
}

/* Adds the input to its sum or spools it, and keeps its record. `*is_kept` is false if -keep_going
 * skipped it. */
static ppu_status add_or_spool(struct ppu_reading *reading, struct ppu_input *input, bool *is_kept,
                               struct ppu_error *err)
{
    struct ppu_preparation *preparation = reading->preparation;
    *is_kept = true;
    if (input->profile) {
        struct ppu_contribution contribution =
            ppu_contribution_of(preparation, input, PPU_FLOWS, input->series.type);
        pthread_rwlock_wrlock(&reading->sums_lock);
        ppu_status status =
            contribution.key.is_complete ? PPU_OK : add_to_sum(preparation, &contribution, err);
        pthread_rwlock_unlock(&reading->sums_lock);
        PPU_TRY(status);
        *is_kept = contribution.key.is_complete || input->is_added;
    } else {
        PPU_TRY(ppu_input_spool(input, &preparation->spool, err));
    }
    struct ppu_input record = *input;
    record.profile = NULL;
    record.evidence.form = form_of(reading, input);
    preparation->id_sum += input->id;
    if (!*is_kept) {
        return ppu_fetch_object_again(preparation, input->object, err);
    }
    return PPU_PUSH(preparation->inputs, record) ? PPU_OK : ppu_out_of_memory(err);
}

/* Keeps a record without a profile, so that the journal and the report still list this id. */
static ppu_status keep_id(struct ppu_preparation *preparation, const struct ppu_input *like,
                          uint64_t id, struct ppu_error *err)
{
    struct ppu_input record = {.series = like->series,
                               .name = like->name,
                               .id = id,
                               .object = like->object,
                               .time_nanos = like->time_nanos,
                               .order = like->order,
                               .has_own_time = true,
                               .is_only_id = true};
    return PPU_PUSH(preparation->inputs, record) ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status drop_copy(struct ppu_reading *reading, const struct ppu_input *input, uint64_t id,
                            struct ppu_error *err)
{
    if (reading->copy_count++ == 0) {
        reading->first_copy = input->name;
    }
    return ppu_add_object_need(reading->preparation,
                               (struct ppu_object_need){input->object, input->series, id}, err);
}

/* The same bytes are another input if their path states another time, or another base is
 * subtracted from them. */
static uint64_t content_of(const struct ppu_reading *reading, const struct ppu_read_file *item,
                           uint64_t fingerprint)
{
    return ppu_fingerprint_number((uint64_t)item->file.origin.stated_time_nanos,
                                  fingerprint + reading->preparation->base_id);
}

/* Shows the file to a journal of version 1 or 2, which knows files and not inputs
 * (journal/earlier.c). If it has chunks, their ids stand for those of the inputs. */
static ppu_status recognize_file(const struct ppu_reading *reading,
                                 const struct ppu_read_file *item, struct ppu_error *err)
{
    const struct ppu_preparation *preparation = reading->preparation;
    const uint64_t *ids = item->loaded.chunks.count ? item->loaded.chunks.items : NULL;
    PPU_AUTO_ARRAY PPU_ARRAY(struct ppu_input_in_file) list = {0};
    uint32_t parts[PPU_TYPE_COUNT] = {0};
    for (size_t i = 0; reading->needs_digests && i < item->inputs.count; i++) {
        const struct ppu_input *input = &item->inputs.items[i];
        struct ppu_span whole_life = {.process = input->is_counter ? input->id : 0,
                                      .evidence = ppu_evidence_key(&input->evidence),
                                      .to_nanos = input->evidence.taken,
                                      .total = input->evidence.total,
                                      .variant = input->series.variant};
        struct ppu_input_in_file known = {
            input->series, ++parts[input->series.type], input->time_nanos, {input->id, whole_life}};
        bool is_heap = input->series.type == PPU_TYPE_HEAP;
        for (size_t j = 0; j < (ids ? item->loaded.chunks.count : 1); j++) {
            known.ref.id = ids ? ids[j] : input->id;
            struct ppu_input_in_file allocations = known;
            allocations.series.type = PPU_TYPE_HEAP_ALLOC;
            if (!PPU_PUSH(list, known) || (is_heap && !ids && !PPU_PUSH(list, allocations))) {
                return ppu_out_of_memory(err);
            }
        }
    }
    return ppu_journal_recognize_file(preparation->job->journal, &item->digest,
                                      preparation->bases.count > 0, list.items, list.count, err);
}

/* Commits an input that a worker has finished by itself (gather.c), when its id was not yet
 * known. */
static ppu_status commit_finished(struct ppu_reading *reading, struct ppu_read_file *item,
                                  struct ppu_error *err)
{
    struct ppu_preparation *preparation = reading->preparation;
    const struct ppu_input *input = &item->inputs.items[0];
    PPU_TRY(ppu_error_pass_on(&item->finishing_error, err));
    for (size_t i = 0; i < item->finished.count; i++) {
        if (item->finished.items[i].inputs.count) {
            item->finished.items[i].inputs.items[0].id = input->id;
        }
    }
    PPU_TRY(ppu_add_object_need(
        preparation, (struct ppu_object_need){input->object, input->series, input->id}, err));
    return ppu_commit(preparation, &item->finished, err);
}

static ppu_status admit_profiles(struct ppu_reading *reading, struct ppu_read_file *item,
                                 struct ppu_error *err)
{
    bool keeps_copies = reading->preparation->options->merging.keeps_copies;
    for (size_t i = 0; i < item->inputs.count; i++) {
        struct ppu_input *input = &item->inputs.items[i];
        input->id = content_of(reading, item, input->id);
        int64_t file_time = item->file.origin.file_time_nanos;
        if (!input->has_own_time && !keeps_copies && file_time) {
            PPU_TRY(ppu_identities_pair_unpacked(reading->identities, input, file_time,
                                                 item->file.is_member, &input->is_copy, err));
        }
        if (!input->is_copy && !is_numbered_last(reading, input)) {
            PPU_TRY(ppu_identities_take(reading->identities, &input->series,
                                        input->has_own_time && !keeps_copies, &input->id,
                                        &input->is_copy, err));
        }
    }
    PPU_TRY(recognize_file(reading, item, err));
    for (size_t i = 0; i < item->inputs.count; i++) {
        struct ppu_input *input = &item->inputs.items[i];
        if (input->is_copy) {
            PPU_TRY(drop_copy(reading, input, input->id, err));
        } else if (item->is_finished) {
            PPU_TRY(commit_finished(reading, item, err));
        } else {
            PPU_TRY(add_or_spool(reading, input, &(bool){false}, err));
        }
    }
    return PPU_OK;
}

/* The dumps of one JFR recording share chunks, so there each chunk is an input to the journal and
 * to the search for copies. This turns the fingerprint of each chunk into its id. `uploads` gets
 * what identifies the earlier uploads that it was in. */
static ppu_status identify_chunks(struct ppu_reading *reading, struct ppu_read_file *item,
                                  uint64_t *uploads, bool *is_copy, struct ppu_error *err)
{
    const struct ppu_preparation *preparation = reading->preparation;
    uint64_t *ids = item->loaded.chunks.items;
    for (size_t i = 0; i < item->loaded.chunks.count; i++) {
        ids[i] = content_of(reading, item, ids[i]);
        PPU_TRY(ppu_identities_take(reading->identities, &item->model.series,
                                    !preparation->options->merging.keeps_copies, &ids[i],
                                    &is_copy[i], err));
    }
    PPU_TRY(recognize_file(reading, item, err));
    for (size_t i = 0; i < item->loaded.chunks.count; i++) {
        for (size_t j = 0; j < item->inputs.count; j++) {
            const struct ppu_input *input = &item->inputs.items[j];
            struct ppu_sent sent =
                ppu_journal_look_up(preparation->job->journal, &input->series, ids[i]);
            uploads[i] = ppu_hash_pair(uploads[i], sent.key);
        }
        if (is_copy[i]) {
            PPU_TRY(drop_copy(reading, &item->inputs.items[0], ids[i], err));
        }
    }
    return PPU_OK;
}

/* Keeps inputs that hold the chunks that are not skipped. The first of those gives its id. */
static ppu_status keep_chunks(struct ppu_reading *reading, struct ppu_inputs *inputs,
                              const struct ppu_loaded *whole, const bool *is_skipped, size_t first,
                              struct ppu_error *err)
{
    for (size_t i = 0; i < inputs->count; i++) {
        struct ppu_input *input = &inputs->items[i];
        bool is_kept = false;
        input->id = whole->chunks.items[first];
        PPU_TRY(add_or_spool(reading, input, &is_kept, err));
        for (size_t j = first + 1; is_kept && j < whole->chunks.count; j++) {
            if (!is_skipped[j]) {
                PPU_TRY(keep_id(reading->preparation, input, whole->chunks.items[j], err));
            }
        }
    }
    return PPU_OK;
}

static ppu_status read_chunks_again(struct ppu_reading *reading, struct ppu_read_file *item,
                                    const bool *is_skipped, size_t first, struct ppu_error *err)
{
    PPU_AUTO(ppu_loaded_free) struct ppu_loaded loaded = {0};
    PPU_AUTO(ppu_inputs_free) struct ppu_inputs inputs = {0};
    struct ppu_chunk_choice choice = {is_skipped, item->loaded.chunks.count};
    ppu_status status =
        ppu_classify(reading->preparation, &item->file, item->model, choice, &loaded, &inputs, err);
    /* The whole file was sound, so these chunks merely have no samples. */
    if (status == PPU_BAD_PROFILE && !inputs.count) {
        return PPU_OK;
    }
    PPU_TRY_AT(status, err, "%s", item->model.name);
    PPU_TRY(ppu_stage_inputs(reading, &inputs, err));
    return keep_chunks(reading, &inputs, &item->loaded, is_skipped, first, err);
}

/* Chunks that were in different uploads cannot share an input. Usually all chunks are new.
 * Otherwise the file is read again: once for the new ones, and once for each earlier upload. */
static ppu_status admit_chunks(struct ppu_reading *reading, struct ppu_read_file *item,
                               struct ppu_error *err)
{
    size_t count = item->loaded.chunks.count;
    PPU_AUTO_FREE uint64_t *uploads = ppu_calloc(count, sizeof *uploads);
    PPU_AUTO_FREE bool *is_done = ppu_calloc(count, sizeof *is_done); /* A copy starts as done. */
    PPU_AUTO_FREE bool *is_skipped = ppu_calloc(count, sizeof *is_skipped);
    if (!uploads || !is_done || !is_skipped) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(identify_chunks(reading, item, uploads, is_done, err));
    for (size_t first = 0; first < count; first++) {
        if (is_done[first]) {
            continue;
        }
        bool is_whole = true;
        for (size_t i = 0; i < count; i++) {
            is_skipped[i] = is_done[i] || uploads[i] != uploads[first];
            is_done[i] |= !is_skipped[i];
            is_whole &= !is_skipped[i];
        }
        if (is_whole) {
            PPU_TRY(keep_chunks(reading, &item->inputs, &item->loaded, is_skipped, first, err));
        } else {
            PPU_TRY(read_chunks_again(reading, item, is_skipped, first, err));
        }
    }
    return PPU_OK;
}

ppu_status ppu_admit_file(struct ppu_reading *reading, struct ppu_read_file *item,
                          struct ppu_error *err)
{
    return item->loaded.chunks.count ? admit_chunks(reading, item, err)
                                     : admit_profiles(reading, item, err);
}

ppu_status ppu_admit_unread(struct ppu_reading *reading, const struct ppu_read_file *item,
                            struct ppu_error *err)
{
    struct ppu_preparation *preparation = reading->preparation;
    const struct ppu_object_needs needs = item->file.needs;
    struct ppu_input like = item->model;
    like.object = 0; /* The journal has it already. */
    for (size_t i = 0; i < needs.count; i++) {
        like.series = needs.items[i].series;
        PPU_TRY(ppu_identities_reserve(reading->identities, &like.series, needs.items[i].id, err));
        PPU_TRY(keep_id(preparation, &like, needs.items[i].id, err));
    }
    return PPU_OK;
}

ppu_status ppu_admit_end(struct ppu_reading *reading, struct ppu_error *err)
{
    struct ppu_preparation *preparation = reading->preparation;
    for (size_t i = 0; i < preparation->inputs.count; i++) {
        struct ppu_input *input = &preparation->inputs.items[i];
        if (is_numbered_last(reading, input)) {
            PPU_TRY(ppu_identities_take(reading->identities, &input->series, false, &input->id,
                                        &(bool){false}, err));
        }
    }
    if (reading->copy_count) {
        ppu_note(&preparation->observer->notes,
                 "counted only once %zu profile(s) or JFR chunk(s) that are copies of others, such "
                 "as in %s",
                 reading->copy_count, reading->first_copy);
    }
    return PPU_OK;
}

/* Opens the journal of a run: the one that -journal names, or else a default one in the state
 * folder. A named journal must work, but a run goes on without a default one. */
#include "deliver/steps.h"
#include "store/store.h"

#include <inttypes.h>
#include <stdio.h>

/* Holds the profiles of a store, each by its stem without the hash. */
struct stored {
    struct ppu_map starts;
    struct ppu_buffer text;
};

static void drop_stored(struct stored *stored)
{
    ppu_map_free(&stored->starts);
    ppu_buffer_free(&stored->text);
}

static bool is_stored(void *context, const struct ppu_journal_entry *entry)
{
    struct stored *stored = context;
    /* The journal does not say which variant an upload was set apart as. */
    for (enum ppu_variant variant = 0; variant < (entry->is_set_apart ? PPU_VARIANT_COUNT : 1);
         variant++) {
        PPU_AUTO_FREE char *service =
            ppu_format("%.*s%s%s", (int)strcspn(entry->service, ","), entry->service,
                       variant ? "-" : "", ppu_variant_name(variant));
        stored->text.size = 0;
        stored->text.failed |= !service;
        ppu_store_start_stem(entry->time_nanos, service ? service : "", entry->type, &stored->text);
        struct ppu_bytes start = ppu_buffer_bytes(&stored->text);
        if (ppu_map_has(&stored->starts, ppu_hash_text(start, 0))) {
            return true;
        }
    }
    return false;
}

/* The folder of -local may have been emptied, or be another than last time, so what it lacks is
 * sent again whatever the journal says. */
static ppu_status forget_what_the_store_lacks(struct ppu_journal *journal, const char *folder,
                                              struct ppu_error *err)
{
    PPU_AUTO(ppu_names_free) struct ppu_names stems = {0};
    PPU_AUTO(drop_stored) struct stored stored = {0};
    /* A dry run does not make the folder. */
    if (ppu_store_list(folder, &stems, err) == PPU_NO_MEMORY) {
        return err->status;
    }
    for (size_t i = 0; i < stems.count; i++) {
        struct ppu_bytes start = ppu_bytes_of(stems.items[i]);
        ppu_bytes_cut_last(&start, '-');
        if (!ppu_map_put(&stored.starts, ppu_hash_text(start, 0), 1)) {
            return ppu_out_of_memory(err);
        }
    }
    ppu_journal_forget_absent(journal, is_stored, &stored);
    return ppu_buffer_check(&stored.text, err);
}

static ppu_status check_shard_count(struct ppu_journal *journal, const char *path, uint32_t count,
                                    const char **recorded, struct ppu_error *err)
{
    PPU_TRY(ppu_journal_setting(journal, "shards", "-", recorded, err));
    if (!*recorded || strtoul(*recorded, NULL, 10) == PPU_MAX(count, 1u)) {
        return PPU_OK;
    }
    return ppu_fail(err, PPU_FAILED,
                    "keep the number; with another, services move to tasks that do not know what "
                    "was sent of them",
                    "the journal %s was begun with -shard I/%.20s, but this run has %" PRIu32
                    " share(s)",
                    path, *recorded, PPU_MAX(count, 1u));
}

/* A task that a larger number of shards adds has no journal yet, so it asks that of task 0. */
static ppu_status settle_shards(const struct ppu_destination *destination,
                                struct ppu_journal_options of_first, struct ppu_error *err)
{
    const struct ppu_deliver_options *options = destination->options;
    const char *recorded = NULL;
    PPU_TRY(check_shard_count(destination->journal, options->journal, options->shard_count,
                              &recorded, err));
    if (recorded || !options->shard_count) {
        return PPU_OK;
    }
    if (options->journal_of_first_shard) {
        struct ppu_journal *first = NULL;
        of_first.path = options->journal_of_first_shard;
        of_first.read_only = true;
        PPU_TRY(ppu_journal_open(&of_first, &first, err));
        ppu_status status =
            check_shard_count(first, of_first.path, options->shard_count, &recorded, err);
        ppu_journal_close(first);
        PPU_TRY(status);
    }
    struct ppu_short_text count;
    snprintf(count.text, sizeof count.text, "%" PRIu32, options->shard_count);
    return ppu_journal_set(destination->journal, "shards", "-", count.text, err);
}

/* Profiles that keep their time are remembered for as long as the service has them. Others may be
 * uploaded again, as with the Go tool, so their journal lasts only until the command has finished.
 * A run goes on without either if it must. */
static ppu_status open_default(struct ppu_destination *destination,
                               struct ppu_journal_options *journal, struct ppu_error *err)
{
    const struct ppu_deliver_options *options = destination->options;
    journal->kind = options->keep_time ? PPU_JOURNAL_OF_TIMES : PPU_JOURNAL_OF_RUN;
    ppu_status status =
        ppu_journal_state_path(journal->kind, options->journal_key, journal->read_only,
                               &destination->default_journal_path, err);
    journal->path = destination->default_journal_path.text;
    if (status == PPU_OK) {
        status = ppu_journal_open(journal, &destination->journal, err);
    }
    if (status != PPU_OK && status != PPU_NO_MEMORY) {
        ppu_tell(journal->notes, options->keep_time ? PPU_NOTE_WARNING : PPU_NOTE_DETAIL,
                 "going on without a journal, so a rerun may repeat uploads (%s); -journal FILE or "
                 "XDG_STATE_HOME gives it a place",
                 err->message);
        return PPU_OK;
    }
    return status;
}

ppu_status ppu_destination_open_journal(struct ppu_destination *destination, struct ppu_error *err)
{
    const struct ppu_deliver_options *options = destination->options;
    struct ppu_journal_options journal = {.path = options->journal,
                                          .read_only = options->dry_run,
                                          .sends_again = options->force,
                                          .sink_count = destination->sinks.count,
                                          .notes = &destination->observer->notes};
    for (size_t i = 0; i < destination->sinks.count; i++) {
        journal.sinks[i] = destination->sinks.items[i].journal_name;
    }
    if (options->journal) {
        PPU_TRY(ppu_journal_open(&journal, &destination->journal, err));
        PPU_TRY(settle_shards(destination, journal, err));
    } else if (options->journal_key && destination->remote) {
        PPU_TRY(open_default(destination, &journal, err));
    }
    if (destination->remote && ppu_connection_is_local(destination->connection) &&
        !ppu_journal_is_empty(destination->journal)) {
        return forget_what_the_store_lacks(
            destination->journal, ppu_connection_folder_or_address(destination->connection), err);
    }
    return PPU_OK;
}

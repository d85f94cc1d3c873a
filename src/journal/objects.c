/* Records what the journal knows of objects in buckets. A "needs" line lists, for one generation of
 * an object, each input that must have arrived, as "SERVICE TYPE VARIANT ID". */
#include "journal/records.h"

#include <inttypes.h>

struct need {
    struct ppu_bytes service;
    uint64_t type;
    uint64_t variant;
    uint64_t id;
};

static bool cut_need(struct ppu_bytes *rest, struct need *need)
{
    need->service = ppu_bytes_cut(rest, ' ');
    return ppu_cut_number(rest, ' ', 10, &need->type) && need->type < PPU_TYPE_COUNT &&
           ppu_cut_number(rest, ' ', 10, &need->variant) && need->variant < PPU_VARIANT_COUNT &&
           ppu_cut_number(rest, ' ', 16, &need->id);
}

/* Returns the object's line, or NULL. The text never moves, so it can be read without the lock. */
static const char *needs_of(struct ppu_journal *journal, uint64_t object)
{
    PPU_JOURNAL_LOCK(journal);
    return ppu_records_text(journal, &journal->text_by_object, object);
}

bool ppu_journal_knows_objects(struct ppu_journal *journal)
{
    PPU_JOURNAL_LOCK(journal);
    return journal && journal->text_by_object.index.count > 0;
}

bool ppu_journal_has_object(struct ppu_journal *journal, uint64_t object)
{
    const char *text = journal ? needs_of(journal, object) : NULL;
    bool has = text != NULL;
    for (struct ppu_bytes rest = ppu_bytes_of(text); has && rest.size;) {
        struct need need;
        PPU_JOURNAL_LOCK(journal);
        has = cut_need(&rest, &need) &&
              ppu_records_look_up(journal, need.service, (enum ppu_type)need.type, need.id)
                  .is_complete;
    }
    return has;
}

ppu_status ppu_journal_list_needs(struct ppu_journal *journal, uint64_t object,
                                  struct ppu_deployments *deployments,
                                  const struct ppu_deployment *usual,
                                  struct ppu_object_needs *needs, struct ppu_error *err)
{
    struct ppu_bytes rest = ppu_bytes_of(needs_of(journal, object));
    for (struct need need; rest.size && cut_need(&rest, &need);) {
        struct ppu_series series = {
            deployments ? ppu_deployments_revive(deployments, usual, need.service) : usual,
            (enum ppu_type)need.type, (enum ppu_variant)need.variant};
        if (!series.deployment ||
            !PPU_PUSH(*needs, (struct ppu_object_need){object, series, need.id})) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

/* The line is only a shortcut, so it needs no sync. */
ppu_status ppu_journal_add_object(struct ppu_journal *journal, const struct ppu_object_need *needs,
                                  size_t count, struct ppu_error *err)
{
    PPU_AUTO_BUFFER text = {0};
    ppu_buffer_printf(&text, "needs %" PRIx64, needs->object);
    size_t start = text.size + 1;
    for (const struct ppu_object_need *need = needs; need < needs + count; need++) {
        if (need->id) {
            ppu_buffer_printf(&text, " %s %d %d %" PRIx64, ppu_service_of(&need->series).data,
                              need->series.type, need->series.variant, need->id);
        }
    }
    const char *known = needs_of(journal, needs->object);
    if (known && !text.failed &&
        ppu_bytes_is(ppu_bytes_skip(ppu_buffer_bytes(&text), start), known)) {
        return PPU_OK;
    }
    PPU_JOURNAL_LOCK(journal);
    PPU_TRY(ppu_journal_file_begin_turn(&journal->file, err));
    return ppu_journal_file_append(&journal->file, &text, false, err);
}

/* Turns the snapshots of each process into steps of growth, from each snapshot to the next. A lone
 * snapshot is the whole life of its process.
 *
 * With a journal, a step is due only if it overlaps nothing that was sent of its process. So a
 * counter goes on from the last snapshot that was sent, or, if that is gone, from the first after
 * it. A step that was sent goes into the group of its upload, whatever has been added since. */
#include "prepare/preparation.h"

/* A span has no owner if none of its process's snapshots is among the inputs. */
enum { NO_OWNER = 0 };

/* A span is the part of a process's life that an earlier upload covered. `owner` is the number that
 * its process has in this run. */
struct sent_span {
    struct ppu_span span;
    uint32_t owner;
};

struct growth {
    struct ppu_preparation *preparation;
    enum ppu_type type;
    struct ppu_contributions *contributions;
    PPU_ARRAY(struct sent_span) sent; /* They are sorted by owner, with NO_OWNER first. */
    size_t next_sent;
    PPU_ARRAY(struct sent_span) own; /* The process at hand has these, sorted by their start. */
};

static void drop_growth(struct growth *growth)
{
    free(growth->sent.items);
    free(growth->own.items);
}

static int compare_spans(const void *left, const void *right)
{
    const struct sent_span *a = left;
    const struct sent_span *b = right;
    return a->owner != b->owner ? PPU_COMPARE(a->owner, b->owner)
                                : PPU_COMPARE(a->span.from_nanos, b->span.from_nanos);
}

/* A span belongs to the process that has one of its two snapshots, or one of any other span that
 * was sent under the same name of a process. */
static ppu_status find_owners(struct growth *growth, struct ppu_input_range counters,
                              struct ppu_error *err)
{
    struct ppu_series series = counters.items[0]->series;
    series.type = growth->type;
    PPU_AUTO_ARRAY struct ppu_input_refs refs = {0};
    PPU_TRY(ppu_journal_list_spans(growth->preparation->job->journal, &series, &refs, err));
    PPU_AUTO(ppu_map_free) struct ppu_map by_id = {0};
    PPU_AUTO(ppu_map_free) struct ppu_map by_name = {0};
    bool has_memory = PPU_RESERVE(growth->sent, refs.count);
    for (size_t i = 0; refs.count && i < counters.count; i++) {
        const struct ppu_input *input = counters.items[i];
        has_memory = has_memory && ppu_map_put(&by_id, input->id, input->process);
    }
    for (size_t i = 0; i < refs.count && has_memory; i++) {
        struct sent_span *sent = &growth->sent.items[growth->sent.count++];
        *sent = (struct sent_span){refs.items[i].span, NO_OWNER};
        if (ppu_map_get(&by_id, refs.items[i].id, &sent->owner) ||
            ppu_map_get(&by_id, sent->span.baseline, &sent->owner)) {
            has_memory = ppu_map_put(&by_name, sent->span.process, sent->owner);
        }
    }
    for (size_t i = 0; i < growth->sent.count; i++) {
        struct sent_span *sent = &growth->sent.items[i];
        if (sent->owner == NO_OWNER) {
            sent->owner = ppu_map_value(&by_name, sent->span.process);
        }
    }
    PPU_SORT(growth->sent, compare_spans);
    return has_memory ? PPU_OK : ppu_out_of_memory(err);
}

/* A process whose snapshots are all gone may still be this one, unless the evidence or a counter
 * that has fallen says otherwise. Its mutex and block profiles are different counters. */
static bool could_be_of(const struct ppu_span *span, const struct ppu_input *last)
{
    enum ppu_variant variant = last->series.variant;
    return span->evidence == ppu_evidence_key(&last->evidence) &&
           (!span->variant || !variant || span->variant == variant) &&
           (last->evidence.taken < span->to_nanos || last->evidence.total >= span->total);
}

/* Fills `own`, and gives the name of the process in the journal. */
static ppu_status collect_own(struct growth *growth, struct ppu_input_range process, uint64_t *name,
                              struct ppu_error *err)
{
    const struct ppu_input *last = process.items[process.count - 1];
    const struct sent_span *sent = growth->sent.items;
    bool has_memory = true;
    growth->own.count = 0;
    *name = process.items[0]->id;
    for (size_t i = 0; i < growth->sent.count && sent[i].owner == NO_OWNER; i++) {
        if (could_be_of(&sent[i].span, last)) {
            has_memory &= PPU_PUSH(growth->own, (struct sent_span){sent[i].span, NO_OWNER});
        }
    }
    for (size_t *i = &growth->next_sent; *i < growth->sent.count && sent[*i].owner <= last->process;
         ++*i) {
        if (sent[*i].owner == last->process) {
            *name = sent[*i].span.process;
            has_memory &= PPU_PUSH(growth->own, (struct sent_span){sent[*i].span, NO_OWNER});
        }
    }
    PPU_SORT(growth->own, compare_spans);
    return has_memory ? PPU_OK : ppu_out_of_memory(err);
}

/* Tells whether the step from `previous` is the one that the journal recorded as `sent`. Only then
 * can an upload in doubt be built again with it. */
static bool is_same_step(const struct ppu_span *sent, const struct ppu_input *previous,
                         bool is_lone)
{
    bool is_first = !previous;
    if (sent->baseline == PPU_UNKNOWN_BASELINE) {
        return previous || is_lone;
    }
    while (previous && previous->id != sent->baseline) {
        previous = previous->next_duplicate;
    }
    return sent->process && (sent->baseline ? previous != NULL : is_first);
}

/* Steps that follow each other in one group need only one subtraction: the last less the first. */
static void join_with_step_before(struct ppu_contribution *before,
                                  struct ppu_contribution *contribution)
{
    if (before->input == contribution->previous && before->baseline && before->columns &&
        ppu_group_hash(&before->key) == ppu_group_hash(&contribution->key)) {
        contribution->baseline = before->baseline;
        before->columns = 0;
    }
}

/* Gives the time up to which the snapshot's counters held. What was sent may end at a duplicate of
 * it, which has the same counters a little later. */
static int64_t end_of_moment(const struct ppu_input *snapshot)
{
    int64_t end = snapshot ? snapshot->evidence.taken : 0;
    for (const struct ppu_input *duplicate = snapshot; duplicate;
         duplicate = duplicate->next_duplicate) {
        bool is_equal = duplicate->evidence.total == snapshot->evidence.total;
        end = is_equal ? PPU_MAX(end, duplicate->evidence.taken) : end;
    }
    return end;
}

static void tell_of_overlap(const struct growth *growth, const struct ppu_input *input,
                            bool is_baseline)
{
    struct ppu_named_notes named;
    ppu_note(
        ppu_named_notes(&named, growth->preparation->repeats, input->name),
        is_baseline
            ? "its counters overlap what was sent before, so they go on from here; "
              "keep each process's last snapshot for the next run, to send the growth since then"
            : "its counters lie within a growth that was sent before, and add nothing");
}

/* Appends a contribution for each step of one process that is due. A step that the journal has is
 * due if it can be built as it was, and a new one if nothing that was sent reaches into it. */
static ppu_status add_process(struct growth *growth, struct ppu_input_range process,
                              struct ppu_error *err)
{
    uint64_t name;
    PPU_TRY(collect_own(growth, process, &name, err));
    size_t moments = 0;
    for (size_t i = 0; i < process.count; i++) {
        moments += process.items[i]->is_counter;
    }
    bool may_be_sent = growth->type || process.items[0]->may_give_allocations;
    struct ppu_input *previous = NULL;
    size_t last_contribution = 0; /* This is the position of the last step, from 1. */
    size_t next_span = 0;
    int64_t sent_until = INT64_MIN; /* The spans that start before `time` reach this far. */
    for (size_t i = 0; i < process.count; i++) {
        struct ppu_input *input = process.items[i];
        int64_t time = input->evidence.taken;
        if (!input->is_counter) {
            continue;
        }
        for (; next_span < growth->own.count && growth->own.items[next_span].span.from_nanos < time;
             next_span++) {
            sent_until = PPU_MAX(sent_until, growth->own.items[next_span].span.to_nanos);
        }
        struct ppu_contribution contribution =
            ppu_contribution_of(growth->preparation, input, PPU_FLOWS, growth->type);
        bool was_sent = contribution.key.earlier_upload && growth->type;
        if (!was_sent && sent_until > time && previous) {
            tell_of_overlap(growth, input, false);
            input->is_needed_again = true;
            continue;
        }
        /* A snapshot that went as a whole life stays one, though earlier ones came since. */
        bool was_whole = was_sent && contribution.span.process && !contribution.span.baseline;
        struct ppu_input *baseline = was_whole ? NULL : previous;
        int64_t from = baseline ? baseline->evidence.taken : 0;
        /* The first of several snapshots is only the baseline of the second. */
        bool is_step = previous || moments == 1;
        bool is_due = was_sent ? contribution.key.is_complete ||
                                     is_same_step(&contribution.span, baseline, is_step)
                               : is_step && sent_until <= end_of_moment(previous);
        if (is_step && !is_due) {
            tell_of_overlap(growth, input, true);
        }
        if (is_due) {
            contribution.previous = contribution.baseline = baseline;
            contribution.span = (struct ppu_span){baseline ? baseline->id : 0,
                                                  name,
                                                  ppu_evidence_key(&input->evidence),
                                                  from,
                                                  time,
                                                  input->evidence.total,
                                                  input->series.variant};
            if (last_contribution) {
                join_with_step_before(&growth->contributions->items[last_contribution - 1],
                                      &contribution);
            }
            last_contribution = growth->contributions->count + 1;
            PPU_TRY(ppu_contributions_add(growth->preparation, growth->contributions, contribution,
                                          err));
        }
        /* A later run goes on from the snapshots at the ends of what is sent, so it must read those
         * again. */
        input->is_needed_again |= may_be_sent && (!previous || !is_due);
        if (previous) {
            previous->is_needed_again |= may_be_sent && !is_due;
        }
        previous = input;
    }
    if (previous) {
        previous->is_needed_again |= may_be_sent;
    }
    return PPU_OK;
}

ppu_status ppu_add_growth_contributions(struct ppu_preparation *preparation,
                                        struct ppu_input_range counters, enum ppu_type type,
                                        struct ppu_contributions *contributions,
                                        struct ppu_error *err)
{
    PPU_AUTO(drop_growth)
    struct growth growth = {preparation, type, .contributions = contributions};
    PPU_TRY(find_owners(&growth, counters, err));
    while (counters.count) {
        struct ppu_input_range process = ppu_cut_process(&counters);
        if (process.items[0]->process) {
            PPU_TRY(add_process(&growth, process, err));
        }
    }
    return PPU_OK;
}

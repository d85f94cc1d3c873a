#include "render/top.h"

#include "base/text.h"
#include "profile/columns.h"
#include "render/words.h"

bool ppu_sample_is_base(const struct ppu_profile *profile, size_t sample)
{
    struct ppu_label_set set = profile->label_sets.items[profile->samples.items[sample].label_set];
    for (size_t i = 0; i < set.count; i++) {
        if (ppu_bytes_is(profile->strings.items[profile->labels.items[set.first + i].key],
                         "pprof::base")) {
            return true;
        }
    }
    return false;
}

/* Once the sum of all sizes is known to fit, so does every other sum. */
static ppu_status add_up(struct ppu_top *top, const struct ppu_profile *profile, size_t column,
                         struct ppu_error *err)
{
    int64_t base_total = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        int64_t value = ppu_sample_values(profile, i)[column];
        if (__builtin_add_overflow(top->total, ppu_magnitude(value), &top->total)) {
            return ppu_fail(err, PPU_BAD_PROFILE, NULL, "the sum of %s overflows 64 bits",
                            ppu_column_name(profile, column));
        }
        top->sum += value;
        if (ppu_sample_is_base(profile, i)) {
            top->is_comparison = true;
            base_total += (int64_t)ppu_magnitude(value);
        }
    }
    top->total = base_total ? base_total : top->total;
    return PPU_OK;
}

static ppu_status weigh_symbols(struct ppu_top *top, const struct ppu_profile *profile,
                                size_t column, struct ppu_error *err)
{
    PPU_AUTO_FREE size_t *counted_in = ppu_calloc(top->symbols.table.count, sizeof *counted_in);
    top->rows = ppu_calloc(top->symbols.table.count, sizeof *top->rows);
    if (!counted_in || !top->rows) {
        return ppu_out_of_memory(err);
    }
    for (size_t sample = 0; sample < profile->samples.count; sample++) {
        int64_t value = ppu_sample_values(profile, sample)[column];
        if (!value) {
            continue;
        }
        PPU_TRY(ppu_symbols_spell_out(&top->symbols, profile, sample, err));
        for (size_t i = 0; i < top->symbols.stack.count; i++) {
            uint32_t symbol = top->symbols.stack.items[i];
            top->rows[symbol].flat += i == 0 ? value : 0;
            top->rows[symbol].cumulative += counted_in[symbol] == sample + 1 ? 0 : value;
            counted_in[symbol] = sample + 1;
        }
    }
    return PPU_OK;
}

ppu_status ppu_top_compute(const struct ppu_profile *profile, size_t column, struct ppu_top *top,
                           struct ppu_error *err)
{
    *top = (struct ppu_top){.unit = ppu_column_unit(profile, column)};
    PPU_TRY(add_up(top, profile, column, err));
    PPU_TRY(ppu_symbols_collect(&top->symbols, profile, PPU_ADDRESSES_BY_FILE, err));
    PPU_TRY(weigh_symbols(top, profile, column, err));
    for (uint32_t symbol = 0; symbol < top->symbols.table.count; symbol++) {
        if (top->rows[symbol].flat || top->rows[symbol].cumulative) {
            top->rows[symbol].symbol = symbol;
            top->rows[top->count++] = top->rows[symbol];
        }
    }
    ppu_top_sort(top, PPU_TOP_BY_FLAT);
    return PPU_OK;
}

static int compare_rows(const void *left, const void *right, void *order)
{
    const struct ppu_top_row *a = left, *b = right;
    bool by_flat = *(enum ppu_top_order *)order == PPU_TOP_BY_FLAT;
    uint64_t weight_a = ppu_magnitude(by_flat ? a->flat : a->cumulative);
    uint64_t weight_b = ppu_magnitude(by_flat ? b->flat : b->cumulative);
    return weight_a != weight_b ? PPU_COMPARE(weight_b, weight_a)
                                : PPU_COMPARE(a->symbol, b->symbol);
}

void ppu_top_sort(struct ppu_top *top, enum ppu_top_order order)
{
    qsort_r(top->rows, top->count, sizeof *top->rows, compare_rows, &order);
}

void ppu_top_free(struct ppu_top *top)
{
    free(top->rows);
    ppu_symbols_free(&top->symbols);
}

void ppu_top_write_table(const struct ppu_top *top, size_t most, struct ppu_buffer *out)
{
    ppu_buffer_printf(out, "%12s %8s %12s %8s  function\n", "flat", "flat%", "cum", "cum%");
    for (size_t i = 0; i < PPU_MIN(most, top->count); i++) {
        const struct ppu_top_row *row = &top->rows[i];
        ppu_buffer_printf(out, "%12s %8s %12s %8s  ",
                          ppu_weight_text(row->flat, top->unit, top->is_comparison).text,
                          ppu_share_text((double)row->flat, (double)top->total).text,
                          ppu_weight_text(row->cumulative, top->unit, top->is_comparison).text,
                          ppu_share_text((double)row->cumulative, (double)top->total).text);
        ppu_escape_terminal(out, top->symbols.table.items[row->symbol].name);
        ppu_buffer_putc(out, '\n');
    }
}

void ppu_top_put_json(const struct ppu_top *top, size_t most, const char *key,
                      struct ppu_json_stream *json)
{
    ppu_json_begin(json, key, PPU_JSON_ITEMS);
    for (size_t i = 0; i < PPU_MIN(most, top->count); i++) {
        const struct ppu_top_row *row = &top->rows[i];
        const struct ppu_symbol *symbol = &top->symbols.table.items[row->symbol];
        ppu_json_put(json, json_pack("{so so sI sI}", "name", ppu_json_string(symbol->name), "file",
                                     ppu_json_string(symbol->file), "flat", (json_int_t)row->flat,
                                     "cum", (json_int_t)row->cumulative));
    }
    ppu_json_end(json);
}

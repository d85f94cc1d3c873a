/* Writes the profile as the page's scripts read it; assets/model.js describes the fields. */
#include "base/json.h"
#include "profile/columns.h"
#include "render/render.h"
#include "render/stacks.h"

#include <inttypes.h>

enum { LONGEST_PATH_SHOWN = 512 };

static void put_symbols(const struct ppu_symbols *symbols, struct ppu_json_stream *json)
{
    ppu_json_begin(json, "symbols", PPU_JSON_ITEMS);
    for (size_t i = 0; i < symbols->table.count; i++) {
        const struct ppu_symbol *symbol = &symbols->table.items[i];
        size_t excess = symbol->file.size - PPU_MIN(symbol->file.size, LONGEST_PATH_SHOWN);
        ppu_json_put(json, json_pack("[ooI]", ppu_json_string(symbol->name),
                                     ppu_json_string(ppu_bytes_skip(symbol->file, excess)),
                                     (json_int_t)symbol->line));
    }
    ppu_json_end(json);
}

/* For each stack: its depth, how many frames it shares with the one before, and the others. */
static void put_stacks(const struct ppu_stacks *stacks, struct ppu_json_stream *json)
{
    ppu_json_put(json, json_pack("{sI sI}", "stackCount", (json_int_t)stacks->rows.count,
                                 "frameCount", (json_int_t)stacks->frames.count));
    ppu_json_begin(json, "stacks", PPU_JSON_ITEMS);
    for (size_t i = 0; i < stacks->rows.count; i++) {
        const struct ppu_stack *row = &stacks->rows.items[i];
        ppu_json_put_integer(json, (int64_t)row->depth);
        ppu_json_put_integer(json, (int64_t)row->shared);
        for (size_t level = row->shared; level < row->depth; level++) {
            ppu_json_put_integer(json, stacks->frames.items[row->first + level]);
        }
    }
    ppu_json_end(json);
}

const char *ppu_page_dimension(const char *unit)
{
    enum ppu_dimension dimension = ppu_unit_parse(unit).dimension;
    return dimension == PPU_UNIT_TIME ? "time" : dimension == PPU_UNIT_SIZE ? "size" : "count";
}

static void put_column(const struct ppu_stacks *stacks, const struct ppu_profile *profile,
                       size_t column, struct ppu_json_stream *json)
{
    const char *unit = ppu_column_unit(profile, column);
    ppu_json_begin(json, NULL, PPU_JSON_MEMBERS);
    ppu_json_put(json,
                 json_pack("{so ss sI}", "name", ppu_json_cstring(ppu_column_name(profile, column)),
                           "dimension", ppu_page_dimension(unit), "scale",
                           (json_int_t)ppu_unit_parse(unit).scale));
    ppu_json_begin(json, "values", PPU_JSON_ITEMS);
    for (size_t i = 0; i < stacks->rows.count; i++) {
        ppu_json_put_integer(json,
                             ppu_sample_values(profile, stacks->rows.items[i].sample)[column]);
    }
    ppu_json_end(json);
    ppu_json_end(json);
}

/* Here and below, `is_used` marks the strings that are referred to by id. Addresses and labels'
 * numbers are strings, since JavaScript's numbers cannot hold 64 bits. */
static void put_sites(const struct ppu_stacks *stacks, bool *is_used, struct ppu_json_stream *json)
{
    ppu_json_begin(json, "sites", PPU_JSON_ITEMS);
    for (size_t i = 0; i < stacks->sites.count; i++) {
        const struct ppu_site *site = &stacks->sites.items[i];
        is_used[site->file] = true;
        ppu_json_begin(json, NULL, PPU_JSON_ITEMS);
        ppu_json_put_integer(json, site->symbol);
        ppu_json_put_integer(json, site->file);
        ppu_json_put_integer(json, site->line);
        if (site->address) {
            ppu_json_put(json, json_sprintf("0x%" PRIx64, site->address));
        }
        ppu_json_end(json);
    }
    ppu_json_end(json);
}

static void put_label_set(const struct ppu_profile *profile, struct ppu_label_set set,
                          bool *is_used, struct ppu_json_stream *json)
{
    ppu_json_begin(json, NULL, PPU_JSON_ITEMS);
    for (size_t i = 0; i < set.count; i++) {
        const struct ppu_label *label = &profile->labels.items[set.first + i];
        uint32_t text = label->text ? label->text : label->unit;
        is_used[label->key] = is_used[text] = true;
        ppu_json_begin(json, NULL, PPU_JSON_ITEMS);
        ppu_json_put_integer(json, label->key);
        ppu_json_put_integer(json, text);
        if (!label->text) {
            ppu_json_put(json, json_sprintf("%" PRId64, label->number));
        }
        ppu_json_end(json);
    }
    ppu_json_end(json);
}

static void put_labels(const struct ppu_stacks *stacks, const struct ppu_profile *profile,
                       bool *is_used, struct ppu_json_stream *json)
{
    ppu_json_begin(json, "labelSets", PPU_JSON_ITEMS);
    for (size_t i = 0; i < profile->label_sets.count; i++) {
        put_label_set(profile, profile->label_sets.items[i], is_used, json);
    }
    ppu_json_end(json);
    ppu_json_begin(json, "labelSetOf", PPU_JSON_ITEMS);
    for (size_t i = 0; i < stacks->rows.count; i++) {
        ppu_json_put_integer(json, profile->samples.items[stacks->rows.items[i].sample].label_set);
    }
    ppu_json_end(json);
}

static void put_texts(const struct ppu_profile *profile, const bool *is_used,
                      struct ppu_json_stream *json)
{
    ppu_json_begin(json, "texts", PPU_JSON_MEMBERS);
    for (size_t id = 0; id < profile->strings.count; id++) {
        if (id == 0 || is_used[id]) {
            char key[24];
            snprintf(key, sizeof key, "%zu", id);
            ppu_json_put(json, json_pack("{so}", key, ppu_json_string(profile->strings.items[id])));
        }
    }
    ppu_json_end(json);
}

ppu_status ppu_page_data_write(const struct ppu_view *view, struct ppu_buffer *out,
                               struct ppu_error *err)
{
    const struct ppu_profile *profile = view->profile;
    PPU_AUTO(ppu_stacks_free) struct ppu_stacks stacks = {0};
    PPU_TRY(ppu_stacks_collect(&stacks, profile, PPU_FRAMES_ARE_SITES, err));
    PPU_AUTO_FREE bool *is_used = ppu_calloc(profile->strings.count, sizeof *is_used);
    if (!is_used) {
        return ppu_out_of_memory(err);
    }
    struct ppu_json_stream json = {.out = out};
    ppu_json_begin(&json, NULL, PPU_JSON_MEMBERS);
    ppu_json_put(&json, json_pack("{sI}", "column", (json_int_t)view->column));
    put_symbols(&stacks.symbols, &json);
    put_sites(&stacks, is_used, &json);
    put_stacks(&stacks, &json);
    put_labels(&stacks, profile, is_used, &json);
    put_texts(profile, is_used, &json);
    ppu_json_begin(&json, "columns", PPU_JSON_LINES);
    for (size_t column = 0; column < profile->column_count; column++) {
        put_column(&stacks, profile, column, &json);
    }
    ppu_json_end(&json);
    ppu_json_end(&json);
    return PPU_OK;
}

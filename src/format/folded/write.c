#include "format/folded/frame.h"
#include "format/format.h"

#include <inttypes.h>

enum { TEXT_FOR_ANY_PROFILE = 256 << 20, TEXT_PER_FRAME = 4096 };

struct row {
    size_t offset, size; /* Of the stack's text. */
    int64_t weight;
};

struct writer {
    struct ppu_buffer names; /* Each location's frames, outermost first. */
    size_t *name_ends;
    struct ppu_buffer stacks;
    struct ppu_buffer scratch;
    PPU_ARRAY(struct row) rows;
};

static void free_writer(struct writer *writer)
{
    ppu_buffer_free(&writer->names);
    free(writer->name_ends);
    ppu_buffer_free(&writer->stacks);
    ppu_buffer_free(&writer->scratch);
    free(writer->rows.items);
}

/* A leading "#" would make a comment of the line. */
static void add_name(struct ppu_buffer *out, struct ppu_bytes name)
{
    for (size_t i = 0; i < name.size; i++) {
        uint8_t c = (uint8_t)name.data[i];
        if (c == ';' || c < ' ' || (c == '#' && i == 0 && !ppu_bytes_starts(name, "#<"))) {
            ppu_buffer_printf(out, "\\x%02x", c);
        } else {
            ppu_buffer_putc(out, (char)c);
        }
    }
}

static size_t longest_name_at(const struct ppu_profile *profile, uint32_t location, size_t line)
{
    const struct ppu_function *function =
        &profile->functions.items[ppu_location_lines(profile, location)[line].function];
    return PPU_MAX(profile->strings.items[function->name].size,
                   profile->strings.items[function->system_name].size);
}

/* A few bytes of pprof can stand for terabytes of text, so measure before writing. */
static ppu_status check_text_size(const struct ppu_profile *profile, struct ppu_error *err)
{
    PPU_AUTO_FREE double *sizes = ppu_calloc(profile->locations.count, sizeof *sizes);
    if (!sizes) {
        return ppu_out_of_memory(err);
    }
    double total = 0;
    for (uint32_t id = 0; id < profile->locations.count; id++) {
        for (size_t i = 0; i < profile->locations.items[id].line_count; i++) {
            sizes[id] += (double)longest_name_at(profile, id, i) + 1;
        }
        total += sizes[id];
    }
    for (size_t i = 0; i < profile->samples.count; i++) {
        for (size_t depth = 0; depth < profile->samples.items[i].depth; depth++) {
            total += sizes[ppu_sample_frames(profile, i)[depth]];
        }
    }
    double limit = TEXT_FOR_ANY_PROFILE +
                   TEXT_PER_FRAME * (double)(profile->frames.count + profile->locations.count);
    return total <= limit
               ? PPU_OK
               : ppu_fail(err, PPU_LIMIT, "write it as pprof instead",
                          "as folded stacks it would exceed the limit of %.0f bytes", limit);
}

static void add_location(struct writer *writer, const struct ppu_profile *profile, uint32_t id)
{
    struct ppu_buffer *out = &writer->names;
    const struct ppu_location *location = &profile->locations.items[id];
    for (size_t i = PPU_MAX(location->line_count, 1); i-- > 0;) {
        struct ppu_bytes name =
            location->line_count
                ? ppu_folded_frame_text(profile, ppu_location_lines(profile, id)[i],
                                        &writer->scratch)
                : PPU_LITERAL("");
        if (name.size) {
            add_name(out, name);
        } else {
            ppu_buffer_printf(out, "0x%" PRIx64, location->address);
        }
        ppu_buffer_putc(out, ';');
    }
}

static bool add_row(struct writer *writer, const struct ppu_profile *profile, size_t sample,
                    int64_t weight)
{
    struct row row = {.offset = writer->stacks.size, .weight = weight};
    for (size_t i = profile->samples.items[sample].depth; i-- > 0;) {
        const size_t *end = &writer->name_ends[ppu_sample_frames(profile, sample)[i]];
        ppu_buffer_append(&writer->stacks, ppu_buffer_bytes(&writer->names).data + end[0],
                          end[1] - end[0] - (i == 0));
    }
    row.size = writer->stacks.size - row.offset;
    return PPU_PUSH(writer->rows, row);
}

static struct ppu_bytes row_text(const struct ppu_buffer *stacks, const struct row *row)
{
    return ppu_bytes_head(ppu_bytes_skip(ppu_buffer_bytes(stacks), row->offset), row->size);
}

static int compare_rows(const void *a, const void *b, void *stacks)
{
    return ppu_bytes_compare(row_text(stacks, a), row_text(stacks, b));
}

static ppu_status write_rows(struct writer *writer, struct ppu_buffer *out, struct ppu_error *err)
{
    struct row *rows = writer->rows.items;
    size_t count = writer->rows.count;
    if (count) {
        qsort_r(rows, count, sizeof *rows, compare_rows, &writer->stacks);
    }
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && compare_rows(&rows[i], &rows[i + 1], &writer->stacks) == 0) {
            if (__builtin_add_overflow(rows[i].weight, rows[i + 1].weight, &rows[i + 1].weight)) {
                return ppu_fail(err, PPU_BAD_PROFILE, NULL,
                                "a sum of sample values overflows 64 bits");
            }
        } else if (rows[i].weight) {
            ppu_buffer_add(out, row_text(&writer->stacks, &rows[i]));
            ppu_buffer_printf(out, " %" PRId64 "\n", rows[i].weight);
        }
    }
    return ppu_buffer_check(out, err);
}

ppu_status ppu_folded_write(const struct ppu_profile *profile, size_t column,
                            struct ppu_buffer *out, struct ppu_error *err)
{
    PPU_TRY(check_text_size(profile, err));
    PPU_AUTO(free_writer) struct writer writer = {0};
    writer.name_ends = ppu_calloc(profile->locations.count + 1, sizeof *writer.name_ends);
    if (!writer.name_ends) {
        return ppu_out_of_memory(err);
    }
    for (uint32_t id = 0; id < profile->locations.count; id++) {
        add_location(&writer, profile, id);
        writer.name_ends[id + 1] = writer.names.size;
    }
    PPU_TRY(ppu_buffer_check(&writer.names, err));
    PPU_TRY(ppu_buffer_check(&writer.scratch, err));
    for (size_t i = 0; i < profile->samples.count; i++) {
        int64_t weight = ppu_sample_values(profile, i)[column];
        if (weight && !add_row(&writer, profile, i, weight)) {
            return ppu_out_of_memory(err);
        }
    }
    PPU_TRY(ppu_buffer_check(&writer.stacks, err));
    return write_rows(&writer, out, err);
}

/* The heaviest functions, with the numbers of `go tool pprof -top`. */
#ifndef PPU_RENDER_TOP_H
#define PPU_RENDER_TOP_H

#include "base/json.h"
#include "render/symbols.h"

/* Both go by size, whatever the sign, so that a comparison lists its largest changes first. */
enum ppu_top_order { PPU_TOP_BY_FLAT, PPU_TOP_BY_CUMULATIVE };

struct ppu_top_row {
    uint32_t symbol; /* In symbols.table. */
    int64_t flat;
    int64_t cumulative; /* A sample counts once, however often the function is on its stack. */
};

/* Zeroed is empty. It borrows from the profile. */
struct ppu_top {
    struct ppu_top_row *rows; /* Those with any weight. */
    size_t count;
    int64_t total; /* What shares refer to: the sum of all sizes, or of the base's alone. */
    int64_t sum;   /* With signs: in a comparison, the change. */
    const char *unit;
    bool is_comparison; /* Some samples are labelled pprof::base. */
    struct ppu_symbols symbols;
};

#define PPU_AUTO_TOP PPU_AUTO(ppu_top_free) struct ppu_top

/* Leaves the rows sorted by flat weight. Free `top` after a failure too. */
ppu_status ppu_top_compute(const struct ppu_profile *profile, size_t column, struct ppu_top *top,
                           struct ppu_error *err) PPU_MUST_CHECK;
void ppu_top_sort(struct ppu_top *top, enum ppu_top_order order);
void ppu_top_free(struct ppu_top *top);

/* These append the first `most` rows; check `out` afterwards. */
/* A line of headings and a line for each row, safe for a terminal. */
void ppu_top_write_table(const struct ppu_top *top, size_t most, struct ppu_buffer *out);
/* "KEY":[{"name":…,"file":…,"flat":…,"cum":…},…] */
void ppu_top_put_json(const struct ppu_top *top, size_t most, const char *key,
                      struct ppu_json_stream *json);

/* Whether it is labelled pprof::base. */
bool ppu_sample_is_base(const struct ppu_profile *profile, size_t sample);

static inline uint64_t ppu_magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

#endif

/* Guesses a profile's type. The first of these that names one wins: the format, a column by the
 * Go tool's rule, a column by its synonyms, the period's type, and one of perf's CPU events. A
 * lone column of samples is assumed to be CPU. */
#include "profile/type.h"

#include <stdio.h>
#include <strings.h>

static const char *const type_names[] = {"UNKNOWN", "CPU",        "WALL",      "HEAP",
                                         "THREADS", "CONTENTION", "PEAK_HEAP", "HEAP_ALLOC"};

const char *ppu_type_name(enum ppu_type type)
{
    return type_names[(size_t)type < PPU_COUNT(type_names) ? type : PPU_TYPE_UNKNOWN];
}

struct ppu_column_list ppu_types_text(unsigned types)
{
    struct ppu_column_list list = {{0}};
    for (size_t i = 0, used = 0; i < PPU_COUNT(type_names); i++) {
        if (types & 1u << i) {
            used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s%s",
                                     used ? ", " : "", type_names[i]);
        }
    }
    return list;
}

enum ppu_type ppu_type_parse(const char *name)
{
    for (size_t i = 1; i < PPU_COUNT(type_names); i++) {
        if (strcasecmp(name, type_names[i]) == 0) {
            return (enum ppu_type)i;
        }
    }
    return PPU_TYPE_UNKNOWN;
}

bool ppu_type_is_level(enum ppu_type type)
{
    return type == PPU_TYPE_HEAP || type == PPU_TYPE_PEAK_HEAP || type == PPU_TYPE_THREADS;
}

static enum ppu_type type_by_word(const char *name)
{
    static const struct {
        const char *word; /* A word that ends in `_` is a prefix. */
        enum ppu_type type;
    } words[] = {
        {"cpu", PPU_TYPE_CPU},
        {"wall", PPU_TYPE_WALL},
        {"inuse_", PPU_TYPE_HEAP},
        {"alloc_", PPU_TYPE_HEAP_ALLOC},
        {"contentions", PPU_TYPE_CONTENTION},
        {"delay", PPU_TYPE_CONTENTION},
        {"lock_", PPU_TYPE_CONTENTION},
        {"thread", PPU_TYPE_THREADS},
        {"goroutineleak", PPU_TYPE_THREADS},
        {"heap_", PPU_TYPE_HEAP},
        {"allocs", PPU_TYPE_HEAP_ALLOC},
        {"allocations", PPU_TYPE_HEAP_ALLOC},
        {"malloc", PPU_TYPE_HEAP_ALLOC},
        {"locks", PPU_TYPE_CONTENTION},
    };
    struct ppu_short_text word = ppu_column_word(name);
    for (size_t i = 0; i < PPU_COUNT(words); i++) {
        size_t size = strlen(words[i].word);
        if (strncmp(word.text, words[i].word, size) == 0 &&
            (words[i].word[size - 1] == '_' || !word.text[size])) {
            return words[i].type;
        }
    }
    return PPU_TYPE_UNKNOWN;
}

static enum ppu_dimension dimension_of(const struct ppu_profile *profile, size_t column)
{
    return ppu_unit_parse(ppu_column_unit(profile, column)).dimension;
}

static bool is_samples_column(const struct ppu_profile *profile, size_t column)
{
    return strcmp(ppu_column_word(ppu_column_name(profile, column)).text, "samples") == 0 &&
           dimension_of(profile, column) == PPU_UNIT_COUNT;
}

/* Julia's "size" is that of the "allocs" beside it. */
static enum ppu_type type_of_column(const struct ppu_profile *profile, size_t column)
{
    const char *name = ppu_column_name(profile, column);
    return type_by_word(strcmp(name, "size") == 0 && column ? ppu_column_name(profile, column - 1)
                                                            : name);
}

static bool is_perf_cpu_event(const char *name)
{
    return strstr(name, "cycles") || strstr(name, "instructions") || strstr(name, "cpu-clock") ||
           strstr(name, "task-clock");
}

/* A column that names the type beats one that does not, and time or size beats a count. */
static size_t column_for(const struct ppu_profile *profile, enum ppu_type type)
{
    size_t best = 0;
    int best_score = 0;
    for (size_t i = 0; i < profile->column_count; i++) {
        enum ppu_dimension dimension = dimension_of(profile, i);
        int score = 2 * (type_of_column(profile, i) ==
                         (type == PPU_TYPE_PEAK_HEAP ? PPU_TYPE_HEAP : type)) +
                    (dimension == PPU_UNIT_TIME || dimension == PPU_UNIT_SIZE);
        if (score > best_score) {
            best = i;
            best_score = score;
        }
    }
    return best;
}

struct ppu_guess ppu_type_guess(const struct ppu_profile *profile)
{
    enum ppu_type type = profile->declared_type;
    return type ? (struct ppu_guess){type, PPU_GUESS_FORMAT, column_for(profile, type)}
                : ppu_type_guess_by_columns(profile);
}

struct ppu_guess ppu_type_guess_by_columns(const struct ppu_profile *profile)
{
    static const char go_tool_names[] = "cpu wall space inuse_space";
    enum ppu_type type;
    for (size_t i = 0; i < profile->column_count; i++) {
        const char *name = ppu_column_name(profile, i);
        if (ppu_is_one_of(ppu_bytes_of(name), go_tool_names)) {
            return (struct ppu_guess){type_by_word(name), PPU_GUESS_COLUMN, i};
        }
    }
    for (size_t i = 0; i < profile->column_count; i++) {
        type = type_by_word(ppu_column_name(profile, i));
        if (type) {
            return (struct ppu_guess){type, PPU_GUESS_COLUMN, column_for(profile, type)};
        }
    }
    type = type_by_word(ppu_profile_text(profile, profile->period_type.name));
    if (type) {
        return (struct ppu_guess){type, PPU_GUESS_PERIOD, column_for(profile, type)};
    }
    for (size_t i = 0; i < profile->column_count; i++) {
        if (is_perf_cpu_event(ppu_column_name(profile, i))) {
            return (struct ppu_guess){PPU_TYPE_CPU, PPU_GUESS_COLUMN, i};
        }
    }
    if (profile->column_count == 1 && is_samples_column(profile, 0)) {
        return (struct ppu_guess){PPU_TYPE_CPU, PPU_GUESS_ASSUMED, 0};
    }
    return (struct ppu_guess){PPU_TYPE_UNKNOWN, PPU_GUESS_NOTHING, PPU_NO_COLUMN};
}

#define TYPE_COMMENT "pprof-upload type: "
#define FINAL_COMMENT "pprof-upload: combined from several snapshots"

/* Removes the comments that start so, and gives the rest of the last one, or NULL. */
static const char *take_comment(struct ppu_profile *profile, const char *start)
{
    const char *rest = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < profile->comments.count; i++) {
        struct ppu_bytes text = profile->strings.items[profile->comments.items[i]];
        if (ppu_bytes_starts(text, start)) {
            rest = text.data + strlen(start);
        } else {
            profile->comments.items[kept++] = profile->comments.items[i];
        }
    }
    profile->comments.count = kept;
    return rest;
}

enum ppu_type ppu_type_take_comment(struct ppu_profile *profile)
{
    const char *name = take_comment(profile, TYPE_COMMENT);
    return name ? ppu_type_parse(name) : PPU_TYPE_UNKNOWN;
}

bool ppu_profile_take_final_mark(struct ppu_profile *profile)
{
    return take_comment(profile, FINAL_COMMENT) != NULL;
}

void ppu_profile_mark_final(struct ppu_profile *profile)
{
    ppu_profile_add_comment(profile, PPU_LITERAL(FINAL_COMMENT));
}

void ppu_type_add_comment(struct ppu_profile *profile, enum ppu_type type)
{
    struct ppu_short_text comment;
    snprintf(comment.text, sizeof comment.text, TYPE_COMMENT "%s", ppu_type_name(type));
    ppu_profile_add_comment(profile, ppu_bytes_of(comment.text));
}

const char *ppu_variant_name(enum ppu_variant variant)
{
    static const char *const names[] = {"",          "mutex",        "block",
                                        "goroutine", "threadcreate", "goroutineleak"};
    return names[variant];
}

enum ppu_type ppu_variant_type(enum ppu_variant variant)
{
    return !variant                          ? PPU_TYPE_UNKNOWN
           : variant < PPU_VARIANT_GOROUTINE ? PPU_TYPE_CONTENTION
                                             : PPU_TYPE_THREADS;
}

/* Go charges a mutex sample to the holder as it unlocks, and a block sample to the waiter. */
static enum ppu_variant variant_of_leaf(struct ppu_bytes name)
{
    bool in_sync = ppu_bytes_starts(name, "sync.") || ppu_bytes_starts(name, "internal/sync.");
    if (!in_sync && !ppu_bytes_starts(name, "runtime.")) {
        return PPU_VARIANT_NONE;
    }
    if (ppu_bytes_contains(name, "nlock") || ppu_bytes_contains(name, "_LostContended")) {
        return PPU_VARIANT_MUTEX;
    }
    return in_sync || ppu_bytes_starts(name, "runtime.chan") ||
                   ppu_bytes_starts(name, "runtime.select")
               ? PPU_VARIANT_BLOCK
               : PPU_VARIANT_NONE;
}

static enum ppu_variant variant_by_leaves(const struct ppu_profile *profile)
{
    size_t votes[PPU_VARIANT_BLOCK + 1] = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        uint32_t leaf = profile->samples.items[i].depth ? ppu_sample_frames(profile, i)[0] : 0;
        if (profile->locations.items[leaf].line_count) {
            uint32_t name =
                profile->functions.items[ppu_location_lines(profile, leaf)->function].name;
            votes[variant_of_leaf(profile->strings.items[name])]++;
        }
    }
    return votes[PPU_VARIANT_MUTEX] > votes[PPU_VARIANT_BLOCK] ? PPU_VARIANT_MUTEX
           : votes[PPU_VARIANT_BLOCK]                          ? PPU_VARIANT_BLOCK
                                                               : PPU_VARIANT_NONE;
}

enum ppu_variant ppu_variant_guess(const struct ppu_profile *profile, enum ppu_type type)
{
    if (type == PPU_TYPE_CONTENTION) {
        bool told = profile->variant == PPU_VARIANT_MUTEX || profile->variant == PPU_VARIANT_BLOCK;
        return told ? profile->variant : variant_by_leaves(profile);
    }
    for (enum ppu_variant variant = PPU_VARIANT_GOROUTINE; variant <= PPU_VARIANT_GOROUTINE_LEAK;
         variant++) {
        if (type == PPU_TYPE_THREADS &&
            strcmp(ppu_column_name(profile, 0), ppu_variant_name(variant)) == 0) {
            return variant;
        }
    }
    return PPU_VARIANT_NONE;
}

bool ppu_profile_has_only_counts(const struct ppu_profile *profile)
{
    bool only_counts = true;
    for (size_t i = 0; i < profile->column_count; i++) {
        only_counts &= dimension_of(profile, i) == PPU_UNIT_COUNT;
    }
    return only_counts;
}

void ppu_type_add_time_column(struct ppu_profile *profile, enum ppu_type type,
                              const struct ppu_notes *notes)
{
    const char *period_unit = ppu_profile_text(profile, profile->period_type.unit);
    struct ppu_unit unit = ppu_unit_parse(period_unit);
    const char *name = type == PPU_TYPE_CPU ? "cpu" : "wall";
    int64_t nanos;
    if ((type != PPU_TYPE_CPU && type != PPU_TYPE_WALL) || unit.dimension != PPU_UNIT_TIME ||
        !ppu_profile_has_only_counts(profile) || profile->period <= 0 ||
        __builtin_mul_overflow(profile->period, unit.scale, &nanos)) {
        return;
    }
    size_t counts = 0;
    for (size_t i = profile->column_count; i-- > 0;) {
        counts = is_samples_column(profile, i) ? i : counts;
    }
    /* A count that is already called `cpu` would leave two columns of one name. */
    if (ppu_column_find(profile, name) == counts) {
        profile->columns[counts].name = ppu_profile_cstring(profile, "samples");
    }
    size_t added = ppu_profile_add_column(profile, name, "nanoseconds");
    if (profile->fault) {
        return;
    }
    for (size_t i = 0; i < profile->samples.count; i++) {
        ppu_sample_values(profile, i)[added] = ppu_sample_values(profile, i)[counts];
    }
    ppu_column_multiply(profile, added, nanos);
    profile->has_derived_time = true;
    ppu_note(notes, "added a %s/nanoseconds column: each count times the period of %s", name,
             ppu_amount_text(profile->period, period_unit).text);
}

bool ppu_column_is_alloc(const struct ppu_profile *profile, size_t column)
{
    return type_of_column(profile, column) == PPU_TYPE_HEAP_ALLOC;
}

bool ppu_column_is_level(const struct ppu_profile *profile, size_t column)
{
    return ppu_type_is_level(profile->declared_type) && !ppu_column_is_alloc(profile, column);
}

size_t ppu_profile_count_levels(const struct ppu_profile *profile)
{
    size_t count = 0;
    for (size_t i = 0; i < profile->column_count; i++) {
        count += ppu_column_is_level(profile, i);
    }
    return count;
}

bool ppu_profile_defaults_to_allocations(const struct ppu_profile *profile)
{
    return ppu_column_is_alloc(profile, ppu_column_default(profile, PPU_NO_COLUMN));
}

bool ppu_type_keep_alloc_columns(struct ppu_profile *profile)
{
    size_t kept[PPU_MAX_COLUMNS];
    size_t count = 0;
    for (size_t i = 0; i < profile->column_count; i++) {
        if (ppu_column_is_alloc(profile, i)) {
            kept[count++] = i;
        }
    }
    if (count) {
        ppu_columns_select(profile, kept, count);
    }
    return count > 0;
}

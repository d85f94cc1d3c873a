/* Tells which Cloud Profiler type a profile has, and what that type asks of its columns. */
#ifndef PPU_PROFILE_TYPE_H
#define PPU_PROFILE_TYPE_H

#include "base/note.h"
#include "profile/columns.h"

enum ppu_guess_reason {
    PPU_GUESS_NOTHING,
    PPU_GUESS_FORMAT,
    PPU_GUESS_RECORDED, /* We recorded it, in the file or beside it. */
    PPU_GUESS_COLUMN,
    PPU_GUESS_PERIOD,
    PPU_GUESS_ASSUMED,
};

struct ppu_guess {
    enum ppu_type type;
    enum ppu_guess_reason reason;
    size_t column; /* This column decided or best carries the type. It may be PPU_NO_COLUMN. */
};

struct ppu_guess ppu_type_guess(const struct ppu_profile *profile);
/* Gives the API's name, such as "HEAP_ALLOC". */
const char *ppu_type_name(enum ppu_type type);
/* Gives a text such as "CPU, WALL" for a mask of 1 << type. */
struct ppu_column_list ppu_types_text(unsigned types);
/* Takes the name in any case. Returns PPU_TYPE_UNKNOWN if there is no such type. */
enum ppu_type ppu_type_parse(const char *name);
/* Tells whether a profile of this type shows a state, so that adding two is misleading. */
bool ppu_type_is_level(enum ppu_type type);

/* Tells whether a profile of this type may count since its process began. */
static inline bool ppu_type_has_counters(enum ppu_type type)
{
    return type == PPU_TYPE_HEAP || type == PPU_TYPE_HEAP_ALLOC || type == PPU_TYPE_CONTENTION;
}

/* Guesses from the profile's `variant`, else its columns, else its leaf frames. */
enum ppu_variant ppu_variant_guess(const struct ppu_profile *profile, enum ppu_type type);
const char *ppu_variant_name(enum ppu_variant variant);
enum ppu_type ppu_variant_type(enum ppu_variant variant);

/* pprof has no field for the type, so a comment carries it where the columns would not. Taking
 * removes that comment, and gives PPU_TYPE_UNKNOWN if there is none. */
enum ppu_type ppu_type_take_comment(struct ppu_profile *profile);
void ppu_type_add_comment(struct ppu_profile *profile, enum ppu_type type);
/* Another comment says that counters were already combined, and must not be subtracted again. */
bool ppu_profile_take_final_mark(struct ppu_profile *profile);
void ppu_profile_mark_final(struct ppu_profile *profile);
/* Gives what would be guessed of the profile once it is encoded. */
struct ppu_guess ppu_type_guess_by_columns(const struct ppu_profile *profile);

bool ppu_profile_has_only_counts(const struct ppu_profile *profile);
/* Gives a CPU or wall profile that has only counts, and a time period, its nanoseconds column. */
void ppu_type_add_time_column(struct ppu_profile *profile, enum ppu_type type,
                              const struct ppu_notes *notes);
bool ppu_column_is_alloc(const struct ppu_profile *profile, size_t column);
/* Tells whether the column shows what there was at one moment, by the profile's declared type. Any
 * other column is a flow: it tells what happened, in an interval or since the process began. */
bool ppu_column_is_level(const struct ppu_profile *profile, size_t column);
size_t ppu_profile_count_levels(const struct ppu_profile *profile);
bool ppu_profile_defaults_to_allocations(const struct ppu_profile *profile);
/* Drops the other columns. Returns false, and changes nothing, if there is no alloc column. */
bool ppu_type_keep_alloc_columns(struct ppu_profile *profile);

#endif

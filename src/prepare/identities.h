/* Gives each input its id, and finds the copies. An id follows from the uncompressed content, the
 * time in the path, and the base. Equal profiles with a time of their own are one profile. Equal
 * ones without may well be several, so they are numbered. It is not thread-safe. */
#ifndef PPU_PREPARE_IDENTITIES_H
#define PPU_PREPARE_IDENTITIES_H

#include "prepare/input.h"

struct ppu_identities {
    struct ppu_map taken;
    struct ppu_map last_numbers;
    struct ppu_map unpaired; /* It counts files and members that have not met their counterpart. */
};

void ppu_identities_free(struct ppu_identities *identities);
/* Turns `*id` from a fingerprint of the content into the id. It is a copy if `is_unique` and
 * another input of the series has that id. */
ppu_status ppu_identities_take(struct ppu_identities *identities, const struct ppu_series *series,
                               bool is_unique, uint64_t *id, bool *is_copy, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Tells whether an input without a time is a file that was unpacked from an earlier member of an
 * archive, or the reverse. The two have the same content, base name and file time. */
ppu_status ppu_identities_pair_unpacked(struct ppu_identities *identities,
                                        const struct ppu_input *input, int64_t file_time_nanos,
                                        bool is_member, bool *is_copy, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Takes an id that the journal gives. */
ppu_status ppu_identities_reserve(struct ppu_identities *identities,
                                  const struct ppu_series *series, uint64_t id,
                                  struct ppu_error *err) PPU_MUST_CHECK;

#endif

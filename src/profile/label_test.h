/* Tests labels by the argument of -tagfocus or -tagignore, which has pprof's meaning:
 *   KEY=A,B    the label KEY has a text that matches A or B
 *   A,B        both A and B match some label, written as "key:text"
 *   [KEY=]N    a numeric label is N, or lies in N:M, N: or :M; each number may have a unit */
#ifndef PPU_PROFILE_LABEL_TEST_H
#define PPU_PROFILE_LABEL_TEST_H

#include "base/pattern.h"
#include "profile/profile.h"
#include "profile/units.h"

/* A test starts zeroed, and borrows from its text. */
struct ppu_label_test {
    struct ppu_bytes key;
    PPU_ARRAY(struct ppu_pattern) patterns;
    bool is_range;
    enum ppu_dimension dimension;
    long double least, most; /* They are in nanoseconds or bytes. */
};

/* `text` may be NULL. Free `test` after a failure too. */
ppu_status ppu_label_test_compile(const char *text, struct ppu_label_test *test,
                                  struct ppu_error *err) PPU_MUST_CHECK;
/* Fills `passes`, which has an entry for each of the profile's label sets. */
ppu_status ppu_label_test_run(struct ppu_label_test *test, const struct ppu_profile *profile,
                              const struct ppu_cancel *cancel, bool *passes, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_label_test_free(struct ppu_label_test *test);

#endif

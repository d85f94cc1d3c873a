/* Makes a copy of the commit that the user's work started from. Their repository is only read. */
#ifndef PPU_AGAINST_CHECKOUT_H
#define PPU_AGAINST_CHECKOUT_H

#include "base/buffer.h"
#include "base/cancel.h"

/* It starts zeroed. Each text is a C string. */
struct ppu_checkout {
    struct ppu_buffer top;    /* The user's working tree starts here. */
    struct ppu_buffer prefix; /* This leads on to the working folder: "" or "path/". */
    struct ppu_buffer base_commit;
    struct ppu_buffer head_commit;
    bool has_changes; /* The working tree differs from its commit. */
    bool is_fresh;    /* It has no other file at all, not even one that Git ignores. */
};

/* Finds the merge base of `ref` and HEAD in the repository of the working folder. */
ppu_status ppu_checkout_find(const char *ref, struct ppu_checkout *checkout,
                             const struct ppu_cancel *cancel, struct ppu_error *err) PPU_MUST_CHECK;
/* Writes the base commit, with its submodules, into the new folder `target`. */
ppu_status ppu_checkout_make(const struct ppu_checkout *checkout, const char *target,
                             const struct ppu_cancel *cancel, struct ppu_error *err) PPU_MUST_CHECK;
/* Lists a few things in the working tree that Git ignores, and so a checkout lacks. */
void ppu_checkout_list_ignored(const struct ppu_checkout *checkout, struct ppu_buffer *out);
void ppu_checkout_free(struct ppu_checkout *checkout);

#endif

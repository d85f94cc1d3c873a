/* Files and folders. Errors that come from a descriptor leave the name to the caller. */
#ifndef PPU_BASE_FILE_H
#define PPU_BASE_FILE_H

#include "base/buffer.h"
#include "base/cancel.h"

#define PPU_AUTO_FD PPU_AUTO(ppu_fd_close) int

/* Closes `*fd` unless it is negative, and sets it to -1. */
void ppu_fd_close(int *fd);
/* Appends until the end of the file, or until `out` holds `most` bytes. */
ppu_status ppu_fd_read_up_to(int fd, size_t most, struct ppu_buffer *out,
                             const struct ppu_cancel *cancel, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_fd_write(int fd, struct ppu_bytes bytes, struct ppu_error *err) PPU_MUST_CHECK;

/* Appends the whole file; PPU_LIMIT if it is over `limit`. The error names the path. */
ppu_status ppu_file_read(const char *path, size_t limit, struct ppu_buffer *out,
                         const struct ppu_cancel *cancel, struct ppu_error *err) PPU_MUST_CHECK;
/* Writes under a temporary name and renames, so that `path` is whole or untouched. Devices and
 * pipes are written in place, and a symbolic link keeps pointing at the new content. The
 * first write to a folder removes its stale temporaries. */
ppu_status ppu_file_write(const char *path, struct ppu_bytes bytes, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Many files are written much faster with PPU_SYNC_LATER, and one ppu_folder_sync after them. */
enum ppu_sync { PPU_SYNC_NOW, PPU_SYNC_LATER };
/* Like ppu_file_write, but for what may be the only copy: it is synced to disk, and it never
 * replaces. `*created` is false when `path` exists. */
ppu_status ppu_file_create(const char *path, struct ppu_bytes bytes, enum ppu_sync sync,
                           bool *created, struct ppu_error *err) PPU_MUST_CHECK;
/* The same, but it is synced at once, and only the user can read it. */
ppu_status ppu_file_create_private(const char *path, struct ppu_bytes bytes, bool *created,
                                   struct ppu_error *err) PPU_MUST_CHECK;
/* Syncs the whole file system that holds the folder. */
ppu_status ppu_folder_sync(const char *path, struct ppu_error *err) PPU_MUST_CHECK;
/* An open file without a name, in the temporary folder. */
ppu_status ppu_file_open_unlinked(int *fd, struct ppu_error *err) PPU_MUST_CHECK;
bool ppu_file_exists(const char *path);
/* Removes `path` if it is one of our temporaries, and its writer has died. */
void ppu_file_remove_if_stale(const char *path);

/* Creates the folder and its parents, unless they exist. */
ppu_status ppu_folder_make(const char *path, struct ppu_error *err) PPU_MUST_CHECK;
/* The same, but only the user can enter those that it creates. */
ppu_status ppu_folder_make_private(const char *path, struct ppu_error *err) PPU_MUST_CHECK;
/* Appends the names in a folder, sorted by byte value. */
ppu_status ppu_folder_list(const char *path, struct ppu_names *names, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Makes a folder with a new name in `parent`. The caller frees `*folder`, which is its real path.
 */
ppu_status ppu_folder_make_unique(const char *parent, char **folder, struct ppu_error *err)
    PPU_MUST_CHECK;
/* TMPDIR, else /tmp. */
const char *ppu_folder_temporary(void);
/* With all that it holds, as far as it can. Links are not followed. */
void ppu_folder_remove(const char *path);

/* Whether it is the name under which we write a file before it is whole. */
bool ppu_path_is_temporary(const char *path);
/* Makes a new name survive a power cut. Not every file system can, and the file is there anyway. */
void ppu_path_sync_name(const char *path);
/* What follows the last slash. */
const char *ppu_path_base(const char *path);
/* Appends a file:// link to `path`, which is made absolute if it exists. */
void ppu_path_add_link(struct ppu_buffer *out, const char *path);
/* Appends `text` as one harmless file name part: A-Z, a-z, 0-9, '_', '-' and inner dots. */
void ppu_path_add_safe(struct ppu_buffer *out, const char *text, size_t most);

#endif

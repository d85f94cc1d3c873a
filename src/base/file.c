#include "base/file.h"

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEMPORARY_START ".pprof-upload-"
#define TEMPORARY_END ".tmp"

void ppu_fd_close(int *fd)
{
    if (*fd >= 0) {
        close(*fd);
        *fd = -1;
    }
}

/* A pipe can stay silent for good, so wait in slices that notice the cancel token. */
static ppu_status wait_readable(int fd, const struct ppu_cancel *cancel, struct ppu_error *err)
{
    struct pollfd watched = {.fd = fd, .events = POLLIN};
    while (poll(&watched, 1, 100) == 0) {
        PPU_TRY(ppu_cancel_check(cancel, err));
    }
    return PPU_OK;
}

ppu_status ppu_fd_read_up_to(int fd, size_t most, struct ppu_buffer *out,
                             const struct ppu_cancel *cancel, struct ppu_error *err)
{
    struct stat info;
    bool regular = fstat(fd, &info) == 0 && S_ISREG(info.st_mode);
    /* One byte more than the file, so that the read that finds its end needs no growth. */
    size_t wanted = regular && info.st_size > 0 ? (size_t)info.st_size + 1 : 65536;
    for (; out->size < most; wanted = 1) {
        if (!ppu_buffer_reserve(out, PPU_MIN(wanted, most - out->size))) {
            return ppu_out_of_memory(err);
        }
        if (!regular) {
            PPU_TRY(wait_readable(fd, cancel, err));
        }
        ssize_t got = read(fd, out->data + out->size, PPU_MIN(out->capacity, most) - out->size);
        if (got == 0) {
            break;
        }
        if (got < 0 && errno != EINTR && errno != EAGAIN) {
            return ppu_fail_errno(err, "cannot read");
        }
        out->size += got > 0 ? (size_t)got : 0;
    }
    return PPU_OK;
}

ppu_status ppu_fd_write(int fd, struct ppu_bytes bytes, struct ppu_error *err)
{
    if (ppu_fault_hook && ppu_fault_hook(PPU_FAULT_WRITE)) {
        errno = ENOSPC;
        return ppu_fail_errno(err, "cannot write");
    }
    while (bytes.size) {
        ssize_t written = write(fd, bytes.data, bytes.size);
        if (written >= 0) {
            bytes = ppu_bytes_skip(bytes, (size_t)written);
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return ppu_fail_errno(err, "cannot write");
        }
    }
    return PPU_OK;
}

ppu_status ppu_file_read(const char *path, size_t limit, struct ppu_buffer *out,
                         const struct ppu_cancel *cancel, struct ppu_error *err)
{
    PPU_AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return ppu_fail_errno(err, "%s: cannot open", path);
    }
    size_t most = out->size + PPU_MIN(limit, SIZE_MAX / 2);
    PPU_TRY_AT(ppu_fd_read_up_to(fd, most + 1, out, cancel, err), err, "%s", path);
    if (out->size > most) {
        return ppu_fail(err, PPU_LIMIT, NULL, "%s: larger than the limit of %zu bytes", path,
                        limit);
    }
    return PPU_OK;
}

static ppu_status write_and_close(int fd, struct ppu_bytes bytes, struct ppu_error *err)
{
    ppu_status status = ppu_fd_write(fd, bytes, err);
    if (close(fd) != 0 && status == PPU_OK) {
        return ppu_fail_errno(err, "cannot write");
    }
    return status;
}

/* A file that is not whole yet. Its writer holds a lock on it, which tells it from a stale one. */
struct temporary {
    char path[PATH_MAX]; /* Empty once it has its final name. */
    int fd;
};

static void drop_temporary(struct temporary *temporary)
{
    if (temporary->fd >= 0 && *temporary->path) {
        unlink(temporary->path);
    }
    ppu_fd_close(&temporary->fd);
}

bool ppu_path_is_temporary(const char *path)
{
    struct ppu_bytes name = ppu_bytes_of(ppu_path_base(path));
    return ppu_bytes_starts(name, TEMPORARY_START) && ppu_bytes_ends(name, TEMPORARY_END);
}

void ppu_file_remove_if_stale(const char *path)
{
    if (!ppu_path_is_temporary(path)) {
        return;
    }
    PPU_AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) == 0) {
        unlink(path);
    }
}

static struct ppu_path folder_of(const char *path)
{
    return ppu_path_of("%.*s.", (int)(ppu_path_base(path) - path), path);
}

/* Usually once for each folder, so that a batch does not list it for every file. */
static void remove_stale_beside(const char *path)
{
    static _Atomic uint64_t swept[256];
    struct ppu_path folder = folder_of(path);
    uint64_t hash = ppu_hash_cstring(folder.text, 0);
    DIR *listing = atomic_exchange(&swept[hash % PPU_COUNT(swept)], hash) == hash
                       ? NULL
                       : opendir(folder.text);
    if (!listing) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (ppu_path_is_temporary(entry->d_name)) {
            ppu_file_remove_if_stale(ppu_path_of("%s/%s", folder.text, entry->d_name).text);
        }
    }
    closedir(listing);
}

void ppu_path_sync_name(const char *path)
{
    PPU_AUTO_FD fd = open(folder_of(path).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
    }
}

static ppu_status open_beside(const char *path, mode_t mode, struct temporary *temporary,
                              struct ppu_error *err)
{
    int folder_size = (int)(ppu_path_base(path) - path);
    /* Until it is locked, another process may take it for stale and remove it. */
    do {
        ppu_fd_close(&temporary->fd);
        snprintf(temporary->path, sizeof temporary->path,
                 "%.*s" TEMPORARY_START "%016" PRIx64 TEMPORARY_END, folder_size, path,
                 ppu_random());
        temporary->fd = open(temporary->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (temporary->fd < 0) {
            return ppu_fail_errno(err, "cannot create");
        }
        (void)TEMP_FAILURE_RETRY(flock(temporary->fd, LOCK_EX));
    } while (access(temporary->path, F_OK) != 0 && errno == ENOENT);
    return PPU_OK;
}

static ppu_status write_beside(const char *path, struct ppu_bytes bytes, mode_t mode,
                               struct temporary *temporary, struct ppu_error *err)
{
    remove_stale_beside(path);
    PPU_TRY(open_beside(path, mode, temporary, err));
    /* Closing a second descriptor reports late errors, and keeps the lock. */
    int fd = fcntl(temporary->fd, F_DUPFD_CLOEXEC, 0);
    return fd < 0 ? ppu_fail_errno(err, "cannot write") : write_and_close(fd, bytes, err);
}

static ppu_status replace_file(const char *path, struct ppu_bytes bytes, struct ppu_error *err)
{
    struct stat info;
    bool exists = stat(path, &info) == 0;
    if (exists && !S_ISREG(info.st_mode)) {
        int fd = open(path, O_WRONLY | O_CLOEXEC);
        return fd < 0 ? ppu_fail_errno(err, "cannot open") : write_and_close(fd, bytes, err);
    }
    char resolved[PATH_MAX];
    if (exists && realpath(path, resolved)) {
        path = resolved;
    }
    PPU_AUTO(drop_temporary) struct temporary temporary = {.fd = -1};
    mode_t mode = exists ? info.st_mode : 0666;
    PPU_TRY(write_beside(path, bytes, mode & 0777, &temporary, err));
    if (rename(temporary.path, path) != 0) {
        return ppu_fail_errno(err, "cannot replace");
    }
    *temporary.path = '\0';
    return PPU_OK;
}

ppu_status ppu_file_write(const char *path, struct ppu_bytes bytes, struct ppu_error *err)
{
    PPU_TRY_AT(replace_file(path, bytes, err), err, "%s", path);
    return PPU_OK;
}

static ppu_status create_file(const char *path, struct ppu_bytes bytes, mode_t mode,
                              enum ppu_sync sync, bool *created, struct ppu_error *err)
{
    PPU_AUTO(drop_temporary) struct temporary temporary = {.fd = -1};
    PPU_TRY_AT(write_beside(path, bytes, mode, &temporary, err), err, "%s", path);
    if (sync == PPU_SYNC_NOW && fsync(temporary.fd) != 0 && errno != EINVAL) {
        return ppu_fail_errno(err, "%s: cannot write", path);
    }
    *created = renameat2(AT_FDCWD, temporary.path, AT_FDCWD, path, RENAME_NOREPLACE) == 0;
    if (*created) {
        *temporary.path = '\0';
    } else {
        /* Network file systems lack RENAME_NOREPLACE, but have links. */
        *created = errno != EEXIST && link(temporary.path, path) == 0;
    }
    if (!*created) {
        return errno == EEXIST ? PPU_OK : ppu_fail_errno(err, "%s: cannot create", path);
    }
    if (sync == PPU_SYNC_NOW) {
        ppu_path_sync_name(path);
    }
    return PPU_OK;
}

ppu_status ppu_file_create_private(const char *path, struct ppu_bytes bytes, bool *created,
                                   struct ppu_error *err)
{
    return create_file(path, bytes, 0600, PPU_SYNC_NOW, created, err);
}

ppu_status ppu_file_create(const char *path, struct ppu_bytes bytes, enum ppu_sync sync,
                           bool *created, struct ppu_error *err)
{
    return create_file(path, bytes, 0666, sync, created, err);
}

ppu_status ppu_folder_sync(const char *path, struct ppu_error *err)
{
    PPU_AUTO_FD fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && syncfs(fd) == 0 ? PPU_OK : ppu_fail_errno(err, "%s: cannot sync", path);
}

ppu_status ppu_file_open_unlinked(int *fd, struct ppu_error *err)
{
    struct ppu_path path = ppu_path_of("%s/pprof-upload-XXXXXX", ppu_folder_temporary());
    *fd = mkostemp(path.text, O_CLOEXEC);
    if (*fd < 0) {
        ppu_error_set_errno(err, "cannot create a temporary file in %s", ppu_folder_temporary());
        ppu_error_hint(err, "set TMPDIR to a folder that is writable and has room");
        return PPU_IO;
    }
    unlink(path.text);
    return PPU_OK;
}

bool ppu_file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static ppu_status make_folder(const char *path, mode_t mode, struct ppu_error *err)
{
    PPU_AUTO_FREE char *partial = ppu_strdup(path);
    if (!partial) {
        return ppu_out_of_memory(err);
    }
    for (char *slash = strchr(partial, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        /* The last mkdir reports what matters. */
        if (mkdir(partial, mode) == 0) {
            ppu_path_sync_name(partial);
        }
        *slash = '/';
    }
    struct stat info;
    if (mkdir(path, mode) == 0) {
        ppu_path_sync_name(path);
    } else if (errno != EEXIST || stat(path, &info) != 0 || !S_ISDIR(info.st_mode)) {
        return ppu_fail_errno(err, "%s: cannot create the folder", path);
    }
    return PPU_OK;
}

ppu_status ppu_folder_make(const char *path, struct ppu_error *err)
{
    return make_folder(path, 0777, err);
}

ppu_status ppu_folder_make_private(const char *path, struct ppu_error *err)
{
    return make_folder(path, 0700, err);
}

ppu_status ppu_folder_make_unique(const char *parent, char **folder, struct ppu_error *err)
{
    char real[PATH_MAX];
    bool exists = realpath(parent, real) != NULL;
    PPU_AUTO_FREE char *name = exists ? ppu_format("%s/pprof-upload-XXXXXX", real) : NULL;
    if (exists && !name) {
        return ppu_out_of_memory(err);
    }
    if (!exists || !mkdtemp(name)) {
        return ppu_fail_errno(err, "cannot create a folder in %s", parent);
    }
    *folder = PPU_TAKE(name);
    return PPU_OK;
}

ppu_status ppu_folder_list(const char *path, struct ppu_names *names, struct ppu_error *err)
{
    DIR *folder = opendir(path);
    if (!folder) {
        return ppu_fail_errno(err, "%s: cannot open the folder", path);
    }
    ppu_status status = PPU_OK;
    while (status == PPU_OK) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) {
            status = errno ? ppu_fail_errno(err, "%s: cannot read the folder", path) : PPU_OK;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            !ppu_names_add(names, entry->d_name)) {
            status = ppu_out_of_memory(err);
        }
    }
    closedir(folder);
    ppu_names_sort(names);
    return status;
}

static int unlock_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)place;
    if (kind == FTW_D || kind == FTW_DNR) {
        chmod(path, S_IRWXU);
    }
    return 0;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    remove(path);
    return 0;
}

void ppu_folder_remove(const char *path)
{
    enum { OPEN_FOLDERS = 16 };
    /* Some build tools make their folders read-only. */
    nftw(path, unlock_entry, OPEN_FOLDERS, FTW_PHYS | FTW_MOUNT);
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

const char *ppu_folder_temporary(void)
{
    const char *folder = ppu_env("TMPDIR");
    return folder ? folder : "/tmp";
}

const char *ppu_path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void ppu_path_add_link(struct ppu_buffer *out, const char *path)
{
    char absolute[PATH_MAX];
    ppu_buffer_puts(out, "file://");
    if (realpath(path, absolute)) {
        path = absolute;
    } else if (*path != '/' && getcwd(absolute, sizeof absolute)) {
        /* Under -dry_run the file does not exist yet. */
        ppu_escape_url(out, ppu_bytes_of(absolute), "/-._~");
        ppu_buffer_putc(out, '/');
    }
    ppu_escape_url(out, ppu_bytes_of(path), "/-._~");
}

void ppu_path_add_safe(struct ppu_buffer *out, const char *text, size_t most)
{
    for (size_t i = 0; text[i] && i < most; i++) {
        char c = text[i];
        bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                     (i > 0 && (c == '-' || c == '.'));
        ppu_buffer_putc(out, (char)(plain ? c : '_'));
    }
}

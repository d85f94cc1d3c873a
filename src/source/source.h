/* A source is what the user names: files, folders, archives, URLs and lists of them. A walk turns
 * these into files, one at a time and always in the same order. */
#ifndef PPU_SOURCE_SOURCE_H
#define PPU_SOURCE_SOURCE_H

#include "base/buffer.h"
#include "base/digest.h"
#include "base/observer.h"
#include "gcs/storage.h"
#include "journal/journal.h"
#include "net/source_access.h"
#include "profile/deployment.h"
#include "profile/profile.h"

enum { PPU_MOST_OWN_OUTPUTS = 6 };

/* An origin is what the place of an input tells about it. A field is zero if it is unknown. */
struct ppu_origin {
    int64_t file_time_nanos;
    const char *url; /* It was fetched from here, so remote symbols are here too. */
    enum ppu_type type;
    enum ppu_variant variant;
    bool is_difference;     /* It is the difference of two snapshots, if its type has them. */
    bool is_of_allocations; /* It is Go's allocs, whose difference does not say so itself. */
    /* These win over the flags, and over the profile's own word. */
    const struct ppu_deployment *deployment;
    enum ppu_type stated_type;
    int64_t stated_time_nanos;
    uint64_t instance; /* This hashes what names its process: {instance}, or a server. */
};

/* The caller holds the bytes of such a source. */
struct ppu_memory_source {
    const char *name;
    struct ppu_bytes bytes;
    struct ppu_origin origin;
};

/* This command writes the file or folder itself, so a second run must not count it. */
struct ppu_own_output {
    const char *path;
    /* If the folder may hold the user's files too, this tells whether a name in it is ours. */
    bool (*has_name)(const char *name);
};

/* A count of 0 or 1 takes everything. */
struct ppu_shard {
    uint32_t index;
    uint32_t count;
};

/* Everything pointed at must outlive the walk. */
struct ppu_sources {
    struct ppu_names names;
    const char *files_from;
    struct ppu_names include;
    const struct ppu_memory_source *in_memory; /* It may be NULL. */
    struct ppu_own_output own_outputs[PPU_MOST_OWN_OUTPUTS];
    bool keep_going; /* A bad source is left out. */
    const char *layout;
    bool keeps_deployment;
    struct ppu_shard shard;
};

/* These options say how sources are reached. */
struct ppu_fetch_options {
    struct ppu_source_access access;
    struct ppu_storage_options storage;
    int64_t seconds; /* This is -seconds. With 0 a URL is left alone. */
    size_t max_size;
};

/* Holds one file's worth of bytes, from wherever it came. */
struct ppu_source_file {
    char *name; /* It is fit to show: a path, ARCHIVE:MEMBER, or a URL without its secrets. */
    struct ppu_buffer data;
    /* `data` may be only the start of a regular file. */
    bool has_rest;
    int rest_fd;
    struct ppu_origin origin;
    bool is_named;        /* The user named it; it was not found in a folder or archive. */
    bool is_member;       /* It is a member of an archive. */
    bool is_executable;   /* Then `data` is empty, unless it has no path of its own. */
    bool is_forbidden;    /* The user may not read it. */
    bool is_no_candidate; /* It is passed over whatever its name, as a link or our own output is. */
    /* If the error is damage to an archive that was found in a folder, this is the size of that
     * archive's name, with which `name` starts. Otherwise it is 0. */
    size_t damaged_archive;
    struct ppu_error *origin_error; /* It says why there is no deployment, which fails a profile. */
    /* With a journal, this is the key of the generation of the object that it is, or is in. */
    uint64_t object;
    bool has_arrived;              /* All of it has arrived, so it was not fetched. */
    struct ppu_object_needs needs; /* If it has arrived, these inputs came of it. */
};

void ppu_source_file_free(struct ppu_source_file *file);
/* Completes `data`, unless the format is one that is read piece by piece. Any thread may do this,
 * while the walk goes on. */
ppu_status ppu_source_file_read_rest(struct ppu_source_file *file, size_t limit,
                                     const struct ppu_cancel *cancel, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Fails for a named file that is not there, unless the run can do without it. It is quick, so call
 * it before any slow work. */
ppu_status ppu_sources_check_present(const struct ppu_sources *sources, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Returns a source as it may be shown, or NULL when out of memory. The caller frees it. */
char *ppu_source_display_name(const char *source) PPU_MUST_CHECK;
/* Gives what follows the last slash, or the colon of ARCHIVE:MEMBER if that comes later. */
const char *ppu_source_base_name(const char *name);

/* The owner takes the inputs. Any field may be NULL, unless the sources give deployments. */
struct ppu_walk_owner {
    const struct ppu_deployment *deployment; /* The flags give this one. */
    struct ppu_deployments *deployments;     /* It keeps those that paths and stores give. */
    struct ppu_journal *journal;             /* It tells which objects need not be fetched. */
    uint64_t settings_key;                   /* An object counts as new under other settings. */
};

struct ppu_walk;

/* Starts all captures, at once, and waits for them. */
ppu_status ppu_walk_new(const struct ppu_sources *sources, const struct ppu_fetch_options *options,
                        struct ppu_walk_owner owner, const struct ppu_observer *observer,
                        struct ppu_walk **walk, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_walk_free(struct ppu_walk *walk);
static inline void ppu_walk_drop(struct ppu_walk **walk)
{
    ppu_walk_free(*walk);
}
/* Returns how many sources were named. A folder or archive counts as one. */
size_t ppu_walk_source_count(const struct ppu_walk *walk);
/* Tells whether anything was left to other shards. */
bool ppu_walk_left_any(const struct ppu_walk *walk);
/* Fills a zeroed file, which the caller frees. Its name is NULL after the last. An error is about
 * that input alone, does not name it, and the walk can go on. */
ppu_status ppu_walk_next(struct ppu_walk *walk, struct ppu_source_file *file, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif

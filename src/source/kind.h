/* The kinds of source share these with the walk. A new kind is one file, and one row in walk.c. */
#ifndef PPU_SOURCE_KIND_H
#define PPU_SOURCE_KIND_H

#include "base/spool.h"
#include "source/archive.h"
#include "source/glob.h"
#include "source/path_context.h"

struct ppu_source_context {
    const struct ppu_sources *sources;
    const struct ppu_fetch_options *options;
    const struct ppu_observer *observer;
    struct ppu_path_context *paths;
    PPU_ARRAY(struct ppu_glob *) include;
};

/* A visit is one step of the walk. It gives bytes, a container, or nothing if file.name is NULL. */
struct ppu_visit {
    struct ppu_source_file file; /* Its data is the start of the bytes. */
    struct ppu_stream rest;      /* The remaining bytes come from here, if there are any. */
    bool is_whole;               /* There was nothing after the start. */
    bool is_listed;              /* -files_from named it. */
    bool has_path;               /* file.name can be opened again. */
    enum ppu_share share;
    struct ppu_container *container;
};

/* A container is a folder, an archive or the like. It is the first member of its kind's struct. */
struct ppu_container {
    /* Visits what it holds next. `*has_ended` is set after the last, and with an error that ends
     * it. */
    ppu_status (*next)(struct ppu_container *container, struct ppu_visit *visit, bool *has_ended,
                       struct ppu_error *err);
    void (*free)(struct ppu_container *container);
    bool is_archive;
    size_t name_size; /* The names of what it holds share a prefix of this length. */
    bool is_ours;     /* No other shard opens it. */
};

struct ppu_source_kind {
    bool (*claims)(const char *source);
    /* Sees the sources that it has claimed, if any, before the first is opened. */
    ppu_status (*begin)(const struct ppu_source_context *context, const char *const *sources,
                        size_t count, void **state, struct ppu_error *err);
    /* Opens each of them once, in order. visit->file has its display name. */
    ppu_status (*open)(void *state, const char *source, struct ppu_visit *visit,
                       struct ppu_error *err);
    void (*end)(void *state);
    /* Tells whether the name alone shows a source to be one file. Then only its shard begins on it.
     * This may be NULL. */
    bool (*is_one_file)(const char *source);
};

extern const struct ppu_source_kind ppu_memory_kind, ppu_bucket_kind, ppu_http_kind, ppu_file_kind;

/* read.c: reads the start of the bytes, which is enough to tell what kind of file it is. */
ppu_status ppu_visit_read_start(struct ppu_visit *visit, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_visit_read_whole(struct ppu_visit *visit, size_t limit, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Leaves the rest of a regular file to ppu_source_file_read_rest. */
ppu_status ppu_visit_read_or_keep_open(struct ppu_visit *visit, size_t limit, struct ppu_error *err)
    PPU_MUST_CHECK;

/* Holds the files whose fate depends on what comes later in the walk, oldest first. */
struct ppu_spooled_files {
    PPU_ARRAY(struct ppu_spooled_file) files;
    size_t taken;
    struct ppu_spool spool;
};

/* Takes `file` over. With `has_path` its name can be opened again, so its bytes are not copied. */
ppu_status ppu_spooled_files_add(struct ppu_spooled_files *spooled, struct ppu_source_file *file,
                                 bool has_path, struct ppu_error *err) PPU_MUST_CHECK;
/* Gives the oldest. Its bytes are read only if there is a `context`. */
ppu_status ppu_spooled_files_take(struct ppu_spooled_files *spooled,
                                  const struct ppu_source_context *context,
                                  struct ppu_source_file *file, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_spooled_files_free(struct ppu_spooled_files *spooled);

static inline bool ppu_spooled_files_any(const struct ppu_spooled_files *spooled)
{
    return spooled->taken < spooled->files.count;
}

/* encoding.c: unpacks an object that is stored with `Content-Encoding: gzip`. Its bytes are either
 * all in file.data, or all in the file rest.fd. `limit` is on what one input may unpack to. */
ppu_status ppu_visit_undo_encoding(struct ppu_visit *visit, size_t limit, struct ppu_error *err)
    PPU_MUST_CHECK;

/* members.c: makes a container of a visit whose bytes are an archive, and takes them over. */
ppu_status ppu_members_open(struct ppu_visit *visit, const struct ppu_source_context *context,
                            struct ppu_error *err) PPU_MUST_CHECK;

/* list.c: these read the list of -files_from, and the globs of -include. */
ppu_status ppu_list_read(const char *path, struct ppu_names *names, const struct ppu_cancel *cancel,
                         struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_include_compile(struct ppu_source_context *context, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_include_free(struct ppu_source_context *context);
/* Tells whether -include lets a path in. */
bool ppu_sources_include(const struct ppu_source_context *context, const char *path);

static inline bool ppu_visit_is_included(const struct ppu_visit *visit,
                                         const struct ppu_source_context *context)
{
    return (visit->file.is_named && !visit->is_listed) ||
           ppu_sources_include(context, visit->file.name);
}

PPU_MUST_CHECK static inline ppu_status
ppu_visit_find_share(struct ppu_visit *visit, const struct ppu_source_context *context,
                     struct ppu_error *err)
{
    return ppu_share_of(context->paths, visit->file.name, &visit->share, err);
}

/* Fails for a visit to what is no file, whatever its name. */
#define ppu_visit_pass_over(visit, err, ...)                                                       \
    ((visit)->file.is_no_candidate = true, ppu_fail((err), PPU_NOT_PROFILE, NULL, __VA_ARGS__))

#endif

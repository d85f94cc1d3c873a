/* This kind opens gs://BUCKET/OBJECT, and gs://BUCKET/PREFIX/ as a container. A name without the
 * last slash is tried as an object, and then as a prefix. */
#include "gcs/listing.h"
#include "source/downloads.h"
#include "source/stored.h"

struct buckets {
    struct ppu_downloads named;
    PPU_ARRAY(const char *) objects;
    struct ppu_map reached; /* It has their names, so that what is found twice counts once. */
};

struct prefix {
    struct ppu_container container;
    struct buckets *buckets;
    char *source; /* It ends in a slash. */
    struct ppu_listing listing;
    bool is_listed_whole;
    struct ppu_error failure; /* A failure to list comes out after what was listed before it. */
    struct ppu_downloads downloads;
};

static bool is_object(const char *source)
{
    return strchr(source + strlen("gs://"), '/') && !ppu_bytes_ends(ppu_bytes_of(source), "/");
}

static ppu_status reach(struct buckets *buckets, const char *source, bool *is_new,
                        struct ppu_error *err)
{
    uint64_t key = ppu_hash_cstring(source, 0);
    *is_new = !ppu_map_has(&buckets->reached, key);
    return ppu_map_put(&buckets->reached, key, 1) ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status is_wanted(struct prefix *prefix, const char *source, bool *wanted,
                            struct ppu_error *err)
{
    const struct ppu_source_context *context = prefix->downloads.context;
    enum ppu_share share = PPU_SHARE_COMMON;
    *wanted = is_object(source) && !ppu_stores_pass_over(context->sources, source) &&
              (ppu_sources_include(context, source) || ppu_is_named_like_an_archive(source));
    if (*wanted) {
        PPU_TRY(ppu_share_of(context->paths, source, &share, err));
    }
    *wanted &= share != PPU_SHARE_THEIRS;
    return *wanted ? reach(prefix->buckets, source, wanted, err) : PPU_OK;
}

static bool is_record_of(const struct ppu_object *record, const struct ppu_object *profile)
{
    struct ppu_stem stems[2];
    return profile->name && ppu_stem_parse(record->name, &stems[0]) &&
           ppu_stem_parse(profile->name, &stems[1]) && stems[0].file == PPU_STORED_RECORD &&
           ppu_bytes_equal(stems[0].path, stems[1].path);
}

static ppu_status list_one(struct prefix *prefix, struct ppu_error *err)
{
    struct ppu_object object;
    struct ppu_object following;
    PPU_TRY(ppu_listing_peek(&prefix->listing, prefix->downloads.storage, 0, &object, err));
    PPU_TRY(ppu_listing_peek(&prefix->listing, prefix->downloads.storage, 1, &following, err));
    prefix->is_listed_whole = !object.name;
    if (!object.name) {
        return PPU_OK;
    }
    prefix->listing.next++;
    if (!ppu_bytes_starts(ppu_bytes_of(object.name), prefix->listing.prefix.name)) {
        return ppu_fail(err, PPU_FAILED, NULL, "the list has an object outside the prefix");
    }
    PPU_AUTO_FREE char *source =
        ppu_format("gs://%.*s/%s", (int)object.bucket.size, object.bucket.data, object.name);
    bool wanted = false;
    if (!source) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(is_wanted(prefix, source, &wanted, err));
    return wanted ? ppu_downloads_add_listed(&prefix->downloads, source, &object,
                                             is_record_of(&object, &following) ? &following : NULL,
                                             err)
                  : PPU_OK;
}

static ppu_status next_in_prefix(struct ppu_container *container, struct ppu_visit *visit,
                                 bool *has_ended, struct ppu_error *err)
{
    struct prefix *prefix = (struct prefix *)container;
    while (!prefix->is_listed_whole && ppu_downloads_have_room(&prefix->downloads)) {
        prefix->is_listed_whole |= list_one(prefix, &prefix->failure) != PPU_OK;
    }
    *has_ended = prefix->downloads.taken == prefix->downloads.added;
    if (!*has_ended) {
        PPU_TRY(ppu_downloads_take(&prefix->downloads, visit, &(bool){false}, err));
        return visit->file.name ? ppu_visit_find_share(visit, prefix->downloads.context, err)
                                : PPU_OK;
    }
    if (prefix->failure.status != PPU_OK) {
        visit->file.name = PPU_TAKE(prefix->source);
    }
    return ppu_error_pass_on(&prefix->failure, err);
}

static void free_prefix(struct ppu_container *container)
{
    struct prefix *prefix = (struct prefix *)container;
    ppu_downloads_free(&prefix->downloads);
    ppu_listing_free(&prefix->listing);
    free(prefix->source);
    free(prefix);
}

static ppu_status open_prefix(struct buckets *buckets, const char *source, struct ppu_visit *visit,
                              bool *is_empty, struct ppu_error *err)
{
    PPU_AUTO_FREE struct prefix *prefix = ppu_calloc(1, sizeof *prefix);
    char *whole =
        prefix ? ppu_format("%s%s", source, ppu_bytes_ends(ppu_bytes_of(source), "/") ? "" : "/")
               : NULL;
    if (!whole) {
        return ppu_out_of_memory(err);
    }
    prefix->container = (struct ppu_container){
        .next = next_in_prefix, .free = free_prefix, .name_size = strlen(whole)};
    prefix->buckets = buckets;
    prefix->source = whole;
    prefix->downloads.storage = buckets->named.storage;
    prefix->downloads.context = buckets->named.context;
    struct ppu_listing *listing = &prefix->listing;
    visit->container = &PPU_TAKE(prefix)->container;
    struct ppu_object first;
    PPU_TRY(ppu_object_parse(whole, &listing->prefix, err));
    PPU_TRY(ppu_listing_peek(listing, buckets->named.storage, 0, &first, err));
    *is_empty = !first.name;
    return PPU_OK;
}

static ppu_status open_source(void *state, const char *source, struct ppu_visit *visit,
                              struct ppu_error *err)
{
    struct buckets *buckets = state;
    bool is_absent = false;
    if (is_object(source)) {
        struct ppu_downloads *named = &buckets->named;
        while (named->added < buckets->objects.count && ppu_downloads_have_room(named)) {
            PPU_TRY(ppu_downloads_add_named(named, buckets->objects.items[named->added], err));
        }
        ppu_status status = ppu_downloads_take(named, visit, &is_absent, err);
        if (!is_absent) {
            return status;
        }
    }
    /* The slash is easily left out. */
    bool is_empty = false;
    ppu_status status = open_prefix(buckets, source, visit, &is_empty, err);
    if (is_absent && (is_empty || status == PPU_REFUSED)) {
        bool has_wildcard = strpbrk(source, "*?") != NULL;
        ppu_error_set(err, PPU_FAILED,
                      has_wildcard ? "name a prefix, and select with -include" : NULL,
                      "there is no such object");
        err->found_nothing = is_empty && !has_wildcard;
        return PPU_FAILED;
    }
    PPU_TRY(status);
    if (is_absent && buckets->named.context->sources->shard.count > 1) {
        return ppu_fail(err, PPU_USAGE, NULL, "with -shard, a prefix must end in a slash");
    }
    if (is_empty) {
        ppu_error_set(err, PPU_FAILED, NULL, "there is no object under this prefix");
        err->found_nothing = true;
        return PPU_FAILED;
    }
    ppu_source_file_free(&visit->file);
    return PPU_OK;
}

static void end(void *state)
{
    struct buckets *buckets = state;
    ppu_downloads_free(&buckets->named);
    ppu_storage_free(buckets->named.storage);
    free(buckets->objects.items);
    ppu_map_free(&buckets->reached);
    free(buckets);
}

static ppu_status begin(const struct ppu_source_context *context, const char *const *sources,
                        size_t count, void **state, struct ppu_error *err)
{
    struct buckets *buckets = *state = ppu_calloc(1, sizeof *buckets);
    if (!buckets) {
        return ppu_out_of_memory(err);
    }
    buckets->named.context = context;
    for (size_t i = 0; i < count; i++) {
        if (is_object(sources[i])) {
            PPU_TRY(reach(buckets, sources[i], &(bool){false}, err));
            if (!PPU_PUSH(buckets->objects, sources[i])) {
                return ppu_out_of_memory(err);
            }
        }
    }
    struct ppu_storage_options options = context->options->storage;
    options.auth.notes = &context->observer->notes;
    options.auth.cancel = context->observer->cancel;
    return ppu_storage_new(&options, &buckets->named.storage, err);
}

const struct ppu_source_kind ppu_bucket_kind = {ppu_is_storage_source, begin, open_source, end,
                                                is_object};

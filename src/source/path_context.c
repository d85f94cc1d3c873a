/* Applies -layout to a path. A shard has the deployments whose hash, modulo the number of shards,
 * is its index. */
#include "source/path_context.h"

#include "base/digest.h"
#include "base/file.h"
#include "cloud/api.h"
#include "store/stem.h"

static ppu_status match(const struct ppu_path_context *paths, const char *name,
                        struct ppu_captures *captures, struct ppu_error *err)
{
    PPU_AUTO_FREE char *path = ppu_strdup(name);
    if (!path) {
        return ppu_out_of_memory(err);
    }
    for (size_t i = 0; i < paths->archive_count; i++) {
        path[paths->archive_ends[i]] = PPU_MEMBER_MARK;
    }
    const char *host = strstr(name, "://");
    size_t root = paths->is_inside ? paths->root
                  : host           ? (size_t)(strchrnul(host + strlen("://"), '/') - name)
                                   : 0;
    while (ppu_bytes_starts(ppu_bytes_of(name + root), "./")) {
        root += strlen("./");
    }
    return ppu_layout_match(paths->layout, (struct ppu_bytes){path, strlen(name)}, root, captures,
                            err);
}

ppu_status ppu_defer_origin_error(struct ppu_source_file *file, struct ppu_error *why)
{
    if (why->status == PPU_NO_MEMORY || !(file->origin_error = ppu_malloc(sizeof *why))) {
        return ppu_out_of_memory(why);
    }
    *file->origin_error = *why;
    return PPU_OK;
}

static ppu_status check_names(const struct ppu_deployment *deployment, struct ppu_error *err)
{
    if (ppu_service_check(deployment->service, err) == PPU_OK &&
        ppu_labels_check(&deployment->labels, err) == PPU_OK) {
        return PPU_OK;
    }
    return ppu_fail(err, PPU_BAD_PROFILE, "rename it, or leave it out with -include or -keep_going",
                    "%s", err->message);
}

ppu_status ppu_origin_set_deployment(const struct ppu_path_context *paths, const char *service,
                                     const struct ppu_pairs *labels, struct ppu_origin *origin,
                                     struct ppu_error *err)
{
    const struct ppu_deployment *usual = paths->owner.deployment;
    origin->deployment = ppu_deployments_derive(
        paths->owner.deployments, paths->sources->keeps_deployment ? NULL : usual,
        &(struct ppu_deployment){.service = service ? service : usual->service, .labels = *labels});
    return origin->deployment ? check_names(origin->deployment, err) : ppu_out_of_memory(err);
}

ppu_status ppu_apply_layout(const struct ppu_path_context *paths, struct ppu_source_file *file,
                            struct ppu_error *err)
{
    struct ppu_captures captures;
    /* A merge into one file has no deployments. */
    if (match(paths, file->name, &captures, err) != PPU_OK ||
        (paths->owner.deployment &&
         ppu_origin_set_deployment(paths, captures.service, &captures.labels, &file->origin, err) !=
             PPU_OK)) {
        return ppu_defer_origin_error(file, err);
    }
    file->origin.stated_type = captures.type;
    file->origin.variant = captures.variant ? captures.variant : file->origin.variant;
    file->origin.stated_time_nanos = captures.time_nanos;
    if (captures.instance) {
        file->origin.instance = ppu_fingerprint(ppu_bytes_of(captures.instance), 0);
    }
    return PPU_OK;
}

bool ppu_is_named_like_an_archive(const char *name)
{
    return strcasestr(ppu_path_base(name), ".tar.") ||
           ppu_ends_in_one_of(ppu_bytes_of(name), ".tar .tgz .tbz2 .txz .tzst .zip");
}

/* Leaves `word` empty where the path does not tell. */
static ppu_status spell_deployment(const struct ppu_path_context *paths, const char *name,
                                   struct ppu_buffer *word, struct ppu_error *err)
{
    struct ppu_stem stem;
    struct ppu_captures captures;
    if (!paths->layout) {
        ppu_buffer_add(word, ppu_stem_parse(name, &stem) ? stem.service : PPU_LITERAL(""));
    } else if (ppu_is_named_like_an_archive(name) &&
               !(paths->is_inside && ppu_layout_traits(paths->layout).has_open_end)) {
        return PPU_OK;
    } else if (match(paths, name, &captures, err) == PPU_OK) {
        ppu_deployment_spell(
            &(struct ppu_deployment){.service = captures.service ? captures.service : "",
                                     .labels = captures.labels},
            word);
    } else if (err->status == PPU_NO_MEMORY) {
        return err->status;
    }
    return ppu_buffer_check(word, err);
}

ppu_status ppu_share_of(struct ppu_path_context *paths, const char *name, enum ppu_share *share,
                        struct ppu_error *err)
{
    const struct ppu_shard *shard = &paths->sources->shard;
    PPU_AUTO_BUFFER word = {0};
    *share = PPU_SHARE_COMMON;
    if (shard->count > 1) {
        PPU_TRY(spell_deployment(paths, name, &word, err));
    }
    if (word.size) {
        /* Journals depend on this staying the same, on every machine and in every release. */
        struct ppu_digest digest = {{0}};
        PPU_TRY(ppu_digest_extend(&digest, ppu_buffer_bytes(&word), err));
        bool is_ours = ppu_digest_start(&digest) % shard->count == shard->index;
        *share = is_ours ? PPU_SHARE_OURS : PPU_SHARE_THEIRS;
        paths->foreign_count += !is_ours;
        paths->has_loose_profile |= !is_ours && !ppu_is_in_store(name);
    }
    return PPU_OK;
}

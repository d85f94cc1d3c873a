#include "store/store.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "profile/type.h"

#define MARKER "pprof-upload store, version 1\n"

enum { LARGEST_RECORD = 1024 * 1024, LARGEST_PROFILE = 1 << 30, LONGEST_SERVICE_IN_NAME = 80 };

ppu_status ppu_store_open(const char *folder, struct ppu_error *err)
{
    struct ppu_path marker = ppu_path_of("%s/" PPU_STORE_MARKER, folder);
    PPU_TRY(ppu_folder_make(folder, err));
    bool created = false;
    if (!ppu_file_exists(marker.text)) {
        PPU_TRY(ppu_file_create(marker.text, PPU_LITERAL(MARKER), PPU_SYNC_NOW, &created, err));
    }
    PPU_AUTO_BUFFER content = {0};
    PPU_TRY(ppu_file_read(marker.text, LARGEST_RECORD, &content, NULL, err));
    struct ppu_bytes found = ppu_bytes_trim(ppu_buffer_bytes(&content));
    if (!ppu_bytes_equal(found, ppu_bytes_trim(PPU_LITERAL(MARKER)))) {
        return ppu_fail(err, PPU_FAILED, "use a newer pprof-upload, or another folder",
                        "%s: this folder has a layout that this version does not know (%.*s)",
                        folder, PPU_BYTES_ARG(found));
    }
    return ppu_folder_make(ppu_path_of("%s/" PPU_STORE_PROFILES, folder).text, err);
}

static void write_record(const struct ppu_api_profile *profile, struct ppu_buffer *out)
{
    const struct ppu_deployment *deployment = &profile->deployment;
    PPU_AUTO_JSON *record = json_pack(
        "{so so so ss so so sI sI sI}", "name",
        ppu_json_cstring(profile->name ? profile->name : ""), "project",
        ppu_json_cstring(deployment->project), "service", ppu_json_cstring(deployment->service),
        "type", ppu_type_name(profile->type), "deployment_labels",
        ppu_pairs_json(&deployment->labels), "labels", ppu_pairs_json(&profile->labels),
        "time_nanos", (json_int_t)profile->time_nanos, "duration_nanos",
        (json_int_t)profile->duration_nanos, "size", (json_int_t)profile->bytes.size);
    if (profile->sources && *profile->sources &&
        json_object_set_new(record, "sources", ppu_json_cstring(profile->sources)) != 0) {
        out->failed = true;
    }
    ppu_json_write(out, record, JSON_INDENT(2));
    ppu_buffer_putc(out, '\n');
}

static ppu_status digest_text(struct ppu_digest *digest, const char *text, struct ppu_error *err)
{
    return ppu_digest_extend(digest, ppu_bytes_of(text), err);
}

void ppu_store_start_stem(int64_t time_nanos, const char *service, enum ppu_type type,
                          struct ppu_buffer *stem)
{
    ppu_buffer_printf(stem, "%s-", ppu_time_text_compact(time_nanos).text);
    ppu_path_add_safe(stem, service, LONGEST_SERVICE_IN_NAME);
    ppu_buffer_printf(stem, "-%s", ppu_type_name(type));
}

ppu_status ppu_store_stem(const struct ppu_api_profile *profile, bool by_content,
                          struct ppu_buffer *stem, struct ppu_error *err)
{
    const struct ppu_deployment *deployment = &profile->deployment;
    struct ppu_digest identity = {{0}};
    /* Maps come in any order, so the labels' digests are combined without regard to it. */
    for (size_t i = 0; i < deployment->labels.count; i++) {
        struct ppu_digest label = {{0}};
        PPU_TRY(digest_text(&label, deployment->labels.items[i].name, err));
        PPU_TRY(digest_text(&label, deployment->labels.items[i].value, err));
        for (size_t j = 0; j < sizeof label.bytes; j++) {
            identity.bytes[j] ^= label.bytes[j];
        }
    }
    PPU_TRY(digest_text(&identity, deployment->project, err));
    PPU_TRY(digest_text(&identity, deployment->service, err));
    if (by_content) {
        PPU_TRY(digest_text(&identity, profile->name, err));
        PPU_TRY(ppu_digest_extend(&identity, profile->bytes, err));
    }
    ppu_store_start_stem(profile->time_nanos, deployment->service, profile->type, stem);
    char hex[2 * 8 + 1];
    ppu_hex(hex, identity.bytes, 8);
    ppu_buffer_printf(stem, "-%s", hex);
    return ppu_buffer_check(stem, err);
}

static struct ppu_path path_of(const char *folder, const char *stem, const char *extension)
{
    return ppu_path_of("%s/" PPU_STORE_PROFILES "/%s%s", folder, stem, extension);
}

ppu_status ppu_store_add(const char *folder, const char *stem,
                         const struct ppu_api_profile *profile, enum ppu_sync sync, bool *added,
                         struct ppu_error *err)
{
    struct ppu_path bytes_path = path_of(folder, stem, ".pb.gz");
    struct ppu_path record_path = path_of(folder, stem, ".json");
    PPU_AUTO_BUFFER record = {0};
    write_record(profile, &record);
    PPU_TRY(ppu_buffer_check(&record, err));
    /* Asked first, or a rival that finishes our job would make two winners. */
    bool had_record = ppu_file_exists(record_path.text);
    bool wrote_bytes = false;
    if (!ppu_file_exists(bytes_path.text)) {
        PPU_TRY(ppu_file_create(bytes_path.text, profile->bytes, sync, &wrote_bytes, err));
    }
    *added = had_record && wrote_bytes;
    if (had_record) {
        return PPU_OK;
    }
    /* The record comes last, and whoever creates it has added the profile. Bytes without one are
     * from a writer that died or is still at work; only the same bytes may finish its job. */
    if (!wrote_bytes) {
        PPU_AUTO_BUFFER stored = {0};
        PPU_TRY(ppu_file_read(bytes_path.text, LARGEST_PROFILE, &stored, NULL, err));
        if (!ppu_bytes_equal(ppu_buffer_bytes(&stored), profile->bytes)) {
            return PPU_OK;
        }
    }
    return ppu_file_create(record_path.text, ppu_buffer_bytes(&record), sync, added, err);
}

ppu_status ppu_store_add_page(const char *folder, const char *stem, struct ppu_bytes page,
                              struct ppu_error *err)
{
    return ppu_file_write(path_of(folder, stem, ".html").text, page, err);
}

ppu_status ppu_store_list(const char *folder, struct ppu_names *stems, struct ppu_error *err)
{
    PPU_TRY(ppu_folder_list(path_of(folder, "", "").text, stems, err));
    size_t kept = 0;
    for (size_t i = 0; i < stems->count; i++) {
        char *name = stems->items[i];
        if (name[0] != '.' && ppu_bytes_ends(ppu_bytes_of(name), ".json")) {
            name[strlen(name) - strlen(".json")] = '\0';
            stems->items[kept++] = name;
        } else {
            free(name);
        }
    }
    stems->count = kept;
    return PPU_OK;
}

static bool read_pairs(json_t *object, struct ppu_pairs *pairs)
{
    for (void *entry = json_object_iter(object); entry;
         entry = json_object_iter_next(object, entry)) {
        const char *value = json_string_value(json_object_iter_value(entry));
        if (!PPU_PUSH(*pairs, (struct ppu_pair){json_object_iter_key(entry), value ? value : ""})) {
            return false;
        }
    }
    return true;
}

/* `bytes_path` may be NULL. */
static ppu_status visit_record(struct ppu_bytes text, const char *record_path,
                               const char *bytes_path, struct ppu_profile_visitor visitor,
                               struct ppu_error *err)
{
    PPU_AUTO_JSON *record = text.size ? json_loadb(text.data, text.size, 0, NULL) : NULL;
    struct ppu_api_profile profile = {0};
    const char *type = NULL;
    json_t *deployment_labels = NULL;
    json_t *labels = NULL;
    json_int_t numbers[3];
    if (!record ||
        json_unpack(record, "{ss ss ss ss so so sI sI sI}", "name", &profile.name, "project",
                    &profile.deployment.project, "service", &profile.deployment.service, "type",
                    &type, "deployment_labels", &deployment_labels, "labels", &labels, "time_nanos",
                    &numbers[0], "duration_nanos", &numbers[1], "size", &numbers[2]) != 0) {
        return ppu_fail(err, PPU_IO, NULL, "%s%sthe record is damaged", record_path,
                        *record_path ? ": " : "");
    }
    PPU_AUTO_ARRAY struct ppu_pairs deployment_pairs = {0};
    PPU_AUTO_ARRAY struct ppu_pairs pairs = {0};
    if (!read_pairs(deployment_labels, &deployment_pairs) || !read_pairs(labels, &pairs)) {
        return ppu_out_of_memory(err);
    }
    PPU_AUTO_BUFFER bytes = {0};
    if (bytes_path) {
        PPU_TRY(ppu_file_read(bytes_path, LARGEST_PROFILE, &bytes, NULL, err));
    }
    profile.type = ppu_type_parse(type);
    profile.deployment.labels = deployment_pairs;
    profile.labels = pairs;
    profile.sources = json_string_value(json_object_get(record, "sources"));
    profile.time_nanos = numbers[0];
    profile.duration_nanos = numbers[1];
    profile.bytes =
        bytes_path ? ppu_buffer_bytes(&bytes) : (struct ppu_bytes){NULL, (size_t)numbers[2]};
    return visitor.visit(visitor.context, &profile, err);
}

static ppu_status read_profile(const char *record_path, const char *bytes_path,
                               struct ppu_profile_visitor visitor, struct ppu_error *err)
{
    PPU_AUTO_BUFFER text = {0};
    PPU_TRY(ppu_file_read(record_path, LARGEST_RECORD, &text, NULL, err));
    return visit_record(ppu_buffer_bytes(&text), record_path, bytes_path, visitor, err);
}

ppu_status ppu_store_parse_record(struct ppu_bytes text, struct ppu_profile_visitor visitor,
                                  struct ppu_error *err)
{
    return visit_record(text, "", NULL, visitor, err);
}

ppu_status ppu_store_read(const char *folder, const char *stem, bool with_bytes,
                          struct ppu_profile_visitor visitor, struct ppu_error *err)
{
    struct ppu_path record = path_of(folder, stem, ".json"),
                    bytes = path_of(folder, stem, ".pb.gz");
    return read_profile(record.text, with_bytes ? bytes.text : NULL, visitor, err);
}

ppu_status ppu_store_read_record(const char *path, struct ppu_profile_visitor visitor,
                                 struct ppu_error *err)
{
    return read_profile(path, NULL, visitor, err);
}

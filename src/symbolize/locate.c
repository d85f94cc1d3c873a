#include "symbolize/locate.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "net/uri.h"
#include "symbolize/debuginfod.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/* The first failure sticks, and makes the remaining steps do nothing. */
struct search {
    struct ppu_binaries *binaries;
    const struct ppu_profile *profile;
    uint32_t mapping;
    const char *path;     /* As recorded. */
    const char *build_id; /* The profile's, else that of the first file found, else "". */
    struct ppu_binary found;
    const struct ppu_notes *notes;
    struct ppu_error *err;
    ppu_status status;
};

void ppu_binaries_free(struct ppu_binaries *binaries)
{
    for (size_t i = 0; i < binaries->downloads.count; i++) {
        free(binaries->downloads.items[i].build_id);
        ppu_elf_free(binaries->downloads.items[i].elf);
    }
    free(binaries->downloads.items);
    for (size_t i = 0; i < binaries->files.count; i++) {
        ppu_elf_free(binaries->files.items[i]);
    }
    free(binaries->files.items);
    free(binaries->offers.items);
    ppu_index_free(&binaries->file_index);
    ppu_names_free(&binaries->reported);
}

static struct ppu_elf *known_file(const struct ppu_binaries *binaries, const char *path)
{
    struct ppu_probe probe = ppu_index_probe(&binaries->file_index, ppu_hash_cstring(path, 0));
    for (uint32_t id; ppu_index_next(&binaries->file_index, &probe, &id);) {
        if (strcmp(binaries->files.items[id]->path, path) == 0) {
            return binaries->files.items[id];
        }
    }
    return NULL;
}

static ppu_status open_file(struct ppu_binaries *binaries, const char *path,
                            struct ppu_bytes content, struct ppu_elf **elf, struct ppu_error *err)
{
    *elf = content.size ? NULL : known_file(binaries, path);
    if (*elf) {
        return PPU_OK;
    }
    if (!PPU_RESERVE(binaries->files, 1) || !ppu_index_reserve(&binaries->file_index, 1)) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(ppu_elf_open(path, content, elf, err));
    ppu_index_add(&binaries->file_index, ppu_hash_cstring(path, 0),
                  (uint32_t)binaries->files.count);
    binaries->files.items[binaries->files.count++] = *elf;
    return PPU_OK;
}

ppu_status ppu_binaries_offer(struct ppu_binaries *binaries, const char *path,
                              struct ppu_bytes content, bool named, struct ppu_error *err)
{
    struct ppu_offer offer = {.named = named};
    PPU_TRY(open_file(binaries, path, content, &offer.elf, err));
    return PPU_PUSH(binaries->offers, offer) ? PPU_OK : ppu_out_of_memory(err);
}

PPU_PRINTF(3, 4)
static void rule_out(struct search *search, const struct ppu_elf *elf, const char *format, ...)
{
    if (!search->profile) {
        return; /* The search for that profile's symbols will say so. */
    }
    struct ppu_names *reported = &search->binaries->reported;
    if (ppu_names_count(reported, elf->path)) {
        return;
    }
    if (!ppu_names_add(reported, elf->path)) {
        search->status = ppu_out_of_memory(search->err);
        return;
    }
    char reason[512];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    ppu_warn_of(search->notes, PPU_FLAW_NO_SYMBOLS, "%s is not used for symbols: %s", elf->path,
                reason);
}

static bool is_over(const struct search *search)
{
    const struct ppu_binary *found = &search->found;
    /* Without a build id nothing ties a second file to the first. */
    return search->status != PPU_OK ||
           (found->code &&
            (!*search->build_id || (found->code->has_code && found->debug->has_dwarf)));
}

static int richness(const struct ppu_elf *elf)
{
    return elf->has_dwarf ? 2 : elf->has_full_symbol_table;
}

static void accept_file(struct search *search, struct ppu_elf *elf)
{
    struct ppu_binary *found = &search->found;
    if (!found->code || (elf->has_code && !found->code->has_code)) {
        found->code = elf;
    }
    if (!found->debug || richness(elf) > richness(found->debug)) {
        found->debug = elf;
    }
    search->build_id = *search->build_id ? search->build_id : elf->build_id;
}

/* One binary can have several mappings. */
static bool is_same_file(const struct ppu_profile *profile, uint32_t a, uint32_t b)
{
    const struct ppu_mapping *mappings = profile->mappings.items;
    return a == b || (mappings[a].file && mappings[a].file == mappings[b].file &&
                      mappings[a].build_id == mappings[b].build_id);
}

/* A program that moves its code to huge pages cuts its mapping into pieces. Only the last of those
 * ends where the code does. */
static bool has_fitting_size(const struct search *search, const struct ppu_elf *elf)
{
    const struct ppu_profile *profile = search->profile;
    const struct ppu_mapping *own = &profile->mappings.items[search->mapping];
    for (uint32_t id = 1; id < profile->mappings.count; id++) {
        const struct ppu_mapping *piece = &profile->mappings.items[id];
        bool is_later_piece = is_same_file(profile, search->mapping, id) &&
                              piece->offset > own->offset &&
                              piece->start - piece->offset == own->start - own->offset;
        if ((piece == own || is_later_piece) && ppu_elf_fits(elf, piece)) {
            return true;
        }
    }
    return false;
}

static void consider(struct search *search, struct ppu_elf *elf)
{
    if (!elf || !elf->handle || is_over(search)) {
        return;
    }
    if (*search->build_id && !ppu_build_id_equal(search->build_id, elf->build_id)) {
        rule_out(search, elf, "its build id is %s, and %s is needed",
                 *elf->build_id ? elf->build_id : "missing", search->build_id);
    } else if (!*search->build_id && search->profile && !has_fitting_size(search, elf)) {
        rule_out(search, elf,
                 "its code has another size than that which was profiled; supply that build");
    } else {
        accept_file(search, elf);
    }
}

/* The usable file at a path, or NULL. */
PPU_PRINTF(2, 3) static struct ppu_elf *file_at(struct search *search, const char *format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, format);
    int size = vsnprintf(path, sizeof path, format, args);
    va_end(args);
    struct ppu_elf *elf = NULL;
    if (search->status == PPU_OK && size > 0 && size < PATH_MAX && ppu_file_exists(path)) {
        search->status = open_file(search->binaries, path, PPU_LITERAL(""), &elf, search->err);
    }
    return elf && elf->handle ? elf : NULL;
}

/* A named file stands for the main binary, unless it plainly is one of the other mappings. */
static uint32_t mapping_of_named(const struct ppu_profile *profile, const struct ppu_elf *elf,
                                 uint32_t candidate)
{
    uint32_t first = 0;
    for (uint32_t id = 1; id < profile->mappings.count; id++) {
        const struct ppu_mapping *mapping = &profile->mappings.items[id];
        if (ppu_build_id_equal(ppu_profile_text(profile, mapping->build_id), elf->build_id) ||
            strcmp(ppu_path_base(ppu_profile_text(profile, mapping->file)),
                   ppu_path_base(elf->path)) == 0) {
            first = !first || id == candidate ? id : first;
        }
    }
    return first ? first : 1;
}

static void search_named(struct search *search)
{
    for (size_t i = 0; i < search->binaries->offers.count; i++) {
        struct ppu_offer offer = search->binaries->offers.items[i];
        if (offer.named && !offer.elf->handle) {
            rule_out(search, offer.elf, "it is missing, or no ELF executable or library");
        } else if (offer.named &&
                   is_same_file(search->profile, search->mapping,
                                mapping_of_named(search->profile, offer.elf, search->mapping))) {
            consider(search, offer.elf);
        }
    }
}

static void search_offers(struct search *search)
{
    for (size_t i = 0; i < search->binaries->offers.count; i++) {
        struct ppu_elf *elf = search->binaries->offers.items[i].elf;
        if (ppu_build_id_equal(search->build_id, elf->build_id)) {
            consider(search, elf);
        }
    }
}

/* Whether the build id can go into a path or a URL. */
static bool has_plain_id(const struct search *search)
{
    size_t size = strlen(search->build_id);
    return size > 2 && strspn(search->build_id, "0123456789abcdefABCDEF") == size;
}

static void search_id_folder(struct search *search, const char *folder)
{
    struct ppu_path path = ppu_path_of("%s/%s", folder, search->build_id);
    PPU_AUTO(ppu_names_free) struct ppu_names names = {0};
    struct ppu_error problem;
    if (ppu_file_exists(path.text) &&
        ppu_folder_list(path.text, &names, &problem) == PPU_NO_MEMORY) {
        search->status = ppu_out_of_memory(search->err);
        return;
    }
    consider(search, file_at(search, "%s/%s", path.text, ppu_path_base(search->path)));
    for (size_t i = 0; i < names.count; i++) {
        consider(search, file_at(search, "%s/%s", path.text, names.items[i]));
    }
}

static void search_folder(struct search *search, const char *folder)
{
    const char *id = search->build_id;
    if (has_plain_id(search)) {
        search_id_folder(search, folder);
        consider(search, file_at(search, "%s/%s/%s", folder, search->path, id));
        consider(search, file_at(search, "%s/%.2s/%s.debug", folder, id, id + 2));
        consider(search, file_at(search, "%s/.build-id/%.2s/%s.debug", folder, id, id + 2));
    }
    consider(search, file_at(search, "%s/%s", folder, ppu_path_base(search->path)));
    consider(search, file_at(search, "%s/%s", folder, search->path + (*search->path == '/')));
}

static void search_binary_path(struct search *search)
{
    const char *list = ppu_env("PPROF_BINARY_PATH");
    if (!list && ppu_env("HOME")) {
        search_folder(search, ppu_path_of("%s/pprof/binaries", ppu_env("HOME")).text);
    }
    for (struct ppu_bytes rest = ppu_bytes_of(list); rest.size && !is_over(search);) {
        struct ppu_bytes entry = ppu_bytes_cut(&rest, ':');
        if (entry.size) {
            search_folder(search, ppu_path_of("%.*s", (int)entry.size, entry.data).text);
        }
    }
}

/* `perf record` keeps a copy of each binary, which outlasts a rebuild. */
static void search_perf_cache(struct search *search)
{
    const char *id = search->build_id, *home = ppu_env("HOME");
    if (home && has_plain_id(search) && !search->found.code) {
        consider(search, file_at(search, "%s/.debug/.build-id/%.2s/%s/elf", home, id, id + 2));
    }
}

static bool is_newer_than_its_file(const struct ppu_elf *elf, const struct ppu_profile *profile)
{
    return profile->file_time_nanos > 0 && elf->modified_nanos > profile->file_time_nanos;
}

/* The inode is that of the file that ran, unless another has been copied over it or taken its
 * place. */
static bool is_other_file(const struct search *search, const struct ppu_elf *elf)
{
    const struct ppu_profile *profile = search->profile;
    uint32_t inode = profile->mappings.items[search->mapping].inode;
    return inode &&
           (inode != elf->inode || (profile->file_time_nanos > 0 &&
                                    elf->changed_nanos - PPU_SECOND > profile->file_time_nanos));
}

static bool is_newer_than(const struct ppu_elf *elf, const struct ppu_profile *profile)
{
    /* Some formats round their time down to the second. */
    return is_newer_than_its_file(elf, profile) ||
           (profile->time_nanos > 0 && elf->modified_nanos - PPU_SECOND > profile->time_nanos);
}

static bool is_from_elsewhere(const struct search *search)
{
    uint32_t url = search->profile->mappings.items[search->mapping].source_url;
    PPU_AUTO_URI uri = {0};
    struct ppu_error ignored;
    return url &&
           (ppu_uri_parse(ppu_profile_text(search->profile, url), &uri, &ignored) != PPU_OK ||
            !ppu_host_is_loopback(uri.host));
}

static void search_recorded_path(struct search *search)
{
    const char *root = search->binaries->root ? search->binaries->root : "";
    struct ppu_elf *elf = is_over(search) ? NULL : file_at(search, "%s%s", root, search->path);
    const char *remedy = "if it is the right one, name it with -binary or PPROF_BINARY_PATH";
    if (!elf || !ppu_build_id_equal(search->build_id, elf->build_id)) {
        search_perf_cache(search);
        elf = search->found.code && *search->build_id ? NULL : elf;
    }
    bool is_unproven = elf && !*search->build_id;
    if (is_unproven && is_from_elsewhere(search)) {
        ppu_detail(search->notes, "%s may not be the profiled server's file; %s", elf->path,
                   remedy);
    } else if (is_unproven && is_newer_than(elf, search->profile)) {
        rule_out(search, elf, "it is newer than the profile, which has no build id; %s", remedy);
        search->found.was_replaced = is_newer_than_its_file(elf, search->profile);
    } else if (is_unproven && is_other_file(search, elf)) {
        rule_out(search, elf, "its inode shows that it is not the file that was profiled; %s",
                 remedy);
    } else {
        search->found.was_replaced = is_unproven && !has_fitting_size(search, elf);
        consider(search, elf);
    }
}

static void follow_debug_link(struct search *search)
{
    const struct ppu_elf *code = search->found.code;
    GElf_Word checksum = 0;
    const char *link = code ? dwelf_elf_gnu_debuglink(code->handle, &checksum) : NULL;
    if (!link) {
        return;
    }
    char resolved[PATH_MAX];
    const char *path = realpath(code->path, resolved) ? resolved : code->path;
    int folder_size = (int)(ppu_path_base(path) - path);
    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", ".debug/"}, {SYSTEM_DEBUG_FOLDER, ""}};
    for (size_t i = 0; i < PPU_COUNT(places) && !search->found.debug->has_dwarf; i++) {
        struct ppu_elf *elf = file_at(search, "%s%.*s%s%s", places[i].before, folder_size, path,
                                      places[i].after, link);
        if (!elf || *search->build_id) {
            consider(search, elf);
        } else if (ppu_elf_checksum(elf) == checksum) {
            accept_file(search, elf);
        } else {
            rule_out(search, elf, "its checksum is not the one in %s", code->path);
        }
    }
}

/* Asks once for each build id, and remembers a miss too. */
static ppu_status ask_debuginfod(struct search *search, struct ppu_elf **elf)
{
    struct ppu_binaries *binaries = search->binaries;
    for (size_t i = 0; i < binaries->downloads.count; i++) {
        if (strcmp(binaries->downloads.items[i].build_id, search->build_id) == 0) {
            *elf = binaries->downloads.items[i].elf;
            return PPU_OK;
        }
    }
    PPU_AUTO_FREE char *build_id = ppu_strdup(search->build_id);
    if (!build_id || !PPU_RESERVE(binaries->downloads, 1)) {
        return ppu_out_of_memory(search->err);
    }
    struct ppu_debuginfod_query query = {build_id, search->path, binaries->cancel, search->notes};
    PPU_TRY(ppu_debuginfod_find(&query, elf, search->err));
    binaries->downloads.items[binaries->downloads.count++] =
        (struct ppu_debug_download){PPU_TAKE(build_id), *elf};
    return PPU_OK;
}

ppu_status ppu_binaries_find_by_id(struct ppu_binaries *binaries, const char *recorded_path,
                                   const char *build_id, const char **path, struct ppu_error *err)
{
    struct search search = {
        .binaries = binaries, .path = recorded_path, .build_id = build_id, .err = err};
    search_offers(&search);
    search_binary_path(&search);
    *path = search.found.code && search.found.code->has_code ? search.found.code->path : NULL;
    return search.status;
}

void ppu_binaries_preload(struct ppu_binaries *binaries, const char *recorded_path,
                          const char *build_id)
{
    struct ppu_error ignored;
    struct search search = {.binaries = binaries, .build_id = build_id, .err = &ignored};
    struct ppu_elf *elf =
        file_at(&search, "%s%s", binaries->root ? binaries->root : "", recorded_path);
    if (!(elf && elf->has_dwarf) && has_plain_id(&search)) {
        elf = file_at(&search, SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", build_id,
                      build_id + 2);
    }
    if (elf && ppu_build_id_equal(build_id, elf->build_id)) {
        ppu_elf_preload(elf);
    }
}

ppu_status ppu_binaries_locate(struct ppu_binaries *binaries, const struct ppu_profile *profile,
                               uint32_t mapping, struct ppu_binary *found,
                               const struct ppu_notes *notes, struct ppu_error *err)
{
    struct search search = {
        .binaries = binaries,
        .profile = profile,
        .mapping = mapping,
        .path = ppu_profile_text(profile, profile->mappings.items[mapping].file),
        .build_id = ppu_profile_text(profile, profile->mappings.items[mapping].build_id),
        .notes = notes,
        .err = err,
    };
    bool had_id = *search.build_id;
    search_named(&search);
    search_offers(&search);
    search_binary_path(&search);
    search_recorded_path(&search);
    if (!had_id && *search.build_id) {
        /* The file that was found has an id, which may lead to its debug file. */
        search_offers(&search);
        search_binary_path(&search);
    }
    follow_debug_link(&search);
    if (has_plain_id(&search) && !is_over(&search)) {
        consider(&search, file_at(&search, SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
                                  search.build_id, search.build_id + 2));
    }
    if (has_plain_id(&search) && search.status == PPU_OK &&
        !(search.found.debug && search.found.debug->has_dwarf)) {
        struct ppu_elf *downloaded = NULL;
        search.status = ask_debuginfod(&search, &downloaded);
        consider(&search, downloaded);
    }
    *found = search.found;
    return search.status;
}

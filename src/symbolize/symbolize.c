#include "symbolize/symbolize.h"

#include "symbolize/demangle.h"
#include "symbolize/locate.h"
#include "symbolize/remote.h"

#include <pthread.h>

struct ppu_symbolizer {
    struct ppu_symbolize_options options;

    pthread_mutex_t lock; /* Guards all below; libdw is not thread-safe. */
    bool has_named_binary;
    bool has_offered_flag;
    struct ppu_binaries binaries;
    struct ppu_symbol_servers servers;
};

/* The work on one profile. */
struct pass {
    struct ppu_symbolizer *symbolizer;
    struct ppu_profile *profile;
    const struct ppu_notes *notes;
    uint32_t *first_wanted; /* For each mapping, a list of the locations to name. */
    uint32_t *next_wanted;  /* For each location; 0 ends a list. */
    PPU_ARRAY(struct ppu_line) lines;
    PPU_ARRAY(uint64_t) addresses;
    struct ppu_buffer scratch;
};

static bool apply_mode_word(struct ppu_symbolize_mode *mode, struct ppu_bytes word)
{
    static const char *const styles[] = {[PPU_DEMANGLE_SHORT] = "demangle=default",
                                         [PPU_DEMANGLE_TEMPLATES] = "demangle=templates",
                                         [PPU_DEMANGLE_FULL] = "demangle=full",
                                         [PPU_DEMANGLE_NONE] = "demangle=none"};
    for (size_t i = 0; i < PPU_COUNT(styles); i++) {
        if (ppu_bytes_is_any_case(word, styles[i])) {
            mode->demangling = (enum ppu_demangling)i;
            return true;
        }
    }
    if (ppu_bytes_is_any_case(word, "force")) {
        mode->force = true;
        return true;
    }
    mode->skips_local =
        !ppu_bytes_is_any_case(word, "local") && !ppu_bytes_is_any_case(word, "fastlocal");
    mode->skips_remote = !ppu_bytes_is_any_case(word, "remote");
    return !mode->skips_local || !mode->skips_remote || ppu_bytes_is_any_case(word, "none") ||
           ppu_bytes_is_any_case(word, "no");
}

bool ppu_symbolize_mode_parse(const char *text, struct ppu_symbolize_mode *mode)
{
    *mode = (struct ppu_symbolize_mode){0};
    bool is_known = true;
    for (struct ppu_bytes rest = ppu_bytes_of(text); rest.size && is_known;) {
        is_known = apply_mode_word(mode, ppu_bytes_cut(&rest, ':'));
    }
    return is_known;
}

ppu_status ppu_symbolizer_new(const struct ppu_symbolize_options *options,
                              struct ppu_symbolizer **symbolizer, struct ppu_error *err)
{
    *symbolizer = ppu_malloc(sizeof **symbolizer);
    if (!*symbolizer) {
        return ppu_out_of_memory(err);
    }
    **symbolizer = (struct ppu_symbolizer){
        .options = *options,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .binaries = {.root = options->root,
                     .cancel = options->access ? options->access->cancel : NULL}};
    return PPU_OK;
}

void ppu_symbolizer_free(struct ppu_symbolizer *symbolizer)
{
    if (symbolizer) {
        ppu_binaries_free(&symbolizer->binaries);
        ppu_symbol_servers_free(&symbolizer->servers);
        pthread_mutex_destroy(&symbolizer->lock);
        free(symbolizer);
    }
}

/* -binary is opened late, but must come before the other offers. */
static ppu_status offer_flag(struct ppu_symbolizer *symbolizer, struct ppu_error *err)
{
    const char *path = symbolizer->options.binary;
    if (path && *path && !symbolizer->has_offered_flag) {
        PPU_TRY(ppu_binaries_offer(&symbolizer->binaries, path, PPU_LITERAL(""), true, err));
        symbolizer->has_offered_flag = symbolizer->has_named_binary = true;
    }
    return PPU_OK;
}

ppu_status ppu_symbolizer_offer(struct ppu_symbolizer *symbolizer, const char *path,
                                struct ppu_bytes content, bool named, struct ppu_error *err)
{
    if (symbolizer->options.mode.skips_local) {
        return PPU_OK;
    }
    pthread_mutex_lock(&symbolizer->lock);
    ppu_status status = offer_flag(symbolizer, err);
    if (status == PPU_OK) {
        status = ppu_binaries_offer(&symbolizer->binaries, path, content, named, err);
    }
    symbolizer->has_named_binary |= named;
    pthread_mutex_unlock(&symbolizer->lock);
    return status;
}

ppu_status ppu_symbolizer_find_binary(void *context, const char *recorded_path,
                                      const char *build_id, const char **path,
                                      struct ppu_error *err)
{
    struct ppu_symbolizer *symbolizer = context;
    *path = NULL;
    if (symbolizer->options.mode.skips_local) {
        return PPU_OK;
    }
    pthread_mutex_lock(&symbolizer->lock);
    ppu_status status = offer_flag(symbolizer, err);
    if (status == PPU_OK) {
        status = ppu_binaries_find_by_id(&symbolizer->binaries, recorded_path, build_id, path, err);
    }
    pthread_mutex_unlock(&symbolizer->lock);
    return status;
}

void ppu_symbolizer_preload(void *context, const char *recorded_path, const char *build_id)
{
    struct ppu_symbolizer *symbolizer = context;
    if (!symbolizer->options.mode.skips_local) {
        pthread_mutex_lock(&symbolizer->lock);
        ppu_binaries_preload(&symbolizer->binaries, recorded_path, build_id);
        pthread_mutex_unlock(&symbolizer->lock);
    }
}

static bool has_names(const struct ppu_profile *profile, uint32_t location)
{
    for (uint32_t i = 0; i < profile->locations.items[location].line_count; i++) {
        const struct ppu_function *function =
            &profile->functions.items[ppu_location_lines(profile, location)[i].function];
        if (function->name || function->system_name) {
            return true;
        }
    }
    return false;
}

/* Makes up a main mapping where the flags need one, and applies -buildid. */
static ppu_status prepare_main_mapping(struct pass *pass, struct ppu_error *err)
{
    struct ppu_profile *profile = pass->profile;
    const char *id = pass->symbolizer->options.build_id;
    bool has_id = id && *id;
    if (profile->mappings.count == 1 && (has_id || pass->symbolizer->has_named_binary)) {
        ppu_profile_add_mapping(profile, (struct ppu_mapping){0});
    }
    uint32_t id_string = has_id ? ppu_profile_cstring(profile, id) : 0;
    PPU_TRY(ppu_profile_check(profile, err));
    if (profile->mappings.count == 1) {
        return PPU_OK;
    }
    struct ppu_mapping *first = &profile->mappings.items[1];
    const char *recorded = ppu_profile_text(profile, first->build_id);
    if (!*recorded) {
        first->build_id = id_string;
    } else if (has_id && !ppu_build_id_equal(id, recorded)) {
        ppu_warn(pass->notes, "-buildid is ignored: the profile records the build id %s", recorded);
    }
    return PPU_OK;
}

static ppu_status list_wanted(struct pass *pass, struct ppu_error *err)
{
    const struct ppu_profile *profile = pass->profile;
    pass->first_wanted = ppu_calloc(profile->mappings.count, sizeof *pass->first_wanted);
    pass->next_wanted = ppu_calloc(profile->locations.count, sizeof *pass->next_wanted);
    if (!pass->first_wanted || !pass->next_wanted) {
        return ppu_out_of_memory(err);
    }
    /* A lone mapping without bounds is made up, and stands for the whole process. */
    uint32_t catch_all = profile->mappings.count == 2 && !profile->mappings.items[1].start;
    for (uint32_t id = (uint32_t)profile->locations.count - 1; id > 0; id--) {
        const struct ppu_location *location = &profile->locations.items[id];
        uint32_t mapping = location->mapping ? location->mapping : catch_all;
        bool replaces = pass->symbolizer->options.mode.force ||
                        profile->mappings.items[mapping].has_stand_in_names;
        if (location->address && (replaces || !has_names(profile, id))) {
            pass->next_wanted[id] = pass->first_wanted[mapping];
            pass->first_wanted[mapping] = id;
        }
    }
    return PPU_OK;
}

static uint32_t file_string(struct pass *pass, const struct ppu_source_frame *frame)
{
    if (!frame->folder) {
        return ppu_profile_string(pass->profile, ppu_bytes_of(frame->file));
    }
    pass->scratch.size = 0;
    ppu_buffer_printf(&pass->scratch, "%s/%s", frame->folder, frame->file);
    return ppu_profile_string(pass->profile, ppu_buffer_bytes(&pass->scratch));
}

static ppu_status set_frames(struct pass *pass, uint32_t mapping_id, uint32_t location,
                             const struct ppu_source_frame *frames, size_t count,
                             struct ppu_error *err)
{
    struct ppu_profile *profile = pass->profile;
    struct ppu_mapping *mapping = &profile->mappings.items[mapping_id];
    if (!PPU_RESERVE(pass->lines, count)) {
        return ppu_out_of_memory(err);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t name = ppu_profile_cstring(profile, frames[i].name);
        struct ppu_function function = {name, name, file_string(pass, &frames[i]),
                                        frames[i].start_line};
        pass->lines.items[i] = (struct ppu_line){ppu_profile_function(profile, function),
                                                 frames[i].column, frames[i].line};
        mapping->has_filenames |= function.file != 0;
        mapping->has_line_numbers |= frames[i].line != 0;
        mapping->has_inline_frames |= frames[i].line != 0;
    }
    mapping->has_functions = true;
    ppu_profile_set_lines(profile, location, pass->lines.items, count);
    profile->locations.items[location].mapping = mapping_id;
    profile->locations.items[location].is_folded = false;
    return ppu_buffer_check(&pass->scratch, err);
}

/* Without a build id to check, perf names addresses from whatever is at the path now. */
static void drop_stand_in_names(struct pass *pass, uint32_t mapping_id)
{
    for (uint32_t id = pass->first_wanted[mapping_id]; id; id = pass->next_wanted[id]) {
        pass->profile->locations.items[id].line_count = 0;
    }
    ppu_profile_forget_indexes(pass->profile);
}

/* Takes the locations that it names off the mapping's list. */
static ppu_status name_locally(struct pass *pass, uint32_t mapping_id, struct ppu_error *err)
{
    struct ppu_profile *profile = pass->profile;
    struct ppu_mapping *mapping = &profile->mappings.items[mapping_id];
    struct ppu_binary binary;
    PPU_TRY(ppu_binaries_locate(&pass->symbolizer->binaries, profile, mapping_id, &binary,
                                pass->notes, err));
    if (!binary.code) {
        if (binary.was_replaced && mapping->has_stand_in_names) {
            drop_stand_in_names(pass, mapping_id);
        }
        ppu_detail(pass->notes, "no local binary for \"%s\"",
                   ppu_profile_text(profile, mapping->file));
        return PPU_OK;
    }
    size_t named = 0;
    for (uint32_t *link = &pass->first_wanted[mapping_id]; *link;) {
        PPU_TRY(ppu_cancel_check(pass->symbolizer->binaries.cancel, err));
        uint64_t address;
        const struct ppu_source_frame *frames = NULL;
        size_t count = 0;
        if (ppu_elf_translate(binary.code, mapping, profile->locations.items[*link].address,
                              &address)) {
            PPU_TRY(ppu_elf_find(binary.debug, binary.code, address, &frames, &count, err));
        }
        if (count) {
            PPU_TRY(set_frames(pass, mapping_id, *link, frames, count, err));
            *link = pass->next_wanted[*link];
            named++;
        } else {
            link = &pass->next_wanted[*link];
        }
    }
    if (named && !mapping->file) {
        mapping->file = ppu_profile_cstring(profile, binary.code->path);
    }
    ppu_detail(pass->notes, "named %zu address(es) in %s", named,
               ppu_profile_text(profile, mapping->file));
    return PPU_OK;
}

/* A server gives no files, lines or inlined frames, so its names replace others only on demand. */
static bool takes_remote_name(const struct pass *pass, uint32_t location)
{
    return pass->symbolizer->options.mode.skips_local || !has_names(pass->profile, location);
}

static ppu_status name_remotely(struct pass *pass, uint32_t mapping_id, struct ppu_error *err)
{
    struct ppu_profile *profile = pass->profile;
    pass->addresses.count = 0;
    for (uint32_t id = pass->first_wanted[mapping_id]; id; id = pass->next_wanted[id]) {
        if (takes_remote_name(pass, id) &&
            !PPU_PUSH(pass->addresses, profile->locations.items[id].address)) {
            return ppu_out_of_memory(err);
        }
    }
    struct ppu_symbol_server *server;
    const char *url = ppu_profile_text(profile, profile->mappings.items[mapping_id].source_url);
    PPU_TRY(ppu_symbol_server_for(&pass->symbolizer->servers, url, &server, err));
    PPU_TRY(ppu_symbol_server_ask(server, pass->symbolizer->options.access, pass->addresses.items,
                                  pass->addresses.count, pass->notes, err));
    for (uint32_t id = pass->first_wanted[mapping_id]; id; id = pass->next_wanted[id]) {
        struct ppu_source_frame frame = {
            .name = ppu_symbol_server_name(server, profile->locations.items[id].address)};
        if (frame.name && takes_remote_name(pass, id)) {
            PPU_TRY(set_frames(pass, mapping_id, id, &frame, 1, err));
        }
    }
    return PPU_OK;
}

static ppu_status name_addresses(struct pass *pass, struct ppu_error *err)
{
    struct ppu_symbolizer *symbolizer = pass->symbolizer;
    PPU_TRY(offer_flag(symbolizer, err));
    PPU_TRY(prepare_main_mapping(pass, err));
    PPU_TRY(list_wanted(pass, err));
    for (uint32_t id = 1; id < pass->profile->mappings.count; id++) {
        if (!symbolizer->options.mode.skips_local && pass->first_wanted[id]) {
            PPU_TRY(name_locally(pass, id, err));
        }
        if (!symbolizer->options.mode.skips_remote && pass->first_wanted[id] &&
            pass->profile->mappings.items[id].source_url) {
            PPU_TRY(name_remotely(pass, id, err));
        }
    }
    return PPU_OK;
}

/* The first `given` functions came with the profile, so changing them deserves a note. */
static ppu_status demangle_functions(struct pass *pass, size_t given, struct ppu_error *err)
{
    struct ppu_profile *profile = pass->profile;
    size_t changed = 0;
    size_t changed_given = 0;
    for (size_t id = 1; id < profile->functions.count; id++) {
        struct ppu_function *function = &profile->functions.items[id];
        uint32_t symbol = function->system_name ? function->system_name : function->name;
        bool is_raw = !function->name || function->name == symbol;
        if ((is_raw || pass->symbolizer->options.mode.force) &&
            ppu_demangle(ppu_profile_text(profile, symbol),
                         pass->symbolizer->options.mode.demangling, &pass->scratch)) {
            function->name = ppu_profile_string(profile, ppu_buffer_bytes(&pass->scratch));
            function->system_name = symbol;
            changed++;
            changed_given += id < given;
        }
    }
    if (changed) {
        ppu_profile_forget_indexes(profile);
    }
    if (changed_given) {
        ppu_note(pass->notes, "demangled %zu function name(s); -symbolize=none keeps them",
                 changed_given);
    }
    return ppu_buffer_check(&pass->scratch, err);
}

static void drop_pass(struct pass *pass)
{
    free(pass->first_wanted);
    free(pass->next_wanted);
    free(pass->lines.items);
    free(pass->addresses.items);
    ppu_buffer_free(&pass->scratch);
}

ppu_status ppu_symbolize(struct ppu_symbolizer *symbolizer, struct ppu_profile *profile,
                         const struct ppu_notes *notes, struct ppu_error *err)
{
    if (symbolizer->options.mode.skips_local && symbolizer->options.mode.skips_remote) {
        ppu_drop_signal_frames(profile, notes);
        return PPU_OK;
    }
    PPU_AUTO(drop_pass)
    struct pass pass = {.symbolizer = symbolizer, .profile = profile, .notes = notes};
    size_t given = profile->functions.count;
    pthread_mutex_lock(&symbolizer->lock);
    ppu_status status = name_addresses(&pass, err);
    pthread_mutex_unlock(&symbolizer->lock);
    PPU_TRY(status);
    PPU_TRY(demangle_functions(&pass, given, err));
    ppu_drop_signal_frames(profile, notes);
    return ppu_profile_check(profile, err);
}

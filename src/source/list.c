/* Reads the list of -files_from, and matches paths against the globs of -include. */
#include "base/file.h"
#include "base/text.h"
#include "source/kind.h"

#include <unistd.h>

enum { LONGEST_LIST = 1 << 30 };

ppu_status ppu_list_read(const char *path, struct ppu_names *names, const struct ppu_cancel *cancel,
                         struct ppu_error *err)
{
    PPU_AUTO_BUFFER raw = {0};
    PPU_AUTO_BUFFER decoded = {0};
    if (strcmp(path, "-") == 0) {
        PPU_TRY(ppu_fd_read_up_to(STDIN_FILENO, LONGEST_LIST, &raw, cancel, err));
    } else {
        PPU_TRY(ppu_file_read(path, LONGEST_LIST, &raw, cancel, err));
    }
    struct ppu_bytes rest = ppu_buffer_bytes(&raw);
    bool is_whole = ppu_text_decode(&rest, &decoded);
    PPU_TRY(ppu_buffer_check(&decoded, err));
    if (!is_whole) {
        return ppu_fail(err, PPU_FAILED, NULL, "%s: its UTF-16 is damaged", path);
    }
    /* `find -print0` separates names with zero bytes. */
    char separator = memchr(rest.data, '\0', rest.size) ? '\0' : '\n';
    while (rest.size) {
        struct ppu_bytes line = ppu_bytes_cut(&rest, separator);
        line.size -= separator == '\n' && ppu_bytes_ends(line, "\r");
        /* Stray spaces are forgiven, unless a file really has them in its name. */
        if (ppu_bytes_trim(line).size != line.size &&
            !ppu_file_exists(ppu_path_of("%.*s", (int)line.size, line.data).text)) {
            line = ppu_bytes_trim(line);
        }
        if (line.size && !ppu_names_adopt(names, ppu_strndup(line.data, line.size))) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

ppu_status ppu_include_compile(struct ppu_source_context *context, struct ppu_error *err)
{
    const struct ppu_names *patterns = &context->sources->include;
    for (size_t i = 0; i < patterns->count; i++) {
        if (!PPU_PUSH(context->include, NULL)) {
            return ppu_out_of_memory(err);
        }
        PPU_TRY_AT(ppu_glob_new(patterns->items[i], &context->include.items[i], err), err,
                   "-include");
    }
    return PPU_OK;
}

void ppu_include_free(struct ppu_source_context *context)
{
    for (size_t i = 0; i < context->include.count; i++) {
        ppu_glob_free(context->include.items[i]);
    }
    free(context->include.items);
}

bool ppu_sources_include(const struct ppu_source_context *context, const char *path)
{
    const struct ppu_sources *sources = context->sources;
    for (size_t i = 0; i < context->include.count; i++) {
        if (ppu_glob_matches(context->include.items[i], path)) {
            return true;
        }
    }
    /* A record goes with its profile, whichever of them the globs name. */
    struct ppu_stem stem;
    return sources->include.count == 0 ||
           (sources->keeps_deployment && ppu_stem_parse(path, &stem) &&
            stem.file == PPU_STORED_RECORD);
}

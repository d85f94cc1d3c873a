/* Writes the manual, the reference and the completions into a folder: describe FOLDER */
#include "describe.h"

#include "base/file.h"

#include <stdio.h>

static const struct {
    const char *name;
    void (*write)(struct ppu_buffer *out);
} documents[] = {
    {"pprof-upload.1", write_man_page},           {"reference.md", write_reference},
    {"pprof-upload.bash", write_bash_completion}, {"_pprof-upload", write_zsh_completion},
    {"pprof-upload.fish", write_fish_completion},
};

void add_replacing(struct ppu_buffer *out, const char *text, const char *special,
                   const char *const *replacements)
{
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found) {
            ppu_buffer_puts(out, replacements[found - special]);
        } else {
            ppu_buffer_putc(out, *text);
        }
    }
}

static ppu_status write_documents(const char *folder, struct ppu_error *err)
{
    PPU_TRY(ppu_folder_make(folder, err));
    for (size_t i = 0; i < PPU_COUNT(documents); i++) {
        PPU_AUTO_FREE char *path = ppu_format("%s/%s", folder, documents[i].name);
        PPU_AUTO_BUFFER text = {0};
        documents[i].write(&text);
        if (!path || text.failed) {
            return ppu_out_of_memory(err);
        }
        PPU_TRY(ppu_file_write(path, ppu_buffer_bytes(&text), err));
    }
    return PPU_OK;
}

int main(int argc, char **argv)
{
    struct ppu_error err = {.message = "usage: describe FOLDER"};
    if (argc != 2 || write_documents(argv[1], &err) != PPU_OK) {
        fprintf(stderr, "%s\n", err.message);
        return EXIT_FAILED;
    }
    return EXIT_DONE;
}

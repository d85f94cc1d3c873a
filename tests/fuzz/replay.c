/* Runs the targets without libFuzzer: fuzz_replay SEEDS FINDINGS, each with a folder per target.
 * Seeds must be accepted, but those named bad-* refused; findings must only do no harm. */
#include "fuzz.h"

#include "base/file.h"

#include <stdio.h>

static bool replay_file(const struct fuzz_target *target, const char *path)
{
    PPU_AUTO_BUFFER content = {0};
    struct ppu_error err;
    REQUIRE(ppu_file_read(path, SIZE_MAX / 2, &content, NULL, &err) == PPU_OK);
    PPU_AUTO_FREE char *exact = ppu_malloc(content.size);
    REQUIRE(exact);
    memcpy(exact, ppu_buffer_text(&content), content.size);
    fprintf(stderr, "%s\n", path);
    return target->run((struct ppu_bytes){exact, content.size});
}

static void list(const char *folder, struct ppu_names *names)
{
    struct ppu_error err;
    REQUIRE(ppu_folder_list(folder, names, &err) == PPU_OK && names->count > 0);
}

static void replay_target(const char *root, const char *name, bool are_seeds)
{
    const struct fuzz_target *target = fuzz_target_prepare(name);
    PPU_AUTO_FREE char *folder = ppu_format("%s/%s", root, name);
    REQUIRE(target && folder);
    PPU_AUTO(ppu_names_free) struct ppu_names files = {0};
    list(folder, &files);
    for (size_t i = 0; i < files.count; i++) {
        PPU_AUTO_FREE char *path = ppu_format("%s/%s", folder, files.items[i]);
        bool is_good = !ppu_bytes_starts(ppu_bytes_of(files.items[i]), "bad-");
        REQUIRE(path && (replay_file(target, path) == is_good || !are_seeds));
    }
}

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    for (int root = 1; root < argc; root++) {
        PPU_AUTO(ppu_names_free) struct ppu_names names = {0};
        list(argv[root], &names);
        for (size_t i = 0; i < names.count; i++) {
            replay_target(argv[root], names.items[i], root == 1);
        }
    }
    return 0;
}

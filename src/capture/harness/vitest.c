/* vitest may be started by a package's script, so a preloaded script of ours asks for its JSON. */
#include "base/file.h"
#include "capture/harness/collector.h"

enum { LARGEST_MANIFEST = 1 << 20 };

static bool has_bench_script(void)
{
    PPU_AUTO_BUFFER text = {0};
    return ppu_file_read("package.json", LARGEST_MANIFEST, &text, NULL, &(struct ppu_error){0}) ==
               PPU_OK &&
           ppu_bytes_contains(ppu_buffer_bytes(&text), "vitest bench");
}

static bool is_in_play(const struct ppu_recording *recording)
{
    bool runs_scripts = ppu_command_is(recording, "npm yarn pnpm corepack");
    if (ppu_command_mentions(recording, "bench") &&
        (runs_scripts || ppu_command_mentions(recording, "vitest"))) {
        return true;
    }
    return (runs_scripts || ppu_command_is_launcher(recording)) && has_bench_script();
}

static ppu_status prepare(struct ppu_recording *recording, struct ppu_error *err)
{
    struct ppu_path path = ppu_path_of("%s/node_vitest.cjs", recording->folder);
    PPU_AUTO_FREE char *option = ppu_format("--require=%s", path.text);
    PPU_TRY(ppu_command_extend(recording, "NODE_OPTIONS", PPU_AT_BACK, option, " ", err));
    return ppu_file_write(path.text, ppu_bytes_of(ppu_inject_node_vitest_cjs), err);
}

static ppu_status collect(struct ppu_recording *recording, struct ppu_error *err)
{
    return ppu_harness_read_ours(recording, "harness-vitest-*", err);
}

const struct ppu_collector ppu_vitest_collector = {is_in_play, prepare, collect};

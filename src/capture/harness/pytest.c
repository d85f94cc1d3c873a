/* --benchmark-json would add to the output, and fail a pytest without pytest-benchmark. So a plugin
 * of ours saves the results. pytest finds it by an entry point, and so does not miss it where
 * PYTHONPATH is replaced. */
#include "base/file.h"
#include "capture/harness/collector.h"

static bool is_in_play(const struct ppu_recording *recording)
{
    return ppu_command_mentions(recording, "pytest") ||
           ppu_command_mentions(recording, "py.test") ||
           (ppu_command_mentions(recording, "bench") &&
            (ppu_command_is_launcher(recording) ||
             ppu_command_is(recording, "uv poetry pipenv pdm hatch")));
}

static ppu_status prepare(struct ppu_recording *recording, struct ppu_error *err)
{
    const char *const files[][2] = {{"pprof_upload_pytest.py", ppu_inject_pytest_plugin_py},
                                    {"pprof_upload.dist-info/METADATA",
                                     "Metadata-Version: 2.1\nName: pprof-upload\nVersion: 0\n"},
                                    {"pprof_upload.dist-info/entry_points.txt",
                                     "[pytest11]\npprof_upload = pprof_upload_pytest\n"}};
    struct ppu_path folder = ppu_path_of("%s/pytest", recording->folder);
    PPU_TRY(ppu_folder_make(ppu_path_of("%s/pprof_upload.dist-info", folder.text).text, err));
    for (size_t i = 0; i < PPU_COUNT(files); i++) {
        struct ppu_path path = ppu_path_of("%s/%s", folder.text, files[i][0]);
        PPU_TRY(ppu_file_write(path.text, ppu_bytes_of(files[i][1]), err));
    }
    return ppu_command_extend(recording, "PYTHONPATH", PPU_AT_BACK, folder.text, ":", err);
}

static ppu_status collect(struct ppu_recording *recording, struct ppu_error *err)
{
    return ppu_harness_read_ours(recording, "harness-pytest-*", err);
}

const struct ppu_collector ppu_pytest_collector = {is_in_play, prepare, collect};

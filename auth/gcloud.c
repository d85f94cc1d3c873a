#include "auth/gcloud.h"

#include "auth/secret.h"
#include "base/file.h"
#include "base/text.h"

ppu_status ppu_gcloud_path(const char *name, struct ppu_buffer *path, struct ppu_error *err)
{
    const char *folder = ppu_env("CLOUDSDK_CONFIG");
    const char *home = ppu_env("HOME");
    if (folder) {
        ppu_buffer_printf(path, "%s/%s", folder, name);
    } else if (home) {
        ppu_buffer_printf(path, "%s/.config/gcloud/%s", home, name);
    }
    return ppu_buffer_check(path, err);
}

static ppu_status read_if_present(const char *name, struct ppu_buffer *content,
                                  struct ppu_error *err)
{
    PPU_AUTO_BUFFER path = {0};
    PPU_TRY(ppu_gcloud_path(name, &path, err));
    const char *file = ppu_buffer_text(&path);
    if (ppu_file_exists(file)) {
        PPU_TRY_AT(ppu_secret_read(file, content, NULL, err), err, "%s", file);
    }
    return PPU_OK;
}

static struct ppu_bytes core_project(struct ppu_bytes ini)
{
    bool in_core = false;
    while (ini.size) {
        struct ppu_bytes line = ppu_bytes_trim(ppu_bytes_cut(&ini, '\n'));
        if (ppu_bytes_starts(line, "[")) {
            in_core = ppu_bytes_is(line, "[core]");
        } else if (in_core && ppu_bytes_is(ppu_bytes_trim(ppu_bytes_cut(&line, '=')), "project")) {
            return ppu_bytes_trim(line);
        }
    }
    return PPU_LITERAL("");
}

ppu_status ppu_gcloud_project(struct ppu_buffer *project, struct ppu_error *err)
{
    PPU_AUTO_BUFFER active = {0};
    const char *name = ppu_env("CLOUDSDK_ACTIVE_CONFIG_NAME");
    if (!name) {
        PPU_TRY(read_if_present("active_config", &active, err));
        name = active.size ? ppu_buffer_text(&active) : "default";
    }
    /* This also rules out NONE, which is gcloud's name for no configuration. */
    if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-")]) {
        return PPU_OK;
    }
    PPU_AUTO_FREE char *file = ppu_format("configurations/config_%s", name);
    if (!file) {
        return ppu_out_of_memory(err);
    }
    PPU_AUTO_SECRET ini = {0};
    PPU_TRY(read_if_present(file, &ini, err));
    ppu_buffer_add(project, core_project(ppu_buffer_bytes(&ini)));
    return ppu_buffer_check(project, err);
}

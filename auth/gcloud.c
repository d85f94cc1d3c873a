#include "auth/gcloud.h"

#include "auth/secret.h"
#include "base/file.h"
#include "base/text.h"

struct ppu_path ppu_gcloud_path(const char *name)
{
    const char *folder = ppu_env("CLOUDSDK_CONFIG"), *home = ppu_env("HOME");
    if (folder) {
        return ppu_path_of("%s/%s", folder, name);
    }
    return home ? ppu_path_of("%s/.config/gcloud/%s", home, name) : (struct ppu_path){""};
}

static ppu_status read_if_present(const char *name, struct ppu_buffer *content,
                                  struct ppu_error *err)
{
    struct ppu_path path = ppu_gcloud_path(name);
    if (ppu_file_exists(path.text)) {
        PPU_TRY_AT(ppu_secret_read(path.text, content, NULL, err), err, "%s", path.text);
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
    PPU_AUTO_SECRET ini = {0};
    PPU_TRY(read_if_present(ppu_path_of("configurations/config_%s", name).text, &ini, err));
    ppu_buffer_add(project, core_project(ppu_buffer_bytes(&ini)));
    return ppu_buffer_check(project, err);
}

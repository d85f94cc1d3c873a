/* Small files: gcloud's configuration, a stored profile's record, a subject token, ior's names. */
#include "fuzz.h"

#include "auth/gcloud.h"
#include "auth/subject.h"
#include "base/file.h"
#include "format/format.h"
#include "store/store.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define CONFIGURATION "configurations/config_default"
#define RECORD (PPU_STORE_PROFILES "/stem.json")

static char folder[] = "/tmp/ppu-fuzz-XXXXXX";
static int content_fd = -1;

static char *inside(const char *name)
{
    char *path = ppu_format("%s/%s", folder, name);
    REQUIRE(path);
    return path;
}

static void remove_folder(void)
{
    static const char *const names[] = {CONFIGURATION, "configurations", RECORD, PPU_STORE_PROFILES,
                                        ""};
    for (size_t i = 0; i < PPU_COUNT(names); i++) {
        PPU_AUTO_FREE char *path = inside(names[i]);
        remove(path);
    }
}

static void link_to_content(const char *parent, const char *name)
{
    PPU_AUTO_FREE char *parent_path = inside(parent);
    PPU_AUTO_FREE char *path = inside(name);
    PPU_AUTO_FREE char *content = ppu_format("/proc/self/fd/%d", content_fd);
    struct ppu_error err;
    REQUIRE(content && ppu_folder_make(parent_path, &err) == PPU_OK && symlink(content, path) == 0);
}

/* Each file is a link to one in memory. */
static void set_content(struct ppu_bytes input)
{
    if (content_fd < 0) {
        content_fd = memfd_create("content", MFD_CLOEXEC);
        REQUIRE(content_fd >= 0 && mkdtemp(folder) && atexit(remove_folder) == 0);
        link_to_content("configurations", CONFIGURATION);
        link_to_content(PPU_STORE_PROFILES, RECORD);
    }
    REQUIRE(ftruncate(content_fd, 0) == 0 &&
            pwrite(content_fd, input.data, input.size, 0) == (ssize_t)input.size);
}

static ppu_status name_stored(void *stem, const struct ppu_api_profile *profile,
                              struct ppu_error *err)
{
    return ppu_store_stem(profile, false, stem, err);
}

static bool read_record(void)
{
    PPU_AUTO_BUFFER stem = {0};
    struct ppu_error err;
    struct ppu_profile_visitor visitor = {name_stored, &stem};
    ppu_status status = ppu_store_read(folder, "stem", false, visitor, &err);
    REQUIRE(!strchr(ppu_buffer_text(&stem), '/'));
    return status == PPU_OK;
}

static bool read_project(void)
{
    PPU_AUTO_BUFFER project = {0};
    struct ppu_error err;
    REQUIRE(getenv("CLOUDSDK_CONFIG") || setenv("CLOUDSDK_CONFIG", folder, 1) == 0);
    return ppu_gcloud_project(&project, &err) == PPU_OK && project.size;
}

static bool read_subject(void)
{
    PPU_AUTO_FREE char *path = inside(RECORD);
    PPU_AUTO_JSON *source = json_pack("{ss s{ss ss}}", "file", path, "format", "type", "json",
                                      "subject_token_field_name", "token");
    PPU_AUTO_SECRET subject = {0};
    struct ppu_error err;
    REQUIRE(source);
    const struct ppu_auth_setup setup = {0};
    struct ppu_auth_call call = {.setup = &setup};
    return ppu_file_subject.fetch(NULL, source, &call, &subject, &err) == PPU_OK;
}

bool fuzz_files(struct ppu_bytes input)
{
    set_content(input);
    struct ppu_error err;
    bool is_record = read_record();
    bool has_project = read_project();
    bool has_subject = read_subject();
    return ppu_read_options_check(&(struct ppu_read_options){.ior_names = input}, &err) == PPU_OK ||
           is_record || has_project || has_subject;
}

/* The Cloud Profiler API in plain C terms: its profile, its rules and its console link. */
#ifndef PPU_CLOUD_API_H
#define PPU_CLOUD_API_H

#include "base/buffer.h"
#include "base/clock.h"
#include "profile/deployment.h"
#include "profile/profile.h"

#define PPU_API_ADDRESS "cloudprofiler.googleapis.com:443"
/* Ours, not the API's: tells the emulator of -local which inputs a profile came from. */
#define PPU_SOURCES_HEADER "pprof-upload-sources-bin"
#define PPU_CREATE_METHOD "/google.devtools.cloudprofiler.v2.ProfilerService/CreateOfflineProfile"
#define PPU_LIST_METHOD "/google.devtools.cloudprofiler.v2.ExportService/ListProfiles"
#define PPU_RETENTION (30 * PPU_DAY)

enum {
    PPU_MOST_REQUEST_BYTES = 16 * 1024 * 1024,
    PPU_MOST_PROFILES_DRAWN = 250,
    PPU_LARGEST_PAGE = 1000,
};

/* Borrows everything. */
struct ppu_api_profile {
    const char *name;
    enum ppu_type type;
    struct ppu_deployment deployment;
    struct ppu_pairs labels;
    int64_t duration_nanos;
    int64_t time_nanos; /* Only in a listing. */
    struct ppu_bytes bytes;
    const char *sources; /* Only in a store, for its index; may be NULL. */
};

/* Each gives PPU_USAGE for what the API would refuse. */
ppu_status ppu_project_check(const char *project, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_service_check(const char *service, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_labels_check(const struct ppu_pairs *labels, struct ppu_error *err) PPU_MUST_CHECK;

/* `age` is that of the oldest profile that the link should show. */
void ppu_console_link(const struct ppu_deployment *deployment, enum ppu_type type, int64_t age,
                      struct ppu_buffer *out);

#endif

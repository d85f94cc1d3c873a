/* What tells where profiles are and what they mean: layouts, lists, buckets and benchmark output.
 */
#include "fuzz.h"
#include "net/headers.h"
#include "peer.h"

#include "base/file.h"
#include "gcs/storage_api.h"
#include "harness/frames.h"
#include "harness/results.h"
#include "source/kind.h"
#include "source/stored.h"

#include <math.h>

static void check_identity(const struct ppu_captures *captures)
{
    PPU_AUTO(ppu_deployments_free) struct ppu_deployments set = {0};
    const struct ppu_deployment *own = ppu_deployments_derive(
        &set, NULL,
        &(struct ppu_deployment){.service = captures->service ? captures->service : "s",
                                 .labels = captures->labels});
    REQUIRE(own && !strpbrk(own->identity, " \n"));
    REQUIRE(ppu_deployments_revive(&set, NULL, ppu_bytes_of(own->identity)) == own);
}

/* A pattern, and on the next line a path. */
bool fuzz_layout(struct ppu_bytes input)
{
    struct ppu_bytes line = ppu_bytes_cut(&input, '\n');
    PPU_AUTO_FREE char *pattern = ppu_strndup(line.data, line.size);
    PPU_AUTO_FREE char *path = ppu_strndup(input.size ? input.data : "", input.size);
    PPU_AUTO(ppu_layout_drop) struct ppu_layout *layout = NULL;
    struct ppu_captures captures;
    struct ppu_error err;
    struct ppu_stem stem;
    REQUIRE(pattern && path);
    REQUIRE(!ppu_stem_parse(path, &stem) || stem.service.size < stem.path.size);
    if (ppu_layout_new(pattern, &layout, &err) != PPU_OK) {
        REQUIRE(err.status == PPU_USAGE);
        return false;
    }
    if (ppu_layout_match(layout, input, 0, &captures, &err) != PPU_OK) {
        REQUIRE(err.status == PPU_BAD_PROFILE);
        return false;
    }
    REQUIRE((captures.time_nanos > 0) == ppu_layout_traits(layout).has_time);
    check_identity(&captures);
    return true;
}

bool fuzz_list(struct ppu_bytes input)
{
    struct ppu_error err;
    char path[FUZZ_PATH_SIZE];
    PPU_AUTO_FD fd = fuzz_file_in_memory(input, path);
    (void)fd;
    PPU_AUTO(ppu_names_free) struct ppu_names names = {0};
    ppu_status status = ppu_list_read(path, &names, NULL, &err);
    for (size_t i = 0; i < names.count; i++) {
        REQUIRE(*names.items[i]);
        free(ppu_source_display_name(names.items[i]));
    }
    return status == PPU_OK && names.count;
}

static void check_next_page(const json_t *page)
{
    PPU_AUTO_BUFFER url = {0};
    const struct ppu_get next = {.kind = PPU_GET_LIST,
                                 .object = {.bucket = PPU_LITERAL("b"), .name = "o"},
                                 .page_token =
                                     json_string_value(json_object_get(page, "nextPageToken"))};
    ppu_get_add_path(&next, NULL, &url);
    REQUIRE(!strpbrk(ppu_buffer_text(&url) + strlen("b/b/o?"), "/?# \r\n"));
}

/* The same bytes as a page of a list, as headers, and as a refusal. */
bool fuzz_storage(struct ppu_bytes input)
{
    struct ppu_error err;
    PPU_AUTO(ppu_get_free)
    struct ppu_get get = {.object = {.bucket = PPU_LITERAL("b"), .name = "o"}};
    PPU_AUTO_REPLY reply = {.status = 400 + (long)(input.size % 200)};
    get.status = reply.status;
    ppu_buffer_add(&get.body, input);
    ppu_buffer_add(&reply.body, input);
    fuzz_peer.headers = input;
    REQUIRE(ppu_http_retry_after(&reply) >= 0);
    ppu_object_read_headers(&reply, &get.object);
    REQUIRE(ppu_storage_explain(&get, &reply, "who", &err) != PPU_OK);
    PPU_AUTO_JSON *page = NULL;
    bool has_object = get.object.has_crc32c;
    const json_t *items = ppu_get_json(&get, &page, &err) ? NULL : json_object_get(page, "items");
    for (size_t i = 0; i < json_array_size(items); i++) {
        PPU_AUTO_BUFFER url = {0};
        if (ppu_object_read(json_array_get(items, i), &get.object)) {
            ppu_get_add_path(&get, NULL, &url);
            REQUIRE(!strpbrk(ppu_buffer_text(&url) + strlen("b/b/o/"), "/# \n"));
            has_object = true;
        }
    }
    check_next_page(page);
    return has_object;
}

bool fuzz_benchmarks(struct ppu_bytes input)
{
    struct ppu_error err;
    PPU_AUTO(ppu_results_free) struct ppu_results read = {0};
    ppu_status status = ppu_results_read(&read, "a/new/estimates.json", input, &err);
    for (size_t i = 0; i < read.all.count; i++) {
        double nanos = read.all.items[i].values[PPU_NS_PER_OP];
        REQUIRE(isnan(nanos) || (nanos >= 0 && nanos < 0x1p63));
    }
    REQUIRE(ppu_benchmark_in_frame(input).function.size <= input.size);
    return status == PPU_OK && read.all.count;
}

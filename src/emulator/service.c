#include "emulator/service.h"

#include "base/clock.h"
#include "base/path.h"
#include "profile/pack.h"
#include "profile/type.h"
#include "render/render.h"
#include "store/store.h"

enum { LARGEST_UNPACKED = 1 << 30, LARGEST_LIST_REPLY = 32 * 1024 * 1024 };
/* Syncing a profile takes several times as long as storing it, so a long burst is synced in bulk.
 */
enum { MOST_SYNCED_SINGLY = 16 };
#define LONGEST_UNSYNCED PPU_SECOND

struct exchange {
    struct ppu_service *service;
    struct ppu_buffer *reply;
    struct ppu_bytes sources;
    bool duplicate;
    const char *project; /* The one being listed. */
    size_t listed;
};

static ppu_status check_rules(const struct ppu_api_profile *profile, struct ppu_error *err)
{
    if (profile->type < PPU_TYPE_CPU || profile->type > PPU_TYPE_HEAP_ALLOC) {
        return ppu_fail(err, PPU_USAGE, NULL, "profile_type is missing or unknown");
    }
    PPU_TRY(ppu_service_check(profile->deployment.service, err));
    PPU_TRY(ppu_labels_check(&profile->deployment.labels, err));
    return ppu_labels_check(&profile->labels, err);
}

static ppu_status write_page(const struct ppu_service *service, const char *stem,
                             const struct ppu_api_profile *stored, struct ppu_profile *content,
                             struct ppu_error *err)
{
    content->declared_type = stored->type;
    size_t column = ppu_type_guess(content).column;
    struct ppu_path index_path = ppu_path_of("../%s", ppu_store_index_name(service->folder));
    struct ppu_view view = {
        .profile = content,
        .column = stored->type == PPU_TYPE_HEAP ? column : ppu_column_default(content, column),
        .service = stored->deployment.service,
        .version = ppu_pairs_get(&stored->deployment.labels, "version"),
        .type = ppu_type_name(stored->type),
        .sources = stored->sources,
        .index_path = index_path.text};
    PPU_AUTO_BUFFER page = {0};
    PPU_TRY(ppu_render_page(&view, &page, err));
    return ppu_store_add_page(service->folder, stem, ppu_buffer_bytes(&page), err);
}

static void sync_store(struct ppu_service *service)
{
    struct ppu_error err;
    if (service->unsynced_since && ppu_folder_sync(service->folder, &err) != PPU_OK) {
        ppu_warn(service->notes, "the newest profiles may not be on disk: %s", err.message);
    }
    service->unsynced_since = 0;
}

void ppu_service_catch_up(struct ppu_service *service)
{
    sync_store(service);
    service->burst = 0;
    struct ppu_error err;
    if (service->index_is_stale && ppu_store_write_index(service->folder, &err) != PPU_OK) {
        ppu_warn(service->notes, "the index page is out of date: %s", err.message);
    }
    service->index_is_stale = false;
}

static ppu_status store(struct ppu_service *service, const char *stem,
                        const struct ppu_api_profile *profile, bool *added, struct ppu_error *err)
{
    if (++service->burst <= MOST_SYNCED_SINGLY) {
        return ppu_store_add(service->folder, stem, profile, PPU_SYNC_NOW, added, err);
    }
    if (service->unsynced_since &&
        ppu_clock_steady() - service->unsynced_since > LONGEST_UNSYNCED) {
        sync_store(service);
    }
    service->unsynced_since =
        service->unsynced_since ? service->unsynced_since : ppu_clock_steady();
    return ppu_store_add(service->folder, stem, profile, PPU_SYNC_LATER, added, err);
}

static ppu_status create(void *context, const struct ppu_api_profile *profile,
                         struct ppu_error *err)
{
    struct exchange *exchange = context;
    struct ppu_service *service = exchange->service;
    PPU_TRY(check_rules(profile, err));
    PPU_AUTO_PROFILE *content = NULL;
    PPU_TRY_AT(ppu_profile_unpack(profile->bytes, LARGEST_UNPACKED, &content, err), err,
               "profile_bytes");
    struct ppu_api_profile stored = *profile;
    stored.time_nanos = content->time_nanos > 0 ? content->time_nanos : ppu_clock_now();
    PPU_AUTO_BUFFER stem = {0};
    PPU_TRY(ppu_store_stem(&stored, false, &stem, err));
    PPU_AUTO_FREE char *name =
        ppu_format("projects/%s/profiles/%s", profile->deployment.project, ppu_buffer_text(&stem));
    PPU_AUTO_FREE char *sources =
        ppu_format("%.*s", (int)exchange->sources.size, exchange->sources.data);
    if (!name || !sources) {
        return ppu_out_of_memory(err);
    }
    stored.name = name;
    stored.sources = service->sources ? service->sources : sources;
    bool added = false;
    PPU_TRY(store(service, ppu_buffer_text(&stem), &stored, &added, err));
    exchange->duplicate = !added;
    if (!added) {
        return ppu_fail(err, PPU_REFUSED, NULL, "%s already exists", name);
    }
    service->index_is_stale = true;
    ppu_detail(service->notes, "stored %s", name);
    /* The profile has arrived, so a page that fails must not make the client send it again. */
    if (write_page(service, ppu_buffer_text(&stem), &stored, content, err) != PPU_OK) {
        ppu_warn(service->notes, "stored %s without a page: %s", name, err->message);
    }
    stored.bytes.size = 0;
    stored.time_nanos = 0;
    return ppu_api_profile_pack(&stored, exchange->reply, err);
}

static ppu_status add_to_page(void *context, const struct ppu_api_profile *profile,
                              struct ppu_error *err)
{
    struct exchange *exchange = context;
    if (strcmp(profile->deployment.project, exchange->project) != 0) {
        return PPU_OK;
    }
    exchange->listed++;
    return ppu_list_response_add(profile, NULL, exchange->reply, err);
}

static void drop_page(struct ppu_page *page)
{
    ppu_buffer_free(&page->token);
}

/* The page token is the stem at which the page starts. */
static ppu_status list(struct exchange *exchange, struct ppu_bytes request, struct ppu_error *err)
{
    const char *folder = exchange->service->folder;
    PPU_AUTO_BUFFER project = {0};
    PPU_AUTO(drop_page) struct ppu_page page = {0};
    PPU_AUTO(ppu_names_free) struct ppu_names stems = {0};
    PPU_TRY(ppu_list_request_unpack(request, &project, &page, err));
    PPU_TRY(ppu_store_list(folder, &stems, err));
    exchange->project = ppu_buffer_text(&project);
    size_t next = 0;
    while (page.token.size && next < stems.count &&
           strcmp(stems.items[next], ppu_buffer_text(&page.token)) != 0) {
        next++;
    }
    if (page.token.size && next == stems.count) {
        return ppu_fail(err, PPU_USAGE, NULL, "the page_token is not valid");
    }
    for (; next < stems.count && exchange->listed < page.size &&
           exchange->reply->size < LARGEST_LIST_REPLY;
         next++) {
        ppu_status status =
            ppu_store_read(folder, stems.items[next], true,
                           (struct ppu_profile_visitor){add_to_page, exchange}, err);
        if (status == PPU_NO_MEMORY) {
            return status;
        }
        page.skipped += status != PPU_OK;
    }
    page.token.size = 0;
    ppu_buffer_puts(&page.token, next < stems.count ? stems.items[next] : "");
    PPU_TRY(ppu_buffer_check(&page.token, err));
    return ppu_list_response_add(NULL, &page, exchange->reply, err);
}

enum ppu_rpc_code ppu_service_answer(struct ppu_service *service, struct ppu_bytes method,
                                     struct ppu_bytes sources, struct ppu_bytes request,
                                     struct ppu_buffer *reply, struct ppu_error *err)
{
    struct exchange exchange = {.service = service, .reply = reply, .sources = sources};
    ppu_status status;
    if (ppu_bytes_is(method, PPU_CREATE_METHOD)) {
        status = ppu_create_request_unpack(request, (struct ppu_profile_visitor){create, &exchange},
                                           err);
    } else if (ppu_bytes_is(method, PPU_LIST_METHOD)) {
        status = list(&exchange, request, err);
    } else {
        ppu_error_set(err, PPU_USAGE, NULL, "the emulator has no method %.*s",
                      PPU_BYTES_ARG(method));
        return PPU_RPC_UNIMPLEMENTED;
    }
    bool clients_fault = status == PPU_USAGE || status == PPU_BAD_PROFILE || status == PPU_LIMIT;
    return status == PPU_OK     ? PPU_RPC_OK
           : exchange.duplicate ? PPU_RPC_ALREADY_EXISTS
           : clients_fault      ? PPU_RPC_INVALID_ARGUMENT
                                : PPU_RPC_INTERNAL;
}

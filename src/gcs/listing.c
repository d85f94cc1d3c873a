#include "gcs/listing.h"

#include "base/hash.h"

static const char *next_token(const json_t *page)
{
    const char *token = json_string_value(json_object_get(page, "nextPageToken"));
    return token && *token ? token : NULL;
}

static ppu_status remember_token(struct ppu_listing *listing, const char *token,
                                 struct ppu_error *err)
{
    uint64_t key = ppu_hash_cstring(token, 0);
    if (ppu_map_has(&listing->tokens, key)) {
        return ppu_fail(err, PPU_FAILED, "check the proxy, and STORAGE_EMULATOR_HOST",
                        "the server gives the same page again and again, so the list has no end");
    }
    return ppu_map_put(&listing->tokens, key, 1) ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status turn_page(struct ppu_listing *listing, struct ppu_storage *storage,
                            struct ppu_error *err)
{
    const char *token = next_token(listing->page);
    PPU_AUTO(ppu_get_free)
    struct ppu_get get = {.kind = PPU_GET_LIST, .object = listing->prefix, .page_token = token};
    PPU_AUTO_JSON *page = NULL;
    PPU_TRY(ppu_storage_start(storage, &get, err));
    PPU_TRY(ppu_storage_wait(storage, &get, err));
    PPU_TRY(ppu_get_json(&get, &page, err));
    if (next_token(page)) {
        PPU_TRY(remember_token(listing, next_token(page), err));
    }
    ppu_json_drop(&listing->page);
    listing->page = PPU_TAKE(page);
    listing->next = 0;
    return PPU_OK;
}

static const json_t *item_at(const struct ppu_listing *listing, size_t ahead)
{
    return json_array_get(json_object_get(listing->page, "items"), listing->next + ahead);
}

ppu_status ppu_listing_peek(struct ppu_listing *listing, struct ppu_storage *storage, size_t ahead,
                            struct ppu_object *object, struct ppu_error *err)
{
    while (!ahead && !item_at(listing, 0) && (!listing->page || next_token(listing->page))) {
        PPU_TRY(turn_page(listing, storage, err));
    }
    *object = (struct ppu_object){.bucket = listing->prefix.bucket};
    return !item_at(listing, ahead) || ppu_object_read(item_at(listing, ahead), object)
               ? PPU_OK
               : ppu_fail(err, PPU_FAILED, NULL, "the list has an object without a name");
}

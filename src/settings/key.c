/* A key is the sum, over the settings that count, of how each one's fingerprint differs from
 * that of its default. So neither the order of the table nor a new row changes it. */
#include "settings/key.h"

#include "base/digest.h"

#include <limits.h>
#include <unistd.h>

static uint64_t add_text(uint64_t key, const char *text)
{
    return ppu_fingerprint(ppu_bytes_of(text), ppu_fingerprint_number(text != NULL, key));
}

static uint64_t add_names(uint64_t key, const struct ppu_names *names)
{
    for (size_t i = 0; i < names->count; i++) {
        key = add_text(key, names->items[i]);
    }
    return ppu_fingerprint_number(names->count, key);
}

static uint64_t add_value(uint64_t key, enum ppu_setting_kind kind, const void *field)
{
    size_t size = 0;
    switch (kind) {
    case SETTING_TEXT:
    case SETTING_EXACT_TEXT:
    case SETTING_OPTIONAL_TEXT:
        return add_text(key, *(const char *const *)field);
    case SETTING_LIST:
        return add_names(key, field);
    case SETTING_BOOL:
        size = sizeof(bool);
        break;
    case SETTING_COUNT:
    case SETTING_SIZE:
        size = sizeof(size_t);
        break;
    case SETTING_SECONDS:
    case SETTING_DURATION:
        size = sizeof(int64_t);
        break;
    case SETTING_RATE:
    case SETTING_PERCENT:
        size = sizeof(double);
        break;
    case SETTING_CHOICE:
    case SETTING_TYPE:
        size = sizeof(enum ppu_type);
        break;
    case SETTING_SYMBOLIZE:
        size = sizeof(struct ppu_symbolize_mode);
        break;
    }
    return ppu_fingerprint((struct ppu_bytes){field, size}, key);
}

/* Settings that are left alone add nothing, so that a new flag does not change the keys. */
static uint64_t add_settings(struct ppu_settings *settings, unsigned user, bool of_destination)
{
    struct ppu_settings usual = ppu_settings_default();
    uint64_t sum = 0;
    struct ppu_setting_cursor cursor = {0};
    for (const struct ppu_setting *setting; (setting = ppu_setting_next(&cursor, user));) {
        bool is_incidental =
            (setting->users & INCIDENTAL) || ppu_setting_groups[cursor.group].is_incidental;
        if (of_destination ? setting->users & NAMES_DESTINATION : !is_incidental) {
            uint64_t name = add_text(0, setting->name);
            sum += add_value(name, setting->kind, ppu_setting_field(setting, settings)) -
                   add_value(name, setting->kind, ppu_setting_field(setting, &usual));
        }
    }
    return sum;
}

uint64_t ppu_settings_content_key(struct ppu_settings *settings, unsigned user)
{
    struct ppu_shard shard = settings->stages.sources.shard;
    return ppu_fingerprint_number((uint64_t)shard.index << 32 | shard.count,
                                  add_settings(settings, user, false));
}

uint64_t ppu_settings_journal_key(struct ppu_settings *settings, unsigned user, bool of_command)
{
    const struct ppu_stage_options *stages = &settings->stages;
    const char *store = stages->connection.local_folder;
    uint64_t key = add_settings(settings, user, true);
    if (of_command || (store && *store != '/')) {
        char folder[PATH_MAX];
        key = add_text(key, getcwd(folder, sizeof folder));
    }
    if (of_command) {
        key = add_names(key + ppu_settings_content_key(settings, user), &stages->sources.names);
    }
    return key;
}

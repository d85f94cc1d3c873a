/* The registries of hook factories, and the hooks that are enabled. No lock of a registry is held
 * while a hook runs, so a slow upload delays nobody else, and a hook may call the library. */
#include "library.h"

#include <pthread.h>
#include <stdatomic.h>

enum { KINDS = PPROF_UPLOAD_TRACE + 1 };

struct hook {
    struct pprof_upload_factory factory;
    void *state;
    atomic_size_t users;
    pthread_mutex_t writing;
    char name[];
};

struct registered {
    char *name;
    struct pprof_upload_factory factory;
};

PPU_NAMED_ARRAY(hooks, struct hook *);

static struct registry {
    PPU_ARRAY(struct registered) factories;
    struct hooks enabled; /* In the order in which they were first enabled. */
} registries[KINDS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static const char *kind_name(enum pprof_upload_kind kind)
{
    return kind == PPROF_UPLOAD_TRACE ? "trace" : "profile";
}

static ppu_status check_name(enum pprof_upload_kind kind, const char *name, struct ppu_error *err)
{
    if ((unsigned)kind >= KINDS) {
        return ppu_fail(err, PPU_USAGE, NULL, "there is no kind of hook numbered %d", (int)kind);
    }
    return name && *name ? PPU_OK : ppu_fail(err, PPU_USAGE, NULL, "a hook needs a name");
}

/* Gives a zeroed factory if there is none. Call it with the lock held. */
static struct pprof_upload_factory find_factory(enum pprof_upload_kind kind, const char *name)
{
    const struct registry *registry = &registries[kind];
    for (size_t i = 0; i < registry->factories.count; i++) {
        if (strcmp(registry->factories.items[i].name, name) == 0) {
            return registry->factories.items[i].factory;
        }
    }
    return ppu_sink_hook_factory(kind, name);
}

static ppu_status copy_factory(enum pprof_upload_kind kind, const char *name,
                               struct pprof_upload_factory *factory, struct ppu_error *err)
{
    PPU_TRY(check_name(kind, name, err));
    pthread_mutex_lock(&lock);
    *factory = find_factory(kind, name);
    pthread_mutex_unlock(&lock);
    return factory->size ? PPU_OK
                         : ppu_fail(err, PPU_USAGE, "register it first, with pprof_upload_register",
                                    "there is no %s hook \"%s\"", kind_name(kind), name);
}

/* A program that was built with a later header works, unless it uses a later field. */
static ppu_status check_factory(const struct pprof_upload_factory *factory, struct ppu_error *err)
{
    if (!factory || factory->size < sizeof *factory || !factory->write) {
        return ppu_fail(err, PPU_USAGE, NULL, "a factory needs its size and a write function");
    }
    for (size_t i = sizeof *factory; i < factory->size; i++) {
        if (((const char *)factory)[i]) {
            return ppu_fail(err, PPU_USAGE, "install a later libpprofupload",
                            "the factory uses a field that version " PPU_VERSION " does not know");
        }
    }
    return PPU_OK;
}

static ppu_status add_factory(enum pprof_upload_kind kind, const char *name,
                              const struct pprof_upload_factory *factory, struct ppu_error *err)
{
    PPU_TRY(check_name(kind, name, err));
    PPU_TRY(check_factory(factory, err));
    struct registered added = {ppu_strdup(name), *factory};
    pthread_mutex_lock(&lock);
    bool is_taken = find_factory(kind, name).size != 0;
    bool is_added = !is_taken && added.name && PPU_PUSH(registries[kind].factories, added);
    pthread_mutex_unlock(&lock);
    if (is_added) {
        return PPU_OK;
    }
    free(added.name);
    return is_taken ? ppu_fail(err, PPU_USAGE, NULL, "the %s hook \"%s\" is already registered",
                               kind_name(kind), name)
                    : ppu_out_of_memory(err);
}

int pprof_upload_register(enum pprof_upload_kind kind, const char *name,
                          const struct pprof_upload_factory *factory,
                          struct pprof_upload_error *error)
{
    struct ppu_error err;
    return ppu_library_result(add_factory(kind, name, factory, &err), &err, error);
}

static void release(struct hook *hook)
{
    if (hook && atomic_fetch_sub(&hook->users, 1) == 1) {
        if (hook->factory.close) {
            hook->factory.close(hook->state);
        }
        pthread_mutex_destroy(&hook->writing);
        free(hook);
    }
}

static ppu_status open_hook(const struct pprof_upload_factory *factory, const char *name,
                            const char *const *options, struct hook **opened, struct ppu_error *err)
{
    static const char *const no_options[] = {NULL};
    PPU_AUTO_FREE struct hook *hook = ppu_calloc(1, sizeof *hook + strlen(name) + 1);
    if (!hook) {
        return ppu_out_of_memory(err);
    }
    hook->factory = *factory;
    hook->state = factory->context;
    memcpy(hook->name, name, strlen(name) + 1);
    if (factory->open) {
        struct pprof_upload_error error = {0};
        int result =
            factory->open(factory->context, options ? options : no_options, &hook->state, &error);
        PPU_TRY_AT(ppu_library_status(result, &error, err), err, "hook %s", name);
    }
    atomic_init(&hook->users, 1);
    /* So that a hook which leads back to itself gets an error, and not a deadlock. */
    pthread_mutexattr_t checking;
    pthread_mutexattr_init(&checking);
    pthread_mutexattr_settype(&checking, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&hook->writing, &checking);
    pthread_mutexattr_destroy(&checking);
    *opened = PPU_TAKE(hook);
    return PPU_OK;
}

/* Puts `hook`, which may be NULL, in the place of the enabled hook of this name. */
static ppu_status replace(enum pprof_upload_kind kind, const char *name, struct hook *hook,
                          struct ppu_error *err)
{
    pthread_mutex_lock(&lock);
    struct hooks *enabled = &registries[kind].enabled;
    size_t i = 0;
    while (i < enabled->count && strcmp(enabled->items[i]->name, name) != 0) {
        i++;
    }
    struct hook *old = i < enabled->count ? enabled->items[i] : NULL;
    bool has_room = true;
    if (old && hook) {
        enabled->items[i] = hook;
    } else if (old) {
        memmove(enabled->items + i, enabled->items + i + 1,
                (--enabled->count - i) * sizeof *enabled->items);
    } else if (hook) {
        has_room = PPU_PUSH(*enabled, hook);
    }
    pthread_mutex_unlock(&lock);
    release(has_room ? old : hook);
    return has_room ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status enable(enum pprof_upload_kind kind, const char *name, const char *const *options,
                         struct ppu_error *err)
{
    struct pprof_upload_factory factory;
    struct hook *hook = NULL;
    PPU_TRY(copy_factory(kind, name, &factory, err));
    PPU_TRY(open_hook(&factory, name, options, &hook, err));
    return replace(kind, name, hook, err);
}

int pprof_upload_enable(enum pprof_upload_kind kind, const char *name, const char *const *options,
                        struct pprof_upload_error *error)
{
    struct ppu_error err;
    return ppu_library_result(enable(kind, name, options, &err), &err, error);
}

int pprof_upload_disable(enum pprof_upload_kind kind, const char *name,
                         struct pprof_upload_error *error)
{
    struct pprof_upload_factory factory;
    struct ppu_error err;
    ppu_status status = copy_factory(kind, name, &factory, &err);
    if (status == PPU_OK) {
        status = replace(kind, name, NULL, &err);
    }
    return ppu_library_result(status, &err, error);
}

bool ppu_hooks_any_enabled(enum pprof_upload_kind kind)
{
    pthread_mutex_lock(&lock);
    bool any = registries[kind].enabled.count > 0;
    pthread_mutex_unlock(&lock);
    return any;
}

static ppu_status borrow_enabled(enum pprof_upload_kind kind, struct hooks *hooks,
                                 struct ppu_error *err)
{
    pthread_mutex_lock(&lock);
    const struct hooks *enabled = &registries[kind].enabled;
    bool has_room = PPU_RESERVE(*hooks, enabled->count);
    for (size_t i = 0; has_room && hooks->items && i < enabled->count; i++) {
        atomic_fetch_add(&enabled->items[i]->users, 1);
        hooks->items[hooks->count++] = enabled->items[i];
    }
    pthread_mutex_unlock(&lock);
    return has_room ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status write_bytes(const struct hook *hook, struct ppu_record *record,
                              struct ppu_error *err)
{
    struct pprof_upload_error error = {0};
    PPU_TRY(ppu_record_pack(record, err));
    int result = hook->factory.write(hook->state, record->name, record->bytes.data,
                                     record->bytes.size, &error);
    return ppu_library_status(result, &error, err);
}

static ppu_status write_to(struct hook *hook, struct ppu_record *record, struct ppu_error *err)
{
    if (pthread_mutex_lock(&hook->writing) != 0) {
        return ppu_fail(err, PPU_USAGE, NULL, "it is called from within itself");
    }
    ppu_status status = hook->factory.write ? write_bytes(hook, record, err)
                                            : ppu_sink_hook_write(hook->state, record, err);
    pthread_mutex_unlock(&hook->writing);
    return status;
}

ppu_status ppu_hooks_write(enum pprof_upload_kind kind, struct ppu_record *record,
                           struct ppu_error *err)
{
    struct hooks hooks = {0};
    ppu_status status = borrow_enabled(kind, &hooks, err);
    for (size_t i = 0; i < hooks.count; i++) {
        struct ppu_error failure;
        if (write_to(hooks.items[i], record, &failure) != PPU_OK) {
            ppu_error_prefix(&failure, "hook %s", hooks.items[i]->name);
            status = ppu_error_join(err, status, &failure);
        }
        release(hooks.items[i]);
    }
    free(hooks.items);
    return status;
}

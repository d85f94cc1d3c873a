#include "capture/grab_plan.h"

#include "cloud/api.h"
#include "net/uri.h"

#define MASTER "master=debug/pprof"
#define HEAPSTER                                                                                   \
    "heapster=api/v1/proxy/namespaces/kube-system/services/monitoring-heapster/debug/pprof"

enum { LONGEST_COMPONENT = 100 };

static const struct view {
    const char *what;
    const char *endpoint;
    enum ppu_type type;
    const char *column;
} views[PPU_GRAB_VIEWS] = {
    [PPU_GRAB_CPU] = {"cpu-profile", "profile", PPU_TYPE_CPU, NULL},
    [PPU_GRAB_TRACE] = {"trace", "trace", PPU_TYPE_UNKNOWN, NULL},
    [PPU_GRAB_MUTEX] = {"mutex-profile", "mutex", PPU_TYPE_CONTENTION, NULL},
    [PPU_GRAB_BLOCK] = {"block-profile", "block", PPU_TYPE_CONTENTION, NULL},
    [PPU_GRAB_INUSE_SPACE] = {"mem-inuse_space-profile", "heap", PPU_TYPE_HEAP, "inuse_space"},
    [PPU_GRAB_INUSE_OBJECTS] = {"mem-inuse_objects-profile", "heap", PPU_TYPE_HEAP,
                                "inuse_objects"},
    [PPU_GRAB_ALLOC_SPACE] = {"mem-alloc_space-profile", "heap", PPU_TYPE_HEAP_ALLOC,
                              "alloc_space"},
    [PPU_GRAB_ALLOC_OBJECTS] = {"mem-alloc_objects-profile", "heap", PPU_TYPE_HEAP_ALLOC,
                                "alloc_objects"},
    [PPU_GRAB_GOROUTINE] = {"goroutine-profile", "goroutine", PPU_TYPE_THREADS, NULL},
};

void ppu_grab_plan_free(struct ppu_grab_plan *plan)
{
    free(plan->items.items);
    free(plan->requests.items);
    ppu_arena_free(&plan->texts);
}

static const char *keep_text(struct ppu_grab_plan *plan, const struct ppu_buffer *text)
{
    return text->failed ? NULL : ppu_arena_copy(&plan->texts, ppu_buffer_bytes(text));
}

/* A scheme, or a colon before any slash as in HOST:PORT. */
static bool is_url(const char *place)
{
    return place[strcspn(place, ":/?")] == ':';
}

/* Joins with one slash, and keeps the query of `front` at the end. */
static void join(struct ppu_buffer *out, const char *front, const char *back)
{
    const char *query = front + strcspn(front, "?");
    struct ppu_bytes path = {front, (size_t)(query - front)};
    while (ppu_bytes_ends(path, "/")) {
        path.size--;
    }
    ppu_buffer_add(out, path);
    ppu_buffer_printf(out, "/%s", back + strspn(back, "/"));
    if (*query) {
        ppu_buffer_printf(out, "%c%s", strchr(back, '?') ? '&' : '?', query + 1);
    }
}

const char *ppu_grab_plan_url(struct ppu_grab_plan *plan, const char *base, const char *request)
{
    const char *front = is_url(request) ? request : base;
    const char *colon = front + strcspn(front, ":/?");
    PPU_AUTO_BUFFER url = {0};
    if (!ppu_bytes_starts(ppu_bytes_of(colon), "://")) {
        ppu_buffer_puts(&url, *front == ':' ? "http://localhost" : "http://");
    }
    if (is_url(request)) {
        ppu_buffer_puts(&url, request);
    } else {
        join(&url, base, request);
    }
    return keep_text(plan, &url);
}

static ppu_status check_url(struct ppu_grab_plan *plan, const char *base, const char *request,
                            struct ppu_error *err)
{
    const char *url = ppu_grab_plan_url(plan, base, request);
    PPU_AUTO_URI uri = {0};
    ppu_status status = url ? ppu_uri_parse(url, &uri, err) : ppu_out_of_memory(err);
    return status == PPU_OK || status == PPU_NO_MEMORY ? status : (err->status = PPU_USAGE);
}

static ppu_status name_service(const struct ppu_grab_options *grab, struct ppu_grab_plan *plan,
                               struct ppu_grab_item *item, struct ppu_error *err)
{
    PPU_AUTO_BUFFER service = {0};
    if (grab->service_prefix) {
        ppu_buffer_printf(&service, "%s-", grab->service_prefix);
    }
    ppu_buffer_puts(&service, item->component);
    item->service = keep_text(plan, &service);
    if (!item->service) {
        return ppu_out_of_memory(err);
    }
    if (ppu_service_check(item->service, err) != PPU_OK) {
        ppu_error_hint(err, "a component's name is also that of its service");
        return PPU_USAGE;
    }
    return PPU_OK;
}

/* The memory views of a component share a request, and the first of each type uploads. */
static ppu_status find_request(struct ppu_grab_plan *plan, const char *request,
                               struct ppu_grab_item *item, struct ppu_error *err)
{
    item->request = plan->requests.count;
    for (size_t i = 0; i < plan->items.count; i++) {
        const struct ppu_grab_item *other = &plan->items.items[i];
        if (strcmp(other->component, item->component) != 0) {
            continue;
        }
        if (other->what == item->what) {
            return ppu_fail(err, PPU_USAGE, NULL, "it is given twice");
        }
        if (strcmp(plan->requests.items[other->request], request) == 0) {
            item->request = other->request;
            item->uploads &= other->type != item->type;
        }
    }
    return item->request < plan->requests.count || PPU_PUSH(plan->requests, request)
               ? PPU_OK
               : ppu_out_of_memory(err);
}

static ppu_status add_item(const struct ppu_grab_options *grab, enum ppu_grab_view view,
                           const char *component, struct ppu_grab_plan *plan, struct ppu_error *err)
{
    struct ppu_bytes name = {component, strcspn(component, "=")};
    const char *place = component + name.size + 1;
    if (!is_url(place) && !grab->url && !ppu_tunnel_count_ways(&grab->tunnel)) {
        return ppu_fail(err, PPU_USAGE, "give -url, -server, -ssh or -kubectl",
                        "there is no way to reach it");
    }
    PPU_AUTO_BUFFER joined = {0};
    /* Only allocs is asked for an interval: heap must stay a snapshot of what is in use. */
    bool allocates = views[view].type == PPU_TYPE_HEAP_ALLOC;
    bool is_interval =
        grab->counter_seconds && (allocates || views[view].type == PPU_TYPE_CONTENTION);
    join(&joined, place, allocates && is_interval ? "allocs" : views[view].endpoint);
    const char *request = keep_text(plan, &joined);
    struct ppu_grab_item item = {.component = ppu_arena_copy(&plan->texts, name),
                                 .what = views[view].what,
                                 .type = views[view].type,
                                 .column = views[view].column,
                                 .is_interval = is_interval,
                                 .uploads = true};
    if (!request || !item.component) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(check_url(plan, grab->url ? grab->url : "127.0.0.1", request, err));
    PPU_TRY(name_service(grab, plan, &item, err));
    PPU_TRY(find_request(plan, request, &item, err));
    return PPU_PUSH(plan->items, item) ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status add_view(const struct ppu_grab_options *grab, enum ppu_grab_view view,
                           struct ppu_grab_plan *plan, struct ppu_error *err)
{
    const char *built_in[] = {grab->master ? MASTER : NULL, grab->heapster ? HEAPSTER : NULL};
    for (size_t i = 0; i < PPU_COUNT(built_in) + grab->components.count; i++) {
        const char *component =
            i < PPU_COUNT(built_in) ? built_in[i] : grab->components.items[i - PPU_COUNT(built_in)];
        if (!component) {
            continue;
        }
        /* The text is not quoted, since a URL may hold a password. */
        size_t size = strcspn(component, "=:/");
        if (!size || size > LONGEST_COMPONENT || component[size] != '=' || !component[size + 1]) {
            return ppu_fail(err, PPU_USAGE, "for example -component api=debug/pprof",
                            "-component takes NAME=PATH_OR_URL, with a name of up to %d bytes",
                            LONGEST_COMPONENT);
        }
        PPU_TRY_AT(add_item(grab, view, component, plan, err), err, "component %.*s", (int)size,
                   component);
    }
    return PPU_OK;
}

ppu_status ppu_grab_plan_make(const struct ppu_grab_options *grab, struct ppu_grab_plan *plan,
                              struct ppu_error *err)
{
    if (ppu_tunnel_count_ways(&grab->tunnel) + (grab->url != NULL) > 1) {
        return ppu_fail(err, PPU_USAGE, NULL, "give only one of -url, -server, -ssh and -kubectl");
    }
    PPU_TRY(ppu_tunnel_check(&grab->tunnel, err));
    if (!grab->master && !grab->heapster && !grab->components.count) {
        return ppu_fail(err, PPU_USAGE, "give -master, -heapster or -component NAME=PATH_OR_URL",
                        "no component is given");
    }
    for (unsigned view = 0; view < PPU_GRAB_VIEWS; view++) {
        if (grab->views[view]) {
            PPU_TRY(add_view(grab, (enum ppu_grab_view)view, plan, err));
        }
    }
    plan->variants = (unsigned)grab->views[PPU_GRAB_MUTEX] << PPU_VARIANT_MUTEX |
                     (unsigned)grab->views[PPU_GRAB_BLOCK] << PPU_VARIANT_BLOCK;
    return plan->items.count ? PPU_OK
                             : ppu_fail(err, PPU_USAGE,
                                        "give -cpu, -inuse_space, -inuse_objects, -alloc_space, "
                                        "-alloc_objects, -goroutine, -mutex, -block or -trace",
                                        "no profile is asked for");
}

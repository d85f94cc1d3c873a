/* A unit is the work between pprof_upload_begin and pprof_upload_end. It is sampled only if a hook
 * is enabled, and its profile is prepared once and then given to every hook. */
#include "command/keep.h"
#include "library.h"

#include <pthread.h>
#include <stdio.h>

enum { LONGEST_ID = 127 };

struct unit {
    bool is_open;
    bool is_recorded;
    char id[LONGEST_ID + 1];
    int64_t start_time;
    int64_t steady_start;
};

static struct unit unit;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static ppu_status check_id(const char *id, struct ppu_error *err)
{
    return id && strlen(id) <= LONGEST_ID
               ? PPU_OK
               : ppu_fail(err, PPU_USAGE, NULL, "an id of up to %d bytes is needed", LONGEST_ID);
}

static ppu_status open_unit(const char *id, struct ppu_error *err)
{
    PPU_TRY(check_id(id, err));
    if (unit.is_open) {
        return ppu_fail(err, PPU_USAGE,
                        "a profile covers the whole process, so units cannot overlap",
                        "cannot begin \"%s\", since \"%s\" has not ended", id, unit.id);
    }
    unit.is_recorded = ppu_hooks_any_enabled(PPROF_UPLOAD_PROFILE);
    if (unit.is_recorded) {
        PPU_TRY(ppu_sampler_start(err));
        unit.start_time = ppu_clock_now();
        unit.steady_start = ppu_clock_steady();
    }
    memcpy(unit.id, id, strlen(id) + 1);
    unit.is_open = true;
    return PPU_OK;
}

int pprof_upload_begin(const char *id, struct pprof_upload_error *error)
{
    struct ppu_error err;
    pthread_mutex_lock(&lock);
    ppu_status status = open_unit(id, &err);
    pthread_mutex_unlock(&lock);
    return ppu_library_result(status, &err, error);
}

/* Leaves `raw` empty if the unit was not recorded. */
static ppu_status close_unit(const char *id, struct ppu_capture *capture, struct ppu_buffer *raw,
                             struct ppu_error *err)
{
    PPU_TRY(check_id(id, err));
    if (!unit.is_open || strcmp(id, unit.id) != 0) {
        return ppu_fail(err, PPU_USAGE, NULL, "cannot end \"%s\", which has not begun", id);
    }
    unit.is_open = false;
    if (!unit.is_recorded) {
        return PPU_OK;
    }
    capture->time_nanos = unit.start_time;
    capture->duration_nanos = ppu_clock_steady() - unit.steady_start;
    return ppu_sampler_stop(raw, err);
}

static ppu_status hand_over(const char *id, struct ppu_capture capture, struct ppu_bytes raw,
                            struct ppu_error *err)
{
    static const struct ppu_prepare_options options = {
        .fetch.max_size = SIZE_MAX / 2, .merging.merges = true, .jobs = 1};
    char name[sizeof "prof" + LONGEST_ID];
    snprintf(name, sizeof name, "prof%s", id);
    capture.name = name;
    struct ppu_memory_source source = {.name = name, .bytes = raw};
    struct ppu_prepare_job job = {.sources = &(struct ppu_sources){.in_memory = &source},
                                  .capture = capture};
    PPU_AUTO(ppu_finished_list_free) struct ppu_finished_list finished = {0};
    struct ppu_consumer consumer = {.context = &finished, .commit = ppu_finished_list_add};
    PPU_AUTO(ppu_report_free) struct ppu_report report;
    ppu_report_init(&report, &ppu_library_observer);
    if (ppu_prepare(&options, &job, &consumer, &report.observer, &report.source_log, err) !=
        PPU_OK) {
        ppu_keep(NULL, (struct ppu_raw_capture){name, source.bytes, NULL}, err->status, err);
        return err->status;
    }
    struct ppu_record record = {name, finished.items, .warning_count = report.warning_count};
    ppu_status status = ppu_hooks_write(PPROF_UPLOAD_PROFILE, &record, err);
    ppu_buffer_free(&record.packed);
    return status;
}

int pprof_upload_end(const char *id, struct pprof_upload_error *error)
{
    struct ppu_capture capture = {0};
    PPU_AUTO_BUFFER raw = {0};
    struct ppu_error err;
    pthread_mutex_lock(&lock);
    ppu_status status = close_unit(id, &capture, &raw, &err);
    pthread_mutex_unlock(&lock);
    if (status == PPU_OK && raw.size) {
        status = hand_over(id, capture, ppu_buffer_bytes(&raw), &err);
    }
    return ppu_library_result(status, &err, error);
}

static ppu_status submit_trace(const char *id, const void *data, size_t size, struct ppu_error *err)
{
    PPU_TRY(check_id(id, err));
    if (!data && size) {
        return ppu_fail(err, PPU_USAGE, NULL, "the trace's data is NULL");
    }
    char name[sizeof "trace_prof" + LONGEST_ID];
    snprintf(name, sizeof name, "trace_prof%s", id);
    return ppu_hooks_write(PPROF_UPLOAD_TRACE,
                           &(struct ppu_record){name, .bytes = {data ? data : "", size}}, err);
}

int pprof_upload_trace(const char *id, const void *data, size_t size,
                       struct pprof_upload_error *error)
{
    struct ppu_error err;
    return ppu_library_result(submit_trace(id, data, size, &err), &err, error);
}

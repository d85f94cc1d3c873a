/* Records the sources that are left out. A failed one is left out only under -keep_going. A file
 * that is no profile gets a warning only if its name or content suggests that it was meant as
 * one. */
#include "prepare/preparation.h"

void ppu_source_log_free(struct ppu_source_log *source_log)
{
    free(source_log->skipped.items);
    ppu_arena_free(&source_log->source_names);
    ppu_deployments_free(&source_log->deployments);
    ppu_arena_free(&source_log->texts);
    *source_log = (struct ppu_source_log){0};
}

ppu_status ppu_source_log_skip(struct ppu_source_log *source_log, const char *source,
                               const char *reason, bool is_error, struct ppu_error *err)
{
    struct ppu_skipped skipped = {ppu_arena_copy(&source_log->texts, ppu_bytes_of(source)),
                                  ppu_arena_copy(&source_log->texts, ppu_bytes_of(reason)),
                                  is_error};
    if (!skipped.source || !skipped.reason || !PPU_PUSH(source_log->skipped, skipped)) {
        return ppu_out_of_memory(err);
    }
    source_log->error_count += is_error;
    return PPU_OK;
}

static ppu_status list_skipped(struct ppu_preparation *preparation, const char *source,
                               const char *reason, bool is_error, struct ppu_error *err)
{
    pthread_mutex_lock(&preparation->skip_lock);
    ppu_status status = ppu_source_log_skip(preparation->source_log, source, reason, is_error, err);
    pthread_mutex_unlock(&preparation->skip_lock);
    return status;
}

ppu_status ppu_skip_failed(struct ppu_preparation *preparation, const char *source,
                           struct ppu_error *err)
{
    bool is_about_the_run =
        err->status == PPU_NO_MEMORY || err->status == PPU_INTERRUPTED || err->status == PPU_USAGE;
    if (preparation->job->sources->keep_going && !is_about_the_run) {
        ppu_warn(&preparation->observer->notes, "skipped %s: %s", source, err->message);
        return list_skipped(preparation, source, err->message, true, err);
    }
    ppu_error_prefix(err, "%s", source);
    return err->status;
}

bool ppu_name_promises_a_profile(const char *path, enum ppu_content content)
{
    static const char endings[] =
        ".pb .pprof .prof .profile .pgo .folded .collapsed .jfr .cpuprofile .heapprofile .heap "
        ".ior perf.data cpu.out mem.out heap.out mutex.out block.out prof.out profile.out "
        ".speedscope.json";
    const char *base = ppu_source_base_name(path);
    struct ppu_bytes name = ppu_bytes_of(base);
    if (ppu_ends_in_one_of(name, ".gz .zst .lz4 .xz .bz2 .br")) {
        ppu_bytes_cut_last(&name, '.');
    }
    /* curl -O names a file after Go's endpoint, but /etc/profile and C++'s <mutex> are text. */
    bool is_endpoint = content != PPU_CONTENT_TEXT &&
                       ppu_is_one_of(name, "profile heap allocs goroutine mutex block");
    /* macOS puts a ._NAME beside each file in an archive. */
    return *base != '.' && (is_endpoint || ppu_ends_in_one_of(name, endings));
}

ppu_status ppu_skip_other(struct ppu_preparation *preparation, const struct ppu_source_file *file,
                          enum ppu_content content, const char *reason, struct ppu_error *err)
{
    struct ppu_named_notes named;
    bool is_expected = file->is_no_candidate || content == PPU_CONTENT_GO_TEST_OUTPUT;
    bool may_be_profile = content == PPU_CONTENT_UNREAD_PROFILE || file->is_forbidden ||
                          ppu_name_promises_a_profile(file->name, content);
    if (!is_expected && may_be_profile) {
        ppu_warn_of(ppu_named_notes(&named, preparation->repeats, file->name), PPU_FLAW_UNREAD_FILE,
                    "skipped: %s", reason);
    } else {
        ppu_tell(&preparation->observer->notes, file->is_named ? PPU_NOTE_CHANGE : PPU_NOTE_DETAIL,
                 "skipped %s: %s", file->name, reason);
    }
    preparation->other_file_count++;
    return list_skipped(preparation, file->name, reason, false, err);
}

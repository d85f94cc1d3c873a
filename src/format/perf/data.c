/* perf.data, through a program that can read it. */

#include "base/clock.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/process.h"
#include "base/temporary.h"
#include "format/feed.h"
#include "format/perf/build_id_cache.h"
#include "format/perf/preload.h"
#include "format/perf/script.h"
#include "profile/codec.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { STREAM_HEADER_SIZE = 16, PIECE_SIZE = 256 << 10 };

static bool starts(struct ppu_bytes input)
{
    return ppu_bytes_starts(input, "PERFILE2") || ppu_bytes_starts(input, "2ELIFREP") ||
           ppu_bytes_starts(input, "PERFFILE");
}

static bool is_stream(struct ppu_bytes start)
{
    uint64_t header[2] = {0};
    memcpy(header, start.data, PPU_MIN(start.size, sizeof header));
    return header[1] == STREAM_HEADER_SIZE;
}

/* Opening it anew, as perf does with /dev/stdin, gives it a position of its own. */
static int reopen(int fd)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* Loading the file and writing a copy for perf would add a third to the time (bench/perf_data.py).
 * A stream is loaded all the same, to see whether it is cut. */
bool ppu_perf_data_is_read_in_place(struct ppu_bytes start, int fd)
{
    if (fd < 0 || !starts(start) || is_stream(start) ||
        lseek(fd, 0, SEEK_CUR) != (off_t)start.size) {
        return false;
    }
    PPU_AUTO_FD again = reopen(fd);
    return again >= 0;
}

/* What `perf record -o -` writes states no length, and perf reads a cut one without a word. */
static bool is_cut_stream(struct ppu_bytes data)
{
    enum { TRACING_DATA = 66, AUXTRACE = 71 };
    struct {
        uint32_t type;
        uint16_t misc, size;
        uint64_t payload; /* For those two types, the bytes that follow the record. */
    } record;
    if (!is_stream(data)) {
        return false;
    }
    for (data = ppu_bytes_skip(data, STREAM_HEADER_SIZE); data.size;) {
        memset(&record, 0, sizeof record);
        memcpy(&record, data.data, PPU_MIN(data.size, sizeof record));
        uint64_t payload = record.type == TRACING_DATA ? (uint32_t)record.payload
                           : record.type == AUXTRACE   ? record.payload
                                                       : 0;
        if (!record.size || record.size > data.size || payload > data.size - record.size) {
            return true;
        }
        data = ppu_bytes_skip(data, record.size + (size_t)payload);
    }
    return false;
}

struct conversion {
    struct ppu_reader *reader;
    int fd; /* The converters seek, so a pipe does not do. */
    struct ppu_buffer output, errors;
    int64_t started, next_report;

    /* These are for a file that is read in place, whose id is taken while perf runs. */
    struct ppu_fingerprinter *fingerprinter;
    struct ppu_buffer piece;
    struct ppu_error read_error;
};

static void free_conversion(struct conversion *conversion)
{
    ppu_fd_close(&conversion->fd);
    ppu_buffer_free(&conversion->output);
    ppu_buffer_free(&conversion->errors);
    ppu_buffer_free(&conversion->piece);
    free(conversion->fingerprinter);
}

/* False at the end of the file, and after an error. */
static bool fingerprint_piece(struct conversion *conversion)
{
    struct ppu_reader *reader = conversion->reader;
    struct ppu_error *err = &conversion->read_error;
    if (!conversion->fingerprinter || err->status != PPU_OK) {
        return false;
    }
    conversion->piece.size = 0;
    err->status = ppu_feed_read(reader->feed, PIECE_SIZE, &conversion->piece, err);
    ppu_fingerprinter_add(conversion->fingerprinter, ppu_buffer_bytes(&conversion->piece));
    reader->fed_size += conversion->piece.size;
    return conversion->piece.size > 0;
}

static ppu_status finish_fingerprint(struct conversion *conversion)
{
    while (fingerprint_piece(conversion)) {
    }
    PPU_TRY(ppu_error_pass_on(&conversion->read_error, conversion->reader->err));
    if (conversion->fingerprinter) {
        conversion->reader->fed_id = ppu_fingerprinter_result(conversion->fingerprinter);
    }
    return PPU_OK;
}

static void while_waiting(void *context)
{
    struct conversion *conversion = context;
    fingerprint_piece(conversion);
    int64_t elapsed = ppu_clock_steady() - conversion->started;
    if (elapsed >= conversion->next_report) {
        conversion->next_report = elapsed + PPU_MIN(elapsed, 15 * PPU_SECOND);
        ppu_say(conversion->reader->notes, "reading with perf: %.1f MB of stacks after %.0f s",
                (double)conversion->output.size / 1e6, (double)elapsed / (double)PPU_SECOND);
    }
}

static ppu_status run(struct conversion *conversion, const char *const *argv, int *exit_status)
{
    /* The user's configuration could change the layout. Debug files are for us to fetch. */
    static const char *const env[] = {"PERF_CONFIG=/dev/null", "LC_ALL=C", "DEBUGINFOD_URLS", NULL};
    struct ppu_reader *reader = conversion->reader;
    if (lseek(conversion->fd, 0, SEEK_SET) != 0) {
        return ppu_fail_errno(reader->err, "rewinding a temporary file");
    }
    conversion->output.size = conversion->errors.size = 0;
    struct ppu_command command = {.argv = argv, .env = env, .stdin_fd = conversion->fd};
    struct ppu_exchange exchange = {.output = &conversion->output,
                                    .errors = &conversion->errors,
                                    .output_limit = reader->options->max_size,
                                    .cancel = reader->options->cancel,
                                    .while_waiting = while_waiting,
                                    .context = conversion};
    PPU_TRY_AT(ppu_process_run(&command, &exchange, exit_status, reader->err), reader->err,
               "running %s", argv[0]);
    return PPU_OK;
}

static ppu_status convert(struct conversion *conversion, const char *const *argv)
{
    struct ppu_reader *reader = conversion->reader;
    int status = 0;
    PPU_TRY(run(conversion, argv, &status));
    struct ppu_bytes said = ppu_bytes_trim(ppu_buffer_bytes(&conversion->errors));
    if (status != 0) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE,
                        "run `perf script > perf.txt` where it was recorded, and give that file",
                        "%s cannot read this perf.data (exit status %d): %.*s", argv[0], status,
                        PPU_BYTES_ARG(said));
    }
    for (struct ppu_bytes line; (line = ppu_scan_line(&said)).size;) {
        ppu_perf_relay_message(reader->notes, line);
    }
    return finish_fingerprint(conversion);
}

/* A file that this fails on is for `perf script` to judge. */
static ppu_status list_build_ids(struct conversion *conversion, struct ppu_perf_binaries *binaries)
{
    static const char *const argv[] = {"perf", "buildid-list", "--force", "-i", "/dev/stdin", NULL};
    int status = 0;
    PPU_TRY(run(conversion, argv, &status));
    return ppu_perf_binaries_read_ids(binaries, conversion->reader,
                                      ppu_buffer_bytes(&conversion->output));
}

static ppu_status read_with_perf(struct conversion *conversion)
{
    struct ppu_reader *reader = conversion->reader;
    PPU_AUTO(ppu_perf_binaries_free) struct ppu_perf_binaries binaries = {0};
    PPU_AUTO(ppu_build_id_cache_remove) char *cache = NULL;
    PPU_TRY(list_build_ids(conversion, &binaries));
    PPU_TRY(ppu_build_id_cache_make(&cache, &binaries, reader));
    /* perf would stop at 127 frames, and take minutes over the inlined calls that our symbolizer
     * finds at once. */
    const char *argv[] = {"perf",    "--buildid-dir",    cache,         "script",
                          "--force", "--max-stack=1024", "--no-inline", "--show-mmap-events",
                          "-i",      "/dev/stdin",       NULL};
    if (!cache) {
        argv[2] = argv[0];
    }
    PPU_AUTO(ppu_perf_preload_stop)
    struct ppu_perf_preload preload = {.reader = reader, .binaries = &binaries};
    ppu_perf_preload_start(&preload);
    PPU_TRY(convert(conversion, cache ? argv : argv + 2));
    ppu_perf_preload_stop(&preload);
    reader->rest = ppu_buffer_bytes(&conversion->output);
    PPU_TRY(ppu_perf_binaries_read_loads(&binaries, reader, reader->rest));
    ppu_status status = ppu_perf_script_read(reader, &binaries);
    reader->rest = reader->line = PPU_LITERAL("");
    PPU_TRY_AT(status, reader->err, "in the output of perf script");
    return PPU_OK;
}

static ppu_status open_in_place(struct conversion *conversion)
{
    struct ppu_reader *reader = conversion->reader;
    conversion->fd = reopen(reader->feed->fd);
    if (conversion->fd < 0) {
        return ppu_fail_errno(reader->err, "cannot open");
    }
    conversion->fingerprinter = ppu_fingerprinter_new();
    return conversion->fingerprinter ? PPU_OK : ppu_out_of_memory(reader->err);
}

static ppu_status write_copy(struct conversion *conversion)
{
    struct ppu_reader *reader = conversion->reader;
    PPU_TRY(ppu_file_open_unlinked(&conversion->fd, reader->err));
    PPU_TRY(ppu_temporary_append(conversion->fd, reader->rest, reader->err));
    if (is_cut_stream(reader->rest)) {
        ppu_warn_of(reader->notes, PPU_FLAW_TRUNCATED,
                    "the recording ends inside a record, so it is truncated and samples are "
                    "missing; copy or record it again");
    }
    reader->rest.size = 0;
    return PPU_OK;
}

static ppu_status read_perf_data(struct ppu_reader *reader)
{
    static const char *const perf_to_profile[] = {"perf_to_profile", "-f", "-i", "/dev/stdin", "-o",
                                                  "/dev/stdout",     NULL};
    bool has_perf = ppu_program_find("perf", NULL);
    if (!has_perf && !ppu_program_find(perf_to_profile[0], NULL)) {
        return ppu_fail(
            reader->err, PPU_BAD_PROFILE,
            "install perf (Debian: linux-perf), or run `perf script > perf.txt` where it was "
            "recorded and give that file",
            "reading perf.data needs the perf or perf_to_profile program, and neither is in PATH");
    }
    PPU_AUTO(free_conversion)
    struct conversion conversion = {
        .reader = reader, .fd = -1, .started = ppu_clock_steady(), .next_report = 2 * PPU_SECOND};
    PPU_TRY(reader->feed ? open_in_place(&conversion) : write_copy(&conversion));
    if (has_perf) {
        return read_with_perf(&conversion);
    }
    PPU_TRY(convert(&conversion, perf_to_profile));
    return ppu_pprof_decode(ppu_buffer_bytes(&conversion.output), reader->profile, reader->notes,
                            reader->err);
}

const struct ppu_input_format ppu_perf_data_format = {"perf.data", starts, read_perf_data};

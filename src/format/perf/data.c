/* perf.data, through a program that can read it. */
#include "base/file.h"
#include "base/process.h"
#include "format/reader.h"
#include "profile/codec.h"

#include <unistd.h>

static bool starts(struct ppu_bytes input)
{
    return ppu_bytes_starts(input, "PERFILE2") || ppu_bytes_starts(input, "2ELIFREP") ||
           ppu_bytes_starts(input, "PERFFILE");
}

static ppu_status convert(struct ppu_reader *reader, const char *const *argv,
                          struct ppu_buffer *output)
{
    /* The user's perf configuration could change the layout, or turn debuginfod on. */
    static const char *const env[] = {"PERF_CONFIG=/dev/null", "LC_ALL=C", NULL};
    /* The converters seek, so a pipe does not do. */
    PPU_AUTO_FD fd = -1;
    PPU_TRY(ppu_file_open_unlinked(&fd, reader->err));
    PPU_TRY_AT(ppu_fd_write(fd, reader->rest, reader->err), reader->err,
               "writing a temporary file");
    if (lseek(fd, 0, SEEK_SET) != 0) {
        return ppu_fail_errno(reader->err, "rewinding a temporary file");
    }
    reader->rest.size = 0;
    PPU_AUTO_BUFFER errors = {0};
    struct ppu_command command = {.argv = argv, .env = env, .stdin_fd = fd};
    struct ppu_exchange exchange = {.output = output,
                                    .errors = &errors,
                                    .output_limit = reader->options->max_size,
                                    .cancel = reader->options->cancel};
    int status = 0;
    PPU_TRY_AT(ppu_process_run(&command, &exchange, &status, reader->err), reader->err,
               "running %s", argv[0]);
    struct ppu_bytes said = ppu_bytes_trim(ppu_buffer_bytes(&errors));
    if (status != 0) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE,
                        "run `perf script > perf.txt` where it was recorded, and give that file",
                        "%s cannot read this perf.data (exit status %d): %.*s", argv[0], status,
                        PPU_BYTES_ARG(said));
    }
    for (struct ppu_bytes line; (line = ppu_scan_line(&said)).size;) {
        bool lost_data =
            ppu_bytes_contains(line, " lost ") || ppu_bytes_contains(line, "data size field is 0");
        ppu_notes_emit(reader->notes, lost_data ? PPU_NOTE_WARNING : PPU_NOTE_DETAIL,
                       lost_data ? PPU_FLAW_LOST_SAMPLES : PPU_FLAW_NONE, "%s: %.*s", argv[0],
                       PPU_BYTES_ARG(line));
    }
    return PPU_OK;
}

static ppu_status read_perf_data(struct ppu_reader *reader)
{
    /* perf demangles names and lists inlined frames by default, but stops at 127 frames. */
    static const char *const perf[] = {"perf", "script",     "--force", "--max-stack=1024",
                                       "-i",   "/dev/stdin", NULL};
    static const char *const perf_to_profile[] = {"perf_to_profile", "-f", "-i", "/dev/stdin", "-o",
                                                  "/dev/stdout",     NULL};
    PPU_AUTO_BUFFER output = {0};
    if (ppu_program_find(perf[0], NULL)) {
        PPU_TRY(convert(reader, perf, &output));
        reader->rest = ppu_buffer_bytes(&output);
        ppu_status status = ppu_perf_script_format.read(reader);
        reader->rest = reader->line = PPU_LITERAL("");
        PPU_TRY_AT(status, reader->err, "in the output of perf script");
        return PPU_OK;
    }
    if (ppu_program_find(perf_to_profile[0], NULL)) {
        PPU_TRY(convert(reader, perf_to_profile, &output));
        return ppu_pprof_decode(ppu_buffer_bytes(&output), reader->profile, reader->notes,
                                reader->err);
    }
    return ppu_fail(
        reader->err, PPU_BAD_PROFILE,
        "install perf (Debian: linux-perf), or run `perf script > perf.txt` where it was recorded "
        "and give that file",
        "reading perf.data needs the perf or perf_to_profile program, and neither is in PATH");
}

const struct ppu_input_format ppu_perf_data_format = {"perf.data", starts, read_perf_data};

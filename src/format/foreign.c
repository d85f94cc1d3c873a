#include "format/foreign.h"

#include "base/alloc.h"
#include "format/scan.h"

#include <strings.h>

#define URL_HINT                                                                                   \
    "fetch a profile's own URL, such as /debug/pprof/profile or /debug/pprof/heap, and check "     \
    "that it needs no login"
#define RETRY_HINT "fetch it again with `curl --fail`, which saves no error page"
#define MOJO_HINT "convert it with `mojo2austin`"
#define FORMATS_HINT                                                                               \
    "give pprof, folded stacks, perf, JFR, V8, Chrome, samply, speedscope, gperftools, jemalloc "  \
    "or ior data"

/* The content, name and hint of kinds that start in several ways. */
#define CALLGRIND                                                                                  \
    PPU_CONTENT_UNREAD_PROFILE, "Callgrind or Cachegrind data",                                    \
        "it holds no whole stacks; record with `pprof-upload run -- COMMAND`, perf or py-spy, or " \
        "for PHP with Excimer"
#define OTLP                                                                                       \
    PPU_CONTENT_UNREAD_PROFILE, "OpenTelemetry (OTLP) data", "export the profile as pprof instead"
#define CPROFILE                                                                                   \
    PPU_CONTENT_UNREAD_PROFILE, "Python cProfile data",                                            \
        "it holds no whole stacks; record with `pprof-upload run -- python SCRIPT`"
#define SCALENE                                                                                    \
    PPU_CONTENT_UNREAD_PROFILE, "Scalene's JSON",                                                  \
        "it holds shares by line; record with `pprof-upload run -- python SCRIPT`"
#define INSTRUMENTS                                                                                \
    PPU_CONTENT_UNREAD_PROFILE, "data from Apple's Instruments",                                   \
        "record with `samply record --save-only`, or convert the trace with instrumentsToPprof"
#define MACOS_SAMPLE                                                                               \
    PPU_CONTENT_UNREAD_PROFILE, "the output of macOS `sample`",                                    \
        "convert it with FlameGraph's stackcollapse-sample.awk"
#define STACKPROF                                                                                  \
    PPU_CONTENT_UNREAD_PROFILE, "Ruby stackprof data",                                             \
        "record with `raw: true`, and convert it with `stackprof --stackcollapse`"
#define HEAPTRACK                                                                                  \
    PPU_CONTENT_UNREAD_PROFILE, "heaptrack data",                                                  \
        "convert it with `heaptrack_print FILE --flamegraph-cost-type peak -F heap.folded`, and "  \
        "give that with -unit bytes"
#define DTRACE                                                                                     \
    PPU_CONTENT_UNREAD_PROFILE, "DTrace output", "convert it with FlameGraph's stackcollapse.pl"
#define GECKO                                                                                      \
    PPU_CONTENT_UNREAD_PROFILE, "a Gecko profile in Firefox's raw format",                         \
        "open it at profiler.firefox.com, and download it from there"

enum { BYTES_TO_JUDGE = 1024 };

struct kind {
    const char *start; /* In any case. */
    const char *part;  /* Must also appear near the start, unless NULL. */
    enum ppu_content content;
    const char *name;
    const char *hint;
};

/* A kind with PPU_CONTENT_PROFILE was meant as a profile, so it is an error even in a folder. */
static const struct kind kinds[] = {
    {"\177ELF", NULL, PPU_CONTENT_OTHER, "an ELF executable",
     "give it together with a profile, and it supplies the symbols"},
    {"\xcf\xfa\xed\xfe", NULL, PPU_CONTENT_OTHER, "a Mach-O executable", NULL},
    {"MZ\x90", NULL, PPU_CONTENT_OTHER, "a Windows executable", NULL},
    {"\x89PNG", NULL, PPU_CONTENT_OTHER, "a PNG image", NULL},
    {"%PDF-", NULL, PPU_CONTENT_OTHER, "a PDF document", NULL},
    {"go 1.", " trace", PPU_CONTENT_GO_TEST_OUTPUT, "a Go execution trace",
     "extract a profile with `go tool trace -pprof=sched FILE`, or record one with -cpuprofile"},
    {"mode: set", NULL, PPU_CONTENT_GO_TEST_OUTPUT, "a Go coverage report",
     "record with -cpuprofile, not -coverprofile"},
    {"mode: count", NULL, PPU_CONTENT_GO_TEST_OUTPUT, "a Go coverage report",
     "record with -cpuprofile, not -coverprofile"},
    {"mode: atomic", NULL, PPU_CONTENT_GO_TEST_OUTPUT, "a Go coverage report",
     "record with -cpuprofile, not -coverprofile"},
    {"goos: ", NULL, PPU_CONTENT_OTHER, "the output of a Go benchmark",
     "record with `go test -bench . -cpuprofile cpu.pprof`"},
    {"JAVA PROFILE 1.0", NULL, PPU_CONTENT_UNREAD_PROFILE, "a Java heap dump (HPROF)",
     "record with async-profiler and `-o collapsed`"},
    {"version https://git-lfs", NULL, PPU_CONTENT_PROFILE, "a Git LFS pointer",
     "fetch the file itself with `git lfs pull`"},
    {"\3757zXZ", NULL, PPU_CONTENT_OTHER, "data compressed with xz",
     "unpack it with `xz -d`, or use gzip, zstd or LZ4"},
    {"BZh", "1AY&SY", PPU_CONTENT_OTHER, "data compressed with bzip2",
     "unpack it with `bzip2 -d`, or use gzip, zstd or LZ4"},
    {"LZIP\1", NULL, PPU_CONTENT_OTHER, "data compressed with lzip",
     "unpack it with `lzip -d`, or use gzip, zstd or LZ4"},
    {"7z\xbc\xaf", NULL, PPU_CONTENT_UNREAD_PROFILE, "a 7-Zip archive",
     "unpack it with `7z x`, or use tar or zip"},
    {"MOJ\1", NULL, PPU_CONTENT_UNREAD_PROFILE, "Austin's binary output", MOJO_HINT},
    {"MOJ\2", NULL, PPU_CONTENT_UNREAD_PROFILE, "Austin's binary output", MOJO_HINT},
    {"MOJ\3", NULL, PPU_CONTENT_UNREAD_PROFILE, "Austin's binary output", MOJO_HINT},
    {"MOJ\4", NULL, PPU_CONTENT_UNREAD_PROFILE, "Austin's binary output", MOJO_HINT},
    {"Nettrace", NULL, PPU_CONTENT_UNREAD_PROFILE, "a .NET trace",
     "convert it with `dotnet-trace convert --format speedscope`"},
    {"<", "502 Bad Gateway", PPU_CONTENT_OTHER, "an HTML error page (502 Bad Gateway)", RETRY_HINT},
    {"<", "503 Service", PPU_CONTENT_OTHER, "an HTML error page (503 Service Unavailable)",
     RETRY_HINT},
    {"<", "504 Gateway", PPU_CONTENT_OTHER, "an HTML error page (504 Gateway Timeout)", RETRY_HINT},
    {"<!doctype html", NULL, PPU_CONTENT_OTHER, "an HTML page", URL_HINT},
    {"<", "<html", PPU_CONTENT_OTHER, "an HTML page", URL_HINT},
    {"<html", NULL, PPU_CONTENT_OTHER, "an HTML page", URL_HINT},
    {"<a href=", NULL, PPU_CONTENT_OTHER, "an HTML page", URL_HINT},
    {"<", "<svg", PPU_CONTENT_OTHER, "an SVG picture", "give the stacks that it was drawn from"},
    {"<", "<trace-query-result", INSTRUMENTS},
    {"<", "<trace-toc", INSTRUMENTS},
    {"<?xml", NULL, PPU_CONTENT_OTHER, "an XML document", NULL},
    {"404 page not found", NULL, PPU_CONTENT_OTHER, "a server's 404 answer", URL_HINT},
    {"404 not found", NULL, PPU_CONTENT_OTHER, "a server's 404 answer", URL_HINT},
    {"404: not found", NULL, PPU_CONTENT_OTHER, "a server's 404 answer", URL_HINT},
    {"Unknown profile", NULL, PPU_CONTENT_OTHER, "a server's 404 answer", URL_HINT},
    {"Could not enable CPU profiling", NULL, PPU_CONTENT_OTHER, "a Go server's error message",
     "wait for the other CPU profile to end, and fetch again"},
    {"HTTP/1.", NULL, PPU_CONTENT_OTHER, "an HTTP answer with its headers",
     "save only the body: run curl without -i"},
    {"# HELP ", NULL, PPU_CONTENT_OTHER, "a page of Prometheus metrics", URL_HINT},
    {"# TYPE ", NULL, PPU_CONTENT_OTHER, "a page of Prometheus metrics", URL_HINT},
    {"{", "\"resourceProfiles\"", OTLP},
    {"{\"snapshot\":", NULL, PPU_CONTENT_UNREAD_PROFILE, "a V8 heap snapshot",
     "record a .heapprofile with `node --heap-prof`"},
    {"\xdc\xdfJSLB", NULL, PPU_CONTENT_UNREAD_PROFILE,
     "a Firefox Profiler file in samply's binary form (JSLB)",
     "give the output a JSON name: `samply record --save-only -o profile.json.gz COMMAND`"},
    {"# callgrind format", NULL, CALLGRIND},
    {"version: ", "\ncreator: ", CALLGRIND},
    {"\xfb\xa9\x03", NULL, CPROFILE},
    {"\xfb)\x03", NULL, CPROFILE},
    {"{\xa9\x03", NULL, CPROFILE},
    {"{)\x03", NULL, CPROFILE},
    {"{(\x03", NULL, CPROFILE},
    {"Weight\tSelf Weight", NULL, INSTRUMENTS},
    {"Running Time\tSelf", NULL, INSTRUMENTS},
    {"Bytes Used\tCount", NULL, INSTRUMENTS},
    {"bplist00", "com.apple.xray", INSTRUMENTS},
    {"Analysis of sampling ", NULL, MACOS_SAMPLE},
    {"Sampling process ", "Analysis of sampling ", MACOS_SAMPLE},
    {"\x04\x08{", ":\tmode", STACKPROF},
    {"v ", "\nX ", HEAPTRACK},
    {"desc: ", "\ntime_unit: ", PPU_CONTENT_UNREAD_PROFILE, "Massif data",
     "record with gperftools' HEAPPROFILE, or with jemalloc"},
};

/* A profile that is read could look like these, so they count only once no reader takes it. */
static const struct kind likely_kinds[] = {
    {"events: ", "\nfn=", CALLGRIND},
    {"", "\nfl=", CALLGRIND},
    {"", "\npositions: ", CALLGRIND},
    {"", "\nevents: Ir", CALLGRIND},
    {"Call graph:", "Thread_", MACOS_SAMPLE},
    {"{", "\"missed_samples\"", STACKPROF},
    {"v 1", "\nx ", HEAPTRACK},
    {"dtrace: ", NULL, DTRACE},
    {"", " FUNCTION:NAME", DTRACE},
    {"{", "\"alloc_samples\"", SCALENE},
    {"{", "\"entrypoint_dir\"", SCALENE},
    {"{", "\"max_footprint_mb\"", SCALENE},
    {"{", "\"n_cpu_percent_c\"", SCALENE},
    {"{", "\"stackwalk\"", GECKO},
    {"{", "\"breakpadId\"", GECKO},
    {"{\"meta\":", "\"interval\"", GECKO},
};

static const struct kind dtrace = {NULL, NULL, DTRACE};

static const struct kind otlp = {NULL, NULL, OTLP};
static const struct kind zeros = {
    .content = PPU_CONTENT_OTHER,
    .name = "nothing but zero bytes",
    .hint = "a crash or a full disk leaves such a file; record or copy it again"};

/* Takes the length-delimited field 1 that starts a protobuf message, and gives its content. */
static bool enter_first_field(struct ppu_bytes *message)
{
    if (!ppu_bytes_starts(*message, "\n")) {
        return false;
    }
    size_t at = 1;
    while (at < message->size && at < 6 && (message->data[at] & 0x80)) {
        at++;
    }
    *message = ppu_bytes_skip(*message, at + 1);
    return true;
}

/* OTLP opens with resource_profiles, resource and attributes, or with a scope. pprof's field 1
 * holds only numbers. */
static bool is_otlp(struct ppu_bytes input)
{
    struct ppu_bytes inner = input;
    if (!enter_first_field(&inner) || input.size < 8 || input.data[1] == 0 ||
        input.data[1] == '\n' || input.data[1] == '\r') {
        return false;
    }
    struct ppu_bytes head = ppu_bytes_head(input, 256);
    bool is_binary = memchr(head.data, 0x12, head.size) != NULL;
    return is_binary && (inner.data[0] == 0x12 || inner.data[0] == '\n');
}

static bool is_all_zero(struct ppu_bytes input)
{
    return input.size && !input.data[0] && memcmp(input.data, input.data + 1, input.size - 1) == 0;
}

/* An indented "module`function+0x1f". */
static bool has_dtrace_frame(struct ppu_bytes input)
{
    for (struct ppu_bytes rest = ppu_bytes_head(input, BYTES_TO_JUDGE); rest.size;) {
        struct ppu_bytes line = ppu_bytes_cut(&rest, '\n');
        bool is_indented = ppu_bytes_starts(line, "    ");
        struct ppu_bytes frame = ppu_scan_word(&line);
        if (is_indented && ppu_bytes_cut(&frame, '`').size && ppu_bytes_contains(frame, "+0x")) {
            return true;
        }
    }
    return false;
}

static const struct kind *find_kind(const struct kind *table, size_t count, struct ppu_bytes input)
{
    struct ppu_bytes head = ppu_bytes_trim(ppu_bytes_head(input, BYTES_TO_JUDGE));
    for (const struct kind *kind = table; head.size && kind < table + count; kind++) {
        size_t size = strlen(kind->start);
        if (head.size >= size && strncasecmp(head.data, kind->start, size) == 0 &&
            (!kind->part || ppu_bytes_contains(head, kind->part))) {
            return kind;
        }
    }
    return NULL;
}

static ppu_status refuse(const struct kind *kind, enum ppu_content *content, struct ppu_error *err)
{
    *content = kind->content;
    return ppu_fail(err, kind->content == PPU_CONTENT_PROFILE ? PPU_BAD_PROFILE : PPU_NOT_PROFILE,
                    kind->hint, "is %s, not a profile that can be read", kind->name);
}

ppu_status ppu_foreign_check(struct ppu_bytes input, enum ppu_content *content,
                             struct ppu_error *err)
{
    const struct kind *kind = is_otlp(input)       ? &otlp
                              : is_all_zero(input) ? &zeros
                                                   : find_kind(kinds, PPU_COUNT(kinds), input);
    return kind ? refuse(kind, content, err) : PPU_OK;
}

ppu_status ppu_foreign_describe(struct ppu_bytes input, bool is_text, enum ppu_content *content,
                                struct ppu_error *err)
{
    const struct kind *kind =
        has_dtrace_frame(input) ? &dtrace : find_kind(likely_kinds, PPU_COUNT(likely_kinds), input);
    if (kind && is_text) {
        return refuse(kind, content, err);
    }
    *content = PPU_CONTENT_OTHER;
    if (!is_text) {
        return ppu_fail(err, PPU_NOT_PROFILE, FORMATS_HINT,
                        "is not a profile: binary data in no known format");
    }
    struct ppu_bytes line = ppu_scan_line(&input);
    /* A single line may be a server's error message. */
    *content = ppu_scan_line(&input).size ? PPU_CONTENT_TEXT : PPU_CONTENT_OTHER;
    const char *name = ppu_bytes_starts(line, "{") ? "JSON" : "text, such as a log or a README,";
    return ppu_fail(err, PPU_NOT_PROFILE, FORMATS_HINT, "is not a profile: %s that starts \"%.*s\"",
                    name, PPU_BYTES_ARG(ppu_bytes_head(line, 60)));
}

bool ppu_foreign_is_redirected(struct ppu_bytes input, bool was_decoded)
{
    struct ppu_bytes head = ppu_bytes_head(input, 256);
    if (head.size < 4) {
        return false;
    }
    /* The second byte of gzip's and zstd's magic is not ASCII, so decoding always changes it. */
    bool second_replaced = head.data[1] == '?' || (uint8_t)head.data[1] >= 0xc2;
    if (second_replaced && ((head.data[0] == 0x1f && memchr(head.data, 8, PPU_MIN(head.size, 5))) ||
                            ppu_bytes_starts(head, "(\xef\xbf\xbd/"))) {
        return true;
    }
    bool has_pprof_tags = memchr(head.data, 0x08, head.size) && memchr(head.data, 0x10, head.size);
    /* Go starts with the time, a varint that UTF-8 decoding turns into replacement characters. */
    bool time_replaced = ppu_bytes_starts(head, "H") &&
                         ppu_bytes_contains(ppu_bytes_head(head, 24), "\xef\xbf\xbd\xef\xbf\xbd");
    return has_pprof_tags && (was_decoded || time_replaced || ppu_bytes_starts(head, "\r\n"));
}

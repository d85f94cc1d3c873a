/* Records each JVM with its own Flight Recorder. */
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/inject.h"

#include <stdio.h>

#define BUILD_TOOLS "mvn mvnw gradle gradlew ant sbt"
#define SETTINGS "events.jfc"

static bool claims(const struct ppu_invocation *invocation)
{
    return ppu_is_one_of(invocation->program, "java kotlin scala groovy " BUILD_TOOLS);
}

/* Whether the JVM is 17 or later, which can be told not to announce the recording on stdout. */
static ppu_status ask_if_modern(const struct ppu_recording *recording, bool *is_modern,
                                struct ppu_error *err)
{
    struct ppu_invocation command = ppu_invocation_of(&recording->options->command);
    const char *home = ppu_env("JAVA_HOME");
    PPU_AUTO_FREE char *java = ppu_bytes_is(command.program, "java")
                                   ? ppu_strdup(command.arguments[-1])
                               : home ? ppu_format("%s/bin/java", home)
                                      : ppu_strdup("java");
    PPU_AUTO_BUFFER output = {0};
    const char *argv[] = {java, "-Xlog:jfr+startup=off", "-Xint", "-version", NULL};
    return java ? ppu_recording_ask(recording, argv, &output, is_modern, err)
                : ppu_out_of_memory(err);
}

static void add_event(struct ppu_buffer *out, const char *name, const char *setting,
                      const char *value)
{
    ppu_buffer_printf(out,
                      "<event name=\"jdk.%s\"><setting name=\"enabled\">true</setting>"
                      "<setting name=\"%s\">%s</setting></event>\n",
                      name, setting, value);
}

/* The JDK's own settings record hundreds of events, with the environment among them. */
static ppu_status write_settings(struct ppu_recording *recording, struct ppu_error *err)
{
    enum { MILLISECONDS = PPU_SECOND / PPU_MILLISECOND };
    size_t milliseconds = PPU_MAX(MILLISECONDS / recording->hz, (size_t)1);
    recording->hz = MILLISECONDS / milliseconds;
    char period[32];
    snprintf(period, sizeof period, "%zums", milliseconds);
    PPU_AUTO_BUFFER text = {0};
    ppu_buffer_puts(&text, "<configuration version=\"2.0\">\n");
    add_event(&text, "ExecutionSample", "period", period);
    /* From JDK 25 on, which is not misled by threads that wait for a core. */
    add_event(&text, "CPUTimeSample", "throttle", period);
    add_event(&text, "ActiveSetting", "stackTrace", "false");
    add_event(&text, "ActiveRecording", "stackTrace", "false");
    if (recording->options->heap) {
        add_event(&text, "ObjectAllocationInNewTLAB", "stackTrace", "true");
        add_event(&text, "ObjectAllocationOutsideTLAB", "stackTrace", "true");
    }
    ppu_buffer_puts(&text, "</configuration>\n");
    PPU_TRY(ppu_buffer_check(&text, err));
    return ppu_inject_file(recording, SETTINGS, ppu_buffer_text(&text), err);
}

static bool is_run_by(const struct ppu_recording *recording, const char *programs)
{
    return ppu_is_one_of(ppu_invocation_of(&recording->options->command).program, programs);
}

static ppu_status start(struct ppu_recording *recording, struct ppu_error *err)
{
    bool is_modern = false;
    PPU_TRY(ask_if_modern(recording, &is_modern, err));
    PPU_TRY(write_settings(recording, err));
    /* Given a folder, each JVM makes up a name of its own. */
    PPU_AUTO_FREE char *options =
        ppu_format("-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints %s "
                   "-XX:FlightRecorderOptions=stackdepth=1024 "
                   "-XX:StartFlightRecording=settings=%s/" SETTINGS ",dumponexit=true,filename=%s",
                   is_modern ? "-Xlog:jfr+startup=off" : "-XX:-DisplayVMOutput", recording->folder,
                   recording->folder);
    PPU_TRY(ppu_inject_before(recording, "JAVA_TOOL_OPTIONS", options, " ", err));
    if (is_run_by(recording, "gradle gradlew")) {
        /* A daemon that is already running would start the tests without our options. */
        PPU_TRY(ppu_inject_before(recording, "GRADLE_OPTS", "-Dorg.gradle.daemon=false", " ", err));
    }
    return ppu_recording_hold(recording, err);
}

/* The build tool's own JVM is left out, unless it started no other. */
static void drop_build_tool(struct ppu_recording *recording)
{
    char mark[sizeof "-pid-2147483647-"];
    snprintf(mark, sizeof mark, "-pid-%d-", recording->child.pid);
    struct ppu_names *files = &recording->files;
    for (size_t i = 0; i < files->count && files->count > 1; i++) {
        if (strstr(ppu_path_base(files->items[i]), mark)) {
            ppu_note(recording->notes, "left out the JVM of %s itself", recording->argv.items[0]);
            ppu_usage_mark(&recording->usage, recording->child.pid, PPU_ROLE_LEFT_OUT);
            free(files->items[i]);
            files->items[i] = files->items[--files->count];
        }
    }
}

static ppu_status finish(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_TRY(ppu_recording_collect(recording, "*.jfr", &recording->files, err));
    PPU_TRY(ppu_recording_mark(recording, "*.jfr", PPU_ROLE_UNSAMPLED, err));
    if (is_run_by(recording, BUILD_TOOLS)) {
        drop_build_tool(recording);
    }
    for (size_t i = 0; recording->options->heap && i < recording->files.count; i++) {
        if (!ppu_names_add(&recording->heap_files, recording->files.items[i])) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

const struct ppu_recorder ppu_java_recorder = {
    .name = "java",
    .language = "java",
    .has_heap = true,
    .blind_spots = "JFR samples only Java code, and writes nothing when a JVM is killed or halted",
    .claims = claims,
    .start = start,
    .finish = finish};

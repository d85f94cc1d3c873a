/* Records each JVM with its own Flight Recorder. */
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/inject.h"
#include "capture/java/samples.h"

#include <fcntl.h>
#include <stdio.h>

#define BUILD_TOOLS "mvn mvnw gradle gradlew ant sbt"
#define SETTINGS "events.jfc"

static bool claims(const struct ppu_invocation *invocation)
{
    return ppu_is_one_of(invocation->program, "java javac kotlin scala groovy " BUILD_TOOLS);
}

/* Whether the command's JVM starts with these options. `second` may be NULL. */
static ppu_status try_jvm(const struct ppu_recording *recording, const char *first,
                          const char *second, bool *starts, struct ppu_error *err)
{
    struct ppu_invocation command = recording->invocation;
    const char *home = ppu_env("JAVA_HOME");
    struct ppu_path in_home = ppu_path_of("%s/bin/java", home ? home : "");
    const char *java = ppu_bytes_is(command.program, "java") ? command.arguments[-1]
                       : home                                ? in_home.text
                                                             : "java";
    PPU_AUTO_BUFFER output = {0};
    return ppu_recording_ask(recording, (const char *[]){java, "-Xint", first, second, NULL},
                             &output, starts, err);
}

/* Gives the option that keeps the JVM from announcing the recording on stdout. A JVM without Flight
 * Recorder would not start at all with our options, so it is refused. */
static ppu_status ask_jvm(const struct ppu_recording *recording, const char **quiet_option,
                          struct ppu_error *err)
{
    bool works = false;
    PPU_TRY(try_jvm(recording, "-Xlog:jfr+startup=off", "--describe-module=jdk.jfr", &works, err));
    /* A build tool may start an older JVM too, which knows the first tag but not the second. Before
     * JDK 17 the announcement cannot be turned off alone, so all the JVM's messages are. */
    *quiet_option = works ? "-Xlog:jfr*=error" : "-XX:-DisplayVMOutput";
    if (!works) {
        PPU_TRY(try_jvm(recording, "--describe-module=jdk.jfr", NULL, &works, err));
    }
    if (!works) {
        /* JDK 8 has no modules, so only this slower trial tells. */
        PPU_TRY(try_jvm(recording, "-XX:StartFlightRecording=disk=false", "-version", &works, err));
    }
    bool has_jvm = false;
    if (!works) {
        PPU_TRY(try_jvm(recording, "-version", NULL, &has_jvm, err));
    }
    return has_jvm
               ? ppu_fail(err, PPU_FAILED, "give jlink --add-modules jdk.jfr, or use a full JDK",
                          "this JVM has no Flight Recorder, which is the module jdk.jfr")
               : PPU_OK;
}

static void add_event(struct ppu_buffer *out, const char *name, const char *setting,
                      const char *value)
{
    ppu_buffer_printf(out,
                      "<event name=\"jdk.%s\"><setting name=\"enabled\">true</setting>"
                      "<setting name=\"%s\">%s</setting></event>\n",
                      name, setting, value);
}

/* The JVM takes whole milliseconds. */
static int64_t period_of(const struct ppu_recording *recording)
{
    return PPU_MAX(PPU_SECOND / PPU_MILLISECOND / (int64_t)recording->hz, 1) * PPU_MILLISECOND;
}

/* The JDK's own settings record hundreds of events, with the environment among them. */
static ppu_status write_settings(struct ppu_recording *recording, struct ppu_error *err)
{
    recording->hz = (size_t)(PPU_SECOND / period_of(recording));
    char period[32];
    snprintf(period, sizeof period, "%dms", (int)(period_of(recording) / PPU_MILLISECOND));
    PPU_AUTO_BUFFER text = {0};
    ppu_buffer_puts(&text, "<configuration version=\"2.0\">\n");
    add_event(&text, "ExecutionSample", "period", period);
    add_event(&text, "NativeMethodSample", "period", period);
    /* From JDK 25 on, this one takes the place of those two. */
    add_event(&text, "CPUTimeSample", "throttle", period);
    if (recording->options->heap) {
        add_event(&text, "ObjectAllocationInNewTLAB", "stackTrace", "true");
        add_event(&text, "ObjectAllocationOutsideTLAB", "stackTrace", "true");
    }
    ppu_buffer_puts(&text, "</configuration>\n");
    PPU_TRY(ppu_buffer_check(&text, err));
    return ppu_inject_file(recording, SETTINGS, ppu_buffer_text(&text), err);
}

static ppu_status start(struct ppu_recording *recording, struct ppu_error *err)
{
    const char *quiet_option = NULL;
    PPU_TRY(ask_jvm(recording, &quiet_option, err));
    PPU_TRY(write_settings(recording, err));
    /* Given a folder, each JVM makes up a name of its own. */
    PPU_AUTO_FREE char *options = ppu_format(
        "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints %s "
        "-XX:FlightRecorderOptions=stackdepth=1024 "
        "-XX:StartFlightRecording=settings=%s/" SETTINGS ",maxsize=0,dumponexit=true,filename=%s",
        quiet_option, recording->folder, recording->folder);
    PPU_TRY(ppu_command_extend(recording, "JAVA_TOOL_OPTIONS", PPU_AT_FRONT, options, " ", err));
    if (ppu_command_is(recording, "gradle gradlew")) {
        /* A daemon that is already running would start the tests without our options. */
        PPU_TRY(ppu_command_extend(recording, "GRADLE_OPTS", PPU_AT_FRONT,
                                   "-Dorg.gradle.daemon=false", " ", err));
    }
    PPU_AUTO_FREE struct ppu_java_threads *threads = ppu_calloc(1, sizeof *threads);
    if (!threads) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(ppu_recording_hold(recording, err));
    recording->state = PPU_TAKE(threads);
    return PPU_OK;
}

static void visit(void *context, struct ppu_tree_process *process, struct ppu_tree_thread *thread)
{
    const struct ppu_recording *recording = context;
    ppu_java_threads_visit(recording->state, process->id, thread);
}

static void after_look(void *context)
{
    const struct ppu_recording *recording = context;
    ppu_java_threads_end_look(recording->state);
}

static ppu_status add_cpu_profile(struct ppu_recording *recording, const char *path,
                                  struct ppu_error *err)
{
    PPU_AUTO(ppu_jvm_free)
    struct ppu_jvm jvm = {.process = ppu_process_of_file(path),
                          .period = period_of(recording),
                          .threads = recording->state};
    PPU_AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return ppu_fail_errno(err, "cannot open it");
    }
    PPU_TRY(ppu_jfr_timeline_read(fd, recording->cancel, &jvm.timeline, recording->notes, err));
    /* Without a count from the kernel, the samples keep their own weights. */
    int64_t cpu_nanos = -1;
    for (size_t i = 0; i < recording->usage.processes.count; i++) {
        const struct ppu_process_usage *process = &recording->usage.processes.items[i];
        cpu_nanos = process->id == jvm.process ? process->cpu_nanos : cpu_nanos;
    }
    PPU_TRY(ppu_jvm_charge(&jvm, cpu_nanos, err));
    return ppu_recording_add_profile(recording, ppu_path_base(path), jvm.timeline.profile, err);
}

static ppu_status collect(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_AUTO(ppu_names_free) struct ppu_names paths = {0};
    PPU_TRY(ppu_recording_collect(recording, "*.jfr", &paths, err));
    PPU_TRY(ppu_recording_mark(recording, "*.jfr", err));
    /* The build tool's own JVM is left out, unless it started no other. */
    bool drops_tool = ppu_command_is(recording, BUILD_TOOLS) && paths.count > 1;
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        if (drops_tool && ppu_process_of_file(path) == recording->child.pid) {
            ppu_note(recording->notes, "left out the JVM of %s itself", recording->argv.items[0]);
            ppu_usage_mark(&recording->usage, recording->child.pid, PPU_ROLE_LEFT_OUT);
            continue;
        }
        PPU_TRY_AT(add_cpu_profile(recording, path, err), err, "%s", path);
        if (recording->options->heap && !ppu_names_add(&recording->heap_files, path)) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

static ppu_status finish(struct ppu_recording *recording, struct ppu_error *err)
{
    struct ppu_java_threads *threads = recording->state;
    ppu_status status = threads->lacks_memory ? ppu_out_of_memory(err) : collect(recording, err);
    ppu_java_threads_free(threads);
    free(PPU_TAKE(recording->state));
    return status;
}

const struct ppu_recorder ppu_java_recorder = {
    .name = "java",
    .language = "java",
    .has_heap = true,
    .blind_spots = "JFR cannot sample the JVM's intrinsics, such as System.arraycopy, nor threads "
                   "that native code starts, and writes nothing when a JVM is killed or halted",
    .claims = claims,
    .start = start,
    .visit = visit,
    .after_look = after_look,
    .finish = finish};

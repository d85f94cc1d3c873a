#include "settings/table.h"

#include <ctype.h>
#include <stdio.h>

#define AT(field) offsetof(struct ppu_settings, field)
#define STAGES(field) AT(stages.field)
#define PREPARE(field) STAGES(prepare.field)
#define REFINE(field) PREPARE(refine.field)
#define DEPLOYMENT(field) STAGES(deliver.deployment.field)
#define CONNECTION(field) STAGES(connection.field)
#define DELIVER(field) STAGES(deliver.field)

enum {
    MERGES = CMD_UPLOAD | CMD_MERGE | CMD_INFO,
    READS = MERGES | CMD_COMPARE,
    DELIVERS = CMD_UPLOAD | CMD_RUN | CMD_GRAB,
    REFINES = READS | DELIVERS,
    FETCHES = READS | CMD_GRAB,
    CONNECTS = DELIVERS | CMD_COMPARE | CMD_DOWNLOAD | CMD_DOCTOR,
    EVERY_COMMAND = REFINES | CONNECTS | CMD_EMULATOR,
    LIBRARY = HOOK_UPLOAD | LIBRARY_SEND,
    EVERY_HOOK = LIBRARY | HOOK_SAVE | HOOK_EXEC,
};

#define TYPES "cpu|wall|heap|heap_alloc|peak_heap|threads|contention"

/* clang-format off */
static const struct ppu_setting destination[] = {
    {"project_id", SETTING_TEXT, CONNECTION(project), CMD_GRAB | FROM_ENV, "ID", "Also upload, to this Google Cloud project", 0},
    {"service", SETTING_TEXT, AT(grab.service_prefix), CMD_GRAB | FROM_ENV, "NAME",
     "Name each service NAME-COMPONENT (default: as its component)", 0},
    {"project_id", SETTING_TEXT, CONNECTION(project), (CONNECTS & ~CMD_GRAB) | LIBRARY | FROM_ENV, "ID",
     "The Google Cloud project (default: GOOGLE_CLOUD_PROJECT, the credential's, gcloud's or the machine's)", 0},
    {"service", SETTING_EXACT_TEXT, DEPLOYMENT(service), CMD_UPLOAD | CMD_RUN | CMD_COMPARE | EVERY_HOOK | FROM_ENV, "NAME",
     "The service shown in the console (default " PPU_DEFAULT_SERVICE ")", 0},
    {"service_version", SETTING_EXACT_TEXT, DEPLOYMENT(version), DELIVERS | EVERY_HOOK | FROM_ENV | NAMES_DESTINATION, "TEXT",
     "Its version; empty sends none (default: the current time)", 0},
    {"zone", SETTING_TEXT, DEPLOYMENT(zone), DELIVERS | CMD_COMPARE | LIBRARY | FROM_ENV | NAMES_DESTINATION, "ZONE", "The deployment's zone label", 0},
    {"language", SETTING_TEXT, DEPLOYMENT(language), DELIVERS | CMD_COMPARE | LIBRARY | FROM_ENV | NAMES_DESTINATION, "NAME", "The deployment's language label", 0},
    {"label", SETTING_LIST, DEPLOYMENT(labels), DELIVERS | CMD_COMPARE | LIBRARY | FROM_ENV | NAMES_DESTINATION, "NAME=VALUE", "A further deployment label; repeatable", 0},
    {"layout", SETTING_TEXT, STAGES(sources.layout), CMD_UPLOAD | CMD_MERGE, "PATTERN",
     "Take {service}, {version}, {zone}, {instance}, {type}, {label:NAME} and {time:FORMAT} from each profile's path", 0},
    {"keep_deployment", SETTING_BOOL, STAGES(sources.keeps_deployment), CMD_UPLOAD, NULL,
     "Take each profile's service, version and labels from its store", 0},
    {"local", SETTING_TEXT, CONNECTION(local_folder), DELIVERS | CMD_COMPARE | LIBRARY | FROM_ENV | NAMES_DESTINATION, "DIR",
     "Upload to a built-in emulator that stores in DIR, and link to a flame graph", 0},
    {"save", SETTING_TEXT, DELIVER(sinks.save_folder), CMD_UPLOAD | CMD_RUN | INCIDENTAL, "DIR",
     "Also write each profile and its flame graph page to DIR", 0},
    {"exec", SETTING_TEXT, DELIVER(sinks.exec_command), DELIVERS | INCIDENTAL, "COMMAND",
     "Also pipe each profile to COMMAND, without a shell", 0},
    {"upload", SETTING_BOOL, STAGES(uploads), DELIVERS, NULL,
     "Upload; false leaves only the local sinks (default true)", 0},
    {"dry_run", SETTING_BOOL, CONNECTION(dry_run), CMD_UPLOAD | CMD_RUN | INCIDENTAL, NULL,
     "Show what would be sent, and send nothing", 0},
    {"o", SETTING_TEXT, AT(output.path), CMD_MERGE, "FILE", "The file to write; - is stdout", 0},
    {"format", SETTING_TEXT, AT(output.format), CMD_MERGE, "pb.gz|pb|folded|collapsed|pb.zst|folded.zst|html|svg|dot|pdf",
     "The output format (default: by the extension, else pb.gz)", 0},
    {"output", SETTING_TEXT, DELIVER(sinks.save_folder), CMD_GRAB, "DIR", "The folder to save into; when -every uploads, only if it is given (default .)", 'o'},
    {"format", SETTING_TEXT, DELIVER(sinks.save_picture), CMD_GRAB, "html|svg|dot|pdf",
     "The picture beside each saved profile (default html)", 0},
    {"o", SETTING_TEXT, AT(download.folder), CMD_DOWNLOAD, "DIR", "The folder to save into", 0},
    {"dir", SETTING_TEXT, AT(output.path), CMD_EMULATOR, "DIR", "The folder to store profiles in", 0},
    {"listen", SETTING_TEXT, AT(listen), CMD_EMULATOR, "HOST:PORT", "Where to listen (default 127.0.0.1:0, a free port)", 0},
    {"dir", SETTING_TEXT, DELIVER(sinks.save_folder), HOOK_SAVE, "DIR", "", 0},
    {"format", SETTING_TEXT, DELIVER(sinks.save_picture), HOOK_SAVE, "html|svg|dot|pdf", "", 0},
    {"command", SETTING_TEXT, DELIVER(sinks.exec_command), HOOK_EXEC, "COMMAND", "", 0},
};

static const struct ppu_setting comparing[] = {
    {"against", SETTING_TEXT, AT(against.ref), CMD_COMPARE, "REF",
     "Run the command in the working tree, and in the commit where that left REF", 0},
    {"build", SETTING_TEXT, AT(against.build), CMD_COMPARE, "COMMAND", "Under -against, first run this shell command once in each tree", 0},
    {"for", SETTING_DURATION, AT(against.time_limit), CMD_COMPARE, "DURATION", "Under -against, start no pair of runs after this time (default 10m)", 0},
    {"upload", SETTING_BOOL, AT(against.uploads), CMD_COMPARE, NULL, "Under -against, also upload both sides, with their commits as versions", 0},
    {"base", SETTING_LIST, REFINE(base), CMD_COMPARE, "SOURCE", "The stored runs before the change; repeatable", 0},
    {"allow_no_base", SETTING_BOOL, AT(compare.allows_no_base), CMD_COMPARE, NULL,
     "Pass with a note if the base is not stored yet, or lacks the benchmark", 0},
    {"fail_over", SETTING_PERCENT, AT(compare.fail_over), CMD_COMPARE, "PERCENT",
     "Exit 4 if the cost grew by more than this, and 5 if that stays undecided", 0},
    {"min_share", SETTING_PERCENT, AT(compare.min_share), CMD_COMPARE, "PERCENT",
     "The share that a function needs, on either side, to fail the job (default 5%)", 0},
    {"bench", SETTING_LIST, AT(compare.benchmark_sources[PPU_AFTER]), CMD_COMPARE, "FILE",
     "A benchmark harness's results, to compare the cost of one operation; repeatable", 0},
    {"base_bench", SETTING_LIST, AT(compare.benchmark_sources[PPU_BEFORE]), CMD_COMPARE, "FILE", "The same for the base", 0},
    {"ops", SETTING_RATE, AT(compare.ops[PPU_AFTER]), CMD_COMPARE, "N", "How many operations each run did, for any other harness", 0},
    {"base_ops", SETTING_RATE, AT(compare.ops[PPU_BEFORE]), CMD_COMPARE, "N", "The same for the base", 0},
    {"o", SETTING_TEXT, AT(output.path), CMD_COMPARE, "FILE", "Draw the difference, as in diff.html", 0},
};

static const struct ppu_setting recording[] = {
    {"profiler", SETTING_CHOICE, AT(run.profiler), CMD_RUN | CMD_COMPARE, PPU_PROFILER_NAMES,
     "What records (default auto: that of the command's runtime, else perf where it is permitted, else gperftools)", 0},
    {"heap", SETTING_BOOL, AT(run.heap), CMD_RUN, NULL, "Also record allocations, in Go's tests, Node and Java", 0},
    {"pid", SETTING_COUNT, AT(run.pid), CMD_RUN, "PID", "Profile this running process with perf, instead of a command", 0},
    {"seconds", SETTING_SECONDS, AT(run.seconds), CMD_RUN, "N", "How long -pid is profiled (default 30, or -every if that is less)", 0},
    {"every", SETTING_DURATION, AT(repeat.every), CMD_RUN | CMD_GRAB, "DURATION", "Capture again at this interval, until stopped; under run, one profile for each such part of the command's life", 0},
    {"for", SETTING_DURATION, AT(repeat.total), CMD_RUN | CMD_GRAB, "DURATION", "Start no round of -every after this time", 0},
    {"hz", SETTING_COUNT, AT(run.hz), CMD_RUN, "RATE", "Samples in a second of CPU time (default 99)", 0},
    {"call_graph", SETTING_TEXT, AT(run.call_graph), CMD_RUN | CMD_COMPARE, "auto|fp|dwarf",
     "How perf unwinds; dwarf,SIZE copies SIZE bytes of stack (default auto: fp for Go, else dwarf)", 0},
};

static const struct ppu_setting reaching[] = {
    {"url", SETTING_TEXT, AT(grab.url), CMD_GRAB, "URL", "Reach the components directly, under this address", 0},
    {"server", SETTING_TEXT, AT(grab.tunnel.server), CMD_GRAB, "INSTANCE", "Tunnel with gcloud compute ssh", 's'},
    {"ssh", SETTING_TEXT, AT(grab.tunnel.ssh), CMD_GRAB, "HOST", "Tunnel with ssh", 0},
    {"kubectl", SETTING_TEXT, AT(grab.tunnel.kubectl), CMD_GRAB, "TARGET", "Tunnel with kubectl port-forward, as in pod/NAME", 0},
    {"remote_port", SETTING_COUNT, AT(grab.tunnel.remote_port), CMD_GRAB, "PORT", "The port at the far end of the tunnel (default 8080)", 0},
    {"tunnel_arg", SETTING_LIST, AT(grab.tunnel.arguments), CMD_GRAB, "ARG", "A further argument for gcloud, ssh or kubectl; repeatable", 0},
    {"wait", SETTING_DURATION, AT(grab.wait), CMD_GRAB, "DURATION", "How long to wait for the tunnel and for /healthz (default 1m)", 0},
    {"master", SETTING_BOOL, AT(grab.master), CMD_GRAB, NULL, "Profile Kubernetes' API server, at debug/pprof", 'm'},
    {"heapster", SETTING_BOOL, AT(grab.heapster), CMD_GRAB, NULL, "Profile Heapster, through the API server's proxy", 'h'},
    {"component", SETTING_LIST, AT(grab.components), CMD_GRAB, "NAME=PATH_OR_URL", "Profile what serves net/http/pprof there; repeatable", 0},
};

#define VIEW(name) AT(grab.views[PPU_GRAB_##name])
static const struct ppu_setting views[] = {
    {"cpu", SETTING_BOOL, VIEW(CPU), CMD_GRAB, NULL, "CPU time", 0},
    {"inuse_space", SETTING_BOOL, VIEW(INUSE_SPACE), CMD_GRAB, NULL, "Bytes in use", 0},
    {"inuse_objects", SETTING_BOOL, VIEW(INUSE_OBJECTS), CMD_GRAB, NULL, "Objects in use", 0},
    {"alloc_space", SETTING_BOOL, VIEW(ALLOC_SPACE), CMD_GRAB, NULL, "Bytes allocated in -seconds, else in a round of -every, else in 30 s; if they are only saved, since the start", 0},
    {"alloc_objects", SETTING_BOOL, VIEW(ALLOC_OBJECTS), CMD_GRAB, NULL, "Objects allocated, likewise", 0},
    {"goroutine", SETTING_BOOL, VIEW(GOROUTINE), CMD_GRAB, NULL, "The stacks of all goroutines", 0},
    {"mutex", SETTING_BOOL, VIEW(MUTEX), CMD_GRAB, NULL, "Contended locks, in the same time as -alloc_space", 0},
    {"block", SETTING_BOOL, VIEW(BLOCK), CMD_GRAB, NULL, "Time spent blocked, likewise", 0},
    {"trace", SETTING_BOOL, VIEW(TRACE), CMD_GRAB, NULL, "An execution trace, which is never uploaded", 0},
};

static const struct ppu_setting sources[] = {
    {"files_from", SETTING_TEXT, STAGES(sources.files_from), READS, "FILE", "Read more sources from FILE, one a line; - is stdin", 0},
    {"include", SETTING_LIST, STAGES(sources.include), READS, "GLOB",
     "In folders, archives and lists, take only the files that match; repeatable", 0},
    {"shard", SETTING_TEXT, AT(shard), CMD_UPLOAD, "I/N",
     "Take only share I of N, from 0; auto or auto/N asks the engine that started the task", 0},
    {"keep_going", SETTING_BOOL, STAGES(sources.keep_going), FETCHES | INCIDENTAL, NULL, "Skip bad sources and refused profiles, and exit 3", 0},
    {"jobs", SETTING_COUNT, PREPARE(jobs), READS | INCIDENTAL, "N", "Use N threads to read inputs and to compress (default: the number of cores, within the CPU quota)", 0},
    {"max_input_size", SETTING_SIZE, PREPARE(read.max_size), REFINES | INCIDENTAL, "SIZE", "The most that one input may unpack to (default 1GiB)", 0},
    {"unit", SETTING_TEXT, PREPARE(read.unit), READS, "UNIT", "What the weights of folded stacks are, such as samples, ms or bytes", 0},
    {"hz", SETTING_RATE, PREPARE(read.hz), READS, "RATE", "The sampling rate, which turns counts into time", 0},
    {"fields", SETTING_TEXT, PREPARE(read.fields), READS, "LIST",
     "The frames of an ior recording, from path, comm, tracepoint, pid, tid and flags (default path,tracepoint)", 0},
    {"ior_names", SETTING_TEXT, PREPARE(ior_names_file), READS, "FILE", "Names for ior's tracepoints, as lines of ID NAME", 0},
    {"jfr_parks", SETTING_BOOL, PREPARE(read.counts_parks), READS, NULL,
     "Count a JFR recording's parked threads as contention: java.util.concurrent locks, but idle pools too", 0},
    {"seconds", SETTING_SECONDS, PREPARE(fetch.seconds), FETCHES, "N", "How long a URL is profiled (default: the server's choice)", 0},
    {"timeout", SETTING_DURATION, PREPARE(fetch.access.timeout), FETCHES | INCIDENTAL, "DURATION",
     "How long a fetch may take (default: 1.5 times its duration plus a margin, else 60s)", 0},
    {"header", SETTING_LIST, PREPARE(fetch.access.headers), FETCHES | INCIDENTAL, "HEADER", "Send \"Name: value\" to URL sources; repeatable", 0},
    {"tls_ca", SETTING_TEXT, PREPARE(fetch.access.tls_ca), FETCHES, "FILE", "The roots that verify URL sources", 0},
    {"tls_cert", SETTING_TEXT, PREPARE(fetch.access.tls_cert), FETCHES, "FILE", "A client certificate for URL sources", 0},
    {"tls_key", SETTING_TEXT, PREPARE(fetch.access.tls_key), FETCHES, "FILE", "Its key", 0},
    {"service", SETTING_TEXT, AT(download.service), CMD_DOWNLOAD, "NAME", "Save only this service", 0},
    {"service_version", SETTING_EXACT_TEXT, AT(download.version), CMD_DOWNLOAD, "TEXT", "Save only this version", 0},
    {"type", SETTING_TYPE, AT(download.type), CMD_DOWNLOAD, TYPES, "Save only this type", 0},
};

static const struct ppu_setting shaping[] = {
    {"type", SETTING_TYPE, STAGES(type), READS | LIBRARY_SEND, TYPES, "The profile type (default: guessed)", 0},
    {"merge", SETTING_BOOL, PREPARE(merging.merges), CMD_UPLOAD, NULL, "Merge the inputs of each type into one upload (default true)", 0},
    {"merge_window", SETTING_DURATION, PREPARE(merging.window), CMD_UPLOAD, "DURATION",
     "Merge by the profiles' own times into one upload per window, such as 1h", 0},
    {"aggregate", SETTING_CHOICE, PREPARE(merging.aggregate), MERGES, "sum|mean|last|peak|delta",
     "mean, last or peak chooses for heaps and threads (default mean); delta says that counters are a series; sum adds everything, as pprof does", 0},
    {"base", SETTING_LIST, REFINE(base), MERGES, "SOURCE", "Subtract this profile; repeatable", 0},
    {"diff_base", SETTING_LIST, REFINE(diff_base), MERGES, "SOURCE", "Compare with this profile, in local outputs; repeatable", 0},
    {"normalize", SETTING_BOOL, REFINE(normalize), MERGES, NULL, "Scale to the base's totals before subtracting", 0},
    {"symbolize", SETTING_SYMBOLIZE, REFINE(symbolize.mode), REFINES, "none|local|remote|force",
     "Where names come from (default: local, then remote, for what lacks them)", 0},
    {"binary", SETTING_TEXT, REFINE(symbolize.binary), REFINES, "FILE", "The executable of the main mapping", 0},
    {"buildid", SETTING_TEXT, REFINE(symbolize.build_id), REFINES, "ID", "The build id of the main mapping", 0},
    {"focus", SETTING_TEXT, REFINE(filter.focus), REFINES, "REGEX", "Keep only samples with a matching function, file or binary", 0},
    {"ignore", SETTING_TEXT, REFINE(filter.ignore), REFINES, "REGEX", "Drop such samples", 0},
    {"hide", SETTING_TEXT, REFINE(filter.hide), REFINES, "REGEX", "Take matching frames out of the stacks", 0},
    {"tagfocus", SETTING_TEXT, REFINE(filter.tag_focus), REFINES, "[KEY=]VALUE",
     "Keep only samples with a label that matches a regex, or a range such as 1kb:4mb", 0},
    {"tagignore", SETTING_TEXT, REFINE(filter.tag_ignore), REFINES, "[KEY=]VALUE", "Drop samples with such a label", 0},
    {"drop_labels", SETTING_OPTIONAL_TEXT, REFINE(filter.drop_labels), REFINES, "REGEX",
     "Remove all sample labels, or those whose whole key matches", 0},
    {"add_comment", SETTING_LIST, REFINE(comments), MERGES | DELIVERS, "TEXT", "Add a comment to the profile; repeatable", 0},
    {"strict", SETTING_BOOL, STAGES(strict), REFINES | LIBRARY | INCIDENTAL, NULL,
     "Fail on any warning about the data, before anything is sent or written", 0},
    {"sample_index", SETTING_TEXT, STAGES(column), READS, "COLUMN",
     "The column to show or to write as folded stacks, by name or from 0", 0},
};

static const struct ppu_setting sending[] = {
    {"keep_time", SETTING_BOOL, DELIVER(keep_time), CMD_UPLOAD, NULL, "Keep each profile's own time, instead of the current one", 0},
    {"journal", SETTING_TEXT, DELIVER(journal), CMD_UPLOAD, "FILE",
     "Record progress in FILE, so that a rerun skips what arrived (default: under XDG_STATE_HOME)", 0},
    {"force", SETTING_BOOL, DELIVER(force), DELIVERS | LIBRARY, NULL, "Send what is known to be false, and what was sent before", 0},
    {"parallel", SETTING_COUNT, DELIVER(parallel), CMD_UPLOAD | FROM_ENV, "N", "Have N requests in flight (default 1)", 0},
    {"rate", SETTING_RATE, DELIVER(sinks.rate), DELIVERS | FROM_ENV, "N", "Send at most N requests a minute", 0},
    {"max_upload_size", SETTING_SIZE, DELIVER(max_upload_size), DELIVERS | FROM_ENV, "SIZE",
     "The largest profile to send (default just under 16MiB)", 0},
    {"fit", SETTING_BOOL, DELIVER(fit), DELIVERS, NULL, "Shrink a larger one, keeping its totals; false refuses it (default true)", 0},
};

static const struct ppu_setting network[] = {
    {"credentials", SETTING_TEXT, CONNECTION(auth.credentials), CONNECTS | READS | LIBRARY | FROM_ENV, "FILE",
     "A Google credential file (default: Application Default Credentials)", 0},
    {"access_token_file", SETTING_TEXT, CONNECTION(auth.access_token_file), CONNECTS | READS | LIBRARY | FROM_ENV, "FILE", "A file that holds an access token", 0},
    {"impersonate_service_account", SETTING_TEXT, CONNECTION(auth.impersonate_service_account), CONNECTS | READS | LIBRARY | FROM_ENV, "EMAIL",
     "Act as this service account", 0},
    {"quota_project", SETTING_TEXT, CONNECTION(auth.quota_project), CONNECTS | READS | LIBRARY | FROM_ENV, "ID", "The project whose quota is charged, and that pays for reading a bucket", 0},
    {"api_addr", SETTING_TEXT, CONNECTION(endpoint.address), CONNECTS | LIBRARY | FROM_ENV | NAMES_DESTINATION, "HOST:PORT", "The API (default " PPU_API_ADDRESS ")", 0},
    {"storage_url", SETTING_TEXT, PREPARE(fetch.storage.url), READS | CMD_DOCTOR | FROM_ENV, "URL",
     "Cloud Storage (default: STORAGE_EMULATOR_HOST, else " PPU_STORAGE_URL ")", 0},
    {"plaintext", SETTING_BOOL, CONNECTION(endpoint.plaintext), CONNECTS | LIBRARY | FROM_ENV, NULL, "Use neither TLS nor credentials, for an emulator", 0},
    {"ca_file", SETTING_TEXT, CONNECTION(endpoint.ca_file), CONNECTS | READS | LIBRARY | FROM_ENV, "FILE",
     "The roots that verify Google (default: SSL_CERT_FILE, else the system's)", 0},
    {"retry_for", SETTING_DURATION, CONNECTION(retry_for), REFINES | CMD_DOWNLOAD | LIBRARY | FROM_ENV, "DURATION",
     "How long to retry a request; 0 never does (default 2m)", 0},
    {"call_timeout", SETTING_DURATION, CONNECTION(call_timeout), CONNECTS | LIBRARY | FROM_ENV, "DURATION",
     "The deadline of one attempt (default 30s, more for large requests and lists)", 0},
};

static const struct ppu_setting telling[] = {
    {"json", SETTING_BOOL, AT(output.json), DELIVERS | CMD_INFO | CMD_COMPARE, NULL, "Print one JSON object instead, on failure too", 0},
    {"summary", SETTING_TEXT, STAGES(summary_file), DELIVERS | CMD_COMPARE, "FILE", "Append Markdown for a CI job page to FILE", 0},
    {"open", SETTING_BOOL, AT(output.open), DELIVERS | CMD_MERGE | CMD_COMPARE, NULL, "Open the result in a browser", 0},
    {"top", SETTING_COUNT, AT(output.top), CMD_INFO | CMD_COMPARE, "N", "List N functions (default 10)", 0},
    {"quiet", SETTING_BOOL, AT(output.quiet), EVERY_COMMAND, NULL, "Print no progress; changes to the data and warnings still show", 0},
    {"verbose", SETTING_BOOL, AT(output.verbose), EVERY_COMMAND, NULL, "Print each step", 0},
    {"version", SETTING_BOOL, AT(output.version), EVERY_COMMAND, NULL, "Print the version of pprof-upload", 0},
    {"help", SETTING_BOOL, AT(output.help), EVERY_COMMAND & ~CMD_GRAB, NULL, "Print examples and the usual flags; -help=all lists every flag", 'h'},
    {"help", SETTING_BOOL, AT(output.help), CMD_GRAB, NULL, "Print examples and the usual flags; -help=all lists every flag", 0},
};

#define GROUP(title, settings) {title, settings, PPU_COUNT(settings), false}
#define INCIDENTAL_GROUP(title, settings) {title, settings, PPU_COUNT(settings), true}
const struct ppu_setting_group ppu_setting_groups[] = {
    GROUP("Comparing", comparing),
    GROUP("Recording", recording),
    GROUP("Components", reaching),
    GROUP("Profiles", views),
    GROUP("Destination", destination),
    GROUP("Sources", sources),
    GROUP("Merging and refining", shaping),
    INCIDENTAL_GROUP("Sending", sending),
    INCIDENTAL_GROUP("Credentials and network", network),
    INCIDENTAL_GROUP("Output", telling),
};
/* clang-format on */
const size_t ppu_setting_group_count = PPU_COUNT(ppu_setting_groups);

const struct ppu_setting *ppu_setting_next(struct ppu_setting_cursor *cursor, unsigned users)
{
    for (; cursor->group < ppu_setting_group_count; cursor->group++, cursor->next = 0) {
        while (cursor->next < ppu_setting_groups[cursor->group].count) {
            const struct ppu_setting *setting =
                &ppu_setting_groups[cursor->group].settings[cursor->next++];
            if (setting->users & users) {
                return setting;
            }
        }
    }
    return NULL;
}

struct ppu_short_text ppu_setting_variable(const struct ppu_setting *setting)
{
    struct ppu_short_text variable;
    snprintf(variable.text, sizeof variable.text, "PPROF_UPLOAD_%s", setting->name);
    for (char *c = variable.text; *c; c++) {
        *c = (char)toupper((unsigned char)*c);
    }
    return variable;
}

enum {
    REQUEST_OVERHEAD = 4096, /* The project, service and labels travel with the bytes. */
    USUAL_REMOTE_PORT = 8080,
};

struct ppu_settings ppu_settings_default(void)
{
    return (struct ppu_settings){
        .stages = {.prepare = {.read.max_size = (size_t)1 << 30, .merging.merges = true},
                   .uploads = true,
                   .connection = {.endpoint.address = PPU_API_ADDRESS, .retry_for = 2 * PPU_MINUTE},
                   .deliver = {.deployment.service = PPU_DEFAULT_SERVICE,
                               .max_upload_size = PPU_MOST_REQUEST_BYTES - REQUEST_OVERHEAD,
                               .fit = true,
                               .parallel = 1}},
        .compare = {.fail_over = -1, .min_share = 0.05},
        .against.time_limit = 10 * PPU_MINUTE,
        .grab = {.tunnel.remote_port = USUAL_REMOTE_PORT, .wait = PPU_MINUTE},
    };
}

#include "flags.h"

#include <ctype.h>
#include <stdio.h>

#define AT(field) offsetof(struct cli, field)
#define OPTION(field) offsetof(struct cli, options.field)
#define CONNECTION(field) OPTION(sinks.connection.field)

enum {
    READS = CMD_UPLOAD | CMD_MERGE | CMD_INFO,
    DELIVERS = CMD_UPLOAD | CMD_RUN | CMD_GRAB,
    REFINES = READS | DELIVERS,
    FETCHES = READS | CMD_GRAB,
    CONNECTS = DELIVERS | CMD_DOWNLOAD | CMD_DOCTOR,
    EVERY_COMMAND = REFINES | CONNECTS | CMD_EMULATOR,
};

#define TYPES "cpu|wall|heap|heap_alloc|peak_heap|threads|contention"

/* clang-format off */
static const struct flag destination[] = {
    {"project_id", FLAG_TEXT, CONNECTION(project), CMD_GRAB | FROM_ENV, "ID", "Also upload, to this Google Cloud project", 0},
    {"service", FLAG_TEXT, AT(grab.service_prefix), CMD_GRAB | FROM_ENV, "NAME",
     "Name each service NAME-COMPONENT (default: as its component)", 0},
    {"project_id", FLAG_TEXT, CONNECTION(project), (CONNECTS & ~CMD_GRAB) | FROM_ENV, "ID",
     "The Google Cloud project (default: GOOGLE_CLOUD_PROJECT, the credential's, gcloud's or the machine's)", 0},
    {"service", FLAG_EXACT_TEXT, OPTION(service), CMD_UPLOAD | CMD_RUN | FROM_ENV, "NAME",
     "The service shown in the console (default " PPU_DEFAULT_SERVICE ")", 0},
    {"service_version", FLAG_EXACT_TEXT, OPTION(version), DELIVERS | FROM_ENV, "TEXT",
     "Its version; empty sends none (default: the current time)", 0},
    {"zone", FLAG_TEXT, OPTION(zone), DELIVERS | FROM_ENV, "ZONE", "The deployment's zone label", 0},
    {"language", FLAG_TEXT, OPTION(language), DELIVERS | FROM_ENV, "NAME", "The deployment's language label", 0},
    {"label", FLAG_LIST, OPTION(labels), DELIVERS | FROM_ENV, "NAME=VALUE", "A further deployment label; repeatable", 0},
    {"local", FLAG_TEXT, CONNECTION(local_folder), DELIVERS | FROM_ENV, "DIR",
     "Upload to a built-in emulator that stores in DIR, and link to a flame graph", 0},
    {"save", FLAG_TEXT, OPTION(sinks.save_folder), CMD_UPLOAD | CMD_RUN, "DIR",
     "Also write each profile and its flame graph page to DIR", 0},
    {"exec", FLAG_TEXT, OPTION(sinks.exec_command), DELIVERS, "COMMAND",
     "Also pipe each profile to COMMAND, without a shell", 0},
    {"upload", FLAG_BOOL, OPTION(sinks.upload), DELIVERS, NULL,
     "Upload; false leaves only the local sinks (default true)", 0},
    {"dry_run", FLAG_BOOL, CONNECTION(dry_run), CMD_UPLOAD | CMD_RUN, NULL,
     "Show what would be sent, and send nothing", 0},
    {"o", FLAG_TEXT, AT(output), CMD_MERGE, "FILE", "The file to write; - is stdout", 0},
    {"format", FLAG_TEXT, AT(format), CMD_MERGE, "pb.gz|pb|folded|collapsed|pb.zst|folded.zst|html|svg|dot|pdf",
     "The output format (default: by the extension, else pb.gz)", 0},
    {"output", FLAG_TEXT, OPTION(sinks.save_folder), CMD_GRAB, "DIR", "The folder to save into (default .)", 'o'},
    {"format", FLAG_TEXT, OPTION(sinks.save_picture), CMD_GRAB, "html|svg|dot|pdf",
     "The picture beside each saved profile (default html)", 0},
    {"o", FLAG_TEXT, AT(output), CMD_DOWNLOAD, "DIR", "The folder to save into", 0},
    {"dir", FLAG_TEXT, AT(output), CMD_EMULATOR, "DIR", "The folder to store profiles in", 0},
    {"listen", FLAG_TEXT, AT(listen), CMD_EMULATOR, "HOST:PORT", "Where to listen (default 127.0.0.1:0, a free port)", 0},
};

static const struct flag recording[] = {
    {"profiler", FLAG_TEXT, AT(run.profiler), CMD_RUN, "auto|perf|gperftools",
     "What records (default auto: perf where it is permitted, else gperftools)", 0},
    {"hz", FLAG_COUNT, AT(run.hz), CMD_RUN, "RATE", "Samples in a second of CPU time (default 99)", 0},
    {"call_graph", FLAG_TEXT, AT(run.call_graph), CMD_RUN, "auto|fp|dwarf",
     "How perf unwinds; dwarf,SIZE copies SIZE bytes of stack (default auto: fp for Go, else dwarf)", 0},
};

static const struct flag reaching[] = {
    {"url", FLAG_TEXT, AT(grab.url), CMD_GRAB, "URL", "Reach the components directly, under this address", 0},
    {"server", FLAG_TEXT, AT(grab.tunnel.server), CMD_GRAB, "INSTANCE", "Tunnel with gcloud compute ssh", 's'},
    {"ssh", FLAG_TEXT, AT(grab.tunnel.ssh), CMD_GRAB, "HOST", "Tunnel with ssh", 0},
    {"kubectl", FLAG_TEXT, AT(grab.tunnel.kubectl), CMD_GRAB, "TARGET", "Tunnel with kubectl port-forward, as in pod/NAME", 0},
    {"remote_port", FLAG_COUNT, AT(grab.tunnel.remote_port), CMD_GRAB, "PORT", "The port at the far end of the tunnel (default 8080)", 0},
    {"tunnel_arg", FLAG_LIST, AT(grab.tunnel.arguments), CMD_GRAB, "ARG", "A further argument for gcloud, ssh or kubectl; repeatable", 0},
    {"wait", FLAG_DURATION, AT(grab.wait), CMD_GRAB, "DURATION", "How long to wait for the tunnel and for /healthz (default 1m)", 0},
    {"master", FLAG_BOOL, AT(grab.master), CMD_GRAB, NULL, "Profile Kubernetes' API server, at debug/pprof", 'm'},
    {"heapster", FLAG_BOOL, AT(grab.heapster), CMD_GRAB, NULL, "Profile Heapster, through the API server's proxy", 'h'},
    {"component", FLAG_LIST, AT(grab.components), CMD_GRAB, "NAME=PATH_OR_URL", "Profile what serves net/http/pprof there; repeatable", 0},
};

#define VIEW(name) AT(grab.views[PPU_GRAB_##name])
static const struct flag views[] = {
    {"cpu", FLAG_BOOL, VIEW(CPU), CMD_GRAB, NULL, "CPU time", 0},
    {"inuse_space", FLAG_BOOL, VIEW(INUSE_SPACE), CMD_GRAB, NULL, "Bytes in use", 0},
    {"inuse_objects", FLAG_BOOL, VIEW(INUSE_OBJECTS), CMD_GRAB, NULL, "Objects in use", 0},
    {"alloc_space", FLAG_BOOL, VIEW(ALLOC_SPACE), CMD_GRAB, NULL, "Bytes allocated since the start", 0},
    {"alloc_objects", FLAG_BOOL, VIEW(ALLOC_OBJECTS), CMD_GRAB, NULL, "Objects allocated since the start", 0},
    {"goroutine", FLAG_BOOL, VIEW(GOROUTINE), CMD_GRAB, NULL, "The stacks of all goroutines", 0},
    {"mutex", FLAG_BOOL, VIEW(MUTEX), CMD_GRAB, NULL, "Contended locks", 0},
    {"block", FLAG_BOOL, VIEW(BLOCK), CMD_GRAB, NULL, "Time spent blocked", 0},
    {"trace", FLAG_BOOL, VIEW(TRACE), CMD_GRAB, NULL, "An execution trace, which is never uploaded", 0},
};

static const struct flag sources[] = {
    {"files_from", FLAG_TEXT, OPTION(sources.files_from), READS, "FILE", "Read more sources from FILE, one a line; - is stdin", 0},
    {"include", FLAG_LIST, OPTION(sources.include), READS, "GLOB",
     "In folders, archives and lists, take only the files that match; repeatable", 0},
    {"keep_going", FLAG_BOOL, OPTION(keep_going), FETCHES, NULL, "Skip bad sources and refused profiles, and exit 3", 0},
    {"jobs", FLAG_COUNT, OPTION(jobs), READS, "N", "Read N inputs at once (default: the number of cores)", 0},
    {"max_input_size", FLAG_SIZE, OPTION(read.max_size), REFINES, "SIZE", "The most that one input may unpack to (default 1GiB)", 0},
    {"unit", FLAG_TEXT, OPTION(read.unit), READS, "UNIT", "What the weights of folded stacks are, such as samples, ms or bytes", 0},
    {"hz", FLAG_RATE, OPTION(read.hz), READS, "RATE", "The sampling rate, which turns counts into time", 0},
    {"fields", FLAG_TEXT, OPTION(read.fields), READS, "LIST",
     "The frames of an ior recording, from path, comm, tracepoint, pid, tid and flags (default path,tracepoint)", 0},
    {"ior_names", FLAG_TEXT, OPTION(ior_names_file), READS, "FILE", "Names for ior's tracepoints, as lines of ID NAME", 0},
    {"seconds", FLAG_SECONDS, OPTION(seconds), FETCHES, "N", "How long a URL is profiled (default: the server's choice)", 0},
    {"timeout", FLAG_DURATION, OPTION(access.timeout), FETCHES, "DURATION",
     "How long a fetch may take (default: 1.5 times its duration plus a margin, else 60s)", 0},
    {"header", FLAG_LIST, OPTION(access.headers), FETCHES, "HEADER", "Send \"Name: value\" to URL sources; repeatable", 0},
    {"tls_ca", FLAG_TEXT, OPTION(access.tls_ca), FETCHES, "FILE", "The roots that verify URL sources", 0},
    {"tls_cert", FLAG_TEXT, OPTION(access.tls_cert), FETCHES, "FILE", "A client certificate for URL sources", 0},
    {"tls_key", FLAG_TEXT, OPTION(access.tls_key), FETCHES, "FILE", "Its key", 0},
    {"service", FLAG_TEXT, AT(service_filter), CMD_DOWNLOAD, "NAME", "Save only this service", 0},
    {"service_version", FLAG_EXACT_TEXT, OPTION(version), CMD_DOWNLOAD, "TEXT", "Save only this version", 0},
    {"type", FLAG_TEXT, OPTION(type), CMD_DOWNLOAD, TYPES, "Save only this type", 0},
};

static const struct flag shaping[] = {
    {"type", FLAG_TEXT, OPTION(type), READS, TYPES, "The profile type (default: guessed)", 0},
    {"merge", FLAG_BOOL, OPTION(merge), CMD_UPLOAD, NULL, "Merge the inputs of each type into one upload (default true)", 0},
    {"merge_window", FLAG_DURATION, OPTION(merge_window), CMD_UPLOAD, "DURATION",
     "Merge by the profiles' own times into one upload per window, such as 1h", 0},
    {"aggregate", FLAG_TEXT, OPTION(aggregate), READS, "sum|mean|last|peak|delta",
     "How inputs combine (default sum; mean for snapshots in a window)", 0},
    {"base", FLAG_LIST, OPTION(base), READS, "SOURCE", "Subtract this profile; repeatable", 0},
    {"diff_base", FLAG_LIST, OPTION(diff_base), READS, "SOURCE", "Compare with this profile, in local outputs; repeatable", 0},
    {"normalize", FLAG_BOOL, OPTION(normalize), READS, NULL, "Scale to the base's totals before subtracting", 0},
    {"symbolize", FLAG_TEXT, OPTION(symbolize.mode), REFINES, "none|local|remote|force",
     "Where names come from (default: local, then remote, for what lacks them)", 0},
    {"binary", FLAG_TEXT, OPTION(symbolize.binary), REFINES, "FILE", "The executable of the main mapping", 0},
    {"buildid", FLAG_TEXT, OPTION(symbolize.build_id), REFINES, "ID", "The build id of the main mapping", 0},
    {"focus", FLAG_TEXT, OPTION(filter.focus), REFINES, "REGEX", "Keep only samples with a matching function, file or binary", 0},
    {"ignore", FLAG_TEXT, OPTION(filter.ignore), REFINES, "REGEX", "Drop such samples", 0},
    {"drop_labels", FLAG_OPTIONAL_TEXT, OPTION(filter.drop_labels), REFINES, "REGEX",
     "Remove all sample labels, or those whose whole key matches", 0},
    {"add_comment", FLAG_LIST, OPTION(comments), REFINES, "TEXT", "Add a comment to the profile; repeatable", 0},
    {"sample_index", FLAG_TEXT, OPTION(sample_index), READS, "COLUMN",
     "The column to show or to write as folded stacks, by name or from 0", 0},
};

static const struct flag sending[] = {
    {"keep_time", FLAG_BOOL, OPTION(keep_time), CMD_UPLOAD, NULL, "Keep each profile's own time, instead of the current one", 0},
    {"journal", FLAG_TEXT, OPTION(journal), CMD_UPLOAD, "FILE", "Record progress in FILE, so that a rerun skips what arrived", 0},
    {"parallel", FLAG_COUNT, OPTION(parallel), CMD_UPLOAD | FROM_ENV, "N", "Have N requests in flight (default 1)", 0},
    {"rate", FLAG_RATE, OPTION(sinks.rate), DELIVERS | FROM_ENV, "N", "Send at most N requests a minute", 0},
    {"max_upload_size", FLAG_SIZE, OPTION(max_upload_size), DELIVERS | FROM_ENV, "SIZE",
     "The largest profile to send (default just under 16MiB)", 0},
    {"fit", FLAG_BOOL, OPTION(fit), DELIVERS, NULL, "Shrink a larger one, keeping its totals; false refuses it (default true)", 0},
};

static const struct flag network[] = {
    {"credentials", FLAG_TEXT, CONNECTION(auth.credentials), CONNECTS | FROM_ENV, "FILE",
     "A Google credential file (default: Application Default Credentials)", 0},
    {"access_token_file", FLAG_TEXT, CONNECTION(auth.access_token_file), CONNECTS | FROM_ENV, "FILE", "A file that holds an access token", 0},
    {"impersonate_service_account", FLAG_TEXT, CONNECTION(auth.impersonate_service_account), CONNECTS | FROM_ENV, "EMAIL",
     "Act as this service account", 0},
    {"quota_project", FLAG_TEXT, CONNECTION(auth.quota_project), CONNECTS | FROM_ENV, "ID", "The project whose quota is charged", 0},
    {"api_addr", FLAG_TEXT, CONNECTION(endpoint.address), CONNECTS | FROM_ENV, "HOST:PORT", "The API (default " PPU_API_ADDRESS ")", 0},
    {"plaintext", FLAG_BOOL, CONNECTION(endpoint.plaintext), CONNECTS | FROM_ENV, NULL, "Use neither TLS nor credentials, for an emulator", 0},
    {"ca_file", FLAG_TEXT, CONNECTION(endpoint.ca_file), CONNECTS | FROM_ENV, "FILE",
     "The roots that verify Google (default: SSL_CERT_FILE, else the system's)", 0},
    {"retry_for", FLAG_DURATION, CONNECTION(retry_for), DELIVERS | CMD_DOWNLOAD | FROM_ENV, "DURATION",
     "How long to retry a request; 0 never does (default 2m)", 0},
    {"call_timeout", FLAG_DURATION, CONNECTION(call_timeout), CONNECTS | FROM_ENV, "DURATION",
     "The deadline of one attempt (default 30s, more for large requests and lists)", 0},
};

static const struct flag telling[] = {
    {"json", FLAG_BOOL, AT(json), DELIVERS | CMD_INFO, NULL, "Print one JSON object instead, on failure too", 0},
    {"summary", FLAG_TEXT, OPTION(summary_file), DELIVERS, "FILE", "Append Markdown for a CI job page to FILE", 0},
    {"open", FLAG_BOOL, AT(open), DELIVERS | CMD_MERGE, NULL, "Open the result in a browser", 0},
    {"top", FLAG_COUNT, AT(top), CMD_INFO, "N", "List N functions (default 10)", 0},
    {"quiet", FLAG_BOOL, AT(quiet), EVERY_COMMAND, NULL, "Print no progress; changes to the data and warnings still show", 0},
    {"verbose", FLAG_BOOL, AT(verbose), EVERY_COMMAND, NULL, "Print each step", 0},
    {"version", FLAG_BOOL, AT(version), EVERY_COMMAND, NULL, "Print the version of pprof-upload", 0},
    {"help", FLAG_BOOL, AT(help), EVERY_COMMAND & ~CMD_GRAB, NULL, "Print this help", 'h'},
    {"help", FLAG_BOOL, AT(help), CMD_GRAB, NULL, "Print this help", 0},
};

#define GROUP(title, flags) {title, flags, PPU_COUNT(flags)}
const struct flag_group flag_groups[] = {
    GROUP("Recording", recording),
    GROUP("Components", reaching),
    GROUP("Profiles", views),
    GROUP("Destination", destination),
    GROUP("Sources", sources),
    GROUP("Merging and refining", shaping),
    GROUP("Sending", sending),
    GROUP("Credentials and network", network),
    GROUP("Output", telling),
};
/* clang-format on */
const size_t flag_group_count = PPU_COUNT(flag_groups);

const struct flag *flag_next(struct flag_cursor *cursor, unsigned command_bits)
{
    for (; cursor->group < flag_group_count; cursor->group++, cursor->next = 0) {
        while (cursor->next < flag_groups[cursor->group].count) {
            const struct flag *flag = &flag_groups[cursor->group].flags[cursor->next++];
            if (flag->commands & command_bits) {
                return flag;
            }
        }
    }
    return NULL;
}

struct ppu_short_text flag_variable(const struct flag *flag)
{
    struct ppu_short_text variable;
    snprintf(variable.text, sizeof variable.text, "PPROF_UPLOAD_%s", flag->name);
    for (char *c = variable.text; *c; c++) {
        *c = (char)toupper((unsigned char)*c);
    }
    return variable;
}

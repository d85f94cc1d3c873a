/* The table of commands, with what -help says of each. */
#include "cli.h"

/* The first is the default. */
const struct command commands[] = {
    {"upload", CMD_UPLOAD, "[FLAG...] SOURCE...",
     "Read, merge and upload profiles, and print the link",
     "pprof-upload -project_id=my-project -service=bench cpu.pprof\n"
     "pprof-upload -local out cpu.pprof\n"
     "pprof-upload -layout '{service}/**' -keep_time -merge_window=1h archive/",
     "project_id service service_version local dry_run type keep_time merge_window journal json",
     command_upload},
    {"merge", CMD_MERGE, "-o FILE [FLAG...] SOURCE...", "Merge profiles into a file or a picture",
     "pprof-upload merge -o flame.html cpu-1.pprof cpu-2.pprof\n"
     "pprof-upload merge -o default.pgo profiles/",
     "o format open focus ignore base sample_index", command_merge},
    {"info", CMD_INFO, "[FLAG...] SOURCE...", "Show what is in profiles",
     "pprof-upload info cpu.pprof\n"
     "pprof-upload info -sample_index=alloc_space -top=30 mem.pprof",
     "top sample_index focus json", command_info},
    {"compare", CMD_COMPARE,
     "[FLAG...] {-against REF -- COMMAND [ARG...] | -base SOURCE SOURCE...}",
     "Tell whether it got slower, and where",
     "pprof-upload compare -against main -fail_over 5% -- go test -bench=. ./...\n"
     "pprof-upload compare -against main -build make -fail_over 2% -- ./bench\n"
     "pprof-upload compare -base main/ pr/ -fail_over 10%\n"
     "pprof-upload compare -base old.pprof -base_bench old.txt -bench new.txt new.pprof",
     "against build fail_over base bench base_bench o summary json", command_compare},
    {"run", CMD_RUN, "[FLAG...] -- COMMAND [ARG...]", "Profile a command or a process, then upload",
     "pprof-upload run -project_id=my-project -service=bench -- ./bench --fast\n"
     "pprof-upload run -local out -open -- python3 app.py\n"
     "pprof-upload run -local out -pid 4242 -seconds 30",
     "project_id service local open save heap pid seconds profiler summary", command_run},
    {"grab", CMD_GRAB, "[FLAG...]", "Profile live services, then save or upload",
     "pprof-upload grab -url localhost:6060 -component api=debug/pprof -cpu -inuse_space",
     "url component cpu inuse_space seconds every output project_id", command_grab},
    {"download", CMD_DOWNLOAD, "-o DIR [FLAG...]", "Save a project's profiles",
     "pprof-upload download -project_id=my-project -o archive", "o project_id service type",
     command_download},
    {"doctor", CMD_DOCTOR, "[FLAG...] [gs://BUCKET/PREFIX/...]",
     "Check credentials, network and buckets, and upload nothing", "pprof-upload doctor",
     "project_id credentials", command_doctor},
    {"emulator", CMD_EMULATOR, "-dir DIR [FLAG...]", "Serve as a local stand-in for Cloud Profiler",
     "pprof-upload emulator -dir store -listen 127.0.0.1:8470", "dir listen", command_emulator},
};
const size_t command_count = PPU_COUNT(commands);

const struct command *command_named(const char *name)
{
    for (size_t i = 0; i < command_count; i++) {
        if (strcmp(name, commands[i].name) == 0) {
            return &commands[i];
        }
    }
    return NULL;
}

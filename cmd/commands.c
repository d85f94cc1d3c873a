#include "cli.h"

/* The first is the default. */
const struct command commands[] = {
    {"upload", CMD_UPLOAD, "[FLAG...] SOURCE...",
     "Read, merge and upload profiles, and print the link",
     "pprof-upload -project_id=my-project -service=bench cpu.pprof", command_upload},
    {"merge", CMD_MERGE, "-o FILE [FLAG...] SOURCE...", "Merge profiles into a file or a picture",
     "pprof-upload merge -o flame.html cpu-1.pprof cpu-2.pprof", command_merge},
    {"info", CMD_INFO, "[FLAG...] SOURCE...", "Show what is in profiles",
     "pprof-upload info cpu.pprof", command_info},
    {"compare", CMD_COMPARE, "-base SOURCE [FLAG...] SOURCE...",
     "Tell whether it got slower, and where", "pprof-upload compare -base main/ pr/ -fail_over 10%",
     command_compare},
    {"run", CMD_RUN, "[FLAG...] -- COMMAND [ARG...]", "Profile a command or a process, then upload",
     "pprof-upload run -project_id=my-project -service=bench -- ./bench --fast", command_run},
    {"grab", CMD_GRAB, "[FLAG...]", "Profile live services, then save or upload",
     "pprof-upload grab -url localhost:6060 -component api=debug/pprof -cpu -inuse_space",
     command_grab},
    {"download", CMD_DOWNLOAD, "-o DIR [FLAG...]", "Save a project's profiles",
     "pprof-upload download -project_id=my-project -o archive", command_download},
    {"doctor", CMD_DOCTOR, "[FLAG...] [gs://BUCKET/PREFIX/...]",
     "Check credentials, network and buckets, and upload nothing", "pprof-upload doctor",
     command_doctor},
    {"emulator", CMD_EMULATOR, "-dir DIR [FLAG...]", "Serve as a local stand-in for Cloud Profiler",
     "pprof-upload emulator -dir store -listen 127.0.0.1:8470", command_emulator},
};
const size_t command_count = PPU_COUNT(commands);

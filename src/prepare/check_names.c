/* Warns of a profile whose frames do not show the user's program: nearly all of its weight is
 * inside an interpreter, or most of it has no names. */
#include "base/file.h"
#include "prepare/check.h"
#include "profile/health.h"

#include <fnmatch.h>
#include <math.h>

#define MOSTLY 0.5
#define NEARLY_ALL 0.8

static const struct interpreter {
    const char *language;
    const char *loops[2]; /* These functions run its programs. */
    const char *script;   /* A function of such a program has this in its name or its file. */
    const char *binary;   /* The name of its own file starts so, after any "lib". */
    const char *cure;
} interpreters[] = {
    {"Python",
     {"_PyEval_EvalFrameDefault", "PyEval_EvalFrameEx"},
     ".py",
     "python",
     "record with `pprof-upload run -profiler=python`, or with py-spy"},
    {"Ruby", {"vm_exec_core", "rb_vm_exec"}, ".rb", "ruby", "record with rbspy"},
    {"PHP",
     {"execute_ex", "zend_execute"},
     ".php",
     "php",
     "record with a PHP profiler, such as Excimer"},
    {"Perl",
     {"Perl_runops_standard", "Perl_runops_debug"},
     ".pl",
     "perl",
     "record with Devel::NYTProf"},
    {"Lua", {"luaV_execute", "lj_vm_call"}, ".lua", "lua", "record with a Lua profiler"},
    {"R", {"bcEval", "bcEval_loop"}, ".R", "R.so", "record with Rprof"},
};

/* The file that holds most of the unnamed weight chooses the cure. The first match wins. */
static const char *const cures[][2] = {
    {"*perf-[0-9]*.map*", NULL},
    {"*anon*", NULL},
    {"*JIT*", NULL},
    {"*.test*",
     "go test deletes its binary, so record with `pprof-upload run -profiler=go`, or with "
     "go test -cpuprofile"},
    {"*kernel*", "record as root, or set kernel.kptr_restrict to 0"},
    {"*.so*", "install its debug symbols, or set DEBUGINFOD_URLS or PPROF_BINARY_PATH"},
    {"*", "give the unstripped binary with -binary or PPROF_BINARY_PATH"},
};
static const char jit_cure[] =
    "that is code from a JIT, so record with the runtime's own profiler, as `pprof-upload run "
    "-profiler=node` or `-profiler=java` does";

enum role { ROLE_OTHER, ROLE_LOOP, ROLE_SCRIPT };

/* Gives each function its role. Returns false if none is the interpreter's loop. */
static bool find_roles(const struct ppu_profile *profile, const struct interpreter *interpreter,
                       uint8_t *roles)
{
    struct ppu_bytes loops[] = {ppu_bytes_of(interpreter->loops[0]),
                                ppu_bytes_of(interpreter->loops[1])};
    bool has_loop = false;
    for (size_t i = 1; i < profile->functions.count; i++) {
        struct ppu_bytes name = profile->strings.items[profile->functions.items[i].name];
        bool is_loop = ppu_bytes_equal(name, loops[0]) || ppu_bytes_equal(name, loops[1]);
        roles[i] = is_loop ? ROLE_LOOP : ROLE_OTHER;
        has_loop |= is_loop;
    }
    for (size_t i = 1; i < profile->functions.count && has_loop; i++) {
        const struct ppu_function *function = &profile->functions.items[i];
        if (ppu_bytes_ends(profile->strings.items[function->file], interpreter->script) ||
            ppu_bytes_contains(profile->strings.items[function->name], interpreter->script)) {
            roles[i] = ROLE_SCRIPT;
        }
    }
    return has_loop;
}

static bool is_in_own_binary(const struct ppu_profile *profile, size_t sample,
                             const struct interpreter *interpreter)
{
    uint32_t leaf =
        profile->samples.items[sample].depth ? ppu_sample_frames(profile, sample)[0] : 0;
    uint32_t file = profile->mappings.items[profile->locations.items[leaf].mapping].file;
    struct ppu_bytes name = ppu_bytes_of(ppu_path_base(ppu_profile_text(profile, file)));
    return ppu_bytes_starts(ppu_bytes_skip(name, ppu_bytes_starts(name, "lib") ? 3 : 0),
                            interpreter->binary);
}

/* A sample is internal if its stack has no frame of the user's program, and its leaf is either in
 * the same binary as a loop above it or in the interpreter's own binary. The second case is needed
 * because stacks often break off before the loop. */
static bool is_internal(const struct ppu_profile *profile, size_t sample,
                        const struct interpreter *interpreter, const uint8_t *roles)
{
    const uint32_t *frames = ppu_sample_frames(profile, sample);
    bool is_under_loop = false;
    for (size_t i = 0; i < profile->samples.items[sample].depth; i++) {
        const struct ppu_location *location = &profile->locations.items[frames[i]];
        for (size_t j = 0; j < location->line_count; j++) {
            enum role role = roles[ppu_location_lines(profile, frames[i])[j].function];
            if (role == ROLE_SCRIPT) {
                return false;
            }
            is_under_loop |= role == ROLE_LOOP &&
                             location->mapping == profile->locations.items[frames[0]].mapping;
        }
    }
    return is_under_loop || is_in_own_binary(profile, sample, interpreter);
}

static double internal_share(const struct ppu_profile *profile, size_t column,
                             const struct interpreter *interpreter, const uint8_t *roles)
{
    double all = 0;
    double internal = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        double weight = fabs((double)ppu_sample_values(profile, i)[column]);
        all += weight;
        internal += is_internal(profile, i, interpreter, roles) ? weight : 0;
    }
    return all > 0 ? internal / all : 0;
}

static void warn_of_unnamed(const struct ppu_naming *naming, const struct ppu_notes *notes)
{
    size_t row = 0;
    while (fnmatch(cures[row][0], ppu_path_base(naming->worst_file), 0) != 0) {
        row++;
    }
    ppu_warn_of(notes, PPU_FLAW_UNNAMED,
                "%.0f%% of the frames, with %.0f%% of the self weight, have no name: they are bare "
                "addresses or only a file, most of them in %s; %s",
                100 * naming->unnamed_frames, 100 * naming->unnamed_leaves,
                *naming->worst_file ? naming->worst_file : "an unknown binary",
                cures[row][1] ? cures[row][1] : jit_cure);
}

ppu_status ppu_check_names(const struct ppu_profile *profile, size_t column,
                           const struct ppu_notes *notes, struct ppu_error *err)
{
    PPU_AUTO_FREE uint8_t *roles = ppu_calloc(profile->functions.count, sizeof *roles);
    if (!roles) {
        return ppu_out_of_memory(err);
    }
    for (size_t i = 0; i < PPU_COUNT(interpreters); i++) {
        const struct interpreter *interpreter = &interpreters[i];
        double share = find_roles(profile, interpreter, roles)
                           ? internal_share(profile, column, interpreter, roles)
                           : 0;
        if (share >= NEARLY_ALL) {
            ppu_warn_of(
                notes, PPU_FLAW_INTERPRETER,
                "%.0f%% of the weight is inside the %s interpreter, with no function of the "
                "%s program in its stacks; %s",
                100 * share, interpreter->language, interpreter->language, interpreter->cure);
            return PPU_OK;
        }
    }
    struct ppu_naming naming;
    PPU_TRY(ppu_profile_naming(profile, column, &naming, err));
    if (naming.unnamed_frames >= MOSTLY || naming.unnamed_leaves >= MOSTLY) {
        warn_of_unnamed(&naming, notes);
    }
    return PPU_OK;
}

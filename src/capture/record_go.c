/* Records Go's tests with Go's own profiler. `go test -cpuprofile` takes only one package, so a
 * wrapper, given as -exec, passes the flag to each test binary. */
#include "base/file.h"
#include "base/process.h"
#include "capture/inject.h"
#include "capture/native.h"

#define WRAPPER "go_exec.sh"

enum { GO_HZ = 100 };

/* What follows the name if `word` is that flag, with one dash or two. Else NULL. */
static const char *after_flag(const char *word, const char *flag)
{
    word += word[0] == '-' && word[1] == '-';
    struct ppu_bytes name = {word, strcspn(word, "=")};
    return ppu_bytes_is(name, flag) ? word + name.size : NULL;
}

/* How many of the words, from the first on, are the flag -C and its folder. */
static size_t count_folder_words(char *const *words, size_t count)
{
    const char *rest = count ? after_flag(words[0], "-C") : NULL;
    return !rest ? 0 : *rest ? 1 : PPU_MIN(count, (size_t)2);
}

static bool has_verb(const struct ppu_invocation *invocation, const char *verbs)
{
    size_t at = count_folder_words(invocation->arguments, invocation->count);
    return ppu_bytes_is(invocation->program, "go") && at < invocation->count &&
           ppu_is_one_of(ppu_bytes_of(invocation->arguments[at]), verbs);
}

static bool claims(const struct ppu_invocation *invocation)
{
    return has_verb(invocation, "test run") || ppu_bytes_is(invocation->program, "gotestsum");
}

/* One of the user's flags for the go command. */
struct flag {
    const char *value; /* NULL if it is not given. */
    char **word;       /* The argument that ends with the value. NULL if it is in GOFLAGS. */
};

static struct flag find_flag(struct ppu_recording *recording, const struct ppu_names *goflags,
                             const char *name)
{
    struct flag found = {0};
    for (size_t i = 0; i < goflags->count; i++) {
        const char *rest = after_flag(goflags->items[i], name);
        found.value = rest && *rest ? rest + 1 : found.value;
    }
    struct ppu_invocation go = ppu_invocation_of(&recording->argv);
    char **words = recording->argv.items + recording->argv.count - go.count;
    for (size_t i = 0; has_verb(&go, "test run") && i < go.count; i++) {
        struct ppu_bytes word = ppu_bytes_of(words[i]);
        bool is_package = word.data[0] == '.' || ppu_bytes_ends(word, ".go");
        if (ppu_is_one_of(word, "-args --args --") || (is_package && has_verb(&go, "run"))) {
            break;
        }
        const char *rest = after_flag(words[i], name);
        if (rest && (*rest || ++i < go.count)) {
            found = (struct flag){*rest ? rest + 1 : words[i], &words[i]};
        }
    }
    return found;
}

static ppu_status replace_value(struct flag flag, const char *value, struct ppu_error *err)
{
    char *word = ppu_format("%.*s%s", (int)(flag.value - *flag.word), *flag.word, value);
    if (!word) {
        return ppu_out_of_memory(err);
    }
    free(*flag.word);
    *flag.word = word;
    return PPU_OK;
}

/* `go run` strips its program, unless later flags for the compiler and linker take that back. */
static ppu_status keep_symbols(struct ppu_recording *recording, const struct ppu_names *goflags,
                               const char *name, const char *options, struct ppu_error *err)
{
    struct flag theirs = find_flag(recording, goflags, name);
    bool is_for_some_packages = theirs.value && *theirs.value && *theirs.value != '-';
    if (is_for_some_packages) {
        return PPU_OK;
    }
    PPU_AUTO_FREE char *ours =
        ppu_format("%s%s%s %s", theirs.word ? "" : name, theirs.word ? "" : "=", options,
                   theirs.value ? theirs.value : "");
    if (!ours || theirs.word) {
        return ours ? replace_value(theirs, ours, err) : ppu_out_of_memory(err);
    }
    struct ppu_names *argv = &recording->argv;
    size_t at = argv->count - ppu_invocation_of(argv).count;
    /* Ours follows the verb, and also -C, which must stay the first flag. */
    at += count_folder_words(argv->items + at, argv->count - at) + 1;
    at += count_folder_words(argv->items + at, argv->count - at);
    if (!PPU_RESERVE(*argv, 1)) {
        return ppu_out_of_memory(err);
    }
    memmove(argv->items + at + 1, argv->items + at, (argv->count++ - at) * sizeof *argv->items);
    argv->items[at] = PPU_TAKE(ours);
    return PPU_OK;
}

/* The variable hides what `go env -w` has stored, so Go is asked for the flags in force. */
static ppu_status ask_goflags(const struct ppu_recording *recording, struct ppu_buffer *flags,
                              struct ppu_error *err)
{
    const char *program =
        ppu_command_is(recording, "go") ? recording->invocation.arguments[-1] : "go";
    bool works = false;
    PPU_TRY(ppu_recording_ask(recording, (const char *[]){program, "env", "GOFLAGS", NULL}, flags,
                              &works, err));
    ppu_buffer_add(flags, ppu_bytes_of(works ? NULL : getenv("GOFLAGS")));
    return ppu_buffer_check(flags, err);
}

/* The wrapper takes the place of the user's own -exec, and then runs that. */
static ppu_status add_wrapper(struct ppu_recording *recording, bool is_go_run,
                              struct ppu_error *err)
{
    PPU_AUTO_BUFFER text = {0};
    PPU_TRY(ask_goflags(recording, &text, err));
    struct ppu_bytes theirs = ppu_bytes_trim(ppu_buffer_bytes(&text));
    PPU_AUTO(ppu_names_free) struct ppu_names goflags = {0};
    if (theirs.size) {
        PPU_TRY(ppu_words_split(ppu_buffer_text(&text), &goflags, err));
    }
    const char *fuzz = find_flag(recording, &goflags, "-fuzz").value;
    if (fuzz && *fuzz) {
        return ppu_fail(err, PPU_USAGE, "profile the seed corpus, with -run in place of -fuzz",
                        "Go's profiler cannot record `go test -fuzz`, whose workers would all "
                        "write one file");
    }
    struct flag launcher = find_flag(recording, &goflags, "-exec");
    struct ppu_path wrapper = ppu_path_of("%s/" WRAPPER, recording->folder);
    PPU_TRY(ppu_inject_launcher(recording, launcher.value, err));
    if (launcher.word) {
        PPU_TRY(replace_value(launcher, wrapper.text, err));
    }
    if (is_go_run) {
        PPU_TRY(keep_symbols(recording, &goflags, "-gcflags", "-dwarf=true", err));
        PPU_TRY(keep_symbols(recording, &goflags, "-ldflags", "-s=false -w=false", err));
    }
    PPU_TRY(ppu_inject_file(recording, WRAPPER, ppu_inject_go_exec_sh, err));
    PPU_TRY(ppu_inject_variable(recording, err, "PPU_RUN_HEAP%s",
                                recording->options->heap ? "=1" : ""));
    return ppu_inject_variable(recording, err, "GOFLAGS=%.*s -exec=%s", (int)theirs.size,
                               theirs.data, wrapper.text);
}

/* Only a test binary has a flag that starts Go's profiler, so `go run` needs perf. */
static ppu_status prepare_go_run(struct ppu_recording *recording, bool is_needed,
                                 struct ppu_error *err)
{
    if (is_needed && recording->options->heap) {
        return ppu_fail(err, PPU_USAGE, "use `go test`, or `grab` with net/http/pprof",
                        "-heap: `go run` has no allocation profile");
    }
    ppu_status status = ppu_perf_prepare_runner(recording, "fp", err);
    if (status == PPU_FAILED && is_needed) {
        ppu_error_prefix(err, "`go run` needs perf");
        ppu_error_hint(err, "`go test`, and `grab` with net/http/pprof, need no privileges");
    }
    return status == PPU_FAILED && !is_needed ? PPU_OK : status;
}

static ppu_status start(struct ppu_recording *recording, struct ppu_error *err)
{
    struct ppu_invocation go = recording->invocation;
    if (!has_verb(&go, "run")) {
        if (recording->options->hz && recording->hz != GO_HZ) {
            ppu_note(recording->notes, "-hz does not apply: Go's tests sample at %d Hz", GO_HZ);
        }
        recording->hz = GO_HZ;
    }
    if (!has_verb(&go, "test")) {
        PPU_TRY(prepare_go_run(recording, has_verb(&go, "run"), err));
    }
    PPU_TRY(add_wrapper(recording, has_verb(&go, "run"), err));
    return ppu_recording_hold(recording, err);
}

/* The wrapper leaves a file with a line for each test that it ran without the profiler. */
static ppu_status tell_of_spared_tests(struct ppu_recording *recording, struct ppu_error *err)
{
    struct ppu_path path = ppu_path_of("%s/spared", recording->folder);
    if (!ppu_file_exists(path.text)) {
        return PPU_OK;
    }
    PPU_AUTO_BUFFER text = {0};
    PPU_TRY(ppu_file_read(path.text, SIZE_MAX / 2, &text, recording->cancel, err));
    for (struct ppu_bytes rest = ppu_buffer_bytes(&text); rest.size;) {
        struct ppu_bytes line = ppu_bytes_cut(&rest, '\n');
        ppu_note(recording->notes, "%.*s", PPU_BYTES_ARG(line));
    }
    if (!recording->files.count) {
        recording->why_no_samples =
            "a test that fuzzes or starts Go's CPU profiler itself is not sampled; upload the "
            "profile that it writes, or try -profiler=perf";
    }
    return PPU_OK;
}

static ppu_status finish(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_TRY(ppu_recording_collect(recording, "cpu-*", &recording->files, err));
    PPU_TRY(ppu_recording_mark(recording, "cpu-*", err));
    PPU_TRY(ppu_perf_collect_runs(recording, err));
    PPU_TRY(tell_of_spared_tests(recording, err));
    return ppu_recording_collect(recording, "heap-*", &recording->heap_files, err);
}

const struct ppu_recorder ppu_go_recorder = {
    .name = "go",
    .language = "go",
    .has_heap = true,
    .blind_spots =
        "the go recorder sees only what `go test` and `go run` start, and no test that "
        "crashes or starts the profiler itself; -profiler=perf records the go command itself",
    .role = PPU_ROLE_LEFT_OUT,
    .claims = claims,
    .start = start,
    .finish = finish};

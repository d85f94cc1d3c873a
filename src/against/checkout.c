/* Copies the base as a clone that borrows the objects. A worktree would write into the user's .git,
 * and stay listed there if we were killed. */
#include "against/checkout.h"

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"

#define WORDS(...) ((const char *[]){__VA_ARGS__, NULL})
#define SUBMODULE_MODE "160000 "

enum { MOST_WORDS = 16 };

void ppu_checkout_free(struct ppu_checkout *checkout)
{
    ppu_buffer_free(&checkout->top);
    ppu_buffer_free(&checkout->prefix);
    ppu_buffer_free(&checkout->base_commit);
    ppu_buffer_free(&checkout->head_commit);
}

/* Replaces `out` with what git prints, less its last line end. Gives PPU_FAILED if git fails. */
static ppu_status git(const char *folder, const char *const *words, struct ppu_buffer *out,
                      const struct ppu_cancel *cancel, struct ppu_error *err)
{
    const char *argv[MOST_WORDS] = {"git", "--no-optional-locks",     "-C", folder,
                                    "-c",  "core.hooksPath=/dev/null"};
    for (size_t at = 0; *words; at++) {
        argv[at] = argv[at] ? argv[at] : *words++;
    }
    /* Inside a Git hook these would turn every command on the user's repository. */
    struct ppu_command command = {.argv = argv,
                                  .env = WORDS("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"),
                                  .own_group = true};
    PPU_AUTO_BUFFER complaint = {0};
    struct ppu_exchange exchange = {.output = out, .errors = &complaint, .cancel = cancel};
    int status = 0;
    out->size = 0;
    PPU_TRY(ppu_process_run(&command, &exchange, &status, err));
    out->size -= ppu_bytes_ends(ppu_buffer_bytes(out), "\n");
    ppu_buffer_text(out);
    PPU_TRY(ppu_buffer_check(out, err));
    struct ppu_bytes said = ppu_bytes_trim(ppu_buffer_bytes(&complaint));
    said = ppu_bytes_cut(&said, '\n');
    return status ? ppu_fail(err, PPU_FAILED, NULL, "git: %.*s", PPU_BYTES_ARG(said)) : PPU_OK;
}

static ppu_status resolve(const char *remote, const char *ref, struct ppu_buffer *commit,
                          const struct ppu_cancel *cancel, struct ppu_error *err)
{
    PPU_AUTO_FREE char *name = ppu_format("%s%s^{commit}", remote, ref);
    return name ? git(".", WORDS("rev-parse", "--verify", "--end-of-options", name), commit, cancel,
                      err)
                : ppu_out_of_memory(err);
}

static ppu_status find_merge_base(const char *ref, struct ppu_checkout *checkout,
                                  const struct ppu_cancel *cancel, struct ppu_error *err)
{
    PPU_AUTO_BUFFER commit = {0};
    ppu_status status = resolve("", ref, &commit, cancel, err);
    /* A CI job's clone has the other branches only under the remote's name. */
    status = status == PPU_FAILED ? resolve("origin/", ref, &commit, cancel, err) : status;
    if (status == PPU_FAILED) {
        return ppu_fail(err, PPU_FAILED,
                        "check the name, or fetch it with its history: git fetch origin "
                        "BRANCH:BRANCH; for actions/checkout set fetch-depth: 0",
                        "this repository has no commit called %s", ref);
    }
    PPU_TRY(status);
    status = git(".", WORDS("merge-base", ppu_buffer_text(&commit), "HEAD"), &checkout->base_commit,
                 cancel, err);
    if (status == PPU_FAILED) {
        return ppu_fail(err, PPU_FAILED,
                        "a shallow clone lacks it: git fetch --unshallow; for actions/checkout set "
                        "fetch-depth: 0, and in GitLab GIT_DEPTH: 0",
                        "this repository has no commit that %s and HEAD share", ref);
    }
    return status;
}

ppu_status ppu_checkout_find(const char *ref, struct ppu_checkout *checkout,
                             const struct ppu_cancel *cancel, struct ppu_error *err)
{
    if (git(".", WORDS("rev-parse", "--show-toplevel"), &checkout->top, cancel, err) != PPU_OK) {
        ppu_error_hint(err, "-against needs git, and a working folder inside a repository");
        return err->status;
    }
    PPU_TRY(git(".", WORDS("rev-parse", "--show-prefix"), &checkout->prefix, cancel, err));
    PPU_TRY(resolve("", "HEAD", &checkout->head_commit, cancel, err));
    PPU_TRY(find_merge_base(ref, checkout, cancel, err));
    PPU_AUTO_BUFFER changes = {0};
    PPU_TRY(git(checkout->top.data, WORDS("status", "--porcelain"), &changes, cancel, err));
    checkout->has_changes = changes.size > 0;
    PPU_TRY(git(checkout->top.data,
                WORDS("ls-files", "--others", "--directory", "--no-empty-directory"), &changes,
                cancel, err));
    checkout->is_fresh = !changes.size;
    return PPU_OK;
}

static ppu_status copy_commit(const char *source, const char *commit, const char *target,
                              const struct ppu_cancel *cancel, struct ppu_error *err);

/* A line of `git ls-tree` is "MODE commit ID\tPATH". */
static ppu_status copy_submodule(const char *source, struct ppu_bytes line, const char *target,
                                 const struct ppu_cancel *cancel, struct ppu_error *err)
{
    struct ppu_bytes id = ppu_bytes_skip(ppu_bytes_cut(&line, '\t'), strlen("160000 commit "));
    PPU_AUTO_FREE char *commit = ppu_strndup(id.data, id.size);
    if (!commit) {
        return ppu_out_of_memory(err);
    }
    struct ppu_path from = ppu_path_of("%s/%.*s", source, (int)line.size, line.data);
    struct ppu_path to = ppu_path_of("%s/%.*s", target, (int)line.size, line.data);
    /* One that the user has not checked out stays empty here too. */
    if (ppu_file_exists(ppu_path_of("%s/.git", from.text).text) &&
        copy_commit(from.text, commit, to.text, cancel, err) != PPU_OK) {
        ppu_error_prefix(err, "the base needs commit %.12s of the submodule %.*s", commit,
                         PPU_BYTES_ARG(line));
        ppu_error_hint(err, "fetch its history: git submodule foreach 'git fetch --unshallow || "
                            "git fetch'");
        return err->status;
    }
    return PPU_OK;
}

static ppu_status copy_commit(const char *source, const char *commit, const char *target,
                              const struct ppu_cancel *cancel, struct ppu_error *err)
{
    PPU_AUTO_BUFFER out = {0};
    PPU_TRY(git(".", WORDS("clone", "--quiet", "--shared", "--no-checkout", "--", source, target),
                &out, cancel, err));
    PPU_TRY(git(target, WORDS("checkout", "--quiet", "--detach", commit), &out, cancel, err));
    PPU_TRY(git(target, WORDS("ls-tree", "-r", "-z", commit), &out, cancel, err));
    for (struct ppu_bytes rest = ppu_buffer_bytes(&out); rest.size;) {
        struct ppu_bytes line = ppu_bytes_cut(&rest, '\0');
        if (ppu_bytes_starts(line, SUBMODULE_MODE)) {
            PPU_TRY(copy_submodule(source, line, target, cancel, err));
        }
    }
    return PPU_OK;
}

ppu_status ppu_checkout_make(const struct ppu_checkout *checkout, const char *target,
                             const struct ppu_cancel *cancel, struct ppu_error *err)
{
    /* A partial clone fetches a file only when it is first read, and the copy could not do that. */
    PPU_AUTO_BUFFER out = {0};
    const char *const *read_all = WORDS("diff", "--shortstat", "--no-ext-diff", "--no-textconv",
                                        checkout->base_commit.data, "HEAD", "--");
    PPU_TRY(git(checkout->top.data, read_all, &out, cancel, err));
    return copy_commit(checkout->top.data, checkout->base_commit.data, target, cancel, err);
}

void ppu_checkout_list_ignored(const struct ppu_checkout *checkout, struct ppu_buffer *out)
{
    enum { MOST = 4 };
    PPU_AUTO_BUFFER all = {0};
    (void)!git(checkout->top.data,
               WORDS("ls-files", "--others", "--ignored", "--exclude-standard", "--directory"),
               &all, NULL, &(struct ppu_error){0});
    struct ppu_bytes rest = ppu_buffer_bytes(&all);
    for (int count = 0; rest.size && count < MOST;) {
        struct ppu_bytes name = ppu_bytes_cut(&rest, '\n');
        if (!ppu_bytes_contains(name, "cache")) {
            ppu_buffer_printf(out, "%s%.*s", count++ ? ", " : "", (int)PPU_MIN(name.size, 40u),
                              name.data);
        }
    }
}

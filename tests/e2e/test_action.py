"""The scripts of the GitHub Action."""

import functools
import hashlib
import io
import platform
import re
import shutil
import subprocess
import tarfile

import pytest

import pprof
from conftest import REPOSITORY
from simulation import write_run
from storage_server import StorageServer
from test_against import commit, git
from test_compare import benchmark, output
from web import Reply, unused_port

VERSION = re.search(r"pprof-upload VERSION (\S+)", (REPOSITORY / "CMakeLists.txt").read_text())[1]
TAG, COMMIT = f"v{VERSION}", "c0ffee12" * 5
NAME = f"pprof-upload-{VERSION}-linux-{platform.machine()}"
RELEASE = f"/owner/repo/releases/download/{TAG}"
SUMS, TARBALL = f"{RELEASE}/SHA256SUMS", f"{RELEASE}/{NAME}.tar.gz"
REFS = "/owner/repo.git/info/refs"


@pytest.fixture
def action(binary, environment, tmp_path):
    """Runs the script with these inputs, and returns what it printed."""
    def run_action(status=0, env=None, script="action.sh", folder=tmp_path, **inputs):
        variables = {"INPUT_PROGRAM": str(binary), "RUNNER_TEMP": str(tmp_path),
                     "GITHUB_OUTPUT": tmp_path / "outputs",
                     "GITHUB_STEP_SUMMARY": tmp_path / "summary",
                     **{"INPUT_" + name.upper(): value for name, value in inputs.items()}}
        result = subprocess.run([REPOSITORY / "scripts" / script], cwd=folder, text=True,
                                env=environment | variables | (env or {}), capture_output=True)
        assert result.returncode == status, result.stderr
        return result.stdout
    return run_action


def test_inputs_are_passed_on_unevaluated(action, cloud, tmp_path):
    name = "-a [b] $(touch evaluated).pprof"
    pprof.write(tmp_path / name)
    link = action(sources=f"{name}\r\n\n", service="ci", service_version="`v1`",
                  flags="\n".join(cloud.flags))
    assert re.fullmatch(rf"links<<(.+)\n{re.escape(link)}\1\n", (tmp_path / "outputs").read_text())
    assert "work" in (tmp_path / "summary").read_text() and not (tmp_path / "evaluated").exists()
    deployment = cloud.uploads[0].deployment
    assert (deployment.target, deployment.labels["version"]) == ("ci", "`v1`")


def test_globs_and_flags_with_spaces(action, cloud, tmp_path):
    for name in ("a b/x.pprof", "a b/deep/y.pprof", "a b/z.out"):
        pprof.write(tmp_path / name)
    flags = ["-label a=1 2 -fit -zone eu", "-label 'b=3 -x' -merge=false", "-label=c=4 -y"]
    action(sources="a b/**/*.pprof", flags="\n".join(cloud.flags + flags))
    assert len(cloud.uploads) == 2
    assert {"a": "1 2", "b": "3 -x", "c": "4 -y", "zone": "eu"}.items() <= dict(
        cloud.uploads[0].deployment.labels).items()
    action(status=1, sources="*.nothing", flags="\n".join(cloud.flags))


def test_a_pull_request_is_compared_with_what_main_stored(action, cloud, tmp_path):
    (tmp_path / "go.mod").write_text("module example.com/work\n")
    shutil.copy(REPOSITORY / "bench/subjects/work_test.go", tmp_path)
    inputs = {"run": "go test -bench='Work|None' -benchtime=200ms -count=2", "runs": "3"}
    action(**inputs, flags="\n".join(cloud.flags), env={"HOT_ROUNDS": "2"})
    assert [call.type for call in cloud.uploads] == ["CPU"]
    stored = re.match("profiles=(.*)", (tmp_path / "outputs").read_text())[1]
    storage = StorageServer()
    table = action(status=4, **inputs, upload="false", fail_over="10%",
                   baseline=storage.put_folder(tmp_path / stored, "main/"),
                   env={"HOT_ROUNDS": "200", **storage.env})
    storage.close()
    assert "Wall time per operation of BenchmarkWork: 6 run(s) before and 6 after" in table
    assert re.search(r"FAIL +\(total\)\n.*work\.hot\n", table) and len(cloud.uploads) == 1
    assert "Regression" in (tmp_path / "summary").read_text()

    # Release 1.1.0 stored the results beside the profiles.
    write_run(tmp_path / "old/1/cpu.pprof", benchmark("BenchmarkWork", hot=100))
    (tmp_path / "old/output.txt").write_text(output(BenchmarkWork=10**10).replace("/p", "/work"))
    table = action(sources=stored, upload="false", baseline="old/", fail_over="10%")
    assert "per operation of BenchmarkWork: 3 run(s) before and 6 after" in table


@pytest.fixture
def pull_request(action, no_perf, tmp_path):
    """Checks out its merge commit as actions/checkout does under fetch-depth: 2. The result takes
    the files of main and of the branch, and gives a function that runs the action there."""
    def check_out(main, branch):
        origin, clone = tmp_path / "origin", tmp_path / "clone"
        git(tmp_path, "init", "-b", "main", origin)
        shutil.copy(REPOSITORY / "tests/e2e/programs/gate.c", origin)
        commit(origin, **main)
        git(origin, "switch", "-c", "work")
        commit(origin, **branch)
        commit(origin)
        git(origin, "switch", "main")
        commit(origin, notes="Main has moved on.")
        git(origin, "switch", "--detach")
        git(origin, "merge", "--no-edit", "work")
        git(origin, "update-ref", "refs/pull/1/merge", "HEAD")
        git(tmp_path, "init", clone)
        git(clone, "fetch", "--no-tags", "--depth=2", origin.as_uri(),
            "+refs/pull/1/merge:refs/remotes/pull/1/merge")
        git(clone, "checkout", "refs/remotes/pull/1/merge")
        return functools.partial(action, folder=clone, env=no_perf, against="HEAD^1", run="./gate",
                                 fail_over="20%", service_version="c0ffee")
    return check_out


BUILD = "cc -O1 $(cat flags) gate.c -o gate"


def test_a_slower_pull_request_fails_in_a_shallow_clone(pull_request, cloud, tmp_path):
    action = pull_request({"flags": ""}, {"flags": "-DPERCENT=400"})
    printed = action(status=4, build=BUILD, flags="\n".join(cloud.flags))
    assert "::error title=Slower::" in printed and "hot" in printed and cloud.calls == []
    assert "**Regression:**" in (tmp_path / "summary").read_text()


def test_both_sides_are_uploaded_on_request(pull_request, cloud, tmp_path):
    pull_request({"flags": ""}, {})(build=BUILD, fail_over="", compare_flags="-for 1ms",
                                    upload="true", service="ci", flags="\n".join(cloud.flags))
    assert [upload.deployment.labels["version"][:40] for upload in cloud.uploads] == [
        git(tmp_path / "clone", "rev-parse", name) for name in ("HEAD^1", "HEAD")]
    assert (tmp_path / "outputs").read_text().count("https://") == 2


@pytest.mark.parametrize("inputs", [{"build": "cc -O1 new.c -o gate"},
                                    {"build": "cc -O1 gate.c -o gate", "run": "sh new.sh"}],
                         ids=["build", "command"])
def test_the_pull_request_that_adds_the_benchmark_passes(pull_request, tmp_path, inputs):
    action = pull_request({}, {"new.c": '#include "gate.c"', "new.sh": "exec ./gate"})
    action(**inputs)
    assert "**Pass:** the base has nothing" in (tmp_path / "summary").read_text()
    # Now the tree has a file that no commit holds, so the fault may be that the base lacks that.
    action(status=1, **inputs)


def test_a_base_whose_harness_has_no_benchmark_passes(pull_request, tmp_path):
    action = pull_request({"bench.sh": "./gate"}, {
        "bench.sh": "./gate; echo 'pkg: p'; echo 'BenchmarkNew 9 5 ns/op'"})
    printed = action(build="cc -O1 gate.c -o gate", run="sh bench.sh")
    assert "the base has nothing to compare with yet" in printed


def test_the_first_pull_request_passes_without_a_stored_baseline(action, tmp_path):
    write_run(tmp_path / "pr/cpu.pprof", {("f",): 100})
    (tmp_path / "empty").mkdir()
    (tmp_path / "damaged").write_bytes(b"\x1f\x8b\x08")
    storage = StorageServer()
    elsewhere = storage.put_folder(tmp_path / "pr", "other/")
    gate = functools.partial(action, sources="pr", upload="false", fail_over="5%", env=storage.env)
    for baseline in ("gone", "empty", elsewhere.replace("other/", "main/"),
                     elsewhere.replace("other/", "main")):
        assert "Pass: the base has nothing to compare with yet" in gate(baseline=baseline)
    for baseline in ("damaged", "gs://no-such-bucket/main/"):
        gate(status=1, baseline=baseline)
    storage.close()


def test_undecided_is_explained_and_may_pass(action, tmp_path):
    write_run(tmp_path / "main/cpu.pprof", {("f",): 100})
    write_run(tmp_path / "pr/cpu.pprof", {("f",): 200})
    gate = functools.partial(action, sources="pr", baseline="main", upload="false", fail_over="5%")
    assert re.search("::error title=Undecided::.*fail-undecided: false", gate(status=5))
    assert "::warning title=Undecided::" in gate(fail_undecided="false")


def test_a_cached_program_is_not_built_again(action, binary, tmp_path):
    (tmp_path / "pprof-upload-program").mkdir()
    shutil.copy(binary, tmp_path / "pprof-upload-program/pprof-upload")
    action(script="action-build.sh")
    action(program="", sources=str(pprof.write(tmp_path / "a.pprof")), flags="-local store")
    assert (tmp_path / "store").exists() and not (tmp_path / "pprof-upload-build").exists()


def test_a_cached_program_gets_its_libraries(action, environment, tmp_path):
    """As on a fresh runner, it starts only once packages have been installed."""
    for name, body in {"pprof-upload-program/pprof-upload": f"test -e '{tmp_path}/libraries'",
                       "bin/apt-get": f"touch '{tmp_path}/libraries'", "bin/sudo": 'exec "$@"',
                       "bin/dpkg-query": "false", "bin/cmake": "false"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    action(script="action-build.sh", env={"PATH": f"{tmp_path}/bin:{environment['PATH']}"})
    assert (tmp_path / "libraries").exists()


def advertise(refs):
    """Git's list of refs, as a server sends it."""
    lines = [f"{'0' * 39}1 HEAD\0thin-pack\n", *(f"{id} {name}\n" for name, id in refs.items())]
    return "001e# service=git-upload-pack\n0000" + "".join(
        f"{len(line) + 4:04x}{line}" for line in lines) + "0000"


@pytest.fixture
def download(binary, web, environment, tmp_path):
    """Publishes a release on `web`. The result runs the script as the action at `ref`, and returns
    its output `found`, or its error."""
    program = f'#!/bin/sh\nexec "{binary}" "$@"\n'.encode()
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo(f"{NAME}/bin/pprof-upload")
        member.size, member.mode = len(program), 0o755
        archive.addfile(member, io.BytesIO(program))
    web.routes[TARBALL] = packed.getvalue()
    web.routes[SUMS] = (f"{'0' * 64}  other.deb\n"
                        f"{hashlib.sha256(packed.getvalue()).hexdigest()}  {NAME}.tar.gz\n")

    def run_script(ref=TAG, folder="_actions/owner/repo", server=web.url):
        path = tmp_path / folder / ref
        path.mkdir(parents=True)
        shutil.copy(REPOSITORY / "CMakeLists.txt", path)
        outputs = tmp_path / "download-outputs"
        outputs.write_text("")
        result = subprocess.run(
            [REPOSITORY / "scripts/action-download.sh"], text=True, capture_output=True,
            env=environment | {"GITHUB_ACTION_PATH": path, "GITHUB_SERVER_URL": server,
                               "GITHUB_OUTPUT": outputs, "RUNNER_TEMP": tmp_path})
        found = outputs.read_text().strip()
        assert (result.returncode == 0) == bool(found), result.stderr
        assert (tmp_path / "pprof-upload-program").exists() == (found == "found=true")
        assert not list(tmp_path.glob("pprof-upload-download*"))
        return found or result.stderr

    return run_script


def test_a_tag_runs_the_program_of_its_release(download, action, tmp_path):
    assert download() == "found=true"
    action(program="", sources=str(pprof.write(tmp_path / "a.pprof")), flags="-local store")
    assert len(list(tmp_path.glob("store/profiles/*.pb.gz"))) == 1


@pytest.mark.parametrize("refs, found", [
    ({f"refs/tags/{TAG}": COMMIT}, "true"),
    ({f"refs/tags/{TAG}": "a" * 40, f"refs/tags/{TAG}^{{}}": COMMIT}, "true"),
    ({"refs/heads/main": COMMIT, f"refs/tags/{TAG}": "a" * 40, f"refs/tags/{TAG}-rc": COMMIT},
     "false"),
])
def test_a_commit_is_a_release_if_the_tag_names_it(download, web, refs, found):
    web.routes[REFS] = advertise(refs)
    assert download(COMMIT) == f"found={found}"


@pytest.mark.parametrize("where", [{"ref": "main"}, {"ref": f"fix/{TAG}"}, {"ref": "v0.9.0"},
                                   {"folder": "work/owner/repo"}], ids=str)
def test_other_refs_are_built(download, web, where):
    assert download(**where) == "found=false" and not web.requests


def test_an_unpublished_or_private_release_is_built(download, web):
    del web.routes[SUMS]
    web.routes[REFS] = Reply("who are you?", 401)
    assert download() == download(COMMIT) == "found=false"


@pytest.mark.parametrize("path, reply, words", [
    (TARBALL, "other bytes", "wrong checksum"),
    (TARBALL, Reply("", 404), "lacks"),
    (TARBALL, Reply("cut", 200, {"Content-Length": 99}), "cannot be fetched"),
    (TARBALL, Reply("", 302, {"Location": "/plain"}), "cannot be fetched"),
    (SUMS, "<html>", "does not list"),
    (SUMS, Reply("", 500), "status 500"),
    (SUMS, Reply("", 403), "status 403"),
    (REFS, Reply("", 503), "status 503"),
], ids=lambda value: value.rpartition("/")[2] if isinstance(value, str) else "")
def test_a_fault_is_an_error_and_not_a_build(download, web, path, reply, words):
    web.routes["/plain"], web.routes[path] = web.routes[TARBALL], reply
    assert words in download(COMMIT if path == REFS else TAG)


def test_an_unreachable_server_is_an_error(download):
    assert "cannot be fetched" in download(server=f"http://127.0.0.1:{unused_port()}")


def test_a_passing_fault_is_retried(download, web):
    replies = [web.routes[TARBALL], Reply("busy", 503)]
    web.routes[TARBALL] = lambda request: replies.pop()
    assert download() == "found=true"


def test_a_tag_needs_the_version_and_its_notes():
    def notes(tag):
        return subprocess.run([REPOSITORY / "scripts/release-notes.sh", tag], text=True,
                              capture_output=True)
    changelog = (REPOSITORY / "CHANGELOG.md").read_text()
    assert notes(TAG).stdout.strip() == changelog.split("\n## ")[1].removeprefix(VERSION).strip()
    assert [notes(tag).returncode for tag in (TAG, VERSION, "v1.1.0")] == [0, 1, 1]


def test_the_docs_pin_this_release():
    assert {ref for page in (REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md"))
            for ref in re.findall(r"uses: OWNER/pprof-upload@(\S+)", page.read_text())} == {TAG}

"""What the program writes by itself is private, and what `run` records names no user's folder."""

import json
import shutil
import stat
import sys
from pathlib import Path

import pytest

import pprof
from native import tool
from profiler_server import Refusal
from web import Reply

PROGRAMS = Path(__file__).parent / "programs"
SAVE = ("-upload=false", "-save=out")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_copy_of_a_fetched_profile_is_private(run, web, home):
    web.routes["/debug/pprof/profile"] = lambda _: Reply(pprof.encode(pprof.make_profile()))
    run("-local=store", f"{web.url}/debug/pprof/profile", status=0, umask=0)
    copy, = (home / "pprof").iterdir()
    assert (mode(copy.parent), mode(copy)) == (0o700, 0o600)


def test_a_kept_capture_is_private_and_a_saved_one_is_not(run, cloud, home, tmp_path):
    def refuse(call):
        raise Refusal("PERMISSION_DENIED", "no")

    cloud.api.handler = refuse
    run("run", *cloud.flags, "-save=out", sys.executable, PROGRAMS / "known/app.py", "plain",
        status=125, umask=0)
    assert {mode(path) for path in (tmp_path / "out").iterdir()} == {0o666}
    assert {mode(path) for path in (home / "pprof").iterdir()} == {0o600}


def python_project(folder):
    shutil.copy(PROGRAMS / "known/app.py", folder / "src")
    return (sys.executable, folder / "src/app.py", "plain"), "src/app.py"


def node_project(folder):
    (folder / "src/app.mjs").write_text(
        "function heavy() { for (const end = Date.now() + 300; Date.now() < end;) [{}]; }\n"
        "heavy();\n")
    return ("-heap", "node", "../src/app.mjs"), "src/app.mjs"


def go_project(folder):
    shutil.copy(PROGRAMS / "known/app.go", folder / "src")
    (folder / "go.mod").write_text("module known\ngo 1.19\n")
    (folder / "src/app_test.go").write_text(
        'package main\nimport "testing"\nfunc TestIt(t *testing.T) { heavy() }\n')
    return ("-heap", "go", "test", "-vet=off", "../src"), "src/app.go"


def c_project(folder):
    (folder / "src/app.c").write_text(
        "#include <time.h>\n"
        "void heavy(void) {\n"
        "    while (clock() < CLOCKS_PER_SEC / 3) for (volatile int i = 0; i < 99999; i++) {}\n"
        "}\n"
        "int main(void) { heavy(); }\n")
    tool("cc", "-g", "-o", "build/app", "src/app.c", cwd=folder)
    return ("./app",), "src/app.c"


@pytest.mark.parametrize("recorder, make", [
    ("python", python_project), ("node", node_project), ("go", go_project),
    ("gperftools", c_project), ("perf", c_project)])
def test_two_checkouts_give_one_program(run, home, environment, tmp_path, request, recorder, make):
    """One lies in the home folder. The other is reached through a link, and has a space."""
    if recorder == "perf":
        request.getfixturevalue("perf")
    (tmp_path / "disk").mkdir()
    (tmp_path / "link").symlink_to("disk")
    for side, folder in (("a", home / "first"), ("b", tmp_path / "link/second one")):
        for name in (".git", "src", "build"):
            (folder / name).mkdir(parents=True)
        command, source = make(folder)
        run("run", "-upload=false", f"-save={tmp_path / side}", f"-profiler={recorder}", *command,
            cwd=folder / "build", status=0, timeout=180,
            env={"PWD": folder / "build", "GOFLAGS": "-buildvcs=false", "GOPROXY": "off",
                 "CGO_ENABLED": 0, "GOCACHE": tmp_path / "cache"})
    for path in tmp_path.glob("[ab]/*"):
        text = path.read_text() if path.suffix == ".html" else str(pprof.read(path).string_table)
        assert str(home) not in text and str(tmp_path) not in text, path
        assert f"{environment['TMPDIR']}/pprof-upload-" not in text, path

    before, after = (next(tmp_path.glob(f"{side}/*-cpu-*.pb.gz")) for side in "ab")
    run("merge", "-o", "both.pb", before, after, status=0)
    merged = pprof.read(tmp_path / "both.pb")
    names = merged.string_table
    assert [names[f.filename] for f in merged.function
            if names[f.name].endswith("heavy")] == [source]
    compared, = json.loads(run("compare", "-json", "-base", before, after).stdout)["comparisons"]
    assert [function["presence"] for function in compared["functions"]
            if function["name"].endswith("heavy")] == ["both"]


def test_other_files_in_the_home_folder_start_with_a_tilde(run, home, tmp_path):
    (home / "library.py").write_text("def work():\n    for _ in range(10**7): pass\n")
    (tmp_path / "main.py").write_text("import library\nlibrary.work()\n")
    run("run", *SAVE, sys.executable, "main.py", env={"PYTHONPATH": home}, status=0)
    run("merge", "-o", "out.folded", *tmp_path.glob("out/*.pb.gz"), status=0)
    assert "<module> (main.py:2);work (~/library.py:2) " in (tmp_path / "out.folded").read_text()


@pytest.mark.parametrize("name", ["##[error]X", "a##vso[task.complete]", "</script>", "a\u202eb",
                                  "a\x9b31m"])
@pytest.mark.parametrize("command", [("info",), ("compare", "-base", "."), ("-local=../store",)])
def test_every_json_escapes_what_a_runner_or_terminal_obeys(run, tmp_path, name, command):
    file = name.replace("/", "")
    pprof.write(tmp_path / "in" / file, pprof.make_profile({(name,): [9, 9 * 10**7]}))
    printed = run(*command, "-json", ".", cwd=tmp_path / "in", status=0).stdout
    shown = json.dumps(json.loads(printed), ensure_ascii=False)
    assert name in shown or file in shown
    for text in (printed, *(path.read_text() for path in tmp_path.glob("store/*/*.json"))):
        assert name not in text and file not in text

"""`compare -against`, on real repositories and real runs."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import pprof
from simulation import write_run

BUILD = "-build=cc -O1 $(cat flags) gate.c -o gate"
SPIN = "def spin():\n    sum(range({}))\n"


def git(folder, *words):
    return subprocess.check_output(
        ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c",
         "protocol.file.allow=always", *words], text=True, stderr=subprocess.PIPE,
        env={"PATH": os.environ["PATH"]}).strip()


def commit(folder, **files):
    for name, text in files.items():
        (folder / name.replace("_py", ".py")).write_text(text)
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "-m", "A change")
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def repository(tmp_path):
    """On a branch that left main at the commit that this gives."""
    git(tmp_path, "init", "-b", "main")
    shutil.copy(Path(__file__).parent / "programs/gate.c", tmp_path)
    (tmp_path / ".gitignore").write_text("gate\nout*\n")
    base = commit(tmp_path, flags="")
    git(tmp_path, "switch", "-c", "work")
    return base


@pytest.fixture
def against(run, repository, no_perf, environment):
    """Insists that nothing is left behind. gperftools starts faster than perf."""
    def compare(*words, status, env=None, **options):
        result = run("compare", "-against=main", *words, status=status, timeout=180,
                     env={**no_perf, **(env or {})}, **options)
        assert os.listdir(environment["TMPDIR"]) == []
        return result

    return compare


def test_a_slowdown_fails_and_is_named_and_uploaded(against, repository, cloud, tmp_path):
    """Main has since become slow too, which must not hide it."""
    git(tmp_path, "switch", "main")
    commit(tmp_path, flags="-DPERCENT=900")
    git(tmp_path, "switch", "work")
    head = commit(tmp_path)
    (tmp_path / "flags").write_text("-DPERCENT=300")
    before = git(tmp_path, "status", "--porcelain"), sorted(tmp_path.glob(".git/**/*"))
    report = json.loads(against(BUILD, "-fail_over=10%", "-json", "-o=out.html", "-summary=out.md",
                                "-upload", *cloud.flags, "--", "./gate", status=4).stdout)
    result, = report["comparisons"]
    assert result["total"]["percent"] == pytest.approx(100, abs=30)
    assert result["functions"][0]["name"] == "hot" and report["verdict"] == "regression"
    assert before == (git(tmp_path, "status", "--porcelain"), sorted(tmp_path.glob(".git/**/*")))
    assert "**Regression:**" in (tmp_path / "out.md").read_text()
    assert "the working tree" in (tmp_path / "out.html").read_text()
    assert [upload.deployment.labels["version"] for upload in cloud.uploads] == [
        repository, f"{head}-dirty"]
    totals = [pprof.totals(upload.profile)[1] for upload in cloud.uploads]
    assert totals[1] / totals[0] == pytest.approx(2, abs=0.4) and len(report["links"]) == 2


def test_a_rename_passes_and_nothing_is_uploaded(against, cloud, tmp_path):
    commit(tmp_path, flags="-DHOT=renamed")
    result = against(BUILD, "-fail_over=20%", *cloud.flags, "./gate", status=0)
    assert "at once on one core" in result.stderr and "same binary" not in result.stderr
    assert re.search(r"rule out (a slowdown of over [\d.]+%|any slowdown)", result.stdout)
    assert cloud.calls == []


def test_waiting_does_not_pass_unseen(against, tmp_path):
    commit(tmp_path, flags="-DSLEEP_MILLISECONDS=300")
    result = against(BUILD, "-fail_over=30%", "./gate", status=4)
    assert "in turn" in result.stderr and "slower, FAIL  (wall time)" in result.stdout


def test_sides_that_collide_run_in_turn_until_the_time_limit(against, tmp_path_factory):
    lock = tmp_path_factory.mktemp("lock")
    result = against(BUILD, "-fail_over=0.001%", "-for=1ms", "./gate", lock, status=5)
    assert "cannot run at once" in result.stderr and "time limit" in result.stderr
    assert "both sides are the same commit" in result.stderr and "longer -for" in result.stdout


def test_a_program_that_stops_by_the_clock_cannot_pass(against, tmp_path):
    commit(tmp_path, flags="-DFIXED_SECONDS=1")
    git(tmp_path, "branch", "-f", "main")
    commit(tmp_path, flags="-DFIXED_SECONDS=1 -DPERCENT=200")
    assert "fixed time" in against(BUILD, "-fail_over=20%", "./gate", status=5).stdout


def test_the_same_binary_is_said_to_be_that(against):
    result = against("-build=cc -O1 gate.c -o gate", "-for=1ms", "./gate", status=0)
    assert "both sides are the same binary, gate" in result.stderr


def test_a_command_that_fails_only_now_is_undecided(against, tmp_path):
    commit(tmp_path, flags="-DSTATUS=3")
    result = against(BUILD, "-fail_over=5%", "./gate", status=5)
    assert "| it broke" in result.stderr and "failed in the working tree" in result.stdout


def test_a_command_that_hangs_only_now_is_undecided(against, tmp_path):
    commit(tmp_path, flags="-DSLEEP_MILLISECONDS=1000000")
    result = against(BUILD, "-fail_over=5%", "-for=1ms", "./gate", status=5)
    assert "Killed a run" in result.stderr and "failed in the working tree" in result.stdout


def test_what_the_base_lacks_is_named(against, tmp_path):
    subprocess.run(["cc", "-g", "gate.c", "-o", "gate"], cwd=tmp_path, check=True)
    assert "and so not gate; make the rest with -build" in against("./gate", status=1).stderr
    assert "would be the new code" in against(tmp_path / "gate", status=1).stderr
    assert "-build failed in main" in against("-build=false", "./gate", status=1).stderr


def test_python_runs_the_base_s_own_code_or_nothing(against, tmp_path, tmp_path_factory):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/work.py").write_text(SPIN.format(10**7))
    commit(tmp_path)
    git(tmp_path, "branch", "-f", "main")
    (tmp_path / "src/work.py").write_text(SPIN.format(3 * 10**7))
    command = (sys.executable, "-B", "-c", "import work; work.spin()")
    result = against("-fail_over=20%", *command, env={"PYTHONPATH": tmp_path / "src"}, status=4)
    assert result.stdout.splitlines()[3].endswith("  spin")
    editable = tmp_path_factory.mktemp("site")
    (editable / "sitecustomize.py").write_text(f"import sys; sys.path.append('{tmp_path}/src')")
    result = against(*command, env={"PYTHONPATH": editable}, status=1)
    assert "ran your working tree's src/work.py" in result.stderr and "editable" in result.stderr


@pytest.fixture
def package(repository, tmp_path):
    """Gives a command whose script lies in the repository, and fails if the package has NEW."""
    (tmp_path / "src/work").mkdir(parents=True)
    (tmp_path / "src/work/__init__.py").write_text(SPIN.format(10**7))
    commit(tmp_path, bench_py="import work; work.spin(); raise SystemExit(hasattr(work, 'NEW'))")
    git(tmp_path, "branch", "-f", "main")
    return sys.executable, "-B", "bench.py"


def test_an_installed_copy_of_the_package_is_refused(against, package, tmp_path, tmp_path_factory):
    installed = tmp_path_factory.mktemp("lib") / "site-packages"
    shutil.copytree(tmp_path / "src", installed)
    result = against(*package, env={"PYTHONPATH": installed}, status=1)
    assert "installed copy of src/work/__init__.py" in result.stderr


def test_a_link_to_the_tree_is_seen_through(against, package, tmp_path, tmp_path_factory):
    link = tmp_path_factory.mktemp("links") / "link"
    link.symlink_to(tmp_path)
    (link.parent / "sitecustomize.py").write_text(f"import sys; sys.path.append('{link}/src')")
    result = against(*package, env={"PYTHONPATH": link.parent}, status=1)
    assert "ran your working tree's src/work/__init__.py" in result.stderr
    (tmp_path / "src/work/__init__.py").write_text(SPIN.format(10**7) + "NEW = 1\n")
    against("-fail_over=5%", *package, env={"PYTHONPATH": link / "src"}, status=5)


def test_lost_samples_do_not_go_before_a_larger_cause(run, tmp_path):
    for i in range(5):
        write_run(tmp_path / f"main/{i}.pprof", {("hot",): 10000, ("(not sampled)",): 5})
        write_run(tmp_path / f"pr/{i}.pprof", {("hot",): 10100, ("(not sampled)",): 80})
    result, = json.loads(run("compare", "-base=main", "pr", "-json").stdout)["comparisons"]
    assert [(each["name"], each["self"]["verdict"] == "slower") for each in result["functions"]
            ] == [("hot", False), ("(not sampled)", True)]


def test_the_base_is_built_with_variables_that_name_its_own_tree(against, tmp_path):
    commit(tmp_path, flags="-DSTATUS=3")
    against(BUILD.replace("flags", "$WORKSPACE/flags"), "-fail_over=5%", "./gate",
            env={"WORKSPACE": tmp_path}, status=5)


def test_a_submodule_has_its_older_commit(against, tmp_path, tmp_path_factory):
    library = tmp_path_factory.mktemp("library")
    git(library, "init")
    commit(library, flags="")
    git(tmp_path, "submodule", "add", library, "library")
    commit(tmp_path)
    git(tmp_path, "branch", "-f", "main")
    commit(tmp_path / "library", flags="-DPERCENT=400")
    against(BUILD.replace("flags", "library/flags"), "-fail_over=20%", "./gate", status=4)


def test_a_base_that_cannot_be_had_names_the_cure(run, repository, tmp_path, tmp_path_factory):
    commit(tmp_path)
    assert "fetch it" in run("compare", "-against=gone", "true", status=1).stderr
    shallow = tmp_path_factory.mktemp("shallow")
    git(shallow, "clone", "--depth=1", "--no-single-branch", f"file://{tmp_path}", ".")
    result = run("compare", "-against=main", "true", launcher=["env", "-C", shallow], status=1)
    assert "--unshallow" in result.stderr
    result = run("compare", "-against=main", "true", launcher=["env", "-C", "/"], status=1)
    assert "inside a repository" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_signal_leaves_nothing_behind(start, repository, environment, tmp_path_factory, number):
    started = tmp_path_factory.mktemp("signal") / "started"
    os.mkfifo(started)
    ours = start("compare", "-against=main", "sh", "-c", f"echo $$ >{started}; exec sleep 100")
    command = int(started.read_text())
    ours.send_signal(number)
    assert ours.wait(30) == 1 and os.listdir(environment["TMPDIR"]) == []
    assert not Path(f"/proc/{command}").exists()


@pytest.mark.parametrize("words, message", [
    (["-against=main"], "needs a command"), (["-base=x", "-against=main", "true"], "no -base"),
    (["-base=x", "-build=make", "x"], "need -against")])
def test_wrong_usage(run, words, message):
    assert message in run("compare", *words, status=2).stderr

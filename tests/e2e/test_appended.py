"""Snapshots that were appended to one file, and Go's text beside its protobuf form."""

import json
import re
import shutil
from pathlib import Path

import pytest

import native
import pprof
from samples import FORMATS


@pytest.fixture
def combined(run):
    """The totals that a file's profiles give together, and how many it holds."""
    def describe(path):
        result = run("info", "-json", "-strict", path, status=0)
        profile, = json.loads(result.stdout)["profiles"]
        count = re.search(r"holds (\d+) appended profiles", result.stderr)
        return [column["total"] for column in profile["columns"]], int(count[1]) if count else 1

    return describe


LEVELS = {
    **FORMATS["heap_text"], **FORMATS["go_text"],
    **{name: FORMATS["stack_text"][name] for name in ("threads", "java-heap")},
    "threads without a heading": FORMATS["stack_text"]["threads"].partition(b"\n")[2],
    "jeprof": b"--- symbol\n0x1100 f\n---\n--- heap\n" + FORMATS["heap_text"]["jemalloc"],
}


@pytest.mark.parametrize("name", LEVELS)
def test_appended_levels_give_their_mean(run, tmp_path, name):
    def in_use(content):
        (tmp_path / "in").write_bytes(content)
        run("merge", "-o", "out.pb", "in", status=0)
        return pprof.totals(pprof.read(tmp_path / "out.pb"))[-1]

    assert in_use(LEVELS[name] * 3) == in_use(LEVELS[name])


@pytest.mark.parametrize("snapshot", [
    "--- mutex:\ncycles/second=1000000000\n{0}00 {0} @ 0x11\n#\t0x10\tf+0x1\t/f.go:3\n",
    "--- contentionz 1 ---\ncycles/second=1000000000\nms since reset = {0}\n{0}00 {0} @ 0x11\n"
    "#\t0x10\tf+0x1\t/f.c:3\n",
    "--- contentionz 1 ---\nformat = java\nresolution = nanoseconds\nms since reset = {0}\n"
    "{0}00 {0} @ 0x1\n 0x1 a.B.c (B.java:4)\n"], ids=["go", "gperftools", "java"])
def test_appended_counters_give_their_growth(combined, tmp_path, snapshot):
    (tmp_path / "in").write_text("".join(map(snapshot.format, (10, 13, 17))))
    assert combined("in") == ([7, 700], 3)


def dump(*goroutines):
    return "\n".join(f"goroutine {number} [{'select' if place else 'running'}]:\n"
                     f"main.f{len(goroutines)}()\n\t/f.go:3 +0x1d\nmain.g()\n\t/f.go:9 +0x1d\n"
                     for place, number in enumerate(goroutines))


def test_a_dump_begins_with_the_goroutine_that_wrote_it(run, tmp_path):
    (tmp_path / "dumps").write_text(dump(9, 1) + dump(12, 1, 5) + dump(12, 1, 5, 6))
    run("merge", "-o", "out.pb", "-aggregate=peak", "dumps", status=0)
    assert pprof.stacks(pprof.read(tmp_path / "out.pb")) == {("main.f4", "main.g"): [4]}
    (tmp_path / "dumps").write_text(dump(9, 1) + dump(12, 1, 5))
    run("merge", "-o", "out.pb", "-aggregate=last", "dumps", status=0)
    assert pprof.stacks(pprof.read(tmp_path / "out.pb")) == {("main.f3", "main.g"): [3]}


def test_appending_leaves_what_was_sent_alone(run, cloud, tmp_path):
    for more in (dump(9, 1), "\n" + dump(12, 1, 5, 6), ""):
        with (tmp_path / "dumps").open("a") as file:
            file.write(more)
        run(*cloud.flags, "-journal=journal", "dumps", status=0)
    assert [pprof.totals(upload.profile) for upload in cloud.uploads] == [[2], [4]]


@pytest.fixture(scope="module")
def go(tmp_path_factory):
    """The folder that the program wrote to, and its own counts of goroutines."""
    if not shutil.which("go"):
        pytest.skip("no Go")
    folder = tmp_path_factory.mktemp("snapshots")
    program = native.build_go(Path(__file__).parent / "programs/snapshots.go", folder)
    return folder, [int(line) for line in native.tool(program, cwd=folder).split()]


@pytest.mark.parametrize("name", ["heap", "mutex", "goroutine", "threadcreate"])
def test_go_text_has_the_totals_of_its_protobuf_form(combined, go, name):
    snapshots = [pprof.totals(pprof.read(go[0] / f"{name}{n}.pprof"))[-1] for n in (1, 2, 3)]
    expected = snapshots[-1] - snapshots[0] if name == "mutex" else sum(snapshots) / 3
    totals, count = combined(go[0] / f"{name}.txt")
    assert count == 3 and totals[-1] == pytest.approx(expected, rel=0.2)


def test_real_goroutine_dumps(combined, go):
    totals, count = combined(go[0] / "dump.txt")
    assert count == 3 and totals == pytest.approx([sum(go[1]) / 3], abs=1)


def test_all_that_go_writes_passes_strict(run, go, tmp_path):
    run("-local=store", "-strict", *go[0].glob("*.pprof"), status=0)

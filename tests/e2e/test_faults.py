"""Fails each allocation and each write in turn: the result is an error, or the right one.

PPU_FAULT_RUNS is the most runs for one test, spread evenly; 0 means every one."""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import jfr
import pprof
import samples
import traces
from native import tool
from profiler_server import api
from samples import FORMATS

RUNS = int(os.environ.get("PPU_FAULT_RUNS", 16))
FOREVER = 1 << 40
PROGRAMS = Path(__file__).parent / "programs"
CAUSE = re.compile("out of memory|No space left")
UPLOAD = ["-project_id=my-project", "-service_version=1", "-retry_for=0"]
SCENARIOS = {
    "merge": ["merge", "-o", "out/all.pb.gz", "-jobs=2", "in/cpu", "in/perf", "in/binary"],
    "archive": ["merge", "-o", "out/all.folded", "in/all.tgz"],
    "subtract": ["merge", "-o", "out/all.svg", "-base=in/perf", "-focus=a", "-drop_labels",
                 "in/cpu"],
    "info": ["info", "-json", "in/cpu", "in/heap", "in/v8", "in/ior", "in/jfr", "in/chrome",
             "in/samply"],
    "page": ["merge", "-o", "out/all.html", "in/cpu"],
    "journal": [*UPLOAD, "-local=out/store", "-journal=out/journal", "-merge=false", "in/cpu",
                "in/heap"],
    "fit": [*UPLOAD, "-local=out/store", "-max_upload_size=400", "in/wide"],
    "windows": [*UPLOAD, "-local=out/store", "-merge_window=1h", "in/cpu", "in/cpu-later"],
}


@pytest.fixture(scope="session")
def binary(binary):
    path = binary.parent / "tests/pprof-upload-faulty"
    if not path.exists():
        pytest.skip("needs a build with -DPPU_TESTS=ON")
    return path


def write_inputs(folder):
    cpu, later = FORMATS["pprof"]["cpu"], samples.cpu_profile()
    later.time_nanos += 10**13
    wide = pprof.make_profile({(f"f{i * 7919:x}", "main"): [i, i] for i in range(1, 60)})
    archive = samples.tar({"a": cpu, "README": b"words", "b.zip": samples.zip_of({"c": cpu})})
    inputs = {"cpu": gzip.compress(cpu), "cpu-later": pprof.encode(later),
              "wide": pprof.encode(wide), "all.tgz": gzip.compress(archive),
              "perf": FORMATS["perf_script"]["clock"], "binary": FORMATS["cpu_binary"]["64-bit"],
              "heap": FORMATS["heap_text"]["gperftools"], "v8": FORMATS["json"]["v8"],
              "ior": FORMATS["ior"]["recording"], "jfr": gzip.compress(jfr.SEEDS["jdk"]),
              "chrome": traces.SEEDS["chrome"]["array"].encode(),
              "samply": traces.SEEDS["firefox"]["49"].encode()}
    folder.mkdir()
    for name, content in inputs.items():
        (folder / name).write_bytes(content)


def stored_profile(path):
    profile = pprof.read(path)
    profile.time_nanos = 0
    return profile.SerializeToString()


def results(out):
    """What a run left, without the times of upload. Insists that each file is whole."""
    files = [path for path in out.rglob("*") if path.is_file()]
    assert not [path for path in files if path.name.startswith(".") or ".tmp" in path.name]
    found = {path.read_bytes() for path in out.glob("all.*")}
    for path in files:
        if path.suffix == ".html":
            assert path.read_text().rstrip().endswith("</html>")
        elif path.suffix == ".json":
            assert json.loads(path.read_text())["size"] == path.with_suffix(".pb.gz").stat().st_size
            found.add(stored_profile(path.with_suffix(".pb.gz")))
    return found


def sweep(count, runs=RUNS):
    stride = -(-count // runs) if runs else 1
    return range(count, 0, -stride)


@pytest.fixture
def with_fault(run, tmp_path):
    """Runs with an empty folder out/. Returns the result and the count of calls of that kind."""
    def run_with_fault(arguments, kind, first, length):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        (tmp_path / "out").mkdir()
        # A run would resume the default journal of one that failed after its upload.
        shutil.rmtree(tmp_path / "state", ignore_errors=True)
        result = run(*arguments, env={"PPU_FAULT": f"{kind} {first} {length}",
                                      "XDG_STATE_HOME": tmp_path / "state",
                                      "PPU_FAULT_COUNT": tmp_path / "count"})
        return result, int.from_bytes((tmp_path / "count").read_bytes(), sys.byteorder)

    write_inputs(tmp_path / "in")
    return run_with_fault


faults = pytest.mark.parametrize("kind, length", [
    ("allocation", 1), ("allocation", FOREVER), ("write", 1), ("write", FOREVER)])


@faults
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_an_error_or_the_right_result(run, with_fault, tmp_path, scenario, kind, length):
    arguments, out = SCENARIOS[scenario], tmp_path / "out"
    sound, count = with_fault(arguments, kind, 0, 0)
    expected = results(out)
    assert sound.returncode == 0 and count and (expected or scenario == "info"), sound.stderr
    failures = 0
    for first in sweep(count):
        result, _ = with_fault(arguments, kind, first, length)
        shown = f"{kind} {first} of {count}: {result.stderr}"
        if result.returncode == 0:
            assert results(out) == expected, shown
            assert scenario != "info" or result.stdout == sound.stdout, shown
            continue
        failures += 1
        assert result.returncode == 1, shown
        assert CAUSE.search(result.stderr), shown
        assert results(out) <= expected, shown
        if scenario == "journal":
            run(*arguments, status=0)
            assert results(out) == expected, shown
            assert len(list(out.glob("store/profiles/*.json"))) == len(expected), shown
    assert failures


def test_a_warning_is_listed_or_the_run_fails(with_fault, tmp_path):
    (tmp_path / "below").write_bytes(pprof.encode(pprof.make_profile({("f",): [-1, -1]})))
    arguments = ["info", "-json", "-jobs=1", "below"]
    sound, count = with_fault(arguments, "allocation", 0, 0)
    assert json.loads(sound.stdout)["warnings"]
    for first in sweep(count, 0):
        result, _ = with_fault(arguments, "allocation", first, 1)
        assert result.stdout == sound.stdout or (result.returncode and CAUSE.search(result.stderr))


@pytest.mark.parametrize("length", [1, FOREVER])
def test_an_upload_with_a_key_and_a_url(with_fault, cloud, web, length):
    web.routes["/profile"] = FORMATS["pprof"]["cpu"]
    arguments = [*cloud.flags, "-retry_for=0", "-symbolize=none", f"{web.url}/profile"]
    sound, count = with_fault(arguments, "allocation", 0, 0)
    assert sound.returncode == 0, sound.stderr
    expected = pprof.stacks(cloud.uploads[0].profile)
    for first in sweep(count):
        before = len(cloud.uploads)
        result, _ = with_fault(arguments, "allocation", first, length)
        arrived = [pprof.stacks(call.profile) for call in cloud.uploads[before:]]
        shown = f"allocation {first} of {count}: {result.stderr}"
        assert arrived == [expected] or (result.returncode and not arrived), shown
        assert result.returncode == 0 or "out of memory" in result.stderr, shown


def saved_profiles(out):
    """The stacks of each saved profile. Insists that each file is whole."""
    assert not list(out.rglob(".*"))
    return sorted(sorted(map(str, pprof.stacks(pprof.read(path)).items()))
                  for path in out.rglob("*.pb.gz"))


def check_saving(with_fault, out, arguments, kind, length, after_failure=lambda expected: None):
    sound, count = with_fault(arguments, kind, 0, 0)
    expected = saved_profiles(out)
    assert sound.returncode == 0 and expected, sound.stderr
    failures = 0
    for first in sweep(count):
        result, _ = with_fault(arguments, kind, first, length)
        shown = f"{kind} {first} of {count}: {result.stderr}"
        if result.returncode == 0:
            assert saved_profiles(out) == expected, shown
            continue
        failures += 1
        assert result.returncode == 1 and CAUSE.search(result.stderr), shown
        assert all(profile in expected for profile in saved_profiles(out)), shown
        after_failure(expected)
    assert failures


@faults
def test_grab(with_fault, web, tmp_path, kind, length):
    web.routes.update({"/p/profile": FORMATS["pprof"]["cpu"], "/p/heap": pprof.encode(
        pprof.make_profile({("grow", "main"): [1, 2, 3, 4]}, pprof.HEAP))})
    check_saving(with_fault, tmp_path / "out", [
        "grab", f"-component=api={web.url}/p", "-cpu", "-inuse_space", "-symbolize=none", "-o=out"],
        kind, length)


@faults
def test_download(run, with_fault, cloud, tmp_path, kind, length):
    cloud.api.page_size = 2
    cloud.api.stored += [api.Profile(
        profile_type=1, deployment={"target": "a", "labels": {"b": "c"}},
        profile_bytes=pprof.encode(pprof.make_profile({("f",): [n, n]}))) for n in (1, 2, 3)]
    arguments = ["download", *cloud.flags, "-retry_for=0", "-o=out"]

    def a_rerun_completes(expected):
        run(*arguments, status=0)
        assert saved_profiles(tmp_path / "out") == expected
        assert len(list(tmp_path.glob("out/profiles/*.json"))) == len(expected)

    check_saving(with_fault, tmp_path / "out", arguments, kind, length, a_rerun_completes)


@faults
def test_run(with_fault, tmp_path, kind, length):
    tool("gcc", "-O2", PROGRAMS / "job.c", PROGRAMS / "spin.c", "-o", tmp_path / "job")
    arguments = ["run", "-profiler=gperftools", "-symbolize=none", "-upload=false", "-save=out",
                 "--", "./job"]
    sound, count = with_fault(arguments, kind, 0, 0)
    assert sound.returncode == 0, sound.stderr
    failures = 0
    # No two recordings are equal, so a fault near the end may not fire.
    for first in sweep(count, RUNS // 2):
        result, _ = with_fault(arguments, kind, first, length)
        shown = f"{kind} {first} of {count}: {result.stderr}"
        saved = saved_profiles(tmp_path / "out")
        if result.returncode == 0:
            assert len(saved) == 1 and saved[0], shown
            continue
        failures += 1
        assert result.returncode == 125 and CAUSE.search(result.stderr), shown
        for kept in re.findall(r"is kept in (\S+)", result.stderr):
            assert os.path.exists(kept), shown
    assert failures


@faults
def test_the_library(binary, environment, tmp_path, kind, length):
    (tmp_path / "cpu").write_bytes(FORMATS["pprof"]["cpu"])

    def call_with_fault(first):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        result = subprocess.run(
            [binary.with_name("hooks-faulty"), "enable,trace,save,dir=out/traces", "trace,1",
             "enable,profile,save,dir=units", "begin,2", "end,2", "disable,profile,save",
             "send,cpu,local=out/store,retry_for=0,label=a=b"],
            cwd=tmp_path, text=True, capture_output=True, timeout=60,
            env={**environment, "PPU_FAULT": f"{kind} {first} {length}",
                 "PPU_FAULT_COUNT": "count"})
        assert (result.returncode, result.stderr) == (0, ""), f"{kind} {first}"
        return result.stdout

    assert "failed" not in call_with_fault(FOREVER)
    expected = saved_profiles(tmp_path / "out")
    count = int.from_bytes((tmp_path / "count").read_bytes(), sys.byteorder)
    failures = 0
    for first in sweep(count):
        said = call_with_fault(first)
        shown = f"{kind} {first} of {count}: {said}"
        if "failed" in said:
            failures += 1
            assert CAUSE.search(said), shown
        else:
            assert (tmp_path / "out/traces/trace_prof1.trace").read_bytes() == b"a\0b", shown
        if "send failed" not in said:
            assert saved_profiles(tmp_path / "out") == expected != [], shown
    assert failures

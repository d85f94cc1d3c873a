"""Fails each allocation and each write in turn: the result is an error, or the right one.

PPU_FAULT_RUNS is the most runs for one test, spread evenly; 0 means every one."""

import gzip
import json
import os
import re
import shutil
import sys

import pytest

import pprof
import samples
from samples import FORMATS

RUNS = int(os.environ.get("PPU_FAULT_RUNS", 16))
FOREVER = 1 << 40
UPLOAD = ["-project_id=my-project", "-service_version=1", "-retry_for=0"]
SCENARIOS = {
    "merge": ["merge", "-o", "out/all.pb.gz", "-jobs=2", "in/cpu", "in/perf", "in/binary"],
    "archive": ["merge", "-o", "out/all.folded", "in/all.tgz"],
    "subtract": ["merge", "-o", "out/all.svg", "-base=in/perf", "-focus=a", "-drop_labels",
                 "in/cpu"],
    "info": ["info", "-json", "in/cpu", "in/heap", "in/v8", "in/ior"],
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
              "ior": FORMATS["ior"]["recording"]}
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


def sweep(count):
    stride = -(-count // RUNS) if RUNS else 1
    return range(count, 0, -stride)


@pytest.fixture
def with_fault(run, tmp_path):
    """Runs with an empty folder out/. Returns the result and the count of calls of that kind."""
    def run_with_fault(arguments, kind, first, length):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        (tmp_path / "out").mkdir()
        result = run(*arguments, env={"PPU_FAULT": f"{kind} {first} {length}",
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
        assert re.search("out of memory|No space left", result.stderr), shown
        assert results(out) <= expected, shown
        if scenario == "journal":
            run(*arguments, status=0)
            assert results(out) == expected, shown
            assert len(list(out.glob("store/profiles/*.json"))) == len(expected), shown
    assert failures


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

"""Each use of threads gives what one thread gives. scripts/test.sh repeats these under TSan."""

import json
import random

import pytest

import pprof
from profiler_server import Refusal

COUNT = 24
HOUR = 3600 * 10**9


@pytest.fixture
def inputs(tmp_path):
    """A folder of profiles, four to an hour. Profile N has N times the samples of the first."""
    for number in range(1, COUNT + 1):
        stacks = {(f"f{i}", 0x1000 + i % 7, "main"): [number, number] for i in range(50)}
        pprof.write(tmp_path / f"in/{number:02}", pprof.make_profile(
            stacks, time_nanos=400_000 * HOUR + (number - 1) * HOUR // 4,
            mappings=[(0x1000, 0x2000, 0, "/missing", "")]))
    return "in"


def totals(profiles):
    return sorted(pprof.totals(profile)[0] // 50 for profile in profiles)


def test_merging_with_several_jobs(run, inputs, tmp_path):
    (tmp_path / "in/damaged").write_bytes(pprof.encode(pprof.make_profile())[:-9])
    for jobs in (1, 4):
        run("merge", "-o", f"{jobs}.pb.gz", f"-jobs={jobs}", "-keep_going", inputs, status=3)
    assert (tmp_path / "1.pb.gz").read_bytes() == (tmp_path / "4.pb.gz").read_bytes()
    assert totals([pprof.read(tmp_path / "4.pb.gz")]) == [COUNT * (COUNT + 1) // 2]


def test_a_failure_stops_all_jobs(run, inputs, tmp_path):
    (tmp_path / "in/10").write_bytes(pprof.encode(pprof.make_profile())[:-9])
    assert "in/10" in run("merge", "-o", "out.pb", "-jobs=4", inputs, status=1).stderr


def test_compressing_a_large_profile(run, tmp_path):
    names = [random.Random(i).randbytes(2000).hex() for i in range(2500)]
    (tmp_path / "in").write_text("".join(f"main;{name} 1\n" for name in names))
    run("merge", "-o", "out.pb.gz", "in", status=0)
    assert pprof.stacks(pprof.read(tmp_path / "out.pb.gz")) == {(n, "main"): [1] for n in names}


def test_windows(run, cloud, inputs):
    run(*cloud.flags, "-merge_window=1h", "-jobs=4", "-parallel=3", inputs, status=0)
    assert totals(call.profile for call in cloud.uploads) == [16 * n + 10 for n in range(6)]


def test_parallel_uploads_with_retries_and_a_journal(run, cloud, inputs):
    def refuse_two(call):
        if call.number in (3, 9):
            raise Refusal("UNAVAILABLE" if call.number == 3 else "UNAUTHENTICATED")

    cloud.api.handler = refuse_two
    result = run(*cloud.flags, "-merge=false", "-jobs=4", "-parallel=4", "-rate=60000", "-json",
                 "-journal=journal", "-save=saved", "-summary=summary", inputs, status=0)
    assert totals(call.profile for call in cloud.uploads) == list(range(1, COUNT + 1))
    assert len(json.loads(result.stdout)["uploads"]) == COUNT


def test_parallel_uploads_to_the_built_in_emulator(run, inputs, tmp_path):
    run("-local=store", "-merge=false", "-parallel=4", inputs, status=0)
    stored = map(pprof.read, tmp_path.glob("store/profiles/*.pb.gz"))
    assert totals(stored) == list(range(1, COUNT + 1))

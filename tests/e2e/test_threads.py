"""Each use of threads gives what one thread gives. scripts/test.sh repeats these under TSan."""

import json
import random
import zlib
from collections import Counter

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


def test_inputs_are_looked_up_in_sums_that_grow_meanwhile(run, cloud, tmp_path):
    """Each has known stacks and new ones, and its binary at another address."""
    expected = {pprof.CPU: Counter(), pprof.CONTENTION: Counter()}
    for number in range(60):
        rng, start = random.Random(number), 0x10000 * (number // 2 + 1)
        columns = list(expected)[number % 2]
        samples = []
        for _ in range(600):
            name, offset = f"f{rng.randrange(20 + 10 * number)}", rng.randrange(3)
            label, count = rng.choice("ab"), rng.randrange(1, 9)
            samples.append(((name, start + offset), [count, count], {"who": label}))
            expected[columns][(name, 0x10000 + offset), (("who", label),)] += count
        pprof.write(tmp_path / f"in/{number:02}", pprof.make_profile(
            samples, columns, mappings=[(start, start + 0x1000, 0, "/missing", "")]))
    run(*cloud.flags, "-symbolize=none", "-jobs=6", "in", status=0)
    arrived = {pprof.columns(call.profile): pprof.stacks(call.profile, with_labels=True)
               for call in cloud.uploads}
    assert arrived == {columns: {key: [count, count] for key, count in sums.items()}
                       for columns, sums in expected.items()}


def test_a_large_profile_is_one_gzip_member_whatever_the_jobs(run, tmp_path):
    names = [random.Random(i).randbytes(2000).hex() for i in range(2500)]
    (tmp_path / "in").write_text("".join(f"main;{name} 1\n" for name in names))
    run("merge", "-o", "1.pb.gz", "-jobs=1", "in", status=0)
    run("merge", "-o", "4.pb.gz", "-jobs=4", "1.pb.gz", status=0)
    assert (tmp_path / "1.pb.gz").read_bytes() == (tmp_path / "4.pb.gz").read_bytes()
    member = zlib.decompressobj(wbits=31)
    profile = pprof.parse(member.decompress((tmp_path / "4.pb.gz").read_bytes()))
    assert member.eof and not member.unused_data
    assert pprof.stacks(profile) == {(name, "main"): [1] for name in names}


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

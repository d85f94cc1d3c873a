"""Every input's weight arrives once, and the report says truly what arrived."""

import json
import os
import random
import signal
import time

import pytest

import pprof
from pprof import CONTENTION, HEAP, make_profile, write
from profiler_server import Refusal

HOUR = 3600 * 10**9
START = (time.time_ns() // HOUR - 24) * HOUR
QUOTA = Refusal("RESOURCE_EXHAUSTED", "quota per day")


class Service:
    """Keeps one profile for each time, as the real service is said to. `faults` lists what the next
    calls meet: None, a Refusal, "lost" (it arrives, and the reply does not), or a function."""

    def __init__(self, cloud):
        self.profiles, self.faults = {}, []
        self.lock = cloud.api.lock
        cloud.api.handler = self.handle

    def handle(self, call):
        with self.lock:
            fault = self.faults.pop(0) if self.faults else None
            if isinstance(fault, Refusal):
                raise fault
            key = call.deployment.target, call.type, call.profile.time_nanos // 1000
            is_new = key not in self.profiles
            self.profiles.setdefault(key, call.profile)
        if callable(fault):
            fault()
        if fault:
            raise Refusal("UNAVAILABLE", "the reply is lost")
        if not is_new:
            raise Refusal("ALREADY_EXISTS")

    def weights(self, kind=None):
        """{leaf function: the sum of the last column}"""
        sums = {}
        for key, profile in self.profiles.items():
            for stack, values in pprof.stacks(profile).items() if kind in (None, key[1]) else ():
                sums[stack[0]] = sums.get(stack[0], 0) + values[-1]
        return sums


@pytest.fixture
def service(cloud):
    return Service(cloud)


@pytest.fixture
def add(tmp_path):
    """Writes in/NAME, whose one function is NAME too."""
    def add_input(name, weight=10, minute=0, columns=pprof.CPU, function=None, **fields):
        return write(tmp_path / "in" / name, make_profile(
            {(function or name,): [weight] * len(columns)}, columns,
            time_nanos=START + minute * 60 * 10**9, **fields))
    return add_input


def states(result):
    return [upload["status"] for upload in json.loads(result.stdout)["uploads"]]


def stored(folder):
    return sorted(pprof.totals(pprof.read(path))[-1] for path in folder.glob("profiles/*.pb.gz"))


@pytest.mark.parametrize("faults", [[], [QUOTA]])
def test_another_profile_s_time_is_a_collision(run, cloud, service, add, faults):
    flags = [*cloud.flags, "-service_version=v1", "-keep_time"]
    run(*flags, "-journal=first", add("a"), status=0)
    service.faults += faults
    for _ in faults:
        assert states(run(*flags, "-journal=second", "-json", add("b"), status=1)) == ["failed"]
    result = run(*flags, "-journal=second", "-json", add("b"), status=0)
    assert json.loads(result.stdout)["uploads"][0]["time_nanos"] == START + 1000
    assert "already had a profile" in result.stderr
    assert states(run(*flags, "-journal=second", "-json", "in/b", status=0)) == ["already_uploaded"]
    assert service.weights() == {"a": 10, "b": 10}


def test_a_per_minute_refusal_does_not_make_a_collision_an_arrival(run, cloud, service, add):
    run(*cloud.flags, "-keep_time", add("a"), status=0)
    service.faults += [Refusal("ABORTED", "busy")]
    run(*cloud.flags, "-keep_time", add("b"), status=0)
    assert service.weights() == {"a": 10, "b": 10}


def test_the_search_for_a_free_time_ends(run, cloud, add):
    def refuse(call):
        raise Refusal("ALREADY_EXISTS")
    cloud.api.handler = refuse
    result = run(*cloud.flags, "-json", "-keep_time", add("a"), status=1)
    assert states(result) == ["failed"] and "no free time" in result.stderr
    assert len({call.profile.time_nanos for call in cloud.calls}) == len(cloud.calls) == 33


@pytest.mark.parametrize("flags", [[], ["-keep_time"]])
def test_six_jobs_at_once_store_every_profile(start, add, tmp_path, flags):
    for number in range(1, 241):
        add(f"{number % 6}/{number}", number, function="f")
    jobs = [
        start("-local=store", "-service_version=v1", "-merge=false", "-quiet", *flags, f"in/{job}")
        for job in range(6)
    ]
    assert [job.wait(120) for job in jobs] == [0] * 6
    assert stored(tmp_path / "store") == list(range(1, 241))


def test_a_lost_reply_and_then_a_refusal_is_in_doubt(run, cloud, service, add):
    refusal = Refusal("INVALID_ARGUMENT", "no")
    flags = [*cloud.flags, "-json", "-keep_going", "-merge=false", "-journal=j", "in"]
    add("a"), add("b")
    service.faults += ["lost", refusal]
    assert states(run(*flags, status=3)) == ["in_doubt", "uploaded"]
    service.faults += [refusal]
    assert states(run(*flags, status=3)) == ["in_doubt", "already_uploaded"]
    assert states(run(*flags, status=0)) == ["uploaded", "already_uploaded"]
    assert service.weights() == {"a": 10, "b": 10}


def test_a_rerun_completes_the_local_sinks(run, cloud, service, add, tmp_path):
    flags = [*cloud.flags, "-journal=j", "-save=saved", "-exec=sh -c 'cat mended >>log'", add("a")]
    (tmp_path / "saved").write_text("a file is in the way")
    assert "-journal resumes" in run(*flags, status=1).stderr
    (tmp_path / "saved").unlink()
    run(*flags, status=1)
    (tmp_path / "mended").write_text("ran\n")
    for _ in range(2):
        run(*flags, status=0)
    assert (tmp_path / "log").read_text() == "ran\n" and len(cloud.calls) == 1
    assert [path.read_bytes() for path in tmp_path.glob("saved/*.pb.gz")] == [
        cloud.calls[0].request.profile.profile_bytes]


def test_one_journal_fills_a_second_folder(run, add, tmp_path):
    add("a", 1), add("b", 2)
    for folder in "one", "two", "one", "two":
        run("-journal=j", "-merge=false", "-local", folder, "in", status=0)
        assert stored(tmp_path / folder) == [1, 2]


def test_saving_replaces_no_file(run, tmp_path):
    flags = ["-upload=false", "-save=out", "-keep_time",
             write(tmp_path / "p", make_profile(time_nanos=START))]
    run(*flags, status=0)
    next(tmp_path.glob("out/*.pb.gz")).unlink()
    (page,) = tmp_path.glob("out/*")
    page.write_text("mine")
    run(*flags, status=0)
    assert page.read_text() == "mine" and len(os.listdir(tmp_path / "out")) == 3


@pytest.mark.parametrize("sources", [["in"], ["in/a", "in/.pprof-upload-0123456789abcdef.tmp"]])
def test_a_file_left_by_a_kill_is_no_input(run, add, tmp_path, sources):
    add("a")
    stale = add(".pprof-upload-0123456789abcdef.tmp")
    run("merge", "-o", "all.pb.gz", *sources, status=0)
    assert pprof.totals(pprof.read(tmp_path / "all.pb.gz")) == [10, 10] and not stale.exists()


@pytest.mark.parametrize("output", ["-save=in", "-local=in", "-save=in/saved", "-local=in/store"])
@pytest.mark.parametrize("listed", [False, True])
def test_a_command_never_reads_its_own_output(run, add, tmp_path, output, listed):
    add("a")
    for _ in range(3):
        names = "\n".join(str(path) for path in [tmp_path / "in", *(tmp_path / "in").rglob("*")])
        run(output, "-local=store" if "save" in output else "-merge",
            "-files_from=-" if listed else "in", stdin=names, status=0)
    assert [pprof.totals(pprof.read(path)) for path in tmp_path.glob("in/**/*.pb.gz")] == [
        [10, 10]] * 3


@pytest.mark.parametrize("sources, listed, total", [
    ([], "in\nin/a\nin/sub\nin/sub/b", 3), ([], "in/sub/b\nin/a\nin/a\nin", 3),
    (["in", "in/sub"], "", 3), (["in", "in/a"], "", 3), (["in/a", "in"], "", 3),
    (["in/a", "in/a", "in"], "", 4)])
def test_a_file_that_is_reached_twice_counts_once(run, add, tmp_path, sources, listed, total):
    add("a", 1), add("sub/b", 2)
    (tmp_path / "in/sub/link").symlink_to("../a")
    result = run("merge", "-o=all.pb.gz", "-files_from=-", *sources, stdin=listed, status=0)
    assert pprof.totals(pprof.read(tmp_path / "all.pb.gz"))[0] == total
    assert "reached twice" in result.stderr


@pytest.mark.parametrize("merging", ["-merge", "-merge=false", "-merge_window=1h"])
def test_repaired_renamed_and_added_files(run, cloud, service, add, merging):
    flags = [*cloud.flags, merging, "-journal=j", "-keep_going", "in"]
    paths = [add(name) for name in "abcd"]
    paths[2].write_bytes(paths[2].read_bytes()[:-9])
    run(*flags, status=3)
    add("c")
    run(*flags, status=0)
    paths[0].rename(paths[0].with_name("z"))
    assert set(states(run(*flags, "-json", status=0))) == {"already_uploaded"}
    add("bb"), add("copy", function="d")
    run(*flags, status=0)
    assert service.weights() == {"a": 10, "b": 10, "bb": 10, "c": 10, "d": 20}


@pytest.mark.parametrize("in_use", [0, 10])
def test_both_halves_of_a_heap_profile_are_topped_up(run, cloud, service, tmp_path, in_use):
    for name in "abc":
        write(tmp_path / "in" / name, make_profile({(name,): [7, 7, in_use, in_use]}, HEAP,
                                                   default_sample_type="alloc_space"))
        fails = name == "b" and in_use > 0
        service.faults += [None, QUOTA] if fails else []
        run(*cloud.flags, "-journal=j", "in", status=int(fails))
    assert service.weights("HEAP_ALLOC") == dict.fromkeys("abc", 7)
    assert service.weights("HEAP") == dict.fromkeys("abc" if in_use else "", 10)


@pytest.mark.parametrize("flags", [["-aggregate=mean"], ["-aggregate=last"], ["-aggregate=peak"],
                                   ["-merge_window=1h"], ["-base=base"]])
def test_what_cannot_be_topped_up_is_not_sent_twice(run, cloud, service, add, tmp_path, flags):
    write(tmp_path / "base", make_profile({("f",): [1] * 4}, HEAP))
    add("a", 10, 1, HEAP, "f"), add("b", 30, 2, HEAP, "f")
    run(*cloud.flags, *flags, "-journal=j", "in", status=0)
    add("c", 50, 3, HEAP, "f")
    report = json.loads(run(*cloud.flags, *flags, "-journal=j", "-json", "in", status=0).stdout)
    assert [w["message"][:5] for w in report["warnings"] if w["code"] == "too_late"] == ["in/c:"]
    assert len(cloud.calls) == 1 and report["skipped"][0]["source"] == "in/c"


@pytest.mark.parametrize("merging", ["-merge", "-merge=false", "-merge_window=1h"])
def test_deltas_take_snapshots_at_either_end_but_not_between(run, cloud, service, add, merging):
    def upload(*minutes):
        for minute in minutes:
            add(f"{minute}", 100 + minute, minute, CONTENTION, "f")
        return run(*cloud.flags, "-aggregate=delta", merging, "-journal=j", "in", status=0).stderr
    assert "Warning" not in upload(10, 20) + upload(70) + upload(1, 2)
    assert "in/15: not sent" in upload(15)
    assert service.weights() == {"f": 69}


@pytest.mark.parametrize("fault", ["lost", Refusal("UNAVAILABLE")])
def test_an_input_that_is_away_while_its_upload_is_in_doubt(run, cloud, service, add, fault):
    flags = [*cloud.flags, "-journal=j", "-retry_for=0", "in"]
    add("a"), add("b")
    service.faults.append(fault)
    run(*flags, status=1)
    assert "splits" in run(*flags, "-merge=false", status=1).stderr
    add("b").unlink()
    assert "without 1 input" in run(*flags, status=0).stderr
    add("b")
    run(*flags, status=0)
    assert service.weights() == {"a": 10, "b": 10}


@pytest.mark.parametrize("merging", ["-merge", "-merge=false", "-merge_window=10m"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("PPU_MODEL_SEEDS", 2))))
def test_a_model_of_faults_kills_renames_and_added_files(start, cloud, service, add, tmp_path,
                                                         merging, seed):
    rng = random.Random(f"{merging} {seed}")
    flags = [*cloud.flags, merging, "-journal=j", "-retry_for=0", "-keep_going", "in",
             f"-parallel={rng.choice([1, 3])}", f"-keep_time={rng.random() < 0.5}"]
    expected, running = {}, []
    stops = [lambda: running[-1].kill(), lambda: running[-1].send_signal(signal.SIGTERM)]
    faults = [None] * 6 + [
        "lost", QUOTA, Refusal("UNAVAILABLE"),
        Refusal("INVALID_ARGUMENT"), *stops
    ]
    for turn in range(12):
        for _ in range(rng.randrange(turn == 0, 4)):
            # Functions, weights and times repeat, so some files are equal.
            function, weight = rng.choice("fgh"), rng.choice([1, 100])
            add(f"{rng.getrandbits(32)}", weight, rng.randrange(3) * 10, function=function)
            expected[function] = expected.get(function, 0) + weight
        paths = sorted((tmp_path / "in").iterdir())
        rng.choice(paths).rename(tmp_path / f"in/{rng.getrandbits(32)}")
        with service.lock:
            service.faults[:] = [rng.choice(faults) for _ in range(20)]
            running.append(start(*flags))
        running[-1].communicate(timeout=60)
    service.faults.clear()
    for _ in range(2):
        last = start(*flags)
        errors = last.communicate(timeout=60)[1]
        assert last.returncode == 0 and service.weights() == expected, errors

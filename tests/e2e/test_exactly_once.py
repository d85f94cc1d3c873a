"""Every input's weight arrives once, and the report says truly what arrived."""

import gzip
import json
import os
import random
import signal
import time

import pytest

import pprof
from archives import write_all
from keyed_service import QUOTA, Service
from pprof import CONTENTION, HEAP, make_profile, write
from profiler_server import Refusal

HOUR = 3600 * 10**9
START = (time.time_ns() // HOUR - 24) * HOUR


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
    (["in/a", "in/a", "in"], "", 3),
    (["-aggregate=sum", "in/a", "in/a", "in"], "", 4)])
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
    add("bb"), add("copy", function="d"), add("later", minute=1, function="d")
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


@pytest.mark.parametrize("flags, first", [("-aggregate=mean", 20), ("-aggregate=last", 30),
                                          ("-aggregate=peak", 30), ("-merge_window=1h", 20)])
def test_a_late_heap_is_a_further_profile(run, cloud, service, add, flags, first):
    add("a", 10, 1, HEAP, "f"), add("b", 30, 2, HEAP, "f")
    run(*cloud.flags, flags, "-journal=j", "in", status=0)
    add("c", 70, 3, HEAP, "f")
    for _ in range(2):
        assert "Warning" not in run(*cloud.flags, flags, "-journal=j", "in", status=0).stderr
    assert [(call.type, pprof.totals(call.profile)[-1]) for call in cloud.calls] == [
        ("HEAP", first), ("HEAP_ALLOC", 20), ("HEAP", 70), ("HEAP_ALLOC", 40)]


def test_a_late_file_less_the_base_is_a_further_profile(run, cloud, service, add, tmp_path):
    write(tmp_path / "base", make_profile({("f",): [1, 1]}))
    for minute, weight in (1, 10), (2, 30), (2, 30):
        add(f"{minute}", weight, minute, function="f")
        run(*cloud.flags, "-base=base", "-merge=false", "-journal=j", "in", status=0)
    assert [pprof.totals(call.profile)[-1] for call in cloud.calls] == [9, 29]


def test_a_merge_is_not_topped_up_less_its_base_again(run, cloud, service, add, tmp_path):
    flags = [*cloud.flags, "-journal=j", "-base", write(tmp_path / "base", make_profile(
        {("f",): [1, 1]}))]
    add("a", 10, function="f")
    run(*flags, "in", status=0)
    add("b", 30, function="f")
    assert "subtracted twice" in run(*flags, "in", status=1).stderr
    run(*flags, "-keep_going", "in", status=3)
    assert service.weights() == {"f": 9}


@pytest.mark.parametrize("merging", ["-merge", "-merge=false", "-merge_window=1h"])
def test_deltas_take_snapshots_at_either_end_but_not_between(run, cloud, service, add, merging):
    def upload(*minutes):
        for minute in minutes:
            add(f"{minute}", 100 + minute, minute, CONTENTION, "f")
        return run(*cloud.flags, "-aggregate=delta", merging, "-journal=j", "in", status=0).stderr
    assert "Warning" not in upload(10, 20) + upload(70) + upload(1, 2)
    assert "in/15: its counters lie within a growth" in upload(15)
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


@pytest.mark.parametrize("first", ["lost", Refusal("UNAVAILABLE")])
@pytest.mark.parametrize("second", ["lost", Refusal("UNAVAILABLE")])
@pytest.mark.parametrize("journal", ["-journal=j", "-keep_time"])
def test_a_smaller_resend_that_is_left_in_doubt_too(run, cloud, service, add, first, second,
                                                    journal):
    flags = [*cloud.flags, journal, "-retry_for=0", "in"]
    service.faults += [first, second]
    add("a"), add("b")
    run(*flags, status=1)
    add("b").unlink()
    run(*flags, status=1)
    add("b"), add("c")
    assert "in/b: it may repeat" in run(*flags, status=1).stderr and len(cloud.calls) == 2
    run(*flags, "-keep_going", status=3)
    # Only a time that was still free shows that neither attempt had arrived.
    was_free = "lost" not in (first, second)
    run(*flags, status=0 if was_free else 1)
    assert service.weights() == dict.fromkeys("abc" if was_free or first == "lost" else "ac", 10)
    if first != "lost" and not was_free:
        run(*flags[:-1], "-force", "in/b", status=0)
        run(*flags, status=0)
        assert service.weights() == dict.fromkeys("abc", 10)


class Archive:
    """The files of some services, which change at random, and what must arrive of them.

    A CPU profile has a function of its own. The folded files of a service are all equal. The
    snapshot of minute N has one wait in each of the functions SERVICE.1 to SERVICE.N.
    """

    SERVICES = ("service-0", "service-6")  # They are in different shares.

    def __init__(self, rng, folder):
        self.rng, self.folder = rng, folder
        self.paths, self.away, self.added, self.lasting = {}, {}, set(), set()
        for service in self.SERVICES:
            self.add(service, "cpu", 0)
        self.lasting = set(self.paths)

    def add(self, service, kind, minute):
        moment = START + minute * 60 * 10**9
        if kind == "folded":
            data = f"{service} 1\n".encode()
        elif kind == "cpu":
            data = pprof.encode(make_profile({(f"{service}@{minute}",): [1, 1]}, time_nanos=moment))
        else:
            data = pprof.encode(make_profile(
                {(f"{service}.{i}",): [1, 1] for i in range(1, minute + 1)}, CONTENTION,
                time_nanos=moment))
        if (service, kind, minute) not in self.added:
            self.added.add((service, kind, minute))
            self.put((service, kind, minute), data)

    def put(self, key, data):
        """Under a new name, and compressed or not."""
        service, _, minute = key
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        name = f"{service}/{START // 10**9 + minute * 60}-{self.rng.getrandbits(32)}.folded"
        write_all(self.folder, {name: self.rng.choice([data, gzip.compress(data)])})
        self.paths[key] = self.folder / name

    def take(self, key):
        path = self.paths.pop(key)
        data = path.read_bytes()
        path.unlink()
        return data

    def change(self):
        rng = self.rng
        for _ in range(rng.randrange(5)):
            self.add(rng.choice(self.SERVICES), rng.choice(["cpu", "folded", "counter"]),
                     rng.randrange(1, 30))
        key = rng.choice(sorted(self.paths))
        self.put(key, self.take(key))
        if self.away and rng.random() < 0.3:
            key = rng.choice(sorted(self.away))
            self.put(key, self.away.pop(key))

    def delete(self, kinds):
        keys = sorted(key for key in self.paths.keys() - self.lasting if key[1] in kinds)
        for key in self.rng.sample(keys, min(len(keys), self.rng.randrange(3))):
            self.away[key] = self.take(key)

    def check(self, weights, doubtful_kinds, has_lost_snapshots, refused):
        for service in self.SERVICES:
            folded = sum(key[:2] == (service, "folded") for key in self.added)
            assert weights.pop(service, 0) == folded
        assert set(weights.values()) == {1}
        for key in self.added:
            if key[1] == "cpu" and f"{key[0]}@{key[2]}" not in weights:
                assert doubtful_kinds and (key in self.away or self.paths[key] in refused), key
        for service in self.SERVICES if "counter" not in doubtful_kinds else ():
            minutes = sorted(key[2] for key in self.paths if key[:2] == (service, "counter"))
            for first, last in zip(minutes, minutes[1:]):
                arrived = [f"{service}.{i + 1}" in weights for i in range(first, last)]
                assert any(arrived) if has_lost_snapshots else all(arrived), (service, first, last)


@pytest.mark.parametrize("merging", ["-merge", "-merge=false", "-merge_window=10m"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("PPU_MODEL_SEEDS", 3))))
def test_a_model_of_faults_and_a_changing_archive(start, cloud, service, tmp_path, merging, seed):
    rng = random.Random(f"{merging} {seed}")
    journal = [["-journal=j{shard}", f"-keep_time={rng.random() < 0.5}"], ["-keep_time"], []]
    flags = [*cloud.flags, merging, *journal[seed % 3], "-layout={service}/{time:%s}-*", "in",
             "-retry_for=0", "-keep_going", "-json", f"-parallel={rng.choice([1, 3])}"]
    shards = rng.choice([[[]], [[f"-shard={i}/2", "-service_version=v"] for i in range(2)]])
    # Files of the first kinds go once they have arrived, and those of the second at any time.
    sent_kinds = rng.choice([["cpu", "folded"], ["cpu", "folded", "counter"]])
    doubtful_kinds = rng.choice([[], ["cpu"], ["cpu", "counter"]])
    archive, running = Archive(rng, tmp_path / "in"), []
    # These keep the command from finishing, after which it could be repeated.
    broken = {f"{name}/{START // 10**9}-broken.pb.gz": b"\x1f\x8b" for name in archive.SERVICES}
    write_all(tmp_path / "in", broken)
    stops = [lambda: running[-1].kill(), lambda: running[-1].send_signal(signal.SIGTERM)]
    faults = [None] * 5 + ["lost", "lost", QUOTA, Refusal("UNAVAILABLE"),
                           Refusal("INVALID_ARGUMENT"), *stops]

    def upload(possible_faults):
        """Gives the files that were refused as possible repeats, or did not fit a merge."""
        refused = set()
        for shard in shards:
            with service.lock:
                service.faults[:] = [rng.choice(possible_faults) for _ in range(20)]
                running.append(start(*flags, *shard))
            report, errors = running[-1].communicate(timeout=60)
            if not any(possible_faults):
                assert running[-1].returncode in (0, 3), errors
                refused |= {tmp_path / source for sent in json.loads(report)["uploads"]
                            for source in sent["sources"] if sent["status"] == "failed"}
                refused |= {tmp_path / skipped["source"]
                            for skipped in json.loads(report)["skipped"]
                            if "column" in skipped["reason"]}
        return refused

    for _ in range(12):
        archive.change()
        archive.delete(doubtful_kinds)
        if rng.random() < 0.75:
            upload(faults)
        elif not upload([None]):
            archive.delete(sent_kinds)
    upload([None])
    for name in broken:
        (tmp_path / "in" / name).unlink()
    refused = upload([None])
    assert doubtful_kinds or not refused
    archive.check(service.weights(column=0), doubtful_kinds, "counter" in sent_kinds, refused)

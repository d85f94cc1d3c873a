"""The same command again stores no second copy, with a journal of its own or of the user's."""

import gzip
import hashlib
import json
import os
import threading
import zlib

import pytest

import jfr
import pprof
from archives import LAYOUT, MINUTE, START, arrivals, dated, profile, services, write_all
from keyed_service import QUOTA, Service
from pprof import CONTENTION, HEAP
from profiler_server import Refusal

DAY = 1440 * MINUTE
MUTEX, BLOCK = "sync.(*Mutex).Unlock", "runtime.chanrecv1"
UNSENT = Refusal("UNAVAILABLE")
FOLDED = b"main;f 10\n"
either_journal = pytest.mark.parametrize("journal", [[], ["-journal=j"]], ids=["own", "named"])


@pytest.fixture
def service(cloud):
    return Service(cloud)


@pytest.fixture
def put(tmp_path):
    return lambda files: write_all(tmp_path / "in", files)


@pytest.fixture
def upload(run, cloud, service):
    def upload_folder(*flags, status=0, **options):
        return run(*cloud.flags, "-retry_for=0", *flags, "in", status=status, **options)
    return upload_folder


@pytest.fixture
def state(home):
    return home / ".local/state/pprof-upload"


def timed(names, **fields):
    """A file for each letter, a minute apart, with that letter as its function."""
    return {name: profile(name, time_nanos=START + ord(name) * MINUTE, **fields) for name in names}


def snapshots(*minutes, function="f", columns=CONTENTION):
    return {f"{function}-{minute}": profile(function, 10**minute, columns,
                                            time_nanos=START + minute * MINUTE)
            for minute in minutes}


def kept(service):
    """Sorted (type, minute, total)."""
    return sorted((kind, (microseconds * 1000 - START) // MINUTE, pprof.totals(stored)[0])
                  for (_, kind, microseconds), stored in service.profiles.items())


def signed(*lines):
    return "".join(f"{zlib.crc32(line.encode()):08x} {line}\n" for line in lines)


@pytest.mark.parametrize("fault", [QUOTA, "lost"])
def test_a_run_resumes_and_once_finished_can_be_repeated(upload, put, service, cloud, state, fault):
    put(timed("abc"))
    service.faults += [None, fault]
    assert "same command again" in upload("-merge=false", status=1).stderr
    assert [path.name[:4] for path in state.iterdir()] == ["run-"]
    upload("-merge=false", "-parallel=2", "-quiet")
    assert service.weights() == dict.fromkeys("abc", 10) and not list(state.iterdir())
    assert len({call.deployment.labels["version"] for call in cloud.calls}) == 1
    upload("-merge=false")
    assert service.weights() == dict.fromkeys("abc", 20)


def test_another_command_does_not_resume_it(upload, put, service):
    put(timed("ab"))
    service.faults += [None, QUOTA]
    upload("-merge=false", status=1)
    upload("-merge=false", "-add_comment=other")
    assert service.weights() == {"a": 20, "b": 10}


@either_journal
def test_what_keeps_its_time_is_sent_once_unless_forced(upload, put, service, cloud, journal):
    put(timed("ab"))
    for flags in ["-dry_run"], [], [], ["-merge=false"], ["-merge_window=1h"]:
        upload("-keep_time", *journal, *flags)
    assert len(cloud.calls) == 1 and service.weights() == {"a": 10, "b": 10}
    [listed] = json.loads(upload("-keep_time", *journal, "-json").stdout)["uploads"]
    assert (listed["status"], listed["size"]) == ("already_uploaded", 0)
    upload("-keep_time", *journal, "-force")
    upload("-keep_time", *journal)
    assert service.weights() == {"a": 20, "b": 20}


def test_another_machine_does_not_step_past_an_exact_time(upload, put, service, tmp_path):
    put({"a": profile("a", time_nanos=START + 1234)})
    upload("-keep_time")
    elsewhere = {"XDG_STATE_HOME": tmp_path / "elsewhere"}
    for _ in range(2):
        assert "may repeat" in upload("-keep_time", env=elsewhere, status=1).stderr
    put(timed("b"))
    upload("-keep_time", "-merge=false", "-keep_going", env=elsewhere, status=3)
    assert service.weights() == {"a": 10, "b": 10}
    upload("-keep_time", "-include=a", "-force", env=elsewhere)
    assert service.weights() == {"a": 20, "b": 10}


@pytest.mark.parametrize("flags, kind", [([], "run"), (["-keep_time"], "times")])
@pytest.mark.parametrize("variable", [None, "relative", "absolute"])
def test_our_journals_are_private(upload, put, service, state, tmp_path, flags, kind, variable):
    put(timed("a"))
    service.faults.append("lost")
    if variable == "absolute":
        variable, state = tmp_path / "state", tmp_path / "state/pprof-upload"
    upload(*flags, env={"XDG_STATE_HOME": variable}, umask=0, status=1)
    [path] = state.iterdir()
    assert path.match(f"{kind}-*.journal")
    assert (state.stat().st_mode & 0o777, path.stat().st_mode & 0o777) == (0o700, 0o600)


@pytest.mark.parametrize("flags", [[], ["-keep_time"]])
@pytest.mark.parametrize("variables", [{"HOME": None}, {"XDG_STATE_HOME": "/dev/null"}])
def test_a_run_goes_on_where_no_journal_can_be_kept(upload, put, service, flags, variables):
    put(timed("a"))
    assert ("without a journal" in upload(*flags, env=variables).stderr) == bool(flags)
    assert service.weights() == {"a": 10}


def test_a_full_disk_or_a_damaged_line_stops_no_run(upload, put, service, state):
    put(timed("abc"))
    result = upload("-keep_time", "-merge=false", "-service_version=v",
                    launcher=["prlimit", "--fsize=160"])
    assert "a rerun may repeat" in result.stderr
    assert service.weights() == dict.fromkeys("abc", 10)
    [path] = state.iterdir()
    path.write_text(path.read_text() + "\0\0\n")
    put(timed("d"))
    upload("-keep_time", "-merge=false", "-service_version=v", "-include=[ad]")
    assert service.weights() == dict.fromkeys("abcd", 10)


@pytest.mark.parametrize("flags", [["-keep_going"], ["-keep_time", "-keep_going"]])
def test_our_journals_forget_what_the_service_has(upload, put, service, state, flags):
    put(timed("a") | {"broken.pb.gz": b"\x1f\x8b"})
    upload(*flags, status=3)
    [path] = state.iterdir()
    recent = path.read_text()
    path.write_text(recent + signed(f"upload 2 0 {START - 29 * DAY} p s CPU - =v 1", "arrived 2"))
    for name, age in {"run-1.journal": 29, "times-2.journal": 29, "run-3.journal": 27}.items():
        (state / name).touch()
        os.utime(state / name, ns=(START - age * DAY,) * 2)
    upload(*flags, status=3)
    assert path.read_text() == recent and path.stat().st_mode & 0o777 == 0o600
    assert sorted(state.iterdir()) == sorted([path, state / "run-3.journal"])
    assert service.weights() == {"a": 10}


@pytest.mark.parametrize("line", ["upload {} 0 {} {} s CPU - =v 1", "needs {} s 1 0 {} {} 1 0 1"])
def test_our_journal_is_bounded(upload, put, service, state, line):
    put(timed("a"))
    upload("-keep_time")
    [path] = state.iterdir()
    with path.open("a") as file:
        file.writelines(signed(line.format(number, START, "p" * 2**20)) for number in range(2, 67))
    put(timed("b"))
    forgets = line.startswith("upload")
    assert ("older half" in upload("-keep_time").stderr) == forgets
    upload("-keep_time", "-include=b" if forgets else "-include=*")
    assert path.stat().st_size < 40 * 2**20 and service.weights() == {"a": 10, "b": 10}
    path.unlink()


@pytest.fixture
def held(start, cloud, service):
    """Starts a run, and holds its first request until the returned function lets the run end."""
    busy, finish = threading.Event(), threading.Event()

    def handle(call):
        if call.number == 0:
            busy.set()
            finish.wait(30)
        service.handle(call)

    def start_run(*flags):
        process = start(*cloud.flags, *flags)
        assert busy.wait(30)

        def end_run():
            finish.set()
            errors = process.communicate(timeout=30)[1]
            return process.returncode, errors
        return end_run

    cloud.api.handler = handle
    return start_run


@pytest.mark.parametrize("flags, weight", [([], 20), (["-keep_time"], 10)])
def test_a_run_does_not_wait_for_another(held, upload, put, service, flags, weight):
    put(timed("abc"))
    end_first = held("-merge=false", *flags, "in")
    upload("-merge=false", *flags, timeout=20)
    assert end_first()[0] == 0 and service.weights() == dict.fromkeys("abc", weight)


def test_runs_side_by_side_that_share_only_some_inputs(held, upload, put, service):
    put({name: profile(name, time_nanos=START + minute * MINUTE)
         for name, minute in {"a": 0, "b": 60, "c": 61, "d": 62}.items()})
    flags = ["-keep_time", "-merge_window=1h"]
    end_first = held(*flags, "-include=[abc]", "in")
    service.faults.append("lost")
    upload(*flags, "-include=[bd]", status=1)
    status, errors = end_first()
    assert status == 1 and "another run" in errors
    upload(*flags)
    assert service.weights() == dict.fromkeys("abcd", 10)


def test_runs_side_by_side_that_want_the_same_time(held, upload, put, service):
    put(timed("ab") | {"c": profile("c", time_nanos=START + ord("b") * MINUTE)})
    end_first = held("-keep_time", "-merge=false", "-include=[ab]", "in")
    upload("-keep_time", "-include=c")
    service.faults += [None, UNSENT]
    assert end_first()[0] == 0 and service.weights() == dict.fromkeys("abc", 10)


@either_journal
def test_late_files_of_every_kind_go_out(upload, put, service, journal):
    threads = ("goroutine/count",)
    for minutes in (1, 2), (3,), ():
        put(snapshots(*minutes, function="h", columns=HEAP)
            | snapshots(*minutes, function="g", columns=threads)
            | snapshots(*minutes, function="c", columns=pprof.CPU))
        upload("-keep_time", "-merge_window=1h", *journal)
    assert [(kind, total) for kind, _, total in kept(service) if kind != "HEAP"] == [
        ("CPU", 110), ("CPU", 1000), ("HEAP_ALLOC", 90), ("HEAP_ALLOC", 900),
        ("THREADS", 55), ("THREADS", 1000)]
    assert service.weights("HEAP") == {"h": 55 + 1000}


@pytest.mark.parametrize("merging", ["-merge", "-merge=false"])
@pytest.mark.parametrize("gone, growth", [
    ("", 99_000), ("1 2", 99_000), ("3", 90_000), ("1 2 3", 90_000), ("3 unreadable", 90_000)])
def test_a_counter_goes_on_from_the_last_snapshot_or_the_first_after_it(upload, put, service,
                                                                        merging, gone, growth):
    folder = put(snapshots(1, 2, 3))
    upload("-keep_time", merging)
    is_unreadable = "unreadable" in gone
    for minute in gone.split():
        (folder / f"f-{minute}").unlink(missing_ok=True)
    put({"f-3.pb.gz": b"\x1f\x8b"} if is_unreadable else {})
    for minute in 4, 5:
        put(snapshots(minute))
        upload("-keep_time", merging, "-keep_going", status=3 if is_unreadable else 0)
    assert service.weights() == {"f": 990 + growth}
    put(snapshots(3))
    upload("-keep_time", merging, "-keep_going", status=3 if is_unreadable else 0)
    assert service.weights() == {"f": 99_990}


@pytest.mark.parametrize("faults", [[], ["lost"], [UNSENT], [None, "lost"], [None, UNSENT]])
@pytest.mark.parametrize("kinds", [["heap", "allocs"], ["allocs", "heap"]])
def test_heap_and_allocs_of_one_moment_may_come_in_different_runs(upload, put, service, faults,
                                                                  kinds):
    def fetch(kind, *minutes):
        is_allocs = kind == "allocs"
        put({f"{kind}-{minute}": profile(
            "f", 10**minute, HEAP, time_nanos=START + minute * MINUTE + is_allocs * 10**7,
            default_sample_type="alloc_space" if is_allocs else "") for minute in minutes})

    service.faults += faults
    fetch(kinds[0], 1, 2)
    upload("-keep_time", status=int(bool(faults)))
    fetch(kinds[1], 1, 2)
    upload("-keep_time")
    fetch("heap", 3), fetch("allocs", 3)
    upload("-keep_time")
    assert service.weights("HEAP") == {"f": 55 + 1000}
    assert service.weights("HEAP_ALLOC") == {"f": 990}


@pytest.mark.parametrize("merging", ["-merge", "-merge=false", "-merge_window=1h"])
@pytest.mark.parametrize("fault", ["lost", UNSENT])
def test_a_lone_counter_in_doubt_gets_earlier_snapshots(upload, put, service, merging, fault):
    put(snapshots(3))
    service.faults.append(fault)
    upload("-keep_time", merging, status=1)
    put(snapshots(1, 2, 4))
    upload("-keep_time", merging)
    assert service.weights() == {"f": 10**4}


def test_later_dumps_of_a_recording_add_only_their_new_chunks(upload, put, service):
    chunks = [jfr.chunk(jfr.PERIOD, jfr.event("jdk.ExecutionSample", f"work{i}"),
                        jfr.event("jdk.JavaMonitorEnter", f"wait{i}", duration=5),
                        start=(START - jfr.START) // 10**9 + i) for i in range(5)]
    service.faults += [None, "lost"]
    for name, part in {"1": chunks[:2], "0": chunks[:3], "2": chunks[2:]}.items():
        put({f"{name}.jfr": b"".join(part)})
        upload("-keep_time", status=int(name == "1"))
    assert list(service.weights(column=0).values()) == [1] * 10


def test_a_mutex_profile_that_is_gone_does_not_stand_for_a_block_profile(upload, put, service):
    folder = put(snapshots(1, function=MUTEX))
    upload("-keep_time")
    (folder / f"{MUTEX}-1").unlink()
    put(snapshots(2, function=BLOCK))
    upload("-keep_time")
    assert service.weights() == {MUTEX: 10, BLOCK: 100}


@either_journal
@pytest.mark.parametrize("merging", ["-merge=false", "-merge_window=1h"])
def test_equal_files_are_told_apart_by_their_times(upload, put, service, journal, merging):
    for minute in 300, 60, 420:
        folder = put({dated("s", minute, "cpu.folded"): FOLDED})
        if minute == 420:
            (folder / dated("s", 60, "cpu.folded")).unlink()
        upload(LAYOUT, "-keep_time", merging, *journal)
    assert kept(service) == [("CPU", 60, 10), ("CPU", 300, 10), ("CPU", 420, 10)]


@either_journal
def test_equal_files_are_told_apart_by_their_types(upload, put, service, journal):
    for kind in "wall", "cpu", "contention":
        folder = put({f"{kind}.folded": FOLDED})
        if kind == "contention":
            (folder / "cpu.folded").unlink()
        upload("-layout={type}.folded", "-unit=ms", "-keep_time", *journal)
    assert [key[1] for key in service.profiles] == ["WALL", "CPU", "CONTENTION"]


@either_journal
def test_compressing_a_file_does_not_send_it_again(upload, put, cloud, journal):
    files = {"a.folded": FOLDED, "b.pb": profile("b")}
    files["b.pb"] = gzip.decompress(files["b.pb"])
    folder = put(files)
    upload("-keep_time", "-merge=false", *journal)
    for name, data in files.items():
        (folder / name).unlink()
        put({name + ".gz": gzip.compress(data)})
    upload("-keep_time", "-merge=false", *journal)
    assert len(cloud.calls) == 2


@pytest.mark.parametrize("journal", [[], ["-journal=j{shard}"]])
def test_another_number_of_shards_doubles_nothing(upload, put, cloud, journal):
    names = [f"service-{i}" for i in range(9)]
    put(services(names, [0]))
    for shard in "0/2", "1/2", "2/3", "1/3", "0/3", "0/1":
        is_refused = bool(journal) and shard[-1] != "2"
        result = upload(LAYOUT, "-keep_time", "-service_version=v", f"-shard={shard}", *journal,
                        status=int(is_refused))
        assert ("begun with -shard I/2" in result.stderr) == is_refused
    assert arrivals(cloud.calls) == [(name, 0, {name: 1}) for name in names]


def test_a_journal_serves_local_sinks_alone(run, upload, put, service, tmp_path):
    def saved():
        return sorted(pprof.totals(pprof.read(path))[-1] for path in tmp_path.glob("out/*.pb.gz"))

    for minutes in (1, 2), (), (3,), ():
        put(snapshots(*minutes, function="h", columns=HEAP) | timed("a"))
        run("-upload=false", "-save=out", "-journal=j", "in", status=0)
    assert saved() == [10, 55, 90, 900, 1000]
    upload("-save=out", "-journal=j")
    assert saved() == [10, 55, 90, 900, 1000]
    assert service.weights("HEAP_ALLOC") == {"h": 990} and service.weights("CPU") == {"a": 10}


@pytest.fixture
def version_1(cloud, tmp_path):
    """Writes the journal `j` of finished uploads, each (service, type, minute, files' bytes)."""
    def write_journal(*uploads):
        lines = []
        for name, kind, minute, files in uploads:
            digest, *others = [hashlib.sha256(bytes(32) + data).digest() for data in files]
            for other in others:
                digest = hashlib.sha256(digest + other).digest()
            lines += [f"{word} {START + minute * MINUTE} {digest.hex()} 1 {cloud.project} {name} "
                      + kind for word in ("begin", "done")]
        (tmp_path / "j").write_text("pprof-upload journal 1\n" + signed(*lines))
    return write_journal


def test_a_window_of_version_1_that_lacks_a_file_is_refused(upload, put, service, version_1):
    files = timed("ab")
    version_1(("s", "CPU", ord("a"), files.values()))
    flags = ["-service=s", "-journal=j", "-keep_time", "-merge_window=1h"]
    folder = put({"a": files["a"], "z": profile("z", time_nanos=START + 300 * MINUTE)})
    assert "may repeat" in upload(*flags, status=1).stderr and not service.profiles
    upload(*flags, "-keep_going", status=3)
    put(files)
    upload(*flags)
    (folder / "b").unlink()
    upload(*flags)
    assert service.weights() == {"z": 10}


def test_a_difference_of_version_1_is_not_sent_again(upload, put, service, version_1, tmp_path):
    files, base = timed("a"), profile("a", 1)
    version_1(("s", "CPU", 0, [files["a"], base]))
    put(files), write_all(tmp_path, {"base": base})
    result = upload("-service=s", "-journal=j", "-merge=false", "-base=base", status=1)
    assert "may repeat" in result.stderr and not service.profiles


def test_version_1_serves_one_service_after_another(upload, put, service, version_1):
    files = timed("ab")
    version_1(("one", "CPU", 0, files.values()), ("two", "CPU", 1, files.values()))
    put(files)
    for name in "one", "two", "three", "one", "two":
        upload(f"-service={name}", "-journal=j")
    assert [key[0] for key in service.profiles] == ["three"]


def test_a_time_that_version_1_used_for_a_variant_is_taken(upload, put, service, cloud, version_1):
    def contention(function, weight):
        return profile(function, weight, CONTENTION, time_nanos=START, duration_nanos=MINUTE)

    files = {"block": contention(BLOCK, 1), "mutex": contention(MUTEX, 2)}
    version_1(("s-mutex", "CONTENTION", 0, [files["mutex"]]),
              ("s-block", "CONTENTION", 1, [files["block"]]))
    service.profiles["s-mutex", "CONTENTION", START // 1000] = pprof.parse(files["mutex"])
    put(files | {"another": contention(MUTEX, 40)})
    flags = ["-service=s", "-journal=j", "-keep_time", "-merge=false"]
    service.faults.append("lost")
    upload(*flags, status=1)
    upload(*flags)
    assert service.weights() == {MUTEX: 42}
    assert {call.deployment.target for call in cloud.calls} == {"s-mutex"}


@pytest.mark.parametrize("growth_kinds", [["allocs"], ["heap", "allocs"]])
def test_allocations_go_on_from_the_twin_that_version_2_sent(upload, put, service, cloud, tmp_path,
                                                             growth_kinds):
    files = {(kind, minute): profile("f", 10**minute, HEAP,
                                     time_nanos=START + minute * MINUTE + late * 10**7,
                                     default_sample_type="alloc_space" if late else "")
             for late, kind in enumerate(["heap", "allocs"]) for minute in (1, 2)}
    lines = []
    for number, (name, kinds) in enumerate({"HEAP": ["heap"], "HEAP_ALLOC": growth_kinds}.items()):
        inputs = [hashlib.sha256(bytes(32) + files[kind, 1]).hexdigest() + ".1.1.0"
                  for kind in kinds]
        lines += [f"send {START} {cloud.project} s {name} - {' '.join(inputs)}",
                  f"arrived {number + 1}"]
    (tmp_path / "j").write_text("pprof-upload journal 2\n" + signed(*lines))
    put({f"{kind}-{minute}": data for (kind, minute), data in files.items()})
    upload("-service=s", "-journal=j")
    assert service.weights("HEAP") == {"f": 100} and service.weights("HEAP_ALLOC") == {"f": 90}

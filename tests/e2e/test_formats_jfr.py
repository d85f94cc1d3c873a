"""Java Flight Recorder files, against the JDK's own reader and against chunks of known content."""

import gzip
import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import jfr
import pprof
from jfr import PERIOD, chunk, event, setting
from reading import read_fixture  # noqa: F401

HERE = Path(__file__).parent
MS = 10**6
PRICE = event("jdk.ExecutionSample", "price", "main")
PRIMITIVES = dict(zip("BCDFIJSZ", "byte char double float int long short boolean".split()))
needs_jdk = pytest.mark.skipif(not shutil.which("jfr"), reason="no JDK")


def expected_frame(frame):
    method = frame["method"]
    parameters = [(name or PRIMITIVES[code]) + "[]" * len(brackets) for brackets, name, code in
                  re.findall(r"(\[*)(?:L([^;]+);|(\w))", method["descriptor"].split(")")[0])]
    owner = re.sub(r"[+/.](0x)?\d.*", "", method["type"]["name"])
    owner = re.sub(r"\$\$Lambda(\$\d+)?$", "$$Lambda$", owner)
    name = f"{owner}.{method['name']}({', '.join(parameters)})".replace("/", ".")
    return re.sub(r"(\$Proxy|jdk\.proxy)\d+", r"\1", name), max(frame["lineNumber"], 0)


def by_the_jdk(events, weights):
    """{(frames, thread): amount} of the events that `weights` has a function for."""
    sums = Counter()
    for printed in events:
        if printed["type"] in weights:
            values = printed["values"]
            frames = tuple(map(expected_frame, (values["stackTrace"] or {}).get("frames", [])))
            thread = values.get("sampledThread") or values["eventThread"]
            # The JDK's reader loses the characters that the JVM writes as two surrogates.
            name = (thread["javaName"] or thread["osName"]).replace("\ufffd\ufffd", "🛒")
            sums[frames or (("[unknown]", 0),), name] += weights[printed["type"]](values)
    return +sums


def by_us(profile):
    lines, sums = pprof.lines(profile), Counter()
    for sample in profile.sample:
        frames = tuple(lines[location][0][::2] for location in sample.location_id)
        sums[frames, dict(pprof.labels(profile, sample))["thread"]] += sample.value[-1]
    return +sums


def nanos(text):
    return round(float(re.fullmatch(r"PT([\d.]+)S", text)[1]) * 1e9)


def compare_with_the_jdk(read, path):
    printed = subprocess.check_output(
        ["jfr", "-J-Dfile.encoding=UTF-8", "print", "--json", "--stack-depth", "4096", "--events",
         "*Sample,*TLAB,JavaMonitorEnter,ThreadPark", path])
    events = json.loads(printed)["recording"]["events"]
    cpu = (by_the_jdk(events, {"jdk.CPUTimeSample": lambda e: nanos(e["samplingPeriod"])})
           or by_the_jdk(events, {"jdk.ExecutionSample": lambda e: 10 * MS}))
    allocated = (by_the_jdk(events, {"jdk.ObjectAllocationSample": lambda e: e["weight"]}) or
                 by_the_jdk(events, {
                     "jdk.ObjectAllocationInNewTLAB": lambda e: e["tlabSize"],
                     "jdk.ObjectAllocationOutsideTLAB": lambda e: e["allocationSize"]}))
    monitors = by_the_jdk(events, {"jdk.JavaMonitorEnter": lambda e: nanos(e["duration"])})
    parks = by_the_jdk(events, {"jdk.ThreadPark": lambda e: nanos(e["duration"])})
    assert cpu and allocated and monitors and parks
    assert by_us(read(path.read_bytes(), "-type=cpu")) == cpu
    assert by_us(read(path.read_bytes(), "-type=heap_alloc")) == allocated
    for flags, waits in [((), monitors), (("-jfr_parks",), monitors + parks)]:
        ours = by_us(read(path.read_bytes(), "-type=contention", *flags))
        assert ours == pytest.approx(waits, abs=100)


@needs_jdk
def test_a_fresh_recording_agrees_with_the_jdk_stack_by_stack(read, tmp_path):
    subprocess.run(["javac", "-d", tmp_path, HERE / "programs/Shop.java"], check=True)
    settings = HERE / "programs/shop.jfc"
    subprocess.run(["java", f"-XX:StartFlightRecording=filename=shop.jfr,settings={settings}",
                    "Shop", "400"], cwd=tmp_path, check=True, capture_output=True)
    compare_with_the_jdk(read, tmp_path / "shop.jfr")


def stored(version):
    """Shop.java with the argument 400, recorded with shop.jfc."""
    return (HERE / f"recordings/jdk{version}.jfr.gz").read_bytes()


@needs_jdk
@pytest.mark.parametrize("version", [8, 21, 25])
def test_recordings_of_other_jdks_agree_too(read, tmp_path, version):
    (tmp_path / "shop.jfr").write_bytes(gzip.decompress(stored(version)))
    compare_with_the_jdk(read, tmp_path / "shop.jfr")


def test_runs_on_different_jdks_have_the_same_names(read):
    for version in (8, 21, 25):
        profile = read(stored(version), "-type=cpu")
        (stack, labels), _ = max(pprof.stacks(profile, True).items(), key=lambda item: item[1])
        assert stack[0] == "Shop.price(int[], java.lang.String, long)"
        assert stack[2] == "Shop$$Lambda$.run()"
        assert labels == (("thread", "café 🛒"),)
        assert (pprof.columns(profile), profile.period) == (pprof.CPU, 10 * MS)
        assert "CPU stacks are truncated" in read.notes and "Warning" not in read.notes


def test_type_selects_and_is_never_a_new_label(read):
    assert re.search("CPU.*CONTENTION.*HEAP_ALLOC", read.refusal(stored(21), status=None))
    assert "no WALL profile" in read.refusal(chunk(PERIOD, PRICE), "-type=wall")
    assert "holds no samples" in read.refusal(chunk(PERIOD))


@pytest.mark.parametrize("frame, name", [
    (("java/util/Arrays", "fill", "([[IZLjava/util/Map$Entry;)V"),
     "java.util.Arrays.fill(int[][], boolean, java.util.Map$Entry)"),
    (("a/B$$Lambda$53/2052256418", "run", "()V"), "a.B$$Lambda$.run()"),
    (("a.B$$Lambda$7+0x00007f0ffc006c28.1234", "run", "()V"), "a.B$$Lambda$.run()"),
    (("a/B$$Lambda.0x00007f0ffc006c28", "run", "()V"), "a.B$$Lambda$.run()"),
    (("a/LambdaForm$MH+0x0000000800c0/11", "invoke", "()V"), "a.LambdaForm$MH.invoke()"),
    (("jdk/proxy2/$Proxy14", "get", "()V"), "jdk.proxy.$Proxy.get()"),
    (("a/B$$FastClassByCGLIB$$fd6bdf6d", "get", "()V"), "a.B$$FastClassByCGLIB$$.get()"),
    (("sun/reflect/GeneratedMethodAccessor12", "f", "()V"),
     "sun.reflect.GeneratedMethodAccessor.f()"),
    (("a/B$$anonfun$1", "apply", "()V"), "a.B$$anonfun$1.apply()"),
    (("a/B", b"x\xed\xa0\xbd\xed\xbb\x92", "()V"), "a.B.x🛒()"),
    (("libjvm.so", "Thread::call_run", "()L;"), "Thread::call_run"),
])
def test_names(read, frame, name):
    assert list(pprof.stacks(read(chunk(PERIOD, event("jdk.ExecutionSample", frame))))) == [(name,)]


def test_each_chunk_has_its_own_keys_fields_and_period(read):
    faster = setting("jdk.ExecutionSample", "period", "1 ms")
    profile = read(chunk(PERIOD, PRICE, seconds=2)
                   + chunk(event("jdk.ExecutionSample", "tax"), start=1, seconds=2, reverse=True)
                   + chunk(faster, PRICE, start=10))
    assert pprof.stacks(profile) == {("Shop.price()", "Shop.main()"): [2, 21 * MS],
                                     ("Shop.tax()",): [1, 20 * MS]}
    assert (profile.time_nanos, profile.duration_nanos) == (jfr.START, 4 * 10**9)


def test_a_period_is_never_made_up(read):
    assert pprof.columns(read(chunk(PRICE))) == ("samples/count",)
    assert "does not state its sampling period" in read.notes
    assert pprof.totals(read(chunk(PRICE), "-hz=100")) == [1, 10 * MS]
    misses = chunk(setting("jdk.ActiveRecording", "event", "cache-misses"),
                   setting("jdk.ExecutionSample", "interval", 1000), PRICE)
    assert pprof.columns(read(misses)) == ("samples/count",)
    assert "cache-misses" in read.notes


@pytest.mark.parametrize("samples, share, seconds, sampler, words", [
    (50, 0.125, 10, PERIOD, "cover 10% of the 10"),
    (300, 0.125, 10, PERIOD, None),
    (1, 0.125, 1, PERIOD, None),
    (1, 0.005, 600, PERIOD, None),
    (50, 0.125, 10, setting("jdk.ActiveRecording", "event", "cpu"), None),
], ids=["missed", "covered", "starting", "idle", "async-profiler"])
def test_samples_are_held_against_the_cpu_load(read, samples, share, seconds, sampler, words):
    load = ("jdk.CPULoad", {"jvmUser": share / 2, "jvmSystem": share / 2})
    read(chunk(sampler, load, load, ("jdk.CPUInformation", {"hwThreads": 8}), *[PRICE] * samples,
               seconds=seconds))
    assert words in read.notes if words else "Warning" not in read.notes


def test_graalvms_waiting_threads_use_no_cpu(read):
    running = {"name": "STATE_RUNNABLE"}
    wait = ("com.oracle.svm.core.posix.headers.Pthread", "pthread_cond_wait", "()V")
    profile = read(chunk(PERIOD, event("jdk.ExecutionSample", "price", state=running),
                         event("jdk.ExecutionSample", "nap", state={"name": "STATE_WAITING"}),
                         event("jdk.ExecutionSample", wait, "nap", state=running)))
    assert pprof.stacks(profile) == {("Shop.price()",): [1, 20 * MS]}
    assert "2 samples of waiting threads" in read.notes


def test_async_profilers_wall_clock_is_not_cpu(read):
    wall = read(chunk(setting("jdk.ActiveRecording", "event", "wall"), PRICE,
                      event("profiler.WallClockSample", "nap", samples=9)))
    assert (pprof.columns(wall)[1], pprof.totals(wall)) == ("wall/nanoseconds", [10, 500 * MS])
    both = chunk(setting("jdk.ActiveRecording", "event", "cpu"),
                 setting("jdk.ExecutionSample", "wall", 200 * MS),
                 event("jdk.ExecutionSample", "price", state={"name": "STATE_DEFAULT"}),
                 event("jdk.ExecutionSample", "nap", state={"name": "STATE_SLEEPING"}))
    assert pprof.stacks(read(both, "-type=cpu")) == {("Shop.price()",): [1, 10 * MS]}
    assert pprof.stacks(read(both, "-type=wall")) == {("Shop.nap()",): [1, 200 * MS]}


def test_intellij_tells_running_threads_from_waiting_ones(read):
    running = {("Shop.price()",): [1, 50 * MS]}
    assert pprof.stacks(read(jfr.SEEDS["intellij"], "-type=cpu")) == running
    assert "wall-clock samples of running threads" in read.notes
    assert pprof.stacks(read(jfr.SEEDS["intellij"], "-type=wall")) == {
        **running, ("Shop.nap()",): [9, 450 * MS]}


def test_allocation_families_are_never_added(read):
    buffer = event("jdk.ObjectAllocationInNewTLAB", "wrap", allocationSize=16, tlabSize=1600)
    assert pprof.totals(read(chunk(buffer))) == [100, 1600]
    sampled = read(chunk(buffer) + chunk(event("jdk.ObjectAllocationSample", "wrap", weight=900)))
    assert (pprof.columns(sampled), pprof.totals(sampled)) == (("alloc_space/bytes",), [900])
    assert "1 TLAB events are not added" in read.notes


@pytest.mark.parametrize("lesser, used", [
    (PRICE, event("datadog.ExecutionSample", "tax")),
    (event("jdk.ObjectAllocationInNewTLAB", "wrap", allocationSize=16, tlabSize=1600),
     event("jdk.ObjectAllocationSample", "wrap", weight=900))], ids=["cpu", "allocations"])
def test_chunks_with_only_an_unused_family_are_not_lost_in_silence(read, lesser, used):
    for chunks in (1, -1):
        profile = read(b"".join([chunk(PERIOD, lesser, seconds=9), chunk(used, start=9)][::chunks]))
        assert re.search("Warning: .*covers only 1s of 10s", read.notes)
        assert (profile.time_nanos, profile.duration_nanos) == (jfr.START + 9 * 10**9, 10**9)
    profile = read(chunk(PERIOD, lesser, used) + chunk(PERIOD, start=1, seconds=9))
    assert "covers only" not in read.notes and profile.duration_nanos == 10 * 10**9


@pytest.mark.parametrize("reverse", [False, True])
def test_events_that_differ_in_anything_but_their_time_are_kept_apart(read, reverse):
    # The sizes take from one to nine bytes, and so do the times. There are more distinct events
    # than the reader remembers.
    sizes = [*range(1, 10_000), *(3 << shift for shift in range(14, 57, 7)), 1 << 56]
    events = [event("jdk.ObjectAllocationInNewTLAB", name, startTime=1 << (size + time) % 63,
                    allocationSize=size, tlabSize=size)
              for size in sizes for time, name in enumerate(("wrap", "wrap", "tax"))]
    other = event("profiler.WallClockSample", "wrap", samples=5)
    same_bytes = event("profiler.LiveObject", "wrap", allocationSize=5)
    recording = chunk(*events, other, same_bytes, other, short_keys=True, reverse=reverse)
    assert pprof.stacks(read(recording, "-type=heap_alloc")) == {
        ("Shop.wrap()",): [2 * len(sizes), 2 * sum(sizes)],
        ("Shop.tax()",): [len(sizes), sum(sizes)]}
    assert pprof.totals(read(recording, "-type=wall")) == [10]
    assert pprof.totals(read(recording, "-type=heap")) == [1, 5]


def test_blocks_that_were_never_freed(read):
    recording = (chunk(event("profiler.Free", startTime=2, address=16),
                       event("profiler.Malloc", "brief", startTime=1, address=16, size=1),
                       event("profiler.Malloc", "long", startTime=3, address=16, size=10),
                       event("profiler.Malloc", "leak", startTime=4, address=32, size=100))
                 + chunk(event("profiler.Free", startTime=5, address=16),
                         event("profiler.Malloc", "late", startTime=6, address=16, size=1000)))
    assert pprof.totals(read(recording)) == [4, 1111]
    assert pprof.stacks(read(recording, "-type=heap")) == {("Shop.leak()",): [1, 100],
                                                           ("Shop.late()",): [1, 1000]}


def test_datadog(read):
    live = event("datadog.HeapLiveObject", "wrap", size=10, weight=3.0)
    recording = chunk(PERIOD, PRICE) + chunk(live) + chunk(
        ("datadog.DatadogProfilerConfig", {"cpuInterval": 10, "wallInterval": 50}), live,
        event("datadog.ExecutionSample", "price", weight=3),
        event("datadog.MethodSample", "nap", weight=2),
        event("datadog.ObjectSample", "wrap", size=100, weight=8.0))
    for kind, totals in [("cpu", [3, 30 * MS]), ("wall", [2, 100 * MS]), ("heap", [3, 30]),
                         ("heap_alloc", [8, 800])]:
        assert pprof.totals(read(recording, f"-type={kind}")) == totals


def test_delays_are_converted_from_ticks(read):
    wait = event("jdk.JavaMonitorEnter", "pay", duration=5000)
    assert pprof.totals(read(chunk(wait, wait, ticks=2_500_000_000))) == [2, 4000]


@pytest.mark.parametrize("events, words", [
    ([PERIOD, *[PRICE] * 240], "at most 5 threads"),
    ([PERIOD, PRICE, ("jdk.DataLoss", {"amount": 77})], "dropped 77 bytes"),
    ([event("profiler.LiveObject", "wrap", allocationSize=8)], "only the live objects"),
])
def test_totals_that_mislead_get_a_warning(read, events, words):
    read(chunk(*events))
    assert re.search(f"Warning: .*{words}", read.notes)


def test_an_unfinished_last_chunk_leaves_the_finished_ones(read):
    whole = chunk(PERIOD, PRICE)
    for last in (whole[:2], whole[:40], whole[:-1], whole[:16] + bytes(16) + whole[32:]):
        assert pprof.totals(read(whole * 2 + last, "-aggregate=sum")) == [2, 40 * MS]
        assert "chunk 3 is unfinished" in read.notes
    assert pprof.totals(read(whole + chunk(PRICE, state=5) + b"unflushed")) == [2, 40 * MS]
    assert "only what was flushed" in read.notes


@pytest.mark.parametrize("content, words", [
    (chunk(PRICE, version=(0, 9)), "format 0.9 (Oracle JDK 7 or 8)"),
    (chunk(PRICE, version=(1, 0)), "format 1.0 (JDK 9 or 10)"),
    (chunk(PRICE)[:-1], "no finished chunk"),
    (chunk(PRICE) + b"junk", "chunk 2: it does not start as a chunk"),
    (chunk(PRICE, ticks=0), "header is damaged"),
    (chunk(PRICE)[:-9] + b"\xff" * 9, "metadata is damaged"),
    (chunk(PRICE)[:68] + bytes(4) + chunk(PRICE)[72:], "event at byte 68 is damaged"),
    (gzip.compress(chunk(PRICE))[:-4], "gzip stream ends early"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_refusals(read, content, words):
    assert words in read.refusal(content)


def test_a_folder_names_the_recording_that_is_too_old(run, tmp_path):
    pprof.write(tmp_path / "in/cpu.pb.gz")
    (tmp_path / "in/old").write_bytes(chunk(PRICE, version=(0, 9)))
    assert re.search("Warning: .*old.*format 0.9", run("info", "in", status=0).stderr)


def test_a_long_recording_is_read_chunk_by_chunk(read):
    many = gzip.decompress(stored(21)) * 12
    packed, limit = gzip.compress(many, 1), "-max_input_size=1MiB"
    assert "unpacks to more than the limit" in read.refusal(packed, limit)
    assert "chunk 1: it is larger than the limit" in read.refusal(many, "-max_input_size=64KiB")
    for trailer in (bytes(4) + packed[-4:], packed[-8:-4] + bytes(4)):
        assert "stream is corrupt" in read.refusal(packed[:-8] + trailer)
    totals = [12 * total for total in pprof.totals(read(stored(21), "-type=cpu"))]
    assert pprof.totals(read(many, "-type=cpu", "-aggregate=sum", limit)) == totals
    assert pprof.totals(read(packed, "-type=cpu", "-aggregate=sum")) == totals


@pytest.mark.parametrize("flag", ["-merge", "-merge=false"])
def test_chunks_that_dumps_share_count_once(run, cloud, tmp_path, flag):
    first, second, third = (chunk(PERIOD, *[PRICE] * count) for count in (1, 10, 100))
    (tmp_path / "early.jfr").write_bytes(first + second)
    (tmp_path / "late.jfr").write_bytes(gzip.compress(second + third))
    run(*cloud.flags, flag, "early.jfr", "late.jfr", status=0)
    assert sum(pprof.totals(call.profile)[0] for call in cloud.uploads) == 111


def test_the_journal_tells_long_recordings_apart_by_their_ends(run, tmp_path):
    start = chunk(PERIOD, PRICE) * 300
    for name in ("price", "price", "tax"):
        (tmp_path / "long.jfr").write_bytes(start + chunk(event("jdk.ExecutionSample", name)))
        run("-local=store", "-journal=journal", "long.jfr", status=0)
    assert len(list(tmp_path.glob("store/profiles/*.pb.gz"))) == 2


@pytest.mark.parametrize("name, kind, totals", [
    ("example", "cpu", [1031, 10310 * MS]),
    ("example", "heap_alloc", [139883154160]),
    ("example", "contention", [13, pytest.approx(8005192310, abs=1000)]),
    ("new_spancontext", "cpu", [472, 4720 * MS]),
    ("wall_tick_sample", "wall", [2579, 2579 * 50 * MS]),
    ("cpool-uint64-constant-index", "cpu", [88, 792 * MS]),
    ("cpool-uint64-constant-index", "heap_alloc", [1075719696]),
    ("nativemem", "heap_alloc", [57, 34861]),
    ("FastSlow_2024_01_16_180855", "cpu", [1012, 10120 * MS]),
    ("FastSlow_2024_01_16_180855", "wall", [10554, 105540 * MS]),
])
def test_public_recordings(read, corpus, name, kind, totals):
    profile = read((corpus.parent / f"cases/jfr/{name}.jfr.gz").read_bytes(), f"-type={kind}")
    assert pprof.totals(profile)[-len(totals):] == totals


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warm")
    subprocess.run(["javac", "-d", folder, HERE / "programs/Warm.java"], check=True)
    return ["java", "-Xmx64m", "-cp", folder, "Warm"]


@needs_jdk
@pytest.mark.parametrize("settings, before", [("profile", 2000), ("profile", 30), ("bare", 2000)])
def test_a_warm_jvm_gives_what_the_recording_saw(read, tmp_path, warm, settings, before):
    """The JVM's own counters give the truth. Starting the recording allocates a little too."""
    truth = int(subprocess.check_output([*warm, settings, str(before)], cwd=tmp_path))
    profile = read((tmp_path / "warm.jfr").read_bytes(), "-type=heap_alloc", "-strict")
    assert pprof.totals(profile) == pytest.approx([truth], rel=0.15)
    assert "left out the first allocation sample" in read.notes


def allocation(thread, mebibytes, time=0):
    return event("jdk.ObjectAllocationSample", "wrap", weight=mebibytes << 20, startTime=time,
                 eventThread={"javaName": thread})


def test_first_allocation_samples_are_judged_for_each_recording(read):
    one = (allocation("main", 1, time=5), allocation("main", 900), allocation("main", 2, time=9))
    assert pprof.totals(read(chunk(*one) + chunk(*one, start=60))) == [6 << 20]
    assert pprof.totals(read(chunk(*one) + chunk(*one, start=1))) == [906 << 20]


def test_many_short_threads_keep_their_only_sample(read):
    assert pprof.totals(read(chunk(*(allocation(str(n), 1) for n in range(100))))) == [100 << 20]

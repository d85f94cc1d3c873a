"""What real producers write, against what they measured."""

import json

import pytest

import jfr
import pprof
from reading import read_fixture  # noqa: F401


def sample(header, leaf="f"):
    return f"{header}\n\t            11ab {leaf}+0x1 (/a)\n\t            11cd main+0x1 (/a)\n\n"


def test_one_event_is_one_column(read):
    events = ["cpu_atom/cycles/P", "cpu_core/cycles/P", "cycles:u", "cycles:k"]
    profile = read("".join(sample(f"a 1 {i}.5: 10 {event}:") for i, event in enumerate(events)))
    assert pprof.stacks(profile) == {("f", "main"): [4, 40]}
    assert "twice" not in read.notes
    read("".join(sample(f"a 1 {i}.5: 10 cycles{':u' * (i % 2)}:") for i in range(4)))
    assert "twice" in read.notes


@pytest.mark.parametrize("name", ["#2 worker", "#", "job 1.5: x", "Warning:", "PERF_RECORD_x"])
def test_any_thread_name(read, name):
    profile = read(sample(f"{name} 7 50.000001: 10 cpu-clock:") * 3)
    assert pprof.stacks(profile, with_labels=True) == {(("f", "main"), (("comm", name),)): [3, 30]}


def test_the_rate_in_perfs_header(read):
    header = "# event : name = cpu-clock, , { sample_period, sample_freq } = 50, freq = 1\n"
    assert pprof.totals(read(header + sample("a 1 1.5: cpu-clock:"))) == [1, 20_000_000]


def test_off_cpu_samples_and_perfs_warnings(read):
    profile = read(sample("a 1 1.5: 7 cycles:") + sample("a 1 18446744069.414584: 9 offcpu-time:")
                   + "Warning:\nProcessed 90 events and lost 2 chunks!\n")
    assert (pprof.totals(profile), profile.duration_nanos) == ([2, 7, 9], 0)
    assert "lost 2 chunks" in read.notes


def test_text_cut_inside_a_line(read):
    profile = read((sample("a 1 1.5: 10 cpu-clock:") * 2)[:-14])
    assert pprof.stacks(profile) == {("f", "main"): [1, 10]}
    assert "truncated" in read.notes
    read("--- contention:\ncycles/second=1\n5 1 @ 0x401000 0x40")
    assert "truncated" in read.notes


@pytest.mark.parametrize("spelling", ["hot (a.py:{})", "hot - a.py:{}", "a.py:hot:{}"])
def test_a_file_and_line_are_no_part_of_a_name(read, run, tmp_path, spelling):
    text = f"main;{spelling.format(4)} 1\nmain;{spelling.format(6)} 2\n"
    profile = read(text)
    assert len(profile.function) == 2
    assert [("hot", "a.py", 6)] in pprof.lines(profile).values()
    run("merge", "-o", "again.folded", "out.pb", status=0)
    assert (tmp_path / "again.folded").read_text() == text


def test_names_that_end_in_numbers(read):
    assert pprof.totals(read("main;worker 1 40\nmain;worker 2 7\n", "-unit", "samples")) == [47]


def test_austins_full_mode(read):
    profile = read("# austin: 3.6.0\n# mode: full\n\nP7;a.py:f:3 1,0,64\nP7;a.py:g:6 3,1,-8\n")
    assert pprof.stacks(profile) == {("f", "P7"): [1000, 1000], ("g", "P7"): [0, 3000]}


def test_jeprofs_table_of_names(read):
    profile = read("--- symbol\n0x11 price--tax\n0x20 main\n---\n--- heap\nheap_v2/1\n"
                   "t*: 1: 64 [0: 0]\n@ 0x11 0x21\nt*: 1: 64 [0: 0]\n")
    assert list(pprof.lines(profile).values()) == [[("tax", "", 0), ("price", "", 0)],
                                                   [("main", "", 0)]]


def speedscope(*profiles, exporter=""):
    frames = [{"name": name} for name in ("a", "b", "CPU_TIME")]
    return json.dumps({"exporter": exporter, "shared": {"frames": frames}, "profiles": profiles})


def sampled(samples, weights, unit="seconds", **more):
    return {"type": "sampled", "unit": unit, "samples": samples, "weights": weights, **more}


@pytest.mark.parametrize("content, totals", [
    (speedscope(sampled([[0]], [1], name="CPU time profile for 7"),
                sampled([[0]], [4], name="Wall time profile for 7")), [10**9, 4 * 10**9]),
    (speedscope(sampled([[0]] * 4, [1] * 4, endValue=0.01), exporter="py-spy@0.3"), [4, 4 * 10**7]),
    (speedscope(sampled([[0]] * 3, [0, 1, 1, 1]), sampled([[1]], [0, 1, 1, 1]), exporter="rbspy"),
     [4, 4 * 10**9]),
    (speedscope(sampled([], [], "none"), sampled([[0]], [64], "bytes")), [1, 64]),
], ids=["austin", "py-spy", "rbspy", "empty"])
def test_speedscope_weights(read, content, totals):
    assert pprof.totals(read(content)) == totals


def test_dotnets_markers_and_order_of_closing(read):
    events = [{"type": kind, "frame": frame, "at": 5 * (kind == "C")}
              for kind in "OC" for frame in range(3)]
    profile = read(speedscope({"type": "evented", "unit": "nanoseconds", "events": events}))
    assert pprof.stacks(profile, with_labels=True) == {(("b", "a"), (("state", "CPU_TIME"),)): [5]}


def test_v8s_start_up_is_no_sample(read):
    profile = read(json.dumps({"nodes": [{"id": 1, "callFrame": {"functionName": "f"}}],
                               "samples": [1, 1, 1], "timeDeltas": [900_000, 1000, 1000]}))
    assert pprof.totals(profile) == [3, 3_000_000]


def test_a_costly_drop_frames_is_given_up_for_the_whole_profile(read):
    profile = pprof.make_profile()
    for number in range(100, 5100):
        profile.string_table.append("a" * 16 + str(number))
        profile.function.add(id=number, name=len(profile.string_table) - 1)
        profile.location.add(id=number).line.add(function_id=number)
        profile.sample.add(location_id=[number], value=[1, 1])
    profile.string_table.append("(a+)+")
    profile.drop_frames = len(profile.string_table) - 1
    read(pprof.encode(profile))
    assert "did not apply the profile's drop_frames" in read.notes


def test_a_folded_heap_does_not_come_back_as_cpu(run, tmp_path):
    stacks = {("f", "main"): [64, 64 << 20, 64, 64 << 20], ("g", "main"): [1, 1 << 19, 1, 1 << 19]}
    pprof.write(tmp_path / "in.pb", pprof.make_profile(stacks, pprof.HEAP))
    run("merge", "-o", "x.folded", "in.pb", status=0)
    assert "-unit bytes" in run("-local=store", "x.folded", status=1).stderr
    back, = json.loads(run("info", "-json", "-unit=bytes", "x.folded", status=0).stdout)["profiles"]
    assert (back["type"], back["columns"][0]["total"]) == ("HEAP", (64 << 20) + (1 << 19))


@pytest.mark.parametrize("weights, are_samples", [
    ([1, 40, 9000], True), ([250], True), ([1, 10**8], True),
    ([524288], False), ([16, 68 * 10**6], False), ([1, 10**10], False)])
def test_cpu_is_assumed_only_for_counts_that_can_be_samples(run, tmp_path, weights, are_samples):
    (tmp_path / "x.folded").write_text("".join(f"main;f{n} {n}\n" for n in weights))
    result = run("-local=store", "x.folded", status=0 if are_samples else 1)
    assert ("-unit bytes" in result.stderr) != are_samples
    run("-local=store", "-unit=samples", "x.folded", status=0)


@pytest.mark.parametrize("content", [
    b"--- mutex:\ncycles/second=1000\n100 1 @ 0x11\n100 1 @ 0x2",
    jfr.chunk(jfr.event("profiler.LiveObject", "wrap", allocationSize=8))],
    ids=["cut counter", "some live objects"])
def test_totals_that_are_known_to_be_too_low_are_not_sent(run, cloud, tmp_path, content):
    (tmp_path / "in").write_bytes(content)
    assert "-force" in run(*cloud.flags, "in", status=1).stderr and not cloud.uploads
    assert "Warning: " in run("info", "in", status=0).stderr

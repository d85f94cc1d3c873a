"""Chrome traces, and the Firefox Profiler files that samply writes."""

import json
import re
import subprocess

import pytest

import pprof
from reading import read_fixture  # noqa: F401
from traces import firefox, hermes, node, thread_events, trace_event

MS = 10**6
ONE_THREAD = {("price", "main"): [3, 3 * MS], ("main",): [1, MS]}


@pytest.mark.parametrize("write", [
    lambda events: json.dumps({"metadata": {"a": "b" * 9000}, "traceEvents": events}),
    json.dumps,
    lambda events: json.dumps(events[::-1], indent=1),
    lambda events: json.dumps(events)[:-1] + ",\n",
], ids=["object", "array", "out of order", "array left open"])
def test_a_trace_in_each_form(read, write):
    text = write(thread_events("price", "CrRendererMain"))
    profile = read(text)
    assert ("probably truncated" in read.notes) == text.endswith(",\n")
    assert pprof.stacks(profile) == ONE_THREAD
    assert (pprof.columns(profile)[1], profile.duration_nanos) == ("wall/nanoseconds", 5 * MS)


def test_every_thread_is_read_with_its_own_nodes(read):
    profile = read(json.dumps(thread_events("price", "page") + thread_events("tax", "frame", pid=2)
                              + thread_events("wrap", "worker", tid=2, profile="0x2")))
    leaves = {(stack[0], labels[0][1])
              for stack, labels in pprof.stacks(profile, True) if len(stack) > 1}
    assert leaves == {("price", "page"), ("tax", "frame"), ("wrap", "worker")}
    assert (pprof.totals(profile), profile.duration_nanos) == ([12, 12 * MS], 5 * MS)
    assert "dropped 3 (idle)" in read.notes


def test_a_thread_that_two_profilers_sampled_counts_once(read):
    events = (thread_events("other", "page", source="Inspector")
              + thread_events("price", "page", profile="0x2", source="Internal"))
    assert pprof.stacks(read(json.dumps(events))) == ONE_THREAD
    assert "sampled twice" in read.notes


@pytest.mark.parametrize("delay, samples, words", [
    (100, 4, "sampled twice"), (2500, 8, "2.5 ms, which count twice"), (5000, 8, None)])
def test_profilers_that_do_not_name_themselves_are_told_by_their_times(read, delay, samples, words):
    later = [{**event, "ts": event.get("ts", 0) + delay}
             for event in thread_events("price", "page", profile="0x2")]
    assert pprof.totals(read(json.dumps(thread_events("price", "page") + later)))[0] == samples
    assert words in read.notes if words else "twice" not in read.notes


def test_a_whole_profile_in_a_trace_reads_as_a_cpuprofile(read):
    whole = {"nodes": [node(1, "(root)"), node(2, "price", 1)], "startTime": 0, "endTime": 90_300,
             "samples": [2] * 4, "timeDeltas": [90_000, 100, 100, 100]}
    alone = read(json.dumps(whole))
    traced = read(json.dumps([trace_event("CpuProfile", {"cpuProfile": whole})]))
    assert pprof.stacks(traced) == pprof.stacks(alone) == {("price",): [4, 400_000]}
    assert traced.duration_nanos == alone.duration_nanos


def test_damaged_traces(read):
    assert "used but not defined" in read.refusal(json.dumps(hermes((1, 6, 9))))
    events = thread_events("price", "page")
    assert "truncated" in read.refusal(json.dumps(events)[:-9])
    assert "node 2 is used but not defined" in read.refusal(
        json.dumps(events).replace('"id": 2', '"id": 9'))


def test_hermes_weighs_each_thread_by_its_own_times(read):
    profile = read(json.dumps(hermes((10, 6, 3), (12, 7, 2), (20, 6, 3), (22, 7, 2), (30, 6, 1),
                                     (40, 6, 2), (5000, 6, 3))))
    js = (("thread", "js"),)
    assert pprof.stacks(profile, True) == {(("layout", "render"), js): [3, 30 * MS],
                                           (("render",), js): [1, 10 * MS],
                                           (("render",), ()): [2, 20 * MS]}
    assert [("layout", "http://a:81/app.js?b=(c)", 30)] in pprof.lines(profile).values()
    assert profile.duration_nanos == 5000 * MS
    assert "dropped 1 (idle)" in read.notes and "1 gap" in read.notes


def test_hermes_without_debug_information_has_addresses(read):
    trace = hermes((10, 6, 2), (20, 6, 3))
    for row, address in (("2", "100"), ("3", "700")):
        trace["stackFrames"][row] = {"name": "t", "funcVirtAddr": address, "parent": 1}
    assert set(pprof.stacks(read(json.dumps(trace)))) == {("t@1:100",), ("t@1:700",)}


def test_a_public_trace(read, corpus):
    trace = (corpus.parent / "cases/chrome/chrome69-simple.json.gz").read_bytes()
    assert pprof.totals(read(trace))[0] == 328


@pytest.mark.parametrize("version", [40, 49, 56, 58, 60, 66, 70, 71, 75])
def test_samply_gives_cpu_or_wall_time_in_each_layout(read, version):
    cpu = read(json.dumps(firefox(version)))
    assert (pprof.columns(cpu), cpu.period, cpu.duration_nanos) == (pprof.CPU, MS, 10 * MS)
    assert {line[0][:2] for line in pprof.lines(cpu).values()} == {
        ("main", ""), ("price", "shop.rs"), ("nap", "")}
    assert cpu.time_nanos == 17 * 10**17
    assert pprof.stacks(cpu) == {("price", "main"): [2, 1_900_000], ("nap", "main"): [1, 50_000]}
    wall = read(json.dumps(firefox(version)), "-type=wall")
    assert pprof.stacks(wall) == {("price", "main"): [2, 2 * MS], ("nap", "main"): [8, 8 * MS]}
    assert "Warning" not in read.notes


def test_a_clock_that_is_missing_is_not_made_up(read):
    without_cpu = json.dumps(firefox(threadCPUDelta=None))
    assert "no CPU profile" in read.refusal(without_cpu, "-type=cpu")
    assert pprof.columns(read(without_cpu))[1] == "wall/nanoseconds"
    read(json.dumps(firefox(weight=None)), "-type=wall")
    assert "waiting is missing" in read.notes


@pytest.mark.parametrize("version", [49, 60])
def test_each_thread_has_its_own_totals(read, version):
    root = firefox(version)
    root["threads"].append({**firefox(version, stack=[2, None, 2, 0])["threads"][0], "name": "b"})
    assert pprof.stacks(read(json.dumps(root), "-type=wall")) == {
        ("price", "main"): [2, 2 * MS], ("nap", "main"): [10, 10 * MS], ("main",): [7, 7 * MS],
        ("[unknown]",): [1, MS]}


def test_tracks_of_cpus_are_not_counted_again(read):
    root = firefox()
    root["threads"].append({**root["threads"][0], "processName": "CPU", "pid": "0"})
    assert pprof.totals(read(json.dumps(root))) == [3, 1_950_000]


@pytest.mark.parametrize("version, link", [(40, ["-pie"]), (70, ["-no-pie"]),
                                           (75, ["-pie", "-Wl,--section-start=.text=0x9000"])])
def test_addresses_count_from_the_start_of_the_binary(read, tmp_path, version, link):
    source = "void price(void) {}\nvoid nap(void) {}\nint main(void) { price(); nap(); }\n"
    subprocess.run(["cc", "-xc", "-", "-g", "-o", "shop", "-Wl,--build-id=0x" + "ab" * 20, *link],
                   input=source, text=True, cwd=tmp_path, check=True)
    listing = subprocess.check_output(["readelf", "-lsW", tmp_path / "shop"], text=True)
    base = int(re.search(r"LOAD +\S+ (\S+)", listing)[1], 16)
    addresses = [int(re.search(rf": (\w+) .* {name}$", listing, re.M)[1], 16) - base + 1
                 for name in ("main", "price", "nap")]
    library = {"path": str(tmp_path / "shop"), "codeId": "ab" * 20}
    named = read(json.dumps(firefox(version, library, addresses)))
    assert set(pprof.stacks(named)) == {("price", "main"), ("nap", "main")}
    rebuilt = read(json.dumps(firefox(version, {**library, "codeId": "cd" * 20}, addresses)))
    assert ("price", "main") not in pprof.stacks(rebuilt)


@pytest.mark.parametrize("root, words", [
    (firefox(stack=[1, 1, 9, 2]), "stack 9 is not defined"),
    (firefox(stack=[1, 1, -2, 2]), "stack -2 is not defined"),
    (firefox(weight=[1]), "4 samples but 1 of weight"),
    (firefox(weightType="bytes"), "weigh bytes"),
    (firefox(200), "version 200 of the Firefox Profiler's format, which is newer"),
], ids=range(5))
def test_damaged_samply_profiles(read, root, words):
    assert words in read.refusal(json.dumps(root))

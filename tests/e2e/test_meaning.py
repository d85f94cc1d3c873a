"""A well-formed profile can still be false: what is repaired, what is warned of, and its type."""

import json
import re
import tarfile
import time

import pytest

import pprof
from conftest import REPOSITORY
from pprof import CONTENTION, HEAP, make_profile, write
from profiler_server import api

SECOND = 10**9
START = (time.time_ns() // (3600 * SECOND) - 24) * 3600 * SECOND
COUNTS = ["samples/count"]


def binary_of(name):
    return [(0x1000, 0x2000, 0, name, "")]


def codes(result):
    return [warning["code"] for warning in json.loads(result.stdout)["warnings"]]


@pytest.fixture
def upload(run, cloud, tmp_path):
    """Uploads the profiles together. The result has the `codes` of its warnings."""
    def upload_profiles(*profiles, flags=(), status=0):
        paths = [write(tmp_path / f"in/{number}", p) for number, p in enumerate(profiles)]
        result = run(*cloud.flags, "-json", *flags, *paths, status=status)
        result.codes = codes(result)
        return result
    return upload_profiles


def sent(cloud):
    return [(call.type, pprof.totals(call.profile)) for call in cloud.uploads]


@pytest.mark.parametrize("count", [3, 10**5])
@pytest.mark.parametrize("period, unit", [(10**9, "milliseconds"), (100, "seconds"), (-5, "ns")])
def test_a_period_that_cannot_be_gives_no_time(upload, cloud, count, period, unit):
    profile = make_profile({("f",): [count]}, COUNTS, period_type=f"cpu/{unit}", period=period)
    result = upload(profile)
    assert result.codes == ["impossible_period"] and "-hz" in result.stderr
    assert upload(profile, flags=["-hz=100"]).codes == []
    assert sent(cloud) == [("CPU", [count]), ("CPU", [count, count * 10**7])]
    assert [call.profile.period for call in cloud.uploads] == [0, 10**7]


@pytest.mark.parametrize("duration", [1_708_078_392 * SECOND, 3, -SECOND])
@pytest.mark.parametrize("columns, values", [(pprof.CPU, [400, 4 * SECOND]), (COUNTS, [400])])
def test_a_duration_that_cannot_be_is_dropped(upload, cloud, duration, columns, values):
    profile = make_profile({("f",): values}, columns, duration_nanos=duration)
    assert upload(profile).codes == ["impossible_duration"]
    (call,) = cloud.uploads
    assert not call.profile.duration_nanos and not call.request.profile.duration.seconds
    assert pprof.totals(call.profile) == values


@pytest.mark.parametrize("column, leaf, threads, seconds, expected", [
    ("cpu", "f", 1, 400, []), ("cpu", "f", 1, 10**4, ["impossible_time"]),
    ("wall", "f", 1, 200, []), ("wall", "f", 1, 1000, ["impossible_time"]),
    ("wall", "f", 1000, 1, []), ("wall", "runtime.gopark", 1, 50_000, [])])
def test_time_must_fit_the_duration(upload, column, leaf, threads, seconds, expected):
    stacks = [((leaf,), [seconds * SECOND], {"tid": thread + 1}) for thread in range(threads)]
    profile = make_profile(stacks, [f"{column}/nanoseconds"], duration_nanos=SECOND)
    assert upload(profile, flags=["-force"]).codes == expected
    upload(profile, status=len(expected))


@pytest.mark.parametrize("leaf, cure", [
    ("[alpha.test]", "-profiler=go"), ("[perf-123.map]", "-profiler=node"), ("[server]", "-binary"),
    ("[libfoo.so.1]", "debug symbols"), ("[kernel.kallsyms]", "kptr_restrict"),
    ("0x7f12", "-binary"), ("[unknown]", "-binary")])
def test_a_file_is_no_name(run, leaf, cure):
    text = f"main;a;b;c;{leaf} 88\nmain;a;b;c;named 12\n"
    result = run("info", "-json", "-", stdin=text, status=0)
    (described,) = json.loads(result.stdout)["profiles"]
    assert (described["symbolized_self"], described["symbolized"]) == (0.12, 0.824)
    assert codes(result) == ["unnamed"] and cure in result.stderr


@pytest.mark.parametrize("text", [
    "_start;__libc_start_main;[libc.so.6];main 100\n", "main;[libc.so.6] 20\nmain;work 80\n",
    "[main tid=7];-[Shop price] 100\n",
    "_PyEval_EvalFrameDefault;py::hot:/app.py;_PyEval_EvalFrameDefault 100\n",
    "main;_PyEval_EvalFrameDefault 30\nmain;render 70\n"])
def test_a_few_unnamed_frames_are_no_alarm(run, text):
    assert codes(run("info", "-json", "-", stdin=text, status=0)) == []


@pytest.mark.parametrize("loop, cure", [("_PyEval_EvalFrameDefault", "-profiler=python"),
                                        ("vm_exec_core", "rbspy")])
def test_a_profile_of_the_interpreter(run, loop, cure):
    text = f"main;{loop} 60\nmain;{loop};call;{loop};multiply 35\nmain;start 5\n"
    result = run("info", "-json", "-", stdin=text, status=0)
    assert codes(result) == ["interpreter"] and "95%" in result.stderr and cure in result.stderr


@pytest.mark.parametrize("file, expected", [
    ("/usr/bin/python3.11", ["interpreter"]), ("/lib/libpython3.so", ["interpreter"]),
    ("/opt/editor", [])])
def test_the_interpreter_without_call_graphs(upload, file, expected):
    profile = make_profile({("_PyEval_EvalFrameDefault",): [4, 4], ("PyObject_Free",): [6, 6]},
                           mappings=binary_of(file))
    assert upload(profile).codes == expected


def snapshots(rows, columns=CONTENTION, **fields):
    return [make_profile({(f"f{'x' * i}", "main"): [value] * len(columns)
                          for i, value in enumerate(values)}, columns,
                         time_nanos=START + second * SECOND, **fields)
            for second, values in enumerate(rows)]


GROWING = [[500, 70, 9], [501, 70, 9], [502, 71, 9], [503, 71, 12]]


def last_totals(cloud, kind):
    return [totals[-1] for sent_kind, totals in sent(cloud) if sent_kind == kind]


@pytest.mark.parametrize("flag", ["-merge", "-merge=false", "-merge_window=1h"])
@pytest.mark.parametrize("profiles, kind, steps", [
    (snapshots(GROWING), "CONTENTION", [1, 2, 4]),
    (snapshots(GROWING)[::-1], "CONTENTION", [1, 2, 4]),
    (snapshots(GROWING[:2]), "CONTENTION", [1]),
    (snapshots(GROWING + [[1, 1, 1], [9, 1, 1]]), "CONTENTION", [1, 2, 4, 8]),
    (snapshots(GROWING, HEAP, default_sample_type="alloc_space"), "HEAP_ALLOC", [1, 2, 4]),
    (snapshots(GROWING, HEAP), "HEAP_ALLOC", [1, 2, 4])],
    ids=["mutex", "out of order", "two", "restart", "allocs", "heap"])
def test_counters_give_their_growth(upload, cloud, profiles, kind, steps, flag):
    result = upload(*profiles, flags=[flag, "-strict"])
    assert sorted(last_totals(cloud, kind)) == (steps if flag == "-merge=false" else [sum(steps)])
    assert sum(call.profile.duration_nanos for call in cloud.uploads
               if call.type == kind) == len(steps) * SECOND
    assert "the growth" in result.stderr


@pytest.mark.parametrize("profiles, flags, total", [
    (snapshots([[500, 70, 9], [610, 60, 10], [700, 55, 8]]), [], 2022),
    (snapshots(GROWING, duration_nanos=SECOND), [], 2327),
    (snapshots(GROWING, pprof.CPU), ["-aggregate=delta"], 2327),
    (snapshots(GROWING), ["-aggregate=sum"], 2327),
    (snapshots(GROWING, mappings=binary_of("/tmp/go-build/shop.test")), [], 2327)],
    ids=["separate runs", "intervals", "cpu", "asked for", "runs of a Go test"])
def test_amounts_and_finished_runs_add_up(upload, cloud, profiles, flags, total):
    assert upload(*profiles, flags=flags).codes == []
    assert [totals[-1] for _, totals in sent(cloud)] == [total]


@pytest.mark.parametrize("flag", ["-merge", "-merge_window=1h", "-aggregate=mean"])
@pytest.mark.parametrize("first, second, expected", [
    (("grow", "/srv/api"), ("grow", "/srv/db"), 40), (("grow", ""), ("index", ""), 40),
    (("grow", "/v1/api"), ("index", "/v2/api"), 20), (("grow", ""), ("grow", ""), 20)])
def test_levels_of_programs_add_up(upload, cloud, flag, first, second, expected):
    profiles = [make_profile({(leaf, "main.main", "runtime.main"): [value]}, ["goroutine/count"],
                             time_nanos=START + value, mappings=binary_of(binary))
                for value, (leaf, binary) in ((10, first), (30, second))]
    assert upload(*profiles, flags=[flag]).codes == []
    assert sent(cloud) == [("THREADS", [expected])]


ONE_PROCESS = [*binary_of("/srv/api"), (0x7f1234560000, 0x7f1234562000, 0, "[vdso]", "")]


@pytest.mark.parametrize("end, flags, status, expected", [
    (2, [], 1, []), (2, ["-keep_going"], 3, [7]), (2, ["-force"], 0, [107]), (9, [], 0, [107])])
def test_an_interval_within_a_growth(upload, cloud, end, flags, status, expected):
    interval = make_profile({("f", "main"): [100, 100]}, CONTENTION, mappings=ONE_PROCESS,
                            time_nanos=START + end * SECOND, duration_nanos=SECOND)
    result = upload(interval, *snapshots(GROWING, mappings=ONE_PROCESS), flags=flags, status=status)
    assert last_totals(cloud, "CONTENTION") == expected
    assert ("holds it already" in result.stderr) == (end == 2)


def test_a_growth_less_a_whole_process_is_refused(run, tmp_path):
    base, *later = [write(tmp_path / f"{i}", p) for i, p in enumerate(snapshots(GROWING))]
    assert "among the sources" in run("merge", "-o=out", "-base", base, *later, status=1).stderr


def test_merge_takes_the_instance_from_the_path(run, tmp_path):
    rows = [[100], [200], [110], [230]]
    for name, profile in zip(["x/1", "y/1", "x/2", "y/2"], snapshots(rows)):
        write(tmp_path / "in" / name, profile)
    result = run("merge", "-o=-", "-layout={instance}/*", "in", text=False, status=0)
    assert pprof.totals(pprof.parse(result.stdout)) == [40, 40]


def test_strict_stops_before_anything_is_sent_or_written(run, upload, cloud, tmp_path):
    good, bad = make_profile(), make_profile(duration_nanos=-1)
    assert upload(good, flags=["-strict"]).codes == []
    result = upload(good, bad, flags=["-strict", "-merge=false", "-summary=summary", "-save=saved"],
                    status=1)
    assert result.codes == ["impossible_duration"] and len(cloud.calls) == 1
    assert "`impossible_duration`" in (tmp_path / "summary").read_text()
    for command in ["info"], ["merge", "-o=out"]:
        assert "-strict" in run(*command, "-strict", "in", status=1).stderr
    assert not (tmp_path / "out").exists() and not (tmp_path / "saved").exists()


TYPED = [("cpu", ["widgets/count"]), ("wall", pprof.CPU), ("peak_heap", HEAP), ("heap", HEAP),
         ("heap_alloc", HEAP), ("threads", COUNTS)]


@pytest.mark.parametrize("kind, columns", TYPED)
def test_a_file_that_we_write_keeps_its_type(run, cloud, tmp_path, kind, columns):
    write(tmp_path / "p", make_profile(columns=columns, default_sample_type="alloc_space"))
    run("merge", "-o=once", "-type", kind, "p", status=0)
    run("merge", "-o=twice", "once", status=0)
    run(*cloud.flags, "-save=saved", "twice", status=0)
    run(*cloud.flags, "saved", status=0)
    assert [call.type for call in cloud.uploads] == [kind.upper()] * 2
    assert len(pprof.comments(cloud.uploads[1].profile)) <= 1


@pytest.mark.parametrize("source", ["saved", "saved.tar"])
def test_a_downloaded_profile_has_the_type_of_its_record(run, cloud, tmp_path, source):
    allocs = make_profile(columns=HEAP, default_sample_type="alloc_space")
    profiles = {1: make_profile(columns=["wall/nanoseconds", "cpu/nanoseconds"]), 3: allocs,
                6: allocs, 7: allocs}
    cloud.api.stored += [api_profile(kind, profile) for kind, profile in profiles.items()]
    run("download", *cloud.flags, "-o=saved", status=0)
    with tarfile.open(tmp_path / "saved.tar", "w") as archive:
        archive.add(tmp_path / "saved", "saved")
    run(*cloud.flags, "-merge=false", source, status=0)
    assert sorted(call.type for call in cloud.uploads) == ["CPU", "HEAP", "HEAP_ALLOC", "PEAK_HEAP"]


def api_profile(kind, profile):
    return api.Profile(name=f"projects/test-project/profiles/{kind}", profile_type=kind,
                       deployment={"project_id": "test-project", "target": "api"},
                       profile_bytes=pprof.encode(profile))


def test_allocs_and_heap_of_one_process(run, cloud, web):
    def allocs(request):
        if "seconds" in request.target:  # Go's difference has no default column.
            return pprof.encode(make_profile({("f",): [1, 1, 1, 1]}, HEAP,
                                             duration_nanos=4 * SECOND))
        return pprof.encode(make_profile({("f",): [9, 90, 6, 64]}, HEAP,
                                         default_sample_type="alloc_space"))
    web.routes.update({"/allocs": allocs,
                       "/heap": pprof.encode(make_profile({("f",): [9, 90, 6, 64]}, HEAP))})
    run(*cloud.flags, "-seconds=4", web.url + "/allocs", status=0)
    for flags in ["-seconds=4"], []:
        run(*cloud.flags, *flags, web.url + "/allocs", web.url + "/heap", status=0)
    heap = ("HEAP", [9, 90, 6, 64])
    assert sent(cloud) == [("HEAP_ALLOC", [1, 1]), ("HEAP_ALLOC", [1, 1]), heap,
                           heap, ("HEAP_ALLOC", [9, 90])]
    assert "without seconds=" in run(*cloud.flags, web.url + "/heap?seconds=4", status=1).stderr


@pytest.mark.parametrize("in_use, flags, expected", [
    ([0, 0], [], [("HEAP_ALLOC", [9, 90])]), ([-1, -10], [], [("HEAP_ALLOC", [9, 90])]),
    ([1, 10], [], [("HEAP_ALLOC", [9, 90])]), ([0, 0], ["-type=heap"], []),
    ([1, 10], ["-type=heap"], []), ([1, 10], ["-type=heap", "-force"], [("HEAP", [9, 90, 1, 10])]),
    ([20, 200], [], [("HEAP", [9, 90, 20, 200])])])
def test_a_saved_difference_of_heaps(upload, cloud, in_use, flags, expected):
    profile = make_profile({("f",): [9, 90, *in_use]}, HEAP, duration_nanos=2 * SECOND)
    upload(profile, flags=flags, status=0 if expected else 1)
    assert sent(cloud) == expected


@pytest.mark.parametrize("columns, expected", [
    (["goroutineleak/count"], "THREADS"), (["Wall time/μs"], "WALL"), (["CPU time/μs"], "CPU"),
    (["allocs/count", "size/bytes"], "HEAP_ALLOC"), (["allocations/bytes"], "HEAP_ALLOC"),
    (["locks/nanoseconds"], "CONTENTION"), (["samples/count", "cycles/count"], "CPU")])
def test_the_columns_of_real_producers(upload, cloud, columns, expected):
    upload(make_profile(columns=columns))
    upload(make_profile(columns=columns), flags=["-type", expected])
    assert sent(cloud) == [(expected, [1] * len(columns))] * 2


def test_leaked_goroutines_are_not_added_to_all_goroutines(upload, cloud):
    upload(*(make_profile(columns=[f"{name}/count"]) for name in ("goroutine", "goroutineleak")),
           flags=["-service=s"])
    assert [call.deployment.target for call in cloud.uploads] == ["s-goroutine", "s-goroutineleak"]


def test_a_count_that_is_called_cpu(upload, cloud):
    assert "clock is unknown" in upload(make_profile({("f",): [400]}, ["cpu/count"])).stderr
    assert sent(cloud) == [("CPU", [400])]


@pytest.mark.parametrize("column", ["samples/count", "cpu/count"])
@pytest.mark.parametrize("periods", [(0, 10**7), (10**7, 0), (10**7, 10**7, 0, 10**7)])
def test_the_same_single_column_always_merges(upload, cloud, column, periods):
    upload(*(make_profile({("f",): [5]}, [column], period_type="cpu/nanoseconds", period=period)
             for period in periods))
    assert sent(cloud) == [("CPU", [5 * len(periods)])] and not cloud.uploads[0].profile.period


@pytest.mark.parametrize("default, expected", [("alloc_space", [("HEAP_ALLOC", [2, 2])]), ("", [])])
def test_a_heap_less_its_base_is_no_heap(upload, cloud, tmp_path, default, expected):
    base, later = snapshots([[5], [7]], HEAP, default_sample_type=default)
    upload(later, flags=["-base", write(tmp_path / "base", base)], status=0 if expected else 1)
    assert sent(cloud) == expected


def test_negative_values_are_sent_only_by_force(run, upload, cloud, tmp_path):
    early, late = snapshots([[5], [7]])
    flags = ["-base", write(tmp_path / "base", late)]
    errors = upload(early, flags=flags, status=1).stderr
    assert "earlier snapshot" in errors and "-force" in errors and not cloud.calls
    assert "negative" in run("-local=store", *flags, "in", status=1).stderr
    assert not list(tmp_path.glob("store/profiles/*"))
    assert upload(early, flags=[*flags, "-force"]).codes == ["negative_values"]
    assert sent(cloud) == [("CONTENTION", [-2, -2])]


def test_one_false_profile_stops_all_unless_it_is_skipped(run, upload, cloud):
    sound = make_profile({("f",): [3, 3]})
    false = make_profile({("f",): [-6]}, ["goroutine/count"])
    upload(sound, false, status=1)
    assert not cloud.calls
    upload(sound, false, flags=["-keep_going"], status=3)
    assert sent(cloud) == [("CPU", [3, 3])]
    assert "negative_values" in codes(run("info", "-json", "in", status=0))


def test_every_code_is_documented():
    listed = re.findall(r'\[PPU_FLAW_\w+\] = "(\w+)"', (REPOSITORY / "src/base/note.c").read_text())
    documented = re.findall(r"^\| `(\w+)` \|", (REPOSITORY / "docs/warnings.md").read_text(), re.M)
    assert listed and sorted(listed) == sorted(documented)

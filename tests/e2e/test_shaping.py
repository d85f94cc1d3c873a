"""Times, windows, aggregates, differences, filters and fitting."""

import gzip
import os
import random
import time

import pytest

import pprof
from pprof import CONTENTION, HEAP, make_profile, write

SECOND = 10**9
HOUR = 3600 * SECOND
THREADS = ["goroutine/count"]
START = (time.time_ns() // HOUR - 240) * HOUR


def series(folder, rows, columns=pprof.CPU):
    """Writes (minutes after START, value) rows, named so that they sort against their times."""
    for position, (minutes, value) in enumerate(rows):
        write(folder / f"in/{99 - position}", make_profile(
            {("f",): [value] * len(columns)}, columns, time_nanos=START + minutes * 60 * SECOND))
    return folder / "in"


def sent(cloud):
    return [pprof.totals(call.profile)[-1] for call in cloud.uploads]


def test_own_times_are_kept_sorted_and_unique(run, cloud, tmp_path):
    folder = series(tmp_path, [(0, 1), (5, 2), (5, 3)])
    os.utime(write(folder / "timeless"), ns=(0, START + HOUR))
    result = run(*cloud.flags, "-merge=false", "-keep_time", folder, status=0)
    assert [call.profile.time_nanos - START for call in cloud.calls] == [
        0, 300 * SECOND, 300 * SECOND + 1000, HOUR]
    assert "/profiler;timespan=30d/" in result.stdout and "its file's" in result.stderr


@pytest.mark.parametrize("days, words", [(11, "future"), (-21, "30 days")])
def test_a_time_that_the_console_would_not_show(run, cloud, tmp_path, days, words):
    folder = series(tmp_path, [(0, 1), (days * 24 * 60, 2)])
    assert words in run(*cloud.flags, "-merge=false", "-keep_time", folder, status=1).stderr
    assert not cloud.calls


@pytest.mark.parametrize("columns, expected", [(pprof.CPU, [30, 70]), (THREADS, [15, 70])])
def test_a_window_sums_time_and_averages_snapshots(run, cloud, tmp_path, columns, expected):
    folder = series(tmp_path, [(1, 10), (59, 20), (130, 70)], columns)
    run(*cloud.flags, "-merge_window=1h", "-keep_time", folder, status=0)
    assert sent(cloud) == expected
    assert [(c.profile.time_nanos - START) // (60 * SECOND) for c in cloud.calls] == [1, 130]


def test_one_odd_file_leaves_the_rest_of_its_window(run, cloud, tmp_path):
    folder = series(tmp_path, [(1, 10), (3, 20)])
    write(folder / "z", make_profile(columns=["cycles/count"], time_nanos=START + 120 * SECOND))
    result = run(*cloud.flags, "-type=cpu", "-keep_going", "-merge_window=1h", folder, status=3)
    assert sent(cloud) == [30] and "in/z" in result.stderr


@pytest.mark.parametrize("way, expected", [
    ("", 30), ("sum", 90), ("mean", 30), ("last", 20), ("peak", 60), ("delta", 30)])
def test_a_way_for_levels_leaves_amounts_alone(run, cloud, tmp_path, way, expected):
    rows = [(0, 10), (1, 60), (2, 20)]
    folders = series(tmp_path / "a", rows, THREADS), series(tmp_path / "b", rows)
    result = run(*cloud.flags, f"-aggregate={way}", *folders, status=0)
    assert sent(cloud) == [expected, 90]
    assert f"{way.replace('delta', '') or 'mean'} of 3 snapshots" in result.stderr


def test_a_mean_keeps_light_stacks_in_the_total(run, cloud, tmp_path):
    paths = [write(tmp_path / f"{i}", make_profile({(f"g{i}", "serve"): [1]}, THREADS))
             for i in range(5)]
    run(*cloud.flags, "-aggregate=mean", *paths, status=0)
    assert sent(cloud) == [1]


@pytest.mark.parametrize("flag, expected", [
    ("-merge", [57]), ("-merge=false", [50, 7]), ("-merge_window=1h", [50, 7])])
def test_a_restarted_process_begins_anew(run, cloud, tmp_path, flag, expected):
    folder = series(tmp_path, [(0, 100), (10, 150), (20, 5), (70, 12)], CONTENTION)
    run(*cloud.flags, "-keep_time", flag, folder, status=0)
    assert sent(cloud) == expected
    assert sum(call.request.profile.duration.seconds for call in cloud.calls) == 60 * 60


def test_a_series_of_heaps_gives_both_types(run, cloud, tmp_path):
    run(*cloud.flags, series(tmp_path, [(0, 1), (1, 5)], HEAP), status=0)
    assert [(c.type, pprof.totals(c.profile)) for c in cloud.calls] == [
        ("HEAP", [4, 4, 3, 3]), ("HEAP_ALLOC", [4, 4])]


def test_replicas_that_nothing_tells_apart_are_refused(run, cloud, tmp_path):
    folder = series(tmp_path, [(0, 10), (1, 60), (2, 20)], CONTENTION)
    errors = run(*cloud.flags, folder, status=1).stderr
    assert "{instance}" in errors and "-aggregate" in errors and not cloud.calls
    run(*cloud.flags, "-aggregate=delta", folder, status=0)
    assert sent(cloud) == [50 + 20]


@pytest.mark.parametrize("time, flags, expected", [
    (START, [], 7), (START, ["-aggregate=sum"], 21), (START, ["-merge=false"], 7), (0, [], 21)])
def test_a_copy_counts_once(run, cloud, tmp_path, time, flags, expected):
    profile = make_profile({("f",): [7, 7]}, time_nanos=time)
    (tmp_path / "plain").write_bytes(pprof.encode(profile, compress=False))
    run(*cloud.flags, *flags, write(tmp_path / "a", profile), write(tmp_path / "b", profile),
        "plain", status=0)
    assert sent(cloud) == [expected]


def test_a_dry_run_shows_totals_and_durations(run, cloud, tmp_path):
    folder = series(tmp_path, [(0, 2**20), (2, 5 * 2**20)], HEAP)
    result = run(*cloud.flags, "-dry_run", folder, status=0)
    shown = result.stdout + result.stderr
    assert all(text in shown for text in ("inuse_space 3MB", "alloc_space 4MB", "duration 120s"))
    assert not cloud.calls


def test_a_base_gives_the_interval(run, cloud, tmp_path):
    series(tmp_path, [(0, 100), (2, 130)], CONTENTION)
    run(*cloud.flags, "-keep_time", "-base=in/99", "in/98", status=0)
    (call,) = cloud.calls
    assert sent(cloud) == [30] and call.profile.time_nanos == START + 120 * SECOND
    assert call.request.profile.duration.seconds == 120
    assert "base" in run(*cloud.flags, "-base=in/99", write(tmp_path / "cpu"), status=1).stderr


def merged(run, *arguments):
    return pprof.parse(run("merge", "-o=-", *arguments, text=False, status=0).stdout)


def test_diff_base_and_normalize(run, tmp_path):
    write(tmp_path / "old", make_profile({("f",): [5, 5], ("g",): [5, 5]}))
    write(tmp_path / "new", make_profile({("f",): [80, 80], ("g",): [20, 20]}))
    assert pprof.stacks(merged(run, "-base=old", "-normalize", "new")) == {
        ("f",): [3, 3], ("g",): [-3, -3]}
    labelled = pprof.stacks(merged(run, "-diff_base=old", "new"), True)
    assert labelled[("f",), (("pprof::base", "true"),)] == [-5, -5] and len(labelled) == 4
    run("merge", "-o=-", "-base=old", "-diff_base=old", "new", status=2)


def test_drop_frames_cuts_callees_but_not_roots(run, tmp_path):
    stacks = {("sbrk", "malloc(int)", "main"): [1, 1], ("work", "malloc"): [2, 2],
              ("malloc_kept", "main"): [3, 3]}
    path = write(tmp_path / "p", make_profile(stacks, drop_frames="mal.*", keep_frames=".*kept"))
    assert list(pprof.stacks(merged(run, path))) == [
        ("main",), ("work", "malloc"), ("malloc_kept", "main")]


@pytest.mark.parametrize("flags, gone, kept", [
    (["-focus=^open", "-add_comment=hello"], [b"secret_fn"], [b"alice", b"hello"]),
    (["-ignore=secret"], [b"secret_fn"], [b"open_fn"]),
    (["-drop_labels=user"], [b"alice", b"user"], [b"region", b"secret_fn"]),
    (["-drop_labels"], [b"alice", b"region"], [b"secret_fn"]),
])
def test_what_is_trimmed_never_leaves(run, cloud, tmp_path, flags, gone, kept):
    profile = make_profile([(("open_fn", "main"), [1, 1], {"user": "alice", "region": "eu"}),
                            (("secret_fn", "main"), [2, 2])])
    run(*cloud.flags, *flags, write(tmp_path / "p", profile), status=0)
    data = gzip.decompress(cloud.calls[0].request.profile.profile_bytes)
    assert not any(word in data for word in gone) and all(word in data for word in kept)


def test_bare_addresses_get_a_warning(run, cloud, tmp_path):
    profile = make_profile({(0x1010, "main"): [1, 1]},
                           mappings=[(0x1000, 0x2000, 0, "/no/app", "")])
    errors = run(*cloud.flags, write(tmp_path / "p", profile), status=0).stderr
    assert "50% of the frames" in errors and "/no/app" in errors


def test_labels_go_first_when_fitting(run, cloud, tmp_path):
    rng = random.Random(1)
    profile = make_profile([(("f",), [1, 2], {"id": rng.randbytes(16).hex()}) for _ in range(999)])
    path = write(tmp_path / "p", profile)
    assert "limit" in run(*cloud.flags, "-max_upload_size=2K", "-fit=false", path, status=1).stderr
    assert "dropped labels" in run(*cloud.flags, "-max_upload_size=2K", path, status=0).stderr
    assert [pprof.stacks(call.profile) for call in cloud.calls] == [{("f",): [999, 1998]}]


def test_light_stacks_fold_into_their_callers(run, cloud, tmp_path):
    rng = random.Random(2)
    stacks = {(rng.randbytes(12).hex(), f"caller{i % 3}", "main"): [1, 1] for i in range(3000)}
    stacks["hot", "caller0", "main"] = [7, 7000]
    path = write(tmp_path / "p", make_profile(stacks))
    result = run(*cloud.flags, "-max_upload_size=20000", path, status=0)
    (call,) = cloud.uploads
    assert 19500 < len(call.request.profile.profile_bytes) <= 20000
    fitted = pprof.stacks(call.profile)
    assert pprof.totals(call.profile) == [3007, 10000]
    assert fitted["hot", "caller0", "main"] == [7, 7000]
    moved = sum(values[1] for stack, values in fitted.items() if len(stack) == 2)
    assert f"{moved / 100:.3g}% of the weight moved" in result.stderr


def test_appended_snapshots_that_go_alone_get_their_mean(run, cloud, tmp_path):
    (tmp_path / "both").write_bytes(b"".join(
        pprof.encode(make_profile({("f",): [value] * 4}, HEAP)) for value in (10, 30)))
    run(*cloud.flags, "-merge=false", "-aggregate=mean", "both", status=0)
    assert sent(cloud) == [20]


def test_no_part_of_a_base_is_skipped(run, cloud, tmp_path):
    write(tmp_path / "timed")
    write(tmp_path / "counted", make_profile(columns=["samples/count"]))
    run(*cloud.flags, "-keep_going", "-base=timed", "-base=counted", "timed", status=1)
    assert not cloud.calls

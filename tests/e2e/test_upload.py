"""The main job: files in, one request out, a link printed."""

import json
import re
import time

import pytest

import pprof
from pprof import CONTENTION, HEAP, make_profile, write

CONSOLE = "https://console.cloud.google.com/profiler"


def test_upload_as_the_go_tool_does(run, cloud, tmp_path):
    write(tmp_path / "a", make_profile({("f", "main"): [1, 10]}, duration_nanos=1_500_000_000))
    write(tmp_path / "b", make_profile({("f", "main"): [2, 20]}), compress=False)
    before = time.time_ns()
    result = run(*cloud.flags, "a", "b", status=0)
    (call,) = cloud.calls
    version = call.deployment.labels["version"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", version)
    assert result.stdout == (f"{CONSOLE}/uploaded-profiles;type=CPU;version="
                             f"{version.replace(':', '~3a')}?project={cloud.project}\n")
    assert result.stderr == "Uploaded 1 profile(s)\n"
    assert (call.type, call.deployment.target) == ("CPU", "uploaded-profiles")
    assert pprof.stacks(call.profile) == {("f", "main"): [3, 30]}
    assert before - 1000 <= call.profile.time_nanos <= time.time_ns()
    duration = call.request.profile.duration
    assert (duration.seconds, duration.nanos) == (1, 500_000_000)
    assert call.metadata["x-goog-request-params"] == f"parent=projects%2F{cloud.project}"
    assert call.metadata["user-agent"].startswith("pprof-upload/")
    assert "x-goog-user-project" not in call.metadata
    assert call.context.time_remaining() < 60


def test_separate_uploads_share_a_connection_and_rise_by_a_microsecond(run, cloud, tmp_path):
    names = [write(tmp_path / f"{i}", make_profile({("f",): [i, i]})) for i in (1, 2, 3)]
    result = run(*cloud.flags, "-merge=false", *names, status=0)
    assert result.stderr.splitlines() == ["Will upload 3 profile(s)"] + [
        f"Uploaded {i} profile(s)" for i in (1, 2, 3)]
    assert len(result.stdout.splitlines()) == 1
    times = [call.profile.time_nanos for call in cloud.calls]
    assert [t - times[0] for t in times] == [0, 1000, 2000]
    assert [pprof.totals(call.profile)[0] for call in cloud.calls] == [1, 2, 3]
    assert len({call.peer for call in cloud.calls}) == len(cloud.tokens.issued) == 1


def test_labels_and_the_link(run, cloud, tmp_path):
    result = run(*cloud.flags, "-service=api", "-service_version=v1/é x", "-zone", "us-a",
                 "--language=go", "-label", "branch=a=b", write(tmp_path / "p"), status=0)
    assert dict(cloud.calls[0].deployment.labels) == {
        "version": "v1/é x", "zone": "us-a", "language": "go", "branch": "a=b"}
    assert "/api;type=CPU;zone=us-a;version=v1~2f~c3~a9~20x?project=" in result.stdout


def test_an_empty_version_is_neither_sent_nor_linked(run, cloud, tmp_path):
    result = run(*cloud.flags, "-service_version=", "-", stdin=pprof.encode(make_profile()))
    assert not cloud.uploads[0].deployment.labels
    assert result.stdout == f"{CONSOLE}/uploaded-profiles;type=CPU?project={cloud.project}\n"


@pytest.mark.parametrize("columns, period_type, expected", [
    (("wall/microseconds", "cpu/nanoseconds"), None, "WALL"),
    (("wall-time/nanoseconds", "cpu/nanoseconds"), None, "CPU"),
    (("objects/count", "space/bytes"), None, "HEAP"),
    (("CPU/nanoseconds",), None, "CPU"),
    (("alloc-samples/count", "alloc-space/bytes"), None, "HEAP_ALLOC"),
    (("lock_time/nanoseconds",), None, "CONTENTION"),
    (("threadcreate/count",), None, "THREADS"),
    (("samples/count", "time/nanoseconds"), "wallclock/nanoseconds", "WALL"),
    (("samples/count",), None, "CPU"),
])
def test_the_type_is_guessed(run, cloud, tmp_path, columns, period_type, expected):
    path = write(tmp_path / "p", make_profile(columns=columns, period_type=period_type))
    result = run(*cloud.flags, path, status=0)
    assert [call.type for call in cloud.calls] == [expected]
    assert ("assumed" in result.stderr) == (columns == ("samples/count",))


def test_an_unknown_type_needs_the_flag(run, cloud, tmp_path):
    path = write(tmp_path / "p", make_profile(columns=("widgets/count",)))
    result = run(*cloud.flags, path, status=1)
    assert "widgets/count" in result.stderr and "-type" in result.stderr
    run(*cloud.flags, "-type=Peak_Heap", path, status=0)
    assert [call.type for call in cloud.calls] == ["PEAK_HEAP"]


def test_each_type_gets_an_upload_and_a_link(run, cloud, tmp_path):
    paths = [write(tmp_path / "cpu"), write(tmp_path / "mem", make_profile(columns=HEAP))]
    assert "several types" in run(*cloud.flags, "-type=cpu", *paths, status=2).stderr
    result = run(*cloud.flags, *paths, paths[0], status=0)
    assert [(c.type, pprof.totals(c.profile)[0]) for c in cloud.calls] == [("CPU", 2), ("HEAP", 1)]
    assert re.findall(r"type=(\w+)", result.stdout) == ["CPU", "HEAP"]


@pytest.mark.parametrize("in_use, flags, expected", [
    (1, [], [("HEAP", 4), ("HEAP_ALLOC", 2)]),
    (0, [], [("HEAP_ALLOC", 2)]),
    (1, ["-type=heap_alloc"], [("HEAP_ALLOC", 2)]),
    (1, ["-type=heap"], [("HEAP", 4)]),
])
def test_a_memory_profile_of_go_test(run, cloud, tmp_path, in_use, flags, expected):
    profile = make_profile({("f",): [5, 50, in_use, in_use]}, HEAP,
                           default_sample_type="alloc_space")
    result = run(*cloud.flags, *flags, write(tmp_path / "mem", profile), status=0)
    assert [(c.type, len(c.profile.sample_type)) for c in cloud.calls] == expected
    assert all(pprof.totals(c.profile)[:2] == [5, 50] for c in cloud.calls)
    assert ("nothing is in use" in result.stderr) == (not in_use)


def test_counts_become_time_by_each_input_s_own_period(run, cloud, tmp_path):
    paths = [write(tmp_path / f"{period}", make_profile(
        {("f",): [3]}, ["samples/count"], period_type="cpu/milliseconds", period=period))
        for period in (1, 10)]
    assert "added a cpu/nanoseconds" in run(*cloud.flags, *paths, status=0).stderr
    assert pprof.columns(cloud.calls[0].profile) == pprof.CPU
    assert pprof.totals(cloud.calls[0].profile) == [6, 33_000_000]


def test_mutex_and_block_profiles_are_not_added_up(run, cloud, tmp_path):
    mutex = write(tmp_path / "a", make_profile({("sync.(*Mutex).Unlock",): [1, 5]}, CONTENTION))
    block = write(tmp_path / "b", make_profile({("runtime.chanrecv1",): [1, 7]}, CONTENTION))
    empty = write(tmp_path / "c", make_profile({}, CONTENTION))
    assert "svc-mutex" in run(*cloud.flags, "-service=svc", mutex, block, status=0).stderr
    run(*cloud.flags, "-service=svc", empty, mutex, mutex, status=0)
    assert [(c.deployment.target, pprof.totals(c.profile)[1]) for c in cloud.calls] == [
        ("svc-mutex", 5), ("svc-block", 7), ("svc", 10)]


@pytest.mark.parametrize("flag, words", [
    ("-service=My App!", "-service=my-app"),
    ("-project_id=123456789012", "project number"),
    ("-label=Big_Name=x", "try big-name"),
    ("-label=a=" + "x" * 513, "512"),
    ("-label=novalue", "NAME=VALUE"),
    ("-type=gpu", "heap_alloc"),
    ("-focus=(", "regular expression"),
    ("-diff_base=p", "local outputs"),
    ("-projct=x", "did you mean -project_id"),
    ("-retry_for=soon", "duration"),
    ("-merge=maybe", "true or false"),
    ("-upload=false", "nowhere"),
])
def test_wrong_usage_is_caught_before_any_request(run, cloud, tmp_path, flag, words):
    result = run(*cloud.flags, write(tmp_path / "p"), flag, status=2)
    assert words in result.stderr and "Usage:" in result.stderr
    assert not result.stdout and not cloud.calls


def test_no_files_or_no_project(run, cloud, tmp_path):
    assert "Usage:" in run(*cloud.flags, status=2).stderr
    assert "-project_id" in run(*cloud.network_flags, write(tmp_path / "p"), status=2).stderr


def test_flags_come_from_the_environment_and_in_any_spelling(run, cloud, tmp_path):
    write(tmp_path / "-odd")
    env = {"PPROF_UPLOAD_SERVICE": "from-env", "PPROF_UPLOAD_ZONE": "lost",
           "PPROF_UPLOAD_FOCUS": "not a destination flag"}
    run(*cloud.flags, "--service-version", "7", "-zone=won", "--", "-odd", env=env, status=0)
    (call,) = cloud.calls
    assert (call.deployment.target, pprof.totals(call.profile)) == ("from-env", [1, 1])
    assert dict(call.deployment.labels) == {"version": "7", "zone": "won"}


def test_a_dry_run_contacts_no_one(run, cloud, tmp_path):
    result = run(*cloud.flags, "-dry_run", "-journal=j", write(tmp_path / "p"), status=0)
    assert "Would upload" in result.stderr and result.stdout.startswith(CONSOLE)
    assert not cloud.calls and not cloud.tokens.issued and not (tmp_path / "j").exists()


def test_a_local_dry_run_gives_an_absolute_link(run, tmp_path):
    result = run("-local=store", "-dry_run", write(tmp_path / "p"), status=0)
    assert result.stdout == f"file://{tmp_path}/store/index.html\n"


def test_the_default_address_by_its_value(run):
    assert "(default cloudprofiler.googleapis.com:443)" in run("-help=all", status=0).stdout


def test_json_tells_of_success_and_of_failure(run, cloud, tmp_path):
    write(tmp_path / 'a"<b')
    report = json.loads(run(*cloud.flags, "-json", 'a"<b', status=0).stdout)
    (upload,), (call,) = report["uploads"], cloud.calls
    assert report["ok"] and report["project"] == cloud.project
    assert (upload["sources"], upload["type"], upload["attempts"]) == (['a"<b'], "CPU", 1)
    assert upload["name"] == call.request.profile.name and upload["link"].startswith(CONSOLE)
    assert upload["size"] == len(call.request.profile.profile_bytes)
    assert upload["time_nanos"] == call.profile.time_nanos
    for arguments, status in (["missing"], 1), (["-nonsense"], 2):
        report = json.loads(run(*cloud.flags, *arguments, "-json", status=status).stdout)
        assert not report["ok"] and arguments[0] in report["error"]


def test_quiet_hides_progress_but_not_changes(run, cloud, tmp_path):
    path = write(tmp_path / "p", make_profile({("f",): [-1]}, ["samples/count"]))
    lines = run(*cloud.flags, "-quiet", "-force", path, status=0).stderr.splitlines()
    assert len(lines) == 2 and "assumed" in lines[0] and "negative" in lines[1]


@pytest.mark.parametrize("flags, columns", [
    (["-type=wall", "-hz=100"], ("samples/count", "wall/nanoseconds")),
    (["-type=contention", "-unit=us"], ("delay/nanoseconds",)),
    (["-type=heap_alloc", "-unit=bytes"], ("alloc_space/bytes",)),
])
def test_the_type_names_the_weights_of_folded_stacks(run, cloud, flags, columns):
    run(*cloud.flags, *flags, "-", stdin="main;work 3\n", status=0)
    assert pprof.columns(cloud.calls[0].profile) == columns

"""However a run ends, its rerun leaves every profile on the server under exactly one time."""

import os
import shutil
import signal
import threading
import zlib
from pathlib import Path

import pytest

import pprof
from pprof import make_profile, write
from profiler_server import Refusal

NUMBERS = [1, 2, 2, 3, 4, 5]  # Two inputs have equal bytes.


@pytest.fixture
def flags(cloud, tmp_path):
    for position, number in enumerate(NUMBERS):
        write(tmp_path / f"in/{position}", make_profile({("f",): [number, number]}))
    return [*cloud.flags, "-merge=false", "-journal=journal", "in"]


def assert_each_has_one_time(cloud, numbers=NUMBERS):
    keys = {(pprof.totals(c.profile)[0], c.profile.time_nanos, c.deployment.labels["version"])
            for c in cloud.calls}
    assert sorted(key[0] for key in keys) == numbers
    assert {c.profile.time_nanos for c in cloud.uploads} == {key[1] for key in keys}
    assert len({key[1] for key in keys}) == len(numbers) and len({key[2] for key in keys}) == 1


def test_a_rerun_sends_only_what_is_new_under_the_first_version(run, cloud, flags, tmp_path):
    first = run(*flags, "-service_version=first 100%", status=0)
    (tmp_path / "in/0").rename(tmp_path / "in/renamed")
    write(tmp_path / "in/new", make_profile({("f",): [2, 2]}))
    second = run(*flags, status=0)
    assert len(cloud.calls) == 7 and "Will upload 1 " in second.stderr
    assert run(*flags, status=0).stdout == second.stdout == first.stdout
    assert_each_has_one_time(cloud, sorted(NUMBERS + [2]))
    run(*flags, "-service=other", status=0)
    assert len(cloud.calls) == 14


@pytest.mark.parametrize("parallel", [1, 3])
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_mid_call(run, start, cloud, flags, how, parallel):
    stuck, ended = threading.Event(), threading.Event()

    def handler(call):
        if call.number >= 2:
            stuck.set()
            ended.wait(60)
    cloud.api.handler = handler
    process = start(*flags, f"-parallel={parallel}")
    assert stuck.wait(30)
    process.send_signal(how)
    errors = process.communicate(timeout=60)[1]
    ended.set()
    assert process.returncode == (-how if how == signal.SIGKILL else 1)
    assert how == signal.SIGKILL or "2 of 6 profile(s) uploaded and " in errors
    run(*flags, status=0)
    assert_each_has_one_time(cloud)


def test_a_profile_in_doubt_may_already_exist(run, cloud, flags):
    def handler(call):
        if call.number in (1, 2):
            raise Refusal("UNAVAILABLE" if call.number == 1 else "ALREADY_EXISTS")
    cloud.api.handler = handler
    assert "in doubt" in run(*flags, "-retry_for=0", status=1).stderr
    run(*flags, status=0)
    assert cloud.calls[1].profile == cloud.calls[2].profile and len(cloud.calls) == 7


@pytest.mark.parametrize("room", [10, 60, 200, 300, 500, 900])
def test_a_full_disk_tears_the_last_line(run, cloud, flags, room):
    result = run(*flags, status=1, launcher=["prlimit", f"--fsize={room}"])
    assert "journal" in result.stderr
    run(*flags, status=0)
    sent = len(cloud.calls)
    run(*flags, status=0)
    assert len(cloud.calls) == sent
    assert_each_has_one_time(cloud)


def test_two_runs_cannot_share_a_journal(run, start, cloud, flags):
    busy, finish = threading.Event(), threading.Event()
    cloud.api.handler = lambda call: busy.set() or finish.wait(30) and None
    first = start(*flags)
    assert busy.wait(30)
    assert "locked" in run(*flags, status=1).stderr
    finish.set()
    assert first.wait(30) == 0


@pytest.mark.parametrize("content, words", [
    (b"my notes", "not a journal"),
    (b"pprof-upload journal 4\n", "newer"),
    (b"pprof-upload journal 1\n00000000 done 1 x\n", "line 2"),
])
def test_a_strange_journal_is_left_alone(run, cloud, flags, tmp_path, content, words):
    (tmp_path / "journal").write_bytes(content)
    assert words in run(*flags, status=1).stderr
    assert (tmp_path / "journal").read_bytes() == content and not cloud.calls


def test_the_spool_needs_room_and_leaves_nothing(run, cloud, tmp_path, environment):
    names = [os.urandom(500).hex() for _ in range(2000)]
    paths = [write(tmp_path / "big", make_profile({(name,): [1, 1] for name in names}))] * 3
    result = run(*cloud.flags, "-merge=false", *paths, env={"TMPDIR": "/nonexistent"}, status=1)
    assert "TMPDIR" in result.stderr and not cloud.calls
    run(*cloud.flags, "-merge=false", *paths, status=0)
    assert [pprof.totals(call.profile) for call in cloud.calls] == [[2000, 2000]] * 3
    assert not os.listdir(environment["TMPDIR"])


def test_a_version_1_journal_still_resumes(run, cloud, tmp_path):
    stored = Path(__file__).parent / "stored/journal-1"
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    for line in (stored / "journal").read_bytes().splitlines()[1:]:
        assert int(line[:8], 16) == zlib.crc32(line[9:])
    run(*cloud.flags, "-project_id=local-project", "-merge=false", "-journal=journal",
        "arrived.folded", "in-doubt.folded", status=0)
    (call,) = cloud.calls
    assert f" begin {call.profile.time_nanos} " in (stored / "journal").read_text()
    assert (pprof.totals(call.profile), call.deployment.labels["version"]) == ([2], "first")


def test_a_rehearsal_does_not_count_as_the_upload(run, cloud, flags):
    run(*flags, "-local=store", status=0)
    assert "Will upload 0 " in run(*flags, "-local=store", status=0).stderr
    run(*flags, status=0)
    assert_each_has_one_time(cloud)


def test_what_has_aged_since_it_was_sent_stops_no_rerun(run, cloud, flags, tmp_path):
    run(*flags, "-keep_time", status=0)
    os.utime(tmp_path / "in/0", (1, 1))
    late = write(tmp_path / "in/late", make_profile({("f",): [6, 6]}))
    run(*flags, "-keep_time", status=0)
    assert_each_has_one_time(cloud, NUMBERS + [6])
    os.utime(write(late, make_profile({("f",): [7, 7]})), (1, 1))
    assert "30 days" in run(*flags, "-keep_time", status=1).stderr


def test_a_variant_is_not_sent_again_under_another_service(run, cloud, tmp_path):
    for name, leaf in {"mutex": "sync.(*Mutex).Unlock", "block": "runtime.chanrecv1"}.items():
        write(tmp_path / name, make_profile({(leaf,): [1, 1]}, pprof.CONTENTION))
    for sources in ["mutex"], ["mutex", "block"], ["block"]:
        run(*cloud.flags, "-service=s", "-journal=journal", *sources, status=0)
    assert [call.deployment.target for call in cloud.calls] == ["s", "s-block"]

"""`run -every` with a command: one profile for each round of a service's life."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pytest

import pprof
from profiler_server import Refusal
from recorded import KNOWN, SAVE, weight

SERVICE = (sys.executable, KNOWN / "service.py")


def await_lines(process, start, count):
    lines = (line for line in process.stderr if line.startswith(start))
    assert len(list(islice(lines, count))) == count


def has_ended_service(process):
    """Its keeper then stays as a zombie."""
    keepers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return all(") Z " in Path(f"/proc/{each}/stat").read_text() for each in keepers)


def refuse_the_first(cloud, count):
    def refuse(call):
        if len(cloud.calls) <= count:
            raise Refusal("PERMISSION_DENIED", "no")

    cloud.api.handler = refuse


@pytest.mark.parametrize("recorder, function", [("python", "serve"),
                                                ("perf", "_PyEval_EvalFrameDefault")])
def test_rounds_add_up_to_the_life_of_a_service(start, cloud, request, environment, recorder,
                                                function):
    if recorder == "perf":
        request.getfixturevalue("perf")
    ours = start("run", *cloud.flags, f"-profiler={recorder}", "-every=1s", *SERVICE)
    await_lines(ours, "https://", 3)
    folder, = Path(environment["TMPDIR"]).glob("pprof-upload-*")
    assert len(os.listdir(folder)) <= 4
    ours.send_signal(signal.SIGTERM)
    used, _ = ours.communicate(timeout=60)
    assert ours.returncode == 7 and not folder.exists()
    profiles = [upload.profile for upload in cloud.uploads]
    assert sum(pprof.totals(each)[1] for each in profiles) / 1e9 == pytest.approx(
        float(used), rel=0.05, abs=0.1)
    assert all(weight(each, function) > pprof.totals(each)[1] / 2 for each in profiles[1:3])
    assert len({upload.deployment.labels["version"] for upload in cloud.uploads}) == 1
    if recorder == "python":
        assert sum(weight(each, "clean_up") for each in profiles) > 0.05e9


def test_failed_uploads_disturb_nothing_and_fill_no_disk(start, cloud, home):
    refuse_the_first(cloud, 2)
    ours = start("run", *cloud.flags, "-every=300ms", *SERVICE)
    await_lines(ours, "Error: ", 2)
    await_lines(ours, "https://", 1)
    ours.send_signal(signal.SIGTERM)
    ours.communicate(timeout=60)
    assert ours.returncode == 7 and not (home / "pprof").exists()


def test_a_signal_after_the_service_s_end_stops_a_delivery_that_hangs(start, cloud):
    called, released = threading.Event(), threading.Event()

    def hang(call):
        called.set()
        released.wait(60)

    cloud.api.handler = hang
    ours = start("run", *cloud.flags, "-every=300ms", *SERVICE)
    try:
        assert called.wait(60)
        ours.send_signal(signal.SIGTERM)
        while not has_ended_service(ours):
            time.sleep(0.05)
        # For a moment a signal still counts as an echo of the one that ended the service.
        for _ in range(4):
            ours.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                ours.wait(5)
        assert ours.returncode == 7
    finally:
        released.set()
        ours.communicate(timeout=60)


def test_a_service_that_succeeds_exits_0_whatever_became_of_its_profiles(run, cloud):
    refuse_the_first(cloud, 1)
    result = run("run", *cloud.flags, "-every=1h", sys.executable, "-c", "sum(range(10**7))",
                 status=0)
    assert "Error: " in result.stderr and len(cloud.calls) == 1


@pytest.mark.parametrize("recorder", ["gperftools", "go", "node", "java", "cargo"])
def test_other_recorders_refuse_before_the_command(run, recorder):
    result = run("run", *SAVE, f"-profiler={recorder}", "-every=1s", "echo", "ran", status=125)
    assert f"-every: the {recorder} recorder" in result.stderr and result.stdout == ""


def test_an_idle_round_sends_nothing_and_is_no_failure(start, cloud):
    ours = start("run", *cloud.flags, "-profiler=python", "-every=1s", "--", sys.executable, "-c",
                 "import time; time.sleep(60)")
    await_lines(ours, "It was idle, so this round has no profile", 2)
    ours.send_signal(signal.SIGTERM)
    _, said = ours.communicate(timeout=60)
    assert ours.returncode == 128 + signal.SIGTERM and "Error" not in said
    # Only the rounds in which it starts and ends can have work.
    assert len(cloud.uploads) <= 2

"""`run`, with the real perf and the real gperftools."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import pprof
from native import build_go, tool
from profiler_server import Refusal

PROGRAMS = Path(__file__).parent / "programs"
SAVE = ("-upload=false", "-save=out")
JOB_NANOS = 375e6


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    path = tmp_path_factory.mktemp("job") / "job"
    tool("gcc", "-O2", "-g", PROGRAMS / "job.c", PROGRAMS / "spin.c", "-o", path)
    return path


@pytest.fixture
def gperftools():
    return "-profiler=gperftools"


@pytest.fixture(params=["perf", "gperftools"])
def profiler(request):
    return request.getfixturevalue(request.param)


def saved(folder):
    [path] = (folder / "out").glob("*.pb.gz")
    return pprof.read(path)


def share(profile, *functions):
    """Of the CPU time, under all of these functions."""
    under = sum(values[1] for stack, values in pprof.stacks(profile).items()
                if all(name in stack for name in functions))
    return under / pprof.totals(profile)[1]


def test_uploads_a_symbolized_profile(run, cloud, job, profiler, environment, home):
    result = run("run", *cloud.flags, "-service=bench", profiler, "--", job, status=0)
    [upload] = cloud.uploads
    assert (upload.type, upload.deployment.target) == ("CPU", "bench")
    assert pprof.columns(upload.profile) == pprof.CPU
    assert upload.profile.period == pytest.approx(1e9 / 99, rel=0.001)
    assert share(upload.profile, "spin", "main") > 0.7
    assert upload.profile.duration_nanos >= JOB_NANOS
    assert result.stdout == ""
    assert result.stderr.splitlines()[-1].startswith("https://console.cloud.google.com/profiler")
    assert "dropped" not in result.stderr and "two frames" not in result.stderr
    assert os.listdir(environment["TMPDIR"]) == os.listdir(home) == []


def test_streams_and_status_pass_through(run, job, profiler, tmp_path):
    script = f'cat; echo "$0 $1" >&2; {job}; exit 7'
    result = run("run", profiler, *SAVE, "-json", "sh", "-c", script, "-hz", "--", stdin="input",
                 status=7)
    assert result.stdout == "input" and "-hz --\n" in result.stderr
    report = json.loads(result.stderr[result.stderr.index('{"project"'):])
    assert [upload["status"] for upload in report["uploads"]] == ["local_only"]
    assert share(saved(tmp_path), "spin") > 0.7
    [page] = (tmp_path / "out").glob("*.html")
    assert re.fullmatch(r"sh-cpu-profile-\d{14}\.html", page.name)


def test_the_command_sees_nothing_of_ours(run, perf, environment):
    result = run("run", perf, *SAVE, "env")
    assert dict(line.split("=", 1) for line in result.stdout.splitlines()) == environment
    assert run("run", perf, *SAVE, "ls", "/proc/self/fd").stdout.split() == ["0", "1", "2", "3"]
    masks = run("run", perf, *SAVE, "grep", "^Sig[BI]", "/proc/self/status").stdout.split()
    assert not (int(masks[1], 16) | int(masks[3], 16)) & 1 << signal.SIGPIPE - 1


def test_gperftools_adds_only_its_own_variables(run, gperftools, environment):
    result = run("run", gperftools, *SAVE, "env", env={"CPUPROFILE_REALTIME": "1"}, text=False)
    names = {line.split(b"=")[0].decode() for line in result.stdout.splitlines()}
    assert names - set(environment) == {"LD_PRELOAD", "CPUPROFILE", "CPUPROFILE_FREQUENCY"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_is_forwarded_and_the_profile_delivered(start, cloud, job, perf, number):
    process = start("run", *cloud.flags, perf, job, "wait")
    assert process.stdout.readline() == "waiting\n"
    process.send_signal(number)
    assert process.wait(60) == 128 + number
    assert share(cloud.uploads[0].profile, "spin") > 0.7


def test_ctrl_c_reaches_the_command_but_not_perf(start, job, perf, tmp_path):
    keyboard, terminal = pty.openpty()
    process = start("run", *SAVE, perf, job, "wait", stdin=terminal, launcher=["setsid", "--ctty"])
    assert process.stdout.readline() == "waiting\n"
    os.write(keyboard, b"\x03")
    assert process.wait(60) == 128 + signal.SIGINT
    os.close(keyboard)
    os.close(terminal)
    assert share(saved(tmp_path), "spin") > 0.7


def test_a_command_that_handles_the_signal(start, job, gperftools, tmp_path):
    script = f"trap 'exit 9' TERM; {job}; echo waiting; while :; do sleep 0.05; done"
    process = start("run", *SAVE, gperftools, "sh", "-c", script)
    assert process.stdout.readline() == "waiting\n"
    process.terminate()
    assert process.wait(60) == 9
    assert share(saved(tmp_path), "spin") > 0.5


def test_go_is_unwound_by_frame_pointers(run, perf, tmp_path):
    program = build_go(PROGRAMS / "job.go", tmp_path)
    assert "unwinds by fp" in run("run", perf, "-verbose", *SAVE, program, status=0).stderr
    assert share(saved(tmp_path), "main.stir", "main.main") > 0.7


def test_shallow_stacks_get_a_warning(run, perf, job):
    result = run("run", perf, "-call_graph=dwarf,8", *SAVE, job, status=0)
    assert re.search(r"Warning: \d+% of the stacks have two frames or fewer", result.stderr)


def test_auto_falls_back_to_gperftools(run, job, tmp_path):
    (tmp_path / "bin").mkdir()
    result = run("run", *SAVE, job, env={"PATH": tmp_path / "bin"}, status=0)
    assert "with gperftools at 99 Hz, since perf is not in PATH" in result.stderr
    assert share(saved(tmp_path), "spin") > 0.7
    result = run("run", *SAVE, job, status=125,
                 env={"PATH": tmp_path / "bin", "PPROF_UPLOAD_LIBPROFILER": "/absent.so"})
    assert "perf is not in PATH; gperftools' /absent.so cannot be loaded" in result.stderr


def test_auto_falls_back_when_perf_cannot_record(run, job, perf, tmp_path):
    limited = tmp_path / "bin/perf"
    limited.parent.mkdir()
    limited.write_text(f'#!/bin/sh\nulimit -n 4\nexec {shutil.which("perf")} "$@"\n')
    limited.chmod(0o755)
    env = {"PATH": f"{limited.parent}:{os.environ['PATH']}"}
    result = run("run", *SAVE, "sh", "-c", f"echo once; {job}; :", env=env, status=0)
    assert "with gperftools at 99 Hz, since perf cannot record here" in result.stderr
    assert result.stdout == "once\n"
    assert run("run", perf, *SAVE, "echo", "ran", env=env, status=125).stdout == ""


def test_gperftools_is_capped_at_the_tick_rate(run, job, gperftools, tmp_path):
    tick = time.clock_getres(6)  # CLOCK_MONOTONIC_COARSE
    result = run("run", gperftools, "-hz=4000", *SAVE, job, status=0)
    assert f"lowered -hz from 4000 to the kernel's tick rate of {round(1 / tick)}" in result.stderr
    assert saved(tmp_path).period == pytest.approx(tick * 1e9, rel=0.001)


def samples_by_gperftools(result):
    return [int(count) for count in re.findall(r"evictions/bytes = (\d+)/", result.stderr)]


def sample_count(profile):
    return sum(values[0] for stack, values in pprof.stacks(profile).items()
               if stack[0] != "(not sampled)")


def test_gperftools_merges_processes(run, job, gperftools, tmp_path):
    result = run("run", gperftools, *SAVE, "sh", "-c", f"cd /; {job}; {job}; :", status=0)
    assert sample_count(saved(tmp_path)) == sum(samples_by_gperftools(result))
    assert len(samples_by_gperftools(result)) >= 2


def test_a_fork_is_missed_and_does_not_count_twice(run, job, gperftools, tmp_path):
    result = run("run", gperftools, *SAVE, job, "fork", status=0)
    assert sample_count(saved(tmp_path)) == max(samples_by_gperftools(result))
    assert "that forked processes repeated" in result.stderr
    assert share(saved(tmp_path), "(not sampled)", "job") == pytest.approx(0.5, abs=0.2)
    assert re.search(r"has no stack.* most of it in job; .*forks without", result.stderr)


def test_no_samples_means_no_upload(run, cloud, profiler, environment):
    result = run("run", *cloud.flags, profiler, "-hz=1", "true", status=125)
    assert "Error: the profile has no samples, so nothing is uploaded; true used" in result.stderr
    assert "raise -hz" in result.stderr
    run("run", *cloud.flags, profiler, "-hz=1", "false", status=1)
    assert cloud.calls == [] and os.listdir(environment["TMPDIR"]) == []


def test_a_static_program_under_gperftools(run, gperftools, tmp_path):
    tool("gcc", "-static", "-DPROGRAM", PROGRAMS / "spin.c", "-o", tmp_path / "static")
    assert "misses static" in run("run", gperftools, *SAVE, "./static", status=125).stderr


@pytest.mark.parametrize("flag, words", [
    ("-service=Not Valid", "not a valid service name"),
    ("-credentials=absent.json", "cannot open"),
    ("-profiler=oprofile", "one of auto|perf|"),
    ("-call_graph=dwarf,70000", "-call_graph"),
    ("-hz=0", "-hz"),
    ("-save=/dev/null/out", "/dev/null"),
    ("-upload=false", "would go nowhere"),
])
def test_checks_come_before_the_command(run, cloud, flag, words):
    result = run("run", *cloud.flags, flag, "--", "echo", "ran", status=125)
    assert words in result.stderr and result.stdout == ""


def test_commands_that_cannot_run(run, profiler, tmp_path):
    (tmp_path / "text").write_text("")
    assert "No such file" in run("run", profiler, *SAVE, "./absent", status=127).stderr
    assert "Permission denied" in run("run", profiler, *SAVE, "./text", status=126).stderr
    assert "no command is given" in run("run", *SAVE, status=125).stderr


def kept_path(result):
    return Path(re.search(r"Error: .*the capture is kept in (\S+)", result.stderr)[1])


def test_a_failed_upload_keeps_the_profile(run, cloud, job, gperftools, environment):
    def refuse(call):
        raise Refusal("PERMISSION_DENIED", "no")

    cloud.api.handler = refuse
    result = run("run", *cloud.flags, gperftools, job, status=125)
    assert share(pprof.read(kept_path(result)), "spin") > 0.7
    assert os.listdir(environment["TMPDIR"]) == []


def test_a_failed_read_keeps_the_recording(run, job, profiler):
    result = run("run", profiler, *SAVE, "-max_input_size=100", job, status=125)
    assert "spin" in run("info", kept_path(result), status=0).stdout


def test_the_timer_of_gperftools_does_not_outlive_an_exec(run, job, gperftools, tmp_path):
    tool("gcc", PROGRAMS / "relay.c", "-o", tmp_path / "relay")
    script = f"for form in 0 1 2 3 4 5 6 7; do ./relay $form || exit 9; done; exec env nice {job}"
    run("run", gperftools, *SAVE, "sh", "-c", script, status=0)
    assert share(saved(tmp_path), "spin") > 0.5


COUNT_SIGNALS = """
import os, signal, sys, time
heard, written = os.pipe()
os.set_blocking(written, False)
signal.set_wakeup_fd(written)
for number in (signal.SIGTERM, signal.SIGUSR1):
    signal.signal(number, lambda *_: None)
print("waiting", flush=True)
while os.read(heard, 1)[0] == signal.SIGTERM:
    print("term", flush=True)
"""


def test_a_signal_to_the_group_arrives_once(start, gperftools):
    process = start("run", *SAVE, gperftools, sys.executable, "-c", COUNT_SIGNALS,
                    start_new_session=True)
    assert process.stdout.readline() == "waiting\n"
    os.killpg(process.pid, signal.SIGTERM)
    assert process.stdout.readline() == "term\n"
    # A second SIGTERM would be forwarded before this is.
    time.sleep(0.1)
    process.send_signal(signal.SIGUSR1)
    assert process.stdout.read() == ""


def test_ignored_signals_stay_ignored(run, gperftools):
    numbers = (signal.SIGINT, signal.SIGHUP, signal.SIGPIPE, signal.SIGTERM, signal.SIGCHLD)
    result = run("run", *SAVE, gperftools, "grep", "^SigIgn", "/proc/self/status",
                 launcher=["env", *(f"--ignore-signal={number.name}" for number in numbers)])
    assert all(int(result.stdout.split()[1], 16) >> number - 1 & 1 for number in numbers)


def test_a_program_that_the_command_builds_keeps_its_names(run, job, gperftools, tmp_path):
    script = f"LD_PRELOAD= sleep 1.1; cp {job} new; exec ./new"
    run("run", *SAVE, gperftools, "sh", "-c", script, status=0)
    assert share(saved(tmp_path), "spin") > 0.5


@pytest.fixture
def busy():
    """Starts a command that prints a line when it is ready, and ends it after the test."""
    processes = []

    def start_command(*words):
        processes.append(subprocess.Popen(words, stdout=subprocess.PIPE))
        if not processes[-1].stdout.readline():
            pytest.skip(f"{words[0]} is not permitted")
        return processes[-1]

    yield start_command
    for process in processes:
        with process:
            process.kill()


def test_attach(run, cloud, perf, job, busy):
    process = busy(job, "forever")
    run("run", *cloud.flags, f"-pid={process.pid}", "-seconds=1", status=0)
    assert share(cloud.uploads[0].profile, "spin", "main") > 0.7
    assert cloud.uploads[0].profile.duration_nanos >= 1e9 and process.poll() is None


def test_attach_finds_binaries_in_a_container(run, perf, job, busy, tmp_path):
    (tmp_path / "inside").mkdir()
    process = busy("unshare", "-rm", "sh", "-ec", f"mount -t tmpfs none {tmp_path}/inside; "
                   f"cp {job} {tmp_path}/inside; exec {tmp_path}/inside/job forever")
    run("run", *SAVE, f"-pid={process.pid}", "-seconds=1", status=0)
    assert os.listdir(tmp_path / "inside") == []
    assert share(saved(tmp_path), "stir", "spin") > 0.3


def test_attach_repeats_until_the_process_ends(start, cloud, perf, job, busy):
    process = busy(job, "forever")
    ours = start("run", *cloud.flags, f"-pid={process.pid}", "-every=1s")
    links = (line for line in ours.stderr if line.startswith("https://"))
    assert next(links) == next(links)
    process.kill()
    assert f"Process {process.pid} has ended" in ours.stderr.read() and ours.wait(60) == 0
    assert all(share(upload.profile, "spin") > 0.7 for upload in cloud.uploads[:2])


@pytest.mark.parametrize("flags, words", [
    ("-pid=4194304", "there is no process 4194304"),
    ("-pid=4194304 true", "no command beside it"),
    ("-pid=4194304 -profiler=node", "only perf can attach"),
    ("-seconds=1 true", "-seconds needs -pid"),
    ("-every=1s -for=2s true", "-for needs -pid"),
    ("-for=1s true", "-for needs -every"),
    ("-pid=4194304 -every=1s -seconds=2", "longer than -every"),
])
def test_wrong_ways_to_attach(run, flags, words):
    assert words in run("run", *SAVE, *flags.split(), status=125).stderr


def test_attach_says_what_would_permit_it(run, job, busy, tmp_path):
    (tmp_path / "perf").symlink_to(shutil.which("false"))
    result = run("run", *SAVE, f"-pid={busy(job, 'forever').pid}", env={"PATH": tmp_path},
                 status=125)
    assert "perf_event_paranoid" in result.stderr and "CAP_PERFMON" in result.stderr

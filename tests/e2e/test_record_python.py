"""The python recorder. PPU_PYTHON names another interpreter to test it with."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

import pprof
from native import tool
from recorded import KNOWN, PYTHON, SAVE, check_known, weight, write_script

SPIN = """import time
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(10000))
"""


def seconds_in(cloud, function):
    return weight(cloud.uploads[0].profile, function) / 1e9


@pytest.mark.parametrize("mode", ["plain", "threads", "fork", "child", "exec", "bursts"])
def test_known_answers(record, cloud, mode):
    result = record(PYTHON, KNOWN / "app.py", mode)
    assert "with python at 99 Hz" in result.stderr
    assert result.stdout == ("" if mode == "exec" else "done\n")
    check_known(*cloud.uploads, "python", others=0.4,
                slack=0.08 if mode in ("threads", "bursts") else 0)
    assert cloud.uploads[0].profile.period == 10**9 // 99


def test_operators_and_c_calls_are_charged_to_their_own_function(record, cloud):
    truth = json.loads(record("-hz=300", PYTHON, KNOWN / "kinds.py").stdout)
    assert len(truth) == 8 and seconds_in(cloud, "innocent") <= 0.03
    for name, seconds in truth.items():
        assert seconds_in(cloud, name) == pytest.approx(seconds, rel=0.3), name


def test_frames_have_their_file_and_line(record, cloud, tmp_path):
    (tmp_path / "é 名.py").write_text(
        "import time\n"
        "def f(numbers):\n" + "    # far\n" * 300 +
        "    while time.process_time() < 0.5:\n"
        "        -1 in numbers\n"
        "f(list(range(10**6)))\n")
    record(PYTHON, "é 名.py")
    profile = cloud.uploads[0].profile
    heaviest = max(profile.sample, key=lambda sample: sample.value[0])
    lines = [profile.location[id - 1].line[0] for id in heaviest.location_id]
    assert [line.line for line in lines] == [304, 305]
    assert {profile.string_table[profile.function[line.function_id - 1].filename]
            for line in lines} == {"é 名.py"}


def test_a_deep_stack_is_whole(record, cloud):
    record(PYTHON, "-c", SPIN + "def down(n): return down(n - 1) if n else spin(0.3)\ndown(900)")
    stacks = pprof.stacks(cloud.uploads[0].profile)
    assert max(stacks, key=stacks.get) == ("spin", *["down"] * 901, "<module>")


def test_the_program_sees_no_difference(run, record, environment, no_perf, tmp_path):
    program = SPIN + """import gc, os, pickle, signal, sys, threading
spin(0.2)
print(sys.getswitchinterval(), gc.isenabled(), pickle.dumps(os._exit), sorted(sys.modules),
      sys.path, sorted(os.environ.items()), os.listdir("/proc/self/task") == [str(os.getpid())],
      sorted(os.listdir("/proc/self/fd")), signal.getitimer(signal.ITIMER_PROF))"""
    alone = subprocess.check_output([PYTHON, "-c", program], cwd=tmp_path, text=True,
                                    env={**environment, **no_perf})
    assert record(PYTHON, "-c", program).stdout == alone


def test_an_isolated_interpreter_that_is_killed_loses_nothing(record, cloud):
    record(PYTHON, "-I", "-S", "-c", SPIN + "import os\nspin(0.5)\nos.kill(os.getpid(), 9)",
           status=128 + signal.SIGKILL)
    assert seconds_in(cloud, "spin") == pytest.approx(0.5, abs=0.08)


def test_a_subinterpreter_counts_once(record, cloud):
    record(PYTHON, "-c", f"""
try:
    import _interpreters as interpreters
except ImportError:
    import _xxsubinterpreters as interpreters
def outer():
    inner = interpreters.create()
    interpreters.run_string(inner, {SPIN + "spin(0.5)"!r})
    interpreters.destroy(inner)
outer()""")
    assert seconds_in(cloud, "spin") == pytest.approx(0.5, abs=0.08)
    assert seconds_in(cloud, "spin") <= seconds_in(cloud, "outer") < 0.75


def test_pytest(record, cloud, tmp_path):
    shutil.copy(KNOWN / "app.py", tmp_path)
    result = record(sys.executable, "-m", "pytest", "-q", "app.py",
                    env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1})
    assert "1 passed" in result.stdout
    check_known(*cloud.uploads, "python", others=2)


def test_a_script_is_known_by_its_first_line_and_keeps_a_language_label(record, cloud, tmp_path):
    write_script(tmp_path / "tool", f"#!/usr/bin/env {PYTHON}\n{SPIN}spin(0.2)\n")
    record("-label=language=snake", "./tool")
    assert cloud.uploads[0].deployment.labels["language"] == "snake"
    assert seconds_in(cloud, "spin") > 0.1


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    path = tmp_path_factory.mktemp("job") / "job"
    tool("gcc", "-O2", KNOWN.parent / "job.c", KNOWN.parent / "spin.c", "-o", path)
    return path


@pytest.mark.parametrize("others, place", [
    ("subprocess.run([{job!r}]); subprocess.run([{job!r}])", "job"),
    ("while sum(os.times()[2:4]) < 0.75: os.system('exit')", None)], ids=["long", "short"])
def test_other_programs_are_in_the_total(run, cloud, job, others, place):
    result = run("run", *cloud.flags, PYTHON, "-c",
                 f"{SPIN}import os, subprocess\nspin(0.3)\n{others.format(job=str(job))}\n"
                 "print(time.process_time() + sum(os.times()[2:4]))", status=0)
    stacks = pprof.stacks(cloud.uploads[0].profile)
    assert pprof.totals(cloud.uploads[0].profile)[1] / 1e9 == pytest.approx(float(result.stdout),
                                                                            rel=0.05)
    assert stacks[("(not sampled)", place) if place else ("(not sampled)",)][1] > 0.5e9
    assert f"most of it in {place or 'processes that ended too soon'}" in result.stderr


def test_an_unknown_interpreter_gets_the_next_best_recorder(run, no_perf, tmp_path, job):
    write_script(tmp_path / "python3.99",
                 f'#!/bin/sh\n[ "$1" = -E ] || exec {job}\necho $$; read line\n')
    result = run("run", *SAVE, "./python3.99", env=no_perf, status=0)
    assert result.stderr.startswith("Profiling ./python3.99 with gperftools at 99 Hz, since the "
                                    "python recorder cannot read the stacks of ./python3.99")
    assert len(os.listdir(tmp_path / "out")) == 2


def test_compare_fails_a_slowdown(run):
    for side, seconds in [("before", 0.3), ("after", 0.6)] * 3:
        run("run", "-upload=false", f"-save={side}", PYTHON, "-c", f"{SPIN}spin({seconds})",
            status=0)
    assert "spin" in run("compare", "-fail_over=10%", "-base=before", "after", status=4).stdout

"""`run` with Java's Flight Recorder. PPU_JAVA names another JVM to try."""

import os
import re

import pytest

import pprof
from native import tool
from recorded import KNOWN, SAVE, check_allocations, weight, write_script

JAVA = os.environ.get("PPU_JAVA", "java")


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    tool("javac", "--release", 11, "-d", folder, KNOWN / "App.java", KNOWN / "Threads.java")
    return folder


def seconds(upload, function):
    return weight(upload.profile, function) / 1e9


def test_java(record, cloud, classes, tmp_path):
    result = record("-heap", JAVA, "-cp", classes, "App", env={"JAVA_TOOL_OPTIONS": "-Dmine=1"})
    assert result.stdout == "done\n" and os.listdir(tmp_path) == []
    assert re.search(r"Picked up JAVA_TOOL_OPTIONS: .* -Dmine=1\n", result.stderr)
    cpu, heap = cloud.uploads
    assert (cpu.type, pprof.columns(cpu.profile)) == ("CPU", pprof.CPU)
    assert cpu.deployment.labels["language"] == "java"
    assert seconds(cpu, "heavy") == pytest.approx(0.6, abs=0.12)
    assert seconds(cpu, "light") == pytest.approx(0.3, abs=0.09)
    assert seconds(cpu, "nap") <= 0.06
    check_allocations(heap)


def test_java_options_in_the_command_are_added_to(record, cloud, classes):
    result = record("env", "JAVA_TOOL_OPTIONS=-Dmine=1", JAVA, "-cp", classes, "App")
    assert re.search(r"Picked up JAVA_TOOL_OPTIONS: .* -Dmine=1\n", result.stderr)
    assert seconds(cloud.uploads[0], "heavy") > 0


def test_threads_weigh_what_they_used(record, cloud, classes):
    result = record("-profiler=java", "bash", "-c", '"$0" -cp "$1" Threads; times', JAVA, classes)
    upload, = cloud.uploads
    assert seconds(upload, "zip") == pytest.approx(0.8, abs=0.16)
    assert seconds(upload, "crowd") == pytest.approx(1.2, abs=0.24)
    assert seconds(upload, "serve") == pytest.approx(0.4, abs=0.15)
    assert seconds(upload, "listen") <= 0.1
    used = sum(map(float, re.findall(r"0m([\d.]+)s", result.stdout)))
    assert pprof.totals(upload.profile)[-1] / 1e9 == pytest.approx(used, rel=0.05)
    assert seconds(upload, "(not sampled)") < used / 10
    assert seconds(upload, "(JIT compiler)") > 0 and seconds(upload, "(JVM start-up)") > 0


@pytest.mark.parametrize("collector", ["G1", "Serial"])
def test_the_collector_has_a_name(record, cloud, classes, collector):
    record(JAVA, f"-XX:+Use{collector}GC", "-cp", classes, "Threads$Collect")
    assert seconds(cloud.uploads[0], "(garbage collector)") > 0.05


def test_a_jvm_without_flight_recorder_is_refused(run, classes, tmp_path):
    """Making such a JVM with jlink takes too long, so a script answers as one does."""
    java = write_script(tmp_path / "bin/java", """#!/bin/sh
case "$JAVA_TOOL_OPTIONS $*" in
*jdk.jfr* | *FlightRecording*) echo "Module jdk.jfr not found" && exit 1 ;;
esac
""")
    result = run("run", *SAVE, java, "-cp", classes, "App", status=125)
    assert "has no Flight Recorder" in result.stderr and result.stdout == ""

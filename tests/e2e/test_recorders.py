"""`run` with the profilers of real runtimes, on the programs of programs/known."""

import os
import shutil
import time
from pathlib import Path

import pytest

import pprof
from recorded import KNOWN, PYTHON, SAVE, check_allocations, check_known, weight, write_script


@pytest.fixture(scope="session")
def go_env(tmp_path_factory):
    return {"GOCACHE": tmp_path_factory.mktemp("gocache"), "GOTOOLCHAIN": "local",
            "GOPROXY": "off", "CGO_ENABLED": 0}


@pytest.fixture
def go_module(tmp_path):
    (tmp_path / "go.mod").write_text("module known\ngo 1.19\n")
    for package, calls in (("alpha", "heavy(); nap()"), ("beta", "light()")):
        (tmp_path / package).mkdir()
        shutil.copy(KNOWN / "app.go", tmp_path / package)
        (tmp_path / package / "app_test.go").write_text(
            f'package main\nimport "testing"\nfunc BenchmarkIt(b *testing.B) {{ {calls} }}\n')
    return ("go", "test", "-vet=off", "-bench=.", "-benchtime=1x")


def test_go_test_of_every_package(record, cloud, go_module, go_env, tmp_path):
    before = sorted(tmp_path.rglob("*"))
    result = record("-heap", *go_module, "./...", env=go_env)
    assert result.stdout.count("BenchmarkIt") == 2 and sorted(tmp_path.rglob("*")) == before
    check_known(cloud.uploads[0], "go")
    check_allocations(cloud.uploads[1])


@pytest.mark.parametrize("place", ["argument", "GOFLAGS"])
def test_go_respects_the_users_flags(record, cloud, go_module, go_env, tmp_path, place):
    mine = write_script(tmp_path / "mine", '#!/bin/sh\necho launched\nexec "$@"\n')
    flag = ["-exec", f"env \"A=it's so\" {mine}"] if place == "argument" else []
    result = record(*go_module, *flag, "-cpuprofile=own.pprof", "./beta",
                    env={**go_env, "GOFLAGS": "-benchmem" + ("" if flag else f" -exec={mine}")})
    assert result.stdout.count("launched") == 1 and "allocs/op" in result.stdout
    own = weight(pprof.read(tmp_path / "own.pprof"), "light")
    assert weight(cloud.uploads[0].profile, "light") == own > 0


def test_go_run_keeps_its_names(run, cloud, perf, go_env):
    result = run("run", *cloud.flags, "go", "run", KNOWN / "app.go", env=go_env, status=0)
    assert result.stdout == "done\n"
    check_known(*cloud.uploads, "go")


def test_go_run_says_that_it_needs_perf(run, no_perf):
    result = run("run", *SAVE, "go", "run", KNOWN / "app.go", env=no_perf, status=125)
    assert "`go run` needs perf" in result.stderr and result.stdout == ""


@pytest.mark.parametrize("sampler", ["perf", "gperftools"])
def test_cargo_bench_without_the_compiler(run, cloud, no_perf, request, tmp_path, sampler):
    if sampler == "perf":
        request.getfixturevalue("perf")
    (tmp_path / "Cargo.toml").write_text(
        f'[package]\nname = "known"\nversion = "1.0.0"\n'
        f'[[bench]]\nname = "app"\npath = "{KNOWN}/app.rs"\nharness = false\n')
    env = {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", Path.home() / ".rustup"),
           **(no_perf if sampler == "gperftools" else {})}
    result = run("run", *cloud.flags, "cargo", "bench", "--offline", env=env, status=0)
    assert result.stdout == "done\n" and "Compiling known" in result.stderr
    assert ("Sampling with gperftools" in result.stderr) == (sampler == "gperftools")
    check_known(*cloud.uploads, "rust")


@pytest.mark.parametrize("words, recorder", [
    (("env", "A=1", "node", "-v"), "node"),
    (("python3", "-I", "-c", ""), "python"),
    (("go", "version"), "gperftools"),
    (("sh", "-c", ":"), "gperftools"),
    (("-profiler=python", "sh", "-c", ":"), "python"),
])
def test_the_choice_of_recorder(run, no_perf, words, recorder):
    assert f" with {recorder} at " in run("run", *SAVE, *words, env=no_perf).stderr


@pytest.mark.parametrize("words", [("echo", "ran"), (PYTHON, "-c", "print('ran')")])
def test_heap_is_refused_before_the_command(run, words):
    result = run("run", *SAVE, "-heap", *words, status=125)
    assert "has no allocation profile" in result.stderr and result.stdout == ""


@pytest.mark.parametrize("profiler, later", [
    ("gperftools", "/bin/echo hello"),
    ("node", "node -p '\"hello\"'"),
    ("python", f"{PYTHON} -c 'print(\"hello\")'"),
    ("java", "java -version 2>/dev/null && echo hello"),
])
def test_a_survivor_is_unharmed_and_the_folder_goes_with_it(run, environment, tmp_path, profiler,
                                                            later):
    os.mkfifo(tmp_path / "go")
    os.mkfifo(tmp_path / "said")
    script = f"(read line <go; {{ {later}; }} >said 2>&1) >/dev/null 2>&1 &"
    run("run", *SAVE, f"-profiler={profiler}", "sh", "-c", script)
    (tmp_path / "go").write_text("\n")
    said = (tmp_path / "said").read_text().splitlines()
    assert [line for line in said if not line.startswith("PROFILE: ")] == ["hello"]
    deadline = time.monotonic() + 30
    while list(Path(environment["TMPDIR"]).glob("pprof-upload-*")):
        assert time.monotonic() < deadline
        time.sleep(0.02)

"""`run` with the profilers of real runtimes, on the programs of programs/known."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

import pprof
from recorded import KNOWN, PYTHON, SAVE, check_allocations, check_known, weight, write_script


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


def test_go_in_another_folder_with_a_flag_for_the_test(record, cloud, go_module, go_env, tmp_path):
    """Debian's Go is too old for -C, so a script takes that flag off."""
    go = write_script(tmp_path / "bin/go", """#!/bin/sh
case $1 in -C=*) cd "${1#-C=}" && shift ;; esac
exec go "$@"
""")
    record(go, "-C=beta", *go_module[1:], "-args", "-test.cpuprofile", "own.pprof", env=go_env)
    own = weight(pprof.read(tmp_path / "beta/own.pprof"), "light")
    assert weight(cloud.uploads[0].profile, "light") == own > 0


STARTS_GO_PROFILER = """package main
import ("io"; "runtime/pprof"; "testing")
func TestOwn(t *testing.T) {
    if err := pprof.StartCPUProfile(io.Discard); err != nil { t.Fatal(err) }
    pprof.StopCPUProfile()
}
"""


def test_a_go_test_may_start_the_profiler_itself(run, cloud, go_module, go_env, tmp_path):
    (tmp_path / "beta/own_test.go").write_text(STARTS_GO_PROFILER)
    result = run("run", *cloud.flags, *go_module, "./...", env=go_env, status=0)
    assert "beta.test is not sampled, since its package starts" in result.stderr
    profile = cloud.uploads[0].profile
    assert weight(profile, "heavy") > 0.4e9 and weight(profile, "(not sampled)") > 0.15e9


def test_go_names_the_cause_if_every_test_starts_the_profiler(run, go_module, go_env, tmp_path):
    (tmp_path / "beta/own_test.go").write_text(STARTS_GO_PROFILER)
    result = run("run", *SAVE, "go", "test", "-vet=off", "./beta", env=go_env, status=125)
    assert "starts Go's CPU profiler itself is not sampled; upload the profile" in result.stderr
    assert "raise -hz" not in result.stderr


def test_go_fuzzing_is_refused_before_the_command(run, go_module, go_env):
    result = run("run", *SAVE, *go_module, "-fuzz", "Any", "./beta", env=go_env, status=125)
    assert "cannot record `go test -fuzz`" in result.stderr and result.stdout == ""


def test_go_run_keeps_its_names(run, cloud, perf, go_env):
    result = run("run", *cloud.flags, "go", "run", KNOWN / "app.go", env=go_env, status=0)
    assert result.stdout == "done\n"
    check_known(*cloud.uploads, "go")


def test_go_run_says_that_it_needs_perf(run, no_perf):
    result = run("run", *SAVE, "go", "run", KNOWN / "app.go", env=no_perf, status=125)
    assert "`go run` needs perf" in result.stderr and result.stdout == ""


@pytest.fixture
def crate(tmp_path):
    (tmp_path / "Cargo.toml").write_text(
        f'[package]\nname = "known"\nversion = "1.0.0"\n'
        f'[[bench]]\nname = "app"\npath = "{KNOWN}/app.rs"\nharness = false\n')
    return {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", Path.home() / ".rustup")}


@pytest.mark.parametrize("sampler", ["perf", "gperftools"])
def test_cargo_bench_without_the_compiler(run, cloud, no_perf, request, crate, sampler):
    if sampler == "perf":
        request.getfixturevalue("perf")
    env = {**crate, **(no_perf if sampler == "gperftools" else {})}
    result = run("run", *cloud.flags, "cargo", "bench", "--offline", env=env, status=0)
    assert result.stdout == "done\n" and "Compiling known" in result.stderr
    assert ("Sampling with gperftools" in result.stderr) == (sampler == "gperftools")
    check_known(*cloud.uploads, "rust")


@pytest.fixture
def cargo_variables(run, no_perf, crate, tmp_path):
    """Runs a stand-in for Cargo that prints the runners in its environment."""
    cargo = write_script(tmp_path / "bin/cargo", "#!/bin/sh\nenv | grep -o '^CARGO.*_RUNNER'\n")
    return lambda *words: run("run", *SAVE, cargo, *words, env={**crate, **no_perf})


def test_cargo_host_tuple_is_the_host(cargo_variables):
    usual = cargo_variables("test").stdout
    assert cargo_variables("test", "--target", "host-tuple").stdout == usual != ""


@pytest.mark.parametrize("config, is_runner", [
    ('target.x86_64-unknown-linux-gnu.runner = "env"', True),
    ('[target]\n"cfg(unix)" = { linker = "cc", runner = "env" }', True),
    ('[target."cfg(unix)"]\n  runner=["env"]', True),
    ('# runner = "env"\n[alias]\ntest-runner = "test"\nr2 = "run -p runner"', False),
])
def test_a_configured_cargo_runner_is_warned_of(cargo_variables, tmp_path, config, is_runner):
    write_script(tmp_path / ".cargo/config.toml", config)
    assert ("is passed over" in cargo_variables("test").stderr) == is_runner


def test_a_cargo_runner_on_the_command_line_is_refused(cargo_variables):
    result = cargo_variables("--config", 'target."cfg(unix)".runner="env"', "test")
    assert "would replace the profiler" in result.stderr and result.stdout == ""


def test_gperftools_counts_no_more_than_was_used(record, cloud):
    """Signals that the program sends itself stand in for a timer that runs fast."""
    record("-profiler=gperftools", PYTHON, "-c", """import os, signal, time
for step in range(1, 41):
    while time.process_time() < step / 100: pass
    os.kill(os.getpid(), signal.SIGPROF)""")
    assert pprof.totals(cloud.uploads[0].profile)[-1] / 1e9 == pytest.approx(0.43, abs=0.1)


@pytest.fixture
def small_tmpdir(environment):
    """Gives a launcher under which TMPDIR holds 1 MiB, and which first runs a command."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("mount namespaces are not permitted")
    return lambda first: ("unshare", "-rm", "sh", "-c",
                          f'mount -t tmpfs -o size=1m none "$TMPDIR"; {first}; exec "$@"', "sh")


FILL = 'cat /dev/zero >"$TMPDIR/filler" 2>/dev/null'


def test_a_full_tmpdir_is_refused_before_the_command(run, small_tmpdir):
    result = run("run", *SAVE, "echo", "ran", launcher=small_tmpdir(FILL), status=125)
    assert re.search("temporary folder .* is full", result.stderr) and result.stdout == ""


@pytest.mark.parametrize("profiler, command", [
    ("gperftools", (PYTHON, "-c", "sum(range(5 * 10**6))")),
    ("java", ("java", "-version")),
])
def test_a_tmpdir_that_fills_is_named(run, small_tmpdir, profiler, command):
    result = run("run", *SAVE, f"-profiler={profiler}", "sh", "-c",
                 f'{FILL}; "$@" >/dev/null; echo $?', "sh", *command, launcher=small_tmpdir(":"))
    assert result.stdout == "0\n" and re.search("temporary folder .*filled up", result.stderr)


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

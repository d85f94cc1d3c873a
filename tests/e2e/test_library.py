"""libpprofupload, as installed from the build in PPU_BUILD_DIR and then moved."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest

import pprof
from native import sanitizer_flags, tool
from profiler_server import Refusal

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PPU_BUILD_DIR", REPOSITORY / "build"))
EXAMPLE = REPOSITORY / "examples/library"
PROGRAMS = Path(__file__).parent / "programs"
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")
UNIT = ("begin,7", "spin", "spin", "end,7")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    tool("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def library(prefix):
    [path] = prefix.rglob("libpprofupload.so")
    return path


@pytest.fixture(scope="module")
def link_flags(library):
    flags = tool("pkg-config", "--cflags", "--libs", "pprofupload",
                 env={**os.environ, "PKG_CONFIG_PATH": str(library.parent / "pkgconfig")})
    return [*flags.split(), f"-Wl,-rpath,{library.parent}", *sanitizer_flags(BUILD)]


@pytest.fixture(scope="module")
def driver(tmp_path_factory, link_flags):
    path = tmp_path_factory.mktemp("driver") / "hooks"
    tool("gcc", "-O1", "-g", "-pthread", PROGRAMS / "hooks.c", PROGRAMS / "spin.c", "-o", path,
         *link_flags, "-ldl")
    return path


@pytest.fixture
def execute(environment, tmp_path):
    """Runs a program, which must succeed and leave stderr as `stderr`. Returns its lines."""
    def execute_program(*command, env=None, stderr=""):
        result = subprocess.run(command, env={**environment, **(env or {})}, cwd=tmp_path,
                                text=True, capture_output=True, timeout=60)
        assert (result.returncode, result.stderr) == (0, stderr)
        return result.stdout.splitlines()

    return execute_program


@pytest.fixture
def steps(execute, driver):
    return lambda *words, **options: execute(driver, *words, **options)


def options_of(cloud):
    return [flag.lstrip("-") for flag in cloud.flags]


def holds_signals_back():
    """TSan does, until the next call into libc. So samples have the wrong stacks."""
    return "-fsanitize=thread" in sanitizer_flags(BUILD)


def has_stack(profile, *names):
    names = () if holds_signals_back() else names
    return any(all(any(name in str(frame) for frame in stack) for name in names)
               for stack in pprof.stacks(profile))


def test_the_example_as_c_with_pkg_config(execute, link_flags, cloud, tmp_path):
    tool("gcc", "-std=c99", "-O2", *STRICT, EXAMPLE / "example.c", "-o", tmp_path / "example",
         *link_flags)
    [line] = execute("./example", *options_of(cloud), "service=example", "label=branch=main")
    assert re.fullmatch(r"prof1 has \d+ bytes", line)
    [upload] = cloud.uploads
    assert (upload.type, upload.deployment.target) == ("CPU", "example")
    assert upload.deployment.labels["branch"] == "main"
    assert has_stack(upload.profile, "crunch", "main")


def test_the_example_as_cpp_with_cmake(execute, prefix, tmp_path):
    tool("cmake", "-S", EXAMPLE, "-B", tmp_path / "b", f"-DCMAKE_PREFIX_PATH={prefix}",
         f"-DCMAKE_CXX_FLAGS={' '.join([*STRICT, *sanitizer_flags(BUILD)])}")
    tool("cmake", "--build", tmp_path / "b")
    execute("b/example", "local=store")
    assert has_stack(pprof.read(*tmp_path.glob("store/profiles/*.pb.gz")), "crunch", "main")


def test_what_is_installed_and_exported(prefix, library):
    assert os.listdir(prefix / "include") == ["pprof_upload.h"]
    assert tool(prefix / "bin/pprof-upload", "-version").startswith("pprof-upload ")
    header = (prefix / "include/pprof_upload.h").read_text()
    declared = re.findall(r"^\w+ (pprof_upload_\w+)\(", header, re.MULTILINE)
    exported = tool("nm", "-D", "--defined-only", "--format=just-symbols", library).split()
    assert set(exported) == {"PPROF_UPLOAD_1", *(f"{name}@@PPROF_UPLOAD_1" for name in declared)}
    dynamic = tool("readelf", "-d", library)
    assert "soname: [libpprofupload.so.1]" in dynamic and "libprofiler" not in dynamic


def test_registries(steps):
    assert steps("register,profile,mine", "register,profile,mine", "register,profile,save",
                 "enable,trace,mine", "register,trace,mine", "enable,trace,mine",
                 "enable,trace,upload", "disable,profile,other", "disable,profile,mine") == [
        'register failed: the profile hook "mine" is already registered',
        'register failed: the profile hook "save" is already registered',
        'enable failed: there is no trace hook "mine"',
        'enable failed: there is no trace hook "upload"',
        'disable failed: there is no profile hook "other"']


def test_enabling_again_replaces_the_options(steps, tmp_path):
    before = time.time_ns()
    assert steps("register,profile,mine", "enable,profile,mine,old", "enable,profile,mine,new",
                 "enable,profile,mine,refuse", *UNIT, "trace,7", "disable,profile,mine", *UNIT) == [
        "closed old", "enable failed: hook mine: bad options", "closed new"]
    assert os.listdir(tmp_path) == ["new.prof7"]
    assert (tmp_path / "new.prof7").read_bytes().startswith(b"\x1f\x8b")
    profile = pprof.read(tmp_path / "new.prof7")
    assert pprof.columns(profile) == pprof.CPU and has_stack(profile, "stir", "spin", "act", "main")
    assert profile.duration_nanos >= 250e6 and before < profile.time_nanos < time.time_ns()


def test_each_unit_has_only_its_own_samples(steps, tmp_path):
    if holds_signals_back():
        pytest.skip("TSan moves samples to other stacks")
    assert steps("register,profile,mine", "enable,profile,mine", *UNIT, "spin",
                 "begin,8", "end,8") == []
    assert not has_stack(pprof.read(tmp_path / "plain.prof8"), "spin")


def test_a_fork_does_not_count_twice(steps, tmp_path):
    if holds_signals_back():
        pytest.skip("TSan merges the signals that it holds back")
    assert steps("enable,profile,save,dir=.", "begin,1", "spin", "spin", "fork", "end,1") == []
    assert pprof.totals(pprof.read(tmp_path / "prof1.pb.gz"))[1] == pytest.approx(250e6, rel=0.3)


@pytest.fixture(params=["this kernel", "an old kernel"])
def kernel(request):
    """A launcher. The library chooses its timers by the kernel's version."""
    return ["env"] if request.param == "this kernel" else ["setarch", "--uname-2.6"]


def test_an_exec_inside_a_unit_is_harmless(execute, kernel, driver):
    assert execute(*kernel, driver, "enable,profile,save,dir=.", "begin,1", "exec") == ["alive"]


def test_a_thread_is_sampled_while_the_main_one_waits(execute, kernel, driver, tmp_path):
    if holds_signals_back():
        pytest.skip("TSan moves samples to other stacks")
    execute(*kernel, driver, "enable,profile,save,dir=.", "begin,1", "thread", "end,1")
    stacks = pprof.stacks(pprof.read(tmp_path / "prof1.pb.gz"))
    in_thread = sum(nanos for stack, (_, nanos) in stacks.items()
                    if stack[0] in ("stir", "spin") and "spin_twice" in stack)
    assert in_thread == pytest.approx(250e6, rel=0.3)


def test_end_joins_the_errors_and_starves_no_hook(steps, tmp_path):
    hooks = [step for name in ("fail-1", "good", "fail-2")
             for step in (f"register,profile,{name}", f"enable,profile,{name},{name}")]
    assert steps(*hooks, *UNIT, "begin,8") == [
        "end failed: hook fail-1: fail-1; hook fail-2: fail-2"]
    assert has_stack(pprof.read(tmp_path / "good.prof7"), "spin")


def test_units_cannot_overlap(steps, tmp_path):
    assert steps("enable,profile,save,dir=.", "begin,1", "begin,2", "end,2", "spin", "end,1",
                 "end,1", "begin," + "x" * 128) == [
        'begin failed: cannot begin "2", since "1" has not ended',
        'end failed: cannot end "2", which has not begun',
        'end failed: cannot end "1", which has not begun',
        "begin failed: an id of up to 127 bytes is needed"]
    assert has_stack(pprof.read(tmp_path / "prof1.pb.gz"), "spin")


def test_gperftools_is_loaded_only_when_used(steps):
    assert steps("enable,trace,save,dir=.", "begin,1", "end,1", "loaded",
                 "enable,profile,save,dir=.", "loaded", "begin,2", "loaded") == [
        "not loaded", "not loaded", "loaded"]
    [line] = steps("enable,profile,save,dir=.", "begin,1",
                   env={"PPROF_UPLOAD_LIBPROFILER": "/absent"})
    assert line.startswith("begin failed: gperftools cannot be loaded: /absent")
    [line] = steps("take-sigprof", "enable,profile,save,dir=.", "begin,1")
    assert "SIGPROF, which this program already handles" in line


def test_traces(steps, tmp_path):
    assert steps("register,trace,mine", "enable,trace,mine", "enable,trace,save,dir=out", "trace,5",
                 "disable,trace,save", "enable,trace,mine,reenter", "trace,6") == [
        "closed plain", "trace failed: hook mine: hook mine: it is called from within itself"]
    for name in ("plain.trace_prof5", "out/trace_prof5.trace"):
        assert (tmp_path / name).read_bytes() == b"a\0b"


def test_hooks_change_while_other_threads_use_them(steps, tmp_path):
    assert steps("register,trace,mine", "churn,trace") == []
    assert (tmp_path / "quiet.trace_prof1").read_bytes() == b"x"


def test_the_built_in_sinks_leave_the_process_alone(steps, cloud, tmp_path):
    before, heard, after = steps(
        "describe", ",".join(["enable,profile,upload", *options_of(cloud)]),
        "enable,profile,save,dir=out,format=svg",
        "enable,profile,exec,command=sh -c 'cat > $PPROF_UPLOAD_NAME'", *UNIT,
        "disable,profile,save", "disable,profile,exec", "begin,8", "listen", "end,8", "describe",
        "stderr", stderr="our own\n")
    assert before == after and heard == "heard: prof8 has no samples, so it is not uploaded"
    [upload] = cloud.uploads
    assert sorted(os.listdir(tmp_path / "out")) == ["prof7.pb.gz", "prof7.svg"]
    for name in ("out/prof7.pb.gz", "prof7"):
        assert pprof.stacks(pprof.read(tmp_path / name)) == pprof.stacks(upload.profile) != {}


def test_a_failed_upload_keeps_the_capture(steps, cloud):
    def refuse(call):
        raise Refusal("PERMISSION_DENIED", "no")

    cloud.api.handler = refuse
    [line] = steps(",".join(["enable,profile,upload", *options_of(cloud)]), *UNIT)
    assert has_stack(pprof.read(re.fullmatch(r"end failed: .* is kept in (\S+)", line)[1]), "spin")


def test_exec_in_a_host_that_ignores_sigchld(steps):
    [line] = steps("ignore-sigchld", "enable,trace,exec,command=true", "trace,1",
                   "enable,trace,exec,command=false", "trace,2")
    assert line.startswith("trace failed: hook exec: ") and "exit status 1" in line


def test_wrong_options(steps):
    assert steps("enable,profile,save", "enable,profile,save,command=x",
                 "enable,profile,exec,command",
                 "enable,profile,upload,local=store,retry_for=soon") == [
        "enable failed: hook save: the option dir=DIR is missing",
        'enable failed: hook save: there is no option "command"',
        'enable failed: hook exec: there is no option "command"',
        "enable failed: hook upload: retry_for must be a duration such as 30s or 2m"]


def test_send(steps, cloud, tmp_path):
    (tmp_path / "stacks").write_text("main;work 3\n")
    [line] = steps(",".join(["send,stacks,type=threads,service=sent", *options_of(cloud)]))
    assert line.startswith("link https://console.cloud.google.com/profiler/sent")
    [upload] = cloud.uploads
    assert (upload.type, pprof.stacks(upload.profile)) == ("THREADS", {("work", "main"): [3]})


def test_threads_send_to_one_store(steps, tmp_path):
    pprof.write(tmp_path / "cpu")
    lines = steps("crowd,cpu,local=store,service=one,service_version=1")
    assert len(lines) == 8 and all(line.startswith("link file://") for line in lines)
    stored = [pprof.read(path) for path in tmp_path.glob("store/profiles/*.pb.gz")]
    assert [pprof.stacks(profile) for profile in stored] == [{("work", "main"): [1, 1]}] * 8


def test_grpc_prints_nothing_when_tls_fails(steps, cloud, web, tmp_path):
    pprof.write(tmp_path / "cpu")
    options = [*options_of(cloud), f"api_addr={web.address}", "retry_for=0", "call_timeout=2s"]
    link, failure = steps(",".join(["send,cpu", *options]))
    assert link == "link " and failure.startswith("send failed: ")

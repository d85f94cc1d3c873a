"""Fixtures that run the real program, cut off from the user's settings and from Google."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import keys
import pprof
from cloud import Cloud
from storage_server import StorageServer
from web import WebServer

REPOSITORY = Path(__file__).resolve().parents[2]
PERSONAL_SETTINGS = ("DEBUGINFOD_URLS", "GOFLAGS", "JAVA_TOOL_OPTIONS", "LANGUAGE", "NODE_OPTIONS")
SANITIZER_STATUS = 86
SANITIZER_OPTIONS = ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS", "LSAN_OPTIONS")
SANITIZER_REPORT = re.compile(rb"(ERROR|WARNING|SUMMARY): \w+Sanitizer|\.[ch]:[\d:]+ runtime error")


@pytest.fixture(scope="session", autouse=True)
def ordinary_signals():
    """A shell's `&` and nohup ignore signals, and every program that a test starts would inherit
    that. A handler that does nothing has the same effect here, and is not inherited."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session", autouse=True)
def ordinary_tools():
    """The browser, the compilers and the tools that check our results get this process's own
    environment. They must reach no proxy or symbol server, and must answer in English."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.lower().endswith("_proxy") or name in PERSONAL_SETTINGS:
                patch.delenv(name)
        patch.setenv("LC_ALL", "C.UTF-8")
        yield


@pytest.fixture(scope="session")
def binary():
    path = Path(os.environ.get("PPU_BINARY", REPOSITORY / "build/pprof-upload")).resolve()
    assert path.exists(), f"build {path} first, or set PPU_BINARY"
    return path


@pytest.fixture(scope="session")
def corpus():
    path = Path(os.environ.get("PPU_CORPUS", REPOSITORY.parent / "shared/corpus")).resolve()
    if not path.is_dir():
        pytest.skip("no corpus; set PPU_CORPUS")
    return path


@pytest.fixture(scope="session")
def perf(tmp_path_factory):
    data = tmp_path_factory.mktemp("perf") / "perf.data"
    trial = ["perf", "record", "-NB", "--no-bpf-event", "-e", "cpu-clock",
             "--call-graph=dwarf", "-o", data, "true"]
    if not shutil.which("perf") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("perf is absent or not permitted")
    return "-profiler=perf"


@pytest.fixture
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture
def environment(home, tmp_path_factory):
    """What the program sees, before a call's own `env`.

    A sanitizer's report from any process that has this environment fails the test.
    """
    reports = tmp_path_factory.mktemp("reports")
    options = {name: f"{os.environ.get(name, '')}:log_path='{reports}/report'"
                     f":exitcode={SANITIZER_STATUS}" for name in SANITIZER_OPTIONS}
    yield {"PATH": os.environ["PATH"], **options, "HOME": str(home),
           "TMPDIR": str(tmp_path_factory.mktemp("tmp")), "NO_GCE_CHECK": "true"}
    for path in reports.iterdir():
        assert not SANITIZER_REPORT.search(path.read_bytes()), path.read_text(errors="replace")


@pytest.fixture
def start(binary, environment, tmp_path):
    """Starts the program in tmp_path and returns its Popen. In `env`, None removes a variable.

    launcher: a command that sets the process up and then becomes the program, such as prlimit.
    Other keywords go to Popen. A process that outlives the test is killed.
    """
    processes = []

    def start_program(*args, env=None, launcher=(), **options):
        # preexec_fn needs a fork, and Debian 13's grpcio hangs in one once a server has run.
        assert "preexec_fn" not in options, "use a launcher"
        merged = {k: str(v) for k, v in {**environment, **(env or {})}.items() if v is not None}
        options = {"cwd": tmp_path, "text": True, "stdin": subprocess.DEVNULL,
                   "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [*launcher, binary, *map(str, args)]
        processes.append(subprocess.Popen(command, env=merged, **options))
        return processes[-1]

    yield start_program
    for process in processes:
        with process:
            process.kill()
    # GCC's UBSan ignores log_path beside ASan, so only the status tells of its report.
    assert SANITIZER_STATUS not in [process.returncode for process in processes]


@pytest.fixture
def run(start):
    """Runs the program to its end, and returns a CompletedProcess.

    stdin: text, bytes or an open file. text=False leaves stdout as bytes; stderr is always text.
    status: the exit status to insist on. A crash or a sanitizer's report always fails the test.
    """
    def run_program(*args, stdin=None, text=True, status=None, timeout=60, **options):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        piped = isinstance(data, bytes)
        source = subprocess.PIPE if piped else subprocess.DEVNULL if stdin is None else stdin
        process = start(*args, stdin=source, text=False, **options)
        out, errors = process.communicate(data if piped else None, timeout)
        shown = (errors or b"").decode(errors="backslashreplace")
        assert not SANITIZER_REPORT.search(errors or b""), shown
        assert process.returncode >= 0, f"ended by signal {-process.returncode}\n{shown}"
        assert status in (None, process.returncode), f"exit status {process.returncode}\n{shown}"
        if text and out is not None:
            out = out.decode(errors="backslashreplace")
        return subprocess.CompletedProcess(process.args, process.returncode, out, shown)

    return run_program


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return keys.Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="session")
def rsa_key():
    return keys.rsa_key()


@pytest.fixture
def cloud(tmp_path_factory, certificates, rsa_key):
    servers = Cloud(tmp_path_factory.mktemp("cloud"), certificates, rsa_key)
    yield servers
    servers.close()


@pytest.fixture
def web():
    """A plain HTTP server without routes."""
    server = WebServer()
    yield server
    server.close()


@pytest.fixture
def upload_as(run, cloud, tmp_path):
    """Uploads with a credential file's content, or None. No secret may show, even with -verbose."""
    def upload(credential, *flags, status=0, **options):
        if credential is not None:
            (tmp_path / "credential.json").write_text(json.dumps(credential))
            flags += ("-credentials=credential.json",)
        before = len(cloud.uploads)
        result = run(f"-project_id={cloud.project}", *cloud.network_flags, "-verbose", *flags,
                     pprof.write(tmp_path / "cpu.pb.gz"), status=status, **options)
        assert len(cloud.uploads) == before + (status == 0)
        if status == 0:
            assert cloud.uploads[-1].metadata["authorization"].endswith(cloud.tokens.issued[-1])
        shown = result.stdout + result.stderr.replace("AWS_SECRET_ACCESS_KEY", "")
        assert not re.search(r"SECRET|PRIVATE KEY|ya29\.|eyJ", shown), shown
        return result

    return upload


@pytest.fixture
def storage():
    server = StorageServer()
    yield server
    server.close()


@pytest.fixture
def no_perf(tmp_path_factory):
    refuser = tmp_path_factory.mktemp("bin") / "perf"
    refuser.symlink_to(shutil.which("false"))
    return {"PATH": f"{refuser.parent}:{os.environ['PATH']}"}


@pytest.fixture(scope="session")
def go_env(tmp_path_factory):
    return {"GOCACHE": tmp_path_factory.mktemp("gocache"), "GOTOOLCHAIN": "local",
            "GOPROXY": "off", "CGO_ENABLED": 0}


@pytest.fixture
def record(run, cloud, no_perf, environment):
    """Runs `run` without perf, and insists on a clean run that leaves no folder behind."""
    def record_command(*words, env=None, status=0):
        result = run("run", *cloud.flags, *words, env={**no_perf, **(env or {})}, status=status,
                     timeout=180)
        assert "Warning: " not in result.stderr
        assert not list(Path(environment["TMPDIR"]).glob("pprof-upload-*"))
        return result

    return record_command

"""Real archives give their true numbers with no flag: what a cron job saves of a Go service, the
runs of a benchmark, and the cases that users reported."""

import contextlib
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import pytest

import pprof
from native import build_go, tool

ROUNDS, RESTART_BEFORE = 6, 3
SNAPSHOTS = ("heap", "allocs", "goroutine", "mutex", "block")
LAYOUTS = {"date, time, replica": "2026-01-02/10{round}000/{replica}/{kind}.pprof",
           "replica, time": "{replica}/20260102T10{round}000/{kind}.pprof",
           "all in the name": "{kind}-{replica}-20260102-10{round}000.pb.gz"}
BENCHMARK = """package shop

import "testing"

var kept []byte

func BenchmarkFill(b *testing.B) {
\tfor i := 0; i < b.N; i++ {
\t\tkept = make([]byte, 1<<16)
\t}
}
"""


@dataclass
class Visit:
    """What one round saved of one replica."""

    replica: str
    round: int
    stats: dict  # The server's own counters.
    files: dict  # {kind: bytes}

    def profile(self, kind):
        return pprof.parse(self.files[kind])


def curl(address, path):
    return subprocess.Popen(["curl", "-q", "-sSf", "--noproxy", "*", f"http://{address}/{path}"],
                            stdout=subprocess.PIPE)


def answer(request):
    body = request.communicate(timeout=60)[0]
    assert request.returncode == 0
    return body


def visit(address, replica, number, mebibytes):
    # A CPU profile takes a second, so only the last round has one.
    cpu = curl(address, "debug/pprof/profile?seconds=1") if number == ROUNDS - 1 else None
    stats = json.loads(answer(curl(address, f"work?mib={mebibytes}")))
    files = {kind: answer(curl(address, f"debug/pprof/{kind}")) for kind in SNAPSHOTS}
    return Visit(replica, number, stats, {**files, "cpu": answer(cpu)} if cpu else files)


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    """The visits to each process: web-1, web-2 before its restart, and web-2 after it."""
    program = build_go(Path(__file__).parent / "programs/replica.go", tmp_path_factory.mktemp("go"))
    visits = {}
    with contextlib.ExitStack() as stack:
        def launch(size):
            server = stack.enter_context(
                subprocess.Popen([program, str(size)], stdout=subprocess.PIPE, text=True))
            stack.callback(server.kill)
            return server, server.stdout.readline().strip()

        servers = {"web-1": launch(20), "web-2": launch(40)}
        for number in range(ROUNDS):
            if number == RESTART_BEFORE:
                servers["web-2"][0].kill()
                servers["web-2"] = launch(40)
            for (replica, (server, address)), mebibytes in zip(servers.items(), (30, 24)):
                visits.setdefault(server.pid, []).append(visit(address, replica, number, mebibytes))
    return list(visits.values())


def without_vdso(data):
    """The kernel puts [vdso] at another address in each process, which tells them apart."""
    profile = pprof.parse(data)
    for mapping in [m for m in profile.mapping if profile.string_table[m.filename] == "[vdso]"]:
        for location in profile.location:
            if location.mapping_id == mapping.id:
                location.mapping_id = 0
        profile.mapping.remove(mapping)
    return pprof.encode(profile)


def total(profile, column):
    return pprof.totals(profile)[[c.split("/")[0] for c in pprof.columns(profile)].index(column)]


def upload(run, cloud, *arguments):
    """Gives {type: profile}, with "mutex" and "block" for their services, and stderr."""
    errors = run(*cloud.flags, "-service=shop", *arguments, status=0).stderr
    arrived = {call.deployment.target.partition("-")[2] or call.type: call.profile
               for call in cloud.uploads}
    assert len(arrived) == len(cloud.uploads)
    return arrived, errors


@pytest.mark.parametrize("has_vdso", [True, False], ids=["as saved", "without vdso"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_two_replicas_and_a_restart(run, cloud, tmp_path, processes, layout, has_vdso):
    visits = [each for process in processes for each in process]
    for each in visits:
        for kind, data in each.files.items():
            path = tmp_path / "in" / LAYOUTS[layout].format(kind=kind, **vars(each))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data if has_vdso else without_vdso(data))

    def growth(value):
        return sum(value(process[-1]) - value(process[0]) for process in processes)

    arrived, _ = upload(run, cloud, "in")
    assert sorted(arrived) == ["CPU", "HEAP", "HEAP_ALLOC", "THREADS", "block", "mutex"]
    assert total(arrived["HEAP"], "inuse_space") == pytest.approx(
        mean(each.stats["in_use"] for each in visits), rel=0.02)
    assert total(arrived["HEAP_ALLOC"], "alloc_space") == pytest.approx(
        growth(lambda each: each.stats["allocated"]), rel=0.01)
    # Each request, and the CPU profiler, has a few goroutines of its own.
    assert total(arrived["THREADS"], "goroutine") == pytest.approx(
        mean(each.stats["goroutines"] for each in visits), abs=3)
    assert total(arrived["CPU"], "cpu") == sum(
        total(each.profile("cpu"), "cpu") for each in visits if "cpu" in each.files)
    for kind in ("mutex", "block"):
        assert total(arrived[kind], "delay") == pytest.approx(
            growth(lambda each: total(each.profile(kind), "delay")), rel=1e-6)
        assert arrived[kind].duration_nanos == growth(lambda each: each.profile(kind).time_nanos)
    # Either of a round's two files of allocations may stand for it, and heap was fetched first.
    shortest, longest = (
        sum(p[-1].profile(last).time_nanos - p[0].profile(first).time_nanos for p in processes)
        for first, last in (("allocs", "heap"), ("heap", "allocs")))
    assert shortest <= arrived["HEAP_ALLOC"].duration_nanos <= longest


def test_the_runs_of_a_benchmark_add_up(run, cloud, tmp_path):
    """Each run allocates more than the one before, as the snapshots of one process would."""
    (tmp_path / "go.mod").write_text("module shop\n\ngo 1.19\n")
    (tmp_path / "shop_test.go").write_text(BENCHMARK)
    (tmp_path / "in").mkdir()
    offline = {**os.environ, "GOTOOLCHAIN": "local", "GOPROXY": "off", "CGO_ENABLED": "0"}
    tool("go", "test", "-c", "-vet=off", cwd=tmp_path, env=offline)
    for number in range(1, 6):
        tool("./shop.test", "-test.bench=.", f"-test.benchtime={200 * number}x",
             f"-test.memprofile=in/mem-{number}.out", "-test.memprofilerate=1", cwd=tmp_path)
    allocated = sum(total(pprof.read(path), "alloc_space") for path in tmp_path.glob("in/*"))
    assert allocated > 3000 << 16
    assert total(upload(run, cloud, "in")[0]["HEAP_ALLOC"], "alloc_space") == allocated


@pytest.fixture
def reported(corpus):
    folder = corpus.parent / "cases/reported"
    if not folder.is_dir():
        pytest.skip("no reported cases beside the corpus")
    return folder


def test_six_rounds_from_one_etcd(run, cloud, reported):
    arrived, _ = upload(run, cloud, reported / "etcd-cron.tar.gz")
    assert 6.45e6 <= total(arrived["HEAP"], "inuse_space") <= 6.95e6
    assert total(arrived["THREADS"], "goroutine") == 41
    assert total(arrived["HEAP_ALLOC"], "alloc_space") == pytest.approx(50e6, rel=0.1)
    assert arrived["HEAP_ALLOC"].duration_nanos == pytest.approx(32e9, abs=1e9)
    assert total(arrived["CONTENTION"], "delay") == 88715
    assert total(arrived["CPU"], "cpu") == 20e6


def test_one_snapshot_in_three_forms(run, cloud, reported):
    errors = run(*cloud.flags, reported / "bundle.tar.gz", status=0).stderr
    assert [pprof.totals(call.profile) for call in cloud.uploads
            if call.type == "THREADS" and "threadcreate" not in call.deployment.target] == [[100]]
    assert "-binary" not in errors


def test_a_saved_interval_of_allocations(run, cloud, reported):
    arrived, _ = upload(run, cloud, reported / "allocs-seconds.pprof")
    assert list(arrived) == ["HEAP_ALLOC"]
    assert total(arrived["HEAP_ALLOC"], "alloc_space") == 121610151


def test_dumps_of_one_recording_share_their_chunks(run, cloud, reported, tmp_path):
    (tmp_path / "in").mkdir()
    tool("java", reported / "programs/Dumps.java", tmp_path / "in")
    last = upload(run, cloud, "in/dump-3.jfr")[0]["CPU"]
    cloud.uploads.clear()
    assert pprof.stacks(upload(run, cloud, "in")[0]["CPU"]) == pprof.stacks(last) != {}

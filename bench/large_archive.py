#!/usr/bin/python3
"""Measures reading a bucket, an archive of many services that is killed and resumed, and the heap
snapshots of many processes."""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote

import grpc

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests/e2e"))

import archives  # noqa: E402
import pprof  # noqa: E402
from profiler_server import PACKAGE, api  # noqa: E402
from storage_server import StorageServer  # noqa: E402

OBJECTS = 10_000
PEER_OBJECTS = 500
REPLY_DELAY = 0.02
SERVICES = 50
PROCESSES, STACKS = 500, 20


def start(binary: Path, work: Path, arguments: list[str],
          variables: dict[str, str]) -> subprocess.Popen[bytes]:
    """Goes through GNU time, since a child of this process would inherit its peak memory."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(work), "NO_GCE_CHECK": "true"}
    return subprocess.Popen(["time", "-f%e %U %S %M", "-o", "cost", binary, *arguments], cwd=work,
                            env=environment | variables, stdout=subprocess.DEVNULL,
                            stderr=subprocess.DEVNULL, start_new_session=True)


def finish(process: subprocess.Popen[bytes], work: Path) -> tuple[float, float, float]:
    """Seconds, CPU seconds and megabytes."""
    if process.wait():
        sys.exit(f"{process.args!r} failed")
    seconds, user, system, kilobytes = map(float, (work / "cost").read_text().split())
    return seconds, user + system, kilobytes / 1024


def bucket(binary: Path, work: Path) -> None:
    server = StorageServer()
    for number in range(OBJECTS):
        server.put(f"in/{number}.pb.gz", archives.profile(f"f{number % 100}", 1))
    server.delay = REPLY_DELAY
    seconds, _, megabytes = finish(
        start(binary, work, ["merge", "-o=all.pb.gz", "gs://bucket/in/"], server.env), work)
    if pprof.totals(pprof.read(work / "all.pb.gz")) != [OBJECTS, OBJECTS]:
        sys.exit("the total is wrong")
    connection = HTTPConnection(server.address)
    began = time.perf_counter()
    for name in server.names[:PEER_OBJECTS]:
        connection.request("GET", f"/storage/v1/b/bucket/o/{quote(name, safe='')}?alt=media")
        connection.getresponse().read()
    peer = (time.perf_counter() - began) * OBJECTS / PEER_OBJECTS
    print(f"{OBJECTS:,} objects: {seconds:.1f} s, {megabytes:.0f} MB; "
          f"{peer / seconds:.1f}x as fast as one request at a time ({peer:.0f} s)")
    connection.close()
    server.close()


class Service:
    """Keeps one profile for each service and time, and tells when it has half of them."""

    def __init__(self, half: int) -> None:
        self.weights: dict[tuple[str, int], int] = {}
        self.half = half
        self.has_half = threading.Event()
        self.server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler(
            PACKAGE + ".ProfilerService",
            {"CreateOfflineProfile": grpc.unary_unary_rpc_method_handler(self.create)})])
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.server.start()

    def create(self, request: bytes, context: object) -> bytes:
        sent = api.CreateOfflineProfileRequest.FromString(request).profile
        profile = pprof.parse(sent.profile_bytes)
        self.weights[sent.deployment.target, profile.time_nanos] = profile.sample[0].value[0]
        if len(self.weights) >= self.half:
            self.has_half.set()
        return b""


def resumed(binary: Path, work: Path, count: int) -> tuple[float, float, float]:
    minutes = range(count // SERVICES)
    archives.write_all(work / "in", archives.services([f"s{i}" for i in range(SERVICES)], minutes))
    service = Service(count // 2)
    arguments = [archives.LAYOUT, "-merge=false", "-keep_time", f"-journal={count}.journal",
                 "-parallel=4", "-plaintext", "-project_id=bench-project", "-api_addr",
                 service.address, "in"]
    killed = start(binary, work, arguments, {})
    while not service.has_half.wait(1):
        if killed.poll() is not None:
            sys.exit("the first run ended early")
    os.killpg(killed.pid, 9)
    killed.wait()
    cost = finish(start(binary, work, arguments, {}), work)
    service.server.stop(0)
    if Counter(service.weights.values()) != {1 + minute: SERVICES for minute in minutes}:
        sys.exit(f"{count:,} profiles: some were lost or repeated")
    print(f"{count:,} profiles of {SERVICES} services, resumed after kill -9 at half: "
          f"{cost[0]:.1f} s, {cost[1]:.1f} CPU s, {cost[2]:.0f} MB; each arrived once")
    return cost


def print_ratios(few: tuple[float, ...], many: tuple[float, ...]) -> None:
    print("ten times the input: {:.1f}x the time, {:.1f}x the CPU time, {:.1f}x the memory".format(
        *(large / small for small, large in zip(few, many))))


def scale(binary: Path, work: Path) -> None:
    print_ratios(resumed(binary, work, 10_000), resumed(binary, work, 100_000))


def write_snapshots(folder: Path, count: int, has_addresses: bool) -> int:
    """Heap profiles as TIME/REPLICA/heap.pb.gz. Returns the bytes allocated between them."""
    rng, allocated = random.Random(1), 0
    for process in range(PROCESSES):
        vdso = 0x7f0000000000 + (process << 20)
        mappings = [(0x400000, 0x800000, 0, "/app/shop", "5109"),
                    (vdso, vdso + 0x2000, 0, "[vdso]", "")]
        profile = pprof.make_profile(
            {(f"f{i}", "main"): [n, 64 * n, 1, 64]
             for i, n in enumerate(rng.sample(range(1, 100_000), STACKS))},
            pprof.HEAP, mappings=mappings[:1 + has_addresses])
        for minute in range(count // PROCESSES):
            for sample in profile.sample if minute else ():
                objects = rng.randrange(100)
                sample.value[0] += objects
                sample.value[1] += 64 * objects
                allocated += 64 * objects
            profile.time_nanos = archives.START + minute * archives.MINUTE + process * 10**7
            pprof.write(folder / f"{minute:04}/web-{process}/heap.pb.gz", profile)
    return allocated


def combined(binary: Path, work: Path, count: int, has_addresses: bool) -> tuple[float, ...]:
    allocated = write_snapshots(work / "in", count, has_addresses)
    cost = finish(start(binary, work, ["-local=store", "-symbolize=none", "in"], {}), work)
    totals = [[pprof.totals(pprof.read(path))[-1] for path in work.glob(f"store/*/*-{kind}-*.gz")]
              for kind in ("HEAP", "HEAP_ALLOC")]
    if totals != [[64 * STACKS], [allocated]]:
        sys.exit(f"{count:,} snapshots: the totals {totals} are wrong")
    print(f"{count:,} snapshots of {PROCESSES} processes, told apart by "
          f"{'addresses' if has_addresses else 'paths'}: {cost[0]:.1f} s, {cost[1]:.1f} CPU s, "
          f"{cost[2]:.0f} MB; the totals are right")
    for name in ("in", "store"):
        shutil.rmtree(work / name)
    return cost


def snapshots(binary: Path, work: Path) -> None:
    for has_addresses in (True, False):
        print_ratios(*(combined(binary, work, count, has_addresses) for count in (10_000, 100_000)))


def main() -> None:
    parts = {"bucket": bucket, "scale": scale, "snapshots": snapshots}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "build/pprof-upload")
    parser.add_argument("--only", action="append", choices=list(parts))
    options = parser.parse_args()
    for name in options.only or parts:
        with tempfile.TemporaryDirectory() as work:
            parts[name](options.binary.resolve(), Path(work))


if __name__ == "__main__":
    main()

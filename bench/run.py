#!/usr/bin/python3
"""Runs pprof-upload beside `go tool pprof`, in turn and on the same cores, and prints ratios."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import workloads

ROOT = Path(__file__).resolve().parents[1]
REPLY_DELAY = 0.02
UPLOAD_LIMIT = 16 * 1024 * 1024
Command = Sequence[str | Path]


@dataclass
class Cost:
    seconds: float
    megabytes: float
    output: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.ours: Path = options.binary
        self.earlier: Path | None = options.earlier
        self.work: Path = options.work
        self.repeats: int = options.repeats
        self.work.mkdir(parents=True, exist_ok=True)
        self.pprof = output_of([options.go, "tool", "-n", "pprof"])
        self.pgo = Path(output_of([options.go, "env", "GOROOT"])) / "src/cmd/compile/default.pgo"
        self.floor = self.work / "inflate_only"
        output_of(["cc", "-O2", "-o", self.floor, ROOT / "bench/inflate_only.c", "-ldeflate"])
        print(f"{output_of([options.go, 'version'])}, {len(os.sched_getaffinity(0))} cores, "
              f"medians of {self.repeats}")

    def measure(self, command: Command) -> Cost:
        """Goes through GNU time, since a child of this process would inherit its peak memory."""
        with tempfile.TemporaryDirectory() as home:
            report = Path(home) / "peak"
            environment = {"PATH": os.environ["PATH"], "HOME": home, "NO_GCE_CHECK": "true"}
            began = time.perf_counter()
            result = subprocess.run(["time", "-f%M", "-o", report, *command], env=environment,
                                    capture_output=True, text=True)
            seconds = time.perf_counter() - began
            if result.returncode:
                sys.exit(f"{command[0]} failed:\n{result.stderr}")
            return Cost(seconds, int(report.read_text()) / 1024, result.stdout)

    def in_turn(self, *commands: Command, times: int = 1) -> list[Cost]:
        rounds = [[self.measure(command) for command in commands]
                  for _ in range(times * self.repeats)]
        return [Cost(statistics.median(cost.seconds for cost in costs),
                     statistics.median(cost.megabytes for cost in costs), costs[0].output)
                for costs in zip(*rounds)]

    def our_merge(self, paths: Sequence[str | Path]) -> Command:
        return [self.ours, "merge", "-symbolize=none", "-o", self.work / "ours.pb.gz", *paths]

    def go_merge(self, output: str, *arguments: str | Path) -> Command:
        return [self.pprof, "-proto", "-symbolize=none", "-output", self.work / output, *arguments]

    def compare_merges(self, title: str, paths: Sequence[Path], *flags: str) -> None:
        ours, theirs, floor = self.in_turn(
            self.our_merge([*flags, *paths]), self.go_merge("theirs.pb.gz", *paths),
            [self.floor, *paths])
        self.measure(self.go_merge(
            "difference.pb.gz", "-base", self.work / "theirs.pb.gz", self.work / "ours.pb.gz"))
        left, our_count, their_count = (workloads.sample_count(self.work / f"{name}.pb.gz")
                                        for name in ("difference", "ours", "theirs"))
        if left or not 0 < our_count == their_count:
            sys.exit(f"{title}: the results differ in {left} of {our_count}/{their_count} samples")
        print(f"{title}: {theirs.seconds / ours.seconds:.1f}x faster, "
              f"1/{theirs.megabytes / ours.megabytes:.1f} of the memory; the samples agree\n"
              f"  ours {ours}; go {theirs}; inflating alone, on one core, {floor.seconds:.2f} s")

    def serial_share(self, paths: Sequence[str | Path], jobs: int) -> float:
        output_of(["cmake", "--build", self.ours.parent, "--target", "serial-share"])
        command = [self.ours.parent / "serial-share", *self.our_merge(paths)[1:], f"-jobs={jobs}"]
        return statistics.median(float(self.measure(command).output) for _ in range(self.repeats))

    def compare_series(self, title: str, make: workloads.Maker, *flags: str) -> None:
        paths = workloads.series(make, self.pgo, self.work, 500)
        self.compare_merges(title, paths, *flags)
        arguments: list[str | Path] = [*flags, *paths]
        print(f"  serial: {self.serial_share(arguments, 2):.1%} of the CPU time with 2 threads, "
              f"{self.serial_share(arguments, 32):.1%} with 32")

    def many(self) -> None:
        self.compare_series("500 profiles of one binary", workloads.half)
        if self.earlier:
            command = self.our_merge(workloads.series(workloads.half, self.pgo, self.work, 500))
            ours, earlier = self.in_turn(command, [self.earlier, *command[1:]], times=3)
            print(f"  {ours.seconds / earlier.seconds:.2f}x the time of the earlier release "
                  f"({earlier})")

    def binaries(self) -> None:
        self.compare_series(f"500 profiles of {workloads.BINARIES} binaries",
                            workloads.half_of_other_binary)

    def heaps(self) -> None:
        """Go adds heap profiles up, which is not our default."""
        self.compare_series("500 heap profiles with labels", workloads.half_as_heap,
                            "-aggregate=sum")

    def scaling(self) -> None:
        paths = workloads.series(workloads.half, self.pgo, self.work, 5000)
        few, many = self.in_turn(self.our_merge(paths[:500]), self.our_merge(paths))
        if (workloads.first_column_total(self.work / "ours.pb.gz")
                != workloads.total_of_halves(self.pgo, len(paths))):
            sys.exit("5,000 profiles: the total is wrong")
        print(f"5,000 profiles: {many.seconds / few.seconds:.1f}x the time and "
              f"{many.megabytes / few.megabytes:.2f}x the memory of 500; the total is right\n"
              f"  5,000 {many}; 500 {few}")

    def large(self) -> None:
        path = workloads.distinct_stacks(self.pgo, self.work / "large.pb.gz", 1_000_000, 2)
        self.compare_merges("1,000,000 distinct stacks", [path])

    def fit(self) -> None:
        path = workloads.distinct_stacks(self.pgo, self.work / "oversize.pb.gz", 520_000, 20)
        fitted, merged = self.in_turn(
            [self.ours, "-symbolize=none", "-dry_run", "-json", "-project_id=bench-project", path],
            self.our_merge([path]))
        whole = (self.work / "ours.pb.gz").stat().st_size
        size = json.loads(fitted.output)["uploads"][0]["size"]
        if not size <= UPLOAD_LIMIT < whole:
            sys.exit(f"fitting: {whole} bytes became {size}")
        print(f"fitting 520,000 stacks, from {whole / 1e6:.1f} to {size / 1e6:.1f} MB: "
              f"{fitted.seconds / merged.seconds:.1f}x the time and "
              f"{fitted.megabytes / merged.megabytes:.2f}x the memory of merging them\n"
              f"  fitting {fitted}; merging {merged}")

    def info(self) -> None:
        if not self.earlier:
            print("info: skipped, since it needs --earlier")
            return
        commands: list[Command] = [[program, "info", ROOT / "examples/cpu.pprof"]
                                   for program in (self.ours, self.earlier)]
        ours, earlier = (cost.seconds for cost in self.in_turn(*commands, times=100))
        print(f"info on the sample profile: {ours / earlier:.3f}x the time of the earlier release\n"
              f"  ours {ours * 1000:.2f} ms; earlier {earlier * 1000:.2f} ms")

    def upload(self, title: str, count: int, delay: float, sources: Sequence[Path]) -> None:
        """The server runs apart, and reports how many calls it got and how long it held them."""
        with subprocess.Popen([sys.executable, ROOT / "bench/server.py", str(delay)], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            assert server.stdout
            cost = self.measure(["prlimit", "--nofile=64", self.ours, "-merge=false", "-plaintext",
                                 "-project_id=bench-project", "-api_addr",
                                 server.stdout.readline().strip(), *sources])
            calls, held = map(float, server.communicate()[0].split())
        if calls != count:
            sys.exit(f"{title}: the server got {calls:.0f} calls")
        overhead = f"; {cost.seconds / held:.3f}x the server's own {held:.2f} s" if delay else ""
        print(f"{title}: {cost}{overhead}")

    def uploads(self) -> None:
        small = workloads.small_profiles(ROOT / "examples/cpu.pprof", self.work / "1k", 1000)
        self.upload("1,000 uploads of the sample profile", 1000, REPLY_DELAY, [small])
        halves = workloads.series(workloads.half, self.pgo, self.work, 1000)
        self.upload("1,000 uploads of the halves", 1000, REPLY_DELAY, halves)

    def archive(self) -> None:
        folder = workloads.small_profiles(ROOT / "examples/cpu.pprof", self.work / "100k", 100_000)
        self.upload("100,000 uploads with 64 descriptors", 100_000, 0, [folder])


def output_of(command: Command) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def main() -> None:
    parts: dict[str, Callable[[Bench], None]] = {
        part.__name__: part for part in (
            Bench.many, Bench.binaries, Bench.heaps, Bench.scaling, Bench.large, Bench.fit,
            Bench.info, Bench.uploads, Bench.archive)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--go", default="go", help="a Go of version 1.21 or later")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/pprof-upload")
    parser.add_argument("--earlier", type=Path, help="an earlier release, for `many` and `info`")
    parser.add_argument("--work", type=Path, default=ROOT / "build/bench",
                        help="where the workloads are kept (3 GB)")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", action="append", choices=list(parts))
    options = parser.parse_args()
    bench = Bench(options)
    for name in options.only or parts:
        parts[name](bench)


if __name__ == "__main__":
    main()

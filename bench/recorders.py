#!/usr/bin/python3
"""Measures what each recorder of `run` adds to the CPU time of a fixed amount of work.

The two runs of a pair share one core at the same time, so that whatever slows the machine slows
both. Pairs are added until the 95% interval is within two points.
"""

import argparse
import math
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

THIS_SCRIPT = Path(__file__).resolve()
# Each computes the Fibonacci number of its argument, the slow way.
SOURCES = {
    "fib.c": """#include <stdlib.h>
        int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        int main(int c, char **v) { return c > 1 && fib(atoi(v[1])) < 0; }""",
    "fib.py": """import sys
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
fib(int(sys.argv[1]))""",
    "fib.js": """const fib = (n) => (n < 2 ? n : fib(n - 1) + fib(n - 2));
        fib(Number(process.argv[2]));""",
    "Fib.java": """class Fib {
        static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        public static void main(String[] v) { fib(Integer.parseInt(v[0])); } }""",
    "go.mod": "module fib\ngo 1.19",
    "fib_test.go": """package fib
        import ("flag"; "strconv"; "testing")
        func fib(n int) int { if n < 2 { return n }; return fib(n-1) + fib(n-2) }
        func TestFib(t *testing.T) { n, _ := strconv.Atoi(flag.Arg(0)); fib(n) }""",
    "Cargo.toml": '''[package]
        name = "fib"
        version = "1.0.0"
        [[bin]]
        name = "fib"
        path = "fib.rs"''',
    "fib.rs": """fn fib(n: u32) -> u32 { if n < 2 { n } else { fib(n - 1) + fib(n - 2) } }
        fn main() { fib(std::env::args().nth(1).unwrap().parse().unwrap()); }""",
}
# The command, and the argument that gives it a second or two of work, or for Java ten.
COMMANDS = {
    "perf": (["./fib"], 42),
    "gperftools": (["./fib"], 42),
    "go": (["go", "test", "-vet=off", "-count=1", ".", "-args"], 43),
    "node": (["node", "fib.js"], 41),
    "python": ([sys.executable, "fib.py"], 36),
    "java": (["java", "Fib"], 47),
    "cargo": (["cargo", "run", "--offline", "--quiet"], 42),
}
LEAST_PAIRS, MOST_PAIRS = 5, 40


class Pair(NamedTuple):
    """CPU seconds: of the command alone, and what the recorder adds in it and beside it."""
    plain: float
    inside: float
    beside: float


def seconds_of(process: str) -> float:
    return sum(int(path.read_text().split()[0])
               for path in Path("/proc", process, "task").glob("*/schedstat")) / 1e9


def measure(command: list[str]) -> None:
    """Runs under the recorder, so that reading and saving the profile is not counted."""
    keeper = str(os.getppid())
    recorder = Path("/proc", keeper, "stat").read_text().rpartition(")")[2].split()[1]
    beside = [recorder, *Path("/proc", recorder, "task", recorder, "children").read_text().split()]
    before = sum(map(seconds_of, beside))
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(usage.ru_utime + usage.ru_stime, sum(map(seconds_of, beside)) - before)


def run_pair(launcher: list[str], command: list[str]) -> Pair:
    meter = [sys.executable, "-I", str(THIS_SCRIPT), "--measure", *command]
    # The shell stands where the keeper does.
    runs = [subprocess.Popen([*words, *meter], text=True, stdout=subprocess.PIPE,
                             stderr=subprocess.DEVNULL)
            for words in (["timeout", "1h", "sh", "-c", '"$@"; :', "sh"], launcher)]
    (plain, _), (recorded, beside) = (map(float, run.communicate()[0].split()) for run in runs)
    return Pair(plain, recorded - plain, beside)


def margin_of(values: list[float]) -> float:
    """Half of the 95% interval of the mean. The factor is close to Student's t."""
    return (1.96 + 3.3 / (len(values) - 1)) * statistics.stdev(values) / math.sqrt(len(values))


def row_of(recorder: str, launcher: list[str]) -> str:
    command, size = COMMANDS[recorder]
    idle = [run_pair(launcher, [*command, "1"]) for _ in range(LEAST_PAIRS + 2)]
    start = Pair(*(statistics.median(pair[i] for pair in idle) for i in range(3)))
    pairs: list[Pair] = []
    shares: list[float] = []
    while len(pairs) < LEAST_PAIRS or (len(pairs) < MOST_PAIRS and margin_of(shares) > 0.01):
        busy = run_pair(launcher, [*command, str(size)])
        pairs.append(Pair(*(whole - part for whole, part in zip(busy, start))))
        shares.append((pairs[-1].inside + pairs[-1].beside) / pairs[-1].plain)
    work = statistics.mean(pair.plain for pair in pairs)
    beside = statistics.mean(pair.beside for pair in pairs)
    return (f"| {recorder} | {work:.1f} | {(start.inside + start.beside) * 1e3:.0f} | "
            f"{statistics.mean(shares):+.1%} ± {margin_of(shares):.1%} | {beside / work:.1%} | "
            f"{len(pairs)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default="build/pprof-upload")
    parser.add_argument("--measure", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parser.add_argument("recorders", nargs="*", default=list(COMMANDS))
    options = parser.parse_args()
    if options.measure:
        return measure(options.measure)
    binary = str(options.binary.resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, text in SOURCES.items():
            Path(name).write_text(text + "\n")
        subprocess.run("cc -g fib.c -o fib && rm fib.c && javac Fib.java", shell=True, check=True)
        print("| recorder | work, CPU s | added at start, ms | added to the work | "
              "of that, beside the command | pairs |\n|---|--:|--:|--:|--:|--:|")
        for recorder in options.recorders:
            launcher = [binary, "run", "-upload=false", "-save=out", f"-profiler={recorder}", "--"]
            print(row_of(recorder, launcher), flush=True)


if __name__ == "__main__":
    main()

#!/usr/bin/python3
"""Measures what each recorder of `run` adds to the CPU time of a fixed amount of work."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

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
# The command, and the argument that gives it a second or two of work.
COMMANDS = {
    "perf": (["./fib"], 41),
    "gperftools": (["./fib"], 41),
    "go": (["go", "test", "-vet=off", "-count=1", ".", "-args"], 42),
    "node": (["node", "fib.js"], 39),
    "python": ([sys.executable, "fib.py"], 35),
    "java": (["java", "Fib"], 43),
    "cargo": (["cargo", "run", "--offline", "--quiet"], 42),
}


def measure_self(command: list[str]) -> None:
    """Runs under the recorder, so that reading and saving the profile is not counted."""
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(usage.ru_utime + usage.ru_stime)


def cpu_seconds(launcher: list[str], command: list[str]) -> float:
    meter = [sys.executable, "-I", str(THIS_SCRIPT), "--measure"]
    return float(subprocess.run([*launcher, *meter, *command], text=True,
                                capture_output=True).stdout)


def compare(launcher: list[str], command: list[str], runs: int) -> tuple[float, float]:
    """The median time without the recorder, and the median of what it adds."""
    pairs = [(cpu_seconds([], command), cpu_seconds(launcher, command)) for _ in range(runs)]
    return (statistics.median(plain for plain, _ in pairs),
            statistics.median(recorded - plain for plain, recorded in pairs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default="build/pprof-upload")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--measure", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parser.add_argument("recorders", nargs="*", default=list(COMMANDS))
    options = parser.parse_args()
    if options.measure:
        return measure_self(options.measure)
    binary = str(options.binary.resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, text in SOURCES.items():
            Path(name).write_text(text + "\n")
        subprocess.run("cc -g fib.c -o fib && rm fib.c && javac Fib.java", shell=True, check=True)
        print("| recorder | work, CPU s | added at start, ms | added to the work |")
        print("|---|--:|--:|--:|")
        for recorder in options.recorders:
            command, size = COMMANDS[recorder]
            launcher = [binary, "run", "-upload=false", "-save=out", f"-profiler={recorder}", "--"]
            idle, at_start = compare(launcher, [*command, "1"], options.runs)
            busy, added = compare(launcher, [*command, str(size)], options.runs)
            print(f"| {recorder} | {busy - idle:.2f} | {at_start * 1e3:.0f} | "
                  f"{(added - at_start) / (busy - idle):+.1%} |", flush=True)


if __name__ == "__main__":
    main()

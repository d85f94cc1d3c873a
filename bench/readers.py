#!/usr/bin/env python3
"""Measures each text reader on a generated profile, beside `go tool pprof` where it reads it.

Usage: bench/readers.py [PROGRAM]

The time is the CPU time of a whole `merge -o out.pb`, the best of three.
"""

import itertools
import random
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, Iterator

SIZE = 50_000_000
FUNCTIONS = 5000
DISTINCT_STACKS = 20_000

Stack = list[int]
# An id that repeats would start another dump.
goroutine_ids = itertools.count(1)


def make_stacks() -> list[Stack]:
    """Stacks of 10 to 40 frames, leaf first, that share their callers as real ones do."""
    generator = random.Random(1)
    stacks: list[Stack] = [[0]]
    while len(stacks) <= DISTINCT_STACKS:
        callers = generator.choice(stacks)[-generator.randint(1, 30):]
        stacks.append(generator.choices(range(FUNCTIONS), k=10) + callers)
    return stacks[1:]


def name(function: int) -> str:
    return f"example.com/shop/package{function % 40}.(*Type{function % 7}).Method{function}"


def addresses(stack: Stack) -> str:
    return " ".join(hex(0x401001 + 64 * function) for function in stack)


def go_frames(stack: Stack) -> str:
    return "".join(f"#\t{0x401000 + 64 * f:#x}\t{name(f)}+0x1f\t/src/shop/file{f % 300}.go:{f}\n"
                   for f in stack)


def perf_sample(stack: Stack) -> str:
    frames = "".join(f"\t{0x1000 + 64 * f:16x} {name(f)}+0x1f (/usr/bin/shop)\n" for f in stack)
    return f"shop  4242 [001] 1000.000001:     250000 cpu-clock: \n{frames}\n"


def goroutine(stack: Stack) -> str:
    frames = "".join(f"{name(f)}(0xc000123456, 0x2)\n\t/src/shop/file{f % 300}.go:{f} +0x1f\n"
                     for f in stack)
    return f"goroutine {next(goroutine_ids)} [select]:\n{frames}\n"


HEAP = "heap profile: 1: 64 [2: 128] @ heap/1048576\n"
# Name: the header, one record, and whether go tool pprof reads it.
LINE_FORMATS: dict[str, tuple[str, Callable[[Stack], str], bool]] = {
    "folded": ("", lambda s: ";".join(map(name, reversed(s))) + " 3\n", False),
    "perf script": ("", perf_sample, False),
    "Go heap text": (HEAP, lambda s: f"1: 64 [2: 128] @ {addresses(s)}\n{go_frames(s)}\n", True),
    "gperftools heap": (HEAP, lambda s: f"1: 64 [2: 128] @ {addresses(s)}\n", True),
    "contention": ("--- contentionz 1 ---\ncycles/second = 1000000000\n",
                   lambda s: f"100 1 @ {addresses(s)}\n", True),
    "jemalloc": ("heap_v2/524288\n  t*: 1: 64 [0: 0]\n",
                 lambda s: f"@ {addresses(s)}\n  t*: 1: 64 [0: 0]\n  t0: 1: 64 [0: 0]\n", False),
    "goroutine dump": ("", goroutine, False),
}


def inputs() -> Iterator[tuple[str, str, bool]]:
    stacks = make_stacks()
    for title, (header, record, go_reads_it) in LINE_FORMATS.items():
        body = "".join(map(record, stacks))
        yield title, header + body * max(round(SIZE / len(body)), 1), go_reads_it


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    program = sys.argv[1] if len(sys.argv) > 1 else "build/pprof-upload"
    print("| format | MB | pprof-upload, MB/s | go tool pprof, MB/s |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        source = f"{folder}/input"
        for title, text, go_reads_it in inputs():
            megabytes = Path(source).write_text(text) / 1e6
            ours = min(cpu_seconds([program, "merge", "-o", f"{folder}/out.pb", source])
                       for _ in range(3))
            theirs = ""
            if go_reads_it and shutil.which("go"):
                command = ["go", "tool", "pprof", "-symbolize=none", "-proto", source]
                theirs = f"{megabytes / min(cpu_seconds(command) for _ in range(3)):.0f}"
            print(f"| {title} | {megabytes:.0f} | {megabytes / ours:.0f} | {theirs} |", flush=True)


if __name__ == "__main__":
    main()

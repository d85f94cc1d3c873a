#!/usr/bin/python3
"""Counts how often `compare` is wrong about a real Go benchmark and a real C program.

Each has a function with a fifth of its time, which grows by half. Runs of both builds are recorded
in turn, and each comparison draws five of them for a side, without repeats.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RUNS_A_SIDE = 5
COMPARISONS = 100
Recorder = Callable[[Path, Path, int], None]


def call(command: list[str | Path], folder: Path, **variables: str) -> str:
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder.parent), "NO_GCE_CHECK": "true"}
    return subprocess.run(command, cwd=folder, env=environment | variables, check=True, text=True,
                          capture_output=True).stdout


def record_go(_: Path, folder: Path, rounds: int) -> None:
    program = folder.parent / "go.test"
    if not program.exists():
        call(["go", "test", "-c", "-o", program, ROOT / "bench/subjects/work_test.go"], folder)
    (folder / "bench.txt").write_text(call(
        [program, "-test.bench=.", "-test.benchtime=2s", "-test.cpuprofile=cpu.pprof"], folder,
        HOT_ROUNDS=str(rounds)))


def record_c(binary: Path, folder: Path, rounds: int) -> None:
    program = folder.parent / "work"
    if not program.exists():
        call(["cc", "-O2", "-g", "-o", program, ROOT / "bench/subjects/work.c"], folder)
    call([binary, "run", "-upload=false", "-save=.", "-hz=999", "--", program, str(rounds)], folder)
    for page in folder.glob("*.html"):
        page.unlink()


def judge(binary: Path, before: list[Path], after: list[Path]) -> tuple[bool, str]:
    """Whether it fails, and the first function."""
    command: list[str | Path] = [binary, "compare", "-json", "-fail_over=10%", *after]
    command += [f"-base={folder}" for folder in before]
    if (after[0] / "bench.txt").exists():
        command += [f"-bench={folder}/bench.txt" for folder in after]
        command += [f"-base_bench={folder}/bench.txt" for folder in before]
    result = json.loads(subprocess.run(command, capture_output=True).stdout)
    return result["regression"], result["comparisons"][0]["functions"][0]["name"]


def measure(binary: Path, work: Path, record: Recorder, runs: int) -> str:
    pools: dict[int, list[Path]] = {2: [], 3: []}
    for number in range(runs):
        for rounds, pool in pools.items():
            pool.append(work / f"{rounds}-{number}")
            pool[-1].mkdir(parents=True)
            record(binary, pool[-1], rounds)
    rng = random.Random(1)
    alarms = caught = 0
    for _ in range(COMPARISONS):
        equal = rng.sample(pools[2], 2 * RUNS_A_SIDE)
        alarms += judge(binary, equal[:RUNS_A_SIDE], equal[RUNS_A_SIDE:])[0]
        fails, first = judge(binary, equal[:RUNS_A_SIDE], rng.sample(pools[3], RUNS_A_SIDE))
        caught += fails and first.endswith("hot")
    return f"{alarms} false alarms, and {caught} caught and named first, in {COMPARISONS} each"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "build/pprof-upload")
    parser.add_argument("--runs", type=int, default=25, help="of each build")
    parser.add_argument("--keep", type=Path, help="a folder to copy the runs to")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        for name, record in (("Go", record_go), ("C", record_c)):
            result = measure(options.binary.resolve(), Path(work) / name, record, options.runs)
            print(f"{name}: {result}", flush=True)
        if options.keep:
            shutil.copytree(work, options.keep, dirs_exist_ok=True)


if __name__ == "__main__":
    main()

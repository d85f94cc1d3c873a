#!/usr/bin/python3
"""Counts the verdicts of `compare -against` on known changes, beside those of hyperfine.

Each trial is a fresh comparison. Run it with other jobs on all cores: --load starts such jobs.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

SUBJECTS = Path(__file__).resolve().parent / "subjects"


class Program(NamedTuple):
    source: str
    build: str
    command: list[str]


PROGRAMS = {
    "C": Program("gate.c", "cc -O2 gate.c -o gate", ["./gate"]),
    "Go": Program("gate.go", "go build -o gate gate.go", ["./gate"]),
    "Python": Program("gate_work.py", "true", [sys.executable, "-B", "-S", "gate_work.py"]),
}
# Each program spends a fifth of its time in `hot`, which does HOT_PERCENT of its usual work.
CHANGES = {
    "comment": {"A comment.": "Another comment, which is longer."},
    "5% slower": {"HOT_PERCENT = 100": "HOT_PERCENT = 125"},
    "2x slower": {"HOT_PERCENT = 100": "HOT_PERCENT = 600"},
    "rename": {"hot(": "renamed("},
    "helper": {"USES_HELPER = 0": "USES_HELPER = 1"},
    "speed-up": {"HOT_PERCENT = 100": "HOT_PERCENT = 20"},
}


class Trial(NamedTuple):
    status: int
    runs: int
    percent: float
    names_hot: bool


def make_repository(folder: Path, program: Program, change: dict[str, str]) -> None:
    """Commits the program, keeps that built in old/, and changes the working tree."""
    text = (SUBJECTS / program.source).read_text()
    (folder / "old").mkdir()
    for place in (folder, folder / "old"):
        (place / program.source).write_text(text)
    subprocess.run(program.build, shell=True, cwd=folder / "old", check=True)
    for words in (["init", "-b", "main"], ["add", program.source], ["commit", "-m", "The base"]):
        subprocess.run(["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com",
                        *words], cwd=folder, check=True, capture_output=True)
    for before, after in change.items():
        assert before in text
        text = text.replace(before, after)
    (folder / program.source).write_text(text)


def run_ours(binary: Path, folder: Path, program: Program) -> Trial:
    result = subprocess.run([binary, "compare", "-against=main", "-fail_over=2%", "-for=1m",
                             "-json", f"-build={program.build}", "--", *program.command],
                            cwd=folder, capture_output=True, text=True)
    report = json.loads(result.stdout)
    if not report["comparisons"]:
        sys.exit(result.stderr + result.stdout)
    section = report["comparisons"][0]
    return Trial(result.returncode, sum(section["runs"]) + 2, section["total"]["percent"],
                 section["functions"][0]["name"].split(".")[-1] == "hot")


def run_hyperfine(folder: Path, program: Program) -> tuple[float, float]:
    """The change in percent that it prints after ten runs a side, and its ±."""
    command = " ".join(program.command)
    subprocess.run(["hyperfine", "--warmup=1", "--runs=10", "--export-json=times.json",
                    f"cd old && {command}", f"cd . && {command}"],
                   cwd=folder, check=True, capture_output=True)
    old, new = json.loads((folder / "times.json").read_text())["results"]
    ratio = new["mean"] / old["mean"]
    spread = math.hypot(old["stddev"] / old["mean"], new["stddev"] / new["mean"])
    return 100 * (ratio - 1), 100 * ratio * spread


def row_of(options: argparse.Namespace, language: str, change: str) -> str:
    program = PROGRAMS[language]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_repository(folder, program, CHANGES[change])
        binary = options.binary.resolve()
        trials = [run_ours(binary, folder, program) for _ in range(options.trials)]
        peer = "{:+.1f}% ± {:.1f}".format(*run_hyperfine(folder, program))
    counts = [sum(trial.status == status for trial in trials) for status in (0, 4, 5)]
    named = sum(trial.status == 4 and trial.names_hot for trial in trials)
    return (f"| {language} | {change} | {' | '.join(map(str, counts))} | {named} | "
            f"{statistics.median(trial.runs for trial in trials):g} | "
            f"{statistics.median(trial.percent for trial in trials):+.1f}% | {peer} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("build/pprof-upload"))
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--load", action="store_true", help="keep every core busy meanwhile")
    parser.add_argument("--language", action="append", choices=PROGRAMS)
    parser.add_argument("--change", action="append", choices=CHANGES)
    options = parser.parse_args()
    if not shutil.which("hyperfine"):
        sys.exit("It needs hyperfine.")
    jobs = [subprocess.Popen(["sha256sum", "/dev/zero"])
            for _ in os.sched_getaffinity(0) if options.load]
    print("| program | change | exit 0 | exit 4 | exit 5 | named first | runs | measured | "
          "hyperfine |\n|---|---|--:|--:|--:|--:|--:|--:|--:|")
    try:
        for change in options.change or CHANGES:
            for language in options.language or PROGRAMS:
                print(row_of(options, language, change), flush=True)
    finally:
        for job in jobs:
            job.kill()


if __name__ == "__main__":
    main()

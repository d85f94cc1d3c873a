#!/usr/bin/env python3
"""Measures the JFR reader beside a Java program that only iterates the same recording.

Usage: bench/jfr.py [PROGRAM [RECORDING]]    (needs JDK 17 or later, and GNU time)

Without a recording it makes two of at least 100 MB. The figures are medians of three runs.
"""

import gzip
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

LEAST_SIZE = 100_000_000
# Small allocation buffers make many events, so that the recording takes little time to make.
RECORD = ["-XX:TLABSize=2k", "-XX:-ResizeTLAB"]
SETTINGS = ("settings=profile,jdk.ObjectAllocationInNewTLAB#enabled=true,"
            "jdk.ObjectAllocationOutsideTLAB#enabled=true")
# Beside sampled allocations, the events of those buffers are passed over.
RECORDINGS = {"both allocation families": SETTINGS,
              "TLAB events only": SETTINGS + ",jdk.ObjectAllocationSample#enabled=false"}


def record(settings: str, folder: Path) -> Path:
    path = folder / "busy.jfr"
    with path.open("wb") as whole:
        while whole.tell() < LEAST_SIZE:
            start = f"-XX:StartFlightRecording=filename=part.jfr,{settings}"
            subprocess.run(["java", *RECORD, start, "Busy", "work", "10"], cwd=folder, check=True,
                           stdout=subprocess.DEVNULL)
            whole.write((folder / "part.jfr").read_bytes())
    return path


def measure(command: list[str], folder: Path) -> tuple[float, float, float]:
    """CPU seconds, elapsed seconds, and megabytes at the peak."""
    runs = []
    for _ in range(3):
        subprocess.run(["/usr/bin/time", "-o", "time", "-f", "%U %S %e %M", *command], cwd=folder,
                       check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        user, system, elapsed, kibibytes = map(float, (folder / "time").read_text().split())
        runs.append((user + system, elapsed, kibibytes * 1024 / 1e6))
    cpu, elapsed, megabytes = (statistics.median(run[i] for run in runs) for i in range(3))
    return cpu, elapsed, megabytes


def compare(program: str, title: str, recording: Path, folder: Path) -> None:
    (folder / "packed.gz").write_bytes(gzip.compress(recording.read_bytes(), 1))
    java = measure(["java", "Busy", "iterate", str(recording)], folder)
    for form, source in [(f"{recording.stat().st_size / 1e6:.0f} MB", str(recording)),
                         ("with gzip", "packed.gz")]:
        ours = measure([program, "-dry_run", "-project_id=bench-project", source], folder)
        cells = [f"{cpu:.2f} s, {elapsed:.2f} s, {size:.0f} MB"
                 for cpu, elapsed, size in (ours, java)]
        ratios = ", ".join(f"{theirs / own:.1f}x" for theirs, own in zip(java, ours))
        print(f"| {title}, {form} | {cells[0]} | {cells[1]} | {ratios} |", flush=True)


def main() -> None:
    program = str(Path(sys.argv[1] if len(sys.argv) > 1 else "build/pprof-upload").resolve())
    print("| recording | pprof-upload: CPU, elapsed, memory | Java | ratios |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["javac", "-d", name, str(Path(__file__).with_name("Busy.java"))],
                       check=True)
        if len(sys.argv) > 2:
            compare(program, sys.argv[2], Path(sys.argv[2]).resolve(), folder)
            return
        for title, settings in RECORDINGS.items():
            compare(program, title, record(settings, folder), folder)


if __name__ == "__main__":
    main()

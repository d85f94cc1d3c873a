#!/usr/bin/env python3
"""Measures the JFR reader beside a Java program that only iterates the same recording.

Usage: bench/jfr.py [PROGRAM [RECORDING]]    (needs JDK 17 or later, and GNU time)

Without a recording it makes one of at least 100 MB. The figures are medians of three runs.
"""

import gzip
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

LEAST_SIZE = 100_000_000
# Small allocation buffers make many events, so that the recording takes little time to make.
# Beside sampled allocations those events would be passed over, so the sampled ones are off.
RECORD = ["-XX:TLABSize=2k", "-XX:-ResizeTLAB",
          "-XX:StartFlightRecording=filename=part.jfr,settings=profile,"
          "jdk.ObjectAllocationSample#enabled=false,jdk.ObjectAllocationInNewTLAB#enabled=true,"
          "jdk.ObjectAllocationOutsideTLAB#enabled=true"]


def record(folder: Path) -> Path:
    path = folder / "busy.jfr"
    with path.open("wb") as whole:
        while whole.tell() < LEAST_SIZE:
            subprocess.run(["java", *RECORD, "Busy", "work", "10"], cwd=folder, check=True,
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


def main() -> None:
    program = str(Path(sys.argv[1] if len(sys.argv) > 1 else "build/pprof-upload").resolve())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["javac", "-d", name, str(Path(__file__).with_name("Busy.java"))],
                       check=True)
        recording = Path(sys.argv[2]).resolve() if len(sys.argv) > 2 else record(folder)
        (folder / "busy.jfr.gz").write_bytes(gzip.compress(recording.read_bytes(), 1))
        print(f"{recording.stat().st_size / 1e6:.0f} MB\n")
        print("| reader | CPU s | elapsed s | MB | Java's CPU, time and memory over these |")
        print("|---|--:|--:|--:|---|")
        java = measure(["java", "Busy", "iterate", str(recording)], folder)
        print(f"| RecordingFile | {java[0]:.2f} | {java[1]:.2f} | {java[2]:.0f} | |")
        for title, source in [("pprof-upload", str(recording)), ("with gzip", "busy.jfr.gz")]:
            ours = measure([program, "-dry_run", "-project_id=bench-project", source], folder)
            ratios = ", ".join(f"{theirs / own:.1f}x" for theirs, own in zip(java, ours))
            print(f"| {title} | {ours[0]:.2f} | {ours[1]:.2f} | {ours[2]:.0f} | {ratios} |")


if __name__ == "__main__":
    main()

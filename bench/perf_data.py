#!/usr/bin/env python3
"""Measures reading a perf.data with DWARF stacks, beside `perf script` and `samply import`.

Usage: bench/perf_data.py [PROGRAM [RECORDING]]    (needs perf and GNU time; samply is optional)

Without a recording it makes one of 77 MB. The figures are medians of three runs.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from jfr import measure

# The interpreter has deep native stacks, in several libraries.
WORK = """
import json, re
while True:
    json.loads(json.dumps([{"id": i, "tags": [str(i)] * 5} for i in range(2000)]))
    re.sub("[0-9]+", lambda found: found.group()[::-1], "a12 b345 " * 500)
"""


def record(path: Path) -> Path:
    """perf ends the program at that size, and passes on its status."""
    subprocess.run(["perf", "record", "-q", "--no-buildid-cache", "-e", "cpu-clock", "-F", "2000",
                    "--call-graph=dwarf", "--max-size=73M", "-o", path, sys.executable, "-c", WORK],
                   stderr=subprocess.DEVNULL)
    if not path.exists() or path.stat().st_size < 70_000_000:
        sys.exit("perf cannot record here; see /proc/sys/kernel/perf_event_paranoid")
    return path


def compare(program: Path, recording: Path, folder: Path) -> None:
    # perf gets the flags that we give it, since looking for inlined calls would slow it down.
    commands = {
        "perf script": ["perf", "script", "--no-inline", "--max-stack=1024", "-i"],
        "pprof-upload merge": [str(program), "merge", "-o", "out.pb.gz"],
        "pprof-upload merge -symbolize=none": [str(program), "merge", "-o", "out.pb.gz",
                                               "-symbolize=none"]}
    if shutil.which("samply"):
        commands["samply import"] = ["samply", "import", "--save-only", "-o", "out.json.gz"]
    costs = {title: measure([*command, str(recording)], folder)
             for title, command in commands.items()}
    print(f"| {recording.stat().st_size / 1e6:.0f} MB | CPU, elapsed, memory "
          "| CPU and elapsed time over perf script's |\n|---|---|---|")
    peer_cpu, peer_elapsed, _ = costs["perf script"]
    for title, (cpu, elapsed, megabytes) in costs.items():
        print(f"| {title} | {cpu:.2f} s, {elapsed:.2f} s, {megabytes:.0f} MB "
              f"| {cpu / peer_cpu:.2f}x, {elapsed / peer_elapsed:.2f}x |")


def main() -> None:
    program = Path(sys.argv[1] if len(sys.argv) > 1 else "build/pprof-upload").resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        given = Path(sys.argv[2]).resolve() if len(sys.argv) > 2 else None
        compare(program, given or record(folder / "perf.data"), folder)


if __name__ == "__main__":
    main()

#!/usr/bin/python3
"""Shows the memory, descriptors and temporary files of `run -every` as its rounds go by."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# Like a server that replaces its workers, it forks a new one ten times a second.
SERVICE = """import os, time
while True:
    if not os.fork():
        end = time.monotonic() + 0.1
        while time.monotonic() < end:
            sum(range(10**5))
            time.sleep(0.003)
        os._exit(0)
    os.wait()
"""


def state_of(process: int, folder: Path) -> str:
    status = Path(f"/proc/{process}/status").read_text().splitlines()
    memory = next(line.split()[1] for line in status if line.startswith("VmRSS:"))
    # A round's files come and go, and so may be gone before their size is read.
    sizes = subprocess.run(["du", "-sk", folder], capture_output=True, text=True).stdout
    return (f"{int(memory) / 1024:.1f} | {len(os.listdir(f'/proc/{process}/fd'))} | "
            f"{sizes.split()[0]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default="build/pprof-upload")
    parser.add_argument("--profiler", default="python", choices=["python", "perf"])
    parser.add_argument("--every", default="100ms")
    parser.add_argument("--rounds", type=int, default=1000)
    options = parser.parse_args()
    with (tempfile.TemporaryDirectory() as folder,
          subprocess.Popen([sys.executable, Path(__file__).with_name("server.py"), "0"], text=True,
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server):
        assert server.stdout
        ours = subprocess.Popen(
            [options.binary, "run", "-plaintext", f"-api_addr={server.stdout.readline().strip()}",
             "-project_id=bench-project", f"-profiler={options.profiler}",
             f"-every={options.every}", sys.executable, "-c", SERVICE],
            env={**os.environ, "TMPDIR": folder, "HOME": folder}, stderr=subprocess.PIPE, text=True)
        assert ours.stderr
        print("| uploads | memory, MB | descriptors | files, kB |\n|--:|--:|--:|--:|")
        links = (line for line in ours.stderr if line.startswith("https://"))
        for count, _ in zip(range(1, options.rounds + 1), links):
            if count in (10, 100, options.rounds // 2, options.rounds):
                print(f"| {count} | {state_of(ours.pid, Path(folder))} |", flush=True)
        ours.terminate()
        ours.communicate()
        server.communicate()


if __name__ == "__main__":
    main()

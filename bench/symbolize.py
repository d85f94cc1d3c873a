#!/usr/bin/python3
"""Times symbolizing a large C++ profile against llvm-symbolizer on the same addresses."""

import argparse
import os
import random
import re
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/e2e"))

import native  # noqa: E402

BIAS = 0x55AA00000000
STACK_DEPTH = 20
UNIT = """
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <vector>
namespace unitNUMBER {
struct Letter : std::regex_traits<char> {};
struct Item { std::string name; int rank; };
int work(std::vector<Item> &items) {
    std::basic_regex<char, Letter> pattern(items.at(0).name);
    std::stable_sort(items.begin(), items.end(), [](auto &a, auto &b) { return a.rank < b.rank; });
    std::map<std::string, Item> found;
    for (auto &item : items) if (std::regex_search(item.name, pattern)) found[item.name] = item;
    return found.size();
}
}
"""


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def build_library(folder: Path, units: int) -> Path:
    def compile_unit(number: int) -> Path:
        source = folder / f"unit{number}.cc"
        source.write_text(UNIT.replace("NUMBER", str(number)))
        output_of("g++", "-O2", "-g", "-fPIC", "-c", source, "-o", source.with_suffix(".o"))
        return source.with_suffix(".o")

    library = folder / "liblarge.so"
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        output_of("g++", "-shared", "-o", library, *pool.map(compile_unit, range(units)))
    return library


def pick_addresses(library: Path, count: int) -> list[int]:
    rows = re.findall(r"^(\w+) (\w+) [tTwW] ", output_of("nm", "-S", library), re.MULTILINE)
    code = sorted({int(start, 16) + n for start, size in rows for n in range(int(size, 16))})
    return sorted(random.Random(1).sample(code, min(count, len(code))))


def write_profile(path: Path, library: Path, addresses: list[int]) -> None:
    """Writes gperftools' format, in which every frame but the leaf is a return address."""
    words = [0, 3, 0, 10000, 0]
    for at in range(0, len(addresses), STACK_DEPTH):
        stack = addresses[at:at + STACK_DEPTH]
        words += [1, len(stack), *(BIAS + address + (n > 0) for n, address in enumerate(stack))]
    words += [0, 1, 0]
    start, limit, offset, *_ = native.mapping(library, BIAS, identifier="")
    maps = f"{start:x}-{limit:x} r-xp {offset:08x} 00:00 {library.stat().st_ino} {library}\n"
    path.write_bytes(struct.pack(f"<{len(words)}Q", *words) + maps.encode())


def seconds_for(command: list[str | Path], stdin: Path) -> float:
    environment = {name: value for name, value in os.environ.items() if name != "DEBUGINFOD_URLS"}
    with stdin.open() as source:
        start = time.perf_counter()
        subprocess.run(command, check=True, stdin=source, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL, env=environment)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="build/pprof-upload")
    parser.add_argument("--units", type=int, default=8)
    parser.add_argument("--addresses", type=int, default=50000)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        library = build_library(folder, args.units)
        addresses = pick_addresses(library, args.addresses)
        listing, profile = folder / "addresses", folder / "cpu.prof"
        listing.write_text("".join(f"{address:#x}\n" for address in addresses))
        write_profile(profile, library, addresses)
        ours: list[str | Path] = [args.binary, "merge", "-o", folder / "out.pb.gz", profile]
        report = subprocess.run([*ours, "-verbose"], check=True, text=True, capture_output=True)
        if f"named {len(addresses)} address" not in report.stderr:
            raise SystemExit(f"not every address got a name:\n{report.stderr}")
        rounds = [(seconds_for(ours, listing),
                   seconds_for(["llvm-symbolizer", f"--obj={library}"], listing))
                  for _ in range(args.rounds)]
        our_time = statistics.median(pair[0] for pair in rounds)
        llvm_time = statistics.median(pair[1] for pair in rounds)
        print(f"{len(addresses)} addresses in {library.stat().st_size / 1e6:.0f} MB: "
              f"pprof-upload {our_time:.2f} s, llvm-symbolizer {llvm_time:.2f} s, "
              f"ratio {our_time / llvm_time:.2f}")


if __name__ == "__main__":
    main()

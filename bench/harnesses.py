#!/usr/bin/python3
"""Runs `compare -against` under each benchmark harness, on equal code and on a 2x slowdown.

It needs Go, a JDK, Node, Cargo, and Debian's libbenchmark-dev, librust-criterion-dev and
python3-pytest-benchmark. Harnesses whose results are not read must end undecided.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

REGRESSION, UNDECIDED = 4, 5


class Harness(NamedTuple):
    files: dict[str, str]  # SIZE stands for the amount of work in the function `hot`.
    command: str
    build: str = ""
    slowdown_status: int = REGRESSION


HOT_JS = """function hot() {
    let x = 1;
    for (let i = 0; i < SIZE; i++) x = (x * 31 + i) % 1000003;
    globalThis.sink = x;
}
"""
HOT_PY = "def hot():\n    x = 1\n    for i in range(SIZE):\n        x = (x * 31 + i) % 1000003\n"
GO = {"go.mod": "module example.com/p\ngo 1.19\n", "p_test.go": """package p
import "testing"
var sink int
//go:noinline
func hot() { x := 1; for i := 0; i < SIZE; i++ { x = (x*31 + i) % 1000003 }; sink = x }
func BenchmarkWork(b *testing.B) { for i := 0; i < b.N; i++ { hot() } }
"""}
# Criterion takes minutes to build, so each tree starts from a copy of the last build.
CARGO_BUILD = "cp -a $CACHE/target .; touch b.rs; cargo bench --no-run && cp -au target $CACHE"
JMH_BUILD = "javac -processor org.openjdk.jmh.generators.BenchmarkProcessor -d classes B.java"
HARNESSES = {
    "go": Harness(GO, "go test -bench=. -benchtime=300ms"),
    "go-binary": Harness(GO, "./p.test -test.bench=. -test.benchtime=300ms", "go test -c"),
    "google": Harness({"b.cc": """#include <benchmark/benchmark.h>
__attribute__((noinline)) long hot() {
    volatile long x = 1;
    for (int i = 0; i < SIZE; i++) x = (x * 31 + i) % 1000003;
    return x;
}
static void BM_Work(benchmark::State &state) { for (auto _ : state) hot(); }
BENCHMARK(BM_Work);
BENCHMARK_MAIN();
"""}, "./b --benchmark_min_time=0.2", "c++ -O1 -g b.cc -lbenchmark -o b"),
    "criterion": Harness({
        ".cargo/config.toml": """[source.crates-io]
replace-with = "debian"
[source.debian]
directory = "/usr/share/cargo/registry"
""", "Cargo.toml": """[package]
name = "b"
version = "0.1.0"
edition = "2021"
[dev-dependencies]
criterion = "*"
[profile.bench]
opt-level = 0
[[bench]]
name = "b"
path = "b.rs"
harness = false
""", "b.rs": """use criterion::{criterion_group, criterion_main, Criterion};
#[inline(never)]
fn hot() -> u64 {
    let (mut x, mut i) = (1, 0);
    while i < SIZE { x = (x * 31 + i) % 1000003; i += 1; }
    x
}
fn work(c: &mut Criterion) { c.bench_function("work", |b| b.iter(hot)); }
fn brief() -> Criterion {
    let time = std::time::Duration::from_millis(300);
    Criterion::default().warm_up_time(time / 3).measurement_time(time).sample_size(10)
}
criterion_group!(name = all; config = brief(); targets = work);
criterion_main!(all);
"""}, "cargo bench -- --nresamples 100 --noplot", CARGO_BUILD),
    "pytest": Harness({"test_b.py": HOT_PY + "def test_work(benchmark):\n    benchmark(hot)\n"},
                      "/usr/bin/python3 -m pytest --benchmark-max-time=0.4"),
    "vitest": Harness({"b.bench.mjs": "import { bench } from 'vitest';\n" + HOT_JS +
                       "bench('work', hot, { time: 400 });\n"}, "npx vitest bench --run"),
    "jmh": Harness({"B.java": """package p;
public class B {
    static long hot() {
        long x = 1;
        for (int i = 0; i < SIZE; i++) x = (x * 31 + i) % 1000003;
        return x;
    }
    @org.openjdk.jmh.annotations.Benchmark public long work() { return hot(); }
}
"""}, "java org.openjdk.jmh.Main -f 1 -wi 1 -w 200ms -i 2 -r 300ms", JMH_BUILD),
    "tinybench": Harness({"b.mjs": "import { Bench } from 'tinybench';\n" + HOT_JS +
                          "await new Bench({ time: 400 }).add('work', hot).run();\n"},
                         "node b.mjs", slowdown_status=UNDECIDED),
    "mitata": Harness({"b.mjs": "import { bench, run } from 'mitata';\n" + HOT_JS +
                       "bench('work', hot);\nawait run();\n"},
                      "node b.mjs", slowdown_status=UNDECIDED),
    "timeit": Harness({"b.py": HOT_PY}, "/usr/bin/python3 -m timeit -r1 __import__('b').hot()",
                      slowdown_status=UNDECIDED),
}


def write_files(harness: Harness, folder: Path, size: int) -> None:
    for name, text in harness.files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text.replace("SIZE", str(size)))


def make_repository(harness: Harness, folder: Path, size: int, node_modules: Path) -> None:
    write_files(harness, folder, size)
    (folder / "node_modules").symlink_to(node_modules.resolve())
    for words in ("init -q -b main", "add .", "commit -q -m Base"):
        subprocess.run(["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com",
                        *words.split()], cwd=folder, check=True)


def try_harness(name: str, factor: int, options: argparse.Namespace, cache: str) -> bool:
    """Prints a row, and tells whether the exit status is right."""
    harness, size = HARNESSES[name], 10000
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folder:
        make_repository(harness, Path(folder), size, options.node_modules)
        write_files(harness, Path(folder), size * factor)
        env = {"PATH": os.environ["PATH"], "HOME": home, "NO_GCE_CHECK": "true",
               "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
               "GOCACHE": os.environ.get("GOCACHE", str(Path.home() / ".cache/go-build")),
               "GOPROXY": "off", "CARGO_NET_OFFLINE": "true", "npm_config_offline": "true",
               "npm_config_update_notifier": "false", "CACHE": cache,
               "CLASSPATH": f"classes:{options.jmh.resolve()}/*"}
        start = time.monotonic()
        result = subprocess.run(
            [options.program.resolve(), "compare", "-against=main", "-fail_over=10%", "-json",
             f"-for={options.limit}", *([f"-build={harness.build}"] if harness.build else []),
             "--", *harness.command.split()], cwd=folder, env=env, capture_output=True, text=True)
    found = (json.loads(result.stdout or "{}").get("comparisons") or [{}])[0]
    percent = found.get("total", {}).get("percent")
    change = "" if percent is None else f"{percent:+.1f}%"
    first = (found.get("functions") or [{"name": ""}])[0]["name"] if factor > 1 else ""
    print(f"| {name} | {factor}x | {result.returncode} | {change} | {sum(found.get('runs', []))} | "
          f"{time.monotonic() - start:.0f} | {first} |", flush=True)
    is_right = result.returncode in ((harness.slowdown_status,) if factor > 1 else (0, UNDECIDED))
    if not is_right:
        print(result.stderr, file=sys.stderr)
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="pprof-upload")
    parser.add_argument("names", nargs="*", default=HARNESSES, help=", ".join(HARNESSES))
    parser.add_argument("--node-modules", type=Path, default=Path("node_modules"),
                        help="with vitest, tinybench and mitata")
    parser.add_argument("--jmh", type=Path, default=Path("jmh"), help="a folder with the jars of "
                        "jmh-core, jmh-generator-annprocess, jopt-simple and commons-math3")
    parser.add_argument("--factors", type=int, nargs="+", default=[2, 1], help="of the slowdowns")
    parser.add_argument("--limit", default="2m", help="of each comparison's time")
    options = parser.parse_args()
    print("| Harness | Work | Exit status | Change | Runs | Seconds | First function |")
    print("|---|--:|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as cache:
        outcomes = [try_harness(name, factor, options, cache)
                    for name in options.names for factor in options.factors]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())

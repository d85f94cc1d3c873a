"""The results of benchmark harnesses, as `-bench` reads them and as `run` collects them.

No test depends on how long a benchmark takes. bench/harnesses.py tries real slowdowns.
"""

import importlib.util
import json
import os
import shutil
import subprocess
import sys

import pytest

import pprof
from recorded import SAVE, write_script

BUSY = "i=0; while [ $i -lt 15000 ]; do i=$((i + 1)); done\n"
PUT = "BenchmarkPut-8   \t    1000\t {} ns/op\n"


def google(*runs, program="./b"):
    return json.dumps({"context": {"executable": program}, "benchmarks": runs}, indent=1) + "\n"


def google_run(name, cpu, **more):
    return {"name": name, "run_name": name, "run_type": "iteration", "cpu_time": cpu,
            "real_time": 7, "time_unit": "us", **more}


def jmh(mode, unit, **data):
    return json.dumps([{"benchmark": "p.B.work", "mode": mode, "params": {"n": "1"},
                        "primaryMetric": {"score": 9, "scoreError": "NaN", "scoreUnit": unit,
                                          **data}}])


def jmh_log(*forks, mode="Average time, time/op"):
    return (f"# Benchmark mode: {mode}\n# Benchmark: p.B.work\n# Parameters: (n = 1)\n" +
            "".join(f"# Fork: 1 of 2\n# Warmup Iteration   1: 99.000 us/op\n{fork}\n"
                    for fork in forks))


def event(package, output):
    return json.dumps({"Action": "output", "Package": package, "Output": output}) + "\n"


@pytest.fixture
def read(run, tmp_path):
    """Gives the nanoseconds, runs and clock of each benchmark."""
    def read_results(text=None):
        if text is not None:
            (tmp_path / "results").write_text(text)
        report = run("compare", "-json", "-bench=results", "-base_bench=results", status=0).stdout
        return {each["benchmark"]: (round(each["total"]["after"]), each["runs"][1], each["clock"])
                for each in json.loads(report)["comparisons"] if not each["is_sum"]}

    return read_results


@pytest.mark.parametrize("text", [
    "2026-01-02T03:04:05.678Z " + PUT.format(20),
    "job\tstep\t[12:00:01] " + PUT.format(20),
    "...." + PUT.format(20),
    "BenchmarkPut-8   \t.....    1000\t 20 ns/op\n",
    "BenchmarkPut-8   \t.....100000000\t 20 ns/op\n",
    "BenchmarkPut-8 1000 20 ns/op\n",
    "BenchmarkPut\n" + PUT.format(20) + "    p_test.go:9: 5\t 99 ns/op\n",
    "BenchmarkPut-8   \tcold\nBenchmarking 4 shards\nBenchmarkGet is next\n 1000\t 20 ns/op\n",
    "go: downloading a v1\n" + event("a", "BenchmarkPut-8 \t") + event("b", "BenchmarkGet-8 \t") +
    event("a", " 1000\t 20 ns/op\n"),
])
def test_go_as_it_comes(read, text):
    assert read(text) == {"BenchmarkPut-8": (20, 1, "wall")}


@pytest.mark.parametrize("text, expected", [
    (google(google_run("BM_a/8", 2), google_run("BM_a/8", 4, rate=float("nan")),
            google_run("BM_a/8", 50, run_type="aggregate", aggregate_name="mean"),
            google_run("BM_NaN", 5, run_type="aggregate", aggregate_name="mean"),
            google_run("BM_NaN", 1, run_type="aggregate", aggregate_name="stddev")) +
     google(google_run("BM_c/real_time", 1), google_run("BM_d", 0, skipped=True)),
     {"BM_a/8": (3000, 2, "cpu"), "BM_NaN": (5000, 1, "cpu"), "BM_c/real_time": (7000, 1, "wall")}),
    (json.dumps({"machine_info": {}, "benchmarks": [
        {"name": "test_a[1]", "fullname": "t.py::T::test_a[1]", "stats": {"mean": 2e-6}},
        {"name": "test_b", "fullname": "t.py::test_b", "stats": {"mean": 1, "data": [0.5, 1.5]},
         "options": {"timer": "process_time"}}]}),
     {"T::test_a[1]": (2000, 1, "wall"), "test_b": (10**9, 1, "cpu")}),
    (json.dumps({"files": [{"filepath": "/a/b.js", "groups": [
        {"fullName": "b.js > sort", "benchmarks": [{"name": "up", "mean": 0.25}]}]}]}),
     {"sort > up": (250000, 1, "wall")}),
    (jmh("thrpt", "ops/ms", rawData=[[400, 600], [250]]), {"work(n = 1)/thrpt": (3000, 2, "wall")}),
    (jmh("sample", "us/op", rawDataHistogram=[[[[1, 3]], [[5, 1]]]]),
     {"work(n = 1)/sample": (2000, 1, "wall")}),
    (jmh_log("Iteration   1: 1,000 us/op\nIteration   2: hello\n3.000 us/op",
             "Iteration   1: 4.000 ±(99.9%) 0.500 us/op"), {"work(n = 1)/avgt": (3000, 2, "wall")}),
], ids="google pytest vitest jmh-throughput jmh-sample jmh-log".split())
def test_a_result_is_one_independent_run(read, text, expected):
    assert read(text) == expected


def write_criterion(folder, name, nanos):
    folder.mkdir(parents=True)
    (folder / "benchmark.json").write_text(json.dumps({"group_id": "g", "full_id": name}))
    (folder / "estimates.json").write_text(json.dumps(
        {"mean": {"point_estimate": 1}, "median_abs_dev": {}, "slope": {"point_estimate": nanos}}))


def test_criterions_baselines_count_only_by_themselves(read, tmp_path):
    for path, nanos in {"a/base": 5, "a/new": 20, "a/saved": 7, "b/saved": 30}.items():
        write_criterion(tmp_path / "results" / path, f"g/{path[0]}", nanos)
    assert read() == {"g/a": (20, 1, "wall"), "g/b": (30, 1, "wall")}


@pytest.mark.parametrize("text, name", [
    ("BenchmarkGet-8 \t--- FAIL: BenchmarkGet-8\n", "BenchmarkGet-8"),
    ("BenchmarkGet-8 \tpanic: no\nFAIL\texample.com/p\t1s\n", "BenchmarkGet-8"),
    ("FAIL\texample.com/p [build failed]\n", "example.com/p"),
    (google(google_run("BM_a", 0, error_occurred=True)), "BM_a"),
    (jmh_log("<failure>"), "work(n = 1)/avgt"),
], ids="go go-panic go-build google jmh".split())
def test_a_failed_benchmark_leaves_it_undecided(run, tmp_path, text, name):
    (tmp_path / "good").write_text(PUT.format(20) * 3)
    (tmp_path / "bad").write_text(text)
    result = run("compare", "-fail_over=10%", "-base_bench=good", "-bench=good", "-bench=bad",
                 status=5)
    assert f"{name} failed" in result.stderr


@pytest.mark.parametrize("text, message", [
    (google(google_run("BM_a", 1))[:-9], "JSON of Google Benchmark is damaged"),
    (jmh_log("Iteration   1: ≈ 10⁻⁸ s/op"), "too few digits"),
    ("hello\n", "found no benchmark results"),
], ids="cut coarse other".split())
def test_results_that_cannot_be_trusted_are_refused(run, tmp_path, text, message):
    (tmp_path / "results").write_text(text)
    assert message in run("compare", "-bench=results", "-base_bench=results", status=1).stderr


@pytest.fixture
def collect(run, no_perf, tmp_path):
    """Gives the finished `run`, and the results that it kept by their names."""
    def record_command(*command, env=None, status=0, **options):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        result = run("run", *SAVE, "-hz=999", "--", *command, env={**no_perf, **(env or {})},
                     status=status, **options)
        (path,) = (tmp_path / "out").rglob("*.pb.gz")
        comment = next(text for text in pprof.comments(pprof.read(path))
                       if text.startswith("pprof-upload run "))
        kept = json.loads(comment.partition(": ")[2])["results"]
        return result, {each["name"]: each for each in kept}

    return record_command


def test_printed_results_are_kept_and_still_printed_in_order(collect, tmp_path):
    write_script(tmp_path / "p.test",
                 f"#!/bin/bash\n{BUSY}echo one; echo two >&2; printf '{PUT.format(20)}'; exit 3")
    result, kept = collect("./p.test", "-test.bench=.", status=3, stderr=subprocess.STDOUT)
    assert "one\ntwo\n" + PUT.format(20) in result.stdout
    assert kept["BenchmarkPut-8"]["ns"] == 20


def test_each_of_several_google_programs_counts(collect, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(google(google_run(f"BM_{name}", 1), program=name))
    script = BUSY + 'cat a >"$BENCHMARK_OUT"; cat b >"$BENCHMARK_OUT"; true'
    assert set(collect("bash", "-c", script)[1]) == {"BM_a", "BM_b"}


def test_stale_files_never_count(collect, tmp_path):
    write_criterion(tmp_path / "target/criterion/old/new", "old", 5)
    write_criterion(tmp_path / "target/criterion/ahead/new", "ahead", 5)
    for path in (tmp_path / "target/criterion/ahead/new").iterdir():
        os.utime(path, (2**32, 2**32))
    write_criterion(tmp_path / "next/new", "fresh", 20)
    (tmp_path / "mine.json").write_text(google(google_run("BM_old", 1)))
    _, kept = collect("bash", "-c", BUSY + "cp -r next target/criterion; true",
                      env={"BENCHMARK_OUT": "mine.json"})
    assert set(kept) == {"fresh"}


def test_a_deep_tree_beside_criterions_results_is_harmless(collect, tmp_path):
    write_criterion(tmp_path / "next/new", "fresh", 20)
    # Python's own functions for folders recurse too far for this.
    subprocess.run(["mkdir", "-p", "target/criterion" + "/a" * 1950], cwd=tmp_path, check=True)
    try:
        _, kept = collect("bash", "-c", BUSY + "cp -r next target/criterion; true")
    finally:
        subprocess.run(["rm", "-rf", "target"], cwd=tmp_path, check=True)
    assert set(kept) == {"fresh"}


def test_jmhs_json_makes_up_for_a_coarse_log(collect, tmp_path):
    (tmp_path / "log").write_text(jmh_log("Iteration   1: 0.001 s/op"))
    (tmp_path / "json").write_text(jmh("avgt", "s/op", rawData=[[0.00125]]))
    result, kept = collect("bash", "-c", BUSY + "cat log; true", "jmh")
    assert not kept and "too few digits" in result.stderr
    _, kept = collect("bash", "-c", BUSY + "cat log; cp json mine; true", "jmh", "-rff", "mine")
    assert [each["ns"] for each in kept.values()] == [1250000]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize("flags", [[], ["--outputJson=mine.json"]])
def test_vitest_is_asked_for_its_json(collect, tmp_path, flags):
    write_script(tmp_path / "v/package.json", '{"name": "vitest", "version": "3.0.0"}')
    write_script(tmp_path / "v/vitest.js", """
        for (let i = 0; i < 1e8; i++);
        const file = process.argv.find((word) => word.startsWith('--outputJson=')).split('=')[1];
        const groups = [{ fullName: 'b.js', benchmarks: [{ name: 'up', mean: 2 }] }];
        require('fs').promises
          .writeFile(file, JSON.stringify({ files: [{ filepath: '', groups }] }, null, 2))
          .then(() => console.log(`Written to ${file}`));""")
    result, kept = collect("node", "v/vitest.js", "bench", *flags)
    assert kept["up"]["ns"] == 2e6
    assert result.stdout == ("Written to mine.json\n" if flags else "")
    assert (tmp_path / "mine.json").exists() == bool(flags)


@pytest.mark.skipif(not os.path.exists("/usr/include/benchmark"), reason="needs libbenchmark-dev")
def test_a_real_google_benchmark(collect, run, tmp_path):
    (tmp_path / "b.cc").write_text("""#include <benchmark/benchmark.h>
        void BM_Spin(benchmark::State &s) { for (auto _ : s) benchmark::ClobberMemory(); }
        BENCHMARK(BM_Spin)->MinTime(0.05)->Name("BM_Spin");
        BENCHMARK_MAIN();""")
    subprocess.run(["c++", "b.cc", "-lbenchmark", "-o", "b"], cwd=tmp_path, check=True)
    for flags in [], ["--benchmark_out=mine.json"]:
        result, kept = collect("./b", *flags)
        (spin,) = kept.values()
        assert (spin["function"], spin["is_cpu_time"]) == ("BM_Spin", True)
        assert "Iterations" in result.stdout
    theirs = json.loads((tmp_path / "mine.json").read_text())["benchmarks"][0]
    assert spin["ns"] == pytest.approx(theirs["cpu_time"])


@pytest.mark.skipif(not importlib.util.find_spec("pytest_benchmark"), reason="needs the plugin")
def test_a_real_pytest_with_and_without_the_plugin(collect, tmp_path):
    (tmp_path / "test_b.py").write_text("""import os
def test_sum(benchmark):
    benchmark(sum, range(100))
def test_plain():
    assert os.environ["PYTHONPATH"] == "src"
""")
    command = ["env", "PYTHONPATH=src", sys.executable, "-m", "pytest"]
    result, kept = collect(*command, "--benchmark-max-time=0.01", "--benchmark-json=mine.json")
    theirs = json.loads((tmp_path / "mine.json").read_text())["benchmarks"][0]
    assert kept["test_sum"]["ns"] == pytest.approx(theirs["stats"]["mean"] * 1e9)
    assert "pprof" not in result.stdout
    assert not collect(*command, "-p", "no:benchmark", "-k", "plain")[1]


@pytest.mark.parametrize("frame, status", [
    ("[libbenchmark.so.1.7.1]", 5), ("BM_a(benchmark::State&)", 5), ("[libother.so]", 0)])
def test_a_harness_without_results_leaves_it_undecided(run, tmp_path, frame, status):
    (tmp_path / "a.folded").write_text(f"main;{frame};hot 100000\n")
    run("compare", "-fail_over=10%", "-hz=100", "-base=a.folded", "a.folded", status=status)


@pytest.mark.parametrize("results, frame, name", [
    (google(google_run("BM_a<int>/8", 1)), "void ns::BM_a<int>(benchmark::State&)", "BM_a"),
    (jmh("avgt", "ns/op"), "p.jmh_generated.B_work_jmhTest.work_avgt_jmhStub", "work"),
    (json.dumps({"machine_info": {}, "benchmarks": [
        {"name": "test_a[1]", "fullname": "t.py::T::test_a[1]", "stats": {"mean": 1}}]}),
     "T.test_a", "test_a"),
], ids="google jmh pytest".split())
def test_a_benchmark_gets_only_its_own_stacks(run, tmp_path, results, frame, name):
    (tmp_path / "results").write_text(results)
    (tmp_path / "a.folded").write_text(
        f"main;{frame};hot 100\nmain;other 100\nmain;{frame};compute_timer_precision 100\n")
    report = run("compare", "-json", "-hz=100", "-bench=results", "-base_bench=results",
                 "-base=a.folded", "a.folded", status=0).stdout
    (found,) = json.loads(report)["comparisons"]
    assert (found["benchmark"], found["samples"]) == (name, [100, 100])

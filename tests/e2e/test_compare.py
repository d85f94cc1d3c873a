"""compare: did it get slower, and where?"""

import json
import random
import re

import pytest

import pprof
from simulation import sample, write_run

HARNESS = ("testing.(*B).runN",)


@pytest.fixture
def sides(tmp_path):
    """Writes main/ and pr/, with runs that are all as given."""
    def write(before, after, runs=5, **fields):
        for folder, counts in (("main", before), ("pr", after)):
            for i in range(runs):
                write_run(tmp_path / folder / f"{i}.pprof", counts, **fields)
    return write


@pytest.fixture
def compare(run):
    """Returns the list of comparisons."""
    def compare_sides(*flags, status=0):
        result = json.loads(
            run("compare", "-base=main", "pr", "-json", *flags, status=status).stdout)
        assert (result["ok"], result["regression"]) == (status == 0, status == 4)
        return result["comparisons"]
    return compare_sides


def rows(text):
    return [re.split(r"  +", line.strip()) for line in text.splitlines()
            if re.search("slower|faster|cannot tell", line)]


def verdicts(text):
    return [(row[-1], row[-2]) for row in rows(text)]


def test_false_alarms_and_catches(run, tmp_path):
    rng = random.Random(18)

    def trial(growth):
        for folder in ("main", "pr"):
            for i in range(5):
                counts = sample(rng, growth if folder == "pr" else {})
                write_run(tmp_path / folder / f"{i}.pprof", counts)
        result = run("compare", "-base=main", "pr", "-fail_over=10%")
        assert result.returncode in (0, 4, 5), result.stderr
        return result.returncode, verdicts(result.stdout)

    equal = [trial({}) for _ in range(100)]
    passes = sum(status == 0 for status, _ in equal)
    claims = sum(any(verdict != "cannot tell" for _, verdict in found) for _, found in equal)
    caught = sum(status == 4 and found[1][0] == "hot"
                 for status, found in (trial({"hot": 2}) for _ in range(100)))
    print(f"{passes} passes, {claims} wrong verdicts, {caught} caught")
    assert passes >= 99 and claims <= 8 and caught >= 95


@pytest.mark.parametrize("after", [
    {("renamed", "main"): 5000},
    {("f", "main"): 1000, ("helper", "f", "main"): 4000},
    {("main",): 5000},
    {(f"f.func{n}", "main"): 50 for n in range(100)},
    {("renamed", "main"): 5300},
    {("faster", "main"): 1500}],
    ids=["rename", "helper", "inlined", "closures", "rename within the limit", "speed-up"])
def test_cost_that_only_moved_never_fails(run, sides, after):
    same = {("other", "main"): 5000}
    sides(same | {("f", "main"): 5000}, same | after)
    assert "FAIL" not in run("compare", "-base=main", "pr", "-fail_over=10%", status=0).stdout


def test_the_interval_is_welch_s_for_runs_that_differ_widely(compare, tmp_path):
    """By hand: the standard error is 1e6 samples, with 8 degrees, and t is 2.3735 at 4.5%."""
    for i in range(5):
        write_run(tmp_path / f"main/{i}.pprof", {("f",): (8 + i) * 10**6})
        write_run(tmp_path / f"pr/{i}.pprof", {("f",): (8 + i) * 10**6})
    low, high = compare()[0]["total"]["change_interval"]
    assert (low, high) == pytest.approx((-2.3735e13, 2.3735e13), rel=1e-3)


def test_the_cause_leads_and_its_callers_are_left_out(run, sides):
    same = {("other", "main"): 500}
    sides(same | {("hot", "b", "a", "main"): 500}, same | {("hot", "b", "a", "main"): 1000})
    result = run("compare", "-base", "main", "pr", status=0)
    assert verdicts(result.stdout) == [("(total)", "slower"), ("hot", "slower"),
                                       ("other", "cannot tell")]
    assert rows(result.stdout)[1][:3] == ["5s", "10s", "+100.0%"]
    assert "unknown" not in result.stdout and "Too few" not in result.stdout


def test_a_caller_is_the_cause_when_its_growth_is_spread_thin(run, sides):
    def program(each):
        return {("other", "main"): 5000, **{(f"f{i}", "loop", "main"): each for i in range(200)}}
    sides(program(2), program(4))
    result = run("compare", "-base=main", "pr", "-fail_over=20%", status=4)
    assert verdicts(result.stdout)[1] == ("loop (with callees)", "slower, FAIL")


def test_a_new_wrapper_is_no_regression(run, sides):
    sides({("f", "main"): 5000}, {("f", "wrapper", "main"): 5000})
    result = run("compare", "-base=main", "pr", "-fail_over=10%", status=0)
    assert verdicts(result.stdout) == [("(total)", "cannot tell"), ("f", "cannot tell")]


@pytest.mark.parametrize("before, after, flags, status", [
    (20000, 21500, [], 0), (20000, 22100, [], 0), (20000, 24000, [], 4), (20000, 10000, [], 0),
    (1000, 3000, [], 0), (1000, 3000, ["-min_share=2%"], 4), (0, 6000, [], 4), (6000, 0, [], 0)])
def test_what_fails(compare, sides, before, after, flags, status):
    same = {("other",): 80000}
    sides(same | {("f",): before}, same | {("f",): after})
    function, = (f for f in compare("-fail_over=10%", *flags, status=status)[0]["functions"]
                 if f["name"] == "f")
    assert function["presence"] == ("new" if not before else "both" if after else "vanished")
    assert function["self"]["verdict"] == ("slower" if after > before else "faster")
    compare(*flags)


def test_a_moved_line_is_no_change(compare, tmp_path):
    for folder, line in (("main", 6), ("pr", 7)):
        (tmp_path / folder).write_text(f"main (app.py:{line + 2});hot (app.py:{line}) 9000\n")
    assert [(f["name"], f["cumulative"]["change"]) for f in compare()[0]["functions"]] == [
        ("hot", 0), ("main", 0)]


def test_one_short_run_says_what_is_missing(run, sides, compare):
    sides({("f",): 100}, {("f",): 120}, runs=1)
    result = run("compare", "-base=main", "pr", "-fail_over=10%", status=5)
    assert "run-to-run noise is unknown" in result.stdout
    factor = int(re.search(r"record (\d+) times longer", result.stdout)[1])
    sides({("f",): 100 * factor}, {("f",): 120 * factor}, runs=1)
    comparison, = compare()
    assert (comparison["total"]["verdict"], comparison["record_longer"]) == ("slower", None)


def benchmark(name, **counts):
    return {(leaf, f"example.com/p.{name}.func1", *HARNESS): count
            for leaf, count in counts.items()}


def output(**results):
    return "goos: linux\npkg: example.com/p\n" + "".join(
        f"{name.replace('_', '/')}-8   \t 9\t {value + i} ns/op\t {value * 2} B/op\t 3 allocs/op\n"
        for name, value in results.items() for i in (-1, 0, 1)) + "PASS\nok  \tp\t3.2s\n"


@pytest.fixture
def go_sides(sides, tmp_path):
    """Both run for the same time. Work's `hot` has doubled, from 160 to 320 µs."""
    same = benchmark("BenchmarkTiny", other=1000) | {("runtime.gcBgMarkWorker",): 300}
    sides(same | benchmark("BenchmarkWork", hot=600, other=600),
          same | benchmark("BenchmarkWork", hot=800, other=400))
    (tmp_path / "main/bench.txt").write_text(output(BenchmarkWork=320000, BenchmarkTiny=50))
    (tmp_path / "pr/bench.txt").write_text(output(BenchmarkWork=480000, BenchmarkTiny=50))


BENCH = ("-base_bench=main/bench.txt", "-bench=pr/bench.txt")


def test_benchmarks_are_compared_per_operation(go_sides, compare, run, tmp_path):
    work, tiny = compare(*BENCH, "-fail_over=10%", "-o=diff.pb.gz", status=4)
    assert (work["benchmark"], work["basis"], tiny["regression"]) == ("BenchmarkWork", "per_op",
                                                                      False)
    hot, other = work["functions"][:2]
    assert [(f["name"], f["self"]["before"], f["self"]["after"], f["self"]["verdict"])
            for f in (hot, other)] == [("hot", 160000, 320000, "slower"),
                                       ("other", 160000, 160000, "cannot tell")]
    changes = {
        stack[:2]: values
        for stack, values in pprof.stacks(pprof.read(tmp_path / "diff.pb.gz")).items()
    }
    assert changes["hot", "example.com/p.BenchmarkWork.func1"] == [160000]
    assert "left out the 12%" in run("compare", "-base=main", "pr", *BENCH, status=0).stderr


def test_the_picture_agrees_with_the_table_when_runs_differ_in_size(go_sides, compare, tmp_path):
    write_run(tmp_path / "pr/large.pprof", benchmark("BenchmarkWork", hot=9000, other=1000))
    hot = compare(*BENCH, "-o=diff.pb.gz")[0]["functions"][0]
    drawn = pprof.stacks(pprof.read(tmp_path / "diff.pb.gz"))
    assert (hot["name"], hot["self"]["change"]) == ("hot", pytest.approx(
        drawn[next(iter(benchmark("BenchmarkWork", hot=0)))][0], abs=2))


@pytest.mark.parametrize("change", [
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: text.replace("-8 ", "-4 ").encode(),
    lambda text: text.replace("-8   \t", "-8   \tsome log line\n").encode(),
    lambda text: "".join(json.dumps({"Action": "output", "Output": piece}) + "\n"
                         for piece in re.split("(?<=\t)", text)).encode()])
def test_benchmark_output_as_it_is_saved(go_sides, compare, tmp_path, change):
    expected = compare(*BENCH)
    (tmp_path / "saved").write_bytes(change((tmp_path / "pr/bench.txt").read_text()))
    assert compare("-base_bench=main", "-bench=saved") == expected


def test_a_small_sub_benchmark_can_fail(go_sides, compare, tmp_path):
    (tmp_path / "main/bench.txt").write_text(output(BenchmarkTiny_a=9000, BenchmarkTiny_b=100))
    (tmp_path / "pr/bench.txt").write_text(output(BenchmarkTiny_a=9000, BenchmarkTiny_b=200))
    assert [(c["benchmark"], c["regression"])
            for c in compare(*BENCH, "-fail_over=10", status=4)] == [("BenchmarkTiny", False),
                                                                     ("BenchmarkTiny/a-8", False),
                                                                     ("BenchmarkTiny/b-8", True)]


def test_each_type_by_itself_and_allocations_per_operation(go_sides, compare, tmp_path):
    stack = ("grow", "example.com/p.BenchmarkWork", *HARNESS)
    for folder in ("main", "pr"):
        pprof.write(tmp_path / folder / "mem.pprof", pprof.make_profile(
            {stack: [10**7, 10**10, 0, 0]}, pprof.HEAP, period=512 << 10, period_type="space/bytes",
            default_sample_type="alloc_space"))
    memory = compare(*BENCH)[2]
    assert (memory["type"], memory["unit"], memory["samples"]) == ("HEAP_ALLOC", "bytes",
                                                                   [19073] * 2)
    grow = memory["functions"][0]
    assert (grow["name"], grow["self"]["before"], grow["self"]["after"]) == ("grow", 640000, 960000)


def test_time_bound_profiles_are_compared_as_shares(go_sides, run, compare):
    result = run("compare", "-base=main", "pr", status=0)
    assert "totals mean nothing" in result.stderr and "-bench" in result.stderr
    assert rows(result.stdout)[1][:2] == ["24.0%", "32.0%"] and verdicts(
        result.stdout)[1][0] == "hot"
    assert compare()[0]["total"]["change_interval"] == [None, None]
    run("compare", "-base=main", "pr", "-strict", status=1)


def test_ops_make_the_work_equal(sides, compare):
    sides({("f", *HARNESS): 1000}, {("f", *HARNESS): 1000})
    total = compare("-base_ops=2e6", "-ops=1000000", "-fail_over=50%", status=4)[0]["total"]
    assert (total["before"], total["after"]) == (5000, 10000)


def test_the_summary_and_the_page(run, sides, tmp_path):
    name = "a|b<i>`x`"
    sides({(name,): 1000}, {(name,): 2000})
    (tmp_path / "summary").write_text("earlier\n")
    run("compare", "-base=main", "pr", "-fail_over=10%", "-summary=summary", "-o=diff.html",
        status=4)
    summary, page = (tmp_path / "summary").read_text(), (tmp_path / "diff.html").read_text()
    assert summary.startswith("earlier\n") and "**Regression:**" in summary and "<i>" not in summary
    assert [line.count("|") for line in summary.splitlines() if line.startswith("|")] == [7] * 4
    assert "pr/0.pprof and 4 more (after) against main/0.pprof and 4 more (before)" in page


@pytest.mark.parametrize("flags, status, words", [
    (["pr"], 2, "needs -base"), (["-base=main"], 2, "no profile is given"),
    (["-base=main", "pr", "-ops=1"], 2, "-base_ops"),
    (["-base=main", "pr", "-fail_over=0.1"], 2, "percentage"),
    (["-base=gone", "pr", "-fail_over=1%"], 1, "-base: gone"),
    (["-base=mem.pprof", "pr"], 1, "the base has HEAP, and the new side CPU"),
    (["-base=counts", "pr"], 1, "cannot compare pr/0.pprof"),
    (["-base=main", "pr", "-bench=counts", "-base_bench=counts"], 1, "found no benchmark results"),
    (["-base=main", "pr", "-bench=other", "-base_bench=other"], 1, "no CPU stack is in a benchmark")
])
def test_errors_keep_their_codes(run, sides, tmp_path, flags, status, words):
    sides({("f",): 10}, {("f",): 1000})
    pprof.write(tmp_path / "mem.pprof", pprof.make_profile({("f",): [1] * 4}, pprof.HEAP))
    (tmp_path / "counts").write_text("main;f 10\n")
    (tmp_path / "other").write_text(output(BenchmarkOther=5))
    result = run("compare", *flags, status=status)
    assert words in result.stderr and not result.stdout
    assert not json.loads(run("compare", "-json", *flags, status=status).stdout)["ok"]


@pytest.mark.parametrize("after, small, large, status", [
    ({"same": 1000, "big": 1000}, 100, 9000, 0),
    ({"same": 500, "gone": 500, "big": 1000}, 200, 18000, 4)])
def test_a_function_is_not_blamed_for_another_sub_benchmark(
        sides, compare, tmp_path, after, small, large, status):
    """The small one calls `same` and `gone`, and the large one `big`, each for the same time."""
    sides(benchmark("BenchmarkX", same=500, gone=500, big=1000), benchmark("BenchmarkX", **after))
    (tmp_path / "main/bench.txt").write_text(output(BenchmarkX_s=200, BenchmarkX_l=9000))
    (tmp_path / "pr/bench.txt").write_text(output(BenchmarkX_s=small, BenchmarkX_l=large))
    functions = compare(*BENCH, "-fail_over=10%", status=status)[0]["functions"]
    assert [f["self"]["verdict"] for f in functions if f["name"] == "same"] == ["cannot tell"]


def test_the_first_allocation_of_a_benchmark_is_named(compare, tmp_path):
    grow = {("grow", "example.com/p.BenchmarkX", *HARNESS): [10**7, 10**9, 0, 0]}
    for folder, stacks, size in (("main", {}, 0), ("pr", grow, 64)):
        pprof.write(tmp_path / folder / "mem.pprof", pprof.make_profile(
            stacks | {("init",): [1, 10**6, 0, 0]}, pprof.HEAP, period=512 << 10,
            period_type="space/bytes", default_sample_type="alloc_space"))
        (tmp_path / folder / "bench.txt").write_text(f"BenchmarkX 9 5 ns/op {size} B/op\n" * 3)
    memory, = compare(*BENCH, "-fail_over=10%", "-o=diff.html", status=4)
    first = memory["functions"][0]
    assert memory["record_longer"] is None
    assert (first["name"], first["presence"], first["self"]["after"]) == ("grow", "new", 64)


def test_results_are_compared_when_no_stack_names_its_benchmark(sides, compare, tmp_path):
    stacks = benchmark("helper", hot=1000)
    sides(stacks, stacks)
    (tmp_path / "main/bench.txt").write_text(output(BenchmarkX_a=100))
    (tmp_path / "pr/bench.txt").write_text(output(BenchmarkX_a=200))
    assert compare(*BENCH, "-fail_over=10%", "-o=diff.html", status=4)[0]["total"]["percent"] == 100


def test_objects_of_a_heap_without_a_period_are_not_taken_for_samples(compare, tmp_path):
    for folder, samples in (("main", 2), ("pr", 3)):
        pprof.write(tmp_path / folder / "heap.pprof", pprof.make_profile(
            {("grow",): [samples << 15, samples << 19] * 2}, pprof.HEAP, period=0))
    assert compare()[0]["samples"] == [2, 3]


def measured(seconds, waiting=0, **fields):
    """The fields of a profile whose comment says what `run` measured."""
    facts = {"cpu_nanos": int(seconds * 1e9), "waiting_nanos": int(waiting * 1e9), **fields}
    return {"comments": [f"pprof-upload run 1: {json.dumps(facts)}"]}


@pytest.mark.parametrize("callers, after, runs, code, cure", [
    ((), 13, 5, "unproven", "More or longer runs"),
    ((), 10**6, 1, "one_run", "five times"),
    (HARNESS, 10, 5, "time_bound", "-bench"),
    (("criterion::run",), 10**6, 5, "time_bound", "-ops")])
def test_what_is_undecided_says_what_would_decide(run, sides, compare, callers, after, runs, code,
                                                  cure):
    sides({("f", *callers): 10}, {("f", *callers): after}, runs=runs)
    assert compare("-fail_over=10%", status=5)[0]["undecided"] == code
    last = run("compare", "-base=main", "pr", "-fail_over=10%", status=5).stdout.splitlines()[-1]
    assert last.startswith("Undecided: ") and cure in last
    compare()


def test_a_pass_says_how_large_a_slowdown_it_rules_out(run, sides, compare):
    sides({("f",): 1000}, {("f",): 1010})
    highest = compare("-fail_over=10%")[0]["total"]["percent_interval"][1]
    text = run("compare", "-base=main", "pr", "-fail_over=10%", status=0).stdout
    assert float(re.search(r"rule out a slowdown of over ([\d.]+)%", text)[1]) == pytest.approx(
        highest, abs=0.1)


def test_counters_of_a_running_process_decide_nothing_without_ops(compare, tmp_path):
    for folder, delay in (("main", 1), ("pr", 3)):
        for i in range(3):
            (tmp_path / folder).mkdir(exist_ok=True)
            (tmp_path / folder / f"{i}.txt").write_text(
                f"--- mutex:\ncycles/second=1000000000\n{delay * 10**9 + i} {10**6} @ 0x{i + 1}1\n"
                f"#\t0x{i + 1}0\tf+0x1\t/f.go:3\n")
    assert compare("-fail_over=10%", status=5)[0]["undecided"] == "counters"


@pytest.mark.parametrize("model, status", [("Fast 1", 4), ("Slow 2", 5)])
def test_sides_from_different_cpu_models_prove_nothing(run, tmp_path, model, status):
    for i in range(3):
        write_run(tmp_path / f"main/{i}.pprof", {("f",): 150}, **measured(1.5, cpu_model="Fast 1"))
        write_run(tmp_path / f"pr/{i}.pprof", {("f",): 330}, **measured(3.3, cpu_model=model))
    text = run("compare", "-base=main", "pr", "-fail_over=10%", status=status).stdout
    assert ("(Fast 1; Slow 2)" in text) == (status == 5)


def test_the_kernel_s_count_decides_where_samples_could_not(compare, tmp_path):
    for i in range(3):
        write_run(tmp_path / f"main/{i}.pprof", {("f",): 50}, **measured(0.5 + i / 1000))
        write_run(tmp_path / f"pr/{i}.pprof", {("f",): 52}, **measured(0.525 + i / 1000))
    assert compare("-fail_over=2%", status=4)[0]["total"]["after"] == pytest.approx(0.526e9)
    assert compare("-fail_over=2%", "-focus=f", status=5)[0]["total"]["after"] == 0.52e9


def test_waiting_shows_in_wall_time(compare, tmp_path):
    for i in range(3):
        write_run(tmp_path / f"main/{i}.pprof", {("f",): 50}, **measured(0.5 + i / 1000))
        write_run(tmp_path / f"pr/{i}.pprof", {("f",): 50}, **measured(0.5 + i / 1000, waiting=0.2))
    result, = compare("-fail_over=10%", status=4)
    assert (result["total"]["fails"], result["wall_time"]["fails"]) == (False, True)


def lines(*names, package="example.com/p"):
    return f"pkg: {package}\n" + "".join(f"Benchmark{name} 9 {100 + i} ns/op\n"
                                         for name in names for i in range(3))


@pytest.mark.parametrize("before, after, matched", [
    (["A-8", "B-8"], ["A-4", "B-4"], ["A-4", "B-4"]),
    (["X/n-1", "X/n-16"], ["X/n-1-16", "X/n-16-16"], ["X/n-1-16", "X/n-16-16"]),
    (["A", "A-2", "A-4"], ["A", "A-4"], ["A", "A-4"]),
    (["X/size-10", "Get"], ["X/size-1000", "Get"], ["Get"]),
    (["X/size-10"], ["X/size-20"], None)])
def test_names_match_whatever_the_number_of_cores(run, tmp_path, before, after, matched):
    (tmp_path / "before").write_text(lines(*before))
    (tmp_path / "after").write_text(lines(*after))
    result = run("compare", "-base_bench=before", "-bench=after", "-json",
                 status=0 if matched else 1)
    found = [each["benchmark"] for each in json.loads(result.stdout)["comparisons"]
             if not each["is_sum"]]
    assert found == [f"Benchmark{name}" for name in matched or []]


def test_one_name_in_two_packages(run, sides, compare, tmp_path):
    stacks = {(f"{package}.enc", f"example.com/{package}.BenchmarkEncode", *HARNESS): 500
              for package in ("cart%2ev2", "user_test")}
    sides(stacks, stacks)
    text = "".join(lines("Encode", package=f"example.com/{name}") for name in ("cart.v2", "user"))
    (tmp_path / "main/bench.txt").write_text(text)
    (tmp_path / "pr/bench.txt").write_text(text.replace(" 10", " 20", 3))
    assert [(each["package"], each["regression"], each["functions"][0]["name"])
            for each in compare(*BENCH, "-fail_over=10%", status=4)] == [
        ("example.com/cart.v2", True, "cart%2ev2.enc"),
        ("example.com/user", False, "user_test.enc")]
    printed = run("compare", "-base=main", "pr", *BENCH).stdout
    assert "BenchmarkEncode in example.com/user" in printed


def test_bytes_and_allocations_are_reported_when_they_change(go_sides, run):
    work, tiny = run("compare", "-base=main", "pr", *BENCH, status=0).stdout.split("\n\n")
    assert ("(B/op)", "slower") in verdicts(work) and "allocs/op" not in work + tiny
    assert "B/op" not in tiny and work.startswith("Wall time per operation of BenchmarkWork")


def test_a_faster_sub_benchmark_does_not_seem_to_allocate_more(compare, tmp_path):
    """It does twice the operations in its time, and so has more of the profile."""
    for folder, speed in (("main", 1), ("pr", 2)):
        stacks = {(leaf, "example.com/p.BenchmarkX", *HARNESS): [n * 10**8, n * 10**10, 0, 0]
                  for leaf, n in (("a", speed), ("b", 1))}
        pprof.write(tmp_path / folder / "mem.pprof", pprof.make_profile(
            stacks, pprof.HEAP, period=512 << 10, period_type="space/bytes",
            default_sample_type="alloc_space"))
        (tmp_path / folder / "bench.txt").write_text(3 * (
            f"BenchmarkX/a 9 {100 / speed} ns/op 100 B/op\nBenchmarkX/b 9 100 ns/op 100 B/op\n"))
    functions = compare(*BENCH, "-fail_over=10%")[0]["functions"]
    assert {f["self"]["verdict"] for f in functions} == {"cannot tell"}

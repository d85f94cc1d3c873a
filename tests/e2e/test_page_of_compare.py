"""The page that `compare -o` writes, checked against its table and its -json."""

import json
import re

import pytest

import pprof
from page import Page, in_both_browsers, needs_chromium
from simulation import write_run

pytest_plugins = ["browsers"]
pytestmark = needs_chromium


@pytest.fixture
def show_comparison(show, browser, run, tmp_path):
    """Returns the page, the result of -json, and the printed table."""
    def open_page(*flags, status):
        words = ("compare", "-base=main", "pr", "-fail_over=10%", *flags)
        result = json.loads(run(*words, "-json", "-o=page.html", status=status).stdout)
        browser.get((tmp_path / "page.html").as_uri())
        return Page(browser), result, run(*words).stdout
    return open_page


def check_figures(page, comparison):
    """Every function's row has the figures of -json, to the digits that it shows."""
    def near(text, figure):
        number, unit = re.fullmatch(r"([-+\d.]+)(.*)", text.replace(",", "")).groups()
        scale = {"": 1, "%": 1, "ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "B": 1, "kB": 1024}[unit]
        return float(number) * scale == pytest.approx(figure, rel=0.005, abs=0.05 * (unit == "%"))

    rows = {row[10]: row for row in page.cells("#rows")}
    assert rows and set(rows) == {function["name"] for function in comparison["functions"]}
    for function in comparison["functions"]:
        for kind, at in (("self", 0), ("cumulative", 5)):
            change, percent, _, before, after = rows[function["name"]][at:at + 5]
            test = function[kind]
            assert near(before, test["before"]) and near(after, test["after"]), function["name"]
            assert near(change, round(test["change"], 6))
            assert test["percent"] is None or near(percent, test["percent"])


@in_both_browsers
def test_the_page_of_compare_tells_what_the_table_tells(show_comparison, browser, tmp_path):
    """BenchmarkTiny is the smallest by far and grew most. The two of BenchmarkSub share stacks."""
    def stacks(benchmark, **counts):
        return {(leaf, f"p.{benchmark}", "testing.(*B).runN"): count
                for leaf, count in counts.items()}

    for folder, hot, results in (("main", 500, [7.5, 9000, 400, 600]),
                                 ("pr", 750, [14.9, 9000, 500, 600])):
        for run in range(3):
            write_run(tmp_path / f"{folder}/{run}.pprof",
                      stacks("BenchmarkTiny", hot=hot + run, same=1000 - hot)
                      | stacks("BenchmarkBig", same=1000) | stacks("BenchmarkSub", sub=700))
        (tmp_path / f"{folder}.txt").write_text("pkg: p\n" + 3 * "".join(
            f"Benchmark{name} 9 {time} ns/op\n"
            for name, time in zip(["Tiny", "Big", "Sub/a", "Sub/b"], results)))
    page, result, printed = show_comparison("-base_bench=main.txt", "-bench=pr.txt", status=4)
    assert page.find("#column").get_property("value") == "BenchmarkTiny: +98.7%, slower, FAIL"
    assert page.text("#conclusion") == result["conclusion"]
    assert page.cells("#verdict-rows")[1][4:] == ["slower, FAIL", "hot"]
    options = browser.find_elements("css selector", "#column option")
    [sum_of_parts] = [each for each in result["comparisons"] if each["is_sum"]]
    for option, comparison, table in zip(options, result["comparisons"],
                                         printed.split("\n\n")[:-1], strict=True):
        option.click()
        heading, _, *lines = table.splitlines()
        rows = [re.split("  +", line.strip()) for line in lines if line.startswith(" ")]
        assert page.text("#verdict-heading") == heading
        assert rows and page.cells("#verdict-rows")[:len(rows)] == rows
        check_figures(page, comparison if comparison["functions"] else sum_of_parts)
    browser.refresh()
    assert page.text("#verdict-heading") == heading


@in_both_browsers
def test_plain_counts_keep_their_fractions_and_each_type_is_there(show_comparison, tmp_path):
    for folder, extra in (("main", 0), ("pr", 1)):
        for run in range(3):
            pprof.write(tmp_path / f"{folder}/heap{run}.pprof", pprof.make_profile(
                {("grow",): [1, 5000 + run] * 2}, pprof.HEAP))
            (tmp_path / f"{folder}/{run}.folded").write_text("".join(
                f"main;f{n};leaf{n % 2} {1 + (n % 3 == run) + extra * (run == 0)}\n"
                for n in range(7)))
    page, result, _ = show_comparison(status=5)
    assert len(result["comparisons"]) == 2
    for number, comparison in enumerate(result["comparisons"], 1):
        page.find(f"#column option:nth-child({number})").click()
        check_figures(page, comparison)

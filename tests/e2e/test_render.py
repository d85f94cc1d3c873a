"""The static pictures and the tables of top functions."""

import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import pprof

HOSTILE = '</script><img src=x onerror="window.hit=1"> a|b `c` \\" &amp; \x1b[2J\n\uffff'
STACKS = {("leaf", "walk", "walk", "main"): [3, 30_000_000], ("walk", "main"): [1, 10_000_000],
          ("other", "main"): [4, 40_000_000], (HOSTILE, "main"): [2, 20_000_000]}
SVG = "{http://www.w3.org/2000/svg}"
needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")


@pytest.fixture
def draw(run, tmp_path):
    def draw_file(name, *flags, stacks=STACKS):
        pprof.write(tmp_path / "in.pb.gz", pprof.make_profile(stacks))
        run("merge", "-o", name, *flags, "in.pb.gz", status=0)
        return tmp_path / name

    return draw_file


def boxes(path):
    """{tooltip: the attributes of its rectangle}"""
    return {group.find(SVG + "title").text: group.find(SVG + "rect").attrib
            for group in ElementTree.parse(path).iter(SVG + "g")}


def test_svg_boxes_are_as_wide_as_their_weight(draw):
    drawn = boxes(draw("out.svg"))
    whole = float(drawn["all (100ms, 100.00%)"]["width"])
    for title, share in [("walk (40ms, 40.00%)", 0.4), ("walk (30ms, 30.00%)", 0.3)]:
        assert float(drawn[title]["width"]) == pytest.approx(whole * share, abs=1)
    assert any(title.startswith("</script><img") for title in drawn)


@pytest.mark.parametrize("weight, shown", [
    (600, "shop::Cart<std::pair<int, long> >::total(void (*)(int)) const"),
    (250, "shop::Cart::total(void (*)(int)) const"),
    (130, "shop::Cart::total"),
    (50, "total"),
])
def test_svg_shortens_a_cpp_name_by_what_tells_least(draw, weight, shown):
    name = "shop::Cart<std::pair<int, long> >::total(void (*)(int)) const"
    path = draw("out.svg", stacks={(name,): [1, weight], ("rest",): [1, 1000 - weight]})
    assert shown in [text.text for text in ElementTree.parse(path).iter(SVG + "text")]


def test_svg_does_not_take_an_operator_for_template_arguments(draw):
    path = draw("out.svg", stacks={("shop::Cart::operator<(Cart const&)",): [1, 80],
                                   ("rest",): [1, 920]})
    assert "operator<" in [text.text for text in ElementTree.parse(path).iter(SVG + "text")]


def test_svg_colours_growth_and_shrinkage(draw, tmp_path):
    pprof.write(tmp_path / "base.pb.gz", pprof.make_profile({("up",): [1, 10], ("gone",): [1, 10]}))
    drawn = boxes(draw("out.svg", "-diff_base", "base.pb.gz", stacks={("up",): [3, 30]}))
    red, _, blue = bytes.fromhex(drawn["up (+20ns, 100.00%)"]["fill"][1:])
    assert red > blue
    red, _, blue = bytes.fromhex(drawn["gone (-10ns, -50.00%)"]["fill"][1:])
    assert red < blue


@pytest.mark.parametrize("name", ["out.svg", "out.html", "out.dot"])
def test_a_profile_without_samples_can_be_drawn(draw, name):
    assert "rofile" in draw(name, stacks={}).read_text()


def test_call_graph_counts_recursion_once(draw):
    text = draw("out.dot").read_text()
    nodes = {name: node for node, name in re.findall(r'(N\d+) \[label="(\w+)\\n', text)}
    assert r"walk\nflat 10ms (10.00%)\ncum 40ms (40.00%)" in text
    assert f'{nodes["walk"]} -> {nodes["leaf"]} [label=" 30ms"' in text


@needs_graphviz
def test_graphviz_shows_a_hostile_name_as_text(draw):
    drawn = subprocess.run(["dot", "-Tsvg", draw("out.dot")], capture_output=True, check=True)
    texts = [text.text for text in ElementTree.fromstring(drawn.stdout).iter(SVG + "text")]
    assert any(text.startswith('</script><img src=x onerror="window.hit=1">') for text in texts)
    assert draw("out.pdf").read_bytes().startswith(b"%PDF-")


def test_pdf_without_graphviz(run, tmp_path):
    source = pprof.write(tmp_path / "in.pb.gz")
    result = run("merge", "-o", "out.pdf", source, env={"PATH": tmp_path}, status=1)
    assert "Graphviz" in result.stderr
    assert not (tmp_path / "out.pdf").exists()


def test_the_summary_keeps_a_hostile_name_in_its_cell(run, tmp_path):
    source = pprof.write(tmp_path / "in.pb.gz", pprof.make_profile(STACKS))
    run("-local", "uploads", "-service", "shop", "-summary", "job.md", source, status=0)
    text = (tmp_path / "job.md").read_text()
    assert "### shop · CPU profile" in text
    assert "| 10ms | 10.00% | 40ms | 40.00% | <code>walk</code> |" in text
    assert {line.count("|") for line in text.splitlines() if "|" in line} == {6}
    assert not re.search("<img|</script|`|\x1b", text)


def test_terminal_table(run, tmp_path):
    source = pprof.write(tmp_path / "in.pb.gz", pprof.make_profile(STACKS))
    shown = run("info", source, status=0).stdout
    assert re.search(r"10ms +10.00% +40ms +40.00% +walk\n", shown)
    assert "\x1b" not in shown


def test_json_keeps_names_whole(run, tmp_path):
    source = pprof.write(tmp_path / "in.pb.gz", pprof.make_profile(STACKS))
    objects = []
    json.loads(run("info", "-json", source, status=0).stdout,
               object_hook=lambda found: objects.append(found) or found)
    assert {"name": HOSTILE, "file": "", "flat": 20_000_000, "cum": 20_000_000} in objects

"""The flame graph page, in headless Chromium."""

import os
import shutil

import pytest

import pprof

webdriver = pytest.importorskip("selenium.webdriver")
WebDriverException = pytest.importorskip("selenium.common.exceptions").WebDriverException
pytestmark = pytest.mark.skipif(not (shutil.which("chromium") and shutil.which("chromedriver")),
                                reason="needs chromium and chromedriver")

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1200,800""".split()
ROW_HEIGHT = 20
STACKS = {("parse", "serve", "main"): [1, 50_000_000], ("write", "serve", "main"): [6, 20_000_000],
          ("parse", "parse", "load", "main"): [3, 30_000_000]}


class Page:
    def __init__(self, browser):
        self.browser = browser

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).get_attribute("textContent")

    def send_mouse(self, kind, across, row):
        """`across` is a share of the graph's width."""
        area = self.find("#canvas").rect
        self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", {
            "type": kind, "x": area["x"] + area["width"] * across,
            "y": area["y"] + (row + 0.5) * ROW_HEIGHT, "clickCount": 1,
            "button": "none" if kind == "mouseMoved" else "left"})

    def click_box(self, across, row):
        self.send_mouse("mousePressed", across, row)
        self.send_mouse("mouseReleased", across, row)

    def tooltip(self, across, row):
        self.send_mouse("mouseMoved", across, row)
        return self.find("#tooltip").text.splitlines()

    def color(self, across, row):
        return self.browser.execute_script(
            "const c = document.getElementById('canvas');"
            "return [...c.getContext('2d').getImageData(c.width * arguments[0],"
            " arguments[1] * devicePixelRatio, 1, 1).data];", across, row * ROW_HEIGHT + 2)

    def press(self, *keys):
        self.find("#graph").send_keys(*(getattr(webdriver.Keys, key, key) for key in keys))

    def table(self):
        return self.browser.execute_script(
            "return [...document.querySelectorAll('#rows .name')].map(td => td.textContent)")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*FLAGS, *as_root, f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"]:
        options.add_argument(flag)
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    try:
        driver = webdriver.Chrome(service=service, options=options)
    except WebDriverException:
        if as_root:
            raise
        pytest.skip("Chromium does not start for this user; containers often forbid its sandbox")
    with driver:
        yield driver


@pytest.fixture
def show(browser, run, tmp_path):
    def open_page(source, *flags):
        if isinstance(source, dict):
            source = pprof.write(tmp_path / "cpu.pb.gz", pprof.make_profile(source))
        run("merge", "-o", "page.html", *flags, source, status=0)
        browser.get((tmp_path / "page.html").as_uri())
        return Page(browser)

    yield open_page
    assert browser.get_log("browser") == []


def test_click_zooms_and_there_is_a_way_back(show):
    page = show(STACKS)
    assert "cpu.pb.gz" in page.text("#facts")
    page.click_box(0.9, 2)
    assert page.text("#status").startswith("load · cpu: 30ms (30.00%)")
    assert page.tooltip(0.1, 3)[0] == "parse"
    page.click_box(0.1, 4)
    page.find("#back").click()
    assert page.text("#status").startswith("load")
    page.find("#reset").click()
    assert page.tooltip(0.1, 2)[0] == "serve"


def test_tooltip_gives_file_line_and_units(show, tmp_path):
    (tmp_path / "heap.txt").write_text("heap profile: 1: 3145728 [0: 0] @ heapprofile\n"
                                       "1: 3145728 [0: 0] @ 0x11\n#\t0x10\tf+0x1\t/src/f.go:7\n")
    assert show("heap.txt").tooltip(0.5, 1)[:3] == ["f", "/src/f.go:7", "space: 3MB (100.00%)"]


@pytest.mark.parametrize("query, share, rows", [
    ("PARSE", "80.00%", ["parse"]),
    ("^(write|load)$", "50.00%", ["write", "load"]),
    ("(*", "0.00%", []),
])
def test_search_counts_each_stack_once(show, query, share, rows):
    page = show(STACKS)
    page.find("#search").send_keys(query)
    assert page.text("#matched").startswith(f"Matched {share}")
    assert page.table() == rows


def test_switching_column_keeps_the_zoom(show):
    page = show(STACKS)
    page.click_box(0.9, 2)
    page.find("#column option").click()
    assert page.text("#status").startswith("load · samples: 3 (30.00%)")
    assert page.table()[0] == "write"


def test_callees_first(show):
    page = show(STACKS)
    page.find("#callees").click()
    assert page.tooltip(0.1, 1) == ["parse", "cpu: 80ms (80.00%)"]


def test_table_sorts_and_finds(show):
    page = show(STACKS)
    assert page.table()[:2] == ["parse", "write"]
    page.find("[data-order=cumulative]").click()
    assert page.table() == ["main", "parse", "serve", "load", "write"]
    page.find("[data-order=name]").click()
    page.find("#rows tr").click()
    assert page.text("#matched") == "Matched 30.00% (30ms)"


def test_keyboard(show):
    page = show(STACKS)
    page.press("DOWN", "DOWN", "RIGHT", "ENTER")
    assert page.tooltip(0.1, 2)[0] == "load"
    page.press("ESCAPE")
    assert page.tooltip(0.1, 2)[0] == "serve"
    before = page.color(0.5, 1)
    page.press("t")
    assert page.color(0.5, 1) != before


def test_comparison(show, tmp_path):
    pprof.write(tmp_path / "base.pb.gz", pprof.make_profile({("up",): [1, 10], ("gone",): [1, 10]}))
    page = show({("up",): [3, 30]}, "-diff_base", "base.pb.gz")
    assert page.tooltip(0.5, 1) == ["up", "cpu: +20ns (100.00%)", "before 10ns, after 30ns"]
    grew, shrank = page.color(0.5, 1), page.color(0.95, 1)
    assert grew[0] > grew[2] and shrank[0] < shrank[2]


def test_hostile_names_stay_text(show, browser):
    name = '<!--<script></script><img src=x onerror="window.hit=1">\u2028\'"'
    page = show({(name,): [1, 1]})
    assert page.tooltip(0.5, 1)[0].startswith("<!--<script></script><img")
    assert page.table() == [name]
    assert browser.execute_script("return [window.hit, document.images.length]") == [None, 0]


def test_a_hundred_thousand_stacks(show, tmp_path):
    stacks = (";".join(f"f{level}_{digit}" for level, digit in enumerate(f"{number:05}" * 4))
              for number in range(100_000))
    (tmp_path / "big.folded").write_text("".join(f"{stack} 1\n" for stack in stacks))
    page = show("big.folded")
    page.click_box(0.55, 1)
    assert page.text("#status").startswith("f0_5 · samples: 10,000 (10.00%)")

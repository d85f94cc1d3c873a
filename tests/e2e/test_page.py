"""The flame graph page, in headless Chromium. With PPU_FIREFOX=1, partly in Firefox too."""

import json
from xml.etree import ElementTree

import pytest

import pprof
from page import Page, in_both_browsers, needs_chromium, webdriver
from simulation import write_run

pytest_plugins = ["browsers"]
pytestmark = needs_chromium

STACKS = {("parse", "serve", "main"): [1, 50_000_000], ("write", "serve", "main"): [6, 20_000_000],
          ("parse", "parse", "load", "main"): [3, 30_000_000]}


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
    ("^(write|load)$", "0.00%", []),
    ("[main]", "0.00%", []),
    ("parse||", "0.00%", []),
    ('"pars"', "0.00%", []),
    ('"parse"', "80.00%", ["parse"]),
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
    assert page.tooltip(0.5, 1) == ["up", "cpu: +20ns (+200.0%)", "before 10ns, after 30ns",
                                    "100.00% of the total"]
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


def test_a_pattern_is_asked_for(show):
    page = show(STACKS)
    page.find("#pattern").click()
    page.find("#search").send_keys("^(write|load")
    assert page.text("#matched") == "Not a regular expression"
    page.type(")$")
    assert page.text("#matched").startswith("Matched 50.00%")
    assert page.table() == ["write", "load"]


def test_menu_and_figures_agree_after_back_and_forward(show, browser, tmp_path):
    heap = pprof.make_profile({("f",): [1, 4096, 1, 1024]}, pprof.HEAP)
    page = show(pprof.write(tmp_path / "heap.pb.gz", heap))

    def shown():
        return page.find("#column").get_attribute("value"), page.cells("#rows")[0][0]

    page.find("#column option:nth-child(2)").click()
    browser.get("about:blank")
    browser.back()
    assert shown() == ("alloc_space", "4kB")
    browser.back()
    assert shown() == ("inuse_space", "1kB")
    browser.forward()
    assert shown() == ("alloc_space", "4kB")


def test_the_address_holds_the_view(show, browser):
    page = show(STACKS)
    page.press("c", "i", "DOWN", "RIGHT", "ENTER", "/", "s&e #%")
    link = browser.current_url
    browser.get("about:blank")
    browser.get(link)
    assert page.text("#status").startswith("parse · samples: 4 (40.00%)")
    assert page.find("#search").get_attribute("value") == "s&e #%"
    assert page.find("#callees").get_attribute("aria-pressed") == "true"


def test_the_browsers_back_undoes_a_zoom(show, browser):
    page = show(STACKS)
    page.click_box(0.9, 2)
    page.click_box(0.5, 4)
    browser.back()
    assert page.text("#status").startswith("load")
    browser.back()
    assert page.text("#status").startswith("all")


def test_a_stale_link_shows_what_still_exists(show, browser):
    page = show(STACKS)
    browser.get(browser.current_url + "#column=gone&zoom=main&zoom=gone&function=gone&x=%")
    assert page.text("#status").startswith("main · cpu: 100ms")


def test_page_and_info_agree_on_addresses_and_rounding(show, run, tmp_path):
    stacks = {(0x1001,): [1, 1125], (0x1002,): [1, 1500], ("f",): [1, 2125], ("g",): [1, 125],
              ("h",): [1, 95_125]}
    source = pprof.write(tmp_path / "p.pb.gz", pprof.make_profile(
        stacks, mappings=[(0x1000, 0x2000, 0, "[vdso]", "")]))
    page = show(source, "-symbolize=none")
    printed = run("info", "-symbolize=none", source, status=0).stdout.partition("function\n")[2]
    rows = [row[:5] for row in page.cells("#rows")]
    assert rows == [line.split() for line in printed.splitlines()[:4]]
    assert rows[1] == ["2.62us", "2.62%", "2.62us", "2.62%", "[vdso]"]
    page.find("#search").send_keys("0x1001")
    page.type("ENTER")
    assert page.text("#status").startswith("0x1001 [vdso] · cpu: 1.12us")


def test_page_svg_and_info_agree_after_subtracting(show, run, tmp_path):
    pprof.write(tmp_path / "base.pb.gz", pprof.make_profile({("up",): [1, 10], ("gone",): [1, 10]}))
    page = show({("up",): [5, 50]}, "-base", "base.pb.gz")
    assert page.tooltip(0.5, 1)[1] == "cpu: +40ns (80.00%)"
    assert "80.00%" in run("info", "-base", "base.pb.gz", "cpu.pb.gz", status=0).stdout
    run("merge", "-o", "out.svg", "-base", "base.pb.gz", "cpu.pb.gz", status=0)
    assert "up (+40ns, 80.00%)" in ElementTree.parse(tmp_path / "out.svg").getroot().itertext()


def test_a_comparison_shows_both_sides(show, tmp_path):
    pprof.write(tmp_path / "base.pb.gz", pprof.make_profile(
        {("up", "main"): [1, 10], ("same", "main"): [1, 30]}))
    page = show({("up", "main"): [3, 30], ("same", "main"): [1, 30]}, "-diff_base", "base.pb.gz")
    assert page.text("#totals") == "cpu: before 40ns, after 60ns, change +20ns (+50.0%)"
    assert [row[:11] for row in page.cells("#rows")] == [
        ["+20ns", "+200.0%", "50.00%", "10ns", "30ns"] * 2 + ["up"],
        ["0", "", "0.00%", "0", "0", "+20ns", "+50.0%", "50.00%", "40ns", "60ns", "main"],
        ["0", "+0.0%", "0.00%", "30ns", "30ns"] * 2 + ["same"]]
    page.find("[data-order=flatBefore]").click()
    assert page.table() == ["same", "up", "main"]
    assert not page.find("#labels").is_displayed()
    page.be_a_phone()
    assert page.find("#rows tr").text.split() == ["+20ns", "+200.0%", "10ns", "30ns"] * 2 + ["up"]


def test_enter_goes_to_each_match_however_thin(show):
    page = show({("big", "main"): [1, 10**9], ("needle", "a", "main"): [1, 2],
                 ("needle", "needle", "b", "main"): [1, 1]})
    page.find("#search").send_keys("needle")
    page.type("ENTER")
    assert page.text("#position") == "· 1 of 2"
    assert page.tooltip(0.5, 3)[:2] == ["needle", "cpu: 2ns (0.00%)"]
    page.type("ENTER")
    assert page.tooltip(0.5, 2)[0] == "b"
    page.find("#previous").click()
    assert page.text("#status").startswith("needle · cpu: 2ns")


def test_choosing_a_row_shows_its_callers_and_callees(show):
    page = show(STACKS)
    page.find("#search").send_keys("se")
    page.find("#rows tr").click()
    assert page.table() == ["parse", "serve"]
    assert page.text("#rows [aria-current=true] .name") == "parse"
    assert page.cells("#caller-rows") == [["50ms", "50.00%", "serve"], ["30ms", "30.00%", "load"]]
    page.find("#caller-rows tr").click()
    assert page.text("#chosen-name") == "serve"
    assert page.cells("#callee-rows") == [["50ms", "50.00%", "parse"], ["20ms", "20.00%", "write"]]


def test_long_numbers_stay_on_one_line(show, tmp_path):
    (tmp_path / "cycles.folded").write_text("long;f 987654321012\nshort;f 1\n")
    page = show("cycles.folded")
    page.find("#rows tr").click()
    assert page.text("#caller-rows .number") == "987,654,321,012"
    for body in ["#caller-rows", "#rows"]:
        assert page.browser.execute_script(
            "const range = new Range();"
            "range.selectNodeContents(document.querySelector(arguments[0]));"
            "return range.getClientRects().length", f"{body} .number") == 1, body


@pytest.mark.parametrize("flag, words", [("-diff_base", "{} (after) against {} (before)"),
                                         ("-base", "{} minus {}")])
def test_a_difference_names_both_sides_however_long(show, tmp_path, flag, words):
    new, old = "new" * 50, "old" * 50
    for count, name in enumerate([old, new], 1):
        pprof.write(tmp_path / name, pprof.make_profile({("f",): [count, count]}))
    assert show(new, flag, old).text("#facts").endswith(words.format(new, old))


def test_hottest_lines(show, tmp_path):
    profile = pprof.make_profile({("f",): [1, 10], ("g", "f again", "f again"): [1, 30]})
    profile.function[0].filename = pprof.intern(profile, "f.go")
    for location, line in [(0, 7), (2, 9)]:
        profile.location[location].line[0].function_id = 1
        profile.location[location].line[0].line = line
    page = show(pprof.write(tmp_path / "p.pb.gz", profile))
    page.find("#rows tr:nth-child(2)").click()
    assert page.cells("#line-rows") == [["30ns", "75.00%", "0", "f.go:9"],
                                        ["10ns", "25.00%", "10ns", "f.go:7"]]


def test_labels_filter_the_samples(show, browser, tmp_path):
    page = show(pprof.write(tmp_path / "p.pb.gz", pprof.make_profile([
        (("a",), [1, 10], {"comm": "web", "tid": 1}), (("b",), [1, 20], {"comm": "web", "tid": 2}),
        (("c",), [1, 30], {"comm": "db", "tid": 3}), (("d",), [1, 40])])))
    page.filter_by("comm", "web")
    assert (page.table(), page.text("#totals")) == (["b", "a"], "cpu: 30ns of 100ns")
    page.filter_by("comm", "db")
    assert page.table() == ["c", "b", "a"]
    page.filter_by("tid", "1")
    browser.refresh()
    assert page.tooltip(0.9, 1)[:2] == ["a", "cpu: 10ns (100.00%)"]
    page.find("#chosen-labels button:last-child").click()
    assert page.table() == ["c", "b", "a"]


def test_a_narrow_row_keeps_the_telling_end(show, browser):
    page = show({("cmd/compile/internal/ssagen/deep/down/below.(*state).stmt",): [1, 3],
                 ("store::Table<std::string, int>::lookup(std::string const&, Options*) const",):
                 [1, 2],
                 ("界" * 60 + "end",): [1, 1]})
    page.be_a_phone()
    go, cpp, wide = page.table()
    assert (go, cpp) == ("below.(*state).stmt", "store::Table::lookup")
    assert wide.endswith("界end")
    assert browser.execute_script("return [...document.querySelectorAll('html, #rows td')]"
                                  ".every(each => each.scrollWidth <= each.clientWidth)")


def test_keys_stay_in_the_table(show):
    page = show(STACKS)
    page.find("#rows tr").send_keys(webdriver.Keys.DOWN)
    page.type("ENTER")
    assert page.text("#chosen-name") == "write"
    assert page.focused() == page.find("#rows tr:nth-child(2)")
    page.type("UP", "LEFT")
    assert page.focused() == page.find("#rows tr")


def test_focus_shows_and_slash_works_from_the_menu(show):
    page = show(STACKS)
    page.press("DOWN")
    assert page.find("#graph").value_of_css_property("outline-style") == "solid"
    page.find("#column").send_keys("/")
    assert page.focused() == page.find("#search")


def test_sorting_starts_at_the_top(show, browser):
    page = show({(f"f{number}",): [1, number] for number in range(1, 99)})
    browser.execute_script("document.getElementById('functions').scrollTop = 500")
    browser.execute_script("document.querySelector('[data-order=name]').click()")
    assert page.find("#functions").get_property("scrollTop") == 0


def test_reset_clears_the_search(show):
    page = show(STACKS)
    page.find("#search").send_keys("load")
    page.find("#reset").click()
    assert page.find("#search").get_attribute("value") == page.text("#matched") == ""
    assert len(page.table()) == 5


def test_the_theme_outlasts_a_reload(show, browser):
    page = show(STACKS)
    page.find("#theme").click()
    browser.refresh()
    assert page.find("html").get_attribute("class") == "dark"


def test_svg_names_stay_in_their_boxes(browser, run, tmp_path):
    names = ["界" * 90 + "end", "🔥" * 90, "\x1b" * 90, "a/b/pkg.(*" + "T" * 90 + ").method"]
    source = pprof.write(tmp_path / "p", pprof.make_profile({(name,): [1, 1] for name in names}))
    run("merge", "-o", "out.svg", source, status=0)
    browser.get((tmp_path / "out.svg").as_uri())
    room = dict(browser.execute_script(
        "return [...document.querySelectorAll('g text')].map(text => [text.textContent,"
        " text.previousSibling.getBBox().width - text.getBBox().width])"))
    assert len(room) == 5 and min(room.values()) > 0
    # Emoji fonts differ, and this machine may have none. So a box of 295 pixels must also hold
    # them at a width of 1.4 em.
    assert 10 < max(text.count("🔥") for text in room) <= 295 / (1.4 * 11)
    assert "method" in room and any(text.endswith("界end") for text in room)


def test_the_index_tells_rows_apart_and_suits_a_phone(show, browser, run, tmp_path):
    page = show(STACKS)
    for number, name in enumerate(["one.pb.gz", "two.pb.gz"], 1):
        pprof.write(tmp_path / name, pprof.make_profile({(name[:3],): [number, number]}))
    run("-local=store", "-merge=false", "-project_id=shop-prod", "-zone=us-east1-b",
        "-label=team=" + "x" * 60, "one.pb.gz", "two.pb.gz", status=0)
    browser.get((tmp_path / "store/index.html").as_uri())
    rows = page.cells("tbody")
    assert sorted(row[6] for row in rows) == ["one.pb.gz", "two.pb.gz"]
    assert rows[0][4] == "shop-prod" and "zone=us-east1-b" in rows[0][5] and "team=x" in rows[0][5]
    page.be_a_phone()
    assert page.find("html").get_property("scrollWidth") <= 380
    page.find("tbody a").click()
    assert page.table() == [rows[0][6][:3]] and page.text("#facts").endswith(rows[0][6])
    page.find("header a").click()
    assert page.text("header p") == "2 in this folder"


def test_the_index_says_what_it_leaves_out(browser, run, tmp_path):
    source = pprof.write(tmp_path / "p")
    run("-local=store", source, status=0)
    [stored] = (tmp_path / "store/profiles").glob("*.json")
    record = json.loads(stored.read_text())
    del record["sources"]
    for number in range(2000):
        stored.with_name(f"1999-{number}.json").write_text(json.dumps(record))
    run("-local=store", "-service=other", source, status=0)
    browser.get((tmp_path / "store/index.html").as_uri())
    assert Page(browser).text("header p") == (
        "2,002 in this folder. The newest 2,000 are listed; the files of the other 2 are in "
        "profiles/.")


THIN = {("big", "main"): [1, 5000], **{(f"f{n}", "loop", "main"): [1, 1] for n in range(5000)}}


@in_both_browsers
def test_boxes_too_thin_to_draw_leave_no_blank(show):
    page = show(THIN)
    assert page.color(0.75, 3)[3] == 255 and page.color(0.25, 3)[3] == 0
    assert page.tooltip(0.75, 3)[::2] == ["5,000 more, too thin to draw", "cpu: 5us (50.00%)"]
    page.click_box(0.75, 3)
    assert page.text("#status").startswith("loop")
    page.click_box(0.75, 3)
    assert page.text("#status").startswith("f0")


def test_an_svg_leaves_no_such_blank_either(run, tmp_path):
    run("merge", "-o=out.svg", pprof.write(tmp_path / "p", pprof.make_profile(THIN)), status=0)
    widths = {rect[0].text: float(rect.get("width"))
              for rect in ElementTree.parse(tmp_path / "out.svg").findall("{*}rect") if len(rect)}
    assert widths == {"5000 more, too thin to draw": pytest.approx(590, abs=10)}


@in_both_browsers
def test_keys_in_the_closed_label_menu_add_only_what_enter_takes(show, tmp_path):
    page = show(pprof.write(tmp_path / "p.pb.gz", pprof.make_profile([
        ((name,), [1, weight], {"thread": name})
        for name, weight in [("web", 40), ("wal", 30), ("worker", 20), ("db", 10)]])))
    page.find("#labels").send_keys(webdriver.Keys.DOWN * 2)
    assert page.text("#totals") == "cpu: 100ns"
    page.type("ENTER")
    assert page.table() == ["wal"]
    page.type("wo", "ENTER")
    assert page.table() == ["wal", "worker"]
    page.type("DOWN", "TAB")
    assert page.find("#labels").get_property("value") == ""
    page.filter_by("thread", "db")
    assert page.table() == ["wal", "worker", "db"]


@in_both_browsers
def test_a_match_is_brought_into_sight(show, browser):
    deep = (*(f"level{n}" for n in range(80)), "main")
    page = show({("wide", *deep): [1, 10**6], ("thin", *deep): [1, 10]})
    start = browser.current_url

    def shows_it_here_and_by_link():
        link, is_shown = browser.current_url, page.shows_a_match()
        browser.get("about:blank")
        browser.get(link)
        return is_shown and page.shows_a_match()

    for name in ("wide", "thin"):
        page.find(f"#rows [title={name}]").click()
        assert shows_it_here_and_by_link(), name
    browser.get(start + "#search=wide")
    page.press("n")
    assert shows_it_here_and_by_link()
    assert page.text("#status").startswith("wide") and page.text("#position") == "· 1 of 1"


@in_both_browsers
def test_a_function_without_weight_in_the_column_is_said_to_be_that(show):
    page = show({("f",): [0, 10], ("g",): [1, 1]})
    page.find("#rows .name").click()
    assert "no line numbers" in page.find("#details").text
    page.press("c")
    assert page.find("#details").text.endswith("f\nIt has no weight in samples.")


@in_both_browsers
def test_growth_sorts_first_and_each_side_s_profiles_are_counted(show, tmp_path):
    for run in range(5):
        write_run(tmp_path / f"pr/{run}.pprof", {("up",): 9, ("down",): 10})
    for run in range(3):
        write_run(tmp_path / f"main/{run}.pprof", {("up",): 10, ("down",): 100})
    page = show("pr", "-diff_base=main", "-aggregate=sum")
    assert [(row[10], row[1]) for row in page.cells("#rows")] == [("up", "+50.0%"),
                                                                  ("down", "-83.3%")]
    assert page.text("#facts").endswith("5 profile(s) against 3, each side added up")


@in_both_browsers
def test_the_index_keeps_words_whole_and_follows_the_theme(show, browser, run, tmp_path):
    page = show(STACKS)
    run("-local=store", "-service=checkout", "-service_version=" + "c0ffee12" * 5,
        "-project_id=shop-production", *(f"-label=label{n}=some-long-value" for n in range(9)),
        "cpu.pb.gz", status=0)
    browser.get((tmp_path / "store/index.html").as_uri())
    page.be_a_phone(1280)
    assert page.find("html").get_property("scrollWidth") <= 1280
    assert browser.execute_script(
        "const range = new Range();"
        "range.selectNodeContents(document.querySelector('td:nth-child(2)'));"
        "return range.getClientRects().length") == 1
    light = page.find("body").value_of_css_property("background-color")
    page.find("tbody a").click()
    page.find("#theme").click()
    page.find("header a").click()
    assert page.find("body.index").value_of_css_property("background-color") != light


@in_both_browsers
def test_a_narrow_status_line_keeps_the_name_and_the_figures(show, browser):
    page = show({("example.com/a/very/long/path/to/a/package/of/ours.(*Server).handle",): [1, 5]})
    page.be_a_phone()
    page.press("DOWN")
    assert page.text("#status .name").endswith("(*Server).handle")
    assert "itself: 5ns" in page.find("#status .figures").text
    assert browser.execute_script(
        "return [...document.querySelectorAll('html, #status, #status *')]"
        ".every(each => each.scrollWidth <= each.clientWidth)")


@in_both_browsers
def test_back_outlasts_a_reload(show, browser):
    page = show(STACKS)
    page.click_box(0.9, 2)
    page.click_box(0.5, 4)
    browser.refresh()
    page.find("#back").click()
    assert page.text("#status").startswith("load")
    link = browser.current_url
    browser.get("about:blank")
    browser.get(link)
    page.find("#back").click()
    assert page.text("#status").startswith("main")


@in_both_browsers
def test_the_focus_stays_on_the_page(show):
    page = show(STACKS)
    page.find("#rows tr:nth-child(2) .name").click()
    page.find("#close-details").click()
    assert page.focused() == page.find("#rows tr:nth-child(2)")
    page.type("ENTER")
    page.find("#reset").click()
    assert page.focused() == page.find("#graph")


@in_both_browsers
def test_a_pasted_name_matches_and_no_match_is_said(show):
    page = show(STACKS)
    page.find("#search").send_keys(' "parse" ')
    assert page.table() == ["parse"]
    page.type("x")
    assert (page.table(), page.text("#more")) == ([], "No function matches the search.")

"""V8 and speedscope profiles."""

import json

import pytest

import pprof
from reading import read_fixture  # noqa: F401

WALL = ("samples/count", "wall/nanoseconds")


def node(number, name, children=(), url="", line=-1, **more):
    return {"id": number, "callFrame": {"functionName": name, "url": url, "lineNumber": line},
            "children": list(children), **more}


def cpuprofile(**changes):
    nodes = [node(1, "(root)", [2, 7]), node(2, "(idle)"), node(7, "main", [900], hitCount=1),
             node(900, "", url="file:///app/index.js", line=11, hitCount=3)]
    return json.dumps({"nodes": nodes, "startTime": 5000, "endTime": 5100,
                       "samples": [7, 900, 2, 900], "timeDeltas": [10, 20, 30, 40], **changes})


def speedscope(*profiles):
    frames = [{"name": "a", "file": "a.py", "line": 3}, {"name": "b"}]
    return json.dumps({"shared": {"frames": frames}, "profiles": profiles})


def test_cpuprofile(read):
    profile = read(cpuprofile())
    assert pprof.columns(profile) == WALL
    assert pprof.stacks(profile) == {("main",): [1, 10_000],
                                     ("(anonymous index.js:12)", "main"): [2, 60_000]}
    assert [("(anonymous index.js:12)", "/app/index.js", 12)] in pprof.lines(profile).values()
    assert profile.duration_nanos == 100_000
    assert "(idle)" in read.notes


def test_a_clock_that_steps_back_keeps_the_total(read):
    profile = read(cpuprofile(samples=[7, 900, 7], timeDeltas=[10, -4, 9]))
    assert pprof.totals(profile) == [3, 15_000]


@pytest.mark.parametrize("waits", [1, 4])
def test_a_gap_belongs_to_no_function(read, waits):
    profile = read(cpuprofile(samples=[7] * 4 + [900] * waits,
                              timeDeltas=[1000, 1000, 1000, 9000] + [50_000] * waits))
    assert list(pprof.stacks(profile).values()) == [[4, 12_000_000], [waits, waits * 1_000_000]]
    assert profile.duration_nanos == 12_000_000 + waits * 50_000_000
    assert f"{49 * waits}.0 ms in {waits} gap" in read.notes


def script(*functions):
    """Each function, given as (name, line, column), has a sample more than the one before."""
    nodes = [{"id": number, "callFrame": {"functionName": name, "url": "https://a/app.js",
                                          "lineNumber": line, "columnNumber": column}}
             for number, (name, line, column) in enumerate(functions, 1)]
    samples = [entry["id"] for entry in nodes for _ in range(100 * entry["id"])]
    return json.dumps({"nodes": nodes, "samples": samples, "timeDeltas": [1000] * len(samples)})


def test_namesakes_stay_apart_through_a_merge(read, tmp_path):
    (tmp_path / "other").write_text(script(("_parse", 8, 2), ("moved", 30, 0)))
    profile = read(script(("", 0, 9), ("", 0, 99), ("_parse", 4, 2), ("_parse", 8, 2),
                          ("moved", 20, 0)), "other")
    assert {stack[0]: values[0] for stack, values in pprof.stacks(profile).items()} == {
        "(anonymous app.js:1:10)": 100, "(anonymous app.js:1:100)": 200, "_parse@5:3": 300,
        "_parse@9:3": 500, "moved": 700}


@pytest.mark.parametrize("clock, split", [(1.8e15, {"_parse"}), (0, {"_parse", "work", "gen"})],
                         ids=["bun", "v8"])
def test_buns_async_functions_and_generators_are_one_function_each(read, clock, split):
    calls = [("work", 0, 1, 19), ("work", 1, 1, 33), ("gen", 0, 2, 13),
             ("generatorResume", 0, 0, 0), ("gen", 4, 3, 0),
             ("_parse", 0, 10, 2), ("_parse", 6, 40, 2)]
    nodes = [{"id": number, "parent": parent, "hitCount": 1, "callFrame": {
        "functionName": name, "url": "a.js", "lineNumber": line, "columnNumber": column}}
        for number, (name, parent, line, column) in enumerate(calls, 1)]
    stacks = pprof.stacks(read(json.dumps({"nodes": nodes, "startTime": clock})))
    assert {stack[0].split("@")[0] for stack in stacks if "@" in stack[0]} == split


def test_compare_knows_functions_that_moved(run, tmp_path):
    for side, shift in (("base", 0), ("new", 3)):
        (tmp_path / side).write_text(
            script(("", 1 + shift, 0), ("_parse", 4 + shift, 2), ("_parse", 8 + shift, 2)))
    printed = run("compare", "-json", "-base", "base", "new").stdout
    assert "(anonymous app.js)" in printed and '"_parse"' in printed and "_parse@" not in printed


def test_the_cpuprofile_of_hermes(read):
    nodes = [node(1, "[root]", [7], url="[root]"), node(7, "f(a.js:3:9)", url="a.js", line=3)]
    profile = read(cpuprofile(nodes=nodes, samples=[7, 1], timeDeltas=[10, 10]))
    assert pprof.stacks(profile) == {("f",): [1, 10_000]}


def test_hit_counts_stand_in_for_samples(read):
    assert pprof.totals(read(cpuprofile(samples=[], timeDeltas=[]))) == [4, 100_000]


def test_the_older_nested_cpuprofile(read):
    head = {"functionName": "(root)", "id": 1, "children": [{"functionName": "f", "id": 2}]}
    profile = read(json.dumps({"head": head, "samples": [2, 2], "timestamps": [100, 110, 130]}))
    assert pprof.stacks(profile) == {("f",): [2, 30_000]}


def test_heapprofile(read):
    head = node(1, "(root)", [node(2, "f", [node(3, "g", selfSize=64)], selfSize=8)], selfSize=0)
    profile = read(json.dumps({"head": head, "samples": []}))
    assert pprof.columns(profile) == ("inuse_space/bytes",)
    assert pprof.stacks(profile) == {("f",): [8], ("g", "f"): [64]}


def test_sampled_speedscope_profiles_are_added_in_one_unit(read):
    stacks = {"type": "sampled", "samples": [[0, 1], [0]], "weights": [1.5, 2]}
    profile = read(speedscope({**stacks, "unit": "seconds"}, {**stacks, "unit": "milliseconds"}))
    assert pprof.columns(profile) == WALL
    assert pprof.stacks(profile) == {("b", "a"): [2, 1_501_500_000], ("a",): [2, 2_002_000_000]}


def evented(*events):
    return speedscope({"type": "evented", "unit": "microseconds", "events": [
        {"type": kind, "frame": frame, "at": at} for kind, frame, at in events]})


def test_evented_speedscope(read):
    profile = read(evented(("O", 0, 0), ("O", 1, 2), ("C", 1, 7), ("C", 0, 8)))
    assert pprof.stacks(profile) == {("a",): [3000], ("b", "a"): [5000]}


@pytest.mark.parametrize("events, micros", [
    ("O00 O11 C03 C17", {"a": 1, "ba": 2, "b": 4}),
    ("O00 O11 C03 O03 C07", {"a": 5, "ba": 2}),
    ("O00 C12 O12 O14 C15 C07", {"a": 6, "ba": 1}),
    ("O00 O11 C12 C13 O14 C15 C07", {"a": 5, "ba": 2}),
], ids=["closed later", "never closed", "closed before opened", "closed twice"])
def test_events_out_of_order_are_mended(read, events, micros):
    profile = read(evented(*((kind, int(frame), int(at)) for kind, frame, at in events.split())))
    assert pprof.stacks(profile) == {tuple(stack): [1000 * n] for stack, n in micros.items()}
    assert "mended the stacks" in read.notes


@pytest.mark.parametrize("content, message", [
    (cpuprofile()[:-9], "truncated"),
    (cpuprofile(samples=[7, 7, 7, 55]), "node 55"),
    (cpuprofile(timeDeltas=[1]), "4 samples but 1 times"),
    (cpuprofile(nodes=[node(7, "a", [2]), node(2, "b", [7, 900]), node(900, "c")]), "cycle"),
    ('{"head":' + '{"functionName":"f","children":[' * 3000, "limit"),
    (evented(("O", 0, 0), ("C", 1, 1)), "event 1"),
    (speedscope({"type": "sampled", "samples": [[2]], "weights": [1]}), "not defined"),
], ids=lambda value: value[:20])
def test_damage_is_an_error(read, content, message):
    assert message in read.refusal(content)


def named(spelling):
    """A profile whose one function's name is spelled so in the JSON."""
    return speedscope({"type": "sampled", "samples": [[1]], "weights": [1]}).encode().replace(
        b'"b"', b'"' + spelling + b'"')


@pytest.mark.parametrize("spelling, name", [
    (rb'\"caf\u00e9\" \ud83d\uded2\\', '"café" 🛒\\'),
    (rb"a\ud83dbc\ud83d\u0041\ude00", r"a\ud83dbc\ud83dA\ude00"),
    (rb"12\u00311234\u12345678", "1211234\u12345678"),
    (rb"\\ud83d", r"\ud83d"),
    (b"caf\xe9", r"caf\xe9"),
    (b"n" * 70000, "n" * 70000),
], ids=range(6))
def test_names_keep_their_text(read, spelling, name):
    assert list(pprof.stacks(read(named(spelling)))) == [(name,)]


@pytest.mark.parametrize("number", [
    "127", "128", "65536", "7340031", "7340032", "99999999", "100000000", "2147483648",
    "9007199254740992", "1.5e3", "2E+2", "0.25e2", "12.000000000000000000001", "3.0",
    "123456789012.00000", "12345678.0"])
def test_numbers_in_every_spelling(read, number):
    text = speedscope({"type": "sampled", "samples": [[1], [0]], "weights": [777, 1]})
    # A number near the end of the text is converted in another way.
    for padding in ("", " " * 40):
        profile = read(text.replace("777", number) + padding)
        assert pprof.stacks(profile)["b", ] == [int(float(number))]


@pytest.mark.parametrize("number", ["01", "-01234", "1.", "12345.e3", "1234567e", "12-3", "1.2.3"])
def test_a_misspelled_number_is_invalid(read, number):
    text = speedscope({"type": "sampled", "samples": [[1], [0]], "weights": [777, 1]})
    assert "invalid JSON" in read.refusal(text.replace("777", number) + " " * 40)


def test_escapes_are_found_at_every_place_in_a_name(read):
    names = [f"{'é' * (i % 3)}{'n' * i}{mark}{'m' * 9}" for i in range(20) for mark in '"\\\t']
    sampled = {"type": "sampled", "unit": "none", "weights": [1] * len(names),
               "samples": [[i] for i in range(len(names))]}
    text = json.dumps({"shared": {"frames": [{"name": name} for name in names]},
                       "profiles": [sampled]}, ensure_ascii=False)
    profile = read(text.replace('"name"', r'"n\u0061me"').encode())
    assert set(pprof.stacks(profile)) == {(name,) for name in names}


def test_a_vanishing_number_is_zero(read):
    text = speedscope({"type": "sampled", "samples": [[1], [0]], "weights": [777, 1]})
    assert pprof.totals(read(text.replace("777", "0.00000000000000000001e-2147483639"))) == [1]


@pytest.mark.parametrize("end", [
    '"a', '"a\\', '"\\ud8', '"\\ud83d\\', "-", "1.", "1e", "tru", "[1,"])
def test_a_cut_inside_any_token_is_a_truncation(read, end):
    assert "truncated" in read.refusal(cpuprofile()[:-1] + ', "x": ' + end)


@pytest.mark.parametrize("spelling", [b"long enough\n to pass", b"a\0b", rb"\q", rb"\ud8zz",
                                      rb"\u123 and more"])
def test_a_misspelled_string_is_invalid(read, spelling):
    assert "invalid JSON" in read.refusal(named(spelling).replace(b"{", b"{" + b" " * 1024, 1))


def test_a_fault_is_located_after_the_text_before_it_is_given_back(read):
    lines, wide = '"padding",\n' * 500_000, "12345," * 900_000
    text = cpuprofile()[:-1] + f', "x": [{lines}{wide}?]}}'
    assert f"line 500001, column {len(wide) + 1}:" in read.refusal(text)


def test_order_layout_and_unknown_members_do_not_matter(read):
    noise = {"nodes": [{"samples": [1]}, "]}", None], "id": {"id": {}}}
    document = {"x": noise, **dict(reversed(json.loads(cpuprofile()).items())), "y": [noise]}
    assert pprof.stacks(read(json.dumps(document, indent=2))) == pprof.stacks(read(cpuprofile()))
    assert pprof.totals(read(cpuprofile() + "\n" + cpuprofile())) == [6, 140_000]


def test_invalid_json_is_located(read):
    assert "line 2, column" in read.refusal(cpuprofile().replace(' "samples"', '\n"samples" x'))
    assert "repeats its keys" in read.refusal("{" + '"head":0,' * 300 + cpuprofile()[1:])
    assert "out of range" in read.refusal(cpuprofile().replace("5100", "1e999"))


def one_thread(frames, **fields):
    return json.dumps({"shared": {"frames": frames}, "profiles": [
        {"unit": "milliseconds", "startValue": 0, "endValue": 10, **fields}]})


def test_a_stray_closing_swallows_no_later_call(read):
    events = [{"type": word[0], "frame": "ab".index(word[1]), "at": int(word[2:])}
              for word in "Oa0 Ob1 Cb2 Ca2 Ca2 Oa3 Ca6 Oa7".split()]
    profile = read(one_thread([{"name": "a"}, {"name": "b"}], type="evented", events=events))
    assert pprof.totals(profile)[-1] == 8 * 10**6


def test_speedscope_s_minified_functions_stay_apart(read):
    frames = [{"name": "t", "file": "a.min.js", "line": 1, "col": column} for column in (5, 900)]
    profile = read(one_thread(frames, type="sampled", samples=[[0], [1]], weights=[3, 7]))
    assert sorted(values[-1] for values in pprof.stacks(profile).values()) == [3 * 10**6, 7 * 10**6]


def test_gaps_may_far_outnumber_the_intervals(read):
    nodes = [{"id": 1, "callFrame": {"functionName": "(root)"}, "children": [2]},
             {"id": 2, "callFrame": {"functionName": "f", "url": "a.js"}}]
    deltas = [1000] * 20 + [100_000] * 80
    profile = read(json.dumps({"nodes": nodes, "startTime": 0, "endTime": sum(deltas),
                               "samples": [2] * 100, "timeDeltas": deltas}))
    assert pprof.totals(profile)[-1] == pytest.approx(100 * 10**6, rel=0.02)

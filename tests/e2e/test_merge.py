"""What `merge` makes of several profiles, and of odd or broken ones."""

import gzip
import random
import subprocess

import pytest

import pprof
from pprof import make_profile, write


@pytest.fixture
def merge(run, tmp_path):
    """Merges profiles or bytes. Returns the result and stderr, or only stderr for status 1."""
    def merge_inputs(*inputs, flags=(), status=0):
        names = [f"in{i}" for i in range(len(inputs))]
        for name, content in zip(names, inputs):
            data = content if isinstance(content, bytes) else pprof.encode(content)
            (tmp_path / name).write_bytes(data)
        result = run("merge", "-o", "out.pb.gz", *flags, *names, status=status)
        if status:
            assert not (tmp_path / "out.pb.gz").exists()
            return result.stderr
        return pprof.read(tmp_path / "out.pb.gz"), result.stderr
    return merge_inputs


def raw(profile=None):
    return pprof.encode(profile or make_profile(), compress=False)


def test_samples_are_one_by_content_and_headers_join(merge):
    a = make_profile([(("f",), [1, 1], {"k": "x"}), (("g",), [2, 2]), (("zero",), [0, 0])],
                     period_type="cpu/nanoseconds", period=5, time_nanos=9, duration_nanos=1,
                     comments=["one", "two"])
    b = make_profile([(("g",), [-2, -2]), (("f",), [3, 3], {"k": "x"}), (("f",), [4, 4], {"n": 7})],
                     period=8, time_nanos=4, duration_nanos=2, comments=["two", "three"])
    merged, _ = merge(a, b, make_profile({}))
    assert pprof.stacks(merged, True) == {(("f",), (("k", "x"),)): [4, 4],
                                          (("f",), (("n", 7),)): [4, 4]}
    assert (merged.period, merged.time_nanos, merged.duration_nanos) == (8, 4, 3)
    assert pprof.comments(merged) == ["one", "two", "three"]
    assert "zero" not in merged.string_table


def test_mappings_match_wherever_they_were_loaded(merge):
    def at(base, main="/bin/app"):
        return make_profile({(base + 0x10,): [1, 1]}, mappings=[
            (0x1000, 0x2000, 0, main, ""), (base, base + 0x3000, 0, "/lib/x.so", "abc")])
    merged, notes = merge(at(0x70000), at(0x90000), flags=["-symbolize=none"])
    assert pprof.stacks(merged) == {(0x70010,): [2, 2]}
    assert merged.string_table[merged.mapping[0].filename] == "/bin/app" and not notes
    assert "different main binaries" in merge(at(0x70000), at(0x70000, "/bin/other"))[1]


def test_columns_match_by_name_and_take_the_finest_unit(merge):
    a = make_profile({("f",): [1, 2, 9]}, ["samples/count", "cpu/milliseconds", "extra/count"])
    b = make_profile({("f",): [30, 4]}, ["CPU-time/microseconds", "sample/count"])
    merged, notes = merge(a, b)
    assert pprof.columns(merged) == ("samples/count", "cpu/microseconds")
    assert pprof.totals(merged) == [5, 2030]
    assert "dropped the column extra" in notes and "converted" in notes


@pytest.mark.parametrize("other, words", [
    (make_profile(columns=["samples/count"]), ["in0", "in1", "decides the type"]),
    (make_profile(columns=pprof.HEAP), ["in0", "in1", "different types"]),
    (make_profile({("work", "main"): [1, 2**63 - 1]}), ["overflow"]),
    (make_profile({("elsewhere",): [1, 2**63 - 1]}), ["overflow"]),
])
def test_what_cannot_be_merged(merge, other, words):
    message = merge(make_profile(), other, status=1)
    assert all(word in message for word in words)


def test_a_profile_of_no_known_type_merges(merge):
    odd = make_profile(columns=["widgets/count"])
    assert pprof.totals(merge(odd, odd)[0]) == [2]


def random_profile(seed):
    rng = random.Random(seed)
    names = [f"f{i}" for i in range(30)]
    return make_profile([(tuple(rng.choices(names, k=rng.randrange(4))), [rng.randrange(3)] * 2,
                          {"k": rng.choice("ab")}) for _ in range(rng.randrange(1, 400))],
                        period_type="cpu/nanoseconds")


def test_the_bytes_do_not_depend_on_jobs(run, tmp_path):
    names = [write(tmp_path / f"{seed}", random_profile(seed)) for seed in range(40)]
    outputs = {run("merge", "-o=-", f"-jobs={jobs}", *names, text=False, status=0).stdout
               for jobs in (1, 2, 7)}
    assert len(outputs) == 1


def canonical(profile):
    """Each sample with all that identifies it, free of ids."""
    lines, text = pprof.lines(profile), list(profile.string_table)
    files = {m.id: text[m.filename] for m in profile.mapping}
    places = {p.id: (p.address, files.get(p.mapping_id, ""), *lines[p.id])
              for p in profile.location}
    return {(tuple(map(places.get, s.location_id)), pprof.labels(profile, s)): list(s.value)
            for s in profile.sample}


def assert_merges_as_go_does(run, paths, environment):
    theirs = subprocess.run(["go", "tool", "pprof", "-proto", "-symbolize=none", *paths],
                            env=environment, capture_output=True, check=True).stdout
    ours = run("merge", "-o=-", "-symbolize=none", "-aggregate=sum", *paths, text=False,
               status=0).stdout
    # Older Go versions drop the samples that have no stack.
    with_stacks = {key: values for key, values in canonical(pprof.parse(ours)).items() if key[0]}
    assert with_stacks == {k: v for k, v in canonical(pprof.parse(theirs)).items() if k[0]}


def test_random_profiles_merge_as_go_does(run, tmp_path, environment):
    paths = [write(tmp_path / f"{seed}", random_profile(seed)) for seed in range(5)]
    assert_merges_as_go_does(run, paths, environment)


@pytest.mark.parametrize("series", ["series-parca-heap", "series-profefe-cpu"])
def test_real_series_merge_as_go_does(run, corpus, environment, series):
    assert_merges_as_go_does(run, sorted((corpus / series).iterdir()), environment)


def changed(edit):
    profile = make_profile(mappings=[(1, 2, 0, "app", "")])
    edit(profile)
    return raw(profile)


WHOLE = pprof.encode(make_profile())
BROKEN = {
    "empty": (b"", "empty"),
    "cut gzip": (WHOLE[:10], "after 10 bytes"),
    "bad checksum": (WHOLE[:-8] + b"\1\2\3\4" + WHOLE[-4:], "corrupt"),
    "junk after gzip": (WHOLE + b"junk", "corrupt"),
    "cut protobuf": (raw()[:-3], "truncated"),
    "appended raw": (raw() * 2, "appended"),
    "a web page": (b"<!DOCTYPE html><html>sign in</html>", "HTML"),
    "location": (changed(lambda p: p.sample[0].location_id.append(99)), "location id 99"),
    "function": (changed(lambda p: p.location[0].line.add(function_id=77)), "function id 77"),
    "mapping": (changed(lambda p: setattr(p.location[0], "mapping_id", 5)), "mapping id 5"),
    "string": (changed(lambda p: setattr(p.function[0], "name", 500)), "string index 500"),
    "negative string": (changed(lambda p: p.comment.append(-1)), "string index -1"),
    "values": (changed(lambda p: p.sample[0].value.append(1)), "has 3 values"),
    "twice": (changed(lambda p: p.location.add(id=1)), "location table has the duplicate id 1"),
    "layers": (gzip.compress(gzip.compress(gzip.compress(gzip.compress(WHOLE)))), "limit of 4"),
}


@pytest.mark.parametrize("kind", BROKEN)
def test_bad_input_is_named_and_nothing_is_uploaded(run, cloud, tmp_path, kind):
    data, words = BROKEN[kind]
    (tmp_path / "bad").write_bytes(data)
    result = run(*cloud.flags, "-merge=false", write(tmp_path / "good"), "bad", status=1)
    assert result.stderr.startswith("Error: bad: ") and words in result.stderr
    assert not cloud.calls and not result.stdout


def squeeze(program, data):
    return subprocess.run([program, "-c"], input=data, capture_output=True, check=True).stdout


@pytest.mark.parametrize("wrap, count", [
    (lambda: WHOLE + b"\n", 1),
    (lambda: WHOLE + bytes(512), 1),
    (lambda: gzip.compress(WHOLE), 1),
    (lambda: squeeze("zstd", raw()), 1),
    (lambda: squeeze("lz4", WHOLE), 1),
    (lambda: WHOLE * 3, 3),
    (lambda: gzip.compress(raw()[:9]) + gzip.compress(raw()[9:]), 1),
    (lambda: (gzip.compress(raw()[:9]) + gzip.compress(raw()[9:])) * 2, 2),
    (lambda: b"\xf8\x07\x01" + raw() + b"\xa5\x06abcd", 1),
])
def test_wrapping_changes_nothing(merge, wrap, count):
    assert pprof.stacks(merge(wrap())[0]) == {("work", "main"): [count, count]}


def test_folded_stacks_split_within_a_number(merge):
    assert pprof.totals(merge(gzip.compress(b"a;b 1") + gzip.compress(b"2\nc;d 3\n"))[0]) == [15]


def test_huge_ids_and_gaps(merge):
    profile = make_profile()
    for number, (location, function) in enumerate(zip(profile.location, profile.function)):
        location.id = function.id = location.line[0].function_id = (2**64 - 1, 1000)[number]
    profile.sample[0].location_id[:] = [2**64 - 1, 1000]
    assert pprof.stacks(merge(profile)[0]) == {("work", "main"): [1, 1]}


def test_functions_without_ids_pair_by_position(merge):
    profile = make_profile()
    for location, function in zip(profile.location, profile.function):
        function.id = location.line[0].function_id = 0
    merged, notes = merge(profile)
    assert pprof.stacks(merged) == {("work", "main"): [1, 1]} and "by position" in notes


def test_invalid_utf8_is_escaped_and_stays_distinct(merge):
    data = raw(make_profile({("bad@",): [1, 1], ("bad\\xff",): [2, 2]})).replace(b"@", b"\xff")
    merged, notes = merge(data)
    assert sorted(pprof.stacks(merged).values()) == [[1, 1], [2, 2]] and "UTF-8" in notes


def test_json_with_bad_bytes_and_lone_surrogates(merge):
    data = (b'{"shared":{"frames":[{"name":"a\xff"},{"name":"\\ud83d \\ud83d\\ude00 \\\\ud800"}]},'
            b'"profiles":[{"type":"sampled","unit":"none","samples":[[0,1]],"weights":[2]}]}')
    merged, notes = merge(data)
    assert pprof.stacks(merged) == {("\\ud83d \U0001f600 \\ud800", "a\\xff"): [2]}
    assert "escaped 1 lone surrogate" in notes and "not valid UTF-8 in 1 string" in notes


def test_an_empty_result_gets_a_warning(merge):
    assert "empty" in merge(make_profile({}))[1]


def test_the_size_limit_holds_for_what_unpacks(merge):
    assert "-max_input_size" in merge(gzip.compress(bytes(3 << 20)), flags=["-max_input_size=1M"],
                                      status=1)


def test_a_large_stream_is_measured_and_then_read(merge):
    padding = b"\xa2\x06\x80\x80\x80\x18" + bytes(48 << 20)
    assert pprof.totals(merge(gzip.compress(raw() + padding, 1))[0]) == [1, 1]


@pytest.mark.parametrize("name, unpack", [
    ("x.pb", bytes), ("x.pprof", gzip.decompress),
    ("x.pb.zst", lambda data: squeeze("unzstd", data)),
])
def test_the_extension_picks_the_output(run, tmp_path, name, unpack):
    run("merge", "-o", name, write(tmp_path / "p"), status=0)
    assert pprof.totals(pprof.Profile.FromString(unpack((tmp_path / name).read_bytes()))) == [1, 1]

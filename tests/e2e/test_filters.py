"""-tagfocus, -tagignore and -hide."""

import pytest

import pprof

LABELLED = [(("a",), [1, 1], {"comm": "web", "state": "run", "bytes": 512, "tid": 7}),
            (("b",), [1, 2], {"comm": "web", "state": "sleep", "bytes": 4096, "code": "404"}),
            (("c",), [1, 4], {"comm": "db", "state": "run", "bytes": 1 << 20, "code": "4040"}),
            (("d",), [1, 8])]


@pytest.fixture
def trim(run, tmp_path):
    def merge(profile, *flags):
        source = pprof.write(tmp_path / "in.pb.gz", profile)
        result = run("merge", "-o", "out.pb.gz", "-symbolize=none", *flags, source, status=0)
        assert f"{flags[0].partition('=')[0]} removed" in result.stderr
        return pprof.read(tmp_path / "out.pb.gz")

    return merge


@pytest.mark.parametrize("test, chosen", [
    ("web", "ab"), ("comm:db", "c"), ("web,run", "a"), ("comm=web,db", "abc"), ("state=web", ""),
    ("comm=^w", "ab"), ("comm=", "abc"), ("4kb", "b"), ("bytes=1kb:", "bc"), (":4kb", "ab"),
    ("1kb:512kb", "b"), ("tid=7", "a"), ("tid=1:6", ""), ("1ms:", ""), ("code=404", "b"),
])
def test_labels_choose_samples(trim, test, chosen):
    for flag, kept in [("tagfocus", set(chosen)), ("tagignore", set("abcd") - set(chosen))]:
        stacks = pprof.stacks(trim(pprof.make_profile(LABELLED), f"-{flag}={test}"))
        assert {name for name, in stacks} == kept


def test_tag_filters_see_labels_that_are_then_dropped(trim):
    trimmed = trim(pprof.make_profile(LABELLED), "-tagfocus=web", "-tagignore=run", "-drop_labels")
    assert pprof.stacks(trimmed, with_labels=True) == {(("b",), ()): [1, 2]}


def test_hide_gives_a_frames_weight_to_its_caller(trim):
    stacks = {("secret", "main"): [1, 1], ("main",): [1, 2], ("f", "secret", "main"): [1, 4],
              ("secret",): [1, 8]}
    trimmed = trim(pprof.make_profile(stacks), "-hide=^sec")
    assert pprof.stacks(trimmed) == {("main",): [2, 3], ("f", "main"): [1, 4]}
    assert "secret" not in trimmed.string_table


def test_focus_sees_frames_that_are_then_hidden(trim):
    profile = pprof.make_profile({("f", "main"): [1, 1], ("g", "main"): [1, 2]})
    assert pprof.stacks(trim(profile, "-hide=^f", "-focus=^f")) == {("main",): [1, 1]}


def test_hide_takes_inlined_functions_and_whole_binaries(trim):
    profile = pprof.make_profile({("inner", 0x3001, "outer"): [1, 1]}, mappings=[
        (0x1000, 0x2000, 0, "app", ""), (0x3000, 0x4000, 0, "libc.so", "")])
    profile.location[0].line.add(function_id=profile.function[1].id)
    assert pprof.stacks(trim(profile, "-hide=inner|libc")) == {("outer", "outer"): [1, 1]}


@pytest.mark.parametrize("flag", ["-hide", "-tagfocus", "-tagignore"])
def test_a_bad_expression_is_a_usage_error(run, tmp_path, flag):
    result = run("info", flag, "a,(", pprof.write(tmp_path / "p"), status=2)
    assert flag in result.stderr and "not a regular expression" in result.stderr

"""Telling formats apart, text as editors save it, and folded stacks."""

import gzip
import marshal
import re

import pytest

import pprof
from reading import read_fixture  # noqa: F401

FOLDED = "main;parse file;naïve 3\nmain;run 4\nmain;parse file;naïve 1\n"
HEAP = "heap profile: 1: 64 [1: 64] @ heapprofile\n1: 64 [1: 64] @ 0x11 0x21\n"
TEXTS = {
    "folded": FOLDED,
    "heap": HEAP + "MAPPED_LIBRARIES:\n10-100 r-xp 00000000 00:00 1 /bin/app\n",
    "count": "goroutine profile: total 2\n2 @ 0x11\n#\t0x10\tmain.f+0x1\t/a b/f.go:3\n",
    "dump": "goroutine 1 [running]:\nmain.f(0x1)\n\t/f.go:3 +0x1\n",
    "perf": "app 1 1.5: 10 cpu-clock:\n\t              4f f+0x1 (/app)\n\n" * 2,
    "v8": '{"nodes":[{"id":1,"callFrame":{"functionName":"f"}}],\n'
          '"samples":[1],"timeDeltas":[5]}\n',
}
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no last newline": lambda text: text.rstrip().encode(),
    "blanks": lambda text: ("\n" + text.replace("\n", " \n")).encode(),
    "tabs expanded": lambda text: text.expandtabs().encode(),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_reads_the_same_however_it_was_saved(read, name):
    clean = read(TEXTS[name])
    for saving, save in SAVINGS.items():
        saved = read(save(TEXTS[name]))
        assert pprof.stacks(saved) == pprof.stacks(clean), saving
        assert pprof.lines(saved) == pprof.lines(clean), saving


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_keeps_surrogate_pairs_and_refuses_halves(read, encoding):
    # The pairs start at even places and then at odd ones, so some straddle the decoder's pieces.
    name = "\U0001f525" * 600 + "\u20ac" + "\U0001f525" * 600
    text = f"\ufeff{name} 1\n"
    for half in ("\ud83d", "\ud83dx", "\udd25"):
        read.refusal((text + half).encode(encoding, "surrogatepass"))
    read.refusal(text.encode(encoding) + b"x")
    assert name in read(text.encode(encoding)).string_table


def test_log_lines_above_a_header_are_skipped_with_a_note(read):
    assert pprof.totals(read("starting up\nlistening on 8080\n" + HEAP)) == [1, 64]
    assert "skipped 2 lines" in read.notes


@pytest.mark.parametrize("content, name", [
    (b"", "empty"),
    (b" \n", "not stopped"),
    (b"<!DOCTYPE html><html><title>Sign in</title>", "HTML page"),
    (b"404 page not found\n", "404"),
    (b"go 1.22 trace\0\0\0\1", "Go execution trace"),
    (b"mode: set\nexample.com/a/a.go:3.14,5.2 1 1\n", "Go coverage"),
    (b"FLR\0\0\0\0\11", "JFR"),
    (b"\n\x12\n\x10\n\x0e\n\x04name\x12\x06\n\x04shop", "OTLP"),
    (b'{"resourceProfiles":[]}', "OTLP"),
    (b'{"traceEvents":[]}', "Chrome trace"),
    (b'{"name":"app"}', "JSON"),
    (b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 12\n", "Git LFS"),
    (b"# HELP up Whether it is up.\nup 1\n", "Prometheus"),
    (b"2025-01-31 12:00:00 served a;b in 12\n2025-01-31 12:00:01 served c;d in 9\n", "log"),
    (b"worker started with pid 12\nretrying; attempt 2\n", "log"),
    (b"# Profiles\n\nThey look like this:\n```\n" + HEAP.encode() + b"```\n", "README"),
    (b"panic: no\n\ngoroutine 1 [running]:\nmain.f()\n\t/f.go:3\nFAIL\tapp\t0.1s\n", "log"),
    (b"a;b 1 2\na;c 3 4\n", "differential"),
    (b"IORREC\0\1", "later ior version"),
])
def test_other_things_are_named(read, content, name):
    assert name in read.refusal(content)


@pytest.mark.parametrize("content, name", [
    ("version: 1\ncreator: callgrind-3.19.0\nevents: Ir\nfn=(1) main\n1 20\n", "Callgrind"),
    ("events: Instructions\n\nfl=a.c\nfn=main\n16 20\n", "Callgrind"),
    ("desc: I1 cache: 32768 B\ncmd: ./a\nevents: Ir\nfl=a.c\nfn=main\n1 2\n", "Cachegrind"),
    ("desc: (none)\ncmd: ./a\ntime_unit: i\n", "Massif"),
    (marshal.dumps({("a.py", 1, "f"): (1, 1, 0.5, 0.5, {})}), "cProfile"),
    (b"\xdc\xdfJSLB\1\0" + bytes(24) + b'{"meta": {"preprocessedProfileVersion": 75}}', "JSLB"),
    ('{\n  "alloc_samples": 0,\n  "args": [],\n  "files": {}\n}\n', "Scalene"),
    (b"Nettrace\x14\0\0\0!FastSerialization.1", ".NET trace"),
    ("Weight\tSelf Weight\t\tSymbol Name\n1.00 s  100.0%\t0 s\t \tmain\n", "Instruments"),
    ('<?xml version="1.0"?>\n<trace-query-result>\n', "Instruments"),
    ("Analysis of sampling app (pid 7) every 1 millisecond\nCall graph:\n", "macOS `sample`"),
    ("\n\n              app`price+0x1f\n              app`main+0x8\n               12\n", "DTrace"),
    ("CPU     ID                    FUNCTION:NAME\n  0  64091      :tick-60s\n\n", "DTrace"),
    (b"\x04\x08{\x0e:\x0cversionf\x081.2:\tmode:\x08cpu", "stackprof"),
    ('{"version":1.2,"mode":"cpu","samples":3,"missed_samples":0,"frames":{}}', "stackprof"),
    ("v 10400 3\nX ./app\nI 1000 3d0a4b\ns 4 main\n", "heaptrack"),
    (b"MOJ\3\1austin\0", "Austin"),
    ('{"meta":{"version":27,"interval":1,"stackwalk":1},"threads":[]}', "Gecko"),
    ('{"traceEvents":[{"name":"RunTask","ph":"X"}]}', "holds no JavaScript samples"),
])
def test_profiles_that_are_not_read_are_named_with_a_way_out(read, run, tmp_path, content, name):
    assert re.search(f"{name}.*\nHint: ", read.refusal(content))
    folder = pprof.write(tmp_path / "folder/cpu.pb.gz").parent
    (tmp_path / "input").rename(folder / "other")
    assert re.search(f"Warning: .*other.*{name}", run("info", folder, status=0).stderr)


@pytest.mark.parametrize("compress", [True, False])
@pytest.mark.parametrize("redirect", [
    lambda data: data.decode("cp437").encode("utf-16"),
    lambda data: data.decode(errors="replace").replace("\n", "\r\n").encode(),
])
def test_a_binary_profile_after_powershell_redirection(read, redirect, compress):
    assert "PowerShell" in read.refusal(redirect(pprof.encode(pprof.make_profile(), compress)))


def test_pprof_that_quotes_a_text_header_is_still_pprof(read):
    profile = pprof.make_profile(comments=["\n" + HEAP])
    assert pprof.columns(read(pprof.encode(profile, compress=False))) == pprof.CPU


def test_folded_stacks(read):
    profile = read("# comment 1\n" + FOLDED + "#<Class:A>;new 2\n 5\n")
    assert pprof.columns(profile) == ("samples/count",)
    assert pprof.stacks(profile) == {
        ("naïve", "parse file", "main"): [4], ("run", "main"): [4], ("new", "#<Class:A>"): [2],
        (): [5]}


@pytest.mark.parametrize("flags, columns, totals", [
    (["-hz", "100"], pprof.CPU, [3, 30_000_000]),
    (["-unit", "ms"], ("cpu/nanoseconds",), [3_000_000]),
    (["-unit", "kb"], ("space/bytes",), [3072]),
])
def test_folded_weights_take_a_unit(read, flags, columns, totals):
    profile = read("a;b 1.25\na;c 175e-2\n", *flags)
    assert (pprof.columns(profile), pprof.totals(profile)) == (columns, totals)


@pytest.mark.parametrize("flags", [["-unit", "furlongs"], ["-unit", "ms", "-hz", "9"],
                                   ["-fields", "colour"]])
def test_wrong_reader_flags_are_usage_errors(read, flags):
    assert flags[0] in read.refusal(FOLDED, *flags, status=2)


def test_small_fractions_keep_their_total(read):
    assert pprof.totals(read("".join(f"a;f{i} 0.25\n" for i in range(40)))) == [10]
    assert "fractional" in read.notes


def test_austin_states_its_clock(read):
    profile = read("# austin: 3.3.0\n# mode: wall\n\nP1;T1;a.py:f:3 105\n")
    assert (pprof.columns(profile), pprof.totals(profile)) == (("wall/nanoseconds",), [105_000])


@pytest.mark.parametrize("content, message", [
    (FOLDED + "main;cut\n", "line 4"),
    (FOLDED + "a;b 99999999999999999999\n", "line 4"),
    ("log\n" + HEAP + "1: 64 [1: 64] @ 0x11 what\n", "line 4"),
    (TEXTS["perf"] + "what\n", "line 7"),
    ("a;b 9223372036854775807\na;b 1\n", "overflows"),
])
def test_a_bad_line_is_an_error(read, content, message):
    assert message in read.refusal(content)


def test_folded_output_is_summed_sorted_and_escaped(run, tmp_path):
    stacks = [(("z",), [1, 10]), (("a;b\nc", "#m"), [2, 20], {"k": "1"}),
              (("a;b\nc", "#m"), [3, 30], {"k": "2"}), ((0x4F, "m"), [4, 40])]
    pprof.write(tmp_path / "in.pb.gz", pprof.make_profile(stacks))
    run("merge", "-o", "out.folded", "-sample_index", "samples", "in.pb.gz", status=0)
    assert (tmp_path / "out.folded").read_text() == "\\x23m;a\\x3bb\\x0ac 5\nm;0x4f 4\nz 1\n"


def test_a_very_deep_stack(read):
    profile = read(gzip.compress(b"f;" * 200_000 + b"g 1\n"))
    assert len(profile.sample[0].location_id) == 200_001

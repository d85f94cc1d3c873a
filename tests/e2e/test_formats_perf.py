"""The output of `perf script`, and perf.data."""

import gzip
import os
import struct
import subprocess

import pytest

import native
import pprof
from reading import read_fixture  # noqa: F401

FRAMES = """\
\t            11ab std::sort<int (*)(int)>+0x1f (inlined)
\t            11ab app::run(int)+0x2f (/opt/my app (deleted))
\t    7f1e21c41e9a [unknown] (/lib/libc.so.6)

"""
STACK = ("std::sort<int (*)(int)>", "app::run(int)", "[libc.so.6]")
COUNT = ("samples/count",)


@pytest.mark.parametrize("header, columns, values", [
    ("app 12 [003] 10.000001:     250000 cpu-clock:ppp: ", pprof.CPU, [2, 500_000]),
    ("Web Content 2 12/13 10.000000001:     250000 task-clock:u: ", pprof.CPU, [2, 500_000]),
    ("app    12     250000 cpu-clock: ", pprof.CPU, [2, 500_000]),
    ("app  3244 cpu-clock: ", (*COUNT, "cpu-clock/count"), [2, 2]),
    ("app 12 10.5:        700 cpu_core/cycles:P/: ", (*COUNT, "cycles/count"), [2, 1400]),
    ("app 12 10.5:        700 cycles:u: ", (*COUNT, "cycles/count"), [2, 1400]),
    ("app 12 [003] 10.5: sched:sched_switch: prev_comm=app prev_pid=12",
     (*COUNT, "sched:sched_switch/count"), [2, 2]),
    ("app 12/13 ", COUNT, [2]),
    ("", COUNT, [2]),
])
def test_field_layouts(read, header, columns, values):
    profile = read(f"{header}\n{FRAMES}" * 2)
    assert pprof.columns(profile) == columns
    assert pprof.stacks(profile) == {STACK: values}


def test_each_event_has_a_column(read):
    profile = read(f"# ========\n# event : name = cycles\n#\na 1 1.0: 5 instructions:\n{FRAMES}"
                   f"a 1 3.5: 7 cycles:\n{FRAMES}")
    assert pprof.columns(profile) == (*COUNT, "instructions/count", "cycles/count")
    assert pprof.totals(profile) == [2, 5, 7]
    assert profile.duration_nanos == 2_500_000_000
    assert profile.string_table[profile.default_sample_type] == "cycles"


def test_without_call_graphs_and_with_a_command_that_looks_like_an_address(read):
    line = "             cc1 12 1.5:         10 cpu-clock:      7f3eadc20320 lex+0x15 (/bin/cc1)\n"
    assert pprof.stacks(read(line * 3), with_labels=True) == {
        (("lex",), (("comm", "cc1"),)): [3, 30]}


def test_source_lines(read):
    profile = read("a 1 1.5: 10 cpu-clock:\n\t            11ab f+0x1 (/a)\n  f.c:7\n")
    assert list(pprof.lines(profile).values()) == [[("f", "f.c", 7)]]


def install(tmp_path, name, script):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "bin" / name).chmod(0o755)
    return {"PATH": tmp_path / "bin"}


def test_perf_data_goes_through_perf(read, tmp_path):
    env = install(tmp_path, "perf", "/usr/bin/tail -c +9 /dev/stdin")
    profile = read(f"PERFILE2a 1 1.5: 9 cpu-clock:\n{FRAMES}", env=env)
    assert pprof.stacks(profile) == {STACK: [1, 9]}


def test_perf_data_goes_through_perf_to_profile(read, tmp_path):
    env = install(tmp_path, "perf_to_profile", "/usr/bin/tail -c +9 /dev/stdin")
    data = b"PERFILE2" + pprof.encode(pprof.make_profile(), compress=False)
    assert pprof.stacks(read(data, env=env)) == {("work", "main"): [1, 1]}


def test_a_piped_recording_that_is_cut_gets_a_warning(read, tmp_path):
    env = install(tmp_path, "perf", f"printf 'a 1 1.5: 9 cpu-clock:\\n{FRAMES}'")
    sample = struct.pack("=IHH24x", 9, 0, 32)
    tracing_data = struct.pack("=IHHI", 66, 0, 12, 8) + bytes(8)
    whole = b"PERFILE2" + struct.pack("=Q", 16) + tracing_data + sample * 2
    for missing in (0, 1, 28, 66):
        assert pprof.stacks(read(whole[:len(whole) - missing], env=env)) == {STACK: [1, 9]}
        assert ("it is truncated" in read.notes) == bool(missing)


def test_a_large_perf_data_is_read_in_place_and_keeps_its_id(run, cloud, tmp_path):
    data = ("PERFILE2" + f"a 1 1.5: 9 cpu-clock:\n{FRAMES}" * 3000).encode()
    (tmp_path / "perf.data").write_bytes(data)
    (tmp_path / "perf.data.gz").write_bytes(gzip.compress(data, 1))
    env = install(tmp_path, "perf", "/usr/bin/tail -c +9 /dev/stdin")
    run(*cloud.flags, "-journal=j", "perf.data", env={**env, "TMPDIR": "absent"}, status=0)
    run(*cloud.flags, "-journal=j", "perf.data.gz", env=env, status=0)
    assert [pprof.stacks(call.profile) for call in cloud.calls] == [{STACK: [3000, 27000]}]


def test_perf_data_that_perf_refuses(read, tmp_path):
    env = install(tmp_path, "perf", "echo incompatible file format >&2; exit 1")
    assert "incompatible file format" in read.refusal("PERFILE2", env=env)


def test_perf_data_without_perf(read, tmp_path):
    assert "install perf" in read.refusal("PERFILE2", env={"PATH": tmp_path})


def loading(binary, path):
    """perf's record of the code being mapped, and the offset at which that ends."""
    start, limit, offset, *_ = native.mapping(binary, 0x7f0000000000)
    return (f"PERFILE2a 1 1.0: PERF_RECORD_MMAP2 1/1: [{start:#x}({limit - start:#x}) "
            f"@ {offset:#x} 00:00 0 0]: r-xp {path}\n"), offset + limit - start


@pytest.mark.parametrize("base", [0, 0x7f0000000000], ids=["offsets", "addresses"])
def test_perf_data_is_named_from_a_binary_that_has_moved(read, tmp_path, base):
    (tmp_path / "a.c").write_text("int main(void) { return 0; }\n")
    subprocess.run(["cc", "-g", "-fPIE", "-pie", "-o", "moved", "a.c"], cwd=tmp_path, check=True)
    symbols = subprocess.check_output(["nm", "moved"], cwd=tmp_path, text=True).splitlines()
    main, = [int(line.split()[0], 16) for line in symbols if line.endswith(" main")]
    env = install(tmp_path, "perf", "/usr/bin/tail -c +9 /dev/stdin")
    data = (loading(tmp_path / "moved", "/gone/app")[0] +
            f"a 1 1.5: 9 cpu-clock:\n\t{base + main:16x} [unknown] (/gone/app)\n")
    (name, file, line), = next(iter(pprof.lines(read(data, "-binary", "moved", env=env)).values()))
    assert (name, file.rpartition("/")[2], line) == ("main", "a.c", 1)


SPINNER = """
template <class T> __attribute__((noinline)) T spin(T turns) {
    volatile T sum = 0;
    for (T i = 0; i < turns; i++) sum = sum + i;
    return sum;
}
__attribute__((noinline)) int outer(int count) { return spin<long>(count * 200000000L) == 1; }
int main(int count, char **) { return outer(count) + 1 == 0; }
"""


@pytest.mark.usefixtures("perf")
def test_perf_unwinds_by_a_binary_that_has_moved(read, tmp_path, environment):
    (tmp_path / "a.cc").write_text(SPINNER)
    for command in ("c++ -O1 -g -fomit-frame-pointer -o app a.cc",
                    "perf record -N -q -F 199 -e cpu-clock:u --call-graph dwarf -o data ./app",
                    "mv app moved"):
        subprocess.run(command.split(), cwd=tmp_path, env=environment, check=True)
    for style, callers in (("", ("spin", "outer", "main")),
                           ("demangle=templates", ("spin<long>", "outer", "main")),
                           ("demangle=full", ("long spin<long>(long)", "outer(int)", "main")),
                           ("demangle=none", ("_Z4spinIlET_S0_", "_Z5outeri", "main"))):
        stacks = pprof.stacks(read((tmp_path / "data").read_bytes(), "-binary", "moved",
                                   f"-symbolize={style}"))
        assert max(stacks, key=stacks.get)[:3] == callers


def test_perfs_names_from_a_rebuilt_binary_are_not_kept(read, tmp_path):
    (tmp_path / "a.c").write_text("int main(void) { return 0; }\n")
    subprocess.run(["cc", "-o", "app", "a.c"], cwd=tmp_path, check=True)
    app = tmp_path / "app"
    env = install(tmp_path, "perf", "/usr/bin/tail -c +9 /dev/stdin")
    record, end = loading(app, app)
    data = f"{record}a 1 1.5: 9 cpu-clock:\n\t{end - 1:16x} by_perf ({app})\n"
    assert list(pprof.stacks(read(data, env=env))) == [("by_perf",)]
    larger = data.replace("(0x1000)", "(0x9000)")
    assert not read(larger, env=env).function and "another size" in read.notes
    os.utime(app, (app.stat().st_mtime + 3600,) * 2)
    assert not read(data, env=env).function and "is newer than the profile" in read.notes


@pytest.mark.parametrize("place", range(3))
def test_a_break_in_a_hardware_trace_is_lost_samples(read, place):
    parts = ["shop 7 [001] 5.000001: 100 instructions:u:\n\t            1130 price (/shop)\n\n"] * 2
    parts.insert(place, " instruction trace error type 1 time 5.000001500 cpu 1 pid 7 tid 7 ip 0 "
                        "code 8: Lost trace data\n")
    assert pprof.stacks(read("".join(parts))) == {("price",): [2, 200]}
    assert "samples are missing" in read.notes and "Lost trace data" in read.notes

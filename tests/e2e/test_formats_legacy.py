"""The formats of gperftools, jemalloc, Java and Go's debug output."""

import math
import struct

import pytest

import pprof
from reading import read_fixture  # noqa: F401

MAPS = """\
7000-8000 r-xp 00001000 08:01 7 /lib/libc.so.6
8000-9000 rw-p 00002000 08:01 7 /lib/libc.so.6
an unknown line
1000-2000 r-xp 00000000 08:01 9 /opt/my app (deleted)
"""


def cpu_profile(records, text=MAPS, layout="<Q", version=0):
    words = [0, 3, version, 10_000, 0]
    for count, stack in [*records, (0, [0])]:
        words += [count, len(stack), *stack]
    return b"".join(struct.pack(layout, word) for word in words) + text.encode()


def files_by_address(profile):
    files = {mapping.id: profile.string_table[mapping.filename] for mapping in profile.mapping}
    return {location.address: files[location.mapping_id] for location in profile.location}


@pytest.mark.parametrize("layout", ["<Q", ">Q", "<I", ">I"])
def test_binary_cpu_profile(read, layout):
    profile = read(cpu_profile([(2, [0x7100, 0x1201]), (3, [0x1300, 0x1300, 0x1401])],
                               layout=layout))
    assert pprof.stacks(profile) == {(0x7100, 0x1200): [2, 20_000_000],
                                     (0x1300, 0x1400): [3, 30_000_000]}
    assert files_by_address(profile)[0x7100] == "/lib/libc.so.6"
    assert profile.string_table[profile.mapping[0].filename] == "/opt/my app"


def test_the_signal_handlers_frame_is_dropped_with_a_note(read):
    profile = read(cpu_profile([(1, [0x1100, 0x7777, 0x1201]), (1, [0x1100, 0x7777, 0x1301])]))
    assert set(pprof.stacks(profile)) == {(0x1100, 0x1200), (0x1100, 0x1300)}
    assert "signal handler" in read.notes


def test_two_binary_profiles_in_one_file_keep_their_own_mappings(read):
    profile = read(cpu_profile([(1, [0x1100])]) + cpu_profile([(2, [0x1100])], "1000-3000: /other"))
    assert pprof.totals(profile) == [3, 30_000_000]
    assert len(profile.location) == 2
    assert "2 appended profiles" in read.notes


def test_a_cut_binary_profile(read):
    assert "truncated" in read.refusal(cpu_profile([(1, [1, 2, 3])])[:70])


def test_java_cpu_profile(read):
    names = " 0x1 a.B.c (B.java:4)\n 0x2 GC\n"
    profile = read(cpu_profile([(2, [1, 2])], names, version=1))
    assert pprof.stacks(profile) == {("a.B.c", "GC"): [2, 20_000_000]}
    assert [("a.B.c", "B.java", 4)] in pprof.lines(profile).values()


def unsampled(count, size, rate):
    scale = 1 / (1 - math.exp(-size / count / rate))
    return [int(count * scale), int(size * scale)]


@pytest.mark.parametrize("kind, totals", [
    ("heap_v2/4096", unsampled(2, 2048, 4096)),
    ("heap/8192", unsampled(2, 2048, 4096)),
    ("heapprofile", [2, 2048]),
    ("growthz", [2, 2048]),
])
def test_heap_text(read, kind, totals):
    profile = read(f"heap profile: 2: 2048 [2: 2048] @ {kind}\n 2: 2048 [2: 2048] @ 0x1101\n")
    assert pprof.stacks(profile, with_labels=True) == {((0x1100,), (("bytes", 1024),)): totals}


def test_jemalloc_counts_each_stack_once(read):
    counts = "  t*: 2: 2048 [0: 0]\n  t0: 1: 1024 [0: 0]\n  t1: 1: 1024 [0: 0] worker\n"
    profile = read(f"heap_v2/4096\n{counts}@ 0x1101 0x7101\n{counts}\nMAPPED_LIBRARIES:\n{MAPS}")
    assert pprof.stacks(profile) == {(0x1100, 0x7100): unsampled(2, 2048, 4096)}


@pytest.mark.parametrize("header, count, root, totals", [
    ("--- contentionz 1 ---", 3, "/usr/local/go", [15, 250]),
    ("--- mutex:", 3, "/usr/local/go", [15, 250]),
    ("--- mutex:", 10, "/usr/local/go", [10, 50]),
    ("--- mutex:", 10, "/usr/lib/go-1.19", [50, 250]),
    ("--- mutex:", 3, "/gopher/sdk/go1.22.1", [3, 50]),
])
def test_contention_is_scaled_once_by_its_period(read, header, count, root, totals):
    text = (f"{header}\ncycles/second=2000000000\nsampling period=5\n100 {count} @ 0x11\n"
            f"#\t0x10\tmain.f+0x1\t{root}/src/sync/mutex.go:223\n")
    assert pprof.totals(read(text, "-strict")) == totals


def test_java_heapz(read):
    profile = read("--- heapz 1 ---\nformat = java\nresolution = bytes\n 4096 2 @ 0x1\n\n"
                   " 0x1 a.B.c (/lib/libjvm.so)\n")
    assert pprof.stacks(profile) == {("a.B.c",): unsampled(2, 4096, 524288)}


def test_thread_listing(read):
    profile = read("--- threadz 1 ---\n\n--- Thread 7f (name: a/1) stack: ---\n"
                   "  PC:  0x1100: wait\n  0x1201\n"
                   "--- Thread 8f (name: b/2) stack: ---\n  [same as previous thread]\n")
    assert pprof.stacks(profile) == {("wait", 0x1200): [2]}


def test_go_text_gives_names_files_lines_and_labels(read):
    profile = read('goroutine profile: total 2\n2 @ 0x11 0x21 0x21 0x31\n'
                   '# labels: {"a":"x\\"y", "b":"\\u00e9"}\n'
                   "#\t0x20\tmain.f+0x1\t\tC:/my app/f.go:3\n"
                   "#\t0x20\tmain.f+0x1\t\tC:/my app/f.go:3\n")
    assert pprof.stacks(profile, with_labels=True) == {
        (("main.f", "main.f"), (("a", 'x"y'), ("b", "é"))): [2]}
    assert list(pprof.lines(profile).values()) == [[("main.f", "C:/my app/f.go", 3)]]


def test_a_goroutine_profile_that_falls_short_of_its_total_warns(read):
    read("goroutine profile: total 9\n2 @ 0x11\n")
    assert "truncated" in read.notes


def test_goroutine_dump_after_sigquit(read):
    profile = read("SIGQUIT: quit\nPC=0x46 m=0 sigcode=0\n\n"
                   "goroutine 7 gp=0xc0 m=nil [select, 2 minutes]:\n"
                   "main.(*T).run(0xc0, {0x1, 0x2})\n\t/f.go:3 +0x1d fp=0xc1 sp=0xc2 pc=0x46\n"
                   "main.inlined(...)\n\t/f.go:9\n"
                   "created by main.main in goroutine 1\n\t/f.go:20 +0x5\n\nrax    0xca\n")
    assert pprof.stacks(profile, with_labels=True) == {
        (("main.(*T).run", "main.inlined"), (("state", "select"),)): [1]}
    assert [("main.(*T).run", "/f.go", 3)] in pprof.lines(profile).values()


@pytest.mark.parametrize("name, depth", [("main", 3), ("__restore_rt", 2)])
def test_a_shared_caller_with_a_name_is_dropped_only_if_it_is_a_handler(read, name, depth):
    table = f"--- symbol\n0x1100 hot\n0x7776 {name}\n---\n--- profile\n".encode()
    profile = read(table + cpu_profile([(1, [0x1100, 0x7777, 0x1201])]))
    assert len(profile.sample[0].location_id) == depth


def test_go_heap_text_that_is_cut_between_lines(read):
    start = "heap profile: 2: 16 [5: 40] @ heap/2\n1: 8 [3: 24] @ 0x11\n"
    read(start + "1: 8 [2: 16] @ 0x21\n")
    assert "truncated" not in read.notes
    read(start)
    assert "lack 2 of the 5 allocations" in read.notes

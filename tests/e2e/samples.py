"""A small input of every format, for the fuzzers and the fault tests: {family: {name: bytes}}."""

import io
import json
import tarfile
import zipfile

import pprof
import test_formats_ior as ior
import test_formats_json as scripts
import test_formats_legacy as legacy
import test_formats_perf as perf

MAPS = ("MAPPED_LIBRARIES:\nbuild=/b\n" + legacy.MAPS + "400000-500000: $build/app (@0) abcd\n")
JAVA_NAMES = " 0x1 a.B.c (B.java:4)\n 0x2 GC\n 0x3 d.E (/lib/libjvm.so)\n"


def cpu_profile():
    stacks = [(("leaf", "work", "main"), [1, 10], {"thread": "a", "size": 8}),
              ((0x1100, 0x7100, "main"), [3, 30]), (("skip", "work", "main"), [5, 50])]
    profile = pprof.make_profile(
        stacks, period_type="cpu/nanoseconds", period=10, comments=["note"], time_nanos=10**18,
        duration_nanos=10**9, drop_frames="skip", default_sample_type="cpu",
        mappings=[(0x1000, 0x2000, 0, "/missing/app", "ab"), (0x7000, 0x8000, 0x1000, "x.so", "")])
    profile.location[0].line.add(function_id=2, line=7, column=2)
    return profile


def tar(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    data = out.getvalue().rstrip(b"\0")
    return data + bytes(-len(data) % 512 + 1536)


def zip_of(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def as_bytes(contents):
    return {name: content.encode() if isinstance(content, str) else content
            for name, content in contents.items()}


FORMATS = {family: as_bytes(contents) for family, contents in {
    "pprof": {
        "cpu": pprof.encode(cpu_profile(), compress=False),
        "heap": pprof.encode(pprof.make_profile(columns=pprof.HEAP), compress=False),
    },
    "folded": {
        "plain": "# comment\nmain;a b 3\nmain;c\\x3bd 4.5\n 2\n",
        "austin": "# austin: 3.3.0\n# mode: wall\n\nP1;T1;a.py:f:3 105\n",
        "utf-16": "main;naïve 1\r\nmain;b 8\r\n".encode("utf-16"),
    },
    "perf_script": {
        "clock": f"app 12 [003] 10.000001: 250000 cpu-clock:ppp: \n{perf.FRAMES}",
        "events": f"# event : name = cycles\na 1/2 1.0: 5 instructions:\n{perf.FRAMES}"
                  "a 1 3.5: 7 cycles:\n\t 11ab f+0x1 (/a)\n  f.c:7\n",
        "flat": "  cc1 12 1.5: 10 cpu-clock:      7f3eadc20320 lex+0x15 (/bin/cc1)\n",
    },
    "heap_text": {
        "gperftools": "heap profile: 1: 64 [2: 128] @ heap_v2/4096\n"
                      f"1: 64 [2: 128] @ 0x1101 0x7001 0x400101\n{MAPS}",
        "go": "heap profile: 1: 8 [1: 8] @ heap/2\n1: 8 [1: 8] @ 0x11\n"
              "#\t0x10\tmain.f+0x1\t/f.go:3\n\n# runtime.MemStats\n",
        "jemalloc": "heap_v2/4096\n t*: 1: 64 [0: 0]\n@ 0x1101\n t*: 1: 64 [0: 0]\n"
                    f" t0: 1: 64 [0: 0]\n{MAPS}",
    },
    "stack_text": {
        "contention": "--- contentionz 1 ---\ncycles/second=2000000000\nsampling period=5\n"
                      f"ms since reset = 9\n100 5 @ 0x1101\n--- Memory map: ---\n{legacy.MAPS}",
        "mutex": "--- mutex:\ncycles/second=2000000000\n100 1 @ 0x11\n",
        "threads": "--- threadz 1 ---\n--- Thread 1 (name: a/1) stack: ---\n PC: 0x10: f\n 0x21\n"
                   "--- Thread 2 (name: b/2) stack: ---\n [same as previous thread]\n",
        "java-heap": "--- heapz 1 ---\nformat = java\nresolution = bytes\n"
                     f" 4096 2 @ 0x1 0x3\n\n{JAVA_NAMES}",
        "java-contention": "--- contentionz 1 ---\nformat = java\nresolution = microseconds\n"
                           f"sampling period = 1\n 3 1 @ 0x1 0x2\n{JAVA_NAMES}",
    },
    "go_text": {
        "count": 'goroutine profile: total 9\n9 @ 0x11 0x21\n# labels: {"k":"\\u00e9\\""}\n'
                 "#\t0x10\tmain.f+0x1\t/f.go:3\n",
        "dump": "goroutine 7 [select, 2 minutes]:\nmain.(*T).run(0xc0, {0x1})\n\t/f.go:3 +0x1d\n"
                "created by main.main in goroutine 1\n\t/f.go:20 +0x5\n",
    },
    "cpu_binary": {
        "64-bit": legacy.cpu_profile([(1, [0x7100, 0x1201]), (8, [0x1300, 0x1300, 0x1401])]),
        "32-bit": legacy.cpu_profile([(1, [0x1100])], layout=">I") * 2,
        "java": legacy.cpu_profile([(1, [1, 2])], JAVA_NAMES, version=1),
    },
    "ior": {"recording": ior.encode(ior.RECORDING)},
    "json": {
        "v8": scripts.cpuprofile(),
        "v8-nested": json.dumps({"head": {"functionName": "f", "id": 1, "children": []},
                                 "samples": [1], "timestamps": [100, 110]}),
        "v8-heap": json.dumps({"head": scripts.node(1, "f", [scripts.node(2, "g", selfSize=9)],
                                                    selfSize=0), "samples": []}),
        "evented": scripts.evented(("O", 0, 0), ("O", 1, 2), ("C", 1, 7), ("C", 0, 8)),
        "sampled": scripts.speedscope(
            {"type": "sampled", "unit": "seconds", "samples": [[0, 1]], "weights": [1.5]}),
    },
}.items()}

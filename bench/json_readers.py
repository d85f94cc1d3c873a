#!/usr/bin/env python3
"""Measures each JSON reader on a generated profile, beside Python's parser on the same file.

Usage: bench/json_readers.py [PROGRAM]    (needs GNU time)

The figures are the CPU time and peak memory of a whole `merge -o out.pb`, medians of three runs.
"""

import json
import random
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable

from jfr import measure
from readers import FUNCTIONS, make_stacks, name

NODES = 100_000
Json = dict[str, Any]


def call_frame(node: int) -> Json:
    return {"functionName": name(node % FUNCTIONS), "url": "file:///app/index.js", "scriptId": "7",
            "lineNumber": node % FUNCTIONS, "columnNumber": 4}


def cpuprofile() -> Json:
    nodes = [{"id": i, "children": [child for child in (2 * i, 2 * i + 1) if child <= NODES],
              "callFrame": call_frame(i)} for i in range(1, NODES + 1)]
    return {"nodes": nodes, "samples": list(range(1, NODES + 1)) * 3,
            "timeDeltas": [1000] * NODES * 3}


def speedscope() -> Json:
    stacks = make_stacks() * 20
    sampled = {"type": "sampled", "unit": "none", "samples": stacks, "weights": [1] * len(stacks)}
    frames = [{"name": name(function)} for function in range(FUNCTIONS)]
    return {"shared": {"frames": frames}, "profiles": [sampled]}


def chrome_trace() -> Json:
    """Each chunk of 100 new nodes comes with 200 events of other kinds."""
    where = {"pid": 7, "tid": 7, "cat": "disabled-by-default-devtools.timeline"}
    events: list[Json] = []
    for first in range(1, NODES, 100):
        ids = list(range(first, first + 100))
        nodes = [{"id": i, "parent": i // 2, "callFrame": call_frame(i)} for i in ids]
        data = {"cpuProfile": {"nodes": nodes, "samples": ids}, "timeDeltas": [200] * 100}
        events.append({**where, "name": "ProfileChunk", "ph": "P", "id": "0x1", "ts": first * 200,
                       "args": {"data": data}})
        events += [{**where, "name": "RunTask", "ph": "X", "ts": 10**11 + first, "dur": 31,
                    "tdur": 29, "tts": 10**6 + first, "args": {}}] * 200
    return {"traceEvents": events}


def samply() -> Json:
    generator, count = random.Random(1), 2_000_000
    functions = list(range(FUNCTIONS))
    thread = {
        "name": "shop", "stringArray": [name(function) for function in functions],
        "funcTable": {"name": functions}, "frameTable": {"func": functions},
        "stackTable": {"prefix": [None] + [row // 2 for row in range(NODES - 1)],
                       "frame": [row % FUNCTIONS for row in range(NODES)]},
        "samples": {"stack": generator.choices(range(NODES), k=count), "weight": [1] * count,
                    "time": [round(i * 1.000123, 6) for i in range(count)],
                    "threadCPUDelta": generator.choices(range(900, 1100), k=count)}}
    return {"meta": {"interval": 1, "preprocessedProfileVersion": 49,
                     "sampleUnits": {"threadCPUDelta": "µs"}}, "threads": [thread]}


FORMATS: dict[str, Callable[[], Json]] = {
    "V8": cpuprofile, "Chrome trace": chrome_trace, "speedscope": speedscope, "samply": samply}


def main() -> None:
    program = str(Path(sys.argv[1] if len(sys.argv) > 1 else "build/pprof-upload").resolve())
    print("| format | MB | MB/s | memory over input | speed over Python's `json.load` |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for title, make in FORMATS.items():
            size = (folder / "input").write_text(json.dumps(make(), separators=(",", ":"))) / 1e6
            cpu, _, megabytes = measure([program, "merge", "-o", "out.pb", "input"], folder)
            peer = measure([sys.executable, "-c", "import json; json.load(open('input'))"], folder)
            print(f"| {title} | {size:.0f} | {size / cpu:.0f} | {megabytes / size:.1f}x "
                  f"| {peer[0] / cpu:.1f}x |", flush=True)


if __name__ == "__main__":
    main()

"""Writes small Chrome traces and Firefox Profiler files."""

import json


def node(number, name, parent=None):
    return {"id": number, "callFrame": {"functionName": name},
            **({"parent": parent} if parent else {})}


def trace_event(name, data, pid=1, tid=1, ts=0, profile="0x1"):
    return {"name": name, "ph": "P", "pid": pid, "tid": tid, "ts": ts, "id": profile,
            "args": {"data": data}}


def thread_events(function, thread, pid=1, tid=1, profile="0x1", **start):
    """3 ms in `function`, 1 ms in main and 1 ms idle, sent from the sampler's thread."""
    def chunk(ts, nodes, samples):
        data = {"cpuProfile": {"nodes": nodes, "samples": samples},
                "timeDeltas": [1000] * len(samples)}
        return trace_event("ProfileChunk", data, pid, 99, ts, profile)

    return [{"name": "thread_name", "ph": "M", "pid": pid, "tid": tid, "args": {"name": thread}},
            trace_event("Profile", {"startTime": 0, **start}, pid, tid, 0, profile),
            chunk(2000, [node(1, "(root)"), node(2, "main", 1), node(3, function, 2)], [2, 3]),
            chunk(5000, [node(4, "(idle)", 1)], [3, 4, 3])]


def firefox(version=49, library=None, addresses=(-1, -1, -1), **samples):
    """main calls price for 2 ms, and then nap for 8, in the layout of that version."""
    names = [name if address < 0 else hex(address)
             for name, address in zip(("main", "price", "nap"), addresses)]
    tables = {
        "stackTable": {"prefix": [None, 0, 0], "frame": [0, 1, 2]},
        "frameTable": {"address": addresses, "func": [0, 1, 2], "line": [None] * 3},
        "funcTable": {"name": [0, 1, 2], "resource": [0 if library else -1] * 3},
        "resourceTable": {"lib": [0]},
    }
    if version >= 58:
        tables["funcTable"]["source"] = [None, 0, None]
    else:
        tables["funcTable"]["fileName"] = [None, 3, None]
    if version >= 66:
        tables["stackTable"] = {"prefixOffset": [0, 1, 2], "frame": [0, 1, 2]}
    if version >= 70:
        tables["frameTable"]["lib"] = [0 if library else -1] * 3
        tables["resourceTable"] = {}
    if version >= 71:
        tables["frameTable"].update(flags=[2 * (address >= 0) for address in addresses],
                                    address=[max(address, 0) for address in addresses],
                                    lib=[0] * 3, line=[0] * 3)
    if version >= 75:
        tables["funcTable"].update(flags=[0, 8, 0], source=[0] * 3, resource=[0] * 3)
    times = {"time": [1, 2, 3, 10]} if version < 50 else {"timeDeltas": [1, 1, 1, 7]}
    thread = {"name": "shop", "pid": "7", "samples": {
        "stack": [1, 1, 2, 2], "weight": [1, 1, 1, 7], "threadCPUDelta": [1000, 900, 50, 0],
        "weightType": "samples", **times, **samples}}
    root = {"meta": {"interval": 1, "startTime": 1.7e12, "preprocessedProfileVersion": version,
                     "sampleUnits": {"threadCPUDelta": "µs"}}, "shared": {}, "threads": [thread]}
    (thread if version < 41 else root)["libs"] = [library] if library else []
    (thread if version < 56 else root["shared"])["stringArray"] = names + ["shop.rs"]
    if version >= 58:
        root["shared"]["sources"] = {"filename": [3]}
    (thread if version < 60 else root["shared"]).update(tables)
    return root


def hermes(*samples):
    """Samples are (milliseconds, thread, frame): 1 is the root, 2 render, and 3 layout in it."""
    def row(name, parent, line):
        return {"name": f"{name}(http://a:81/app.js?b=(c):{line + 2}:4)", "parent": parent,
                "funcLine": str(line), "funcColumn": "1"}

    return {"traceEvents": [{"name": "thread_name", "pid": 5, "tid": "6", "args": {"name": "js"}}],
            "samples": [{"ts": str(1000 * time), "pid": 5, "tid": str(thread), "sf": frame}
                        for time, thread, frame in samples],
            "stackFrames": {"3": row("layout", 2, 28), "1": {"name": "[root]"},
                            "2": row("render", 1, 8)}}


SEEDS = {
    "chrome": {"object": json.dumps({"traceEvents": thread_events("price", "main")}),
               "hermes": json.dumps(hermes((1, 6, 3), (11, 6, 1), (12, 7, 2))),
               "array": json.dumps(thread_events("tax\ud83d", "a", source="Inspector"))[:-1]},
    "firefox": {str(version): json.dumps(firefox(version, {"path": "/a", "codeId": "ab"},
                                                 (16, 32, -1))) for version in (40, 49, 60, 75)},
}

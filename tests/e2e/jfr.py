"""Writes small JFR chunks, for producers and settings that a JDK cannot give."""

import struct

PRIMITIVES = ("boolean", "int", "long", "float", "java.lang.String")
# A field is NAME:TYPE. After it, * marks a key in a pool and [] an array.
WHERE = "startTime:long eventThread:java.lang.Thread* stackTrace:jdk.types.StackTrace*"
SLEEP = "profiler.WallClockSleeping"
TYPES = {
    **{name: "" for name in PRIMITIVES},
    "jdk.types.Symbol": "string:java.lang.String",
    "java.lang.Class": "name:jdk.types.Symbol*",
    "java.lang.Thread": "osName:java.lang.String javaName:java.lang.String",
    "jdk.types.ThreadState": "name:java.lang.String",
    "jdk.types.Method": "type:java.lang.Class* name:jdk.types.Symbol* descriptor:jdk.types.Symbol*",
    "jdk.types.StackFrame": "method:jdk.types.Method* lineNumber:int",
    "jdk.types.StackTrace": "truncated:boolean frames:jdk.types.StackFrame[]",
    "jdk.ActiveRecording": "startTime:long",
    "jdk.ActiveSetting": "id:long name:java.lang.String value:java.lang.String*",
    "jdk.ExecutionSample": f"{WHERE} state:jdk.types.ThreadState*",
    "jdk.ObjectAllocationSample": f"{WHERE} weight:long",
    "jdk.ObjectAllocationInNewTLAB": f"{WHERE} allocationSize:long tlabSize:long",
    "jdk.JavaMonitorEnter": f"{WHERE} duration:long",
    "jdk.DataLoss": "amount:long",
    "profiler.WallClockSample": f"{WHERE} samples:int",
    "profiler.LiveObject": f"{WHERE} allocationSize:long",
    "profiler.Malloc": f"{WHERE} address:long size:long",
    "profiler.Free": "startTime:long address:long",
    "datadog.ExecutionSample": f"{WHERE} weight:long",
    "datadog.MethodSample": f"{WHERE} weight:long",
    "datadog.ObjectSample": f"{WHERE} size:long weight:float",
    "datadog.HeapLiveObject": f"{WHERE} size:long weight:float",
    "datadog.DatadogProfilerConfig": "cpuInterval:long wallInterval:long allocInterval:long",
    SLEEP: f"{WHERE} duration:long samplesCount:int",
    "jdk.ThreadPark": f"{WHERE} duration:long",
    "jdk.CPULoad": "jvmUser:float jvmSystem:float",
    "jdk.CPUInformation": "hwThreads:int",
}
IDS = {name: number for number, name in enumerate(TYPES, 4)}
START = 1_700_000_000 * 10**9


def varint(value):
    out = b""
    while value > 127 and len(out) < 8:
        out, value = out + bytes([value & 127 | 128]), value >> 7
    return out + bytes([value])


def counted(items):
    return varint(len(items)) + b"".join(items)


def string(text):
    data = text.encode() if isinstance(text, str) else text
    return b"\3" + varint(len(data)) + data


def framed(body):
    """With its size in four bytes, as the JDK pads it."""
    size = len(body) + 4
    return bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14 | 128, 0]) + body


def stack(*frames, truncated=False):
    """Frames are (class, method, descriptor), or the name of a method of Shop; leaf first."""
    methods = [("Shop", frame, "()V") if isinstance(frame, str) else frame for frame in frames]
    return {"truncated": truncated, "frames": [
        {"method": {"type": {"name": {"string": owner}}, "name": {"string": name},
                    "descriptor": {"string": descriptor}}, "lineNumber": 7}
        for owner, name, descriptor in methods]}


def event(kind, *frames, **values):
    return kind, {"stackTrace": stack(*frames), "eventThread": {"javaName": "main"}, **values}


def setting(kind, name, value):
    return "jdk.ActiveSetting", {"id": IDS[kind], "name": name, "value": str(value)}


class Writer:
    def __init__(self, reverse, short_keys, sleeps):
        self.fields = {name: [field.split(":") for field in text.split()][::-1 if reverse else 1]
                       for name, text in TYPES.items() if sleeps or name != SLEEP}
        self.key_shift = 0 if short_keys else 57
        self.pools = {}
        self.strings = {}

    def value(self, kind, value):
        if kind.endswith("[]"):
            return counted([self.value(kind[:-2], item) for item in value])
        if kind.endswith("*"):
            if value is None:
                return varint(0)
            encoded, pool = self.value(kind[:-1], value), self.pools.setdefault(kind[:-1], {})
            return varint(pool.setdefault(encoded, len(pool) + 1 << self.key_shift))
        if kind in PRIMITIVES:
            return (string(value or "") if kind == "java.lang.String" else
                    struct.pack(">f", value) if kind == "float" else varint(int(value or 0)))
        return b"".join(self.value(of, value.get(name)) for name, of in self.fields[kind])

    def element(self, tag, attributes, children=()):
        def index(text):
            return varint(self.strings.setdefault(str(text), len(self.strings)))
        pairs = [index(key) + index(value) for key, value in attributes.items()]
        return index(tag) + counted(pairs) + counted(children)

    def field(self, name, kind):
        return self.element("field", {"name": name, "class": IDS[kind.rstrip("*[]")],
                                      **({"constantPool": "true"} if "*" in kind else {}),
                                      **({"dimension": 1} if "[" in kind else {})})

    def metadata(self):
        classes = [self.element("class", {"name": name, "id": IDS[name]},
                                [self.field(*field) for field in fields])
                   for name, fields in self.fields.items()]
        root = self.element("root", {}, [self.element("metadata", {}, classes)])
        return framed(bytes(4) + counted([string(text) for text in self.strings]) + root)

    def checkpoint(self):
        return framed(b"\1" + bytes(4) + counted([
            varint(IDS[kind]) + counted([varint(key) + value for value, key in pool.items()])
            for kind, pool in self.pools.items()]))


def chunk(*events, start=0, seconds=1, ticks=10**9, version=(2, 1), state=0, reverse=False,
          short_keys=False):
    """`start` is in seconds after START. `reverse` turns the order of all fields round."""
    writer = Writer(reverse, short_keys, any(kind == SLEEP for kind, _ in events))
    body = b"".join(framed(varint(IDS[kind]) + writer.value(kind, values))
                    for kind, values in events)
    checkpoint, metadata = writer.checkpoint(), writer.metadata()
    offset = 68 + len(body)
    return struct.pack(">4s2H7QB2xB", b"FLR", *version, offset + len(checkpoint) + len(metadata),
                       offset, offset + len(checkpoint), START + start * 10**9, seconds * 10**9, 0,
                       ticks, state, 1) + body + checkpoint + metadata


PERIOD = setting("jdk.ExecutionSample", "period", "20 ms")
SEEDS = {
    "jdk": chunk(PERIOD, event("jdk.ExecutionSample", ("a/B$$Lambda$1/2", "run", "([IJLa/B;)V")),
                 event("jdk.ObjectAllocationSample", "wrap", "main", weight=9),
                 event("jdk.JavaMonitorEnter", "pay", duration=5)) * 2,
    "repeats": chunk(*(event("jdk.ObjectAllocationInNewTLAB", "wrap", startTime=9**i, tlabSize=64,
                             allocationSize=8 << i % 2) for i in range(8)), short_keys=True),
    "async": chunk(setting("jdk.ActiveRecording", "event", "cpu"),
                   setting("jdk.ExecutionSample", "wall", 0),
                   event("jdk.ExecutionSample", "nap", state={"name": "STATE_SLEEPING"}),
                   event("profiler.Malloc", ("libc.so", "malloc", "()L;"), address=1, size=8),
                   event("profiler.Free", address=2)),
    "intellij": chunk(setting("jdk.ActiveRecording", "event", "wall"),
                      event("jdk.ExecutionSample", "price", state={"name": "STATE_RUNNABLE"}),
                      event("jdk.ExecutionSample", "nap", state={"name": "STATE_SLEEPING"}),
                      event(SLEEP, "nap", samplesCount=8)),
    "datadog": chunk(("datadog.DatadogProfilerConfig", {"cpuInterval": 10}),
                     event("datadog.ExecutionSample", "price", weight=2),
                     event("datadog.HeapLiveObject", "wrap", size=8, weight=1.5), reverse=True),
}

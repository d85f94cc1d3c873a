"""Batches that a release began, and what a later release must send when it finishes them.

release.py has the release begin each, and keeps its journal and inputs. Each input has one sample
in a function that is named after its file, so an upload shows which inputs it holds.
"""

import base64
import json
import time
from dataclasses import dataclass, field
from pathlib import Path

import pprof
from profiler_server import ProfilerServer, Refusal
from storage_server import StorageServer

HOUR = 3600 * 10**9
IN_DOUBT, REFUSED = "UNAVAILABLE", "PERMISSION_DENIED"


@dataclass
class Batch:
    """Inputs are paths such as api/a.cpu.2: the function a, a CPU profile, of the third hour.
    Equal inputs are copies, unless they are untimed.

    An upload is written as "SERVICE TYPE FUNCTION...", with each function once for each sample.
    """

    flags: str
    runs: list  # The inputs that each of the release's runs added.
    failure: tuple = (None, None)  # The number of the request that failed, and its code.
    left: list = field(default_factory=list)  # What a rerun sends.
    added: str = ""  # Inputs that come later,
    then: list = field(default_factory=list)  # and what a rerun sends if they are there.
    doubt_is_a_copy: bool = False  # Of what had arrived, so it is not sent again.


BATCHES = {
    "merge": Batch(
        "in", ["a.cpu b.cpu x/twin.cpu y/twin.cpu h.heap i.heap"],
        added="c.cpu z/twin.cpu", then=["s CPU c"]),
    "merge-untimed": Batch(
        "in", ["a.cpu x/twin.untimed y/twin.untimed"],
        added="c.cpu z/twin.untimed", then=["s CPU c twin"]),
    "merge-topped-up": Batch(
        "in", ["b.cpu c.cpu", "a.cpu", "d.cpu e.cpu"], added="f.cpu", then=["s CPU f"]),
    "merge-in-doubt": Batch(
        "in", ["a.cpu", "b.cpu c.cpu"], (1, IN_DOUBT), left=["s CPU b c"],
        added="d.cpu", then=["s CPU b c", "s CPU d"]),
    "merge-refused": Batch(
        "in", ["a.cpu b.cpu"], (0, REFUSED), left=["s CPU a b"],
        added="c.cpu", then=["s CPU a b c"]),
    "separate": Batch(
        "-merge=false in", ["1/a.cpu 2/twin.cpu 3/twin.cpu 4/b.cpu"], (2, IN_DOUBT),
        left=["s CPU b"], added="0/c.cpu 5/a.cpu", then=["s CPU b", "s CPU c"],
        doubt_is_a_copy=True),
    "separate-untimed": Batch(
        "-merge=false in", ["1/a.untimed 2/twin.untimed 3/twin.untimed 4/b.cpu"], (2, IN_DOUBT),
        left=["s CPU b", "s CPU twin"],
        added="0/c.cpu 5/a.untimed", then=["s CPU a", "s CPU b", "s CPU c", "s CPU twin"]),
    "windows": Batch(
        "-merge_window=1h in", ["a.cpu.0 b.cpu.0 c.cpu.1 d.cpu.1 e.cpu.2"], (1, IN_DOUBT),
        left=["s CPU c d", "s CPU e"],
        added="f.cpu.0 g.cpu.1 h.cpu.2 i.cpu.3",
        then=["s CPU c d", "s CPU e h", "s CPU f", "s CPU g", "s CPU i"]),
    # Nothing is added or left unsent here, since that would be refused once it is 30 days old.
    "windows-with-their-times": Batch(
        "-merge_window=1h -keep_time in", ["a.cpu.0 b.cpu.0 c.cpu.1 d.cpu.1"], (1, IN_DOUBT),
        left=["s CPU c d"]),
    "windows-of-means": Batch(
        "-merge_window=1h in", ["x/h.heap.0 y/h.heap.0 x/i.heap.1 y/i.heap.1"], (1, IN_DOUBT),
        left=["s HEAP i"], added="late.heap.0 j.heap.2",
        then=["s HEAP i", "s HEAP j", "s HEAP late"]),
    "services": Batch(
        "-layout={service}/{zone}/* in",
        ["api/eu/a.cpu api/eu/twin.cpu api/us/b.cpu web/eu/c.cpu web/eu/twin.cpu"], (2, IN_DOUBT),
        left=["web/eu CPU c twin"],
        added="api/us/twin.cpu db/eu/a.cpu",
        then=["api/us CPU twin", "db/eu CPU a", "web/eu CPU c twin"]),
    "set-apart": Batch(
        "in", ["m.mutex b.block"], (1, IN_DOUBT), left=["s-mutex CONTENTION m"]),
    "allocations": Batch("in", ["a.allocs"], (1, IN_DOUBT), left=["s HEAP_ALLOC a"]),
    "differences": Batch(
        "-aggregate=delta -merge=false in", ["n.counter.0 n.counter.1 n.counter.2"], (1, IN_DOUBT),
        left=["s CONTENTION n n"],
        added="n.counter.3", then=["s CONTENTION n n", "s CONTENTION n n n"]),
    "less-a-base": Batch("-base=in/n.counter.1 in/n.counter.2", ["n.counter.1 n.counter.2"]),
    "bucket": Batch(
        "gs://bucket/in/", ["a.cpu b.cpu x/twin.cpu y/twin.cpu g.allocs"],
        added="c.cpu z/twin.cpu", then=["s CPU c"]),
    "bucket-untimed": Batch(
        "gs://bucket/in/", ["a.cpu x/twin.untimed y/twin.untimed"],
        added="c.cpu w/twin.untimed", then=["s CPU c twin"]),
    "bucket-of-services": Batch(
        "-layout={service}/* -merge_window=1h gs://bucket/in/",
        ["api/a.cpu.0 api/b.cpu.0 api/c.cpu.1 web/d.cpu.2 web/e.cpu.2 web/f.cpu.3"], (2, IN_DOUBT),
        left=["web CPU d e", "web CPU f"],
        added="api/g.cpu.0", then=["api CPU g", "web CPU d e", "web CPU f"]),
}


def make_input(path, first_hour):
    function, kind, hour = [*Path(path).name.split("."), "0"][:3]
    count = sum(range(int(hour) + 1)) + 1 if kind == "counter" else 1
    columns, values, more = {
        "cpu": (pprof.CPU, [1, 10**7], {"duration_nanos": 10**9}),
        "untimed": (pprof.CPU, [1, 10**7], {"duration_nanos": 10**9}),
        "heap": (pprof.HEAP[2:], [1, 64], {}),
        "allocs": (pprof.HEAP, [1, 64, 1, 64], {"default_sample_type": "alloc_space"}),
    }.get(kind, (pprof.CONTENTION, [count, count * 1000], {}))
    # Go's mutex and block profiles differ only in where their stacks end.
    leaf = {"mutex": ("sync.(*Mutex).Unlock",), "block": ("runtime.chanrecv1",)}.get(kind, ())
    # Two snapshots are never of the same moment.
    moment = first_hour + int(hour) * HOUR + (sum(path.encode()) * 10**6 if kind == "heap" else 0)
    return pprof.encode(pprof.make_profile({(*leaf, function): values}, columns,
                                           time_nanos=moment * (kind != "untimed"), **more))


def describe(call):
    place = "/".join(filter(None, [call.deployment.target, call.deployment.labels.get("zone")]))
    functions = [stack[-1] for stack, values in pprof.stacks(call.profile).items()
                 for _ in range(values[0])]
    return " ".join([place, call.type, *sorted(functions)])


class Scene:
    """The servers and the folder of one batch. `run` runs the program in that folder."""

    def __init__(self, run, folder, certificates, batch):
        self.run, self.folder, self.batch = run, folder, batch
        self.api, self.storage = ProfilerServer(certificates), StorageServer()
        (folder / "token").write_text("token")
        self.flags = ["-project_id=some-project", "-service=s", "-journal=journal", "-retry_for=0",
                      "-access_token_file=token", f"-api_addr={self.api.address}",
                      f"-ca_file={certificates.ca}", *batch.flags.split()]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.api.close()
        self.storage.close()

    def add(self, inputs, paths):
        for path in paths.split():
            data = base64.b64decode(inputs[path])
            self.storage.put(f"in/{path}", data)
            (self.folder / "in" / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / "in" / path).write_bytes(data)

    def upload(self, *flags):
        return self.run(*flags, *self.flags, env=self.storage.env)


def record(run, scratch, certificates, batch, destination):
    """Writes the journal to `destination`, and the inputs and requests beside it as JSON."""
    first_hour = (time.time_ns() // HOUR - 24 * 28) * HOUR
    inputs = {path: base64.b64encode(make_input(path, first_hour)).decode()
              for path in " ".join([*batch.runs, batch.added]).split()}
    number, code = batch.failure

    def fail(call):
        if call.number == number:
            raise Refusal(code)

    with Scene(run, scratch, certificates, batch) as scene:
        scene.api.handler = fail
        for paths in batch.runs:
            scene.add(inputs, paths)
            result = scene.upload("-service_version=first 100%")
        assert result.returncode == (1 if code else 0), result.stderr
    requests = [{"upload": describe(call), "time_nanos": call.profile.time_nanos,
                 "failure": code if call.number == number else None} for call in scene.api.calls]
    destination.write_bytes((scratch / "journal").read_bytes())
    destination.with_suffix(".json").write_text(
        json.dumps({"requests": requests, "inputs": inputs}, indent=1) + "\n")

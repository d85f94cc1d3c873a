"""Random fleets, whose true numbers are known. Each result is the truth or a refusal."""

import os
import random
from collections import Counter, defaultdict
from dataclasses import dataclass

import pytest

import archives
import pprof
from archives import MINUTE, START
from keyed_service import QUOTA, Service
from profiler_server import Refusal

STEP, WINDOW = 10 * MINUTE, 30 * MINUTE
FUNCTIONS = ("parse", "render", "query", "encode", "sort", "log")
# What tells the processes apart, and whether that is enough to rule out a refusal.
EVIDENCE = {"load addresses": True, "{instance}": True, "paths": True,
            "paths, with like counters": False, "counters alone": False}
MODES = {"merged": (), "windows": ("-merge_window=30m", "-keep_time"), "apart": ("-merge=false", )}


@dataclass
class Snapshot:
    """Its counters, levels and amounts are {function: number}."""

    program: str
    replica: str
    process: int
    round: int
    time: int
    counters: dict
    levels: dict
    amounts: dict


def make_fleet(rng, evidence):
    """The snapshots of each process. The first of each replica has at least two."""
    processes = []
    rounds = rng.randint(3, 7)
    replicas = [(program, f"{program}-{number}")
                for program in ("shop", "cart")[:rng.choice((1, 1, 2))]
                for number in range(rng.randint(1 + (evidence == "paths"), 3))]
    for place, (program, replica) in enumerate(replicas):
        for number in range(rounds):
            if number == 0 or (number > 1 and rng.random() < 0.25):
                processes.append([])
                counters = {name: rng.randint(1, 500) for name in FUNCTIONS}
                # Without a counter that falls, nobody could tell that there was a restart.
                counters["start"] = 100 - number
                if evidence in ("paths", "counters alone"):
                    counters[f"tenant{len(processes)}"] = 7
            counters = {name: count + (rng.randint(1, 200) if name in FUNCTIONS else 0)
                        for name, count in counters.items()}
            levels, amounts = ({name: rng.randint(1, 99) for name in rng.sample(FUNCTIONS, 4)}
                               for _ in range(2))
            processes[-1].append(Snapshot(program, replica, len(processes), number,
                                          START + number * STEP + (place + 1) * 10**9, counters,
                                          levels, amounts))
    return processes


def profile_of(snapshot, kind, evidence):
    """The last column of each kind has the snapshot's numbers, times a thousand."""
    build_id = snapshot.program.encode().hex()
    mappings = [(0x400000, 0x800000, 0, f"/app/{snapshot.program}", build_id)]
    if evidence == "load addresses":
        vdso = 0x7f0000000000 + (snapshot.process << 20)
        mappings.append((vdso, vdso + 0x2000, 0, "[vdso]", ""))
    fields = {"mappings": mappings, "time_nanos": snapshot.time}

    def stacks(numbers, *leaves):
        return {(*leaves, name, "main.main"): [n, 1000 * n] for name, n in numbers.items()}

    if kind == "cpu":
        return pprof.make_profile(stacks(snapshot.amounts), period_type="cpu/nanoseconds",
                                  period=1000, duration_nanos=10**9, **fields)
    if kind == "mutex":
        return pprof.make_profile(stacks(snapshot.counters, "sync.(*Mutex).Unlock"),
                                  pprof.CONTENTION, period_type="contentions/count", period=1,
                                  **fields)
    if kind == "goroutine":
        counts = {stack: values[1:] for stack, values in stacks(snapshot.levels).items()}
        return pprof.make_profile(counts, ("goroutine/count", ), period_type="goroutine/count",
                                  period=1, **fields)
    if kind == "allocs":
        fields.update(default_sample_type="alloc_space", time_nanos=snapshot.time + 10**6)
    in_use = stacks(snapshot.levels)
    rows = {stack: values + in_use.get(stack, [0, 0])
            for stack, values in stacks(snapshot.counters).items()}
    return pprof.make_profile(rows, pprof.HEAP, period_type="space/bytes", period=1, **fields)


def write_fleet(rng, processes, kinds, evidence, folder):
    """Writes the files, and some copies. Returns the arguments that read them."""
    layouts = ["{round}/{replica}/{kind}", "{replica}/{round}/{kind}", "{kind}_{replica}_{round}"]
    layout = {"{instance}": layouts[0], "counters alone": "{noise}"}.get(
        evidence, rng.choice(layouts))
    files = {}
    for snapshot in (each for process in processes for each in process):
        for kind in kinds:
            name = layout.format(round=f"10{snapshot.round}000", replica=snapshot.replica,
                                 kind=kind, noise=f"{rng.getrandbits(64):020}")
            profile = profile_of(snapshot, kind, evidence)
            files[name + ".pb.gz"] = pprof.encode(profile)
            if rng.random() < 0.1:
                files[name + ".pb"] = pprof.encode(profile, compress=False)
    if rng.random() < 0.3:
        files["backup.tar.gz"] = archives.tar(files)
    archives.write_all(folder, files)
    return [folder, *(["-layout={instance}/*"] if evidence == "{instance}" else [])]


def make_case(seed, evidence, folder, mode):
    rng = random.Random(f"{seed} {evidence} {mode}")
    processes = make_fleet(rng, evidence)
    memory = [["heap"], ["allocs"], *([] if mode == "apart" else [["heap", "allocs"]])]
    kinds = ["cpu", "goroutine", "mutex", *rng.choice(memory)]
    arguments = write_fleet(rng, processes, kinds, evidence, folder)
    return processes, [*arguments, f"-jobs={rng.choice((1, 2, 8))}"]


def added(parts):
    result = Counter()
    for part in parts:
        result.update(part)
    return dict(result)


def growths(processes):
    """(numbers, duration) from each snapshot to the next. A lone snapshot goes whole."""
    for process in processes:
        if len(process) == 1:
            yield process[0].counters, 0
        for before, after in zip(process, process[1:]):
            yield (dict(Counter(after.counters) - Counter(before.counters)),
                   after.time - before.time)


def level(snapshots):
    """The mean for each program, and the programs added up."""
    sizes = Counter(each.program for each in snapshots)
    return added({name: n / sizes[each.program] for name, n in each.levels.items()}
                 for each in snapshots)


def numbers(call):
    return added({stack[-2]: values[-1] / 1000}
                 for stack, values in pprof.stacks(call.profile).items() if values[-1])


def in_order(parts):
    return sorted(sorted(part.items()) for part in parts)


def send(run, cloud, *arguments):
    """Gives {type: uploads}, or None after a refusal that sends nothing and names the cures."""
    cloud.uploads.clear()
    result = run(*cloud.flags, *arguments)
    if result.returncode:
        assert result.returncode == 1 and not cloud.uploads, result.stderr
        assert "{instance}" in result.stderr and "-aggregate" in result.stderr, result.stderr
        return None
    arrived = defaultdict(list)
    for call in cloud.uploads:
        arrived[call.type].append(call)
    return arrived


def check_apart(arrived, processes):
    snapshots = [each for process in processes for each in process]
    truths = {"CPU": [each.amounts for each in snapshots]}
    truths["HEAP"] = truths["THREADS"] = [each.levels for each in snapshots]
    truths["HEAP_ALLOC"] = truths["CONTENTION"] = [growth for growth, _ in growths(processes)]
    for kind, truth in truths.items():
        assert in_order(map(numbers, arrived[kind])) == in_order(truth), kind


def check_groups(arrived, processes, window_of):
    groups = defaultdict(list)
    for snapshot in (each for process in processes for each in process):
        groups[window_of(snapshot.time)].append(snapshot)
    for kind in ("CPU", "HEAP", "THREADS"):
        found = {window_of(call.profile.time_nanos): numbers(call) for call in arrived[kind]}
        assert len(arrived[kind]) == len(groups) and found.keys() == groups.keys(), kind
        for window, group in groups.items():
            truth = added(each.amounts for each in group) if kind == "CPU" else level(group)
            # The mean of each program is rounded to a thousandth of these numbers.
            assert found[window] == pytest.approx(truth, abs=0.0021), kind
    # Growth across the edge of a window may go to either side, but counts exactly once.
    for kind in ("HEAP_ALLOC", "CONTENTION"):
        assert len(arrived[kind]) <= len(groups), kind
        assert added(map(numbers, arrived[kind])) == added(g for g, _ in growths(processes)), kind


@pytest.mark.parametrize("seed", range(int(os.environ.get("PPU_MODEL_SEEDS", 4))))
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("evidence", EVIDENCE)
def test_the_truth_or_a_refusal(run, cloud, tmp_path, evidence, mode, seed):
    processes, arguments = make_case(seed, evidence, tmp_path / "in", mode)
    arrived = send(run, cloud, *MODES[mode], *arguments)
    if arrived is None:
        assert not EVIDENCE[evidence], "refused in spite of good evidence"
        return
    if mode == "apart":
        check_apart(arrived, processes)
    else:
        check_groups(arrived, processes, lambda time: time // WINDOW if mode == "windows" else 0)
    for kind in ("HEAP_ALLOC", "CONTENTION"):
        # A snapshot's allocs file is a millisecond later than its heap file.
        assert sum(call.profile.duration_nanos for call in arrived[kind]) == pytest.approx(
            sum(duration for _, duration in growths(processes)), abs=10**8), kind


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("evidence", EVIDENCE)
def test_one_window_equals_a_plain_merge(run, cloud, tmp_path, evidence, seed):
    def outcome(*flags):
        arrived = send(run, cloud, *flags, *arguments)
        assert arrived or not EVIDENCE[evidence], "refused in spite of good evidence"
        return arrived and {
            kind: [(pprof.stacks(call.profile), call.profile.duration_nanos) for call in calls]
            for kind, calls in arrived.items()}

    _, arguments = make_case(seed, evidence, tmp_path / "in", "one window")
    assert outcome("-merge_window=24h") == outcome()


@pytest.mark.parametrize("seed", range(int(os.environ.get("PPU_MODEL_SEEDS", 2))))
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("habit", ["prunes", "backfills"])
@pytest.mark.parametrize("evidence", ["load addresses", "{instance}"])
def test_a_fleet_that_is_uploaded_as_it_grows(run, cloud, tmp_path, evidence, habit, mode, seed):
    """After each round of snapshots come a run that meets faults, one that does not, and changes
    to the files. Whatever the runs' borders, all weight arrives once."""
    rng = random.Random(f"{seed} {evidence} {habit} {mode}")
    service, processes = Service(cloud), make_fleet(rng, evidence)
    snapshots = [each for process in processes for each in process]
    rounds = sorted({each.round for each in snapshots})
    if habit == "backfills" and evidence == "load addresses":
        rng.shuffle(rounds)
    elif habit == "backfills":
        rounds.reverse()  # Across a gap, counters alone may not show a restart.
    kinds = ["cpu", "goroutine", "mutex", "allocs", *rng.choice([[], ["heap"]])]
    flags = [*cloud.flags, *MODES[mode], "-keep_time", "-retry_for=0", "in",
             *rng.choice([[], ["-journal=j"]]),
             *(["-layout={instance}/*"] if evidence == "{instance}" else [])]
    present = []

    def name_of(snapshot, kind):
        return f"{snapshot.replica}/{snapshot.round}-{kind}"

    for number in rounds:
        present += [each for each in snapshots if each.round == number]
        archives.write_all(tmp_path / "in", {
            name_of(each, kind): pprof.encode(profile_of(each, kind, evidence),
                                              compress=rng.random() < 0.5)
            for each in present for kind in kinds})
        service.faults[:] = rng.choices([None, None, "lost", QUOTA, Refusal("UNAVAILABLE")], k=9)
        run(*flags)
        service.faults.clear()
        run(*flags, status=0)
        for old in [each for each in present if habit == "prunes" and each.round < number]:
            # With nothing left of a process, only its addresses can tell it from the next one.
            is_needed = evidence == "{instance}" and old is processes[old.process - 1][-1]
            if rng.random() < 0.7 and not is_needed:
                present.remove(old)
                for kind in kinds:
                    (tmp_path / "in" / name_of(old, kind)).unlink()

    def arrived(kind):
        return [{stack[-2]: values[-1] / 1000 for stack, values in pprof.stacks(profile).items()}
                for key, profile in service.profiles.items() if key[1] == kind]

    assert added(arrived("CPU")) == added(each.amounts for each in snapshots)
    # The first snapshot that a run sees of a process is alone, and so goes as its whole life.
    for kind in ("HEAP_ALLOC", "CONTENTION"):
        assert added(arrived(kind)) == added(process[-1].counters for process in processes), kind
    if mode == "apart":
        for kind in ("HEAP", "THREADS"):
            assert in_order({name: n for name, n in each.items() if n} for each in arrived(kind)
                            ) == in_order(each.levels for each in snapshots), kind

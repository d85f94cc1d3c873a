"""One snapshot that was saved in several forms counts once, wherever the files lie."""

import os

import pytest

import pprof
from archives import MINUTE, START
from pprof import HEAP, make_profile

LAYOUTS = ["{kind}/{replica}/{round}", "{replica}/{round}/{kind}", "{replica}-{kind}-{round}",
           "heap-study/run{round}/{kind}.{replica}"]
REPLICAS = {"east": 1000, "allocator": 700}


@pytest.fixture
def save(tmp_path):
    """Writes a file, with the time of its round and replica, some milliseconds late."""
    def save_file(name, data, number, replica, late=0):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        os.utime(path, ns=(moment(number, replica, late),) * 2)
    return save_file


def moment(number, replica, late=0):
    return START + number * MINUTE + (100 * list(REPLICAS).index(replica) + late) * 10**6


def last_totals(cloud, kind):
    return sorted(pprof.totals(call.profile)[-1] for call in cloud.uploads if call.type == kind)


@pytest.mark.parametrize("layout, flags", [
    *((layout, []) for layout in LAYOUTS), (LAYOUTS[1], ["-layout={instance}/*/*"])])
def test_heap_and_allocs_as_text(run, cloud, save, layout, flags):
    for number in range(2, 6):
        for replica, size in REPLICAS.items():
            counts = f"1: {size} [{number}: {number * size}]"
            text = (f"heap profile: {counts} @ heap/2\n{counts} @ 0x1001\n"
                    f"#\t0x1000\tmain.{replica}+0x1\t/app/main.go:1\n\n"
                    f"\n# runtime.MemStats\n# Alloc = {size}\n")
            for late, kind in enumerate(["heap", "allocs"]):
                save(layout.format(kind=kind, replica=replica, round=number), text.encode(), number,
                     replica, late)
    run(*cloud.flags, "-merge=false", *flags, "in", status=0)
    assert last_totals(cloud, "HEAP") == sorted([*REPLICAS.values()] * 4)
    assert last_totals(cloud, "HEAP_ALLOC") == sorted([*REPLICAS.values()] * 3)


def test_heap_and_allocs_whose_names_change(run, cloud, save):
    for number in range(1, 7):
        for replica, size in REPLICAS.items():
            for late, kind in enumerate(["heap", "allocs"]):
                profile = make_profile({(replica,): [number, number * size, 1, size]}, HEAP,
                                       time_nanos=moment(number, replica, late),
                                       default_sample_type="alloc_space" if late else "")
                save(f"{replica}/{number}/{kind}{'.old' if number < 2 else ''}",
                     pprof.encode(profile), number, replica)
    run(*cloud.flags, "in", status=0)
    assert last_totals(cloud, "HEAP_ALLOC") == [5 * sum(REPLICAS.values())]


@pytest.mark.parametrize("keeps_times", [True, False])
def test_a_steady_series_of_goroutines_in_three_forms(run, cloud, save, keeps_times):
    texts = {"1": "goroutine profile: total 1\n1 @ 0x1001\n"
                  "#\t0x1000\tmain.main+0x1\t/app/main.go:3\n\n",
             "2": "goroutine 1 [running]:\nmain.main()\n\t/app/main.go:3 +0x1d\n"}
    for number in range(1, 7):
        profile = make_profile({("main.main",): [1]}, ("goroutine/count",),
                               time_nanos=moment(number, "east"))
        save(f"{number}.pprof", pprof.encode(profile), number, "east")
        for debug, text in texts.items():
            save(f"{number}.pprof.{debug}.txt", text.encode(), number if keeps_times else 99,
                 "east")
    run(*cloud.flags, "-merge=false", "in", status=0)
    assert last_totals(cloud, "THREADS") == [1] * 6

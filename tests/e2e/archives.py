"""An archive of several services, and what should arrive of it."""

import gzip
import time

import pprof
import samples

MINUTE = 60 * 10**9
START = (time.time_ns() // (1440 * MINUTE) - 2) * 1440 * MINUTE
LAYOUT = "-layout={service}/{time:%Y-%m-%d/%H%M}-*"


def dated(service, minute, ending="cpu.pb.gz"):
    moment = time.gmtime((START + minute * MINUTE) // 10**9)
    return time.strftime(f"{service}/%Y-%m-%d/%H%M-{ending}", moment)


def profile(function, weight=10, columns=pprof.CPU, **fields):
    return pprof.encode(
        pprof.make_profile({(function, ): [weight] * len(columns)}, columns, **fields))


def services(names=("api", "web", "db"), minutes=(0, 10, 70)):
    """{path: bytes}; each profile's one function is its service, and its weight 1 + its minute."""
    return {dated(name, minute): profile(name, 1 + minute) for name in names for minute in minutes}


def write_all(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def tar(files):
    return gzip.compress(samples.tar(files))


def arrivals(calls):
    """Sorted (service, minute, {function: weight})."""
    return sorted(((call.deployment.target, (call.profile.time_nanos - START) // MINUTE,
                    {stack[0]: values[-1] for stack, values in pprof.stacks(call.profile).items()})
                   for call in calls), key=lambda arrival: arrival[:2])


def hourly(names=("api", "db", "web")):
    """What services() gives with -merge_window=1h."""
    return [(name, minute, {name: weight}) for name in sorted(names)
            for minute, weight in ((0, 12), (70, 71))]

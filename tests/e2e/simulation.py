"""Runs of a made-up program, with sampling error and a spread between runs."""

import pprof

PERIOD = 10_000_000
# Stacks, leaf first, and their shares of the time.
PROGRAM = {("hot", "work", "main"): 20, ("parse", "load", "main"): 25, ("read", "load", "main"): 8,
           ("hash", "work", "main"): 15, ("copy", "work", "main"): 6, ("copy", "load", "main"): 5,
           ("main",): 1, **{(f"small{i}", "rest", "main"): 1 for i in range(20)}}


def poisson(rng, mean):
    count, waited = 0, rng.expovariate(1)
    while waited < mean:
        count, waited = count + 1, waited + rng.expovariate(1)
    return count


def sample(rng, growth, samples=1000, spread=0.03):
    """{stack: count}. `growth` maps a function to the factor by which its stacks grow. The spread
    hits the whole run, and each stack by itself too."""
    speed = rng.gauss(1, spread)
    weights = {stack: share * rng.gauss(1, spread) * max(growth.get(name, 1) for name in stack)
               for stack, share in PROGRAM.items()}
    return {
        stack: poisson(rng, weight * speed * samples / 100)
        for stack, weight in weights.items()
    }


def write_run(path, counts, **fields):
    stacks = {stack: [count, count * PERIOD] for stack, count in counts.items() if count}
    return pprof.write(
        path, pprof.make_profile(stacks, period=PERIOD, period_type="cpu/nanoseconds", **fields))

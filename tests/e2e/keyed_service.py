"""A server that keeps one profile for each time, and the faults that an upload can meet."""

import pprof
from profiler_server import Refusal

QUOTA = Refusal("RESOURCE_EXHAUSTED", "quota per day")


class Service:
    """Keeps one profile for each time, as the real service is said to. `faults` lists what the next
    calls meet: None, a Refusal, "lost" (it arrives, and the reply does not), or a function."""

    def __init__(self, cloud):
        self.profiles, self.faults = {}, []
        self.lock = cloud.api.lock
        cloud.api.handler = self.handle

    def handle(self, call):
        with self.lock:
            fault = self.faults.pop(0) if self.faults else None
            if isinstance(fault, Refusal):
                raise fault
            key = call.deployment.target, call.type, call.profile.time_nanos // 1000
            is_new = key not in self.profiles
            self.profiles.setdefault(key, call.profile)
        if callable(fault):
            fault()
        if fault:
            raise Refusal("UNAVAILABLE", "the reply is lost")
        if not is_new:
            raise Refusal("ALREADY_EXISTS")

    def weights(self, kind=None, column=-1):
        """{leaf function: the sum of the column}"""
        sums = {}
        for key, profile in self.profiles.items():
            for stack, values in pprof.stacks(profile).items() if kind in (None, key[1]) else ():
                sums[stack[0]] = sums.get(stack[0], 0) + values[column]
        return sums

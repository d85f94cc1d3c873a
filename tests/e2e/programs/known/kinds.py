"""Does several kinds of work, and prints the CPU seconds of each as JSON.

Each step is followed by a call of `innocent`, which is where a sampler that needs the GIL sees it.
"""

import asyncio
import json
import os
import re
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

NUMBERS = list(range(20000))
TEXT = json.dumps(NUMBERS)
LARGE = 7 ** 20000
NOISE = os.urandom(100000)
seconds = {}


def innocent():
    return 1


def lookup():
    return -1 in NUMBERS


def integers():
    return LARGE * LARGE


def pattern():
    return re.match("(a+)+b", "a" * 14)


def decode():
    return json.loads(TEXT)


def générateur():
    return sum(n * n for n in NUMBERS)


async def task():
    for _ in range(10):
        sum(NUMBERS)
        await asyncio.sleep(0)


def in_short_thread():
    for _ in range(30):
        sum(NUMBERS)


def start_short_thread():
    thread = threading.Thread(target=in_short_thread)
    thread.start()
    thread.join()


def in_pool(_):
    return zlib.compress(NOISE)


def measure(name, step):
    start = time.process_time()
    while time.process_time() < start + 0.4:
        # Asking for CPU time invites the kernel to switch threads, so it is done seldom.
        until = time.monotonic() + 0.05
        while time.monotonic() < until:
            step()
            innocent()
    seconds[name] = time.process_time() - start


for work in (lookup, integers, pattern, decode, générateur):
    measure(work.__name__, work)
loop = asyncio.new_event_loop()
measure("task", lambda: loop.run_until_complete(task()))
measure("in_short_thread", start_short_thread)
with ThreadPoolExecutor(3) as pool:
    measure("in_pool", lambda: list(pool.map(in_pool, range(12))))
print(json.dumps(seconds))

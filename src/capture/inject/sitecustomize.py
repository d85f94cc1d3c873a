"""Samples the CPU time of every Python thread, for `pprof-upload run`. Needs Python 3.8.

A thread of ours reads the others' stacks and CPU clocks. A timer signal would reach only the main
thread, and would outlive an exec. The result is folded stacks with weights in nanoseconds.
"""

from __future__ import annotations

import _signal
import _thread
import atexit
import os
import sys
# By name, because gevent and mocks replace these later.
from _thread import allocate_lock, get_ident, get_native_id, start_new_thread
from gc import disable, enable, isenabled
from io import open as open_file
from itertools import chain, compress, starmap, tee
from os import replace
from time import clock_gettime_ns, monotonic_ns, pthread_getcpuclockid, sleep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any, Callable, Tuple
    Stack = Tuple[Tuple[CodeType, int], ...]

FOLDER = os.path.dirname(__file__)
PERIOD = 1 / int(os.environ.get("PPU_RUN_HZ", "99"))
GLANCE = 0.0002
LEAST_PROGRESS = GLANCE * 1e9 / 4
USUAL_SWITCH = sys.getswitchinterval()
QUICK_SWITCH = 0.00005
SEPARATORS = {ord(";"): ",", ord("\n"): " ", ord("\r"): " "}


def stack_of(frame: FrameType | None) -> Stack:
    frames = []
    while frame is not None:
        frames.append((frame.f_code, frame.f_lineno))
        frame = frame.f_back
    return tuple(frames)


def fold(stack: Stack) -> str:
    return ";".join(
        f"{getattr(code, 'co_qualname', code.co_name)} "
        f"({code.co_filename}:{line or code.co_firstlineno})".translate(SEPARATORS)
        for code, line in reversed(stack) if code.co_filename != __file__)


def look_at_threads() -> dict[int, tuple[FrameType, int]]:
    """{clock: (frame, CPU time)} of the other threads."""
    # Asking for the clock of a thread that has ended can crash. These iterators run no bytecode
    # between listing the threads and asking, so no thread gets the chance to end.
    listing, for_clocks = tee(starmap(sys._current_frames, [()]))
    # A collection would run some, and in 3.11 then deadlocks on the list of threads.
    collects, collected = tee(starmap(isenabled, [()]))
    clocks = list(chain(collects, filter(None, starmap(disable, [()])),
                        map(pthread_getcpuclockid, chain.from_iterable(for_clocks)),
                        filter(None, starmap(enable, compress([()], collected)))))[1:]
    found = {}
    for clock, (thread, frame) in zip(clocks, next(listing).items()):
        try:
            if thread != get_ident():
                found[clock] = frame, clock_gettime_ns(clock)
        except OSError:
            pass  # It has ended since.
    return found


def set_switch_interval(seconds: float) -> None:
    """A thread that is slow to hand us the GIL is only ever seen where it blocks. But threads
    that compete for the GIL would lose time by switching often. A program's own choice stays."""
    now = sys.getswitchinterval()
    if now == USUAL_SWITCH or abs(now - QUICK_SWITCH) < 2e-6:
        sys.setswitchinterval(seconds)


class Account:
    """The CPU time of one thread."""

    def __init__(self) -> None:
        self.seen = 0
        self.charged = 0
        self.stack: Stack = ()


class Sampler:
    def __init__(self) -> None:
        self.path = os.path.join(FOLDER, f"{os.getpid()}-{monotonic_ns()}")
        self.accounts: dict[int, Account] = {}
        self.weights: dict[Stack, int] = {}
        self.folded: dict[str, int] = {}
        self.control = _thread.RLock()  # type: ignore[attr-defined]
        self.wake = allocate_lock()
        self.done = allocate_lock()
        self.wake.acquire()
        self.native_id = 0
        self.pauses = 1
        # What the interpreter used to start belongs to no function.
        clock = pthread_getcpuclockid(get_ident())
        account = self.accounts[clock] = Account()
        account.seen = account.charged = clock_gettime_ns(clock)

    def resume(self) -> None:
        with self.control:
            self.pauses -= 1
            if self.pauses:
                return
            # The program's signals are not for our thread.
            mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
            try:
                self.done.acquire()
                start_new_thread(self.run, ())
            except RuntimeError:
                self.done.release()
            finally:
                _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)

    def pause(self) -> None:
        """Returns when our thread is gone."""
        with self.control:
            self.pauses += 1
            if self.pauses > 1 or not self.done.locked():
                return
            self.wake.release()
            with self.done:
                self.wake.acquire(False)
            while os.path.exists(f"/proc/self/task/{self.native_id}"):
                sleep(GLANCE)

    def run(self) -> None:
        self.native_id = get_native_id()
        start = last = saved = monotonic_ns()
        try:
            while True:
                now = monotonic_ns()
                self.sample(now - last)
                last = now
                # A process that a signal ends loses only what came after the last save.
                if now - saved > min(max((now - start) / 20, 1e8), 1e10):
                    self.save()
                    saved = monotonic_ns()
                if self.wake.acquire(timeout=PERIOD):
                    return
        finally:
            self.done.release()

    def charge(self, account: Account, stack: Stack) -> None:
        if account.seen > account.charged:
            self.weights[stack] = self.weights.get(stack, 0) + account.seen - account.charged
        account.charged, account.stack = account.seen, stack

    def sample(self, elapsed: int) -> None:
        """Charges each thread's time to a stack in which it was running, never one that waits."""
        threads = look_at_threads()
        for clock in self.accounts.keys() - threads.keys():
            ended = self.accounts.pop(clock)
            self.charge(ended, ended.stack)
        doubtful = []
        busy_threads = 0
        for clock, (frame, used) in threads.items():
            account = self.accounts.get(clock) or self.accounts.setdefault(clock, Account())
            recent, account.seen = used - account.seen, used
            busy_threads += recent > 0.1 * elapsed
            # The latter has kept us from the GIL, by a call that has only just returned.
            if 0.9 * elapsed < recent < 1.1 * elapsed or recent > 4 * PERIOD * 1e9:
                self.charge(account, stack_of(frame))
            elif recent:
                doubtful.append(clock)
        threads.clear()
        if doubtful:
            self.glance(doubtful)
        set_switch_interval(QUICK_SWITCH if busy_threads <= 1 else USUAL_SWITCH)

    def glance(self, clocks: list[int]) -> None:
        """Lets the threads go for two moments. One that runs in both was running in between."""
        set_switch_interval(QUICK_SWITCH)
        sleep(GLANCE)
        threads = look_at_threads()
        running = {}
        for clock in threads.keys() & clocks:
            frame, used = threads[clock]
            account = self.accounts[clock]
            if used - account.seen > LEAST_PROGRESS:
                running[clock] = stack_of(frame), used
            elif not account.stack:
                account.stack = stack_of(frame)
        if running:
            sleep(GLANCE)
            threads = look_at_threads()
        for clock, (stack, used) in running.items():
            if clock not in threads or threads[clock][1] - used > LEAST_PROGRESS:
                self.charge(self.accounts[clock], stack)

    def save(self) -> None:
        weights, self.weights = self.weights, {}
        for stack, nanos in weights.items():
            text = fold(stack)
            self.folded[text] = self.folded.get(text, 0) + nanos
        lines = "".join(f"{text} {nanos}\n" for text, nanos in self.folded.items() if text)
        try:
            if weights:
                with open_file(self.path, "wb") as file:
                    file.write(lines.encode(errors="backslashreplace"))
                replace(self.path, self.path + ".folded")
        except OSError:
            pass  # The program must not fail on our account.

    def finish(self) -> None:
        self.pause()
        for account in self.accounts.values():
            self.charge(account, account.stack)
        self.save()


def finish() -> None:
    if process == os.getpid():
        sampler.finish()


def restart_in_child() -> None:
    global sampler, process
    sampler, process = Sampler(), os.getpid()
    sampler.resume()


def around(name: str, before: Callable[[], None]) -> None:
    """Has our thread stopped during a call into `os` that forks, or that never returns."""
    original = getattr(os, name)

    def call(*args: Any, **keywords: Any) -> Any:
        paused = sampler
        before()
        try:
            return original(*args, **keywords)
        finally:
            if paused is sampler:
                sampler.resume()

    call.__name__, call.__doc__ = name, original.__doc__
    setattr(os, name, call)
    if original in os.supports_fd:
        os.supports_fd.add(call)


def hand_over_to_the_users_sitecustomize() -> None:
    sys.path[:] = [folder for folder in sys.path if folder != FOLDER]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


sampler, process = Sampler(), os.getpid()
set_switch_interval(QUICK_SWITCH)
sampler.resume()
atexit.register(finish)
os.register_at_fork(after_in_child=restart_in_child)
for function in ("_exit", "execv", "execve"):
    around(function, finish)
# From 3.12 on, Python warns of a fork beside other threads.
for function in ("fork", "forkpty"):
    around(function, lambda: sampler.pause())
hand_over_to_the_users_sitecustomize()

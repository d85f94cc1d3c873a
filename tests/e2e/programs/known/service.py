"""Works in a forked worker until SIGTERM, prints the CPU seconds of both, and exits with 7."""

import os
import signal
import sys
import time


def serve():
    while True:
        sum(range(10000))


def clean_up():
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        sum(range(10000))


signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
worker = os.fork()
if not worker:
    serve()
signal.sigwait([signal.SIGTERM])
os.kill(worker, signal.SIGKILL)
os.wait()
clean_up()
print(time.process_time() + sum(os.times()[2:4]))
sys.exit(7)

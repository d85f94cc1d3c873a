"""Uses 0.6 s of CPU time in heavy, 0.3 s in light, and none in nap. The argument says where."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time


NUMBERS = list(range(5000))


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        -1 in NUMBERS


def heavy():
    burn(0.6)


def light(seconds=0.3):
    burn(seconds)


def nap(seconds=0.3):
    time.sleep(seconds)


def in_bursts():
    for _ in range(100):
        light(0.003)
        nap(0.003)


def test_it():
    heavy()
    nap()
    light()


def beside(*workers):
    for worker in workers:
        worker.start()
    heavy()
    for worker in workers:
        worker.join()


if __name__ == "__main__":
    mode = sys.argv[1]
    if mode == "light":
        light()
        os._exit(0)
    elif mode == "threads":
        beside(threading.Thread(target=in_bursts), threading.Thread(target=nap))
    elif mode == "fork":
        beside(multiprocessing.get_context("fork").Process(target=light))
    elif mode == "child":
        heavy()
        subprocess.run([sys.executable, __file__, "light"], check=True)
    elif mode == "exec":
        heavy()
        os.execv(sys.executable, [sys.executable, __file__, "light"])
    elif mode == "bursts":
        heavy()
        in_bursts()
    else:
        test_it()
    print("done")

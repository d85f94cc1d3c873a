"""What the tests of the recorders share. The programs of programs/known have known answers."""

import os
import re
import sys
from pathlib import Path

import pytest

import pprof

KNOWN = Path(__file__).parent / "programs/known"
SAVE = ("-upload=false", "-save=out")
PYTHON = os.environ.get("PPU_PYTHON", sys.executable)


def write_script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def weight(profile, function):
    pattern = re.compile(rf"(^|[.:]){re.escape(function)}($|\()")
    return sum(values[-1] for stack, values in pprof.stacks(profile).items()
               if any(pattern.search(str(frame)) for frame in stack))


def check_known(upload, language, others=0.0, slack=0.0):
    """`others` is the CPU time that the runtime or a launcher may add.

    A function that runs in one stretch errs by a few periods. One that works between short naps
    errs by chance too, and by more on a busy machine; `slack` allows for that.
    """
    profile = upload.profile
    assert (upload.type, pprof.columns(profile)) == ("CPU", pprof.CPU)
    assert upload.deployment.labels["language"] == language
    heavy, light, nap = (weight(profile, name) / 1e9 for name in ("heavy", "light", "nap"))
    total = pprof.totals(profile)[-1] / 1e9
    assert heavy == pytest.approx(0.6, abs=0.12 + slack), heavy
    assert light == pytest.approx(0.3, abs=0.09 + slack), light
    assert nap <= 0.06 + slack, nap
    assert 0.9 * 0.8 <= total <= 0.9 * 1.25 + others, total


def check_allocations(upload):
    assert (upload.type, pprof.columns(upload.profile)[-1]) == ("HEAP_ALLOC", "alloc_space/bytes")
    assert weight(upload.profile, "burn") > 2e6

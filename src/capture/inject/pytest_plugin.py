"""Saves pytest-benchmark's results for `pprof-upload run`, in the shape of --benchmark-json."""

import json
import os
import sys
import tempfile
from typing import Any

FOLDER = os.path.dirname(__file__)


def leave_paths() -> None:
    """The tests, and the programs that they start, see the user's own paths."""
    sys.path[:] = [path for path in sys.path if path != FOLDER]
    paths = [path for path in os.environ.pop("PYTHONPATH", FOLDER).split(":") if path != FOLDER]
    if paths:
        os.environ["PYTHONPATH"] = ":".join(paths)


def pytest_configure(config: Any) -> None:
    leave_paths()
    # The header of pytest's report names the plugins in this list.
    listed = getattr(config.pluginmanager, "_plugin_distinfo", [])
    listed[:] = [entry for entry in listed if entry[0] is not sys.modules[__name__]]


def describe(benchmark: Any) -> "dict[str, Any]":
    mean = benchmark.stats.mean if benchmark.stats and not benchmark.has_error else None
    return {"name": benchmark.name, "fullname": benchmark.fullname, "stats": {"mean": mean},
            "options": {"timer": str(benchmark.options.get("timer"))}}


def pytest_sessionfinish(session: Any) -> None:
    try:
        benchmarks = [describe(each) for each in session.config._benchmarksession.benchmarks]
        descriptor, _ = tempfile.mkstemp(prefix="harness-pytest-", dir=os.path.dirname(FOLDER))
        with open(descriptor, "w") as file:
            json.dump({"machine_info": {}, "benchmarks": benchmarks}, file)
    except (AttributeError, OSError):
        pass  # pytest-benchmark may be missing, and the tests must not fail on our account.

"""Passes one input through `merge`, for the tests of the readers."""

import pytest

import pprof


class Reading:
    def __init__(self, run, folder):
        self.run = run
        self.folder = folder
        self.notes = ""

    def merge(self, content, flags, status, **options):
        data = content.encode() if isinstance(content, str) else content
        (self.folder / "input").write_bytes(data)
        result = self.run("merge", "-o", "out.pb", *flags, "input", status=status, **options)
        self.notes = result.stderr

    def __call__(self, content, *flags, **options):
        """The profile that comes out. `notes` then holds stderr."""
        self.merge(content, flags, 0, **options)
        return pprof.read(self.folder / "out.pb")

    def refusal(self, content, *flags, status=1, **options):
        self.merge(content, flags, status, **options)
        assert not (self.folder / "out.pb").exists()
        return self.notes


@pytest.fixture(name="read")
def read_fixture(run, tmp_path):
    return Reading(run, tmp_path)

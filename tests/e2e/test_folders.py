"""A folder holds other things than profiles, and those must not change the run."""

import bz2
import gzip
import json
import lzma
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import pprof
import samples

LOG = """\
2026-01-02 12:11:25.606786 I | pkg/fileutil: started to purge file, interval: 30s
2026-01-02 12:11:25.607528 I | server: bdae9bbc11dd390d as single-node (election ticks 10)
raft2026/01/02 12:11:26 INFO: bdae9bbc11dd390d became leader at term 2
"""
PANIC = "goroutine 1 [running]:\nmain.main()\n\t/app/main.go:3 +0x1d\n"
OTHERS = {
    "server.log": LOG,
    "cut.log": LOG.partition("\n")[2],
    "crash.log": f"listening\npanic: no\n\n{PANIC}",
    "cpuinfo.txt": "cores 8\n",
    "test.out": "int 0\nfloat64 0\n",
    "nohup.out": "",
    "heap_notes": "",
    "profile": "# The shell reads this.\numask 022 && true\n",
    "NEWS": "text\n" * 1001 + " 7087 fails with clang < 3.1: error: no\n 7088 Proxy: add it\n",
    "table.txt": "KEYCAP;0023 20E3\n" * 20 + "C WITH CARON;00CA 030C\n" * 9,
    "usage.py": f"help = 1\n  -n INT: changes that start\n{' ' * 25}a repack (default=0)\n",
    "bits.txt": f"Flags:\n  0  may start a name\n{' ' * 20}4  may be in one (like 5)\nend.\n",
    "ChangeLog": "Fix.\n\tTo test this, use the key\n\tF7F0E70F307D56ED of my copy.\n",
    "quotes.go": "package x\nconst want = `\nheap profile: 1: 8 [1: 8] @ heap/2\n`\n",
    "old.log.xz": lzma.compress(b"text"),
    "words.txt.bz2": bz2.compress(b"text"),
    "rotated.log.gz": gzip.compress(b"".join(b"line %d of a log\n" % n for n in range(9999)))[:-99],
}


@pytest.mark.parametrize("name", OTHERS)
def test_another_file_is_passed_over_quietly(run, cloud, tmp_path, name):
    pprof.write(tmp_path / "in/cpu.pprof")
    content = OTHERS[name]
    (tmp_path / "in" / name).write_bytes(content.encode() if isinstance(content, str) else content)
    result = run(*cloud.flags, "-strict", "in", status=0)
    assert f"in/{name}" not in result.stderr and "skipped 1 file" in result.stderr
    assert [pprof.totals(upload.profile) for upload in cloud.uploads] == [[1, 1]]


def test_a_log_is_no_profile_even_if_it_is_named(run, tmp_path):
    (tmp_path / "log").write_text(LOG)
    assert "is not a profile" in run("info", "log", status=1).stderr


@pytest.mark.parametrize("name, content", [
    ("stacks", "main;work 3\n"), ("flat.folded", "work 3\n"), ("dump", PANIC),
    ("stderr", f"SIGQUIT: quit\nPC=0x46 m=0 sigcode=0\n\n{PANIC}"),
    ("script", "app 12 10.000001: 250000 cpu-clock: \n\t            11ab f+0x1 (/a)\n\n")])
def test_evidence_makes_a_found_file_a_profile(run, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert len(json.loads(run("info", "-json", ".", status=0).stdout)["profiles"]) == 1


def test_damaged_stacks_are_an_error_under_any_name(run, tmp_path):
    pprof.write(tmp_path / "cpu.pprof")
    (tmp_path / "stacks").write_text("main;work 3\nmain;wo\n" + "main;rest 1\n" * 9)
    assert "stacks: line 2" in run("info", ".", status=1).stderr


@pytest.mark.parametrize("members, size, is_error", [
    (["a.log", "b.log"], 1024, False), (["a.log"], 514, False), (["a.log", "b.log"], 1100, False),
    (["stacks", "b.log"], 1024, True), (["stacks", "b.log"], 1538, True), (["a.pprof"], 514, True)])
def test_a_damaged_archive_is_an_error_if_it_shows_a_profile(run, tmp_path, members, size,
                                                             is_error):
    pprof.write(tmp_path / "in/cpu.pprof")
    files = {name: b"main;work 3\n" if name == "stacks" else b"some text\n" for name in members}
    (tmp_path / "in/old.tar").write_bytes(samples.tar(files)[:size])
    assert "archive is damaged" in run("info", "in", status=int(is_error)).stderr
    run("info", "-strict", "in", status=1)
    run("info", "in/cpu.pprof", "in/old.tar", status=1)


@pytest.mark.parametrize("flags, change, total", [
    ([], None, 6), (["-aggregate=sum"], None, 12), ([], "time", 9), ([], "name", 9)])
@pytest.mark.parametrize("archive", ["0.tar", "z.tar"])
def test_an_archive_beside_its_unpacked_files(run, tmp_path, archive, flags, change, total):
    for folder in "ab":
        (tmp_path / "in" / folder).mkdir(parents=True)
        (tmp_path / "in" / folder / "cpu.folded").write_text("main;work 3\n")
    subprocess.run(["tar", "cf", archive, "a", "b"], cwd=tmp_path / "in", check=True)
    path = tmp_path / "in/b/cpu.folded"
    if change == "time":
        os.utime(path, (10**9, 10**9))
    elif change == "name":
        path.rename(path.with_name("other.folded"))
    run("merge", "-o=all.pb.gz", *flags, "in", status=0)
    assert pprof.totals(pprof.read(tmp_path / "all.pb.gz")) == [total]


def test_an_empty_profile_is_skipped_until_it_is_written(run, cloud, tmp_path):
    pprof.write(tmp_path / "in/first.pprof")
    (tmp_path / "in/cpu.pprof").touch()
    command = (*cloud.flags, "-journal=journal", "-json", "in")
    warning, = json.loads(run(*command, status=0).stdout)["warnings"]
    assert warning["code"] == "unread_file" and "cpu.pprof" in warning["message"]
    pprof.write(tmp_path / "in/cpu.pprof", pprof.make_profile({("late",): [5, 5]}))
    assert not json.loads(run(*command, status=0).stdout)["warnings"]
    assert [pprof.totals(upload.profile) for upload in cloud.uploads] == [[1, 1], [5, 5]]


def test_what_may_not_be_read_is_an_error_only_if_it_is_named_as_a_profile(binary, environment):
    """Root may read all, so then the program runs as another user, in a folder open to all."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        pprof.write(folder / "in/cpu.pprof")
        (folder / "in/private").mkdir(0)
        (folder / "in/shadow").touch(0)
        command = [shutil.copy(binary, folder), "info", folder / "in"]
        options = {"user": 65534 if os.getuid() == 0 else None, "text": True,
                   "env": {"PATH": environment["PATH"]}, "capture_output": True}
        result = subprocess.run(command, **options)
        assert (result.returncode, result.stderr.count("Permission denied")) == (0, 2)
        (folder / "in/heap.pprof").touch(0)
        assert subprocess.run(command, **options).returncode == 1

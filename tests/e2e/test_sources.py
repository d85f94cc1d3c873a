"""Folders, archives and lists."""

import gzip
import io
import json
import lzma
import os
import random
import tarfile
import zipfile

import pytest

import pprof
from pprof import make_profile, write
from web import Reply


def numbered(number):
    return pprof.encode(make_profile({("f",): [number, number]}))


def numbers(cloud):
    return [pprof.totals(call.profile)[0] for call in cloud.uploads]


def tar(members, mode="w:gz"):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode) as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


MEMBERS = {"a/1.pprof": numbered(1), "README": b"Read me.\n", "../é/2.pprof": numbered(2)}


@pytest.fixture
def folder(tmp_path):
    for name, data in {"b/2.pprof": numbered(2), "a.pprof": numbered(1), "c.pb": numbered(3),
                       "build.log": b"step 1 done\nall fine\n", ".gitkeep": b""}.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(data)
    (tmp_path / "in/b/loop").symlink_to("..")
    os.mkfifo(tmp_path / "in/pipe")
    return tmp_path / "in"


def test_a_folder_is_read_in_order_once(run, cloud, folder):
    result = run(*cloud.flags, "-merge=false", folder, status=0)
    assert numbers(cloud) == [1, 2, 3] and "skipped 3 file(s)" in result.stderr


def test_a_second_run_does_not_read_the_first_one_s_output(run, folder):
    for _ in range(2):
        run("merge", "-o", folder / "all.pb.gz", folder, status=0)
        assert pprof.totals(pprof.read(folder / "all.pb.gz")) == [6, 6]
    (folder / "all.pb.gz").unlink()
    for _ in range(2):
        run("-local", folder / "store", "-save", folder / "saved", folder, status=0)
    assert [pprof.totals(pprof.read(path)) for path in folder.glob("s*/**/*.pb.gz")] == [[6, 6]] * 4


def test_include_picks(run, cloud, folder):
    run(*cloud.flags, "-merge=false", "-include=*.pb", "-include=b/*", folder, status=0)
    assert numbers(cloud) == [2, 3]
    assert "-include" in run(*cloud.flags, "-include=none", folder, status=1).stderr


def test_a_damaged_profile_stops_all_unless_keep_going(run, cloud, folder):
    (folder / "z.pprof").write_bytes(numbered(9)[:20])
    assert "z.pprof" in run(*cloud.flags, "-merge=false", folder, status=1).stderr
    assert not cloud.calls
    result = run(*cloud.flags, "-merge=false", "-keep_going", "-json", folder, status=3)
    errors = [s["source"] for s in json.loads(result.stdout)["skipped"] if s["is_error"]]
    assert numbers(cloud) == [1, 2, 3] and errors == [str(folder / "z.pprof")]
    run(*cloud.flags, "-keep_going", folder / "z.pprof", status=1)


@pytest.mark.parametrize("data", [
    tar(MEMBERS, "w"), tar(MEMBERS), tar(MEMBERS, "w:xz"), zipped(MEMBERS),
    zipped({"artifact.tar.gz": tar(MEMBERS)}), tar({"inner.zip": zipped(MEMBERS)}),
], ids=["tar", "tar.gz", "tar.xz", "zip", "tar in zip", "zip in tar"])
def test_archives_are_streamed(run, cloud, tmp_path, data):
    (tmp_path / "all.tar").write_bytes(data)
    run(*cloud.flags, "-merge=false", "all.tar", status=0)
    assert numbers(cloud) == [1, 2] and os.listdir(tmp_path) == ["all.tar"]


@pytest.mark.parametrize("pack", [tar, zipped])
def test_an_archive_on_stdin(run, cloud, pack):
    run(*cloud.flags, "-", stdin=pack(MEMBERS), status=0)
    assert numbers(cloud) == [3]


@pytest.mark.parametrize("data", [
    tar(MEMBERS)[:-30], tar(MEMBERS)[:-8] + b"\1" * 8, tar(MEMBERS, "w")[:560],
    zipped(MEMBERS)[:100], zipped({"1": zipped({"2": zipped({"3": zipped({"4": tar(MEMBERS)})})})}),
    tar(MEMBERS, "w")[:1024],
], ids=["cut", "checksum", "cut member", "cut zip", "too deep", "cut between members"])
def test_a_damaged_archive_uploads_nothing(run, cloud, tmp_path, data):
    (tmp_path / "all").write_bytes(data)
    assert "Error: all" in run(*cloud.flags, "all", status=1).stderr
    assert not cloud.calls


@pytest.mark.parametrize("text", [b"x y\nz\n", b"\xef\xbb\xbfx y\r\n\r\nz", b"x y\0z\0",
                                  "x y\r\nz\r\n".encode("utf-16")])
def test_a_list_of_sources(run, cloud, tmp_path, text):
    (tmp_path / "x y").write_bytes(numbered(1))
    (tmp_path / "z").write_bytes(numbered(2))
    run(*cloud.flags, "-merge=false", "-files_from=-", stdin=text, status=0)
    assert numbers(cloud) == [1, 2]


def test_the_other_outputs_of_go_test_are_skipped(run, cloud, tmp_path):
    (tmp_path / "trace.out").write_bytes(b"go 1.22 trace\0\0\0\1\2")
    (tmp_path / "cover.out").write_text("mode: set\na/b.go:1.2,3.4 1 1\n")
    (tmp_path / "notes").write_text("Just words.\n")
    write(tmp_path / "cpu.out")
    assert "trace" in run(*cloud.flags, "trace.out", status=1).stderr
    run(*cloud.flags, "cpu.out", "notes", status=1)
    run(*cloud.flags, "cover.out", "cpu.out", "trace.out", status=0)
    assert len(cloud.calls) == 1


@pytest.mark.parametrize("name_size", [5, 20_000])
def test_a_tar_is_found_behind_any_name_in_its_gzip_header(run, cloud, tmp_path, name_size):
    padding = {"README": random.Random(0).randbytes(30_000).hex().encode()}
    with open(tmp_path / "in", "wb") as out, gzip.GzipFile("n" * name_size, "wb", 6, out) as gz:
        gz.write(tar({**padding, "1.pprof": numbered(1)}, "w"))
    run(*cloud.flags, "in", status=0)
    assert numbers(cloud) == [1]


def test_many_files_need_few_descriptors_and_few_notes(run, cloud, tmp_path):
    for number in range(1, 301):
        name = random.Random(number).randbytes(20_000 if number % 2 else 1).hex()
        write(tmp_path / f"in/{number:03}", make_profile({(name,): [number]}, ["samples/count"]))
    result = run(*cloud.flags, "-merge=false", "-jobs=64", "in", status=0,
                 launcher=["prlimit", "--nofile=64"])
    assert numbers(cloud) == list(range(1, 301))
    assert "at most 250" in result.stderr and "295 more like this" in result.stderr


@pytest.mark.parametrize("text", [
    "News\n\n  Restart after upgrading to 3.1: an old server and\n  a new client may\n  hang.\n",
    "Fixes\n\nSee bug 12 crash: it was at\n    14 0x55ec in main\n\nThanks to all\n",
])
def test_prose_is_not_taken_for_damaged_perf_output(run, cloud, folder, text):
    (folder / "NEWS").write_text(text)
    assert "skipped 4 file(s)" in run(*cloud.flags, folder, status=0).stderr


def test_a_word_and_a_number_is_a_profile_only_if_named(run, cloud, folder):
    (folder / "status").write_text("exit 7\n")
    (folder / "z.folded").write_text("main 4\n")
    run(*cloud.flags, "-merge=false", folder, status=0)
    run(*cloud.flags, folder / "status", status=0)
    assert numbers(cloud) == [1, 2, 3, 4, 7]


@pytest.mark.parametrize("name, data, cause", [
    ("x.pb.gz", bytes(4096), "zero"),
    ("cpu.pprof", b"<html><title>502 Bad Gateway</title></html>", "HTML"),
    ("x.pb.xz", lzma.compress(numbered(9)), "xz"),
    ("server.log", b"a line of the log\n" * 1001 + b"goroutine profile: total 1\n1 @ 0x1\n",
     "1000"),
], ids=["zeros", "502", "xz", "deep in a log"])
def test_what_was_meant_as_a_profile_is_skipped_by_name(run, cloud, folder, name, data, cause):
    (folder / name).write_bytes(data)
    (folder / "profile.go").write_text("package profile\n")
    (folder / "cpu.svg").write_text("<svg></svg>")
    (warning,) = json.loads(run(*cloud.flags, "-json", folder, status=0).stdout)["warnings"]
    assert warning["code"] == "unread_file" and name in warning["message"]
    assert cause in warning["message"].partition(name)[2]


@pytest.mark.parametrize("glob, expected", [
    ("2.pprof", [2]), ("b/*.pprof", [2]), ("a/*", [1]), ("*.tar:a/?.pprof", [1]), ("a/**2*", [2]),
    ("a/**", [1, 2]), ("a/**/*.pprof", [1, 2]), ("[[:digit:]].pprof", [1, 2]),
    ("[ab]/[12].*", [1, 2])])
def test_include_matches_any_tail(run, cloud, tmp_path, glob, expected):
    deep = "d/" * 20000 + "e:" * 20000
    (tmp_path / "all.tar").write_bytes(
        tar({"a/1.pprof": numbered(1), "a/b/2.pprof": numbered(2), "xa/12.pprof": numbered(3),
             **{f"{deep}{n}": b"" for n in range(40)}}))
    run(*cloud.flags, "-merge=false", "-include", glob, "all.tar", status=0)
    assert numbers(cloud) == expected


@pytest.mark.parametrize("pack", [tar, zipped])
@pytest.mark.parametrize("name", ["all.zip", "artifact"])
def test_an_archive_at_a_url(run, cloud, web, pack, name):
    web.routes["/" + name] = pack(MEMBERS)
    run(*cloud.flags, "-merge=false", f"{web.url}/{name}", status=0)
    assert numbers(cloud) == [1, 2]


@pytest.mark.parametrize("name, status, requests", [("p.pb.gz", 0, 2), ("profile", 1, 1)])
def test_a_stored_file_is_asked_for_again_and_a_capture_is_not(run, web, name, status, requests):
    replies = [numbered(1), Reply(status=503)]
    web.routes["/" + name] = lambda request: replies.pop()
    run("info", f"{web.url}/{name}", status=status)
    assert len(web.requests) == requests

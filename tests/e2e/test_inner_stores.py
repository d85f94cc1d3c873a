"""Stores and pages of our own, inside the folders, archives and prefixes that are read."""

import json
import shutil

import pytest

import pprof
from native import tool

NOTE = "stored profile(s)"


def write(path, function):
    return pprof.write(path, pprof.make_profile({(function, "main"): [1, 1]}))


@pytest.fixture
def add_store(run, tmp_path):
    def add(name):
        run(f"-local=in/{name}", write(tmp_path / "seed.pb.gz", name), status=0)

    return add


@pytest.fixture(params=["folder", "tar", "piped tar", "prefix"])
def merge(request, run, storage, tmp_path):
    """Merges the folder `in` as one kind of source. Gives the functions' weights, and stderr."""
    def merge_folder(*flags):
        source, stdin = "in", None
        if "tar" in request.param:
            tool("tar", "--sort=name", "-cf", tmp_path / "in.tar", "-C", tmp_path / "in", ".")
            source = "in.tar"
        if request.param == "piped tar":
            source, stdin = "-", (tmp_path / "in.tar").read_bytes()
        if request.param == "prefix":
            source = storage.put_folder(tmp_path / "in", "in/")
        result = run("merge", "-o=out.pb.gz", *flags, source, stdin=stdin, env=storage.env,
                     status=0)
        return weights(pprof.read(tmp_path / "out.pb.gz")), result.stderr

    return merge_folder


def weights(profile):
    return {stack[0]: values[0] for stack, values in pprof.stacks(profile).items()}


def test_stores_before_and_after_other_profiles_are_passed_over(add_store, merge, tmp_path):
    add_store("a")
    write(tmp_path / "in/m.pb.gz", "loose")
    add_store("z")
    found, errors = merge()
    assert found == {"loose": 1}
    assert errors.count(NOTE) == 1 and "passed over 2 " in errors and "skipped" not in errors
    assert merge("-include=z/**")[0] == {"z": 1}


def test_a_source_with_no_other_profile_gives_its_stores(add_store, merge, tmp_path):
    add_store("a")
    add_store("z")
    (tmp_path / "in/notes.txt").write_text("Kept from the old project.\n")
    found, errors = merge()
    assert found == {"a": 1, "z": 1} and NOTE not in errors


def test_a_source_that_is_a_store_is_read_whole(add_store, merge, tmp_path):
    add_store(".")
    write(tmp_path / "in/m.pb.gz", "loose")
    assert merge()[0] == {".": 1, "loose": 1}


@pytest.mark.parametrize("sources", [
    "in in/a", "in/a/ in", "in ./in/a/profiles", "gs://bucket/in/ gs://bucket/in/a/",
    "in/m.pb.gz a.tar", "a.tar in/m.pb.gz"])
def test_a_store_that_is_named_is_read_once(run, add_store, storage, tmp_path, sources):
    add_store("a")
    add_store("ab")
    write(tmp_path / "in/m.pb.gz", "loose")
    storage.put_folder(tmp_path / "in", "in/")
    tool("tar", "-cf", "a.tar", "in/a", cwd=tmp_path)
    run("merge", "-o=out.pb.gz", *sources.split(), env=storage.env, status=0)
    assert weights(pprof.read(tmp_path / "out.pb.gz")) == {"a": 1, "loose": 1}


def test_keep_deployment_reads_every_store(run, cloud, add_store, tmp_path):
    add_store("a")
    write(tmp_path / "in/m.pb.gz", "loose")
    run(*cloud.flags, "-keep_deployment", "-keep_going", "in", status=3)
    assert [weights(upload.profile) for upload in cloud.uploads] == [{"a": 1}]


def test_a_journal_does_not_hide_the_stores_of_a_prefix(run, cloud, add_store, storage, tmp_path):
    for name in ("a", "b"):
        add_store(name)
        (tmp_path / "in" / name / "notes.txt").write_text("Kept from the old project.\n")
        tool("tar", "-cf", f"{name}.tar", name, cwd=tmp_path / "in")
        shutil.rmtree(tmp_path / "in" / name)
        source = storage.put_folder(tmp_path / "in", "in/")
        run(*cloud.flags, "-journal=j", "-merge=false", source, env=storage.env, status=0)
    assert [weights(upload.profile) for upload in cloud.uploads] == [{"a": 1}, {"b": 1}]


@pytest.mark.parametrize("source", ["in/saved", "in/store", "saved.tar", "store.tar"])
def test_our_pages_and_markers_are_not_skipped_files(run, cloud, tmp_path, source):
    run("-local=in/store", "-save=in/saved", write(tmp_path / "p", "f"), status=0)
    for name in ("saved", "store"):
        tool("tar", "-cf", f"{name}.tar", f"in/{name}", cwd=tmp_path)
    result = run(*cloud.flags, "-json", "-verbose", source, status=0)
    assert json.loads(result.stdout)["skipped"] == [] and "skipped" not in result.stderr
    assert len(cloud.uploads) == 1


def test_a_page_of_the_user_s_is_a_skipped_file(run, cloud, tmp_path):
    write(tmp_path / "in/p", "f")
    (tmp_path / "in/index.html").write_text("<!DOCTYPE html>\n<p>Results</p>\n")
    assert len(json.loads(run(*cloud.flags, "-json", "in", status=0).stdout)["skipped"]) == 1

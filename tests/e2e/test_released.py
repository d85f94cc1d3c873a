"""Whatever a release offered keeps working. release.py records it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import journals
import pprof
import release
from native import sanitizer_flags, tool
from profiler_server import Refusal

REPOSITORY = Path(__file__).resolve().parents[2]
JOURNALS = sorted([*release.RELEASED.glob("*/journals/*.journal"),
                   *Path(__file__).parent.glob("stored/journal-3/journals/*.journal")])


@pytest.fixture(params=sorted(release.RELEASED.iterdir()), ids=lambda path: path.name)
def released(request, tmp_path):
    """The folder of a release. Its inputs are copied to tmp_path."""
    for path in request.param.glob("*.pb.gz"):
        shutil.copy(path, tmp_path)
    return request.param


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_commands_and_flags(run, released):
    flags = rows(released / "flags.jsonl")
    for command in {row["command"] for row in flags}:
        today = release.flags_of(run, command)
        own = [row for row in flags if row["command"] == command]
        for row in own:
            promised = {key: row[key] for key in ("from_variable", "default") if row[key]}
            assert promised.items() <= today[row["flag"]].items(), row
            assert row["takes_value"] == today[row["flag"]]["takes_value"], row
        for value in release.SAMPLE_VALUES:
            run(command, "-version", *[f"-{row['flag']}{value}" for row in own
                                       if value in row["accepts"]], status=0)


def test_variables(released):
    """The reference is held to the code by test_packages.py."""
    promised = (released / "variables.txt").read_text().split()
    assert promised and set(promised) <= set(release.variables_of(REPOSITORY))


def test_the_inputs_and_outputs_of_the_action(released):
    promised = (released / "action.txt").read_text().split()
    assert promised and set(promised) <= set(release.action_of(REPOSITORY))


def test_exit_statuses_and_json(run, released):
    for row in rows(released / "outcomes.jsonl"):
        # A copy has come to count once, and -aggregate=sum is the way back.
        has_copy = row["arguments"].count("cpu.pb.gz") > 1
        today = release.outcome_of(run, row["arguments"] + ["-aggregate=sum"] * has_copy)
        assert {key: today.get(key, "gone") for key in row["outcome"]} == row["outcome"], row


def test_its_journal_resumes(run, released, tmp_path):
    shutil.copy(released / "journal", tmp_path)
    shutil.copytree(released / "store", tmp_path / "store")
    [upload] = json.loads(run(*release.JOURNALLED, status=0).stdout)["uploads"]
    assert (upload["status"], upload["attempts"]) == ("already_uploaded", 0)


@pytest.mark.parametrize("change", ["none", "stored meanwhile", "inputs added"])
@pytest.mark.parametrize("journal", JOURNALS,
                         ids=lambda path: f"{path.parents[1].name}-{path.stem}")
def test_its_batch_is_finished(run, certificates, tmp_path, journal, change):
    batch = journals.BATCHES[journal.stem]
    before = json.loads(journal.with_suffix(".json").read_text())
    in_doubt = {request["upload"]: request["time_nanos"] for request in before["requests"]
                if request["failure"] == journals.IN_DOUBT and not batch.doubt_is_a_copy}

    def hold_what_is_in_doubt(call):
        if call.profile.time_nanos in in_doubt.values():
            raise Refusal("ALREADY_EXISTS")

    shutil.copy(journal, tmp_path / "journal")
    expected = batch.left
    with journals.Scene(run, tmp_path, certificates, batch) as scene:
        scene.add(before["inputs"], " ".join(batch.runs))
        if change == "stored meanwhile":
            scene.api.handler = hold_what_is_in_doubt
        if change == "inputs added" and batch.added:
            scene.add(before["inputs"], batch.added)
            expected = batch.then
        # The second run reads what the first has added to the release's journal.
        for _ in range(2):
            result = scene.upload()
            assert result.returncode == 0, result.stderr
            assert sorted(map(journals.describe, scene.api.calls)) == expected
    times = {journals.describe(call): call.profile.time_nanos for call in scene.api.calls}
    assert in_doubt.items() <= times.items()
    assert {call.deployment.labels["version"] for call in scene.api.calls} <= {"first 100%"}


@pytest.mark.parametrize("store", sorted(release.RELEASED.glob("*/download")),
                         ids=lambda path: path.parent.name)
def test_its_download_goes_on(run, tmp_path, store):
    shutil.copytree(store, tmp_path / "download")
    server = release.serve_downloads(store.parent)
    assert release.download(run, server).returncode == 0
    assert [call.request.page_token for call in server.calls] == ["2", "4"]
    # This one starts over, and must know the release's files as the same profiles.
    assert release.download(run, server).returncode == 0
    server.close()
    assert len(list(tmp_path.glob("download/profiles/*.pb.gz"))) == 5


def test_its_store_uploads_again(run, cloud, released):
    run(*cloud.flags, "-keep_deployment", released / "store", status=0)
    [call] = cloud.uploads
    assert (call.deployment.target, call.type) == ("uploaded-profiles", "CPU")
    assert dict(call.deployment.labels) == {"version": "v", "team": "a"}
    assert pprof.stacks(call.profile) == {("work", "main"): [3, 30]}


def test_a_store_is_laid_out_as_its_store(run, released, tmp_path):
    run(*release.JOURNALLED, status=0)
    [theirs] = released.glob("store/profiles/*.json")
    [ours] = tmp_path.glob("store/profiles/*Z" + theirs.name.partition("Z")[2])
    promised, today = [release.flatten(json.loads(path.read_text())) for path in (theirs, ours)]
    assert promised.items() <= today.items()
    assert (pprof.stacks(pprof.read(ours.with_suffix(".pb.gz")))
            == pprof.stacks(pprof.read(theirs.with_suffix(".pb.gz"))))


def test_its_store_takes_more(run, released, tmp_path):
    shutil.copytree(released / "store", tmp_path / "store")
    run("-local=store", "heap.pb.gz", status=0)
    assert (tmp_path / "store/index.html").read_text().count('.pb.gz">') == 2


def test_symbols(binary, released):
    today = release.symbols_of(binary.parent / "libpprofupload.so")
    assert set((released / "symbols.txt").read_text().split()) <= set(today)


def test_its_declarations_agree_with_the_header(released):
    declarations = re.findall(r"^\w+ pprof_upload_\w+\([^;]*;",
                              (released / "pprof_upload.h").read_text(), re.MULTILINE)
    assert declarations
    tool("gcc", "-fsyntax-only", "-Werror", f"-I{REPOSITORY}/include", "-xc", "-",
         input="\n".join(["#include <pprof_upload.h>", *declarations]))


@pytest.mark.parametrize("header", ["released", "current"])
def test_a_program_of_its_time_runs_with_the_library(binary, released, environment, tmp_path,
                                                     header):
    build = binary.parent
    tool("gcc", "-Wall", "-Werror", *sanitizer_flags(build),
         f"-I{released if header == 'released' else REPOSITORY / 'include'}",
         Path(__file__).parent / "programs/first_client.c", "-o", tmp_path / "client",
         f"-L{build}", f"-Wl,-rpath,{build}", "-l:libpprofupload.so.1")
    result = subprocess.run(["./client"], cwd=tmp_path, env=environment, text=True,
                            capture_output=True, timeout=60)
    assert (result.returncode, result.stderr, result.stdout.splitlines()) == (0, "", [
        "0 1 1024 1536", "open a=b", "write context trace_prof1 bytes", "close context",
        "file:// -1 explained"])
    assert pprof.columns(pprof.read(tmp_path / "prof2.pb.gz")) == pprof.CPU
    assert pprof.totals(pprof.read(*tmp_path.glob("store/profiles/*.pb.gz"))) == [3]

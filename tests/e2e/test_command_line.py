"""Help, suggestions, and slips that must not pass."""

import os
import pty
import re

import pytest

import pprof
from conftest import REPOSITORY

COMMANDS = "upload merge info compare run grab download doctor emulator".split()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_leads_with_examples_and_the_usual_flags(run, command):
    text = run("help", command, status=0).stdout
    assert text == run(command, "-help", status=0).stdout
    examples, usual = re.search(r"\n\n(  pprof-upload .*?)\n\nThe usual flags:\n(.*?)\n\n", text,
                                re.S).groups()
    assert 1 <= len(re.findall(r"^  -", usual, re.M)) <= 10
    assert re.findall(r"^  -\w+", text, re.M) == re.findall(r"^  -\w+", usual, re.M)
    flags = re.findall(r"^  (-\w+)", run(command, "-help=all", status=0).stdout, re.M)
    assert len(flags) == len(set(flags)) and set(re.findall(r" (-\w+)", examples)) <= set(flags)


@pytest.mark.parametrize(
    "words, status, expected",
    [("diff a b", 1, "did you mean `pprof-upload compare`?"),
     ("marge a", 1, "`pprof-upload merge`?"),
     ("gone.pprof", 1, "gone.pprof: cannot open: No such file"),
     ("help rnu", 2, "did you mean run?"), ("-keep_going gone.pprof", 1, "gone.pprof: cannot open"),
     ("-local s run -- true", 2, "the command goes first"),
     ("-profiler perf run -- true", 2, "it is a flag of compare, run, and not of upload"),
     ("info -summary s a", 2, "it is a flag of upload, compare, run, grab, and not of info"),
     ("-local -project_id=x a", 2, "-local needs a DIR, but is followed by the flag -project_id"),
     ("merge -o --format=html a", 2, "followed by the flag"), ("-jsno a", 2, "did you mean -json?"),
     ("-heap a", 2, "it is a flag of run,"),
     ("-fail_ovre=1 a", 2, "-fail_over, a flag of compare?")])
def test_a_slip_is_named_before_any_credential_is_sought(run, tmp_path, words, status, expected):
    result = run(*words.split(), status=status)
    assert expected in result.stderr and "credentials" not in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("flag", ["-held", "-mem", "-x", "-flamegraph"])
def test_only_what_is_near_is_suggested(run, flag):
    assert ("did you mean" in run(flag, "a", status=2).stderr) == (flag == "-held")


@pytest.mark.parametrize("name", ["help", "compare", "merge"])
def test_a_command_wins_over_a_file_of_its_name(run, tmp_path, name):
    pprof.write(tmp_path / name)
    run(name, "-local=-json")
    assert not (tmp_path / "-json").exists()
    run("./" + name, "-local=-json", status=0)
    assert len(list(tmp_path.glob("-json/profiles/*.pb.gz"))) == 1


@pytest.mark.parametrize("variables", [{}, {"NO_COLOR": "1"}])
def test_a_terminal_gets_one_line_for_a_batch(start, cloud, tmp_path, variables):
    paths = [pprof.write(tmp_path / f"{i}.pprof") for i in range(3)]
    ours, theirs = pty.openpty()
    assert start(*cloud.flags, "-merge=false", *paths, stderr=theirs, env=variables).wait(60) == 0
    assert re.findall(rb"Uploaded \d", os.read(ours, 65536)) == [b"Uploaded 3"]
    os.close(ours)
    os.close(theirs)


def test_info_tells_stacks_from_samples(run, tmp_path):
    path = pprof.write(tmp_path / "a", pprof.make_profile({("a",): [150, 1], ("b",): [50, 1]}))
    assert re.search(r"stacks +2 distinct", run("info", path, status=0).stdout)


def test_the_reference_lists_each_flag_once(run):
    listed = re.findall(r"^\| `(-\w+)", (REPOSITORY / "docs/reference.md").read_text(), re.M)
    assert sorted(listed) == sorted({flag for command in COMMANDS for flag in re.findall(
        r"^  (-\w+)", run(command, "-help=all").stdout, re.M)})

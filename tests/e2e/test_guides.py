"""Runs the commands of docs/guide-*.md, and checks the output that those pages show.

In a `console` block, "$ " starts a command and "..." stands for output that is left out. Of the
`sh` blocks only the uploads run, with -local in place of the project. So gcloud never runs.
"""

import re
import subprocess

import pytest

from conftest import REPOSITORY

COMMAND = re.compile(r"^\$ ([^\n]*<<EOF\n.*?\nEOF|[^\n]*)\n(.*?)(?=^\$ |\Z)", re.M | re.S)
PROJECT = "-project_id=my-project"
END = "end of a command"
GIT_IDENTITY = {f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER")
                for field, value in (("NAME", "test"), ("EMAIL", "test@example.com"))}


def steps(guide):
    """Returns each command of a guide, with the output that is shown for it."""
    page = (REPOSITORY / f"docs/guide-{guide}.md").read_text()
    found = []
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.M | re.S):
        if language == "console":
            found += COMMAND.findall(block)
        elif language == "sh" and block.startswith("pprof-upload"):
            assert PROJECT in block
            found.append((block.strip().replace(PROJECT, "-local google"), "file://..."))
    for command, _ in found:
        assert not re.search("gcloud|doctor|download|-project_id|://", command), command
        assert "-local" in command or not re.match("pprof-upload (?!info|merge|compare)", command)
    return found


def stable_lines(output, has_timings):
    """Masks what changes from run to run: links, and any timings. Rows of a table of timings,
    which are indented, are left out, since a busy machine changes their order and verdicts."""
    varying = r"file://\S+|[\d.]+" if has_timings else r"file://\S+|\d{4}-\d\d-\d\d"
    return [re.sub(varying, "#", line) for line in output.splitlines()
            if line not in ("", "...") and not re.match(r" +\d", line)]


@pytest.mark.parametrize("guide", ["terminal", "ci", "archive"])
def test_a_guide_does_what_it_shows(guide, binary, environment, tmp_path):
    commands = steps(guide)
    if guide == "ci":
        commands.insert(0, steps("terminal")[0])  # The reader is told to copy its app.py.
    # Each command is followed by its exit status, which stays in $? for a following `echo $?`.
    script = "".join(f'{command}\nstatus=$?; echo "{END} $status"; (exit $status)\n'
                     for command, _ in commands)
    path = f"{binary.parent}:/usr/bin:/bin"
    output = subprocess.run(["bash", "-c", script], cwd=tmp_path, text=True, timeout=300,
                            env={**environment, **GIT_IDENTITY, "PATH": path},
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT).stdout
    results = re.findall(rf"(.*?){END} (\d+)\n", output, re.S)
    assert len(results) == len(commands), output

    has_timings = guide != "archive"
    following = commands[1:] + [("", "")]
    for (command, shown), (printed, status), after in zip(commands, results, following):
        expected_status = after[1].strip() if after[0] == "echo $?" else "0"
        assert status == expected_status, f"{command}\n{printed}"
        lines = stable_lines(printed, has_timings)
        for line in stable_lines(shown, has_timings):
            assert line in lines, f"{command}\n{printed}"
    assert list(tmp_path.glob("google/profiles/*.pb.gz"))

"""-save and -exec beside the upload, and what is shown of a run."""

import json
import os
import pty
import time

import pytest

import pprof
from pprof import make_profile, write
from profiler_server import Refusal


def script(path, body):
    path.write_text("#!/bin/sh\n" + body + "\n")
    path.chmod(0o755)
    return path


def test_every_sink_gets_the_whole_profile(run, cloud, tmp_path):
    script(tmp_path / "hook", 'cat >piped; echo noise; printf "%s\\n" "$@" "$PPROF_UPLOAD_NAME" '
           '"$PPROF_UPLOAD_TYPE" "$PPROF_UPLOAD_SERVICE" >told')
    result = run(*cloud.flags, "-service=svc", "-save=out", "-exec=./hook 'a b' $HOME;ls",
                 write(tmp_path / "p"), status=0)
    *words, name, kind, service = (tmp_path / "told").read_text().splitlines()
    assert (words, kind, service) == (["a b", "$HOME;ls"], "CPU", "svc")
    data = cloud.calls[0].request.profile.profile_bytes
    assert (tmp_path / "piped").read_bytes() == data
    assert (tmp_path / f"out/{name}.pb.gz").read_bytes() == data
    assert "work" in (tmp_path / f"out/{name}.html").read_text() and "noise" not in result.stdout


def test_a_failing_sink_starves_no_other(run, cloud, tmp_path):
    paths = [write(tmp_path / "p")] * 2
    result = run(*cloud.flags, "-merge=false", "-exec=false", "-save=a", *paths, status=1)
    assert "exit status 1" in result.stderr
    assert "same command again" in result.stderr and "What arrived: https://" in result.stderr
    assert len(cloud.uploads) == len(list(tmp_path.glob("a/*.pb.gz"))) == 2
    run(*cloud.flags, "-merge=false", "-exec=true", "-save=a", *paths, status=0)
    assert len(cloud.uploads) == len(list(tmp_path.glob("a/*.pb.gz"))) == 2

    def handler(call):
        raise Refusal("PERMISSION_DENIED", "no")
    cloud.api.handler = handler
    run(*cloud.flags, "-merge=false", "-save=b", *paths, status=1)
    assert len(cloud.calls) == 3 and len(list(tmp_path.glob("b/*.pb.gz"))) == 2


def test_local_sinks_need_no_project(run, tmp_path):
    assert not run("-upload=false", "-save=out", write(tmp_path / "p"), status=0).stdout
    assert [pprof.totals(pprof.read(path)) for path in tmp_path.glob("out/*.pb.gz")] == [[1, 1]]


def test_the_summary_is_appended_and_the_link_opened(run, cloud, tmp_path):
    (tmp_path / "summary").write_text("earlier\n")
    browser = script(tmp_path / "browser", 'echo "$1" >opening; mv opening opened')
    link = run(*cloud.flags, "-summary=summary", "-open", write(tmp_path / "p"),
               env={"BROWSER": browser}, status=0).stdout
    text = (tmp_path / "summary").read_text()
    assert text.startswith("earlier\n") and link.strip() in text and "work" in text
    deadline = time.monotonic() + 30
    while not (tmp_path / "opened").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert (tmp_path / "opened").read_text() == link


def test_a_terminal_gets_a_progress_bar(run, cloud, tmp_path):
    def shown(env):
        ours, theirs = pty.openpty()
        run(*cloud.flags, "-merge=false", "-rate=400", *[write(tmp_path / "p")] * 4,
            stderr=theirs, env=env, status=0)
        text = os.read(ours, 65536).decode()
        os.close(ours), os.close(theirs)
        return text
    assert " left" in shown({}) and "\x1b" not in shown({"NO_COLOR": "1"})


def test_info_describes_each_input(run, tmp_path):
    write(tmp_path / "a", make_profile({("f\x1b[2J", "g", "f\x1b[2J"): [2, 20], (7, "g"): [1, 5]},
                                       time_nanos=10**18, duration_nanos=10**9))
    write(tmp_path / "b", make_profile(columns=["widgets/count"]))
    text = run("info", "a", "b", status=0).stdout
    assert "CPU (from the column cpu)" in text and "needs -type" in text and "\x1b" not in text
    first, second = json.loads(run("info", "-json", "a", "b", status=0).stdout)["profiles"]
    assert [column["total"] for column in first["columns"]] == [3, 25]
    assert (first["time"], first["duration_nanos"]) == ("2001-09-09T01:46:40.000000Z", 10**9)
    assert [(row["flat"], row["cum"]) for row in first["top_cum"]] == [(0, 25), (20, 20), (5, 5)]
    assert first["symbolized"] == round(65 / 70, 4) and second["type"] is None


@pytest.mark.parametrize("command, status, words", [
    ("sh -c 'cat > \"$0\"' 'a $b'", 0, ""), ("sh -c 'exit 7'", 1, "exit status 7"),
    ("sh -c 'kill $$'", 1, "exit status 143"), ("no-such-program", 1, "cannot run")])
def test_exec_knows_the_exit_status_when_sigchld_is_ignored(run, tmp_path, command, status, words):
    result = run("-upload=false", "-exec", command, pprof.write(tmp_path / "p"), status=status,
                 launcher=["env", "--ignore-signal=CHLD"])
    assert words in result.stderr and (tmp_path / "a $b").exists() == (status == 0)

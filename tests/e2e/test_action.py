"""The scripts of the GitHub Action."""

import re
import shutil
import subprocess

import pytest

import pprof
from conftest import REPOSITORY
from storage_server import StorageServer


@pytest.fixture
def action(binary, environment, tmp_path):
    """Runs the script with these inputs, and returns what it printed."""
    def run_action(status=0, env=None, script="action.sh", **inputs):
        variables = {"INPUT_PROGRAM": str(binary), "RUNNER_TEMP": str(tmp_path),
                     "GITHUB_OUTPUT": "outputs", "GITHUB_STEP_SUMMARY": "summary",
                     **{"INPUT_" + name.upper(): value for name, value in inputs.items()}}
        result = subprocess.run([REPOSITORY / "scripts" / script], cwd=tmp_path, text=True,
                                env=environment | variables | (env or {}), capture_output=True)
        assert result.returncode == status, result.stderr
        return result.stdout
    return run_action


def test_inputs_are_passed_on_unevaluated(action, cloud, tmp_path):
    name = "-a [b] $(touch evaluated).pprof"
    pprof.write(tmp_path / name)
    link = action(sources=f"{name}\r\n\n", service="ci", service_version="`v1`",
                  flags="\n".join(cloud.flags))
    assert re.fullmatch(rf"links<<(.+)\n{re.escape(link)}\1\n", (tmp_path / "outputs").read_text())
    assert "work" in (tmp_path / "summary").read_text() and not (tmp_path / "evaluated").exists()
    deployment = cloud.uploads[0].deployment
    assert (deployment.target, deployment.labels["version"]) == ("ci", "`v1`")


def test_globs_and_flags_with_spaces(action, cloud, tmp_path):
    for name in ("a b/x.pprof", "a b/deep/y.pprof", "a b/z.out"):
        pprof.write(tmp_path / name)
    flags = ["-label a=1 2 -fit -zone eu", "-label 'b=3 -x' -merge=false", "-label=c=4 -y"]
    action(sources="a b/**/*.pprof", flags="\n".join(cloud.flags + flags))
    assert len(cloud.uploads) == 2
    assert {"a": "1 2", "b": "3 -x", "c": "4 -y", "zone": "eu"}.items() <= dict(
        cloud.uploads[0].deployment.labels).items()
    action(status=1, sources="*.nothing", flags="\n".join(cloud.flags))


def test_a_pull_request_is_compared_with_what_main_stored(action, cloud, tmp_path):
    (tmp_path / "go.mod").write_text("module example.com/work\n")
    shutil.copy(REPOSITORY / "bench/subjects/work_test.go", tmp_path)
    inputs = {"run": "go test -bench='Work|None' -benchtime=200ms -count=2", "runs": "2"}
    action(**inputs, flags="\n".join(cloud.flags), env={"HOT_ROUNDS": "2"})
    assert [call.type for call in cloud.uploads] == ["CPU"]
    stored = re.match("profiles=(.*)", (tmp_path / "outputs").read_text())[1]
    storage = StorageServer()
    table = action(status=4, **inputs, upload="false", fail_over="10%",
                   baseline=storage.put_folder(tmp_path / stored, "main/"),
                   env={"HOT_ROUNDS": "200", **storage.env})
    storage.close()
    assert "CPU per operation of BenchmarkWork: 4 run(s) before and 4 after" in table
    assert re.search(r"\(total\)\n.*work\.hot\n", table) and len(cloud.uploads) == 1
    assert "Regression" in (tmp_path / "summary").read_text()


def test_a_cached_program_is_not_built_again(action, binary, tmp_path):
    (tmp_path / "pprof-upload-program").mkdir()
    shutil.copy(binary, tmp_path / "pprof-upload-program/pprof-upload")
    action(script="action-build.sh")
    action(program="", sources=str(pprof.write(tmp_path / "a.pprof")), flags="-local store")
    assert (tmp_path / "store").exists() and not (tmp_path / "pprof-upload-build").exists()

"""What must not reach a log, a page or a profile."""

import gzip
import json
import re

import pytest

import pprof
from pprof import make_profile, write
from web import Reply

PROFILE = pprof.encode(make_profile({(0x1000, "main"): [1, 1]}))


def everything(result, *folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return b"\n".join([result.stdout.encode(), result.stderr.encode(),
                       *(bytes(path) + b"\n" + (gzip.decompress(path.read_bytes())
                                                if path.suffix == ".gz" else path.read_bytes())
                         for path in files)])


@pytest.mark.parametrize("target", ["p?token=SECRET&seconds=1", "p.pb.gz?X-Goog-Signature=SECRET",
                                    "p?SECRET", "p#SECRET"])
@pytest.mark.parametrize("reply", [PROFILE, b"no profile", Reply(status=403)],
                         ids=["good", "bad", "refused"])
def test_a_url_s_secrets_are_shown_nowhere(run, web, tmp_path, home, target, reply):
    web.routes.update({"/p": reply, "/p.pb.gz": reply})
    result = run("-local=store", "-save=saved", "-summary=summary", "-journal=journal", "-json",
                 "-verbose", f"http://me:SECRET@{web.address}/{target}",
                 status=0 if reply is PROFILE else 1)
    assert web.requests[0].target == "/" + target.partition("#")[0]
    shown = everything(result, tmp_path, home)
    assert b"SECRET" not in shown and f"http://{web.address}/p".encode() in shown


@pytest.mark.parametrize("source", [
    "ftp://me:SECRET@127.0.0.1/p?key=SECRET", "me:SECRET@127.0.0.1:1/p", "s3://b/p?sig=SECRET",
    "http://me:SEC/RET@127.0.0.1:1/p", "http://127.0.0.1:99999/?token=SECRET"])
def test_nor_are_those_of_a_mistyped_url(run, tmp_path, source):
    for command in ["info", source], ["info", "-base", source, write(tmp_path / "p")], [
            "doctor", source]:
        result = run(*command)
        assert result.returncode and not re.search("SEC|RET", result.stdout + result.stderr)


def test_grab_hides_them_too(run, web, tmp_path):
    web.routes["/a/profile"] = PROFILE
    result = run("grab", "-cpu", "-json", "-verbose", "-local=store", "-keep_going",
                 *(f"-component={name}=http://me:SECRET@{web.address}/{name}?key=SECRET"
                   for name in "ab"), status=3)
    assert b"SECRET" not in everything(result, tmp_path)


@pytest.mark.parametrize("name", ["::error::X", "  ::stop-commands::X", "##[error]X",
                                  "a ##vso[task.complete]", "\n::error::X"])
def test_a_name_is_no_command_to_a_ci_runner(run, tmp_path, name):
    write(tmp_path / name, make_profile({(name,): [1]}, ["samples/count"]))
    (tmp_path / (name + "-bad")).write_bytes(b"\x1f\x8b\x08")
    for flags in ["info"], ["info", "-json"], ["-local=store",
                                               "-json"], ["-local=store", "-dry_run"]:
        result = run(*flags, "-verbose", "-keep_going", name, name + "-bad", status=3)
        assert not re.search(r"^\s*::|##\w*\[", result.stdout + result.stderr, re.MULTILINE)
        assert "-json" not in flags or json.loads(result.stdout)["skipped"][0]["source"] == (
            name + "-bad")

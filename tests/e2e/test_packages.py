"""What is shipped: the .deb, the manual and the completions. tests/release has the tarballs."""

import os
import pty
import re
import select
import subprocess

import pytest

import pprof
from conftest import REPOSITORY

BUILD = REPOSITORY / "build"
DESCRIBED = BUILD / "described"


def output(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def test_the_deb_uploads_outside_the_checkout(cloud, environment, tmp_path):
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    package, = tmp_path.glob("*.deb")
    output("dpkg-deb", "-x", package, tmp_path / "root")
    prefix = tmp_path / "root/usr"
    program = prefix / "bin/pprof-upload"
    link = output(program, *cloud.flags, pprof.write(tmp_path / "cpu"), cwd="/", env=environment)
    assert link.startswith("https://console.cloud.google.com/")
    assert pprof.stacks(cloud.uploads[0].profile) == pprof.stacks(pprof.make_profile())
    assert "RUNPATH" not in output("readelf", "-d", program)
    for pattern in ("share/man/man1/pprof-upload.1.gz", "share/bash-completion/*/pprof-upload",
                    "share/zsh/*/_pprof-upload", "share/fish/*/pprof-upload.fish",
                    "include/pprof_upload.h", "lib/**/libpprof*upload.so"):
        assert list(prefix.glob(pattern)), pattern
    # These come from the system, with its security updates.
    depends = output("dpkg-deb", "-f", package, "Depends")
    assert all(name in depends for name in ("libcurl4", "libssl3", "libgrpc", "ca-certificates"))


def test_the_reference_is_current():
    committed = (REPOSITORY / "docs/reference.md").read_text()
    assert committed == (DESCRIBED / "reference.md").read_text(), (
        "run: cmake --build build --target reference")


def test_the_reference_names_every_variable_that_is_read():
    sources = [path for folder in ("src", "auth", "cmd")
               for path in (REPOSITORY / folder).rglob("*.c")]
    read = {name for path in sources for name in re.findall(r'ppu_env\("(\w+)"', path.read_text())}
    named = set(re.findall(r"\w+", (DESCRIBED / "reference.md").read_text().upper()))
    assert read and {name.upper() for name in read} <= named


def test_the_reference_names_every_exit_status():
    statuses = re.search(r"enum \{ (EXIT_DONE.*) \}", (REPOSITORY / "cmd/cli.h").read_text())[1]
    listed = re.findall(r"^\| `(\d+)` \|", (DESCRIBED / "reference.md").read_text(), re.M)
    assert listed == [str(status) for status, _ in enumerate(statuses.split(","))] + ["125"]


def test_the_man_page_renders_with_every_flag(run):
    page = subprocess.run(["man", "--warnings", "-l", DESCRIBED / "pprof-upload.1"], text=True,
                          capture_output=True, env={"PATH": "/usr/bin:/bin", "MANWIDTH": "100"})
    assert page.returncode == 0 and not page.stderr
    flags = re.findall(r"^  (-\w+)", run("-help=all", status=0).stdout, re.M)
    assert flags and set(flags) <= set(re.findall(r"-\w+", page.stdout))


def complete_in_bash(line, **options):
    words = re.findall(r"=|[^ =]+", line)
    script = ('source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              '$(complete -p pprof-upload | grep -o "_pprof\\w*"); echo "${COMPREPLY[@]}"')
    return output("bash", "-c", script, "bash", DESCRIBED / "pprof-upload.bash", *words, **options)


def complete_in_fish(line, **options):
    script = "source $argv[1]; complete -C $argv[2] | cut -f1"
    return output("fish", "-c", script, DESCRIBED / "pprof-upload.fish", line, **options)


def complete_in_zsh(line, **options):
    """zsh completes only at a terminal. The program's name is made to print its arguments."""
    ours, theirs = pty.openpty()
    zsh = subprocess.Popen(["zsh", "-fi"], stdin=theirs, stdout=theirs, stderr=theirs,
                           start_new_session=True, **options)

    def type_until(keys, pattern):
        os.write(ours, keys.encode())
        shown = ""
        while not (found := re.search(pattern, shown)):
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 4096).decode()
        return found

    try:
        type_until(f"fpath=({DESCRIBED} $fpath); autoload compinit; compinit -Du; PS1=re''ady; "
                   "pprof-upload() { print -r got''=$* :end }\n", "ready")
        return type_until(f"{line}\t\n", "got=(.*) :end")[1].split()[-1]
    finally:
        zsh.kill()
        zsh.wait()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize("complete", [complete_in_bash, complete_in_zsh, complete_in_fish])
def test_completions(complete, environment, tmp_path):
    (tmp_path / "cpu.pprof").touch()
    for typed, wanted in {"emul": "emulator", "-project_": "-project_id", "merge -forma": "-format",
                          "-type=conte": "contention", "info -type wa": "wall",
                          "info cpu.p": "cpu.pprof", "-journal cpu.p": "cpu.pprof"}.items():
        offered = complete(f"pprof-upload {typed}", cwd=tmp_path, env=environment).split()
        assert len(offered) == 1 and offered[0].rstrip("=").endswith(wanted), (typed, offered)

"""What a release offers, as data. After a release, record it with

    /usr/bin/python3 tests/e2e/release.py SOURCE_FOLDER BUILD_FOLDER

which fills released/VERSION. test_released.py holds every later build to it.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pprof
from native import tool

RELEASED = Path(__file__).parent / "released"
# Which of these a flag accepts shows its kind. "" is the flag without a value.
SAMPLE_VALUES = ("", "=", "=false", "=7", "=0.5", "=1h30m", "=2MiB", "=cpu", "=a=b")
FLAG_LINE = re.compile(r"  -(\w+)(?:, -(\w+))?(?:[ ]?(\[=\w+\]|[^\s*]+))?( \*)?(?:\s\s+|$)")
VARYING = {"name", "link", "size", "upload_size", "error", "hint", "reason", "type_reason", "time",
           "time_nanos"}
SAME = ["-service_version=v", "-json"]
JOURNALLED = [*SAME, "-local=store", "-journal=journal", "-label=team=a", "cpu.pb.gz"]
SCENARIOS = [
    JOURNALLED,
    [*SAME, "-project_id=some-project", "-dry_run", "cpu.pb.gz", "heap.pb.gz"],
    [*SAME, "-upload=false", "-save=saved", "cpu.pb.gz"],
    [*SAME, "-local=other", "-keep_going", "heap.pb.gz", "absent"],
    [*SAME, "-local=other", "absent"],
    ["-json", "-no_such_flag"],
    ["info", "-json", "cpu.pb.gz", "heap.pb.gz"],
    ["merge", "-o=-", "-format=folded", "cpu.pb.gz", "cpu.pb.gz"],
    ["run", "-upload=false", "-save=saved", "-profiler=gperftools", "--", "sh", "-c", "exit 9"],
    ["run", "-no_such_flag"],
    ["download"],
]


def commands_of(run):
    listing = run("-help").stdout.partition("Other commands")[2].partition("\n\n")[0]
    return ["upload", *re.findall(r"^  (\w+)", listing, re.MULTILINE)]


def flags_of(run, command):
    """{name: what -help says of it}"""
    flags = {}
    for entry in re.split(r"\n(?=  -|\n)", run(command, "-help").stdout):
        if found := FLAG_LINE.match(entry):
            default = re.search(r"\(default\s+([^\s,;)]+)\)", entry)
            for name in filter(None, found.group(1, 2)):
                flags[name] = {"takes_value": bool(found[3]), "from_variable": bool(found[4]),
                               "default": default and default[1]}
    return flags


def kind_of(run, command, flag):
    accepted = [value for value in SAMPLE_VALUES
                if run(command, "-version", f"-{flag}{value}").returncode == 0]
    # Text is checked later, so that it parses promises nothing.
    is_text = "=a=b" in accepted
    return {"is_text": is_text, "accepts": [v for v in accepted if not (is_text and v)]}


def variables_of(source):
    table = (source / "docs/reference.md").read_text().partition("\n## Environment")[2]
    return sorted(name for cell in re.findall(r"^\| `(.*?)`", table, re.MULTILINE)
                  for name in cell.split(", "))


def symbols_of(library):
    return sorted(tool("nm", "-D", "--defined-only", "--format=just-symbols", library).split())


def flatten(value, path=""):
    """{path: value} of JSON. Of wording, names, times and sizes, only the type is kept."""
    if isinstance(value, (dict, list)):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, part in parts for k, v in flatten(part, f"{path}/{key}").items()}
    varies = path.rpartition("/")[2] in VARYING and path.count("/") <= 3
    return {path: type(value).__name__ if varies else value}


def outcome_of(run, arguments):
    result = run(*arguments)
    is_json = result.stdout.startswith("{")
    return {"status": result.returncode,
            **(flatten(json.loads(result.stdout)) if is_json else {"stdout": result.stdout})}


def write_inputs(folder):
    when = {"time_nanos": 1_700_000_000 * 10**9, "duration_nanos": 10**9}
    pprof.write(folder / "cpu.pb.gz", pprof.make_profile({("work", "main"): [3, 30]}, **when))
    pprof.write(folder / "heap.pb.gz",
                pprof.make_profile({("grow", "main"): [1, 2, 3, 4]}, pprof.HEAP, **when))


def record(source, build, scratch):
    def run(*arguments):
        return subprocess.run([build / "pprof-upload", *arguments], cwd=scratch, text=True,
                              stdin=subprocess.DEVNULL, capture_output=True,
                              env={"HOME": scratch, "PATH": "/usr/bin", "NO_GCE_CHECK": "true"})

    folder = RELEASED / run("-version").stdout.split()[1]
    folder.mkdir(exist_ok=True)
    rows = [{"command": command, "flag": name, **flag, **kind_of(run, command, name)}
            for command in commands_of(run) for name, flag in flags_of(run, command).items()]
    write_inputs(scratch)
    outcomes = [{"arguments": words, "outcome": outcome_of(run, words)} for words in SCENARIOS]
    for name, lines in (("flags", rows), ("outcomes", outcomes)):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    for name, words in (("variables", variables_of(source)),
                        ("symbols", symbols_of(build / "libpprofupload.so"))):
        (folder / f"{name}.txt").write_text("\n".join(words) + "\n")
    for path in (source / "include/pprof_upload.h", scratch / "journal", *scratch.glob("*.pb.gz")):
        shutil.copy(path, folder)
    shutil.copytree(scratch / "store", folder / "store", ignore=shutil.ignore_patterns("*Z-*.html"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        record(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), Path(empty))

"""What a release offers, as data. After a release, record it with

    /usr/bin/python3 tests/e2e/release.py SOURCE_FOLDER BUILD_FOLDER

which fills released/VERSION. test_released.py holds every later build to it.
"""

import functools
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import journals
import keys
import pprof
from native import tool
from profiler_server import ProfilerServer, Refusal, api

RELEASED = Path(__file__).parent / "released"
# Which of these a flag accepts shows its kind. "" is the flag without a value.
SAMPLE_VALUES = ("", "=", "=false", "=7", "=0.5", "=1h30m", "=2MiB", "=cpu", "=a=b")
FLAG_LINE = re.compile(r"  -(\w+)(?:, -(\w+))?(?:[ ]?(\[=\w+\]|[^\s*]+))?( \*)?(?:\s\s+|$)")
VARYING = {"name", "link", "size", "upload_size", "error", "hint", "reason", "type_reason", "time",
           "time_nanos", "message"}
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
    [*SAME, "-local=other", "empty.pb.gz"],
    [*SAME, "-local=other", "-strict", "empty.pb.gz"],
    ["-json", "-project_id=some-project", "-dry_run", "-layout={service}-{version}.pb.gz",
     "api-1.pb.gz", "web-2.pb.gz"],
    # A task of a later release must take the same share, or its journal would be of no use.
    *[["-json", "-project_id=some-project", "-dry_run", "-layout={service}-{version}.pb.gz",
       f"-shard={index}/3", "api-1.pb.gz", "web-2.pb.gz"] for index in range(3)],
    ["merge", "-o=-", "-format=folded", "-tagfocus=user=ann", "-hide=main", "api-1.pb.gz"],
    ["merge", "-o=-", "-format=folded", "-tagignore=user=ann", "api-1.pb.gz"],
    *[["compare", "-json", "-fail_over=10%", *["-base=api-1.pb.gz"] * 5, *[after] * 5]
      for after in ("api-1.pb.gz", "web-2.pb.gz")],
    ["compare", "api-1.pb.gz"],
]


def commands_of(run):
    listing = run("-help").stdout.partition("Other commands")[2].partition("\n\n")[0]
    return ["upload", *re.findall(r"^  (\w+)", listing, re.MULTILINE)]


def flags_of(run, command):
    """{name: what -help says of it}"""
    flags = {}
    for entry in re.split(r"\n(?=  -|\n)", run(command, "-help=all").stdout):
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


def action_of(source):
    """The names of the GitHub Action's inputs and outputs."""
    sections = re.findall(r"^(inputs|outputs):\n((?: .*\n)*)", (source / "action.yml").read_text(),
                          re.MULTILINE)
    return sorted(f"{section}.{name}" for section, text in sections
                  for name in re.findall(r"^  ([\w-]+):", text, re.MULTILINE))


def symbols_of(library):
    return sorted(tool("nm", "-D", "--defined-only", "--format=just-symbols", library).split())


def flatten(value, path=""):
    """{path: value} of JSON. Of wording, names, times, sizes and estimates, it keeps the type."""
    if isinstance(value, (dict, list)):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, part in parts for k, v in flatten(part, f"{path}/{key}").items()}
    if re.search(r"_interval/\d$", path):
        return {path: "number" if isinstance(value, (int, float)) else value}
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
    pprof.write(folder / "empty.pb.gz", pprof.make_profile({}, **when))
    for name, count in (("api-1", 2003), ("web-2", 4001)):
        samples = [(("work", "main"), [count, count * 10**7], {"user": "ann"}),
                   (("rest", "main"), [3001, 3001 * 10**7])]
        pprof.write(folder / f"{name}.pb.gz",
                    pprof.make_profile(samples, **{**when, "duration_nanos": count * 10**8}))


def serve_downloads(folder):
    """A server that lists the release's CPU profile five times, two to a page."""
    server = ProfilerServer()
    server.page_size = 2
    server.stored.extend(
        api.Profile(name=f"projects/some-project/profiles/{number}", profile_type=1,
                    deployment={"project_id": "some-project", "target": "api",
                                "labels": {"version": "v", "zone": "eu"}},
                    start_time={"seconds": 1_700_000_000 + number},
                    profile_bytes=(folder / "cpu.pb.gz").read_bytes()) for number in range(5))
    return server


def download(run, server):
    return run("download", "-project_id=some-project", "-plaintext", f"-api_addr={server.address}",
               "-o=download")


def record_download(run, scratch, folder):
    def refuse_after_one_page(call):
        if call.request.page_token:
            raise Refusal("PERMISSION_DENIED")

    server = serve_downloads(scratch)
    server.handler = refuse_after_one_page
    assert download(run, server).returncode == 1
    server.close()
    shutil.copytree(scratch / "download", folder / "download")


def record_journals(run, scratch, folder):
    certificates = keys.Certificates(scratch)
    (folder / "journals").mkdir()
    for name, batch in journals.BATCHES.items():
        (scratch / name).mkdir()
        journals.record(functools.partial(run, cwd=scratch / name), scratch / name, certificates,
                        batch, folder / f"journals/{name}.journal")


def record(source, build, scratch):
    def run(*arguments, cwd=scratch, env=None):
        env = {"HOME": scratch, "PATH": "/usr/bin", "NO_GCE_CHECK": "true", **(env or {})}
        return subprocess.run([build / "pprof-upload", *arguments], cwd=cwd, env=env, text=True,
                              stdin=subprocess.DEVNULL, capture_output=True)

    folder = RELEASED / run("-version").stdout.split()[1]
    folder.mkdir(exist_ok=True)
    rows = [{"command": command, "flag": name, **flag, **kind_of(run, command, name)}
            for command in commands_of(run) for name, flag in flags_of(run, command).items()]
    write_inputs(scratch)
    outcomes = [{"arguments": words, "outcome": outcome_of(run, words)} for words in SCENARIOS]
    for name, lines in (("flags", rows), ("outcomes", outcomes)):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    for name, words in (("variables", variables_of(source)), ("action", action_of(source)),
                        ("symbols", symbols_of(build / "libpprofupload.so"))):
        (folder / f"{name}.txt").write_text("\n".join(words) + "\n")
    for path in (source / "include/pprof_upload.h", scratch / "journal", *scratch.glob("*.pb.gz")):
        shutil.copy(path, folder)
    shutil.copytree(scratch / "store", folder / "store", ignore=shutil.ignore_patterns("*Z-*.html"))
    record_download(run, scratch, folder)
    record_journals(run, scratch, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        record(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), Path(empty))

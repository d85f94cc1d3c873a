"""Real profiles from public projects, against the results that the corpus lists."""

import csv
import json
import shutil

import pprof


def expected_rows(corpus):
    with open(corpus / "EXPECTED.tsv", encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert rows
    for row in rows:
        if row["file"] == "go-heap/parca-alloc-delta.pb.gz":
            # It is an answer to allocs?seconds=, whose in-use columns are only differences.
            row.update(type="HEAP_ALLOC", totals=row["totals"].partition(" inuse")[0])
    return [row for row in rows if shutil.which("perf") or not row["file"].endswith("perf.data")]


def mismatches(run, source, row, output):
    """Yields a line for each way in which the program disagrees with the row."""
    if row["type"] == "refused":
        result = run("-local", "uploads", "-service", "app", source)
        if result.returncode != 1:
            yield f"exit status {result.returncode}, expected a refusal"
        return
    described, = json.loads(run("info", "-json", source, status=0).stdout)["profiles"]
    if row["type"] not in ("-", described["type"]):
        yield f"type {described['type']}, expected {row['type']}"
    run("merge", "-o", output, source, status=0)
    profile = pprof.read(output)
    names = [column.partition("/")[0] for column in pprof.columns(profile)]
    totals = dict(zip(names, pprof.totals(profile)))
    if totals != {column["name"]: column["total"] for column in described["columns"]}:
        yield f"info and merge disagree: {described['columns']} and {totals}"
    for pair in row["totals"].split() if row["totals"] != "-" else []:
        name, _, total = pair.partition("=")
        if totals.get(name) != int(total):
            yield f"{name}={totals.get(name)}, expected {total}"


def test_every_file_gives_its_type_and_totals(run, corpus, tmp_path):
    found = [f"{row['file']}: {mismatch}" for row in expected_rows(corpus)
             for mismatch in mismatches(run, corpus / row["file"], row, tmp_path / "out.pb")]
    assert found == []


def test_the_ior_recording_gives_its_stacks(run, corpus, tmp_path):
    run("merge", "-o", "out.folded", "-fields", "comm,path,tracepoint", "-sample_index", "count",
        "-ior_names", corpus / "ior/names.txt", corpus / "ior/made-up.ior.zst", status=0)
    expected = corpus / "ior/made-up.comm-path-tracepoint.by-count.folded"
    assert (tmp_path / "out.folded").read_bytes() == expected.read_bytes()


def test_the_go_trace_is_named(run, corpus):
    result = run("info", corpus / "not-pprof/go-execution-trace.out", status=1)
    assert "Go execution trace" in result.stderr


def test_only_flawed_files_get_a_warning(run, corpus):
    """The unnamed ones were recorded without names, and their binaries are not in the corpus."""
    unnamed = ("ebpf/parca-partly", "go-text/block-", "go-text/gobench-", "go-text/godoc-",
               "gperftools/", "jemalloc/", "perf-data/", "quirks/cpu-without-", "r/")
    others = {"go-cpu/no-samples.pb.gz": ["empty"],
              # Its 15 lines hold 659 of the 47 million allocations that its header counts.
              "go-text/gobench-heap.txt": ["truncated", "unnamed"],
              # Go's threadcreate profile never has names.
              "go-text/godoc-thread.txt": [],
              "go-heap/conprof-diff.pb.gz": ["negative_values"]}
    files = [row["file"] for row in expected_rows(corpus) if row["type"] != "refused"]
    for file in [*files, "series-parca-heap", "series-profefe-cpu", "go-other"]:
        result = run("-local=store", "-dry_run", "-force", "-json", corpus / file)
        report = json.loads(result.stdout)
        expected = others.get(file, ["unnamed"] if file.startswith(unnamed) else [])
        # This machine may have another build of a binary at its recorded path.
        codes = [warning["code"] for warning in report["warnings"]]
        assert [code for code in codes if code != "no_symbols"] == expected, file

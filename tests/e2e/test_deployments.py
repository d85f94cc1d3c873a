"""-layout and -keep_deployment: a deployment for each profile."""

import calendar
import json
import re

import pytest

import pprof
from archives import (LAYOUT, MINUTE, START, arrivals, dated, hourly, profile, services, tar,
                      write_all)
from profiler_server import Refusal

WINDOWS = (LAYOUT, "-keep_time", "-merge_window=1h")


def labels_of(call):
    return dict(call.deployment.labels)


@pytest.mark.parametrize("source", ["in", "in/", ".", "in.tgz", "list", "url"])
def test_services_and_times_come_from_paths(run, cloud, web, tmp_path, source):
    files = services()
    write_all(tmp_path / "in", files | {"README.md": b"# About these\n"})
    web.routes["/a.tgz"] = tar(files)
    if source == "in.tgz":
        (tmp_path / source).write_bytes(tar({"./" + name: data for name, data in files.items()}))
    sources = {"list": ["-files_from=-"], "url": [web.url + "/a.tgz"]}.get(source, [source])
    result = run(*cloud.flags, *WINDOWS, "-service=ignored", *sources, status=0,
                 env={"TZ": "JST-9"}, stdin="".join(f"in/{name}\n" for name in files))
    assert arrivals(cloud.uploads) == hourly()
    assert len({labels_of(call)["version"] for call in cloud.uploads}) == 1
    assert sorted(re.findall(r"/(\w+);type=CPU", result.stdout)) == ["api", "db", "web"]


def test_captures_win_over_flags_and_the_file(run, cloud, tmp_path):
    own = profile("f", time_nanos=START - 600 * MINUTE)
    write_all(tmp_path / "in", {dated("eu/1.2:a b/main", 5, "WALL.pb"): own})
    result = run(*cloud.flags,
                 "-layout={zone}/{version}/{label:branch}/{time:%F}/{time:%H%M}-{type}.*",
                 "-zone=us", "-service_version=0", "-label=branch=x", "-label=team=t", "-type=cpu",
                 "-service=s", "-keep_time", "-json", "in", status=0)
    expected = {"zone": "eu", "version": "1.2:a b", "branch": "main", "team": "t"}
    assert (labels_of(cloud.uploads[0]), cloud.uploads[0].type) == (expected, "WALL")
    assert arrivals(cloud.uploads) == [("s", 5, {"f": 10})]
    upload, = json.loads(result.stdout)["uploads"]
    assert (upload["labels"], upload["version"]) == (expected, "1.2:a b")


@pytest.mark.parametrize("flags", [[], ["-merge=false"], ["-merge_window=1d"], ["-aggregate=last"]])
def test_nothing_is_merged_across_deployments(run, cloud, tmp_path, flags):
    same = profile("f", time_nanos=START)
    write_all(tmp_path / "in", {f"{service}/{version}/cpu.pb": same
                                for service in "ab" for version in "12"})
    for _ in range(2):
        result = run(*cloud.flags, "-layout={service}/{version}/*", "-keep_time", "-journal=j",
                     *flags, "in", status=0)
        assert len(result.stdout.split()) == 4
    assert sorted((call.deployment.target, labels_of(call)["version"], call.profile.time_nanos,
                   pprof.totals(call.profile)) for call in cloud.uploads) == [
        (service, version, START, [10, 10]) for service in "ab" for version in "12"]


@pytest.mark.parametrize("layout, path, service, moment", [
    ("{service}/**", "api/deep/er/x.pb", "api", None),
    ("{service}/**/*.pb", "api/x.pb", "api", None),
    ("**/{service}/*", "deep/api/x.pb", "api", None),
    ("in/{service}-[0-9]?.pb", "my-api-12.pb", "my-api", None),
    ("{service}_{time:%s}.pb", "a_b_1700000000.pb", "a_b", (2023, 11, 14, 22, 13, 20)),
    ("{service}/{time:%Y%m%dT%H%M%S%z}*", "a/20240229T010203+0100.pb", "a", (2024, 2, 29, 0, 2, 3)),
    ("{time:%d %b %y}/{service}.pb", "5 Jan 24/a.pb", "a", (2024, 1, 5, 0, 0, 0)),
    ("{time:%Y/%j}/{service}.pb", "2024/060/a.pb", "a", (2024, 2, 29, 0, 0, 0)),
    ("\\{x\\}+{service}.pb", "{x}+a.pb", "a", None)])
def test_patterns(run, tmp_path, layout, path, service, moment):
    write_all(tmp_path / "in", {path: profile("f", time_nanos=START)})
    result = run("-layout", layout, "-upload=false", "-save=out", "-keep_time", "-json", "in",
                 status=0)
    upload, = json.loads(result.stdout)["uploads"]
    assert upload["service"] == service
    assert upload["time_nanos"] == (calendar.timegm(moment) * 10**9 if moment else START)


def test_a_capture_does_not_cross_into_an_archive(run, cloud, tmp_path):
    write_all(tmp_path / "in", {"day.tgz": tar({"v1/cpu.pb": profile("f")})})
    run(*cloud.flags, "-layout={version}/*", "in", status=0)
    assert labels_of(cloud.uploads[0]) == {"version": "v1"}


@pytest.mark.parametrize("layout, path, words", [
    (LAYOUT, "api/cpu.pb", "does not match -layout"),
    (LAYOUT, dated("My API", 0), '"My API" is not a valid service name'),
    (LAYOUT, "api/2026-02-30/1200-cpu.pb", "is no time"),
    (LAYOUT, "api/2026-02-03/2500-cpu.pb", "is no time"),
    ("-layout={service}-*", "x/my-api-1.pb", 'could be "my" or "my-api"')])
def test_a_profile_without_a_place_stops_all(run, cloud, tmp_path, layout, path, words):
    good = dated("a", 0) if layout == LAYOUT else "a-1.pb"
    write_all(tmp_path / "in", {good: profile("f"), path: profile("g")})
    result = run(*cloud.flags, layout, "in", status=1)
    assert words in result.stderr and path in result.stderr and not cloud.calls
    assert words in run(*cloud.flags, layout, "-keep_going", "in", status=3).stderr
    assert [call.deployment.target for call in cloud.uploads] == ["a"]


@pytest.mark.parametrize("flags, words", [
    (["-layout=*.pb"], "captures nothing"), (["-layout={servcie}/*"], "{servcie} is no capture"),
    (["-layout={service"], "not closed"), (["-layout={service}/{service}"], "twice"),
    (["-layout={time:%H%M}"], "needs a year"), (["-layout={time:%F%Q}"], "unknown conversion"),
    (["-layout={label:A}"], "not a valid label name"), ([LAYOUT, "-keep_deployment"], "together"),
    ([LAYOUT, "-base=in/" + dated("api", 0)], "several deployments")])
def test_usage_errors(run, cloud, tmp_path, flags, words):
    write_all(tmp_path / "in", services())
    assert words in run(*cloud.flags, *flags, "in", status=2).stderr and not cloud.calls


def test_a_time_that_is_not_kept_is_noted(run, cloud, tmp_path):
    write_all(tmp_path / "in", services())
    assert "without -keep_time" in run(*cloud.flags, LAYOUT, "in", status=0).stderr


def test_dry_run_shows_a_table(run, cloud, tmp_path):
    flags = [*cloud.flags, *WINDOWS, "-service_version=v1", "-journal=j", "in"]
    write_all(tmp_path / "in", services(["api"]))
    run(*flags, status=0)
    write_all(tmp_path / "in", services())
    result = run("-dry_run", *flags, status=0)
    assert re.findall(r"^(\w+) +(\d+)  \S+T(\S+)  \S+T(\S+)  (.*)$", result.stderr, re.M) == [
        (name, count, "00:00:00Z", "01:10:00Z", "version=v1")
        for name, count in (("api", "0"), ("db", "2"), ("web", "2"))]
    assert "2 new deployment(s)" in result.stderr and len(cloud.calls) == 2


@pytest.fixture
def project(run, cloud, tmp_path):
    """Fills the project, downloads it to saved/, empties it, and returns what it held."""
    def upload(name, *flags, columns=pprof.CPU, **fields):
        (tmp_path / "one.pb").write_bytes(profile(name, 7, columns, time_nanos=START, **fields))
        run(*cloud.flags, "-keep_time", *flags, "one.pb", status=0)

    upload("a", "-service=api", "-service_version=1", "-zone=eu", "-label=note=a, b=%")
    upload("b", "-service=api", "-service_version=2")
    upload("c", "-service=api", "-service_version=2", "-type=wall")
    upload("d", "-service=web", "-service_version=", columns=pprof.HEAP,
           default_sample_type="alloc_space")
    for minute, leaf in enumerate(["sync.(*Mutex).Unlock", "runtime.chanrecv1"]):
        upload(leaf, "-service=db", "-force", "-service_version=1", columns=pprof.CONTENTION)
        cloud.api.stored[-1].profile_bytes = profile(leaf, 7, pprof.CONTENTION,
                                                     time_nanos=START + minute * MINUTE)
    held = contents(cloud)
    run("download", *cloud.flags, "-o=saved", status=0)
    cloud.api.stored.clear()
    return held


def contents(cloud):
    return sorted((stored.deployment.target, sorted(stored.deployment.labels.items()),
                   stored.profile_type, parsed.time_nanos, pprof.columns(parsed),
                   sorted(pprof.stacks(parsed).items()))
                  for stored in cloud.api.stored for parsed in [pprof.parse(stored.profile_bytes)])


@pytest.mark.parametrize("form", ["folder", "names", "records first", "records last"])
def test_a_project_moves_whole(run, cloud, project, tmp_path, form):
    paths = sorted((tmp_path / "saved").rglob("*.*"), reverse=form == "records last")
    (tmp_path / "saved.tgz").write_bytes(
        tar({str(path.relative_to(tmp_path)): path.read_bytes() for path in paths}))
    sources = {"folder": ["saved/"], "names": sorted(tmp_path.glob("saved/profiles/*"))}
    result = run(*cloud.flags, "-merge=false", "-keep_time", "-keep_deployment", "-zone=us",
                 *sources.get(form, ["saved.tgz"]), status=0)
    assert len(project) == 7 and contents(cloud) == project
    assert "moved the time" not in result.stderr and "-keep_deployment" not in result.stderr


def test_a_move_resumes(run, cloud, project):
    def refuse_the_fourth(call):
        if len(cloud.api.stored) == 3:
            raise Refusal("RESOURCE_EXHAUSTED", "quota per day")

    flags = [*cloud.flags, "-merge=false", "-keep_time", "-keep_deployment", "-journal=j", "saved"]
    cloud.api.handler = refuse_the_fourth
    run(*flags, status=1)
    cloud.api.handler = None
    run(*flags, status=0)
    assert contents(cloud) == project


def test_a_store_without_the_flag_is_noted(run, cloud, project):
    assert run(*cloud.flags, "-dry_run", "saved", status=0).stderr.count("-keep_deployment") == 1
    assert "-keep_deployment" not in run("info", "saved", status=0).stderr


def test_a_profile_without_a_record_is_refused(run, cloud, project, tmp_path):
    lost = sorted(tmp_path.glob("saved/profiles/*.json"))[0]
    lost.unlink()
    result = run(*cloud.flags, "-keep_deployment", "saved", status=1)
    assert lost.stem in result.stderr and "needs its .json" in result.stderr
    assert not cloud.api.stored

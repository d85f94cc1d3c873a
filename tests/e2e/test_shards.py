"""-shard: N runs that together upload what one would."""

import pytest

from archives import LAYOUT, arrivals, dated, hourly, profile, services, tar, write_all
from storage_server import StorageServer

NAMES = [f"service-{i}" for i in range(9)]
WINDOWS = (LAYOUT, "-keep_time", "-merge_window=1h")


def versions(cloud):
    return {call.deployment.labels["version"] for call in cloud.uploads}


@pytest.mark.parametrize("source", ["in", "in.tgz", "tars"])
def test_the_shares_make_the_whole(run, cloud, tmp_path, source):
    write_all(tmp_path / "in", services(NAMES))
    write_all(tmp_path, {"in.tgz": tar(services(NAMES)), "tars/a.tgz": tar(services(NAMES, [0])),
                         "tars/b.tgz": tar(services(NAMES, [10, 70]))})
    shares = []
    for index in [0, 1, 2, 1]:
        before = len(cloud.uploads)
        run(*cloud.flags, *WINDOWS, f"-shard={index}/3", "-service_version=v", "-journal=j{shard}",
            source, status=0)
        shares.append({call.deployment.target[-1] for call in cloud.uploads[before:]})
    assert arrivals(cloud.uploads) == hourly(NAMES) and versions(cloud) == {"v"}
    assert sorted(path.name for path in tmp_path.glob("j*")) == ["j0", "j1", "j2"]
    # Journals rely on each deployment staying in its share from release to release.
    assert ["".join(sorted(share)) for share in shares] == ["04", "67", "12358", ""]


@pytest.mark.parametrize("packed", [False, True])
def test_a_task_downloads_only_its_own_files(run, cloud, packed):
    storage = StorageServer()
    files = {f"{name}/day.tgz": tar({"x/cpu.pb": profile(name)}) for name in NAMES}
    for name, data in (files if packed else services(NAMES)).items():
        storage.put(name, data)
    for index in range(2):
        before = len(cloud.uploads)
        run(*cloud.flags, "-layout={service}/**", f"-shard={index}/2", "-service_version=v",
            "gs://bucket/", env=storage.env, status=0)
        assert {name.split("/")[0] for name in storage.take_downloads()} == {
            call.deployment.target for call in cloud.uploads[before:]}
    assert sorted(call.deployment.target for call in cloud.uploads) == NAMES
    storage.close()


def test_a_store_is_shared_out_by_service(run, cloud, tmp_path):
    write_all(tmp_path / "in", services(NAMES))
    run("-local=store", *WINDOWS, "-service_version=old", "in", status=0)
    counts = []
    for index in range(2):
        run(*cloud.flags, "-keep_deployment", "-keep_time", "-merge=false", f"-shard={index}/2",
            "store", status=0)
        counts.append(len(cloud.uploads))
    assert arrivals(cloud.uploads) == hourly(NAMES) and versions(cloud) == {"old"}
    assert 0 < counts[0] < counts[1]


def slurm(index, first, last, step, count):
    return {"SLURM_ARRAY_JOB_ID": "job", **{
        "SLURM_ARRAY_TASK_" + name: value for name, value in
        {"ID": index, "MIN": first, "MAX": last, "STEP": step, "COUNT": count}.items()}}


@pytest.mark.parametrize("flags, variables",
                         [(["-shard=auto"], lambda i: {
                             "CLOUD_RUN_TASK_INDEX": i,
                             "CLOUD_RUN_TASK_COUNT": 2,
                             "CLOUD_RUN_EXECUTION": "job"
                         }),
                          (["-shard=auto"], lambda i: {
                              "BATCH_TASK_INDEX": i,
                              "BATCH_TASK_COUNT": 2,
                              "BATCH_JOB_UID": "job"
                          }), (["-shard=auto"], lambda i: slurm(1 + 3 * i, 1, 4, 3, 2)),
                          (["-shard=auto/2"], lambda i: slurm(i, i, i, 1, 1)),
                          (["-shard=auto/2", "-service_version=job"], lambda i: {
                              "JOB_COMPLETION_INDEX": i
                          })])
def test_auto_asks_the_engine(run, cloud, tmp_path, flags, variables):
    write_all(tmp_path / "in", services(NAMES))
    for index in range(2):
        run(*cloud.flags, *WINDOWS, *flags, "in", env=variables(index), status=0)
    assert arrivals(cloud.uploads) == hourly(NAMES) and versions(cloud) == {"job"}


def test_an_empty_share_is_a_success(run, cloud, tmp_path):
    write_all(tmp_path / "in", services(["api"]))
    results = [
        run(*cloud.flags, *WINDOWS, f"-shard={index}/2", "-service_version=v", *flags, "in",
            status=0) for flags in (["-dry_run"], ["-json", "-summary=s"]) for index in (0, 1)
    ]
    assert sum("no profile is in this shard" in result.stderr for result in results) == 2
    assert arrivals(cloud.uploads) == hourly(["api"])


GOOD = [LAYOUT, "-service_version=v"]


@pytest.mark.parametrize("flags, variables, words", [
    (["-shard=2/2", *GOOD], {}, "count from 0"), (["-shard=1", *GOOD], {}, "is not I/N"),
    (["-shard=0/0", *GOOD], {}, "is not I/N"), (["-shard=auto", *GOOD], {}, "no task index"),
    (["-shard=auto", *GOOD], {"JOB_COMPLETION_INDEX": 0}, "auto/N"),
    (["-shard=auto/3", *GOOD], {"BATCH_TASK_INDEX": 0, "BATCH_TASK_COUNT": 2}, "COUNT is 2"),
    (["-shard=auto", *GOOD], slurm(1, 1, 5, 1, 3), "gaps"),
    (["-shard=auto/2", *GOOD], {"JOB_COMPLETION_INDEX": 0, "BATCH_TASK_INDEX": 1}, "both"),
    (["-shard=0/2", "-service_version=v"], {}, "the same one"),
    (["-shard=0/2", "-service_version=v", "-layout={type}.pb"], {}, "the same one"),
    (["-shard=0/2", LAYOUT], {}, "-service_version"), (["-shard=0/2", *GOOD, "-"], {}, "stdin"),
    (["-shard=0/2", *GOOD, "-base=in"], {}, "-base"),
    (["-shard=0/2", *GOOD, "127.0.0.1:1/debug/pprof/heap"], {}, "records live")])
def test_what_cannot_be_sharded_is_refused(run, cloud, tmp_path, flags, variables, words):
    write_all(tmp_path / "in", services())
    assert words in run(*cloud.flags, *flags, "in", env=variables, status=2).stderr
    assert not cloud.calls


def test_a_hidden_archive_of_other_deployments_is_refused(run, cloud, tmp_path):
    write_all(tmp_path / "in", {dated("api", 0, "bundle"): tar(services(NAMES))})
    results = [
        run(*cloud.flags, *GOOD, f"-shard={index}/2", "-keep_going", "in") for index in (0, 1)
    ]
    assert sorted(result.returncode for result in results) == [0, 2] and not cloud.calls

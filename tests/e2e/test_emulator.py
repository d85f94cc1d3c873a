"""The emulator, -local and download."""

import fcntl
import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

import grpc
import pytest

import pprof
from pprof import make_profile, write
from profiler_server import PACKAGE, Refusal, api

PROJECT = "some-project"


@pytest.fixture
def emulator(start):
    processes = []

    def start_emulator():
        processes.append(start("emulator", "-dir", "store"))
        return processes[-1].stdout.readline().strip()
    yield start_emulator
    for process in processes:
        process.terminate()
        assert process.wait(30) == 0, process.stderr.read()


def call(address, method, request, reply):
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub = channel.unary_unary(f"/{PACKAGE}.{method}", response_deserializer=reply.FromString)
        return stub(request.SerializeToString(), timeout=30)


def stored_profile(number=1, project=PROJECT, target="svc", labels=None, **fields):
    content = pprof.encode(make_profile({("f",): [number, number]}, time_nanos=number * 1000))
    return api.Profile(**{"profile_type": 1, "profile_bytes": content, **fields}, deployment={
        "project_id": project, "target": target, "labels": labels or {}})


def create(address, profile, project=PROJECT):
    request = api.CreateOfflineProfileRequest(parent=f"projects/{project}", profile=profile)
    return call(address, "ProfilerService/CreateOfflineProfile", request, api.Profile)


def list_page(address, project=PROJECT, **fields):
    request = api.ListProfilesRequest(parent=f"projects/{project}", **fields)
    return call(address, "ExportService/ListProfiles", request, api.ListProfilesResponse)


def test_local_links_to_a_page_of_what_arrived(run, tmp_path):
    path = write(tmp_path / "p", make_profile({("needle",): [1, 1]}))
    link = run("-local", "a b", path, status=0).stdout.strip()
    assert link.startswith("file:///") and " " not in link
    page = Path(unquote(link[len("file://"):]))
    assert "needle" in page.read_text() and page.name in (tmp_path / "a b/index.html").read_text()
    assert pprof.totals(pprof.read(page.with_suffix(".pb.gz"))) == [1, 1]
    assert json.loads(page.with_suffix(".json").read_text())["type"] == "CPU"


def test_the_rules_are_enforced(emulator):
    address = emulator()
    create(address, stored_profile())
    for profile, code in [
        (stored_profile(), "ALREADY_EXISTS"),
        (stored_profile(target="../Up"), "INVALID_ARGUMENT"),
        (stored_profile(project="other-project"), "INVALID_ARGUMENT"),
        (stored_profile(labels={"a": "x" * 513}), "INVALID_ARGUMENT"),
        (stored_profile(profile_type=0), "INVALID_ARGUMENT"),
        (stored_profile(profile_bytes=b"not gzip"), "INVALID_ARGUMENT"),
        (stored_profile(profile_bytes=bytes(16 << 20)), "RESOURCE_EXHAUSTED"),
    ]:
        with pytest.raises(grpc.RpcError) as refusal:
            create(address, profile)
        assert refusal.value.code().name == code
    assert len(list_page(address).profiles) == 1


def test_two_emulators_share_a_folder_and_list_in_pages(emulator):
    addresses = [emulator(), emulator()]
    names = [create(addresses[n % 2], stored_profile(n)).name for n in (1, 2, 3)]
    create(addresses[0], stored_profile(project="other-project"), "other-project")
    first = list_page(addresses[0], page_size=2)
    second = list_page(addresses[1], page_size=2, page_token=first.next_page_token)
    listed = [*first.profiles, *second.profiles]
    assert [profile.name for profile in listed] == names and not second.next_page_token
    assert listed[2].profile_bytes == stored_profile(3).profile_bytes
    assert listed[2].start_time.nanos == 3000


def test_plaintext_loads_no_credentials(run, emulator, tmp_path):
    flags = ["-project_id", PROJECT, "-api_addr", emulator(), "-plaintext"]
    env = {"GOOGLE_APPLICATION_CREDENTIALS": "/no/such/key"}
    run(*flags, write(tmp_path / "p"), env=env, status=0)
    run("download", *flags, "-o", "saved", env=env, status=0)
    assert len(list(tmp_path.glob("saved/profiles/*.pb.gz"))) == 1


def test_a_version_1_store_still_opens(emulator, tmp_path):
    shutil.copytree(Path(__file__).parent / "stored/store-1", tmp_path / "store")
    (profile,) = list_page(emulator(), "local-project").profiles
    assert (profile.deployment.target, profile.deployment.labels["version"]) == ("kept", "first")
    assert pprof.totals(pprof.parse(profile.profile_bytes)) == [1]


def test_a_store_of_a_later_version_is_refused(run, tmp_path):
    (tmp_path / "pprof-upload-store.txt").write_text("pprof-upload store, version 2\n")
    assert "newer" in run("-local=.", write(tmp_path / "p"), status=1).stderr


def saved(folder):
    return sorted(pprof.totals(pprof.read(path))[0] for path in folder.rglob("*.pb.gz"))


def test_download_resumes_and_what_it_saves_uploads_again(run, cloud, tmp_path):
    cloud.api.stored += [stored_profile(n, target="../../Odd/é") for n in range(1, 6)]
    cloud.api.page_size = 2

    def handler(call):
        if call.number == 0:
            return api.ListProfilesResponse(next_page_token="0", skipped_profiles=3)
        if call.number == 2:
            raise Refusal("RESOURCE_EXHAUSTED", "quota per day")
    cloud.api.handler = handler
    assert "skipped 3" in run("download", *cloud.flags, "-o=out", status=1).stderr
    assert saved(tmp_path / "out/profiles") == [1, 2]
    run("download", *cloud.flags, "-o=out", status=0)
    assert cloud.calls[3].request.page_token == "2"
    assert "Saved 0 " in run("download", *cloud.flags, "-o=out", status=0).stderr
    assert saved(tmp_path) == [1, 2, 3, 4, 5]
    run(*cloud.flags, "-merge=false", "out", status=0)
    assert sorted(pprof.totals(call.profile)[0] for call in cloud.uploads) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("flag, expected", [
    ("-service=b", [2]), ("-type=wall", [3]), ("-service_version=v", [4])])
def test_download_filters(run, cloud, tmp_path, flag, expected):
    cloud.api.stored += [stored_profile(1), stored_profile(2, target="b"),
                         stored_profile(3, profile_type=2),
                         stored_profile(4, labels={"version": "v"})]
    run("download", *cloud.flags, "-o=out", flag, status=0)
    assert saved(tmp_path) == expected


def test_download_takes_a_very_large_page(run, cloud, tmp_path):
    cloud.api.stored += [stored_profile(profile_bytes=bytes([n]) * (6 << 20)) for n in range(4)]
    run("download", *cloud.flags, "-o=out", status=0)
    assert [path.stat().st_size for path in tmp_path.rglob("*.pb.gz")] == [6 << 20] * 4


def pages_asked(cloud):
    return [(call.request.page_token, call.request.page_size) for call in cloud.calls]


def test_download_shrinks_a_slow_page_and_resumes_with_that_size(run, cloud, tmp_path):
    cloud.api.stored += [stored_profile(n) for n in range(1, 31)]

    def handler(call):
        if call.request.page_size > 25:
            raise Refusal("DEADLINE_EXCEEDED")
        if call.number == 2:
            raise Refusal("RESOURCE_EXHAUSTED", "quota per day")
    cloud.api.handler = handler
    run("download", *cloud.flags, "-o=out", "-retry_for=1s", status=1)
    run("download", *cloud.flags, "-o=out", status=0)
    assert pages_asked(cloud) == [("", 100), ("", 25), ("25", 25), ("25", 25)]
    assert saved(tmp_path) == list(range(1, 31))


def test_download_starts_over_if_the_token_is_for_another_size(run, cloud, tmp_path):
    cloud.api.stored += [stored_profile(n) for n in range(1, 6)]
    cloud.api.page_size = 2

    def handler(call):
        if call.number in (1, 2):
            raise Refusal("DEADLINE_EXCEEDED" if call.number == 1 else "INVALID_ARGUMENT")
    cloud.api.handler = handler
    run("download", *cloud.flags, "-o=out", status=0)
    assert pages_asked(cloud) == [("", 100), ("2", 100), ("2", 25), ("", 25), ("2", 25), ("4", 25)]
    assert saved(tmp_path) == [1, 2, 3, 4, 5]


def test_a_version_1_resume_file_still_resumes(run, cloud, tmp_path):
    cloud.api.stored += [stored_profile(n) for n in range(1, 4)]
    shutil.copytree(Path(__file__).parent / "stored/download-1", tmp_path / "out")
    run("download", *cloud.flags, "-o=out", status=0)
    assert pages_asked(cloud) == [("2", 1000)] and saved(tmp_path) == [3]
    assert not list(tmp_path.glob("out/resume-*"))


def test_an_index_page_of_the_user_s_is_kept(run, cloud, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    write(tmp_path / "p")
    run("download", *cloud.flags, "-o=.", status=0)
    for _ in range(2):
        page = run("-local=.", "p", status=0).stdout.strip().rpartition("/")[2]
        assert page in (tmp_path / "pprof-upload-index.html").read_text()
    link = run("-local=.", "-merge=false", "p", "p", status=0).stdout
    assert "/index.html" not in link and (tmp_path / "index.html").read_text() == "mine"


def test_our_own_index_page_is_replaced(run, tmp_path):
    for _ in range(2):
        page = run("-local=store", write(tmp_path / "p"), status=0).stdout.strip()
    assert page.rpartition("/")[2] in (tmp_path / "store/index.html").read_text()


@pytest.mark.parametrize("arguments, folder", [
    (["-local=out"], "out"), (["-local=out"], "out/profiles"),
    (["-upload=false", "-save=out"], "out"), (["merge", "-o=out/all.pb.gz"], "out")])
def test_only_stale_temporaries_are_removed(run, tmp_path, arguments, folder):
    (tmp_path / folder).mkdir(parents=True)
    stale, live, other = [tmp_path / folder / name for name in (
        ".pprof-upload-0123456789abcdef.tmp", ".pprof-upload-fedcba9876543210.tmp", ".other.tmp")]
    stale.touch()
    other.touch()
    with live.open("w") as writer:
        fcntl.flock(writer, fcntl.LOCK_EX)
        run(*arguments, write(tmp_path / "p"), status=0)
    assert (stale.exists(), live.exists(), other.exists()) == (False, True, True)


def test_of_two_emulators_exactly_one_stores_the_same_profile(emulator):
    addresses = [emulator(), emulator()]

    def outcome(address, number):
        try:
            return create(address, stored_profile(number)) and "OK"
        except grpc.RpcError as refusal:
            return refusal.code().name

    with ThreadPoolExecutor(2) as pool:
        for number in range(1, 101):
            assert sorted(pool.map(outcome, addresses, [number] * 2)) == ["ALREADY_EXISTS", "OK"]


@pytest.fixture
def syncs_of(binary, environment, tmp_path):
    """Stores that many profiles, and returns the system calls that sync and name files."""
    if subprocess.run(["strace", "true"], capture_output=True).returncode:
        pytest.skip("tracing is not permitted")

    def trace(count):
        subprocess.run(["strace", "-fyqq", "-otrace", "-etrace=fsync,syncfs,renameat2", binary,
                        "-local=store", "-merge=false", *[write(tmp_path / "p")] * count],
                       cwd=tmp_path, check=True,
                       env={**environment, "LSAN_OPTIONS": "detect_leaks=0"})
        return (tmp_path / "trace").read_text()
    return trace


def test_a_long_batch_is_synced_by_its_end(syncs_of):
    assert re.search(r"syncfs\(|fsync\(.*/profiles>", syncs_of(20).rpartition('.json"')[2])


def test_a_stored_profile_is_synced_before_it_gets_its_name(syncs_of):
    trace = syncs_of(1)
    for ending in ("pb.gz", "json"):
        assert re.search(rf'fsync\(.*/(\S+\.tmp)>.*\n.*rename.*\1.*\.{ending}".*\n'
                         r".*fsync\(.*/profiles>", trace), trace

"""gs:// sources."""

import itertools
import json
import os
import random
import shutil
import threading
from pathlib import Path

import pytest

import jfr
import pprof
import samples
from archives import LAYOUT, MINUTE, START, arrivals, dated, hourly, profile, services, tar
from profiler_server import Refusal
from storage_server import READ_SCOPE, StorageServer, crc32c, refusal
from token_server import EMAIL
from web import Reply

WINDOWS = (LAYOUT, "-keep_time", "-merge_window=1h")


@pytest.fixture
def merged(run, storage):
    """Merges, and returns {function: weight}."""
    def merge(*arguments):
        result = run("merge", "-o=-", *arguments, env=storage.env, status=0, text=False)
        stacks = pprof.stacks(pprof.parse(result.stdout))
        return {stack[0]: values[-1] for stack, values in stacks.items()}
    return merge


def fill(storage, files, prefix="in/"):
    for name, data in files.items():
        storage.put(prefix + name, data)
    return "gs://bucket/" + prefix


def is_download(request):
    return request.query.get("alt") == "media"


def test_the_server_s_checksum_is_castagnoli_s():
    assert crc32c(b"123456789") == "4waSgw=="


@pytest.mark.parametrize("source", ["gs://bucket/in/", "gs://bucket/in", "gs://bucket"])
def test_a_prefix_is_listed_page_by_page(run, cloud, storage, source):
    fill(storage, services() | {"api/": b"", "notes.txt": b"Some words.\n"})
    storage.page_size = 2
    run(*cloud.flags, *WINDOWS, source, env=storage.env, status=0)
    assert arrivals(cloud.uploads) == hourly()
    assert not any("Authorization" in request.headers for request in storage.requests)


def test_names_bases_lists_and_archives(storage, merged, tmp_path):
    odd = storage.put("a b/ü?#%+@:.pb", profile("f", 5))
    base = storage.put("base.pb", profile("f", 2))
    storage.put("a bc/other.pb", profile("other"))
    assert merged(odd, odd) == {"f": 10}
    assert merged(odd, "gs://bucket/a b/", "-base", base) == {"f": 3}
    noise = random.Random(1).randbytes(600_000)
    storage.put("in/large.tgz",
                tar({
                    "noise": noise,
                    "x/cpu.pb": profile("g"),
                    "y.out": profile("h")
                }))
    storage.put("in/left.out", profile("left"))
    storage.take_downloads()
    assert merged("gs://bucket/in/", "-include=*.pb") == {"g": 10}
    assert storage.take_downloads() == ["in/large.tgz"]
    (tmp_path / "list").write_text(f"{odd}\r\n{base}\r\n")
    assert merged("-files_from=list") == {"f": 7}


@pytest.mark.parametrize("size", [0, 300_000])
@pytest.mark.parametrize("pack", [tar, samples.zip_of])
def test_a_gzip_encoded_object_is_inflated_here(storage, merged, pack, size):
    files = {"noise": random.Random(1).randbytes(size), "cpu.pb": profile("f")}
    storage.put("a", pack(files), is_gzip_encoded=True)
    assert merged("gs://bucket/") == {"f": 10}
    assert "gzip" in storage.requests[-1].headers["Accept-Encoding"]


def test_a_large_gzip_encoded_profile_is_read(storage, merged):
    name = random.Random(1).randbytes(300_000).hex()
    assert merged(storage.put("a", profile(name), is_gzip_encoded=True)) == {name: 10}


def test_page_tokens_that_go_in_a_circle_fail(run, cloud, storage):
    tokens = itertools.cycle(["+/0", "+/1", "+/2"])
    storage.meddle = lambda *_: Reply({"nextPageToken": next(tokens)})
    assert "no end" in run(*cloud.flags, "gs://bucket/", env=storage.env, status=1).stderr


@pytest.mark.parametrize("headers", [
    {"Retry-After": 3600}, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}])
def test_no_request_comes_before_retry_after(run, cloud, storage, headers):
    storage.meddle = lambda *_: Reply("", 429, headers)
    result = run(*cloud.flags, "-retry_for=5s", "gs://bucket/", env=storage.env, status=1)
    assert "raise -retry_for" in result.stderr and len(storage.requests) == 1


def test_an_object_without_room_is_not_fetched(run, cloud, storage):
    storage.meddle = lambda *_: Reply({"items": [{"name": "a.tar", "size": str(2**60)}]})
    result = run(*cloud.flags, "gs://bucket/", env=storage.env, status=1)
    assert "no room" in result.stderr and "TMPDIR" in result.stderr
    assert not storage.take_downloads()


def test_a_journal_of_1_1_0_keeps_the_times_that_made_its_windows(run, cloud, storage, tmp_path):
    shutil.copy(Path(__file__).parent / "released/1.1.0/journals/bucket.journal", tmp_path / "old")
    storage.put("a", profile("f"), updated=START // 10**9, created=START // 10**9 - 3600)
    run(*cloud.flags, "-journal=old", "-keep_time", "gs://bucket/", env=storage.env, status=0)
    assert cloud.uploads[0].profile.time_nanos == START


@pytest.mark.parametrize("source", ["gs://bucket/a.pb", "gs://bucket/"])
def test_an_object_s_time_stands_in_for_a_file_s(run, cloud, storage, source):
    storage.put("a.pb", profile("f"), created=START // 10**9)
    run(*cloud.flags, "-keep_time", source, env=storage.env, status=0)
    assert cloud.uploads[0].profile.time_nanos == START


def test_objects_come_several_at_once_on_reused_connections(storage, merged):
    source = fill(storage, {f"{i}.pb": profile("f", 1) for i in range(400)})
    is_crowded, waits = threading.Event(), []

    def wait_for_a_crowd(request, reply):
        if len(storage.requests) > 16:
            is_crowded.set()
        if is_download(request):
            waits.append(is_crowded.wait(20))
        return reply

    storage.meddle = wait_for_a_crowd
    assert merged(source) == {"f": 400}
    assert all(waits) and 16 <= storage.connections <= 40


def cut_short(reply):
    return Reply(reply.body[:len(reply.body) // 2], reply.status,
                 {**reply.headers, "Content-Length": len(reply.body), "Connection": "close"})


FAULTS = {"503": lambda reply: refusal(503, "busy"), "429": lambda reply: refusal(429, "slow down"),
          "408": lambda reply: Reply("", 408), "cut": cut_short,
          "damage": lambda reply: Reply(b"x" + reply.body[1:], reply.status, reply.headers)}


@pytest.mark.parametrize("size", [100, 600_000])
@pytest.mark.parametrize("source", ["gs://bucket/", "gs://bucket/a.tgz"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried(storage, merged, fault, source, size):
    storage.put("a.tgz", tar({"noise": random.Random(1).randbytes(size), "cpu.pb": profile("f")}))
    left = [FAULTS[fault]] * 2
    storage.meddle = lambda request, reply: left.pop()(reply) if left and is_download(request
                                                                                      ) else reply
    assert merged(source) == {"f": 10}
    last = storage.requests[-1]
    assert not left and ("Range" in last.headers) == (fault == "cut")
    assert fault != "cut" or last.query["generation"] == str(storage.generation)


def test_a_server_that_ignores_the_range_is_read_from_the_start(storage, merged):
    source, replies = storage.put("a.pb", profile("f")), []

    def cut_and_start_again(request, reply):
        if not is_download(request):
            return reply
        replies.append(reply)
        return replies[0] if len(replies) > 1 else cut_short(reply)

    storage.meddle = cut_and_start_again
    assert merged(source) == {"f": 10}


def test_lasting_damage_uploads_nothing(run, cloud, storage):
    source = fill(storage, {"a.folded": b"main;f 10\n", "b.folded": b"main;g 10\n"})
    storage.objects["in/b.folded"].data = b"main;g 90\n"
    result = run(*cloud.flags, source, env=storage.env, status=1)
    assert "gs://bucket/in/b.folded" in result.stderr and "CRC32C" in result.stderr
    assert not cloud.calls


def test_only_the_listed_generation_is_read(run, cloud, storage):
    source = fill(storage, {"a.pb": profile("old")})
    storage.meddle = lambda _, reply: storage.put("in/a.pb", profile("new")) and reply
    assert "replaced or deleted" in run(*cloud.flags, source, env=storage.env, status=1).stderr


def test_a_failed_page_is_no_end_of_the_list(run, cloud, storage):
    source, storage.page_size = fill(storage, services()), 2
    storage.meddle = lambda request, reply: refusal(500, "broken"
                                                    ) if "pageToken" in request.query else reply
    assert "500: broken" in run(*cloud.flags, "-retry_for=0", source, env=storage.env,
                                status=1).stderr
    assert not cloud.calls


@pytest.mark.parametrize("source, words", [
    ("gs://other/", "no such bucket"), ("gs://bucket/b.pb", "no such object"),
    ("gs://bucket/*.pb", "-include"), ("gs://bucket/b/", "no object under this prefix"),
    ("gs://", "gs://BUCKET/OBJECT"), ("gs://My Bucket/a.pb", "gs://BUCKET/OBJECT")])
def test_what_is_not_there(run, storage, source, words):
    storage.put("a.pb", profile("f"))
    result = run("info", source, env=storage.env, status=1)
    assert source in result.stderr and words in result.stderr


@pytest.fixture
def private(cloud, certificates):
    """A bucket behind TLS, for the holder of a token of the storage scope."""
    server = StorageServer(certificates)
    server.flags = [f"-storage_url={server.url}", f"-ca_file={certificates.ca}",
                    f"-credentials={cloud.key_file}"]
    server.put("in/a.pb", profile("f"))
    cloud.tokens.scope = READ_SCOPE
    yield server
    server.close()


def test_a_bucket_gets_a_token_of_its_own_scope(run, cloud, private):
    def refuse_the_first_token(request, reply):
        is_new = request.headers["Authorization"] in [
            "Bearer " + t for t in cloud.tokens.issued[1:]
        ]
        return reply if is_new else refusal(401, "Invalid Credentials")

    private.meddle = refuse_the_first_token
    run("info", *private.flags, "gs://bucket/in/", status=0)
    assert len(cloud.tokens.issued) == 2
    assert not any("userProject" in request.query for request in private.requests)


def test_a_requester_pays_bucket_bills_the_quota_project(run, private):
    private.meddle = lambda request, reply: reply if request.query.get(
        "userProject") == "payer" else (refusal(
            400, "Bucket is a requester pays bucket but no user project provided."))
    assert "-quota_project" in run("info", *private.flags, "gs://bucket/in/", status=1).stderr
    run("info", *private.flags, "-quota_project=payer", "gs://bucket/in/", status=0)


def test_a_refusal_names_the_role(run, private):
    private.meddle = lambda request, reply: refusal(403, "denied") if is_download(request
                                                                                  ) else reply
    result = run("info", *private.flags, "gs://bucket/in/", status=1)
    assert f"grant {EMAIL} roles/storage.objectViewer on gs://bucket" in result.stderr


def test_a_public_bucket_needs_no_credential(run, private):
    run("info", *private.flags[:2], "gs://bucket/in/", status=0)
    assert not any("Authorization" in request.headers for request in private.requests)


def test_a_token_never_travels_in_the_clear(run):
    assert "must be https" in run("info", "-storage_url=http://storage.invalid", "gs://b/",
                                  status=2).stderr


def test_doctor_lists_and_reads(run, cloud, storage):
    source = fill(storage, services())
    result = run("doctor", *cloud.flags, source, env=storage.env, status=0)
    assert "listed it, and read in/" in result.stdout and len(storage.take_downloads()) == 1
    storage.meddle = lambda request, reply: refusal(403, "denied") if is_download(request
                                                                                  ) else reply
    result = run("doctor", *cloud.flags, source, env=storage.env, status=1)
    assert "FAIL  bucket" in result.stdout and "roles/storage.objectViewer" in result.stdout


def stop_after(cloud, count):
    def refuse(call):
        if len(cloud.uploads) >= count:
            raise Refusal("RESOURCE_EXHAUSTED", "quota per day")
    cloud.api.handler = refuse


@pytest.mark.parametrize("form", ["prefix", "names", "archives"])
def test_a_rerun_fetches_only_what_has_not_arrived(run, cloud, storage, form):
    files = services()
    if form == "archives":
        files = {
            f"{minutes[0]}.tgz": tar(services(minutes=minutes))
            for minutes in ((0, 10), (70, ))
        }
    prefix = fill(storage, files)
    flags = [*cloud.flags, *WINDOWS, "-journal=j", "-json",
             *([prefix + name for name in files] if form == "names" else [prefix])]
    stop_after(cloud, 3)
    run(*flags, env=storage.env, status=1)
    storage.take_downloads()
    cloud.api.handler = None
    second = json.loads(run(*flags, env=storage.env, status=0).stdout)["uploads"]
    assert storage.take_downloads() == sorted(
        "in/" + name for name in files if "0110" in name or name == "70.tgz")
    third = json.loads(run(*flags, env=storage.env, status=0).stdout)["uploads"]
    assert not storage.take_downloads() and arrivals(cloud.uploads) == hourly()
    assert [upload["status"] for upload in third] == ["already_uploaded"] * 6
    assert {upload["link"] for upload in third} == {upload["link"] for upload in second}


def test_what_is_not_fetched_again_still_counts(run, cloud, storage):
    """An equal file is another input, a late heap goes out, and variants stay apart."""
    def upload():
        return run(*cloud.flags, *WINDOWS, "-journal=j", "gs://bucket/", env=storage.env, status=0)

    heap = ("inuse_objects/count", "inuse_space/bytes")
    fill(storage, {dated("a", 5): profile("f"), dated("b", 5): profile("f", 10, heap),
                   dated("c", 5): profile("sync.(*Mutex).Unlock", 10, pprof.CONTENTION)})
    upload()
    fill(storage, {dated("a", 1): profile("f"), dated("a", 9): profile("f"),
                   dated("b", 9): profile("g", 10, heap),
                   dated("c", 9): profile("runtime.chanrecv1", 10, pprof.CONTENTION)})
    upload()
    assert [(call.deployment.target, pprof.totals(call.profile)[-1])
            for call in cloud.uploads[3:]] == [("a", 20), ("b", 10), ("c-block", 10)]
    upload()
    assert len(cloud.uploads) == 6


def test_a_new_generation_or_destination_is_fetched(run, storage, tmp_path):
    def upload(folder):
        run(f"-local={folder}", "-journal=j", "gs://bucket/", env=storage.env, status=0)
        return len(storage.take_downloads()), len(list(tmp_path.glob(f"{folder}/profiles/*.json")))

    storage.put("a.pb", profile("f"))
    assert [upload("one"), upload("one"), upload("two")] == [(1, 1), (0, 1), (1, 1)]
    storage.put("a.pb", profile("g"))
    assert upload("two") == (1, 2)


def test_an_object_is_fetched_again_under_a_flag_that_changes_what_it_gives(run, cloud, storage):
    def upload(*flags):
        run(*cloud.flags, *flags, "-journal=j", "gs://bucket/", env=storage.env, status=0)
        return len(storage.take_downloads()), [call.type for call in cloud.uploads]

    storage.put("a.jfr", jfr.chunk(jfr.PERIOD, jfr.event("jdk.ExecutionSample", "work"),
                                   jfr.event("jdk.ThreadPark", "wait", duration=5)))
    assert [upload(), upload("-jobs=1", "-quiet")] == [(1, ["CPU"]), (0, ["CPU"])]
    assert upload("-jfr_parks") == (1, ["CPU", "CONTENTION"])
    assert upload("-jfr_parks") == (0, ["CPU", "CONTENTION"])


def test_a_counter_in_a_bucket_goes_on_from_its_last_snapshot(run, cloud, storage):
    def upload(*minutes):
        fill(storage, {dated("a", minute): profile("f", 100 + minute, pprof.CONTENTION)
                       for minute in minutes})
        run(*cloud.flags, *WINDOWS, "-journal=j", "gs://bucket/", env=storage.env, status=0)
        return [int(name[-13:-10]) for name in storage.take_downloads()]

    assert [upload(1, 2, 3, 4), upload(7)] == [[1, 2, 3, 4], [1, 4, 7]]
    upload(9), upload()
    assert [pprof.totals(call.profile)[-1] for call in cloud.uploads] == [3, 3, 2]


def test_a_store_in_a_bucket_keeps_its_deployments(run, cloud, storage, tmp_path):
    for minute, service in enumerate(["api", "web"]):
        (tmp_path / "a.pb").write_bytes(profile(service, time_nanos=START + minute * MINUTE))
        run("-local=store", f"-service={service}", "-service_version=v 1", "-keep_time", "a.pb",
            status=0)
    source = storage.put_folder(tmp_path / "store", "saved/")
    for expected in ([".gz", ".gz", ".json", ".json"], []):
        run(*cloud.flags, "-keep_deployment", "-keep_time", "-journal=j", source, env=storage.env,
            status=0)
        assert sorted(os.path.splitext(name)[1] for name in storage.take_downloads()
                      if "profiles/" in name) == expected
    assert arrivals(cloud.uploads) == [("api", 0, {"api": 10}), ("web", 1, {"web": 10})]
    assert {call.deployment.labels["version"] for call in cloud.uploads} == {"v 1"}

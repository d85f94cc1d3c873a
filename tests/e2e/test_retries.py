"""Faults of the server: what is retried, and what the user is told."""

import json
import threading
import time

import pytest

from pprof import write
from profiler_server import ProfilerServer, Refusal, error_info, retry_info, rpc


def refuse(cloud, refusal, when=lambda call: True):
    def handler(call):
        if when(call):
            raise refusal
    cloud.api.handler = handler


@pytest.mark.parametrize("code", ["UNAVAILABLE", "DEADLINE_EXCEEDED", "ABORTED", "CANCELLED"])
def test_a_retry_sends_the_same_bytes(run, cloud, tmp_path, code):
    refuse(cloud, Refusal(code, "hiccup"), lambda call: call.number < 2)
    result = run(*cloud.flags, "-json", write(tmp_path / "p"), status=0)
    assert len({call.request.profile.profile_bytes for call in cloud.calls}) == 1
    assert json.loads(result.stdout)["uploads"][0]["attempts"] == len(cloud.calls) == 3
    assert result.stderr.count("Retrying in") == 2


@pytest.mark.parametrize("bare", [False, True])
def test_the_server_s_delay_is_honoured(run, cloud, tmp_path, bare):
    refusal = Refusal("RESOURCE_EXHAUSTED", "slow down", retry_info(0.7), bare=bare,
                      *[error_info("RATE_LIMIT_EXCEEDED", quota_limit="CreatePerMinute")])
    refuse(cloud, refusal, lambda call: call.number == 0)
    run(*cloud.flags, write(tmp_path / "p"), status=0)
    assert cloud.calls[1].arrived - cloud.calls[0].arrived >= 0.7


@pytest.mark.parametrize("refusal, words", [
    (Refusal("PERMISSION_DENIED", "off", error_info("SERVICE_DISABLED")), "gcloud services enable"),
    (Refusal("PERMISSION_DENIED", "API has not been used in project 1"), "gcloud services enable"),
    (Refusal("PERMISSION_DENIED", "The caller does not have permission"), "gserviceaccount.com"),
    (Refusal("PERMISSION_DENIED", "no", error_info("IAM_PERMISSION_DENIED")), "profiler.agent"),
    (Refusal("PERMISSION_DENIED", "no", error_info("ACCESS_TOKEN_SCOPE_INSUFFICIENT")), "scope"),
    (Refusal("PERMISSION_DENIED", "no", error_info("USER_PROJECT_DENIED")), "serviceusage"),
    (Refusal("PERMISSION_DENIED", "The API requires a quota project"), "set-quota-project"),
    (Refusal("PERMISSION_DENIED", "no", error_info("CONSUMER_INVALID")), "project id"),
    (Refusal("PERMISSION_DENIED", "no", error_info("BILLING_DISABLED")), "enable billing"),
    (Refusal("PERMISSION_DENIED", "no", error_info("SECURITY_POLICY_VIOLATED")), "VPC Service"),
    (Refusal("RESOURCE_EXHAUSTED", "Received message larger than max (9 vs. 5)"), "not quota"),
    (Refusal("RESOURCE_EXHAUSTED", "over", retry_info(0.1),
             error_info("RATE_LIMIT_EXCEEDED", quota_limit="CreatePerDay")), "daily quota"),
    (Refusal("UNAVAILABLE", "later", retry_info(1920)), "-retry_for"),
    (Refusal("INVALID_ARGUMENT", "bad", rpc.Help(links=[{"url": "https://help.example"}]),
             rpc.BadRequest(field_violations=[{"field": "f", "description": "\x1b[2J"}])),
     "https://help.example; f: \\x1b[2J"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_lasting_refusal_is_explained_and_not_retried(run, cloud, tmp_path, refusal, words):
    refuse(cloud, refusal)
    result = run(*cloud.flags, write(tmp_path / "p"), status=1)
    assert refusal.message in result.stderr and words in result.stderr and "Hint: " in result.stderr
    assert len(cloud.calls) == 1 and not result.stdout


def test_retries_end(run, cloud, tmp_path):
    refuse(cloud, Refusal("UNAVAILABLE", "down"))
    run(*cloud.flags, "-retry_for=0", write(tmp_path / "p"), status=1)
    assert len(cloud.calls) == 1
    assert "gave up" in run(*cloud.flags, "-retry_for=500ms", "p", status=1).stderr


def test_a_lost_answer_and_then_already_exists_counts_as_arrived(run, cloud, tmp_path):
    def handler(call):
        if call.number == 0:
            time.sleep(2)
        raise Refusal("ALREADY_EXISTS")
    cloud.api.handler = handler
    result = run(*cloud.flags, "-call_timeout=1s", write(tmp_path / "p"), status=0)
    assert "DEADLINE_EXCEEDED" in result.stderr


def test_a_server_that_restarts(start, tmp_path):
    first, arrived = ProfilerServer(), threading.Event()
    first.handler = lambda call: arrived.set() or time.sleep(1)
    process = start("-project_id=some-project", "-plaintext", "-api_addr", first.address,
                    write(tmp_path / "p"))
    assert arrived.wait(30)
    first.close()
    time.sleep(0.5)
    second = ProfilerServer(port=first.port)
    assert process.wait(60) == 0
    second.close()
    assert "authorization" not in second.calls[0].metadata
    assert second.calls[0].profile == first.calls[0].profile


def test_a_failed_batch_says_how_far_it_got(run, cloud, tmp_path):
    paths = [write(tmp_path / "p")] * 4
    refuse(cloud, Refusal("INVALID_ARGUMENT", "not this one"), lambda call: call.number % 3 == 2)
    result = run(*cloud.flags, "-merge=false", *paths, status=1)
    assert "2 of 4" in result.stderr and "same command again" in result.stderr
    result = run(*cloud.flags, "-merge=false", "-keep_going", "-json", "-force", *paths, status=3)
    assert [u["status"] for u in json.loads(result.stdout)["uploads"]] == [
        "uploaded", "uploaded", "failed", "uploaded"]


def test_parallel_has_that_many_in_flight(run, cloud, tmp_path):
    together = threading.Barrier(4, timeout=30)
    cloud.api.handler = lambda call: together.wait() and None or None
    run(*cloud.flags, "-merge=false", "-parallel=4", *[write(tmp_path / "p")] * 8, status=0)
    assert len({call.profile.time_nanos for call in cloud.uploads}) == 8


def test_rate_spaces_requests(run, cloud, tmp_path):
    """The server holds the first three requests, and the clock starts when it lets them go. So
    neither a slow start nor the time that they were held can pass for spacing."""
    released = []

    def hold():
        time.sleep(1)
        released.append(time.monotonic())

    together = threading.Barrier(3, action=hold, timeout=30)
    cloud.api.handler = lambda call: call.number < 3 and together.wait() and None or None
    run(*cloud.flags, "-merge=false", "-rate=120", "-parallel=3", *[write(tmp_path / "p")] * 6,
        status=0)
    _, second, third = (call.arrived - released[0] for call in cloud.calls[3:])
    assert second >= 0.5 and third >= 1


def test_doctor_passes_and_uploads_nothing(run, cloud):
    lines = run("doctor", *cloud.flags, status=0).stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [
        ["ok", step] for step in ("credentials", "identity", "project", "token", "proxy", "TLS")]
    assert not cloud.calls


def test_doctor_shows_how_to_fix(run, cloud):
    result = run("doctor", "-api_addr", cloud.api.address, status=1)
    failed = [line.split()[1] for line in result.stdout.splitlines() if line.startswith("FAIL")]
    assert failed == ["credentials", "project", "TLS"] and result.stdout.count("Hint:") == 3

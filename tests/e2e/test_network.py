"""Faults between us and the servers, and what is then known about a request."""

import json
import os
import time

import pytest

import keys
import pprof
from pprof import write
from profiler_server import Refusal, retry_info
from relay import Relay
from web import Reply, unused_port


def statuses(result):
    return [upload["status"] for upload in json.loads(result.stdout)["uploads"]]


def refuse_in_turn(cloud, *refusals):
    def handler(call):
        if call.number < len(refusals):
            raise refusals[call.number]
    cloud.api.handler = handler


def read_until(process, words):
    assert any(words in line for line in process.stderr)


@pytest.mark.parametrize("parallel", [1, 3])
def test_a_missed_deadline_dials_anew(run, cloud, tmp_path, parallel):
    with Relay(cloud.api.port) as relay:
        def go_silent(call):
            if call.number == 0:
                relay.forget()
        cloud.api.handler = go_silent
        result = run(*cloud.flags, "-api_addr", relay.address, "-call_timeout=2s", "-retry_for=5s",
                     "-merge=false", f"-parallel={parallel}", *[write(tmp_path / "p")] * 3,
                     status=0)
    assert "DEADLINE_EXCEEDED" in result.stderr and relay.connections > 1
    assert len({call.profile.time_nanos for call in cloud.uploads}) == 3


def test_a_connection_that_was_long_idle_is_not_trusted(run, cloud, tmp_path):
    refuse_in_turn(cloud, Refusal("ABORTED", "later", retry_info(2.1)))
    run(*cloud.flags, "-call_timeout=2s", write(tmp_path / "p"), status=0)
    assert cloud.calls[0].peer != cloud.calls[1].peer


def test_a_busy_connection_is_kept(run, cloud, tmp_path):
    run(*cloud.flags, "-merge=false", *[write(tmp_path / "p")] * 3, status=0)
    assert len({call.peer for call in cloud.uploads}) == 1


def test_a_tls_alert_is_retried(run, cloud, tmp_path):
    with Relay(cloud.api.port, alerts=3) as relay:
        run(*cloud.flags, "-api_addr", relay.address, write(tmp_path / "p"), status=0)
    # gRPC may also dial again by itself, while we wait to retry.
    assert len(cloud.uploads) == 1 and relay.connections >= 4


def test_a_certificate_for_another_name_is_final(run, cloud, tmp_path):
    result = run(*cloud.flags, f"-api_addr=[::ffff:127.0.0.1]:{cloud.api.port}", "-retry_for=1s",
                 write(tmp_path / "p"), status=1)
    assert "does not verify" in result.stderr and "Retrying" not in result.stderr


def test_tls_to_an_emulator_names_the_flag(run, start, cloud, tmp_path):
    address = start("emulator", "-dir=store").stdout.readline().strip()
    result = run(*cloud.flags, "-api_addr", address, "-retry_for=0", write(tmp_path / "p"),
                 status=1)
    assert "-plaintext" in result.stderr


def test_ssl_cert_file_is_said_to_replace_the_roots(run, cloud, tmp_path):
    env = {"SSL_CERT_FILE": keys.Certificates(tmp_path).ca}
    (tmp_path / "token").write_text("word")
    for login in (f"-credentials={cloud.key_file}", "-access_token_file=token"):
        result = run("-project_id", cloud.project, "-api_addr", cloud.api.address, login,
                     write(tmp_path / "p"), env=env, status=1)
        assert "replaces the system's roots" in result.stderr


def test_what_was_never_sent_is_not_in_doubt(run, cloud, tmp_path):
    write(tmp_path / "p")
    with Relay(cloud.api.port, alerts=9) as relay:
        # No resolver looks up a name with an empty label.
        for address in (f"127.0.0.1:{unused_port()}", "no..name:443", relay.address):
            result = run(*cloud.flags, "-api_addr", address, "-retry_for=0", "-json", "p", status=1)
            assert statuses(result) == ["failed"], address


def test_a_lost_reply_and_then_a_refusal_is_in_doubt(run, cloud, tmp_path):
    refuse_in_turn(cloud, Refusal("UNAVAILABLE", "failed to connect to a backend"),
                   Refusal("PERMISSION_DENIED"))
    assert statuses(run(*cloud.flags, "-json", write(tmp_path / "p"), status=1)) == ["in_doubt"]


def test_already_exists_after_a_plain_refusal_is_no_arrival(run, cloud, tmp_path):
    refuse_in_turn(cloud, Refusal("RESOURCE_EXHAUSTED", "per minute", retry_info(0.01)),
                   Refusal("ALREADY_EXISTS"))
    result = run(*cloud.flags, "-json", write(tmp_path / "p"))
    assert statuses(result).count("uploaded") == len(cloud.uploads)


def test_the_first_token_obeys_retry_for(run, cloud, tmp_path):
    tokens, exchange = cloud.tokens, cloud.tokens.routes["/token"]
    tokens.routes["/token"] = lambda request: (
        Reply(status=503) if len(tokens.requests) <= 5 else exchange(request))
    run(*cloud.flags, "-retry_for=0", write(tmp_path / "p"), status=1)
    assert len(tokens.requests) == 1
    run(*cloud.flags, "p", status=0)
    assert len(tokens.requests) == 6


def test_a_token_file_that_is_empty_while_it_is_rewritten(start, cloud, tmp_path):
    token = tmp_path / "token"
    token.write_text(cloud.tokens.issue()["access_token"])

    def expire(call):
        if call.number == 0:
            token.write_text("")
            raise Refusal("UNAUTHENTICATED")
    cloud.api.handler = expire
    process = start("-project_id", cloud.project, *cloud.network_flags, "-access_token_file=token",
                    write(tmp_path / "p"))
    read_until(process, "Retrying")
    token.write_text(cloud.tokens.issue()["access_token"])
    assert process.wait(60) == 0
    assert cloud.uploads[0].metadata["authorization"].endswith(cloud.tokens.issued[1])


def test_a_bad_input_ends_the_search_for_a_token(run, cloud, tmp_path):
    os.mkfifo(tmp_path / "token")
    with open(tmp_path / "token", "r+b", buffering=0):
        result = run("-project_id", cloud.project, *cloud.network_flags,
                     "-access_token_file=token", "absent", status=1)
    assert "absent" in result.stderr and "stopped" not in result.stderr


def test_a_debuginfod_server_that_stalls(run, web, tmp_path):
    profile = pprof.make_profile()
    profile.string_table.extend(["/gone", "ab" * 20])
    names = len(profile.string_table)
    profile.mapping.add(id=9, memory_start=4096, memory_limit=8192, filename=names - 2,
                        build_id=names - 1)
    profile.location.add(id=99, mapping_id=9, address=5000)
    profile.sample.add(location_id=[99], value=[1, 1])
    web.routes[f"/buildid/{'ab' * 20}/debuginfo"] = lambda request: time.sleep(120)
    result = run("merge", "-o=out", write(tmp_path / "p", profile), status=0,
                 env={"DEBUGINFOD_URLS": web.url, "DEBUGINFOD_TIMEOUT": 1})
    assert "DEBUGINFOD_URLS: no symbols for /gone" in result.stderr

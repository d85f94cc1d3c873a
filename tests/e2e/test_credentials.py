"""Keys, logins, the metadata server, the search order, and what a refusal says."""

import base64
import json
import re
import signal
import threading
import time
from email.utils import formatdate

import pytest
from cryptography.hazmat.primitives.serialization import PrivateFormat

import pprof
from keys import private_pem
from profiler_server import Refusal
from token_server import EMAIL, PLATFORM_SCOPE, PROFILER_SCOPE, PROJECT
from web import Reply, unused_port

VARIABLE = "GOOGLE_APPLICATION_CREDENTIALS"
TARGET = "target@other-project.iam.gserviceaccount.com"
IAM_PATH = f"/v1/projects/-/serviceAccounts/{TARGET}:generateAccessToken"
METADATA = "/computeMetadata/v1/"
METADATA_TOKEN = METADATA + "instance/service-accounts/default/token"


def in_turn(*routes):
    """A route that answers with each in turn, and then stays with the last."""
    remaining = list(routes)

    def answer(request):
        route = remaining.pop(0) if len(remaining) > 1 else remaining[0]
        return route(request) if callable(route) else route
    return answer


@pytest.fixture
def login(cloud):
    """The content of gcloud's login file, with the endpoint that it needs."""
    secrets = {"client_id": "id", "client_secret": "SECRET &=+", "refresh_token": "1//SECRET"}

    def refresh(request):
        assert request.form == {"grant_type": "refresh_token", **secrets}
        return cloud.tokens.issue()

    cloud.tokens.routes["/refresh"] = refresh
    return {"type": "authorized_user", "token_uri": cloud.tokens.url + "/refresh", **secrets}


@pytest.fixture
def gcloud(home):
    folder = home / ".config/gcloud"
    (folder / "configurations").mkdir(parents=True)
    return folder


@pytest.fixture
def metadata(cloud, web):
    """Makes `web` a metadata server, and returns the environment that selects it."""
    def serve(path, answer):
        def route(request):
            assert (request.method, request.headers["Metadata-Flavor"]) == ("GET", "Google")
            return Reply(answer(request), headers={"Metadata-Flavor": "Google"})
        web.routes[path] = route

    def token(request):
        assert request.query == {"scopes": PROFILER_SCOPE}
        return cloud.tokens.issue()

    serve("/", lambda request: "")
    serve(METADATA_TOKEN, token)
    serve(METADATA + "project/project-id", lambda request: "machine-project")
    serve(METADATA + "instance/service-accounts/default/email", lambda request: "vm@machine.test")
    return {"NO_GCE_CHECK": None, "GCE_METADATA_HOST": web.address}


STORED_FORMS = {
    "bom and crlf": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "base64": lambda text: base64.encodebytes(text.encode()),
    "base64 of utf-16": lambda text: base64.b64encode(text.encode("utf-16")),
    "escaped twice": lambda text: text.replace("\\n", "\\\\n").encode(),
    "crlf in the pem": lambda text: text.replace("\\n", "\\r\\n").encode(),
}


@pytest.mark.parametrize("form", STORED_FORMS)
def test_keys_work_as_people_store_them(upload_as, cloud, form):
    cloud.key_file.write_bytes(STORED_FORMS[form](cloud.key_file.read_text()))
    upload_as(None, env={VARIABLE: cloud.key_file})


def test_pkcs1_key(upload_as, cloud, rsa_key):
    pem = private_pem(rsa_key, PrivateFormat.TraditionalOpenSSL).decode()
    upload_as({**cloud.tokens.key_file(), "private_key": pem})


@pytest.mark.parametrize("encode", [str, lambda text: base64.b64encode(text.encode()).decode()])
def test_the_variable_may_hold_the_key_and_is_never_shown(upload_as, cloud, encode):
    key = cloud.key_file.read_text()
    for value, status in ((encode(key), 0), (encode(key[:900]), 1), ("/no/SECRET.json", 1)):
        result = upload_as(None, env={VARIABLE: value}, status=status)
        assert VARIABLE in result.stderr
        assert not any(value[at:at + 24] in result.stderr for at in range(100, 800, 7)
                       if len(value) > 800)


def test_login_and_quota_project(upload_as, cloud, login):
    with_quota = {**login, "quota_project_id": "from-file"}
    variable = {"GOOGLE_CLOUD_QUOTA_PROJECT": "from-variable"}
    upload_as(login)
    upload_as(with_quota)
    upload_as(with_quota, env=variable)
    upload_as(with_quota, "-quota_project=from-flag", env=variable)
    assert [call.metadata.get("x-goog-user-project") for call in cloud.uploads] == [
        None, "from-file", "from-variable", "from-flag"]


def test_workforce_login_takes_a_renewed_refresh_token(upload_as, cloud):
    expected = ["SECRET-first", "SECRET-renewed"]

    def refresh(request):
        assert request.headers["Authorization"] == "Basic aWQ6U0VDUkVU"
        assert request.form == {"grant_type": "refresh_token", "refresh_token": expected.pop(0)}
        return {**cloud.tokens.issue(), "refresh_token": "SECRET-renewed"}

    cloud.tokens.routes["/oauthtoken"] = refresh
    cloud.api.handler = reject_first_token(cloud)
    upload_as({"type": "external_account_authorized_user", "client_id": "id",
               "client_secret": "SECRET", "refresh_token": "SECRET-first",
               "token_url": cloud.tokens.url + "/oauthtoken"})
    assert not expected


@pytest.mark.parametrize("by_flag", [False, True])
def test_impersonation(upload_as, cloud, by_flag):
    cloud.tokens.scope = PLATFORM_SCOPE
    cloud.tokens.serve_impersonation(IAM_PATH, delegates=["projects/-/serviceAccounts/d@p.test"])
    if by_flag:
        upload_as(cloud.tokens.key_file(), f"-impersonate_service_account=d@p.test,{TARGET}",
                  env={"CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS": cloud.tokens.url + "/"})
    else:
        upload_as({"type": "impersonated_service_account", "delegates": ["d@p.test"],
                   "service_account_impersonation_url": cloud.tokens.url + IAM_PATH,
                   "source_credentials": cloud.tokens.key_file()})
    assert len(cloud.tokens.issued) == 2


def test_impersonation_names_the_quota_project(upload_as, cloud, login):
    tokens = cloud.tokens
    flag = f"-impersonate_service_account={TARGET}"
    env = {"CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS": tokens.url}
    login = {**login, "quota_project_id": "from-file"}
    tokens.serve_impersonation(IAM_PATH, "from-file")
    upload_as(login, flag, env=env)
    tokens.serve_impersonation(IAM_PATH, "from-flag")
    upload_as(login, flag, "-quota_project=from-flag", env=env)
    # A quota project that only the service account may use.
    denied = Reply({"error": {"details": [{"reason": "USER_PROJECT_DENIED"}]}}, 403)
    tokens.serve_impersonation(IAM_PATH)
    tokens.routes[IAM_PATH] = in_turn(denied, tokens.routes[IAM_PATH])
    upload_as(login, flag, "-quota_project=from-flag", env=env)
    assert [call.metadata.get("x-goog-user-project") for call in cloud.uploads] == [
        None, "from-flag", "from-flag"]


def test_access_token_file(upload_as, cloud, tmp_path):
    token = cloud.tokens.issue()["access_token"]
    (tmp_path / "token").write_text(token + "\r\n")
    upload_as(None, "-access_token_file=token", env={VARIABLE: cloud.key_file})
    upload_as(None, "-access_token_file=/dev/stdin", stdin=token)
    upload_as(None, f"-access_token_file={cloud.key_file}", status=1)
    upload_as(None, f"-access_token_file={token}", status=1)
    assert not cloud.tokens.requests


def test_search_order(upload_as, cloud, login, gcloud, metadata, web, tmp_path):
    upload_as(None, env=metadata)
    assert len(web.requests_to(METADATA_TOKEN)) == 1
    (gcloud / "application_default_credentials.json").write_text(json.dumps(login))
    upload_as(None, env={**metadata, VARIABLE: ""})
    upload_as(None, env={**metadata, "HOME": tmp_path, "CLOUDSDK_CONFIG": gcloud})
    upload_as(None, env={**metadata, VARIABLE: cloud.key_file})
    upload_as(login, env={**metadata, VARIABLE: cloud.key_file})
    assert [r.path for r in cloud.tokens.requests] == ["/refresh", "/refresh", "/token", "/refresh"]
    assert len(web.requests_to(METADATA_TOKEN)) == 1


def test_a_broken_source_ends_the_search(upload_as, cloud, login, gcloud, metadata, web):
    well_known = gcloud / "application_default_credentials.json"
    well_known.write_text(json.dumps(login))
    upload_as({"type": "mystery"}, env={**metadata, VARIABLE: cloud.key_file}, status=1)
    upload_as(None, env={**metadata, VARIABLE: "missing.json"}, status=1)
    well_known.write_text("{")
    assert str(well_known) in upload_as(None, env=metadata, status=1).stderr
    assert not cloud.tokens.requests and not web.requests


def test_no_credentials_lists_what_was_tried(upload_as, web):
    web.routes["/"] = "another cloud's metadata server"
    for env in ({}, {"NO_GCE_CHECK": None, "GCE_METADATA_IP": web.address}):
        errors = upload_as(None, env=env, status=1).stderr
        for words in (VARIABLE, "application_default_credentials.json", "metadata server",
                      "gcloud auth application-default login"):
            assert words in errors


def test_metadata_server_is_waited_for_and_never_proxied(upload_as, metadata, web):
    hang_up = Reply(headers={"Content-Length": 10})
    web.routes["/"] = in_turn(hang_up, hang_up, web.routes["/"])
    web.routes[METADATA_TOKEN] = in_turn(Reply(status=503), web.routes[METADATA_TOKEN])
    upload_as(None, env={**metadata, "http_proxy": f"127.0.0.1:{unused_port()}"})
    assert len(web.requests_to("/")) == 3


def test_a_metadata_server_that_may_be_there_gets_more_tries(upload_as, metadata, web):
    web.routes["/"] = in_turn(Reply(headers={"Content-Length": 10}), web.routes["/"])
    upload_as(None, env={"NO_GCE_CHECK": None, "GCE_METADATA_IP": web.address})
    assert len(web.requests_to("/")) == 2


def test_metadata_server_without_an_account(upload_as, metadata, web):
    del web.routes[METADATA_TOKEN]
    assert "attach a service account" in upload_as(None, env=metadata, status=1).stderr


def test_permission_error_names_the_machine_account(upload_as, cloud, metadata):
    def deny(call):
        raise Refusal("PERMISSION_DENIED", "The caller does not have permission")

    cloud.api.handler = deny
    assert "vm@machine.test" in upload_as(None, env=metadata, status=1).stderr


def test_project_is_found_and_its_origin_told(run, cloud, gcloud, metadata, tmp_path):
    def picked(origin, **env):
        result = run(*cloud.network_flags, pprof.write(tmp_path / "cpu"), env={**metadata, **env},
                     status=0)
        project = cloud.uploads[-1].deployment.project_id
        assert any(origin in line and project in line for line in result.stderr.splitlines())
        return project

    assert picked("metadata server") == "machine-project"
    (gcloud / "active_config").write_text("work\n")
    (gcloud / "configurations/config_work").write_text(
        "[billing]\nproject = wrong\n[core]\naccount = a\nproject = gcloud-project\n")
    assert picked("gcloud") == "gcloud-project"
    key = {VARIABLE: cloud.key_file}
    assert picked("credential", **key) == PROJECT
    assert picked("GOOGLE_CLOUD_PROJECT", GOOGLE_CLOUD_PROJECT="from-env", **key) == "from-env"


def reject_first_token(cloud):
    def handler(call):
        if call.metadata["authorization"] == "Bearer " + cloud.tokens.issued[0]:
            raise Refusal("UNAUTHENTICATED", "expired")
    return handler


def test_one_token_serves_a_batch_and_a_rejected_one_is_replaced_once(run, cloud, tmp_path):
    files = [pprof.write(tmp_path / f"{n}.pb.gz") for n in range(6)]
    cloud.api.handler = reject_first_token(cloud)
    run(*cloud.flags, "-merge=false", *files, status=0)
    assert (len(cloud.uploads), len(cloud.tokens.issued)) == (6, 2)


def test_token_is_refreshed_before_it_expires(upload_as, cloud):
    def outlast_half_the_token(call):
        if call.number == 0:
            time.sleep(1.1)
            raise Refusal("UNAVAILABLE")

    cloud.tokens.expires_in = "2"
    cloud.api.handler = outlast_half_the_token
    upload_as(cloud.tokens.key_file())
    assert cloud.calls[0].metadata["authorization"] != cloud.calls[1].metadata["authorization"]


def test_transient_failures_are_retried(upload_as, cloud):
    cloud.tokens.routes["/token"] = in_turn(
        Reply("<html>", 503), Reply({"error": "internal_failure"}, 400), cloud.tokens.exchange_jwt)
    upload_as(cloud.tokens.key_file())
    assert len(cloud.tokens.requests) == 3


@pytest.mark.parametrize("error, description, hint", [
    ("invalid_grant", "Invalid JWT Signature.", "new key"),
    ("invalid_grant", "Invalid grant: account not found", "restore"),
    ("invalid_grant", "reauth related error (invalid_rapt)", "application-default login"),
    ("invalid_grant", "Bad Request", "application-default login"),
    ("unauthorized_client", "The given credential is rejected by the attribute condition.", "case"),
    ("invalid_target", 'The target service indicated by the "audience" is invalid', "number"),
    ("invalid_grant", "ID Token issued at 1 is stale to sign-in.", "refresh the file"),
])
def test_refusals_have_the_servers_words_and_a_fix(upload_as, cloud, login, error, description,
                                                   hint):
    cloud.tokens.routes["/refresh"] = Reply({"error": error, "error_description": description}, 400)
    errors = upload_as(login, status=1).stderr
    assert description in errors and hint in errors.partition("Hint:")[2]
    assert len(cloud.tokens.requests) == 1


def test_clock_skew_is_measured(upload_as, cloud):
    cloud.tokens.routes["/token"] = lambda request: Reply(
        {"error": "invalid_grant", "error_description": "Invalid JWT: Token must be a short-lived "
         "token (60 minutes) and in a reasonable timeframe."},
        400, {"Date": formatdate(time.time() - 7200, usegmt=True)})
    errors = upload_as(cloud.tokens.key_file(), status=1).stderr
    assert re.search(r"72\d\d s ahead", errors) and EMAIL in errors


def test_secrets_that_a_server_echoes_are_blanked(upload_as, cloud, login):
    cloud.tokens.routes["/refresh"] = lambda r: Reply(f"{r.body.decode()} {r.form}\x1b[2J", 400)
    errors = upload_as(login, status=1).stderr
    assert "[secret]" in errors and "\x1b" not in errors


def test_redirects_are_not_followed(upload_as, cloud, login, web):
    cloud.tokens.routes["/refresh"] = Reply(status=307, headers={"Location": web.url})
    assert "redirect" in upload_as(login, status=1).stderr
    assert not web.requests


@pytest.mark.parametrize("reply", ["<html>", {}, {"access_token": "SECRET\r\nx: y"}])
def test_unusable_token_replies(upload_as, cloud, login, reply):
    cloud.tokens.routes["/refresh"] = reply
    assert "the reply" in upload_as(login, status=1).stderr
    assert not cloud.calls


def test_the_token_endpoint_must_have_a_trusted_certificate(run, cloud, tmp_path):
    flags = [flag for flag in cloud.flags if not flag.startswith("-ca_file")]
    assert "certificate" in run(*flags, pprof.write(tmp_path / "cpu"), status=1).stderr
    assert not cloud.tokens.requests


def test_other_universes_are_refused(upload_as, login):
    env = {"GOOGLE_CLOUD_UNIVERSE_DOMAIN": "other.test"}
    assert "other.test" in upload_as(login, env=env, status=1).stderr


def test_a_signal_ends_a_hanging_token_request(start, cloud, tmp_path):
    asked, done = threading.Event(), threading.Event()
    cloud.tokens.routes["/token"] = lambda request: (asked.set(), done.wait(), "")[-1]
    process = start(*cloud.flags, pprof.write(tmp_path / "cpu"))
    assert asked.wait(20)
    process.send_signal(signal.SIGINT)
    assert process.wait(10) != 0
    done.set()

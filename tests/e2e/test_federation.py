"""Workload Identity Federation: each source of a subject token, and each request after it."""

import json
import sys
import time
from urllib.parse import quote, unquote

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from token_server import EMAIL, PLATFORM_SCOPE, PROFILER_SCOPE
from web import Reply

PROVIDER = "projects/123/locations/global/workloadIdentityPools/pool/providers/ci"
AUDIENCE = "//iam.googleapis.com/" + PROVIDER
IAM_PATH = f"/v1/projects/-/serviceAccounts/{EMAIL}:generateAccessToken"
JWT = "urn:ietf:params:oauth:token-type:jwt"
SUBJECT = "SECRET.subject+/="
ALLOW = {"GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES": "1"}


@pytest.fixture
def account(cloud):
    """Makes a credential file's content, and the STS that expects exactly its request."""
    def make(source, impersonate=False, check=None, form=None, authorization=None, **fields):
        file = {"type": "external_account", "audience": AUDIENCE, "subject_token_type": JWT,
                "token_url": cloud.tokens.url + "/v1/token", "credential_source": source, **fields}
        if impersonate:
            file["service_account_impersonation_url"] = cloud.tokens.url + IAM_PATH
            cloud.tokens.serve_impersonation(IAM_PATH)

        def exchange(request):
            sent = request.form
            subject = sent.pop("subject_token")
            assert check(subject) if check else subject == SUBJECT
            assert request.headers["Authorization"] == authorization
            assert sent == {
                "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
                "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
                "audience": file["audience"], "subject_token_type": file["subject_token_type"],
                "scope": PLATFORM_SCOPE if impersonate else PROFILER_SCOPE, **(form or {})}
            return cloud.tokens.issue()

        cloud.tokens.routes["/v1/token"] = exchange
        return file

    return make


@pytest.fixture
def subject_file(tmp_path):
    (tmp_path / "subject").write_text(SUBJECT + "\n")
    return {"file": str(tmp_path / "subject")}


@pytest.mark.parametrize("impersonate", [False, True])
def test_file_source(upload_as, account, subject_file, tmp_path, impersonate):
    upload_as(account(subject_file, impersonate))
    (tmp_path / "subject").write_text(json.dumps({"id": SUBJECT}))
    as_json = {**subject_file, "format": {"type": "json", "subject_token_field_name": "id"}}
    upload_as(account(as_json, impersonate))
    (tmp_path / "subject").unlink()
    assert subject_file["file"] in upload_as(account(as_json, impersonate), status=1).stderr


def test_workforce_pool_options(upload_as, account, subject_file):
    pool = {"audience": "//iam.googleapis.com/locations/global/workforcePools/w/providers/p",
            "workforce_pool_user_project": "billed"}
    upload_as(account(subject_file, form={"options": '{"userProject":"billed"}'}, **pool))
    upload_as(account(subject_file, authorization="Basic aWQ6U0VDUkVU", client_id="id",
                      client_secret="SECRET", **pool))


def test_token_lifetime(upload_as, cloud, account, subject_file):
    options = {"token_lifetime_seconds": 900}
    file = account(subject_file, True, service_account_impersonation=options)
    cloud.tokens.serve_impersonation(IAM_PATH, lifetime="900s")
    upload_as(file)


def test_impersonation_denied(upload_as, cloud, account, subject_file):
    file = account(subject_file, True)
    words = "Permission 'iam.serviceAccounts.getAccessToken' denied on resource"
    cloud.tokens.routes[IAM_PATH] = Reply({"error": {
        "code": 403, "message": words, "status": "PERMISSION_DENIED",
        "details": [{"reason": "IAM_PERMISSION_DENIED"}]}}, 403)
    errors = upload_as(file, status=1).stderr
    for part in (words, "IAM_PERMISSION_DENIED", "roles/iam.workloadIdentityUser", EMAIL, AUDIENCE):
        assert part in errors


@pytest.mark.parametrize("impersonate", [False, True])
def test_the_file_of_github_actions(upload_as, account, web, impersonate):
    audience = "https://iam.googleapis.com/" + PROVIDER

    def id_token(request):
        assert (request.method, request.headers["Authorization"]) == ("GET", "Bearer SECRET-job")
        assert request.query == {"api-version": "2.0", "audience": audience}
        return {"count": 1, "value": SUBJECT} if len(web.requests) > 1 else Reply(status=502)

    web.routes["/SECRET/idtoken"] = id_token
    url = f"{web.url}/SECRET/idtoken?api-version=2.0&audience={quote(audience, '')}"
    file = account({"url": url, "headers": {"Authorization": "Bearer SECRET-job"},
                    "format": {"type": "json", "subject_token_field_name": "value"}}, impersonate)
    upload_as(file)
    web.routes["/SECRET/idtoken"] = Reply(
        {"message": "Can't issue ID_TOKEN for job in 'Completed' state. SECRET-job"}, 403)
    assert "authenticate in each job" in upload_as(file, status=1).stderr


def response(**changes):
    return {"version": 1, "success": True, "token_type": JWT, "id_token": SUBJECT,
            "expiration_time": int(time.time()) + 600, **changes}


@pytest.fixture
def program(tmp_path):
    """Makes an executable source that records how it was run in seen.json."""
    def make(output, status=0, **fields):
        (tmp_path / "source.py").write_text(
            "import json, os, sys\n"
            "json.dump([sys.argv[1:], dict(os.environ)], open('seen.json', 'w'))\n"
            "print('SECRET', file=sys.stderr)\n"
            f"print({json.dumps(output)!r})\nsys.exit({status})\n")
        return {"executable": {"command": f"{sys.executable}  source.py $HOME", **fields}}

    return make


def test_executable_source(upload_as, account, program, tmp_path):
    file = account(program(response()), True)
    assert "ALLOW_EXECUTABLES=1" in upload_as(file, status=1).stderr
    assert not (tmp_path / "seen.json").exists()
    upload_as(file, env={**ALLOW, "GOOGLE_EXTERNAL_ACCOUNT_OUTPUT_FILE": "inherited"})
    arguments, variables = json.loads((tmp_path / "seen.json").read_text())
    prefix = "GOOGLE_EXTERNAL_ACCOUNT_"
    assert arguments == ["$HOME"]
    assert {k[len(prefix):]: v for k, v in variables.items() if k.startswith(prefix)} == {
        "ALLOW_EXECUTABLES": "1", "AUDIENCE": AUDIENCE, "TOKEN_TYPE": JWT, "INTERACTIVE": "0",
        "IMPERSONATED_EMAIL": EMAIL}


def test_executable_quotes(upload_as, account, program, tmp_path):
    source = program(response())
    source["executable"]["command"] = f"""'{sys.executable}' source.py --as="a b" 'c "d"' e\\ f """
    upload_as(account(source), env=ALLOW)
    assert json.loads((tmp_path / "seen.json").read_text())[0] == ["--as=a b", 'c "d"', "e f"]
    source["executable"]["command"] += " 'SECRET"
    assert "not closed" in upload_as(account(source), env=ALLOW, status=1).stderr


def test_executable_output_file(upload_as, account, program, tmp_path):
    saved = tmp_path / "saved.json"
    saml = response(token_type="urn:ietf:params:oauth:token-type:saml2", saml_response=SUBJECT,
                    id_token="wrong")
    file = account(program(saml, output_file=str(saved)))
    live = json.dumps(response())
    for content, status, runs in ((live, 0, False), ('{"version": 1}', 1, False),
                                  (json.dumps(response(expiration_time=1)), 0, True),
                                  (live.replace("expiration_time", "other"), 0, True),
                                  (live[:-9], 0, True)):
        saved.write_text(content)
        (tmp_path / "seen.json").unlink(missing_ok=True)
        upload_as(file, env=ALLOW, status=status)
        assert (tmp_path / "seen.json").exists() == runs


@pytest.mark.parametrize("changes, status, words", [
    ({"success": False, "code": "401", "message": "log in first"}, 1, "401: log in first"),
    ({}, 3, "status 3"),
    ({"version": 2}, 0, "version"),
    ({"expiration_time": 1}, 0, "expired"),
])
def test_executable_failures(upload_as, account, program, changes, status, words):
    file = account(program(response(**changes), status))
    assert words in upload_as(file, env=ALLOW, status=1).stderr


def signed_like_botocore(keys, region):
    def check(subject):
        sent = json.loads(unquote(subject))
        headers = {header["key"]: header["value"] for header in sent["headers"]}
        signature = headers.pop("Authorization")
        host = f"sts.{region}.aws.test"
        assert sent["url"] == f"https://{host}?Version=2011-06-15&Action=GetCallerIdentity"
        assert headers == {"host": host, "x-amz-date": headers["x-amz-date"],
                           "x-goog-cloud-target-resource": AUDIENCE,
                           **({"x-amz-security-token": keys.token} if keys.token else {})}
        request = AWSRequest(sent["method"], sent["url"], headers)
        request.context["timestamp"] = headers["x-amz-date"]
        signer = SigV4Auth(keys, "sts", region)
        to_sign = signer.string_to_sign(request, signer.canonical_request(request))
        assert signature == (
            f"AWS4-HMAC-SHA256 Credential={signer.scope(request)}, SignedHeaders="
            f"{';'.join(sorted(headers))}, Signature={signer.signature(to_sign, request)}")
        return sent["method"] == "POST"

    return check


@pytest.fixture
def aws_account(account, web):
    def make(keys, region, impersonate=False):
        source = {"environment_id": "aws1", "region_url": web.url + "/zone",
                  "url": web.url + "/roles", "imdsv2_session_token_url": web.url + "/session",
                  "regional_cred_verification_url":
                      "https://sts.{region}.aws.test?Version=2011-06-15&Action=GetCallerIdentity"}
        return account(source, impersonate, signed_like_botocore(keys, region),
                       subject_token_type="urn:ietf:params:aws:token-type:aws4_request")

    return make


@pytest.mark.parametrize("session", [None, "SECRET/session+="])
def test_aws_keys_from_the_environment(upload_as, aws_account, web, session):
    upload_as(aws_account(Credentials("AKID", "SECRET/key", session), "eu-west-1"),
              env={"AWS_DEFAULT_REGION": "eu-west-1", "AWS_ACCESS_KEY_ID": "AKID",
                   "AWS_SECRET_ACCESS_KEY": "SECRET/key", "AWS_SESSION_TOKEN": session})
    assert not web.requests


def test_aws_keys_from_the_metadata_server(upload_as, aws_account, web):
    web.routes.update({
        "/session": "SECRET-imds", "/zone": "us-east-2b", "/roles": "builder",
        "/roles/builder": {"AccessKeyId": "AKID", "SecretAccessKey": "SECRET", "Token": "SECRET2"}})
    upload_as(aws_account(Credentials("AKID", "SECRET", "SECRET2"), "us-east-2", True))
    first, *rest = web.requests
    assert (first.method, first.headers["X-aws-ec2-metadata-token-ttl-seconds"]) == ("PUT", "300")
    assert [(r.method, r.headers["X-aws-ec2-metadata-token"]) for r in rest] == [
        ("GET", "SECRET-imds")] * 3

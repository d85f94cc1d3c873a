"""Google's OAuth token endpoint for service account keys, strict about the JWT."""

import base64
import json
import secrets
import time

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding

from keys import private_pem
from web import WebServer

PROJECT = "test-project"
EMAIL = f"uploader@{PROJECT}.iam.gserviceaccount.com"
PROFILER_SCOPE = "https://www.googleapis.com/auth/monitoring.write"
PLATFORM_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


def decode_part(text):
    assert not set(text) & set("+/=")
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))


class TokenServer(WebServer):
    """Serves /token. `issued` lists the access tokens so far."""

    def __init__(self, key, certificates=None):
        super().__init__(certificates)
        self.key, self.issued = key, []
        self.scope, self.expires_in = PROFILER_SCOPE, 3600
        self.routes["/token"] = self.exchange_jwt

    def key_file(self):
        return {"type": "service_account", "project_id": PROJECT, "private_key_id": "key-1",
                "private_key": private_pem(self.key).decode(), "client_email": EMAIL,
                "token_uri": self.url + "/token", "universe_domain": "googleapis.com"}

    def issue(self):
        token = "ya29." + secrets.token_urlsafe(24)
        self.issued.append(token)
        return {"access_token": token, "expires_in": self.expires_in, "token_type": "Bearer"}

    def exchange_jwt(self, request):
        form = request.form
        header, claims, signature = form.pop("assertion").split(".")
        assert form == {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer"}
        assert "Authorization" not in request.headers
        self.key.public_key().verify(decode_part(signature), f"{header}.{claims}".encode(),
                                     padding.PKCS1v15(), hashes.SHA256())
        assert json.loads(decode_part(header)) == {"alg": "RS256", "typ": "JWT", "kid": "key-1"}
        claims = json.loads(decode_part(claims))
        issued = claims["iat"]
        assert time.time() - 120 < issued <= time.time()
        assert claims == {"iss": EMAIL, "scope": self.scope, "aud": self.url + "/token",
                          "iat": issued, "exp": issued + 3600}
        return self.issue()

    def serve_impersonation(self, path, quota_project=None, **expected):
        """Serves IAM's generateAccessToken to the holder of the newest token."""
        def generate(request):
            assert (request.method, request.headers["Content-Type"]) == ("POST", "application/json")
            assert request.headers["Authorization"] == "Bearer " + self.issued[-1]
            assert request.headers["x-goog-user-project"] == quota_project
            assert json.loads(request.body) == {
                "scope": [PROFILER_SCOPE], "lifetime": "3600s", **expected}
            expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3600))
            return {"accessToken": self.issue()["access_token"], "expireTime": expiry}

        self.routes[path] = generate

"""No failure of a certificate is retried, whichever library meets it and however it words it."""

import datetime
import socketserver
import threading

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

import keys
from pprof import write
from web import WebServer, wait_for_hangup

KEY_MAKERS = {"ec": lambda: ec.generate_private_key(ec.SECP256R1()), "rsa": keys.rsa_key,
              "ed25519": ed25519.Ed25519PrivateKey.generate}
DAY = datetime.timedelta(days=1)
FLAWS = {"expired": {"shift": -3 * DAY}, "not yet valid": {"shift": 3 * DAY},
         "unknown issuer": {"issuer": "Other CA"}, "another name": {"host": "other.test"}}


@pytest.fixture
def refused(run, tmp_path):
    """Uploads through gRPC, or reads a bucket through libcurl. Returns the hint."""
    def reach(library, port, ca):
        (tmp_path / "token").write_text("token")
        words = {"grpc": [f"-api_addr=localhost:{port}", write(tmp_path / "p")],
                 "curl": ["-local=store", f"-storage_url=https://localhost:{port}", "gs://bkt/p"]}
        errors = run("-project_id=some-project", "-access_token_file=token", f"-ca_file={ca}",
                     "-retry_for=2s", *words[library], status=1).stderr
        assert [line.split(":")[0] for line in errors.splitlines()] == ["Error", "Hint"], errors
        assert "gave up" not in errors
        return errors.splitlines()[1]
    return reach


@pytest.fixture
def serve():
    servers = []

    def start_server(certificates, **options):
        servers.append(WebServer(certificates, **options))
        servers[-1].socket.context.set_alpn_protocols(["http/1.1", "h2"])
        return servers[-1].server_port

    yield start_server
    for server in servers:
        server.close()
        assert not server.requests


@pytest.mark.parametrize("library", ["grpc", "curl"])
@pytest.mark.parametrize("trusted, signer", [("ec", "ec"), ("rsa", "rsa"), ("ed25519", "ed25519"),
                                             ("ec", "rsa")])
def test_a_wrong_signature(refused, serve, tmp_path_factory, library, trusted, signer):
    """Both CAs have one name, so only the signature tells them apart."""
    ours, theirs = (keys.Certificates(tmp_path_factory.mktemp("ca"), KEY_MAKERS[kind]())
                    for kind in (trusted, signer))
    assert "-ca_file" in refused(library, serve(theirs), ours.ca)


@pytest.mark.parametrize("library", ["grpc", "curl"])
@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flawed_certificate(refused, serve, tmp_path, library, flaw):
    ca_key, key = KEY_MAKERS["ec"](), KEY_MAKERS["ec"]()
    files = keys.Certificates(tmp_path, ca_key)
    given = {"shift": 0 * DAY, "issuer": "Test CA", "host": "localhost", **FLAWS[flaw]}
    names = x509.SubjectAlternativeName([x509.DNSName(given["host"])])
    files.key.write_bytes(keys.private_pem(key))
    files.cert.write_bytes(
        keys.certify(given["host"], key, given["issuer"], ca_key, names, given["shift"]))
    assert "-ca_file" in refused(library, serve(files), files.ca)


def test_a_server_that_wants_a_client_certificate(refused, serve, certificates):
    port = serve(certificates, require_client_certificate=True)
    assert "client certificate" in refused("curl", port, certificates.ca)


@pytest.mark.parametrize("library", ["grpc", "curl"])
def test_a_server_without_tls(refused, certificates, library):
    class PlainText(socketserver.BaseRequestHandler):
        def handle(self):
            connections.append(self.client_address)
            self.request.recv(1 << 16)
            self.request.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            wait_for_hangup(self.request)

    connections = []
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), PlainText) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            hint = refused(library, server.server_address[1], certificates.ca)
        finally:
            server.shutdown()
    assert "does not speak TLS" in hint
    # gRPC reconnects on a timer of its own.
    assert library == "grpc" or len(connections) == 1

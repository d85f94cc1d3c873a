"""libcurl and gRPC make the same choice of proxy and of CA. The proxy is a real tinyproxy."""

import base64
import shutil
import socket
import subprocess
import time
from types import SimpleNamespace

import pytest

import pprof
from web import unused_port


def wait_for_port(port):
    for _ in range(500):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.02)
    pytest.fail("tinyproxy did not start")


@pytest.fixture
def tinyproxy(tmp_path):
    processes = []

    def start_proxy(*settings):
        if not shutil.which("tinyproxy"):
            pytest.skip("tinyproxy is not installed")
        port, log = unused_port(), tmp_path / "proxy.log"
        (tmp_path / "proxy.conf").write_text("\n".join(
            [f"Port {port}", "Listen 127.0.0.1", "LogLevel Connect", f'LogFile "{log}"', *settings,
             ""]))
        processes.append(subprocess.Popen(["tinyproxy", "-d", "-c", tmp_path / "proxy.conf"]))
        wait_for_port(port)
        return SimpleNamespace(
            address=f"127.0.0.1:{port}",
            tunnelled=lambda server: f"CONNECT {server.address}" in log.read_text())

    yield start_proxy
    for process in processes:
        process.kill()
        process.wait()


@pytest.mark.parametrize("variable, scheme", [
    ("https_proxy", "http://"), ("HTTPS_PROXY", "http://"), ("ALL_PROXY", "")])
def test_both_libraries_use_the_proxy(upload_as, cloud, tinyproxy, variable, scheme):
    proxy = tinyproxy()
    upload_as(cloud.tokens.key_file(), env={variable: scheme + proxy.address})
    assert proxy.tunnelled(cloud.tokens) and proxy.tunnelled(cloud.api)


@pytest.mark.parametrize("env", [
    {"no_proxy": "example.test, 127.0.0.1"}, {"NO_PROXY": "127.0.0.0/8"}, {"no_proxy": "*"}])
def test_both_libraries_obey_no_proxy(upload_as, cloud, tinyproxy, env):
    proxy = tinyproxy()
    upload_as(cloud.tokens.key_file(), env={"https_proxy": "http://" + proxy.address, **env})
    assert not proxy.tunnelled(cloud.tokens) and not proxy.tunnelled(cloud.api)


def test_neither_library_reads_other_variables(upload_as, cloud):
    dead = f"http://127.0.0.1:{unused_port()}"
    upload_as(cloud.tokens.key_file(), env={"http_proxy": dead, "grpc_proxy": dead})


def test_proxy_login(upload_as, cloud, tinyproxy):
    proxy = tinyproxy("BasicAuth me SECRET")
    key = cloud.tokens.key_file()
    upload_as(key, env={"https_proxy": f"http://me:SECRET@{proxy.address}"})
    assert proxy.tunnelled(cloud.tokens) and proxy.tunnelled(cloud.api)
    result = upload_as(key, env={"https_proxy": f"http://me:SECRET2@{proxy.address}"}, status=1)
    assert "password in https_proxy" in result.stderr


@pytest.mark.parametrize("written", ["SECRET@x", "SECRET%40x"])
def test_password_with_an_at_sign(start, cloud, tmp_path, written):
    """tinyproxy's configuration cannot hold such a password, so this reads the CONNECTs itself."""
    login = b"basic " + base64.b64encode(b"me:SECRET@x").lower()
    waiting = {cloud.tokens.address, cloud.api.address}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        start(*cloud.flags, pprof.write(tmp_path / "cpu"),
              env={"https_proxy": f"http://me:{written}@127.0.0.1:{listener.getsockname()[1]}"})
        while waiting:
            with listener.accept()[0] as connection:
                request = connection.recv(4096)
            assert login in request.lower()
            waiting.discard(request.split()[1].decode())


def test_a_proxy_that_grpc_cannot_use_is_an_error(upload_as, cloud):
    env = {"https_proxy": f"socks5://me:SECRET@127.0.0.1:{unused_port()}"}
    assert "gRPC cannot use" in upload_as(cloud.tokens.key_file(), env=env, status=1).stderr
    assert not cloud.calls


def test_ssl_cert_file_serves_both_libraries(run, cloud, certificates, tmp_path):
    flags = [flag for flag in cloud.flags if not flag.startswith("-ca_file")]
    profile = pprof.write(tmp_path / "cpu")
    run(*flags, profile, env={"SSL_CERT_FILE": certificates.ca}, status=0)
    assert "no certificate" in run(*flags, profile, env={"SSL_CERT_FILE": profile}, status=1).stderr
    assert len(cloud.uploads) == 1


def test_the_tls_server_name_has_no_port_behind_a_proxy(start, tmp_path):
    """The proxy here dials nothing. It only reads the greeting, where a name follows its length."""
    (tmp_path / "token").write_text("token")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        port = listener.getsockname()[1]
        start("-project_id=my-project", "-access_token_file=token", f"-api_addr=localhost:{port}",
              pprof.write(tmp_path / "cpu"), env={"https_proxy": f"http://127.0.0.1:{port}"})
        with listener.accept()[0] as connection:
            assert connection.recv(4096).startswith(f"CONNECT localhost:{port} ".encode())
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
            assert b"\0\x09localhost" in connection.recv(16384)

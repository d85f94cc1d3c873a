"""The static programs in dist/, each in a root that holds only what the test puts there.

scripts/test-release.sh runs this file. Its name keeps it out of the ordinary tests.
"""

import os
import re
import shutil
import socketserver
import struct
import subprocess
import threading

import pytest

import keys
import pprof
import samples
from cloud import Cloud
from conftest import REPOSITORY

HOST = "profiler.test"
DEBIAN_BUNDLE = "etc/ssl/certs/ca-certificates.crt"
QEMU = "/usr/bin/qemu-aarch64-static"


class Root:
    def __init__(self, folder, unpacked):
        self.folder = folder
        (folder / "tmp").mkdir()
        os.link(unpacked / "bin/pprof-upload", folder / "pprof-upload")
        self.command = ["/pprof-upload"]
        if unpacked.name.endswith("aarch64"):
            shutil.copy(QEMU, folder / "qemu")
            self.command.insert(0, "/qemu")

    def write(self, path, content):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(content.encode() if isinstance(content, str) else content)

    def run(self, *args, status=0):
        result = subprocess.run([shutil.which("chroot"), self.folder, *self.command, *args],
                                env={"NO_GCE_CHECK": "true"}, capture_output=True, timeout=60,
                                text=True)
        assert result.returncode == status, result.stderr
        return result

    def upload(self, cloud, status=0):
        """Gets a token through libcurl and uploads through gRPC, both by name and over TLS."""
        self.write("key.json", cloud.key_file.read_text().replace("127.0.0.1", HOST))
        self.write("cpu", pprof.encode(pprof.make_profile()))
        result = self.run(f"-api_addr={HOST}:{cloud.api.port}", "-credentials=key.json", "cpu",
                          status=status)
        sent = [pprof.stacks(upload.profile) for upload in cloud.uploads]
        assert sent == ([] if status else [pprof.stacks(pprof.make_profile())])
        return result


def unpack(arch, folder):
    tarball, = (REPOSITORY / "dist").glob(f"pprof-upload-*-linux-{arch}.tar.gz")
    subprocess.run(["tar", "-xf", tarball, "-C", folder], check=True)
    return folder / tarball.name.removesuffix(".tar.gz")


@pytest.fixture(scope="module", params=["x86_64", "aarch64"])
def unpacked(request, tmp_path_factory):
    return unpack(request.param, tmp_path_factory.mktemp("unpacked"))


@pytest.fixture
def root(unpacked, tmp_path):
    return Root(tmp_path, unpacked)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return keys.Certificates(tmp_path_factory.mktemp("certificates"), host=HOST)


@pytest.fixture
def cloud(tmp_path_factory, certificates, rsa_key):
    servers = Cloud(tmp_path_factory.mktemp("cloud"), certificates, rsa_key)
    servers.tokens.url = servers.tokens.url.replace("127.0.0.1", HOST)
    yield servers
    servers.close()


class NameServer(socketserver.BaseRequestHandler):
    """Says that every name has the address 127.0.0.1, and none in IPv6."""

    def handle(self):
        query, connection = self.request
        question = query[12:query.index(b"\0", 12) + 5]
        wants_ipv4 = question.endswith(b"\0\1\0\1")
        header = query[:2] + struct.pack(">5H", 0x8180, 1, wants_ipv4, 0, 0)
        answer = struct.pack(">3HIH4B", 0xc00c, 1, 1, 60, 4, 127, 0, 0, 1) if wants_ipv4 else b""
        connection.sendto(header + question + answer, self.client_address)


@pytest.fixture
def name_server():
    # resolv.conf cannot name a port, so each process takes a loopback address of its own.
    address = "127.53.{}.{}".format(*divmod(os.getpid() % 65536, 256))
    with socketserver.UDPServer((address, 53), NameServer) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield address
        server.shutdown()


@pytest.mark.parametrize("bundle", [
    DEBIAN_BUNDLE, "etc/pki/tls/certs/ca-bundle.crt", "etc/ssl/ca-bundle.pem",
    "etc/pki/tls/cacert.pem", "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"])
def test_the_roots_of_each_system_are_found(root, cloud, certificates, bundle):
    root.write("etc/hosts", f"127.0.0.1 {HOST}\n")
    root.write(bundle, certificates.ca.read_bytes())
    root.upload(cloud)


def test_a_server_that_the_roots_do_not_vouch_for_is_refused(root, cloud, tmp_path_factory):
    root.write("etc/hosts", f"127.0.0.1 {HOST}\n")
    root.write(DEBIAN_BUNDLE, keys.Certificates(tmp_path_factory.mktemp("other")).ca.read_bytes())
    assert "SSL_CERT_FILE" in root.upload(cloud, status=1).stderr
    assert not cloud.tokens.requests


def test_a_system_without_roots_is_told_so(root, cloud):
    root.write("etc/hosts", f"127.0.0.1 {HOST}\n")
    assert "install ca-certificates" in root.upload(cloud, status=1).stderr
    # With a token at hand, gRPC is the first to need them.
    root.write("token", "ya29.a")
    refusal = root.run(f"-api_addr={HOST}:{cloud.api.port}", f"-project_id={cloud.project}",
                       "-access_token_file=token", "cpu", status=1).stderr
    assert "SSL_CERT_FILE" in refusal and "Retrying" not in refusal
    assert not cloud.tokens.requests and not cloud.calls


def test_names_resolve_by_dns(root, cloud, certificates, name_server):
    root.write("etc/resolv.conf", f"nameserver {name_server}\n")
    root.write(DEBIAN_BUNDLE, certificates.ca.read_bytes())
    root.upload(cloud)


def test_modules_of_the_host_are_not_wanted(root, cloud, certificates):
    root.write("etc/hosts", f"127.0.0.1 {HOST}\n")
    root.write(DEBIAN_BUNDLE, certificates.ca.read_bytes())
    root.write("etc/nsswitch.conf", "hosts: resolve myhostname\n")
    root.write("usr/lib/ssl/openssl.cnf", "openssl_conf = init\n[init]\nalg_section = algorithms\n"
                                          "[algorithms]\ndefault_properties = fips=yes\n")
    root.upload(cloud)


@pytest.mark.parametrize("pack", [samples.zip_of, samples.tar])
def test_names_in_archives_need_no_locale(root, pack):
    root.write("archive", pack({"naïve/日本.folded": b"main;f 1\n"}))
    assert "naïve/日本.folded" in root.run("info", "archive").stdout


def test_both_programs_make_the_same_of_every_format(tmp_path_factory):
    roots = [Root(tmp_path_factory.mktemp(arch), unpack(arch, tmp_path_factory.mktemp("unpacked")))
             for arch in ("x86_64", "aarch64")]
    for family, contents in samples.FORMATS.items():
        for name, content in contents.items():
            for root in roots:
                root.write("input", content)
                root.run("merge", "-o", "merged", "input")
            first, second = (pprof.read(root.folder / "merged") for root in roots)
            assert first == second, (family, name)


def test_the_exec_guard_asks_for_no_version_of_glibc(unpacked, tmp_path):
    """A version that the host lacks would keep the profiled command from starting."""
    program = (unpacked / "bin/pprof-upload").read_bytes()
    header = re.compile(rb"\x7fELF\x02\x01\x01\0{9}\x03\0")
    (tmp_path / "guard").write_bytes(program[header.search(program, 1).start():])
    described = subprocess.check_output(["readelf", "-d", "--dyn-syms", tmp_path / "guard"],
                                        text=True)
    assert "fexecve" in described and "libdl.so.2" in described and "GLIBC" not in described


def test_the_tarball_has_the_manual_and_the_notices(unpacked):
    assert (unpacked / "share/man/man1/pprof-upload.1.gz").exists()
    notices = unpacked / "share/doc/pprof-upload/notices"
    versions = dict(line.split("=") for line in (notices / "VERSIONS").read_text().split())
    assert {"glibc", "openssl", "curl", "grpc", "elfutils"} <= set(versions)
    assert (notices / "libssl-dev").exists() and (notices / "common-licenses/LGPL-2.1").exists()

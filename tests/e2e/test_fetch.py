"""URL sources and remote symbols, from a real Go server and from scripted ones."""

import os
import shutil
import subprocess
import threading
import urllib.error
import urllib.request
from pathlib import Path

import pytest

import pprof
from web import Reply, WebServer, unused_port

PROFILE = pprof.encode(pprof.make_profile())
CPU_PATH = "/debug/pprof/profile"


@pytest.fixture(scope="module")
def go():
    path = shutil.which("go")
    if not path:
        pytest.skip("go is not installed")

    def run_go(*args):
        offline = {**os.environ, "GOTOOLCHAIN": "local", "GOPROXY": "off", "CGO_ENABLED": "0"}
        subprocess.run([path, *args], check=True, env=offline)

    return run_go


@pytest.fixture(scope="module")
def go_server(go, tmp_path_factory):
    program = tmp_path_factory.mktemp("go") / "server"
    go("build", "-o", program, Path(__file__).parent / "programs/server.go")
    with subprocess.Popen([program], stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()
        process.kill()


@pytest.fixture
def fetch(run, tmp_path):
    """Merges sources. The result has the `profile` too, if there is one."""
    def merge(*args, status=0, **options):
        result = run("merge", "-o", "out.pb.gz", *args, status=status, **options)
        result.profile = pprof.read(tmp_path / "out.pb.gz") if status != 1 else None
        return result

    return merge


def test_real_go_server(run, fetch, go, go_server, cloud, home, tmp_path):
    result = run(*cloud.flags, "-seconds=1", go_server, go_server + "/debug/pprof/heap", status=0)
    uploads = {call.type: call.profile for call in cloud.uploads}
    assert any("main.burn" in stack for stack in pprof.stacks(uploads["CPU"]))
    assert pprof.totals(uploads["HEAP"])[-1] >= 32 << 20, "a snapshot, and no difference"

    kept, = (home / "pprof").glob("*.profile.*")
    assert str(kept) in result.stderr
    go("tool", "pprof", "-proto", "-symbolize=none", f"-output={tmp_path}/go.pb.gz", kept)
    assert pprof.stacks(pprof.read(tmp_path / "go.pb.gz")) == pprof.stacks(uploads["CPU"])

    names = pprof.stacks(fetch("-symbolize=remote:force", go_server + "/debug/pprof/heap").profile)
    assert any("main.burn" in stack for stack in names)
    errors = fetch(go_server + "/debug/pprof/nonesuch", status=1).stderr
    assert "404" in errors and "Unknown profile" in errors


def test_real_go_server_names_bare_addresses(fetch, go_server, web):
    """A stand-in serves the profile without names, and passes the look-up on to Go."""
    def relay(request):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return opener.open(f"http://{go_server}{request.target}", request.body or None).read()
        except urllib.error.HTTPError as refusal:
            return Reply(status=refusal.code)

    profile = fetch(go_server + "/debug/pprof/heap").profile
    for location in profile.location:
        del location.line[:]
    web.routes.update({"/debug/pprof/heap": pprof.encode(profile), "/debug/pprof/symbol": relay})
    named = fetch("-symbolize=remote", web.url + "/debug/pprof/heap").profile
    assert any("main.burn" in stack for stack in pprof.stacks(named))


@pytest.mark.parametrize("source, flags, target", [
    ("{address}", [], CPU_PATH),
    ("http://{address}/", ["-seconds=5"], CPU_PATH + "?seconds=5"),
    ("{address}/p?seconds=9&a=b", ["-seconds=5"], "/p?a=b&seconds=5"),
    ("{address}/p?seconds=9", [], "/p?seconds=9"),
    ("{address}/debug/pprof/heap?gc=1", ["-seconds=5"], "/debug/pprof/heap?gc=1"),
    ("{address}/debug/pprof/goroutine", ["-seconds=5"], "/debug/pprof/goroutine"),
])
def test_forms_of_a_url(fetch, web, source, flags, target):
    web.routes[target.partition("?")[0]] = PROFILE
    fetch(*flags, source.format(address=web.address))
    assert [request.target for request in web.requests] == [target]


def test_a_file_of_the_same_name_wins(fetch, web, tmp_path):
    pprof.write(tmp_path / web.address)
    fetch(web.address)
    assert not web.requests


def test_replicas_are_profiled_over_the_same_time(fetch, web):
    everyone = threading.Barrier(64, timeout=20)
    web.routes["/p"] = lambda request: (everyone.wait(), PROFILE)[-1]
    result = fetch(*(f"{web.url}/p?replica={n}" for n in range(128)))
    assert pprof.totals(result.profile) == [128, 128]


def test_failures(fetch, web):
    done = threading.Event()
    web.routes.update({
        "/ok": PROFILE, "/page": Reply("private page", 500), "/large": b"x" * 5000,
        "/cut": Reply(PROFILE, headers={"Content-Length": 9999}),
        "/slow": lambda request: (done.wait(20), PROFILE)[-1]})
    errors = fetch(f"http://me:SECRET@{web.address}/page", status=1).stderr
    assert "500" in errors and "private page" not in errors and "SECRET" not in errors
    assert "limit" in fetch("-max_input_size=1000", web.url + "/large", status=1).stderr
    assert f"{9999 - len(PROFILE)} bytes" in fetch(web.url + "/cut", status=1).stderr
    assert "timed out" in fetch("-timeout=1", web.url + "/slow", status=1).stderr
    done.set()
    result = fetch("-keep_going", web.url + "/ok", f"127.0.0.1:{unused_port()}", status=3)
    assert "Fetched 1 source profiles out of 2" in result.stderr


def test_headers_go_to_sources_only_and_tokens_never(run, cloud, web):
    web.routes[CPU_PATH] = PROFILE
    run(*cloud.flags, "-header", "X-Key: mine", web.address, status=0)
    assert web.requests[0].headers["X-Key"] == "mine"
    assert "Authorization" not in web.requests[0].headers
    assert "X-Key" not in cloud.tokens.requests[0].headers
    assert "x-key" not in cloud.uploads[0].metadata


def test_redirects_are_followed_unless_headers_would_travel(fetch, web):
    web.routes.update({"/old": Reply(status=302, headers={"Location": "/new"}), "/new": PROFILE})
    fetch(web.url + "/old")
    assert "302" in fetch("-header", "X-Key: mine", web.url + "/old", status=1).stderr
    assert len(web.requests_to("/new")) == 1


def test_mutual_tls(fetch, certificates):
    server = WebServer(certificates, require_client_certificate=True)
    server.routes[CPU_PATH] = PROFILE
    ca = f"-tls_ca={certificates.ca}"
    client = [f"-tls_cert={certificates.cert}", f"-tls_key={certificates.key}"]
    assert "certificate" in fetch(*client, server.url, status=1).stderr
    fetch(ca, server.url, status=1)
    assert not server.requests
    fetch(ca, *client, server.url)
    server.close()


def test_a_copy_outlives_a_failed_upload(run, cloud, web, environment, tmp_path):
    web.routes[CPU_PATH] = PROFILE
    cloud.api.tokens = []
    for env, folder in (({"PPROF_TMPDIR": tmp_path / "kept"}, tmp_path / "kept"),
                        ({"HOME": "/dev/null"}, Path(environment["TMPDIR"]))):
        errors = run(*cloud.flags, web.address, web.address + "?again", env=env, status=1).stderr
        copies = list(folder.glob("pprof.*"))
        assert [copy.read_bytes() for copy in copies] == [PROFILE] * 2
        assert all(str(copy) in errors for copy in copies)


def bare_profile(addresses):
    return pprof.encode(pprof.make_profile({(address,): [1, 1] for address in addresses}))


@pytest.mark.parametrize("takes_post", [True, False])
def test_remote_symbols_ask_for_each_address_once(fetch, web, takes_post):
    asked = []

    def symbol(request):
        if request.method == "POST" and not takes_post:
            return Reply(status=405)
        assert len(request.target) < 8000 and request.headers["X-Key"] == "mine"
        words = (request.body.decode() or request.target.partition("?")[2]).split("+")
        asked.extend(int(word, 16) for word in words)
        return "num_symbols: 1\n" + "".join(f"{w} f{w}\n" for w in words if w != "0x1000")

    addresses = range(0x1000, 0x1400)
    web.routes.update({CPU_PATH: bare_profile(addresses), "/debug/pprof/symbol": symbol})
    profile = fetch("-header", "X-Key: mine", web.address, web.address + "?again").profile
    assert sorted(asked) == list(addresses)
    assert pprof.stacks(profile) == {
        (f"f{address:#x}" if address != 0x1000 else address,): [2, 2] for address in addresses}


def test_each_server_names_its_own_addresses(fetch, web):
    for name in ("a", "b"):
        web.routes[f"/{name}/pprof/profile"] = bare_profile([0x1000])
        web.routes[f"/{name}/pprof/symbol"] = f"0x1000\t_ZN1{name}3runEv\n"
    profile = fetch(web.url + "/a/pprof/profile", web.url + "/b/pprof/profile").profile
    assert pprof.stacks(profile) == {("a::run",): [1, 1], ("b::run",): [1, 1]}


def test_a_failed_look_up_is_a_warning(fetch, web):
    web.routes[CPU_PATH] = bare_profile([0x1000])
    for mode in ("local", "none"):
        fetch(f"-symbolize={mode}", web.address)
    assert not web.requests_to("/debug/pprof/symbol")
    result = fetch(web.address)
    assert "no symbols from" in result.stderr
    assert pprof.stacks(result.profile) == {(0x1000,): [1, 1]}

"""`grab`, against a real Go server and through a real sshd. gcloud and kubectl are stand-ins."""

import contextlib
import getpass
import gzip
import itertools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from pathlib import Path

import pytest

import pprof
from native import build_go, tool
from profiler_server import Refusal
from web import Reply, unused_port

HEAPSTER = "/api/v1/proxy/namespaces/kube-system/services/monitoring-heapster/debug/pprof"
MEMORY = ("--inuse-space", "--inuse-objects", "--alloc-space", "--alloc-objects")
CPU = pprof.encode(pprof.make_profile())
HEAP = pprof.encode(pprof.make_profile({("grow", "main"): [1, 2, 3, 4]}, pprof.HEAP))
INTERVAL = pprof.encode(pprof.make_profile({("grow", "main"): [1, 2, 0, 0]}, pprof.HEAP,
                                           duration_nanos=10**9))


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def files(folder):
    return sorted(re.sub(r"-\d{14}\.", ".", path.name) for path in folder.iterdir())


@pytest.fixture(scope="module")
def go_program(tmp_path_factory):
    return build_go(Path(__file__).parent / "programs/server.go", tmp_path_factory.mktemp("go"))


@contextlib.contextmanager
def serving(program):
    with subprocess.Popen([program], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


@pytest.fixture(scope="module")
def go_server(go_program):
    with serving(go_program) as address:
        yield address


@pytest.fixture(scope="module")
def ssh_config(tmp_path_factory):
    """The path of a client configuration whose host `box` is an sshd of our own."""
    folder, port = tmp_path_factory.mktemp("ssh"), unused_port()
    for key in ("host", "user"):
        tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
    (folder / "known").write_text("box " + (folder / "host.pub").read_text())
    (folder / "server").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/user.pub\nPasswordAuthentication no\n"
        "KbdInteractiveAuthentication no\n")
    (folder / "client").write_text(
        f"HostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nHostKeyAlias box\n"
        f"IdentityFile {folder}/user\nIdentitiesOnly yes\nIdentityAgent none\n"
        f"UserKnownHostsFile {folder}/known\nGlobalKnownHostsFile /dev/null\n")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # Only root's sshd drops its privileges there.
    log = folder / "log"
    with subprocess.Popen(["/usr/sbin/sshd", "-D", "-E", log, "-f", folder / "server"]) as server:
        try:
            wait_for(lambda: is_listening(port))
            subprocess.run(["ssh", "-F", folder / "client", "-oBatchMode=yes", "box", "true"],
                           stdin=subprocess.DEVNULL, timeout=60)
            if "account is locked" in log.read_text():
                pytest.skip("sshd admits no locked account, such as nobody")
            yield folder / "client"
        finally:
            server.terminate()


class Tunnels:
    """Puts gcloud, kubectl and ssh on PATH. Each records its id and leads to the real ssh."""

    def __init__(self, folder, config):
        self.folder = folder
        self.env = {"PATH": f"{folder}:{os.environ['PATH']}"}
        ssh = f"{shutil.which('ssh')} -F {config}"
        self.install("ssh", f'exec {ssh} "$@"')
        # As the real one does, it runs ssh as a child, and does not pass signals on.
        self.install("gcloud", 'while [ "$1" != -- ]; do shift; done; shift; ssh "$@" box; exit')
        self.install("kubectl", 'for ports; do :; done\n'
                     f'exec {ssh} -N -L "127.0.0.1:${{ports%:*}}:127.0.0.1:${{ports#*:}}" box')

    def install(self, name, script):
        (self.folder / name).write_text(f'#!/bin/sh\necho $$ >> {self.folder}/pids\n'
                                        f'echo "$*" > {self.folder}/{name}.args\n{script}\n')
        (self.folder / name).chmod(0o755)

    def arguments(self, name):
        return (self.folder / f"{name}.args").read_text()

    def have_ended(self):
        def is_alive(pid):
            try:
                return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
            except OSError:
                return False

        return not any(map(is_alive, (self.folder / "pids").read_text().split()))


@pytest.fixture
def tunnels(tmp_path_factory, ssh_config):
    return Tunnels(tmp_path_factory.mktemp("bin"), ssh_config)


def test_every_profile_of_a_go_server(run, cloud, go_server, tmp_path):
    result = run("grab", *cloud.flags, "-url", go_server, "-component=api=debug/pprof",
                 "-seconds=1", "-cpu", *MEMORY, "-goroutine", "-mutex", "-block", "-trace",
                 "-o", "out", status=0)
    views = ["cpu", "goroutine", "mutex", "block", "mem-inuse_space", "mem-inuse_objects",
             "mem-alloc_space", "mem-alloc_objects"]
    assert files(tmp_path / "out") == sorted(["api-trace.trace"] + [
        f"api-{view}-profile.{ending}" for view in views for ending in ("pb.gz", "html")])
    assert next((tmp_path / "out").glob("*.trace")).read_bytes().startswith(b"go 1.")
    assert [(upload.deployment.target, upload.type) for upload in cloud.uploads] == [
        ("api", "CPU"), ("api-mutex", "CONTENTION"), ("api-block", "CONTENTION"), ("api", "HEAP"),
        ("api", "HEAP_ALLOC"), ("api", "THREADS")]
    assert any("main.burn" in stack for stack in pprof.stacks(cloud.uploads[3].profile))
    assert len(result.stdout.splitlines()) == 6


def test_the_flags_of_the_kubernetes_script(run, tunnels, web, tmp_path):
    meeting = threading.Barrier(2, timeout=30)
    for path in ("/debug/pprof", HEAPSTER):
        web.routes[path + "/profile"] = lambda request: (meeting.wait(), CPU)[1]
        web.routes[path + "/heap"] = HEAP
    result = run("grab", "-s", "node-1", "-m", "-h", "--cpu", "--inuse-space", "--format=pdf",
                 f"-remote_port={web.server_port}", "-tunnel_arg=--zone=z",
                 env=tunnels.env, status=0)
    assert files(tmp_path) == sorted(
        f"{component}-{view}-profile.{ending}" for component in ("master", "heapster")
        for view in ("cpu", "mem-inuse_space") for ending in ("pb.gz", "pdf"))
    assert next(tmp_path.glob("*.pdf")).read_bytes().startswith(b"%PDF")
    assert tunnels.arguments("gcloud").startswith("compute ssh node-1 --zone=z -- ")
    assert result.stdout == ""
    wait_for(tunnels.have_ended)
    assert "-heapster, -h" in run("grab", "--help=all", status=0).stdout


def test_memory_views_share_a_fetch_and_upload_once_for_each_type(run, cloud, web, tmp_path):
    web.routes["/debug/pprof/heap"] = web.routes["/b/heap"] = HEAP
    web.routes["/debug/pprof/allocs"] = web.routes["/b/allocs"] = INTERVAL
    result = run("grab", *cloud.flags, "-url", web.url + "/", "-master", "-service=prod", "-json",
                 f"-component=db={web.url}/b/?key=1", *MEMORY, "-format=dot", status=0)
    assert sorted(r.target for r in web.requests) == [
        "/b/allocs?key=1&seconds=30", "/b/heap?key=1", "/debug/pprof/allocs?seconds=30",
        "/debug/pprof/heap", "/healthz"]
    assert [(u.deployment.target, u.type, pprof.totals(u.profile)) for u in cloud.uploads] == [
        ("prod-master", "HEAP", [1, 2, 3, 4]), ("prod-db", "HEAP", [1, 2, 3, 4]),
        ("prod-master", "HEAP_ALLOC", [1, 2]), ("prod-db", "HEAP_ALLOC", [1, 2])]
    for column in ("inuse_space", "inuse_objects", "alloc_space", "alloc_objects"):
        assert column in next(tmp_path.glob(f"db-mem-{column}-*.dot")).read_text()
    states = [upload["status"] for upload in json.loads(result.stdout)["uploads"]]
    assert sorted(states) == ["local_only"] * 4 + ["uploaded"] * 4


def test_local_uploads_and_exec(run, web, tmp_path):
    web.routes.update({"/p/profile": CPU, "/p/trace": b"go 1.19 trace"})
    result = run("grab", f"-component=api={web.address}/p", "-cpu", "-trace", "-local=store",
                 "-exec=sh -c 'cat > $PPROF_UPLOAD_SERVICE.$PPROF_UPLOAD_TYPE'", status=0)
    assert re.fullmatch(r"file://\S+-api-CPU-\S+\n", result.stdout)
    assert (tmp_path / "api.TRACE").read_bytes() == b"go 1.19 trace"
    assert pprof.stacks(pprof.read(tmp_path / "api.CPU")) == {("work", "main"): [1, 1]}


@pytest.mark.parametrize("way", ["-ssh=box", "-kubectl=pod/api"])
def test_tunnels_to_a_go_server(run, tunnels, go_server, tmp_path, way):
    run("grab", way, "-remote_port", go_server.split(":")[1], "-master", "-goroutine",
        env=tunnels.env, status=0)
    assert any("main.burn" in stack for stack in pprof.stacks(pprof.read(*tmp_path.glob("*.gz"))))
    assert tunnels.have_ended()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_ends_the_tunnel(start, tunnels, web, number):
    done = threading.Event()
    web.routes["/debug/pprof/profile"] = lambda request: (done.wait(60), CPU)[1]
    process = start("grab", "-server=node", f"-remote_port={web.server_port}", "-m", "-cpu",
                    env=tunnels.env)
    wait_for(lambda: web.requests_to("/debug/pprof/profile"))
    assert not tunnels.have_ended()
    process.send_signal(number)
    process.communicate(timeout=30)
    assert process.returncode == (1 if number in (signal.SIGINT, signal.SIGTERM) else -number)
    wait_for(tunnels.have_ended)
    done.set()


def test_a_signal_keeps_what_has_come(start, web, home):
    done = threading.Event()
    web.routes["/debug/pprof/profile"] = lambda request: (done.wait(60), CPU)[1]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        process = start("grab", f"-component=slow={web.url}/debug/pprof", "-cpu",
                        f"-component=quick=http://127.0.0.1:{listener.getsockname()[1]}/p")
        with listener.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n"
                               b"Content-Length: %d\r\n\r\n%s" % (len(CPU), CPU))
            # The client hangs up once it has read the whole reply.
            while connection.recv(4096):
                pass
    process.terminate()
    assert process.wait(30) == 1
    done.set()
    assert [path.read_bytes() for path in (home / "pprof").iterdir()] == [CPU]


def test_a_tunnel_that_fails(run, tunnels):
    tunnels.install("kubectl", "echo 'pods \"api\" not found' >&2; exit 1")
    result = run("grab", "-kubectl=pod/api", "-m", "-cpu", env=tunnels.env, status=1)
    assert 'the tunnel ended before it was ready; kubectl said: pods "api" not' in result.stderr
    assert re.fullmatch(r"port-forward pod/api \d+:8080\n", tunnels.arguments("kubectl"))
    assert "install ssh" in run("grab", "-ssh=box", "-m", "-cpu", env={"PATH": "/absent"}).stderr


def test_a_tunnel_that_never_opens_and_ignores_sigterm(run, tunnels):
    tunnels.install("kubectl", "trap '' TERM; exec sleep 600")
    result = run("grab", "-kubectl=pod/api", "-wait=1s", "-m", "-cpu", env=tunnels.env, status=1)
    assert "nothing answers on port 8080 through the tunnel" in result.stderr
    assert tunnels.have_ended()


def test_waits_for_healthz(run, web):
    answers = [Reply("ok"), Reply("starting", 503), Reply("starting", 503)]
    web.routes.update({"/healthz": lambda request: answers.pop(), "/debug/pprof/profile": CPU})
    run("grab", "-url", web.url, "-m", "-cpu", status=0)
    assert [request.path for request in web.requests] == ["/healthz"] * 3 + ["/debug/pprof/profile"]
    web.routes["/healthz"] = Reply("ill", 500)
    result = run("grab", "-url", web.url, "-m", "-cpu", "-wait=0", status=0)
    assert "still answers HTTP 500; profiling anyway" in result.stderr


@pytest.mark.parametrize("flags, status", [((), 1), (("-keep_going",), 3)])
def test_one_failure_loses_nothing_else(run, web, tmp_path, flags, status):
    web.routes.update({"/good/profile": CPU, "/torn/profile": CPU[:-9]})
    components = [f"-component={name}={name}" for name in ("gone", "torn", "good")]
    result = run("grab", "-url", web.url, *components, "-cpu", *flags, status=status)
    assert re.search(r"gone: .*HTTP 404", result.stderr)
    assert Path(re.search(r"is kept in (\S+)", result.stderr)[1]).read_bytes() == CPU[:-9]
    assert files(tmp_path) == ["good-cpu-profile.html", "good-cpu-profile.pb.gz"]


def test_a_failed_upload_still_saves(run, cloud, web, tmp_path):
    def refuse(call):
        raise Refusal("UNAVAILABLE", "down")

    cloud.api.handler = refuse
    web.routes.update({"/debug/pprof/profile": CPU, "/debug/pprof/heap": HEAP})
    result = run("grab", *cloud.flags, "-retry_for=0", "-url", web.url, "-m", "-cpu",
                 "-inuse_space", status=1)
    assert "is kept in" in result.stderr and len(cloud.calls) == 1
    assert len(list(tmp_path.glob("*.pb.gz"))) == 2


def test_a_capture_that_is_refused_or_not_sent_is_kept_once(run, cloud, web, home):
    def refuse_heap(call):
        if call.type == "HEAP":
            raise Refusal("INVALID_ARGUMENT", "bad profile")

    cloud.api.handler = refuse_heap
    web.routes.update({"/p/profile": CPU, "/p/heap": HEAP})
    command = ("grab", *cloud.flags, f"-component=api={web.url}/p", "-cpu")
    result = run(*command, "-inuse_space", "-keep_going", status=3)
    [kept] = (home / "pprof").iterdir()
    assert f"was not uploaded; the capture is kept in {kept}" in result.stderr
    assert pprof.totals(pprof.read(kept)) == [1, 2, 3, 4]
    kept.unlink()
    empty = web.routes["/p/profile"] = pprof.encode(pprof.make_profile({}))
    run(*command, "-strict", status=1)
    assert [path.read_bytes() for path in (home / "pprof").iterdir()] == [empty]


def test_an_empty_profile_beside_others_is_saved_but_not_uploaded(run, cloud, web, tmp_path):
    web.routes.update({"/p/profile": pprof.encode(pprof.make_profile({})), "/p/heap": HEAP})
    result = run("grab", *cloud.flags, f"-component=api={web.url}/p", "-cpu", "-inuse_space",
                 "-output", tmp_path / "saved", "-strict", "-json")
    assert "Note: left out 1 empty profile(s)" in result.stderr
    assert [pprof.totals(each.profile) for each in cloud.uploads] == [[1, 2, 3, 4]]
    assert {each["type"]: each["status"] for each in json.loads(result.stdout)["uploads"]} == {
        "CPU": "local_only", "HEAP": "uploaded"}
    assert len(list((tmp_path / "saved").glob("*.pb.gz"))) == 2


@pytest.mark.parametrize("flags, status, words", [
    ("-cpu", 2, "no component"),
    ("-m", 2, "no profile is asked for"),
    ("-m -cpu -ssh=box", 2, "only one of"),
    ("-m -cpu -component=master=x", 2, "given twice"),
    ("-cpu -component=debug/pprof", 2, "NAME=PATH_OR_URL"),
    ("-cpu -component=API=x", 2, "not a valid service name"),
    ("-cpu -component=api=ftp://127.0.0.1/", 2, "component api"),
    ("-m -cpu -format=png", 2, "not a picture format"),
    ("-m -cpu -remote_port=70000", 2, "-remote_port"),
    ("-m -cpu -o=/dev/null/out", 1, "/dev/null"),
])
def test_checks_come_before_any_request(run, web, flags, status, words):
    assert words in run("grab", "-url", web.url, *flags.split(), status=status).stderr
    assert web.requests == []


def test_a_path_needs_a_way_and_a_target_is_no_option(run):
    assert "no way to reach it" in run("grab", "-m", "-cpu", status=2).stderr
    assert "looks like an option" in run("grab", "-ssh=-v", "-m", "-cpu", status=2).stderr


@pytest.mark.parametrize("flags, cpu, allocations, mutex", [
    ("", "profile", "heap", "mutex"),
    ("-local=store", "profile", "allocs?seconds=30", "mutex?seconds=30"),
    ("-seconds=7", "profile?seconds=7", "allocs?seconds=7", "mutex?seconds=7"),
    ("-every=90s -for=1s", "profile?seconds=30", "allocs?seconds=90", "mutex?seconds=90"),
    ("-every=90s -for=1s -seconds=7", "profile?seconds=7", "allocs?seconds=7", "mutex?seconds=7"),
])
def test_the_server_measures_the_interval(run, web, flags, cpu, allocations, mutex):
    contention = pprof.make_profile(None, pprof.CONTENTION, duration_nanos=10**9)
    web.routes.update({"/p/profile": CPU, "/p/heap": HEAP, "/p/allocs": INTERVAL,
                       "/p/mutex": pprof.encode(contention)})
    run("grab", f"-component=api={web.url}/p", "-cpu", "-inuse_space", "-alloc_space", "-mutex",
        *flags.split(), status=0)
    assert sorted(request.target for request in web.requests) == sorted(
        {f"/p/{target}" for target in (cpu, "heap", allocations, mutex)})


@pytest.mark.parametrize("flags", [(), ("-every=1s", "-for=1s")])
@pytest.mark.parametrize("view, path, columns", [
    ("-alloc_space", "allocs", pprof.HEAP), ("-block", "block", pprof.CONTENTION)])
def test_totals_are_not_taken_for_an_interval(run, cloud, web, flags, view, path, columns):
    totals = pprof.encode(pprof.make_profile(None, columns))
    web.routes.update({"/p/profile": CPU, "/p/" + path: totals})
    result = run("grab", *cloud.flags, f"-component=api={web.url}/p", "-cpu", view, *flags,
                 status=1)
    assert [upload.type for upload in cloud.uploads] == ["CPU"]
    assert Path(re.search(r"ignored seconds=.* kept in (\S+)", result.stderr)[1]
                ).read_bytes() == totals


def test_rounds_behind_a_load_balancer(run, cloud, web, go_program):
    """Each replica allocated 32 MiB at its start, which is in no interval."""
    with serving(go_program) as first, serving(go_program) as second:
        for address in (first, second):
            urllib.request.urlopen(f"http://{address}/debug/pprof/heap?gc=1").close()
        turns = itertools.cycle((first, second))
        web.routes["/debug/pprof/allocs"] = lambda request: urllib.request.urlopen(
            f"http://{next(turns)}{request.target}").read()
        run("grab", *cloud.flags, "-url", web.url, "-m", "-alloc_space", "-every=1s", "-for=2s",
            status=0)
    assert len(cloud.uploads) == len(web.requests_to("/debug/pprof/allocs")) >= 1
    for upload in cloud.uploads:
        assert upload.type == "HEAP_ALLOC" and upload.profile.duration_nanos > 0.9e9
        assert 0 <= pprof.totals(upload.profile)[1] < 32 << 20


@pytest.mark.parametrize("way", ["saved", "uploaded", "first time taken"])
def test_two_views_of_a_reply_are_saved_as_copies(run, cloud, web, tmp_path, way):
    def refuse_once(call):
        cloud.api.handler = usual
        raise Refusal("ALREADY_EXISTS", "taken")

    usual = cloud.api.handler
    if way == "first time taken":
        cloud.api.handler = refuse_once
    web.routes.update({"/p/heap": HEAP, "/p/allocs": INTERVAL})
    run("grab", *(cloud.flags if way != "saved" else ()), f"-component=api={web.url}/p", *MEMORY,
        status=0)
    for kind in ("inuse", "alloc"):
        space, objects = (gzip.decompress(path.read_bytes())
                          for path in tmp_path.glob(f"api-mem-{kind}_*.pb.gz"))
        assert space == objects and pprof.parse(space).time_nanos


def test_rounds_end_by_themselves_and_save_when_asked(run, cloud, web, tmp_path):
    web.routes["/p/profile"] = CPU
    result = run("grab", *cloud.flags, f"-component=api={web.url}/p", "-cpu", "-every=50ms",
                 "-for=200ms", "-o=out", "-json", status=0)
    assert 1 <= len(cloud.uploads) == len(list(tmp_path.glob("out/*.pb.gz"))) <= 4
    assert result.stdout.count('"ok":true') == len(cloud.uploads)
    assert web.requests[0].target == "/p/profile?seconds=1"
    run("grab", f"-component=api={web.url}/absent", "-cpu", "-every=50ms", "-for=100ms", status=1)


def test_rounds_hold_on_to_nothing(start, cloud, web, environment):
    descriptors = []

    def serve(request):
        descriptors.append(len(os.listdir(f"/proc/{process.pid}/fd")))
        return HEAP

    process = start("grab", *cloud.flags, f"-component=api={web.url}/p", "-inuse_space",
                    "-alloc_space", "-every=1ms", stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL)
    web.routes.update({"/p/allocs": INTERVAL, "/p/heap": serve})
    wait_for(lambda: len(descriptors) >= 60)
    process.terminate()
    process.wait(30)
    assert min(descriptors[50:60]) <= max(descriptors[5:15])
    assert os.listdir(environment["TMPDIR"]) == []


def test_seconds_gives_an_interval_of_allocations(run, cloud, go_server):
    run("grab", *cloud.flags, "-url", go_server, "-m", "-seconds=1", "-inuse_space",
        "-alloc_space", status=0)
    in_use, allocated = (upload.profile for upload in cloud.uploads)
    assert any("main.burn" in stack for stack in pprof.stacks(in_use))
    assert pprof.totals(allocated)[1] < 32 << 20 and allocated.duration_nanos > 0.9e9


def test_kubectl_is_started_again_after_a_refused_connection(run, tunnels, web, tmp_path):
    web.routes["/debug/pprof/profile"] = CPU
    refuse = ("import socket, sys; "
              "socket.create_server(('127.0.0.1', int(sys.argv[1]))).accept()")
    working = (tunnels.folder / "kubectl").read_text().split("\n", 3)[3]
    tunnels.install("kubectl", f'mkdir {tmp_path}/once && '
                    f'exec {sys.executable} -c "{refuse}" "${{3%:*}}"\n{working}')
    run("grab", "-kubectl=pod/api", f"-remote_port={web.server_port}", "-m", "-cpu",
        env=tunnels.env, status=0)
    assert len((tunnels.folder / "pids").read_text().split()) == 2 and tunnels.have_ended()

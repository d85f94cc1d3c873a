"""A loopback HTTP server whose routes are plain functions."""

import contextlib
import json
import socket
import ssl
import sys
import threading
import traceback
from dataclasses import dataclass, field
from email.message import Message
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def form(self):
        assert self.method == "POST"
        assert self.headers["Content-Type"] == "application/x-www-form-urlencoded"
        pairs = parse_qsl(self.body.decode(), strict_parsing=True, keep_blank_values=True)
        assert len(pairs) == len(dict(pairs))
        return dict(pairs)


@dataclass
class Reply:
    body: object = b""  # Bytes, text, or a dict to send as JSON.
    status: int = 200
    headers: dict = field(default_factory=dict)


def wait_for_hangup(connection):
    """Closing a socket with unread bytes resets it, and the client may then miss our last words."""
    with contextlib.suppress(OSError):
        connection.settimeout(60)
        while connection.recv(1 << 16):
            pass


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.answer(Request(self.command, self.path, self.headers, body))
        body = json.dumps(reply.body) if isinstance(reply.body, dict) else reply.body
        body = body.encode() if isinstance(body, str) else body
        self.send_response_only(reply.status)
        usual = {"Date": formatdate(usegmt=True), "Content-Length": len(body)}
        for name, value in {**usual, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = respond

    def log_message(self, *args):
        pass


class WebServer(ThreadingHTTPServer):
    """`routes` maps a path to a Reply, a body, or a function from a Request to either.

    An assertion that fails in a route answers 400 and is raised again by close().
    """

    request_queue_size = 128

    def __init__(self, certificates=None, require_client_certificate=False, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.routes, self.requests, self.faults = {}, [], []
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if certificates else 'http'}://{self.address}"
        if certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates.cert, certificates.key)
            if require_client_certificate:
                context.load_verify_locations(certificates.ca)
                context.verify_mode = ssl.CERT_REQUIRED
            self.socket = context.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, request):
        self.requests.append(request)
        route = self.routes.get(request.path, Reply("not found", 404))
        try:
            reply = route(request) if callable(route) else route
        except Exception:
            self.faults.append(traceback.format_exc())
            return Reply({"error": "rejected_by_test"}, 400)
        return reply if isinstance(reply, Reply) else Reply(reply)

    def requests_to(self, path):
        return [request for request in self.requests if request.path == path]

    def handle_error(self, request, client_address):
        """Clients hang up and refuse certificates on purpose. In TLS 1.3 a client sends its request
        before it learns that we refuse its certificate, and must still get to read that alert."""
        if isinstance(sys.exc_info()[1], ssl.SSLError):
            with contextlib.suppress(OSError):
                request.shutdown(socket.SHUT_WR)  # From here on, recv() bypasses TLS.
            wait_for_hangup(request)

    def close(self):
        self.shutdown()
        self.server_close()
        assert not self.faults, self.faults[0]


def unused_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]

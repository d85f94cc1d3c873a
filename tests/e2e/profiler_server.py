"""Cloud Profiler's API on grpcio."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import grpc

import pprof
from schema import messages

PACKAGE = "google.devtools.cloudprofiler.v2"
MOST_REQUEST_BYTES = 16 << 20
TYPES = ("UNSPECIFIED", "CPU", "WALL", "HEAP", "THREADS", "CONTENTION", "PEAK_HEAP", "HEAP_ALLOC")

api = messages(
    PACKAGE,
    CreateOfflineProfileRequest="parent:1:string profile:2:Profile",
    Profile="""name:1:string profile_type:2:int32 deployment:3:Deployment duration:4:Time
        profile_bytes:5:bytes labels:6:map start_time:7:Time""",
    Deployment="project_id:1:string target:2:string labels:3:map",
    ListProfilesRequest="parent:1:string page_size:2:int32 page_token:3:string",
    ListProfilesResponse="profiles:1:Profile* next_page_token:2:string skipped_profiles:3:int32",
    Time="seconds:1:int64 nanos:2:int32",
)
rpc = messages(
    "google.rpc",
    Status="code:1:int32 message:2:string details:3:Any*",
    Any="type_url:1:string value:2:bytes",
    RetryInfo="retry_delay:1:Duration",
    Duration="seconds:1:int64 nanos:2:int32",
    ErrorInfo="reason:1:string domain:2:string metadata:3:map",
    QuotaFailure="violations:1:Violation*",
    Violation="subject:1:string description:2:string",
    BadRequest="field_violations:1:FieldViolation*",
    FieldViolation="field:1:string description:2:string",
    Help="links:1:Link*",
    Link="description:1:string url:2:string",
)


def retry_info(seconds):
    return rpc.RetryInfo(retry_delay={"seconds": int(seconds), "nanos": int(seconds % 1 * 1e9)})


def error_info(reason, **metadata):
    return rpc.ErrorInfo(reason=reason, domain="googleapis.com", metadata=metadata)


class Refusal(Exception):
    """Raise it from a handler: Refusal("UNAVAILABLE", "busy", retry_info(0.1)).

    `bare` sends each detail in a trailer of its own, and no google.rpc.Status.
    """

    def __init__(self, code, message="", *details, bare=False):
        super().__init__(message)
        self.code, self.message = grpc.StatusCode[code], message
        named = [(d.DESCRIPTOR.full_name, d.SerializeToString()) for d in details]
        status = rpc.Status(code=self.code.value[0], message=message, details=[
            {"type_url": "type.googleapis.com/" + name, "value": value} for name, value in named])
        self.trailers = ([(name.lower() + "-bin", value) for name, value in named] if bare
                         else [("grpc-status-details-bin", status.SerializeToString())])


@dataclass
class Call:
    number: int  # From 0, in order of arrival.
    method: str
    request: object
    metadata: dict
    peer: str
    context: grpc.ServicerContext
    arrived: float  # By time.monotonic().

    @property
    def profile(self):
        """The pprof message of an upload."""
        return pprof.parse(self.request.profile.profile_bytes)

    @property
    def type(self):
        return TYPES[self.request.profile.profile_type]

    @property
    def deployment(self):
        return self.request.profile.deployment


class ProfilerServer:
    """TLS with `certificates`, else plain text.

    calls: every call. uploads: the creates that succeeded. stored: what ListProfiles serves.
    handler: None, or a function of each Call. It may wait, raise a Refusal or return a response;
        returning None lets the call go on as usual.
    tokens: None, or the access tokens that are accepted.
    """

    def __init__(self, certificates=None, tokens=None, workers=32, port=0):
        self.calls, self.uploads, self.stored = [], [], []
        self.handler, self.tokens, self.page_size = None, tokens, 1000
        self.lock = threading.Lock()
        self.server = grpc.server(
            ThreadPoolExecutor(workers),
            [self.service("ProfilerService", "CreateOfflineProfile", self.create),
             self.service("ExportService", "ListProfiles", self.list)],
            options=[("grpc.max_receive_message_length", MOST_REQUEST_BYTES),
                     ("grpc.so_reuseport", 0)])
        if certificates:
            pair = (certificates.key.read_bytes(), certificates.cert.read_bytes())
            self.port = self.server.add_secure_port(f"127.0.0.1:{port}",
                                                    grpc.ssl_server_credentials([pair]))
        else:
            self.port = self.server.add_insecure_port(f"127.0.0.1:{port}")
        self.address = f"127.0.0.1:{self.port}"
        self.server.start()

    def service(self, service, method, usual):
        def serve(request, context):
            with self.lock:
                call = Call(len(self.calls), method, request, dict(context.invocation_metadata()),
                            context.peer(), context, time.monotonic())
                self.calls.append(call)
            try:
                self.authenticate(call)
                response = self.handler(call) if self.handler else None
                return usual(call) if response is None else response
            except Refusal as refusal:
                context.set_trailing_metadata(refusal.trailers)
                context.abort(refusal.code, refusal.message)

        handler = grpc.unary_unary_rpc_method_handler(
            serve, getattr(api, method + "Request").FromString, lambda m: m.SerializeToString())
        return grpc.method_handlers_generic_handler(f"{PACKAGE}.{service}", {method: handler})

    def authenticate(self, call):
        scheme, _, token = call.metadata.get("authorization", "").partition(" ")
        if self.tokens is not None and (scheme != "Bearer" or token not in self.tokens):
            raise Refusal("UNAUTHENTICATED", "Request had invalid authentication credentials.")

    def create(self, call):
        profile = call.request.profile
        if (call.request.parent != "projects/" + profile.deployment.project_id
                or not profile.profile_type or profile.profile_bytes[:2] != b"\x1f\x8b"):
            raise Refusal("INVALID_ARGUMENT", "bad parent, profile type or profile bytes")
        with self.lock:
            profile.name = f"{call.request.parent}/profiles/{len(self.stored)}"
            self.uploads.append(call)
            self.stored.append(profile)
        return api.Profile(name=profile.name, profile_type=profile.profile_type,
                           deployment=profile.deployment)

    def list(self, call):
        first = int(call.request.page_token or 0)
        end = first + min(call.request.page_size or self.page_size, self.page_size)
        return api.ListProfilesResponse(profiles=self.stored[first:end],
                                        next_page_token=str(end) if end < len(self.stored) else "")

    def close(self):
        self.server.stop(0).wait()

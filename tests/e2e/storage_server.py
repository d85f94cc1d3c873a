"""The reading half of Cloud Storage's JSON API, on loopback."""

import base64
import bisect
import gzip
import time
from dataclasses import dataclass
from email.utils import formatdate
from urllib.parse import unquote

from web import Handler, Reply, WebServer

READ_SCOPE = "https://www.googleapis.com/auth/devstorage.read_only"


def shifted(crc):
    for _ in range(8):
        crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


CRC_TABLE = [shifted(byte) for byte in range(256)]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ CRC_TABLE[(crc ^ byte) & 0xFF]
    return base64.b64encode((crc ^ 0xFFFFFFFF).to_bytes(4, "big")).decode()


def rfc_3339(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(seconds))


def refusal(status, message):
    return Reply({"error": {"code": status, "message": message}}, status)


@dataclass
class Object:
    data: bytes
    generation: int
    crc32c: str
    created: float
    updated: float
    is_gzip_encoded: bool


class KeptAlive(Handler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1  # One segment for the headers and a small body.
    disable_nagle_algorithm = True

    def setup(self):
        self.server.connections += 1
        super().setup()


class StorageServer(WebServer):
    """One bucket. `meddle` may change any reply: a function of the Request and the usual Reply."""

    def __init__(self, certificates=None, bucket="bucket"):
        self.bucket, self.objects, self.names = bucket, {}, []
        self.page_size, self.delay, self.connections, self.generation = 1000, 0, 0, 1700000000 << 20
        self.meddle = lambda request, reply: reply
        super().__init__(certificates)
        self.RequestHandlerClass = KeptAlive
        self.env = {"STORAGE_EMULATOR_HOST": self.address}

    def put(self, name, data, updated=None, is_gzip_encoded=False, created=None):
        data = gzip.compress(data) if is_gzip_encoded else data
        if name not in self.objects:
            bisect.insort(self.names, name)
        self.generation += 1
        updated = updated or time.time()
        self.objects[name] = Object(data, self.generation, crc32c(data), created or updated,
                                    updated, is_gzip_encoded)
        return f"gs://{self.bucket}/{name}"

    def put_folder(self, folder, prefix):
        for path in folder.rglob("*"):
            if path.is_file():
                self.put(prefix + str(path.relative_to(folder)), path.read_bytes())
        return f"gs://{self.bucket}/{prefix}"

    def take_downloads(self):
        """The names whose bytes were asked for since the last call."""
        requests, self.requests = self.requests, []
        return sorted(unquote(request.path.split("/o/")[1]) for request in requests
                      if request.query.get("alt") == "media")

    def answer(self, request):
        self.requests.append(request)
        time.sleep(self.delay)
        return self.meddle(request, self.usual_answer(request))

    def usual_answer(self, request):
        path = request.path.removeprefix("/download")
        root = f"/storage/v1/b/{self.bucket}/o"
        if path == root:
            return self.page(request.query)
        name = unquote(path.removeprefix(root + "/"))
        stored = self.objects.get(name) if path.count("/") == root.count("/") + 1 else None
        if not stored or request.query.get("generation") not in (None, str(stored.generation)):
            return refusal(404, "No such object")
        is_media = request.query.get("alt") == "media"
        return self.media(request, stored) if is_media else Reply(self.describe(name))

    def describe(self, name):
        stored = self.objects[name]
        return {"name": name, "generation": str(stored.generation), "size": str(len(stored.data)),
                "crc32c": stored.crc32c, "timeCreated": rfc_3339(stored.created),
                "updated": rfc_3339(stored.updated)}

    def page(self, query):
        prefix = query.get("prefix", "")
        first = int(query.get("pageToken", f"+/{bisect.bisect_left(self.names, prefix)}")[2:])
        names = [name for name in self.names[first:first + self.page_size + 1]
                 if name.startswith(prefix)]
        page = {"items": [self.describe(name) for name in names[:self.page_size]]} if names else {}
        if len(names) > self.page_size:
            page["nextPageToken"] = f"+/{first + self.page_size}"
        return Reply(page)

    def media(self, request, stored):
        headers = {"x-goog-generation": stored.generation, "x-goog-hash": f"crc32c={stored.crc32c}",
                   "Last-Modified": formatdate(stored.updated, usegmt=True)}
        if stored.is_gzip_encoded:
            headers["x-goog-stored-content-encoding"] = "gzip"
            if "gzip" not in request.headers.get("Accept-Encoding", ""):
                return Reply(gzip.decompress(stored.data), 200, headers)
            headers["Content-Encoding"] = "gzip"
        if "Range" not in request.headers:
            return Reply(stored.data, 200, headers)
        first, _, last = request.headers["Range"].removeprefix("bytes=").partition("-")
        size = len(stored.data)
        last = min(int(last or size), size - 1)
        headers["Content-Range"] = f"bytes {first}-{last}/{size}"
        return Reply(stored.data[int(first):last + 1], 206, headers)

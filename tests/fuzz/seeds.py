"""Writes each fuzz target's seeds to FOLDER/TARGET/. Usage: seeds.py FOLDER"""

import base64
import gzip
import json
import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

E2E = Path(__file__).resolve().parents[1] / "e2e"
sys.path.insert(0, str(E2E))

from cryptography.hazmat.primitives import serialization  # noqa: E402

import jfr  # noqa: E402
import keys  # noqa: E402
import replies  # noqa: E402
import samples  # noqa: E402
import traces  # noqa: E402

PROGRAM = """static inline int inner(volatile int *x) { return *x * 3; }
int outer(volatile int *x) { return inner(x) + inner(x + 1); }"""


def field(number, content):
    """A length-delimited protobuf field of under 16 KiB."""
    data = content.encode() if isinstance(content, str) else content
    return bytes([number << 3 | 2, len(data) & 127 | 128, len(data) >> 7]) + data


def compression():
    profile, text = samples.FORMATS["pprof"]["cpu"], samples.FORMATS["folded"]["plain"]
    seeds = {"members": gzip.compress(profile) * 2, "layers": gzip.compress(gzip.compress(text))}
    for tool in ("zstd", "lz4"):
        seeds[tool] = subprocess.check_output([tool, "-c"], input=text * 9)
        seeds[f"{tool}-unchecked"] = 2 * subprocess.check_output(
            [tool, "-c", "--no-check" if tool == "zstd" else "--no-frame-crc"], input=profile)
    return seeds


def archive():
    members = {"a/cpu.folded": b"a;b 1\n", "n" * 120: b"c 2\n"}
    tar, zipped = samples.tar(members), samples.zip_of(members)
    return {"tar": tar, "zip": zipped, "tgz": gzip.compress(tar),
            "txz": lzma.compress(tar, preset=0), "nested": samples.tar({"inner.zip": zipped})}


def credential():
    url = "http://127.0.0.1:1/"
    key = keys.rsa_key().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8,
        serialization.NoEncryption()).decode()
    user = {"type": "authorized_user", "client_id": "i", "client_secret": "SECRET",
            "refresh_token": "SECRET", "token_uri": url}
    impersonation = {"service_account_impersonation_url": f"{url}a@b.test:generateAccessToken"}
    external = {"type": "external_account", "audience": "a", "subject_token_type": "t",
                "token_url": url, **impersonation,
                "service_account_impersonation": {"token_lifetime_seconds": 900}}
    sources = {
        "file": {"file": "f", "format": {"type": "json", "subject_token_field_name": "t"}},
        "url": {"url": url, "headers": {"a": "b"}},
        "executable": {"executable": {"command": "/missing x", "timeout_millis": 5000}},
        "aws": {"environment_id": "aws1", "regional_cred_verification_url": url},
    }
    files = {
        "user": {**user, "error": {"message": "SECRET", "details": [{"reason": "r"}]}},
        "key": {"type": "service_account", "client_email": "a@b.test", "private_key": key,
                "token_uri": url},
        "workforce": {**user, "type": "external_account_authorized_user", "token_url": url},
        "impersonated": {"type": "impersonated_service_account", "source_credentials": user,
                         "delegates": ["d@b.test"], **impersonation},
        **{name: {**external, "credential_source": source} for name, source in sources.items()},
    }
    return {**{name: json.dumps(content) for name, content in files.items()},
            "base64": base64.b64encode(json.dumps(user).encode("utf-16"))}


def rpc():
    details = {
        "RetryInfo": field(1, b"\x08\x05\x10\x01"),
        "ErrorInfo": field(1, "QUOTA") + field(3, field(1, "quota_limit") + field(2, "x")),
        **{name: field(1, field(1, "a") + field(2, "b"))
           for name in ("QuotaFailure", "BadRequest", "Help")},
    }
    label = field(1, "version") + field(2, "1")
    deployment = field(1, "p") + field(2, "s") + field(3, label)
    profile = (field(1, "name") + b"\x10\x01" + field(3, deployment) + field(4, b"\x08\x0a")
               + field(5, "bytes") + field(6, label) + field(7, b"\x08\x01"))
    return {"status": b"".join(field(3, field(1, f"type/google.rpc.{name}") + field(2, value))
                               for name, value in details.items()),
            "create": field(1, "projects/p") + field(2, profile),
            "list": field(1, profile) + field(2, "token") + b"\x18\x01"}


def library(build_id):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["cc", "-xc", "-", "-g", "-O1", "-shared", "-nostdlib", "-o", "out",
                        "-Wl,-z,noseparate-code,-z,max-page-size=64,-z,norelro,-Ttext-segment=0",
                        f"-Wl,--build-id=0x{build_id}"],
                       input=PROGRAM.encode(), cwd=folder, check=True)
        return (Path(folder) / "out").read_bytes()


def all_seeds():
    elf = library("0123456789abcdef")
    return {
        **samples.FORMATS, **traces.SEEDS, "jfr": jfr.SEEDS,
        "compression": compression(), "archive": archive(),
        "credential": credential(), "rpc": rpc(),
        "symbols": {"library": elf, "c++": "_ZNSt6vectorIiSaIiEE9push_backERKi",
                    "rust": "_ZN4core3fmt5write17h0123456789abcdefE"},
        "symbolz": replies.symbolz(), "debuginfod": replies.debuginfod(elf, library("ff" * 8)),
        "token": replies.token(), "aws": replies.aws(), "executable": replies.executable(),
        "journal": {"stored": (E2E / "stored/journal-1/journal").read_bytes(),
                    **{path.stem: path.read_bytes()
                       for path in E2E.glob("stored/journal-3/journals/*.journal")},
                    "resent": "pprof-upload journal 3\n0 shards p - =2\n"
                              "0 upload 1 0 1 p s CPU - =v 1 2\n0 upload 2 1 1 p s CPU - =v 2\n"
                              "0 input 2 3\n0 stored 2\n0 needs 0 s 1 0 2\n",
                    "objects": "pprof-upload journal 2\n0 send 1 p s,a=b CPU - 00.1.1.0\n"
                               f"0 arrived 1\n0 object {'0' * 32} s 1 0 0 1 {'0' * 64}.1.1.0\n"},
        "layout": {"dated": "{service}/{time:%Y-%m-%d/%H%M}-*\nin/api/2026-01-02/0304-cpu.pb",
                   "labels": "**/{version}.tar:{label:a}-[!0-9]?/{type}.{time:%s}\n"
                             "x/1.tar\0b c-de/heap.1700000000",
                   "stored": "{zone}/*\np/20260102T030405.000006Z-api-CPU-3fe3f52ee5c430c1.json"},
        "list": {"lines": "a.pb\r\n gs://b/c \nhttp://u:p@h/x?y\n", "zeros": "a\0b\0",
                 "utf-16": "a.pb\r\n".encode("utf-16"), "bad-utf-16": b"\xff\xfea\0\0\xd8"},
        "storage": {"page": '{"items": [{"name": "a/b", "generation": "1", "size": "2", "crc32c": '
                            '"4waSgw==", "timeCreated": "2026-01-02T03:04:05.678Z"}], '
                            '"nextPageToken": "+/2", "error": {"message": "requester pays"}}',
                    "headers": "x-goog-hash: crc32c=4waSgw==\r\nx-goog-generation: 7\r\n"
                               "Last-Modified: Fri, 02 Jan 2026 03:04:05 GMT\r\n"},
        "benchmarks": {"text": "pkg: p\nBenchmarkA/b-8 \t 10 \t 3.5 ns/op \t 8 B/op\n",
                       "json": '{"Action": "output", "Output": "BenchmarkA\\t"}\n'
                               '{"Action": "output", "Output": "1 2 ns/op\\n"}\n'},
        "files": {"record": next(E2E.glob("stored/store-1/profiles/*.json")).read_bytes(),
                  "gcloud": "[other]\nproject = a\n[core]\nproject = b\n",
                  "subject": '{"token": "t"}', "ior": "5 enter_read\r\n790 exit_read\n"},
        "words": {"time": "2025-01-31T12:00:00.5+01:00", "duration": "1h30m2.5s",
                  "proxy": "http://u:p%40@[::1]:8080/x?y\n10.0.0.0/8,.a.test:443",
                  "flags": "-label=a=b\n--max-upload-size\n1.5MiB\n-merge=false\n-rate=2\n"
                           "-retry_for=2m\n-parallel\n4\n-drop_labels\n--\nfile"},
    }


if __name__ == "__main__":
    for target, seeds in all_seeds().items():
        (Path(sys.argv[1]) / target).mkdir(parents=True, exist_ok=True)
        for name, content in samples.as_bytes(seeds).items():
            (Path(sys.argv[1]) / target / name).write_bytes(content)

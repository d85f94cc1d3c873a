"""The limits in docs/limits.md, and crafted inputs, under caps on memory, stack and CPU time.

The CPU cap is no test of speed: linear work stays far below it, and quadratic work far above."""

import gzip
import json
import re
import io
import zipfile
import struct
import zlib

import pytest

import pprof
import samples
from conftest import REPOSITORY
from web import Reply

MIB = 1 << 20
MANY = 100_000
CAPS = ["prlimit", f"--data={400 * MIB}", f"--stack={MIB}", "--cpu=10"]


@pytest.fixture(scope="session")
def binary():
    """The optimised build, since sanitizers reserve far more memory than the cap."""
    return REPOSITORY / "build/pprof-upload"


@pytest.fixture
def capped(run):
    return lambda *args, **options: run(*args, launcher=CAPS, **options)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, content):
    if isinstance(content, int):
        return varint(number << 3) + varint(content)
    return varint(number << 3 | 2) + varint(len(content)) + content


def message(*parts, strings=()):
    """A profile with one column. Strings 1 and 2 name it; `strings` start at 3."""
    table = b"".join(field(6, text) for text in (b"", b"cpu", b"nanoseconds", *strings))
    return field(1, field(1, 1) + field(2, 2)) + b"".join(parts) + table


def sample(locations, labels=b""):
    return field(2, field(1, b"".join(map(varint, locations))) + field(2, 1) + labels)


def function(number, name=1, start_line=0):
    return field(5, field(1, number) + field(2, name) + field(5, start_line))


def location(number, functions=(), mapping=0, address=0):
    lines = b"".join(field(4, field(1, each)) for each in functions)
    return field(4, field(1, number) + field(2, mapping) + field(3, address) + lines)


def zeros_in_gzip(mebibytes):
    packer = zlib.compressobj(wbits=31)
    first, block = (packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    return first + block * mebibytes


def wrapped(wrap, times, content=b"a;b 1\n"):
    return wrapped(wrap, times - 1, wrap(content)) if times else content


def growing_stack(depth):
    events = [{"type": "O", "frame": 0, "at": at} for at in range(depth)]
    events += [{"type": "C", "frame": 0, "at": depth}] * depth
    profile = {"type": "evented", "unit": "none", "events": events}
    return json.dumps({"shared": {"frames": [{"name": "f"}]}, "profiles": [profile]}).encode()


OVER_A_LIMIT = {
    "unpacked size": (lambda: zeros_in_gzip(1100), "limit of 1073741824 bytes"),
    "compression layers": (lambda: wrapped(gzip.compress, 5), "limit of 4 times"),
    "nested archives": (lambda: wrapped(lambda inner: samples.tar({"a": inner}), 5), "4 deep"),
    "folded depth": (lambda: b"f;" * MIB + b"f 1\n", "limit of 1048576 frames"),
    "pprof depth": (lambda: message(sample([1] * (MIB + 1)), location(1)), "1048576 frames"),
    "columns": (lambda: pprof.encode(pprof.make_profile(columns=[f"c{i}/x" for i in range(65)])),
                "limit of 64 columns"),
    "appended profiles": (lambda: b"goroutine profile: total 1\n1 @ 0x11\n" * 1001, "of 1000"),
    "JSON nesting": (lambda: b'{"head":' + b'{"functionName":"f","children":[' * MANY, "2048"),
    "implied frames": (lambda: growing_stack(30_000), "frames for its size"),
}


@pytest.mark.parametrize("name", OVER_A_LIMIT)
def test_an_input_over_a_limit_is_refused(capped, tmp_path, name):
    make, words = OVER_A_LIMIT[name]
    (tmp_path / "input").write_bytes(make())
    assert words in capped("merge", "-o", "out.pb", "input", status=1).stderr
    assert not (tmp_path / "out.pb").exists()


def test_a_runaway_regular_expression_is_refused(capped):
    result = capped("info", "-focus=(a|aa)+(b|c)", "-", stdin="a" * 60 + "! 1\n", status=1)
    assert "too long" in result.stderr


def test_a_huge_file_is_refused_unread(capped, tmp_path):
    with open(tmp_path / "input", "wb") as file:
        file.write(pprof.encode(pprof.make_profile(), compress=False))
        file.truncate(1025 * MIB)
    assert "-max_input_size" in capped("info", "input", status=1).stderr


def test_an_endless_line_is_refused(capped):
    with open("/dev/zero", "rb") as zeros:
        result = capped("info", "-max_input_size=50MiB", "-", stdin=zeros, status=1)
    assert "limit" in result.stderr


def test_replies_over_a_limit_are_refused(capped, web):
    web.routes["/body"] = bytes(2 * MIB)
    web.routes["/headers"] = Reply(headers={f"x-{i}": "y" * 1000 for i in range(280)})
    assert "limit" in capped("info", "-max_input_size=1MiB", f"{web.url}/body", status=1).stderr
    assert "limit" in capped("info", f"{web.url}/headers", status=1).stderr


@pytest.mark.parametrize("flag", ["credentials", "access_token_file"])
def test_an_endless_secret_is_refused(capped, cloud, tmp_path, flag):
    result = capped("-project_id=my-project", *cloud.network_flags, f"-{flag}=/dev/zero",
                    pprof.write(tmp_path / "cpu"), status=1)
    assert "1 MiB" in result.stderr or "1048576" in result.stderr


def each(make, count=MANY):
    return b"".join(map(make, range(1, count + 1)))


def names(count=MANY):
    return [b"f%d" % number for number in range(count)]


def legacy_with_mappings():
    text = b"heap profile: 1: 1 [1: 1] @ heapprofile\n"
    text += each(lambda i: b"1: 1 [1: 1] @ 0x%x011\n" % (2 * i))
    text += b"MAPPED_LIBRARIES:\n"
    return text + each(lambda i: b"%x000-%x800: /%d.so\n" % (2 * i, 2 * i, i))


# The first column of each adds up to 1 or MANY.
CRAFTED = {
    "one deep recursion": lambda: b"f;" * (MIB - 1) + b"f 1\n",
    "one deep chain": lambda: b";".join(names()) + b" 1\n",
    "one long name": lambda: b"main;" + b"x" * 4 * MIB + b" 1\n",
    "many siblings": lambda: each(lambda i: b"main;f%d 1\n" % i),
    "equal strings": lambda: message(sample([1]), location(1), strings=[b"same"] * MANY),
    "equal functions": lambda: message(
        each(lambda i: function(i) + location(i, [i]) + sample([i]))),
    "functions of one name": lambda: message(
        each(lambda i: function(i, 1, i) + location(i, [i]) + sample([i]))),
    "ids with equal low bits": lambda: message(
        each(lambda i: location(i << 40, address=i << 32) + sample([i << 40]))),
    "many mappings": lambda: message(
        each(lambda i: field(3, field(1, i) + field(2, i << 12) + field(3, i + 1 << 12) +
                             field(5, i + 2)) + location(i, (), i, i << 12) + sample([i])),
        strings=names()),
    "a long memory map": legacy_with_mappings,
    "many labels": lambda: message(
        sample([1], each(lambda i: field(3, field(1, 1) + field(3, MANY - i)))), location(1)),
    "many comments": lambda: message(
        sample([1]), location(1), each(lambda i: field(13, i + 2)), strings=names()),
    "many gzip members": lambda: gzip.compress(b"a;b 1\n") * MANY,
    "many binary records": lambda: struct.pack("<5Q", 0, 3, 0, 1, 0) + each(
        lambda i: struct.pack("<3Q", 1, 1, i << 32)) + struct.pack("<3Q", 0, 1, 0),
}
COMMANDS = [
    ["info"], ["merge", "-o", "out.html"], ["merge", "-o", "out.svg"], ["merge", "-o", "out.dot"],
    ["merge", "-o", "out.folded"], ["merge", "-o", "out.pb", "-focus=.", "-base=input"],
    ["-dry_run", "-local=store", "-type=cpu", "-max_upload_size=20kB"],
]


@pytest.mark.parametrize("name", CRAFTED)
def test_a_crafted_input_takes_linear_time(capped, tmp_path, name):
    (tmp_path / "input").write_bytes(CRAFTED[name]())
    for command in COMMANDS:
        print(command)
        result = capped(*command, "-symbolize=none", "input")
        assert result.returncode == 0 or "cannot be fitted" in result.stderr, result.stderr
    capped("merge", "-o", "twice.pb", "-aggregate=sum", "input", "input", env={"HOME": None},
           status=0)
    assert sum(row.value[0] for row in pprof.read(tmp_path / "twice.pb").sample) in (2, 2 * MANY)


# A few bytes stand for billions of frames or letters, once a picture spells them out.
MULTIPLIED = {
    "inlined frames": lambda: message(sample([1] * MANY), location(1, [1] * MANY), function(1)),
    "inlined frames in many samples": lambda: message(
        each(lambda i: sample([1, i + 1]) + location(i + 1, address=i)), location(1, [1] * MANY),
        function(1)),
    "a long name in a deep stack": lambda: message(
        sample([1] * MANY), location(1, [1]), function(1, 3), strings=[b"x" * MIB]),
    "a long name in many functions": lambda: message(
        each(lambda i: function(i, 3, i) + location(i, [i]) + sample([i])), field(7, 1),
        strings=[b"x" * MIB]),
    "a long path in many functions": lambda: message(
        each(lambda i: field(5, field(1, i) + field(2, i + 3) + field(4, 3)) + location(i, [i]) +
             sample([i])), strings=[b"x" * MIB, *names()]),
}


@pytest.mark.parametrize("name", MULTIPLIED)
def test_a_multiplying_input_is_handled_or_refused(capped, tmp_path, name):
    (tmp_path / "input").write_bytes(MULTIPLIED[name]())
    for command in COMMANDS:
        print(command)
        result = capped(*command, "input")
        assert result.returncode == 0 or re.search("limit|fitted", result.stderr), result.stderr


@pytest.mark.parametrize("source", ["all.zip", "-"])
def test_a_zip_member_over_the_limit_is_refused_without_being_held(capped, tmp_path, source):
    class Pipe(io.BytesIO):
        """zipfile then states a member's size only after its bytes."""
        def seek(self, *_):
            raise OSError

    data = Pipe()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("big.folded", "w") as member:
            for _ in range(420):
                member.write(b"main;work 1\n" * (MIB // 12))
    (tmp_path / "all.zip").write_bytes(data.getvalue())
    result = capped("info", "-max_input_size=410MiB", source, stdin=data.getvalue(), status=1)
    assert "big.folded: it is larger than the limit" in result.stderr

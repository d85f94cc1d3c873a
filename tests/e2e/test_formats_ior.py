"""ior recordings, made here by a small gob encoder."""

import pprof
from reading import read_fixture  # noqa: F401

INT, UINT, STRING = 2, 3, 6
COUNTERS = ("Count", "Duration", "DurationToPrev", "Bytes")
RECORDING = {
    "/etc/my;hosts": {790: {"sh": {1: {2: {-1: (2, 300, 0, 0), 0o2000101: (1, 50, 7, 4096)}}}}},
    "": {5: {"sh": {1: {2: {0: (4, 1, 0, 0)}}}}},
}


def uint(number):
    size = (number.bit_length() + 7) // 8
    return bytes([number]) if number < 128 else bytes([256 - size]) + number.to_bytes(size, "big")


def signed(number):
    return uint(~number << 1 | 1 if number < 0 else number << 1)


def sized(data):
    return uint(len(data)) + data


def encode_value(value, keys):
    if not keys:
        fields = [index for index, number in enumerate(value, 1) if number]
        return b"".join(uint(field - before) + uint(value[field - 1])
                        for before, field in zip([0, *fields], fields)) + b"\0"
    encode_key = {INT: signed, UINT: uint, STRING: lambda key: sized(key.encode())}[keys[0]]
    return uint(len(value)) + b"".join(encode_key(key) + encode_value(inner, keys[1:])
                                       for key, inner in value.items())


def encode(recording, keys=(STRING, UINT, STRING, UINT, UINT, INT)):
    messages = [signed(-number) + b"\4\1\2" + signed(number) + b"\0\1" + signed(key) + b"\1"
                + signed(number + 1) + b"\0\0" for number, key in enumerate(keys, 70)]
    fields = b"".join(b"\1" + sized(name.encode()) + b"\1" + signed(UINT) + b"\0"
                      for name in COUNTERS)
    struct = 70 + len(keys)
    messages.append(signed(-struct) + b"\3\1\2" + signed(struct) + b"\0\1\4" + fields + b"\0\0")
    messages.append(signed(70) + b"\0" + encode_value(recording, keys))
    return b"".join(map(sized, messages))


def test_default_fields(read):
    profile = read(encode(RECORDING))
    assert pprof.columns(profile) == ("count/count", "wall/nanoseconds", "gap/nanoseconds",
                                      "bytes/bytes")
    assert profile.string_table[profile.default_sample_type] == "wall"
    assert pprof.stacks(profile) == {("tracepoint_790", "/my;hosts", "/etc"): [3, 350, 7, 4096],
                                     ("tracepoint_5",): [4, 1, 0, 0]}


def test_chosen_fields_and_names(read, tmp_path):
    (tmp_path / "names").write_text("\ufeff790 enter_openat\r\n")
    profile = read(encode(RECORDING), "-fields", "comm,pid,tid,tracepoint,flags,count",
                   "-ior_names", "names")
    assert set(pprof.stacks(profile)) == {
        ("O_NONE", "enter_openat", "2", "1", "sh"),
        ("O_WRONLY|O_CREAT|O_CLOEXEC", "enter_openat", "2", "1", "sh"),
        ("O_RDONLY", "tracepoint_5", "2", "1", "sh")}


def test_a_cut_recording(read):
    assert "truncated" in read.refusal(encode(RECORDING)[:-3])


def test_another_layout_is_refused_by_name(read):
    assert "later ior version" in read.refusal(encode({"a": (1, 1, 1, 1)}, keys=(STRING,)))

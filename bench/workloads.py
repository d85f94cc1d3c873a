"""Makes the benchmark's inputs from real profiles, by cutting them at the protobuf level."""

import gzip
import random
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

PROFILE_SAMPLE_TYPE, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION = 1, 2, 3, 4
PROFILE_FUNCTION, PROFILE_STRING, PROFILE_PERIOD_TYPE, PROFILE_PERIOD = 5, 6, 11, 12
PROFILE_TIME = 9
SAMPLE_LOCATION, SAMPLE_VALUE, SAMPLE_LABEL = 1, 2, 3
BINARIES, TENANTS, SIZES_PER_STACK = 50, 8, 3
FIRST_TIME = 1_700_000_000 * 10**9


def varint(value: int) -> bytes:
    out = bytearray()
    while value > 0x7F:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out) + bytes([value])


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def fields(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Yields each field's number, its whole bytes and its payload."""
    at = 0
    while at < len(data):
        tag, body = read_varint(data, at)
        value, end = read_varint(data, body)
        if tag & 7 == 2:
            body, end = end, end + value
        yield tag >> 3, data[at:end], data[body:end]
        at = end


def message(number: int, payload: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def numbers(number: int, *values: int) -> bytes:
    """A message whose fields from 1 on are these integers."""
    return message(number, b"".join(varint(field << 3) + varint(value)
                                    for field, value in enumerate(values, 1) if value))


def joined(sample: bytes, wanted: int) -> bytes:
    """A repeated field's varints, packed or not."""
    return b"".join(payload for number, _, payload in fields(sample) if number == wanted)


@dataclass
class Parts:
    """A profile's samples, and all the rest."""

    samples: list[bytes]
    counts: list[int]
    rest: bytes
    location_ids: list[int]


@cache
def split(source: Path) -> Parts:
    data = gzip.decompress(source.read_bytes())
    parts = Parts([], [], b"".join(f[1] for f in fields(data) if f[0] != PROFILE_SAMPLE), [])
    for number, _, payload in fields(data):
        if number == PROFILE_SAMPLE:
            parts.samples.append(payload)
            parts.counts.append(read_varint(joined(payload, SAMPLE_VALUE), 0)[0])
        elif number == PROFILE_LOCATION:
            parts.location_ids.append(read_varint(joined(payload, 1), 0)[0])
    return parts


def chosen_half(source: Path, seed: int) -> list[int]:
    count = len(split(source).samples)
    return sorted(random.Random(seed).sample(range(count), count // 2))


def half(source: Path, seed: int) -> bytes:
    """A random half of the samples."""
    parts = split(source)
    return b"".join(message(PROFILE_SAMPLE, parts.samples[i])
                    for i in chosen_half(source, seed)) + parts.rest


def half_of_other_binary(source: Path, seed: int) -> bytes:
    """The binaries take turns. Each has its own path and names, and all share Go's runtime."""
    def renamed(text: bytes) -> bytes:
        is_own = (b"/" in text or b"." in text) and not text.startswith(b"runtime")
        return message(PROFILE_STRING, b"app%d/" % (seed % BINARIES) + text if is_own else text)

    return b"".join(renamed(payload) if number == PROFILE_STRING else whole
                    for number, whole, payload in fields(half(source, seed)))


def half_as_heap(source: Path, seed: int) -> bytes:
    """Go's four heap columns. Each sample has one of its stack's sizes, and a tenant."""
    parts, rng = split(source), random.Random(seed)
    tables = [field for field in fields(parts.rest)
              if PROFILE_MAPPING <= field[0] <= PROFILE_STRING]
    columns = {"alloc_objects": "count", "alloc_space": "bytes", "inuse_objects": "count",
               "inuse_space": "bytes"}
    words = [*columns, "count", "bytes", "space", "tenant", *(f"t{i}" for i in range(TENANTS))]
    ids = {word: i for i, word in enumerate(words, sum(f[0] == PROFILE_STRING for f in tables))}
    out = [numbers(PROFILE_SAMPLE_TYPE, ids[name], ids[unit]) for name, unit in columns.items()]
    out += [numbers(PROFILE_PERIOD_TYPE, ids["space"], ids["bytes"]),
            varint(PROFILE_PERIOD << 3) + varint(512 * 1024)]
    for i in chosen_half(source, seed):
        size = 16 << (i + rng.randrange(SIZES_PER_STACK)) % 12
        made = rng.randrange(1, 50_000)
        live = rng.randrange(made)
        out.append(message(PROFILE_SAMPLE, b"".join([
            message(SAMPLE_LOCATION, joined(parts.samples[i], SAMPLE_LOCATION)),
            message(SAMPLE_VALUE, b"".join(map(varint, [made, made * size, live, live * size]))),
            numbers(SAMPLE_LABEL, ids["tenant"], ids[f"t{rng.randrange(TENANTS)}"]),
            numbers(SAMPLE_LABEL, ids["bytes"], 0, size)])))
    return b"".join([*out, *(whole for _, whole, _ in tables),
                     *(message(PROFILE_STRING, word.encode()) for word in words)])


Maker = Callable[[Path, int], bytes]


def write(make: Maker, source: Path, path: Path, seed: int) -> None:
    if not path.exists():
        path.write_bytes(gzip.compress(make(source, seed), 6, mtime=0))


def series(make: Maker, source: Path, work: Path, count: int) -> list[Path]:
    folder = work / make.__name__
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{seed:05}.pb.gz" for seed in range(count)]
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write, make, source), paths, range(count), chunksize=50))
    return paths


def total_of_halves(source: Path, count: int) -> int:
    """Of their first column."""
    counts = split(source).counts
    return sum(counts[i] for seed in range(count) for i in chosen_half(source, seed))


def distinct_stacks(source: Path, path: Path, count: int, leaves: int) -> Path:
    """Real stacks, each with some random real frames at its leaf so that no two are equal."""
    if path.exists():
        return path
    parts, rng = split(source), random.Random(0)
    stacks = [joined(sample, SAMPLE_LOCATION) for sample in parts.samples]
    frames = [varint(location) for location in parts.location_ids]
    values = message(SAMPLE_VALUE, joined(parts.samples[0], SAMPLE_VALUE))
    made: dict[bytes, None] = {}
    while len(made) < count:
        made[b"".join(rng.choice(frames) for _ in range(leaves)) + rng.choice(stacks)] = None
    samples = b"".join(
        message(PROFILE_SAMPLE, message(SAMPLE_LOCATION, stack) + values) for stack in made)
    path.write_bytes(gzip.compress(samples + parts.rest, 6, mtime=0))
    return path


def small_profiles(source: Path, folder: Path, count: int) -> Path:
    """A small profile, in folders of a thousand. Each has its own time, since copies count once."""
    rest = b"".join(whole for number, whole, _ in fields(gzip.decompress(source.read_bytes()))
                    if number != PROFILE_TIME)
    for number in range(count):
        path = folder / f"{number // 1000:03}" / f"{number:06}.pb.gz"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            time = varint(PROFILE_TIME << 3) + varint(FIRST_TIME + number * 60 * 10**9)
            path.write_bytes(gzip.compress(rest + time, 6, mtime=0))
    return folder


def first_column_total(path: Path) -> int:
    return sum(split(path).counts)


def sample_count(path: Path) -> int:
    return sum(f[0] == PROFILE_SAMPLE for f in fields(gzip.decompress(path.read_bytes())))

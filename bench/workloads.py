"""Makes the benchmark's inputs from real profiles, by cutting them at the protobuf level."""

import gzip
import random
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

PROFILE_SAMPLE, PROFILE_LOCATION = 2, 4
SAMPLE_LOCATION, SAMPLE_VALUE = 1, 2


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


def write_half(source: Path, path: Path, seed: int) -> int:
    """Returns the total of the first column."""
    parts, chosen = split(source), chosen_half(source, seed)
    if not path.exists():
        samples = b"".join(message(PROFILE_SAMPLE, parts.samples[i]) for i in chosen)
        path.write_bytes(gzip.compress(samples + parts.rest, 6, mtime=0))
    return sum(parts.counts[i] for i in chosen)


def halves(source: Path, folder: Path, count: int) -> dict[Path, int]:
    """Profiles that each hold a random half of the samples, with their first column's total."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{seed:05}.pb.gz" for seed in range(count)]
    with ProcessPoolExecutor() as pool:
        totals = pool.map(write_half, [source] * count, paths, range(count), chunksize=50)
        return dict(zip(paths, totals))


def distinct_stacks(source: Path, path: Path, count: int) -> Path:
    """Real stacks, each with two further real frames at its leaf so that no two are equal."""
    if path.exists():
        return path
    parts, rng = split(source), random.Random(0)
    stacks = [joined(sample, SAMPLE_LOCATION) for sample in parts.samples]
    frames = [varint(location) for location in parts.location_ids]
    values = message(SAMPLE_VALUE, joined(parts.samples[0], SAMPLE_VALUE))
    made: dict[bytes, None] = {}
    while len(made) < count:
        made[rng.choice(frames) + rng.choice(frames) + rng.choice(stacks)] = None
    samples = b"".join(
        message(PROFILE_SAMPLE, message(SAMPLE_LOCATION, stack) + values) for stack in made)
    path.write_bytes(gzip.compress(samples + parts.rest, 6, mtime=0))
    return path


def small_profiles(source: Path, folder: Path, count: int) -> Path:
    """Copies of a small profile, in folders of a thousand."""
    data = source.read_bytes()
    for number in range(count):
        path = folder / f"{number // 1000:03}" / f"{number:06}.pb.gz"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    return folder


def first_column_total(path: Path) -> int:
    return sum(split(path).counts)


def sample_count(path: Path) -> int:
    return sum(f[0] == PROFILE_SAMPLE for f in fields(gzip.decompress(path.read_bytes())))

"""Builds and reads pprof messages. Stacks are tuples of frames, leaf first."""

import gzip
from pathlib import Path

from schema import messages

types = messages(
    "perftools.profiles",
    Profile="""sample_type:1:ValueType* sample:2:Sample* mapping:3:Mapping* location:4:Location*
        function:5:Function* string_table:6:string* drop_frames:7:int64 keep_frames:8:int64
        time_nanos:9:int64 duration_nanos:10:int64 period_type:11:ValueType period:12:int64
        comment:13:int64* default_sample_type:14:int64 doc_url:15:int64""",
    ValueType="type:1:int64 unit:2:int64",
    Sample="location_id:1:uint64* value:2:int64* label:3:Label*",
    Label="key:1:int64 str:2:int64 num:3:int64 num_unit:4:int64",
    Mapping="""id:1:uint64 memory_start:2:uint64 memory_limit:3:uint64 file_offset:4:uint64
        filename:5:int64 build_id:6:int64 has_functions:7:bool has_filenames:8:bool
        has_line_numbers:9:bool has_inline_frames:10:bool""",
    Location="id:1:uint64 mapping_id:2:uint64 address:3:uint64 line:4:Line* is_folded:5:bool",
    Line="function_id:1:uint64 line:2:int64 column:3:int64",
    Function="id:1:uint64 name:2:int64 system_name:3:int64 filename:4:int64 start_line:5:int64",
)
Profile = types.Profile

CPU = ("samples/count", "cpu/nanoseconds")
HEAP = ("alloc_objects/count", "alloc_space/bytes", "inuse_objects/count", "inuse_space/bytes")
CONTENTION = ("contentions/count", "delay/nanoseconds")


def intern(profile, text):
    """The index of `text` in the string table, where it is added if need be."""
    for index, known in enumerate(profile.string_table):
        if known == text:
            return index
    profile.string_table.append(text)
    return len(profile.string_table) - 1


def make_profile(stacks=None, columns=CPU, *, period_type=None, period=0, mappings=(), comments=(),
                 time_nanos=0, duration_nanos=0, **texts):
    """Builds a Profile.

    stacks: {stack: values}, or a list of (stack, values) or (stack, values, {label: value}).
        A frame is a function's name, or an int for a bare address.
    columns, period_type: "name/unit".
    mappings: (start, limit, offset, file, build_id), the main binary first.
    texts: default_sample_type, drop_frames, keep_frames or doc_url.
    """
    profile = Profile(period=period, time_nanos=time_nanos, duration_nanos=duration_nanos)
    strings, locations = {"": 0}, {}

    def text(value):
        return strings.setdefault(value, len(strings))

    def value_type(column):
        name, _, unit = column.partition("/")
        return types.ValueType(type=text(name), unit=text(unit))

    def location(frame):
        if frame not in locations:
            locations[frame] = len(locations) + 1
            added = profile.location.add(id=locations[frame])
            if isinstance(frame, int):
                added.address = frame
                added.mapping_id = next(
                    (m.id for m in profile.mapping if m.memory_start <= frame < m.memory_limit), 0)
            else:
                profile.function.add(id=added.id, name=text(frame), system_name=text(frame))
                added.line.add(function_id=added.id)
                added.mapping_id = 1 if mappings else 0
        return locations[frame]

    profile.sample_type.extend(map(value_type, columns))
    if period_type:
        profile.period_type.CopyFrom(value_type(period_type))
    for number, (start, limit, offset, file, build_id) in enumerate(mappings, 1):
        profile.mapping.add(id=number, memory_start=start, memory_limit=limit, file_offset=offset,
                            filename=text(file), build_id=text(build_id))
    if stacks is None:
        stacks = {("work", "main"): [1] * len(columns)}
    for stack, values, *extra in stacks.items() if isinstance(stacks, dict) else stacks:
        sample = profile.sample.add(location_id=[location(frame) for frame in stack], value=values)
        for key, value in (extra[0] if extra else {}).items():
            content = {"num": value} if isinstance(value, int) else {"str": text(value)}
            sample.label.add(key=text(key), **content)
    profile.comment.extend(map(text, comments))
    for name, value in texts.items():
        setattr(profile, name, text(value))
    profile.string_table.extend(strings)
    return profile


def encode(profile, compress=True):
    data = profile.SerializeToString()
    return gzip.compress(data, 1, mtime=0) if compress else data


def write(path, profile=None, compress=True):
    """Writes `profile`, or a small CPU profile. Returns the path."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(make_profile() if profile is None else profile, compress))
    return path


def parse(data):
    return Profile.FromString(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)


def read(path):
    return parse(Path(path).read_bytes())


def columns(profile):
    text = profile.string_table
    return tuple(f"{text[column.type]}/{text[column.unit]}" for column in profile.sample_type)


def comments(profile):
    return [profile.string_table[comment] for comment in profile.comment]


def totals(profile):
    """The sum of each column, as a list."""
    rows = [list(sample.value) for sample in profile.sample]
    return [sum(row[column] for row in rows) for column in range(len(profile.sample_type))]


def lines(profile):
    """{location id: [(function, file, line), ...]}, the innermost inlined function first."""
    text = list(profile.string_table)
    functions = {f.id: (text[f.name], text[f.filename]) for f in profile.function}
    return {location.id: [(*functions[line.function_id], line.line) for line in location.line]
            for location in profile.location}


def labels(profile, sample):
    """Sorted (key, text or number) pairs."""
    text = profile.string_table
    pairs = ((text[label.key], text[label.str] if label.str else label.num)
             for label in sample.label)
    return tuple(sorted(pairs, key=repr))


def stacks(profile, with_labels=False):
    """{stack: values}, as make_profile takes it. `with_labels` makes the keys (stack, labels)."""
    known = lines(profile)
    frames = {location.id: [line[0] for line in known[location.id]] or [location.address]
              for location in profile.location}
    sums = {}
    for sample in profile.sample:
        stack = tuple(frame for location in sample.location_id for frame in frames[location])
        key = (stack, labels(profile, sample)) if with_labels else stack
        before = sums.get(key, [0] * len(sample.value))
        sums[key] = [a + b for a, b in zip(before, sample.value)]
    return sums

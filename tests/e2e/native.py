"""Builds native programs, and reads them with tools that share no code with the product."""

import json
import os
import re
import subprocess


def tool(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, text=True, stdout=subprocess.PIPE,
                          **options).stdout


def build_id(binary):
    found = re.search(r"Build ID: (\w+)", tool("readelf", "-n", binary))
    return found[1] if found else ""


def code_segment(binary):
    """(file offset, address, size)"""
    row = re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E", tool("readelf", "-lW", binary))
    return tuple(int(number, 16) for number in row.groups())


def functions(binary):
    """{symbol: range of addresses}"""
    rows = re.findall(r"^(\w+) (\w+) [tTwW] (\S+)$", tool("nm", "-S", binary), re.MULTILINE)
    return {name: range(int(at, 16), int(at, 16) + int(size, 16)) for at, size, name in rows}


def mapping(binary, bias, path=None, identifier=None):
    """The mapping that the kernel makes when it moves the binary's addresses by `bias`."""
    offset, address, size = code_segment(binary)
    return (bias + (address & ~0xfff), bias + ((address + size + 0xfff) & ~0xfff), offset & ~0xfff,
            str(path or binary), build_id(binary) if identifier is None else identifier)


def llvm_frames(binary, addresses):
    """{address: [(symbol, file, line), ...]}, innermost first."""
    replies = tool("llvm-symbolizer", "--no-demangle", "--output-style=JSON", f"--obj={binary}",
                   input="".join(f"{address:#x}\n" for address in addresses)).splitlines()
    return {address: [(frame["FunctionName"], frame["FileName"], frame["Line"])
                      for frame in json.loads(reply)["Symbol"]]
            for address, reply in zip(addresses, replies)}


def profile_frames(profile, bias):
    """The same form, from a profile."""
    text = list(profile.string_table)
    known = {f.id: (text[f.system_name], text[f.filename]) for f in profile.function}
    return {location.address - bias: [(*known[n.function_id], n.line) for n in location.line]
            for location in profile.location}


def build_go(source, folder):
    offline = {**os.environ, "GOTOOLCHAIN": "local", "GOPROXY": "off", "CGO_ENABLED": "0"}
    tool("go", "build", "-o", folder / source.stem, source, env=offline)
    return folder / source.stem


def sanitizer_flags(build):
    """What a program needs to link with the library of that build folder."""
    found = re.search(r"^PPU_SANITIZE:\w+=(.+)", (build / "CMakeCache.txt").read_text(), re.M)
    return [f"-fsanitize={found[1]}"] if found else []

"""Fails if a file includes one from its own layer's neighbours or from above, or if files use
each other in a cycle.

For cycles, x.c and x.h are one unit, which uses whatever it includes or calls. But a header is a
unit by itself unless it declares the functions of x.c and no others: several files implement
journal/journal.h, so including it is no use of journal.c.
"""

import re
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# From the top down, as in docs/architecture.md.
LAYERS = ["cmd lib", "settings", "command", "capture prepare deliver compare against",
          "source symbolize sink harness", "connection format", "emulator", "journal store",
          "cloud gcs render", "auth", "profile net", "base", "include"]
DEPTH = {folder: depth for depth, layer in enumerate(LAYERS) for folder in layer.split()}
# This header holds the inline half of profile.c.
PARTS = {Path("src/profile/keys.h"): Path("src/profile/profile")}
INCLUDE = re.compile(r'^#\s*include "([^"]+)"', re.MULTILINE)
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
DECLARATION = re.compile(r"^\w[^;(){}]*\b(ppu_\w+)\([^;{}]*;", re.MULTILINE)
DEFINITION = re.compile(r"^(?!static)\w[^;(){}]*\b(ppu_\w+)\([^;{}]*\)\n\{", re.MULTILINE)


def folder_of(path: Path) -> str:
    return path.parts[path.parts[0] == "src"]


def includes_of(path: Path) -> list[Path]:
    """Generated headers are left out."""
    candidates = (root / name for name in INCLUDE.findall(path.read_text())
                  for root in (path.parent, Path("src"), Path("include"), Path()))
    return [candidate for candidate in candidates if candidate.is_file()]


def uses_of_units(graph: dict[Path, list[Path]]) -> dict[Path, set[Path]]:
    """Calls count too, since a header that several files share would hide their cycle."""
    code = {path: COMMENT.sub("", path.read_text()) for path in graph}
    home = {name: path.with_suffix("") for path, text in code.items()
            for name in DEFINITION.findall(text)}
    unit = {path: path.with_suffix("") for path in graph}
    for header in (path for path in graph if path.suffix == ".h"):
        homes = {home[name] for name in DECLARATION.findall(code[header]) if name in home}
        if homes != {unit[header]}:
            unit[header] = header
    unit.update(PARTS)
    uses: dict[Path, set[Path]] = {}
    for path, included in graph.items():
        others = {unit.get(other, other) for other in included}
        if path.suffix != ".h":
            others |= {home[name] for name in re.findall(r"\w+", code[path]) if name in home}
        uses.setdefault(unit[path], set()).update(others - {unit[path]})
    return uses


def faults(graph: dict[Path, list[Path]]) -> list[str]:
    found = [f"{path}: its folder is in no layer" for path in graph if folder_of(path) not in DEPTH]
    found = found or [f"{path} includes {other}, which is not below it"
                      for path, others in graph.items() for other in others
                      if folder_of(other) != folder_of(path)
                      and DEPTH.get(folder_of(other), -1) <= DEPTH[folder_of(path)]]
    try:
        TopologicalSorter(uses_of_units(graph)).prepare()
    except CycleError as error:
        found.append("a cycle: " + " -> ".join(map(str, error.args[1])))
    return found


def main() -> int:
    patterns = [f"{top}/*.[ch]" for top in ("cmd", "lib", "src", "auth", "include")] + ["src/*.cc"]
    names = subprocess.check_output(["git", "ls-files", *patterns], text=True).splitlines()
    found = faults({Path(name): includes_of(Path(name)) for name in names})
    print(*found, sep="\n", end="\n" if found else "", file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())

"""Local symbols, from programs that are built and profiled here."""

import os
import shutil
import tarfile
from pathlib import Path

import pytest

import native
import pprof
from native import tool

PROGRAMS = Path(__file__).resolve().parent / "programs"
BIAS = 0x55aa00000000
GONE = "/nowhere/bin/app"


@pytest.fixture(scope="module", autouse=True)
def tools():
    for name in ("gcc", "g++", "objcopy", "llvm-symbolizer"):
        if not shutil.which(name):
            pytest.skip(f"{name} is not installed")


def build(path, *flags, compiler="gcc"):
    tool(compiler, "-O2", "-g", "-DPROGRAM", "-Wl,--build-id", PROGRAMS / "spin.c", "-o", path,
         *flags, cwd=path.parent)
    return path


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build(tmp_path_factory.mktemp("app") / "app", "-fPIE", "-pie")


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    tool("gcc", "-O2", "-g", "-shared", "-fPIC", PROGRAMS / "spin.c", "-o", folder / "libspin.so")
    tool("g++", "-O2", "-g", PROGRAMS / "shapes.cc", "-o", folder / "shapes", f"-L{folder}",
         "-lspin", f"-Wl,-rpath,{folder}", "-Wl,--no-as-needed", "-l:libprofiler.so.0")
    return folder / "shapes"


@pytest.fixture
def merge(run, tmp_path):
    """Symbolizes a file or a Profile. The result has the `profile` and its `names` too."""
    def merge_one(source, *args, **options):
        path = source if isinstance(source, Path) else pprof.write(tmp_path / "in.pb.gz", source)
        result = run("merge", "-o", "out.pb.gz", *args, path, status=0, **options)
        result.profile = pprof.read(tmp_path / "out.pb.gz")
        result.names = {frame for stack in pprof.stacks(result.profile) for frame in stack
                        if isinstance(frame, str)}
        return result

    return merge_one


def every_address(binary, bias=BIAS, symbols=("spin",), **recorded):
    """A profile with a sample at each byte of some functions."""
    functions = native.functions(binary)
    stacks = {(bias + address,): [1, 1] for name in symbols for address in functions[name]}
    return pprof.make_profile(stacks, mappings=[native.mapping(binary, bias, **recorded)])


def place(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, path))


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-fPIE -pie"), ("gcc", "-no-pie"), ("gcc", "-fPIC -shared"), ("gcc", "-gdwarf-4 -gz"),
    ("gcc", "-Wl,-z,noseparate-code"), ("gcc", "-flto"), ("gcc", "-gsplit-dwarf"), ("clang", "")])
def test_every_address_agrees_with_llvm(merge, tmp_path, compiler, flags):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    binary = build(tmp_path / "app", *flags.split(), compiler=compiler)
    bias = 0 if flags == "-no-pie" else BIAS
    result = merge(every_address(binary, bias))
    ours = native.profile_frames(result.profile, bias)
    assert ours == native.llvm_frames(binary, list(ours))
    assert result.names == {"spin", "stir"}


def test_gperftools_profile_of_cxx_and_a_library(merge, shapes, tmp_path):
    recorded = tmp_path / "cpu.prof"
    tool(shapes, env={"CPUPROFILE": str(recorded), "CPUPROFILE_FREQUENCY": "1000"})
    result = merge(recorded)
    stacks = pprof.stacks(result.profile)
    for top in (("shapes::Grid::operator<<", "shapes::Grid::fill", "shapes::draw", "main"),
                ("stir", "spin", "main")):
        assert any(stack[:len(top)] == top for stack in stacks), stacks
    assert pprof.totals(result.profile) == pprof.totals(merge(recorded, "-symbolize=none").profile)


def test_gperftools_profile_of_a_program_at_a_fixed_address(merge, tmp_path):
    binary = build(tmp_path / "app", "-no-pie", "-Wl,--no-as-needed", "-l:libprofiler.so.0")
    tool(binary, env={"CPUPROFILE": str(tmp_path / "cpu.prof"), "CPUPROFILE_FREQUENCY": "1000"})
    assert {"stir", "spin"} <= merge(tmp_path / "cpu.prof").names


def test_symbol_table_serves_without_dwarf(merge, app, tmp_path):
    profile = every_address(app, path=tmp_path / "app")
    tool("objcopy", "--strip-debug", app, tmp_path / "app")
    assert merge(profile).names == {"spin"}
    tool("objcopy", "--strip-all", app, tmp_path / "app")
    assert merge(profile).names == set()


@pytest.mark.parametrize("identified", [True, False])
def test_debug_link(merge, tmp_path, identified):
    whole = build(tmp_path / "whole", *([] if identified else ["-Wl,--build-id=none"]))
    debug = tmp_path / "app.debug"
    tool("objcopy", "--only-keep-debug", whole, debug)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", whole, tmp_path / "app")
    profile = every_address(whole, path=tmp_path / "app")
    assert merge(profile).names == {"spin", "stir"}
    tool("objcopy", "--only-keep-debug", build(tmp_path / "other", "-O1"), debug)
    result = merge(profile)
    assert not result.names and "app.debug is not used" in result.stderr


@pytest.mark.parametrize("layout", [
    "{id}/app", "{id}/any", "nowhere/bin/app/{id}", "{head}/{tail}.debug", "app",
    "nowhere/bin/app"])
def test_binary_path_layouts(merge, app, tmp_path, layout):
    identifier = native.build_id(app)
    name = layout.format(id=identifier, head=identifier[:2], tail=identifier[2:])
    copy = place(app, tmp_path / "second" / name)
    if name.endswith(".debug"):
        tool("objcopy", "--only-keep-debug", copy)
    result = merge(every_address(app, path=GONE), env={"PPROF_BINARY_PATH": "first:second"})
    ours = native.profile_frames(result.profile, BIAS)
    assert ours == native.llvm_frames(app, list(ours))


def test_default_binary_path(merge, app, home):
    place(app, home / "pprof/binaries/app")
    assert "stir" in merge(every_address(app, path=GONE, identifier="")).names


def test_another_build_is_reported_and_not_used(merge, app):
    for flags in ([], [f"-binary={app}"]):
        result = merge(every_address(app, identifier="0123456789abcdef"), *flags)
        assert not result.names
        assert native.build_id(app) in result.stderr and "0123456789abcdef" in result.stderr


def test_without_a_build_id_a_newer_file_is_not_used(merge, app, tmp_path):
    path = pprof.write(tmp_path / "old.pb.gz", every_address(app, identifier=""))
    assert "stir" in merge(path).names
    os.utime(path, (0, app.stat().st_mtime - 5))
    result = merge(path)
    assert not result.names and "newer than the profile" in result.stderr
    assert "stir" in merge(path, f"-binary={app}").names


def test_executables_among_the_sources(merge, app, tmp_path):
    identified, anonymous = (every_address(app, path=GONE, identifier=i) for i in (None, ""))
    copy = place(app, tmp_path / "folder/renamed")
    pprof.write(tmp_path / "folder/cpu.pb.gz")
    with tarfile.open(tmp_path / "bundle.tar", "w") as archive:
        archive.add(copy.parent, "folder")
    assert "stir" in merge(anonymous, copy).names
    for container in ("folder", "bundle.tar"):
        assert "stir" in merge(identified, container).names
        assert "stir" not in merge(anonymous, container).names


def test_a_main_mapping_is_made_up(merge, tmp_path):
    binary = build(tmp_path / "app", "-no-pie")
    profile = pprof.make_profile({(native.functions(binary)["spin"][0], 0x10): [1, 1]})
    identifier = native.build_id(binary)
    place(binary, tmp_path / "store" / identifier / "any")
    for flag in (f"-binary={binary}", f"-buildid={identifier}"):
        result = merge(profile, flag, env={"PPROF_BINARY_PATH": "store"})
        assert pprof.stacks(result.profile) == {("spin", 0x10): [1, 1]}


def test_modes(run, merge, app, tmp_path):
    profile = pprof.make_profile({("given",): [1, 1]}, mappings=[native.mapping(app, BIAS)])
    profile.location[0].address = BIAS + native.functions(app)["spin"][0]
    assert merge(profile).names == {"given"}
    assert merge(profile, "-symbolize=force").names == {"spin"}
    for mode in ("none", "remote"):
        assert not merge(every_address(app), f"-symbolize={mode}").names
    assert "sideways" in run("merge", "-o=x", "-symbolize=sideways", "in.pb.gz", status=2).stderr


def test_given_names_are_demangled_and_others_kept(merge):
    names = {"_ZN1AIiE3runEc", "<module>", "std::map<int>::at(int)"}
    profile = pprof.make_profile({tuple(names): [1, 1]})
    result = merge(profile)
    assert result.names == {"A::run", "<module>", "std::map<int>::at(int)"}
    assert "demangled 1" in result.stderr
    assert merge(profile, "-symbolize=none").names == names


def test_debuginfod_is_asked_only_on_request(merge, app, web, tmp_path):
    tool("objcopy", "--only-keep-debug", app, tmp_path / "debug")
    web.routes[f"/buildid/{native.build_id(app)}/debuginfo"] = (tmp_path / "debug").read_bytes()
    profile = every_address(app, path=GONE)
    assert not merge(profile).names
    assert merge(profile, env={"DEBUGINFOD_URLS": web.url + "/"}).names == {"spin", "stir"}


def test_debuginfod_caches_only_the_right_file(merge, app, web, home):
    path = f"/buildid/{native.build_id(app)}/debuginfo"
    cached = home / ".cache/debuginfod_client" / native.build_id(app) / "debuginfo"
    profile = every_address(app, path=GONE)
    env = {"DEBUGINFOD_URLS": f"ima:enforcing {web.url}\tima:ignore"}
    web.routes[path] = "a login page"
    assert not merge(profile, env=env).names and not cached.exists()
    cached.parent.mkdir(parents=True)
    cached.touch()
    web.routes[path] = app.read_bytes()
    for _ in range(2):
        result = merge(profile, env=env)
        assert result.names == {"spin", "stir"} and "DEBUGINFOD_URLS" not in result.stderr
    assert len(web.requests) == 2 and cached.read_bytes() == app.read_bytes()


def test_damaged_binaries_and_pipes_leave_the_samples_alone(merge, app, tmp_path):
    content, path = app.read_bytes(), tmp_path / "app"
    profile = every_address(app, path=path)
    for damaged in (content[:40], content[:len(content) // 2], b"#!/bin/sh\n"):
        path.write_bytes(damaged)
        assert pprof.stacks(merge(profile).profile) == pprof.stacks(profile)
    path.unlink()
    os.mkfifo(path)
    assert pprof.stacks(merge(profile).profile) == pprof.stacks(profile)


def other_build(path, padding):
    """Its one function covers the addresses of the real program's."""
    path.with_suffix(".c").write_text(
        f'void wrong(void) {{ __asm__(".skip {padding}"); }}\nint main(void) {{}}\n')
    tool("gcc", "-g", "-o", path, path.with_suffix(".c"))
    os.utime(path, (0, 0))
    return path


@pytest.mark.parametrize("how, padding, evidence", [
    (os.replace, 2000, "inode"), (shutil.copy2, 2000, "inode"), (None, 20000, "another size")])
def test_an_older_build_does_not_name_a_gperftools_profile(merge, tmp_path, how, padding, evidence):
    binary = build(tmp_path / "app", "-Wl,--no-as-needed", "-l:libprofiler.so.0")
    recorded = tmp_path / "cpu.prof"
    tool(binary, env={"CPUPROFILE": str(recorded), "CPUPROFILE_FREQUENCY": "1000"})
    assert "spin" in merge(recorded).names
    copy = place(binary, tmp_path / "copy/app")
    other = other_build(tmp_path / "other", padding)
    if how is shutil.copy2:
        os.utime(recorded, (0, binary.stat().st_ctime - 5))
    if how:
        how(other, binary)
    result = merge(recorded) if how else merge(recorded, f"-binary={other}")
    assert "wrong" not in result.names and evidence in result.stderr
    assert "spin" in merge(recorded, f"-binary={copy}").names

"""`run` with the Node recorder."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import pprof
from native import tool
from recorded import KNOWN, SAVE, check_allocations, check_known, weight

NPM = ("npm", "test", "--silent", "--offline", "--no-update-notifier")
SPIN = ("function spin(ms) {"
        " const used = () => process.cpuUsage().user + process.cpuUsage().system;"
        " for (const end = used() + ms * 1000; used() < end;); }")


@pytest.fixture(scope="module")
def version():
    return int(tool("node", "-p", "parseInt(process.versions.node)"))


@pytest.fixture
def permission(version):
    if version < 20:
        pytest.skip("the permission model came with Node 20")
    return "--permission" if version >= 23 else "--experimental-permission"


def seconds(profile, frame):
    stacks = pprof.stacks(profile)
    return sum(values[-1] for stack, values in stacks.items() if frame in stack) / 1e9


@pytest.mark.parametrize("mode", ["exit", "child", "terminate", "abandon", "serve", "listener",
                                  "listener_exits", "killed_fork"])
def test_node(record, cloud, mode):
    result = record("node", KNOWN / "app.js", mode, status={"exit": 7, "serve": 143}.get(mode, 0))
    assert result.stdout == "done\n" and "debugger" not in result.stderr
    check_known(*cloud.uploads, "nodejs", others=0.4)


def test_node_charges_little_to_short_waits(record, cloud):
    record("node", KNOWN / "app.js", "bursts")
    assert weight(cloud.uploads[0].profile, "nap") < weight(cloud.uploads[0].profile, "light") / 4


def test_a_node_child_that_escapes_is_warned_of(run):
    script = (f"{SPIN} spin(150); child_process.execFileSync(process.execPath, "
              f"['-e', '{SPIN} spin(1000)'], {{env: {{}}}})")
    result = run("run", "-local=out", "--", "node", "-e", script, status=0)
    assert "(not sampled), most of it in node" in result.stderr


def test_npm_is_left_out_and_node_options_are_kept(record, cloud, tmp_path, version):
    scripts = {"test": f"node {KNOWN}/app.js && node -p process.title"}
    (tmp_path / "package.json").write_text(json.dumps({"scripts": scripts}))
    result = record("-heap", *NPM, env={"NODE_OPTIONS": "--title=mine"})
    assert result.stdout == "done\nmine\n" and os.listdir(tmp_path) == ["package.json"]
    check_known(cloud.uploads[0], "nodejs", others=0.4)
    assert not any("/npm/" in text for text in cloud.uploads[0].profile.string_table)
    if version >= 20:
        check_allocations(cloud.uploads[1])
    else:
        assert cloud.uploads[1].type == "HEAP" and "before Node 20" in result.stderr


@pytest.mark.parametrize("place", ["npmrc", "script", "env"])
def test_other_node_options_do_not_replace_ours(record, cloud, tmp_path, place):
    (tmp_path / "app.js").write_text(f"{SPIN} spin(200); console.log(process.title)")
    script = "NODE_OPTIONS='--no-warnings --title=mine' " * (place == "script") + "node app.js"
    (tmp_path / "package.json").write_text(json.dumps({"scripts": {"test": script}}))
    (tmp_path / ".npmrc").write_text("node-options=--title=mine\n" * (place == "npmrc"))
    words = ("env", "NODE_OPTIONS=--title=mine", "node", "app.js") if place == "env" else NPM
    assert record(*words).stdout == "mine\n"
    assert weight(cloud.uploads[0].profile, "spin") > 0.12e9


def test_the_pool_has_a_frame_and_the_total_is_the_kernels(record, cloud):
    script = """const used = () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;
        const start = used();
        (function hash() {
          if (used() < start + 0.6) crypto.pbkdf2('a', 'b', 1e5, 32, 'sha256', hash);
          else console.log(used() - start, used());
        })()"""
    result = record("node", "-e", "const crypto = require('crypto');" + script)
    hashing, total = map(float, result.stdout.split())
    profile = cloud.uploads[0].profile
    assert seconds(profile, "(libuv pool and other threads)") == pytest.approx(hashing, rel=0.2)
    assert pprof.totals(profile)[-1] / 1e9 == pytest.approx(total, abs=0.06)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """The map leads to a source with longer names than the code has, as a minifier's does."""
    folder = tmp_path_factory.mktemp("typescript")
    shutil.copy(KNOWN / "app.ts", folder)
    tool("tsc", "--sourceMap", "--removeComments", "--target", "es2020", "--lib", "es5",
         "--skipLibCheck", "--outDir", folder / "dist", folder / "app.ts")
    code = folder / "dist/app.js"
    code.write_text(code.read_text().replace("fnA", "a__").replace("ClB", "b__")
                    .replace("fnC", "c__"))
    return folder


INLINE = """const map = fs.readFileSync('dist/app.js.map').toString('base64');
    const code = fs.readFileSync('dist/app.js', 'utf8')
      .replace('app.js.map', 'data:application/json;base64,' + map);
    const name = path.resolve('dist/absent.ts');"""


@pytest.mark.parametrize("words", [
    ("dist/app.js",),
    ("-e", INLINE + "new vm.Script(code, {filename: name}).runInThisContext()"),
    ("-e", INLINE + "vm.runInThisContext(code, name)"),
    ("-e", INLINE + "require.extensions['.ts'] = (module) => module._compile(code, name);"
                    "require('./app.ts')"),
], ids=["on_disk", "as_jest", "as_vitest", "as_tsx"])
def test_source_maps_give_names_files_and_lines(record, cloud, compiled, tmp_path, words):
    shutil.copytree(compiled, tmp_path, dirs_exist_ok=True)
    record("node", *words)
    profile = cloud.uploads[0].profile
    text, functions = profile.string_table, {function.id: function for function in profile.function}
    frames = {(text[functions[line.function_id].name], text[functions[line.function_id].filename],
               line.line) for location in profile.location for line in location.line}
    assert frames >= {("burn", "app.ts", 4), ("fnA", "app.ts", 13), ("ClB", "app.ts", 16),
                      ("fnC", "app.ts", 17)}


@pytest.mark.parametrize("place", ["argument", "NODE_OPTIONS"])
def test_the_permission_model_is_refused_before_the_command(run, no_perf, place):
    flag = "--experimental-permission"
    words, env = ([flag], {}) if place == "argument" else ([], {"NODE_OPTIONS": flag})
    result = run("run", *SAVE, "node", *words, "-p", "1", env={**no_perf, **env}, status=125)
    assert "permission model" in result.stderr and result.stdout == ""


def test_a_child_with_the_permission_model_runs(record, tmp_path, permission):
    (tmp_path / "app.js").write_text(f"""const children = require('child_process');
        const words = ['{permission}', '--no-warnings', '-p', 'process.permission.has("child")'];
        process.stdout.write(children.execFileSync(process.execPath, words));
        children.spawn(process.execPath, words, {{stdio: 'inherit'}});""")
    assert record("node", "app.js", permission).stdout == "false\nfalse\n"


@pytest.mark.parametrize("words, env", [(["--cpu-prof"], {}), ([], {"NODE_V8_COVERAGE": "own"})])
def test_nodes_own_profilers_are_undisturbed(record, tmp_path, words, env):
    result = record("node", *words, "-e", f"{SPIN} spin(100)", env=env)
    assert "Cannot retrieve" not in result.stderr
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 1


def test_programs_behave_as_they_do_alone(run, environment, tmp_path):
    """Four runs at a time, most with four busy workers, are the load."""
    (tmp_path / "throws.js").write_text("require('./missing.js')")

    def compare(numbered):
        number, program = numbered
        alone = subprocess.run(["node", program], env=environment, capture_output=True, text=True,
                               timeout=60)
        result = run("run", "-upload=false", f"-save=out{number}", "node", program)
        assert (result.returncode, result.stdout) == (alone.returncode, alone.stdout)
        assert alone.stderr in result.stderr

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(compare, enumerate([tmp_path / "throws.js"] + [KNOWN / "pool.js"] * 12)))

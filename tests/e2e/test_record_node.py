"""`run` with the Node recorder."""

import json
import os

import pytest

from native import tool
from recorded import KNOWN, check_allocations, check_known, weight


@pytest.mark.parametrize("mode", ["exit", "child", "terminate", "abandon", "serve", "listener",
                                  "listener_exits"])
def test_node(record, cloud, mode):
    result = record("node", KNOWN / "app.js", mode, status={"exit": 7, "serve": 143}.get(mode, 0))
    assert result.stdout == "done\n" and "debugger" not in result.stderr
    check_known(*cloud.uploads, "nodejs", others=0.1)


def test_node_charges_little_to_short_waits(record, cloud):
    record("node", KNOWN / "app.js", "bursts")
    assert weight(cloud.uploads[0].profile, "nap") < weight(cloud.uploads[0].profile, "light") / 4


def test_a_node_child_that_escapes_is_warned_of(run):
    spin = ("const used = () => process.cpuUsage().user + process.cpuUsage().system;"
            "const spin = (ms) => { while (used() < ms * 1000); };")
    script = (f"{spin} spin(150); child_process.execFileSync(process.execPath, "
              f"['-e', '{spin} spin(2500)'], {{env: {{}}}})")
    result = run("run", "-local=out", "--", "node", "-e", script, status=0)
    assert "(not sampled), most of it in node" in result.stderr


def test_npm_is_left_out_and_node_options_are_kept(record, cloud, tmp_path):
    scripts = {"test": f"node {KNOWN}/app.js && node -p process.title"}
    (tmp_path / "package.json").write_text(json.dumps({"scripts": scripts}))
    result = record("-heap", "npm", "test", "--silent", "--offline", "--no-update-notifier",
                    env={"NODE_OPTIONS": "--title=mine"})
    assert result.stdout == "done\nmine\n" and os.listdir(tmp_path) == ["package.json"]
    check_known(cloud.uploads[0], "nodejs", others=0.1)
    assert not any("/npm/" in text for text in cloud.uploads[0].profile.string_table)
    if int(tool("node", "-p", "parseInt(process.versions.node)")) >= 20:
        check_allocations(cloud.uploads[1])
    else:
        assert cloud.uploads[1].type == "HEAP" and "before Node 20" in result.stderr

"""A command gives the same output and exit status under `run` as alone.

The runs of a test go at once, so that each is load for the others. PPU_ROUNDS repeats them.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

from recorded import SAVE

ROUNDS = int(os.environ.get("PPU_ROUNDS", 1))

# sort catches SIGPROF, and dies of it.
PIPELINE = """seq 200000 | sort -r | gzip | gunzip | cksum
seq 20 | xargs -n1 env nice expr 1 + | cksum
yes | head -1
exit 3"""

GO_TEST = """package pipes
import ("fmt"; "os/exec"; "testing")
func TestChildren(t *testing.T) {
    lengths := make(chan int)
    for i := 0; i < 8; i++ {
        go func() { out, _ := exec.Command("seq", "200000").Output(); lengths <- len(out) }()
    }
    for i := 0; i < 8; i++ { fmt.Println(<-lengths) }
    t.Fatal("on purpose")
}
"""

RUST_MAIN = """fn main() {
    let sum = |n: u64| std::thread::spawn(move || (0..n).fold(0, |a, b| a ^ b));
    let threads: Vec<_> = (1..5).map(|i| sum(i * 1_000_001)).collect();
    std::process::Command::new("seq").arg("3").status().unwrap();
    for thread in threads { println!("{}", thread.join().unwrap()); }
    std::process::exit(3);
}
"""

CASES = {
    "perf": (3, 3, {}, ("sh", "-c", PIPELINE)),
    "gperftools": (4, 3, {}, ("sh", "-c", PIPELINE)),
    "java": (2, 1, {"Bad.java": "class Bad { int number = \"text\"; }"},
             ("sh", "-c", "javac -Xstdout /dev/stdout Bad.java")),
    "go": (3, 1, {"go.mod": "module pipes\ngo 1.19\n", "pipes_test.go": GO_TEST},
           ("go", "test", "-vet=off")),
    "cargo": (3, 3, {"main.rs": RUST_MAIN,
                     "Cargo.toml": '[package]\nname = "sums"\nversion = "1.0.0"\n'
                                   '[[bin]]\nname = "sums"\npath = "main.rs"\n'},
              ("cargo", "run", "--offline", "--quiet")),
}


def without_durations(output):
    return re.sub(r"\d+\.\d+s", "", output)


@pytest.mark.parametrize("profiler", CASES)
def test_the_command_behaves_as_alone(start, environment, go_env, request, tmp_path, profiler):
    if profiler == "perf":
        request.getfixturevalue("perf")
    at_once, status, files, command = CASES[profiler]
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    env = {name: str(value) for name, value in go_env.items()}
    env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    alone = subprocess.run(command, cwd=tmp_path, env={**environment, **env}, text=True,
                           capture_output=True)
    assert alone.returncode == status and alone.stdout, alone.stderr
    for _ in range(ROUNDS):
        runs = [start("run", *SAVE, f"-profiler={profiler}", "--", *command, env=env)
                for _ in range(at_once)]
        for process in runs:
            output, errors = process.communicate(timeout=180)
            assert f" with {profiler} at " in errors
            assert without_durations(output) == without_durations(alone.stdout), errors
            assert process.returncode == status, errors

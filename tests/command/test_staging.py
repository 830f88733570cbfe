"""The staged route, and its cache under stress."""

import ctypes
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tdsl as package

X = {"x": np.array([1, 2, 3], np.float32)}


@pytest.fixture
def shift(tdsl):
    np.save(tdsl.folder / "bias.npy", np.full(3, 10, np.float32))
    return tdsl.write("shift.tdsl", 'const bias = load("bias.npy")\ndef main(x: f32[3]) -> y { y = x + bias }\n')


@pytest.fixture
def own_cache(tdsl):
    tdsl.env["XDG_CACHE_HOME"] = str(tdsl.folder / "cache home")
    return tdsl.folder / "cache home/tdsl"


def wrap_compiler(tdsl, before):
    """Sets CXX to a script that does something, and then compiles."""
    script = tdsl.folder / "my compiler"
    script.write_text(f'#!/bin/sh\n{before}\nexec {shutil.which("clang++-19") or "c++"} "$@"\n')
    script.chmod(0o755)
    tdsl.env["CXX"] = str(script)


@pytest.mark.parametrize("kind", ["asm", "ir", "llvm", "header"])
def test_both_routes_give_the_same_bytes(tdsl, shift, kind):
    staged = tdsl("emit", shift, "--as", kind).stdout
    assert "kernel" in staged or "tdsl_shift_run" in staged
    assert staged == tdsl("emit", shift, "--as", kind, "--direct").stdout


def test_gcc_compiles_generators_too(tdsl, shift):
    assert tdsl.run(shift, X, env={"CXX": "g++ -pipe"})["y"].tolist() == [11, 12, 13]


@pytest.mark.parametrize("route", [[], ["--direct"]])
def test_code_for_another_machine_is_not_run(tdsl, shift, route):
    assert "for riscv64" in tdsl("run", shift, *tdsl.inputs(X), "--target", "riscv64", *route, status=1).stderr


def test_build_writes_a_library(tdsl, shift):
    printed = tdsl("build", shift, "-o", "a b/c", "--module", "net", "--threads", "1").stdout
    assert printed.splitlines() == ["a b/c/net.h", "a b/c/libnet.a", "a b/c/libnet.so"]
    y = np.zeros(3, np.float32)
    pointers = (ctypes.byref(ctypes.c_void_p(array.ctypes.data)) for array in (X["x"], y))
    assert ctypes.CDLL(tdsl.folder / "a b/c/libnet.so").tdsl_net_run(*pointers) == 0
    assert y.tolist() == [11, 12, 13]


def test_the_cache_follows_contents_and_heals(tdsl, shift, own_cache):
    log = tdsl.folder / "compiles"
    wrap_compiler(tdsl, f"echo >> '{log}'")
    assert tdsl.run(shift, X)["y"].tolist() == [11, 12, 13]
    assert own_cache.stat().st_mode & 0o777 == 0o700
    compiles = log.read_text()

    # Neither a comment nor new weights change the generator, but new weights change the result.
    with open(tdsl.folder / shift, "a") as file:
        file.write("# edited\n")
    before = (tdsl.folder / "bias.npy").stat()
    np.save(tdsl.folder / "bias.npy", np.full(3, 20, np.float32))
    os.utime(tdsl.folder / "bias.npy", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert tdsl.run(shift, X)["y"].tolist() == [21, 22, 23]
    assert log.read_text() == compiles

    for file in own_cache.glob("*/*"):
        os.truncate(file, file.stat().st_size // 2)
    assert tdsl.run(shift, X)["y"].tolist() == [21, 22, 23]


def phases(done):
    return set(re.findall(r"(?m)^ *[\d.]+ s +\d+%  (.*)", done.stderr))


@pytest.mark.parametrize("route", [[], ["--direct"]])
def test_timings_show_that_a_second_build_compiles_nothing(tdsl, shift, own_cache, route):
    tdsl("emit", shift, "--as", "onnx", "-o", "shift.onnx")
    words = ["build", "shift.onnx", "-o", "out", "--timings", *route]
    work = {"scheduling", "lowering", "making machine code", "linking"}
    work |= {"elaborating"} if route else {"compiling the generator", "running the generator"}
    first = phases(tdsl(*words))
    assert work <= first
    assert ("elaborating" in first) == bool(route)
    assert phases(tdsl(*words)) & work == set()


def test_the_direct_route_follows_contents_and_shares_with_python(tdsl, shift, own_cache, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(own_cache.parent))
    first = package.compile(tdsl.folder / shift)
    done = tdsl("run", shift, *tdsl.inputs(X), "--direct", "--timings")
    assert "[11, 12, 13]" in done.stdout
    assert "scheduling" not in phases(done)

    np.save(tdsl.folder / "bias.npy", np.full(3, 20, np.float32))
    assert tdsl.run(shift, X, "--direct")["y"].tolist() == [21, 22, 23]
    assert package.compile(tdsl.folder / shift)(**X).tolist() == [21, 22, 23]
    assert package.load(first.save(tdsl.folder / "out")[-1])(**X).tolist() == [11, 12, 13]


def test_builds_at_once_share_a_cache_with_no_room(tdsl, shift, own_cache):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: tdsl("emit", shift, "--as", "asm", env={"TDSL_CACHE_MB": "0"}), range(3)))
    assert {run.stdout for run in runs} == {tdsl("emit", shift, "--as", "asm", "--direct").stdout}


def test_a_killed_build_does_no_harm(tdsl, shift, own_cache):
    started = tdsl.folder / "started"
    wrap_compiler(tdsl, f"[ -e '{started}' ] || {{ touch '{started}'; sleep 60; }}")
    words = [tdsl.path, "build", shift, "-o", "out"]
    with subprocess.Popen(words, cwd=tdsl.folder, env=tdsl.env, start_new_session=True) as build:
        while not started.exists():
            assert build.poll() is None
            time.sleep(0.01)
        os.killpg(build.pid, signal.SIGKILL)
    assert not (tdsl.folder / "out").exists()
    assert tdsl.run(shift, X)["y"].tolist() == [11, 12, 13]
    assert list(own_cache.glob("draft-*")) == []


def test_a_full_disk_leaves_the_old_files_whole(tdsl, shift):
    tdsl("build", shift, "-o", "out")
    room = (tdsl.folder / "out/shift.h").stat().st_size
    for file in (tdsl.folder / "out").iterdir():
        file.write_text("old")

    def fit_only_the_header():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert (
        "cannot write" in tdsl("build", shift, "-o", "out", "--force", status=1, preexec_fn=fit_only_the_header).stderr
    )
    assert [file.read_text() for file in (tdsl.folder / "out").iterdir()] == ["old"] * 3


def test_a_full_disk_leaves_all_the_old_outputs_of_a_run(tdsl):
    words = ["run", tdsl.write("p.tdsl", "def main() -> (a, b) { a = 1; b[i: 4096] = i }"), "--direct", "-o", "."]
    words.append("--force")
    files = [tdsl.folder / tdsl.write(name, "old") for name in ("a.npy", "b.npy")]

    def fit_only_the_first():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))

    assert "cannot write" in tdsl(*words, status=1, preexec_fn=fit_only_the_first).stderr
    assert [file.read_bytes() for file in files] == [b"old"] * 2


def test_a_cache_that_is_not_private_or_not_writable_is_passed_over(tdsl, shift, own_cache):
    own_cache.mkdir(parents=True)
    own_cache.chmod(0o777)
    env = {"HOME": str(tdsl.folder / shift), "TMPDIR": str(tdsl.folder)}
    assert tdsl.run(shift, X, env=env)["y"].tolist() == [11, 12, 13]
    assert list(own_cache.iterdir()) == []
    assert (tdsl.folder / f"tdsl-{os.geteuid()}").is_dir()


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"CXX": "", "PATH": "/nonexistent"}, "there is no C++ compiler"),
        ({"CXX": "absent++"}, "cannot find 'absent++'"),
        ({"CXX": "false"}, "could not compile the generator"),
    ],
)
def test_without_a_compiler_it_says_what_to_do(tdsl, shift, env, message):
    errors = tdsl("run", shift, *tdsl.inputs(X), env=env, status=1).stderr
    assert message in errors
    assert "--direct" in errors
    assert tdsl.run(shift, X, "--direct", env=env)["y"].tolist() == [11, 12, 13]

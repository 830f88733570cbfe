"""No command loses a file."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import tdsl as package

HEADER = b'{"w": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}'
THEIR_WEIGHTS = len(HEADER).to_bytes(8, "little") + HEADER + b"\7"


@pytest.fixture
def files(tdsl):
    """Makes a program with all that a command may read, and gives a function that lists the folder's contents."""
    np.save(tdsl.folder / "w.npy", np.arange(600, dtype=np.float32))
    np.save(tdsl.folder / "x.npy", np.float32(2))
    tdsl.write("m.tdsl", 'def main(x: f32) -> y { y = x * load("w.npy") }')
    tdsl.write("m.schedule", "schedule main { y.compute_root() }")
    tdsl("emit", "m.tdsl", "--as", "onnx", "-o", "model.onnx")
    return lambda: {file: file.read_bytes() for file in tdsl.folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("command", "read"),
    [
        ("emit m.tdsl --as cpp --force -o", "m.tdsl"),
        ("emit m.tdsl --as asm -o", "w.npy"),
        ("emit m.tdsl --as schedule --schedule m.schedule -o", "m.schedule"),
        ("import model.onnx --force -o", "model.onnx"),
        ("tune m.tdsl --budget 1h -o", "w.npy"),
        ("tune m.tdsl --budget 1h --input x=x.npy -o", "x.npy"),
        ("tune m.tdsl --budget 1h --schedule m.schedule -o", "m.schedule"),
        ("build m.tdsl -o out --force --depfile", "m.tdsl"),
        ("build model.onnx -o out --depfile", "model.onnx"),
    ],
)
def test_a_file_that_is_read_is_not_replaced_by_any_path(tdsl, files, command, read):
    (tdsl.folder / "soft").symlink_to(read)
    (tdsl.folder / "hard").hardlink_to(tdsl.folder / read)
    (tdsl.folder / "here").symlink_to(".")
    before = files()
    for path in (read, "soft", "hard", f"here/{read}", f"absent/../{read}"):
        assert "is being read" in tdsl(*command.split(), path, status=1).stderr
    assert files() == before


@pytest.mark.parametrize("option", ["--expect y=y.npy --input x=3", "--input x=y.npy"])
def test_a_run_does_not_replace_what_it_is_given(tdsl, option):
    words = ["run", tdsl.write("p.tdsl", "def main(x: f32) -> y { y = x + 1 }"), "--reference", "-o", "."]
    tdsl(*words, "--input", "x=1")
    assert "is being read" in tdsl(*words, *option.split(), "--force", status=1).stderr
    assert np.load(tdsl.folder / "y.npy") == 2


@pytest.mark.parametrize(
    ("command", "implied"),
    [
        ("build m.tdsl -o .", "m.h"),
        ("build m.tdsl -o . --direct", "libm.a"),
        ("build m.tdsl -o . --direct", "libm.so"),
        ("run m.tdsl --input x=1 --reference -o .", "y.npy"),
        ("import model.onnx -o model.tdsl", "model.safetensors"),
        ("emit model.onnx --as cpp -o model.cpp", "model.safetensors"),
    ],
)
def test_a_file_that_was_not_named_is_replaced_only_if_it_is_ours(tdsl, files, command, implied):
    for _ in range(2):
        tdsl(*command.split())
    path = tdsl.folder / implied
    ours = path.read_bytes()
    tdsl.write("own.c", "int own;")
    theirs = {
        ".h": lambda: path.write_text("/* By hand. */\n"),
        ".a": lambda: subprocess.run("cc -c own.c && ar r libm.a own.o", shell=True, cwd=tdsl.folder, check=True),
        ".so": lambda: subprocess.run(
            "cc -shared -o libm.so -Wl,--whole-archive libm.a -Wl,--no-whole-archive",
            shell=True,
            cwd=tdsl.folder,
            check=True,
        ),
        ".npy": lambda: np.save(path, np.load(path)),
        ".safetensors": lambda: path.write_bytes(THEIR_WEIGHTS),
    }
    theirs[path.suffix]()
    before = files()
    assert "--force" in tdsl(*command.split(), status=1).stderr
    assert files() == before
    tdsl(*command.split(), "--force")
    assert path.read_bytes() == ours


def test_two_outputs_do_not_replace_each_other(tdsl, files):
    assert "would both be" in tdsl("build", "m.tdsl", "-o", "out", "--depfile", "./out/m.h", status=1).stderr
    (tdsl.folder / "folder").mkdir()
    tdsl("import", "model.onnx", "-o", "folder", status=1)
    assert not (tdsl.folder / "folder.safetensors").exists()


def test_python_keeps_the_same_rule(tdsl, files, monkeypatch):
    monkeypatch.chdir(tdsl.folder)
    module = package.compile("model.onnx")
    monkeypatch.chdir("/")
    tdsl.write("model.h", "/* By hand. */")
    before = files()
    with pytest.raises(package.Error, match="is being read"):
        module.generator(weights=tdsl.folder / "model.onnx")
    with pytest.raises(package.Error, match="force=True"):
        module.save(tdsl.folder)
    assert files() == before
    assert module.save(tdsl.folder, force=True)[0].read_text() == module.header()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_leaves_no_compiler_running(tdsl, files, number):
    # Like a real compiler's driver, it leaves the work to a process of its own.
    compiler = tdsl.folder / tdsl.write("cxx", f"#!/bin/sh\nsleep 100 &\necho $$ $! > '{tdsl.folder}/pids'\nwait\n")
    compiler.chmod(0o755)
    pids = tdsl.folder / "pids"
    with subprocess.Popen(
        [tdsl.path, "build", "m.tdsl", "-o", "out"],
        cwd=tdsl.folder,
        env={**tdsl.env, "CXX": str(compiler)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as build:
        while not pids.exists() or not pids.read_text():
            assert build.poll() is None
            time.sleep(0.01)
        build.send_signal(number)
    assert build.returncode == -number
    assert [Path("/proc", pid).exists() for pid in pids.read_text().split()] == [False, False]
    assert not (tdsl.folder / "out").exists()


def test_an_interrupt_while_writing_leaves_no_part(tdsl):
    program = tdsl.write("p.tdsl", "def main() -> y { y[i: 50000000] = i32(i) }")
    words = [tdsl.path, "run", program, "--direct", "-o", "."]
    with subprocess.Popen(words, cwd=tdsl.folder, env=tdsl.env) as run:
        while run.poll() is None and not any(name.endswith(".part") for name in os.listdir(tdsl.folder)):
            pass
        run.terminate()
    assert sorted(os.listdir(tdsl.folder)) == ["p.tdsl", "y.npy"]
    assert np.load(tdsl.folder / "y.npy", mmap_mode="r")[-1] == 49999999
    (tdsl.folder / "y.npy").unlink()

"""Small networks, in floats and quantised, on each emulated target, against NumPy."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from quantized import Network

from bench.seeded_models import Model

HERE = Path(__file__).parent
UNSUPPORTED_CPU = 7
LINUX = ["-static"]
BOARD = ["qemu-system-arm", "-M", "mps2-an386", "-nographic", "-monitor", "none", "-semihosting", "-kernel"]
NODE = [
    "node",
    "-e",
    "const code = new WebAssembly.Module(require('fs').readFileSync(process.argv[1]));"
    "process.exit(new WebAssembly.Instance(code).exports.check())",
]
BARE_ARM = ["-nostdlib", "-mcpu=cortex-m4", "-T", HERE / "cortex_m.ld", "-Wl,--gc-sections"]
BARE_WASM = ["-nostdlib", "-Wl,--no-entry,--export=check"]

# The triple, more options for tdsl, those for the C compiler, the emulator, and the status to expect.
CASES = {
    "sse2": ("x86_64-linux-gnu", ["--cpu", "x86-64"], LINUX, ["qemu-x86_64", "-cpu", "qemu64"], 0),
    "avx2": ("x86_64-linux-gnu", ["--cpu", "haswell"], LINUX, ["qemu-x86_64", "-cpu", "max"], 0),
    "aarch64": ("aarch64-linux-gnu", [], LINUX, ["qemu-aarch64", "-cpu", "cortex-a53"], 0),
    "sve": ("aarch64-linux-gnu", ["--cpu", "neoverse-v1"], LINUX, ["qemu-aarch64", "-cpu", "max"], 0),
    "dot": ("aarch64-linux-gnu", ["--cpu", "neoverse-n1"], LINUX, ["qemu-aarch64", "-cpu", "max"], 0),
    "no sve": (
        "aarch64-linux-gnu",
        ["--cpu", "neoverse-v1"],
        LINUX,
        ["qemu-aarch64", "-cpu", "cortex-a53"],
        UNSUPPORTED_CPU,
    ),
    "armv7": ("armv7-linux-gnueabihf", [], [*LINUX, "--gcc-triple=arm-linux-gnueabihf"], ["qemu-arm"], 0),
    "riscv64": ("riscv64-linux-gnu", ["--cpu", "generic-rv64"], LINUX, ["qemu-riscv64"], 0),
    "rvv": ("riscv64-linux-gnu", ["--cpu", "sifive-p670"], LINUX, ["qemu-riscv64", "-cpu", "rv64,v=true"], 0),
    "cortex-m4": ("thumbv7em-none-eabihf", ["--cpu", "cortex-m4"], BARE_ARM, BOARD, 0),
    "wasm": ("wasm32", [], BARE_WASM, NODE, 0),
}
WORKING = [name for name, case in CASES.items() if case[-1] == 0]


def convolve(image, weights, stride):
    windows = sliding_window_view(image, (3, 3), axis=(1, 2))[:, ::stride, ::stride]
    return np.einsum("cyxrs,ocrs->oyx", windows, weights)


def write_example(folder):
    random = np.random.default_rng(0)
    shapes = [(3, 18, 18), (7, 3, 3, 3), (11, 7, 3, 3), (176, 10)]
    image, w1, w2, w3 = (random.standard_normal(shape, np.float32) / 4 for shape in shapes)
    for name, weights in (("w1", w1), ("w2", w2), ("w3", w3)):
        np.save(folder / f"{name}.npy", weights)
    edges = np.maximum(convolve(np.pad(image, [(0, 0), (1, 1), (1, 1)]), w1, 1), 0)
    pooled = edges.reshape(7, 9, 2, 9, 2).max(axis=(2, 4))
    odds = np.exp(np.tanh(convolve(pooled, w2, 2)).ravel() @ w3)
    with (folder / "example.h").open("w") as header:
        for name, values in (("kImage", image), ("kExpected", odds / odds.sum())):
            print(f"static const float {name}[] = {{{', '.join(map(str, values.ravel()))}}};", file=header)


def compile_and_run(tdsl, triple, c_options, emulator, *files):
    compiler = ["clang-19", f"--target={triple}", "-O1", "-fuse-ld=lld", "-B/usr/lib/llvm-19/bin", "-I.", *c_options]
    subprocess.run([*compiler, *files, "-o", "image"], cwd=tdsl.folder, check=True)
    done = subprocess.run([*emulator, "image"], cwd=tdsl.folder, stdin=subprocess.DEVNULL, timeout=120, check=False)
    return done.returncode


@pytest.mark.parametrize("name", CASES)
def test_the_network_gives_the_right_scores(tdsl, name):
    triple, options, c_options, emulator, status = CASES[name]
    write_example(tdsl.folder)
    tdsl("build", shutil.copy(HERE / "network.tdsl", tdsl.folder), "-o", ".", "--direct", "--target", triple, *options)
    assert compile_and_run(tdsl, triple, c_options, emulator, HERE / "check.c", "libnetwork.a") == status


@pytest.mark.parametrize("name", ["aarch64", "cortex-m4", "wasm"])
def test_the_network_takes_its_weights_at_run_time(tdsl, name):
    triple, options, c_options, emulator, _ = CASES[name]
    write_example(tdsl.folder)
    words = ["-o", ".", "--direct", "--weights-file", "--optimize", "size", "--target", triple, *options]
    tdsl("build", shutil.copy(HERE / "network.tdsl", tdsl.folder), *words)
    weights = ", ".join(map(str, (tdsl.folder / "network.weights").read_bytes()))
    with (tdsl.folder / "example.h").open("a") as header:
        print(f"#define WITH_WEIGHTS\nstatic const _Alignas(8) unsigned char kWeights[] = {{{weights}}};", file=header)
    assert compile_and_run(tdsl, triple, c_options, emulator, HERE / "check.c", "libnetwork.a") == 0


def check_bytes(tdsl, name, file, given, wanted):
    triple, options, c_options, emulator, _ = CASES[name]
    with (tdsl.folder / "example.h").open("w") as header:
        print(f"#include <stdint.h>\ntypedef {wanted.dtype}_t Output;", file=header)
        for label, values in (("kInput", given), ("kExpected", wanted)):
            print(f"static const {values.dtype}_t {label}[] = {{{str(values.ravel().tolist())[1:-1]}}};", file=header)
    tdsl("build", file, "-o", ".", "--direct", "--target", triple, *options)
    assert compile_and_run(tdsl, triple, c_options, emulator, HERE / "compare.c", "libnetwork.a") == 0


@pytest.mark.parametrize("name", WORKING)
def test_random_quantised_networks_give_the_same_bytes(tdsl, name):
    for seed in range(3):
        network = Network([seed, *name.encode()])
        check_bytes(tdsl, name, network.save(tdsl.folder), network.input, network.output)


@pytest.mark.parametrize("name", WORKING)
@pytest.mark.parametrize(("dtype", "length"), [("u8", 256), ("i32", 16)])
def test_a_table_gives_every_entry(tdsl, name, dtype, length):
    random = np.random.default_rng(0)
    table = np.uint8(random.permutation(256)) if dtype == "u8" else random.integers(-(2**31), 2**31, length, np.int32)
    x = np.uint8(np.resize(random.permutation(length), 301))
    np.save(tdsl.folder / "table.npy", table)
    text = 'const table = load("table.npy")\ndef main(x: u8[301]) -> y { y = take(table, i32(x)) }'
    check_bytes(tdsl, name, tdsl.write("network.tdsl", text), x, table[x])


@pytest.mark.parametrize("name", ["aarch64", "riscv64"])
def test_the_pool_runs_there_too(tdsl, name):
    triple, _, c_options, emulator, _ = CASES[name]
    programs = HERE.parent / "c_interface"
    tdsl("build", programs / "layers.tdsl", "-o", ".", "--direct", "--target", triple, "--threads", 3)
    assert (
        compile_and_run(tdsl, triple, [*c_options, "-DCALLS=16"], emulator, programs / "threads.c", "liblayers.a") == 0
    )


@pytest.mark.parametrize("name", ["aarch64", "riscv64", "cortex-m4", "wasm"])
def test_text_needs_no_system(tdsl, name):
    triple, options, c_options, emulator, _ = CASES[name]
    file = Model("llama", layers=1).write(tdsl.folder / "lm.gguf")
    extra = ["--weights-file"] if name == "riscv64" else []
    tdsl("build", file, "--def", "vocabulary", "-o", ".", "--direct", "--target", triple, *options, *extra)
    assert compile_and_run(tdsl, triple, c_options, emulator, HERE / "text.c", "liblm.a") == 0

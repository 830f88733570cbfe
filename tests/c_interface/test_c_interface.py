"""Built libraries, as C programs use them."""

import os
import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def run(*words, status=0, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, timeout=200, check=False, **options)
    assert done.returncode == status, done.stderr.decode()
    return done.stdout


def build(tdsl, file, *words):
    tdsl("build", file, "-o", ".", "--direct", *words)


def link(tdsl, source, *words):
    """Compiles a program of this folder as a user would."""
    run("cc", "-std=c99", *STRICT, "-I.", HERE / source, *words, "-lm", "-lpthread", "-o", "app", cwd=tdsl.folder)
    return tdsl.folder / "app"


def test_the_header_is_clean_c_and_cpp_whatever_the_names(tdsl):
    source = """
    def main(int: f32[N], `a/b */ ??/`: bool, `größe`: f16[2], linux: u8, n: dim) -> (new, `1st`) {
      new[i: n] = f32(i)
      `1st` = nonzero(int)
    }
    def `no inputs`() -> y { y = f32(1) }
    """
    build(tdsl, tdsl.write("odd names.tdsl", source), "--devices", "cpu")
    tdsl.write("use.c", '#include "odd_names.h"\n#include "odd_names.h"\n#include <tdsl/runtime.h>\n')
    include = tdsl.path.parent.parent / "include"
    for compiler in ("cc", "clang-19"):
        for language in (["-std=c99"], ["-std=gnu17"], ["-xc++", "-std=c++11"], ["-xc++", "-std=c++20"]):
            run(compiler, *language, *STRICT, "-fsyntax-only", "-I", include, "use.c", cwd=tdsl.folder)


def test_colliding_names_are_refused_until_one_is_renamed(tdsl):
    file = tdsl.write("m.tdsl", "def main(`a.b`: f32, `a/b`: f32) -> y { y = `a.b` - `a/b` }")
    refusal = tdsl("build", file, "-o", "out", "--direct", status=1).stderr
    assert all(part in refusal for part in ("'a.b'", "'a/b'", "--rename"))
    assert not (tdsl.folder / "out/libm.a").exists()
    build(tdsl, file, "--rename", "a/b=second")
    assert "const float* second;" in (tdsl.folder / "m.h").read_text()


def test_eight_threads_get_the_same_bits_and_keep_to_their_workspaces(tdsl):
    build(tdsl, HERE / "layers.tdsl", "--threads", 3)
    run(link(tdsl, "threads.c", "-DCALLS=10000", "liblayers.a"))


def test_kernels_and_runtime_are_clean_under_thread_sanitizer(tdsl):
    code = tdsl("emit", HERE / "layers.tdsl", "--as", "llvm", "--direct", "--threads", 3).stdout
    tdsl.write("layers.ll", re.sub(r"(?m)^(attributes #\d+ = \{)", r"\1 sanitize_thread", code))
    tdsl("emit", HERE / "layers.tdsl", "--as", "header", "--direct", "--threads", 3, "-o", "layers.h")
    options = ["-O1", "-w", "-fsanitize=thread", "-I.", "-DCALLS=" + os.environ.get("TDSL_SANITIZED_CALLS", "200")]
    run("clang-19", *options, HERE / "threads.c", "layers.ll", "-o", "app", cwd=tdsl.folder)
    run(tdsl.folder / "app")


def test_microtvm_names_a_pool_of_the_callers_and_two_modules_in_one_program(tdsl):
    build(tdsl, HERE / "layers.tdsl", "--threads", 2)
    build(tdsl, HERE / "layers.tdsl", "--threads", 2, "--prefix", "tvmgen", "--module", "default", "--devices", "cpu")
    run(link(tdsl, "devices.c", "libdefault.a", "liblayers.a"))


def test_sizes_that_are_known_only_at_run_time(tdsl):
    build(tdsl, HERE / "sizes.tdsl")
    run(link(tdsl, "sizes.c", "libsizes.a"))


def test_arguments_that_overlap_give_a_status(tdsl):
    build(tdsl, HERE / "layers.tdsl")
    build(tdsl, HERE / "sizes.tdsl")
    run(link(tdsl, "overlap.c", "liblayers.a", "libsizes.a"))


def test_the_structs_have_element_types(tdsl):
    types = {"f32": "float", "f64": "double", "f16": "uint16_t", "bf16": "uint16_t", "bool": "bool"}
    types |= {f"{sign[0]}{bits}": f"{sign}{bits}_t" for sign in ("int", "uint") for bits in (8, 16, 32, 64)}
    file = tdsl.write("m.tdsl", f"def main({', '.join(f'x{t}: {t}' for t in types)}) -> y {{ y = xf32 }}")
    header = tdsl("emit", file, "--as", "header", "--direct").stdout
    assert all(f"  const {c}* x{t};" in header for t, c in types.items())
    assert "  float* y;" in header
    header = tdsl("emit", file, "--as", "header", "--direct", "--prefix", "tvmgen").stdout
    assert "  const void* xf32;" in header
    assert "  void* y;" in header


@pytest.mark.parametrize("options", [[], ["--cpu", "x86-64"]] if platform.machine() == "x86_64" else [[]])
def test_only_the_option_caps_threads_and_the_bits_stay(tdsl, options):
    source = "def main(x: f32[512, 512]) -> (y, total) { y = softmax(x @ x, axis=1); total = sum(exp(y)) }"
    words = ["build", tdsl.write("net.tdsl", source), "--direct", "-o", ".", *options]
    one_cpu = {min(os.sched_getaffinity(0))}
    tdsl(*words, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu), env={"TDSL_CACHE_MB": "0"})
    app = link(tdsl, "any_threads.c", "libnet.a")
    counts = [1, 2, 3, 7, 24]
    threads, hashes = zip(*(run(app, env={"TDSL_NUM_THREADS": str(n)}).split() for n in counts), strict=True)
    assert list(map(int, threads)) == counts
    assert len(set(hashes)) == 1

    tdsl(*words, "--threads", 3)
    assert run(link(tdsl, "any_threads.c", "libnet.a"), env={"TDSL_NUM_THREADS": "7"}).startswith(b"3 ")


@pytest.mark.parametrize("target", [[], ["--target", "aarch64-linux-gnu"], ["--target", "riscv64-linux-gnu"]])
def test_a_shared_library_names_what_it_needs_but_no_version(tdsl, target):
    build(tdsl, tdsl.write("net.tdsl", "def main(x: f64[N]) -> y { y = exp(x) }"), *target)
    listing = run("readelf", "-dV", tdsl.folder / "libnet.so").decode()
    assert re.findall(r"NEEDED.*\[(.*)\]", listing) == ["libm.so.6", "libpthread.so.0", "libc.so.6"]
    assert "GLIBC" not in listing
    if not target:
        opener = '#include <dlfcn.h>\nint main(void) { return !dlopen("./libnet.so", RTLD_NOW); }'
        run("cc", tdsl.write("open.c", opener), "-o", "app", cwd=tdsl.folder)
        run("./app", cwd=tdsl.folder)


def test_the_command_loads_no_library_from_the_current_folder(tdsl):
    for file in (tdsl.path, *(tdsl.path.parent.parent / "lib").glob("*.so")):
        (paths,) = re.findall(r"RUNPATH.*\[(.*)\]", run("readelf", "-d", file).decode())
        assert all(path.startswith(("/", "$ORIGIN")) for path in paths.split(":"))


def test_the_loader_needs_no_llvm_and_the_pool_survives_fork_and_dlclose(tdsl):
    build(tdsl, HERE / "layers.tdsl", "--threads", 4)
    packages = {**os.environ, "PKG_CONFIG_PATH": str(tdsl.path.parent.parent / "lib/pkgconfig")}
    app = link(
        tdsl, "loader.c", *run("pkg-config", "--cflags", "--libs", "tdsl-runtime", env=packages).decode().split()
    )
    listed = run(app, "liblayers.so", cwd=tdsl.folder, env={"TDSL_NUM_THREADS": "3"})
    assert listed == b"main(x: f32[64, 96], w: f32[96, 96]) -> (y: f32[64, 96])\n"

    for code, reason in (("int tdsl_module = 999;", b"another ABI version"), ("int other;", b"not built by tdsl")):
        run("cc", "-shared", "-fPIC", tdsl.write("other.c", code), "-o", "other.so", cwd=tdsl.folder)
        assert reason in run(app, "other.so", cwd=tdsl.folder, status=3)


def test_with_one_thread_the_object_needs_no_library_and_its_weights_are_read_only(tdsl):
    np.save(tdsl.folder / "w.npy", np.random.default_rng(0).standard_normal((300, 300), np.float32))
    source = 'const w = load("w.npy")\ndef main(x: f32[N, 300]) -> y { y = softmax(sin(x @ w) @ w, axis=1) }'
    build(tdsl, tdsl.write("net.tdsl", source), "--threads", 1)
    assert b" U " not in run("nm", "-u", tdsl.folder / "libnet.a")
    read_only, data, zeros = map(int, run("size", tdsl.folder / "libnet.a").splitlines()[1].split()[:3])
    assert read_only > 4 * 300 * 300
    assert data + zeros < 2000


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the emulator runs this machine's programs")
def test_a_cpu_without_the_instructions_gives_a_status(tdsl):
    build(tdsl, HERE.parent.parent / "examples/c_project/xor_net.tdsl", "--cpu", "x86-64-v3")
    app = link(tdsl, "../../examples/c_project/app.c", "libxor_net.a")
    old = subprocess.run(["qemu-x86_64", "-cpu", "Nehalem", app], capture_output=True, check=False)
    assert old.returncode == 1
    assert b"this CPU lacks instructions" in old.stderr
    assert b"1 xor 0 = 1" in run("qemu-x86_64", "-cpu", "max", app)


def test_the_printed_assembly_is_the_whole_module(tdsl):
    for kind, name in (("asm", "layers.s"), ("header", "layers.h")):
        tdsl("emit", HERE / "layers.tdsl", "--as", kind, "--direct", "--threads", 2, "-o", name)
    run("clang-19", "-I.", "-DCALLS=16", HERE / "threads.c", "layers.s", "-o", "app", cwd=tdsl.folder)
    run(tdsl.folder / "app")


def test_super_resolution_is_a_small_part_of_a_plain_c_program(tdsl, shared, read_case):
    folder = shared / "models/tdsl/super_resolution"
    build(tdsl, folder / "model.tdsl", "--threads", 2)
    inputs, outputs, _ = read_case(folder)
    large = run(link(tdsl, "super_resolution.c", "libsuper_resolution.a"), input=inputs["input"].tobytes())
    np.testing.assert_allclose(np.frombuffer(large, np.float32), outputs["output"].ravel(), atol=1e-3)

    sections = re.findall(r"(?m)^(\.\S+) +(\d+)", run("size", "-A", tdsl.folder / "libsuper_resolution.a").decode())
    assert sum(int(size) for name, size in sections if not name.startswith((".rodata.weights", ".bss"))) < 100_000


def test_no_module_can_export_a_name_that_the_runtime_has(tdsl):
    file = tdsl.write("pool.tdsl", "def main(x: f32[N]) -> y { y = x + 1 }")
    endings = tuple(re.findall(r"\btdsl_pool(_\w+)[(;]", tdsl("emit", file, "--as", "header", "--direct").stdout))
    runtime = re.findall(r"\btdsl_\w+(?=\()", (HERE.parents[1] / "runtime/module/support.h").read_text())
    assert "_run" in endings
    assert [name for name in runtime if name.endswith(endings)] == []

    tdsl.write("threads.tdsl", "schedule main { a, b = y.split(y.axis(0), 2); y.parallel(a) }")
    got = tdsl.run(file, {"x": np.float32(range(9))}, "--schedule", "threads.tdsl", "--threads", 2, "--direct")
    assert got["y"].tolist() == list(range(1, 10))

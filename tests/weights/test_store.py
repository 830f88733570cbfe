"""Each constant is stored once, and large ones pass through a build without being held."""

import os
import re
import subprocess
import sys

import numpy as np
import onnx
import onnx.parser
import pytest
from noise import RANDOM

import tdsl as package

UNITS = {"bytes": 1, "kB": 1e3, "MB": 1e6}


def built(tdsl, file, *words):
    """The library, and the bytes of each part that the build reports."""
    report = tdsl("build", file, "-o", "out", "--module", "net", "--direct", *words).stderr
    sizes = {part: float(n) * UNITS[unit] for part, n, unit in re.findall(r"(\w+) ([\d.]+) (bytes|kB|MB)", report)}
    return package.load(tdsl.folder / "out/libnet.so"), sizes


def matrix(tdsl, *shape):
    w = RANDOM.integers(-2, 3, shape).astype(np.float32)
    np.save(tdsl.folder / "w.npy", w)
    return w


USES = {
    "row": ("f32[1, 1000]", "x @ {}", lambda x, w: x @ w),
    "rows": ("f32[70, 1000]", "x @ {}", lambda x, w: x @ w),
    "open": ("f32[N, 1000]", "x @ {}", lambda x, w: x @ w),
    "row_across": ("f32[1, 1100]", "x @ transpose({})", lambda x, w: x @ w.T),
    "rows_across": ("f32[70, 1100]", "x @ transpose({})", lambda x, w: x @ w.T),
    "lookup": ("i32[9]", "take({}, x, axis=0)", lambda x, w: w[x]),
    "scaled": ("f32[1100]", "x * {}", lambda x, w: x * w),
}


@pytest.mark.parametrize(
    "names", ["row rows open", "lookup rows_across", "lookup row_across", "row rows_across", " ".join(USES)]
)
@pytest.mark.parametrize("words", [[], ["--weights-file", "--typical", "N=1,200", "--threads", 2]])
def test_defs_share_a_matrix_however_they_read_it(tdsl, names, words):
    w = matrix(tdsl, 1000, 1100)
    uses = {name: USES[name] for name in {*names.split(), *(["open"] if words else [])}}
    read = 'load("w.npy")'
    source = "".join(f"def {n}(x: {x}) -> y {{ y = {y.format(read)} }}\n" for n, (x, y, _) in sorted(uses.items()))
    module, sizes = built(tdsl, tdsl.write("p.tdsl", source), "--verify", *words)
    assert 0.99 < sizes["weights"] / w.nbytes < 1.2, "one copy, whose last tile is padded"
    for name, (_, _, reference) in uses.items():
        shape = [extent or 37 for extent in module[name].inputs[0].shape]
        x = RANDOM.integers(0, 1000, shape, np.int32) if name == "lookup" else np.float32(RANDOM.integers(-2, 3, shape))
        np.testing.assert_array_equal(module[name](x), reference(x, w))


def test_only_the_last_tile_of_a_constant_is_padded(tdsl):
    w = matrix(tdsl, 256, 4096)
    module, sizes = built(tdsl, tdsl.write("p.tdsl", 'def main(x: f32[1, 256]) -> y { y = x @ load("w.npy") }'))
    assert sizes["weights"] / w.nbytes < 1.05
    np.testing.assert_array_equal(module(w[:, :1].T), w[:, :1].T @ w)


def test_optimizing_for_size_enlarges_no_weights(tdsl):
    w = matrix(tdsl, 64, 64, 3, 3)
    file = tdsl.write("p.tdsl", 'def main(x: f32[1, 64, 28, 28]) -> y { y = conv2d(x, load("w.npy"), pad=1) }')
    _, fast = built(tdsl, file)
    module, small = built(tdsl, file, "--optimize", "size")
    assert small["weights"] == pytest.approx(w.nbytes, rel=0.01)
    assert small["code"] < fast["code"]
    x = np.float32(RANDOM.integers(-2, 3, (1, 64, 28, 28)))
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x[0], [(0, 0), (1, 1), (1, 1)]), (3, 3), axis=(1, 2))
    np.testing.assert_array_equal(module(x)[0], np.einsum("cyxrs,ocrs->oyx", windows, w))


def peak_megabytes(tdsl, *words):
    """Of the largest process. A small parent starts it, since a child's peak begins as its parent's size."""
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL)\n"
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    return float(
        subprocess.check_output([sys.executable, "-c", script, tdsl.path, *words], cwd=tdsl.folder, env=tdsl.env)
    )


def test_large_external_weights_are_streamed_into_libraries_that_work(tdsl):
    text = "net (float[1, 4000] x) => (float[1, 4000] y) { h = MatMul(x, a) y = MatMul(h, b) }"
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + text)
    a, b = np.float32(RANDOM.integers(-1, 2, (2, 4000, 4000), np.int8))
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w, name) for name, w in (("a", a), ("b", b)))
    onnx.save(model, tdsl.folder / "net.onnx", save_as_external_data=True)
    tdsl.env["TDSL_CACHE_MB"] = "0"
    tdsl.env["XDG_CACHE_HOME"] = str(tdsl.folder / "cache")
    idle = peak_megabytes(tdsl, "build", tdsl.write("p.tdsl", "def main(x: f32) -> y { y = x }"), "-o", ".", "--direct")
    peak = peak_megabytes(tdsl, "build", "net.onnx", "-o", ".", "--direct")
    assert "ASAN_OPTIONS" in os.environ or peak - idle < 1.3 * (a.nbytes + b.nbytes) / 2**20

    x = np.ones((1, 4000), np.float32)
    np.testing.assert_array_equal(package.load(tdsl.folder / "libnet.so")(x), x @ a @ b)
    source = """#include <stdio.h>
    #include "net.h"
    float x[4000], y[4000];
    int main(void) {
      for (int i = 0; i < 4000; ++i) x[i] = 1;
      if (tdsl_net_run(&(struct tdsl_net_inputs){x}, &(struct tdsl_net_outputs){y})) return 1;
      fwrite(y, sizeof y, 1, stdout);
    }"""
    subprocess.run(["cc", tdsl.write("app.c", source), "libnet.a", "-lm", "-lpthread"], cwd=tdsl.folder, check=True)
    np.testing.assert_array_equal(
        np.frombuffer(subprocess.check_output([tdsl.folder / "a.out"]), np.float32), (x @ a @ b)[0]
    )

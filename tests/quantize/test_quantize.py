"""`tdsl quantize`, against NumPy and ONNX Runtime."""

import re

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from noise import RANDOM
from onnxruntime import quantization

import tdsl as package

NETWORK = """
const stem = load("weights.npz", "stem")
const inner = load("weights.npz", "inner")
const head = load("weights.npz", "head")
const bias = load("weights.npz", "bias")

def main(x: f32[N, 4, 12, 12]) -> y {
  first = relu(conv2d(x, stem, pad=1, bias=bias))
  pooled = max_pool2d(first, 2)
  second = relu(conv2d(pooled, inner, pad=1) + pooled)
  y = mean(second, axis=[2, 3]) @ head
}
"""


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def error(got, wanted):
    return np.linalg.norm(np.float64(got) - wanted) / np.linalg.norm(wanted)


def by_onnx_runtime(path, **inputs):
    """Unfused, since its integer products saturate on some CPUs."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    onnxruntime.InferenceSession(path)
    return onnxruntime.InferenceSession(path, options).run(None, inputs)[0]


@pytest.fixture(autouse=True)
def in_folder(tdsl, monkeypatch):
    monkeypatch.chdir(tdsl.folder)


@pytest.fixture
def images(tdsl):
    """Writes net.tdsl, net.onnx and samples.npz."""
    np.savez(
        "weights.npz", stem=normal(32, 4, 3, 3), inner=normal(32, 32, 3, 3) / 16, head=normal(32, 9), bias=normal(32)
    )
    tdsl("emit", tdsl.write("net.tdsl", NETWORK), "--as", "onnx", "-o", "net.onnx")
    np.savez("samples.npz", x=(x := normal(16, 4, 12, 12)))
    return x


def rounded_matrix(tdsl, w, form, output):
    np.save("w.npy", w)
    tdsl.write("w.tdsl", f'def main(x: f32[N, {len(w)}]) -> y {{ y = x @ load("w.npy") }}')
    tdsl("quantize", "w.tdsl", "--weights", form, "-o", output)
    identity = np.eye(len(w), dtype=np.float32)
    if output.endswith(".onnx"):
        onnx.checker.check_model(output, full_check=True)
        return by_onnx_runtime(output, x=identity)
    (tdsl.folder / "w.npy").unlink()
    return tdsl.run(output, {"x": identity}, "--reference")["y"]


@pytest.mark.parametrize("output", ["small.tdsl", "small.onnx"])
@pytest.mark.parametrize(("form", "bits"), [("f16", 16), ("bf16", 16), ("int8", 8.3), ("int4", 5.6)])
def test_weights_are_rounded_and_stored_narrow(tdsl, form, bits, output):
    w = normal(151, 77) * np.geomspace(0.1, 10, 77, dtype=np.float32)
    got = rounded_matrix(tdsl, w, form, output)
    if form == "int4":
        blocks = np.pad(w, ((0, 9), (0, 0))).reshape(5, 32, 77)
        low = np.minimum(blocks.min(1, keepdims=True), 0)
        step = (np.maximum(blocks.max(1, keepdims=True), 0) - low) / 15
        zero = np.rint(-low / step)
        plain = ((np.clip(np.rint(blocks / step) + zero, 0, 15) - zero) * step).reshape(160, 77)[:151]
        assert error(got, w) < error(plain, w)
        assert max(len(np.unique(got[k : k + 32, j])) for k in range(0, 151, 32) for j in range(77)) <= 16
    else:
        step = abs(w).max(0) / np.float32(127)
        wanted = {"f16": np.float16(w), "bf16": w.astype(ml_dtypes.bfloat16), "int8": np.rint(w / step) * step}
        np.testing.assert_array_equal(got, np.float32(wanted[form]))
    assert (tdsl.folder / output.replace("tdsl", "safetensors")).stat().st_size < w.size * bits / 8 + 1000


def test_the_errors_of_a_kernel_s_taps_cancel(tdsl):
    np.save("w.npy", w := normal(8, 8, 3, 3))
    source = 'const w = load("w.npy")\ndef main(x: f32[1, 8, 3, 3]) -> (y, z) { y = conv2d(x, w); z = w }'
    package.quantize(source, "small.tdsl", weights="int8")
    rounded = tdsl.run("small.tdsl", {"x": w[:1]}, "--reference")["z"]
    steps = (rounded - w) / (abs(w).max((1, 2, 3), keepdims=True) / 127)
    assert abs(steps).max() < 1
    assert abs(steps.sum((2, 3))).max() < 0.501


def test_a_calibrated_network_runs_in_integers_and_errs_as_reported(tdsl, images):
    printed = tdsl("quantize", "net.onnx", "--weights", "int8", "--calibrate", "samples.npz", "-o", "small.onnx").stdout
    assert "layers: 3 in int8 by u8" in printed
    got, wanted = (by_onnx_runtime(path, x=images) for path in ("small.onnx", "net.onnx"))
    assert float(re.search(r"([\d.]+)%  y, at most", printed)[1]) == pytest.approx(100 * error(got, wanted), rel=0.05)
    schedule = tdsl("emit", "small.onnx", "--as", "schedule", "--cpu", "cascadelake").stdout
    assert (schedule.count("algorithm(integer)"), schedule.count("algorithm(ordered)")) == (3, 1)

    tdsl("quantize", "net.onnx", "--weights", "int8", "--calibrate", "samples.npz", "-o", "same.onnx", "--direct")
    assert (tdsl.folder / "same.onnx").read_bytes() == (tdsl.folder / "small.onnx").read_bytes()

    class Reader(quantization.CalibrationDataReader):
        calls = iter([{"x": images}])

        def get_next(self):
            return next(self.calls, None)

    quantization.quantize_static("net.onnx", "theirs.onnx", Reader(), per_channel=True)
    assert error(got, wanted) < error(by_onnx_runtime("theirs.onnx", x=images), wanted)


@pytest.mark.parametrize("spelling", ["h @ b", "through_b(h)"])
def test_the_layer_that_hurts_most_comes_first_and_can_be_kept(spelling):
    a, b, c, x = normal(24, 24), normal(24, 24), normal(24, 24), normal(32, 24)
    # One row sets every scale of b, and meets only zeros.
    a[:, 0], b[0] = 0, 100
    np.savez("w.npz", a=a, b=b, c=c)
    source = "".join(f'const {name} = load("w.npz", "{name}")\n' for name in "abc") + "fn through_b(v) = v @ b\n"
    source += f"def main(x: f32[N, 24]) -> y {{ h = x @ a; middle = {spelling}; y = middle @ c }}"
    report = package.quantize(source, "small.tdsl", weights="int8", samples=x)
    step = abs(b).max(0) / 127
    assert (report.layers[0].name, report.layers[0].weights) == ("middle", "b")
    assert report.layers[0].error == pytest.approx(
        error(x @ a @ (np.rint(b / step) * step) @ c, x @ a @ b @ c), rel=1e-3
    )
    assert not any(layer.has_integer_input for layer in report.layers)

    for name in ("middle", "b", "mid*"):
        kept = package.quantize(source, "small.tdsl", weights="int8", calibrate={"x": x}, keep=name)
        assert [(layer.name, layer.format) for layer in kept.layers if not layer.has_integer_input] == [
            ("middle", "f32")
        ]
        assert error(package.compile("small.tdsl")(x), x @ a @ b @ c) < 0.03 < report.outputs["y"].error


def test_index_notation_tables_arms_and_loops():
    np.savez("w.npz", **{name: normal(40, 40) / 6 for name in ("table", "own", "taken", "untaken", "cell")})
    source = """
    fn quantize(v) = v * 2
    def main(ids: i32[T], mode: i32) -> y {
      rows = quantize(take(load("w.npz", "table"), ids, axis=0))
      own = load(key="own", path="w.npz")
      mixed[t: T, j: 40] = sum[k: 40](rows[t, k] * own[j, k])
      chosen = if mode == 0 { relu(mixed) @ load("w.npz", "untaken") } else if mode == 1 {
        inner = tanh(mixed) @ load("w.npz", "taken")
        inner + 1
      } else { mixed }
      y = fold[t: T](h = zeros([40])) { tanh(h @ load("w.npz", "cell") / 2 + chosen[t, :]) }
    }
    schedule main { mixed.pack(own) }
    """
    ids = RANDOM.integers(0, 40, (8, 30), np.int32)
    report = package.quantize(source, "small.tdsl", weights="int8", calibrate={"ids": ids, "mode": 1})
    assert {layer.weights: (layer.format, layer.has_integer_input) for layer in report.layers} == {
        "table": ("int8", False),
        "own": ("int8", True),
        "taken": ("int8", True),
        "untaken": ("int8", False),
        "cell": ("int8", False),
    }
    small, original = package.compile("small.tdsl"), package.compile(source)
    for mode in range(3):
        assert 0 < error(small(ids[0], mode), original(ids[0], mode)) < 0.03


def test_a_program_with_an_import_and_a_state(tdsl):
    np.save("w.npy", w := normal(16, 16) / 4)
    tdsl.write("cell.tdsl", 'def main(v: f32[16]) -> y { y = tanh(v @ load("w.npy")) }')
    step = "def main(x: f32[16], inout h: f32[16]) -> y { h = cell(x + h); y = h * 2 }"
    tdsl.write("step.tdsl", f'import cell from "cell.tdsl"\n{step}')
    x, h = normal(64, 16), normal(64, 16)
    report = package.quantize("step.tdsl", "small.tdsl", weights="int8", calibrate={"x": x, "h": h})
    assert [layer.has_integer_input for layer in report.layers] == [True]
    got = tdsl.run("small.tdsl", {"x": x[0], "h": h[0]}, "--direct", "--check")
    assert 0 < error(got["h"], np.tanh((x[0] + h[0]) @ w)) < 0.03


def test_weights_that_a_form_cannot_hold_stay_as_they_are():
    large, holed = normal(16, 16) * 1e6, np.where(normal(16, 16) > 2, np.inf, 1).astype(np.float32)
    np.savez("w.npz", large=large, holed=holed, empty=np.zeros((16, 16), np.float32))
    products = "; ".join(f'{name} = x @ load("w.npz", "{name}")' for name in ("large", "holed", "empty"))
    source = f"def main(x: f32[16]) -> (large, holed, empty) {{ {products} }}"
    for form, wanted in {"f16": ["f32", "f32", "f16"], "int4": ["int8", "f32", "int8"]}.items():
        formats = {layer.name: layer.format for layer in package.quantize(source, "small.tdsl", weights=form).layers}
        assert [formats[name] for name in ("large", "holed", "empty")] == wanted
    assert package.compile("small.tdsl")(np.ones(16, np.float32))[2].tolist() == [0] * 16


def test_mistakes_are_named_and_write_nothing(tdsl, images):
    np.savez("flat.npz", x=images[:, 0])
    np.savez("others.npz", a=images, b=images)
    np.savez("none.npz", x=images[:0])
    tdsl.write("plain.tdsl", "def main(x: f32[4]) -> y { y = x * 2 }")
    tdsl.write("mine.safetensors", "mine")
    before = set(tdsl.folder.iterdir())
    for words, message in {
        "net.onnx -o small.txt": "written as .tdsl or .onnx",
        "net.onnx -o net.onnx": "net.onnx",
        "net.onnx -o mine.tdsl": "mine.safetensors",
        "net.tdsl -o small.onnx --keep heed": "did you mean 'head'?",
        "net.onnx -o small.onnx --calibrate flat.npz": "'x' are f32[16, 12, 12], but the input is f32[N, 4,",
        "net.onnx -o small.onnx --calibrate others.npz": "cannot read 'x' from 'others.npz'",
        "net.onnx -o small.onnx --calibrate none.npz": "there are no samples of 'x'",
        "plain.tdsl -o small.onnx": "has no weights",
    }.items():
        assert message in tdsl("quantize", *words.split(), "--weights", "int8", status=1).stderr
    tdsl("quantize", "net.onnx", "--weights", "int3", "-o", "small.onnx", status=2)
    with pytest.raises(package.Error, match="no form of weights 'int3'"):
        package.quantize("net.onnx", "small.onnx", weights="int3")
    assert set(tdsl.folder.iterdir()) == before

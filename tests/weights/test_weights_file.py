"""Weights beside the library."""

import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from noise import RANDOM

import tdsl as package

HERE = Path(__file__).parent
CHAIN = 'def main(x: f32[96]) -> y {{ y = x @ load("a.npy") @ load("b.npy") * {} }}'


def write_chain(tdsl, a, b, factor=1.5):
    np.save(tdsl.folder / "a.npy", a)
    np.save(tdsl.folder / "b.npy", b)
    return tdsl.write("net.tdsl", CHAIN.format(factor))


def whole_numbers(*shape):
    return RANDOM.integers(1, 5, shape).astype(np.float32)


def test_loading_from_c(tdsl):
    a, b = whole_numbers(2, 96, 96)
    tdsl("build", write_chain(tdsl, a, b), "-o", ".", "--weights-file", "--direct")
    tdsl("build", write_chain(tdsl, 2 * a, 2 * b), "-o", "retrained", "--weights-for", "libnet.a", "--direct")
    assert os.listdir(tdsl.folder / "retrained") == ["net.weights"]
    tdsl("build", write_chain(tdsl, a, b, 2.5), "-o", "other", "--weights-file", "--direct")
    tdsl.write("empty", "")
    words = ["cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I.", HERE / "loading.c", "libnet.a"]
    subprocess.run([*words, "-lm", "-lpthread", "-o", "app"], cwd=tdsl.folder, check=True)
    printed = subprocess.run(["./app"], cwd=tdsl.folder, stdout=subprocess.PIPE, check=True, timeout=200).stdout
    np.testing.assert_array_equal(np.frombuffer(printed, np.float32), a.sum(0) @ b * 1.5)


def test_both_routes_write_the_same_files_and_run_them(tdsl):
    a, b = whole_numbers(2, 96, 96)
    file, x = write_chain(tdsl, a, b), whole_numbers(96)
    for folder, route in {"staged": [], "direct": ["--direct"]}.items():
        assert tdsl("build", file, "-o", folder, "--weights-file", *route).stdout.endswith("net.weights\n")
        for _ in ("built", "cached"):
            np.testing.assert_array_equal(tdsl.run(file, {"x": x}, "--weights-file", *route)["y"], x @ a @ b * 1.5)
    tdsl("build", file, "-o", "again", "--weights-for", "direct/libnet.so")
    for path in (tdsl.folder / "direct").iterdir():
        assert path.read_bytes() == (tdsl.folder / "staged" / path.name).read_bytes()
    assert (tdsl.folder / "again/net.weights").read_bytes() == (tdsl.folder / "direct/net.weights").read_bytes()
    assert (tdsl.folder / "direct/libnet.so").stat().st_size < a.nbytes


def network(trained):
    """Winograd's algorithm, folded scales, like operands, and a last bias of one element."""
    text = """<ir_version: 8, opset_import: ["": 17]> net (float[1, 32, 28, 28] x) => (float[1, 1] y) {
      a = Conv<pads = [1, 1, 1, 1]>(x, w1, b1)
      b = BatchNormalization(a, scale, shift, mean, variance)
      c = Conv<pads = [1, 1, 1, 1]>(x, w2, b2)
      d = Conv(x, w3)
      e = Sum(b, c, d)
      f = Relu(e)
      g = GlobalAveragePool(f)
      h = Flatten(g)
      y = Gemm<transB = 1>(h, w4, b4)
    }"""
    model = onnx.parser.parse_model(text)
    shapes = {"w1": (32, 32, 3, 3), "w2": (32, 32, 3, 3), "w3": (32, 32, 1, 1), "w4": (1, 32), "b4": (1,)}
    arrays = {name: RANDOM.normal(0, 0.1, shape) for name, shape in shapes.items()}
    for name, start in {"b1": 0, "b2": 0, "shift": 0, "mean": 0, "scale": 1, "variance": 1}.items():
        arrays[name] = start + RANDOM.uniform(0, 0.5, 32) * trained
    model.graph.initializer.extend(onnx.numpy_helper.from_array(a.astype(np.float32), n) for n, a in arrays.items())
    return model


def test_one_library_serves_each_training_of_a_network(tdsl):
    models = [network(trained) for trained in (False, True, True, True)]
    assert "winograd" in package.compile(models[0]).schedule()
    package.compile(models[0], module="net", weights_file=True).save(tdsl.folder)
    opened = [package.load(tdsl.folder / "libnet.so")]
    for n, model in enumerate(models[1:]):
        onnx.save(model, tdsl.folder / f"v{n}.onnx")
        tdsl("build", f"v{n}.onnx", "-o", ".", "--weights-for", "libnet.so", "--direct")
        opened.append(package.load(tdsl.folder / "libnet.so", weights=tdsl.folder / f"v{n}.weights"))
    x = RANDOM.standard_normal((1, 32, 28, 28), np.float32)
    for model, module in zip(models, opened, strict=True):
        wanted = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0]
        np.testing.assert_allclose(module(x), wanted, atol=1e-4)


def test_a_refusal_says_what_differs(tdsl):
    a, b = whole_numbers(2, 96, 96)
    tdsl("build", write_chain(tdsl, a, b), "-o", ".", "--weights-file", "--direct")
    tdsl("build", "net.tdsl", "-o", "embedded", "--direct")
    before = (tdsl.folder / "net.weights").read_bytes()

    def refusal(*model, library="libnet.so"):
        return tdsl(
            "build", write_chain(tdsl, *model), "-o", ".", "--weights-for", library, "--direct", status=1
        ).stderr

    assert "the code that computes 'y' differs" in refusal(a, b, 2.5)
    assert "y: f32[48]" in refusal(a, b[:, :48])
    assert "f32[9216]" in refusal(a[:, :32], b[:32])
    assert "not a library that takes a weights file" in refusal(a, b, library="embedded/libnet.so")
    assert (tdsl.folder / "net.weights").read_bytes() == before

    with pytest.raises(package.Error, match="holds its own weights"):
        package.load(tdsl.folder / "embedded/libnet.so", weights=tdsl.folder / "net.weights")
    (tdsl.folder / "net.weights").write_bytes(before[:-1])
    with pytest.raises(package.Error, match=r"net\.weights: the weights are cut short"):
        package.load(tdsl.folder / "libnet.so")
    (tdsl.folder / "net.weights").unlink()
    with pytest.raises(package.Error, match="cannot be read"):
        package.load(tdsl.folder / "libnet.so")


def test_a_file_of_that_name_from_elsewhere_is_kept(tdsl):
    file = write_chain(tdsl, *whole_numbers(2, 96, 96))
    tdsl.write("net.weights", "another framework's")
    tdsl("build", file, "-o", ".", "--direct")
    assert "--force" in tdsl("build", file, "-o", ".", "--direct", "--weights-file", status=1).stderr
    assert (tdsl.folder / "net.weights").read_text() == "another framework's"


def test_constants_past_the_limit_of_a_library_go_to_a_file(tdsl):
    header = b'{"w": {"dtype": "U8", "shape": [2147483648], "data_offsets": [0, 2147483648]}}'.ljust(120)
    with open(tdsl.folder / "w.safetensors", "wb") as file:
        file.write(struct.pack("<Q", len(header)) + header)
        file.truncate(128 + 2**31)
    source = tdsl.write("p.tdsl", 'def main(x: i64) -> y { w = load("w.safetensors"); y = w[x] }')
    assert "tdsl_p_load_weights" in tdsl("emit", source, "--as", "header", "--direct").stdout
    assert "1984 MiB" in tdsl("build", source, "-o", "out", "--direct", "--target", "wasm32", status=1).stderr

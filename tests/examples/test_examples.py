"""Each example gives what NumPy gives."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def random():
    return np.random.default_rng(7)


def normal(random, *shape, scale=1.0):
    return (random.standard_normal(shape) * scale).astype(np.float32)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize("step", ["naive", "vectorized", "tiled", "blocked", "main"])
def test_matmul(tdsl, random, step):
    a, b = normal(random, 151, 259), normal(random, 259, 267)
    got = tdsl.run(EXAMPLES / "matmul.tdsl", {"a": a, "b": b}, "--def", step, "--direct")
    np.testing.assert_allclose(got["c"], a.astype(np.float64) @ b, atol=1e-3)


def test_unsharp_mask(tdsl, random):
    image = random.integers(0, 256, (3, 37, 45), dtype=np.uint8)
    got = tdsl.run(EXAMPLES / "unsharp_mask.tdsl", {"image": image, "amount": np.float32(1.5)}, "--direct")

    grey = np.tensordot([0.299, 0.587, 0.114], image, 1)
    taps = np.array([1, 4, 6, 4, 1]) / 16
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(grey, 2, mode="edge"), (5, 5))
    sharp = np.clip(image + 1.5 * (grey - np.einsum("yxrs,r,s->yx", windows, taps, taps)), 0, 255)
    assert got["sharp"].dtype == np.uint8
    np.testing.assert_allclose(got["sharp"], sharp, rtol=0, atol=0.501)


def test_attention(tdsl, random):
    x = normal(random, 19, 64)
    weights = {name: normal(random, 64, 64, scale=0.2) for name in ("wq", "wk", "wv")}
    got = tdsl.run(EXAMPLES / "attention.tdsl", {"x": x, **weights}, "--direct")

    q, k, v = ((x.astype(np.float64) @ w).reshape(19, 4, 16) for w in weights.values())
    scores = np.exp(np.einsum("ihd,jhd->hij", q, k) / 4) * np.tri(19)
    y = np.einsum("hij,jhd->ihd", scores / scores.sum(-1, keepdims=True), v)
    np.testing.assert_allclose(got["y"], y.reshape(19, 64), atol=1e-4)


def test_lstm(tdsl, random):
    x, w, r = normal(random, 11, 7), normal(random, 7, 128, scale=0.4), normal(random, 32, 128, scale=0.2)
    bias = normal(random, 128)
    got = tdsl.run(EXAMPLES / "lstm.tdsl", {"x": x, "w": w, "r": r, "bias": bias}, "--direct")

    h = c = np.zeros(32)
    for step, features in enumerate(x):
        admit, forget, candidate, emit = np.split(features @ w + bias + h @ r, 4)
        c = sigmoid(forget) * c + sigmoid(admit) * np.tanh(candidate)
        h = sigmoid(emit) * np.tanh(c)
        np.testing.assert_allclose(got["hs"][step], h, atol=1e-5)
        np.testing.assert_allclose(got["cs"][step], c, atol=1e-5)


def test_histogram(tdsl, random):
    image = random.binomial(255, 0.3, (33, 47)).astype(np.uint8)
    got = tdsl.run(EXAMPLES / "histogram.tdsl", {"image": image}, "--direct")

    counts = np.bincount(image.ravel(), minlength=256)
    np.testing.assert_array_equal(got["counts"], counts)
    np.testing.assert_array_equal(got["equalized"], (counts.cumsum() * 255 // image.size)[image])


def test_int8_layer(tdsl, random):
    inputs = {
        "x": random.integers(0, 256, (9, 77), dtype=np.uint8),
        "x_zero": np.uint8(120),
        "w": random.integers(-128, 128, (21, 77), dtype=np.int8),
        "bias": random.integers(-9999, 9999, 21, dtype=np.int32),
        "multiplier": random.integers(2**29, 2**31, 21, dtype=np.int32),
        "shift": np.int32(39),
    }
    got = tdsl.run(EXAMPLES / "int8_layer.tdsl", inputs, "--direct")

    sums = (inputs["x"].astype(np.int64) - 120) @ inputs["w"].T.astype(np.int64) + inputs["bias"]
    np.testing.assert_array_equal(got["y"], np.clip((sums * inputs["multiplier"] + 2**38) // 2**39, 0, 255))


def test_the_cpp_example(tdsl):
    done = subprocess.run([tdsl.path.parent / "example_distances"], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == [f"point {n}: centre {c}" for n, c in enumerate([0, 2, 1, 2])]


def test_the_programs_in_the_language_page(tdsl):
    programs = re.findall(r"```tdsl\n(.*?)```", (EXAMPLES.parent / "docs/language.md").read_text(), re.DOTALL)
    assert programs
    for program in programs:
        assert "define" in tdsl("emit", tdsl.write("page.tdsl", program), "--as", "llvm", "--direct").stdout

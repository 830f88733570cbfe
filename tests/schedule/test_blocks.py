"""Products with weights in blocks, as in a language model, by dot products of bytes."""

import re

import numpy as np
import pytest
from noise import RANDOM, noise
from onnx import helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS
from schedule_support import AVX2, check, program, schedule_of

FORMATS = ["q4_0", "q4_1", "q5_0", "q8_0", "q2_k", "q3_k", "q4_k", "q6_k", "iq4_nl", "iq4_xs", "mxfp4"]
SDOT = ("--target", "aarch64-linux-gnu", "--cpu", "neoverse-n1")
VNNI = ("--target", "x86_64-linux-gnu", "--cpu", "znver4")


def blocks(name, rows, columns):
    """Random bytes with finite scales, and the weights that they stand for."""
    weights, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[f"gguf:{name}"]]
    w = RANDOM.integers(0, 256, (rows * columns // weights, size), np.uint8)
    if name == "mxfp4":
        w[:, 0] = RANDOM.integers(120, 130, len(w))
    else:
        w[:, {"q2_k": [81, 83], "q3_k": [109], "q6_k": [209]}.get(name, [1, 3])] &= 0x3F
    node = helper.make_node("DequantizePacked", ["w"], ["y"], format=f"gguf:{name}", shape=[rows, columns])
    return w.ravel(), ReferenceEvaluator(node, opsets={"": 29}).run(None, {"w": w.ravel()})[0]


def exact_in_bytes(*shape):
    """Numbers that rounding by blocks of 32 leaves as they are."""
    steps = RANDOM.integers(-127, 128, (*shape[:-1], shape[-1] // 32, 32))
    steps[..., 5] = RANDOM.choice([-127, 127], steps.shape[:-1])
    return np.float32(steps * 2.0 ** RANDOM.integers(-9, -5, (*steps.shape[:-1], 1))).reshape(shape)


def product(tdsl, name, rows=72, factor="coarse(x)"):
    w, values = blocks(name, rows, 512)
    weights = f"dequantize_blocks(w, [{rows}, 512], format={name})"
    text = f"def main(x: f32[T, 512]) -> y {{ y = matmul({factor}, {weights}, transpose_b=true) }}"
    return program(tdsl, text, w=w), values.astype(float)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_goes_by_dot_products(tdsl, name):
    file, values = product(tdsl, name)
    x = exact_in_bytes(13, 512)
    assert "y.algorithm(rounded)\n  y.dot(" in schedule_of(tdsl, file)
    for words in ([], ["--cpu", "haswell"]):
        got = tdsl.run(file, {"x": x}, "--direct", "--verify", "--threads", 1, *words)["y"]
        np.testing.assert_array_less(np.abs(got - x @ values.T), 4e-6 * np.abs(x) @ np.abs(values.T))


@pytest.mark.parametrize(("name", "machine"), [("q4_0", SDOT), ("q8_0", SDOT), ("iq4_nl", SDOT), ("q8_0", VNNI)])
def test_the_schedules_of_other_machines_give_the_same(tdsl, name, machine):
    file, values = product(tdsl, name)
    chosen = tdsl("emit", file, "--as", "schedule", "--direct", *machine).stdout
    assert ("sdot" if machine == SDOT else "vpdpbusd") in chosen
    x = exact_in_bytes(7, 512)
    check(tdsl, file, {"x": x}, x @ values.T, "--schedule", tdsl.write("s", chosen), tolerance=1e-5)


def test_only_a_coarse_factor_is_rounded_and_not_if_strict(tdsl):
    file, values = product(tdsl, "q4_0")
    x = noise(3, 512)
    x[1, :32] = 0
    x[2, 40] = np.nan
    got = tdsl.run(file, {"x": x}, "--direct")["y"]
    assert np.isnan(got[2]).all()
    # Each number moves by at most half a step of its block.
    steps = np.abs(x[:2]).reshape(2, -1, 32).max(-1).repeat(32, -1) / 127
    np.testing.assert_array_less(np.abs(got[:2] - x[:2] @ values.T), steps / 2 @ np.abs(values.T))
    check(tdsl, file, {"x": x[:2]}, x[:2] @ values.T, "--strict")
    assert "rounded" not in schedule_of(tdsl, product(tdsl, "q4_0", factor="x")[0])


def test_nibbles_are_summed_in_16_bits_on_avx2(tdsl):
    text = tdsl("emit", product(tdsl, "q4_0")[0], "--as", "asm", "--direct", *AVX2, "--threads", 1).stdout
    assert text.count("vpmaddubsw") == 8 * text.count("vpmaddwd") > 0


@pytest.mark.parametrize("name", ["q4_0", "q8_0"])
def test_an_operand_is_rounded_once_and_a_tied_table_is_stored_once(tdsl, name):
    (w, values), (u, others) = blocks(name, 2048, 512), blocks(name, 64, 512)
    text = f"""const table = dequantize_blocks(w, [2048, 512], format={name})
    def main(x: f32[T, 512], rows: i32[T]) -> (y, z, picked) {{
      y = matmul(coarse(x), table, transpose_b=true)
      z = matmul(coarse(x), dequantize_blocks(u, [64, 512], format={name}), transpose_b=true)
      picked = take(table, rows, axis=0)
    }}"""
    file, words = program(tdsl, text, w=w, u=u), ("--direct", "--threads", 1, "--typical", "T=1,100")
    assert len(set(re.findall(r"\w+/steps", schedule_of(tdsl, file)))) == 1
    x, rows = exact_in_bytes(3, 512), np.array([5, 2047, 0], np.int32)
    got = tdsl.run(file, {"x": x, "rows": rows}, *words)
    np.testing.assert_array_equal(got["picked"], values[rows])
    for key, wanted in (("y", x @ values.T.astype(float)), ("z", x @ others.T.astype(float))):
        np.testing.assert_allclose(got[key], wanted, atol=1e-5 * np.abs(wanted).max())
    tdsl("build", file, "-o", ".", "--weights-file", *words)
    assert (tdsl.folder / "p.weights").stat().st_size < 1.1 * (w.nbytes + u.nbytes)

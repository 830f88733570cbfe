"""What lies between the products of a quantised network: activations, padding, groups and outputs."""

import re

import numpy as np
import pytest
from noise import RANDOM
from schedule_support import correlate, program, schedule_of

SILU = """
  a = dequantize(x, 0.05, {zero})
  gate = dequantize(quantize(sigmoid(a), 0.0039), 0.0039)
  y = quantize(a * gate, 0.03, i8(-100))
"""


def every_byte(dtype, *shape):
    return np.resize(RANDOM.permutation(256), shape).astype(dtype)


def ir_of(tdsl, file, cpu="haswell"):
    return tdsl("emit", file, "--as", "ir", "--direct", "--target", "x86_64-linux-gnu", "--cpu", cpu).stdout


@pytest.mark.parametrize(("dtype", "name", "zero"), [(np.uint8, "u8", 120), (np.int8, "i8", -9)])
def test_an_activation_of_bytes_is_looked_up(tdsl, dtype, name, zero):
    file = program(tdsl, f"def main(x: {name}[3, N]) -> y {{ {SILU.format(zero=f'{name}({zero})')} }}")
    assert "y.algorithm(tabled)" in schedule_of(tdsl, file)
    assert "sigmoid" not in ir_of(tdsl, file)
    x = every_byte(dtype, 3, 333)
    a = (x.astype(float) - zero) * 0.05
    wanted = np.clip(
        np.rint(a * np.minimum(np.rint(1 / (1 + np.exp(-a)) / 0.0039), 255) * 0.0039 / 0.03) - 100, -128, 127
    )
    for words in ([], ["--open"], ["--cpu", "haswell"], ["--cpu", "x86-64"], ["--schedule", "plain"]):
        np.testing.assert_array_equal(tdsl.run(file, {"x": x}, "--direct", "--verify", *words)["y"], wanted)


@pytest.mark.parametrize(
    "value", ["tanh(a[i, j] + a[j, i])", "tanh(a[i, j] + f32(j))", "tanh(a[i, j] * w[j])", "a[i, j] * 3"]
)
def test_what_one_byte_does_not_decide_or_is_cheap_has_no_table(tdsl, value):
    text = f"""def main(x: u8[8, 8]) -> y {{
      a = dequantize(x, 0.01)
      b[i: 8, j: 8] = {value}
      y = quantize(b, 0.01)
    }}"""
    assert "tabled" not in schedule_of(tdsl, program(tdsl, text, w=np.float32(np.arange(8))))


def test_a_table_that_the_caller_gives_is_checked_and_read_exactly(tdsl):
    file = program(tdsl, "def main(t: u8[256], x: i32[N]) -> y { y[i: N] = x[i] < 0 ? 7 : t[x[i]] }")
    t, x = every_byte(np.uint8, 256), np.int32(RANDOM.integers(-300, 256, 1000))
    np.testing.assert_array_equal(tdsl.run(file, {"t": t, "x": x}, "--direct")["y"], np.where(x < 0, 7, t[x % 256]))
    np.save(tdsl.folder / "t.npy", t)
    np.save(tdsl.folder / "x.npy", np.int32([3, 256]))
    assert "out of bounds" in tdsl("run", file, "--input", "t=t.npy", "--input", "x=x.npy", "--direct", status=1).stderr


def test_padding_and_joining_at_one_scale_copy_bytes(tdsl):
    text = """def main(x: u8[5, 40]) -> y {
      a = dequantize(x, 0.3, u8(9))
      y = quantize(pad(concat([a, a], axis=0), [1, 2], [0, 3]), 0.3, u8(9))
    }"""
    file, x = program(tdsl, text), every_byte(np.uint8, 5, 40)
    assert "f32" not in ir_of(tdsl, file)
    wanted = np.pad(np.concatenate([x, x]), [(1, 0), (2, 3)], constant_values=9)
    np.testing.assert_array_equal(tdsl.run(file, {"x": x}, "--direct", "--verify")["y"], wanted)


@pytest.mark.parametrize(("groups", "width", "outputs"), [(5, 8, 8), (3, 6, 20), (4, 3, 4), (2, 24, 2), (6, 1, 4)])
def test_groups_of_channels_fill_words(tdsl, groups, width, outputs):
    x, w = every_byte(np.uint8, 1, groups * width, 9, 9), every_byte(np.int8, groups * outputs, width, 3, 3)
    text = f"""def main(x: u8[1, {groups * width}, 9, 9]) -> y {{
      y = conv2d(dequantize(x, 1.0, u8(100)), dequantize(w, 1.0), pad=1, groups={groups})
    }}"""
    file = program(tdsl, text, w=w)
    assert width < 3 or "dot4<u8, i8>" in ir_of(tdsl, file, "znver4")
    parts = zip(np.split(x - 100.0, groups, axis=1), np.split(w, groups), strict=True)
    wanted = np.concatenate([correlate(*part, (1, 1)) for part in parts], axis=1)
    for words in ([], ["--cpu", "haswell"]):
        np.testing.assert_array_equal(tdsl.run(file, {"x": x}, "--direct", "--verify", *words)["y"], wanted)


def test_a_layer_stays_in_integers_when_its_input_is_an_output_too(tdsl):
    text = """def main(x: u8[1, 32, 20, 20]) -> (y, a) {
      a = dequantize(x, 0.5)
      y = conv2d(a, dequantize(w, 0.25), pad=1)
    }"""
    x, w = every_byte(np.uint8, 1, 32, 20, 20), every_byte(np.int8, 32, 32, 3, 3)
    got = tdsl.run(program(tdsl, text, w=w), {"x": x}, "--direct", "--verify")
    np.testing.assert_array_equal(got["y"], correlate(x, w, (1, 1)) / 8)
    np.testing.assert_array_equal(got["a"], x / 2)


def test_layers_that_differ_in_their_scales_and_zero_points_share_a_kernel(tdsl):
    def kernels(layers):
        grids = [f"{n + 1.5}, u8({n + 1})" for n in range(layers + 1)]
        lines = [
            f"x{n + 1} = quantize(dequantize(x{n}, {grids[n]}) @ dequantize(w{n}, 0.01), {grids[n + 1]})"
            for n in range(layers)
        ]
        weights = {f"w{n}": every_byte(np.int8, 64, 64) for n in range(layers)}
        file = program(tdsl, f"def main(x0: u8[9, 64]) -> x{layers} {{\n{chr(10).join(lines)}\n}}", **weights)
        return len(re.findall(r"(?m)^fn kernel", ir_of(tdsl, file)))

    assert kernels(8) == kernels(4)


@pytest.mark.parametrize("shape", [(1, 10, 4), (3, 3, 3), (2, 5, 5)])
def test_a_first_layer_fills_long_words_with_patches(tdsl, shape):
    x, w = every_byte(np.uint8, 1, shape[0], 13, 9), every_byte(np.uint8, 6, *shape)
    text = f"""def main(x: u8[1, {shape[0]}, 13, 9]) -> y {{
      y = conv2d(dequantize(x, 1.0, u8(100)), dequantize(w, 1.0, u8(7)), pad=1, stride=2)
    }}
    schedule main {{ y.algorithm(integer)\n y.dot(vmladava_s8) }}"""
    file = program(tdsl, text, w=w)
    assert "y/patches" in schedule_of(tdsl, file)
    got = tdsl.run(file, {"x": x}, "--direct", "--verify")["y"]
    np.testing.assert_array_equal(got, correlate(x - 100.0, w - 7.0, (1, 1), 2))


@pytest.mark.parametrize(("name", "zeros"), [("u8", (131, 0)), ("u8", (0, 77)), ("i8", (-5, -128)), ("i8", (0, 3))])
@pytest.mark.parametrize("limits", [None, (-20, 30)])
def test_bytes_that_are_scaled_by_channel_and_quantised_again_saturate_once(tdsl, name, zeros, limits):
    first, second = (f"{name}({zero})" for zero in zeros)
    text = f"""def main(x: u8[300, 8]) -> y {{
      q = quantize(dequantize(x, 0.5, u8(128)) @ dequantize(w, 0.25), 16.0, {first})
      z = dequantize(q, 16.0, {first}) * a + b
      y = quantize({f"clip(z, {limits[0]}, {limits[1]})" if limits else "z"}, 0.5, {second})
    }}"""
    # With powers of two every step is exact, ties too. The factors have either sign, and some are 0.
    x, w = every_byte(np.uint8, 300, 8), RANDOM.integers(-127, 128, (8, 37), np.int8)
    a, b = np.float32(np.resize([-2, -0.25, 0, 1 / 64, 1 / 32, 2**20], 37)) / 4, np.float32(np.arange(37) - 18) / 4
    file = program(tdsl, text, w=w, a=a, b=b)
    assert "y.algorithm(bounded)" in schedule_of(tdsl, file)
    grid = (0, 255) if name == "u8" else (-128, 127)
    steps = np.clip(np.rint((x - 128.0) @ w / 128) + zeros[0], *grid) - zeros[0]
    wanted = np.clip(np.rint(np.clip(steps * 16 * a + b, *(limits or (None, np.inf))) * 2) + zeros[1], *grid)
    for words in ([], ["--cpu", "haswell"], ["--cpu", "x86-64"]):
        np.testing.assert_array_equal(tdsl.run(file, {"x": x}, "--direct", "--verify", *words)["y"], wanted)

"""Integers stay integers and narrow weights stay narrow, with exact results."""

import re

import numpy as np
import pytest
from noise import RANDOM, noise
from onnx import helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS
from quantized import Network
from schedule_support import AVX2, check, correlate, program, schedule_of

VNNI = ("--target", "x86_64-linux-gnu", "--cpu", "znver4")
# Each row of the table of instructions: a machine that has it, and how its assembly spells it.
INSTRUCTIONS = {
    "vpdpbusd": ("x86_64-linux-gnu", "alderlake", "vpdpbusd"),
    "vpdpbssd": ("x86_64-linux-gnu", "arrowlake", "vpdpbssd"),
    "vpdpwssd": ("x86_64-linux-gnu", "znver4", "vpdpwssd"),
    "pmaddwd": ("x86_64-linux-gnu", "haswell", "vpmaddwd"),
    "vdpbf16ps": ("x86_64-linux-gnu", "znver4", "vdpbf16ps"),
    "tdpbusd": ("x86_64-linux-gnu", "sapphirerapids", "tdpbusd"),
    "tdpbf16ps": ("x86_64-linux-gnu", "sapphirerapids", "tdpbf16ps"),
    "sdot": ("aarch64-linux-gnu", "neoverse-n1", "sdot"),
    "usdot": ("aarch64-linux-gnu", "neoverse-v1", "usdot"),
    "bfdot": ("aarch64-linux-gnu", "neoverse-v1", "bfdot"),
    "i32x4_dot": ("wasm32", "generic", "i32x4.dot_i16x8_s"),
    "vmladava_s32": ("thumbv8.1m.main-none-eabihf", "cortex-m55", "vmlava.u32"),
    "vmladava_s16": ("thumbv8.1m.main-none-eabihf", "cortex-m55", "vmlava.s16"),
    "vmladava_s8": ("thumbv8.1m.main-none-eabihf", "cortex-m55", "vmlava.s8"),
    "sxtb16": ("thumbv7em-none-eabi", "cortex-m7", "sxtb16"),
    "smlad": ("thumbv8m.main-none-eabi", "cortex-m33", "smlad"),
    "mla": ("thumbv7m-none-eabi", "cortex-m3", "mla"),
}


def extremes(dtype, *shape):
    info = np.iinfo(dtype)
    return RANDOM.choice(np.array([info.min, info.max, 3, 17], dtype), shape)


def rounded(array):
    """To bf16."""
    bits = np.float32(array).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)


def test_every_instruction_has_a_test(tdsl):
    file = program(tdsl, "def main(x: f32[4]) -> y { y = sum(x) } schedule main { y.dot(unknown) }")
    listed = re.search(r"the instructions are (.*)", tdsl("check", file, status=1).stderr)[1]
    assert listed.split(", ") == list(INSTRUCTIONS)


@pytest.mark.parametrize("name", INSTRUCTIONS)
def test_an_instruction_is_emitted_where_it_exists_and_defined_everywhere(tdsl, name):
    triple, cpu, spelling = INSTRUCTIONS[name]
    a, w = extremes(np.uint8, 23, 39), extremes(np.int8, 39, 21)
    wide = "f32" if "bf" in name else "i32"
    text = f"""def main(a: u8[23, 39]) -> y {{
      centred = {wide}(a) - 3
      y[i: 23, j: 21] = sum[k: 39](centred[i, k] * {wide}(w[k, j]))
    }}
    schedule main {{ y.dot({name}) }}"""
    file = program(tdsl, text, w=w)
    assert spelling in tdsl("emit", file, "--as", "asm", "--direct", "--target", triple, "--cpu", cpu).stdout
    for words in ([], ["--cpu", "x86-64"], ["--schedule", "plain"]):
        got = tdsl.run(file, {"a": a}, "--direct", "--verify", *words)["y"]
        np.testing.assert_array_equal(got, (a.astype(int) - 3) @ w)


@pytest.mark.parametrize("name", ["tdpbusd", "tdpbf16ps"])
@pytest.mark.parametrize(("rows", "terms", "columns"), [(16, 64, 16), (61, 200, 75), (33, 388, 130), ("M", 96, 48)])
def test_a_matrix_unit_takes_whole_tiles_and_their_tails(tdsl, name, rows, terms, columns):
    a, w = extremes(np.uint8, 63 if rows == "M" else rows, terms), extremes(np.int8, terms, columns)
    wide = "f32" if "bf" in name else "i32"
    text = f"""def main(a: u8[{rows}, {terms}]) -> y {{
      y[i: {rows}, j: {columns}] = sum[k: {terms}]({wide}(a[i, k]) * {wide}(w[k, j]))
    }}
    schedule main {{ y.dot({name}) }}"""
    file = program(tdsl, text, w=w)
    amx = ("--target", "x86_64-linux-gnu", "--cpu", "sapphirerapids")
    assert f"llvm.x86.{name}" in tdsl("emit", file, "--as", "ir", "--direct", *amx).stdout
    schedule = tdsl.write("amx.schedule", tdsl("emit", file, "--as", "schedule", "--direct", *amx).stdout)
    got = tdsl.run(file, {"a": a}, "--direct", "--verify", "--schedule", schedule)["y"]
    np.testing.assert_array_equal(got, a.astype(int) @ w)


@pytest.mark.parametrize("name", ["vpdpbusd", "sdot", "pmaddwd"])
@pytest.mark.parametrize("types", [(np.uint8, np.uint8), (np.int8, np.int8), (np.int8, np.uint8)])
def test_zero_points_and_extents_that_only_the_call_knows(tdsl, name, types):
    left, right = (np.dtype(each).name[0] + "8" for each in types)
    text = f"""def main(a: {left}[M, K], b: {right}[K, N], p: {left}[M], q: {right}[N]) -> y {{
      y = integer_matmul(a, b, p, q)
    }}
    schedule main {{ y.dot({name}) }}"""
    file = program(tdsl, text)
    for m, k, n in [(1, 1, 1), (29, 70, 50)]:
        a, b, p, q = extremes(types[0], m, k), extremes(types[1], k, n), extremes(types[0], m), extremes(types[1], n)
        got = tdsl.run(file, {"a": a, "b": b, "p": p, "q": q}, "--direct", "--verify")["y"]
        np.testing.assert_array_equal(got, (a.astype(int) - p[:, None]) @ (b.astype(int) - q))


@pytest.mark.parametrize("seed", range(16))
def test_random_quantised_networks_are_exact(tdsl, seed):
    network = Network(seed)
    file = network.save(tdsl.folder)
    # The schedule for a CPU that is not at hand runs too, on the plain definitions of its instructions.
    foreign = tdsl("emit", file, "--as", "schedule", "--direct", *(AVX2 if seed % 2 else VNNI)).stdout
    assert "winograd" not in foreign
    for words in (["--threads", 3], ["--schedule", tdsl.write("foreign.schedule", foreign)]):
        got = tdsl.run(file, {"x": network.input}, "--direct", "--verify", *words)["y"]
        np.testing.assert_array_equal(got, network.output)


def test_quantised_layers_pass_bytes_to_each_other(tdsl):
    text = """def main(x: u8[1, 32, 28, 28]) -> y {
      one = quantize(conv2d(dequantize(x, 0.1), dequantize(w, 0.01), pad=1), 0.3)
      two = quantize(max_pool2d(dequantize(one, 0.3), kernel=3, stride=2, pad=1), 0.3)
      y = quantize(conv2d(dequantize(two, 0.3), dequantize(w, 0.01), pad=1), 0.7)
    }"""
    ir = tdsl("emit", program(tdsl, text, w=extremes(np.int8, 32, 32, 3, 3)), "--as", "ir", "--direct", *VNNI).stdout
    assert "dot4<u8, i8>" in ir
    assert set(re.findall(r": \*(\w+)", ir)) == {"u8", "i8"}


def test_a_sum_too_long_for_i32_is_still_exact(tdsl):
    a, w = extremes(np.int16, 3, 900), extremes(np.int8, 900, 5)
    a[0], w[:, 0] = 32767, 127
    file = program(tdsl, "def main(a: i16[3, 900]) -> y { y = dequantize(a, 0.5) @ dequantize(w, 0.25) }", w=w)
    check(tdsl, file, {"a": a}, np.float32(a.astype(int) @ w / 8), tolerance=0)


def test_quantising_takes_ties_to_even_and_nan_to_the_zero_point(tdsl):
    x = np.resize(np.float32([0.5, 1.5, -2.5, np.nan, np.inf, -np.inf, 3e9, -3e9, 114.5, -13.5, 300]), 67)
    for dtype, name, zero in ((np.uint8, "u8", 13), (np.int8, "i8", -7), (np.int16, "i16", 301)):
        file = program(tdsl, f"def main(x: f32[67]) -> y {{ y = quantize(x, 1.0, {name}({zero})) }}")
        wanted = np.clip(np.rint(np.nan_to_num(x.astype(float))) + zero, np.iinfo(dtype).min, np.iinfo(dtype).max)
        np.testing.assert_array_equal(tdsl.run(file, {"x": x}, "--direct")["y"], wanted)


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize("kind", ["f16", "i8", "blocks"])
def test_narrow_weights_stay_narrow(tdsl, kind, rows):
    x, whole = noise(rows, 512), RANDOM.integers(-127, 128, (512, 384), np.int8)
    w, s, widened, values = {
        "f16": (np.float16(noise(512, 384)), noise(1), "f32(w)", lambda: w.astype(float)),
        "i8": (whole, noise(384), "dequantize(w, s)", lambda: w * s.astype(float)),
        "blocks": (whole, noise(8, 384), "dequantize(w, s, axis=0, block=64)", lambda: w * np.repeat(s, 64, 0)),
    }[kind]
    file = program(tdsl, f"def main(x: f32[{rows}, 512]) -> y {{ y = x @ {widened} }}", w=w, s=s)
    check(tdsl, file, {"x": x}, x @ values())
    tdsl("build", file, "-o", ".", "--direct", "--threads", 1)
    assert (tdsl.folder / "libp.a").stat().st_size < 1.1 * (w.nbytes + s.nbytes) + 40_000


@pytest.mark.parametrize("name", ["q4_0", "q4_1", "q5_0", "q8_0", "q2_k", "q3_k", "q4_k", "q5_k", "q6_k", "iq4_nl"])
def test_blocks_keep_their_bits_in_a_product(tdsl, name):
    weights, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[f"gguf:{name}"]]
    w = RANDOM.integers(0, 256, (1024 * 512 // weights, size), np.uint8)
    # The high bytes of the scales, so that they are finite.
    w[:, {"q2_k": [81, 83], "q3_k": [109], "q6_k": [209]}.get(name, [1, 3])] &= 0x3F
    node = helper.make_node("DequantizePacked", ["w"], ["y"], format=f"gguf:{name}", shape=[1024, 512])
    (values,) = ReferenceEvaluator(node, opsets={"": 29}).run(None, {"w": w.ravel()})
    x = noise(5, 512)
    text = f"""def main(x: f32[5, 512]) -> y {{
      y = matmul(x, dequantize_blocks(w, [1024, 512], format={name}), transpose_b=true)
    }}"""
    file = program(tdsl, text, w=w.ravel())
    np.testing.assert_array_less(
        np.abs(tdsl.run(file, {"x": x}, "--direct", "--verify")["y"] - x.astype(float) @ values.T),
        2e-6 * np.abs(x) @ np.abs(values.T),
    )
    tdsl("build", file, "-o", ".", "--direct", "--threads", 1)
    assert (tdsl.folder / "libp.a").stat().st_size < 1.1 * w.nbytes + 40_000


@pytest.mark.parametrize("bits", range(1, 8))
def test_small_integers_are_packed_whatever_held_them(tdsl, bits):
    w = RANDOM.integers(-3, 2**bits - 3, (203, 131), np.int8)
    s, z, x = noise(13, 131), RANDOM.integers(-5, 5, (13, 131), np.int8), np.eye(203, dtype=np.float32)
    text = "def main(x: f32[M, 203]) -> y { y = x @ dequantize(w, s, z, axis=0, block=16) }"
    wanted = np.float32(w.astype(int) - np.repeat(z, 16, 0)[:203]) * np.repeat(s, 16, 0)[:203]
    file = program(tdsl, text, w=w, s=s, z=z)
    assert ("y/codes" in schedule_of(tdsl, file)) == (bits <= 6)
    for words in ([], ["--cpu", "x86-64"]):
        np.testing.assert_array_equal(tdsl.run(file, {"x": x}, "--direct", "--verify", *words)["y"], wanted)


LOOK_UPS = ["v = take(levels, i32(w)) * s", "v[k: 203, j: 131] = levels[w[k, j]] * s[j]"]


@pytest.mark.parametrize("look_up", LOOK_UPS)
@pytest.mark.parametrize("count", [3, 8, 16, 40])
def test_codes_are_looked_up_in_a_table_of_levels(tdsl, count, look_up):
    w, levels, s = RANDOM.integers(0, count, (203, 131), np.uint8), noise(count), noise(131)
    text = f"def main(x: f32[M, 203]) -> y {{\n  {look_up}\n  y = x @ v\n}}"
    file, x = program(tdsl, text, w=w, levels=levels, s=s), np.eye(203, dtype=np.float32)
    assert "y/codes" in schedule_of(tdsl, file)
    for words in ([], ["--cpu", "x86-64-v3"], ["--cpu", "x86-64"]):
        np.testing.assert_array_equal(tdsl.run(file, {"x": x}, "--direct", "--verify", *words)["y"], levels[w] * s)
    for cpu in ("znver3", "znver4"):
        assembly = tdsl("emit", file, "--as", "asm", "--direct", "--cpu", cpu).stdout
        assert count > 16 or (re.search("vperm(ps|d)", assembly) and "gather" not in assembly)


@pytest.mark.parametrize("look_up", LOOK_UPS)
def test_a_code_past_its_table_is_refused(tdsl, look_up):
    w = RANDOM.integers(0, 16, (203, 131), np.uint8)
    w[202, 7] = 16
    text = f"def main(x: f32[M, 203]) -> y {{\n  {look_up}\n  y = x @ v\n}}"
    file = program(tdsl, text, w=w, levels=noise(16), s=noise(131))
    assert "out of bounds" in tdsl("build", file, "-o", ".", "--direct", status=1).stderr


def test_bytes_stay_bytes_where_there_is_no_instruction_for_them(tdsl):
    a, w = extremes(np.int8, 3, 40), extremes(np.int8, 40, 30)
    file = program(tdsl, "def main(a: i8[3, 40]) -> y { y = integer_matmul(a, w, i8(3)) }", w=w)
    bare = ("--direct", "--target", "thumbv7em-none-eabihf")
    data = re.findall(r"(?m)^data .*: (\w+)\[(\d+)", tdsl("emit", file, "--as", "ir", *bare).stdout)
    # The zero point leaves a sum for each column.
    assert sorted(data) == [("i32", "30"), ("i8", "1200")]
    schedule = tdsl.write("bare.schedule", tdsl("emit", file, "--as", "schedule", *bare).stdout)
    got = tdsl.run(file, {"a": a}, "--direct", "--verify", "--schedule", schedule)["y"]
    np.testing.assert_array_equal(got, (a.astype(int) - 3) @ w)


def test_bf16_is_used_on_request_where_the_core_gains(tdsl):
    x, w = noise(1, 64, 14, 14), noise(64, 64, 3, 3)
    file = program(tdsl, "def main(x: f32[1, 64, 14, 14]) -> y { y = conv2d(x, w, pad=1, stride=2) }", w=w)
    asked = ("emit", file, "--as", "schedule", "--direct", "--target", "x86_64-linux-gnu", "--precision", "bf16")
    chosen = tdsl(*asked, "--cpu", "znver4").stdout
    assert "y.dot(vdpbf16ps)" in chosen
    assert "y.dot(tdpbf16ps)" in tdsl(*asked, "--cpu", "sapphirerapids").stdout
    assert ".dot(" not in tdsl(*asked[:-4], *asked[-2:], "--target", "aarch64-linux-gnu", "--cpu", "apple-m4").stdout
    assert ".dot(" not in tdsl(*asked[:-2], "--cpu", "znver4").stdout + schedule_of(tdsl, file, "--precision", "bf16")

    check(tdsl, file, {"x": x}, correlate(rounded(x), rounded(w), (1, 1), 2), "--schedule", tdsl.write("s", chosen))


def test_only_a_request_for_bf16_lets_a_rounding_lose_denormals(tdsl):
    file = program(tdsl, "def main(x: f32[64]) -> y { y = f32(bf16(x)) }")
    asked = ("emit", file, "--as", "asm", "--direct", *VNNI)
    assert "vcvtneps2bf16" in tdsl(*asked, "--precision", "bf16").stdout
    assert "vcvtneps2bf16" not in tdsl(*asked).stdout + tdsl(*asked, "--precision", "bf16", "--strict").stdout
    x = np.float32([np.inf, -0.0, 1 + 2**-8, 1 + 3 * 2**-8, 3.4e38, *noise(59)])
    np.testing.assert_array_equal(tdsl.run(file, {"x": x}, "--direct", "--precision", "bf16")["y"], rounded(x))


@pytest.mark.parametrize(("width", "groups"), [(1, 1), (3, 4), (4, 4)])
def test_bf16_keeps_a_nan_from_the_neighbouring_taps_and_groups(tdsl, width, groups):
    x, w = noise(1, width * groups, 30, 30), noise(32 * groups, width, 3, 3)
    x[0, -width, 9, 9] = np.nan
    file = program(tdsl, f"def main(x: f32{list(x.shape)}) -> y {{ y = conv2d(x, w, stride=2, groups={groups}) }}", w=w)
    chosen = tdsl("emit", file, "--as", "schedule", "--direct", "--precision", "bf16", *VNNI).stdout
    got = tdsl.run(file, {"x": x}, "--direct", "--schedule", tdsl.write("s", chosen))["y"]
    parts = zip(np.split(x, groups, axis=1), np.split(w, groups), strict=True)
    np.testing.assert_allclose(got, np.concatenate([correlate(*part, (0, 0), 2) for part in parts], axis=1), atol=0.2)


def test_products_and_a_residual_share_one_bf16_copy(tdsl):
    x, v, w = noise(96, 256), noise(256, 256) / 16, noise(256, 256) / 16
    file = program(tdsl, "def main(x: f32[96, 256]) -> y { a = relu(x)\n y = a @ v + a @ w + a }", v=v, w=w)
    asked = ("--direct", "--precision", "bf16", *VNNI)
    chosen = tdsl("emit", file, "--as", "schedule", *asked).stdout
    assert "y.algorithm(halved)" in chosen
    assert len(set(re.findall(r"`[^`]*/values[^`]*`", chosen))) == 1
    a = rounded(np.maximum(x, 0)).astype(float)
    check(tdsl, file, {"x": x}, a @ rounded(v) + a @ rounded(w) + a, "--schedule", tdsl.write("s", chosen))


@pytest.mark.parametrize("terms", [5, 18, 61, 62, 63, 65, 127])
@pytest.mark.parametrize("columns", [1, 3, 17])
def test_terms_that_fill_part_of_a_word_are_summed(tdsl, terms, columns):
    x = RANDOM.integers(0, 256, (9, terms), np.uint8)
    w = RANDOM.integers(-128, 128, (terms, columns), np.int8)
    product = f"y[i: M, j: {columns}] = sum[k: {terms}]((i32(x[i, k]) - 128) * i32(w[k, j]))"
    file = program(tdsl, f"def main(x: u8[M, {terms}]) -> y {{ {product} }}", w=w)
    for words in ([], ["--dim", "M=9"], ["--cpu", "haswell"]):
        got = tdsl.run(file, {"x": x}, "--direct", "--threads", 1, *words)["y"]
        np.testing.assert_array_equal(got, (x.astype(int) - 128) @ w.astype(int))


@pytest.mark.parametrize("name", INSTRUCTIONS)
def test_every_instruction_sums_any_number_of_terms(tdsl, name):
    """Under the schedule of a machine that has it."""
    triple, cpu, _ = INSTRUCTIONS[name]
    a, w = extremes(np.uint8, 5, 67), extremes(np.int8, 67, 17)
    wide = "f32" if "bf" in name else "i32"
    sizes = {f"y{terms}_{columns}": (terms, columns) for terms in (3, 17, 30, 67) for columns in (1, 17)}
    lines = [
        f"{y}[i: 5, j: {columns}] = sum[k: {terms}](({wide}(a[i, k]) - 128) * {wide}(w[k, j]))"
        for y, (terms, columns) in sizes.items()
    ]
    directives = [f"{y}.dot({name})" for y in sizes]
    text = "\n".join(
        [f"def main(a: u8[5, 67]) -> ({', '.join(sizes)}) {{", *lines, "}", "schedule main {", *directives, "}"]
    )
    file = program(tdsl, text, w=w)
    foreign = tdsl("emit", file, "--as", "schedule", "--direct", "--target", triple, "--cpu", cpu).stdout
    got = tdsl.run(file, {"a": a}, "--direct", "--verify", "--schedule", tdsl.write("foreign.schedule", foreign))
    for y, (terms, columns) in sizes.items():
        np.testing.assert_array_equal(got[y], (a[:, :terms] - 128.0) @ w[:terms, :columns])


def test_weights_that_are_read_once_are_prefetched_only_on_cores_that_gain(tdsl):
    file = program(tdsl, "def main(x: f32[1, 1024]) -> y { y = x @ w }", w=noise(1024, 1024))
    asked = ("emit", file, "--as", "schedule", "--direct", "--threads", 1, "--target", "x86_64-linux-gnu", "--cpu")
    assert "prefetch" in tdsl(*asked, "sapphirerapids").stdout
    assert "prefetch" not in tdsl(*asked, "znver4").stdout

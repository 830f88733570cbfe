"""The automatic scheduler at sizes where it has real choices, against NumPy; and its schedules as text."""

import json
import re

import numpy as np
import pytest
from noise import noise
from schedule_support import ATTENTION, AVX2, check, correlate, program, schedule_of, softmax


@pytest.mark.parametrize(("m", "k", "n"), [(1, 1100, 2100), (49, 2100, 100), (301, 700, 531), (1000, 17, 9)])
def test_products_with_blocks_and_tails(tdsl, m, k, n):
    a, b = noise(m, k), noise(k, n)
    wanted = a.astype(float) @ b
    file = program(tdsl, "def main(a: f32[M, K], b: f32[K, N]) -> y { y = a @ b }")
    check(tdsl, file, {"a": a, "b": b}, wanted)
    check(tdsl, file, {"a": a, "b": b}, wanted, "--dim", f"M={m}", "--dim", f"K={k}", "--dim", f"N={n}")
    file = program(tdsl, f"def main(a: f32[{m}, {k}]) -> y {{ y = relu(a @ b) }}", b=b)
    check(tdsl, file, {"a": a}, np.maximum(wanted, 0))


def test_a_chain_of_convolutions_keeps_channels_last(tdsl):
    x, a, d, b = noise(1, 3, 20, 14), noise(32, 3, 3, 3), noise(32, 1, 3, 3), noise(24, 32, 1, 1)
    text = """def main(x: f32[1, 3, 20, 14]) -> y {
      first = relu(conv2d(x, a, pad=[1, 1], stride=[2, 2]))
      second = relu(conv2d(first, d, pad=[1, 1], groups=32))
      y = mean(conv2d(second, b), axis=[2, 3])
    }"""
    file = program(tdsl, text, a=a, d=d, b=b)
    assert "first.store(i0, i2, i3, i1)" in schedule_of(tdsl, file)
    first = np.maximum(correlate(x, a, (1, 1), 2), 0)
    second = np.concatenate([correlate(first[:, [c]], d[[c]], (1, 1)) for c in range(32)], axis=1)
    check(tdsl, file, {"x": x}, correlate(np.maximum(second, 0), b, (0, 0)).mean((2, 3)))


def test_convolutions_write_straight_into_the_concat_and_the_pad_after_them(tdsl):
    x, a, b, c = noise(1, 8, 12, 12), noise(16, 8, 1, 1), noise(16, 8, 1, 1), noise(32, 32, 3, 3)
    text = """def main(x: f32[1, 8, 12, 12]) -> y {
      one = relu(conv2d(x, a))
      other = tanh(conv2d(x, b))
      y = conv2d(concat([one, other], axis=1), c, pad=[1, 1], stride=[2, 2])
    }"""
    file = program(tdsl, text, a=a, b=b, c=c)
    assert re.findall(r"(\w+)\.store_in", schedule_of(tdsl, file)) == ["one", "other"]
    both = np.concatenate([np.maximum(correlate(x, a, (0, 0)), 0), np.tanh(correlate(x, b, (0, 0)))], axis=1)
    check(tdsl, file, {"x": x}, correlate(both, c, (1, 1), 2))


@pytest.mark.parametrize(("columns", "tails"), [(48, 1), (16, 3)])
def test_an_open_number_of_rows_has_a_tile_for_each_remainder(tdsl, columns, tails):
    w = noise(70, columns)
    file = program(tdsl, "def main(a: f32[M, 70]) -> y { y = relu(a @ w) }", w=w)
    assert tdsl("emit", file, "--as", "ir", "--direct", *AVX2, "--threads", 1).stdout.count("if left") == tails
    for rows in range(1, 14):
        a = noise(rows, 70)
        got = tdsl.run(file, {"a": a}, "--direct", "--threads", 1)["y"]
        np.testing.assert_allclose(got, np.maximum(a.astype(float) @ w, 0), atol=1e-4)


def test_many_rows_do_not_cut_a_product_into_short_passes(tdsl):
    file = program(tdsl, "def main(a: f32[1500, 384]) -> y { y = a @ w }", w=noise(384, 1536))
    assert re.findall(r"split\(k\w*, (\d+)\)", schedule_of(tdsl, file)) == ["4"]


def test_a_product_over_a_length_that_data_decides_is_packed_as_any_other(tdsl):
    text = """def main(a: f32[300, N], b: f32[N, 400], keep: i32[N]) -> y {
      kept = flatnonzero(keep)
      y = take(a, kept, axis=1) @ take(b, kept, axis=0)
    }"""
    a, b, keep = noise(300, 90), noise(90, 400), np.int32(noise(90) > 0)
    file = program(tdsl, text)
    assert "y.pack(" in schedule_of(tdsl, file)
    check(tdsl, file, {"a": a, "b": b, "keep": keep}, a[:, keep > 0].astype(float) @ b[keep > 0])


def test_frames_of_an_open_sound_are_taken_to_be_many(tdsl):
    text = """def main(x: f32[B, N]) -> y {
      frames = conv(reshape(x, [B, 1, N]), w, stride=320)
      y = softmax(transpose(frames, [0, 2, 1]) @ frames)
    }"""
    steps = re.findall(r"\.split\((\w+)", schedule_of(tdsl, program(tdsl, text, w=noise(64, 1, 400))))
    assert "i2" in steps
    assert "i0" not in steps


def test_reads_after_a_resize_of_open_extents_need_no_checks(tdsl):
    text = "def main(x: f32[1, 4, H, W]) -> y { y = conv2d(resize(x, scale=[0.5, 0.5]), w, pad=[1, 1], stride=[2, 2]) }"
    x, w = noise(1, 4, 10, 14), noise(8, 4, 3, 3)
    file = program(tdsl, text, w=w)
    reads = re.findall(r".*= acc.*`y/pad`\[.*", tdsl("emit", file, "--as", "ir", "--direct").stdout)
    assert reads
    assert not [line for line in reads if "report(" in line]
    check(tdsl, file, {"x": x}, correlate(x[:, :, ::2, ::2], w, (1, 1), 2))


def test_a_producer_stays_outside_loops_that_divide_by_its_open_width(tdsl):
    text = """def main(x: f32[1, 128, H, W]) -> y {
      blurred = conv2d(x, d, pad=[1, 1], groups=128)
      y = tanh(transpose(reshape(blurred, [128, H * W]), [1, 0])) @ w
    }"""
    file = program(tdsl, text, d=noise(128, 1, 3, 3), w=noise(128, 32))
    assert "blurred.compute_at(y," not in schedule_of(tdsl, file)


@pytest.mark.parametrize(("groups", "outputs"), [(2, 24), (4, 12), (8, 4), (3, 16)])
def test_each_group_of_a_convolution_reads_its_own_channels(tdsl, groups, outputs):
    x, w = noise(1, groups * 8, 14, 14), noise(groups * outputs, 8, 3, 3)
    text = f"def main(x: f32[1, {groups * 8}, 14, 14]) -> y {{ y = conv2d(x, w, pad=[1, 1], groups={groups}) }}"
    parts = zip(np.split(x, groups, axis=1), np.split(w, groups), strict=True)
    wanted = np.concatenate([correlate(part, taps, (1, 1), 1) for part, taps in parts], axis=1)
    check(tdsl, program(tdsl, text, w=w), {"x": x}, wanted)


def test_threads_do_not_rely_on_an_open_batch(tdsl):
    text = "def main(x: f32[B, T, 384]) -> y { y = gelu(layer_norm(x, g, g) @ up) @ down }"
    weights = {"g": noise(384), "up": noise(384, 1536), "down": noise(1536, 384)}
    shared = re.findall(r"\by\.parallel\((\w+)\)", schedule_of(tdsl, program(tdsl, text, **weights)))
    assert shared[0].startswith("b0_i")


@pytest.mark.parametrize(("rows", "columns"), [(8, 4), (16, 32), (37, 23), (131, 262)])
def test_a_transpose_shuffles_whole_runs(tdsl, rows, columns):
    file, x = program(tdsl, "def main(x: f32[M, N]) -> y { y = transpose(x, [1, 0]) }"), noise(rows, columns)
    check(tdsl, file, {"x": x}, x.T, tolerance=0)
    check(tdsl, file, {"x": x}, x.T, "--dim", f"M={rows}", "--dim", f"N={columns}", tolerance=0)
    assert "shuffle<" in tdsl("emit", file, "--as", "ir", "--direct", *AVX2).stdout


def test_a_producer_of_one_of_two_inlined_results_is_scheduled(tdsl):
    text = """def main(x: f32[M, N]) -> (z, y) {
      e = exp(x)
      (a, b)[i: M, j: N] = (e[i, j] + e[max(i - 1, 0), j], x[i, j])
      z = b[::2] * 2
      y = a + 1
    }"""
    x = noise(5, 23)
    check(tdsl, program(tdsl, text), {"x": x}, np.exp(x) + np.exp(x)[[0, 0, 1, 2, 3]] + 1)


def test_attention_needs_memory_linear_in_its_length(tdsl):
    file = program(tdsl, ATTENTION)
    q, k, v = (noise(2, 333, 32) for _ in range(3))
    check(tdsl, file, {"q": q, "k": k, "v": v}, softmax(q.astype(float) @ k.transpose(0, 2, 1)) @ v)
    one_head = tdsl.write("one.tdsl", ATTENTION.replace("[2, T, 32]", "[1, T, 64]"))
    for length in (2048, 4096, 8192):
        header = tdsl("emit", one_head, "--as", "header", "--direct", "--threads", 1, "--dim", f"T={length}").stdout
        assert int(re.search(r"_WORKSPACE_SIZE (\d+)", header)[1]) < 16 << 20
    bench = ("bench", file, "--direct", "--threads", 1, "--open", "--json", "--seconds", 0)
    short, long = (json.loads(tdsl(*bench, "--dim", f"T={n}").stdout)["workspace_bytes"] for n in (1024, 2048))
    assert long <= 2 * short


def test_a_long_sum_has_the_same_bits_on_any_number_of_threads(tdsl):
    file, x = program(tdsl, "def main(x: f32[1000003]) -> y { y = sum(x) }"), noise(1000003)
    sums = [tdsl.run(file, {"x": x}, "--direct", "--threads", 4, env={"TDSL_NUM_THREADS": n})["y"] for n in "14"]
    assert sums[0] == sums[1] == pytest.approx(x.sum(dtype=float), abs=0.05)


@pytest.mark.parametrize("case", ["cases/tdsl/attention", "cases/tdsl/tour", "models/tdsl/super_resolution"])
def test_the_printed_schedule_gives_the_same_assembly(tdsl, shared, case):
    file = shared / case / "model.tdsl"
    pasted = tdsl.write("chosen.schedule", schedule_of(tdsl, file))
    emit = ("emit", file, "--as", "asm", "--direct", *AVX2, "--threads", 2)
    assert tdsl(*emit, "--schedule", pasted).stdout == tdsl(*emit).stdout


def test_typical_sizes_get_versions_and_all_sizes_stay_right(tdsl):
    w = noise(70, 96)
    file = program(tdsl, "def main(a: f32[M, 70]) -> y { y = relu(a @ w) }", w=w)
    one, many = (schedule_of(tdsl, file, "--typical", f"M={rows}") for rows in (1, 512))
    assert "y.unroll(i0i)" not in one
    assert "y.unroll(i0i)" in many
    assert "if f32(M) <= 22.6" in tdsl("emit", file, "--as", "ir", "--typical", "M=512,1").stdout
    assert "if M == 512" in tdsl("emit", file, "--as", "ir", "--typical", "M=512,1").stdout
    for rows in (0, 1, 2, 22, 23, 512, 600):
        a = noise(rows, 70)
        got = tdsl.run(file, {"a": a}, "--direct", "--verify", "--typical", "M=1,512")["y"]
        np.testing.assert_allclose(got, np.maximum(a.astype(float) @ w, 0), atol=1e-4)
    assert "no open dimension" in tdsl("emit", file, "--as", "ir", "--direct", "--typical", "N=4", status=1).stderr


def test_each_choice_is_explained_with_its_runner_up(tdsl):
    text = "def main(x: f32[1, 32, 28, 28]) -> y { y = conv2d(x, w, pad=1) }"
    file = program(tdsl, text, w=noise(32, 32, 3, 3))
    explained = schedule_of(tdsl, file, "--explain")
    notes = re.findall(r"# (\w+): .*, (-?\d+) cycles; runner-up: .*, (-?\d+)$", explained, re.M)
    assert {kind for kind, _, _ in notes} >= {"algorithm", "layout", "tile"}
    assert all(int(chosen) <= int(other) for _, chosen, other in notes)
    assert re.sub(r" *#.*\n", "", explained) == schedule_of(tdsl, file)

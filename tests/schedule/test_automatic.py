"""The automatic scheduler at sizes where it has real choices, against NumPy; and its schedules as text."""

import json
import re
import signal
import subprocess
import time

import numpy as np
import pytest

random = np.random.default_rng(0)
AVX2 = ("--target", "x86_64-linux-gnu", "--cpu", "haswell")


def noise(*shape):
    return random.standard_normal(shape, np.float32)


def correlate(x, w, pad, stride=1, dilation=1):
    x = np.pad(x.astype(float), [(0, 0), (0, 0), *((p, p) for p in pad)])
    spans = [(taps - 1) * dilation + 1 for taps in w.shape[2:]]
    windows = np.lib.stride_tricks.sliding_window_view(x, spans, axis=(2, 3))
    return np.einsum("ncyxrs,ocrs->noyx", windows[:, :, ::stride, ::stride, ::dilation, ::dilation], w, optimize=True)


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def program(tdsl, text, **weights):
    for name, array in weights.items():
        np.save(tdsl.folder / f"{name}.npy", array)
    return tdsl.write("p.tdsl", "".join(f'const {name} = load("{name}.npy")\n' for name in weights) + text)


def check(tdsl, file, inputs, wanted, *words, tolerance=2e-5):
    for threads in (1, 3):
        got = tdsl.run(file, inputs, "--direct", "--verify", "--threads", threads, *words)["y"]
        np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * np.abs(wanted).max())


def schedule_of(tdsl, file, *words):
    return tdsl("emit", file, "--as", "schedule", *AVX2, "--threads", 2, *words).stdout


@pytest.mark.parametrize(("m", "k", "n"), [(1, 1100, 2100), (49, 2100, 100), (301, 700, 531), (1000, 17, 9)])
def test_products_with_blocks_and_tails(tdsl, m, k, n):
    a, b = noise(m, k), noise(k, n)
    wanted = a.astype(float) @ b
    file = program(tdsl, "def main(a: f32[M, K], b: f32[K, N]) -> y { y = a @ b }")
    check(tdsl, file, {"a": a, "b": b}, wanted)
    check(tdsl, file, {"a": a, "b": b}, wanted, "--dim", f"M={m}", "--dim", f"K={k}", "--dim", f"N={n}")
    file = program(tdsl, f"def main(a: f32[{m}, {k}]) -> y {{ y = relu(a @ b) }}", b=b)
    check(tdsl, file, {"a": a}, np.maximum(wanted, 0))


@pytest.mark.parametrize("algorithm", ["winograd", "winograd2", "winograd4"])
@pytest.mark.parametrize("kernel", [(3, 3), (1, 5), (2, 3), (4, 1)])
def test_winograd_at_ragged_and_open_sizes(tdsl, algorithm, kernel):
    x, w = noise(2, 5, 9, 14), noise(7, 5, *kernel)
    text = "def main(x: f32[N, 5, H, 14]) -> y { y = conv2d(x, w, pad=[1, 1]) }\n"
    file = program(tdsl, text + f"schedule main {{ y.algorithm({algorithm}) }}", w=w)
    got = tdsl.run(file, {"x": x}, "--direct", "--verify")["y"]
    np.testing.assert_allclose(got, correlate(x, w, (1, 1)), atol=2e-4)
    assert "--strict forbids" in tdsl("emit", file, "--as", "ir", "--direct", "--strict", status=1).stderr


@pytest.mark.parametrize(
    ("kernel", "pad", "stride", "dilation"),
    [((3, 3), (4, 4), 1, 4), ((3, 3), (7, 7), 2, 6), ((2, 5), (3, 9), 3, 2), ((3, 1), (12, 0), 1, 12)],
)
def test_trimmed_taps_where_some_or_all_miss_the_input(tdsl, kernel, pad, stride, dilation):
    w = noise(7, 5, *kernel)
    call = f"conv2d(x, w, pad={list(pad)}, stride=[{stride}, {stride}], dilation=[{dilation}, {dilation}])"
    file = program(
        tdsl, f"def main(x: f32[2, 5, H, W]) -> y {{ y = {call} }} schedule main {{ y.algorithm(trimmed) }}", w=w
    )
    for height, width in ((1, 2), (5, 14), (17, 9)):
        x = noise(2, 5, height, width)
        for words in ([], ["--dim", f"H={height}", "--dim", f"W={width}"]):
            got = tdsl.run(file, {"x": x}, "--direct", "--verify", *words)["y"]
            np.testing.assert_allclose(got, correlate(x, w, pad, stride, dilation), atol=2e-5)


def test_taps_are_trimmed_where_much_of_a_window_is_padding(tdsl):
    x, w = noise(1, 128, 10, 10), noise(16, 128, 3, 3)
    text = "def main(x: f32[1, 128, H, W]) -> y { y = relu(conv2d(x, w, pad=[6, 6], dilation=[6, 6])) }"
    file, small = program(tdsl, text, w=w), ("--dim", "H=10", "--dim", "W=10")
    assert "trimmed" in schedule_of(tdsl, file, *small)
    assert "trimmed" not in schedule_of(tdsl, file, "--dim", "H=100", "--dim", "W=100")
    check(tdsl, file, {"x": x}, np.maximum(correlate(x, w, (6, 6), dilation=6), 0), *small)


def test_a_users_own_convolution_gets_winograd_unless_strict(tdsl):
    x, w, s = noise(30, 34, 32), noise(48, 32, 3, 3), noise(48)
    text = """def main(x: f32[30, 34, 32]) -> y {
      y[i: 28, j: 32, o: 48] = relu(sum[r: 3, q: 3, c: 32](x[i + r, j + q, c] * w[o, c, r, q]) * s[o])
    }"""
    file = program(tdsl, text, w=w, s=s)
    assert re.findall(r"algorithm\((\w+)\)", schedule_of(tdsl, file)) == ["scaled", "winograd4"]
    assert "winograd" not in schedule_of(tdsl, file, "--strict")
    wanted = correlate(x.transpose(2, 0, 1)[None], w, (0, 0))[0].transpose(1, 2, 0) * s
    check(tdsl, file, {"x": x}, np.maximum(wanted, 0))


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
    assert not re.search(r"report\(.*\? `y/pad`\[", tdsl("emit", file, "--as", "ir", "--direct").stdout)
    check(tdsl, file, {"x": x}, correlate(x[:, :, ::2, ::2], w, (1, 1), 2))


def test_a_producer_stays_outside_loops_that_divide_by_its_open_width(tdsl):
    text = """def main(x: f32[1, 128, H, W]) -> y {
      blurred = conv2d(x, d, pad=[1, 1], groups=128)
      y = tanh(transpose(reshape(blurred, [128, H * W]), [1, 0])) @ w
    }"""
    file = program(tdsl, text, d=noise(128, 1, 3, 3), w=noise(128, 32))
    assert "blurred.compute_at(y," not in schedule_of(tdsl, file)


def test_threads_do_not_rely_on_an_open_batch(tdsl):
    text = "def main(x: f32[B, T, 384]) -> y { y = gelu(layer_norm(x, g, g) @ up) @ down }"
    weights = {"g": noise(384), "up": noise(384, 1536), "down": noise(1536, 384)}
    shared = re.findall(r"\by\.parallel\((\w+)\)", schedule_of(tdsl, program(tdsl, text, **weights)))
    assert set(shared) - {"b0"}


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 5, 3), (7, 1, 4), (3, 0, 2), (1, 11, 1)])
def test_nested_parallel_loops_cover_every_step(tdsl, shape):
    text = """def main(x: i32[A, B, C]) -> y { y[i: A, j: B, k: C] = x[i, j, k] + 1 }
    schedule main { y.parallel(i); y.parallel(j); y.parallel(k) }"""
    x = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    for threads in (2, 5):
        got = tdsl.run(program(tdsl, text), {"x": x}, "--direct", "--verify", "--threads", threads)["y"]
        np.testing.assert_array_equal(got, x + 1)


def test_a_group_norm_over_an_open_image_never_divides_by_its_area(tdsl):
    text = """def main(x: f32[H, W, 8]) -> y {
      groups = reshape(transpose(x, [2, 0, 1]), [2, -1])
      y = transpose(reshape(groups - mean(groups, axis=1, keepdims=true), [8, H, W]), [1, 2, 0])
    }"""
    file, x = program(tdsl, text), noise(3, 5, 8)
    assert "algorithm(factored)" in schedule_of(tdsl, file)
    assert "/ (" not in tdsl("emit", file, "--as", "ir", "--direct", *AVX2, "--threads", 1).stdout
    groups = x.reshape(15, 2, 4)
    check(tdsl, file, {"x": x}, (groups - groups.mean((0, 2), keepdims=True)).reshape(x.shape))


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


ATTENTION = """def main(q: f32[2, T, 32], k: f32[2, T, 32], v: f32[2, T, 32]) -> y {
  y = softmax(matmul(q, k, transpose_b=true)) @ v
}"""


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


def test_repeated_reductions_get_tensors_of_their_own(tdsl):
    text = """def main(x: f32[M, N]) -> y {
      y[i: M, j: N] = exp(x[i, j] - max[k: N](x[i, k])) / sum[k: N](exp(x[i, k] - max[l: N](x[i, l])))
    }"""
    file, x = program(tdsl, text), noise(37, 201)
    assert "y.algorithm(staged)" in schedule_of(tdsl, file)
    check(tdsl, file, {"x": x}, softmax(x.astype(float)))


def test_integer_products_are_exact_at_the_extremes(tdsl):
    a = random.choice(np.array([0, 255, 17], np.uint8), (23, 37))
    w = random.choice(np.array([-128, 127, 3], np.int8), (37, 21))
    text = "def main(a: u8[23, 37]) -> y { y[i: 23, j: 21] = sum[k: 37]((i32(a[i, k]) - 3) * i32(w[k, j])) }"
    file = program(tdsl, text, w=w)
    assert "vpmaddwd" in tdsl("emit", file, "--as", "asm", "--direct", *AVX2).stdout
    check(tdsl, file, {"a": a}, (a.astype(int) - 3) @ w, tolerance=0)


def test_a_one_hot_product_becomes_a_look_up(tdsl):
    ids, w = np.array([0, 49, 50, -1, 7], np.int32), noise(50, 20)
    text = "def main(ids: i32[5]) -> y { hot[i: 5, k: 50] = f32(ids[i] == i32(k)); y = hot @ w }"
    file = program(tdsl, text, w=w)
    assert "y.algorithm(selected)" in schedule_of(tdsl, file)
    check(tdsl, file, {"ids": ids}, (ids[:, None] == np.arange(50)) @ w, tolerance=0)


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


def test_a_tuned_schedule_builds_and_is_right(tdsl):
    file = program(tdsl, ATTENTION)
    tdsl("tune", file, "--dim", "T=96", "--budget", "3s", "-o", "tuned.schedule")
    q, k, v = (noise(2, 96, 32) for _ in range(3))
    wanted = softmax(q.astype(float) @ k.transpose(0, 2, 1)) @ v
    check(tdsl, file, {"q": q, "k": k, "v": v}, wanted, "--dim", "T=96", "--schedule", "tuned.schedule")
    assert "--budget takes a time" in tdsl("tune", file, "--budget", "soon", status=2).stderr


def catches_interrupts(process):
    with open(f"/proc/{process.pid}/status") as status:
        return int(re.search(r"SigCgt:\s*(\w+)", status.read())[1], 16) >> (signal.SIGINT - 1) & 1


def test_an_interrupted_search_still_saves_its_schedule(tdsl):
    words = ["tune", program(tdsl, ATTENTION), "--dim", "T=96", "--budget", "1h", "-o", "tuned.schedule"]
    with subprocess.Popen([tdsl.path, *words], cwd=tdsl.folder) as process:
        while process.poll() is None and not catches_interrupts(process):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=120) == 0
    assert (tdsl.folder / "tuned.schedule").read_text().startswith("schedule main {")

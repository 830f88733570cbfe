"""Other ways to compute a tensor: where they are chosen, and that they give the same results."""

import re

import numpy as np
import pytest
from noise import noise
from schedule_support import AVX2, check, correlate, program, schedule_of, softmax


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
    ("kernel", "dilation", "pad"), [((3, 3), 2, 2), ((3, 3), 5, 3), ((1, 5), 3, 6), ((2, 3), 4, 0)]
)
def test_winograd_takes_a_dilated_convolution_by_phases(tdsl, kernel, dilation, pad):
    x, w = noise(2, 5, 13, 17), noise(7, 5, *kernel)
    text = f"def main(x: f32[N, 5, H, 17]) -> y {{ y = conv2d(x, w, pad={pad}, dilation={dilation}) }}\n"
    file = program(tdsl, text + "schedule main { y.algorithm(winograd) }", w=w)
    x[1, 2, 6, 8], x[0, 0, 12, 16] = np.nan, 1e12
    wanted, sizes = (correlate(a, b, (pad, pad), dilation=dilation) for a, b in ((x, w), (np.abs(x), np.abs(w))))
    for words in ([], ["--open"]):
        got = tdsl.run(file, {"x": x}, "--direct", "--verify", *words)["y"]
        np.testing.assert_array_equal(np.isnan(got), np.isnan(wanted))
        assert not np.any(np.abs(got - wanted) > 1e-4 * sizes)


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


def test_repeated_reductions_get_tensors_of_their_own(tdsl):
    text = """def main(x: f32[M, N]) -> y {
      y[i: M, j: N] = exp(x[i, j] - max[k: N](x[i, k])) / sum[k: N](exp(x[i, k] - max[l: N](x[i, l])))
    }"""
    file, x = program(tdsl, text), noise(37, 201)
    assert "y.algorithm(staged)" in schedule_of(tdsl, file)
    check(tdsl, file, {"x": x}, softmax(x.astype(float)))


def test_a_one_hot_product_becomes_a_look_up(tdsl):
    ids, w = np.array([0, 49, 50, -1, 7], np.int32), noise(50, 20)
    text = "def main(ids: i32[5]) -> y { hot[i: 5, k: 50] = f32(ids[i] == i32(k)); y = hot @ w }"
    file = program(tdsl, text, w=w)
    assert "y.algorithm(selected)" in schedule_of(tdsl, file)
    check(tdsl, file, {"ids": ids}, (ids[:, None] == np.arange(50)) @ w, tolerance=0)


def test_a_concat_of_hundreds_is_joined_in_parts(tdsl):
    pieces = ", ".join(f"x[{n * 7 % 300}:{n * 7 % 300 + 1 + n % 3}]" for n in range(300))
    file, x = program(tdsl, f"def main(x: f32[302, 8]) -> y {{ y = concat([{pieces}], axis=0) }}"), noise(302, 8)
    assert "y.algorithm(parted)" in schedule_of(tdsl, file)
    assert "?" not in tdsl("emit", file, "--as", "ir", "--direct", *AVX2, "--threads", 1).stdout
    wanted = np.concatenate([x[n * 7 % 300 :][: 1 + n % 3] for n in range(300)])
    np.testing.assert_array_equal(tdsl.run(file, {"x": x}, "--direct", "--verify")["y"], wanted)

"""Reductions over tuples, and running ones."""

import numpy as np
import pytest
from noise import RANDOM, noise
from schedule_support import check, program, schedule_of, softmax


def with_algorithm(tdsl, signature, value, algorithm):
    return program(tdsl, f"def main({signature}) -> y {{ y = {value} }} schedule main {{ y.algorithm({algorithm}) }}")


@pytest.mark.parametrize("operator", ["softmax", "logsumexp"])
def test_one_pass_gives_what_two_do_at_any_values(tdsl, operator):
    x = noise(7, 203) * 4
    x[0] += np.arange(203) * 30
    x[1, :150], x[2], x[3, 9], x[4, [9, 100]], x[5, 77] = -np.inf, -np.inf, np.inf, np.inf, np.nan
    with np.errstate(all="ignore"):
        wanted = softmax(x.astype(float)) if operator == "softmax" else np.logaddexp.reduce(x.astype(float), axis=1)
    file = with_algorithm(tdsl, "x: f32[R, N]", f"{operator}(x, axis=1)", "online")
    assert "sum" not in schedule_of(tdsl, file)
    got = tdsl.run(file, {"x": x}, "--direct", "--verify")["y"]
    np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-6)


def test_welford_is_accurate_far_from_zero(tdsl):
    x = noise(3, 5, 1001) + np.float32(1e4)
    file = with_algorithm(tdsl, "x: f32[3, 5, 1001]", "var(x, axis=[1, 2])", "welford")
    check(tdsl, file, {"x": x}, x.astype(float).var((1, 2)), tolerance=2e-6)
    x = noise(3, 77)
    file = with_algorithm(tdsl, "x: f32[3, N]", "layer_norm(x, eps=0)", "welford")
    assert "squares" not in schedule_of(tdsl, file)
    check(tdsl, file, {"x": x}, (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True))


@pytest.mark.parametrize(("value", "algorithm"), [("softmax(x)", "online"), ("layer_norm(x)", "welford")])
def test_only_rows_that_outgrow_the_caches_take_one_pass(tdsl, value, algorithm):
    file = program(tdsl, f"def main(x: f32[4, N]) -> y {{ y = {value} }}")
    assert algorithm not in schedule_of(tdsl, file, "--dim", "N=50000")
    assert f"y.algorithm({algorithm})" in schedule_of(tdsl, file, "--dim", "N=20000000")


def test_threads_share_one_pass_over_a_long_row(tdsl):
    x = noise(300007)
    file = with_algorithm(tdsl, "x: f32[300007]", "softmax(x)", "online")
    check(tdsl, file, {"x": x}, softmax(x.astype(float)))


@pytest.mark.parametrize("options", ["", ", exclusive=true", ", reverse=true"])
def test_a_scan_along_rows_keeps_its_order_of_terms(tdsl, options):
    file, x = program(tdsl, f"def main(x: f32[R, N]) -> y {{ y = cumsum(x, axis=1{options}) }}"), noise(13, 301)
    assert "algorithm(running)" in schedule_of(tdsl, file)
    wanted = np.cumsum(x[:, ::-1], 1)[:, ::-1] if "reverse" in options else np.cumsum(x, 1)
    if "exclusive" in options:
        wanted = np.pad(wanted, [(0, 0), (1, 0)])[:, :-1]
    check(tdsl, file, {"x": x}, wanted, tolerance=0)


@pytest.mark.parametrize("count", ["t + 1", "t", "t + 3", "t - 2"])
def test_a_reduction_over_each_prefix_takes_linear_time(tdsl, count):
    # Taken anew for each element, these are 2 * 10^12 terms.
    n = 2_000_000
    text = f"def main(x: i32[{n + 2}]) -> y {{ y[t: {n}] = sum[k: {count}](x[k]) }}"
    x = RANDOM.integers(-9, 9, n + 2).astype(np.int32)
    ends = np.maximum(np.arange(n) + int(count[1:].replace(" ", "") or 0), 0)
    check(tdsl, program(tdsl, text), {"x": x}, np.pad(np.cumsum(x), (1, 0))[ends], tolerance=0)


@pytest.mark.parametrize("directives", ["y.parallel(t)", "y.reorder(t, i)", "a, b = y.split(t, 4)", "y.vectorize(i)"])
def test_a_running_arg_max_under_any_schedule(tdsl, directives):
    text = "def main(x: f32[4, 37]) -> y { y[i: 4, t: 37] = argmax[k: t + 1](x[i, k]) }"
    x = noise(4, 37)
    wanted = np.stack([x[:, : t + 1].argmax(1) for t in range(37)], 1)
    check(tdsl, program(tdsl, f"{text} schedule main {{ {directives} }}"), {"x": x}, wanted, tolerance=0)

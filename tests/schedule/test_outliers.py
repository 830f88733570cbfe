"""No algorithm lets an outlier, an infinity or a NaN reach a result that the direct sum keeps it from, or hides one."""

import numpy as np
import pytest
from noise import RANDOM, noise
from schedule_support import check, correlate, program, schedule_of

import tdsl as package


def spoilt(array, value, share, axes=None):
    """With `value` at some places; `axes` are those along which the places differ."""
    shape = [extent if axes is None or axis in axes else 1 for axis, extent in enumerate(array.shape)]
    mask = RANDOM.random(shape) < share
    mask.flat[RANDOM.integers(mask.size)] = True
    return np.where(mask, value, array).astype(array.dtype)


def graded(array, decades, axes):
    shape = [extent if axis in axes else 1 for axis, extent in enumerate(array.shape)]
    return (array * 10 ** RANDOM.uniform(-decades, decades, shape)).astype(array.dtype)


def inputs_like(x):
    yield x
    yield np.maximum(x - 1, 0)
    yield np.zeros_like(x)
    for value in (30, 300, 3000, -9999, 1e8, 3e37, np.inf, -np.inf, np.nan):
        yield spoilt(x, value, 1e-4)
        yield spoilt(x, value, 0.02, (2, 3))
    yield spoilt(x, -9999, 0.3, (2,))
    yield spoilt(x, -9999, 0.1, (1,))
    for share in (0.5, 0.9):
        yield spoilt(x, 0, share, (2, 3))
    for share in (0.9, 0.99, 0.999):
        yield spoilt(x, 0, share)
    for decades in (0.5, 1, 2, 6):
        yield graded(x, decades, (2, 3))
        yield graded(x, decades, (1,))
        yield graded(x, decades, (0, 1, 2, 3))
    yield x * np.float32(1e-30) * spoilt(np.ones_like(x), 1e9, 0.01, (2, 3))


WEIGHTS = {
    "normal": lambda w: w,
    "pruned": lambda w: spoilt(w, 0, 0.7),
    "nearly empty": lambda w: spoilt(w, 0, 0.98),
    "one row": lambda w: w * (np.arange(w.shape[2]) == 0)[:, None],
    "channels of any scale": lambda w: graded(w, 3, (1,)),
    "filters of any scale": lambda w: graded(w, 6, (0,)),
    "an outlier": lambda w: spoilt(w, 1e6, 0),
    "an infinity": lambda w: spoilt(w, np.inf, 0),
}


def direct_sum(x, w, pad):
    """Term by term, since a matrix product may skip zeros."""
    padded = np.pad(x.astype(float), [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], axis=(2, 3))
    with np.errstate(invalid="ignore"):
        return np.einsum("ncyxrs,ocrs->noyx", windows, w.astype(float), optimize=False)


def assert_within_own_window(got, x, w, pad):
    wanted, bound = direct_sum(x, w, pad), direct_sum(np.abs(x), np.abs(w), pad)
    # Where a partial sum may overflow, the order of the terms decides.
    is_finite, is_settled = np.isfinite(wanted), ~(np.isfinite(bound) & (bound > 3e38))
    np.testing.assert_array_equal(got[~is_finite], wanted[~is_finite])
    is_compared = is_finite & is_settled
    assert (np.abs(got[is_compared] - wanted[is_compared]) <= 1e-4 * bound[is_compared] + 1e-40).all()


@pytest.mark.parametrize(
    ("algorithm", "kernel", "channels", "pad", "weights"),
    [
        *(("winograd4", (3, 3), 24, 1, kind) for kind in WEIGHTS),
        ("winograd4", (3, 3), 3, 3, "normal"),
        ("winograd4", (1, 5), 130, 2, "normal"),
        ("winograd2", (5, 5), 17, 2, "normal"),
        ("winograd2", (3, 3), 64, 0, "pruned"),
    ],
)
def test_each_result_of_winograd_is_as_right_as_its_own_window(tdsl, algorithm, kernel, channels, pad, weights):
    x, w = noise(1, channels, 13, 18), np.float32(WEIGHTS[weights](noise(9, channels, *kernel) / 8))
    text = f"def main(x: f32{list(x.shape)}) -> y {{ y = conv2d(x, w, pad={pad}) }}"
    module = package.compile(tdsl.folder / program(tdsl, f"{text} schedule main {{ y.algorithm({algorithm}) }}", w=w))
    for each in inputs_like(x):
        assert_within_own_window(module(each), each, w, pad)


def test_winograd_watches_weights_and_extents_that_only_the_call_knows():
    text = "def main(x: f32[N, 16, H, W], w: f32[8, 16, 3, 3]) -> y { y = conv2d(x, w, pad=1) }"
    module = package.compile(f"{text} schedule main {{ y.algorithm(winograd4) }}")
    for spoil in WEIGHTS.values():
        x, w = spoilt(np.maximum(noise(2, 16, 9, 14), 0), 1e7, 0), np.float32(spoil(noise(8, 16, 3, 3)))
        assert_within_own_window(module(x, w), x, w, 1)


def test_ordinary_data_is_not_summed_directly(tdsl):
    x, w = np.maximum(noise(1, 32, 24, 24), 0), noise(32, 32, 3, 3)
    file = tdsl.folder / program(tdsl, "def main(x: f32[1, 32, 24, 24]) -> y { y = conv2d(x, w, pad=1) }", w=w)
    assert "winograd" in schedule_of(tdsl, file)
    # One NaN sends its tiles the direct way, which rounds otherwise: so the tiles must not have gone that way before.
    module, holed = package.compile(file), x.copy()
    holed[0, 0, ::4, ::4] = np.nan
    plain, direct = module(x), module(holed)
    is_number = ~np.isnan(direct)
    assert (plain[is_number] != direct[is_number]).mean() > 0.6


@pytest.mark.parametrize("weights", ["nearly empty", "an outlier", "an infinity"])
def test_uneven_weights_are_not_given_to_winograd(tdsl, weights):
    w = WEIGHTS[weights](noise(32, 32, 3, 3))
    file = program(tdsl, "def main(x: f32[1, 32, 24, 24]) -> y { y = conv2d(x, w, pad=1) }", w=w)
    assert "winograd" not in schedule_of(tdsl, file)


@pytest.mark.parametrize("is_constant", [True, False])
def test_a_look_up_keeps_the_nan_that_other_rows_give(tdsl, is_constant):
    ids, w = np.int32([0, 3, 7, -1]), noise(8, 20)
    w[3, 1], w[5, 2], w[0, 4], w[7, 4] = np.inf, np.nan, -np.inf, np.inf
    given = {} if is_constant else {"w": w}
    text = f"""def main(ids: i32[4]{", w: f32[8, 20]" * len(given)}) -> y {{
      hot[i: 4, k: 8] = f32(ids[i] == i32(k))
      y = hot @ w
    }}"""
    file = program(tdsl, text, **({"w": w} if is_constant else {}))
    assert "selected" in schedule_of(tdsl, file)
    with np.errstate(invalid="ignore"):
        wanted = (np.float32(ids[:, None] == np.arange(8))[:, :, None] * w).sum(1)
    np.testing.assert_array_equal(tdsl.run(file, {"ids": ids, **given}, "--direct", "--verify")["y"], wanted)


@pytest.mark.parametrize("pad", [6, 12])
def test_trimmed_taps_keep_the_nan_that_padding_gives(tdsl, pad):
    x, w = noise(1, 5, 10, 10), noise(4, 5, 3, 3)
    w[0, 1, 0, 0], w[2, 3, 2, 1] = np.inf, np.nan
    text = f"def main(x: f32[1, 5, 10, 10]) -> y {{ y = conv2d(x, w, pad={pad}, dilation={pad}) }}"
    spread = np.zeros((4, 5, 2 * pad + 1, 2 * pad + 1), np.float32)
    spread[:, :, ::pad, ::pad] = w
    got = tdsl.run(program(tdsl, text + " schedule main { y.algorithm(trimmed) }", w=w), {"x": x}, "--direct")["y"]
    np.testing.assert_allclose(got, direct_sum(x, spread, pad), atol=1e-5)


def test_a_schedule_need_not_know_of_the_fallback(tdsl):
    x, w = noise(1, 16, 12, 12), noise(8, 16, 3, 3)
    text = """def main(x: f32[1, 16, 12, 12]) -> y { a = exp(x); b = tanh(a); y = conv2d(b, w) }
    schedule main {
      y.algorithm(winograd4)
      `y/samples`.compute_at(`y/products`, ty)
      b.compute_at(`y/products`, ty)
      a.compute_at(`y/products`, ty)
    }"""
    check(tdsl, program(tdsl, text, w=w), {"x": x}, correlate(np.tanh(np.exp(x)), w, (0, 0)))

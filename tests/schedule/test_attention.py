"""Attention by blocks of keys: where it is chosen, what it skips, and that it gives what the definition does."""

import re

import numpy as np
import pytest
from noise import noise
from schedule_support import ATTENTION, AVX2, check, program, schedule_of, softmax

SIGNATURE = "q: f32[2, 4, Q, 16], k: f32[2, 2, T, 16], v: f32[2, 2, T, 24]"


def operands(queries, keys):
    return {"q": noise(2, 4, queries, 16), "k": noise(2, 2, keys, 16), "v": noise(2, 2, keys, 24)}


def attend(q, k, v, visible=True):
    k, v = (np.repeat(x, q.shape[1] // x.shape[1], axis=1) for x in (k, v))
    return softmax(np.where(visible, q.astype(float) @ k.swapaxes(-1, -2) / 4, -np.inf)) @ v


def fixed(queries, keys):
    return ("--dim", f"Q={queries}", "--dim", f"T={keys}")


def test_long_attention_goes_by_blocks_unless_strict(tdsl):
    file = program(tdsl, ATTENTION)
    schedule = schedule_of(tdsl, file, "--dim", "T=1500")
    assert "y.algorithm(flash)" in schedule
    assert len(re.findall(r"compute_at\(y, block\)", schedule)) == 5
    assert "flash" not in schedule_of(tdsl, file, "--dim", "T=128")
    assert "flash" not in schedule_of(tdsl, file, "--dim", "T=1500", "--strict")
    emit = ("emit", file, "--as", "asm", "--direct", *AVX2, "--threads", 2, "--dim", "T=1500")
    assert tdsl(*emit, "--schedule", tdsl.write("chosen.schedule", schedule)).stdout == tdsl(*emit).stdout


def test_weights_that_are_needed_elsewhere_are_computed_once(tdsl):
    text = "def main(s: f32[900, 900], v: f32[900, 8]) -> (y, w) { w = softmax(s)\n y = w @ v }"
    assert "flash" not in schedule_of(tdsl, program(tdsl, text))


@pytest.mark.parametrize(("queries", "keys"), [(1, 1), (1, 600), (3, 256), (129, 257), (17, 801)])
def test_blocks_with_tails_and_shared_heads(tdsl, queries, keys):
    text = f"def main({SIGNATURE}) -> y {{ y = attention(q, k, v) }} schedule main {{ y.algorithm(flash) }}"
    file, inputs = program(tdsl, text), operands(queries, keys)
    check(tdsl, file, inputs, attend(**inputs), *fixed(queries, keys))


def test_open_lengths_and_no_keys(tdsl):
    file = program(tdsl, f"def main({SIGNATURE}) -> y {{ y = attention(q, k, v) }}")
    assert "flash" in schedule_of(tdsl, file)
    inputs = operands(131, 530)
    check(tdsl, file, inputs, attend(**inputs))
    np.testing.assert_array_equal(tdsl.run(file, operands(3, 0), "--direct")["y"], np.zeros((2, 4, 3, 24)))


@pytest.mark.parametrize("words", [(), fixed(150, 700)])
def test_the_unused_part_of_a_cache_may_hold_anything(tdsl, words):
    call = "attention(q, k, v, causal=true, past=past, lengths=lengths)"
    file = program(tdsl, f"def main({SIGNATURE}, past: i32, lengths: i32[2]) -> y {{ y = {call} }}")
    inputs, past, lengths = operands(150, 700), np.int32(200), np.array([700, 100], np.int32)
    i, j = np.ogrid[:150, :700]
    wanted = attend(**inputs, visible=(j <= i + past) & (j < lengths[:, None, None, None]))
    inputs["v"][0, :, 350:] = inputs["v"][1, :, 100:] = np.nan
    for more in ([], ["--strict"]):
        check(tdsl, file, {**inputs, "past": past, "lengths": lengths}, wanted, *words, *more)


@pytest.mark.parametrize(("queries", "past"), [(1, 700), (300, 500), (700, 0), (130, -50)])
def test_blocks_before_a_window_are_skipped(tdsl, queries, past):
    call = "attention(q, k, v, causal=true, past=past, behind=200)"
    file = program(tdsl, f"def main({SIGNATURE}, past: i32) -> y {{ y = {call} }}")
    words = ("--dim", "T=1000", "--typical", f"Q={min(queries + 1, 256)}")
    assert "y/first_wild" in schedule_of(tdsl, file, *words)
    inputs = operands(queries, 1000)
    i, j = np.ogrid[:queries, :1000]
    with np.errstate(invalid="ignore"):
        wanted = np.nan_to_num(attend(**inputs, visible=(j <= i + past) & (j >= i + past - 200)))
    # What the first query is past is not used. Any later value meets every query, if only with a weight of 0.
    inputs["v"][:, :, : max(past - 200, 0)] = np.nan
    inputs["v"][1, 0, max(past - 200, 0), 3] = wanted[1, :2, :, 3] = np.nan
    got = tdsl.run(file, {**inputs, "past": np.int32(past)}, "--direct", "--verify", *words)["y"]
    np.testing.assert_allclose(got, wanted, atol=2e-5)


def test_a_query_that_sees_no_key_gives_zeros(tdsl):
    call = "attention(q, k, v, causal=true, past=-2)"
    file, inputs = program(tdsl, f"def main({SIGNATURE}) -> y {{ y = {call} }}"), operands(5, 400)
    assert "flash" in schedule_of(tdsl, file, *fixed(5, 400))
    with np.errstate(invalid="ignore"):
        wanted = np.nan_to_num(attend(**inputs, visible=np.tri(5, 400, -2, dtype=bool)))
    check(tdsl, file, inputs, wanted, *fixed(5, 400))


def test_a_causal_mask_that_a_model_adds_is_found(tdsl):
    text = """def main(q: f32[T, 16], k: f32[T, 16], v: f32[T, 8]) -> y {
      positions = arange(T)
      mask = where(unsqueeze(positions, 0) > unsqueeze(positions, 1), -inf, 0.0)
      w = softmax(matmul(q, k, transpose_b=true) / 4 + mask)
      y = where(isnan(w), 0, w) @ v
    }"""
    q, k, v = noise(400, 16), noise(400, 16), noise(400, 8)
    wanted = attend(q[None, None], k[None, None], v[None, None], np.tri(400, dtype=bool))[0, 0]
    # A weight of 0 makes NaN of an infinite value, whether its block is skipped or not.
    q[5], wanted[5] = np.nan, 0
    v[399, 3], wanted[:, 3], wanted[399, 3] = np.inf, np.nan, np.inf
    file = program(tdsl, text)
    assert "y.algorithm(flash)" in schedule_of(tdsl, file)
    assert "last_wild" in schedule_of(tdsl, file)
    for words in ([], ["--strict"]):
        got = tdsl.run(file, {"q": q, "k": k, "v": v}, "--direct", "--verify", *words)["y"]
        np.testing.assert_allclose(got, wanted, atol=1e-5)


def test_short_attention_divides_last_and_makes_no_subnormal_weight(tdsl):
    file = program(tdsl, "def main(s: f32[5, T], v: f32[T, 40]) -> y { y = softmax(s) @ v }")
    assert "y.algorithm(deferred)" in schedule_of(tdsl, file, "--dim", "T=40")
    s, v = noise(5, 40), np.eye(40, dtype=np.float32)
    s[:, 20:] -= 95
    got = tdsl.run(file, {"s": s, "v": v}, "--direct", "--verify")["y"]
    np.testing.assert_allclose(got[:, :20], softmax(s.astype(float))[:, :20], rtol=2e-6)
    np.testing.assert_array_equal(got[:, 20:], 0)
    empty = tdsl.run(file, {"s": s[:, :0], "v": v[:0]}, "--direct", "--open", "--typical", "T=40")["y"]
    np.testing.assert_array_equal(empty, np.zeros((5, 40)))


def test_one_row_of_weights(tdsl):
    text = "def main(s: f32[600], v: f32[600]) -> y { y = softmax(s) @ v } schedule main { y.algorithm(flash) }"
    s, v = noise(600), noise(600)
    check(tdsl, program(tdsl, text), {"s": s, "v": v}, softmax(s.astype(float)) @ v)


@pytest.mark.parametrize("algorithm", ["flash", "deferred"])
@pytest.mark.parametrize(
    "weights", ["softmax(s)", "softmax(s, masked=true)", "where(isnan(softmax(s)), 0, softmax(s))"]
)
def test_scores_of_any_size(tdsl, algorithm, weights):
    steps = f"p = softmax(s)\n y = {weights.replace('softmax(s)', 'p')} @ v"
    text = f"def main(s: f32[6, 600], v: f32[600, 5]) -> y {{ {steps} }} schedule main {{ y.algorithm({algorithm}) }}"
    s, v = noise(6, 600), noise(600, 5)
    s[0] += np.arange(600) * 3
    s[1, :512] = -np.inf
    s[2] = np.finfo(np.float32).min
    s[3], s[4, 300], s[5, 599] = -np.inf, np.inf, np.nan
    with np.errstate(invalid="ignore"):
        wanted = softmax(s.astype(float)) @ v
    wanted[3 : 6 if "isnan" in weights else 4 if "masked" in weights else 0] = 0
    for words in ([], ["--schedule", "plain"]):
        got = tdsl.run(program(tdsl, text), {"s": s, "v": v}, "--direct", "--verify", *words)["y"]
        np.testing.assert_allclose(got, wanted, atol=1e-5)

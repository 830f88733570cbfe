"""A tile at an edge does only the work that is there, and one inside keeps to its registers."""

import re

import pytest
from noise import noise
from schedule_support import check, correlate, program

ZEN3 = ("--direct", "--threads", 1, "--target", "x86_64-linux-gnu", "--cpu", "znver3")
ZEN4 = ("--direct", "--threads", 1, "--target", "x86_64-linux-gnu", "--cpu", "znver4")
TILE = """schedule main {{
  jo, ji = y.split(j, 32)
  jio, jii = y.split(ji, 16)
  io, ii = y.split(i, 12)
  ko, ki = y.split(k, 4)
  {order}
  y.unroll(ki)
  y.unroll(ii)
  y.unroll(jio)
  y.vectorize(jii)
  y.pack(w)
}}"""


def product(tdsl, rows, terms, columns, schedule=""):
    x, w = noise(rows, terms), noise(terms, columns)
    text = (
        f"def main(x: f32[{rows}, {terms}]) -> y {{ y[i: {rows}, j: {columns}] = sum[k: {terms}](x[i, k] * w[k, j]) }}"
    )
    file = program(tdsl, f"{text}\n{schedule}", w=w)
    check(tdsl, file, {"x": x}, x.astype(float) @ w)
    return tdsl("emit", file, "--as", "asm", *ZEN4).stdout


@pytest.mark.parametrize(
    "order",
    [
        "y.reorder(jo, io, ko, ki, ii, jio, jii)",
        "koo, koi = y.split(ko, 4)\n  y.reorder(jo, io, koo, koi, ki, ii, jio, jii)",
        "ioo, ioi = y.split(io, 9)\n  y.reorder(ioo, jo, ioi, ko, ki, ii, jio, jii)",
    ],
)
def test_the_last_tile_multiplies_only_its_rows(tdsl, order):
    assembly = product(tdsl, 197, 64, 64, TILE.format(order=order))
    # Each row has two vectors and four steps. Whole tiles may stand there more than once.
    assert len(re.findall(r"(?m)^\s*vfmadd", assembly)) % (12 * 8) == 197 % 12 * 8


def test_a_convolution_of_bytes_on_avx2_shares_its_broadcasts_and_has_an_exact_last_tile(tdsl):
    x, w = (noise(1, 16, 16, 256) * 30).astype("i1"), (noise(3, 3, 256, 32) * 30).astype("i1")
    text = """def main(x: i8[1, 16, 16, 256]) -> y {
      y[n: 1, r: 14, c: 14, o: 32] = sum[u: 3, v: 3, k: 256](i32(x[n, r + u, c + v, k]) * i32(w[u, v, k, o]))
    }"""
    file = program(tdsl, text, w=w)
    expected = sum(x[:, u : u + 14, v : v + 14].astype("i4") @ w[u, v] for u in range(3) for v in range(3))
    check(tdsl, file, {"x": x}, expected)
    assembly = tdsl("emit", file, "--as", "asm", *ZEN3).stdout
    # Fourteen rows are 5, 5 and 4, of two vectors each.
    assert assembly.count("vpmaddwd") == 2 * (5 + 4)
    assert "32-byte Spill" not in assembly


def test_a_window_is_not_unrolled_along_merged_rows_whose_broadcasts_it_would_keep(tdsl):
    x, w = noise(1, 8, 14, 14), noise(16, 8, 5, 5) / 8
    file = program(tdsl, "def main(x: f32[1, 8, 14, 14]) -> y { y = max_pool(conv2d(x, w, pad=2), 2) }", w=w)
    check(tdsl, file, {"x": x}, correlate(x, w, (2, 2)).reshape(1, 16, 7, 2, 7, 2).max((3, 5)))
    assert "32-byte Spill" not in tdsl("emit", file, "--as", "asm", *ZEN3).stdout


def test_uneven_blocks_of_an_evenly_split_sum_shorten_a_loop_and_guard_no_term(tdsl):
    order = "koo, koi = y.split(ko, 12)\n  y.reorder(koo, jo, io, koi, ki, ii, jio, jii)"
    x, w = noise(12, 35 * 4), noise(35 * 4, 32)
    text = "def main(x: f32[12, 140]) -> y { y[i: 12, j: 32] = sum[k: 140](x[i, k] * w[k, j]) }"
    file = program(tdsl, f"{text}\n{TILE.format(order=order)}", w=w)
    check(tdsl, file, {"x": x}, x.astype(float) @ w)
    assert re.search(r"for koi in 0\.\.min\(35 - koo \* 12, 12\)", tdsl("emit", file, "--as", "ir", *ZEN4).stdout)


@pytest.mark.parametrize(("terms", "collide"), [(1024, True), (1000, False)])
def test_rows_that_share_a_set_of_the_cache_do_not_outnumber_its_eight_ways(tdsl, terms, collide):
    text = f"def main(x: f32[96, {terms}]) -> y {{ y[i: 96, j: 8] = sum[k: {terms}](x[i, k] * w[k, j]) }}"
    schedule = tdsl("emit", program(tdsl, text, w=noise(terms, 8)), "--as", "schedule", *ZEN3).stdout
    assert (int(re.search(r"y\.split\(i, (\d+)\)", schedule)[1]) <= 8) == collide


def test_half_vectors_are_used_where_whole_ones_would_leave_lanes_idle(tdsl):
    assert set(re.findall(r"(?m)^\s*vfmadd.*%([yz])mm\d+\s*(?:#|$)", product(tdsl, 800, 96, 24))) == {"y"}
    assert set(re.findall(r"(?m)^\s*vfmadd.*%([yz])mm\d+\s*(?:#|$)", product(tdsl, 800, 96, 32))) == {"z"}


def test_broadcasts_that_outnumber_the_registers_are_not_spilled(tdsl):
    order = "y.reorder(io, jo, ko, ki, ii, jio, jii)\n  y.unroll(ko)"
    assert "64-byte Spill" not in product(tdsl, 24, 8, 256, TILE.format(order=order))


def test_a_spilled_mask_of_half_a_vector_keeps_its_upper_half_clear(tdsl):
    x, b, w = noise(1, 17, 10, 38), noise(1, 40, 10, 38), noise(40, 17, 3, 3) / 8
    text = """def main(x: f32[N, 17, 10, W], b: f32[N, 40, 10, W]) -> y {
      c = conv2d(x, w, pad=1)
      t = b + c
      y = t * 2
    }
    schedule main {
      c.algorithm(winograd4)
      c.inline()
      i2o, i2i = t.split(i2, 4)
      i3o, i3i = t.split(i3, 4)
      i3oo, i3oi = t.split(i3o, 64)
      i1o, i1i = t.split(i1, 16)
      t.reorder(i0, i2o, i3oo, i3oi, i1o, i2i, i3i, i1i)
      t.unroll(i2i)
      t.unroll(i3i)
      t.vectorize(i1i)
      t.store(i0, i2, i3, i1)
      `c/products`.compute_at(t, i3oo)
      `c/samples`.compute_at(t, i3oo)
    }"""
    file = program(tdsl, text, w=w)
    check(tdsl, file, {"x": x, "b": b}, 2 * (b + correlate(x, w, (1, 1))), "--open")
    assembly = tdsl("emit", file, "--as", "asm", *ZEN4).stdout
    assert "kandb" in assembly
    assert not re.search(r"kmovb\s+%k\d, %k\d", assembly)

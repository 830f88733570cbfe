"""Programs and schedules that are awkward to lower."""

import numpy as np
import pytest
from schedule_support import program


def test_unrolling_copies_an_inner_loop_only_so_often(tdsl):
    source = """
    def main(x: i32[40, 20, N]) -> y { y[i: 40, j: 20] = sum[k: N](x[i, j, k]) }
    schedule main { y.unroll(i); y.unroll(j) }"""
    file, x = tdsl.write("p.tdsl", source), np.arange(2400, dtype=np.int32).reshape(40, 20, 3)
    assert tdsl("emit", file, "--as", "ir", "--direct").stdout.count("for k") == 40
    np.testing.assert_array_equal(tdsl.run(file, {"x": x}, "--direct", "--verify")["y"], x.sum(2))


def test_a_chain_of_choices_between_checked_reads_stays_small(tdsl):
    source = """
    def main(x: f32[N], at: i64[24], flags: i32[40]) -> y {
      y = sum[j: 40](i64(flags[j])) + argmax[k: 24](flags[k] > 0 ? x[at[k]] : 0)
    }
    schedule main { y.compute_root() }"""
    file, x, at = tdsl.write("p.tdsl", source), np.arange(30, dtype=np.float32), np.arange(24) * 7 % 30
    assert len(tdsl("emit", file, "--as", "ir", "--direct").stdout) < 50_000
    inputs = {"x": x, "at": at, "flags": np.ones(40, np.int32)}
    assert tdsl.run(file, inputs, "--direct", "--verify")["y"] == 40 + x[at].argmax()
    np.save(tdsl.folder / "short.npy", x[:29])
    for name in ("at", "flags"):
        np.save(tdsl.folder / f"{name}.npy", inputs[name])
    given = ("--input", "x=short.npy", "--input", "at=at.npy", "--input", "flags=flags.npy")
    assert "line 3: an index into x" in tdsl("run", file, "--direct", *given, status=1).stderr


def test_a_tensor_attached_to_a_folded_one_is_still_computed(tdsl):
    source = """
    const w[i: 5] = f32(i)
    def main(x: f32[5]) -> (y, z) { t = x * w; y = t + 1; total[i: 5] = sum[k: 5](w[k]); z = total + x }
    schedule main { t.compute_at(total, i) }
    """
    x = np.ones(5, np.float32)
    np.testing.assert_array_equal(tdsl.run(tdsl.write("p.tdsl", source), {"x": x}, "--direct")["y"], np.arange(5) + 1)


def test_one_named_axis_serves_nested_reductions(tdsl):
    source = """
    def main(x: f32[40]) -> y { k = reduce_axis(0, 40); t = sum[k](x[k]); y = t + sum[k](x[k] * t) }
    schedule main { t.inline() }
    """
    x = np.arange(40, dtype=np.float32)
    assert tdsl.run(tdsl.write("p.tdsl", source), {"x": x}, "--direct", "--verify")["y"] == 780 + 780 * 780


def test_an_extent_that_needs_a_check_is_one_extent_under_any_condition(tdsl):
    source = """
    def main(x: f32[1, M]) -> y {
      t = if x[0, 0] != 0 { x * 2 } else { x[1:] }
      y[i: shape(t)[0], j: M] = 1 < M ? t[i, j] : 1
    }"""
    got = tdsl.run(tdsl.write("p.tdsl", source), {"x": np.ones((1, 2), np.float32)}, "--direct", "--verify")["y"]
    np.testing.assert_array_equal(got, [[2, 2]])


def test_an_attached_tensor_reads_a_scans_results_of_two_ranks(tdsl):
    source = """
    def main(x: i64[3, 3]) -> y {
      hs, counts = scan[t: 4](h = x, count = 0) { (h + 0, count + 1) }
      picked[i: 3] = counts[hs[1, i, 1]]
      y[i: 3] = picked[i] * 2
    }
    schedule main { picked.compute_at(y, i) }"""
    got = tdsl.run(tdsl.write("p.tdsl", source), {"x": np.arange(9).reshape(3, 3) % 4}, "--direct")["y"]
    np.testing.assert_array_equal(got, [4, 2, 8])


def test_a_scan_runs_over_an_extent_that_needs_a_check(tdsl):
    source = """
    def main(flags: i32[N], x: i32[N, 3]) -> y {
      t = if flags[1] != 1 { x + 1 } else { x[1:] }
      y = cumsum(t, axis=0)
    }"""
    x = np.arange(9, dtype=np.int32).reshape(3, 3)
    got = tdsl.run(tdsl.write("p.tdsl", source), {"flags": np.ones(3, np.int32), "x": x}, "--direct")["y"]
    np.testing.assert_array_equal(got, x[1:].cumsum(0))


def test_a_reduction_in_an_extent_is_not_the_tensors_own(tdsl):
    source = """
    def main(x: f32[3, 2]) -> y {
      t = if any[k: 3](x[k, 1] > 9) { x * 2 } else { x[1:] }
      y[i: shape(t)[0], j: 2] = t[i, j] + t[shape(t)[0] - 1, j]
    }"""
    x = np.arange(6, dtype=np.float32).reshape(3, 2)
    np.testing.assert_array_equal(tdsl.run(tdsl.write("p.tdsl", source), {"x": x}, "--direct")["y"], x[1:] + x[2])


def test_a_loop_that_several_arms_use_runs_once(tdsl):
    file = tdsl.write("p.tdsl", "def main(x: f32[2, 300]) -> y { y = sort(x, axis=1) }")
    assert tdsl("emit", file, "--as", "ir", "--direct").stdout.count("fold[probe") <= 2
    x = np.random.default_rng(0).standard_normal((2, 300), np.float32)
    np.testing.assert_array_equal(tdsl.run(file, {"x": x}, "--direct", "--verify")["y"], np.sort(x))


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 5, 3), (7, 1, 4), (3, 0, 2), (1, 11, 1)])
def test_nested_parallel_loops_cover_every_step(tdsl, shape):
    text = """def main(x: i32[A, B, C]) -> y { y[i: A, j: B, k: C] = x[i, j, k] + 1 }
    schedule main { y.parallel(i); y.parallel(j); y.parallel(k) }"""
    x = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    for threads in (2, 5):
        got = tdsl.run(program(tdsl, text), {"x": x}, "--direct", "--verify", "--threads", threads)["y"]
        np.testing.assert_array_equal(got, x + 1)

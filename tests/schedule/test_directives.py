"""Each directive: where it is accepted the results stay right, and where it is refused the message says why."""

import re

import numpy as np
import pytest

PROGRAM = """
def main(a: f32[M, 11], b: f32[11, 19]) -> y {{
  twice[i: M, k: 11] = a[i, k] * 2
  c[i: M, j: 19] = sum[k: 11](twice[i, k] * b[k, j])
  y[i: M, j: 19] = c[i, j] + c[max(i - 1, 0), j]
}}

schedule main {{
  {}
}}
"""

ACCEPTED = [
    "io, ii = c.split(i, 4); jo, jm, ji = c.split(j, 12, 8); c.reorder(jo, io, k, ii, jm, ji); c.unroll(ii)",
    "f = y.fuse(i, j); fo, fi = y.split(f, 8); y.vectorize(fi); y.parallel(fo)",
    "c.parallel(i); c.parallel(j)",
    "ko, ki = c.split(k, 4); c.reorder(ko, i, j, ki); c.parallel(ko); c.vectorize(ki)",
    "ko, ki = c.split(k, 3); c.reorder(ko, i, ki, j); c.vectorize(j); c.pack(b, at=ko); c.prefetch(b, at=ko, ahead=1)",
    "io, ii = y.split(i, 3); c.compute_at(y, io); twice.compute_at(c, i)",
    "io, ii = y.split(i, 3); f = y.fuse(ii, j); fo, fi = y.split(f, 8); y.vectorize(fi); c.compute_at(y, io)",
    "c.inline(); twice.inline()",
    "twice.compute_root(); jo, ji = c.split(j, 8); c.store(jo, i, ji)",
    "io, ii = c.split(i, 7); ko, ki = c.split(k, 4); c.reorder(ko, io, ki, ii, j); c.unroll(ii); c.vectorize(j)",
    "io, ii = c.split(i, 5); c.reorder(io, j, k, ii); c.unroll(ii); c.pack(twice, at=io)",
    "c.algorithm(direct); first = c.axis(0); c.parallel(first)",
]

REFUSED = {
    "c.split(i, 0)": "a size is from 1",
    "c.split(q, 2)": "has no loop called q",
    "c.split(i, 2); c.parallel(i)": "is gone",
    "c.fuse(j, k)": "only one of them runs over the terms",
    "c.reorder(i, j, i)": "listed twice",
    "c.vectorize(i)": "no constant extent",
    "c.unroll(i)": "no constant extent",
    "c.vectorize(j); c.vectorize(k)": "has a vectorized loop already",
    "c.unroll(j); c.parallel(j)": "unrolled already",
    "y.inline()": "it is an output",
    "c.inline(); c.compute_root()": "an earlier directive",
    "c.compute_at(twice, i)": "does not use it",
    "y.store(j, i)": "is fixed",
    "c.store(j)": "leaves out i",
    "c.store_in(y)": "not known to hold a copy",
    "y.store_in(c)": "it is an output",
    "c.inline(); twice.store_in(c)": "c is not computed whole",
    "twice.pack(b, at=i)": "does not read b",
    "twice.prefetch(b, at=i, ahead=1)": "does not read b",
    "a.inline()": "an input",
    "c.algorithm(winograd)": "does not apply",
    "c.algorithm(magic)": "no algorithm called magic",
}


@pytest.mark.parametrize("schedule", ACCEPTED)
def test_an_accepted_schedule_keeps_the_results(tdsl, schedule):
    file = tdsl.write("p.tdsl", PROGRAM.format(schedule))
    random = np.random.default_rng(0)
    for rows in (0, 1, 13):
        a, b = (random.integers(-4, 5, shape).astype(np.float32) for shape in ((rows, 11), (11, 19)))
        c = 2 * a @ b
        got = tdsl.run(file, {"a": a, "b": b}, "--direct", "--verify", "--threads", 2)["y"]
        np.testing.assert_array_equal(got, c + c[np.maximum(np.arange(rows) - 1, 0)])


@pytest.mark.parametrize(("schedule", "reason"), REFUSED.items())
def test_a_refused_schedule_is_explained_at_its_line(tdsl, schedule, reason):
    message = tdsl("check", tdsl.write("p.tdsl", PROGRAM.format(schedule)), status=1).stderr
    assert "p.tdsl:9:" in message
    assert reason in message


JOINED = """
def main(x: f32[M, 5]) -> y {{
  left[i: M, j: 5] = sum[k: 5](x[i, k] * x[i, j])
  right = left + 1
  both = concat([left, x, right], axis=1)
  framed = pad(both, before=[1, 2], after=[2, 0], value=7)
  y = concat([framed, framed * 2], axis=1)
}}
schedule main {{ {} }}
"""


@pytest.mark.parametrize(
    ("schedule", "buffers"),
    [
        ("left.store_in(both); right.store_in(both); both.store_in(framed); framed.store_in(y)", 0),
        ("both.inline(); left.store_in(framed); right.store_in(framed); framed.store(i1, i0); framed.parallel(i1)", 1),
        ("ko, ki = left.split(k, 2); left.reorder(ko, i, j, ki); left.parallel(ko); left.store_in(both)", 3),
    ],
)
def test_parts_are_computed_in_place(tdsl, schedule, buffers):
    file = tdsl.write("p.tdsl", JOINED.format(schedule))
    code = tdsl("emit", file, "--as", "ir", "--direct", "--schedule", "plain").stdout
    assert len(set(re.findall(r"let (left|right|both|framed) =", code))) == buffers
    for rows in (0, 1, 6):
        x = np.arange(rows * 5, dtype=np.float32).reshape(rows, 5)
        left = x.sum(1, keepdims=True) * x
        framed = np.pad(np.hstack([left, x, left + 1]), [(1, 2), (2, 0)], constant_values=7)
        got = tdsl.run(file, {"x": x}, "--direct", "--verify", "--threads", 2)["y"]
        np.testing.assert_array_equal(got, np.hstack([framed, framed * 2]))

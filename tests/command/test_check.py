"""`run --check` names the first tensor in which compiled code departs from the reference evaluator."""

import numpy as np
from noise import RANDOM

PRODUCTS = """def main(x: f32[8, 32], w: f32[32, 32]) -> y {
  first = relu(x @ w)
  second[i: 8, j: 32] = sum[k: 32](first[i, k] * w[k, j])
  y = second + 1
}
"""


def test_the_first_tensor_to_depart_is_named(tdsl):
    arrays = {"x": RANDOM.standard_normal((8, 32), np.float32), "w": RANDOM.standard_normal((32, 32), np.float32)}
    words = [*tdsl.inputs(arrays), "--check", "--tolerance", "1e-4"]
    assert "all 3 tensors match" in tdsl("run", tdsl.write("exact.tdsl", PRODUCTS), *words).stdout

    coarse = tdsl.write("coarse.tdsl", PRODUCTS + "schedule main { second.dot(vdpbf16ps) }")
    told = tdsl("run", coarse, *words, "--direct", status=1).stderr
    assert "coarse.tdsl:3:3: error: 'second' is the first tensor to depart" in told
    assert "the greatest error is" in told


def test_a_difference_that_storing_every_tensor_hides_is_found(tdsl):
    """Sums of small whole numbers are exact, until the factor after them is folded into the weights."""
    np.save(tdsl.folder / "w.npy", np.float32(RANDOM.integers(-9, 9, (32, 32))))
    body = "gains = f32(arange(32)) / 7 + 0.1; a = x + 1; "
    body += 'product = a @ load("w.npy"); scaled = product * gains; y = relu(scaled)'
    file = tdsl.write("fused.tdsl", f"def main(x: f32[8, 32]) -> y {{ {body} }}")
    words = [*tdsl.inputs({"x": np.float32(RANDOM.integers(-9, 9, (8, 32)))}), "--check", "--tolerance", "0"]
    assert "'scaled' is the first tensor" in tdsl("run", file, *words, "--direct", status=1).stderr
